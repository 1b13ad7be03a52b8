"""Scales a case's masks, and measures the small pieces and the area that scaling loses."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eyesets._errors import option
from eyesets._pictures.scaling import Box, scale_mask
from eyesets._schema.columns import Pixels
from eyesets._store.manifest import Resize
from eyesets._text import listing
from eyesets._training.native import Crop

Indices = NDArray[np.int64]

# Each limit is a (fraction, count) of lost pieces. A loss that reaches both causes a warning.
# The count prevents a warning about a few stray specks in a vessel mask.
_LOSSES_OVERALL, _LOSSES_IN_A_CASE = ((0.1, 1), (0.01, 10)), ((0.25, 5),)
# A change of area beyond these fractions causes a warning. A mask of fewer than _FEWEST_PIXELS
# counts only towards the overall change.
_AREA_OVERALL, _AREA_IN_A_CASE, _FEWEST_PIXELS = 0.1, 0.25, 50


class Change(NamedTuple):
    """What scaling did to a mask. A piece is a set of pixels that touch at a side or a corner."""

    pieces: int
    lost: int
    true_area: float
    """The area of the original mask, converted to pixels of the resized copy."""
    area: int

    @property
    def growth(self) -> float:
        return self.area / self.true_area - 1 if self.true_area else 0.0

    def loses(self, limits: Iterable[tuple[float, int]]) -> bool:
        return any(self.lost >= max(share * self.pieces, count) for share, count in limits)


def resize_mask(mask: Pixels, crop: Crop, how: Resize) -> tuple[Pixels, Change]:
    if how.crop == "disc":  # Pieces outside a disc crop do not count as lost.
        mask, crop = np.asarray(Image.fromarray(mask).crop(crop.box)), Crop(0, 0, crop.side)
    scaled = scale_mask(mask, crop.box, (how.size, how.size))
    pieces, lost, places = _lost_pieces(mask, crop.box, scaled)
    if how.keep_pieces:
        scaled.flat[places] = 255
        lost -= len(places)
    true_area = int(np.count_nonzero(mask)) * (how.size / crop.side) ** 2
    return scaled, Change(pieces, lost, true_area, int(np.count_nonzero(scaled)))


def _lost_pieces(mask: Pixels, box: Box, scaled: Pixels) -> tuple[int, int, Indices]:
    """Count all pieces, and those on which no foreground pixel of `scaled` lies.

    Also return, for each lost piece inside the box, the flat index of the pixel it covers most.
    """
    from scipy import ndimage

    ys, xs = _drawn_lines(mask.max(axis=1)), _drawn_lines(mask.max(axis=0))
    labels, pieces = ndimage.label(mask[ys][:, xs], np.ones((3, 3)))
    size = len(scaled)
    rows, columns = (
        _scaled_places(ys, box[1], box[3], size),
        _scaled_places(xs, box[0], box[2], size),
    )
    covered = np.pad(scaled > 0, (0, 1))[rows][:, columns]  # The index -1 reads the padding.
    is_lost = np.ones(pieces + 1, bool)
    is_lost[labels[covered]] = is_lost[0] = False
    if not is_lost.any():
        return pieces, 0, np.zeros(0, np.int64)
    ys, xs = np.nonzero(is_lost[labels] & (rows >= 0)[:, None] & (columns >= 0))
    pairs = labels[ys, xs].astype(np.int64) * scaled.size + rows[ys] * size + columns[xs]
    pairs, cover = np.unique(pairs, return_counts=True)
    owners, places = np.divmod(pairs[np.argsort(-cover, kind="stable")], scaled.size)
    return pieces, int(is_lost.sum()), places[np.unique(owners, return_index=True)[1]]


def _drawn_lines(brightest: Pixels) -> Indices:
    """Return the rows or columns with foreground, plus an empty one after each run as a gap."""
    return np.flatnonzero(brightest | np.roll(brightest, 1))


def _scaled_places(lines: Indices, low: float, high: float, size: int) -> Indices:
    """Return the scaled row or column that each original one falls in, or -1 if outside."""
    places = np.floor((lines + 0.5 - low) * size / (high - low)).astype(np.int64)
    return np.where((places >= 0) & (places < size), places, -1)


def change_warnings(mask: str, by_id: Mapping[str, Change]) -> Iterator[str]:
    total = Change(*map(sum, zip(*by_id.values(), strict=True)))
    larger = f"a larger {option('size', ...)}"
    most_lost = sorted((id for id in by_id if by_id[id].lost), key=lambda id: -by_id[id].lost)
    if total.loses(_LOSSES_OVERALL) or any(c.loses(_LOSSES_IN_A_CASE) for c in by_id.values()):
        yield (
            f"Resizing loses {total.lost:,} of the {total.pieces:,} separate pieces of `{mask}` "
            f"({total.lost / total.pieces:.0%}), mostly in the cases {listing(most_lost, 3)}. "
            f"To keep one pixel of each piece, add {option('keep_pieces')}, or use {larger}."
        )
    changed = [
        f"{id} ({case.growth:+.0%})"
        for id, case in sorted(by_id.items(), key=lambda item: -abs(item[1].growth))
        if case.true_area >= _FEWEST_PIXELS and abs(case.growth) > _AREA_IN_A_CASE
    ]
    if changed or abs(total.growth) > _AREA_OVERALL:
        cases = f", and most in {listing(changed, 3)}" if changed else ""
        yield (
            f"Resizing changes the area of `{mask}` by {total.growth:+.0%} overall{cases}, because "
            "parts of it are only a pixel or so wide. To measure areas, use the native build or "
            f"{larger}."
        )
