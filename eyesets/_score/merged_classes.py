"""Reads the predictions of a label of three or more classes as the risk of its positive classes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from eyesets._arguments import finite_numbers
from eyesets._errors import EyesetsError, option, refusal
from eyesets._score import metrics
from eyesets._score.label_columns import FEWEST_TO_DOUBT, Likeliest, are_probabilities
from eyesets._score.predictions import Predictions
from eyesets._score.risks import RiskTask, as_written
from eyesets._score.stated import Stated, stating
from eyesets._score.task import CaseResult, Choice, Form, Metrics, marked
from eyesets._sheets.cells import Cell
from eyesets._sheets.readings import Columns, Table
from eyesets._text import quoted


class MergedTask(RiskTask):
    """Its prediction is a probability for each class, a class as an int, or a risk as a float."""

    each_class_rule = "probabilities that sum to 1. For logits, apply softmax first"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.keys, self.statistics = (self.name, self.risk_header), metrics.OF_RISKS
        self.may_mean_names = self.has_numbers_for_names

    @property
    def parsers(self) -> dict[str, Callable[[Cell], float] | None]:
        return super().parsers | {self.risk_header: Cell.number}

    @property
    def how_to_name(self) -> str:
        risk = stating({self.risk_header: "HEADER"})
        return f"{risk} for the risk of {self.sides[1]}, or {super().how_to_name}"

    def scored_guess(self, guess: Any) -> float:
        if isinstance(guess, Likeliest):
            return min(float(sum(as_written(guess.of_each_class[n]) for n in self.positive)), 1.0)
        return float(guess in self.positive if isinstance(guess, int) else guess)

    def of_each_class(self, numbers: Sequence[float]) -> float | None:
        likeliest = Likeliest(numbers.index(max(numbers)), numbers)
        return likeliest if are_probabilities(numbers) else None

    def from_dict(self, values: Mapping[str, Any], where: str) -> Any:
        if self.risk_header not in values:
            return super().from_dict(values, where)
        if self.name in values or len(risk := finite_numbers(values[self.risk_header]) or []) != 1:
            cause = f": `{self.risk_header}` is {quoted(str(values[self.risk_header]))}."
            remedy = f"Give it as one number, and without `{self.name}`."
            raise refusal("bad-value", where, cause, remedy)
        return risk[0]

    def unfit(self, value: object, where: str, wanted: str) -> EyesetsError:
        risk = f". Give the risk of {self.sides[1]} under the key `{self.risk_header}`"
        return super().unfit(value, where, wanted + risk)

    def check_dicts(self, cases: Sequence[Mapping[str, Any]]) -> None:
        super().check_dicts(cases)
        values = (case[self.name] for case in cases if self.name in case)
        if self._may_be_yes_or_no([] if isinstance(v, str) else finite_numbers(v) for v in values):
            cause = "is given only as 0 and 1, which may be classes, or no and yes for positive."
            remedy = f"Give a class's name as text, or give a risk as `{self.risk_header}`."
            raise refusal("yes-or-no", f"`{self.name}`", cause, remedy)

    def shown_forms(self) -> Iterator[Form]:
        """The forms that rank the cases come first."""
        yield from self.probability_forms("prob")
        yield Form((["risk"] * (not self.prefix) + marked("risk", self.names),), Cell.number)
        yield from self.probability_forms("")
        yield from super().shown_forms()

    def equals_truth(self, id: str, value: Any) -> bool | None:
        truth = self.rows[id][self.name]
        if isinstance(value, int) or truth is None:
            return super().equals_truth(id, value)
        return bool(value == self.scored_class(truth))

    def parser_of(self, table: Table, columns: Columns) -> Callable[[Cell], float]:
        numbers = Choice(columns, table.read(self.name, columns, Cell.number)).values
        if not any(number and number % 1 for number in numbers):
            return super().parser_of(table, columns)
        (header,) = table.titles(columns)
        cause = f": {quoted(header)} holds fractions, and not classes of `{self.name}`."
        remedy = (
            f"If it is the risk of {self.sides[1]}, pass {stating({self.risk_header: header})}."
        )
        raise refusal("bad-value", table.grid.where, cause, remedy)

    def check(self, table: Table, choice: Choice, stated: Stated, rest: Columns) -> Iterator[str]:
        header, *others = table.titles(choice.columns)
        if float in map(type, choice.values):
            return
        is_clear = others or stated.gives(header, self.by_name, self.by_number)
        numbers = table.read(self.name, choice.columns[:1], Cell.number)
        if not is_clear and self._may_be_yes_or_no([number.value] for number in numbers):
            classes = self.by_name if self.has_numbers_for_names else self.by_number
            cause = (
                f": {quoted(header)} holds only 0 and 1, which may be classes of `{self.name}`, or "
                f"no and yes for {option('positive', ...)}."
            )
            remedy = (
                f"For classes, pass {stating({classes: header})}. For no and yes, pass "
                f"{stating({self.risk_header: header})}."
            )
            raise refusal("yes-or-no", table.grid.where, cause, remedy)
        yield from super().check(table, choice, stated, rest)

    def warnings(
        self, cases: Sequence[CaseResult], found: Metrics, given: Predictions
    ) -> Iterator[str]:
        yield from super().warnings(cases, found, given)
        yield from self.doubts_about_counting(given)

    def _may_be_yes_or_no(self, cells: Iterable[Sequence[float | None] | None]) -> bool:
        found = [tuple(cell or ()) for cell in cells]
        is_the_same = self.positive & {0, 1} == {1} and not self.has_numbers_for_names
        return len(found) >= FEWEST_TO_DOUBT and set(found) <= {(0,), (1,)} and not is_the_same
