"""Leaves out the cases that `[exclude]` in dataset.toml lists."""

from collections.abc import Iterator, Mapping

from eyesets._description.headers import Headers
from eyesets._description.patients import patient_header
from eyesets._description.table import Gathered
from eyesets._errors import refusal
from eyesets._sheets.cells import patient_key, value_key
from eyesets._sheets.format import bare_name
from eyesets._sheets.records import Record
from eyesets._text import listing, nearest, quoted, toml_key

_MOST_COMPARISONS = 20_000


def exclude(gathered: Gathered, headers: Headers, orphans: list[Record]) -> list[Record]:
    """Remove the excluded cases from `gathered`, and count them.

    `orphans` are the rows without a photograph. Return those of them that are not excluded.
    """
    patient = patient_header(gathered, headers)
    for name, values in gathered.description.exclude.items():
        header = headers.require(name, f"exclude.{toml_key(name)}")
        key = patient_key if header in {patient, "(PatientID)"} - {"{id}"} else value_key
        wanted = {key(value): value for value in values}
        cases = [(case, case.cell(header).text) for case in gathered.cases]
        rows = [(row, _text_in(row, header)) for row in orphans]
        there = {key(text): text for _, text in (*cases, *rows) if text is not None}
        gathered.warnings += (
            f"`exclude.{toml_key(name)}`: no case has {text}"
            for text in _likely_typos(wanted, there)
        )
        for _, text in cases:
            if (value := wanted.get(key(text))) is not None:
                gathered.excluded[name, value] += 1
        gathered.cases = [case for case, text in cases if key(text) not in wanted]
        orphans = [row for row, text in rows if text is None or key(text) not in wanted]
    if not gathered.cases:
        cause = ": `exclude` leaves no case."
        raise refusal("all-excluded", gathered.file, cause, "List fewer values.")
    used = {member for case in gathered.cases for _, member in case.masks}
    for masks in gathered.masks.values():
        masks.members[:] = [member for member in masks.members if member in used] or masks.members
    return orphans


def _text_in(row: Record, header: str) -> str | None:
    if header == "{id}":
        return bare_name(row.file_name)
    return row.cell(header).text if header in (*row.cells, row.id_header) else None


def _likely_typos(wanted: Mapping[str, str], there: Mapping[str, str]) -> Iterator[str]:
    """Yield the listed values that no cell has and that may be mistyped, with a hint.

    A correct value may simply not occur. So a value is reported only if a similar one occurs, if
    none of the listed values occurs, or if there are too many values to compare.
    """
    missing = [value for key, value in wanted.items() if key not in there]
    others = [text for key, text in there.items() if key not in wanted]
    if len(missing) * len(others) > _MOST_COMPARISONS:
        yield f"{listing(map(quoted, missing))}."
        return
    for value in missing:
        if (hint := nearest(value, others)) or len(missing) == len(wanted):
            yield f"{quoted(value)}.{hint}"
