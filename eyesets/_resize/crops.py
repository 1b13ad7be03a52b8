"""Chooses the square that is kept of a photograph."""

import math
from collections.abc import Iterator

from PIL import Image

from eyesets._functions.native import Crop
from eyesets._pictures.fov import field_of_view
from eyesets._pictures.scaling import Box, bounds
from eyesets._schema.columns import Masks, Row, Size

DISC = "disc_mask"


def retina_of(picture: Image.Image, shrink: float, native: Size) -> Box:
    left, top, right, bottom = (edge * shrink for edge in field_of_view(picture))
    return left, top, min(right, native[0]), min(bottom, native[1])


def centre_of(masks: Masks) -> tuple[float, float] | None:
    """The middle of the true disc's bounding box."""
    box = bounds(masks[DISC]) if DISC in masks else None
    return box and ((box[0] + box[2] - 1) / 2, (box[1] + box[3] - 1) / 2)


def window_around(centre: tuple[float, float], retina: Box, share: float) -> Crop:
    side = max(round(Crop.around(retina).side * share), 1)
    x, y = (math.floor(value + 1 - side / 2) for value in centre)
    return Crop(x, y, side)


def window_cautions(crop: Crop, retina: Box, masks: Masks) -> Iterator[str]:
    left, top, right, bottom = crop.box
    disc = bounds(masks[DISC]) if DISC in masks else None
    if disc and (disc[0] < left or disc[1] < top or disc[2] > right or disc[3] > bottom):
        yield "The crop cuts or misses the true disc, so its area and ratios are not the eye's"
    lit = Crop.around(retina)
    middles = [(square.x + square.side / 2, square.y + square.side / 2) for square in (crop, lit)]
    if not disc and math.dist(*middles) > lit.side / 2:
        yield "The given centre lies off the retina, as if it were in the pixels of another size"


def keeps_fovea(row: Row, crop: Crop) -> bool:
    left, top, right, bottom = crop.box
    return not row["fovea_visible"] or (
        left <= row["fovea_x"] < right and top <= row["fovea_y"] < bottom
    )
