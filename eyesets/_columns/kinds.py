"""Lists the kinds of column, and finds the things that a list of columns holds."""

from collections.abc import Iterable, Mapping
from typing import Any

from eyesets._columns.column import Column
from eyesets._columns.kind import Kind, Scene
from eyesets._columns.label import Label
from eyesets._columns.mask import Mask
from eyesets._columns.picture import Picture
from eyesets._columns.point import Point
from eyesets._columns.ratio import Ratio
from eyesets._columns.value import Value
from eyesets._columns.volume import Volume
from eyesets._types import Size

KINDS: tuple[type[Kind], ...] = (Picture, Volume, Label, Mask, Point)
"""The kinds that have a role. Any other column is a ratio of masks, or a plain value."""


def kind_of(column: Column) -> type[Kind]:
    return next((kind for kind in KINDS if kind.ROLE is column.role), Value)


def kinds_of(declared: Iterable[Column]) -> tuple[Kind, ...]:
    """Return the things that the columns hold. A ratio comes after the masks that it measures."""
    columns = {column.name: column for column in declared}
    found = [thing for kind in KINDS for thing in kind.among(columns)]
    found += Ratio.among(columns)
    taken = {name for thing in found for name in thing.names}
    return *found, *Value.among({name: c for name, c in columns.items() if name not in taken})


def scene_of(row: Mapping[str, Any], kinds: Iterable[Kind], size: Size) -> Scene:
    scene = Scene(size)
    for kind in kinds:
        kind.add_to_scene(row, scene)
    return scene
