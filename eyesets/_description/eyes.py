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
from eyesets._sheets.fields import EYE, eye_in, headers_of_eyes
from eyesets._sheets.records import is_among
from eyesets._text import quoted, toml_line

_SAYS_EYE = ("eye", "side", "laterality", "eyeside")


def check_sides(table: Table) -> None:
    """Refuse each entry whose `{eye}` is no side, or whose row gives the other eye."""
    for entry in table.entries:
        if (text := entry.own_cells.get(EYE_FIELD)) and not side_of(text):
            entry.problems.append(Problem(*unknown_eye(entry.photograph, text)))
    _refuse_other_sides(table, EYE_FIELD, [h for h in table.headers if word(h) in _SAYS_EYE])
    # A patient's row holds for both eyes, so its column of sides may be the dominant eye.
    others = (h for h in table.headers if h not in table.of_patients or word(h) in _SAYS_EYE)
    _refuse_other_sides(table, SIDE, [*others, *table.fields])


def _refuse_other_sides(table: Table, source: str, headers: Collection[str]) -> None:
    """Of several columns of sides, such as a dominant eye, the one that fits best is the eye's."""
    stated = {e: side for e in table.entries if (side := side_of(e.own_cells.get(source, "")))}
    differing: dict[str, list[Entry]] = {}
    for header in headers:
        cells = ((entry, entry.cell(header)) for entry in stated)
        said = {entry: side_of(cell.text) for entry, cell in cells if not cell.is_empty}
        are_sides = 2 * sum(map(bool, said.values())) > len(said)
        if are_sides and not table.description.drops(table.title(header)):
            differing[header] = [e for e, side in said.items() if side and side != stated[e]]
    header = min(differing, key=lambda header: len(differing[header]), default="")
    remedy = "Check that the row names the right file, and correct the row or the file."
    if header in table.of_patients:
        remedy = f"If each row is about one eye, add {toml_line(EYE, header)} to `match`."
    for entry in differing.get(header, ()):
        entry.refuse(
            header,
            f"{entry.cell(header)}, but {entry.photograph} is of the other eye.",
            f"{remedy} If that column is not about the photograph's eye, list it under `drop` in "
            "dataset.toml.",
        )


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
    named = [*table.description.keep, *table.description.drop]
    for header in [header for header in table.unread if header in table.of_patients]:
        with suppress(EyesetsError):  # The columns then stay apart, under their own headers.
            if found := eye_in(header, table.of_patients):
                pair = headers_of_eyes(found[1], table.of_patients).values()
                if len(pair) > 1 and all(
                    h in table.unread and not is_among(h, named) for h in pair
                ):
                    table.find(found[1])


def require_for_each_eye(table: Table, name: str, key: str) -> str:
    """As `Table.require`, but refuse a header for one eye whose cells would reach the other eye."""
    header = table.require(name, key)
    if header in table.templates or header not in table.of_patients:
        return header
    if not (found := eye_in(header, table.of_patients)):
        return header
    (side, template), source = found, table.find(EYE)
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
