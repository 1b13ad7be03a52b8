"""Traces a mask's outline as an SVG path."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from eyesets._pictures.scaling import bounds, scale_mask
from eyesets._schema.columns import Pixels

Points = NDArray[np.int64]

_LONGEST_SIDE = 1100
_MOST_STEPS = 20_000
_TOLERANCE = 1.0  # Pixels; a staircase strays less from its slope.
_SMALL_LOOP = 24


def outline_path(mask: Pixels, most_bytes: int) -> str:
    """In the mask's pixels, from their corners. Large or ragged masks are traced more coarsely."""
    if (box := bounds(mask)) is None:
        return ""
    left, top, right, bottom = box
    part = mask[top:bottom, left:right]
    step = math.ceil(max(part.shape) / _LONGEST_SIDE)
    while True:
        size = math.ceil(part.shape[1] / step), math.ceil(part.shape[0] / step)
        coarse = (
            scale_mask(part, (0, 0, size[0] * step, size[1] * step), size) if step > 1 else part
        )
        starts, ends = _steps(coarse > 0)
        if len(starts) <= _MOST_STEPS:
            loops = (_simplified(loop) * step + (left, top) for loop in _loops(starts, ends))
            path = "".join(map(_closed_path, loops))
            if len(path) <= most_bytes or size == (1, 1):
                return path
        step *= 2


def _closed_path(points: Points) -> str:
    moves = " ".join(map(str, np.diff(points, axis=0).flat)).replace(" -", "-")
    return f"M{points[0, 0]} {points[0, 1]}l{moves}z"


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
    """By Douglas and Peucker's method. Each round splits all stretches that stray too far."""
    if len(loop) <= _SMALL_LOOP:
        return loop
    x, y = np.vstack([loop, loop[:1]]).T
    kept = np.array([0, np.abs(loop - loop[0]).sum(axis=1).argmax(), len(loop)])
    while True:
        firsts, lengths = kept[:-1], np.diff(kept)
        dx, dy = np.diff(x[kept]), np.diff(y[kept])
        from_x, from_y = x[:-1] - x[firsts].repeat(lengths), y[:-1] - y[firsts].repeat(lengths)
        strays = np.abs(from_x * dy.repeat(lengths) - from_y * dx.repeat(lengths))
        if (is_closed := (dx == 0) & (dy == 0)).any():
            strays += is_closed.repeat(lengths) * (np.abs(from_x) + np.abs(from_y))
        most = np.maximum.reduceat(strays, firsts)
        if not (is_split := most > _TOLERANCE * np.hypot(dx, dy)).any():
            return loop.take(firsts, axis=0)
        worst = np.flatnonzero(strays == most.repeat(lengths))
        kept = np.union1d(kept, worst[np.searchsorted(worst, firsts[is_split])])
