"""Reads which patient each photograph belongs to, and warns of a patient column that is unused."""

import re
from collections import Counter
from collections.abc import Iterable

from eyesets._discover.own.cases import Gathered
from eyesets._discover.own.classes import may_be_unknown
from eyesets._discover.own.headers import Headers
from eyesets._errors import option
from eyesets._schema.names import ANONYMOUS_PATIENT, PATIENT
from eyesets._sheets.cells import Cell, word
from eyesets._sheets.records import header_for
from eyesets._text import listing, quoted, toml_line

_SAYS_PATIENT = re.compile(
    r"(?:patient|pat|pt|subject|participant|person|child)(?:id|no|nr|num|number|code)?|mrn|pid"
)
_DATE = re.compile(r"[0-9]{1,4}[-/.][0-9]{1,2}(?:[-/.][0-9]{1,4})?(?:[ T].*)?")
_MOST_PHOTOGRAPHS_A_PATIENT = 12


def says_patient(header: str) -> bool:
    return _SAYS_PATIENT.fullmatch(word(header)) is not None


def could_be_the_patient(header: str, cells: Iterable[Cell]) -> bool:
    """Return whether a column may name the patient.

    Some value must repeat. Then either the header says "patient" or the like, or the column looks
    like ids and each is shared by only a few photographs.
    """
    counts = Counter(cell.text for cell in cells if not cell.is_empty)
    if len(counts) == counts.total():
        return False
    are_codes = all(
        re.search("[0-9]{5}|[a-z][ _-]?[0-9]|^0[0-9]+$", text, re.IGNORECASE)
        and not (_DATE.fullmatch(text) or re.search(r"[0-9][.,][0-9]", text))
        for text in counts
    )
    are_small = counts.total() <= _MOST_PHOTOGRAPHS_A_PATIENT * len(counts)
    is_an_id = re.search(r"(?i:\b(?:id|no|nr|number)\.?|_id)$|[a-z](?:Id|ID)$", header)
    return says_patient(header) or (
        are_small and len(counts) > (1 if is_an_id else 3) and bool(are_codes or is_an_id)
    )


def read_patients(gathered: Gathered, headers: Headers) -> dict[str, str] | None:
    """Set each case's `patient_id`. Return the patients by case id, or None if none is named."""
    description = gathered.description
    header: str | None
    if description.patient:
        header = headers.require(description.patient, "patient")
    else:
        header = header_for(PATIENT, gathered.headers) or headers.take(PATIENT)
    if header is None:
        return None
    headers.use(header)
    cells = headers.cells(header)
    patients = {id: str(cell.text) for id, cell in cells.items() if not cell.is_empty}
    if description.patient:
        patients = {id: text for id, text in patients.items() if not may_be_unknown(text)}
    stored, source = patients, gathered.source_of(header)
    if description.drops(headers.title(header)):
        first = {patient: id for id, patient in reversed(patients.items())}
        stored = {id: ANONYMOUS_PATIENT + first[patient] for id, patient in patients.items()}
        source = f"a stand-in for each patient in {source}"
    gathered.note(PATIENT, source, [header])
    for case in gathered.cases:
        case.values[PATIENT] = stored.get(case.id)
    slack = r"\s|^0+" if description.patient or description.splits.shares else r"\s"
    keys = {patient: re.sub(slack, "", patient).lower() for patient in patients.values()}
    counts = Counter(keys.values())
    if alike := [id for id, patient in patients.items() if counts[keys[patient]] > 1]:
        gathered.warnings.append(
            f"The patient ids of {listing(alike)} differ only in letter case, spaces or leading "
            "zeros, and so count as different people. If they are the same person, correct "
            f"{quoted(header)}."
        )
    lone = [id for id in cells if id not in patients]
    if lone and description.patient and not description.splits.shares:
        gathered.warnings.append(f"{quoted(header)} names no patient for {listing(lone)}.")
    return patients


def doubt_patient_columns(gathered: Gathered, headers: Headers) -> None:
    for header in (*headers.unread, *filter(says_patient, headers.own)):
        if could_be_the_patient(title := headers.title(header), headers.cells(header).values()):
            gathered.warnings.append(
                f"{quoted(title)} has values that several photographs share, and may name the "
                "patient. Until a patient is named, one patient's photographs can end up in "
                "different folds or splits. To use this column, pass it as "
                f"{option('patient', ...)}, or write at the top of dataset.toml:\n"
                f"  {toml_line('patient', title)}\n"
                'If each photograph is of a different person, write patient = "id".'
            )
            return
