"""`eyesets.volume`, which decodes all or part of an OCT volume."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import datasets
import numpy as np

from eyesets._arguments import as_scalar, sides, whole_number
from eyesets._columns.names import Role, named_as
from eyesets._columns.oct import bits_in
from eyesets._errors import UsageError, refusal
from eyesets._parallel import ordered_map
from eyesets._pictures.decode import decode_scan
from eyesets._pictures.depth import BIT_DEPTH
from eyesets._text import listing
from eyesets._training.rows import is_batch
from eyesets._types import Pixels


def volume(
    dataset: datasets.Dataset | Mapping[str, Any],
    index: int | str | None = None,
    slices: slice | Sequence[int] | None = None,
    size: int | tuple[int, int] | None = None,
) -> Pixels:
    """Read a case's OCT volume as an array, decoding only the B-scans that you ask for.

    Args:
        dataset: One split of a build that has OCT, or one row of a streamed dataset.
        index: The row's number or id in the split. Leave it out if you pass a row.
        slices: The B-scans to read, as a `slice` or a list of numbers. The default is all.
        size: The (height, width) to scale each B-scan to, or one number for a square. By default
            the B-scans keep their size.

    Returns:
        A uint8 array with the shape (slices, height, width). Greys of more than 8 bits are
            scaled by their `bit_depth`.

    Examples:
        >>> train = eyesets.load("./gamma", split="train")
        >>> eyesets.volume(train, "0001", slices=[0, 8], size=(248, 128)).shape
        (2, 248, 128)
    """
    scans, bits = _scans(dataset, index)
    try:
        numbers = np.arange(len(scans))[slices if isinstance(slices, slice) else _listed(slices)]
    except (IndexError, TypeError) as error:
        raise UsageError(
            f"slices must be a slice, or a list of whole numbers below {len(scans)}."
        ) from error
    shape = None if size is None else sides("size", size)
    if not numbers.size:
        return np.empty((0, *(shape or decode_scan(scans[0], None, bits).shape)), np.uint8)
    chosen = [scans[number] for number in numbers.tolist()]
    return np.stack(list(ordered_map(lambda scan: decode_scan(scan, shape, bits), chosen)))


def _listed(slices: Sequence[int] | None) -> slice | list[int]:
    return slice(None) if slices is None else [as_scalar(number) for number in slices]


def _scans(
    dataset: datasets.Dataset | Mapping[str, Any], index: int | str | None
) -> tuple[Any, int | None]:
    """Return the B-scans, and their depth if the row states it."""
    if isinstance(dataset, datasets.Dataset) and index is not None:
        name = _volume_name(dataset.column_names)
        # As Arrow, the row stays a view of the shard, and nothing is decoded or copied.
        row = dataset.with_format("arrow")[_place(dataset, index)]
        scans = row[name][0].values
        bits = row[BIT_DEPTH][0].as_py() if BIT_DEPTH in row.column_names else None
    elif isinstance(dataset, Mapping) and index is None and not _is_several(dataset):
        scans, bits = as_scalar(dataset[_volume_name(dataset)]), bits_in(dataset)
    else:
        raise UsageError("volume() takes one split and a row's index, or a streamed row alone.")
    if scans is None:
        remedy = "Build from a source that has its B-scans."
        raise refusal("no-volume", "This row", "has no OCT volume.", remedy)
    return scans, bits


def _is_several(row: Mapping[str, Any]) -> bool:
    return isinstance(row, datasets.DatasetDict) or (len(row) > 1 and is_batch(row))


def _volume_name(names: Iterable[str]) -> str:
    if name := named_as(Role.VOLUME, names):
        return name
    raise UsageError("These rows have no OCT column. Load one split of the default config.")


def _place(dataset: datasets.Dataset, index: int | str) -> int:
    if not isinstance(index, str):
        return whole_number("index", index, -len(dataset), len(dataset) - 1)
    name = named_as(Role.ID, dataset.column_names)
    ids = dataset.select_columns(name).with_format("arrow")[:][name].to_pylist() if name else []
    if index not in ids:
        raise UsageError(f"No row has the id {index!r}. The ids are: {listing(ids, 3) or 'none'}.")
    return ids.index(index)
