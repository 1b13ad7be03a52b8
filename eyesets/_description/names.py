"""Reads splits and stems from a user's paths, and turns a user's words into column names."""

import re
import unicodedata

from eyesets._errors import UsageError
from eyesets._schema.splits import SPLIT_WORDS
from eyesets._sheets.cells import plain, word
from eyesets._sources.kinds import PHOTOGRAPH_ENDING
from eyesets._sources.member import Member
from eyesets._text import quoted

DRAWN = re.compile(
    r"(?<![a-z])(?:mask|annotation|overlay|segmentation)s?(?![a-z])|^(?:labels?|gts?)$",
    re.IGNORECASE,
)
ENUMERATION = re.compile(r"^(?:[a-z]|[0-9]+)[.)] *", re.IGNORECASE)
SIDES = {
    **dict.fromkeys(("l", "left", "os", "le"), "L"),
    **dict.fromkeys(("r", "right", "od", "re"), "R"),
}
_FILLER = "(?:data)?set|data|split|images?|imgs?|photos?|[0-9]+"
_SPLIT_NAME = re.compile(rf"(?:{_FILLER})*?({'|'.join(SPLIT_WORDS)})(?:{_FILLER})*")


def split_named(text: str) -> str | None:
    """Return the split that a name such as `val`, `test_images` or `a. Training Set` stands for."""
    name = word(ENUMERATION.sub("", plain(text)))
    match = _SPLIT_NAME.fullmatch(re.sub("[0-9]+", "0", name))
    return SPLIT_WORDS[match[1]] if match else None


def inner_folders(member: Member) -> list[str]:
    return member.location.path.split("/")[:-1]


def is_readme(member: Member) -> bool:
    return re.search(r"/(?:readme|licen[cs]e)[^/]*$", member.key) is not None


def is_under_images(member: Member) -> bool:
    return "images" in map(word, inner_folders(member))


def split_by_folder(member: Member, *, loosely: bool = False) -> str | None:
    """Return the split that the file's folders name.

    With `loosely`, a name such as `Test Data` counts too, but an exact name such as `train` wins.
    """
    folders = inner_folders(member)
    exact = next(filter(None, (SPLIT_WORDS.get(word(name)) for name in folders)), None)
    if exact or not loosely:
        return exact
    return next(filter(None, map(split_named, reversed(folders))), None)


def stem(member: Member) -> str:
    return unicodedata.normalize("NFC", PHOTOGRAPH_ENDING.sub("", member.location.name))


def column_name(text: str) -> str:
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFC", text).lower()).strip("_") or "value"


def label_name(text: str) -> str:
    return column_name(text).removesuffix("_label")


def target_name(text: str) -> str:
    name = re.sub(r"(?:^|_)masks?$", "", column_name(text) if word(text) else "") or "structure"
    if name == "has" or name.startswith("has_"):
        raise UsageError(
            f"A mask cannot be called {quoted(text)}, because names that start with `has_` are "
            "reserved for flags such as `has_disc_mask`. Rename it."
        )
    return name
