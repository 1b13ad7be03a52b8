"""Masks as 8-bit grey PNG. Unfiltered rows pack as small as Pillow's, in a fraction of the time."""

import io
import struct

import deflate
import numpy as np
from PIL import Image
from zlib_ng import zlib_ng

from eyesets._pictures.jpeg import check_pixel_count
from eyesets._spec.columns import Pixels

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_SIZE = struct.Struct(">II")
_SIZE_AT = 16
_GREY_8_BIT = bytes([8, 0, 0, 0, 0])


def encode_mask(pixels: Pixels) -> bytes:
    height, width = pixels.shape
    rows = np.empty((height, 1 + width), np.uint8)
    rows[:, 0] = 0  # Each row starts with its filter: none.
    rows[:, 1:] = pixels
    packed = zlib_ng.compress(rows.data, 2)
    return _start(width, height) + _chunk(b"IDAT", packed) + _chunk(b"IEND", b"")


def decode_mask(data: bytes) -> Pixels:
    """Undo `encode_mask`; any other picture goes through Pillow."""
    if data.startswith(_SIGNATURE) and len(data) > _SIZE_AT + _SIZE.size:
        width, height = _SIZE.unpack_from(data, _SIZE_AT)
        check_pixel_count((width, height), "A mask")
        start = _start(width, height)
        packed = data[len(start) + 8 : -16]
        if width and height and data == start + _chunk(b"IDAT", packed) + _chunk(b"IEND", b""):
            raw = deflate.zlib_decompress(packed, height * (1 + width))
            rows = np.frombuffer(raw, np.uint8).reshape(height, 1 + width)
            if not rows[:, 0].any():
                return rows[:, 1:]
    return np.asarray(Image.open(io.BytesIO(data)).convert("L"))


def _start(width: int, height: int) -> bytes:
    return _SIGNATURE + _chunk(b"IHDR", _SIZE.pack(width, height) + _GREY_8_BIT)


def _chunk(kind: bytes, body: bytes) -> bytes:
    return len(body).to_bytes(4) + kind + body + deflate.crc32(kind + body).to_bytes(4)
