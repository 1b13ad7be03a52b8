"""What a column's name says of its role.

Functions such as `collate` get bare rows without a manifest, and have only these rules to go by.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

PATIENT = "patient_id"
ANONYMOUS_PATIENT = "patient of "
"""With a photograph's id after it, this replaces a patient's code that the user dropped."""
DISC, CUP = "disc_mask", "cup_mask"
POOL_COLUMN = "dataset"


class Role(StrEnum):
    ID = auto()
    PHOTOGRAPH = auto()
    VOLUME = auto()
    MASK = auto()
    LABEL = auto()
    POINT = auto()
    TRAIT = auto()
    """Says how a case was photographed or named, so it ought not to predict the label."""
    OTHER = auto()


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
        """The point's place, unless it is unknown or hidden."""
        x, y = row.get(self.x), row.get(self.y)
        is_hidden = self.can_hide and ((x, y) == (0, 0) or row.get(self.visible) == 0)
        return None if x is None or y is None or is_hidden else (x, y)


def fitting(role: Role, names: Iterable[str]) -> list[str]:
    return [name for name in names if re.fullmatch(NAME_OF_ROLE[role], name)]


def named_as(role: Role, names: Iterable[str]) -> str | None:
    """The name of the id, the photograph or the volume. A usual name wins, and then the first."""
    found = fitting(role, names)
    return next(iter([n for n in found if n in ("image_id", "sample_id", "oct")] or found), None)


def label_names(names: Iterable[str]) -> list[str]:
    """A build has its labels before `width`. Later columns were kept from a sheet, or added."""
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
