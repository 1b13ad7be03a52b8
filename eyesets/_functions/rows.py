"""Rows as users hand them over, perhaps formatted or transformed."""

from collections.abc import Iterable, Mapping
from typing import Any

from eyesets._arguments import as_scalar
from eyesets._errors import UsageError
from eyesets._pictures.decode import picture_size
from eyesets._schema.columns import Row, Size, is_in_frame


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
