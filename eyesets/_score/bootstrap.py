"""A metric's 95% interval, from a seeded bootstrap that draws whole patients."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from eyesets._score.metrics import Statistic, Values

_RESAMPLES = 2000
_FEWEST_UNITS = 10
_MOST_UNDEFINED = 0.05
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Estimate:
    """A metric's value with its 95% interval.

    The interval comes from 2,000 bootstrap resamples of patients, or of cases if no patient is
    known. The resamples are seeded, so the same input always gives the same interval.

    A printed estimate ends in a star if its interval is likely to be too narrow. That happens with
    fewer than 10 patients or cases, when the metric is undefined in more than 5% of the resamples,
    or when both ends are equal.
    """

    value: float
    """The value of the metric on the scored cases."""
    low: float
    """The lower end of the interval: the 2.5th percentile of the resamples."""
    high: float
    """The upper end of the interval: the 97.5th percentile of the resamples."""
    n: int
    """The number of cases that count in the metric."""

    def __str__(self) -> str:
        return f"{self.value:z.4f} ({self.low:z.4f} to {self.high:z.4f}, n={self.n})"


class RoughEstimate(Estimate):
    """An estimate whose interval rests on too little data, and is likely to be too narrow."""

    def __str__(self) -> str:
        return super().__str__() + "*"


@dataclass(frozen=True)
class Resampled:
    """A metric's value on the scored cases, and on each bootstrap resample of them.

    The same cases always get the same resamples, so the difference between two models is paired.
    """

    value: float
    draws: Values
    cases: int
    units: int
    """How many units there are to draw from. A unit is a patient, or a case without one."""

    @classmethod
    def of(cls, statistic: Statistic, terms: Values, units: NDArray[np.intp]) -> Self | None:
        """Bootstrap a statistic. Return None if it is undefined on the cases themselves.

        `terms` has a row for each case. Cases with the same number in `units` are drawn together.
        """
        if not len(terms) or np.isnan(value := statistic(*terms.T)):
            return None
        distinct, unit_of = np.unique(units, return_inverse=True)
        count, columns = len(distinct), np.ascontiguousarray(terms.T)
        # Unlike `default_rng`, RandomState gives the same numbers in every NumPy version.
        random, draws = np.random.RandomState(0), np.empty(_RESAMPLES)
        for number in range(_RESAMPLES):
            times = np.bincount(random.randint(0, count, count, np.int64), minlength=count)
            draws[number] = statistic(*columns.repeat(times[unit_of], axis=1))
        return cls(float(value), draws, len(terms), count)

    @classmethod
    def mean(cls, runs: Sequence[Self]) -> Self:
        value, draws = np.mean([r.value for r in runs]), np.mean([r.draws for r in runs], axis=0)
        return cls(float(value), draws, runs[0].cases, runs[0].units)

    def __sub__(self, other: Self) -> Self:
        return type(self)(
            self.value - other.value, self.draws - other.draws, self.cases, self.units
        )

    def estimate(self) -> Estimate:
        defined = self.draws[~np.isnan(self.draws)]
        low, high = np.percentile(defined if defined.size else self.value, [2.5, 97.5])
        is_rough = (
            self.units < _FEWEST_UNITS
            or defined.size < (1 - _MOST_UNDEFINED) * _RESAMPLES
            or high - low < _ROUNDING
        )
        kind = RoughEstimate if is_rough else Estimate
        return kind(self.value, float(low), float(high), self.cases)
