"""Reads sheets and file names for a set of ids that is known beforehand, and may be anything."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from eyesets._sheets.cells import plain
from eyesets._sheets.format import Annotation, SheetFormat
from eyesets._text import file_name

ID_HEADERS = (
    *("file_name", "image_id", "sample_id", "imgName", "ImageName"),
    *("name", "image", "img", "file", "data", "case", "ID"),
)
PICTURE_ENDING = re.compile(r"\.(?:jpe?g|png|bmp|tiff?)$", re.IGNORECASE)


def _exactly(text: str) -> str:
    return unicodedata.normalize("NFC", text)  # macOS spells an umlaut as two characters.


def _as_a_number(text: str) -> str:
    """What is left of `0007` once a spreadsheet has saved it."""
    number = re.fullmatch(r"0*([0-9]+)(?:[.,]0+)?", plain(text))
    return number[1] if number else ""


_SPELLINGS: tuple[Callable[[str], str], ...] = (_exactly, plain, _as_a_number)


class KnownIds:
    """A looser spelling counts only where it fits a single id."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._by_spelling: list[dict[str, str | None]] = [{} for _ in _SPELLINGS]
        for id in ids:
            for spell, found in zip(_SPELLINGS, self._by_spelling, strict=True):
                for key in filter(None, {spell(id), spell(file_name(id))}):
                    found[key] = id if found.get(key, id) == id else None

    def find(self, text: str) -> str | None:
        """From an id, or a file's name or path."""
        name = re.split(r"[/\\]", text.rstrip("/\\"))[-1]
        candidates = PICTURE_ENDING.sub("", name), name, text
        for spell, found in zip(_SPELLINGS, self._by_spelling, strict=True):
            if spell is _as_a_number and PICTURE_ENDING.search(name):
                break  # No spreadsheet has changed a whole file name.
            for key in map(spell, candidates):
                if key in found:
                    return found[key]
        return None

    def sheets(self, *annotations: Annotation) -> SheetFormat:
        return _AsWritten(ID_HEADERS, self.find, annotations)


@dataclass(frozen=True)
class _AsWritten(SheetFormat):
    def id_in(self, text: str) -> str | None:
        return self.parse_id(text)
