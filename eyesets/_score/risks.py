"""Scores a label by its risks: the AUC, the calibration, and the rates at a threshold."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import partial

import numpy as np

from eyesets._columns.column import Column
from eyesets._columns.schema import Schema
from eyesets._errors import Problem
from eyesets._schema.challenge import Challenge
from eyesets._score import metrics
from eyesets._score.bootstrap import Sample, Statistic, Values, value_of
from eyesets._score.cohort import Cohort
from eyesets._score.labels import ONE_CLASS, LabelTask
from eyesets._score.predictions import Predictions
from eyesets._score.task import (
    UPSIDE_DOWN,
    CaseResult,
    Metric,
    Metrics,
    ShareMetric,
    having,
    units_of,
)
from eyesets._score.thresholds import OperatingPoint
from eyesets._text import printable, quoted, with_or
from eyesets._types import Row


class RiskTask(LabelTask):
    """A label whose cases are positive or negative."""

    def __init__(
        self,
        column: Column,
        schema: Schema,
        challenge: Challenge,
        rows: Mapping[str, Row],
        positive: frozenset[int] | None,
    ) -> None:
        super().__init__(column, schema, challenge, rows)
        self.is_chosen, self.positive = positive is not None, positive or frozenset({1})
        self.risk_header = f"{self.prefix}risk"
        self._by_side = [
            [name for number, name in enumerate(self.classes) if self.scored_class(number) == side]
            for side in (0, 1)
        ]
        self.sides = [with_or(map(quoted, names)) for names in self._by_side]
        """The negative and the positive classes, in words for a message."""

    @property
    def ranking(self) -> Sequence[str]:
        return [with_or(names) for names in self._by_side]

    def scored_class(self, number: int | None) -> int | None:
        return None if number is None else int(number in self.positive)

    @property
    def _submits_classes(self) -> bool:
        return list(self.statistics) == [metrics.accuracy]

    def metrics(self, cases: Sequence[CaseResult], point: OperatingPoint) -> Iterator[Metric]:
        yield from super().metrics(cases, point)
        counted, terms = having(cases, self.pair)
        if counted and scale_of(terms[:, 1]) == "probabilities":
            yield from (Metric(self.prefix + f.__name__, f, self.pair) for f in metrics.CALIBRATION)
        threshold = value_of(point.find, terms) if point.find else point.known(self.name)
        if counted and threshold is not None and not np.isnan(threshold):
            yield from self._rates(threshold, point.find)

    def _rates(self, threshold: float, find: Statistic | None) -> Iterator[Metric]:
        one_side = f"has all its risks on one side of the threshold {threshold}"
        for name, among in metrics.AT_A_THRESHOLD.items():
            fixed = partial(metrics.rate, among, threshold=threshold)
            yield (_AtFoundThreshold if find else ShareMetric)(
                self.prefix + name,
                metrics.AtFoundThreshold(among, find) if find else fixed,
                self.pair,
                one_side if name in ("ppv", "npv") else ONE_CLASS,
                threshold=threshold,
                among=partial(among, threshold=threshold),
            )

    def definitions(self, cases: Sequence[CaseResult], cohort: Cohort) -> Iterator[str]:
        if self.is_chosen and not cohort.per:
            yield f"A case is positive if `{self.name}` is {printable(self.ranking[1])}."
        yield from super().definitions(cases, cohort)

    def problems(self, cases: Sequence[CaseResult]) -> Iterator[Problem]:
        if metrics.accuracy in self.statistics:
            yield from self._cannot_be_cut(case.values.get(self.pair[1], 0) for case in cases)

    def observer_metrics(self, cases: Sequence[CaseResult]) -> Iterator[Metric]:
        """An observer gives classes and not risks, so only the rates at a threshold apply."""
        return self._rates(1, None)

    def notes(self, cases: Sequence[CaseResult], found: Metrics) -> Iterator[str]:
        yield from super().notes(cases, found)
        counted, terms = having(cases, self.pair)
        positive = f"`{self.name}` being {self.sides[1]}"
        if counted and scale_of(terms[:, 1]) == "probabilities":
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
        elif counted and scale_of(terms[:, 1]) == "classes":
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
                f"risk of {self.sides[1]}. Check that they are not the risk of "
                f"{self.sides[0]}, or the confidence in a predicted class."
            )

    def _cannot_be_cut(self, risks: Iterable[float]) -> Iterator[Problem]:
        if not all(0 <= risk <= 1 for risk in risks):
            yield Problem("logits", f"`{self.name}`", "has risks outside 0 to 1.", metrics.TO_CUT)


class _AtFoundThreshold(ShareMetric):
    def plain_sample(self, group: Sequence[CaseResult], everyone: Sequence[CaseResult]) -> Sample:
        """Resample all cases even for a group, because all of them choose the threshold."""
        (counted, terms), ids = having(everyone, self.keys), {case.id for case in group}
        inside = np.array([case.id in ids for case in counted], bool)
        return Sample(self.statistic, np.c_[terms, inside], units_of(counted), inside)


def as_written(number: float) -> Decimal:
    """As floats, 0.7 + 0.1 is below a threshold of 0.8."""
    return Decimal(repr(number))


def scale_of(risks: Values) -> str:
    if np.isin(risks, (0, 1)).all():
        return "classes"
    return "probabilities" if risks.min() >= 0 and risks.max() <= 1 else "numbers beyond 0 to 1"
