"""Reads a sheet of predictions, such as risks or the centres of discs."""

from dataclasses import dataclass, field
from itertools import chain

from eyesets._errors import Problem
from eyesets._sheets.format import SheetFormat
from eyesets._sheets.grids import Grid, cell_at, read_grids
from eyesets._sheets.headers import (
    LINES_SEARCHED,
    HeaderFinder,
    IdColumn,
    Match,
    id_columns,
)
from eyesets._sheets.rivals import (
    ambiguity,
    best_candidates,
    other_possible_predictions,
    unread_numeric_headers,
    values_of,
)
from eyesets._sheets.section import Reading, Section
from eyesets._sources.member import Member
from eyesets._text import listing, quoted


@dataclass
class Table:
    """Everything that was read from one file, over all its worksheets."""

    readings: list[Reading] = field(default_factory=list)
    ids: set[str] = field(default_factory=set)
    headers: dict[str, list[str]] = field(default_factory=dict)
    """For each annotation, the headers that were read, starting with the header of the ids."""
    problems: dict[str, Problem] = field(default_factory=dict)
    """For each annotation whose columns are missing or ambiguous, the problem."""
    titles: list[str] = field(default_factory=list)
    """Every header, whether or not its column was read."""
    strays: list[str] = field(default_factory=list)
    """A message for each row that has values but no id, such as a row of totals."""
    notes: list[str] = field(default_factory=list)
    """The warnings for the user."""
    unread: dict[str, list[str]] = field(default_factory=dict)
    """For each prediction read under a plain header such as `label`, the other numeric columns.

    If the column that was read turns out to equal the truth, one of these may be the prediction.
    """
    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    """The cells of each column that could hold a prediction, by header and then by id."""

    def stray_problems(self) -> list[Problem]:
        """Return one problem for all the `strays`, or none if there are no such rows."""
        cause = f"{listing(self.strays, 3)}."
        return [Problem("no-id", "", cause, "Correct or remove such rows.")] if self.strays else []


def preview_table(member: Member, sheet: SheetFormat) -> Table | None:
    """Read only the first rows, as a cheap test of whether `read_table` would find anything."""
    grids = read_grids(member, sheet.header_words, 2 * LINES_SEARCHED)
    return _read(grids, HeaderFinder(sheet))


def read_table(member: Member, sheet: SheetFormat) -> Table | None:
    """Read a whole sheet. Return None if no worksheet has the format's headers and ids."""
    return _read(read_grids(member, sheet.header_words), HeaderFinder(sheet))


def header_row(member: Member, sheet: SheetFormat) -> tuple[list[str], bool]:
    """Return a sheet's headers, and whether any of them is known as that of an annotation."""
    grids = read_grids(member, sheet.header_words, LINES_SEARCHED)
    finder = HeaderFinder(sheet)
    if header := next(filter(None, map(finder.find, grids)), None):
        return header.titles, True
    rows = (cells for grid in grids for _, cells in grid.lines)
    # A title above the header has fewer cells than the header.
    return max(rows, key=lambda cells: sum(map(bool, cells)), default=[]), False


def _read(grids: list[Grid], finder: HeaderFinder) -> Table | None:
    table, is_known, unread = Table(), False, []
    for grid in chain.from_iterable(map(finder.sections, grids)):
        header = finder.find(grid)
        if (header and _add_section(Section(grid, header, finder.sheet), table)) or (
            header and len(grid.lines) == header.line + 1 and not header.lacking
        ):
            is_known = True
        elif sum(bool(finder.sheet.id_in(cells[0])) for _, cells in grid.lines) > 1:
            unread.append(f"{grid.where}, from row {grid.lines[0][0]}")
    if unread:
        table.notes.append(
            f"{listing(unread, 3)} has ids under no known header, and is passed over."
        )
    table.notes += (note for grid in grids for note in grid.doubts())
    if is_known and not table.ids:
        table.notes.append(f"{grids[0].where} has a header but no rows.")
    return table if is_known else None


def _add_section(section: Section, table: Table) -> bool:
    """Add the section to the table. Return False if it has no ids or no annotation's columns."""
    header, where = section.header, section.grid.where
    columns = id_columns(
        section.titles, [cells for _, cells in section.body], section.sheet, section.used
    )
    names = dict.fromkeys(candidate.annotation.name for candidate in header.candidates)
    if not columns or not (names or header.lacking):
        return False
    ids = columns[0]
    table.ids.update(id for column in columns for id in column.ids if id)
    table.titles += header.titles
    for index, title in section.other_columns(ids):
        rows = zip(ids.ids, section.body, strict=True)
        cells = {id: cell_at(cells, index) for id, (_, cells) in rows if id}
        table.columns.setdefault(title, {}).update(cells)
    for name, missing in header.lacking.items():
        cause = (
            f"has no column like {quoted(missing)} to go with the others in its header "
            f"({quoted(', '.join(header.titles))})."
        )
        table.problems[name] = Problem("no-column", where, cause, "Restore that column.")
    for name in names:
        if len(columns) > 1:
            table.problems[name] = ambiguity(section, [(column.index,) for column in columns])
        else:
            _add_annotation(section, name, ids, table)
    table.strays += [
        f"{where}, row {number} has no sample id ({quoted(cell_at(cells, ids.index))})"
        for (number, cells), id in zip(section.body, ids.ids, strict=True)
        if id is None and any(cell_at(cells, index) for index in section.used)
    ]
    return True


def _add_annotation(section: Section, name: str, ids: IdColumn, table: Table) -> None:
    candidates = [c for c in section.header.candidates if c.annotation.name == name]
    read = {candidate: section.readings(candidate, ids) for candidate in candidates}
    chosen, *rivals = best_candidates(section, read)
    differing = [c.indexes for c in rivals if values_of(read[c]) != values_of(read[chosen])]
    if chosen.match is Match.PLAIN:
        differing += other_possible_predictions(section, chosen, read[chosen], ids)
        table.unread[name] = unread_numeric_headers(section, chosen, ids)
    if differing:
        table.problems[name] = ambiguity(section, [chosen.indexes, *differing])
    else:
        table.readings += read[chosen]
        table.headers[name] = [section.title(index) for index in (ids.index, *chosen.indexes)]
