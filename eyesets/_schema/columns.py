"""Columns, declared once. Features, cards, checks, resizing and scoring follow from the roles."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

Row = dict[str, Any]
"""Values by column name. Pictures are encoded bytes, and a volume is a list of them."""

Pixels = NDArray[np.uint8]
Masks = Mapping[str, Pixels]
Size = tuple[int, int]

UNLABELLED = "unlabelled"


class Role(Enum):
    ID = auto()
    PHOTOGRAPH = auto()
    VOLUME = auto()
    MASK = auto()
    LABEL = auto()
    MEASURE = auto()
    """Computed from the masks by the column's `measure`."""
    TRAIT = auto()
    """Says how a sample was taken or named, so it ought not to predict the label."""
    OTHER = auto()


@dataclass(frozen=True)
class Column:
    name: str
    dtype: str
    """A scalar Arrow type, or `image`, `images` or `class`."""
    meaning: str
    role: Role = Role.OTHER
    nullable: bool = False
    classes: tuple[str, ...] = ()
    """For a label, the name of each value."""
    measure: Callable[[Masks], float | None] | None = None

    def class_name(self, value: int | None) -> str:
        return UNLABELLED if value is None else self.classes[value]


def target(mask: str) -> str:
    return mask.removesuffix("_mask")


def flag_of(mask: str) -> str:
    return f"has_{mask}"


def fraction_of(mask: str) -> str:
    return f"{target(mask)}_fraction"


def mask_columns(**meanings: str) -> list[Column]:
    """The masks, then a flag for each."""
    flag = "Whether `{}` is there; null where the source has no such masks for the split"
    return [
        *(Column(name, "image", text, Role.MASK, nullable=True) for name, text in meanings.items()),
        *(Column(flag_of(name), "bool", flag.format(name), nullable=True) for name in meanings),
    ]


def fraction_columns(*masks: str) -> list[Column]:
    meaning = "Share of the whole frame that `{}` covers; null with the mask"
    return [Column(fraction_of(m), "float32", meaning.format(m), nullable=True) for m in masks]


FOVEA_COLUMNS = (
    Column("fovea_x", "float32", "Pixels from the left; 0 if the fovea is hidden", nullable=True),
    Column("fovea_y", "float32", "Pixels from the top; 0 if the fovea is hidden", nullable=True),
    Column("fovea_visible", "bool", "False exactly when the point is (0, 0)", nullable=True),
)
SIZE_COLUMNS = (
    Column("width", "int32", "Width of the photograph and of its masks"),
    Column("height", "int32", "Height of the photograph and of its masks"),
)
TRANSFORM_COLUMNS = (
    Column("crop_x", "int32", "Left edge of the square that was kept, in native pixels"),
    Column("crop_y", "int32", "Top edge of that square; negative where it was padded"),
    Column("crop_size", "int32", "Side of that square, in native pixels"),
    Column("native_width", "int32", "Width of the photograph before resizing"),
    Column("native_height", "int32", "Height of the photograph before resizing"),
    Column("native_sha256", "string", "SHA-256 of the photograph before resizing"),
)


class Columns:
    """An ordered set of columns, looked up by role."""

    def __init__(self, *columns: Column) -> None:
        self._columns = columns
        (self.id,) = self.names(Role.ID)
        (self.photograph,) = self.names(Role.PHOTOGRAPH)
        (self.label,) = (column for column in columns if column.role is Role.LABEL)
        self.volume = next(iter(self.names(Role.VOLUME)), None)
        self.masks = self.names(Role.MASK)

    def __iter__(self) -> Iterator[Column]:
        return iter(self._columns)

    def names(self, *roles: Role) -> tuple[str, ...]:
        return tuple(column.name for column in self if column.role in roles)

    def without_volume(self) -> "Columns":
        return Columns(*(column for column in self if column.role is not Role.VOLUME))

    def volume_bytes(self, row: Row) -> int:
        return sum(map(len, row.get(self.volume) or ())) if self.volume else 0

    def scalars(self, row: Row) -> Row:
        """The row with True in place of each picture, which is cheap to keep."""
        pictures = self.names(Role.PHOTOGRAPH, Role.VOLUME, Role.MASK)
        return row | {name: True for name in pictures if row.get(name) is not None}

    def measured(self, masks: Masks, flags: Row) -> Row:
        """The fractions and measures that follow from the masks that are there."""
        values: Row = {fraction_of(name): None for name in self.masks}
        for name, pixels in masks.items():
            values[fraction_of(name)] = int(np.count_nonzero(pixels)) / pixels.size
        known = all(flags.get(flag_of(name)) is not None for name in self.masks)
        return values | {c.name: c.measure(masks) if known else None for c in self if c.measure}
