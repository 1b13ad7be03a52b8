"""The rules that tell a column's role from its name.

Functions such as `collate` get rows without a manifest, so they have only the names to go by.
"""

import re
from collections.abc import Iterable
from enum import StrEnum, auto

PATIENT = "patient_id"
DISC, CUP = "disc_mask", "cup_mask"
FIELD_OF_VIEW = "fov_mask"
POOL_COLUMN = "dataset"
VOLUME_ID, SLICE = "volume_id", "slice"
MM_X, MM_Y, MM_SLICE = "mm_per_pixel_x", "mm_per_pixel_y", "mm_per_slice"


class Role(StrEnum):
    """What a column is for. Most roles require a certain form of name."""

    ID = auto()
    """The case's id. Its name is `id` or ends in `_id`, and is not `patient_id`."""
    PHOTOGRAPH = auto()
    """The fundus photograph or the B-scan. Its name is `image`."""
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
    Role.POINT: r"(?!crop_|mm_per_pixel_)\w+_(?:x|y|visible)",
}

_DTYPE_OF_NAME = {
    "string": f"{PATIENT}|{VOLUME_ID}|native_sha256",
    "float64": f"{MM_X}|{MM_Y}|{MM_SLICE}",
    "float32": r"vcdr|\w+_\w+_height_ratio",
}


def dtype_of(name: str) -> str:
    """Return the type of a nullable value that eyesets names itself, or "" for any other name."""
    return next((t for t, pattern in _DTYPE_OF_NAME.items() if re.fullmatch(pattern, name)), "")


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

    A build puts its labels before `width`. A later column with a name like a label's is a second
    observer's, or was kept from a sheet or added by the user. So it counts only in a pool, or if
    there is no label before it.
    """
    names = list(names)
    found = fitting(Role.LABEL, names)
    if POOL_COLUMN in names:
        return found
    if "width" in names:
        found = fitting(Role.LABEL, names[: names.index("width")]) or found
    return found[:1] if found[:1] in (["label"], ["grade"]) else found


def point_names(names: Iterable[str]) -> list[str]:
    """Return each NAME for which there are the columns `NAME_x` and `NAME_y`."""
    found = fitting(Role.POINT, names)
    return [name[:-2] for name in found if name.endswith("_x") and f"{name[:-2]}_y" in found]


def subject_of(label: str) -> str:
    return re.sub(r"_(?:label|grade)$", "", label)


def target(mask: str) -> str:
    return mask.removesuffix("_mask")


def flag_of(mask: str) -> str:
    return f"has_{mask}"


def fraction_of(mask: str) -> str:
    return f"{target(mask)}_fraction"


def ratio_of(inner: str, outer: str) -> str:
    """Return the name of two masks' ratio, which is `vcdr` for the cup and the disc."""
    is_usual = (inner, outer) == (CUP, DISC)
    return "vcdr" if is_usual else f"{target(inner)}_{target(outer)}_height_ratio"
