"""Encodes a case's photograph as clearly as its budget allows, with a close-up of the disc."""

import math
from typing import NamedTuple

from PIL import Image

from eyesets._pictures.decode import open_shrunk
from eyesets._pictures.jpeg import for_browsers
from eyesets._report.encoding import TILE_SIDE, Budget, Encoded, data_address
from eyesets._types import Row, Size

Square = tuple[int, int, int]
"""A square's left edge, top edge and side length, in pixels."""

_QUALITY, _FINER_QUALITIES = 72, (96, 90, 82)
# A JPEG decodes cheaply at a half or a quarter of its size. Within this factor, that size is kept.
_NEAR_ENOUGH = 1.2
_SMALL_SIDE = 500
_CLOSE_UP_SIDE, _LEAST_CLOSE_UP_SIDE = 400, 200


class _Drawn(NamedTuple):
    whole: Encoded
    decoded: Image.Image
    close_up: Row | None = None
    is_best: bool = False
    """True if the photograph is as clear as the page can show it."""
    is_stored: bool = False


def draw_photograph(
    data: bytes, size: Size, disc: Square | None, budget: Budget
) -> tuple[Row, Image.Image]:
    """Return what the page needs, and the decoded photograph, which may be smaller than `size`."""
    drawn, small = _best_within(data, size, disc, budget), None
    if max(drawn.whole.size) > TILE_SIDE:
        small = budget.part(1 / 4).fitted(drawn.decoded, _SMALL_SIDE, _QUALITY).address
        if len(drawn.whole.address) > (left := budget.less(len(small))).most:
            drawn = _best_within(data, size, disc, left)
    full, shown = (f"{width:,} × {height:,}" for width, height in (size, drawn.whole.size))
    clarity = f"Reduced from {full} to {shown} pixels, and compressed for this page."
    if shown == full:
        clarity = (
            f"All {full} pixels, {'as stored' if drawn.is_stored else 'compressed for this page'}."
        )
    found: Row = {"photograph": drawn.whole.address, "small": small}
    found |= {"clarity": clarity, "isBest": drawn.is_best}
    if disc:
        found["closeUp"] = drawn.close_up or {"box": [*disc, disc[2]]}
    return found, drawn.decoded


def _best_within(data: bytes, size: Size, disc: Square | None, budget: Budget) -> _Drawn:
    if len(data) * 4 / 3 > budget.most or not (plain := for_browsers(data)):
        return _filling(data, size, disc, budget)
    decoded, _ = open_shrunk(data, max(max(size) / _SMALL_SIDE, 1))
    whole = Encoded(data_address(plain, "image/jpeg"), size)
    return _Drawn(whole, decoded, is_best=True, is_stored=True)


def _filling(data: bytes, size: Size, disc: Square | None, budget: Budget) -> _Drawn:
    """Compress the photograph. If that leaves half the budget, use it for more pixels or detail."""
    drawn = _compressed(data, size, disc, budget, budget.side_for(size))
    if drawn.whole.size != size and (room := budget.bytes / len(drawn.whole.address)) > 2:
        drawn = _compressed(data, size, disc, budget, int(max(drawn.whole.size) * math.sqrt(room)))
    if drawn.whole.size == size and budget.bytes > 1.3 * len(drawn.whole.address):
        for quality in _FINER_QUALITIES:
            if len(address := budget.encode(drawn.decoded, quality)) <= budget.bytes:
                is_best = quality == max(_FINER_QUALITIES)
                return _Drawn(Encoded(address, size), drawn.decoded, is_best=is_best)
    return drawn


def _compressed(data: bytes, size: Size, disc: Square | None, budget: Budget, side: int) -> _Drawn:
    most_shrink, close_up = max(size) * _NEAR_ENOUGH / side, None
    if disc:
        most_shrink = min(most_shrink, disc[2] / _LEAST_CLOSE_UP_SIDE)
    picture, shrink = open_shrunk(data, max(most_shrink, 1))
    if max(picture.size) <= side * _NEAR_ENOUGH:
        side = max(picture.size)
    if disc and side < max(size) and disc[2] * side / max(size) < _CLOSE_UP_SIDE:
        close_up = _close_up(picture, int(shrink), disc, budget.part(1 / 4))
        budget = budget.less(len(close_up["picture"]))
    return _Drawn(budget.fitted(picture, side, _QUALITY), picture, close_up)


def _close_up(picture: Image.Image, shrink: int, disc: Square, budget: Budget) -> Row:
    x, y, side = (value // shrink for value in disc)
    # A higher quality makes up for the pixels that were lost by decoding at a reduced size.
    quality = 85 if shrink > 1 and side < _CLOSE_UP_SIDE else 70
    part = budget.fitted(picture.crop((x, y, x + side, y + side)), _CLOSE_UP_SIDE, quality)
    return {"box": [value * shrink for value in (x, y, side, side)], "picture": part.address}
