"""Measures masks, and scales them so that a small structure does not vanish."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eyesets._types import Pixels

Box = tuple[float, float, float, float]
"""Left, top, right and bottom edges. A box may reach beyond its picture."""


def corners(pixels: NDArray[np.generic]) -> list[int]:
    return [int(pixels[y, x]) for y in (0, -1) for x in (0, -1)]


def as_mask(foreground: NDArray[np.bool_]) -> Pixels:
    """Convert booleans to the values 0 and 255."""
    return np.negative(foreground.view(np.uint8))


def shared_area(first: Pixels, second: Pixels) -> int:
    return int(np.count_nonzero(first & second))


def dice(first: Pixels | None, second: Pixels | None) -> float:
    """Return the Dice score. None stands for an empty mask, and one mask must have foreground."""
    if first is None or second is None:
        return 0.0
    return 2 * shared_area(first, second) / int(np.count_nonzero(first) + np.count_nonzero(second))


def bounds(mask: Pixels) -> tuple[int, int, int, int] | None:
    """Return the foreground's left, top, right and bottom edges, or None for an empty mask."""
    rows = np.flatnonzero(mask.max(axis=1))
    if not rows.size:
        return None
    columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].max(axis=0))
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


def drawn_rows(mask: Pixels, background: int = 0) -> slice:
    """Return the slice from the first row that is not blank to the last, to skip the blank rest."""
    if background in (0, 255):
        is_drawn = (mask.min(axis=1) if background else mask.max(axis=1)) != background
    else:
        is_drawn = (mask != background).any(axis=1)
    found = np.flatnonzero(is_drawn)
    return slice(int(found[0]), int(found[-1]) + 1) if found.size else slice(0, 0)


def box_area(mask: Pixels) -> int:
    left, top, right, bottom = bounds(mask) or (0, 0, 0, 0)
    return (right - left) * (bottom - top)


def resample(
    picture: Image.Image, box: Box, size: tuple[int, int], how: Image.Resampling
) -> Image.Image:
    """Resize the box to `size`, with black for whatever lies outside the picture."""
    left, top, right, bottom = box
    if left < 0 or top < 0 or right > picture.width or bottom > picture.height:
        x, y = math.floor(left), math.floor(top)
        picture = picture.crop((x, y, math.ceil(right), math.ceil(bottom)))
        box = (left - x, top - y, right - x, bottom - y)
    return picture.resize(size, how, box)


def scale_mask(mask: Pixels, box: Box, size: tuple[int, int]) -> Pixels:
    """Scale the part of the mask inside `box` to `size`.

    Each new pixel takes the old pixels whose centres lie in it, and is foreground if at least half
    of them are foreground. If no new pixel reaches half, the best covered one is kept. So the
    result is empty only if the box holds no foreground.
    """
    result = np.zeros((size[1], size[0]), np.uint8)
    if (found := bounds(mask)) is None:
        return result
    step_x, step_y = (box[2] - box[0]) / size[0], (box[3] - box[1]) / size[1]
    # Most masks are small, so only the part of the result around the foreground is computed.
    margin = 1 + math.ceil(1 / min(step_x, step_y))
    left = max(math.floor((found[0] - box[0]) / step_x) - margin, 0)
    top = max(math.floor((found[1] - box[1]) / step_y) - margin, 0)
    right = min(math.ceil((found[2] - box[0]) / step_x) + margin, size[0])
    bottom = min(math.ceil((found[3] - box[1]) / step_y) + margin, size[1])
    if left >= right or top >= bottom:
        return result
    x, y = box[0] - found[0], box[1] - found[1]
    part = mask[found[1] : found[3], found[0] : found[2]]
    cover = resample(
        Image.fromarray(part),
        (x + left * step_x, y + top * step_y, x + right * step_x, y + bottom * step_y),
        (right - left, bottom - top),
        Image.Resampling.BOX if step_x > 1 else Image.Resampling.BILINEAR,
    )
    result[top:bottom, left:right] = as_mask(np.asarray(cover) >= 128)
    if not result[top:bottom, left:right].any():
        ys, xs = np.nonzero(part)
        rows, columns = (ys + 0.5 - y) // step_y, (xs + 0.5 - x) // step_x
        inside = (rows >= 0) & (rows < size[1]) & (columns >= 0) & (columns < size[0])
        hits = np.bincount((rows * size[0] + columns)[inside].astype(np.int64), minlength=1)
        result.flat[hits.argmax()] = 255 if hits.any() else 0
    return result


def evenly_spaced(length: int, count: int) -> list[int]:
    """Return up to `count` indexes below `length`, each in the middle of an equal stretch."""
    count = min(count, length)
    return [(2 * step + 1) * length // (2 * count) for step in range(count)]
