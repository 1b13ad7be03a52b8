"""A label: the class of a case, which a model is to predict."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from eyesets._columns.batch import Batch
from eyesets._columns.column import Column
from eyesets._columns.kind import Columns, Counted, Kind, Scene, fault
from eyesets._columns.names import Role
from eyesets._errors import Problem
from eyesets._types import Row

NO_AND_YES = ("no", "yes")
_UNKNOWN = -100  # PyTorch's cross-entropy ignores this label by default.
_MOST_CLASSES_COUNTED = 20


@dataclass(frozen=True)
class Label(Kind):
    column: Column

    ROLE, DTYPES = Role.LABEL, ("class", "int8", "int16", "int32", "int64")

    @classmethod
    def among(cls, columns: Columns) -> Iterator[Self]:
        return (cls(name, c) for name, c in columns.items() if c.role is cls.ROLE)

    @classmethod
    def declaration_faults(cls, column: Column, columns: Columns) -> Iterator[str]:
        yield from super().declaration_faults(column, columns)
        if not (name := column.observer_of):
            return
        first = columns.get(name, column)
        if first.role is not cls.ROLE or first.observer_of:
            yield f"`{column.name}` refers to `{name}`, but no label to predict has that name."
        elif first.classes != column.classes:
            yield (
                f"`{column.name}` is a second observer's `{name}`, so it needs the same classes: "
                f"{first.classes}."
            )

    def counts(self) -> Iterator[Counted]:
        for number, name in enumerate(self.column.classes[:_MOST_CLASSES_COUNTED]):
            yield f"{self.name} {number}" + f": {name}" * (name != str(number)), self.name, number

    def faults(self, row: Row, scene: Scene) -> Iterator[Problem]:
        if (value := row[self.name]) not in (None, *range(len(self.column.classes))):
            yield fault("unknown-class", self.name, f"is {value}, but no class has that number")

    def add_to_batch(self, batch: Batch) -> None:
        known = batch.known(self.name)
        dtype = self.column.dtype if any(known) else "int64"
        # A list holds the probability of each class.
        array = batch.stack(self.name, dtype, _UNKNOWN, takes_lists=True)
        if array is not None and (not all(known) or batch.is_of_a_build or array.dtype == np.int64):
            batch.valid[self.name] = known


def yes_or_no(name: str, meaning: str) -> Column:
    """Return the column of a label that is 1 for yes, 0 for no, and null if that is unknown.

    Args:
        name: The column's name, which ends in `_label`.
        meaning: What 1 stands for, such as `a macular hole`.

    Examples:
        >>> from eyesets.builder import yes_or_no
        >>> yes_or_no("hole_label", "a macular hole").meaning
        '1 for a macular hole, otherwise 0'
    """
    text = f"1 for {meaning}, otherwise 0"
    return Column(name, "int32", text, Role.LABEL, nullable=True, classes=NO_AND_YES)
