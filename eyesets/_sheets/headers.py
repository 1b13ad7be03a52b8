"""Reduces a header to a key, so that its spellings can be compared."""

import re
from functools import lru_cache

from eyesets._sheets.cells import plain, word

LINES_SEARCHED = 30
"""The header row is among this many lines at the top of a sheet."""

_CHANGES_THE_MEANING = re.compile(
    r"^\W*(?:(?:optic )?disc|od|cup|normali[sz]ed|relative|quality|mm)\W*$|%"
)


@lru_cache(maxsize=4096)
def bare(header: str) -> str:
    """Return a header's letters and digits, without a legend such as `(0 = no, 1 = yes)`.

    A legend that changes the meaning, such as `(mm)` or `(disc)`, is kept.
    """
    name, *legend = re.split(r"(?<=.)(?:[(\[:]|\b[0-9] ?=)", plain(header), maxsplit=1)
    return word(header if legend and _CHANGES_THE_MEANING.search(legend[0]) else name)


def is_called(header: str, name: str) -> bool:
    return header == name or (word(name) or name) in (word(header), bare(header))


def header_key(header: str) -> str:
    """Return a key that ignores only letter case and spacing, for a header that the user names."""
    return " ".join(plain(header).split())
