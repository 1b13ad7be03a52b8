"""Proposes `match` or `headers` for a sheet that has no one column of the photographs' names."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from eyesets._description.draft.paths import (
    field_values,
    folder_pattern,
    literal,
    with_split,
)
from eyesets._description.draft.text import Draft
from eyesets._description.files import FolderFiles
from eyesets._description.keys import SheetTable
from eyesets._description.rows import columns_naming
from eyesets._errors import EyesetsError
from eyesets._patients.details import says_id, says_patient
from eyesets._plan.case_files import File
from eyesets._plan.lookup import Lookup
from eyesets._plan.sheets import field_key
from eyesets._sheets.cells import side_of, word
from eyesets._sheets.fields import EYE, SAYS_EYE, eye_in
from eyesets._sheets.format import bare_name
from eyesets._sheets.grids import Grid, cell_at
from eyesets._sheets.headers import LINES_SEARCHED
from eyesets._sheets.records import Record, records_of
from eyesets._sources.member import Member

_Keys = dict[str, Any]
_PATIENT = "patient"
_SIGNS = {
    "eye": "A row seems to be about one eye of a patient.",
    "patient": "A row seems to be a patient's, so it holds for each photograph that matches it.",
    "id": "A row seems to name a photograph for each eye.",
    "headers": "This list seems to have no header row. Give each column a name of your own.",
}


@dataclass(eq=False)
class Proposal:
    member: Member
    keys: _Keys
    records: list[Record]

    @property
    def headers(self) -> set[str]:
        return set(self.records[0].cells)


def proposals(
    files: FolderFiles, sheets: Sequence[Member], photographs: Sequence[File]
) -> list[Proposal]:
    """Return the keys for each of the sheets that could be read, with the widest sheet first."""
    photographs = photographs if sheets else ()
    found, lookup, fields = [], Lookup(photographs), {n for f in photographs for n in f.fields}
    patients = {field_key(_PATIENT, f.fields.get(_PATIENT, "")) for f in photographs} - {""}
    for member in sheets:
        with suppress(EyesetsError):
            grids = sorted(files.folder.worksheets(member, None), key=lambda grid: -len(grid.lines))
            for keys in (k for grid in grids[:1] for k in _guesses(grid, lookup, patients, fields)):
                columns = columns_naming(files, member, SheetTable(**keys), lookup)
                records = [record for column in columns for record in records_of(column, [])]
                if _tell_cases_apart(records, keys):
                    found.append(Proposal(member, keys, records))
                    break
    return sorted(found, key=lambda proposal: -len(proposal.headers))


def _guesses(grid: Grid, lookup: Lookup, patients: set[str], fields: set[str]) -> Iterator[_Keys]:
    yield from _headers(grid, lookup)
    if any(cells[1:] for _, cells in grid.lines[:LINES_SEARCHED]):
        yield from _patients(grid, patients, fields)
        yield from _eyes(grid, lookup)


def _tell_cases_apart(records: Sequence[Record], keys: _Keys) -> bool:
    """A sample submission has the same values in every row, and a list of visits repeats ids."""
    titles = keys.get("match", {}).values()
    names = {(bare_name(record.file_name), *map(record.cells.get, titles)) for record in records}
    values = {(record.side, *record.cells.values()) for record in records}
    return 10 * len(names) > 9 * len(records) and len(values) > 1


def _headers(grid: Grid, lookup: Lookup) -> Iterator[_Keys]:
    rows = [cells if cells[1:] else cells[0].split() for _, cells in grid.lines[:LINES_SEARCHED]]
    if rows and rows[0][1:] and all(lookup.identify(cell_at(cells, 0)) for cells in rows):
        others = (f"column {number}" for number in range(2, max(map(len, rows)) + 1))
        yield {"headers": ["image", *others], "photograph": "image"}


def _patients(grid: Grid, patients: set[str], fields: set[str]) -> Iterator[_Keys]:
    columns = defaultdict[int, list[str]](list)
    for _, cells in grid.lines if patients else ():
        for index, cell in enumerate(cells):
            columns[index] += [cell] * bool(cell)
    naming, others = [], {}
    for cells in columns.values():
        keys = [field_key(_PATIENT, cell) for cell in cells]
        first = next((n for n, key in enumerate(keys) if key in patients), 0)
        title = next((cell for cell in cells[:first][::-1] if not re.search("[0-9]", cell)), "")
        count = len(patients.intersection(keys))
        if title and 2 * count >= max(min(len(patients), len(cells)), 4):
            naming.append((says_patient(title), says_id(title), count, title))
        if cells and (name := EYE if word(cells[0]) in SAYS_EYE else word(cells[0])) in fields:
            others[name] = cells[0]
    if naming:
        others = {name: title for name, title in others.items() if name not in ("id", _PATIENT)}
        yield {"match": {_PATIENT: max(naming)[-1], **others}}


def _eyes(grid: Grid, lookup: Lookup) -> Iterator[_Keys]:
    top = [cells for _, cells in grid.lines[:LINES_SEARCHED]]
    for line, titles in enumerate(top):
        for index, title in enumerate(titles):
            below = [cell_at(cells, index) for cells in top[line + 1 :]]
            names = [cell for cell in below if not cell.isdecimal() and lookup.identify(cell)]
            if 2 * len(names) > len(below) and (found := eye_in(title, titles)):
                yield {"match": {"id": found[1]}}
                return


def write_proposals(
    draft: Draft, found: Sequence[Proposal], photographs: Sequence[File], taken: set[str]
) -> None:
    """Write a table for each way of reading. `taken` has the headers of the other sheets read."""
    groups, values = defaultdict(list), field_values(photographs)
    for proposal in found:
        groups[repr(proposal.keys)].append(proposal)
    for group in groups.values():
        first = group[0]
        is_on = taken.isdisjoint(first.headers)
        taken |= first.headers if is_on else set()
        members = [proposal.member for proposal in group]
        patterns = [folder_pattern(m, values) + literal(m.location.name) for m in members]
        fielded = {_with_fields(pattern, photographs[0]) for pattern in patterns}
        table = draft.table("sheet", on=is_on, repeats=True)
        sign = next(name for name in _SIGNS if name in first.keys.get("match", first.keys))
        sign = EYE if sign == _PATIENT and "{eye}" in min(fielded) else sign
        table.confirm(_SIGNS[sign] + " It repeats the columns of another sheet." * (not is_on))
        table.patterns("files", sorted(fielded if len(fielded) < len(patterns) else patterns))
        for key, value in first.keys.items():
            table.key(key, value)


def _with_fields(pattern: str, photograph: File) -> str:
    """Put `{split}` and `{eye}` in place of such words in a sheet's name."""
    pattern = with_split(pattern) if "split" in photograph.fields else pattern
    folder, slash, name = pattern.rpartition("/")
    if EYE in photograph.fields and "{eye}" not in folder:
        name = re.sub("[A-Za-z]+", lambda part: "{eye}" if side_of(part[0]) else part[0], name)
    return folder + slash + name
