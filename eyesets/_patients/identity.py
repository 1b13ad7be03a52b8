"""Settles who each case's patient is, or finds why that has to be asked."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from eyesets._columns.column import Column
from eyesets._columns.names import PATIENT
from eyesets._errors import Problem, option
from eyesets._patients.decision import Decision
from eyesets._patients.doubts import could_be_people, could_be_the_patient, patient_in_paths
from eyesets._pictures.dicom import PATIENT_TAG
from eyesets._plan.plan import PlannedCase, Private
from eyesets._sheets.cells import patient_key, plain, says_nothing
from eyesets._sheets.grids import Number
from eyesets._text import listing, printable, quoted, toml_line

_IN_SCIENTIFIC_FORM = re.compile(r"[0-9](?:[.,][0-9]+e\+?|e\+)[0-9]+")
_CUT_TO_15_DIGITS = re.compile("[0-9]{15}0+")
_PLACEHOLDER = r"anon\D*|unknown|removed|0|x+"
_MOST_OF_ONE_VISIT, _MOST_OF_ONE_PATIENT = 4, 12
_OR_NONE = 'If each photograph is of a different person, write patient = "id".'


def patients_from_dicom(cases: Sequence[PlannedCase]) -> bool:
    """Make DICOM's PatientID each case's patient. Return whether any case has one."""
    found = [case.tags.get(PATIENT_TAG, "") for case in cases]
    if all(map(says_nothing, found)):
        return False
    for case, patient in zip(cases, found, strict=True):
        case.values[PATIENT] = None if says_nothing(patient) else patient
    return True


def join_spellings(cases: Sequence[PlannedCase]) -> None:
    """Give all cases of a patient the spelling of the first, which later ones rarely displace."""
    first: dict[str, str] = {}
    for case in sorted(cases, key=lambda case: case.id):
        if (patient := case.values.get(PATIENT)) is not None:
            case.values[PATIENT] = first.setdefault(patient_key(patient), str(patient))


def ruined_numbers(cases: Sequence[PlannedCase], where: str) -> Iterator[Problem]:
    def is_ruined(text: str) -> bool:
        is_cut = isinstance(text, Number) and _CUT_TO_15_DIGITS.fullmatch(text)
        return bool(is_cut or _IN_SCIENTIFIC_FORM.fullmatch(plain(text)))

    if ruined := [case for case in cases if is_ruined(case.values.get(PATIENT) or "")]:
        cause = (
            f"gives the patient as {quoted(ruined[0].values[PATIENT])}. A spreadsheet has rounded "
            "that number, so different patients may now share it."
        )
        remedy = (
            "Export the column again from its source, as text. These cases are affected: "
            f"{listing(c.id for c in ruined)}."
        )
        yield Problem("rounded-patient", where, cause, remedy)


def placeholders_among(tags: Iterable[str]) -> Iterator[tuple[str, int]]:
    """Yield each PatientID that most files have or that is like ANONYMOUS, with its count."""
    counts = Counter(tags)
    most = max(counts.total() / 2, _MOST_OF_ONE_PATIENT)
    for patient, count in counts.items():
        is_a_placeholder = len(counts) == 1 or re.fullmatch(_PLACEHOLDER, patient_key(patient))
        if count > (_MOST_OF_ONE_VISIT if is_a_placeholder else most):
            yield patient, count


def anonymised_tag(cases: Sequence[PlannedCase], source: str) -> Iterator[Problem]:
    for patient, count in placeholders_among(filter(None, (c.values[PATIENT] for c in cases))):
        yield Problem(
            "anonymised-patient",
            source,
            f": {count:,} DICOM files have the {PATIENT_TAG} {quoted(patient)}, as if an "
            "anonymiser had written it.",
            "Name the column that gives the real patient, with `patient` at the top of "
            f"dataset.toml. {_OR_NONE} If they do show one person, write "
            f"{toml_line('patient', PATIENT_TAG)}.",
        )


def unnamed_patient(
    cases: Sequence[PlannedCase], headers: Mapping[str, str], private: Private
) -> Iterator[Problem]:
    """Yield a problem if something seems to name the patient of the cases that have none."""
    lone = [case for case in cases if case.values.get(PATIENT) is None]
    harm = "Unless the patient is named, one patient's photographs can end up in different splits."
    part = patient_in_paths({c.photographs[0].location.path: c.pattern for c in lone})
    for name, header in headers.items() if lone else ():
        texts = [str(case.values[name]) for case in cases if case.values.get(name) is not None]
        if could_be_the_patient(header, texts) or (
            part and part.text in texts and len(part.text) > 1
        ):
            cause = f": the column {quoted(header)} seems to name the patient. {harm}"
            remedy = (
                f"Pass {option('patient', header)}, or write at the top of dataset.toml:\n"
                f"  {toml_line('patient', header)}\n{_OR_NONE}"
            )
            yield Problem("unnamed-patient", private.source, cause, remedy)
            return
    if part:
        cause = (
            f": in {printable(part.path)}, {quoted(part.text)} seems to name the patient, since "
            f"other photographs have it too. {harm}"
        )
        remedy = (
            "Draft a dataset.toml with `eyesets describe`, and keep its tables and its fields. "
            "Then add the field {patient} to its `photographs`, for example:\n"
            f"  {toml_line('photographs', part.patterns)}\n  {toml_line('patient', 'patient')}\n"
            + _OR_NONE
        )
        yield Problem("unnamed-patient", private.source, cause, remedy)


def patients_as_classes(
    label: Column, cases: Sequence[PlannedCase], private: Private, decision: Decision
) -> Iterator[Problem]:
    """Yield a problem if the folders that give this label seem to be named after patients."""
    folders = label.classes
    if any(map(decision.finds_a_detail, folders)) or could_be_people(folders, len(cases)):
        paths = [PurePosixPath(case.photographs[0].location.path) for case in cases]
        patterns = {"*/" * (len(p.parts) - 2) + f"{{patient}}/*{p.suffix}" for p in paths}
        cause = (
            ": the names of the folders would be stored as classes, but they could identify "
            f"patients: {listing(map(quoted, folders), 3)}."
        )
        remedy = (
            "If they are classes, list them as `classes` under [labels.label] in dataset.toml. If "
            "each folder is one patient, write at the top of that file:\n"
            f"  {toml_line('photographs', sorted(patterns))}\n  {toml_line('patient', 'patient')}\n"
            "If the folders are neither, write only the first line, with * in place of {patient}."
        )
        yield Problem("patient-folders", private.source, cause, remedy)
