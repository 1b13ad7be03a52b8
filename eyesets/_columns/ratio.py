"""The ratio of two masks' heights, such as the vertical cup-to-disc ratio."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from eyesets._arguments import as_scalar
from eyesets._columns.batch import Batch
from eyesets._columns.column import Column
from eyesets._columns.kind import Case, Columns, Kind, Scene, miscalculated
from eyesets._columns.mask import band_in
from eyesets._columns.names import flag_of, ratio_of, target
from eyesets._errors import Problem
from eyesets._types import Row


def ratio_column(inner: str, outer: str) -> Column:
    part, whole = target(inner), target(outer)
    meaning = (
        f"Vertical {part}-to-{whole} ratio: the {part}'s tallest column of pixels divided by the "
        f"{whole}'s"
    )
    name = ratio_of(inner, outer)
    return Column(name, "float32", meaning, nullable=True, height_ratio=(inner, outer))


@dataclass(frozen=True)
class Ratio(Kind):
    """A ratio is null if either mask is unknown, or if the outer mask is absent."""

    column: Column
    masks: tuple[str, str]

    TAKES_A_VALUE = False

    @classmethod
    def among(cls, columns: Columns) -> Iterator[Self]:
        return (cls(name, c, c.height_ratio) for name, c in columns.items() if c.height_ratio)

    def stored(self, row: Row, case: Case) -> Row:
        drawn = {name: band.pixels for name in self.masks if (band := band_in(case, name))}
        is_known = set(self.masks) <= case.masks.keys()
        return {self.name: self.column.measure(drawn) if is_known else None}

    def faults(self, row: Row, scene: Scene) -> Iterator[Problem]:
        is_known = all(row[flag_of(mask)] is not None for mask in self.masks)
        measured = self.column.measure(scene.drawn_masks()) if is_known else None
        return miscalculated(row, self.name, measured)

    def moved(self, row: Mapping[str, Any], scene: Scene) -> Row:
        needed = (row[self.name], *(row.get(flag_of(mask), True) for mask in self.masks))
        if None in map(as_scalar, needed) or not set(self.masks) <= row.keys():
            return {}
        return {self.name: self.column.measure(scene.drawn_masks())}

    def add_to_batch(self, batch: Batch) -> None:
        batch.stack(self.name, "float32")
        batch.valid[self.name] = batch.known(self.name)
