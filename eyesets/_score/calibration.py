"""How well probabilities match the truth. The regressions are fitted to many resamples at once."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from eyesets._score.bootstrap import Times, Values

_NEAREST_TO_0_OR_1 = 1e-7
_MOST_STEPS = 100
_SMALL_STEP = 1e-5


def brier(times: Times, truth: Values, risk: Values) -> Values:
    return np.asarray(times @ (truth - risk) ** 2 / times.sum(axis=1))


def calibration_intercept(times: Times, truth: Values, risk: Values) -> Values:
    """Return the number to add to each logit so that the mean risk is the share of positives."""
    odds = _odds(risk)

    def step(times: Times, shift: Values) -> Values:
        fitted = odds / (odds + np.exp(-shift))
        drawn = times * fitted
        full = (times @ truth - drawn.sum(axis=1)) / np.einsum("ri,ri->r", drawn, 1 - fitted)
        # A logistic curve's slope changes at most by a factor of e in one unit, so a step that is
        # shortened like this never passes the solution.
        return np.asarray(np.sign(full) * np.log1p(abs(full)))[:, None]

    has_both_classes = (times @ truth > 0) & (times @ (1 - truth) > 0)
    return _newton(step, times, has_both_classes, unknowns=1)[:, 0]


def calibration_slope(times: Times, truth: Values, risk: Values) -> Values:
    """Return the slope of a logistic regression of the truth on the risks' logits."""
    x = np.log(_odds(risk))
    powers, signs = np.array([np.ones_like(x), x, x * x]), 2 * truth - 1

    def step(times: Times, line: Values) -> Values:
        # Twice the fitted probability minus 1. Unlike exp, tanh cannot overflow.
        centred = np.tanh(line[:, :1] / 2 + line[:, 1:] / 2 * x)
        # einsum starts no threads of its own, as a product of matrices would.
        u, v = np.einsum("pi,ri->pr", powers[:2], times * (signs - centred))
        a, b, c = np.einsum("pi,ri->pr", powers, times * (1 - centred**2))
        return np.asarray(2 * np.array([c * u - b * v, a * v - b * u]) / (a * c - b * b)).T

    def span(kind: int) -> tuple[Values, Values]:
        drawn = np.where(times[:, truth == kind] > 0, x[truth == kind], np.nan)
        return np.fmin.reduce(drawn, 1, initial=np.inf), np.fmax.reduce(drawn, 1, initial=-np.inf)

    # Where one threshold separates the classes, the best slope is infinite.
    (low_0, high_0), (low_1, high_1) = span(0), span(1)
    return _newton(step, times, (high_0 > low_1) & (high_1 > low_0), unknowns=2)[:, 1]


def _odds(risk: Values) -> Values:
    risk = risk.clip(_NEAREST_TO_0_OR_1, 1 - _NEAREST_TO_0_OR_1)
    return risk / (1 - risk)


def _newton(
    step: Callable[[Times, Values], Values],
    times: Times,
    has_solution: NDArray[np.bool_],
    unknowns: int,
) -> Values:
    """Step from 0 until each resample has settled. One that does not settle gets NaN."""
    found, moving = np.zeros((len(times), unknowns)), np.flatnonzero(has_solution)
    for _ in range(_MOST_STEPS):
        if moving.size:
            found[moving] += (steps := step(times[moving], found[moving]))
            moving = moving[abs(steps).max(axis=1) >= _SMALL_STEP]
    found[moving] = np.nan
    return np.where(has_solution[:, None] & np.isfinite(found), found, np.nan)
