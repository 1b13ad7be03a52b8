"""A photograph's rows in a dataset's sheets, and the values that a builder reads from them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from eyesets._discover.releases import Ids
from eyesets._errors import EyesetsError, Problem, UsageError, option, refusal
from eyesets._sheets.cells import Cell, CellError, plain, word
from eyesets._sheets.format import KnownIds, bare_name
from eyesets._sheets.records import Record, header_for, is_called, read_records
from eyesets._sources.member import Member
from eyesets._text import counted, listing, quoted

Header = str | tuple[str, ...]
"""A header, or the headers that one column may have, with the publisher's first."""
_Parse = Callable[..., Any]
# A CSV export holds numbers as they were displayed, usually to two decimals.
_ROUNDING = 0.0051


@dataclass(frozen=True, eq=False)
class SheetCell(Cell):
    """A cell that records which sheet and row it is from, for messages and the table of origins."""

    where: str = ""
    sheet: str = ""
    """The sheet's name. It is empty if the sheet or the row was not found."""
    id_header: str = ""

    def __str__(self) -> str:
        return str(self.text)

    def __eq__(self, other: object = None) -> bool:
        raise UsageError(
            f"The cell {quoted(self.header)} has no plain value to compare or test. Use its "
            ".text, .number(), .choice({...}) or .is_empty."
        )

    __bool__ = __eq__

    def _error(self, fault: str) -> CellError:
        error = super()._error(fault)
        error.place = self.where
        return error

    def choice(self, meanings: Mapping[Any, Any]) -> Any:
        """Return the meaning of the cell's text, or None if it is empty and `meanings` omits it."""
        spelled = {plain(str(key)): meaning for key, meaning in meanings.items()}
        if plain(self.text) in spelled or self.is_empty:
            return spelled.get(plain(self.text))
        return super().choice(
            spelled | {word(key): spelled[key] for key in spelled if key[:1].isalpha()}
        )


@dataclass(frozen=True)
class SheetValue:
    """One value of a case, with its cells in each sheet. `a | b` joins two ways to read it."""

    readings: tuple[tuple[Sequence[SheetCell], _Parse], ...]

    def __or__(self, other: "SheetValue") -> "SheetValue":
        return SheetValue(self.readings + other.readings)

    def settled(self, id: str, name: str) -> Any:
        """Return the value on which all sheets agree, or None if no sheet has one."""
        found = []
        for cells, parse in self.readings:
            try:
                if not all(cell.is_empty for cell in cells):
                    found.append((cells[0].where, parse(*cells)))
            except CellError as error:
                raise bad_value(cells[0].where, id, error, name) from error
        for where, value in found:
            if not _agree(value, found[0][1]):
                cause = (
                    f"and {where} disagree on `{name}` for {id} ({found[0][1]} against {value})."
                )
                raise refusal("rows-differ", found[0][0], cause, "Correct or remove the wrong one.")
        return found[0][1] if found else None


def _agree(first: Any, second: Any) -> bool:
    if isinstance(first, tuple):
        return all(map(_agree, first, second))
    return bool(abs(first - second) <= _ROUNDING if isinstance(first, float) else first == second)


class Sheet:
    """The rows of one sheet, by the photograph that they name."""

    def __init__(self, member: Member, records: Sequence[Record], ids: Ids | None) -> None:
        self.member, self.rows = member, defaultdict[str, list[Record]](list)
        self.strays: list[Record] = []
        """The rows that name none of the dataset's published ids."""
        for record in records:
            if is_called(record.file_name, record.id_header):
                remedy = "Put all rows under one header."
                raise refusal("two-headers", record.where, "is a second, other header.", remedy)
            id = ids.find(record.file_name) if ids else bare_name(record.file_name).lower()
            (self.rows[id] if id else self.strays).append(record)
        self._ids, self._asked_for = ids or KnownIds(self.rows), set[str]()
        self.gives = defaultdict[str, bool](bool)
        """For each header that the builder has asked a release for, whether it has any value."""

    def records_of(self, *names: str) -> list[Record]:
        id = next(filter(None, map(self._ids.find, names)), "")
        self._asked_for.add(id)
        return self.rows.get(id, [])

    def lack(self) -> str:
        headers = listing(quoted(h.rstrip("*")) for h, has in self.gives.items() if not has)
        return f"{self.member} gives no value for {headers or 'any case'}."

    def gaps(self) -> Iterator[Problem]:
        unasked = (rows[0] for id, rows in self.rows.items() if id not in self._asked_for)
        if lone := [quoted(record.file_name) for record in unasked]:
            cause = f"has {counted(len(lone), 'row')} without a photograph: {listing(lone)}."
            remedy = f"Add the photographs, or pass {option('partial')}."
            yield Problem("no-photograph", str(self.member), cause, remedy)


class Sheets:
    """The sheets that a builder has asked for. Each is read once."""

    def __init__(self, ids: Ids | None) -> None:
        self._ids = ids
        self._sheets: dict[Member, Sheet | None] = {}
        self._notes: dict[Member, list[str]] = {}
        self._unread: dict[Member, str] = {}
        """For each sheet that the user has named, what to say if it gives nothing."""
        self.problems: list[Problem] = []

    def open(self, member: Member, id_header: Header, headers: Sequence[str] = ()) -> Sheet | None:
        """Return a sheet, or None if it cannot be read."""
        if member not in self._sheets:
            self._sheets[member] = None
            try:
                records, self._notes[member] = read_records(member, _names(id_header), headers)
                self._sheets[member] = Sheet(member, records, self._ids)
            except EyesetsError as error:
                if member in self._unread and error.problems[0].code == "no-id-column":
                    self._unread[member] = str(error)
                else:
                    self.problems += error.problems
        return self._sheets[member]

    def open_named(self, member: Member, id_header: Header) -> Sheet | None:
        """Return a sheet from outside the releases, or None if it is about something else."""
        if member not in self._unread:
            self._unread[member] = ""
            sheet = self.open(member, id_header)
            strays = [record.file_name for record in sheet.strays] if sheet else []
            if other := next((name for name in strays if re.search("[0-9]", name)), None):
                self._sheets[member] = None
                self._unread[member] = f"{member} has ids of other data, such as {quoted(other)}."
        return self._sheets[member]

    def used(self) -> list[Sheet]:
        """Return the sheets that were read, but not a named one that has no value to give."""
        sheets = filter(None, self._sheets.values())
        return [s for s in sheets if s.member not in self._unread or any(s.gives.values())]

    def notes(self) -> Iterator[str]:
        """Yield the warnings about the sheets that are used."""
        for sheet in self.used():
            yield from self._notes[sheet.member]
            if sheet.strays:
                rows = listing((record.where for record in sheet.strays), 3)
                yield f"These rows name no photograph, and are passed over: {rows}."
            if sheet.member not in self._unread and not (sheet.rows and all(sheet.gives.values())):
                yield sheet.lack()

    def unused(self) -> Iterator[str]:
        """Yield the reason why each named sheet that is not used gives nothing."""
        for member, reason in self._unread.items():
            sheet = self._sheets[member]
            if reason or (sheet and not any(sheet.gives.values())):
                yield f"A named sheet is not used. {sheet.lack() if sheet else reason}"


def bad_value(place: object, id: str, fault: object, name: str) -> EyesetsError:
    return refusal("bad-value", place, f"({id}): {fault}.", f"Correct `{name}` there.")


def no_row(photograph: object, sheet: object) -> Problem:
    return Problem("no-row", str(photograph), f"has no row in {sheet}.", "Restore that row.")


@dataclass(frozen=True)
class SheetRow:
    """One photograph's row in a sheet. `row["Header"]` returns the `Cell` in that column.

    Letter case, spacing and a legend in brackets do not matter in a header. A header that ends in
    `*` may go on with any text. A tuple of headers stands for the first one that the sheet has.
    """

    _records: Sequence[tuple[Record, Sheet | None]]
    _where: str
    _problems: list[Problem]
    _needs_every_column: bool

    def __getitem__(self, header: Header) -> Cell:
        cells = [cell for (cell,), _ in self.read(header).readings]
        self._problems.extend(
            Problem("rows-differ", cells[0].where, f"and {other.where} disagree.", "Keep one.")
            for other in cells
            if other.text != cells[0].text
        )
        return cells[0] if cells else SheetCell(_names(header)[0], "", frozenset(), self._where)

    def read(self, *headers: Header, parse: _Parse | Mapping[Any, Any] | None = None) -> SheetValue:
        """Return a value for `CaseFiles.values`. If it is faulty, only that case is refused.

        Args:
            *headers: The header of each cell of the value.
            parse: A dict with the meaning of each code, or a function that takes the cells and may
                raise `CellError`. By default, the value is a number, or a tuple of them.
        """
        how = (lambda cell: cell.choice(parse)) if isinstance(parse, Mapping) else parse
        readings = []
        for record, sheet in self._records:
            found = [_header_in(record, header) for header in headers]
            lacking = [_names(h)[0] for h, title in zip(headers, found, strict=True) if not title]
            if lacking and (self._needs_every_column or any(found)):
                there = listing(map(quoted, record.cells))
                cause = f"has no column {quoted(lacking[0])}; it has {there}."
                raise refusal("no-column", record.grid, cause, "Restore that header.")
            cells = [_cell(record, title) for title in found if title]
            readings += [(cells, how or _numbers)] if cells else []
            if sheet and not self._needs_every_column:
                sheet.gives[_names(headers[0])[0]] |= not all(cell.is_empty for cell in cells)
        return SheetValue(tuple(readings))


def _names(header: Header) -> tuple[str, ...]:
    return (header,) if isinstance(header, str) else header


def _header_in(record: Record, header: Header) -> str | None:
    for name in _names(header):
        longer = [h for h in record.cells if name[-1:] == "*" and word(h).startswith(word(name))]
        found = header_for(name, record.cells, record.grid) or header_for(name, [record.id_header])
        if found or len(longer) == 1:
            return found or longer[0]
    return None


def _cell(record: Record, header: str) -> SheetCell:
    cell = record.cell(header)
    return SheetCell(header, cell.text, cell.marks, record.where, record.grid, record.id_header)


def _numbers(*cells: Cell) -> float | tuple[float, ...]:
    numbers = tuple(cell.number() for cell in cells)
    return numbers if numbers[1:] else numbers[0]
