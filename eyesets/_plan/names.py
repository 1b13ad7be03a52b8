"""Reads stems, folders and splits from the paths of files."""

import re
import unicodedata
from functools import lru_cache

from eyesets._schema.splits import SPLIT_WORDS
from eyesets._sheets.cells import plain, word
from eyesets._sources.kinds import PHOTOGRAPH_ENDING
from eyesets._sources.member import Member

ENUMERATION = re.compile(r"^(?:[a-z]|[0-9]+)[.)] *", re.IGNORECASE)
_FILLER = "data|set|split|images?|imgs?|photos?|0"
_SPLIT_NAME = re.compile(rf"(?:{_FILLER})*?({'|'.join(SPLIT_WORDS)})(?:{_FILLER})*")


@lru_cache(maxsize=4096)
def split_named(text: str) -> str | None:
    """Return the split that a name such as `val`, `test_images` or `a. Training Set` stands for."""
    name = word(ENUMERATION.sub("", plain(text)))
    match = _SPLIT_NAME.fullmatch(re.sub("[0-9]+", "0", name))
    return SPLIT_WORDS[match[1]] if match else None


def inner_folders(member: Member) -> list[str]:
    return member.location.path.split("/")[:-1]


def split_by_folder(member: Member) -> str | None:
    """Return the split that a file's folders name. `train` wins over a name such as `Test Data`."""
    folders = inner_folders(member)
    exact = (SPLIT_WORDS.get(word(name)) for name in folders)
    return next(filter(None, (*exact, *map(split_named, reversed(folders)))), None)


def stem(member: Member) -> str:
    return unicodedata.normalize("NFC", PHOTOGRAPH_ENDING.sub("", member.location.name))
