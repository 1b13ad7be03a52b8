"""A dataset's columns. Features, cards, checks, resizing and scoring follow from their roles."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from eyesets._columns.names import (
    NAME_OF_ROLE,
    PATIENT,
    NamedPoint,
    Role,
    flag_of,
    fraction_of,
)
from eyesets._errors import UsageError
from eyesets._pictures.scaling import drawn_rows
from eyesets._types import XY, MaskPixels, Pixels, Size

UNLABELLED = "unlabelled"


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
    """One column of a dataset: its name, its type and its role.

    For masks and points, `mask_columns` and `point_columns` make the columns for you.

    Examples:
        >>> from eyesets.builder import Column, Role
        >>> classes = ("none", "mild", "severe")
        >>> grade = Column("dr_grade", "class", "Retinopathy", Role.LABEL, classes=classes)
        >>> grade.is_ordered, grade.class_name(1)
        (True, 'mild')
    """

    name: str
    """The column's name. It must fit the column's `Role`, as `disc_mask` fits `Role.MASK`."""
    dtype: str
    """Any scalar type of `datasets.Value`, or `image`, `images` (a volume) or `class`."""
    meaning: str
    """The text that explains the column in the dataset card."""
    role: Role = Role.OTHER
    """What the column is for. The role decides how it is checked, resized and scored."""
    nullable: bool = False
    """Whether a row may have None in this column."""
    classes: tuple[str, ...] = ()
    """For a label or the type `class`, the name of each class. The first is stored as 0."""
    height_ratio: tuple[str, str] | None = None
    """The names of two masks. The build computes this column as the ratio of their heights.

    A mask's height is the greatest number of its pixels in any one column of the picture.
    `("cup_mask", "disc_mask")` gives the vertical cup-to-disc ratio.
    """
    millimetres: tuple[float, float, float] | None = None
    """For a volume, its size in millimetres: across the B-scans, in depth, and along one B-scan.

    The NIfTI export says that the depth is assumed and not measured.
    """
    ordered: bool | None = None
    """For a label, whether its classes are in order, such as from healthy to worst.

    With None, a label is ordered if its name ends in `grade`.
    """
    within: str | None = None
    """For a mask, the name of a mask that always includes it, as the disc includes the cup."""
    observer_of: str | None = None
    """For a second observer's mask, the name of the first observer's mask of the same structure.

    Models are not asked to predict a second observer's mask.
    """
    region: bool = False
    """Whether this mask is the region inside which other masks are scored, like a field of view.

    Models are not asked to predict the region.
    """
    header: str | None = None
    """For a label from a user's own sheet, the header that it was read from."""

    def __post_init__(self) -> None:
        if (name := NAME_OF_ROLE.get(self.role)) and not re.fullmatch(name, self.name):
            rule = f"match the regular expression {name}"
            if self.role in _SUFFIXED:
                rule = f"show that role. Use a name such as `{self.name}_{self.role}`"
            raise UsageError(f"`{self.name}` is the {self.role} column, so its name must {rule}.")
        if (types := _TYPES_OF_ROLE.get(self.role)) and self.dtype not in types:
            raise UsageError(
                f"`{self.name}` is the {self.role} column, so its dtype must be "
                f"{' or '.join(types)}."
            )
        if not types and self.is_picture:
            raise UsageError(
                f"`{self.name}` holds pictures, so its role must be Role.PHOTOGRAPH, Role.MASK or "
                "Role.VOLUME."
            )
        if (self.role is Role.LABEL or self.dtype == "class") and not self.classes:
            raise UsageError(f"`{self.name}` needs the names of its classes. Pass classes=(...).")
        if not all(isinstance(name, str) for name in self.classes):
            raise UsageError(
                f'The classes of `{self.name}` must be strings. They are names, such as ("0", "1").'
            )

    @property
    def is_picture(self) -> bool:
        """Whether the column holds a photograph, a mask or a volume."""
        return self.dtype in ("image", "images")

    @property
    def is_ordered(self) -> bool:
        """Whether the classes are in order. If `ordered` is None, the column's name decides."""
        return self.name.endswith("grade") if self.ordered is None else self.ordered

    def class_name(self, value: int | None) -> str:
        """Return the name of a class.

        Args:
            value: The class's number. None gives `unlabelled`.
        """
        return UNLABELLED if value is None else self.classes[value]

    def measure(self, masks: MaskPixels) -> float | None:
        """Return the `height_ratio` of one case, or None if its second mask is missing or empty.

        Args:
            masks: The case's masks as arrays, by column name.
        """
        assert self.height_ratio
        part, whole = (_tallest_column(masks.get(name)) for name in self.height_ratio)
        return part / whole if whole else None


@dataclass(frozen=True)
class MaskFormat:
    """Which masks a file holds, and which grey value stands for each.

    If the file holds two masks, the first one includes the second.

    Examples:
        In REFUGE's files, the background is 255, the disc's rim is 128 and the cup is 0:

        >>> from eyesets.builder import MaskFormat
        >>> disc_and_cup = MaskFormat(("disc_mask", "cup_mask"), greys=(255, 128, 0))
    """

    columns: tuple[str, ...]
    """The names of the masks in the file, outermost first. Each mask includes the next one."""
    greys: tuple[int, ...] = (255, 0)
    """The grey value of the background, followed by one grey value for each of `columns`.

    The default is one black mask on white. It also accepts a white mask on black.
    """
    smoothed: bool = False
    """Whether the edges may hold other greys. Each of those is read as the nearest of `greys`."""

    def __post_init__(self) -> None:
        if isinstance(self.columns, str) or len(set(self.greys)) != len(self.columns) + 1:
            raise UsageError(
                f"The mask format of {self.columns} needs a tuple of column names. Its greys must "
                "all differ: one for the background, and then one for each column."
            )


def _tallest_column(mask: Pixels | None) -> int:
    if mask is None:
        return 0
    return int(np.count_nonzero(mask[drawn_rows(mask)], axis=0).max())


def is_in_frame(point: XY, size: Size) -> bool:
    """Return whether the point is in the picture, which starts at -0.5: 0 is a pixel's centre."""
    return all(-0.5 <= value < side for value, side in zip(point, size, strict=True))


def mask_columns(
    *,
    observer_of: Mapping[str, str] | None = None,
    within: Mapping[str, str] | None = None,
    region: str | None = None,
    **meanings: str,
) -> list[Column]:
    """Declare mask columns, each with a `has_NAME` flag.

    Args:
        observer_of: For each second observer's mask, the first observer's mask of that structure.
        within: For each inner mask, the mask that includes it, as in `{"cup_mask": "disc_mask"}`.
        region: The mask inside which the other masks are scored, such as `"fov_mask"`.
        **meanings: Each mask's name, which ends in `_mask`, with its text for the dataset card.

    Returns:
        The masks' columns, followed by their flags. Put a `*` before the list in a `Schema`.

    Examples:
        >>> from eyesets.builder import mask_columns
        >>> columns = mask_columns(disc_mask="The optic disc", cup_mask="The optic cup")
        >>> [column.name for column in columns]
        ['disc_mask', 'cup_mask', 'has_disc_mask', 'has_cup_mask']
    """
    observer_of, within = observer_of or {}, within or {}
    if strange := {*observer_of, *within, region} - {*meanings, None}:
        name = strange.pop()
        raise UsageError(
            f"mask_columns() refers to `{name}`, which it does not declare. Add the argument "
            f'{name}="its meaning".'
        )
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
        *map(flag_column, meanings),
    ]


def flag_column(mask: str) -> Column:
    meaning = f"Whether `{mask}` is present; null if that is unknown"
    return Column(flag_of(mask), "bool", meaning, nullable=True)


def fraction_column(mask: str) -> Column:
    meaning = f"Fraction of the picture that `{mask}` covers; null if the mask is null"
    return Column(fraction_of(mask), "float32", meaning, nullable=True)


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
    for point in map(NamedPoint, names):
        hidden = f"; 0 if the {point.name} is hidden" if can_hide else ""
        columns += [
            Column(point.x, "float32", f"Pixels from the left{hidden}", Role.POINT, nullable=True),
            Column(point.y, "float32", f"Pixels from the top{hidden}", Role.POINT, nullable=True),
        ]
        if can_hide:
            meaning = "False if the point is hidden, which is stored as (0, 0)"
            columns.append(Column(point.visible, "bool", meaning, Role.POINT, nullable=True))
    return columns


FIRST_COLUMNS = (
    Column("image_id", "string", "The file name without its extension", Role.ID),
    Column(
        "image",
        "image",
        "The photograph. Unless resized, it is the original file or a PNG of its pixels",
        Role.PHOTOGRAPH,
    ),
)
HIDEABLE_FOVEA = tuple(point_columns("fovea", can_hide=True))
"""The columns `fovea_x`, `fovea_y` and `fovea_visible`. A hidden fovea is stored as (0, 0)."""
PATIENT_COLUMN = Column(PATIENT, "string", "Folds keep each patient together", nullable=True)
WIDTH_AND_HEIGHT = (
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
