"""The metrics and their bootstrap intervals. A metric is NaN where it is undefined."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Statistic = Callable[..., float]
"""Of one array for each of its terms, with an entry for each case."""

_RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    n: int

    def __str__(self) -> str:
        return f"{self.value:.4f} ({self.low:.4f} to {self.high:.4f}, n={self.n})"


def estimate(statistic: Statistic, cases: Values) -> Estimate | None:
    if not len(cases) or np.isnan(value := statistic(*cases.T)):
        return None
    # Unlike the newer generators, this one's stream is frozen across NumPy versions.
    random = np.random.RandomState(0)
    draws = (random.randint(0, len(cases), len(cases), np.int64) for _ in range(_RESAMPLES))
    low, high = np.nanpercentile([statistic(*cases[draw].T) for draw in draws], [2.5, 97.5])
    return Estimate(float(value), float(low), float(high), len(cases))


def difference(ours: tuple[Statistic, Values], theirs: tuple[Statistic, Values]) -> Estimate | None:
    """Paired: each resample takes the same cases from both."""
    (first, our_cases), (second, their_cases), terms = ours, theirs, ours[1].shape[1]
    return estimate(
        lambda *both: first(*both[:terms]) - second(*both[terms:]),
        np.hstack([our_cases, their_cases]),
    )


def mean(cases: Values) -> float:
    return float(cases.mean())


def accuracy(truth: Values, guess: Values) -> float:
    return float((truth == guess).mean())


def auc(truth: Values, risk: Values) -> float:
    """The chance that a positive outranks a negative, with a tie counting half."""
    negatives, positives = np.sort(risk[truth == 0]), risk[truth == 1]
    if not negatives.size or not positives.size:
        return np.nan
    below = np.searchsorted(negatives, positives, "left") + np.searchsorted(
        negatives, positives, "right"
    )
    return float(below.mean() / 2 / negatives.size)


def sensitivity_at_specificity_85(truth: Values, risk: Values) -> float:
    """Read off the ROC curve, whose points are joined by straight lines."""
    positives, negatives = np.sort(risk[truth == 1]), np.sort(risk[truth == 0])
    if not positives.size or not negatives.size:
        return np.nan
    thresholds = np.append(np.inf, np.unique(risk)[::-1])
    true_rate, false_rate = (
        (len(risks) - np.searchsorted(risks, thresholds)) / len(risks)
        for risks in (positives, negatives)
    )
    # In floats this lies just above 0.15, so where the curve rises there, its top counts.
    return float(np.interp(1 - 0.85, false_rate, true_rate))


def kappa(truth: Values, guess: Values) -> float:
    """Quadratic-weighted, which comes down to two mean squared differences."""
    if np.ptp(truth) == 0:
        return np.nan
    by_chance = truth.var() + guess.var() + (truth.mean() - guess.mean()) ** 2
    return float(1 - ((truth - guess) ** 2).mean() / by_chance)


def f1(truth: Values, found: Values) -> float:
    total = truth.sum() + found.sum()
    return float(2 * (truth * found).sum() / total) if total else np.nan
