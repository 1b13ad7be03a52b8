"""A column as a builder declares it. Its role says which kind of column handles it."""

from dataclasses import dataclass

import numpy as np

from eyesets._columns.names import Role
from eyesets._errors import UsageError
from eyesets._pictures.scaling import drawn_rows
from eyesets._types import MaskPixels, Modality, Pixels

UNLABELLED = "unlabelled"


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

    It is for scans whose files state no spacing. The NIfTI export says that the depth is assumed.
    """
    ordered: bool | None = None
    """For a label, whether its classes are in order, such as from healthy to worst.

    With None, a label is ordered if its name ends in `grade`.
    """
    within: str | None = None
    """For a mask, the name of a mask that always includes it, as the disc includes the cup.

    The schema then adds the `height_ratio` of the two masks.
    """
    observer_of: str | None = None
    """For a second observer's mask or label, the name of the first observer's column.

    Models are not asked to predict a second observer's column. Two labels need the same classes.
    """
    region: bool = False
    """Whether this mask is the region inside which other masks are scored, like a field of view.

    Models are not asked to predict the region.
    """
    header: str | None = None
    """For a label from a user's own sheet, the header that it was read from."""
    unit: str = ""
    """For a number, the unit that the report shows, such as `dB`."""
    modality: Modality = "fundus"
    """For the column `image`, whether it holds photographs or B-scans. `Schema` sets it."""
    label_map: str | None = None
    """For a mask that is one layer of a label map, the name of that map, such as `layers`.

    The layers of one map never overlap. They are exported and predicted together.
    """
    values: tuple[int | str, ...] = ()
    """For a layer, the greys, palette indices or colours that mark it in the source's maps."""

    @property
    def is_picture(self) -> bool:
        """Whether the column holds a photograph, a mask or a volume."""
        return self.dtype in ("image", "images")

    @property
    def is_target(self) -> bool:
        """Whether it is a mask to predict: neither a second observer's mask nor the region."""
        return self.role is Role.MASK and not (self.observer_of or self.region)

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
    """Which masks a file holds, and which greys, colours or labels stand for each.

    If one format has two masks, the first one includes the second. Other masks that share a file
    each get a format of their own.

    Examples:
        In REFUGE's files, the background is 255, the disc's rim is 128 and the cup is 0:

        >>> from eyesets.builder import MaskFormat
        >>> disc_and_cup = MaskFormat(("disc_mask", "cup_mask"), greys=(255, 128, 0))

        In RITE's files, an artery is red, or green where it crosses a vein:

        >>> artery = MaskFormat(("artery_mask",), values=("#ff0000", "#00ff00"))
    """

    columns: tuple[str, ...]
    """The names of the masks in the file, outermost first. Each mask includes the next one."""
    greys: tuple[int, ...] = (255, 0)
    """The grey value of the background, followed by one grey value for each of `columns`.

    The default is one black mask on white. It also accepts a white mask on black.
    """
    smoothed: bool = False
    """Whether the edges may hold other greys. Each of those is read as the nearest of `greys`."""
    values: tuple[int | str, ...] = ()
    """What belongs to one mask: greys or palette indices, colours, or the labels of outlines."""
    threshold: int | None = None
    """The lowest grey that belongs to one mask, from 1 to 255, as in a map of observers' votes."""

    def __post_init__(self) -> None:
        if isinstance(self.columns, str) or len(set(self.greys)) != len(self.columns) + 1:
            raise UsageError(
                f"The mask format of {self.columns} needs a tuple of column names. Its greys must "
                "all differ: one for the background, and then one for each column."
            )
        ways = (self.values, self.threshold is not None, self.greys != (255, 0) or self.smoothed)
        if sum(map(bool, ways)) > 1:
            raise UsageError(
                f"The mask format of {self.columns} can have only one of `greys`, `values` and "
                "`threshold`."
            )
        if not isinstance(self.values, tuple) or self.threshold not in (None, *range(1, 256)):
            raise UsageError(
                f"The mask format of {self.columns} needs a tuple as its `values`, or a whole "
                "number from 1 to 255 as its `threshold`."
            )


def _tallest_column(mask: Pixels | None) -> int:
    if mask is None:
        return 0
    return int(np.count_nonzero(mask[drawn_rows(mask)], axis=0).max())
