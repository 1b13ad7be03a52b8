"""Turns a user's words into the names of columns."""

import re
import unicodedata

from eyesets._columns.names import Role, fitting
from eyesets._errors import UsageError
from eyesets._sheets.cells import word
from eyesets._text import quoted


def column_name(text: str) -> str:
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFC", text).lower()).strip("_") or "value"


def label_name(text: str) -> str:
    return column_name(text).removesuffix("_label")


def volume_name(text: str) -> str:
    name = column_name(text)
    return name if fitting(Role.VOLUME, [name]) else f"{name}_volume"


def target_name(text: str) -> str:
    name = re.sub(r"(?:^|_)masks?$", "", column_name(text) if word(text) else "") or "structure"
    if name == "has" or name.startswith("has_"):
        raise UsageError(
            f"A mask cannot be called {quoted(text)}, because names that start with `has_` are "
            "reserved for flags such as `has_disc_mask`. Rename it."
        )
    return name
