"""Matches the ways in which sheets and files spell the id of a case."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from eyesets._sheets.cells import plain
from eyesets._sources.kinds import PHOTOGRAPH_ENDING
from eyesets._text import file_name, no_formula

ROUNDED_IDS = (
    "A spreadsheet seems to have turned ids into numbers, which loses digits. Use the file as it "
    "was first written, or import the ids into the spreadsheet as text."
)


def bare_name(path: str) -> str:
    """Return a picture's name without its folders and its suffix."""
    return PHOTOGRAPH_ENDING.sub("", _last_part(path))


def _last_part(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]


def _exactly(text: str) -> str:
    return unicodedata.normalize("NFC", text)  # macOS spells an umlaut as two characters.


def _as_a_number(text: str) -> str:
    """Return `7` for `0007` or `7.0`, as a spreadsheet would save it, or "" for other text."""
    number = re.fullmatch(r"0*([0-9]+)(?:[.,]0+)?", plain(text))
    return number[1] if number else ""


_SPELLINGS: tuple[Callable[[str], str], ...] = (_exactly, plain, _as_a_number)


class KnownIds:
    """Finds which of a fixed set of ids a cell names.

    The exact spelling is tried first, then any letter case, and then the bare number. A spelling
    that fits several ids names none of them.
    """

    def __init__(self, ids: Iterable[str], prefix: str = "") -> None:
        """An id that starts with `prefix` is also found without the prefix."""
        self._ids, self._prefix = list(ids), prefix
        self._by_spelling: dict[Callable[[str], str], dict[str, str | None]] = {}

    def find(self, text: str) -> str | None:
        """Return the id that the text names, or None. The text may be a file name or a path."""
        name = _last_part(text)
        candidates = bare_name(text), name, text
        for spell in _SPELLINGS:
            if spell is _as_a_number and PHOTOGRAPH_ENDING.search(name):
                break  # A spreadsheet drops the zeros of `0007`, but never those of `0007.jpg`.
            found = self._spelled(spell)
            for key in map(spell, candidates):
                if key in found:
                    return found[key]
        return None

    def _spelled(self, spell: Callable[[str], str]) -> dict[str, str | None]:
        """Index one spelling on first use, since most sheets need only the exact one."""
        if spell not in self._by_spelling:
            found: dict[str, str | None] = {}
            for id in self._ids:
                names = {id, file_name(id), no_formula(id), id.removeprefix(self._prefix)}
                for key in filter(None, map(spell, names)):
                    found[key] = id if found.get(key, id) == id else None
            self._by_spelling[spell] = found
        return self._by_spelling[spell]
