"""Tells from a picture's pixels whether it is a B-scan."""

from enum import IntEnum, auto

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from eyesets._pictures.depth import is_deep
from eyesets._pictures.files import looks_drawn
from eyesets._pictures.jpeg import JPEG_START, decode_smaller

_SIDE, _WHITE, _TINT = 64, 230, 12
_MOST_LAYERS = 12


class Look(IntEnum):
    COLOURED = auto()
    GREY = auto()
    """A grey picture of the fundus, a mask, or a B-scan that shows hardly anything."""
    UNCLEAR = auto()
    B_SCAN = auto()


def look_of(picture: Image.Image, data: bytes = b"") -> Look:
    """A B-scan is grey, and each of its columns has nearly all its light in one band.

    `data` is the picture's file.
    """
    is_jpeg = data.startswith(JPEG_START)
    if is_deep(picture):
        values = np.asarray(picture)
        picture = Image.fromarray((values / max(values.max(), 1) * _WHITE).astype(np.uint8))
    decode_smaller(picture, "RGB", (2 * _SIDE, 2 * _SIDE))
    small = np.asarray(picture.convert("RGB").resize((_SIDE, _SIDE), Image.Resampling.BOX), float)
    if (np.ptp(small, axis=2) > _TINT).mean() > 0.1:
        return Look.COLOURED
    if looks_drawn(picture, data) if is_jpeg else _has_flat_layers(picture):
        return Look.GREY
    greys = _without_margins(small.mean(axis=2))
    darkest, middle, lightest = np.percentile(greys, [10, 50, 100], axis=0)
    light = np.maximum(greys - darkest, 0) ** 3
    bands = sliding_window_view(light, _SIDE // 3, axis=0).sum(axis=2).max(axis=0)
    # A quarter of the columns may be empty, or cross the optic nerve.
    share, contrast = np.percentile([bands / (light.sum(axis=0) + 1), lightest - middle], 25, 1)
    if share > 0.9 and contrast > 40:
        return Look.B_SCAN
    down, across = (np.abs(np.diff(greys, axis=axis)).mean() for axis in (0, 1))
    # A B-scan that is cropped to the retina has no dark ground, but it still has stripes.
    is_striped = down * max(picture.width / picture.height, 1) > 1.8 * across
    return Look.UNCLEAR if contrast > 40 and (share > 0.8 or is_striped) else Look.GREY


def _has_flat_layers(picture: Image.Image) -> bool:
    """Down a column, a label map changes only between layers. Speckle changes all the time."""
    columns = np.asarray(picture.convert("L"))[:, :: -(-picture.width // _SIDE)]
    return bool(np.median((columns[1:] != columns[:-1]).sum(axis=0)) <= _MOST_LAYERS + 1)


def _without_margins(greys: NDArray[np.float64]) -> NDArray[np.float64]:
    """Darken the white that some devices put above and below a B-scan, where it has no data."""
    is_white, margin = greys > _WHITE, np.zeros(greys.shape, bool)
    for step in (1, -1):
        # Two more rows go with a margin, because shrinking has blurred its edge.
        depth = is_white[::step].cumprod(axis=0).sum(axis=0)
        margin[::step] |= np.arange(_SIDE)[:, None] < depth + 2
    return np.where(margin, np.percentile(greys, 10), greys)
