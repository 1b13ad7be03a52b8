"""`eyesets.collate`."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eyesets._arguments import as_array, as_scalar
from eyesets._errors import UsageError
from eyesets._pictures.decode import decode_scan, picture_array
from eyesets._pictures.foreground import foreground, mask_array
from eyesets._schema.columns import Column, Role, flag_of, fraction_of
from eyesets._training.rows import as_rows, declared_columns, fovea_of, frame_of

_Rows = Sequence[Mapping[str, Any]]
_NO_LABEL = -100  # What PyTorch's cross-entropy ignores by default.
_NUMPY_TYPES = {"bool": "bool", "float32": "float32", "int32": "int64", "class": "int64"}


def collate(rows: _Rows) -> dict[str, Any]:
    """Turn rows into a batch: torch tensors if torch is installed, else NumPy arrays.

    Pictures are uint8, unless a transform made them floats, and padded at the right and bottom to
    the largest in the batch. Masks hold 0 and 1, and are all 0 where absent. For each mask,
    nullable number and the fovea, `NAME_valid` is False where the value is only a filler that a
    loss should ignore. A column that a row lacks is unknown for it.
    """
    rows = as_rows(rows, "collate")
    batch: dict[str, Any] = {}
    declared = declared_columns(*rows)
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [as_scalar(row.get(name)) for row in rows]
        if name in declared:
            batch |= _column(declared[name], values, rows)
        else:
            batch[name] = _own([row.get(name) for row in rows])
    if "fovea_x" in batch and "fovea_y" in batch:
        batch["fovea_valid"] = np.array([fovea_of(row) is not None for row in rows])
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
        return {name: _photographs(values)}
    if column.role is Role.MASK:
        return _masks(name, values, rows)
    if column.role is Role.VOLUME and not any(isinstance(value, str) for value in values):
        volumes = [np.zeros((0, 0, 0), np.uint8) if v is None else _volume(v) for v in values]
        return {name: _padded(volumes), f"{name}_valid": valid}
    if column.dtype == "string":
        return {name: values}
    present = [value for value in values if value is not None]
    is_number = all(isinstance(value, Real) for value in present)
    batch = _numbers(column, values) if is_number else _vectors(values)
    has_own_flag = column.nullable and column.dtype != "bool" and not name.startswith("fovea_")
    return {name: batch} | ({f"{name}_valid": valid} if has_own_flag else {})


def _photographs(values: list[Any]) -> NDArray[Any]:
    if any(value is None for value in values):
        raise UsageError("A row has no photograph. Give each row its `image`, or none of them.")
    arrays = [picture_array(value).transpose(2, 0, 1) for value in values]
    if len({array.dtype.kind for array in arrays}) > 1:
        raise UsageError("Some photographs are floats and some are not. Transform them all alike.")
    return _padded(arrays)


def _masks(name: str, values: list[Any], rows: _Rows) -> dict[str, Any]:
    masks, known = [], []
    for value, row in zip(values, rows, strict=True):
        if value is None and name in row and flag_of(name) not in row:
            raise UsageError(
                f"Keep `{flag_of(name)}`: it tells an absent `{name}` from an unknown one."
            )
        known.append(name in row and as_scalar(row.get(flag_of(name), True)) is not None)
        if value is None:
            masks.append(np.zeros((frame_of(row) or (0, 0))[::-1], np.uint8))
            continue
        array = mask_array(value, f"`{name}`")
        is_soft = array.dtype.kind == "f" and 0 <= array.min() <= array.max() <= 1
        masks.append(array if is_soft else foreground(array, f"`{name}`"))
    return {name: _padded(masks), f"{name}_valid": np.array(known)}


def _volume(scans: Any) -> NDArray[Any]:
    if len(getattr(scans, "shape", ())) == 3:
        return as_array(scans)
    return np.stack([decode_scan(scan, None) for scan in scans])


def _numbers(column: Column, values: list[Any]) -> NDArray[Any]:
    filler = _NO_LABEL if column.role is Role.LABEL else 0
    numbers = np.array([filler if value is None else value for value in values], float)
    declared = numbers.astype(_NUMPY_TYPES.get(column.dtype, "float32"))
    # A smoothed label is no whole number, and stays as it is.
    return declared if np.array_equal(declared, numbers) else numbers.astype(np.float32)


def _vectors(values: list[Any]) -> Any:
    """Such as class probabilities in place of a label."""
    arrays = [None if value is None else as_array(value) for value in values]
    first = next(array for array in arrays if array is not None)
    stacked = _own([np.zeros_like(first) if array is None else array for array in arrays])
    return stacked if isinstance(stacked, np.ndarray) else values


def _known(rows: _Rows, name: str) -> NDArray[np.bool_]:
    return np.array([as_scalar(row.get(name)) is not None for row in rows])


def _padded(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    kind = np.float32 if any(array.dtype.kind == "f" for array in arrays) else np.uint8
    batch = np.zeros((len(arrays), *np.max([array.shape for array in arrays], axis=0)), kind)
    for slot, array in zip(batch, arrays, strict=True):
        slot[tuple(map(slice, array.shape))] = array
    return batch


def _own(values: list[Any]) -> Any:
    """A column that the user added: stacked if it holds numbers of one shape, else left a list."""
    arrays = [as_array(v) for v in values if hasattr(v, "shape") or np.isscalar(v)]
    fitting = [array for array in arrays if array.dtype.kind in "biuf"]
    is_uniform = len(fitting) == len(values) and len({array.shape for array in fitting}) == 1
    return np.stack(fitting) if is_uniform else values
