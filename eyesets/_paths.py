"""Paths as users give them."""

import os
from pathlib import Path

from eyesets._errors import UsageError

StrPath = str | os.PathLike[str]


def user_path(path: StrPath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"A path is needed here, not a {type(path).__name__}.")
    # `Path.expanduser` raises on a name such as Excel's `~$Labels.xlsx`.
    return Path(os.path.expanduser(path))  # noqa: PTH111
