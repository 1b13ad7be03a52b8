"""Computes fingerprints that stay the same when a picture is saved again without loss."""

import hashlib
from collections.abc import Iterator

import numpy as np

from eyesets._pictures.files import PICTURE_FORMATS, opened
from eyesets._types import Pixels


def fingerprint_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def fingerprints_of_photograph(data: bytes, name: object) -> Iterator[str]:
    """Yield the fingerprint of the file's bytes, and then the fingerprint of its pixels.

    A JPEG has only the first, since its pixels depend on the decoder's version.
    """
    yield fingerprint_of(data)
    with opened(data, name, PICTURE_FORMATS, "a photograph") as picture:
        if picture.format != "JPEG":
            yield _fingerprint(picture.size, picture.convert("RGB").tobytes())


def fingerprint_of_mask(mask: Pixels) -> str:
    return _fingerprint(mask.shape[::-1], np.packbits(mask, axis=1).tobytes())


def _fingerprint(size: tuple[int, ...], pixels: bytes) -> str:
    return fingerprint_of(f"{size[0]}x{size[1]}\n".encode() + pixels)
