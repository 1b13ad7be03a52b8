"""Converts a row's pictures and masks, which may be bytes, PIL images, arrays or tensors."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eyesets._arguments import as_array
from eyesets._errors import UsageError, refusal
from eyesets._pictures.depth import depth_of, in_8_bits, is_deep
from eyesets._pictures.files import encode_picture
from eyesets._pictures.jpeg import decode_smaller, open_whole
from eyesets._pictures.png import decode_mask
from eyesets._types import Pixels

# Bicubic scaling takes probabilities a little beyond 0 and 1, but never this far.
_OVERSHOOT = 0.3


@contextmanager
def decoding(id: str) -> Iterator[None]:
    """Turn a failure to decode a picture into an error that names the case.

    A build checks only a JPEG's header and end marker, so damage in between may first show here.
    """
    try:
        yield
    except (OSError, SyntaxError) as error:
        raise refusal(
            "cut-off",
            f"The case {id}",
            "has a picture that does not decode, because it is cut off or damaged.",
            "Run `eyesets verify` to list such cases. Replace or remove their files, and build "
            "again.",
        ) from error


def encoded(value: Any) -> bytes | None:
    """Return the file's bytes if the value is an undecoded picture, and otherwise None."""
    if isinstance(value, dict):
        value = value["bytes"]
    return bytes(value) if isinstance(value, bytes | bytearray | memoryview) else None


def open_picture(
    value: Any, mode: str, at_least: tuple[int, int] | None = None, bits: int | None = None
) -> Image.Image:
    """Return the value as a PIL image in the given mode.

    With `at_least`, a JPEG may be decoded up to 8 times smaller, but not below that size. `bits` is
    the depth of a picture that does not state its own.
    """
    if (data := encoded(value)) is not None:
        picture: Image.Image = Image.open(io.BytesIO(data))
        if at_least:
            decode_smaller(picture, mode, at_least)
    elif isinstance(value, Image.Image):
        picture = value
    else:
        array = _channels_last(value)
        is_float = array.dtype.kind == "f"
        array = _as_greys(array).astype(np.uint8) if is_float else in_8_bits(array, bits)
        picture = Image.fromarray(array[..., 0] if array.shape[2] == 1 else array)
    if is_deep(picture):
        picture = Image.fromarray(in_8_bits(np.asarray(picture), depth_of(picture) or bits))
    return picture if picture.mode == mode else picture.convert(mode)


def open_shrunk(photograph: bytes, most_shrink: float) -> tuple[Image.Image, float]:
    """Return the photograph in RGB, and the factor by which decoding has shrunk it."""
    picture = open_whole(photograph)
    width, height = (max(int(side / most_shrink), 1) for side in picture.size)
    shrink = decode_smaller(picture, "RGB", (width, height))
    picture.load()
    return open_picture(picture, "RGB"), shrink


def picture_array(value: Any, bits: int | None = None) -> NDArray[Any]:
    """Return an array of (height, width, channels): 8-bit RGB, or floats if given floats."""
    if hasattr(value, "shape") and (array := _channels_last(value)).dtype.kind == "f":
        return array
    return np.asarray(open_picture(value, "RGB", bits=bits))


def picture_size(value: Any) -> tuple[int, int]:
    if (data := encoded(value)) is not None:
        value = Image.open(io.BytesIO(data))
    if isinstance(value, Image.Image):
        return value.size
    height, width, _ = _channels_last(value).shape
    return width, height


def _channels_last(value: Any) -> NDArray[Any]:
    array = as_array(value)
    array = array[..., None] if array.ndim == 2 else array
    if array.ndim == 3 and array.shape[0] in (1, 3) and array.shape[2] not in (1, 3):
        array = np.moveaxis(array, 0, -1)  # The torch format has channels first.
    if array.ndim != 3 or array.shape[2] > 4 or array.dtype.kind not in "biuf":
        raise UsageError(
            f"Expected one picture, but got an array of {array.dtype} with the shape "
            f"{array.shape}. Pass numbers with the shape (height, width, channels)."
        )
    return array


def _as_greys(array: NDArray[Any]) -> NDArray[Any]:
    """Scale floats to lie between 0 and 255.

    Values from 0 to 1, or from 0 to 255, keep their brightness. A normalised picture, which has
    negative values, is stretched over the whole range.
    """
    low, high = min(array.min(), 0), array.max()
    top = high if low < 0 else 1 if high <= 1 else max(high, 255)
    return np.asarray(np.rint((array - low) * 255 / max(top - low, 1e-9)))


def encode_jpeg(picture: Image.Image, quality: int, **options: Any) -> bytes:
    return encode_picture(picture, "JPEG", quality=quality, **options)


def decode_scan(scan: Any, shape: tuple[int, int] | None, bits: int | None = None) -> Pixels:
    """Return a B-scan as 8-bit greys, resized to `shape` (height, width) if that is given."""
    size = None if shape is None else (shape[1], shape[0])
    picture = open_picture(scan.as_py() if hasattr(scan, "as_py") else scan, "L", size, bits)
    return np.asarray(picture.resize(size, Image.Resampling.BILINEAR) if size else picture)


def mask_array(mask: Any, name: str) -> NDArray[Any]:
    """Return the mask's values as an array of (height, width). `name` is used in errors."""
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
    """Return a boolean mask from greys, two whole numbers, probabilities or logits.

    The range of the values shows which of these the mask holds.
    """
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
