"""Encodes and decodes masks as 8-bit grey PNG files.

The rows are not filtered. For masks, that gives files as small as Pillow's in much less time.
"""

import io
import struct
from collections import UserDict
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import deflate
import numpy as np
from PIL import Image
from zlib_ng import zlib_ng

from eyesets._pictures.files import check_pixel_count
from eyesets._pictures.scaling import drawn_rows
from eyesets._types import Pixels

PNG_START = b"\x89PNG\r\n\x1a\n"
_SIZE = struct.Struct(">II")
_SIZE_AT = 16
_GREY_8_BIT = bytes([8, 0, 0, 0, 0])
_ZLIB_HEADER, _LAST_BLOCK = b"\x78\x5e", b"\x03\x00"


@dataclass(frozen=True, eq=False)
class Band:
    """The rows of a mask from the first that has foreground to the last. The rest are blank."""

    pixels: Pixels
    top: int
    """The row of the whole mask at which the band starts."""
    height: int
    """The height of the whole mask."""

    @classmethod
    def of(cls, mask: Pixels) -> Self:
        rows = drawn_rows(mask)
        return cls(mask[rows], rows.start, len(mask))

    def whole(self) -> Pixels:
        return np.pad(self.pixels, ((self.top, self.height - self.top - len(self.pixels)), (0, 0)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Band) and np.array_equal(self.whole(), other.whole())


class BandsByName(UserDict[str, Any]):
    """A dict of masks that expands a `Band` to a whole mask only when the mask is looked up."""

    def __getitem__(self, name: str) -> Any:
        if isinstance(self.data[name], Band):
            self.data[name] = self.data[name].whole()
        return self.data[name]


def encode_mask(pixels: Pixels) -> bytes:
    return encode_band(Band.of(pixels))


def encode_band(mask: Band) -> bytes:
    """Return the whole mask as a PNG file.

    Only the band is compressed. The blank rows above and below it come from cached blocks, since
    compressing them would double the time of a build.
    """
    height, width = mask.height, mask.pixels.shape[1]
    top, bottom = mask.top, mask.top + len(mask.pixels)
    band = np.empty((bottom - top, 1 + width), np.uint8)
    band[:, 0] = 0  # Each row starts with its filter: none.
    band[:, 1:] = mask.pixels
    above, below = top * (1 + width), (height - bottom) * (1 + width)
    checksum = _adler_of_zeros(below, zlib_ng.adler32(band.ravel().data, _adler_of_zeros(above, 1)))
    blocks = _zero_blocks(above) + _blocks(band.ravel().data) + _zero_blocks(below)
    packed = _ZLIB_HEADER + blocks + _LAST_BLOCK + checksum.to_bytes(4)
    return _start(width, height) + _chunk(b"IDAT", packed) + _chunk(b"IEND", b"")


def decode_mask(data: bytes) -> Pixels:
    pixels = decode_own_mask(data)
    return np.asarray(Image.open(io.BytesIO(data)).convert("L")) if pixels is None else pixels


def decode_own_mask(data: bytes) -> Pixels | None:
    """Decode a file from `encode_mask`, faster than Pillow does. Return None for any other file."""
    if data.startswith(PNG_START) and len(data) > _SIZE_AT + _SIZE.size:
        width, height = _SIZE.unpack_from(data, _SIZE_AT)
        check_pixel_count((width, height), "A mask")
        start = _start(width, height)
        packed = data[len(start) + 8 : -16]
        if width and height and data == start + _chunk(b"IDAT", packed) + _chunk(b"IEND", b""):
            # zlib-ng is used because libdeflate accepts some damaged streams that Pillow refuses.
            with suppress(zlib_ng.error, ValueError):  # type: ignore[arg-type]
                unpacker = zlib_ng.decompressobj()
                raw = unpacker.decompress(packed, height * (1 + width) + 1)
                rows = np.frombuffer(raw, np.uint8).reshape(height, 1 + width)
                if unpacker.eof and not rows[:, 0].any():
                    return rows[:, 1:]
    return None


def _start(width: int, height: int) -> bytes:
    return PNG_START + _chunk(b"IHDR", _SIZE.pack(width, height) + _GREY_8_BIT)


def _chunk(kind: bytes, body: bytes) -> bytes:
    return len(body).to_bytes(4) + kind + body + deflate.crc32(kind + body).to_bytes(4)


def _blocks(data: bytes | memoryview) -> bytes:
    """Compress the data into deflate blocks that can be joined to other such blocks.

    They refer to no earlier data, and they end on a byte boundary.
    """
    packer = zlib_ng.compressobj(2, wbits=-15)
    return packer.compress(data) + packer.flush(zlib_ng.Z_FULL_FLUSH)


def _zero_blocks(count: int) -> bytes:
    return b"".join(_power_of_zeros(bit) for bit in range(count.bit_length()) if count >> bit & 1)


@cache
def _power_of_zeros(exponent: int) -> bytes:
    return _blocks(bytes(2**exponent))


def _adler_of_zeros(count: int, checksum: int) -> int:
    """Return the Adler-32 checksum after `count` more zero bytes.

    Each zero leaves the low sum unchanged, and adds the low sum to the high sum.
    """
    high, low = divmod(checksum, 2**16)
    return (high + count * low) % 65521 << 16 | low
