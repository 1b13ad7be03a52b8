"""The task of predicting a point, such as the fovea."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from eyesets._arguments import finite_numbers
from eyesets._columns.kind import is_in_frame
from eyesets._columns.point import Point
from eyesets._columns.schema import Schema
from eyesets._console import log
from eyesets._schema.challenge import Challenge
from eyesets._score.frames import Frame
from eyesets._score.metrics import mean
from eyesets._score.predictions import Predictions
from eyesets._score.stated import Stated
from eyesets._score.task import (
    CaseResult,
    Form,
    Metric,
    Metrics,
    SheetTask,
    differences,
    having,
    marked,
)
from eyesets._score.thresholds import OperatingPoint
from eyesets._sheets import cells
from eyesets._types import Row

# The median ratio of predicted to true coordinates normally lies in this range. A model's errors
# scatter in all directions, but coordinates from another image size are all scaled alike.
_USUAL_SCALE = 0.8, 1.25


class PointTask(SheetTask):
    def __init__(
        self, point: Point, schema: Schema, challenge: Challenge, rows: Mapping[str, Row]
    ) -> None:
        self.point, self.name, self.truth, self.needs = point, point.name, point.x, (point.name,)
        self.columns, self.keys = (point.x, point.y), (point.name, point.x, point.y)
        self.distance = f"{point.name}_distance"
        self.is_relative = point.name in challenge.relative_points
        self._submitted = [(challenge.headers_of(c) or [c])[0] for c in self.columns]
        self._is_alone, self._rows, self._noun = len(schema.points) == 1, rows, schema.noun

    @property
    def hint(self) -> str:
        return "x counts pixels from the left, and y from the top."

    def from_dict(self, values: Mapping[str, Any], where: str) -> Any:
        value = values.get(self.name, tuple(map(values.get, self.columns)))
        if self.name in values and values.keys() & self.columns:
            raise self.unfit(value, where, f"(x, y) or as {' and '.join(self.columns)}, not both")
        if len(numbers := finite_numbers(value) or ()) != 2:
            raise self.unfit(value, where, "(x, y)")
        return tuple(numbers)

    def named_forms(self, stated: Stated) -> Iterator[Form]:
        if stated.headers(*self.columns):
            yield Form(tuple(stated.headers(axis) or (axis,) for axis in self.columns), cells.point)

    def shown_forms(self) -> Iterator[Form]:
        names = [
            (own, column, *[axis] * self._is_alone)
            for own, column, axis in zip(self._submitted, self.columns, "xy", strict=True)
        ]
        yield Form(tuple(marked("pred", each) for each in names), cells.point)
        yield Form(tuple(names), cells.point, is_vague=True)

    def open_forms(self) -> Iterator[Form]:
        yield Form(((), ()), cells.point)

    def naming(self, titles: Sequence[str]) -> dict[str, str]:
        is_y_first = differences(titles)[0] in ("y", "row")
        return dict(zip(self.columns, titles[::-1] if is_y_first else titles, strict=True))

    def equals_truth(self, id: str, value: Any) -> bool | None:
        truth = self.point.shown_in(self._rows[id])
        return None if truth is None else math.dist(value, truth) < 0.01

    def written(self, given: Predictions, frames: Mapping[str, Frame]) -> Row:
        pairs = [(given.tasks[self.name][id], frame) for id, frame in frames.items()]
        if 2 * sum(is_in_frame(point, frame.seen) for point, frame in pairs) < len(pairs):
            log.warning(
                "Most predicted %ss lie outside their %ss. Check that they are in the "
                "pixels of the folder that you named.",
                *(self.name, self._noun),
            )
        axes = zip(*(frame.native_point(point) for point, frame in pairs), strict=True)
        return dict(zip(self._submitted, axes, strict=True))

    def compare(self, case: CaseResult, row: Row, given: Predictions) -> None:
        if (guess := given.point(case.id, self.name, case.frame)) is None:
            return
        distance = None
        if truth := self.point.shown_in(row):
            width, height = case.frame.native if self.is_relative else (1, 1)
            distance = math.hypot((guess[0] - truth[0]) / width, (guess[1] - truth[1]) / height)
        case.values |= {f"{column}_true": row[column] for column in self.columns}
        case.values |= {f"{c}_pred": value for c, value in zip(self.columns, guess, strict=True)}
        case.values[self.distance] = distance
        if case.pixel:
            in_mm = truth and math.hypot(*np.subtract(guess, truth) * case.pixel)
            case.values[f"{self.distance}_mm"] = in_mm

    def metrics(self, cases: Sequence[CaseResult], point: OperatingPoint) -> Iterator[Metric]:
        why_not = f"has no scored case with a `{self.name}`"
        yield Metric(self.distance, mean, (self.distance,), why_not)
        yield Metric(f"{self.distance}_mm", mean, (f"{self.distance}_mm",))

    def warnings(
        self, cases: Sequence[CaseResult], found: Metrics, given: Predictions
    ) -> Iterator[str]:
        _, places = having(cases, [f"{c}_{end}" for end in ("pred", "true") for c in self.columns])
        scales = [each[:2] / each[2:] for each in places if any(each[:2]) and min(each[2:]) > 0]
        x, y = np.median(scales or [(1, 1)], axis=0)
        if max(x, y) < _USUAL_SCALE[0] or min(x, y) > _USUAL_SCALE[1]:
            yield (
                f"The predicted {self.name}s lie at about {x:.2g} times the true x and {y:.2g} "
                f"times the true y, as if they were predicted on {self._noun}s of another size. "
                f"Give them in the pixels of this build's {self._noun}s, or score against the "
                "folder that the model saw. For a submission, name its zip and not an unpacked "
                "copy."
            )
