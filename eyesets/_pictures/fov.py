"""Finds the field of view, which is the lit circle in a fundus photograph.

Brightness alone cannot find it: the glow around one retina can be brighter than the rim of another.
The camera's aperture has a sharp, round edge, so that edge is looked for first.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eyesets._pictures.scaling import Box

Floats = NDArray[np.floating]

_WORKING_SIDE = 256
# A pixel is lit if it is this many grey levels above the frame. The threshold is fixed and low,
# because the rim of a dark retina is barely lit.
_LIT = 4
_DARK_FRAME = 64
# An edge is sharp if the light doubles from this many pixels outside it to as many inside.
_EDGE_PIXELS = 2
# The aperture spans at least this share of all that is lit. A bright lesion is smaller.
_SMALLEST_APERTURE = 0.7
_INWARDS = np.array([1, 1, -1, -1])
"""The sign of a step towards the centre, for the left, top, right and bottom edge of a box."""


class _Side(NamedTuple):
    """Where each row turns bright, seen from one side of the picture."""

    row: Floats
    edge: Floats
    is_sharp: NDArray[np.bool_]


def field_of_view(picture: Image.Image, margin: float = 0.0) -> Box:
    """Return the circle's bounding box in an RGB picture, or the whole picture if it shows none.

    The `margin` is added on each side, in pixels of a picture that is about 256 pixels high.
    """
    factor = max(min(picture.size) // _WORKING_SIDE, 1)
    light, has_plain_corners = _light(picture.reduce(factor))
    lit = np.array([_lit_span(light), _lit_span(light.T)], float).T.ravel()
    is_large = min(lit[2:] - lit[:2]) >= min(light.shape) / 3
    aperture = _without_glow(light, lit) if is_large else None
    if aperture is None and not (is_large and has_plain_corners):
        return 0, 0, picture.width, picture.height
    box = ((lit if aperture is None else aperture) - margin * _INWARDS) * factor
    left, top, right, bottom = np.clip(box, 0, picture.size * 2).tolist()
    return left, top, right, bottom


def _light(picture: Image.Image) -> tuple[Floats, bool]:
    """Return how much each pixel differs from the corners, and whether the corners are plain.

    Plain corners are equally bright and not reddish, so they are a frame and not retina.
    """
    side = max(min(picture.size) // 12, 1)  # Corners of this size still lie outside the circle.
    ends = (slice(side), slice(-side, None))
    colours, grey = np.asarray(picture), np.asarray(picture.convert("L"), np.float32)
    corners = [np.s_[rows, columns] for rows in ends for columns in ends]
    colour = np.median([colours[corner] for corner in corners], axis=(0, 1, 2))
    darkest, *_, brightest = levels = sorted(np.median(grey[corner]) for corner in corners)
    frame = (levels[1] + levels[2]) / 2
    is_plain = bool(brightest - darkest <= 2 * _LIT and colour[0] - colour[2] <= 2 * _LIT)
    if frame > _DARK_FRAME:  # The retina may be darker than such a bright frame.
        return np.abs(colours - colour).max(axis=2), is_plain
    return grey - frame, is_plain


def _without_glow(light: Floats, lit: Floats) -> Floats | None:
    """Return the aperture's box within the box of all that is `lit`, or None if no edge shows."""
    typical = float(np.median(light[light > _LIT]))
    # The higher level is for a frame that is far from black.
    for level in (typical / 4, typical / 2):
        if (bright := _aperture(light, level, lit, 0.4)) is None:
            continue
        # A shadow can have a sharp edge too. A glow lies all around the retina, but a shadow lies
        # on one side, within a dim outline that the bright part touches.
        is_cut = ((bright - lit) * _INWARDS > 2 * _EDGE_PIXELS).any()
        if is_cut and (dim := _aperture(light, _LIT, lit, 0.7)) is not None:
            gaps = (bright - dim) * _INWARDS
            if gaps.min() < _EDGE_PIXELS and gaps.max() > 2 * _EDGE_PIXELS:
                return dim
        return bright
    return None


def _lit_span(light: Floats) -> tuple[int, int]:
    """Return the first lit column and the one after the last."""
    # Lit pixels are counted, because a column's brightest pixel may be a speck or a stamped letter.
    lit = (light > _LIT).sum(axis=0) > len(light) // 25
    reach = max(len(lit) // 25, 1)
    runs = np.flatnonzero(np.convolve(lit, np.ones(reach), "valid") == reach)
    return (int(runs[0]), int(runs[-1]) + reach) if runs.size else (0, 0)


def _aperture(light: Floats, level: float, lit: Floats, share: float) -> Floats | None:
    """Return the box of the outline at the brightness `level`.

    Return None unless at least `share` of the outline is sharp and lies on a large enough ellipse.
    """
    sides = [_side(rows, level, far) for far in (False, True) for rows in (light, light.T)]
    left, top, right, bottom = sides
    x = np.concatenate([left.edge, top.row, right.edge, bottom.row])
    y = np.concatenate([left.row, top.edge, right.row, bottom.edge])
    is_sharp = np.concatenate([side.is_sharp for side in sides])
    box = _ellipse(x[is_sharp], y[is_sharp], fewest=share * max(len(x), min(light.shape)))
    if box is None:
        return None
    # Many cameras cut off the top and the bottom of the circle, and a padded copy keeps that cut.
    span = box[2] - box[0]
    for number, (side, inwards) in enumerate(zip(sides, _INWARDS, strict=True)):
        if side.edge.size:
            edges = np.sort(side.edge)[::inwards]  # The outermost first.
            first, usual, last = (edges[int(part * len(edges))] for part in (0.02, 0.12, 0.22))
            is_straight = abs(last - first) < span / 100 < inwards * (usual - box[number])
            # A straight edge far from the border of the lit area is a shadow, and not a cut.
            if is_straight and abs(usual - lit[number]) < span / 30:
                box[number] = usual
    is_large = box[2:] - box[:2] >= _SMALLEST_APERTURE * (lit[2:] - lit[:2])
    return box if is_large.all() else None


def _side(light: Floats, level: float, is_far: bool) -> _Side:
    rows, width = light[:, ::-1] if is_far else light, light.shape[1]
    first = (rows > level).argmax(axis=1)
    y = np.flatnonzero(first)  # The other rows are dark, or the picture cuts them off.
    x = first[y]
    outside = rows[y, np.maximum(x - _EDGE_PIXELS, 0)]
    inside = rows[y, np.minimum(x + _EDGE_PIXELS, width - 1)]
    edge = x + 0.5 - (rows[y, x] - level) / (rows[y, x] - rows[y, x - 1])
    return _Side(y + 0.5, width - edge if is_far else edge, inside > 2 * outside + _LIT)


def _ellipse(x: Floats, y: Floats, fewest: float) -> Floats | None:
    """Return the box of the ellipse through at least `fewest` of the points.

    It is an ellipse and not a circle, because copies are often stretched.
    """
    terms, used = np.stack([y**2, x, y, np.ones_like(x)], axis=1), np.ones(len(x), bool)
    # Each round leaves out more of what is off the ellipse: a notch, a shadow, a stamped name.
    for tolerance in (16, 8, 4, 2, 1):
        a, b, c, d = np.linalg.lstsq(terms[used], -(x[used] ** 2))[0]
        if a <= 0:
            return None
        middle = np.array([-b / 2, -c / (2 * a)])
        radius = np.sqrt(middle[0] ** 2 + a * middle[1] ** 2 - d)
        used = np.abs(np.hypot(x - middle[0], (y - middle[1]) * np.sqrt(a)) - radius) < tolerance
        if used.sum() < fewest:
            return None
    radii = radius / np.sqrt([1, a])
    return np.concatenate([middle - radii, middle + radii])
