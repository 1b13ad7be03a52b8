"""A dataset's whole list of columns, and the rules that they must keep together."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from eyesets._columns.column import (
    FIRST_COLUMNS,
    HIDEABLE_FOVEA,
    UNLABELLED,
    WIDTH_AND_HEIGHT,
    Column,
    flag_column,
    fraction_column,
)
from eyesets._columns.names import (
    Role,
    flag_of,
    fraction_of,
    label_names,
    named_as,
    points_in,
    subject_of,
)
from eyesets._errors import UsageError
from eyesets._types import XY, MaskPixels, Row, Size


class Schema:
    """The columns of a dataset, in order. Iterate over it to get each `Column`.

    A schema adds `image_id` and `image` at the start. At the end it adds each mask's flag, `width`,
    `height` and each mask's fraction. You need not declare these columns. Declare one to change its
    position or its description, or to rename the id. To put a column after them, write
    `Schema(*Schema(...), column)`.

    Args:
        *columns: The dataset's own columns.

    Attributes:
        id: The name of the id column.
        photograph: The name of the photograph column.
        volume: The name of the volume column, or None.
        labels: The `Column` of each label.
        points: The points. Each has a `name`, and the names of its columns in `x` and `y`.
        masks: The names of all masks.
        targets: The names of the masks to predict: all but a second observer's and the region.
        region: The name of the mask inside which the targets are scored, or None.
        ratios: Each `Column` that has a `height_ratio`.
        nested: The names of each pair of masks where the first includes the second.

    Examples:
        >>> from eyesets.builder import Schema, mask_columns
        >>> schema = Schema(*mask_columns(disc_mask="The optic disc"))
        >>> [column.name for column in schema]
        ['image_id', 'image', 'disc_mask', 'has_disc_mask', 'width', 'height', 'disc_fraction']
    """

    def __init__(self, *columns: Column) -> None:
        if not all(isinstance(column, Column) for column in columns):
            raise UsageError("Each argument of a schema must be a Column. Write a * before a list.")
        names, roles = [c.name for c in columns], [c.role for c in columns]
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise UsageError(f"The column `{twice[0]}` is declared twice.")
        masks = [column for column in columns if column.role is Role.MASK]
        self.masks = tuple(mask.name for mask in masks)
        flags = map(flag_column, self.masks)
        implied = (*flags, *WIDTH_AND_HEIGHT, *map(fraction_column, self.masks))
        # The fovea's columns are a point even if they were declared with another role.
        fovea = [column.name for column in HIDEABLE_FOVEA]
        self._columns = (
            *(column for column in FIRST_COLUMNS if column.role not in roles),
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
        if fault := next(self._faults(), None):
            raise UsageError(fault)

    def _only(self, role: Role) -> str:
        found = self.names(role)
        if len(found) != 1:
            raise UsageError(f"One column must have the role {role}, but {len(found)} do.")
        if (other := named_as(role, (column.name for column in self))) != found[0]:
            raise UsageError(
                f"By its name, `{other}` could be mistaken for the {role} column, `{found[0]}`. "
                f"Rename `{other}`."
            )
        return found[0]

    def _faults(self) -> Iterator[str]:
        labels, paired = self.names(Role.LABEL), {n for point in self.points for n in point.names}
        subjects = {subject_of(label) for label in labels if label not in ("label", "grade")}
        if len(labels) > 1 and len(subjects) < len(labels):
            yield f"Each of the labels {', '.join(labels)} needs its own name, as in `dr_grade`."
        if labels and (first := label_names(c.name for c in self)[0]) != labels[0]:
            yield f"By its name, `{first}` could be mistaken for a label. Put `{labels[0]}` first."
        if sum(column.region for column in self) > 1:
            yield "Only one mask can be the region to score within."
        for column in self:
            if column.role is Role.POINT and column.name not in paired:
                yield f"`{column.name}` is not part of a point. Declare it with point_columns()."
            if not set(column.height_ratio or ()) <= set(self.masks):
                yield f"`{column.name}` is a ratio of masks that are not declared."
            for other in filter(None, (column.within, column.observer_of)):
                if other not in self.targets or other == column.name:
                    yield (
                        f"`{column.name}` refers to `{other}`, but no other mask to predict has "
                        "that name."
                    )

    def __iter__(self) -> Iterator[Column]:
        return iter(self._columns)

    def names(self, *roles: Role) -> tuple[str, ...]:
        """Return the names of the columns that have one of these roles, in order.

        Args:
            *roles: The roles to look for.
        """
        return tuple(column.name for column in self if column.role in roles)

    def without_volume(self) -> Self:
        """Return a copy of the schema without the volume column."""
        return type(self)(*(column for column in self if column.role is not Role.VOLUME))

    def volume_bytes(self, row: Row) -> int:
        """Return the total size of a row's B-scans in bytes, or 0 if it has no volume.

        Args:
            row: Values by column name, with pictures as bytes.
        """
        return sum(map(len, row.get(self.volume) or ())) if self.volume else 0

    def scalars(self, row: Row) -> Row:
        """Return a copy of a row with True in place of each picture, so it takes little memory.

        Args:
            row: Values by column name.
        """
        return row | {c.name: True for c in self if c.is_picture and row.get(c.name) is not None}

    def prefix(self, label: Column) -> str:
        """Return the prefix of a label's metric names, such as `dr_`. With one label, it is empty.

        Args:
            label: One of `labels`.
        """
        return f"{subject_of(label.name)}_" if len(self.labels) > 1 else ""

    def labels_in_words(self, row: Row) -> str:
        """Return a row's classes as text: `PM` for one label, or `dr mild, dme none` for several.

        Args:
            row: Values by column name.
        """
        words = (self.prefix(c).replace("_", " ") + c.class_name(row[c.name]) for c in self.labels)
        return ", ".join(words) if any(row[c.name] is not None for c in self.labels) else UNLABELLED

    def shown_points(self, row: Row) -> dict[str, XY | None]:
        """Return the (x, y) of each point by its name, with None for an unknown or hidden point.

        Args:
            row: Values by column name.
        """
        return {point.name: point.shown_in(row) for point in self.points}

    def measured(self, masks: MaskPixels, flags: Row, frame: Size) -> Row:
        """Return the values that are computed from a case's masks: fractions and height ratios.

        Args:
            masks: The masks that are not null, as arrays by column name. Blank rows may be cut off.
            flags: The case's `has_NAME` flags. A ratio is None if one of its masks is unknown.
            frame: The photograph's width and height.
        """
        values: Row = {fraction_of(name): None for name in self.masks}
        for name, pixels in masks.items():
            values[fraction_of(name)] = int(np.count_nonzero(pixels)) / (frame[0] * frame[1])
        for column in self.ratios:
            known = all(flags.get(flag_of(name)) is not None for name in column.height_ratio or ())
            values[column.name] = column.measure(masks) if known else None
        return values
