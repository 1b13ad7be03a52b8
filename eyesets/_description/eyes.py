"""Settles which eye each photograph shows, and keeps one eye's values from reaching the other."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress

from eyesets._columns.column import Column
from eyesets._columns.names import Role
from eyesets._description.table import EYE_FIELD, SIDE, Entry, Table
from eyesets._errors import EyesetsError, Problem, refusal
from eyesets._plan.case_files import unknown_eye
from eyesets._sheets.cells import side_of, word
from eyesets._sheets.fields import EYE, SAYS_EYE, eye_in, headers_of_eyes
from eyesets._sheets.records import is_among
from eyesets._text import quoted, toml_line


def check_sides(table: Table) -> None:
    """Refuse each entry whose `{eye}` is no side, or whose row gives the other eye."""
    for entry in table.entries:
        if (text := entry.own_cells.get(EYE_FIELD)) and not side_of(text):
            entry.problems.append(Problem(*unknown_eye(entry.photograph, text)))
    own = [header for header in table.headers if header not in table.of_patients]
    _refuse_other_sides(table, EYE_FIELD, [header for header in own if word(header) in SAYS_EYE])
    _refuse_other_sides(table, SIDE, [*own, *table.fields])
    # A row with a column for each eye is surely about both, whatever its dominant eye is.
    shared, source = table.of_patients, table.source_of_field(EYE) if table.of_patients else None
    if source and not any(_pair_of(header, shared) for header in shared):
        for header in (h for h in shared if not is_among(h, table.description.keep)):
            _refuse_other_sides(table, source, [header])


def _refuse_other_sides(table: Table, source: str, headers: Collection[str]) -> None:
    """Of several columns of sides, such as a dominant eye, the one that fits best is the eye's."""
    stated = {e: side for e in table.entries if headers and (side := side_of(e.cell(source).text))}
    differing: dict[str, list[Entry]] = {}
    for header in headers:
        cells = ((entry, entry.cell(header)) for entry in stated)
        said = {entry: side_of(cell.text) for entry, cell in cells if not cell.is_empty}
        are_sides = 2 * sum(map(bool, said.values())) > len(said)
        if are_sides and not table.description.drops(table.title(header)):
            differing[header] = [e for e, side in said.items() if side and side != stated[e]]
    header = min(differing, key=lambda header: len(differing[header]), default="")
    remedy = (
        "Check that the row names the right file, and correct the row or the file. If that column "
        "is not about the photograph's eye, list it under `drop` in dataset.toml."
    )
    if header in table.fields:
        remedy = "Check which eye it is, and correct the file's name or its header."
    elif header in table.of_patients:
        remedy = (
            f"If a row is about one eye, add {toml_line(EYE, header)} to `match`. If it is about "
            "both, list that column under `keep` or `drop` in dataset.toml."
        )
    for entry in (entry for entry in differing.get(header, ()) if not entry.problems):
        file = entry.scans[0] if entry.scans and source == SIDE else entry.photograph
        cause = f"{entry.cell(header)}, but {file} is of the other eye."
        entry.refuse(header, cause, remedy)


def _pair_of(header: str, headers: Collection[str]) -> tuple[str, list[str]] | None:
    """Return the header with `{eye}` and both eyes' headers, if this is one of such a pair."""
    with suppress(EyesetsError):  # If several could be the other eye's, there is no pair.
        if found := eye_in(header, headers):
            pair = list(headers_of_eyes(found[1], headers).values())
            return (found[1], pair) if pair[1:] else None
    return None


def side_column(table: Table, source: str, taken: Collection[str]) -> Column:
    """Return the column `eye`, and fill it with the side that each path or DICOM file states."""
    name = EYE
    while source == SIDE and name in map(str.lower, taken):
        name += "_in_dicom"
    table.note(name, table.source_of(source), [source] * (source != SIDE))
    table.titles[name] = EYE
    for entry in table.entries:
        entry.values[name] = side_of(entry.own_cells.get(source, ""))
    # As a trait, the field that gives a label would be reported by `audit` as a shortcut.
    role = Role.OTHER if source in table.used else Role.TRAIT
    meaning = "`L` for the left eye and `R` for the right; null where that is not known"
    return Column(name, "string", meaning, role, nullable=True)


def join_columns_of_eyes(table: Table) -> None:
    """Make one column of each pair such as `Left IOP` and `Right IOP` in a patient's row."""
    named, shared = [*table.description.keep, *table.description.drop], table.of_patients
    source = table.source_of_field(EYE) if shared else None
    if not (source and all(side_of(e.cell(source).text) or e.problems for e in table.entries)):
        return
    for template, pair in filter(None, (_pair_of(header, shared) for header in shared)):
        if all(header in table.unread and not is_among(header, named) for header in pair):
            with suppress(EyesetsError):  # The columns then stay apart, under their own headers.
                table.find(template)


def require_for_each_eye(table: Table, name: str, key: str) -> str:
    """As `Table.require`, but refuse a header for one eye whose cells would reach the other eye."""
    header = table.require(name, key)
    if header in table.templates or header not in table.of_patients:
        return header
    if not (found := eye_in(header, table.of_patients)):
        return header
    (side, template), source = found, table.source_of_field(EYE)
    rows = {entry: id(row) for entry in table.entries if (row := entry.row_with(header))}
    sharing = Counter(rows.values())
    for entry, shared in rows.items():
        own = side_of(entry.cell(source).text) if source else None
        if own != side and (own or sharing[shared] > 1):
            raise refusal(
                "one-eye",
                table.files.file,
                f": `{key}` is {quoted(header)}, which is about one eye, but {entry.photograph} "
                "would get its value too.",
                f"Write {quoted(template)}, with the field {{eye}} in `photographs`. If that "
                "column is about the whole patient, rename it in the sheet.",
            )
    return header
