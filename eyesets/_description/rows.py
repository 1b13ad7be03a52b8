"""Reads a user's sheets, and gives each photograph its rows."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from eyesets._description.table import Gathered, OwnCase
from eyesets._errors import EyesetsError, Problem, refusal
from eyesets._plan.lookup import Lookup
from eyesets._sheets.cells import plain, word
from eyesets._sheets.grids import Grid
from eyesets._sheets.headers import LINES_SEARCHED
from eyesets._sheets.naming import naming_columns
from eyesets._sheets.records import (
    Record,
    columns_titled,
    is_called,
    no_such_column,
    read_worksheets,
    records_of,
    unread_notes,
)
from eyesets._sources.member import Member
from eyesets._text import listing, nearest, quoted, toml_line


@dataclass(frozen=True)
class Sheet:
    member: Member
    fields: Mapping[str, str]
    records: list[Record]


def read_sheet(gathered: Gathered, member: Member, lookup: Lookup) -> list[Record]:
    table, notes = gathered.description.sheet, gathered.warnings
    grids = _worksheets(gathered, member)
    if table.photograph:
        columns = columns_titled(table.photograph, member, grids)
    elif not (columns := naming_columns(grids, lookup.identify, notes)):
        raise no_such_column(
            "file_name",
            member,
            grids,
            "No other column names the photographs either. Give that header to the column of file "
            "names, or name that column as `photograph` under [sheet] in dataset.toml.",
        )
    for column in columns:
        notes += column.grid.doubts(", or give `encoding` under [sheet] in dataset.toml")
    notes += unread_notes(grids, columns)
    member.read()  # Reading the sheet adds it to the source's fingerprint.
    return [record for column in columns for record in records_of(column, notes)]


def _worksheets(gathered: Gathered, member: Member) -> list[Grid]:
    table = gathered.description.sheet
    grids = read_worksheets(member, table.encoding)
    names, wanted = [grid.worksheet for grid in grids], list(map(plain, table.worksheet))
    if not (wanted and any(names)):
        return grids
    for name in table.worksheet:
        if plain(name) not in map(plain, names):
            cause = (
                f": `sheet.worksheet` is {quoted(name)}, but {member} has "
                f"{listing(map(quoted, names))}.{nearest(name, names)}"
            )
            raise refusal("no-worksheet", gathered.file, cause, "")
    return [grid for grid in grids if plain(grid.worksheet) in wanted]


def only_sheet_with(gathered: Gathered, column: str, sheets: Iterable[Member]) -> Member | None:
    found = []
    for member in sheets:
        with suppress(EyesetsError):  # A .txt file may not be a sheet at all.
            lines = (
                line for g in _worksheets(gathered, member) for line in g.lines[:LINES_SEARCHED]
            )
            if any(is_called(cell, column) for _, cells in lines for cell in cells):
                found.append(member)
    if len(found) > 1:
        raise refusal(
            "two-sheets",
            listing(map(str, found), 3),
            f"all have the column {quoted(column)}.",
            "Say which to read in dataset.toml, which `eyesets describe` drafts:\n  [sheet]\n"
            f"  {toml_line('files', [member.location.path for member in found[:3]])}",
        )
    return next(iter(found), None)


def with_common_headers(gathered: Gathered, sheets: Iterable[Sheet]) -> list[Sheet]:
    """Return the sheets with one spelling for headers that differ only in case or spacing.

    The headers are also recorded in `gathered`.
    """
    first: dict[str, str] = {}

    def renaming(record: Record) -> dict[str, str]:
        names: dict[str, str] = {}
        for header in record.cells:
            name = first.setdefault(re.sub(r"[\s_]+", "", plain(header)), header)
            is_taken = name in record.cells or name in names.values()
            names[header] = header if is_taken else name
        return names

    unified = []
    for sheet in sheets:
        records, grid, names, marks = [], None, {}, {}
        for record in sheet.records:
            if record.grid != grid:
                grid, names = record.grid, renaming(record)
                marks = {names.get(header, header): m for header, m in record.marks.items()}
                gathered.id_headers[record.id_header] = None
                for name in names.values():
                    gathered.headers.setdefault(name, {})[sheet.member] = None
            if any(header != name for header, name in names.items()):
                cells = {names[header]: text for header, text in record.cells.items()}
                record = replace(record, cells=cells, marks=marks)
            records.append(record)
        unified.append(replace(sheet, records=records))
    return unified


def join_rows(
    gathered: Gathered, sheets: Iterable[Sheet], lookup_for: Callable[[Sheet], Lookup]
) -> list[Record]:
    """Give each case its rows, and return the rows that have no photograph."""
    description, orphans = gathered.description, []
    split_column = description.splits.column or "split"
    split_header = next((h for h in gathered.headers if is_called(h, split_column)), "")
    keys = _keys_in_folders(gathered)
    for sheet in sheets:
        lookup = lookup_for(sheet)
        for record in sheet.records:
            split = record.cells.get(split_header) or sheet.fields.get("split")
            split = description.splits.translate(split) if split else None
            said = {name: word(record.cells[h]) for name, h in keys.items() if h in record.cells}
            cases = [
                case
                for case in lookup.in_row(sheet.member, record.file_name, split, said.values())
                if all(word(case.fields.get(name, value)) == value for name, value in said.items())
            ]
            for case in cases:
                _add_row(case, record, sheet, cases)
            if not cases:
                orphans.append(record)
    return orphans


def _keys_in_folders(gathered: Gathered) -> dict[str, str]:
    """Return the sheet's header for each folder field, such as `Patient` for `{patient}`.

    These columns tell photographs with the same name apart. If no name repeats, none is returned.
    """
    if len({(case.split, case.id) for case in gathered.cases}) == len(gathered.cases):
        return {}
    names = gathered.description.folder_fields
    return {name: h for name in names for h in gathered.headers if is_called(h, name)}


def _add_row(case: OwnCase, record: Record, sheet: Sheet, rivals: Sequence[OwnCase]) -> None:
    if len(rivals) > 1:
        cause = f"could mean {rivals[0].photograph} or {rivals[1].photograph}."
        remedy = (
            "Give the path in that row, or put a field such as {split} into `sheet.files` in "
            "dataset.toml."
        )
        case.problems = case.problems or [Problem("ambiguous-row", record.where, cause, remedy)]
        if case.rows:
            return
    for other in case.rows:
        if any(other.cells.get(header, text) != text for header, text in record.cells.items()):
            second = f"row {record.number}" if other.grid == record.grid else record.where
            cause = f"and {second} both describe {case.id}, and differ."
            case.problems.append(Problem("rows-differ", other.where, cause, "Keep one."))
            break
    if not any(other.cells.keys() >= record.cells.keys() for other in case.rows):
        case.rows.append(record)
    for name, value in sheet.fields.items():
        if name not in case.fields and case.own_cells.setdefault(f"{{{name}}}", value) != value:
            cause = (
                f"has rows in several sheets whose field {{{name}}} differs, such as "
                f"{record.where}."
            )
            remedy = "Keep one row, or replace that field with * in `sheet.files`."
            case.problems.append(Problem("rows-differ", str(case.photograph), cause, remedy))
