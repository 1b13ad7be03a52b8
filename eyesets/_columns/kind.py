"""The questions that the commands ask of every kind of column, with the usual answers."""

import math
import re
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from eyesets._columns.batch import Batch
from eyesets._columns.column import Column
from eyesets._columns.names import NAME_OF_ROLE, Role
from eyesets._errors import Problem, UsageError
from eyesets._types import XY, Pixels, Row, Size

Columns = Mapping[str, Column]
Counted = tuple[str, str, int | None]
"""A count's title, its column, and the value to count. None counts every value but null."""


@dataclass
class Case:
    """One case whose files have been read, as `FundusBuilder.complete_case` receives it.

    Changes to `values` and `masks` go into the case's row.
    """

    id: str
    """The case's id."""
    split: str
    """The case's split: `train`, `validation` or `test`."""
    path: str
    """The photograph's path. It starts with the name of the source folder or archive."""
    size: Size
    """The photograph's width and height, in pixels."""
    values: dict[str, Any]
    """The values that the source gives, by column name. You may set a point as one (x, y)."""
    masks: MutableMapping[str, Pixels | None]
    """The masks by column name, as arrays with 255 inside the structure and 0 outside.

    None means that the eye has no such structure. A mask that is not a key is unknown.
    """
    warnings: list[str] = field(default_factory=list)
    """Warnings about this case, each without a final full stop.

    The build prints each text once, followed by the ids of all cases that have it.
    """
    volume_shape: tuple[int, int, int] | None = None
    """The number, height and width of the B-scans, or None if none were read."""


@dataclass
class Scene:
    """A photograph with its masks and points. `resize` and `augment` move it; `show` draws it."""

    size: Size
    photograph: Any = None
    masks: dict[str, Pixels | None] = field(default_factory=dict)
    """Each mask as an array of 0 and 255, or None if it is null."""
    points: dict[str, XY | None] = field(default_factory=dict)
    """Each point's position, or None if a move has lost the point."""
    bits: int | None = None
    """The depth of a B-scan, which an array of its greys does not state."""

    def drawn_masks(self) -> dict[str, Pixels]:
        return {name: pixels for name, pixels in self.masks.items() if pixels is not None}

    def points_in_frame(self) -> dict[str, XY]:
        return {name: xy for name, xy in self.points.items() if xy and is_in_frame(xy, self.size)}


class VolumeSizes(Protocol):
    @property
    def oct_slices(self) -> int | None: ...

    @property
    def oct_size(self) -> int | None: ...


@dataclass(frozen=True)
class Kind:
    """One thing that a row holds, such as a mask. It may fill several columns.

    By default it is stored as the builder gives it, and no resizing or augmentation changes it.
    """

    name: str

    ROLE: ClassVar[Role]
    DTYPES: ClassVar[tuple[str, ...]]
    """The types that a column with this role may have."""
    TAKES_A_VALUE: ClassVar[bool] = True
    """False if it comes from a file, or is computed."""

    @classmethod
    def among(cls, columns: Columns) -> Iterator[Self]:
        """Yield each thing of this kind that the columns hold."""
        return (cls(name) for name, column in columns.items() if column.role is cls.ROLE)

    @classmethod
    def is_in(cls, name: str, rows: Sequence[Mapping[str, Any]]) -> bool:
        """Return whether a column of bare rows, whose name fits the role, is of this kind."""
        return True

    @classmethod
    def declaration_faults(cls, column: Column, columns: Columns) -> Iterator[str]:
        """Yield a sentence for each mistake in the declaration of a column with this role."""
        start, pattern = f"`{column.name}` is the {column.role} column", NAME_OF_ROLE[column.role]
        if not re.fullmatch(pattern, column.name):
            example = f"{column.name}_{column.role}"
            hint = f" Use a name such as `{example}`." * bool(re.fullmatch(pattern, example))
            yield f"{start}, so its name must match the regular expression {pattern}.{hint}"
        if column.dtype not in cls.DTYPES:
            yield f"{start}, so its dtype must be {' or '.join(cls.DTYPES)}."

    @classmethod
    def feature(cls, column: Column) -> Any:
        import datasets  # It takes a second to import, and most commands do not need it.

        if column.dtype == "class":
            return datasets.ClassLabel(names=list(column.classes))
        return datasets.Value(column.dtype)

    @classmethod
    def type_on_card(cls, column: Column) -> str:
        return "ClassLabel" if column.dtype == "class" else column.dtype

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that a builder fills with `values={name: ...}`, in the value's order."""
        return (self.name,) if self.TAKES_A_VALUE else ()

    @property
    def names(self) -> tuple[str, ...]:
        """All the columns that this thing fills."""
        return self.inputs or (self.name,)

    def parts(self, value: Any, id: str) -> Row:
        """Divide the value that a builder gives for the case `id` among the `inputs`."""
        if value is None or len(self.inputs) == 1:
            return dict.fromkeys(self.inputs, value)
        if len(parts := np.ravel(np.array(value, object))) != len(self.inputs):
            wanted = f"({', '.join(self.inputs)})"
            raise UsageError(f"The builder's `{self.name}` for {id} is not {wanted}.")
        return dict(zip(self.inputs, parts, strict=True))

    def counts(self) -> Iterator[Counted]:
        """Yield what the card counts, in a dataset without published counts."""
        return iter(())

    def stored(self, row: Row, case: Case) -> Row:
        """Return the values that a build computes or corrects. `row` has the builder's values."""
        return {}

    def faults(self, row: Row, scene: Scene) -> Iterator[Problem]:
        """Yield what `verify` finds wrong in a stored row. Masks put their pixels in the scene."""
        return iter(())

    def add_to_scene(self, row: Mapping[str, Any], scene: Scene) -> None:
        """Add what has to move with the photograph."""

    def moved(self, row: Mapping[str, Any], scene: Scene) -> Row:
        """Return the values that have changed, now that the row's scene was moved."""
        return {}

    def resized(self, row: Row, scene: Scene, sizes: VolumeSizes) -> Row:
        """Return the values that have changed, in the form that a shard stores."""
        return self.moved(row, scene)

    def add_to_batch(self, batch: Batch) -> None:
        """Add an array for each of `names`, and the flags that say which values are known."""
        raise NotImplementedError


def is_in_frame(point: XY, size: Size) -> bool:
    """Return whether the point is in the picture, which starts at -0.5: 0 is a pixel's centre."""
    return all(-0.5 <= value < side for value, side in zip(point, size, strict=True))


def fault(code: str, column: str, cause: str) -> Problem:
    """Return a fault in one column of a row. The message about the whole row gives the remedy."""
    return Problem(code, f"`{column}`", cause, "")


def miscalculated(row: Row, name: str, measured: float | None) -> Iterator[Problem]:
    """Yield a fault if a stored number is not the one that the masks give."""
    stored = row[name]
    is_close = math.isclose(stored or 0, measured or 0, rel_tol=1e-6)
    if (stored is None) != (measured is None) or not is_close:
        yield fault("bad-value", name, f"is {stored}, but the masks give {measured}")
