"""The synthetic photographs and masks that all the cases are made of."""

import zlib
from functools import cache

import numpy as np
from PIL import Image

from helpers import encode


@cache
def photograph(seed, size):
    colours = np.random.default_rng(zlib.crc32(seed.encode())).integers(
        30, 220, (24, 24, 3), np.uint8
    )
    return encode(Image.fromarray(colours).resize(size, Image.Resampling.NEAREST), "JPEG")


def rectangle(size, box, inside=255, outside=0):
    mask = np.full(size[::-1], outside, np.uint8)
    if box:
        mask[box[1] : box[3], box[0] : box[2]] = inside
    return mask


def photographs_in(cases, folder):
    return {f"{folder}/{case.id}.jpg": case.jpeg for case in cases}
