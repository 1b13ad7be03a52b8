"""`eyesets.collate`."""

import math
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eyesets._errors import UsageError
from eyesets._functions.roles import declared_columns
from eyesets._pictures.decode import decode_scan, mask_pixels, open_picture, picture_size
from eyesets._schema.columns import Column, Role, flag_of, fraction_of

_Rows = Sequence[Mapping[str, Any]]
_NO_LABEL = -100  # What PyTorch's cross-entropy ignores by default.
_NUMPY_TYPES = {"bool": "bool", "float32": "float32", "int32": "int64", "class": "int64"}


def collate(rows: _Rows) -> dict[str, Any]:
    """Turn rows into a batch: torch tensors if torch is installed, else NumPy arrays.

    Pictures are uint8 and padded at the right and bottom to the largest in the batch. Masks hold 0
    and 1, and are all 0 where absent. For each mask, nullable number and the fovea, `NAME_valid`
    is False where the value is only a filler that a loss should ignore.
    """
    batch: dict[str, Any] = {}
    declared = declared_columns(rows[0])
    for name in rows[0]:
        values = [_none_for_nan(row[name]) for row in rows]
        batch |= _column(declared[name], values, rows) if name in declared else {name: _own(values)}
    if "fovea_x" in batch and "fovea_y" in batch:
        batch["fovea_valid"] = (batch["fovea_x"] != 0) | (batch["fovea_y"] != 0)
    for mask in (name.removeprefix("has_") for name in declared if name.startswith("has_")):
        if fraction_of(mask) in batch:
            batch[f"{fraction_of(mask)}_valid"] = _known(rows, flag_of(mask))
    if find_spec("torch") is None:
        return batch

    import torch

    return {k: torch.from_numpy(v) if isinstance(v, np.ndarray) else v for k, v in batch.items()}


def _column(column: Column, values: list[Any], rows: _Rows) -> dict[str, Any]:
    name, valid = column.name, np.array([value is not None for value in values])
    if column.role is Role.PHOTOGRAPH:
        return {
            name: _padded([np.asarray(open_picture(v, "RGB")).transpose(2, 0, 1) for v in values])
        }
    if column.role is Role.MASK:
        masks = [
            np.zeros(_shape(row), np.uint8) if v is None else mask_pixels(v) > 0
            for v, row in zip(values, rows, strict=True)
        ]
        if flag_of(name) not in rows[0] and not valid.all():
            raise UsageError(
                f"Keep `{flag_of(name)}`: it tells an absent `{name}` from an unknown one."
            )
        known = _known(rows, flag_of(name)) if flag_of(name) in rows[0] else valid
        return {name: _padded(masks), f"{name}_valid": known}
    if column.role is Role.VOLUME:
        volumes = [
            np.zeros((0, 0, 0)) if v is None else np.stack([decode_scan(s, None) for s in v])
            for v in values
        ]
        return {name: _padded(volumes), f"{name}_valid": valid}
    if column.dtype == "string":
        return {name: values}
    filler = _NO_LABEL if column.role is Role.LABEL else 0
    numbers = np.array([filler if v is None else float(v) for v in values]).astype(
        _NUMPY_TYPES[column.dtype]
    )
    has_own_flag = column.nullable and column.dtype != "bool" and not name.startswith("fovea_")
    return {name: numbers} | ({f"{name}_valid": valid} if has_own_flag else {})


def _known(rows: _Rows, name: str) -> NDArray[np.bool_]:
    return np.array([_none_for_nan(row[name]) is not None for row in rows])


def _none_for_nan(value: Any) -> Any:
    """The NumPy and torch formats turn a null into NaN."""
    is_number = isinstance(value, float) or getattr(value, "shape", None) == ()
    return None if is_number and not isinstance(value, str) and math.isnan(value) else value


def _shape(row: Mapping[str, Any]) -> tuple[int, int]:
    """The photograph's own comes first, since a transform may have changed it."""
    if "image" in row:
        return picture_size(row["image"])[::-1]
    return int(row.get("height", 0)), int(row.get("width", 0))


def _padded(arrays: Sequence[NDArray[Any]]) -> NDArray[np.uint8]:
    batch = np.zeros((len(arrays), *np.max([array.shape for array in arrays], axis=0)), np.uint8)
    for slot, array in zip(batch, arrays, strict=True):
        slot[tuple(map(slice, array.shape))] = array
    return batch


def _own(values: list[Any]) -> Any:
    """A column that the user added: stacked if it holds numbers of one shape, else left a list."""
    arrays = [
        np.asarray(value) if hasattr(value, "shape") or np.isscalar(value) else None
        for value in values
    ]
    fitting = [a for a in arrays if a is not None and a.dtype.kind in "biuf"]
    return (
        np.stack(fitting)
        if len(fitting) == len(values) and len({a.shape for a in fitting}) == 1
        else values
    )
