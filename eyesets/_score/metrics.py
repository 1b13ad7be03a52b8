"""The metrics of labels and of whole masks. A metric is NaN where it is undefined.

To add one, write its function, and list it in one of the tables at the end.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eyesets._columns.column import Column
from eyesets._pictures.scaling import bounds
from eyesets._score.bootstrap import Statistic, Times, Values
from eyesets._score.calibration import brier, calibration_intercept, calibration_slope
from eyesets._types import XY, Pixels

Among = Callable[..., NDArray[np.bool_]]
TO_CUT = "They are cut at 0.5, so give probabilities. For logits, apply the sigmoid first."


def mean(times: Times, cases: Values) -> Values:
    return np.asarray(times @ cases / times.sum(axis=1))


def mean_of_means(times: Times, *terms: Values) -> Values:
    """Return the mean of each term's mean over the cases. A case that lacks a term has NaN."""
    return _mean_of([times @ np.nan_to_num(t) / (times @ np.isfinite(t)) for t in terms])


def accuracy(times: Times, truth: Values, guess: Values) -> Values:
    """Return the share of right classes. A probability of 0.5 or more counts as class 1."""
    return mean(times, ((truth - 0.5 <= guess) & (guess < truth + 0.5)).astype(float))


def _ranked(times: Times, risk: Values, among: NDArray[np.bool_]) -> tuple[Values, Times]:
    """Return some cases' risks in rising order, and how many were drawn before each and in all."""
    order = np.flatnonzero(among)[risk[among].argsort()]
    before = np.zeros((len(times), len(order) + 1))
    np.cumsum(times[:, order], axis=1, out=before[:, 1:])
    return risk[order], before


def _at_least(times: Times, risk: Values, among: NDArray[np.bool_], cuts: Values) -> Times:
    """Return, for each cut, how many of some cases were drawn with that risk or a higher one."""
    risks, before = _ranked(times, risk, among)
    return before[:, -1:] - before[:, risks.searchsorted(cuts)]


def auc(times: Times, truth: Values, risk: Values) -> Values:
    """Return the chance that a positive case has a higher risk than a negative. Ties count half."""
    (risks, before), positives = _ranked(times, risk, truth == 0), times[:, truth == 1]
    below, up_to = (before[:, risks.searchsorted(risk[truth == 1], s)] for s in ("left", "right"))
    pairs: Values = positives.sum(axis=1) * before[:, -1]
    return _dot(positives, below + up_to) / 2 / pairs


def average_precision(times: Times, truth: Values, risk: Values, *, own: int = 1) -> Values:
    """Return the mean, over the positive cases, of the precision at that case's risk.

    Each case counts in its own precision, which raises the result if there are few. With an `own`
    of 0 it does not, and the result is rather too low.
    """
    false, found = (_at_least(times, risk, truth == kind, risk[truth == 1]) for kind in (0, 1))
    positives = times[:, truth == 1]
    found -= (1 - own) * positives
    return np.asarray(_dot(positives, found / np.maximum(found + false, 1)) / positives.sum(axis=1))


def sensitivity_at_specificity_85(times: Times, truth: Values, risk: Values) -> Values:
    """Read the sensitivity off the ROC curve, whose points are joined by straight lines."""
    cuts = np.append(np.inf, np.unique(risk)[::-1])
    false, true = (_at_least(times, risk, truth == kind, cuts) for kind in (0, 1))
    # As a float, 1 - 0.85 lies just above 0.15. If the curve is vertical at 0.15, its top counts.
    found = [np.interp(1 - 0.85, x / x[-1], y / y[-1]) for x, y in zip(false, true, strict=True)]
    return np.where(false[:, -1] * true[:, -1] > 0, found, np.nan)


def kappa(times: Times, truth: Values, guess: Values) -> Values:
    """Return Cohen's kappa with quadratic weights, for a label with ordered classes."""
    count, true_sum, true_squares = times.sum(axis=1), times @ truth, times @ truth**2
    # With quadratic weights, both disagreements reduce to sums of squares.
    by_chance = true_squares + times @ guess**2 - 2 * true_sum * (times @ guess) / count
    has_two_classes = count * true_squares > true_sum**2
    return np.where(has_two_classes, 1 - times @ (truth - guess) ** 2 / by_chance, np.nan)


def f1(times: Times, truth: Values, found: Values) -> Values:
    return 2 * (times @ (truth * found)) / (times @ (truth + found))


def class_sensitivity(times: Times, truth: Values, guess: Values, *, number: int) -> Values:
    return _share(times, guess == number, truth == number)


def balanced_accuracy(times: Times, truth: Values, guess: Values) -> Values:
    return _mean_of([class_sensitivity(times, truth, guess, number=n) for n in np.unique(truth)])


def macro_f1(times: Times, truth: Values, guess: Values) -> Values:
    each = (np.array([truth == n, guess == n], float) for n in np.union1d(truth, guess))
    return _mean_of([f1(times, *pair) for pair in each])


def macro_auc(times: Times, truth: Values, *probabilities: Values) -> Values:
    """Return the mean AUC of each class against all the others."""
    return _mean_of(
        [auc(times, (truth == n).astype(float), p) for n, p in enumerate(probabilities)]
    )


@dataclass(frozen=True)
class MeanOverLabels:
    """A statistic's mean over several labels. It takes the truth and the risk of each."""

    statistic: Statistic

    def __call__(self, times: Times, *terms: Values) -> Values:
        pairs = zip(terms[::2], terms[1::2], strict=True)
        return _mean_of([self.statistic(times, *pair) for pair in pairs])


def _mean_of(parts: Sequence[Values]) -> Values:
    """Return the mean of the parts that are defined in each resample."""
    return np.asarray(np.nansum(parts, axis=0) / np.isfinite(parts).sum(axis=0))


def rate(among: Among, times: Times, truth: Values, risk: Values, *, threshold: Any) -> Values:
    """Return the share of right calls among some cases. The threshold may differ by resample."""
    return _share(times, (risk >= threshold) == truth, among(truth, risk, threshold))


def _share(times: Times, part: NDArray[np.bool_], whole: NDArray[np.bool_]) -> Values:
    return _dot(times, part & whole) / _dot(times, whole)


def _dot(times: Times, values: Values | NDArray[np.bool_]) -> Values:
    """Sum over the drawn cases. The values may be the same in all resamples, or differ in each."""
    return np.asarray(np.einsum("...i,...i", times, values))


def threshold_for_specificity(times: Times, truth: Values, risk: Values, wanted: float) -> Values:
    """Return the lowest risk that reaches the wanted specificity."""
    risks, before = _ranked(times, risk, truth == 0)
    last = np.append(np.nan, risks)[(before / before[:, -1:] >= wanted).argmax(axis=1)]
    higher = np.append(np.sort(risk), np.nextafter(risk.max(), np.inf))
    return np.where(np.isnan(last), np.nan, higher[higher[:-1].searchsorted(last, "right")])


def threshold_for_sensitivity(times: Times, truth: Values, risk: Values, wanted: float) -> Values:
    """Return the highest risk that reaches the wanted sensitivity."""
    risks, before = _ranked(times, risk, truth == 1)
    is_enough = (before[:, -1:] - before) / before[:, -1:] >= wanted
    return np.asarray(np.append(np.nan, risks)[is_enough.sum(axis=1)])


@dataclass(frozen=True)
class AtFoundThreshold:
    """A rate at the threshold that each resample finds for itself."""

    among: Among
    find: Statistic

    def __call__(self, times: Times, truth: Values, risk: Values, in_group: Values) -> Values:
        """Find the threshold on all cases, and return the rate among those of one group."""
        found = self.find(times, truth, risk)
        rates = rate(self.among, times * in_group, truth, risk, threshold=found[:, None])
        return np.where(np.isnan(found), np.nan, rates)


@dataclass(frozen=True)
class Flattened:
    """A statistic of several labels as one vector. It takes the truth and the risk of each."""

    statistic: Statistic

    def __call__(self, times: Times, *terms: Values) -> Values:
        truth, risk = np.concatenate(terms[::2]), np.concatenate(terms[1::2])
        return self.statistic(np.tile(times, len(terms) // 2), truth, risk)


def _flat_kappa(times: Times, truth: Values, risk: Values) -> Values:
    """With two classes, the quadratic weights change nothing."""
    return kappa(times, truth, (risk > 0.5).astype(float))


def _micro_f1(times: Times, truth: Values, risk: Values) -> Values:
    """The micro average of F1 over both classes equals the accuracy."""
    return accuracy(times, truth, (risk > 0.5).astype(float))


def _mean_of_three(times: Times, truth: Values, risk: Values) -> Values:
    return np.asarray(np.mean([f(times, truth, risk) for f in (_flat_kappa, _micro_f1, auc)], 0))


def hd95(truth: Pixels, guess: Pixels, pixel: XY = (1, 1)) -> float:
    """Return the 95% Hausdorff distance between two masks' edges, for this size of a pixel.

    The 95th percentile is taken in each direction, and the larger one counts. `truth` must not be
    empty. An empty `guess` gets the frame's diagonal, which is the worst possible value.
    """
    from scipy.spatial import KDTree

    if not guess.any():
        return float(np.hypot(*np.multiply(truth.shape, pixel[::-1])))
    edges = _edge(truth) * pixel[::-1], _edge(guess) * pixel[::-1]
    distances = (KDTree(to).query(start)[0] for start, to in (edges, edges[::-1]))
    return float(max(np.percentile(each, 95) for each in distances))


def _edge(mask: Pixels) -> NDArray[np.intp]:
    """Return the row and column of each mask pixel that has a side facing outside the mask."""
    from scipy.ndimage import binary_erosion

    left, top, right, bottom = bounds(mask) or (0, 0, 0, 0)
    inside = mask[top:bottom, left:right] > 0
    return np.add(np.argwhere(inside & ~binary_erosion(inside)), (top, left))


class Tally(NamedTuple):
    """The numbers of one case's pixels that are true and predicted, or only one, or neither."""

    found: int
    missed: int
    false: int
    rest: int


OF_RISKS: tuple[Statistic, ...] = (auc,)
OF_CLASSES: tuple[Statistic, ...] = (accuracy,)
OF_ORDERED_CLASSES: tuple[Statistic, ...] = (kappa,)
OVER_CLASSES: tuple[Statistic, ...] = (balanced_accuracy, macro_f1)
OF_RISKS_IN_A_CHALLENGE: tuple[Statistic, ...] = (sensitivity_at_specificity_85, accuracy)
AT_A_THRESHOLD: dict[str, Among] = {
    "sensitivity": lambda truth, risk, threshold: truth == 1,
    "specificity": lambda truth, risk, threshold: truth == 0,
    "ppv": lambda truth, risk, threshold: risk >= threshold,
    "npv": lambda truth, risk, threshold: risk < threshold,
}
"""Each rate is the share of right calls among these cases."""
IN_A_ROW = ("average_precision", "sensitivity", "specificity")
"""What is printed beside a label's own metrics, where each of many labels gets one row."""
CALIBRATION: tuple[Statistic, ...] = (brier, calibration_slope, calibration_intercept)
OF_A_TABLE: dict[str, Statistic] = {
    "score": _mean_of_three,
    "kappa": _flat_kappa,
    "f1": _micro_f1,
    "auc": auc,
}
"""The metrics of a table of patients by labels."""
OF_PIXELS: dict[str, Callable[[Tally], tuple[int, int]]] = {
    "dice": lambda n: (2 * n.found, 2 * n.found + n.false + n.missed if n.found + n.missed else 0),
    "sensitivity": lambda n: (n.found, n.found + n.missed),
    "specificity": lambda n: (n.rest, n.rest + n.false),
    "accuracy": lambda n: (n.found + n.rest, sum(n)),
}
"""The metrics of one case's mask, each as a part and a whole. With a whole of 0, it is left out."""


def offered_for(label: Column) -> dict[str, Statistic]:
    """Return the metrics that a challenge may name for the label."""
    of_risks, of_classes = OF_RISKS + OF_RISKS_IN_A_CHALLENGE, OF_CLASSES + OF_ORDERED_CLASSES
    return {f.__name__: f for f in (of_risks if len(label.classes) == 2 else of_classes)}


def of_label(label: Column, declared: Sequence[str]) -> Sequence[Statistic]:
    """Return a label's metrics: those that its challenge names, or else the usual ones."""
    offered, count = offered_for(label), len(label.classes)
    of_classes = OF_CLASSES + OF_ORDERED_CLASSES * (label.is_ordered and count > 2)
    usual = OF_RISKS if count == 2 else of_classes
    return [offered[name] for name in declared if name in offered] or usual
