"""Scales a mask so that each part of it keeps its area, and no piece is lost.

A piece is a set of pixels that touch at a side or a corner. A run is a stretch of foreground within
one row. The work is done on runs, since a mask has far fewer runs than pixels.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eyesets._pictures.scaling import as_mask, bounds, resample
from eyesets._training.native import Crop
from eyesets._types import MaskPixels, Pixels

Indices = NDArray[np.int64]

_TOUCHING = np.ones((3, 3))
_WHOLLY = 0.999
# Multiples of this, modulo 1, break ties without favouring any part of the picture.
_GOLDEN = (5**0.5 - 1) / 2


class Scaled(NamedTuple):
    pixels: Pixels
    is_cut_off: bool
    """Whether the crop removes the whole mask, or a piece that had to be kept."""


class _Runs(NamedTuple):
    """A mask's runs in reading order, measured from the corner of a crop."""

    y: Indices
    start: Indices
    end: Indices
    """The column after the run's last pixel."""

    @classmethod
    def of(cls, mask: Pixels, crop: Crop) -> Self:
        left, top, right, bottom = bounds(mask) or (0, 0, 0, 0)
        changes = np.diff(mask[top:bottom, left:right] > 0, prepend=False, append=False)
        y, x = np.divmod(np.flatnonzero(changes), changes.shape[1])
        return cls(y[::2] + top - crop.y, x[::2] + left - crop.x, x[1::2] + left - crop.x)

    def pieces(self) -> Indices:
        """Return the number of the piece that each run belongs to."""
        from scipy.sparse import csgraph, csr_array

        width, count = self.end.max(initial=0) - self.start.min(initial=0) + 1, len(self.y)
        starts, ends = self.y * width + self.start, self.y * width + self.end
        # Each run touches the runs from `first` to just before `last`, in the row above.
        first, last = ends.searchsorted(starts - width), starts.searchsorted(ends - width, "right")
        above, offsets = _ranges(first, last), np.append(0, np.cumsum(last - first))
        graph = csr_array((np.ones(len(above)), above, offsets), (count, count))
        return np.asarray(csgraph.connected_components(graph, directed=False)[1], np.int64)


def resize_mask(mask: Pixels, crop: Crop, size: int, *, keep_pieces: bool) -> Scaled:
    runs = _Runs.of(mask, crop)
    cover, (rows, columns) = _cover(runs, crop, size)
    scaled = np.zeros((size, size), np.uint8)
    if not cover.any():
        return Scaled(scaled, is_cut_off=True)
    scaled[rows, columns] = as_mask(_best_covered(cover))
    outside = _add_lost_pieces(scaled, runs, crop) if keep_pieces else 0
    if not scaled.any():
        scaled[rows, columns].flat[cover.argmax()] = 255
    return Scaled(scaled, outside > 0)


def fitted_together(
    layers: MaskPixels, scaled: MaskPixels, crop: Crop, *, keep_pieces: bool
) -> MaskPixels:
    """Return the scaled layers of one label map, with no overlap and no new gap between them.

    Each pixel goes to the layer at its centre, so the layers keep their order and their areas. If
    its centre is background, it goes to the layer that covers most of it.
    """
    size = len(scaled[next(iter(layers))])
    covers = np.zeros((len(layers), size, size), np.float32)
    runs = [_Runs.of(layer, crop) for layer in layers.values()]
    for whole, layer in zip(covers, runs, strict=True):
        cover, window = _cover(layer, crop, size)
        whole[window] = cover
    is_drawn = np.any([scaled[name] for name in layers], axis=0) | (covers.sum(axis=0) > _WHOLLY)
    centres = [
        resample(Image.fromarray(layer), crop.box, (size, size), Image.Resampling.NEAREST)
        for layer in layers.values()
    ]
    owners = np.where(is_drawn, (covers + np.array(centres)).argmax(axis=0), -1)
    for number, layer in enumerate(runs if keep_pieces else ()):
        _add_lost_pieces(own := as_mask(owners == number), layer, crop)
        owners[own > 0] = number
    return {name: as_mask(owners == number) for number, name in enumerate(layers)}


def _cover(runs: _Runs, crop: Crop, size: int) -> tuple[NDArray[np.float32], tuple[slice, slice]]:
    """Return the share of each new pixel that the runs cover, and where those pixels lie.

    Each run is a rectangle. Its corners are marked, and summing down and across fills it in.
    """
    if not runs.y.size:
        return np.zeros((0, 0), np.float32), np.s_[:0, :0]
    down = list(_steps(runs.y, runs.y + 1, crop.height, size))
    across = list(_steps(runs.start, runs.end, crop.width, size))
    top, left = (steps[0][0].min() for steps in (down, across))
    bottom, right = (steps[-1][0].max() for steps in (down, across))
    marks = np.zeros((bottom + 1 - top, right + 1 - left), np.int64)
    for (rows, heights), (columns, widths) in product(down, across):
        np.add.at(marks.ravel(), (rows - top) * marks.shape[1] + columns - left, heights * widths)
    bottom, right = min(bottom, size), min(right, size)
    areas = marks[: bottom - top, : right - left].cumsum(axis=0).cumsum(axis=1)
    cover = (areas / (crop.width * crop.height)).astype(np.float32)
    return cover, (slice(top, bottom), slice(left, right))


def _steps(
    starts: Indices, ends: Indices, side: int, size: int
) -> Iterator[tuple[Indices, Indices]]:
    """Yield the new rows or columns at which each run's cover changes, and the size of the change.

    A new pixel counts as `side` wide, so that all amounts are whole numbers and sums are exact.
    """
    for edges, sign in ((starts, 1), (ends, -1)):
        lines, rest = np.divmod(edges.clip(0, side) * size, side)
        yield lines, sign * (side - rest)
        yield lines + 1, sign * rest


def _best_covered(cover: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Return the best covered pixels. Each patch of touching pixels keeps its total area.

    One threshold for all pixels would make thin vessels too thick at some sizes, and erase them at
    others.
    """
    from scipy import ndimage

    chosen = cover >= 1
    places = np.flatnonzero((cover > 0) & ~chosen)
    patches, shares = ndimage.label(cover > 0, _TOUCHING)[0].flat[places], cover.flat[places]
    # A pixel that stands out from its neighbours gains, so that fewer thin vessels break up.
    merits = (2 * shares - ndimage.uniform_filter(cover, 3, mode="constant").flat[places]).round(4)
    order = np.lexsort((places * _GOLDEN % 1, -merits, patches))
    ranks = np.arange(len(order)) - patches[order].searchsorted(patches[order])
    areas = np.bincount(patches, shares).round()
    chosen.flat[places[order]] = ranks < areas[patches[order]]
    return chosen


def _add_lost_pieces(scaled: Pixels, runs: _Runs, crop: Crop) -> int:
    """Give each piece on which no pixel of `scaled` lies the pixel that it covers most.

    Return the number of pieces that lie outside the crop, and so get none.
    """
    size, pieces = len(scaled), runs.pieces()
    start, end = runs.start.clip(0, crop.width), runs.end.clip(0, crop.width)
    is_inside = (runs.y >= 0) & (runs.y < crop.height) & (start < end)

    def places(y: Indices, x: Indices) -> Indices:
        """Return the flat index of the new pixel that holds each old pixel's centre."""
        row = (2 * y + 1) * size // (2 * crop.height)
        column = (2 * x + 1) * size // (2 * crop.width)
        return row * size + column

    drawn = np.flatnonzero(scaled > 0)
    before = drawn.searchsorted(places(runs.y, start))
    is_covered = is_inside & (before < drawn.searchsorted(places(runs.y, end - 1), "right"))
    is_lost = np.bincount(pieces, is_covered) == 0
    if not is_lost.any():
        return 0
    lost = is_inside & is_lost[pieces]
    lengths = (end - start)[lost]
    pixels = places(runs.y[lost].repeat(lengths), _ranges(start[lost], end[lost]))
    pairs, cover = np.unique(
        pieces[lost].repeat(lengths) * scaled.size + pixels, return_counts=True
    )
    owners, chosen = np.divmod(pairs[np.argsort(-cover, kind="stable")], scaled.size)
    best = np.unique(owners, return_index=True)[1]
    scaled.flat[chosen[best]] = 255
    return int(is_lost.sum()) - len(best)


def _ranges(starts: Indices, ends: Indices) -> Indices:
    """Return the numbers of each range from a start to just before its end, one after another."""
    lengths = ends - starts
    offsets: Indices = (ends - lengths.cumsum()).repeat(lengths)
    return np.arange(len(offsets)) + offsets
