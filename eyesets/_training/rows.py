"""Reads the rows that users pass in, which a format or a transform may have changed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from typing import Any

from eyesets._columns.column import Column
from eyesets._columns.kind import Kind
from eyesets._columns.kinds import KINDS, kinds_of
from eyesets._columns.names import (
    FIELD_OF_VIEW,
    Role,
    dtype_of,
    fitting,
    label_names,
    point_names,
    ratio_of,
)
from eyesets._columns.point import Point
from eyesets._columns.ratio import ratio_column
from eyesets._errors import UsageError
from eyesets._types import Row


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


def kinds_in(*rows: Mapping[str, Any]) -> list[Kind]:
    """Return the things that the rows hold. Rows have no manifest, so their names have to tell."""
    names = dict.fromkeys(name for row in rows for name in row)
    kinds = kinds_of(_declared(list(names), rows))
    return [kind for kind in kinds if not names.keys().isdisjoint(kind.names)]


def _declared(names: list[str], rows: Sequence[Mapping[str, Any]]) -> Iterator[Column]:
    # A flag tells of a mask that was removed, and a point at (0, 0) is hidden even without a flag.
    masks = fitting(Role.MASK, dict.fromkeys(name.removeprefix("has_") for name in names))
    implied = [*masks, *(Point(name).visible for name in point_names(names))]
    ratios, labels = {ratio_of(*pair): pair for pair in permutations(masks, 2)}, label_names(names)
    # A row's depth and scale are those of its volume, and only otherwise those of its picture.
    is_paired = any(_length(row.get(name)) for name in fitting(Role.VOLUME, names) for row in rows)
    for name in dict.fromkeys([*names, *implied]):
        if name in ratios:
            yield ratio_column(*ratios[name])
            continue
        roles = (k.ROLE for k in KINDS if fitting(k.ROLE, [name]) and k.is_in(name, rows))
        dtype = "int64" if name in labels else dtype_of(name)
        column = Column(name, dtype, "", next(roles, Role.OTHER), region=name == FIELD_OF_VIEW)
        yield replace(column, modality="oct") if name == "image" and not is_paired else column
