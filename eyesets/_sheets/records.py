"""Reads the rows of a sheet into records, keeping every column."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from eyesets._errors import EyesetsError, refusal
from eyesets._limits import SHEET_CELLS
from eyesets._sheets.cells import Cell, decimal_marks, plain, says_nothing, word
from eyesets._sheets.fields import FIELD, headers_of_eyes
from eyesets._sheets.grids import Grid, Uncalculated, cell_at, read_whole
from eyesets._sheets.header_rows import with_headers_if_missing, with_one_header
from eyesets._sheets.headers import LINES_SEARCHED, bare, is_called
from eyesets._sources.member import Member
from eyesets._text import listing, nearest, quoted

_HEADER_WORDS = re.compile(r"file|image|name|label|split|fovea|patient", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Record:
    """One row of a sheet, or the values that a file's path or tags give."""

    file_name: str
    cells: dict[str, str]
    """The cells by header, except for the cell that names the photograph."""
    grid: str
    """The name of the sheet or file, for messages."""
    number: int
    """The row number as the user sees it, or 0 if the values do not come from a sheet."""
    id_header: str
    marks: Mapping[str, frozenset[str]]
    """The decimal marks of each column."""
    side: str = ""
    """`L` or `R`, if the row names a photograph for each eye, and so gives two records."""
    worksheet: str = ""

    @property
    def where(self) -> str:
        return f"{self.grid}, row {self.number}" if self.number else self.grid

    def cell(self, header: str) -> Cell:
        text = self.file_name if header == self.id_header else self.cells.get(header, "")
        return Cell(header, text, self.marks.get(header, frozenset()))


@dataclass(frozen=True)
class NamingColumn:
    """The column of a worksheet that names the photographs."""

    grid: Grid
    line: int
    """The header's index among the grid's lines."""
    index: int
    side: str = ""
    """`L` or `R`, if each eye has such a column. The other eye's column is at `fellow`."""
    fellow: int | None = None

    @property
    def titles(self) -> list[str]:
        return self.grid.lines[self.line][1]

    @property
    def title(self) -> str:
        return cell_at(self.titles, self.index) or f"column {self.index + 1}"

    def cells(self) -> list[str]:
        return [cell_at(cells, self.index) for _, cells in self.grid.lines[self.line + 1 :]]

    def is_explained_by(self, grid: Grid) -> bool:
        """Return whether `grid` is a legend, which lists this worksheet's headers in a column."""
        words = set(map(word, self.titles)) - {""}
        found = {(n, word(cell)) for _, cells in grid.lines[:200] for n, cell in enumerate(cells)}
        counts = Counter(index for index, text in found if text in words)
        return grid.where != self.grid.where and max(counts.values(), default=0) > 1


def read_worksheets(member: Member, encoding: str | None = None) -> list[Grid]:
    return read_whole(member, _HEADER_WORDS, encoding)


def named_worksheets(member: Member, grids: list[Grid], wanted: Sequence[str]) -> list[Grid]:
    """Return the worksheets with these names. Without any name, or for a text file, return all."""
    names = [grid.worksheet for grid in grids]
    if not (wanted and any(names)):
        return grids
    for name in (name for name in wanted if plain(name) not in map(plain, names)):
        cause = f"has no worksheet {quoted(name)}.{nearest(name, names)}"
        remedy = f"Name one of {listing(map(quoted, names))} as `worksheet`."
        raise refusal("no-worksheet", member, cause, remedy)
    return [grid for grid in grids if plain(grid.worksheet) in map(plain, wanted)]


def read_records(
    member: Member,
    id_headers: Sequence[str],
    headers: Sequence[str],
    worksheets: Sequence[str],
    *,
    is_small: bool,
) -> tuple[list[Record], list[str]]:
    """Return the rows of a builder's sheet, and any warnings.

    The first of `id_headers` that the sheet has names the photographs. `headers` are those of a
    sheet that has none.
    """
    grids = read_whole(member, _HEADER_WORDS, None, is_small=is_small)
    grids = named_worksheets(member, grids, worksheets)
    grids = [with_headers_if_missing(grid, headers) for grid in grids]
    top = {bare(c) for grid in grids for _, cells in grid.lines[:LINES_SEARCHED] for c in cells}
    title = next((header for header in id_headers if bare(header) in top), id_headers[0])
    columns = columns_titled(title, member, grids)
    notes = [*(note for c in columns for note in c.grid.doubts()), *unread_notes(grids, columns)]
    # A builder gets open formulas as plain empty cells, since the notes already warn of them.
    columns = [replace(c, grid=replace(c.grid, open_formulas={})) for c in columns]
    return [record for column in columns for record in records_of(column, notes)], notes


def columns_titled(title: str, member: Member, grids: Sequence[Grid]) -> list[NamingColumn]:
    """Return the column with this header in each worksheet, except in legends.

    A header with the field `{eye}` gives two columns.
    """
    find = _columns_of_eyes if FIELD.search(title) else _column_titled
    found = [column for grid in grids for column in find(title, grid)]
    if not found:
        remedy = f"Give that header to the right column, or name another header than `{title}`."
        raise no_such_column(title, member, grids, remedy)
    return [c for c in found if not any(other.is_explained_by(c.grid) for other in found)] or found


def _column_titled(title: str, grid: Grid) -> list[NamingColumn]:
    places = [
        (cell != title, line, index)
        for line, (_, cells) in enumerate(grid.lines[:LINES_SEARCHED])
        for index, cell in enumerate(cells)
        if bare(cell) == bare(title)
    ]
    return [NamingColumn(*with_one_header(grid, n, i), i) for _, n, i in sorted(places)[:1]]


def _columns_of_eyes(title: str, grid: Grid) -> list[NamingColumn]:
    for line, (_, cells) in enumerate(grid.lines[:LINES_SEARCHED]):
        if len(headers := headers_of_eyes(title, cells)) == 2:
            left, right = map(cells.index, headers.values())
            return [
                NamingColumn(grid, line, left, "L", right),
                NamingColumn(grid, line, right, "R", left),
            ]
    return []


def no_such_column(title: str, member: Member, grids: Sequence[Grid], remedy: str) -> EyesetsError:
    lines = [cells for grid in grids for _, cells in grid.lines[:LINES_SEARCHED]]
    titles = max(lines[:5], key=len, default=[])
    start = listing(map(quoted, titles)) or "nothing"
    cause = f"has no `{title}` column; it starts with {start}.{nearest(title, titles)}"
    return refusal("no-id-column", member, cause, remedy)


def unread_notes(grids: Sequence[Grid], columns: Sequence[NamingColumn]) -> Iterator[str]:
    for grid in grids:
        if not any(c.grid.where == grid.where or c.is_explained_by(grid) for c in columns):
            yield f"{grid.where} has no `{columns[0].title}` column, and is passed over."


def records_of(column: NamingColumn, notes: list[str]) -> Iterator[Record]:
    """Yield a record for each row below the column's header, and append warnings to `notes`."""
    grid, header = column.grid.with_uncalculated(column.line), column.titles
    body = [line for line in grid.body(column.line) if line[1] != header]
    filled = {index for _, cells in body for index, cell in enumerate(cells) if _is_filled(cell)}
    titled = [index for index, title in enumerate(header) if title]
    titles = {
        index: cell_at(header, index) or f"column {index + 1}"
        for index in sorted({*filled, *titled, column.index})
    }
    if twice := [title for title, count in Counter(titles.values()).items() if count > 1]:
        cause = f"has two columns {quoted(twice[0])}."
        raise refusal("ambiguous-column", grid.where, cause, "Rename or remove one.")
    if len(titles) * len(body) > SHEET_CELLS:
        cause = f"has more than {SHEET_CELLS:,} cells, which is the limit for a sheet."
        remedy = "Save a copy with only the rows and columns that the dataset needs."
        raise refusal("too-large", grid.where, cause, remedy)
    own = {title: decimal_marks(cell_at(c, n) for _, c in body) for n, title in titles.items()}
    # Where another column has decimal commas, 1.200 may be a thousand and two hundred.
    in_doubt = frozenset(".,") if any("," in marks for marks in own.values()) else frozenset()
    marks, lone_notes = {title: found or in_doubt for title, found in own.items()}, []
    for number, cells in body:
        if overflow := grid.overflow(column.line, (number, cells)):
            remedy = "Correct that row, or give the last column a header."
            raise refusal("long-row", f"{grid.where}, row {number}", f"{overflow}.", remedy)
        if not (_is_filled(cell_at(cells, column.index)) or any(cell_at(cells, n) for n in titled)):
            if any(cells):  # Formulas are often filled down beyond the table.
                lone_notes.append(str(number))
            continue
        values = {title: cell_at(cells, index) for index, title in titles.items()}
        name = values.pop(column.title)
        fellow = "" if column.fellow is None else values.pop(titles[column.fellow])
        # A patient may have a photograph of only one eye.
        if says_nothing(fellow) or not says_nothing(name):
            where = grid.where, number, column.title
            yield Record(name, values, *where, marks, column.side, grid.worksheet)
    if lone_notes:
        notes.append(
            f"{grid.where} has rows whose only text is in columns without a header. These rows "
            f"are not stored: {listing(lone_notes)}."
        )


def _is_filled(cell: str) -> bool:
    return bool(cell) or isinstance(cell, Uncalculated)


def header_for(name: str, headers: Collection[str], sheet: str = "The sheet") -> str | None:
    """Return the header that is called `name`, or None.

    An exact match wins. Otherwise letter case, spacing, punctuation and a legend are ignored.
    """
    if name in headers:
        return name
    fitting = [header for header in headers if is_called(header, name)]
    if len(fitting) > 1:
        both = " and ".join(map(quoted, fitting))
        cause = f"has the columns {both}, and either could be `{name}`."
        raise refusal("ambiguous-column", sheet, cause, "Rename or remove one.")
    return fitting[0] if fitting else None


def is_among(header: str, names: Iterable[str]) -> bool:
    return any(is_called(header, name) or is_called(name, header) for name in names)
