"""Rows as users hand them over, perhaps formatted or transformed."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from eyesets._arguments import as_scalar
from eyesets._errors import UsageError
from eyesets._pictures.decode import picture_size
from eyesets._schema.columns import (
    NAME_OF_ROLE,
    TRANSFORM_COLUMNS,
    Column,
    Role,
    Row,
    Size,
    flag_of,
    is_in_frame,
)
from eyesets._store.migrations import first_datasets

POOL_COLUMN = "dataset"


def as_rows(given: Any, function: str) -> list[Row]:
    """From one row, several, a dataset, or a slice of one, which is a dict of lists."""
    if isinstance(given, Mapping) and is_batch(given):
        rows = [dict(zip(given, row, strict=True)) for row in zip(*given.values(), strict=True)]
    elif isinstance(given, Mapping):
        rows = [dict(given)]
    else:
        rows = list(given) if isinstance(given, Iterable) else []
    if not rows or not all(isinstance(row, Mapping) for row in rows):
        raise UsageError(f"{function}() takes rows of a dataset, such as [data[0], data[1]].")
    return rows


def is_batch(given: Mapping[str, Any]) -> bool:
    lengths = set(map(_length, given.values()))
    is_one_picture = len(getattr(given.get("image"), "shape", ())) in (2, 3)
    return len(lengths) == 1 and 0 not in lengths and not is_one_picture


def _length(value: Any) -> int:
    is_array = getattr(value, "ndim", 0) > 0
    return len(value) if is_array or isinstance(value, list) else 0


def frame_of(row: Mapping[str, Any]) -> Size | None:
    """The photograph's own size comes first, since a transform may have changed it."""
    if row.get("image") is not None:
        return picture_size(row["image"])
    width, height = as_scalar(row.get("width")), as_scalar(row.get("height"))
    return (int(width), int(height)) if width and height else None


def fovea_of(row: Mapping[str, Any]) -> tuple[float, float] | None:
    """None unless it is known, not hidden, and in the picture."""
    x, y = as_scalar(row.get("fovea_x")), as_scalar(row.get("fovea_y"))
    if x is None or y is None or (x, y) == (0, 0) or as_scalar(row.get("fovea_visible")) == 0:
        return None
    frame = frame_of(row)
    return (x, y) if frame is None or is_in_frame((x, y), frame) else None


def declared_columns(*rows: Mapping[str, Any]) -> dict[str, Column]:
    """Those of the rows' columns that are known to be a build's, and not a user's own."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    # In a batch of nulls, nothing but its name could show the type of a column such as `vcdr`.
    known = {c.name: c for about in first_datasets().values() for c in about.columns}
    known |= {column.name: column for column in TRANSFORM_COLUMNS}
    for name in names:
        if name in known:
            continue
        if re.fullmatch(NAME_OF_ROLE[Role.MASK], name) and flag_of(name) in names:
            known[name] = Column(name, "image", "", Role.MASK, nullable=True)
            known[flag_of(name)] = Column(flag_of(name), "bool", "", nullable=True)
        elif name.endswith("_fraction") and flag_of(name.replace("_fraction", "_mask")) in names:
            known[name] = Column(name, "float32", "", nullable=True)
    found = {name: known[name] for name in names if name in known}
    for label in label_names(names):
        # A user's own `label` may be anything.
        if all(isinstance(as_scalar(row.get(label)), int | None) for row in rows):
            found[label] = Column(label, "int32", "", Role.LABEL, nullable=True, classes=("0", "1"))
    volume = named_as(Role.VOLUME, names)
    if volume and all(isinstance(row.get(volume), list | None) for row in rows):
        found[volume] = Column(volume, "images", "", Role.VOLUME, nullable=True)
    return found


def mask_names(*rows: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(name for name, c in declared_columns(*rows).items() if c.role is Role.MASK)


def label_names(names: Iterable[str]) -> list[str]:
    """The label's column or, in a pool, that of each dataset."""
    names = list(names)
    fitting = [name for name in names if re.fullmatch(NAME_OF_ROLE[Role.LABEL], name)]
    if POOL_COLUMN in names or not fitting:
        return fitting
    # Beside its `label`, a custom build may have kept a column such as `grade`.
    return ["label" if fitting[0] == "label" else str(named_as(Role.LABEL, names))]


def named_as(role: Role, names: Iterable[str]) -> str | None:
    """The first name that a column of this role may have."""
    fitting = [name for name in names if re.fullmatch(NAME_OF_ROLE[role], name)]
    released = {c.name for about in first_datasets().values() for c in about.columns}
    return next(iter([name for name in fitting if name in released] or fitting), None)
