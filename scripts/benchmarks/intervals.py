"""Counts how often each kind of 95% interval holds the true value, in simulated studies.

Usage: intervals.py PATIENTS AUC

It prints each kind's name and its coverage. The intervals come from the tasks that `score` uses.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy.special import expit, ndtr, ndtri

from eyesets._columns.column import Column
from eyesets._columns.names import Role
from eyesets._columns.schema import Schema
from eyesets._schema.challenge import Challenge
from eyesets._score import metrics
from eyesets._score.bootstrap import Sample, Values, bootstrap, value_of
from eyesets._score.classes import ClassTask
from eyesets._score.frames import Frame
from eyesets._score.several_labels import MeanTask
from eyesets._score.task import CaseResult, Metric, Task
from eyesets._score.thresholds import OperatingPoint
from eyesets._score.two_classes import TwoClassTask

STUDIES = 1000
POPULATION = 200_000
RATE = 0.9
# The share of eyes below each of the grades 1 to 4. An eye of grade 2 or more is positive.
GRADE_CUTS = ndtri([0.7, 0.8, 0.92, 0.97])
# The share of eyes with each finding. The rarest are as rare as many of RFMiD's.
FINDINGS = np.geomspace(0.2, 0.003, 20)
SHARED = 0.6  # The correlation between the two eyes of a patient.
FAILED_MASKS = 0.03

GRADE = Column("dr_grade", "class", "", Role.LABEL, classes=tuple("01234"))
LABELS = [
    Column(f"{name}_label", "class", "", Role.LABEL, classes=("no", "yes"))
    for name in ("eye", "patient", *(f"finding{n}" for n in range(len(FINDINGS))))
]
SCHEMA = Schema(GRADE, *LABELS)
GRADES = ClassTask(GRADE, SCHEMA, Challenge(), {})
EYE, PATIENT, *OTHERS = (TwoClassTask(label, SCHEMA, Challenge(), {}, None) for label in LABELS)


def drawn(patients: int, auc: float, seed: int) -> list[CaseResult]:
    """Draw two eyes for each patient. The first eye also has the patient's truth and risk."""
    random = np.random.RandomState(seed)

    def noise() -> Values:
        shared, own = random.normal(size=patients).repeat(2), random.normal(size=2 * patients)
        return np.asarray(SHARED**0.5 * shared + (1 - SHARED) ** 0.5 * own)

    gap, severity = 2**0.5 * ndtri(auc), noise()
    seen, grades = severity + noise() / gap, GRADE_CUTS.searchsorted(severity)
    chances = np.diff(ndtr(gap * (np.r_[-np.inf, GRADE_CUTS, np.inf] - seen[:, None])))
    values = dict(zip(GRADES.pair, (grades, GRADE_CUTS.searchsorted(seen)), strict=True))
    values |= zip(GRADES.probability_keys, chances.T, strict=True)
    truths = [grades >= 2, *(noise() > ndtri(1 - share) for share in FINDINGS)]
    for task, truth in zip([EYE, *OTHERS], truths, strict=True):
        values |= zip(task.pair, (truth, gap * truth + noise()), strict=True)
    values["dice"] = expit(gap + 0.7 * noise()) * (noise() > ndtri(FAILED_MASKS))
    rows = zip(*(column.tolist() for column in values.values()), strict=True)
    frame = Frame.of({"width": 1, "height": 1}, None)
    cases = [
        CaseResult(str(n), frame, set(), values=dict(zip(values, row, strict=True)), unit=n // 2)
        for n, row in enumerate(rows)
    ]
    for first, second in zip(cases[::2], cases[1::2], strict=True):
        highest = (max(first.values[key], second.values[key]) for key in EYE.pair)
        first.values |= zip(PATIENT.pair, highest, strict=True)
    return cases


def samples(cases: list[CaseResult]) -> dict[str, Sample]:
    fixed = OperatingPoint(threshold=float(ndtri(RATE)))
    wanted: list[tuple[Task, OperatingPoint, str, str]] = [
        (EYE, fixed, "", "eye_auc eye_sensitivity"),
        (EYE, OperatingPoint(at_specificity=RATE), "_at_specificity", "eye_sensitivity"),
        (EYE, OperatingPoint(at_sensitivity=RATE), "_at_sensitivity", "eye_specificity"),
        (PATIENT, fixed, "", "patient_auc patient_sensitivity patient_specificity"),
        (PATIENT, OperatingPoint(at_sensitivity=RATE), "_at_sensitivity", "patient_specificity"),
        (GRADES, fixed, "", "dr_kappa dr_macro_auc dr_balanced_accuracy dr_macro_f1"),
        (GRADES, fixed, "", "dr_sensitivity_2 dr_sensitivity_4"),
        (MeanTask(OTHERS), fixed, "", "mean_auc mean_average_precision"),
    ]
    found = {"dice": Metric("dice", metrics.mean, ("dice",))}
    for task, point, end, names in wanted:
        found |= {m.name + end: m for m in task.metrics(cases, point) if m.name in names.split()}
    return {kind: metric.sample(cases, cases) for kind, metric in found.items()}


def holds(patients: int, auc: float, truths: dict[str, float], seed: int) -> list[float]:
    """Return 1 or 0 for each kind, or NaN if this study has no such score."""
    found = {k: r.estimate() for k, r in bootstrap(samples(drawn(patients, auc, seed))).items()}
    return [
        found[kind].low <= truth <= found[kind].high if kind in found else np.nan
        for kind, truth in truths.items()
    ]


def true_values(auc: float) -> dict[str, float]:
    everyone = samples(drawn(POPULATION, auc, STUDIES))
    return {kind: value_of(sample.statistic, sample.terms) for kind, sample in everyone.items()}


if __name__ == "__main__":
    patients, auc = int(sys.argv[1]), float(sys.argv[2])
    truths = true_values(auc)
    with ProcessPoolExecutor() as pool:
        studies = list(pool.map(partial(holds, patients, auc, truths), range(STUDIES)))
    for kind, share in zip(truths, np.nanmean(studies, axis=0), strict=True):
        print(f"{kind}={truths[kind]:.3f}:{share:.1%}")
