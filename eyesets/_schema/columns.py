"""Schema, declared once. Features, cards, checks, resizing and scoring follow from the roles."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eyesets._errors import UsageError

Row = dict[str, Any]
"""Values by column name. Pictures are encoded bytes, and a volume is a list of them."""

Pixels = NDArray[np.uint8]
MaskPixels = Mapping[str, Pixels]
Size = tuple[int, int]

PHOTOGRAPH_FORMATS = ["JPEG", "PNG", "TIFF"]
PHOTOGRAPH_MODES = ("RGB", "RGBA", "L", "LA", "P")
"""Those that load as RGB without being clipped."""
UNLABELLED = "unlabelled"
PATIENT = "patient_id"
MASK_FOREGROUND = "mask_foreground"
"""A column of a user's sheet, for masks whose corners do not show their background."""
UNKNOWN_FOVEA: Row = {"fovea_x": None, "fovea_y": None, "fovea_visible": None}
SPLITS = ("train", "validation", "test")

IdRanges = Mapping[str, Sequence[tuple[str, str]]]
"""By split, the first and last id of each run. Empty where an id does not decide its split."""


class Role(StrEnum):
    ID = auto()
    PHOTOGRAPH = auto()
    VOLUME = auto()
    MASK = auto()
    LABEL = auto()
    TRAIT = auto()
    """Says how a case was photographed or named, so it ought not to predict the label."""
    OTHER = auto()


# Helpers such as `collate` get bare rows, and have only the names to go by.
NAME_OF_ROLE = {
    Role.ID: r"(?:\w+_)?id",
    Role.PHOTOGRAPH: r"image",
    Role.VOLUME: r"oct|(?:\w+_)?volume",
    Role.MASK: r"(?!has_)\w+_mask",
    Role.LABEL: r"(?:\w+_)?(?:label|grade)",
}
_TYPES_OF_ROLE = {
    Role.ID: ("string",),
    Role.PHOTOGRAPH: ("image",),
    Role.VOLUME: ("images",),
    Role.MASK: ("image",),
    Role.LABEL: ("class", "int8", "int16", "int32", "int64"),
}


@dataclass(frozen=True)
class Column:
    name: str
    dtype: str
    """Any scalar type of `datasets.Value`, or `image`, `images` or `class`."""
    meaning: str
    role: Role = Role.OTHER
    nullable: bool = False
    classes: tuple[str, ...] = ()
    """For a label or a `class`, the name of each value."""
    height_ratio: tuple[str, str] | None = None
    """Computes it from two masks: the first one's tallest column of pixels over the second's."""
    millimetres: tuple[float, float, float] | None = None
    """A volume's size across its B-scans, in depth (which counts as assumed), and along one."""

    def __post_init__(self) -> None:
        if (name := NAME_OF_ROLE.get(self.role)) and not re.fullmatch(name, self.name):
            raise UsageError(f"`{self.name}` is the {self.role}, so its name must match {name}.")
        if (types := _TYPES_OF_ROLE.get(self.role)) and self.dtype not in types:
            raise UsageError(
                f"`{self.name}` is the {self.role}, so it must be {' or '.join(types)}."
            )
        if not types and self.dtype in ("image", "images"):
            raise UsageError(
                f"`{self.name}` holds pictures, so it needs the role of such a column."
            )
        if (self.role is Role.LABEL or self.dtype == "class") and not self.classes:
            raise UsageError(f"`{self.name}` needs the names of its classes.")

    def class_name(self, value: int | None) -> str:
        return UNLABELLED if value is None else self.classes[value]

    def measure(self, masks: MaskPixels) -> float | None:
        assert self.height_ratio
        part, whole = (_tallest_column(masks.get(name)) for name in self.height_ratio)
        return part / whole if whole else None


def drawn_rows(mask: Pixels, background: int = 0) -> slice:
    """From the first row that is not blank to the last. Most of a mask lies outside them."""
    if background in (0, 255):
        is_drawn = (mask.min(axis=1) if background else mask.max(axis=1)) != background
    else:
        is_drawn = (mask != background).any(axis=1)
    found = np.flatnonzero(is_drawn)
    return slice(int(found[0]), int(found[-1]) + 1) if found.size else slice(0, 0)


def _tallest_column(mask: Pixels | None) -> int:
    if mask is None:
        return 0
    return int(np.count_nonzero(mask[drawn_rows(mask)], axis=0).max())


def is_in_frame(point: tuple[float, float], size: Size) -> bool:
    """Whole coordinates are the middles of pixels, so the frame starts at -0.5."""
    return all(-0.5 <= value < side for value, side in zip(point, size, strict=True))


def target(mask: str) -> str:
    return mask.removesuffix("_mask")


def flag_of(mask: str) -> str:
    return f"has_{mask}"


def fraction_of(mask: str) -> str:
    return f"{target(mask)}_fraction"


def mask_columns(**meanings: str) -> list[Column]:
    """The masks, then a flag for each."""
    flag = "Whether `{}` is there; null where that is not known"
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


class Schema:
    """An ordered set of columns, looked up by role.

    The masks' flags and fractions, the fovea and the size follow by themselves, at the end. List
    them only to put them elsewhere.
    """

    def __init__(self, *columns: Column) -> None:
        self.masks = tuple(column.name for column in columns if column.role is Role.MASK)
        flags = mask_columns(**dict.fromkeys(self.masks, ""))[len(self.masks) :]
        implied = (*flags, *FOVEA_COLUMNS, *SIZE_COLUMNS, *fraction_columns(*self.masks))
        names = [column.name for column in columns]
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise UsageError(f"The column `{twice[0]}` is declared twice.")
        self._columns = (*columns, *(column for column in implied if column.name not in names))
        self.id = self._only(Role.ID).name
        self.photograph = self._only(Role.PHOTOGRAPH).name
        self.label = self._only(Role.LABEL)
        self.volume = self._only(Role.VOLUME).name if self.names(Role.VOLUME) else None
        self.ratios = tuple(column for column in columns if column.height_ratio)
        for column in self.ratios:
            if not set(column.height_ratio or ()) <= set(self.masks):
                raise UsageError(f"`{column.name}` is a ratio of masks that are not declared.")

    def _only(self, role: Role) -> Column:
        found = [column for column in self if column.role is role]
        if len(found) != 1:
            raise UsageError(f"One column must have the role {role}, but {len(found)} do.")
        first = next(c for c in self if re.fullmatch(NAME_OF_ROLE[role], c.name))
        if first is not found[0]:
            raise UsageError(
                f"`{first.name}` could be taken for the {role}. Put `{found[0].name}` first."
            )
        return first

    def __iter__(self) -> Iterator[Column]:
        return iter(self._columns)

    def names(self, *roles: Role) -> tuple[str, ...]:
        return tuple(column.name for column in self if column.role in roles)

    def without_volume(self) -> "Schema":
        return Schema(*(column for column in self if column.role is not Role.VOLUME))

    def volume_bytes(self, row: Row) -> int:
        return sum(map(len, row.get(self.volume) or ())) if self.volume else 0

    def scalars(self, row: Row) -> Row:
        """The row with True in place of each picture, which is cheap to keep."""
        pictures = self.names(Role.PHOTOGRAPH, Role.VOLUME, Role.MASK)
        return row | {name: True for name in pictures if row.get(name) is not None}

    def measured(self, masks: MaskPixels, flags: Row, frame: Size) -> Row:
        """The fractions and measures of the masks that are there, or of their drawn rows."""
        values: Row = {fraction_of(name): None for name in self.masks}
        for name, pixels in masks.items():
            values[fraction_of(name)] = int(np.count_nonzero(pixels)) / (frame[0] * frame[1])
        for column in self.ratios:
            known = all(flags.get(flag_of(name)) is not None for name in column.height_ratio or ())
            values[column.name] = column.measure(masks) if known else None
        return values


def split_of(id: str, ranges: IdRanges) -> str | None:
    for split, runs in ranges.items():
        if any(first <= id <= last and len(id) == len(first) for first, last in runs):
            return split
    return None


Columns = Schema
