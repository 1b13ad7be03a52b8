"""Reads the rows that users pass in, which a format or a transform may have changed."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
from PIL import Image

from eyesets._arguments import as_array, as_scalar
from eyesets._columns.column import TRANSFORM_COLUMNS, Column, is_in_frame
from eyesets._columns.names import NamedPoint, Role, fitting, flag_of, points_in
from eyesets._errors import UsageError
from eyesets._pictures.decode import encoded, picture_size
from eyesets._store.migrations import first_datasets
from eyesets._types import XY, Row, Size


def as_rows(given: Any, function: str) -> list[Row]:
    """Return a list of rows from one row, several rows, a dataset, or a dict of lists."""
    if isinstance(given, Mapping) and is_batch(given):
        rows = [dict(zip(given, row, strict=True)) for row in zip(*given.values(), strict=True)]
    elif isinstance(given, Mapping):
        rows = [dict(given)]
    else:
        rows = list(given) if isinstance(given, Iterable) else []
    if not rows or not all(isinstance(row, Mapping) for row in rows):
        raise UsageError(
            f"{function}() takes one or more rows of a dataset, such as [data[0], data[1]]."
        )
    return rows


def is_batch(given: Mapping[str, Any]) -> bool:
    """Return whether a dict holds several rows, as a slice of a dataset does, and not one row."""
    lengths = set(map(_length, given.values()))
    is_one_picture = len(getattr(given.get("image"), "shape", ())) in (2, 3)
    return len(lengths) == 1 and None not in lengths and not is_one_picture


def _length(value: Any) -> int | None:
    is_array = getattr(value, "ndim", 0) > 0
    return len(value) if is_array or isinstance(value, list) else None


def frame_of(row: Mapping[str, Any]) -> Size | None:
    """Return the photograph's size. `width` and `height` may be outdated, so they come second."""
    if row.get("image") is not None:
        return picture_size(row["image"])
    width, height = as_scalar(row.get("width")), as_scalar(row.get("height"))
    return (int(width), int(height)) if width and height else None


def points_of(row: Mapping[str, Any]) -> dict[NamedPoint, XY | None]:
    """Return each point's position, or None if it is unknown, hidden or outside the picture."""
    found, frame = {}, frame_of(row)
    for point in points_in(row):
        values = {name: as_scalar(row[name]) for name in point.names}
        if all(isinstance(values[name], Real | None) for name in (point.x, point.y)):
            # A fovea at (0, 0) is hidden, even in a row that has lost `fovea_visible`.
            point = replace(point, can_hide=point.can_hide or point.name == "fovea")
            place = point.shown_in(values)
            found[point] = place if place and (not frame or is_in_frame(place, frame)) else None
    return found


def mask_names(*rows: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the names of the columns that hold segmentation masks.

    A name that ends in `_mask` is not enough, as `attention_mask` shows. The column must also have
    a `has_` flag, be a built-in column, or hold values that look like a build's masks.
    """
    names = dict.fromkeys(name for row in rows for name in row)
    return tuple(
        name
        for name in fitting(Role.MASK, names)
        if flag_of(name) in names
        or name in built_in_columns()
        or all(_is_stored_mask(row.get(name)) for row in rows)
    )


def _is_stored_mask(value: Any) -> bool:
    if as_scalar(value) is None or isinstance(value, Image.Image) or encoded(value) is not None:
        return True
    array = as_array(value) if getattr(value, "ndim", 0) > 1 else np.zeros(1)
    return bool(array.any() and np.isin(array, (0, 255)).all())


@cache
def built_in_columns() -> dict[str, Column]:
    """Return the columns of PALM, GAMMA and a resized copy, whose types are known in advance."""
    columns = (column for about in first_datasets().values() for column in about.columns)
    return {column.name: column for column in (*columns, *TRANSFORM_COLUMNS)}


@cache
def last_types() -> dict[str, str]:
    """Return the shared record of the type that each column last had in `load` or `collate`.

    `collate` needs it for a batch in which a column is all null, and so shows no type.
    """
    return {name: column.dtype for name, column in built_in_columns().items()}
