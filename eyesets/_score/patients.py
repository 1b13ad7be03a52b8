"""The task of a challenge whose sheet has a row for each patient, and not for each case."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from eyesets._columns.names import PATIENT
from eyesets._console import log
from eyesets._errors import Problem, one_per_cause, raise_all, refusal
from eyesets._schema.challenge import Challenge
from eyesets._score import metrics
from eyesets._score.bootstrap import Sample
from eyesets._score.predictions import Predictions
from eyesets._score.task import CaseResult, Metric, Metrics, Task, having
from eyesets._score.thresholds import OperatingPoint
from eyesets._sheets.format import KnownIds, bare_name
from eyesets._text import counted, listing
from eyesets._types import Row

SCORE = "patient_score"
_MARK = "patient "
"""Starts the id of a patient's predictions, which keeps them apart from those of the cases."""


def patient_sheets(challenge: Challenge) -> dict[str, Mapping[str, str]]:
    return {name: sheet for name, sheet in challenge.sheets.items() if PATIENT in sheet.values()}


class PatientTask(Task):
    """Several labels of two classes, which are scored as one table of patients by labels."""

    def __init__(
        self,
        sheet: Mapping[str, str],
        healthy: str | None,
        rows: Mapping[str, Row],
        splits: Mapping[str, str],
    ) -> None:
        self.sheet, self._healthy, self._rows = sheet, healthy, rows
        self.needs = tuple(column for column in sheet.values() if column != PATIENT)
        self.name, self.truth = SCORE, self.needs[0]
        self.pairs = [(f"patient_{name}_true", f"patient_{name}_pred") for name in self.needs]
        self._keys = tuple(chain(*self.pairs))
        self._patient_of = {id: f"{_MARK}{r[PATIENT]}" for id, r in rows.items() if r[PATIENT]}
        self._cases = defaultdict(list)
        for id, patient in self._patient_of.items():
            self._cases[patient].append(id)
        self._known = KnownIds(patient.removeprefix(_MARK) for patient in self._cases)
        # Cases without labels show a healthy patient only in a split that has labels at all.
        labelled = {splits[id] for id, row in rows.items() if row[self.truth] is not None}
        self.truths = {patient: dict.fromkeys(rows[ids[0]]) for patient, ids in self._cases.items()}
        for patient, ids in self._cases.items():
            is_labelled = any(rows[id][self.truth] is not None for id in ids)
            if is_labelled or (healthy and labelled.issuperset(splits[id] for id in ids)):
                self.truths[patient] |= self._joined([rows[id] for id in ids])

    def find(self, text: str) -> str | None:
        """Return the id of the patient that a text names. A file's name never names a patient."""
        patient = self._known.find(text.removeprefix(_MARK)) if bare_name(text) == text else None
        return patient and _MARK + patient

    def settle(self, given: Predictions) -> None:
        """Record whether the predictions are for patients or for cases. They cannot be for both."""
        ids, lacking = given.ids(), [f"`{name}`" for name in self.needs if name not in given.tasks]
        needs = f"{self.name} needs all {len(self.needs)} labels, and lacks {listing(lacking, 12)}."
        if not (patients := ids & self._cases.keys()):
            given.notes += [needs] * (0 < len(lacking) < len(self.needs))
            return
        given.patient_of, place = self._patient_of, given.origin(min(patients))
        if others := ids & self._rows.keys() or given.tasks.keys() - set(self.needs):
            cause = f"is for a whole patient, but {min(others)} is predicted too."
            remedy = f"Give either the {len(self.needs)} labels of each patient, or only cases."
            problem = Problem("patients-and-cases", place, cause, remedy)
        elif lacking:
            remedy = "Add those labels. To score fewer labels, give a row for each case."
            problem = Problem("no-prediction", place, f"is for a whole patient. {needs}", remedy)
        else:
            return
        raise_all([*one_per_cause(given.problems), problem])

    def compare(self, case: CaseResult, row: Row, given: Predictions) -> None:
        if not (patient := self._patient_of.get(case.id)):
            return
        case.details[self.name] = self._predicted(patient, given)
        truths, risks = self.truths[patient], self._risks(patient, given)
        if given.patient_of and truths[self.truth] is not None:
            case.labelled.update(self.needs)  # Even unlabelled cases then need their patient's row.
        for name, (true, guess) in zip(self.needs, self.pairs, strict=True):
            case.values |= {true: truths[name], guess: risks[name]}

    def metrics(self, cases: Sequence[CaseResult], point: OperatingPoint) -> Iterator[Metric]:
        why_not = "has both eyes among the scored cases for fewer than half of its patients"
        patients = {self._patient_of.get(case.id) for case in having(cases, self._keys)[0]}
        # Otherwise only the odd patients whose other eye is unlabelled might be left.
        is_most = 2 * len(self.whole(cases, cases)) >= len(patients)
        for name, statistic in metrics.OF_A_TABLE.items() if self._can_be_cut(cases) else ():
            flat = metrics.Flattened(statistic)
            yield _OverPatients(
                f"patient_{name}", flat, self._keys, why_not, task=self, is_defined=is_most
            )

    def whole(
        self, group: Sequence[CaseResult], everyone: Sequence[CaseResult]
    ) -> dict[str, CaseResult]:
        """Return one case of each patient who has two or more, and has none outside the group.

        One eye does not show a patient's labels. But an unlabelled case need not be scored.
        """
        inside, scored, found = {c.id for c in group}, {c.id for c in everyone}, {}
        for case in having(group, self._keys)[0]:
            ids = self._cases[patient := self._patient_of[case.id]]
            needed = (id for id in ids if id in scored or self._rows[id][self.truth] is not None)
            if ids[1:] and inside.issuperset(needed):
                found[patient] = case
        return found

    def notes(self, cases: Sequence[CaseResult], found: Metrics) -> Iterator[str]:
        if self.name not in found:
            return
        yield (
            f"{self.name} is the mean of the kappa, F1 and AUC over all {len(self.needs)} labels "
            "of all patients. A risk above 0.5 is positive."
        )
        yield (
            "The n of these four metrics counts patients. A patient counts in a group only if both "
            "eyes are in that group."
        )
        whole = self.whole(cases, cases)
        rows = [row for case in whole.values() for row in case.details[self.name]]
        if len(rows) > len(whole):
            healthy = f" For `{self._healthy}`, it is 1 minus the patient's highest other risk."
            yield "A patient's risk is that of the worse eye." + healthy * bool(self._healthy)
        if blank := sum(row[self.truth] is None for row in rows):
            yield f"A risk of 0 stands in for {counted(blank, 'unlabelled case')} not predicted."
        if others := {self._patient_of.get(case.id, case.id) for case in cases} - whole.keys():
            yield (
                f"{self.name} leaves out {counted(len(others), 'patient')} with only one scored "
                f"eye, or without labels: {listing(sorted(others))}."
            )
        if all(
            c.values[true] == c.values[guess] for c in whole.values() for true, guess in self.pairs
        ):
            yield (
                "Every prediction for a patient is correct. Check that the true labels were not "
                "given as the predictions."
            )

    def warnings(
        self, cases: Sequence[CaseResult], found: Metrics, given: Predictions
    ) -> Iterator[str]:
        if not self._can_be_cut(cases):
            yield f"{self.name} is not scored: some risks lie outside 0 to 1. {metrics.TO_CUT}"

    def written(self, given: Predictions, ids: Sequence[str]) -> Row:
        """Return the values of each header of the sheet, with an item for each patient."""
        patients = dict.fromkeys(self._patient_of[id] for id in ids if id in self._patient_of)
        if not all(_are_probabilities(self._predicted(patient, given)) for patient in patients):
            raise refusal("logits", "", "Some risks lie outside 0 to 1.", metrics.TO_CUT)
        if not given.patient_of and (single := [p for p in patients if not self._cases[p][1:]]):
            log.warning("The risks come from only one eye for %s.", listing(single))
        rows = [self._risks(p, given) | {PATIENT: p.removeprefix(_MARK)} for p in patients]
        return {header: [row[name] for row in rows] for header, name in self.sheet.items()}

    def _can_be_cut(self, cases: Sequence[CaseResult]) -> bool:
        return all(_are_probabilities(case.details.get(self.name, ())) for case in cases)

    def _predicted(self, patient: str, given: Predictions) -> list[Row]:
        """Return the patient's own row of risks, or else a row for each of the patient's cases."""
        ids = [patient] if given.patient_of else self._cases[patient]
        return [{name: given.tasks[name].get(id) for name in self.needs} for id in ids]

    def _risks(self, patient: str, given: Predictions) -> Row:
        rows = self._predicted(patient, given)
        return rows[0] if given.patient_of else self._joined(rows)

    def _joined(self, rows: Sequence[Row]) -> Row:
        """Return a patient's classes or risks from those of the cases. A None adds nothing."""
        findings = (name for name in self.needs if name != self._healthy)
        joined = {name: max(row[name] or 0 for row in rows) for name in findings}
        if self._healthy:
            worst = max(joined.values())
            # A risk of exactly 0.5 is negative, so it must leave the healthy label positive.
            joined[self._healthy] = math.nextafter(0.5, 1) if worst == 0.5 else 1 - worst
        return joined


@dataclass(frozen=True, kw_only=True)
class _OverPatients(Metric):
    task: PatientTask
    is_defined: bool

    def sample(self, group: Sequence[CaseResult], everyone: Sequence[CaseResult]) -> Sample:
        whole = self.task.whole(group, everyone) if self.is_defined else {}
        return super().sample(list(whole.values()), everyone)


def _are_probabilities(rows: Sequence[Row]) -> bool:
    return all(0 <= (risk or 0) <= 1 for row in rows for risk in row.values())
