"""A point, such as the fovea, in pixels of the photograph. 0 is the centre of the first pixel."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

from eyesets._arguments import as_scalar
from eyesets._columns.batch import Batch
from eyesets._columns.column import Column
from eyesets._columns.kind import Case, Columns, Counted, Kind, Scene, fault, is_in_frame
from eyesets._columns.names import Role, point_names
from eyesets._errors import Problem, UsageError
from eyesets._types import XY, Row


def point_columns(*names: str, can_hide: bool = False) -> list[Column]:
    """Declare the columns `NAME_x` and `NAME_y` for each point, in pixels.

    Args:
        *names: The names of the points, such as `"disc"` and `"fovea"`.
        can_hide: Whether (0, 0) means that the point is not visible. This adds the column
            `NAME_visible`.

    Returns:
        The columns. Put a `*` before the list in a `Schema`.

    Examples:
        >>> from eyesets.builder import point_columns
        >>> [column.name for column in point_columns("fovea", can_hide=True)]
        ['fovea_x', 'fovea_y', 'fovea_visible']
    """
    columns = []
    for point in map(Point, names):
        hidden = f"; 0 if the {point.name} is hidden" if can_hide else ""
        columns += [
            Column(point.x, "float32", f"Pixels from the left{hidden}", Role.POINT, nullable=True),
            Column(point.y, "float32", f"Pixels from the top{hidden}", Role.POINT, nullable=True),
        ]
        if can_hide:
            meaning = "False if the point is hidden, which is stored as (0, 0)"
            columns.append(Column(point.visible, "bool", meaning, Role.POINT, nullable=True))
    return columns


@dataclass(frozen=True)
class Point(Kind):
    can_hide: bool = False
    """Whether it has a `NAME_visible` column, which is False where the point is (0, 0)."""

    ROLE, DTYPES = Role.POINT, ("float32", "float64", "int32", "int64", "bool")

    @classmethod
    def among(cls, columns: Columns) -> Iterator[Self]:
        found = [name for name, column in columns.items() if column.role is cls.ROLE]
        return (cls(name, cls(name).visible in found) for name in point_names(found))

    @classmethod
    def is_in(cls, name: str, rows: Sequence[Mapping[str, Any]]) -> bool:
        return all(isinstance(as_scalar(row.get(name)), Real | None) for row in rows)

    @property
    def x(self) -> str:
        return f"{self.name}_x"

    @property
    def y(self) -> str:
        return f"{self.name}_y"

    @property
    def visible(self) -> str:
        return f"{self.name}_visible"

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.x, self.y

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.inputs, self.visible) if self.can_hide else self.inputs

    def shown_in(self, row: Mapping[str, Any]) -> XY | None:
        """Return the point's (x, y) in the row, or None if it is unknown or hidden."""
        x, y = as_scalar(row.get(self.x)), as_scalar(row.get(self.y))
        is_hidden = self.can_hide and ((x, y) == (0, 0) or as_scalar(row.get(self.visible)) == 0)
        return None if x is None or y is None or is_hidden else (x, y)

    def counts(self) -> Iterator[Counted]:
        yield f"{self.name} points", self.names[-1 if self.can_hide else 0], self.can_hide or None

    def stored(self, row: Row, case: Case) -> Row:
        x, y = as_scalar(row[self.x]), as_scalar(row[self.y])  # pandas has NaN for an empty cell.
        if (x, y) == (None, None):
            return dict.fromkeys(self.names)
        if not (isinstance(x, Real) and isinstance(y, Real) and math.isfinite(float(x) + float(y))):
            raise UsageError(f"The builder's `{self.name}` for {case.id} is not two numbers.")
        x, y = float(x), float(y)
        if not (0 <= x < case.size[0] and 0 <= y < case.size[1]):
            case.warnings.append(f"The {self.name} lies outside the photograph")
        elif max(x, y) <= 1 and not (self.can_hide and (x, y) == (0, 0)):
            case.warnings.append(
                f"The {self.name} lies within the first pixel, so its coordinates may be fractions "
                "of the width and height instead of pixels"
            )
        return dict(zip(self.names, (x, y, (x, y) != (0, 0)), strict=False))

    def faults(self, row: Row, scene: Scene) -> Iterator[Problem]:
        place = row[self.x], row[self.y]
        is_known = None not in place and all(map(math.isfinite, place))
        if not is_known and place != (None, None):
            cause = f"is {place}, which is not two finite numbers"
            yield Problem("bad-value", f"the {self.name}", cause, "")
        elif self.can_hide and row[self.visible] != (place != (0, 0) if is_known else None):
            cause = f"is {row[self.visible]}, but the {self.name} is {place}"
            yield fault("bad-value", self.visible, cause)

    def add_to_scene(self, row: Mapping[str, Any], scene: Scene) -> None:
        if place := self.shown_in(row):
            scene.points[self.name] = place

    def moved(self, row: Mapping[str, Any], scene: Scene) -> Row:
        if place := scene.points.get(self.name):
            return dict(zip(self.inputs, place, strict=True))
        stays_hidden = not any(as_scalar(row[name]) for name in self.inputs)
        return {} if stays_hidden and self.name not in scene.points else dict.fromkeys(self.names)

    def add_to_batch(self, batch: Batch) -> None:
        for name, dtype in zip(self.names, ("float32", "float32", "bool"), strict=False):
            batch.stack(name, dtype)
        batch.valid[self.name] = [
            place is not None and (frame is None or is_in_frame(place, frame))
            for place, frame in zip(map(self.shown_in, batch.rows), batch.frames, strict=True)
        ]
