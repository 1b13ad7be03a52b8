"""Finds a sheet's header row, and which column holds what."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

from eyesets._errors import EyesetsError
from eyesets._sheets.cells import plain, point, word
from eyesets._sheets.grids import Grid
from eyesets._text import quoted

_LINES_SEARCHED = 30
_SHORTEST_PREFIX = 5
_Y_FIRST = re.compile(r"row|y|.*[\W_]y$")


@dataclass(frozen=True)
class Annotation:
    """One thing that a sheet can say about a sample, in one cell or several."""

    name: str
    headers: tuple[tuple[str, ...], ...]
    """For each cell, the headers that it may have, best first, as lower-case letters only."""
    parse: Callable[..., Any]
    optional: bool = False


FOVEA = Annotation("fovea", (("foveax", "x", "xcoord"), ("foveay", "y", "ycoord")), point)


@dataclass(frozen=True)
class SheetFormat:
    id_headers: tuple[str, ...]
    parse_id: Callable[[str], str | None]
    """From a lower-case name without its folders or extension."""
    annotations: tuple[Annotation, ...]
    by_position: Mapping[str, Annotation] = field(default_factory=dict)
    """By a pattern of the file name: what follows the id in sheets whose headers are in doubt."""

    def id_in(self, text: str) -> str | None:
        name = re.split(r"[/\\]", plain(text))[-1]
        return self.parse_id(re.sub(r"\.(?:jpe?g|png|bmp|tiff?)$|[.,]0+$", "", name).strip())

    @cached_property
    def header_words(self) -> re.Pattern[str]:
        names = [name for item in self.annotations for names in item.headers for name in names]
        spaced = (r"[\W_]*".join(name) for name in (*self.id_headers, *names))
        return re.compile("|".join(spaced), re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    line: int
    """Its index among the grid's lines; -1 if there is none."""
    id_column: int
    columns: dict[Annotation, list[int]]
    by_position: bool = False


def sections(grid: Grid, sheet: SheetFormat) -> list[Grid]:
    """Cut before each whole header, since sheets that were pasted together may differ in order."""
    starts = [
        index
        for index, (_, cells) in enumerate(grid.lines)
        if _merit(cells, sheet) and _matches(cells, sheet.id_headers)
    ]
    edges = pairwise(dict.fromkeys([0, *starts, len(grid.lines)]))
    return [replace(grid, lines=grid.lines[start:end]) for start, end in edges]


def find_header(grid: Grid, sheet: SheetFormat, key: str) -> Header | None:
    """None for a grid that holds none of the format's annotations."""
    candidates = [cells for _, cells in grid.lines[:_LINES_SEARCHED]]
    merits = [_merit(cells, sheet) for cells in candidates]
    if max(merits, default=0) == 0:
        return _by_position(grid, sheet, key)
    line = merits.index(max(merits))
    cells = candidates[line]
    columns, lacking = {}, []
    for annotation in sheet.annotations:
        found = [_matches(cells, names) for names in annotation.headers]
        if all(found):
            columns[annotation] = [_only(grid, line, matches) for matches in found]
        elif any(found):
            lacking.append(annotation.headers[found.index([])][0])
    taken = {index for indexes in columns.values() for index in indexes}
    id_column = _id_column(grid, line, sheet, taken)
    if id_column is None:
        return None
    if lacking and grid.lines[line + 1 :]:  # With nothing below it, it was only a title.
        raise EyesetsError(
            f"{grid.where} has no column like '{lacking[0]}' to go with the others in its header "
            f"({quoted(', '.join(cells))}). Restore that column."
        )
    return Header(line, id_column, columns)


def _matches(cells: Sequence[str], names: Sequence[str]) -> list[int]:
    """The columns with the best of these headers; whole headers beat those that start alike."""
    words = [word(re.split(r"(?<=.)[(\[]", plain(cell))[0]) for cell in cells]
    for name in names:
        if name in words:
            return [index for index, text in enumerate(words) if text == name]
    prefixes = tuple(name for name in names if len(name) >= _SHORTEST_PREFIX)
    return [index for index, text in enumerate(words) if text.startswith(prefixes)]


def _merit(cells: Sequence[str], sheet: SheetFormat) -> int:
    if len(cells) < 2 or any(sheet.id_in(cell) for cell in cells):
        return 0
    found = sum(bool(_matches(cells, names)) for a in sheet.annotations for names in a.headers)
    return found and found + bool(_matches(cells, sheet.id_headers))


def _only(grid: Grid, line: int, indexes: list[int]) -> int:
    contents = {
        tuple("".join(cells[index : index + 1]) for _, cells in grid.lines[line + 1 :])
        for index in indexes
    }
    if len(contents) > 1:
        names = " and ".join(quoted(grid.lines[line][1][index]) for index in indexes)
        raise EyesetsError(
            f"{grid.where} has the columns {names}, which differ, and either could be meant. "
            "Remove or rename the wrong one."
        )
    return indexes[0]


def _id_column(grid: Grid, line: int, sheet: SheetFormat, taken: set[int]) -> int | None:
    header, below = grid.lines[line][1], grid.lines[line + 1 : line + 4]
    named = [index for name in sheet.id_headers for index in _matches(header, (name,))]
    holding = [
        (index, cell) for _, cells in below for index, cell in enumerate(cells) if sheet.id_in(cell)
    ]
    for index in named:
        if any(index == held for held, _ in holding):
            return index
    # Under an unknown header, plain numbers could as well be a row count.
    unnamed = [
        i for i, cell in holding if i not in taken and not re.fullmatch(r"[1-9][\d.,]*", cell)
    ]
    return next(iter(unnamed + named), None)


def _by_position(grid: Grid, sheet: SheetFormat, key: str) -> Header | None:
    for pattern, annotation in sheet.by_position.items():
        if re.search(pattern, key):
            width = len(annotation.headers)
            for line, (_, cells) in enumerate(grid.lines[:_LINES_SEARCHED]):
                if len(cells) == 1 + width and sheet.id_in(cells[0]):
                    if line and _Y_FIRST.match(plain("".join(grid.lines[line - 1][1][1:2]))):
                        return None
                    return Header(line - 1, 0, {annotation: list(range(1, 1 + width))}, True)
    return None
