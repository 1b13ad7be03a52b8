"""Counts how often each kind of 95% interval holds the true value, in simulated studies.

Usage: intervals.py PATIENTS AUC

It prints each kind's name and its coverage. The intervals come from the code that `score` uses.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy.special import expit, ndtr, ndtri

from eyesets._score import metrics
from eyesets._score.bootstrap import Sample, Statistic, Values, bootstrap, value_of

STUDIES = 1000
SPECIFICITY = 0.9
# The share of eyes below each of the grades 1 to 4. An eye of grade 2 or more is positive.
GRADE_CUTS = ndtri([0.7, 0.8, 0.92, 0.97])
SHARED = 0.6  # The correlation between the two eyes of a patient.
FAILED_MASKS = 0.03


def study(patients: int, auc: float, seed: int) -> dict[str, tuple[Statistic, Values]]:
    """Draw two eyes for each patient, and return each kind's statistic with its terms."""
    random = np.random.RandomState(seed)

    def noise() -> Values:
        shared, own = random.normal(size=patients).repeat(2), random.normal(size=2 * patients)
        return np.asarray(SHARED**0.5 * shared + (1 - SHARED) ** 0.5 * own)

    gap, severity = 2**0.5 * ndtri(auc), noise()
    grades, guesses = (GRADE_CUTS.searchsorted(s) for s in (severity, severity + noise() / gap))
    risks = np.c_[grades >= 2, gap * (grades >= 2) + noise()]
    dice = expit(gap + 0.7 * noise()) * (noise() > ndtri(FAILED_MASKS))
    return {
        "auc": (metrics.auc, risks),
        "kappa": (metrics.kappa, np.c_[grades, guesses].astype(float)),
        "dice": (metrics.mean, np.c_[dice]),
        "fixed": (partial(metrics.sensitivity, threshold=ndtri(SPECIFICITY)), risks),
        "found": (
            metrics.AtSpecificity(metrics.sensitivity, SPECIFICITY),
            np.c_[risks, np.ones(len(risks))],
        ),
    }


def true_values(auc: float) -> dict[str, float]:
    """Kappa and Dice have no simple formula, so they come from five million patients."""
    everyone = study(5_000_000, auc, STUDIES)
    sensitivity = ndtr(2**0.5 * ndtri(auc) - ndtri(SPECIFICITY))
    measured = {kind: value_of(*everyone[kind]) for kind in ("kappa", "dice")}
    return {"auc": auc, **measured, "fixed": sensitivity, "found": sensitivity}


def holds(patients: int, auc: float, truths: dict[str, float], seed: int) -> list[bool]:
    units, found = np.arange(patients).repeat(2), []
    for kind, (statistic, terms) in study(patients, auc, seed).items():
        resampled = bootstrap({kind: Sample(statistic, terms, units)}).get(kind)
        interval = resampled and resampled.estimate()
        found.append(bool(interval and interval.low <= truths[kind] <= interval.high))
    return found


if __name__ == "__main__":
    patients, auc = int(sys.argv[1]), float(sys.argv[2])
    truths = true_values(auc)
    with ProcessPoolExecutor() as pool:
        studies = list(pool.map(partial(holds, patients, auc, truths), range(STUDIES)))
    for kind, share in zip(truths, np.mean(studies, axis=0), strict=True):
        print(f"{kind}={truths[kind]:.3f}:{share:.1%}")
