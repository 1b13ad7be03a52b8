"""Decodes part of an OCT volume."""

from collections.abc import Mapping, Sequence
from typing import Any

import datasets
import numpy as np

from eyesets._errors import EyesetsError, UsageError
from eyesets._functions.roles import named_as
from eyesets._parallel import ordered_map
from eyesets._pictures.decode import decode_scan
from eyesets._schema.columns import Pixels, Role


def volume(
    dataset: datasets.Dataset | Mapping[str, Any],
    index: int | None = None,
    slices: slice | Sequence[int] | None = None,
    size: int | tuple[int, int] | None = None,
) -> Pixels:
    """Return B-scans as a uint8 array of (slices, height, width), decoding only those asked for.

    Pass a dataset and a row's index, or a streamed row alone. `size` is a side, or (height, width).
    """
    scans = _scans(dataset, index)
    try:
        numbers = np.arange(len(scans))[slices if isinstance(slices, slice) else _listed(slices)]
    except (IndexError, TypeError) as error:
        raise UsageError(
            f"slices must be a slice, or a list of whole numbers below {len(scans)}."
        ) from error
    shape = size if size is None or isinstance(size, Sequence) else (size, size)
    if shape is not None and min(shape) < 1:
        raise UsageError(f"size must be above 0, not {size}.")
    if not numbers.size:
        return np.empty((0, *(shape or decode_scan(scans[0], None).shape)), np.uint8)
    chosen = [scans[number] for number in numbers.tolist()]
    return np.stack(list(ordered_map(lambda scan: decode_scan(scan, shape), chosen)))


def _listed(slices: Sequence[int] | None) -> slice | list[int]:
    return slice(None) if slices is None else list(slices)


def _scans(dataset: datasets.Dataset | Mapping[str, Any], index: int | None) -> Any:
    is_dataset = isinstance(dataset, datasets.Dataset)
    if is_dataset == (index is None) or not (is_dataset or isinstance(dataset, Mapping)):
        raise UsageError("volume() takes one split and a row's index, or a streamed row alone.")
    # As Arrow, the row stays a view of the shard, and nothing is decoded or copied.
    row: Any = dataset.with_format("arrow")[index] if is_dataset else dataset  # type: ignore[union-attr]
    names = row.column_names if is_dataset else row
    name = named_as(Role.VOLUME, names)
    if name is None:
        raise UsageError("These rows have no OCT column. Load one split of the default config.")
    scans = row[name][0].values if is_dataset else row[name]
    if scans is None:
        raise EyesetsError("This row has no OCT volume. Build from a source that has its B-scans.")
    return scans
