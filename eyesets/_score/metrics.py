"""The metrics of labels and of whole masks. A metric is NaN where it is undefined.

To add one, write its function, and list it in one of the tables at the end.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eyesets._columns.column import Column
from eyesets._pictures.scaling import bounds
from eyesets._types import Pixels

Values = NDArray[np.float64]
Statistic = Callable[..., float]
"""A metric's function. It takes an array for each term, such as the truth and the risk."""

TO_CUT = "They are cut at 0.5, so give probabilities. For logits, apply the sigmoid first."

_NEAREST_TO_0_OR_1 = 1e-7
_MOST_STEPS = 50


def mean(cases: Values) -> float:
    return float(cases.mean())


def accuracy(truth: Values, guess: Values) -> float:
    """Return the share of right classes. A probability of 0.5 or more counts as class 1."""
    return float(((truth - 0.5 <= guess) & (guess < truth + 0.5)).mean())


def auc(truth: Values, risk: Values) -> float:
    """Return the chance that a positive case has a higher risk than a negative. Ties count half."""
    negatives, positives = np.sort(risk[truth == 0]), risk[truth == 1]
    if not negatives.size or not positives.size:
        return np.nan
    below = np.searchsorted(negatives, positives, "left") + np.searchsorted(
        negatives, positives, "right"
    )
    return float(below.mean() / 2 / negatives.size)


def sensitivity_at_specificity_85(truth: Values, risk: Values) -> float:
    """Read the sensitivity off the ROC curve, whose points are joined by straight lines."""
    positives, negatives = np.sort(risk[truth == 1]), np.sort(risk[truth == 0])
    if not positives.size or not negatives.size:
        return np.nan
    thresholds = np.append(np.inf, np.unique(risk)[::-1])
    true_rate, false_rate = (
        (len(risks) - np.searchsorted(risks, thresholds)) / len(risks)
        for risks in (positives, negatives)
    )
    # As a float, 1 - 0.85 lies just above 0.15. If the curve is vertical at 0.15, its top counts.
    return float(np.interp(1 - 0.85, false_rate, true_rate))


def kappa(truth: Values, guess: Values) -> float:
    """Return Cohen's kappa with quadratic weights, for a label with ordered classes."""
    if np.ptp(truth) == 0:
        return np.nan
    # With quadratic weights, both disagreements reduce to mean squared differences.
    by_chance = truth.var() + guess.var() + (truth.mean() - guess.mean()) ** 2
    return float(1 - ((truth - guess) ** 2).mean() / by_chance)


def f1(truth: Values, found: Values) -> float:
    total = truth.sum() + found.sum()
    return float(2 * (truth * found).sum() / total) if total else np.nan


def sensitivity(truth: Values, risk: Values, *, threshold: float) -> float:
    return _share(risk >= threshold, truth == 1)


def specificity(truth: Values, risk: Values, *, threshold: float) -> float:
    return _share(risk < threshold, truth == 0)


def ppv(truth: Values, risk: Values, *, threshold: float) -> float:
    return _share(truth == 1, risk >= threshold)


def npv(truth: Values, risk: Values, *, threshold: float) -> float:
    return _share(truth == 0, risk < threshold)


def _share(part: NDArray[np.bool_], whole: NDArray[np.bool_]) -> float:
    count = np.count_nonzero(whole)
    return float(np.count_nonzero(part & whole) / count) if count else np.nan


def threshold_at(truth: Values, risk: Values, wanted: float) -> float:
    """Return the lowest risk that reaches the wanted specificity. One case must be negative."""
    negatives = risk[truth == 0]
    last = (np.arange(1, len(negatives) + 1) / len(negatives)).searchsorted(wanted)
    higher = risk[risk > np.partition(negatives, last)[last]]
    return float(higher.min() if higher.size else np.nextafter(risk.max(), np.inf))


@dataclass(frozen=True)
class AtSpecificity:
    """A rate at the threshold that gives a specificity. Each resample finds its own threshold."""

    rate: Statistic
    wanted: float

    def __call__(self, truth: Values, risk: Values, in_group: Values) -> float:
        """Find the threshold on all cases, and return the rate among those of one group."""
        if truth.all():
            return np.nan
        threshold, inside = threshold_at(truth, risk, self.wanted), in_group > 0
        return self.rate(truth[inside], risk[inside], threshold=threshold)


@dataclass(frozen=True)
class Flattened:
    """A statistic of several labels as one vector. It takes the truth and the risk of each."""

    statistic: Statistic

    def __call__(self, *terms: Values) -> float:
        return self.statistic(np.concatenate(terms[::2]), np.concatenate(terms[1::2]))


def _flat_kappa(truth: Values, risk: Values) -> float:
    """With two classes, the quadratic weights change nothing."""
    return kappa(truth, (risk > 0.5).astype(float))


def _micro_f1(truth: Values, risk: Values) -> float:
    """The micro average of F1 over both classes equals the accuracy."""
    return accuracy(truth, (risk > 0.5).astype(float))


def _mean_of_three(truth: Values, risk: Values) -> float:
    return (_flat_kappa(truth, risk) + _micro_f1(truth, risk) + auc(truth, risk)) / 3


def brier(truth: Values, risk: Values) -> float:
    return float(((truth - risk) ** 2).mean())


def calibration_intercept(truth: Values, risk: Values) -> float:
    """Return the number to add to each logit so that the mean risk is the share of positives."""
    from scipy.optimize import brentq
    from scipy.special import expit

    if np.ptp(truth) == 0:
        return np.nan
    logits, positives = _logits(risk), truth.sum()
    return float(brentq(lambda shift: expit(shift + logits).sum() - positives, -50, 50, xtol=1e-9))


def _logits(risk: Values) -> Values:
    risk = risk.clip(_NEAREST_TO_0_OR_1, 1 - _NEAREST_TO_0_OR_1)
    return np.log(risk / (1 - risk))


def calibration_slope(truth: Values, risk: Values) -> float:
    """Return the slope of a logistic regression of the truth on the risks' logits.

    It is fitted by Newton's method, since scikit-learn is too slow to call for each resample.
    """
    x = _logits(risk)
    low, high = x[truth == 0], x[truth == 1]
    # Where one threshold separates the classes, the best slope is infinite.
    if not (low.size and high.size and low.max() > high.min() and high.max() > low.min()):
        return np.nan
    powers, intercept, slope = np.array([np.ones_like(x), x, x * x]), 0.0, 0.0
    for _ in range(_MOST_STEPS):
        fitted = 0.5 + 0.5 * np.tanh((intercept + slope * x) / 2)
        a, b, c = (powers @ (fitted * (1 - fitted))).tolist()
        u, v = (powers[:2] @ (truth - fitted)).tolist()
        if not (determinant := a * c - b * b):
            break
        steps = (c * u - b * v) / determinant, (a * v - b * u) / determinant
        intercept, slope = intercept + steps[0], slope + steps[1]
        if max(map(abs, steps)) < 1e-5:
            return float(slope)
    return np.nan


def hd95(truth: Pixels, guess: Pixels) -> float:
    """Return the 95% Hausdorff distance between the edges of two masks, in pixels.

    The 95th percentile is taken in each direction, and the larger one counts. `truth` must not be
    empty. An empty `guess` gets the frame's diagonal, which is the worst possible value.
    """
    from scipy.spatial import KDTree

    if not guess.any():
        return float(np.hypot(*truth.shape))
    edges = _edge(truth), _edge(guess)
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
OF_RISKS_IN_A_CHALLENGE: tuple[Statistic, ...] = (sensitivity_at_specificity_85, accuracy)
AT_A_THRESHOLD: tuple[Statistic, ...] = (sensitivity, specificity, ppv, npv)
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
