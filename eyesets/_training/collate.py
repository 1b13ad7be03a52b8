"""`eyesets.collate`, which stacks rows into a batch."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eyesets._arguments import as_array, as_scalar
from eyesets._columns.column import TRANSFORM_COLUMNS, WIDTH_AND_HEIGHT
from eyesets._columns.names import (
    FIELD_OF_VIEW,
    Role,
    fitting,
    flag_of,
    fraction_of,
    label_names,
    named_as,
    points_in,
)
from eyesets._errors import UsageError
from eyesets._pictures.decode import decode_scan, foreground, mask_array, picture_array
from eyesets._training.rows import (
    as_rows,
    built_in_columns,
    frame_of,
    last_types,
    mask_names,
    points_of,
)

_Rows = Sequence[Mapping[str, Any]]
_NO_LABEL = -100  # PyTorch's cross-entropy ignores this label by default.

_TYPES = {"int": np.int64, "uint": np.int64, "class": np.int64, "float": float, "bool": bool}


def collate(rows: _Rows) -> dict[str, Any]:
    """Stack rows into a batch. Pass this function as the `collate_fn` of a DataLoader.

    | Key | Value |
    | --- | --- |
    | `image` | uint8 (batch, 3, height, width) |
    | A mask | uint8 (batch, height, width) of 0 and 1; all 0 if the mask is absent or unknown |
    | `fov_mask` | Like any mask, but 1 on the whole picture if it is unknown |
    | An OCT volume | uint8 (batch, slices, height, width) |
    | A label | int64; -100 where the label is unknown |
    | Other numbers and flags | Stacked; 0 where the value is null |
    | Text | A list |
    | `NAME_valid` | False where a mask, point or number is a filler that a loss should ignore |

    Pictures are padded at the right and bottom to the largest size in the batch. An absent mask is
    valid, because it is a true negative. Photographs, masks and labels that a transform turned into
    floats become float32. If a row lacks a column, its value there counts as unknown.

    Args:
        rows: A list of rows, or a slice of a dataset such as `train[:8]`.

    Returns:
        A dict of torch tensors if torch is installed, and of NumPy arrays otherwise.

    Examples:
        >>> train = eyesets.load("./drive", split="train")
        >>> batch = eyesets.collate([train[0], train[1]])
        >>> tuple(batch["image"].shape)
        (2, 3, 584, 565)
        >>> batch["vessel_mask_valid"].tolist()
        [True, True]
    """
    rows = as_rows(rows, "collate")
    names = list(dict.fromkeys(name for row in rows for name in row))
    masks, volume = mask_names(*rows), named_as(Role.VOLUME, names)
    places = [{point.name: place for point, place in points_of(row).items()} for row in rows]
    flagged = fitting(Role.MASK, (name[4:] for name in names if name.startswith("has_")))
    # The columns in `fixed` get no `_valid` flag, and have the same type in every dataset.
    fixed = {flag_of(mask): "bool" for mask in flagged}
    fixed |= {
        c.name: "int64" for c in (*WIDTH_AND_HEIGHT, *TRANSFORM_COLUMNS) if c.dtype == "int32"
    }
    for point in points_in(names):
        fixed |= zip(point.names, ("float32", "float32", "bool"), strict=False)
    types = {name: "float32" for name, c in built_in_columns().items() if c.dtype == "float32"}
    types |= {fraction_of(mask): "float32" for mask in flagged}
    types |= dict.fromkeys(label_names(names), "int64") | fixed
    # Rows without any of a build's columns may be meant for `model(**batch)`, which would refuse
    # extra keys. So they get fewer `_valid` flags.
    is_of_a_build = named_as(Role.ID, names) or not built_in_columns().keys().isdisjoint(names)
    batch, valid = dict[str, Any](), dict[str, Any]()
    for name in names:
        values = [None if as_scalar(row.get(name)) is None else row[name] for row in rows]
        known = [value is not None for value in values]
        if name == "image":
            batch[name] = _photographs(values)
        elif name in masks:
            batch[name], valid[name] = _masks(name, values, rows)
        elif name == volume and (name == "oct" or all(isinstance(v, list | None) for v in values)):
            volumes = [np.zeros((0, 0, 0), np.uint8) if v is None else _volume(v) for v in values]
            batch[name], valid[name] = _padded(volumes), known
        elif (array := _stacked(name, values, types.get(name))) is None:
            batch[name] = values
        else:
            batch[name] = array
            is_label = fitting(Role.LABEL, [name]) and (is_of_a_build or array.dtype == np.int64)
            needs_flag = is_label or (is_of_a_build and array.ndim == 1) or not all(known)
            valid |= {name: known} if needs_flag and name not in fixed else {}
    for mask in (mask for mask in flagged if fraction_of(mask) in batch):
        valid[fraction_of(mask)] = [as_scalar(row.get(flag_of(mask))) is not None for row in rows]
    for name in dict.fromkeys(name for found in places for name in found):
        valid[name] = [found.get(name) is not None for found in places]
    for name, flags in valid.items():
        if f"{name}_valid" in names and not all(flags):
            raise UsageError(
                f"collate() needs the key `{name}_valid` to mark where `{name}` is null, but the "
                "rows have a column of that name. Rename your own column."
            )
        batch.setdefault(f"{name}_valid", np.array(flags))
    if find_spec("torch") is None:
        return batch

    import torch

    return {k: torch.from_numpy(v) if isinstance(v, np.ndarray) else v for k, v in batch.items()}


def _stacked(name: str, values: list[Any], expected: str | None) -> NDArray[Any] | None:
    """Stack the values with a filler for each null. Return None if they cannot be stacked."""
    present, is_label = (
        [value for value in values if value is not None],
        fitting(Role.LABEL, [name]),
    )
    if present:
        kinds = Real | list if is_label else Real  # A list holds a label's class probabilities.
        arrays = [as_array(v) for v in present if hasattr(v, "shape") or isinstance(v, kinds)]
        shapes = [array.shape for array in arrays if array.dtype.kind in "biuf"]
        known = np.stack(arrays) if shapes == shapes[:1] * len(present) and shapes else None
        last_types()[name] = "string" if known is None else known.dtype.name
    else:
        last = last_types().get(name, expected or "string")
        known = next(
            (np.zeros(0, t) for start, t in _TYPES.items() if last.startswith(start)), None
        )
    if known is None:
        return None
    if expected and known.ndim == 1:  # A smoothed label has to stay a float.
        known = known.astype(expected if (known.astype(expected) == known).all() else np.float32)
    filler = _NO_LABEL if is_label and known.ndim == 1 and known.dtype.kind in "if" else 0
    batch = np.full((len(values), *known.shape[1:]), filler, known.dtype)
    batch[[value is not None for value in values]] = known
    return batch


def _photographs(values: list[Any]) -> NDArray[Any]:
    if any(value is None for value in values):
        raise UsageError("A row has no photograph. Give each row its `image`, or none of them.")
    arrays = [picture_array(value).transpose(2, 0, 1) for value in values]
    if len({array.dtype.kind for array in arrays}) > 1:
        raise UsageError("Some photographs are floats and some are not. Transform them all alike.")
    return _padded(arrays)


def _masks(name: str, values: list[Any], rows: _Rows) -> tuple[NDArray[Any], list[bool]]:
    masks, known = [], []
    for value, row in zip(values, rows, strict=True):
        if value is None and name in row and flag_of(name) not in row:
            raise UsageError(
                f"A row has a null `{name}` and no flag that says whether the mask is absent or "
                f"unknown. Keep `{flag_of(name)}` when you select columns."
            )
        known.append(name in row and as_scalar(row.get(flag_of(name), True)) is not None)
        if value is None:
            is_whole = name == FIELD_OF_VIEW and not known[-1]
            masks.append(np.full((frame_of(row) or (0, 0))[::-1], is_whole, np.uint8))
            continue
        array = mask_array(value, f"`{name}`")
        is_soft = array.dtype.kind == "f" and 0 <= array.min() <= array.max() <= 1
        masks.append(array if is_soft else foreground(array, f"`{name}`"))
    return _padded(masks), known


def _volume(scans: Any) -> NDArray[Any]:
    if len(getattr(scans, "shape", ())) == 3:
        return as_array(scans)
    return np.stack([decode_scan(scan, None) for scan in scans])


def _padded(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    kind = np.float32 if any(array.dtype.kind == "f" for array in arrays) else np.uint8
    batch = np.zeros((len(arrays), *np.max([array.shape for array in arrays], axis=0)), kind)
    for slot, array in zip(batch, arrays, strict=True):
        slot[tuple(map(slice, array.shape))] = array
    return batch
