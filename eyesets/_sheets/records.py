"""A sheet with a row for each photograph, as records by header."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from eyesets._errors import EyesetsError
from eyesets._sheets.cells import Cell, decimal_marks, word
from eyesets._sheets.format import ID_HEADERS
from eyesets._sheets.grids import Grid, cell_at, read_whole
from eyesets._sheets.headers import LINES_SEARCHED, bare
from eyesets._sources.member import FolderParts, Member
from eyesets._text import listing, quoted

_NAMING_HEADERS = [word(header) for header in (ID_HEADERS[0], "image_file_name", *ID_HEADERS[1:])]
_HEADER_WORDS = re.compile(r"file|image|name|label|split|fovea|patient", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Record:
    """One row of a sheet."""

    file_name: str
    cells: dict[str, str]
    """By header, without the one that names the photograph."""
    grid: str
    number: int
    folder: FolderParts
    """The sheet's, from which its paths start."""
    marks: frozenset[str]

    @property
    def where(self) -> str:
        return f"{self.grid}, row {self.number}"

    def cell(self, header: str) -> Cell:
        return Cell(header, self.cells.get(header, ""), self.marks)


def read_records(member: Member, id_header: str | None = None) -> tuple[list[Record], list[str]]:
    """The rows, and notes on what was passed over. `id_header` is over the photographs' names."""
    naming, title = [bare(id_header)] if id_header else _NAMING_HEADERS, id_header or "file_name"
    grids = read_whole(member, _HEADER_WORDS)
    headed = [(grid, _header_line(grid, naming)) for grid in grids]
    if all(line is None for _, line in headed):
        found = (
            listing(map(quoted, grids[0].lines[0][1])) if grids and grids[0].lines else "nothing"
        )
        raise EyesetsError(
            f"{member} has no `{title}` column; it starts with {found}. Add that header over the "
            "photographs' names."
        )
    records = [
        r for grid, line in headed if line is not None for r in _records(member, grid, line, naming)
    ]
    notes = [
        f"{grid.where} has no `{title}` column, and is passed over."
        for grid, line in headed
        if line is None
    ]
    member.read()
    return records, notes


def _header_line(grid: Grid, naming: Sequence[str]) -> int | None:
    for wanted in naming:
        for index, (_, cells) in enumerate(grid.lines[:LINES_SEARCHED]):
            if wanted in map(bare, cells):
                return index
    return None


def _records(member: Member, grid: Grid, line: int, naming: Sequence[str]) -> Iterator[Record]:
    header, body = grid.lines[line][1], grid.lines[line + 1 :]
    width = max(len(cells) for _, cells in grid.lines[line:])
    titles = [cell_at(header, index) or f"column {index + 1}" for index in range(width)]
    if twice := [title for title in titles if titles.count(title) > 1]:
        raise EyesetsError(
            f"{grid.where} has two columns {quoted(twice[0])}. Rename or remove one."
        )
    id_title = next(t for wanted in naming for t in titles if bare(t) == wanted)
    marks = decimal_marks(cell for _, cells in body for cell in cells)
    filled = {index for _, cells in body for index, cell in enumerate(cells) if cell}
    kept = [
        (index, t) for index, t in enumerate(titles) if index in filled or cell_at(header, index)
    ]
    for number, cells in body:
        if cells == header:
            continue
        if grid.delimited and len(cells) > len(header):
            raise EyesetsError(
                f"{grid.where}, row {number} has {len(cells)} cells under {len(header)} headers, "
                "as happens when commas mark both columns and decimals. Correct that row."
            )
        values = {title: cell_at(cells, index) for index, title in kept}
        yield Record(
            values.pop(id_title), values, grid.where, number, member.location.folder, marks
        )


def header_for(name: str, headers: Collection[str]) -> str | None:
    """As written, or else but for case, spacing and a legend."""
    if name in headers:
        return name
    fitting = [header for header in headers if word(name) in (word(header), bare(header))]
    if len(fitting) > 1:
        raise EyesetsError(
            f"The sheet has the columns {' and '.join(map(quoted, fitting))}, and either could be "
            f"`{name}`. Rename or remove one."
        )
    return fitting[0] if fitting else None
