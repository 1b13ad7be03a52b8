"""Predicted masks and probability maps that come as arrays, in memory or in .npy files."""

import io
from typing import Any

import numpy as np

from eyesets._arguments import as_scalar
from eyesets._errors import refusal
from eyesets._pictures.decode import mask_array
from eyesets._pictures.greys import levels_of
from eyesets._pictures.scaling import as_mask
from eyesets._score.maps import Predicted, ProbabilityMap
from eyesets._sources.member import Member

_MOST_CLASSES = 3
_ROUNDING = 1e-4


def read_array(value: Any, name: str, where: str) -> dict[str, Predicted | None]:
    if as_scalar(value) is None:
        return {name: None}
    array = mask_array(value, f"{where}: `{name}`")
    foreground = array != 0
    if array.dtype == bool or any(np.array_equal(foreground, array == one) for one in (1, 255)):
        return {name: as_mask(foreground)}
    low, high = array.min(), array.max()
    # A uint8 array with few distinct values, or only small ones, may hold class numbers.
    is_grey = array.dtype == np.uint8 and high >= 128 and len(levels_of(array)) > _MOST_CLASSES
    if is_grey or (low >= -_ROUNDING and high <= 1 + _ROUNDING):
        return {name: ProbabilityMap(array)}
    found = "NaN" if np.isnan(low) else f"values from {low:g} to {high:g}"
    remedy = (
        f"Give `{name}` as probabilities from 0 to 1, or as a mask of 0 and 1 (or 255). For "
        "logits, apply a sigmoid. For greys, divide by 255. If resizing took the probabilities "
        "out of range, clip them."
    )
    raise refusal("bad-value", where, f": `{name}` holds {found}.", remedy)


def read_npy(member: Member, name: str) -> dict[str, Predicted | None]:
    file = io.BytesIO(member.read())
    try:
        array = np.lib.format.read_array(file, allow_pickle=False)
    except Exception as error:  # NumPy raises many types of error for a damaged header.
        cause = "is damaged, or holds no plain array."
        raise refusal("cut-off", member, cause, "Write it again with numpy.save.") from error
    return read_array(array, name, str(member))
