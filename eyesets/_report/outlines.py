"""Traces a mask's outline as an SVG path."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from eyesets._pictures.scaling import bounds, scale_mask
from eyesets._types import Pixels

Points = NDArray[np.int64]
"""An array with a row of x and y for each point."""
Corners = NDArray[np.int64]
"""The corners of pixels, numbered row by row."""

_LONGEST_SIDE = 1100
_MOST_STEPS = 20_000
_TOLERANCE = 1.0  # In pixels. This is enough to straighten the staircase of a diagonal edge.
_SMALL_LOOP = 24


def outline_path(mask: Pixels, most_bytes: int) -> str:
    """Return a mask's outline as an SVG path along the edges of its pixels.

    A large or ragged mask is traced more coarsely, until the path fits in `most_bytes`.
    """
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
            traced = _loops(starts, ends, coarse.shape[1])
            loops = (_simplified(loop) * step + (left, top) for loop in traced)
            path = "".join(map(_closed_path, loops))
            if len(path) <= most_bytes or size == (1, 1):
                return path
        step *= 2


def _closed_path(points: Points) -> str:
    moves = " ".join(map(str, np.diff(points, axis=0).flat)).replace(" -", "-")
    return f"M{points[0, 0]} {points[0, 1]}l{moves}z"


def _steps(inside: NDArray[np.bool_]) -> tuple[Corners, Corners]:
    """Return the start and end corners of each pixel edge on the outline, running clockwise."""
    padded, across = np.pad(inside, 1), inside.shape[1] + 1
    sides = (
        (padded[:-2, 1:-1], 0, 1),
        (padded[1:-1, 2:], 1, across + 1),
        (padded[2:, 1:-1], across + 1, across),
        (padded[1:-1, :-2], across, 0),
    )
    starts, ends = [], []
    for neighbours, start, end in sides:
        pixels = np.flatnonzero(inside > neighbours)
        top_left = pixels + pixels // inside.shape[1]
        starts.append(top_left + start)
        ends.append(top_left + end)
    return np.concatenate(starts), np.concatenate(ends)


def _loops(starts: Corners, ends: Corners, width: int) -> Iterator[Points]:
    # Each corner has as many steps leaving it as arriving, so sorting both lists pairs them up.
    pairs = np.empty_like(starts)
    pairs[ends.argsort(kind="stable")] = starts.argsort(kind="stable")
    following, points = pairs.tolist(), np.column_stack(np.divmod(starts, width + 1)[::-1])
    untraced = bytearray(b"\1" * len(starts))
    while (step := untraced.find(1)) >= 0:
        loop = []
        while untraced[step]:
            untraced[step] = 0
            loop.append(step)
            step = following[step]
        yield points.take(loop, axis=0)


def _simplified(loop: Points) -> Points:
    """Simplify a loop with the Douglas-Peucker algorithm.

    Each round splits all the segments that stray too far at once, so that NumPy does the work.
    """
    if len(loop) <= _SMALL_LOOP:
        return loop
    x, y = np.vstack([loop, loop[:1]]).T.copy()
    kept = np.array([0, np.abs(loop - loop[0]).sum(axis=1).argmax(), len(loop)])
    while True:
        firsts, lasts = kept[:-1], kept[1:]
        lengths, dx, dy = lasts - firsts, x[lasts] - x[firsts], y[lasts] - y[firsts]
        from_x, from_y = x[:-1] - x[firsts].repeat(lengths), y[:-1] - y[firsts].repeat(lengths)
        strays = np.abs(from_x * dy.repeat(lengths) - from_y * dx.repeat(lengths))
        if (is_closed := (dx == 0) & (dy == 0)).any():
            strays += is_closed.repeat(lengths) * (np.abs(from_x) + np.abs(from_y))
        most = np.maximum.reduceat(strays, firsts)
        if not (is_split := most > _TOLERANCE * np.hypot(dx, dy)).any():
            return loop.take(firsts, axis=0)
        worst = np.flatnonzero(strays == most.repeat(lengths))
        kept = np.sort(np.append(kept, worst[worst.searchsorted(firsts[is_split])]))
