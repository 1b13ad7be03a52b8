"""Reads what a sheet says about each case. Sources and predictions both come through here."""

import re
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from eyesets._sheets.cells import Cell, CellError, decimal_marks
from eyesets._sheets.format import SheetFormat
from eyesets._sheets.grids import Grid, cell_at, read_grids
from eyesets._sheets.headers import (
    LINES_SEARCHED,
    Candidate,
    Header,
    HeaderFinder,
    IdColumn,
    Match,
    bare,
    id_columns,
    says_prediction,
    says_truth,
)
from eyesets._sources.member import Member
from eyesets._text import listing, quoted

# These yield to the publisher's own header where a sheet has both.
_VAGUE_HEADERS = frozenset({"x", "y", "class", "label"})
_BOOKKEEPING = frozenset({"fold", "split", "epoch", "index", "seed", "no", "id", "unnamed", ""})


@dataclass(frozen=True)
class Reading:
    id: str
    name: str
    where: str
    value: Any = None
    """None if the cells are empty or wrong."""
    fault: str | None = None
    """Why there is no value."""
    empty: bool = False

    @property
    def problem(self) -> str:
        return f"{self.where} ({self.id}): {self.fault}. Correct that row."


@dataclass
class Table:
    readings: list[Reading] = field(default_factory=list)
    ids: set[str] = field(default_factory=set)
    headers: dict[str, list[str]] = field(default_factory=dict)
    """By annotation, the headers that were read, the id's first."""
    problems: dict[str, str] = field(default_factory=dict)
    """By annotation, why it is not clear which columns hold it."""
    titles: list[str] = field(default_factory=list)
    """Every header, read or not."""
    strays: list[str] = field(default_factory=list)
    """Rows that have values but no id, such as totals."""
    other_names: list[str] = field(default_factory=list)
    """What those rows have in place of an id."""
    notes: list[str] = field(default_factory=list)
    unread: dict[str, list[str]] = field(default_factory=dict)
    """By annotation, other columns of numbers, if nothing marks the one read as a prediction."""
    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    """By header and then by id, the cells of each column that could hold a prediction."""
    is_vague: bool = False
    """Whether its ids are plain numbers, as any sheet might have, under another's header."""
    counts_rows: bool = False
    """Whether they even just count up, under `ID`."""


def preview_table(member: Member, sheet: SheetFormat) -> Table | None:
    """Of the first rows alone. None if no worksheet has the format's headers over its ids."""
    grids = read_grids(member, sheet.header_words, 2 * LINES_SEARCHED)
    return _read(grids, HeaderFinder(sheet, member.key, by_start=False))


def read_table(member: Member, sheet: SheetFormat, *, by_start: bool = False) -> Table | None:
    return _read(read_grids(member, sheet.header_words), HeaderFinder(sheet, member.key, by_start))


def header_row(member: Member, sheet: SheetFormat) -> tuple[list[str], bool]:
    """Return a sheet's headers, and whether any of them is known as that of an annotation."""
    grids = read_grids(member, sheet.header_words, LINES_SEARCHED)
    finder = HeaderFinder(sheet, member.key, by_start=False)
    if header := next(filter(None, map(finder.find, grids)), None):
        return header.titles, True
    rows = (cells for grid in grids for _, cells in grid.lines)
    # A title above the header has fewer cells than the header.
    return max(rows, key=lambda cells: sum(map(bool, cells)), default=[]), False


def _read(grids: list[Grid], finder: HeaderFinder) -> Table | None:
    table, is_known, unread = Table(), False, []
    for grid in chain.from_iterable(map(finder.sections, grids)):
        header = finder.find(grid)
        if (header and _Section(grid, header, finder.sheet).add_to(table)) or (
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


class _Section:
    """One header, and the rows below it."""

    def __init__(self, grid: Grid, header: Header, sheet: SheetFormat) -> None:
        self._grid, self._header, self._sheet = grid, header, sheet
        self._body = grid.body(header.line)
        self._titles = [] if header.by_position else header.titles
        self._used = {index for candidate in header.candidates for index in candidate.indexes}

    def add_to(self, table: Table) -> bool:
        """False if it has no ids, or nothing to say about them."""
        header = self._header
        columns = id_columns(
            self._titles, [cells for _, cells in self._body], self._sheet, self._used
        )
        names = dict.fromkeys(candidate.annotation.name for candidate in header.candidates)
        if not columns or not (names or header.lacking):
            return False
        ids = columns[0]
        table.ids.update(id for column in columns for id in column.ids if id)
        table.other_names += [name for name, id in zip(ids.cells, ids.ids, strict=True) if not id]
        table.titles += header.titles
        for index, title in self._other_columns(ids):
            rows = zip(ids.ids, self._body, strict=True)
            cells = {id: cell_at(cells, index) for id, (_, cells) in rows if id}
            table.columns.setdefault(title, {}).update(cells)
        is_published = bare(ids.title) == bare(self._sheet.id_headers[0])
        table.is_vague |= ids.holds_plain_numbers and not is_published
        table.counts_rows |= ids.counts_rows and not ids.has_clear_title
        if header.by_position:
            table.notes.append(
                f"{self._grid.where} has no header that is known; its columns are read in order."
            )
        for name, missing in header.lacking.items():
            table.problems[name] = (
                f"{self._grid.where} has no column like {quoted(missing)} to go with the others in "
                f"its header ({quoted(', '.join(header.titles))}). Restore that column."
            )
        for name in names:
            if len(columns) > 1:
                table.problems[name] = self._ambiguous([(column.index,) for column in columns])
            else:
                self._add_annotation(name, ids, table)
        table.strays += [
            f"{self._grid.where}, row {number} has no sample id "
            f"({quoted(cell_at(cells, ids.index))})"
            for (number, cells), id in zip(self._body, ids.ids, strict=True)
            if id is None and any(cell_at(cells, index) for index in self._used)
        ]
        return True

    def _add_annotation(self, name: str, ids: IdColumn, table: Table) -> None:
        candidates = [c for c in self._header.candidates if c.annotation.name == name]
        read = {candidate: self._readings(candidate, ids) for candidate in candidates}
        chosen, *rivals = self._finalists(read)
        differing = [c.indexes for c in rivals if _values(read[c]) != _values(read[chosen])]
        if self._sheet.of_predictions and chosen.match is Match.PLAIN:
            differing += self._unclaimed_rivals(chosen, read[chosen], ids)
            table.unread[name] = self._other_numbers(chosen, ids)
        if differing:
            table.problems[name] = self._ambiguous([chosen.indexes, *differing])
        else:
            table.readings += read[chosen]
            table.headers[name] = [self._title(index) for index in (ids.index, *chosen.indexes)]

    def _finalists(self, read: dict[Candidate, list[Reading]]) -> list[Candidate]:
        # A prediction that cannot be read is an error, and no reason to score the truth instead.
        if stated := [c for c in read if c.match is Match.STATED]:
            return stated
        found = [c for c in read if c.match < Match.PLAIN] or list(read)
        found = [c for c in found if any(r.fault is None for r in read[c])] or found
        found = [c for c in found if c.match == min(other.match for other in found)]
        published = [
            c for c in found if self._words(c) == [bare(h[0]) for h in c.annotation.headers]
        ]
        if not published:
            return found
        vague = {"x", "y"} if self._sheet.of_predictions else _VAGUE_HEADERS
        return published + [c for c in found if not vague.intersection(self._words(c))]

    def _unclaimed_rivals(
        self, chosen: Candidate, readings: list[Reading], ids: IdColumn
    ) -> list[tuple[int, ...]]:
        """Other columns that may be the prediction, beside a header that may as well be truth."""
        rivals: list[tuple[int, ...]] = []
        for index, title in self._other_columns(ids):
            if index in self._used:
                continue
            if len(chosen.indexes) > 1:
                could_be = says_prediction(title) and "pred" in bare(title)
            else:
                other = self._readings(Candidate(chosen.annotation, (index,), chosen.match), ids)
                is_readable = all(reading.fault is None for reading in other)
                could_be = (
                    _values(other) != _values(readings) if is_readable else says_prediction(title)
                )
            if could_be:
                rivals.append((index,))
        return rivals

    def _other_numbers(self, chosen: Candidate, ids: IdColumn) -> list[str]:
        read = {
            i
            for c in self._header.candidates
            if c.annotation.name != chosen.annotation.name
            for i in c.indexes
        }
        return [
            title
            for index, title in self._other_columns(ids)
            if index not in (*read, *chosen.indexes)
            and all(re.fullmatch(r"[-+\d.,e]+", cell_at(cells, index)) for _, cells in self._body)
        ]

    def _other_columns(self, ids: IdColumn) -> list[tuple[int, str]]:
        """Return the index and header of each column that is no id, no truth and no bookkeeping."""
        return [
            (index, title)
            for index, title in enumerate(self._titles)
            if index != ids.index and not (bare(title) in _BOOKKEEPING or says_truth(title))
        ]

    def _readings(self, candidate: Candidate, ids: IdColumn) -> list[Reading]:
        marks = decimal_marks(
            cell_at(cells, index) for _, cells in self._body for index in self._used
        )
        name, readings = candidate.annotation.name, []
        for (number, cells), id in zip(self._body, ids.ids, strict=True):
            if id is None:
                continue
            where = f"{self._grid.where}, row {number}"
            found = [Cell(self._title(i), cell_at(cells, i), marks) for i in candidate.indexes]
            try:
                if self._titles and (
                    cause := self._grid.overflow(self._header.line, (number, cells))
                ):
                    raise CellError(f"it {cause}")
                readings.append(Reading(id, name, where, candidate.annotation.parse(*found)))
            except CellError as error:
                is_empty = all(cell.is_empty for cell in found)
                readings.append(Reading(id, name, where, None, str(error), is_empty))
        return readings

    def _ambiguous(self, rivals: list[tuple[int, ...]]) -> str:
        names = (quoted(", ".join(map(self._title, indexes))) for indexes in dict.fromkeys(rivals))
        return (
            f"{self._grid.where} has the columns {' and '.join(names)}, which differ, and either "
            "could be meant. Remove the wrong one."
        )

    def _words(self, candidate: Candidate) -> list[str]:
        return [bare(self._title(index)) for index in candidate.indexes]

    def _title(self, index: int) -> str:
        return cell_at(self._titles, index) or f"column {index + 1}"


def _values(readings: list[Reading]) -> list[Any]:
    return [reading.value for reading in readings]
