"""Reads the sheets that a description names, and gives each photograph its rows."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from eyesets._description.files import PHOTOGRAPHS, FolderFiles
from eyesets._description.keys import SheetTable
from eyesets._description.table import Entry, Table
from eyesets._errors import Problem
from eyesets._patients.details import said_by
from eyesets._plan.case_files import BScan, File
from eyesets._plan.lookup import Lookup
from eyesets._plan.sheets import Sheet, by_fields, field_key, naming_header
from eyesets._sheets.cells import plain
from eyesets._sheets.fields import EYE
from eyesets._sheets.grids import Grid, Uncalculated
from eyesets._sheets.header_rows import with_headers
from eyesets._sheets.headers import is_called
from eyesets._sheets.naming import naming_columns
from eyesets._sheets.records import (
    NamingColumn,
    Record,
    columns_titled,
    is_among,
    named_worksheets,
    no_such_column,
    records_of,
    unread_notes,
)
from eyesets._sources.member import Member
from eyesets._text import counted, listing, quoted


def join_rows(table: Table) -> tuple[list[Record], set[Entry]]:
    """Give each entry its rows. Return the other rows, and the entries that have a sheet."""
    files, spellings, orphans, served = table.files, dict[str, str](), list[Record](), set()
    for name, keys in table.description.sheets.items():
        # An earlier table's column can be matched too, so these are found before this one is read.
        sources = {f.lower(): table.require(f, f"{name}.match") for f in by_fields(keys.match)}
        pattern, eye = f"{name}.files", table.source_of_field(EYE) if sources else None
        sheets = {file: _sheet(table, file, keys, spellings) for file in files.find(pattern)}
        _note_matches(table, sheets.values(), sources)
        headers = _headers_of_fields(table)
        # Each visit may have its own sheet. Trying all of those for each entry would take hours.
        naming = None if sources or len(sheets) < 2 else _sheets_by_file(files, sheets, headers)
        for entry in table.entries:
            if not any(partners := files._partner_lists(entry.file.fields, pattern)):
                continue
            served.add(entry)
            values = {**entry.file.fields, EYE: entry.cell(eye).text if eye else ""}
            values |= {field: entry.cell(header).text for field, header in sources.items()}
            for file in chain(*partners) if naming is None else _sheets_naming(entry, naming):
                said, sheet = partial(_said, headers, file.fields), sheets[file]
                for record in (
                    files._matching(entry.file, sheet, values)
                    if sheet.match
                    else files._records(entry.file, sheet, file.fields, pattern, said)
                ):
                    _add_row(table, entry, record, file.fields)
        orphans += (record for sheet in sheets.values() for record in sheet.lone_records())
    return orphans, served


def _sheets_by_file(
    files: FolderFiles, sheets: Mapping[File, Sheet], headers: Mapping[str, str]
) -> dict[Member, list[File]]:
    """Return the sheets that have a row for each photograph or volume."""
    found = defaultdict(list)
    for file, sheet in sheets.items():
        lookup, said = files._lookup(file.fields, PHOTOGRAPHS), partial(_said, headers, file.fields)
        for member in sheet.rows_by_file(lookup, said):
            found[member].append(file)
    return found


def _sheets_naming(entry: Entry, sheets: Mapping[Member, list[File]]) -> Iterable[File]:
    volume = entry.file._volume if isinstance(entry.file, BScan) else None
    members = (file._copies[0] for file in (volume, entry.file) if file)
    return dict.fromkeys(sheet for member in members for sheet in sheets.get(member, ()))


def _sheet(table: Table, file: File, keys: SheetTable, spellings: dict[str, str]) -> Sheet:
    (member,), lookup = file._copies, table.files._lookup(file.fields, PHOTOGRAPHS)
    table.sheets[member] = None
    records = list(_records(table, member, keys, lookup, spellings))
    sheet = Sheet(member, records, match={f.lower(): header for f, header in keys.match.items()})
    is_for_one_eye = not {"id", EYE}.isdisjoint([*sheet.match, *file.fields])
    for record in records:
        if record.side or (sheet.match and not (is_for_one_eye or sheet.side_of(record))):
            table.of_patients |= dict.fromkeys(record.cells)
    return sheet


def _note_matches(table: Table, sheets: Iterable[Sheet], sources: Mapping[str, str]) -> None:
    for sheet in (sheet for sheet in sheets if sheet.records):
        for field, cell in sheet.matched_cells(sheet.records[0]).items():
            table.matched.setdefault(sources[field], []).append(cell.header)
            if field == EYE and sources[field] in table.own:
                table.used.add(cell.header)  # The column `eye` says the same.


def patients_without_a_row(table: Table) -> Iterator[str]:
    """Yield a warning if photographs are in one sheet, but not in another that has `match`."""
    for headers in table.matched.values():
        having = (entry for entry in table.entries if entry.rows)
        if lone := [e.id for e in having if not any(map(e.row_with, headers))]:
            yield (
                f"The sheet that is matched by {quoted(headers[0])} has no row for "
                f"{counted(len(lone), 'photograph')}, so its values are unknown: {listing(lone)}."
            )
            return


def columns_naming(
    files: FolderFiles, sheet: Member, keys: SheetTable, lookup: Lookup
) -> list[NamingColumn]:
    """Return the column that names the photographs, in each worksheet that is about them."""
    grids = worksheets(files, sheet, keys)
    if title := naming_header(keys.match) if keys.match else keys.photograph:
        return columns_titled(title, sheet, grids)
    if columns := naming_columns(grids, lookup.identify):
        return columns
    remedy = (
        "No other column names the photographs either. Give that header to the column of file "
        "names, or name that column as `photograph` under [sheet] in dataset.toml. If a row is a "
        "patient's, give `match` there. If the sheet has no header row, give `headers`."
    )
    formulas = (doubt for grid in grids for doubt in grid.formula_doubts())
    raise no_such_column("file_name", sheet, grids, next(formulas, remedy))


def worksheets(files: FolderFiles, sheet: Member, keys: SheetTable) -> list[Grid]:
    grids = named_worksheets(sheet, files.folder.worksheets(sheet, keys.encoding), keys.worksheet)
    return [with_headers(grid, keys.headers) for grid in grids] if keys.headers else grids


def _records(
    table: Table, sheet: Member, keys: SheetTable, lookup: Lookup, first: dict[str, str]
) -> Iterator[Record]:
    """Yield a sheet's rows. Headers that differ in case or spacing get the `first` spelling."""
    columns = columns_naming(table.files, sheet, keys, lookup)
    table.warnings += unread_notes(worksheets(table.files, sheet, keys), columns)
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


def _add_row(table: Table, entry: Entry, record: Record, fields: Mapping[str, str]) -> None:
    if entry.rows and entry.problems:
        return
    for other in entry.rows:
        if differing := [h for h, text in record.cells.items() if other.cells.get(h, text) != text]:
            second, remedy = f"row {record.number}", "Keep one."
            if other.grid != record.grid:
                second, remedy = record.where, "Keep one, or rename that column in one sheet."
            elif differing[0] in table.of_patients:
                remedy = "Keep one. If each is about one eye or visit, add that column to `match`."
            cause = f"and {second} both describe {entry.id}, and differ in {quoted(differing[0])}."
            entry.problems.append(Problem("rows-differ", other.where, cause, remedy))
    if not any(other.cells.keys() >= record.cells.keys() for other in entry.rows):
        entry.rows.append(record)
    for name, value in {**fields, **({EYE: record.side} if record.side else {})}.items():
        if name in entry.file.fields:
            continue
        table.own[header := f"{{{name}}}"] = None
        entry.add_cells({header: entry.added_cells.get(header, value)})
        if field_key(name, entry.added_cells[header]) != field_key(name, value):
            cause = f"has rows whose field {header} differs, such as {record.where}."
            remedy = "Keep one row, or replace that field with * in `sheet.files`."
            remedy = "Name it for only one eye." if record.side else remedy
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
