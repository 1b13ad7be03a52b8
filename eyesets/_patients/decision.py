"""Decides which columns a build leaves out, and which ids and patients get stand-ins."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from eyesets._columns.names import PATIENT
from eyesets._patients.details import (
    Detail,
    detail_in,
    detail_in_patients,
    said_by,
    says_patient,
    words_of,
)
from eyesets._patients.traces import contains, runs_in, short_dates_in, traces_of, words_in
from eyesets._pictures.dicom import PATIENT_TAG
from eyesets._plan.plan import PlannedCase, Private
from eyesets._sheets.cells import patient_key

_SAYS_FILE = re.compile("image|img|photo|picture|file|path", re.IGNORECASE)


@dataclass(frozen=True)
class Decision:
    left_out: Mapping[str, str]
    """The header of each column that is not stored. `patient_id` among them gets stand-ins."""
    hidden_ids: frozenset[str]
    """The ids that get stand-ins."""
    traces: frozenset[str]
    """Every form of every identifying value."""

    def finds_a_detail(self, text: str) -> bool:
        return not self.traces.isdisjoint(runs_in(text))


def decide(cases: Sequence[PlannedCase], private: Private) -> Decision:
    details = dict(_identifying_columns(cases, private))
    dropped = [name for name, header in private.headers.items() if private.drops(header)]
    own, everyones = _traces(cases, private, details)
    hidden = frozenset(_hidden_ids(cases, private, own, everyones, dropped))
    every_form = frozenset[str]().union(*own)
    for case, traces in zip(cases, own, strict=True):
        traces |= traces_of(case.volume or case.id) if case.id in hidden else set()
    out = {*details, *dropped}
    for name, header in private.headers.items():
        is_free = name not in out and name != PATIENT and not private.keeps(header)
        is_the_patients = PATIENT in out and header == private.headers[PATIENT]
        if is_the_patients or (is_free and _repeats_details(name, cases, own)):
            out.add(name)
    if private.patient == "id":
        out.discard(PATIENT)
    left_out = {name: header for name, header in private.headers.items() if name in out}
    return Decision(left_out, hidden, every_form)


def _identifying_columns(
    cases: Sequence[PlannedCase], private: Private
) -> Iterator[tuple[str, Detail]]:
    knows_patients = private.patient != "id"
    for name, header in private.headers.items():
        # A volume's value counts once, or a name would seem to repeat as a site does.
        rows = {(case.volume or case.id, case.values.get(name)): case.values for case in cases}
        filled = [row for row in rows.values() if row.get(name) is not None]
        if private.keeps(header) or (name == PATIENT and not knows_patients):
            continue
        if name != PATIENT:
            patients = (row.get(PATIENT) if knows_patients else None for row in filled)
            detail = detail_in(header, [*zip(patients, (row[name] for row in filled), strict=True)])
        else:
            detail = detail_in_patients(header, {row[name] for row in filled})
            if private.patient == "tag" or private.drops(header):
                detail = detail or Detail.RECORD
        if detail:
            yield name, detail


def _identifying_tags(
    cases: Sequence[PlannedCase], private: Private
) -> Iterator[tuple[str, Detail]]:
    for header in {header for case in cases for header in case.tags}:
        values = {case.tags[header] for case in cases if header in case.tags}
        detail = said_by(header)
        if header == PATIENT_TAG or private.drops(header):
            detail = detail or Detail.RECORD
        elif says_patient(header):
            detail = detail_in_patients(header, values)
        elif words_of(header) == "name" and not any(re.fullmatch(r"\D+ \D+", v) for v in values):
            continue  # That is also a usual header for the files' names.
        if detail and not private.keeps(header):
            yield header, detail


def _traces(
    cases: Sequence[PlannedCase], private: Private, columns: Mapping[str, Detail]
) -> tuple[list[set[str]], set[str]]:
    """Return the traces of each case's own details, and those to look for in every path.

    A single word or a short date could be in another patient's path by chance, so it is looked for
    only in its own case's path.
    """
    tags, own, everyones = dict(_identifying_tags(cases, private)), [], set[str]()
    of_files = {name for name in columns if _SAYS_FILE.search(private.headers[name])}
    stores_patients = private.patient == "column" and PATIENT not in columns

    @cache
    def traces(value: str, detail: Detail) -> set[str]:
        everyones.update(found := traces_of(value, detail))
        return found | short_dates_in(value)

    for case in cases:
        values = [
            (str(value), detail)
            for name, detail in columns.items()
            if (value := case.values.get(name)) is not None
            and not (name in of_files and (case.volume or case.id) in str(value))
        ]
        stored = patient_key(case.values.get(PATIENT) or "") if stores_patients else None
        values += [
            (value, tags[header])
            for header, value in case.tags.items()
            if header in tags and patient_key(value) != stored
        ]
        # The surname and the first name may stand in two columns.
        names = " ".join(value for value, detail in values if detail is Detail.NAME)
        own.append(words_in(names).union(*(traces(*value) for value in values)))
    return own, everyones


def _hidden_ids(
    cases: Sequence[PlannedCase],
    private: Private,
    own: Sequence[set[str]],
    everyones: set[str],
    dropped: Sequence[str],
) -> list[str]:
    if private.ids:
        return [case.id for case in cases if private.ids == "stand-ins"]
    hidden = set()
    for case, traces in zip(cases, own, strict=True):
        path = case.photographs[0].location.path
        unwanted = (t for name in dropped for t in traces_of(case.values.get(name) or ""))
        is_telling = contains(case.id, unwanted) or (bool(traces) and contains(path, traces))
        if is_telling or (everyones and not everyones.isdisjoint(runs_in(path))):
            hidden.add(case.volume or case.id)
    # If most names hold such details, the others probably hold some that the sheet lacks.
    ids = [case.id for case in cases if (case.volume or case.id) in hidden]
    return [case.id for case in cases] if 2 * len(ids) > len(cases) else ids


def _repeats_details(name: str, cases: Sequence[PlannedCase], own: Sequence[set[str]]) -> bool:
    """Return whether a column's values contain the details, or the hidden ids, of their cases.

    A few may do so by chance, as the site Northwold does for a patient called North. So it takes
    most of the values, or a phrase that no other case has.
    """
    pairs = [(case.values.get(name), traces) for case, traces in zip(cases, own, strict=True)]
    counts = Counter(value for value, _ in pairs if value is not None)
    telling = Counter(
        v for v, traces in pairs if traces and v in counts and contains(str(v), traces)
    )
    is_personal = (" " in str(value) and telling[value] == counts[value] for value in telling)
    return 2 * telling.total() > counts.total() or any(is_personal)
