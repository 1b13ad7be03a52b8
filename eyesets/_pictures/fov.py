"""Finds the field of view: the lit circle in a fundus photograph's black frame."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eyesets._pictures.scaling import Box

_WORKING_SIDE = 256
# Grey levels above the frame. It is fixed and low, as the rim of a dark retina is barely lit.
_LIT = 4


def field_of_view(picture: Image.Image, rise: float = 0.0) -> Box:
    """The circle's bounding box, or the whole picture if it shows none.

    With `rise`, an edge lies where the light reaches that share of the rim's. This cuts off a
    little, but blur and JPEG ringing do not move it.
    """
    factor = max(min(picture.size) // _WORKING_SIDE, 1)
    light = np.asarray(picture.reduce(factor).convert("L"))
    side = max(min(light.shape) // 32, 1)
    ends = (slice(side), slice(-side, None))
    frame = float(np.median([light[rows, columns] for rows in ends for columns in ends]))
    left, right = _extent(light, frame, rise)
    top, bottom = _extent(light.T, frame, rise)
    if min(right - left, bottom - top) < min(light.shape) / 3:
        return 0, 0, picture.width, picture.height
    right, bottom = min(right * factor, picture.width), min(bottom * factor, picture.height)
    return left * factor, top * factor, right, bottom


def _extent(light: NDArray[np.uint8], frame: float, rise: float) -> tuple[float, float]:
    # Not each column's brightest pixel, which may be a speck or a stamped letter.
    rank = len(light) - 1 - len(light) // 25
    profile = np.partition(light, rank, axis=0)[rank] - frame
    return _edge(profile, rise), len(profile) - _edge(profile[::-1], rise)


def _edge(profile: NDArray[np.floating], rise: float) -> float:
    lit = profile > _LIT
    reach = max(len(profile) // 25, 1)
    runs = np.convolve(lit, np.ones(reach), "valid") == reach
    if not runs.any():
        return len(profile)
    first = int(runs.argmax())
    if not rise:
        return max(first - 1, 0)
    level = rise * float(profile[first + reach - 1])
    start = max(first - reach, 0)
    index = start + int((profile[start:] >= level).argmax())
    before = float(profile[index - 1]) if index else 0.0
    return max(index + 0.5 - (profile[index] - level) / max(profile[index] - before, 1.0), 0.0)
