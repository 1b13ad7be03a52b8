"""Stores greys of up to 16 bits as they are, and scales them to 8 bits without clipping."""

import zlib
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin

from eyesets._errors import UsageError
from eyesets._pictures.files import (
    PICTURE_FORMATS,
    check_one_page,
    check_upright,
    encode_picture,
    opened,
)
from eyesets._types import Pixels

BIT_DEPTH = "bit_depth"
"""The name of a row's column, and of the PNG's text entry, that holds the number of bits."""


def encode_greys(greys: NDArray[Any], bits: int) -> bytes:
    """Return a PNG of the values. A deep one states its depth, so it can be shown without a row."""
    text = PngImagePlugin.PngInfo()
    if bits > 8:
        text.add_text(BIT_DEPTH, str(bits))
    picture = Image.fromarray(greys.astype(np.uint16 if bits > 8 else np.uint8, copy=False))
    # Speckle has no repeats but runs, so searching for others would only take time.
    return encode_picture(picture, "PNG", pnginfo=text, compress_type=zlib.Z_RLE)


def deep_greys(data: bytes, name: object) -> NDArray[Any] | None:
    """Return the values of a grey picture with more than 8 bits, or None for any other picture."""
    with opened(data, name, PICTURE_FORMATS, "a B-scan") as picture:
        if not is_deep(picture):
            return None
        check_upright(picture, name)
        check_one_page(picture, name)
        return np.asarray(picture).astype(np.uint16)


def is_deep(picture: Image.Image) -> bool:
    return picture.mode.startswith("I")


def depth_of(picture: Image.Image) -> int | None:
    """Return the number of bits of a stored picture, or None if a deep one does not state it."""
    stated = str(picture.info.get(BIT_DEPTH) if is_deep(picture) else 8)
    return int(stated) if stated.isdecimal() else None


def in_8_bits(values: NDArray[Any], bits: int | None) -> Pixels:
    """Scale whole numbers of `bits` bits, so that the highest possible value becomes 255."""
    if values.dtype == np.uint8 or (bits is None and values.dtype != np.uint16):
        bits = 8
    if bits is None or (values.size and not 0 <= values.min() <= values.max() < 2**bits):
        raise UsageError(
            f"A picture holds values from {values.min()} to {values.max()}, and its number of bits "
            f"is {'not known' if bits in (None, 8) else bits}. Keep the column `{BIT_DEPTH}` when "
            "you select columns, or scale the values to lie between 0 and 255."
        )
    return values.astype(np.uint8, copy=False) if bits == 8 else _scaled(bits)[values]


@cache
def _scaled(bits: int) -> Pixels:
    return np.rint(np.linspace(0, 255, 2**bits)).astype(np.uint8)
