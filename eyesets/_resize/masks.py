"""Scales a mask so that each part of it keeps its area, and no piece is lost.

A piece is a set of pixels that touch at a side or a corner.
"""

from dataclasses import replace
from typing import Any, NamedTuple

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


def resize_mask(mask: Pixels, crop: Crop, size: int, *, keep_pieces: bool) -> Scaled:
    left, top, right, bottom = bounds(mask) or (0, 0, 0, 0)
    part, crop = mask[top:bottom, left:right], replace(crop, x=crop.x - left, y=crop.y - top)
    cover, (rows, columns) = _cover(part, crop, size)
    scaled = np.zeros((size, size), np.uint8)
    if not cover.any():
        return Scaled(scaled, is_cut_off=True)
    scaled[rows, columns] = as_mask(_best_covered(cover))
    outside = _add_lost_pieces(scaled, part, crop) if keep_pieces else 0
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
    for whole, layer in zip(covers, layers.values(), strict=True):
        cover, window = _cover(layer, crop, size)
        whole[window] = cover
    is_drawn = np.any([scaled[name] for name in layers], axis=0) | (covers.sum(axis=0) > _WHOLLY)
    centres = [
        resample(Image.fromarray(layer), crop.box, (size, size), Image.Resampling.NEAREST)
        for layer in layers.values()
    ]
    owners = np.where(is_drawn, (covers + np.array(centres)).argmax(axis=0), -1)
    for number, layer in enumerate(layers.values() if keep_pieces else ()):
        _add_lost_pieces(own := as_mask(owners == number), layer, crop)
        owners[own > 0] = number
    return {name: as_mask(owners == number) for number, name in enumerate(layers)}


def _cover(mask: Pixels, crop: Crop, size: int) -> tuple[NDArray[np.float32], tuple[slice, slice]]:
    """Return the share of each new pixel that the mask covers, and where those pixels lie."""
    down, rows = _overlaps(crop.y, crop.height, size, mask.shape[0])
    across, columns = _overlaps(crop.x, crop.width, size, mask.shape[1])
    # Without rounding, a full pixel could count as a partial one.
    return ((across @ (down @ mask).T).T / 255).round(5), (rows, columns)


def _overlaps(start: int, side: int, size: int, count: int) -> tuple[Any, slice]:
    """Return the sparse matrix that scales `count` old rows, or columns, by area.

    Entry (i, j) is the share of new row i that old row j covers. New rows that no old row reaches
    are left out, and the slice says which ones remain.
    """
    from scipy.sparse import csr_array

    # In units of 1/size of an old line, all edges are whole numbers.
    old, new = (np.arange(count + 1) - start) * size, np.arange(size + 1) * side
    edges = np.union1d(old.clip(0, new[-1]), new.clip(old[0], old[-1]).clip(0, new[-1]))
    rows, columns = edges[:-1] // side, edges[:-1] // size + start
    first, last = (rows[0], rows[-1] + 1) if rows.size else (0, 0)
    shares = (np.diff(edges) / side).astype(np.float32)
    return csr_array((shares, (rows - first, columns)), (last - first, count)), slice(first, last)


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


def _add_lost_pieces(scaled: Pixels, mask: Pixels, crop: Crop) -> int:
    """Give each piece on which no pixel of `scaled` lies the pixel that it covers most.

    Return the number of pieces that lie outside the crop, and so get none.
    """
    from scipy import ndimage

    ys, xs = _drawn_lines(mask.max(axis=1)), _drawn_lines(mask.max(axis=0))
    labels, pieces = ndimage.label(mask[ys][:, xs], _TOUCHING)
    size = len(scaled)
    rows = _scaled_places(ys - crop.y, crop.height, size)
    columns = _scaled_places(xs - crop.x, crop.width, size)
    covered = np.pad(scaled > 0, (0, 1))[rows][:, columns]  # The index -1 reads the padding.
    is_lost = np.ones(pieces + 1, bool)
    is_lost[labels[covered]] = is_lost[0] = False
    if not is_lost.any():
        return 0
    ys, xs = np.nonzero(is_lost[labels] & (rows >= 0)[:, None] & (columns >= 0))
    pairs = labels[ys, xs].astype(np.int64) * scaled.size + rows[ys] * size + columns[xs]
    pairs, cover = np.unique(pairs, return_counts=True)
    owners, places = np.divmod(pairs[np.argsort(-cover, kind="stable")], scaled.size)
    best = np.unique(owners, return_index=True)[1]
    scaled.flat[places[best]] = 255
    return int(is_lost.sum()) - len(best)


def _drawn_lines(brightest: Pixels) -> Indices:
    """Return the rows or columns with foreground, plus an empty one after each run as a gap."""
    return np.flatnonzero(brightest | np.roll(brightest, 1))


def _scaled_places(lines: Indices, side: int, size: int) -> Indices:
    """Return the scaled row or column that each line of the crop falls in, or -1 if outside."""
    places = np.floor((lines + 0.5) * size / side).astype(np.int64)
    return np.where((places >= 0) & (places < size), places, -1)
