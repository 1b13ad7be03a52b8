"""Reads the sheets that a description names, and gives each photograph its rows."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from eyesets._description.files import PHOTOGRAPHS, FolderFiles
from eyesets._description.table import Entry, Table
from eyesets._errors import Problem, refusal
from eyesets._patients.details import said_by
from eyesets._plan.lookup import Lookup
from eyesets._plan.sheets import Sheet
from eyesets._sheets.cells import plain
from eyesets._sheets.grids import Grid, Uncalculated
from eyesets._sheets.naming import naming_columns
from eyesets._sheets.records import (
    NamingColumn,
    Record,
    columns_titled,
    is_among,
    is_called,
    no_such_column,
    records_of,
    unread_notes,
)
from eyesets._sources.member import Member
from eyesets._text import listing, nearest, quoted

SHEETS = "sheet.files"


def join_rows(table: Table) -> tuple[list[Record], set[Entry]]:
    """Give each entry its rows. Return the other rows, and the entries that have a sheet."""
    files, spellings, sheets, served = table.files, dict[str, str](), {}, set()
    for file in files.find(SHEETS):
        (member,), lookup = file._copies, files._lookup(file.fields, PHOTOGRAPHS)
        sheets[file] = Sheet(member, list(_records(table, member, lookup, spellings)))
        table.sheets.append(member)
    keys = _headers_of_fields(table)
    for entry in table.entries:
        for file in files._partners(entry.file.fields, SHEETS):
            served.add(entry)
            said = partial(_said, keys, file.fields)
            for record in files._records(entry.file, sheets[file], file.fields, SHEETS, said):
                _add_row(entry, record, file.fields)
    return [record for sheet in sheets.values() for record in sheet.lone_records()], served


def columns_naming(files: FolderFiles, sheet: Member, lookup: Lookup) -> list[NamingColumn]:
    """Return the column that names the photographs, in each worksheet that is about them."""
    grids = worksheets(files, sheet)
    if title := files.description.sheets["sheet"].photograph:
        return columns_titled(title, sheet, grids)
    if columns := naming_columns(grids, lookup.identify):
        return columns
    remedy = (
        "No other column names the photographs either. Give that header to the column of file "
        "names, or name that column as `photograph` under [sheet] in dataset.toml."
    )
    formulas = (doubt for grid in grids for doubt in grid.formula_doubts())
    raise no_such_column("file_name", sheet, grids, next(formulas, remedy))


def worksheets(files: FolderFiles, sheet: Member) -> list[Grid]:
    keys = files.description.sheets["sheet"]
    grids = files.folder.worksheets(sheet, keys.encoding)
    names, wanted = [grid.worksheet for grid in grids], list(map(plain, keys.worksheet))
    if not (wanted and any(names)):
        return grids
    for name in keys.worksheet:
        if plain(name) not in map(plain, names):
            cause = (
                f": `sheet.worksheet` is {quoted(name)}, but {sheet} has "
                f"{listing(map(quoted, names))}.{nearest(name, names)}"
            )
            raise refusal("no-worksheet", files.file, cause, "")
    return [grid for grid in grids if plain(grid.worksheet) in wanted]


def _records(
    table: Table, sheet: Member, lookup: Lookup, first: dict[str, str]
) -> Iterator[Record]:
    """Yield a sheet's rows. Headers that differ in case or spacing get the `first` spelling."""
    columns = columns_naming(table.files, sheet, lookup)
    table.warnings += unread_notes(worksheets(table.files, sheet), columns)
    sheet.read()  # Reading the sheet adds it to the source's fingerprint.
    for column in columns:
        table.warnings += column.grid.encoding_doubts(
            ", or give `encoding` under [sheet] in dataset.toml"
        )
        if not (records := list(records_of(column, table.warnings))):
            continue
        names: dict[str, str] = {}
        for header in records[0].cells:
            name = first.setdefault(re.sub(r"[\s_]+", "", plain(header)), header)
            names[header] = header if name in (*records[0].cells, *names.values()) else name
            table.headers.setdefault(names[header], {})[sheet] = None
        table.id_headers[column.title] = None
        if list(names) != list(names.values()):
            marks = {names.get(header, header): m for header, m in records[0].marks.items()}
            cells = ({names[header]: text for header, text in r.cells.items()} for r in records)
            records = [replace(r, cells=next(cells), marks=marks) for r in records]
        yield from records


def _headers_of_fields(table: Table) -> dict[str, str]:
    """Return the sheets' header for each field that tells photographs of one name apart."""
    description, entries = table.description, table.entries
    names = {"split": description.splits.column or "split"}
    if len({(entry.split, entry.id) for entry in entries}) < len(entries):
        names |= {name: name for name in description.folder_fields}
    return {field: h for field, name in names.items() for h in table.headers if is_called(h, name)}


def _said(keys: Mapping[str, str], fields: Mapping[str, str], record: Record) -> dict[str, str]:
    said = {name: record.cells[header] for name, header in keys.items() if header in record.cells}
    return said | {"split": said.get("split") or fields.get("split", "")}


def _add_row(entry: Entry, record: Record, fields: Mapping[str, str]) -> None:
    if entry.rows and entry.problems:
        return
    for other in entry.rows:
        if any(other.cells.get(header, text) != text for header, text in record.cells.items()):
            second = f"row {record.number}" if other.grid == record.grid else record.where
            cause = f"and {second} both describe {entry.id}, and differ."
            entry.problems.append(Problem("rows-differ", other.where, cause, "Keep one."))
    if not any(other.cells.keys() >= record.cells.keys() for other in entry.rows):
        entry.rows.append(record)
    for name, value in fields.items():
        is_new = name not in entry.file.fields
        if is_new and entry.own_cells.setdefault(f"{{{name}}}", value) != value:
            cause = f"has rows in sheets whose field {{{name}}} differs, such as {record.where}."
            remedy = "Keep one row, or replace that field with * in `sheet.files`."
            entry.problems.append(Problem("rows-differ", str(entry.photograph), cause, remedy))


def uncalculated_columns(table: Table, rows: Iterable[Record]) -> Iterator[Problem]:
    """Yield a problem for each column whose values the build needs, but the file does not hold."""
    description = table.description
    needed: Sequence[str] = [*description.named_columns().values(), *description.keep]
    found: dict[str, Record] = {}
    for row in rows:
        cells = ((row.id_header, row.file_name), *row.cells.items())
        found |= {header: row for header, text in cells if type(text) is Uncalculated}
    for header, row in found.items():
        if is_among(header, needed) or not (description.drops(header) or said_by(header)):
            cause = f"has a formula under {quoted(header)} that was never calculated."
            remedy = "Open the file in a spreadsheet program, and save it again."
            yield Problem("uncalculated", row.where, cause, remedy)
