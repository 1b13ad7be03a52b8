"""`eyesets.collate`, which stacks rows into a batch."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from eyesets._columns.batch import Batch
from eyesets._columns.label import Label
from eyesets._columns.names import Role, named_as
from eyesets._columns.picture import frame_of
from eyesets._columns.value import Value
from eyesets._errors import UsageError
from eyesets._training.rows import as_rows, kinds_in


def collate(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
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
    | A plain column that is None in every row | A list of None |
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
    names, kinds = dict.fromkeys(name for row in rows for name in row), kinds_in(*rows)
    is_of_a_build = named_as(Role.ID, names) or not all(isinstance(k, Label | Value) for k in kinds)
    batch = Batch(rows, list(map(frame_of, rows)), bool(is_of_a_build))
    for kind in kinds:
        kind.add_to_batch(batch)
    arrays = {name: batch.values[name] for name in names}
    for name, flags in batch.valid.items():
        if f"{name}_valid" in names and not all(flags):
            raise UsageError(
                f"collate() needs the key `{name}_valid` to mark where `{name}` is null, but the "
                "rows have a column of that name. Rename your own column."
            )
        arrays.setdefault(f"{name}_valid", np.array(flags))
    if find_spec("torch") is None:
        return arrays

    import torch

    return {k: torch.from_numpy(v) if isinstance(v, np.ndarray) else v for k, v in arrays.items()}
