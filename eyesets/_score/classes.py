"""Scores a label of three or more classes."""

from collections.abc import Iterator, Sequence
from functools import partial

from eyesets._errors import option
from eyesets._score import metrics
from eyesets._score.label_columns import Likeliest, are_probabilities
from eyesets._score.labels import LabelTask
from eyesets._score.predictions import Predictions
from eyesets._score.task import CaseResult, Choice, Form, Metric, Metrics, ShareMetric, having
from eyesets._score.thresholds import OperatingPoint
from eyesets._sheets.cells import Cell
from eyesets._sheets.readings import Columns, Table
from eyesets._text import listing, quoted, with_or
from eyesets._types import Row


class ClassTask(LabelTask):
    """A label whose prediction is a class's number."""

    @property
    def how_to_name(self) -> str:
        return f"{super().how_to_name}, or {option('positive', ...)} for a risk of some classes"

    def shown_forms(self) -> Iterator[Form]:
        """A model may choose another class than its likeliest, so a sheet may have both."""
        for form in self.class_forms():
            for each in self.probability_forms("prob"):
                yield form._replace(headers=form.headers + each.headers)
        yield from super().shown_forms()

    def read(self, table: Table, form: Form, columns: Columns) -> Choice:
        if len(columns) <= len(self.classes):
            return super().read(table, form, columns)
        classes = super().read(table, form, columns[:1]).readings
        numbers = table.read(self.name, columns[1:], lambda *cells: list(map(Cell.number, cells)))
        both = (
            one._replace(value=Likeliest(one.value, each.value or ())) if not one.problem else one
            for one, each in zip(classes, numbers, strict=True)
        )
        return Choice(columns, list(both))

    def compare(self, case: CaseResult, row: Row, given: Predictions) -> None:
        super().compare(case, row, given)
        if isinstance(guess := given.tasks[self.name].get(case.id), Likeliest):
            case.details[self.name] = guess.of_each_class
            if are_probabilities(guess.of_each_class):
                case.values |= zip(self.probability_keys, guess.of_each_class, strict=True)

    def metrics(self, cases: Sequence[CaseResult], point: OperatingPoint) -> Iterator[Metric]:
        yield from super().metrics(cases, point)
        keys = (self.pair[0], *self.probability_keys)
        counted, terms = having(cases, keys)
        if len(counted) == len(having(cases, self.pair)[0]) and (terms % 1).any():
            yield ShareMetric(f"{self.prefix}macro_auc", metrics.macro_auc, keys)
        for statistic in metrics.OVER_CLASSES:
            yield ShareMetric(self.prefix + statistic.__name__, statistic, self.pair)
        for number, name in enumerate(self.classes):
            yield ShareMetric(
                f"{self.prefix}sensitivity_{name}",
                partial(metrics.class_sensitivity, number=number),
                self.pair,
                among=partial(lambda number, truth, _: truth == number, number),
            )

    def notes(self, cases: Sequence[CaseResult], found: Metrics) -> Iterator[str]:
        yield from super().notes(cases, found)
        if metrics.kappa in self.statistics and not all(map(str.isdecimal, self.classes)):
            order = listing(map(quoted, self.classes), 12)
            yield f"Kappa takes the classes of `{self.name}` in this order: {order}."
        elif self.column.ordered is None and not self.column.is_ordered:
            yield (
                f"`{self.name}` has no kappa, since the build does not say that it is ordered. If "
                "its classes are grades, set `ordered = true` for this label in dataset.toml, or "
                "`ordered=True` in its builder, and build again."
            )
        counted, terms = having(cases, self.pair)
        absent = [quoted(c) for n, c in enumerate(self.classes) if counted and n not in terms[:, 0]]
        if absent:
            yield (
                f"No scored case of `{self.name}` is {with_or(absent)}. The means over "
                "the classes leave such a class out, but macro_f1 counts it as 0 if it is "
                "predicted."
            )
        each = [case.details[self.name] for case in counted if self.name in case.details]
        if not all(map(are_probabilities, each)):
            yield (
                f"`{self.name}` has no macro_auc, since its numbers are not probabilities that sum "
                "to 1 for each case. For logits, apply softmax first."
            )

    def warnings(
        self, cases: Sequence[CaseResult], found: Metrics, given: Predictions
    ) -> Iterator[str]:
        return self.doubts_about_counting(given)
