"""A photograph's rows in a dataset's sheets, and the values that a builder reads from them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from eyesets._errors import EyesetsError, Problem, UsageError, refusal
from eyesets._plan.sheets import Header, Sheet, spellings
from eyesets._sheets.cells import Cell, CellError, plain, side_of, word
from eyesets._sheets.fields import EYE, FIELD, eye_in, header_with
from eyesets._sheets.records import Record, header_for
from eyesets._text import listing, quoted

Parse = Callable[..., Any] | Mapping[Any, Any] | None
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

    readings: tuple[tuple[Sequence[SheetCell], Parse], ...]

    def __or__(self, other: "SheetValue") -> "SheetValue":
        return SheetValue(self.readings + other.readings)

    def filled(self) -> Iterator[tuple[Sequence[SheetCell], Parse]]:
        """Yield the readings that are not empty. A word such as `None` may be one of the codes."""
        for cells, parse in self.readings:
            is_a_code = isinstance(parse, Mapping) and plain(cells[0].text) in map(
                plain, map(str, parse)
            )
            if is_a_code or not all(cell.is_empty for cell in cells):
                yield cells, parse

    def settled(self, id: str, name: str) -> Any:
        """Return the value on which all sheets agree, or None if no sheet has one."""
        found = []
        for cells, parse in self.filled():
            try:
                found.append((cells[0].where, _parsed(cells, parse)))
            except CellError as error:
                raise bad_value(cells[0].where, id, error, name) from error
        for where, value in found:
            if not _agree(value, found[0][1]):
                cause = (
                    f"and {where} disagree on `{name}` for {id} ({found[0][1]} against {value})."
                )
                raise refusal("rows-differ", found[0][0], cause, "Correct or remove the wrong one.")
        return found[0][1] if found else None


def _parsed(cells: Sequence[Cell], parse: Parse) -> Any:
    if parse is not None:
        return cells[0].choice(parse) if isinstance(parse, Mapping) else parse(*cells)
    numbers = tuple(cell.number() for cell in cells)
    return numbers if numbers[1:] else numbers[0]


def _agree(first: Any, second: Any) -> bool:
    if isinstance(first, tuple):
        return all(map(_agree, first, second))
    return bool(abs(first - second) <= _ROUNDING if isinstance(first, float) else first == second)


def bad_value(place: object, id: str, fault: object, name: str) -> EyesetsError:
    return refusal("bad-value", place, f"({id}): {fault}.", f"Correct `{name}` there.")


def no_row(photograph: object, sheet: object) -> Problem:
    return Problem("no-row", str(photograph), f"has no row in {sheet}.", "Restore that row.")


@dataclass(frozen=True)
class SheetRow:
    """One photograph's row in a sheet. `row["Header"]` returns the `Cell` in that column.

    Letter case, spacing and a legend in brackets do not matter in a header. A header that ends in
    `*` may go on with any text. A tuple of headers stands for the first one that the sheet has. A
    header may hold a field of the photograph, as `{eye} grade` does. `"Header" in row` tells
    whether the sheet has that column.
    """

    _records: Sequence[tuple[Record, Sheet | None]]
    _where: str
    _problems: list[Problem]
    _needs_every_column: bool
    _fields: Mapping[str, str]

    @property
    def eye(self) -> str | None:
        """`L` or `R`, if a header such as `{eye} image` names the photograph, and else None."""
        return next((record.side for record, _ in self._records if record.side), None)

    @property
    def number(self) -> int | None:
        """The row's number as a spreadsheet shows it, or None if the photograph has no row."""
        return next((record.number for record, _ in self._records), None)

    def __contains__(self, header: Header) -> bool:
        return any(_header_in(record, header, self._fields) for record, _ in self._records)

    def __getitem__(self, header: Header) -> Cell:
        cells = [cell for (cell,), _ in self.read(header).readings]
        self._problems.extend(
            Problem("rows-differ", cells[0].where, f"and {other.where} disagree.", "Keep one.")
            for other in cells
            if other.text != cells[0].text
        )
        return cells[0] if cells else SheetCell(spellings(header)[0], "", frozenset(), self._where)

    def read(self, *headers: Header, parse: Parse = None) -> SheetValue:
        """Return a value for `CaseFiles.values`. If it is faulty, only that case is refused.

        Args:
            *headers: The header of each cell of the value.
            parse: A dict with the meaning of each code, or a function that takes the cells and may
                raise `CellError`. By default, the value is a number, or a tuple of them.
        """
        readings = []
        for record, sheet in self._records:
            found = [_header_in(record, header, self._fields) for header in headers]
            lacking = [
                spellings(h)[0] for h, title in zip(headers, found, strict=True) if not title
            ]
            if lacking and (self._needs_every_column or (sheet and any(found))):
                there = listing(map(quoted, record.cells or [record.id_header]))
                cause = f"has no column {quoted(lacking[0])}; it has {there}."
                raise refusal("no-column", record.grid, cause, "Restore that header.")
            cells = [_cell(record, title) for title in found if title]
            if sheet and sheet.match and not (EYE in sheet.match or sheet.side_of(record)):
                self._check_eye(record, cells)
            readings += [(cells, parse)] if cells else []
            if sheet and not self._needs_every_column:
                sheet.gives[spellings(headers[0])[0]] |= not all(cell.is_empty for cell in cells)
        return SheetValue(tuple(readings))

    def _check_eye(self, record: Record, cells: Sequence[Cell]) -> None:
        own = side_of(self._fields.get(EYE, ""))
        for cell in cells:
            if own and (found := eye_in(cell.header, record.cells)) and found[0] != own:
                raise UsageError(
                    f"The column {quoted(cell.header)} is about one eye, but the builder reads it "
                    f"for a photograph of the other. Read {quoted(found[1])}."
                )


def _header_in(record: Record, header: Header, fields: Mapping[str, str]) -> str | None:
    for name in spellings(header):
        if FIELD.search(name) and name not in record.cells:
            known = {EYE: record.side, **fields}
            if found := header_with(name, known, record.cells, record.grid):
                return found
            continue
        longer = [h for h in record.cells if name[-1:] == "*" and word(h).startswith(word(name))]
        found = header_for(name, record.cells, record.grid) or header_for(name, [record.id_header])
        if found or len(longer) == 1:
            return found or longer[0]
    return None


def _cell(record: Record, header: str) -> SheetCell:
    cell = record.cell(header)
    return SheetCell(header, cell.text, cell.marks, record.where, record.grid, record.id_header)
