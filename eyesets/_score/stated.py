"""`--column NAME=HEADER`, with which a user states what a column of predictions holds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, Self

from eyesets._arguments import named_values
from eyesets._columns.column import Column
from eyesets._columns.names import subject_of
from eyesets._columns.schema import Schema
from eyesets._errors import UsageError, option, refusal
from eyesets._score.labels import (
    CLASS_NAME,
    CLASS_NUMBER,
    by_name,
    by_number,
    class_or_risk,
    likeliest,
    second_probability,
)
from eyesets._score.predictions import Predictions
from eyesets._sheets.cells import Cell, CellError, point, word
from eyesets._sheets.format import StatedAnnotation, header_key
from eyesets._text import listing, printable, quoted

ColumnOption = str | Sequence[str] | Mapping[str, str] | None
RISK, CONFIDENCE = "risk", "confidence"


@dataclass(frozen=True)
class Stated:
    columns: Schema
    pairs: Sequence[tuple[str, str]]
    """Each NAME, in its standard spelling, with its HEADER. A NAME may occur several times."""

    @classmethod
    def of(cls, columns: Schema, given: ColumnOption) -> Self:
        names, pairs = _names(columns), []
        for name, header in named_values("column", given, "NAME=HEADER"):
            if word(name) not in names:
                raise UsageError(
                    f"{option('column', ...)} names {quoted(name)}, which a sheet cannot predict "
                    "for this build. Choose from: "
                    f"{listing(dict.fromkeys(names.values()), 30)}."
                )
            pairs.append((names[word(name)], str(header)))
        return cls(columns, pairs)

    def headers(self, *names: str) -> tuple[str, ...]:
        return tuple(header for name, header in self.pairs if name in names)

    def ways(self, is_a_risk: Callable[[Column], bool]) -> Iterator[StatedAnnotation]:
        """Yield a way to read each label and point whose headers the user has named."""
        for label in self.columns.labels:
            yield from self._label_ways(label, is_a_risk(label))
        for place in self.columns.points:
            if self.headers(place.x, place.y):
                cells = tuple(self.headers(axis) or (axis,) for axis in (place.x, place.y))
                yield StatedAnnotation(place.name, cells, point)

    def check_all_were_read(self, entries: Sequence[Predictions]) -> None:
        """Raise if a named header was not read from any sheet.

        One model's sheet is enough, since each model may have different headers.
        """
        read = {header_key(title) for entry in entries for title in entry.read_titles}
        for name, header in self.pairs:
            if header_key(header) not in read and set(map(header_key, header.split(","))) - read:
                titles = dict.fromkeys(title for entry in entries for title in entry.titles)
                found = f"The headers are {listing(map(quoted, titles), 30)}." if titles else ""
                cause = f"No sheet gives `{name}` under the header {quoted(header)}."
                remedy = f"Correct {option('column', ...)}, or leave it out. {found}"
                raise refusal("no-column", "", cause, remedy.strip())

    def _label_ways(self, label: Column, is_risk: bool) -> Iterator[StatedAnnotation]:
        prefix = self.columns.prefix(label)
        parsers: dict[str, Callable[[Cell], Any]] = {
            label.name: partial(class_or_risk, label, is_risk),
            prefix + CLASS_NAME: partial(by_name, label),
            prefix + CLASS_NUMBER: partial(by_number, label),
        }
        if is_risk and (confidences := self.headers(prefix + CONFIDENCE)):
            if not self.headers(*parsers):
                raise UsageError(
                    f"A {CONFIDENCE} needs the predicted class too. Name its column with "
                    f"{option('column', f'{label.name}=HEADER')}."
                )
            for name, parse in parsers.items():
                for cells in product(self.headers(name), confidences):
                    read = partial(_risk_from_confidence, parse)
                    yield StatedAnnotation(label.name, tuple(zip(cells)), read)
            return
        parsers |= {prefix + RISK: Cell.number} if is_risk else {}
        for name, parse in parsers.items():
            if headers := self.headers(name):
                yield StatedAnnotation(label.name, (headers,), parse)
        for header in self.headers(label.name):
            if len(parts := header.split(",")) == len(label.classes):
                read_all = second_probability if is_risk else likeliest
                yield StatedAnnotation(label.name, tuple(zip(parts)), read_all)


def stating(headers: Mapping[str, str]) -> str:
    """Return the `--column` option that names these headers, for use in an error message."""
    return option("column", [f"{name}={printable(header)}" for name, header in headers.items()])


def _names(columns: Schema) -> dict[str, str]:
    """Return a dict from each accepted spelling of a NAME to its standard spelling."""
    names = dict.fromkeys(("id", "file_name", columns.id), columns.id)
    for label in columns.labels:
        kinds = (CLASS_NAME, CLASS_NUMBER, *((RISK, CONFIDENCE) if len(label.classes) == 2 else ()))
        sole = () if columns.labels[1:] else ("label",)
        spellings = (label.header or label.name, *sole, subject_of(label.name), label.name)
        names |= dict.fromkeys(spellings, label.name)
        names |= {columns.prefix(label) + kind: columns.prefix(label) + kind for kind in kinds}
    names |= {axis: axis for place in columns.points for axis in (place.x, place.y)}
    return {word(spelling): name for spelling, name in names.items()}


def _risk_from_confidence(parse: Callable[[Cell], Any], guess: Cell, confidence: Cell) -> float:
    predicted, chance = parse(guess), confidence.number()
    if predicted not in (0, 1):
        raise CellError(f"{guess}, which is not clearly one class")
    if not 0 <= chance <= 1:
        raise CellError(f"{confidence}, but a confidence is a probability from 0 to 1")
    return chance if predicted else 1 - chance
