"""The metrics and their bootstrap intervals. A metric is NaN where it is undefined."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Statistic = Callable[[Values], float]
"""Of an array with one row for each sample."""

_RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    n: int

    def __str__(self) -> str:
        return f"{self.value:.4f} ({self.low:.4f} to {self.high:.4f}, n={self.n})"


def estimate(statistic: Statistic, samples: Values) -> Estimate | None:
    if not len(samples) or np.isnan(value := statistic(samples)):
        return None
    # Unlike the newer generators, this one's stream is frozen across NumPy versions.
    draws = np.random.RandomState(0).randint(0, len(samples), (_RESAMPLES, len(samples)), np.int64)
    low, high = np.nanpercentile([statistic(samples[draw]) for draw in draws], [2.5, 97.5])
    return Estimate(float(value), float(low), float(high), len(samples))


def mean(samples: Values) -> float:
    return float(samples.mean())


def auc(samples: Values) -> float:
    """The chance that a positive outranks a negative, with a tie counting half."""
    truth, risk = samples.T
    negatives, positives = np.sort(risk[truth == 0]), risk[truth == 1]
    if not negatives.size or not positives.size:
        return np.nan
    below = np.searchsorted(negatives, positives, "left") + np.searchsorted(
        negatives, positives, "right"
    )
    return float(below.mean() / 2 / negatives.size)


def kappa(samples: Values) -> float:
    """Quadratic-weighted, which comes down to two mean squared differences."""
    truth, guess = samples.T
    if np.ptp(truth) == 0:
        return np.nan
    by_chance = truth.var() + guess.var() + (truth.mean() - guess.mean()) ** 2
    return float(1 - ((truth - guess) ** 2).mean() / by_chance)


def f1(samples: Values) -> float:
    truth, found = samples.T
    total = truth.sum() + found.sum()
    return float(2 * (truth * found).sum() / total) if total else np.nan
