"""What a dataset says about its sheets, and how its ids may be spelled in them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from eyesets._sheets.cells import plain, point, word
from eyesets._sources.kinds import PHOTOGRAPH_ENDING, PICTURE_SUFFIX
from eyesets._text import file_name, no_formula

ID_HEADERS = (
    *("file_name", "image_id", "sample_id", "imgName", "ImageName"),
    *("name", "image", "img", "file", "data", "case", "ID"),
)


@dataclass(frozen=True)
class Annotation:
    """One thing that a sheet can say about a case, in one cell or several."""

    name: str
    """The column that it fills, or `fovea`."""
    headers: tuple[tuple[str, ...], ...]
    """For each cell, the headers that it may have. The first is the publisher's own."""
    parse: Callable[..., Any]
    """From one `Cell` for each entry of `headers` to the value. May raise `CellError`."""
    optional: bool = False
    """Whether a sheet that gives it may leave cases out."""
    is_risk: bool = False
    """For predictions: it counts only under a header that says so, such as `prob_` or `_risk`."""


class StatedAnnotation(Annotation):
    """The user has named its headers, so they count only as written, and win over all others."""


FOVEA = Annotation("fovea", (("Fovea_X", "X", "X_Fovea"), ("Fovea_Y", "Y", "Y_Fovea")), point)


@dataclass(frozen=True)
class SheetFormat:
    id_headers: tuple[str, ...]
    """The first is the publisher's own."""
    parse_id: Callable[[str], str | None]
    """From a lower-case name without its folders or extension."""
    annotations: tuple[Annotation, ...]
    by_position: Mapping[str, Annotation] = field(default_factory=dict)
    """By a pattern of the file name: what follows the id in sheets whose headers are in doubt."""
    of_predictions: bool = False
    stated_ids: tuple[str, ...] = ()
    """The headers that the user has named as those of the ids."""

    def id_in(self, text: str) -> str | None:
        name = re.split(r"[/\\]", plain(text).rstrip("/\\"))[-1]
        return self.parse_id(re.sub(rf"{PICTURE_SUFFIX}|[.,]0+$", "", name).strip())

    @cached_property
    def own_headers(self) -> set[str]:
        """The headers that the dataset declares, which mean what it says whatever their words."""
        return {word(name) for item in self.annotations for names in item.headers for name in names}

    @cached_property
    def stated_headers(self) -> set[str]:
        stated = (item for item in self.annotations if isinstance(item, StatedAnnotation))
        names = (name for item in stated for names in item.headers for name in names)
        return set(map(header_key, (*names, *self.stated_ids)))

    @cached_property
    def has_one_label(self) -> bool:
        return len({item.name for item in self.annotations if len(item.headers) == 1}) == 1

    @cached_property
    def header_words(self) -> re.Pattern[str]:
        names = [name for item in self.annotations for names in item.headers for name in names]
        spaced = (r"[\W_]*".join(word(name)) for name in (*self.id_headers, *names))
        return re.compile("|".join((*spaced, "pred", "prob", "risk", "score")), re.IGNORECASE)


def header_key(header: str) -> str:
    return " ".join(plain(header).split())


def bare_name(path: str) -> str:
    """A picture's name without its folders and its suffix."""
    return PHOTOGRAPH_ENDING.sub("", re.split(r"[/\\]", path.rstrip("/\\"))[-1])


def _exactly(text: str) -> str:
    return unicodedata.normalize("NFC", text)  # macOS spells an umlaut as two characters.


def _as_a_number(text: str) -> str:
    """What is left of `0007` once a spreadsheet has saved it."""
    number = re.fullmatch(r"0*([0-9]+)(?:[.,]0+)?", plain(text))
    return number[1] if number else ""


_SPELLINGS: tuple[Callable[[str], str], ...] = (_exactly, plain, _as_a_number)


class KnownIds:
    """A looser spelling counts only where it fits a single id."""

    def __init__(self, ids: Iterable[str], prefix: str = "") -> None:
        """An id that starts with `prefix` is known without that too."""
        self._by_spelling: list[dict[str, str | None]] = [{} for _ in _SPELLINGS]
        for id in ids:
            for spell, found in zip(_SPELLINGS, self._by_spelling, strict=True):
                names = {id, file_name(id), no_formula(id), id.removeprefix(prefix)}
                for key in filter(None, map(spell, names)):
                    found[key] = id if found.get(key, id) == id else None

    def find(self, text: str) -> str | None:
        """From an id, or a file's name or path."""
        name = re.split(r"[/\\]", text.rstrip("/\\"))[-1]
        candidates = bare_name(text), name, text
        for spell, found in zip(_SPELLINGS, self._by_spelling, strict=True):
            if spell is _as_a_number and PHOTOGRAPH_ENDING.search(name):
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
