"""Reads what a sheet says about each sample. Sources and predictions both come through here."""

from dataclasses import dataclass, field
from typing import Any

from eyesets._console import log
from eyesets._errors import EyesetsError
from eyesets._sheets.cells import Cell, CellError, decimal_marks
from eyesets._sheets.grids import Grid, read_grids
from eyesets._sheets.headers import Header, SheetFormat, find_header, sections
from eyesets._sources.member import Member
from eyesets._text import listing, quoted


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
    strays: list[str] = field(default_factory=list)
    """Rows that have values but no sample id, such as totals."""


def read_table(member: Member, sheet: SheetFormat) -> Table | None:
    """None if no worksheet has headers that the format knows."""
    table, unread = None, []
    for grid in read_grids(member, sheet.header_words):
        for section in sections(grid, sheet):
            if header := find_header(section, sheet, member.key):
                table = table or Table()
                _read_rows(section, header, sheet, table)
            elif sum(bool(sheet.id_in(cells[0])) for _, cells in section.lines) > 1:
                unread.append(f"{section.where}, from row {section.lines[0][0]}")
    if table and unread:
        log.warning("%s has ids under no known header, and is passed over.", listing(unread, 3))
    if table and table.strays and not table.readings:
        raise EyesetsError(
            f"{table.strays[0]}, and neither has any other row. Restore the column of names, or "
            "move the sheet away if it belongs to another dataset."
        )
    if table and not table.readings:
        log.warning("%s has a header but no rows.", member)
    return table


def _read_rows(grid: Grid, header: Header, sheet: SheetFormat, table: Table) -> None:
    if header.by_position:
        log.warning("%s has no header that is known; its columns are read in order.", grid.where)
    titles = [] if header.by_position else grid.lines[header.line][1]
    body = grid.lines[header.line + 1 :]
    used = [index for indexes in header.columns.values() for index in indexes]
    marks = decimal_marks(_at(cells, index) for _, cells in body for index in used)
    for number, cells in body:
        where = f"{grid.where}, row {number}"
        name = _at(cells, header.id_column)
        sample = sheet.id_in(name)
        if sample is None:
            if any(_at(cells, index) for index in used):
                table.strays.append(f"{where} has no sample id ({quoted(name)})")
            continue
        for annotation, indexes in header.columns.items():
            found = [
                Cell(_at(titles, index) or f"column {index + 1}", _at(cells, index), marks)
                for index in indexes
            ]
            try:
                if grid.delimited and titles and len(cells) > len(titles):
                    raise CellError(
                        f"it has {len(cells)} cells under {len(titles)} headers, as happens when "
                        "commas mark both columns and decimals"
                    )
                reading = Reading(sample, annotation.name, where, annotation.parse(*found))
            except CellError as error:
                empty = all(cell.is_empty for cell in found)
                reading = Reading(sample, annotation.name, where, None, str(error), empty)
            table.readings.append(reading)


def _at(cells: list[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def read_possible_table(member: Member, sheet: SheetFormat) -> Table | None:
    """Excel's "Unicode text" export ends in `.txt`, but so do logs and notes."""
    try:
        return read_table(member, sheet)
    except EyesetsError:
        if member.key.endswith(".txt"):
            return None
        raise
