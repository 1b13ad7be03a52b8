"""Probability maps, and the metrics that pool the pixels of all cases.

Each map is reduced to a histogram as soon as it is read, so memory does not grow with the pixels.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from eyesets._pictures.scaling import as_mask
from eyesets._score.bootstrap import Statistic, Times, Values
from eyesets._types import Pixels

_BINS = 32_768
_BINS_RESAMPLED = 1024
_PIXELS_AT_ONCE = 2**20
Counts = NDArray[Any]
"""Pixel counts: row 0 is the background, row 1 the structure. Probability rises by column."""


@dataclass(frozen=True)
class ProbabilityMap:
    values: NDArray[Any]
    """Either greys from 0 to 255, or floats from 0 to 1."""

    def cut(self) -> Pixels:
        return as_mask(self.values >= (128 if self.values.dtype == np.uint8 else 0.5))


Predicted = Pixels | ProbabilityMap


def as_cut(predicted: Predicted) -> Pixels:
    return predicted.cut() if isinstance(predicted, ProbabilityMap) else predicted


def _bin_of(probabilities: NDArray[Any]) -> NDArray[np.intp]:
    """Return the histogram bin of each probability.

    Bins are narrow near 0 and 1, where most pixels lie. Each of the 256 greys has its own bin.
    """
    clipped = probabilities.astype(np.float64).clip(1e-300, 1 - 1e-16)
    logits = np.log(clipped / (1 - clipped))
    return np.asarray((logits / (np.abs(logits) + 4) + 1) * (_BINS / 2), np.intp)


_BIN_OF_GREY = _bin_of(np.arange(256) / 255)


@dataclass(frozen=True)
class Histogram:
    bins: NDArray[np.uint16]
    """The numbers of the bins that are not empty."""
    counts: Counts

    @property
    def is_two_valued(self) -> bool:
        return bool(self.counts.any(axis=0).sum() == 2)

    @classmethod
    def of_map(cls, guess: ProbabilityMap, truth: Pixels | None, region: Pixels | None) -> Self:
        values, counts = guess.values, np.zeros(2 * _BINS, np.intp)
        step = max(_PIXELS_AT_ONCE // values.shape[1], 1)
        for rows in (slice(top, top + step) for top in range(0, len(values), step)):
            part = values[rows]
            bins = _BIN_OF_GREY[part] if part.dtype == np.uint8 else _bin_of(part)
            if truth is not None:
                bins[truth[rows] > 0] += _BINS
            inside = bins.ravel() if region is None else bins[region[rows] > 0]
            counts += np.bincount(inside, minlength=2 * _BINS)
        return cls.of_all_bins(counts.reshape(2, _BINS))

    @classmethod
    def of_all_bins(cls, table: Counts) -> Self:
        used = np.flatnonzero(table.any(axis=0))
        return cls(used.astype(np.uint16), table[:, used].astype(np.uint32))

    @classmethod
    def of_mask(cls, counts: Counts) -> Self:
        """Treat a plain mask as a map of the probabilities 0 and 1, the columns of `counts`."""
        return cls(_BIN_OF_GREY[[0, 255]].astype(np.uint16), counts)


def pixel_auc(counts: Counts) -> float:
    """Return the chance that a structure pixel outranks a background pixel. Ties count half."""
    negatives, positives = counts
    if not (pairs := negatives.sum() * positives.sum()):
        return np.nan
    return float(positives @ (negatives.cumsum() - negatives / 2) / pairs)


def average_precision(counts: Counts) -> float:
    """Return the sum of each threshold's precision, weighted by the recall that it adds."""
    negatives, positives = counts[:, ::-1]
    if not positives.any():
        return np.nan
    found = positives.cumsum()
    return float(positives @ (found / np.maximum(found + negatives.cumsum(), 1)) / found[-1])


POOLED: dict[str, Callable[[Counts], Any]] = {"auc": pixel_auc, "aupr": average_precision}


def summed(histograms: Iterable[Histogram]) -> Counts:
    total = np.zeros((2, _BINS))
    for histogram in histograms:
        total[:, histogram.bins] += histogram.counts
    return total


def pooled(metric: Callable[..., Any], histograms: Sequence[Histogram]) -> Statistic:
    """Return one of `POOLED` as a statistic of these cases for the bootstrap. It needs no terms.

    Resampling all bins would be slow, so neighbouring bins are merged. Each result is then
    corrected by the error that the merging causes on the full set of cases.
    """
    total = summed(histograms)
    ranks = total.any(axis=0).cumsum()
    groups = ranks // -(-max(ranks[-1], 1) // _BINS_RESAMPLED)
    merged = np.zeros((len(histograms), 2, groups[-1] + 1))
    for case, histogram in zip(merged, histograms, strict=True):
        np.add.at(case.T, groups[histogram.bins], histogram.counts.T)
    correction = metric(total) - metric(merged.sum(axis=0))

    def statistic(times: Times) -> Values:
        each = np.array([metric(np.tensordot(row, merged, 1)) for row in times])
        return np.asarray((each + correction).clip(0, 1))

    return statistic
