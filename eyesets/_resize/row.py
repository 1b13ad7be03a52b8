"""Crops and scales one row: its photograph, masks, points and volume."""

import hashlib
import math
from collections.abc import Iterator
from typing import NamedTuple

from PIL import Image

from eyesets._columns.names import DISC, Role, flag_of
from eyesets._columns.schema import Schema
from eyesets._pictures.decode import decode_scan, decoding, encode_jpeg, open_shrunk
from eyesets._pictures.fov import field_of_view
from eyesets._pictures.jpeg import decode_smaller, open_whole
from eyesets._pictures.png import decode_mask, encode_mask
from eyesets._pictures.scaling import Box, bounds, evenly_spaced, resample
from eyesets._resize.masks import resize_mask
from eyesets._store.manifest import Resize
from eyesets._training.native import Crop
from eyesets._types import XY, MaskPixels, Row, Size

_QUALITY = 95


class Resized(NamedTuple):
    row: Row
    native: Row
    """The original row without its photograph, and with the columns of the crop."""
    cautions: list[str]


def resize_row(row: Row, columns: Schema, how: Resize, centre: XY | None) -> Resized:
    with decoding(row[columns.id]):
        native, size = (row["width"], row["height"]), (how.size, how.size)
        whole = Crop.around((0, 0, *native))
        picture, shrink = open_shrunk(row[columns.photograph], whole.side / how.size)
        masks = {name: decode_mask(row[name]) for name in columns.masks if row[name] is not None}
        crop, cautions = whole, list[str]()
        if how.crop == "fov":
            crop = Crop.around(_retina_of(picture, shrink, native))
        elif how.window and (centre := centre or _centre_of(masks)):
            retina = _retina_of(picture, shrink, native)
            crop = _window_around(centre, retina, how.window)
            cautions += _window_cautions(crop, retina, masks)
        scaled, is_cut_off = _masks(masks, columns, crop, how)
        places = filter(None, columns.shown_points(row).values())
        if how.crop == "fov" and (is_cut_off or not all(map(crop.holds, places))):
            crop = whole
            scaled, _ = _masks(masks, columns, crop, how)
        if shrink > max(crop.side / how.size, 1) * 1.1:
            picture, shrink = open_shrunk(row[columns.photograph], crop.side / how.size)
        left, top, right, bottom = (edge / shrink for edge in crop.box)
        picture = resample(picture, (left, top, right, bottom), size, Image.Resampling.BICUBIC)
        row = row | {
            "crop_x": crop.x,
            "crop_y": crop.y,
            "crop_size": crop.side,
            "native_width": row["width"],
            "native_height": row["height"],
            "native_sha256": hashlib.sha256(row[columns.photograph]).hexdigest(),
        }
        original = row | {c.name: None for c in columns if c.role in (Role.PHOTOGRAPH, Role.VOLUME)}
        return Resized(_row(row, columns, how, crop, picture, scaled), original, cautions)


def _masks(masks: MaskPixels, columns: Schema, crop: Crop, how: Resize) -> tuple[MaskPixels, bool]:
    """Return the scaled masks, and whether the crop removes a mask or a piece that is to stay."""
    found = {
        name: resize_mask(pixels, crop, how.size, keep_pieces=how.keep_pieces)
        for name, pixels in masks.items()
    }
    scaled = {name: mask.pixels for name, mask in found.items()}
    for outer, inner in columns.nested:  # A pixel that was kept for a cup must lie in the disc.
        if outer in scaled and inner in scaled:
            scaled[outer] |= scaled[inner]
    return scaled, any(mask.is_cut_off for mask in found.values())


def _row(
    row: Row, columns: Schema, how: Resize, crop: Crop, picture: Image.Image, masks: MaskPixels
) -> Row:
    kept = {name: pixels for name, pixels in masks.items() if pixels.any()}
    result = row | columns.measured(kept, row, (how.size, how.size))
    for name in masks:
        result[name] = encode_mask(kept[name]) if name in kept else None
        result[flag_of(name)] = name in kept
    result |= {
        columns.photograph: encode_jpeg(picture, _QUALITY, subsampling=0),
        "width": how.size,
        "height": how.size,
    }
    for point in columns.points:
        if (place := point.shown_in(row)) and how.crop == "disc" and not crop.holds(place):
            result |= dict.fromkeys(point.names)
        elif place:
            result[point.x], result[point.y] = crop.point(*place, how.size)
    if columns.volume and row[columns.volume]:
        result[columns.volume] = _volume(row[columns.volume], how)
    return result


def _volume(scans: list[bytes], how: Resize) -> list[bytes]:
    kept = [scans[number] for number in evenly_spaced(len(scans), how.oct_slices or len(scans))]
    if how.oct_size is None:
        return kept
    return [_scan(open_whole(scan), how.oct_size) for scan in kept]


def _scan(picture: Image.Image, side: int) -> bytes:
    decode_smaller(picture, "L", (side, side))
    return encode_jpeg(Image.fromarray(decode_scan(picture, (side, side))), _QUALITY)


def _retina_of(picture: Image.Image, shrink: float, native: Size) -> Box:
    left, top, right, bottom = (edge * shrink for edge in field_of_view(picture, margin=0.5))
    return left, top, min(right, native[0]), min(bottom, native[1])


def _centre_of(masks: MaskPixels) -> XY | None:
    """Return the centre of the disc mask's bounding box, or None if there is no disc mask."""
    box = bounds(masks[DISC]) if DISC in masks else None
    return box and ((box[0] + box[2] - 1) / 2, (box[1] + box[3] - 1) / 2)


def _window_around(centre: XY, retina: Box, share: float) -> Crop:
    side = max(round(Crop.around(retina).side * share), 1)
    x, y = (math.floor(value + 1 - side / 2) for value in centre)
    return Crop(x, y, side)


def _window_cautions(crop: Crop, retina: Box, masks: MaskPixels) -> Iterator[str]:
    left, top, right, bottom = crop.box
    disc = bounds(masks[DISC]) if DISC in masks else None
    if disc and (disc[0] < left or disc[1] < top or disc[2] > right or disc[3] > bottom):
        yield "The crop cuts or misses the true disc, so its area and ratios are not the eye's"
    lit = Crop.around(retina)
    middles = [(square.x + square.side / 2, square.y + square.side / 2) for square in (crop, lit)]
    if not disc and math.dist(*middles) > lit.side / 2:
        yield "The given centre lies off the retina, so it may not be in native pixels"
