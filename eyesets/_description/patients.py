"""Reads the column that names the patient, as it is spelled."""

from eyesets._columns.names import PATIENT
from eyesets._description.table import Table
from eyesets._plan.plan import PatientSource
from eyesets._sheets.cells import word
from eyesets._sheets.class_words import may_be_unknown
from eyesets._sheets.records import header_for
from eyesets._text import listing, quoted


def patient_header(table: Table) -> str | None:
    if name := table.description.patient:
        return table.require(name, "patient")
    field = f"{{{PATIENT}}}"
    return header_for(PATIENT, table.headers) or (field if field in table.own else None)


def read_patients(table: Table) -> PatientSource | None:
    """Set each case's `patient_id`, and return what names the patient."""
    if (header := patient_header(table)) is None:
        return None
    name = table.description.patient
    table.used.add(header)
    table.note(PATIENT, table.source_of(header), [header])
    table.titles[PATIENT] = table.telling_title(header)
    for entry in table.entries:
        cell = entry.cell(header)
        is_unknown = cell.is_empty or (name and may_be_unknown(cell.text))
        entry.values[PATIENT] = None if is_unknown else cell.text
    lone = [entry.id for entry in table.entries if entry.values[PATIENT] is None]
    if lone and name and not table.description.splits.shares:
        table.warnings.append(f"{quoted(header)} names no patient for {listing(lone)}.")
    if name and word(name) == "id" and header in ("{id}", *table.id_headers):
        return "id"
    return "tag" if header in table.own and header.startswith("(") else "column"
