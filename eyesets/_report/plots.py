"""The numbers behind the page's plots; the template draws them as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eyesets._report.tiles import Tile

_BINS = 24


@dataclass(frozen=True)
class Histogram:
    """Of a mask's share of the frame, on a logarithmic axis."""

    name: str
    total: int
    median: float
    bins: list[list[int]]
    """For each bin, the count of each label."""
    ticks: list[str]


def area_histogram(name: str, tiles: Sequence[Tile], labels: Sequence[str]) -> Histogram | None:
    areas = [(tile.areas[name], tile.label) for tile in tiles if name in tile.areas]
    if not areas:
        return None
    logs = [math.log10(area) for area, _ in areas]
    low = min(math.floor(min(logs)), -1)
    high = max(math.ceil(max(logs)), low + 1)
    edges = np.linspace(low, high, _BINS + 1)
    by_label = [
        np.histogram([math.log10(area) for area, own in areas if own == label], edges)[0]
        for label in labels
    ]
    return Histogram(
        name,
        total=len(areas),
        median=float(np.median([area for area, _ in areas])),
        bins=np.transpose(by_label).tolist(),
        ticks=[f"{10 ** (power + 2):g}%" for power in range(low, high + 1)],
    )
