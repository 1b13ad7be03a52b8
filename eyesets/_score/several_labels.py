"""The metrics of several labels together."""

from collections.abc import Iterator, Sequence

from eyesets._score import metrics
from eyesets._score.labels import LabelTask
from eyesets._score.predictions import Predictions
from eyesets._score.task import CaseResult, Metric, Task
from eyesets._score.thresholds import OperatingPoint
from eyesets._types import Row


class JointTask(Task):
    """Getting all labels right that are predicted as a class."""

    def __init__(self, labels: Sequence[LabelTask]) -> None:
        self.name, self.truth = "joint_accuracy", labels[0].name
        self.needs, self._pairs = tuple(c.name for c in labels), [c.pair for c in labels]

    def compare(self, case: CaseResult, row: Row, given: Predictions) -> None:
        pairs = [tuple(map(case.values.get, pair)) for pair in self._pairs]
        if not any(None in pair for pair in pairs):
            case.values[self.name] = all(truth == guess for truth, guess in pairs)

    def metrics(self, cases: Sequence[CaseResult], point: OperatingPoint) -> Iterator[Metric]:
        yield Metric(self.name, metrics.mean, (self.name,), "has no scored case with every label")
