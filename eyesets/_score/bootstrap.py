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
    """A metric's value, the ends of its 95% interval, and the number of cases that count in it."""

    value: float
    low: float
    high: float
    n: int

    def __str__(self) -> str:
        return f"{self.value:z.4f} ({self.low:z.4f} to {self.high:z.4f}, n={self.n})"


class RoughEstimate(Estimate):
    """Its interval rests on too little data, and is likely to be too narrow."""

    def __str__(self) -> str:
        return super().__str__() + "*"


@dataclass(frozen=True)
class Resampled:
    """A metric on all cases, and on each resample. The same cases always get the same resamples."""

    value: float
    draws: Values
    cases: int
    units: int
    """How many patients, or cases on their own, there were to draw from."""

    @classmethod
    def of(cls, statistic: Statistic, terms: Values, units: NDArray[np.intp]) -> Self | None:
        """`terms` has a row for each case. Cases with one number in `units` are drawn together."""
        if not len(terms) or np.isnan(value := statistic(*terms.T)):
            return None
        distinct, unit_of = np.unique(units, return_inverse=True)
        count, columns = len(distinct), np.ascontiguousarray(terms.T)
        # Unlike the newer generators, this one's stream is frozen across NumPy versions.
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
