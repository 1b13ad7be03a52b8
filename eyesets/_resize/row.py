"""Chooses the crop of one row, and moves the row's scene into it."""

import hashlib
import math
from collections.abc import Iterator
from typing import NamedTuple

from PIL import Image

from eyesets._arguments import sides
from eyesets._columns.features import as_stored
from eyesets._columns.kind import Scene
from eyesets._columns.kinds import scene_of
from eyesets._columns.names import DISC, Role
from eyesets._columns.schema import Schema
from eyesets._errors import UsageError
from eyesets._limits import PICTURE_PIXELS
from eyesets._pictures.decode import decoding, open_shrunk
from eyesets._pictures.fov import field_of_view
from eyesets._pictures.scaling import Box, bounds, resample
from eyesets._resize.masks import fitted_together, resize_mask
from eyesets._schema.about import About
from eyesets._store.manifest import Resize
from eyesets._training.native import Crop
from eyesets._types import XY, Pixels, Row, Size


class Resized(NamedTuple):
    row: Row
    native: Row
    """The original row without its photograph, and with the columns of the crop."""
    cautions: list[str]


def square_side(name: str, value: object) -> int:
    height, width = sides(name, value, math.isqrt(PICTURE_PIXELS))
    if height != width:
        raise UsageError(f"The copy is square, so {name} is one number, not {value!r}.")
    return width


def resize_row(row: Row, about: About, how: Resize, centre: XY | None) -> Resized:
    columns = about.columns_of()
    with decoding(row[columns.id]):
        photograph, native = row[columns.photograph], (row["width"], row["height"])
        scene = scene_of(row, columns.kinds, native)
        whole = Crop(0, 0, *native) if columns.is_oct else Crop.around((0, 0, *native))
        picture, shrink = open_shrunk(photograph, _most_shrink(whole, how))
        crop, cautions, disc = whole, list[str](), scene.masks.get(DISC)
        if how.crop == "fov":
            crop = Crop.around(_retina_of(picture, shrink, native))
        elif how.window and (centre := centre or _centre_of(disc)):
            retina = _retina_of(picture, shrink, native)
            crop = _window_around(centre, retina, how.window)
            cautions += _window_cautions(crop, retina, disc)
        moved, is_cut_off = _annotations_in(crop, scene, columns, how)
        if how.crop == "fov" and is_cut_off:
            crop = whole
            moved, _ = _annotations_in(crop, scene, columns, how)
        if shrink > max(_most_shrink(crop, how), 1) * 1.1:
            picture, shrink = open_shrunk(photograph, _most_shrink(crop, how))
        left, top, right, bottom = (edge / shrink for edge in crop.box)
        box = left, top, right, bottom
        moved.photograph = resample(picture, box, moved.size, Image.Resampling.BICUBIC)
        row = row | {
            "crop_x": crop.x,
            "crop_y": crop.y,
            "crop_size": None if columns.is_oct else crop.width,
            "native_width": row["width"],
            "native_height": row["height"],
            "native_sha256": hashlib.sha256(photograph).hexdigest(),
        }
        resized = dict(row)
        for kind in columns.kinds:
            resized |= kind.resized(row, moved, how)
    original = row | dict.fromkeys(columns.names(Role.PHOTOGRAPH, Role.VOLUME))
    return Resized(as_stored(resized, about.columns_of(resized=True)), original, cautions)


def _most_shrink(crop: Crop, how: Resize) -> float:
    return min(crop.width, crop.height) / how.size


def _annotations_in(crop: Crop, scene: Scene, columns: Schema, how: Resize) -> tuple[Scene, bool]:
    """Return the scene's masks and points in the crop, and whether the crop removes any of them."""
    drawn = scene.drawn_masks()
    masks = {
        name: resize_mask(pixels, crop, how.size, keep_pieces=how.keep_pieces)
        for name, pixels in drawn.items()
    }
    scaled = {name: mask.pixels for name, mask in masks.items()}
    for label_map in columns.label_maps.values():
        if layers := {layer.name: drawn[layer.name] for layer in label_map if layer.name in drawn}:
            scaled |= fitted_together(layers, scaled, crop, keep_pieces=how.keep_pieces)
    for outer, inner in columns.nested:  # A pixel that was kept for a cup must lie in the disc.
        if outer in scaled and inner in scaled:
            scaled[outer] |= scaled[inner]
    moved = Scene((how.size, how.size), masks=scene.masks | scaled)
    is_cut_off = any(mask.is_cut_off for mask in masks.values())
    for name, place in scene.points.items():
        is_inside = place is not None and crop.holds(place)
        is_cut_off |= not is_inside
        is_kept = is_inside or how.crop != "disc"
        moved.points[name] = crop.point(*place, how.size) if place and is_kept else None
    return moved, is_cut_off


def _retina_of(picture: Image.Image, shrink: float, native: Size) -> Box:
    left, top, right, bottom = (edge * shrink for edge in field_of_view(picture, margin=0.5))
    return left, top, min(right, native[0]), min(bottom, native[1])


def _centre_of(disc: Pixels | None) -> XY | None:
    """Return the centre of the disc mask's bounding box, or None if there is no disc mask."""
    box = None if disc is None else bounds(disc)
    return box and ((box[0] + box[2] - 1) / 2, (box[1] + box[3] - 1) / 2)


def _window_around(centre: XY, retina: Box, share: float) -> Crop:
    side = max(round(Crop.around(retina).width * share), 1)
    x, y = (math.floor(value + 1 - side / 2) for value in centre)
    return Crop(x, y, side, side)


def _window_cautions(crop: Crop, retina: Box, mask: Pixels | None) -> Iterator[str]:
    left, top, right, bottom = crop.box
    disc = None if mask is None else bounds(mask)
    if disc and (disc[0] < left or disc[1] < top or disc[2] > right or disc[3] > bottom):
        yield "The crop cuts or misses the true disc, so its area and ratios are not the eye's"
    lit = Crop.around(retina)
    middles = [(part.x + part.width / 2, part.y + part.height / 2) for part in (crop, lit)]
    if not disc and math.dist(*middles) > lit.width / 2:
        yield "The given centre lies off the retina, so it may not be in native pixels"
