"""Reads and writes a label's predictions as classes, or as a number for each class."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

from eyesets._arguments import finite_numbers
from eyesets._columns.column import Column
from eyesets._columns.names import subject_of
from eyesets._columns.schema import Schema
from eyesets._errors import refusal
from eyesets._schema.challenge import Challenge
from eyesets._score.frames import Frame
from eyesets._score.predictions import Predictions
from eyesets._score.stated import Stated, stating
from eyesets._score.task import Choice, Form, SheetTask, differences, marked
from eyesets._sheets.cells import Cell, CellError, value_key, word
from eyesets._sheets.headers import bare
from eyesets._sheets.readings import Columns, Table
from eyesets._text import listing, quoted
from eyesets._types import Row

_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
FEWEST_TO_DOUBT = 4


class Likeliest(int):
    """A predicted class's number, which keeps the probability or the logit of each class."""

    of_each_class: Sequence[float]

    def __new__(cls, number: int, of_each_class: Sequence[float]) -> Self:
        self = super().__new__(cls, number)
        self.of_each_class = of_each_class
        return self


def are_probabilities(of_each_class: Sequence[float]) -> bool:
    """The tolerance allows for probabilities that are rounded, or in half precision."""
    return 0.98 <= round(sum(of_each_class), 9) <= 1.02 and min(of_each_class) >= 0


class LabelColumns(SheetTask):
    """The forms in which a sheet or a dict may hold a label's predictions."""

    each_class_rule = "probabilities in which no classes tie as the likeliest"

    def __init__(
        self, column: Column, schema: Schema, challenge: Challenge, rows: Mapping[str, Row]
    ) -> None:
        self.column, self.classes, self.prefix = column, column.classes, schema.prefix(column)
        self.name = self.truth = column.name
        self.needs = self.keys = self.columns = (column.name,)
        self.rows = rows
        self.declared = challenge.headers_of(self.name)
        self.class_keys = list(map(value_key, self.classes))
        self.has_numbers_for_names = any(
            _NUMBER.fullmatch(key) and key != str(n) for n, key in enumerate(self.class_keys)
        )
        self.submits_names = self.has_numbers_for_names and len(self.declared) == 1
        self.may_mean_names = self.submits_names
        """Whether a number in a dict may be meant as a class's name, as in a challenge's sheet."""
        self.by_name, self.by_number = f"{self.prefix}class_name", f"{self.prefix}class_number"

    @property
    def names(self) -> list[str]:
        """The names by which a header may call the label."""
        subject, header = subject_of(self.name), bare(self.column.header or self.name)
        return [self.name, subject, f"{subject}_grade", header or self.name]

    @property
    def parsers(self) -> dict[str, Callable[[Cell], float] | None]:
        """How to read a column, by each NAME that `--column` may give it."""
        return {self.name: None, self.by_name: self.named_class, self.by_number: self._numbered}

    @property
    def options(self) -> dict[str, str]:
        spellings = self.name, subject_of(self.name), self.column.header or self.name
        own = dict.fromkeys([*spellings, *["label"] * (not self.prefix)], self.name)
        return own | {name: name for name in self.parsers}

    @property
    def usual_header(self) -> str:
        return self.by_number if self.has_numbers_for_names else self.name

    @property
    def usual_sheet(self) -> tuple[str, dict[str, str]]:
        return f"{self.name}.csv" if self.prefix else "labels.csv", {self.usual_header: self.name}

    @property
    def hint(self) -> str:
        classes = listing(map(quoted, self.classes), 12)
        return f"Number the classes from 0, or list their columns, in this order: {classes}."

    @property
    def how_to_name(self) -> str:
        classes = listing(map(quoted, self.classes), 12)
        each = f" (for probabilities, list a header for each of {classes}, with commas)"
        return super().how_to_name + each * (len(self.classes) > 2)

    def from_dict(self, values: Mapping[str, Any], where: str) -> Any:
        value, count = values[self.name], len(self.classes)
        if isinstance(value, str) and value in self.classes:
            return self.classes.index(value)
        numbers = finite_numbers(value) or []
        if len(numbers) == 1 and (count == 2 or numbers[0] in range(count)):
            return numbers[0] if count == 2 else int(numbers[0])
        if len(numbers) != count:
            as_text = f"a class's name as text, such as {self.classes[-1]!r}, a class number from 0"
            single = "a number" if count == 2 else as_text
            raise self.unfit(value, where, f"{single} or {count} probabilities")
        if (guess := self.of_each_class(numbers)) is None:
            raise self.unfit(value, where, self.each_class_rule)
        return guess

    def check_dicts(self, cases: Sequence[Mapping[str, Any]]) -> None:
        values = [c[self.name] for c in cases if self.may_mean_names and self.name in c]
        numbers = [finite_numbers(v) or [] for v in values if not isinstance(v, str)]
        keys = {f"{each[0]:g}" for each in numbers if len(each) == 1}
        places = {str(number): key for number, key in enumerate(self.class_keys)}
        if keys <= set(self.class_keys) and any(places.get(key, key) != key for key in keys):
            cause = (
                f"is given as the numbers {listing(sorted(keys, key=float))}, which are also names "
                "of its classes. A number would count the classes from 0."
            )
            remedy = f"Give each class's name as text: {listing(map(repr, self.classes), 12)}."
            remedy += " The feature's int2str() gives the name for a class number."
            raise refusal("names-or-numbers", f"`{self.name}`", cause, remedy)

    def named_forms(self, stated: Stated) -> Iterator[Form]:
        yield from (Form((stated.headers(name),), parse) for name, parse in self.parsers.items())
        for header in stated.headers(self.name):
            if len(parts := header.split(",")) == len(self.classes):
                yield Form(tuple(zip(parts)), self._each_class)

    def class_forms(self) -> Iterator[Form]:
        if self.has_numbers_for_names:
            yield from (Form(([n],), self.parsers[n]) for n in (self.by_number, self.by_name))
        yield Form((marked("pred", self.titled("")),), None, is_vague=len(self.classes) == 2)

    def probability_forms(self, mark: str) -> Iterator[Form]:
        for ends in (map(str, range(len(self.classes))), self.classes):
            each = tuple(marked(mark, self.titled(end)) for end in ends)
            yield Form(each, self._each_class, is_vague=not mark)

    def shown_forms(self) -> Iterator[Form]:
        yield from (
            *self.class_forms(),
            *self.probability_forms("prob"),
            *self.probability_forms(""),
        )
        if self.declared:
            parse = self._each_class if self.declared[1:] else None
            yield Form(tuple(zip(self.declared)), parse, is_vague=True)
        yield Form((self.names,), None, is_vague=True)

    def titled(self, end: str) -> list[str]:
        """Return each of the label's names with this end. The only label needs no name."""
        return [f"{name}_{end}" for name in (self.prefix, *self.names)]

    def open_forms(self) -> Iterator[Form]:
        yield Form(((),), self.any_class)
        yield Form(((),) * len(self.classes), self._each_class)

    def naming(self, titles: Sequence[str]) -> dict[str, str]:
        titles = titles[:1] if len(titles) > len(self.classes) else titles
        return {self.name: ",".join(self.in_class_order(titles) or titles)}

    def in_class_order(self, titles: Sequence[str]) -> list[str] | None:
        """Sort a header for each class. Return None unless they differ just by their classes."""
        by_class = dict(zip(differences(titles), titles, strict=True))
        for keys in (differences(self.classes), list(map(str, range(len(self.classes))))):
            if sorted(keys) == sorted(by_class):
                return [by_class[key] for key in keys]
        return None

    def equals_truth(self, id: str, value: Any) -> bool | None:
        truth = self.rows[id][self.name]
        return None if truth is None else bool(value == truth)

    def read(self, table: Table, form: Form, columns: Columns) -> Choice:
        parse = form.parse or self.parser_of(table, columns)
        return Choice(columns, table.read(self.name, columns, parse))

    def needs_no_header(self, table: Table, choice: Choice) -> bool:
        # Without headers, the order of several columns is unknown, and so is a column's label.
        return not (choice.columns[1:] or self.prefix)

    def check(self, table: Table, choice: Choice, stated: Stated, rest: Columns) -> Iterator[str]:
        header, *others = table.titles(choice.columns)
        if len(choice.columns) > len(self.classes):  # A class, and the probabilities beside it.
            choice, others = choice._replace(columns=choice.columns[:1]), []
        if others and not stated.headers(self.name):
            self._check_no_class_is_left(table, [header, *others], rest)
        if others and choice.readings[1:] and set(choice.values) == {0}:
            yield (
                f"{table.grid.where}: {quoted(header)} is the largest in every row. Each column "
                "must hold the probability of exactly its own class, not a cumulative one such as "
                "'this grade or higher'."
            )
        if not (others or stated.gives(header, *self.parsers)):
            self._check_the_numbering(table, choice, rest)
        names = (*self.names, *self.declared, self.usual_header)
        is_clear = any(word(name) in word(header) for name in names)
        if others or is_clear or stated.gives(header, *self.parsers):
            return
        keys = [key for key in table.keys(choice.columns[0]) if key]
        if len(keys) >= FEWEST_TO_DOUBT and set(keys) <= {"0", "1"}:
            cause = (
                f": {quoted(header)} holds only 0 and 1, but `{self.name}` has {len(self.classes)} "
                "classes, so the column may be a yes or no to another question."
            )
            remedy = f"If it does hold the class, pass {stating({self.name: header})}."
            raise refusal("yes-or-no", table.grid.where, cause, remedy)

    def written(self, given: Predictions, frames: Mapping[str, Frame]) -> Row:
        return self.as_classes([given.tasks[self.name][id] for id in frames])

    def as_classes(self, guesses: list[int]) -> Row:
        """Return the values of each header of a submission, for these class numbers."""
        if self.declared[1:]:
            return {h: [int(g == n) for g in guesses] for n, h in enumerate(self.declared)}
        cells = [self.classes[guess] for guess in guesses] if self.submits_names else guesses
        return dict.fromkeys(self.declared or [self.usual_header], cells)

    def doubts_about_counting(self, given: Predictions) -> Iterator[str]:
        # A build of grades that start at 1 has a class 0 without any cases.
        predicted = {guess for guess in given.tasks[self.name].values() if isinstance(guess, int)}
        is_shifted = 0 in predicted and len(self.classes) - 1 not in predicted
        if is_shifted and not any(row[self.name] == 0 for row in self.rows.values()):
            yield (
                f"The predictions of `{self.name}` include {quoted(self.classes[0])}, which no "
                f"case of the build has, and never include {quoted(self.classes[-1])}. If the "
                "model counts the grades from 0, add 1 to each prediction."
            )

    def named_class(self, cell: Cell) -> int:
        if value_key(cell.text) in self.class_keys:
            return self.class_keys.index(value_key(cell.text))
        raise CellError(f"{cell}, which is none of {', '.join(self.classes)}")

    def any_class(self, cell: Cell) -> float:
        """Return the class with this name, or else with this number."""
        if value_key(cell.text) in self.class_keys:
            return self.named_class(cell)
        numbers = map(str, range(len(self.classes)))
        each = (self.declared if self.declared[1:] else (), self.classes, numbers)
        meanings = {word(name): n for names in each for n, name in enumerate(names) if word(name)}
        return cell.choice(meanings)

    def of_each_class(self, numbers: Sequence[float]) -> float | None:
        """Return the prediction from a number for each class, or None if they give none."""
        likeliest = Likeliest(numbers.index(max(numbers)), numbers)
        return likeliest if numbers.count(max(numbers)) == 1 else None

    def _check_no_class_is_left(self, table: Table, titles: Sequence[str], rest: Columns) -> None:
        """Raise if the model has more classes than the build, as a small test set may have."""
        numbers = list(map(str, range(len(titles) + 1)))
        for title in (t for t in table.titles(rest) if differences([*titles, t]) == numbers):
            cause = (
                f": {quoted(title)} seems to be the probability of a further class, but "
                f"`{self.name}` has only {listing(map(quoted, self.classes), 12)}."
            )
            remedy = (
                "If the label lacks a class, list all under `classes` in the description and build "
                f"again. To ignore the column, pass {stating(self.naming(titles))}."
            )
            raise refusal("unclear-column", table.grid.where, cause, remedy)

    def _check_the_numbering(self, table: Table, choice: Choice, rest: Columns) -> None:
        """Raise if a column of names shows that the model numbers the classes in another way."""
        for index in rest if not any(map(_NUMBER.fullmatch, self.class_keys)) else ():
            names = Choice((index,), table.read(self.name, (index,), self.named_class)).values
            pairs = set(zip(choice.values, names, strict=True))
            is_one_to_one = len(pairs) == len({*names}) == len({*choice.values})
            if is_one_to_one and None not in names and names != choice.values:
                header, title = table.titles([*choice.columns, index])
                cause = f": {quoted(header)} and {quoted(title)} number the classes differently."
                options = (stating({self.name: each}) for each in (title, header))
                remedy = f"To choose, pass {' or '.join(options)}. {self.hint}"
                raise refusal("unclear-column", table.grid.where, cause, remedy)

    def _numbered(self, cell: Cell) -> int:
        return cell.choice({str(n): n for n in range(len(self.classes))})

    def _each_class(self, *cells: Cell) -> float:
        if (guess := self.of_each_class([cell.number() for cell in cells])) is None:
            found = ", ".join(map(str, cells))
            raise CellError(f"{found}, but they must be {self.each_class_rule}")
        return guess

    def parser_of(self, table: Table, columns: Columns) -> Callable[[Cell], float]:
        """Return the parser for a column of classes. A `1` may be a class's name or its number."""
        if not self.has_numbers_for_names:
            return self.any_class
        if self.submits_names and columns[0] in table.columns_titled(self.declared):
            return self.named_class
        fitting = {}
        for parse in (self.named_class, self._numbered):
            choice = Choice(columns, table.read(self.name, columns, parse))
            if all(r.problem is None or r.problem.code == "no-value" for r in choice.readings):
                fitting[tuple(choice.values)] = parse
        if len(fitting) == 1 or (len(self.classes) == 2 and not fitting):
            return next(iter(fitting.values()), Cell.number)
        (header,), names = table.titles(columns), listing(map(quoted, self.classes))
        raise refusal(
            "names-or-numbers",
            table.grid.where,
            f": it is not clear whether {quoted(header)} holds the names of the classes ({names}) "
            f"or their numbers (0 to {len(self.classes) - 1}).",
            f"For names, pass {stating({self.by_name: header})}. For numbers, pass "
            f"{stating({self.by_number: header})}.",
        )
