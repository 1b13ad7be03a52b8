"""A metric's 95% interval, from a seeded bootstrap that draws whole patients."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from eyesets._parallel import ordered_map
from eyesets._score.shares import Share

Values = NDArray[np.float64]
Times = Values
"""How often each case was drawn. It has a row for each resample, and a column for each case."""
Statistic = Callable[..., Values]
"""A metric's function. It takes `Times`, and an array for each term, such as the truth and the
risk. It returns the metric in each resample, or NaN where that is undefined."""

_CELLS_AT_ONCE = 2**16
_FEWEST_AT_ONCE = 2
_RESAMPLES = 2000
_FEWEST_UNITS = 10
_MOST_UNDEFINED = 0.05
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Estimate:
    """A metric's value with its 95% interval.

    The interval comes from 2,000 bootstrap resamples of patients, or of cases if no patient is
    known. The resamples are seeded, so the same input always gives the same interval. It runs from
    the 2.5th to the 97.5th percentile of the resamples. For a label's AUC, accuracy or rate with
    few mistakes, and for an average precision, it is wider.

    A printed estimate ends in a star if its interval is likely to be too narrow. That happens with
    fewer than 10 patients or cases, when the metric is undefined in more than 5% of the resamples,
    or when both ends are equal.
    """

    value: float
    """The value of the metric on the scored cases."""
    low: float
    """The lower end of the interval."""
    high: float
    """The upper end of the interval."""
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
    share: Share | None = None

    @classmethod
    def mean(cls, runs: Sequence[Self]) -> Self:
        value, draws = np.mean([r.value for r in runs]), np.mean([r.draws for r in runs], axis=0)
        shares = [run.share for run in runs if run.share]
        share = Share(*np.mean(shares, axis=0)) if shares else None
        return cls(float(value), draws, runs[0].cases, runs[0].units, share)

    def __sub__(self, other: Self) -> Self:
        return type(self)(
            self.value - other.value, self.draws - other.draws, self.cases, self.units
        )

    def estimate(self) -> Estimate:
        defined = self.draws[~np.isnan(self.draws)]
        low, high = np.percentile(defined if defined.size else self.value, [2.5, 97.5])
        if self.share and defined.size:
            low, high = self.share.widened(self.value, defined, low, high)
        is_rough = (
            self.units < _FEWEST_UNITS
            or defined.size < (1 - _MOST_UNDEFINED) * _RESAMPLES
            or high - low < _ROUNDING
        )
        kind = RoughEstimate if is_rough else Estimate
        return kind(self.value, float(low), float(high), self.cases)


class Sample(NamedTuple):
    """What is needed to bootstrap one metric."""

    statistic: Statistic
    terms: Values
    """A row for each case."""
    units: NDArray[np.intp]
    """Cases with the same number are drawn together."""
    counted: NDArray[np.bool_] | slice = slice(None)
    """The cases that the metric is about, if the others only help to compute it."""
    share: Share | None = None


def value_of(statistic: Statistic, terms: Values) -> float:
    """Return a statistic of the cases as they are. `terms` has a row for each case."""
    with np.errstate(all="ignore"):
        return float(statistic(np.ones((1, len(terms))), *terms.T)[0]) if len(terms) else np.nan


def bootstrap(samples: Mapping[str, Sample]) -> dict[str, Resampled]:
    """Resample each metric that is defined. Metrics of the same cases share the work of drawing."""
    values = {name: value_of(sample.statistic, sample.terms) for name, sample in samples.items()}
    defined = {name: sample for name, sample in samples.items() if not np.isnan(values[name])}
    alike, draws = defaultdict(list), dict[str, Values]()
    for name, sample in defined.items():
        alike[sample.units.tobytes()].append(name)
    for names in alike.values():
        calls = [(samples[name].statistic, samples[name].terms.T.copy()) for name in names]
        resamples = _resamples(samples[names[0]].units)
        parts = ordered_map(partial(_evaluated, calls), resamples, weight=lambda t: t.nbytes)
        draws |= zip(names, np.hstack(list(parts)), strict=True)
    found = {}
    for name, sample in defined.items():
        units = sample.units[sample.counted]
        found[name] = Resampled(values[name], draws[name], len(units), len({*units}), sample.share)
    return found


def _resamples(units: NDArray[np.intp]) -> Iterator[Times]:
    """Yield all resamples, in parts that fit into the processor's cache."""
    distinct, unit_of = np.unique(units, return_inverse=True)
    count, step = len(distinct), max(_CELLS_AT_ONCE // len(units), _FEWEST_AT_ONCE)
    # Unlike `default_rng`, RandomState gives the same numbers in every NumPy version.
    random = np.random.RandomState(0)
    for start in range(0, _RESAMPLES, step):
        picks = random.randint(0, count, (min(step, _RESAMPLES - start), count), np.int64)
        yield np.array([np.bincount(row, minlength=count)[unit_of] for row in picks], float)


def _evaluated(calls: Sequence[tuple[Statistic, Values]], times: Times) -> Values:
    with np.errstate(all="ignore"):
        return np.array([statistic(times, *terms) for statistic, terms in calls])
