"""Which pixels a mask in memory means, be it a picture, flags, probabilities or logits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eyesets._arguments import as_array
from eyesets._errors import UsageError
from eyesets._pictures.decode import encoded
from eyesets._pictures.png import decode_mask

# Bicubic scaling takes probabilities a little beyond 0 and 1, but never this far.
_OVERSHOOT = 0.3


def mask_array(mask: Any, name: str) -> NDArray[Any]:
    """Its values as (height, width)."""
    if (data := encoded(mask)) is not None:
        return decode_mask(data)
    if isinstance(mask, Image.Image) and mask.mode in ("RGB", "RGBA", "LA"):
        mask = mask.convert("L")
    array = as_array(mask)
    while array.ndim > 2 and 1 in array.shape:
        array = array.squeeze(array.shape.index(1))
    if array.ndim != 2 or not array.size or array.dtype.kind not in "biuf":
        raise UsageError(f"{name} must be one map of numbers; its shape is {array.shape}.")
    return array


def foreground(mask: Any, name: str) -> NDArray[np.bool_]:
    array = mask_array(mask, name)
    if array.dtype == bool:
        return array
    low, high = float(array.min()), float(array.max())
    is_whole = array.dtype.kind != "f" or np.array_equal(array, array.round())
    if low >= 0 and high <= 1:
        return array > 0.5
    if low >= 0 and 128 <= high <= 255:
        return array >= 128
    if is_whole and low == 0 and np.isin(array, (0, high)).all():
        return array > 0
    if array.dtype.kind == "f" and low < -_OVERSHOOT and high < 128:
        return array > 0  # Only logits lie that far below 0.
    if low < 0.5 and low >= -_OVERSHOOT and 0.7 < high <= 1 + _OVERSHOOT:
        return array > 0.5
    raise UsageError(
        f"{name} holds values from {low:g} to {high:g}, which could be read in several ways. "
        "Threshold it first, as in `mask > 0.5`."
    )
