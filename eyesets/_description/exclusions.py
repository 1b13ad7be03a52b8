"""Leaves out the cases that `exclude` in dataset.toml lists."""

from collections.abc import Callable, Collection
from functools import partial

from eyesets._description.eyes import require_for_each_eye
from eyesets._description.patients import patient_header
from eyesets._description.table import EYE_FIELD, SIDE, Gap, Table
from eyesets._errors import refusal
from eyesets._patients.details import Detail, said_by, says_patient
from eyesets._plan.sheets import field_key
from eyesets._sheets.cells import patient_key, value_key
from eyesets._sheets.fields import EYE
from eyesets._sheets.format import bare_name
from eyesets._sheets.records import Record
from eyesets._text import counted, listing, nearest, quoted, toml_key

_MOST_COMPARED, _MOST_HINTS = 1_000, 8


def exclude(table: Table, orphans: list[Record]) -> list[Record]:
    """Remove the excluded entries from the table, and count them.

    `orphans` are the rows without a photograph. Return those of them that are not excluded.
    """
    patient, everyone, all_orphans = patient_header(table), table.entries, orphans
    for name, values in table.description.exclude.items():
        header = require_for_each_eye(table, name, f"exclude.{toml_key(name)}")
        title = table.title(header)
        is_a_patient = header in {patient, "(PatientID)"} - {"{id}"} or says_patient(title)
        key: Callable[[str], str] = patient_key if is_a_patient else value_key
        if header in (EYE_FIELD, SIDE):
            key = partial(field_key, EYE)
        wanted = {key(value): value for value in values}
        texts = {entry: entry.cell(header).text for entry in everyone}
        in_rows = {id(row): _text_in(row, header, table) for row in all_orphans}
        there = {key(t): t for t in (*texts.values(), *in_rows.values()) if t is not None}
        names_cases = is_a_patient or header in ("{id}", *table.id_headers)
        names_cases |= said_by(title) in (Detail.NAME, Detail.RECORD)
        others = [text for found, text in there.items() if found not in wanted]
        missing = [value for found, value in wanted.items() if found not in there]
        _note_missing(table, name, missing, others, are_ids=names_cases)
        for entry in table.entries:
            if (value := wanted.get(key(texts[entry]))) is not None:
                table.excluded[name, value] += 1
        table.entries = [entry for entry in table.entries if key(texts[entry]) not in wanted]
        orphans = [r for r in orphans if (t := in_rows[id(r)]) is None or key(t) not in wanted]
    if not table.entries:
        cause = ": `exclude` leaves no case."
        raise refusal("all-excluded", table.files.file, cause, "List fewer values.")
    return orphans


def _text_in(row: Record, header: str, table: Table) -> str | None:
    if header == "{id}":
        return bare_name(row.file_name)
    titles = (header, *table.matched.get(header, ()))
    return next((row.cell(t).text for t in titles if t in (*row.cells, row.id_header)), None)


def _note_missing(
    table: Table, name: str, missing: Collection[str], others: list[str], *, are_ids: bool
) -> None:
    """Stop at a listed value that may be mistyped, since its case would then be built.

    Any other value may simply not occur, and is counted as 0 cases.
    """
    hints: dict[str, str] = {}
    for value in missing:
        is_compared = value.strip("-.0123456789") and len(hints) < _MOST_HINTS
        hint = nearest(value, others[:_MOST_COMPARED]) if is_compared else ""
        if (are_ids and value) or hint:
            hints[quoted(value)] = hint
        else:
            table.excluded[name, value] = 0
    if hints:
        start = f"{counted(len(hints), 'value')} under `exclude` without a case."
        cause = f"Under `exclude.{toml_key(name)}`, no case has {listing(hints)}."
        table.gaps.append(Gap("not-excluded", start, cause + next(iter(hints.values()))))
