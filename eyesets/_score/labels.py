"""Compares a label's predictions with the truth, for a case or for a patient, eye or volume."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from eyesets._columns.column import Column
from eyesets._columns.schema import Schema
from eyesets._errors import UsageError, option
from eyesets._schema.challenge import Challenge
from eyesets._score import metrics
from eyesets._score.cohort import Cohort
from eyesets._score.label_columns import LabelColumns
from eyesets._score.predictions import Predictions
from eyesets._score.task import CaseResult, Metric, Metrics, ShareMetric, having
from eyesets._score.thresholds import OperatingPoint
from eyesets._text import counted, printable
from eyesets._types import Row

ONE_CLASS = "has a single class among the scored cases"


class LabelTask(LabelColumns):
    """A label. `ClassTask` scores it by its classes, and `RiskTask` as positive or negative."""

    def __init__(
        self, column: Column, schema: Schema, challenge: Challenge, rows: Mapping[str, Row]
    ) -> None:
        super().__init__(column, schema, challenge, rows)
        self.pair = f"{column.name}_true", f"{column.name}_pred"
        self.observers = [c.name for c in schema.second_labels if c.observer_of == self.name]
        self.statistics = metrics.of_label(column, challenge.label_metrics.get(self.name, ()))

    @property
    def probability_keys(self) -> list[str]:
        """The keys of a case's `values` that hold each class's probability, if it has those."""
        return [f"{self.name}_prob_{number}" for number in range(len(self.classes))]

    def scored_class(self, number: int | None) -> int | None:
        """Return the class that is scored for a class of the build."""
        return number

    def scored_guess(self, guess: Any) -> float:
        return int(guess)

    def compare(self, case: CaseResult, row: Row, given: Predictions) -> None:
        if (guess := given.tasks[self.name].get(case.id)) is not None:
            (true, predicted), truth = self.pair, self.scored_class(row[self.name])
            case.values |= {true: truth, predicted: self.scored_guess(guess)}
            for other in (name for name in self.observers if row[name] is not None):
                case.observers[other] = {true: truth, predicted: self.scored_class(row[other])}

    @property
    def ranking(self) -> Sequence[str] | None:
        """The scored classes from the lowest to the highest, or None if they have no order."""
        return self.classes if self.column.is_ordered else None

    def join(self, whole: CaseResult, cases: Sequence[CaseResult], noun: str) -> None:
        if noun == "volume" and self._is_uniform(cases):
            (first, *_), keys = cases, (*self.pair, *self.probability_keys)
            whole.values |= {key: first.values[key] for key in keys if key in first.values}
            whole.details |= {n: each for n, each in first.details.items() if n == self.name}
            whole.observers |= {n: v for n, v in first.observers.items() if n in self.observers}
            whole.labelled |= first.labelled & {self.name}
            return
        if self.ranking is None:
            is_one = noun == "volume" and len({self.rows[c.id][self.name] for c in cases}) == 1
            example = option("positive", printable(f"{self.name}={self.classes[-1]}"))
            raise UsageError(
                f"{option('per', noun)} takes the highest class, but the classes of `{self.name}` "
                f"have no order. Name the positive ones, as in {example}. If they are grades, set "
                "`ordered = true` for the label in dataset.toml, and build again."
                + " Or predict one class for each `volume_id`."
                * is_one
            )
        (true, predicted), top = self.pair, len(self.ranking) - 1
        truths = [self.scored_class(self.rows[case.id][self.name]) for case in cases]
        is_known = top in truths or None not in truths
        truth = max(filter(None, truths), default=0) if is_known else None

        def highest(rows: Sequence[Row]) -> Row:
            """Return nothing if a labelled case lacks its prediction."""
            guesses = [row[predicted] for row in rows if predicted in row]
            is_whole = all(predicted in r or t is None for r, t in zip(rows, truths, strict=True))
            return {true: truth, predicted: max(guesses)} if guesses and is_whole else {}

        whole.values |= highest([case.values for case in cases]) or {true: truth}
        if is_known and predicted in whole.values:
            whole.labelled.add(self.name)
        for name in self.observers:
            if found := highest([case.observers.get(name, {}) for case in cases]):
                whole.observers[name] = found

    def _is_uniform(self, cases: Sequence[CaseResult]) -> bool:
        """Return whether the cases have one truth and one prediction, which need no order."""
        said = {
            (
                *map(self.rows[case.id].get, (self.name, *self.observers)),
                *map(case.values.get, (self.pair[1], *self.probability_keys)),
            )
            for case in cases
        }
        return len(said) == 1

    def definitions(self, cases: Sequence[CaseResult], cohort: Cohort) -> Iterator[str]:
        if not (cohort.per and self.ranking):
            return
        noun, (*lower, top) = cohort.per, map(printable, self.ranking)
        if lower[1:]:
            yield (
                f"The highest class of `{self.name}` decides each {noun}, in the order "
                f"{', '.join([*lower, top])}."
            )
        else:
            yield f"For `{self.name}`, one {cohort.noun} of class {top} makes the {noun} positive."
        unknown = sum(case.values.get(self.pair[0]) is None for case in cases)
        lacking = len(cases) - len(having(cases, self.pair)[0]) - unknown
        reasons = [
            f"{unknown:,} with an unlabelled {cohort.noun} and none of class {top}" * bool(unknown),
            f"{lacking:,} with a labelled {cohort.noun} that is not predicted" * bool(lacking),
        ]
        why = f": {', and '.join(filter(None, reasons))}" * any(reasons)
        share = f"{unknown + lacking:,} of all {counted(len(cases), noun)}"
        yield f"`{self.name}` leaves out {share}{why}."

    def metrics(self, cases: Sequence[CaseResult], point: OperatingPoint) -> Iterator[Metric]:
        for statistic in self.statistics:
            kind = Metric if statistic is metrics.kappa else ShareMetric
            yield kind(self.prefix + statistic.__name__, statistic, self.pair, ONE_CLASS)

    def notes(self, cases: Sequence[CaseResult], found: Metrics) -> Iterator[str]:
        counted, terms = having(cases, self.pair)
        if counted and np.array_equal(*terms.T):
            yield (
                f"Every prediction of `{self.name}` is correct. Check that the true labels were "
                "not given as the predictions."
            )
