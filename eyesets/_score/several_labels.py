"""The metrics of several labels together."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from eyesets._score import metrics
from eyesets._score.bootstrap import Sample
from eyesets._score.cohort import Cohort
from eyesets._score.labels import LabelTask
from eyesets._score.predictions import Predictions
from eyesets._score.risks import RiskTask
from eyesets._score.task import CaseResult, Metric, ShareMetric, Task, units_of
from eyesets._score.thresholds import OperatingPoint
from eyesets._text import counted, with_and
from eyesets._types import Row


class JointTask(Task):
    """Getting all labels right that are predicted as a class."""

    def __init__(self, labels: Sequence[LabelTask]) -> None:
        self.name, self.truth = "joint_accuracy", labels[0].name
        self.needs, self._pairs = tuple(c.name for c in labels), [c.pair for c in labels]

    def compare(self, case: CaseResult, row: Row, given: Predictions) -> None:
        self._add_to(case)

    def join(self, whole: CaseResult, cases: Sequence[CaseResult], noun: str) -> None:
        self._add_to(whole)

    def _add_to(self, case: CaseResult) -> None:
        pairs = [tuple(map(case.values.get, pair)) for pair in self._pairs]
        if not any(None in pair for pair in pairs):
            case.values[self.name] = all(truth == guess for truth, guess in pairs)

    def metrics(self, cases: Sequence[CaseResult], point: OperatingPoint) -> Iterator[Metric]:
        yield Metric(self.name, metrics.mean, (self.name,), "has no scored case with every label")


class MeanTask(Task):
    """The means over the labels that are scored by their risks, if two or more are predicted."""

    needs = ()

    def __init__(self, labels: Sequence[RiskTask]) -> None:
        self.name, self.truth, self._labels = "mean_auc", labels[0].name, labels

    def compare(self, case: CaseResult, row: Row, given: Predictions) -> None:
        """The labels' own values are all that it needs."""

    def join(self, whole: CaseResult, cases: Sequence[CaseResult], noun: str) -> None:
        """The labels' own values are all that it needs."""

    def metrics(self, cases: Sequence[CaseResult], point: OperatingPoint) -> Iterator[Metric]:
        if len(labels := self._have_both_classes(cases)) < 2:
            return
        precision, over = metrics.average_precision, metrics.MeanOverLabels
        cautious, keys = partial(precision, own=0), tuple[str, ...]()
        for label in filter(labels.get, labels):
            keys += label.pair
            name = f"{label.prefix}average_precision"
            yield ShareMetric(name, precision, label.pair, cautious=cautious)
        yield _OverLabels("mean_auc", over(metrics.auc), keys)
        yield _OverLabels("mean_average_precision", over(precision), keys, cautious=over(cautious))

    def definitions(self, cases: Sequence[CaseResult], cohort: Cohort) -> Iterator[str]:
        labels = self._have_both_classes(cases)
        lacking = [label.name for label in labels if not labels[label]]
        if 0 < len(lacking) < len(labels):
            yield (
                f"The means are over {counted(len(labels) - len(lacking), 'label')}. They leave "
                f"out the labels without a positive or without a negative case: "
                f"{with_and(lacking)}."
            )

    def _have_both_classes(self, cases: Sequence[CaseResult]) -> dict[RiskTask, bool]:
        """Return, for each predicted label, whether it has positive and negative cases."""
        labels = (t for t in self._labels if any(t.pair[1] in case.values for case in cases))
        return {t: {case.values.get(t.pair[0]) for case in cases} >= {0, 1} for t in labels}


class _OverLabels(ShareMetric):
    def plain_sample(self, group: Sequence[CaseResult], everyone: Sequence[CaseResult]) -> Sample:
        """A case counts for the labels that it has. The others are NaN."""
        cases = [c for c in group if any(c.values.get(key) is not None for key in self.keys[::2])]
        terms = np.array([[case.values.get(key) for key in self.keys] for case in cases], float)
        return Sample(self.statistic, terms, units_of(cases))
