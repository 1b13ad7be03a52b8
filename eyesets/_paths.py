"""Paths as users give them."""

import os
from pathlib import Path

StrPath = str | os.PathLike[str]


def user_path(path: StrPath) -> Path:
    # `Path.expanduser` raises on a name such as Excel's `~$Labels.xlsx`.
    return Path(os.path.expanduser(path))  # noqa: PTH111
