"""Reads and writes the predictions of a label of two classes, as the risk of class 1."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from statistics import mean

from eyesets._console import log
from eyesets._errors import UsageError, option, raise_all, refusal
from eyesets._score.frames import Frame
from eyesets._score.label_columns import are_probabilities
from eyesets._score.predictions import Predictions
from eyesets._score.risks import RiskTask, as_written
from eyesets._score.stated import Stated, stating
from eyesets._score.task import CaseResult, Choice, Form, Metrics, marked
from eyesets._sheets.cells import Cell, CellError, plain, value_key, word
from eyesets._sheets.class_words import is_healthy
from eyesets._sheets.headers import bare
from eyesets._sheets.readings import Columns, Table
from eyesets._text import quoted
from eyesets._types import Row

_ABOUT_HALF = 0.49
_NEARLY_ALL = 0.8


class TwoClassTask(RiskTask):
    """A label of two classes. Its prediction is a number that is higher for class 1."""

    each_class_rule = "probabilities. For logits, apply softmax first"

    @property
    def names(self) -> list[str]:
        return [name for name in super().names if name not in self._names_of_class_0]

    @property
    def _names_of_class_0(self) -> list[str]:
        # With the classes `yes` and `no` from a column `Gradable`, that header names class 0.
        header = [bare(self.column.header)] if self.column.header else []
        return ["0", word(self.classes[0]), *header * is_healthy(self.classes[1])]

    @property
    def parsers(self) -> dict[str, Callable[[Cell], float] | None]:
        return super().parsers | {self.usual_header: Cell.number}

    @property
    def options(self) -> dict[str, str]:
        return super().options | {self._confidence: self._confidence}

    @property
    def usual_header(self) -> str:
        return self.risk_header

    @property
    def hint(self) -> str:
        return (
            f"A risk is one plain number that is higher for {quoted(self.classes[1])}. Convert any "
            f"other form first, such as two logits or the risk of {quoted(self.classes[0])}."
        )

    @property
    def _confidence(self) -> str:
        return f"{self.prefix}confidence"

    def named_forms(self, stated: Stated) -> Iterator[Form]:
        if not (confidences := stated.headers(self._confidence)):
            return super().named_forms(stated)
        if not stated.headers(*super().parsers):
            raise UsageError(
                "A confidence needs the predicted class too. Name its column with "
                f"{option('column', f'{self.name}=HEADER')}."
            )
        return (
            Form((stated.headers(name), confidences), partial(self._from_confidence, parse))
            for name, parse in super().parsers.items()
        )

    def shown_forms(self) -> Iterator[Form]:
        ends = {word(self.classes[1]), "1"} - {"", *self._names_of_class_0}
        subjects = [*self.names, *(header for end in ends for header in self.titled(end))]
        risks = [*marked("prob", subjects), *marked("risk", subjects)]
        # With class 0 as the positive one, a bare `risk` could mean either class.
        risks += [] if self.prefix or 0 in self.positive else ["risk", "probability", "score"]
        yield Form(([*self.declared[-1:] * (not self._submits_classes), *risks],), Cell.number)
        yield from super().shown_forms()
        if 0 in self.positive:
            subjects = self.titled(word(self.classes[0])) + self.titled("0")
            headers = [*marked("prob", subjects), *marked("risk", subjects)]
            yield Form((headers,), lambda cell: _opposite(cell.number()))

    def needs_no_header(self, table: Table, choice: Choice) -> bool:
        """The column must not seem to hold the risk of class 0, or a confidence."""
        words = re.findall(r"[^\W\d_]+|\d+", plain(table.headers[choice.columns[0]]))
        runs = {"".join(words[a:b]) for b in range(len(words) + 1) for a in range(b)}
        is_of_class_0 = any(map(is_healthy, words)) or runs.intersection(self._names_of_class_0)
        is_confidence = _may_be_confidences([[v for v in choice.values if v is not None]])
        is_unclear = is_of_class_0 or is_confidence or 0 in self.positive
        return super().needs_no_header(table, choice) and not is_unclear

    def check(self, table: Table, choice: Choice, stated: Stated, rest: Columns) -> Iterator[str]:
        """Raise if the column may hold one of two logits, or the confidence in another's class.

        A sheet may call any of them `probability` or `score`, but only a risk gives a right AUC.
        """
        header, *others = table.titles(choice.columns)
        if not (others or "risk" in word(header) or stated.gives(header, self.usual_header)):
            # A column that equals the truth is the least likely to hold the predicted class.
            classes = {n: self.read(table, Form((), self.any_class), (n,)) for n in rest}
            for index in sorted(rest, key=lambda n: self.is_truth(classes[n])):
                self._check_it_is_no_logit(table, choice, index)
                self._check_it_is_no_confidence(table, choice, index)
        return iter(())

    def written(self, given: Predictions, frames: Mapping[str, Frame]) -> Row:
        risks = [given.tasks[self.name][id] for id in frames]
        if self._submits_classes:
            raise_all(list(self._cannot_be_cut(risks)))
            return self.as_classes([int(risk >= 0.5) for risk in risks])
        if not all(0 <= risk <= 1 for risk in risks):
            log.warning("Some risks lie outside 0 to 1, like logits. They are written as they are.")
        *of_class_0, header = self.declared or [self.usual_header]
        return dict.fromkeys(of_class_0, tuple(1 - risk for risk in risks)) | {header: risks}

    def scored_guess(self, guess: float) -> float:
        return _opposite(guess) if 0 in self.positive else guess

    def notes(self, cases: Sequence[CaseResult], found: Metrics) -> Iterator[str]:
        if 0 in self.positive:
            yield f"For `{self.name}`, the risk is 1 minus that of {self.sides[0]}."
        yield from super().notes(cases, found)

    def any_class(self, cell: Cell) -> float:
        return self.named_class(cell) if value_key(cell.text) in self.class_keys else cell.number()

    def of_each_class(self, numbers: Sequence[float]) -> float | None:
        # Logits are refused, because the second logit alone does not rank the cases.
        return numbers[1] if are_probabilities(numbers) else None

    def _from_confidence(
        self, parse: Callable[[Cell], float] | None, guess: Cell, confidence: Cell
    ) -> float:
        predicted, chance = (parse or self.any_class)(guess), confidence.number()
        if predicted not in (0, 1) or (self.has_numbers_for_names and not parse):
            raise CellError(f"{guess}, which is not clearly one class")
        if not 0 <= chance <= 1:
            raise CellError(f"{confidence}, but a confidence is a probability from 0 to 1")
        return chance if predicted else 1 - chance

    def _check_it_is_no_logit(self, table: Table, choice: Choice, index: int) -> None:
        header, title = table.titles([*choice.columns, index])
        numbers = [value for value in choice.values if value is not None]
        if self.in_class_order([header, title]) and not all(0 <= n <= 1 for n in numbers):
            cause = f": {quoted(title)} and {quoted(header)} may be logits, which count as a pair."
            remedy = (
                f"If so, apply softmax first. If {quoted(header)} alone is the risk, pass "
                f"{stating({self.usual_header: header})}."
            )
            raise refusal("logits", table.grid.where, cause, remedy)

    def _check_it_is_no_confidence(self, table: Table, choice: Choice, index: int) -> None:
        (header, title), by_class = table.titles([*choice.columns, index]), defaultdict(list)
        for key, risk in zip(table.keys(index), choice.values, strict=True):
            if risk is not None:
                by_class[key].append(risk)
        # A column with one value counts only if that is the negative class. For the positive
        # class, the confidence and the risk are the same number.
        has_negatives = any(k in ("0", self.class_keys[0]) or is_healthy(k) for k in by_class)
        if not (len(by_class) == 2 or (len(by_class) == 1 and has_negatives)):
            return
        names_class_1 = word(self.classes[1]) in word(header)
        if not _may_be_confidences(by_class.values(), names_class_1=names_class_1):
            return
        remedy = f"pass {stating({self.name: title, self._confidence: header})}"
        if not by_class.keys() <= {"0", "1", *self.class_keys}:
            remedy = f"write its classes as {' and '.join(map(quoted, self.classes))}, and {remedy}"
        raise refusal(
            "confidence-or-risk",
            table.grid.where,
            f": few or no values under {quoted(header)} are below a half, so they may be the "
            f"confidence in the class under {quoted(title)}.",
            f"If so, {remedy}. If they are the risk of {quoted(self.classes[1])}, pass "
            f"{stating({self.usual_header: header})}.",
        )


def _opposite(risk: float) -> float:
    return float(1 - as_written(risk))


def _may_be_confidences(by_class: Collection[list[float]], *, names_class_1: bool = False) -> bool:
    """Return whether the numbers, grouped by their predicted class, look like confidences.

    The risks of the two predicted classes do not overlap, because a threshold separated them.
    Confidences do overlap: with a threshold of t, they start at t for one class and at 1 - t for
    the other.
    """
    values, (lower, *higher) = list(chain(*by_class)), sorted(by_class, key=min)
    whole = 1 if max(values) <= 1 else 100
    high = mean(_ABOUT_HALF <= value / whole <= 1 for value in values)
    if not higher or max(lower) <= min(higher[0]):
        return high == 1 and not names_class_1
    return high >= _NEARLY_ALL and mean(map(min, by_class)) / whole >= _ABOUT_HALF
