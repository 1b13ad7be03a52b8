"""The rules that tell a column's role from its name.

Functions such as `collate` get rows without a manifest, so they have only the names to go by.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

PATIENT = "patient_id"
DISC, CUP = "disc_mask", "cup_mask"
FIELD_OF_VIEW = "fov_mask"
POOL_COLUMN = "dataset"


class Role(StrEnum):
    """What a column is for. Most roles require a certain form of name."""

    ID = auto()
    """The case's id. Its name is `id` or ends in `_id`, and is not `patient_id`."""
    PHOTOGRAPH = auto()
    """The fundus photograph. Its name is `image`."""
    VOLUME = auto()
    """The B-scans of an OCT volume. Its name is `oct` or `volume`, or ends in `_volume`."""
    MASK = auto()
    """A binary mask. Its name ends in `_mask`, and does not start with `has_`."""
    LABEL = auto()
    """A class to predict. Its name is `label` or `grade`, or ends in `_label` or `_grade`."""
    POINT = auto()
    """One column of a point. Its name ends in `_x`, `_y` or `_visible`."""
    TRAIT = auto()
    """How a case was photographed or named, such as the camera.

    A trait should not predict the label, and `audit` tests whether it does.
    """
    OTHER = auto()
    """Any other value."""


NAME_OF_ROLE = {
    Role.ID: r"(?!patient_id$)(?:\w+_)?id",
    Role.PHOTOGRAPH: r"image",
    Role.VOLUME: r"oct|(?:\w+_)?volume",
    Role.MASK: r"(?!has_)\w+_mask",
    Role.LABEL: r"(?:\w+_)?(?:label|grade)",
    Role.POINT: r"(?!crop_)\w+_(?:x|y|visible)",
}


@dataclass(frozen=True)
class NamedPoint:
    """The columns of one point, such as the fovea."""

    name: str
    can_hide: bool = False
    """Whether it has a `NAME_visible` column, which is False where the point is (0, 0)."""

    @property
    def x(self) -> str:
        return f"{self.name}_x"

    @property
    def y(self) -> str:
        return f"{self.name}_y"

    @property
    def visible(self) -> str:
        return f"{self.name}_visible"

    @property
    def names(self) -> tuple[str, ...]:
        return (self.x, self.y, self.visible)[: 2 + self.can_hide]

    def shown_in(self, row: Mapping[str, Any]) -> tuple[float, float] | None:
        """Return the point's (x, y) in the row, or None if it is unknown or hidden."""
        x, y = row.get(self.x), row.get(self.y)
        is_hidden = self.can_hide and ((x, y) == (0, 0) or row.get(self.visible) == 0)
        return None if x is None or y is None or is_hidden else (x, y)


def fitting(role: Role, names: Iterable[str]) -> list[str]:
    return [name for name in names if re.fullmatch(NAME_OF_ROLE[role], name)]


def named_as(role: Role, names: Iterable[str]) -> str | None:
    """Return the name of the id, photograph or volume column, or None if no name fits the role.

    If several names fit, `image_id`, `sample_id` or `oct` is preferred, and otherwise the first.
    """
    found = fitting(role, names)
    return next(iter([n for n in found if n in ("image_id", "sample_id", "oct")] or found), None)


def label_names(names: Iterable[str]) -> list[str]:
    """Return the names of the label columns.

    A build puts its labels before `width`. A later column with a name like a label's was kept from
    a sheet or added by the user, so it counts only in a pool or if there is no label before it.
    """
    names = list(names)
    found = fitting(Role.LABEL, names)
    if POOL_COLUMN in names:
        return found
    if "width" in names:
        found = fitting(Role.LABEL, names[: names.index("width")]) or found
    return found[:1] if found[:1] in (["label"], ["grade"]) else found


def points_in(names: Iterable[str]) -> tuple[NamedPoint, ...]:
    found = fitting(Role.POINT, names)
    stems = (name[:-2] for name in found if name.endswith("_x") and f"{name[:-2]}_y" in found)
    return tuple(NamedPoint(stem, f"{stem}_visible" in found) for stem in stems)


def subject_of(label: str) -> str:
    return re.sub(r"_(?:label|grade)$", "", label)


def target(mask: str) -> str:
    return mask.removesuffix("_mask")


def flag_of(mask: str) -> str:
    return f"has_{mask}"


def fraction_of(mask: str) -> str:
    return f"{target(mask)}_fraction"
