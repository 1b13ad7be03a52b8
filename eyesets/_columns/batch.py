"""A batch in the making, to which each kind of column adds its arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eyesets._arguments import as_array, as_scalar
from eyesets._types import Size


@dataclass
class Batch:
    rows: Sequence[Mapping[str, Any]]
    frames: Sequence[Size | None]
    """The size of each row's photograph, if the row shows it."""
    is_of_a_build: bool
    """False for rows that may be meant for `model(**batch)`, which would refuse extra keys."""
    values: dict[str, Any] = field(default_factory=dict)
    valid: dict[str, list[bool]] = field(default_factory=dict)
    """The flags that become `NAME_valid`, by NAME."""

    def has(self, name: str) -> bool:
        return any(name in row for row in self.rows)

    def column(self, name: str) -> list[Any]:
        """Return a column's values, with None for NaN and for a row that lacks the column."""
        return [None if as_scalar(row.get(name)) is None else row[name] for row in self.rows]

    def known(self, name: str) -> list[bool]:
        return [value is not None for value in self.column(name)]

    def stack(
        self, name: str, dtype: str, filler: int = 0, *, takes_lists: bool = False
    ) -> NDArray[Any] | None:
        """Add a column of numbers or arrays, with the filler for each null, and return the array.

        Any other column is added as a list, and None is returned. So is a column of None without a
        `dtype`, since it could stand for numbers or for text.
        """
        values = self.values[name] = self.column(name)
        present = [value for value in values if value is not None]
        types = Real | list if takes_lists else Real
        arrays = [as_array(v) for v in present if hasattr(v, "shape") or isinstance(v, types)]
        shapes = [array.shape for array in arrays if array.dtype.kind in "biuf"]
        is_typed = dtype or any(row.get(name) is not None for row in self.rows)  # NaN is a float.
        if len(shapes) < len(present) or len(set(shapes)) > 1 or not is_typed:
            return None
        numbers = np.stack(arrays) if present else np.zeros(0, np.float32)
        if dtype and numbers.ndim == 1:  # A smoothed label has to stay a float.
            is_exact = (numbers.astype(dtype) == numbers).all()
            numbers = numbers.astype(dtype if is_exact else "float32")
        filler = filler if numbers.ndim == 1 and numbers.dtype.kind in "if" else 0
        array = np.full((len(values), *numbers.shape[1:]), filler, numbers.dtype)
        array[self.known(name)] = numbers
        self.values[name] = array
        return array

    def pad(self, name: str, arrays: Sequence[NDArray[Any]]) -> None:
        """Add pictures as one array, each padded at its far ends to the largest size."""
        dtype = np.float32 if any(array.dtype.kind == "f" for array in arrays) else np.uint8
        shape = np.max([array.shape for array in arrays], axis=0)
        self.values[name] = np.zeros((len(arrays), *shape), dtype)
        for slot, array in zip(self.values[name], arrays, strict=True):
            slot[tuple(map(slice, array.shape))] = array
