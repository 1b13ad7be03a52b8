"""Encodes a picture as a data URL that fits a number of bytes."""

import base64
import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from PIL import Image

from eyesets._pictures.files import encode_picture
from eyesets._types import XY, Size

SMALLEST_SIDE = 32
TILE_SIDE = 1800
"""A larger picture needs a small copy, or a screen full of them would be slow to scroll."""
# JPEG's quantization steps for an 8x8 block: 14 for its mean, then growing evenly with frequency.
# Unlike the standard tables, they keep thin vessels and their colour as well as WebP does.
_JPEG_STEPS = [14, *(21 + 7 * (n // 8 + n % 8) // 2 for n in range(1, 64))]
# The comment is emptied because Pillow would copy the photograph's own, which may name a patient.
_JPEG = {"qtables": [_JPEG_STEPS] * 2, "optimize": True, "comment": b""}
_LONGEST_WEBP = 16_383
# The bytes of base64 that one pixel of a usual photograph takes.
_JPEG_PIXEL, _WEBP_PIXEL = 0.033, 0.025


class Encoded(NamedTuple):
    address: str
    size: Size


@dataclass(frozen=True)
class Budget:
    """The bytes that some pictures may take in the page."""

    bytes: int
    is_quick: bool = False
    """Whether to write JPEG, which takes a sixth of WebP's time and about 45% more bytes."""
    spare: int = 0
    """How many more bytes are allowed before a picture is made smaller."""

    @property
    def most(self) -> int:
        return self.bytes + self.spare

    def less(self, used: int) -> Self:
        return replace(self, bytes=max(self.bytes - used, 0))

    def part(self, share: float) -> Self:
        return replace(self, bytes=int(self.bytes * share), spare=int(self.spare * share))

    def side_for(self, size: Size) -> int:
        """Return the longer side at which a usual photograph of this shape fills the budget."""
        pixels = self.bytes / (_JPEG_PIXEL if self.is_quick else _WEBP_PIXEL)
        return max(int(math.sqrt(pixels * max(size) / min(size))), SMALLEST_SIDE)

    def encode(self, picture: Image.Image, quality: int) -> str:
        if self.is_quick or max(picture.size) > _LONGEST_WEBP:
            return encoded(picture, "jpeg", quality=quality, **_JPEG)
        return encoded(picture, "webp", quality=quality, method=2)

    def fitted(self, picture: Image.Image, side: int, quality: int) -> Encoded:
        """Encode the picture with at most this longer side, made smaller until it fits."""
        while True:
            if (size := within(picture.size, side)) != picture.size:
                picture = picture.resize(size, Image.Resampling.BILINEAR, reducing_gap=1)
            address = self.encode(picture, quality)
            if len(address) <= self.most or max(size) <= SMALLEST_SIDE:
                return Encoded(address, size)
            shrink = min(math.sqrt(self.most / len(address)), 0.9)
            side = max(int(max(size) * shrink), SMALLEST_SIDE)


def encoded(picture: Image.Image, format: str, **options: object) -> str:
    return data_address(encode_picture(picture, format, **options), f"image/{format}")


def data_address(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def within(size: Size, side: int) -> Size:
    return scaled(size, min(side, max(size)))


def scaled(size: XY, side: int) -> Size:
    """Return the size with these proportions whose longer side is `side`."""
    scale = side / max(size)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
