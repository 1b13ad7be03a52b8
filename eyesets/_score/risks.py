"""Scores a label by its risks: the AUC, the calibration, and the rates at a threshold."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from eyesets._errors import Problem
from eyesets._score import metrics
from eyesets._score.bootstrap import Sample, Values
from eyesets._score.labels import ONE_CLASS, LabelTask
from eyesets._score.predictions import Predictions
from eyesets._score.task import (
    UPSIDE_DOWN,
    CaseResult,
    Metric,
    Metrics,
    having,
    units_of,
)
from eyesets._score.thresholds import OperatingPoint, threshold_for
from eyesets._text import quoted


class RiskTask(LabelTask):
    """A label whose cases are positive or negative."""

    @property
    def _submits_classes(self) -> bool:
        return list(self.statistics) == [metrics.accuracy]

    def metrics(self, cases: Sequence[CaseResult], point: OperatingPoint) -> Iterator[Metric]:
        yield from super().metrics(cases, point)
        counted, terms = having(cases, self.pair)
        if counted and _are_probabilities(terms[:, 1]):
            yield from (Metric(self.prefix + f.__name__, f, self.pair) for f in metrics.CALIBRATION)
        if not counted or (threshold := threshold_for(self.column, point, *terms.T)) is None:
            return
        one_side = f"has all its risks on one side of the threshold {threshold}"
        for rate in metrics.AT_A_THRESHOLD:
            name = self.prefix + rate.__name__
            why_not = one_side if rate in (metrics.ppv, metrics.npv) else ONE_CLASS
            if point.at_specificity is None:
                fixed = partial(rate, threshold=threshold)
                yield Metric(name, fixed, self.pair, why_not, threshold=threshold)
            else:
                moving = metrics.AtSpecificity(rate, float(point.at_specificity))
                yield _AtSpecificity(name, moving, self.pair, why_not, threshold=threshold)

    def problems(self, cases: Sequence[CaseResult]) -> Iterator[Problem]:
        if metrics.accuracy in self.statistics:
            yield from self._cannot_be_cut(case.values.get(self.pair[1], 0) for case in cases)

    def observer_metrics(self, cases: Sequence[CaseResult]) -> Iterator[Metric]:
        """An observer gives classes and not risks, so only the rates at a threshold apply."""
        for rate in metrics.AT_A_THRESHOLD:
            yield Metric(self.prefix + rate.__name__, partial(rate, threshold=1), self.pair)

    def notes(self, cases: Sequence[CaseResult], found: Metrics) -> Iterator[str]:
        yield from super().notes(cases, found)
        counted, terms = having(cases, self.pair)
        positive = f"`{self.name}` being {quoted(self.classes[1])}"
        if counted and _are_probabilities(terms[:, 1]):
            yield f"The risks are read as probabilities of {positive}."
            if metrics.accuracy in self.statistics:
                yield f"For {self.prefix}accuracy, a probability of 0.5 or more is positive."
            if f"{self.prefix}calibration_slope" not in found and np.ptp(terms[:, 0]):
                yield (
                    f"`{self.name}` has no calibration slope, since the risks of its two classes "
                    "do not overlap, or are all equal."
                )
        elif self._submits_classes:
            return
        elif counted and np.isin(terms[:, 1], (0, 1)).all():
            yield (
                f"The predictions of `{self.name}` are classes, not risks. So the ROC curve has "
                "one point, and calibration is not scored."
            )
        elif counted:
            yield f"The risks of {positive} are not all from 0 to 1, so calibration is not scored."

    def warnings(
        self, cases: Sequence[CaseResult], found: Metrics, given: Predictions
    ) -> Iterator[str]:
        if (auc := found.get(f"{self.prefix}auc")) and auc.value < UPSIDE_DOWN:
            yield (
                f"The AUC of `{self.name}` is far below chance. The predictions were read as the "
                f"risk of {quoted(self.classes[1])}. Check that they are not the risk of "
                f"{quoted(self.classes[0])}, or the confidence in a predicted class."
            )

    def _cannot_be_cut(self, risks: Iterable[float]) -> Iterator[Problem]:
        if not all(0 <= risk <= 1 for risk in risks):
            yield Problem("logits", f"`{self.name}`", "has risks outside 0 to 1.", metrics.TO_CUT)


class _AtSpecificity(Metric):
    def sample(self, group: Sequence[CaseResult], everyone: Sequence[CaseResult]) -> Sample:
        """Resample all cases even for a group, because all of them choose the threshold."""
        (counted, terms), ids = having(everyone, self.keys), {case.id for case in group}
        inside = np.array([case.id in ids for case in counted], bool)
        return Sample(self.statistic, np.c_[terms, inside], units_of(counted), inside)


def _are_probabilities(risks: Values) -> bool:
    return bool(risks.min() >= 0 and risks.max() <= 1 and not np.isin(risks, (0, 1)).all())
