"""A dataset's columns. Features, cards, checks, resizing and scoring follow from their roles."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from eyesets._errors import UsageError
from eyesets._schema.names import (
    NAME_OF_ROLE,
    NamedPoint,
    Role,
    flag_of,
    fraction_of,
    label_names,
    named_as,
    points_in,
    subject_of,
)

Row = dict[str, Any]
"""Values by column name. Pictures are encoded bytes, and a volume is a list of them."""

Pixels = NDArray[np.uint8]
MaskPixels = Mapping[str, Pixels]
Size = tuple[int, int]
XY = tuple[float, float]

UNLABELLED = "unlabelled"
MASK_FOREGROUND = "mask_foreground"
"""A column of a user's sheet, for masks whose corners do not show their background."""
SPLITS = ("train", "validation", "test")
SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}

IdRanges = Mapping[str, Sequence[tuple[str, str]]]
"""By split, the first and last id of each run. Empty where an id does not decide its split."""


_SUFFIXED = (Role.ID, Role.VOLUME, Role.MASK, Role.LABEL)
_TYPES_OF_ROLE = {
    Role.ID: ("string",),
    Role.PHOTOGRAPH: ("image",),
    Role.VOLUME: ("images",),
    Role.MASK: ("image",),
    Role.LABEL: ("class", "int8", "int16", "int32", "int64"),
    Role.POINT: ("float32", "float64", "int32", "int64", "bool"),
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
    ordered: bool | None = None
    """Whether a label's classes run from least to most. By default, those of a `grade` do."""
    within: str | None = None
    """For a mask, another mask that always includes it, as the disc includes the cup."""
    observer_of: str | None = None
    """For a mask that is no target: the target that it is a second drawing of."""
    region: bool = False
    """For a mask that is no target: the targets are scored inside it."""
    header: str | None = None
    """For the label of a user's own sheet, the header that it was read from."""

    def __post_init__(self) -> None:
        if (name := NAME_OF_ROLE.get(self.role)) and not re.fullmatch(name, self.name):
            example = f", as `{self.name}_{self.role}` does" if self.role in _SUFFIXED else ""
            raise UsageError(
                f"`{self.name}` is the {self.role}, so its name must match {name}{example}."
            )
        if (types := _TYPES_OF_ROLE.get(self.role)) and self.dtype not in types:
            raise UsageError(
                f"`{self.name}` is the {self.role}, so it must be {' or '.join(types)}."
            )
        if not types and self.is_picture:
            raise UsageError(
                f"`{self.name}` holds pictures, so it needs the role of such a column."
            )
        if (self.role is Role.LABEL or self.dtype == "class") and not self.classes:
            raise UsageError(f"`{self.name}` needs the names of its classes.")
        if not all(isinstance(name, str) for name in self.classes):
            raise UsageError(f'The classes of `{self.name}` are names, such as ("0", "1").')

    @property
    def is_picture(self) -> bool:
        return self.dtype in ("image", "images")

    @property
    def is_ordered(self) -> bool:
        return self.name.endswith("grade") if self.ordered is None else self.ordered

    def class_name(self, value: int | None) -> str:
        return UNLABELLED if value is None else self.classes[value]

    def measure(self, masks: MaskPixels) -> float | None:
        assert self.height_ratio
        part, whole = (_tallest_column(masks.get(name)) for name in self.height_ratio)
        return part / whole if whole else None


@dataclass(frozen=True)
class MaskFormat:
    """What the greys of a mask file mean."""

    columns: tuple[str, ...]
    """The masks that it holds, outermost first. Each includes the next."""
    greys: tuple[int, ...] = (255, 0)
    """Of the background, and then of what each mask adds. Black on white may also be inverted."""
    smoothed: bool = False
    """Whether its edges may hold other greys. Each then counts as the nearest of `greys`."""

    def __post_init__(self) -> None:
        if isinstance(self.columns, str) or len(set(self.greys)) != len(self.columns) + 1:
            raise UsageError(
                f"The mask format of {self.columns} needs a tuple of columns, and a grey for the "
                "background and for each of them."
            )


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


def is_in_frame(point: XY, size: Size) -> bool:
    """Whole coordinates are the middles of pixels, so the frame starts at -0.5."""
    return all(-0.5 <= value < side for value, side in zip(point, size, strict=True))


def mask_columns(
    *,
    observer_of: Mapping[str, str] | None = None,
    within: Mapping[str, str] | None = None,
    region: str | None = None,
    **meanings: str,
) -> list[Column]:
    """The masks, then a flag for each. The other arguments name masks, and are as in `Column`."""
    observer_of, within = observer_of or {}, within or {}
    if strange := {*observer_of, *within, region} - {*meanings, None}:
        raise UsageError(f"mask_columns() is given no meaning for `{strange.pop()}`.")
    masks = (
        Column(name, "image", text, Role.MASK, nullable=True) for name, text in meanings.items()
    )
    return [
        *(
            replace(
                m,
                observer_of=observer_of.get(m.name),
                within=within.get(m.name),
                region=m.name == region,
            )
            for m in masks
        ),
        *map(_flag_column, meanings),
    ]


def _flag_column(mask: str) -> Column:
    meaning = f"Whether `{mask}` is there; null where that is not known"
    return Column(flag_of(mask), "bool", meaning, nullable=True)


def fraction_columns(*masks: str) -> list[Column]:
    meaning = "Share of the whole frame that `{}` covers; null with the mask"
    return [Column(fraction_of(m), "float32", meaning.format(m), nullable=True) for m in masks]


def point_columns(*names: str, can_hide: bool = False) -> list[Column]:
    """`NAME_x` and `NAME_y` for each point. With `can_hide`, (0, 0) stands for a hidden point."""
    columns = []
    for point in map(NamedPoint, names):
        hidden = f"; 0 if the {point.name} is hidden" if can_hide else ""
        columns += [
            Column(point.x, "float32", f"Pixels from the left{hidden}", Role.POINT, nullable=True),
            Column(point.y, "float32", f"Pixels from the top{hidden}", Role.POINT, nullable=True),
        ]
        if can_hide:
            meaning = "False exactly when the point is (0, 0)"
            columns.append(Column(point.visible, "bool", meaning, Role.POINT, nullable=True))
    return columns


_FIRST_COLUMNS = (
    Column("image_id", "string", "The file's stem", Role.ID),
    Column(
        "image", "image", "The file itself, or a PNG of its pixels, unless resized", Role.PHOTOGRAPH
    ),
)
FOVEA_COLUMNS = tuple(point_columns("fovea", can_hide=True))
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

    `image_id` and `image` come first by themselves. The masks' flags, the size and the masks'
    fractions follow at the end. List any of these only to rename, describe or move it.
    """

    _ALWAYS: tuple[Column, ...] = ()

    def __init__(self, *columns: Column) -> None:
        if not all(isinstance(column, Column) for column in columns):
            raise UsageError("A schema takes columns. Write a * before a list of them.")
        names, roles = [c.name for c in columns], [c.role for c in columns]
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise UsageError(f"The column `{twice[0]}` is declared twice.")
        masks = [column for column in columns if column.role is Role.MASK]
        self.masks = tuple(mask.name for mask in masks)
        flags = map(_flag_column, self.masks)
        implied = (*flags, *self._ALWAYS, *SIZE_COLUMNS, *fraction_columns(*self.masks))
        fovea = [column.name for column in FOVEA_COLUMNS]  # A point, with or without that role.
        self._columns = (
            *(column for column in _FIRST_COLUMNS if column.role not in roles),
            *(replace(c, role=Role.POINT) if c.name in fovea else c for c in columns),
            *(column for column in implied if column.name not in names),
        )
        self.id, self.photograph = self._only(Role.ID), self._only(Role.PHOTOGRAPH)
        self.volume = self._only(Role.VOLUME) if Role.VOLUME in roles else None
        self.labels = tuple(column for column in self if column.role is Role.LABEL)
        self.points = points_in(self.names(Role.POINT))
        self.targets = tuple(m.name for m in masks if not (m.observer_of or m.region))
        self.region = next((mask.name for mask in masks if mask.region), None)
        self.ratios = tuple(column for column in columns if column.height_ratio)
        pairs = [(mask.within, mask.name) for mask in masks if mask.within]
        pairs += [column.height_ratio[::-1] for column in columns if column.height_ratio]
        self.nested: tuple[tuple[str, str], ...] = tuple(dict.fromkeys(pairs))
        """Pairs of masks that can share one file, the outer one first."""
        if fault := next(self._faults(), None):
            raise UsageError(fault)

    def _only(self, role: Role) -> str:
        found = self.names(role)
        if len(found) != 1:
            raise UsageError(f"One column must have the role {role}, but {len(found)} do.")
        if (other := named_as(role, (column.name for column in self))) != found[0]:
            raise UsageError(f"`{other}` could be taken for the {role}. Put `{found[0]}` first.")
        return found[0]

    def _faults(self) -> Iterator[str]:
        labels, paired = self.names(Role.LABEL), {n for point in self.points for n in point.names}
        subjects = {subject_of(label) for label in labels if label not in ("label", "grade")}
        if len(labels) > 1 and len(subjects) < len(labels):
            yield f"Each of the labels {', '.join(labels)} needs its own name, as in `dr_grade`."
        if labels and (first := label_names(c.name for c in self)[0]) != labels[0]:
            yield f"`{first}` could be taken for the label. Put `{labels[0]}` first."
        if sum(column.region for column in self) > 1:
            yield "Only one mask can be the region to score within."
        for column in self:
            if column.role is Role.POINT and column.name not in paired:
                yield f"`{column.name}` is not part of a point. Declare it with point_columns()."
            if not set(column.height_ratio or ()) <= set(self.masks):
                yield f"`{column.name}` is a ratio of masks that are not declared."
            for other in filter(None, (column.within, column.observer_of)):
                if other not in self.targets or other == column.name:
                    yield f"`{column.name}` refers to `{other}`, which is no other target mask."

    def __iter__(self) -> Iterator[Column]:
        return iter(self._columns)

    def names(self, *roles: Role) -> tuple[str, ...]:
        return tuple(column.name for column in self if column.role in roles)

    def without_volume(self) -> Self:
        return type(self)(*(column for column in self if column.role is not Role.VOLUME))

    def volume_bytes(self, row: Row) -> int:
        return sum(map(len, row.get(self.volume) or ())) if self.volume else 0

    def scalars(self, row: Row) -> Row:
        """The row with True in place of each picture, which is cheap to keep."""
        return row | {c.name: True for c in self if c.is_picture and row.get(c.name) is not None}

    def prefix(self, label: Column) -> str:
        """What starts the names of a label's metrics: like `dr_`, or nothing for the only label."""
        return f"{subject_of(label.name)}_" if len(self.labels) > 1 else ""

    def labels_in_words(self, row: Row) -> str:
        """Like `PM`, or `dr mild, dme none` where there are several labels."""
        words = (self.prefix(c).replace("_", " ") + c.class_name(row[c.name]) for c in self.labels)
        return ", ".join(words) if any(row[c.name] is not None for c in self.labels) else UNLABELLED

    def shown_points(self, row: Row) -> dict[str, XY | None]:
        return {point.name: point.shown_in(row) for point in self.points}

    def measured(self, masks: MaskPixels, flags: Row, frame: Size) -> Row:
        """The fractions and measures of the masks that are there, or of their drawn rows."""
        values: Row = {fraction_of(name): None for name in self.masks}
        for name, pixels in masks.items():
            values[fraction_of(name)] = int(np.count_nonzero(pixels)) / (frame[0] * frame[1])
        for column in self.ratios:
            known = all(flags.get(flag_of(name)) is not None for name in column.height_ratio or ())
            values[column.name] = column.measure(masks) if known else None
        return values


class Columns(Schema):
    """A schema that always has PALM's fovea, which may be hidden."""

    _ALWAYS = FOVEA_COLUMNS

    @property
    def label(self) -> Column:
        return self.labels[0]


def split_of(id: str, ranges: IdRanges) -> str | None:
    for split, runs in ranges.items():
        if any(first <= id <= last and len(id) == len(first) for first, last in runs):
            return split
    return None
