"""Reads the column that names the patient, as it is spelled."""

from eyesets._description.classes import may_be_unknown
from eyesets._description.headers import Headers
from eyesets._description.table import Gathered
from eyesets._plan.plan import PatientSource
from eyesets._schema.names import PATIENT
from eyesets._sheets.cells import word
from eyesets._sheets.records import header_for
from eyesets._text import listing, quoted


def patient_header(gathered: Gathered, headers: Headers) -> str | None:
    if name := gathered.description.patient:
        return headers.require(name, "patient")
    field = f"{{{PATIENT}}}"
    return header_for(PATIENT, gathered.headers) or (field if field in headers.own else None)


def read_patients(gathered: Gathered, headers: Headers) -> PatientSource | None:
    """Set each case's `patient_id`, and return what names the patient."""
    if (header := patient_header(gathered, headers)) is None:
        return None
    name = gathered.description.patient
    headers.use(header)
    gathered.note(PATIENT, gathered.source_of(header), [header])
    gathered.titles[PATIENT] = headers.title(header)
    for case in gathered.cases:
        cell = case.cell(header)
        is_unknown = cell.is_empty or (name and may_be_unknown(cell.text))
        case.values[PATIENT] = None if is_unknown else cell.text
    lone = [case.id for case in gathered.cases if case.values[PATIENT] is None]
    if lone and name and not gathered.description.splits.shares:
        gathered.warnings.append(f"{quoted(header)} names no patient for {listing(lone)}.")
    if name and word(name) == "id" and header in ("{id}", *gathered.id_headers):
        return "id"
    return "tag" if header in headers.own and header.startswith("(") else "column"
