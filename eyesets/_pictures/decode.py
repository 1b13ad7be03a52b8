"""Decodes the pictures of a row, in whichever form `datasets` handed them over."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import Image

from eyesets._errors import EyesetsError, UsageError
from eyesets._pictures.png import decode_mask
from eyesets._schema.columns import Pixels


@contextmanager
def decoding(id: str) -> Iterator[None]:
    """A build checks a JPEG's markers only, so this may be the first time that it is decoded."""
    try:
        yield
    except (OSError, SyntaxError) as error:
        raise EyesetsError(
            f"{id} has a picture that does not decode. Run `eyesets verify`, and build "
            "again from a good copy."
        ) from error


def encoded(value: Any) -> bytes | None:
    """The file behind a value that was not decoded yet."""
    if isinstance(value, dict):
        value = value["bytes"]
    return bytes(value) if isinstance(value, bytes | bytearray | memoryview) else None


def open_picture(value: Any, mode: str, at_least: tuple[int, int] | None = None) -> Image.Image:
    """With `at_least`, a JPEG may be decoded at a half, a quarter or an eighth of its size."""
    if (data := encoded(value)) is not None:
        picture: Image.Image = Image.open(io.BytesIO(data))
        if at_least:
            picture.draft(mode, at_least)
    elif isinstance(value, Image.Image):
        picture = value
    else:
        array = np.asarray(value)
        if array.dtype.kind == "f":
            raise UsageError("A picture was turned into floats. Normalise it afterwards instead.")
        if array.ndim == 3 and array.shape[0] in (1, 3):  # The torch format has channels first.
            array = array[0] if len(array) == 1 else np.moveaxis(array, 0, -1)
        picture = Image.fromarray(array.astype(np.uint8))
    return picture if picture.mode == mode else picture.convert(mode)


def mask_pixels(value: Any) -> Pixels:
    data = encoded(value)
    return np.asarray(open_picture(value, "L")) if data is None else decode_mask(data)


def picture_size(value: Any) -> tuple[int, int]:
    data = encoded(value)
    return (open_picture(value, "RGB") if data is None else Image.open(io.BytesIO(data))).size


def encode_picture(picture: Image.Image, format: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, format, **options)
    return buffer.getvalue()


def encode_jpeg(picture: Image.Image, quality: int, **options: Any) -> bytes:
    return encode_picture(picture, "JPEG", quality=quality, **options)


def decode_scan(scan: Any, shape: tuple[int, int] | None) -> Pixels:
    size = None if shape is None else (shape[1], shape[0])
    picture = open_picture(scan.as_py() if hasattr(scan, "as_py") else scan, "L", size)
    return np.asarray(picture.resize(size, Image.Resampling.BILINEAR) if size else picture)
