"""Matches the ways in which sheets and files spell the id of a case."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from eyesets._sheets.cells import plain
from eyesets._sources.kinds import PHOTOGRAPH_ENDING
from eyesets._text import file_name, no_formula


def bare_name(path: str) -> str:
    """Return a picture's name without its folders and its suffix."""
    return PHOTOGRAPH_ENDING.sub("", re.split(r"[/\\]", path.rstrip("/\\"))[-1])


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
        """Index the ids. An id that starts with `prefix` is also found without the prefix."""
        self._by_spelling: list[dict[str, str | None]] = [{} for _ in _SPELLINGS]
        for id in ids:
            for spell, found in zip(_SPELLINGS, self._by_spelling, strict=True):
                names = {id, file_name(id), no_formula(id), id.removeprefix(prefix)}
                for key in filter(None, map(spell, names)):
                    found[key] = id if found.get(key, id) == id else None

    def find(self, text: str) -> str | None:
        """Return the id that the text names, or None. The text may be a file name or a path."""
        name = re.split(r"[/\\]", text.rstrip("/\\"))[-1]
        candidates = bare_name(text), name, text
        for spell, found in zip(_SPELLINGS, self._by_spelling, strict=True):
            if spell is _as_a_number and PHOTOGRAPH_ENDING.search(name):
                break  # A spreadsheet drops the zeros of `0007`, but never those of `0007.jpg`.
            for key in map(spell, candidates):
                if key in found:
                    return found[key]
        return None
