"""Declares what a sheet of predictions holds, and matches the ways in which sheets spell ids."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from eyesets._sheets.cells import plain, point, word
from eyesets._sources.kinds import PHOTOGRAPH_ENDING
from eyesets._text import file_name, no_formula

ID_HEADERS = (
    *("file_name", "image_id", "sample_id", "imgName", "ImageName"),
    *("name", "image", "img", "file", "data", "case", "ID"),
)


@dataclass(frozen=True)
class Annotation:
    """One value that a sheet of predictions gives for each case, such as a label or a point.

    A label usually takes one cell of the case's row, and a point takes two.

    Examples:
        >>> from eyesets.builder import Annotation, Cell
        >>> label = Annotation(
        ...     "glaucoma_label",
        ...     headers=(("Glaucoma Label", "Label"),),
        ...     parse=lambda cell: cell.choice({"0": 0, "1": 1, "no": 0, "yes": 1}),
        ... )
        >>> label.parse(Cell("Label", "Yes", frozenset()))
        1
    """

    name: str
    """The name of the column that the value fills, or of a point such as `fovea`."""
    headers: tuple[tuple[str, ...], ...]
    """For each cell of the value, a tuple of the headers that its column may have.

    Put the publisher's header first. Letter case, spaces and punctuation are ignored.
    """
    parse: Callable[..., Any]
    """A function that takes one `Cell` for each item of `headers`, and returns the value.

    It raises `CellError` if the cells cannot be read.
    """
    is_risk: bool = False
    """Whether a prediction is a risk, such as a probability, and not a class.

    A risk is read only under the publisher's header, or under a header that is marked as a
    prediction, such as `prob_glaucoma` or `glaucoma_risk`.
    """


class StatedAnnotation(Annotation):
    """An annotation whose headers the user has named. Those headers win over all others.

    Only letter case and spacing may differ from what the user wrote.
    """


FOVEA = Annotation("fovea", (("Fovea_X", "X", "X_Fovea"), ("Fovea_Y", "Y", "Y_Fovea")), point)
"""The fovea as a point `(x, y)`, from two columns such as `Fovea_X` and `Fovea_Y`."""


@dataclass(frozen=True)
class SheetFormat:
    """How a sheet of predictions names its cases, and which values a row can hold."""

    id_headers: tuple[str, ...]
    """The headers that the column of ids may have, with the publisher's header first."""
    id_in: Callable[[str], str | None]
    """Returns the id of the case that a cell names, or None if it names no case."""
    annotations: tuple[Annotation, ...]
    """The values that a sheet may hold. One sheet need not hold them all."""
    stated_ids: tuple[str, ...] = ()
    """The headers that the user has named for the column of ids."""

    @cached_property
    def stated_headers(self) -> set[str]:
        """All the headers that the user has named, in lower case."""
        stated = (item for item in self.annotations if isinstance(item, StatedAnnotation))
        names = (name for item in stated for names in item.headers for name in names)
        return set(map(header_key, (*names, *self.stated_ids)))

    @cached_property
    def has_one_label(self) -> bool:
        """Whether exactly one label is read from a single cell, so a bare `pred` can mean it."""
        return len({item.name for item in self.annotations if len(item.headers) == 1}) == 1

    @cached_property
    def header_words(self) -> re.Pattern[str]:
        """A pattern that matches the start of a likely header. It helps to find the delimiter."""
        names = [name for item in self.annotations for names in item.headers for name in names]
        spaced = (r"[\W_]*".join(word(name)) for name in (*self.id_headers, *names))
        return re.compile("|".join((*spaced, "pred", "prob", "risk", "score")), re.IGNORECASE)


def header_key(header: str) -> str:
    return " ".join(plain(header).split())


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

    def sheets(self, *annotations: Annotation) -> SheetFormat:
        """Return the format of a sheet that gives these annotations for these ids."""
        return SheetFormat(ID_HEADERS, self.find, annotations)
