"""A mask's edge as an SVG path, which stays thin and sharp at any zoom."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from eyesets._pictures.scaling import bounds, scale_mask
from eyesets._schema.columns import Pixels

Points = NDArray[np.int64]

_LONGEST_SIDE = 1100
_MOST_STEPS = 12_000
_TOLERANCE = 1.0  # Pixels; a staircase strays less from its slope.
_SMALL_LOOP = 24


def outline_path(mask: Pixels) -> str:
    """In the mask's pixels, from their corners. Large or ragged masks are traced more coarsely."""
    if (box := bounds(mask)) is None:
        return ""
    left, top, right, bottom = box
    step = math.ceil(max(right - left, bottom - top) / _LONGEST_SIDE)
    while True:
        size = math.ceil((right - left) / step), math.ceil((bottom - top) / step)
        part = mask[top:bottom, left:right]
        if step > 1:
            part = scale_mask(part, (0, 0, size[0] * step, size[1] * step), size)
        starts, ends = _steps(part > 0)
        if len(starts) <= _MOST_STEPS:
            break
        step *= 2
    loops = (_simplified(loop) * step + (left, top) for loop in _loops(starts, ends))
    return "".join(
        f"M{loop[0, 0]} {loop[0, 1]}l{' '.join(map(str, np.diff(loop, axis=0).flat))}z"
        for loop in loops
    ).replace(" -", "-")


def _steps(inside: NDArray[np.bool_]) -> tuple[Points, Points]:
    """Each side of a pixel that faces the outside, from and to (x, y), clockwise."""
    padded = np.pad(inside, 1)
    sides = (
        (padded[:-2, 1:-1], (0, 0), (1, 0)),
        (padded[1:-1, 2:], (1, 0), (1, 1)),
        (padded[2:, 1:-1], (1, 1), (0, 1)),
        (padded[1:-1, :-2], (0, 1), (0, 0)),
    )
    starts, ends = [], []
    for neighbours, start, end in sides:
        ys, xs = np.divmod(np.flatnonzero(inside > neighbours), inside.shape[1])
        starts.append(np.column_stack([xs, ys]) + start)
        ends.append(np.column_stack([xs, ys]) + end)
    return np.concatenate(starts), np.concatenate(ends)


def _loops(starts: Points, ends: Points) -> Iterator[Points]:
    # As many steps leave each corner as reach it, so sorting both pairs them up.
    following = dict(zip(np.lexsort(ends.T).tolist(), np.lexsort(starts.T).tolist(), strict=True))
    for first in range(len(starts)):
        loop, step = [], first
        while step in following:
            loop.append(step)
            step = following.pop(step)
        if loop:
            yield starts[loop]


def _simplified(loop: Points) -> Points:
    """By Douglas and Peucker's method."""
    if len(loop) <= _SMALL_LOOP:
        return loop
    points, far = np.vstack([loop, loop[:1]]), int(np.abs(loop - loop[0]).sum(axis=1).argmax())
    kept, spans = {0, far}, [(0, far), (far, len(loop))]
    while spans:
        first, last = spans.pop()
        (dx, dy), between = points[last] - points[first], points[first:last] - points[first]
        strays = np.abs(between @ (dy, -dx)) if dx or dy else np.abs(between).sum(axis=1)
        if strays.max() > _TOLERANCE * math.hypot(dx, dy):
            kept.add(middle := first + int(strays.argmax()))
            spans += [(first, middle), (middle, last)]
    return loop[sorted(kept)]
