"""Widens the interval of a metric that runs from 0 to 1, where resampling makes it too narrow."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_Z = 1.959964
_FEW_MISTAKES = 5
_ROUNDING = 1e-12


class Share(NamedTuple):
    """What is known of such a metric besides its resamples."""

    units: float = 0
    """For a rate, the number of patients or cases that it is a share of."""
    cautious: float = 1
    """For a metric that few positive cases make too high, an estimate that errs the other way."""

    def widened(
        self, value: float, draws: NDArray[np.float64], low: float, high: float
    ) -> tuple[float, float]:
        """Return the ends of the interval, given the percentiles of the resamples.

        A resample cannot draw a mistake that the cases lack. So with few mistakes, the result
        includes Wilson's interval, for as many independent cases as would vary like the resamples.
        """
        if self.cautious < value:
            low = max(low - max(draws.mean() - self.cautious, 0), 0)
        spread = value * (1 - value)
        count = max(spread / draws.var() if draws.var() > _ROUNDING else 0, self.units)
        if count and count * min(value, 1 - value) < _FEW_MISTAKES:
            centre = count * value + _Z**2 / 2
            half = _Z * np.sqrt(count * spread + _Z**2 / 4)
            ends = np.clip(np.array([centre - half, centre + half]) / (count + _Z**2), 0, 1)
            low, high = min(low, ends[0], value), max(high, ends[1], value)
        return float(low), float(high)
