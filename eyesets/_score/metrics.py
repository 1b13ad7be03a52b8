"""The metrics of labels, points and whole masks. A metric is NaN where it is undefined."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eyesets._columns.column import Pixels
from eyesets._pictures.scaling import bounds

Values = NDArray[np.float64]
Statistic = Callable[..., float]
"""A metric's function. It takes an array for each term, such as the truth and the risk."""

_NEAREST_TO_0_OR_1 = 1e-7
_MOST_STEPS = 50


def mean(cases: Values) -> float:
    return float(cases.mean())


def accuracy(truth: Values, guess: Values) -> float:
    return float((truth == guess).mean())


def auc(truth: Values, risk: Values) -> float:
    """Return the area under the ROC curve of a label with two classes.

    This is the chance that a positive case has a higher risk than a negative case. A tie counts
    half.

    Args:
        truth: A NumPy array with each case's true class, 0 or 1.
        risk: A NumPy array with each case's risk, which is higher where class 1 is more likely.

    Returns:
        The area, from 0 to 1. It is NaN unless both classes occur in `truth`.

    Examples:
        >>> import numpy as np
        >>> from eyesets.builder import auc
        >>> auc(np.array([0, 0, 1, 1]), np.array([0.2, 0.6, 0.4, 0.9]))
        0.75
    """
    negatives, positives = np.sort(risk[truth == 0]), risk[truth == 1]
    if not negatives.size or not positives.size:
        return np.nan
    below = np.searchsorted(negatives, positives, "left") + np.searchsorted(
        negatives, positives, "right"
    )
    return float(below.mean() / 2 / negatives.size)


def sensitivity_at_specificity_85(truth: Values, risk: Values) -> float:
    """Return the sensitivity at a specificity of 85%, which the REFUGE challenge reports.

    The value is read off the ROC curve, whose points are joined by straight lines.

    Args:
        truth: A NumPy array with each case's true class, 0 or 1.
        risk: A NumPy array with each case's risk, which is higher where class 1 is more likely.

    Returns:
        The sensitivity, from 0 to 1. It is NaN unless both classes occur in `truth`.

    Examples:
        >>> import numpy as np
        >>> from eyesets.builder import sensitivity_at_specificity_85
        >>> sensitivity_at_specificity_85(np.array([0, 0, 1, 1]), np.array([0.2, 0.6, 0.4, 0.9]))
        0.5
    """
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
    """Return Cohen's kappa with quadratic weights, for a label with ordered classes.

    Args:
        truth: A NumPy array with each case's true class number.
        guess: A NumPy array with each case's predicted class number.

    Returns:
        Kappa, which is 1 for full agreement and 0 for the agreement that chance would give. It is
        NaN if `truth` holds only one class.

    Examples:
        >>> import numpy as np
        >>> from eyesets.builder import kappa
        >>> round(kappa(np.array([0, 1, 2, 2]), np.array([0, 1, 1, 2])), 3)
        0.8
    """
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


AT_A_THRESHOLD = (sensitivity, specificity, ppv, npv)
CALIBRATION = (brier, calibration_slope, calibration_intercept)
