"""Chooses the few pairs of patterns that are worth comparing exactly, by two random projections.

A projection keeps the angle between two patterns, up to an error that depends only on its length.
The short one rules out most pairs with one matrix product. Unrelated photographs of one camera are
alike enough that about 2% of their pairs pass it, so the signs of a long one sift those.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eyesets._audit.signature import Patterns, similarities

Sketches = NDArray[Any]
Places = NDArray[np.intp]

_SHORT, _BITS = 192, 2048
# Each projection allows this many standard errors. It then misses one in 10,000 of the pairs that
# only just match, and none whose similarity is 0.1 higher.
_ALLOWANCE = 3.7
SKETCH = np.dtype([("short", np.float32, _SHORT), ("signs", np.uint64, (2, _BITS // 64))])
"""The signs are those of the picture and of its mirror image."""


def sketches_of(patterns: Patterns) -> Sketches:
    halves = zip(np.hsplit(patterns, 2), _directions(patterns.shape[1]), strict=True)
    sums, differences = (half.astype(np.float32) @ directions for half, directions in halves)
    short = np.hstack([sums[:, : _SHORT // 2], differences[:, : _SHORT // 2]])
    signs = np.stack([sums + differences, sums - differences], axis=1) > 0
    found = np.empty(len(patterns), SKETCH)
    found["short"] = short / np.maximum(np.linalg.norm(short, axis=1, keepdims=True), 1e-9)
    found["signs"] = np.packbits(signs, axis=2).view(np.uint64)
    return found


@cache
def _directions(length: int) -> Patterns:
    # Unlike NumPy's newer generators, this one gives the same numbers in every version.
    return np.random.RandomState(0).normal(size=(2, length // 2, _BITS)).astype(np.float32)


def candidates(first: Sketches, second: Sketches, least: float) -> tuple[Places, Places]:
    """Return the places in each of the two of the pairs whose similarity may be `least` or more."""
    rough, _ = similarities(first["short"], second["short"])
    bar = math.tanh(math.atanh(least) - _ALLOWANCE / math.sqrt(_SHORT))
    rows, columns = np.divmod(np.flatnonzero(rough >= bar), len(second))
    unlike = first["signs"][rows] ^ second["signs"][columns, :1]
    differing = np.bitwise_count(unlike).sum(axis=2, dtype=np.uint16).min(axis=1)
    share = math.acos(least) / math.pi  # The chance that a random plane parts two such patterns.
    is_near = differing <= share * _BITS + _ALLOWANCE * math.sqrt(share * (1 - share) * _BITS)
    return rows[is_near], columns[is_near]
