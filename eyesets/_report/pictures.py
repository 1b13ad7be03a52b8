"""Gathers all of a case's pictures for the page, within a budget of bytes."""

import json
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from eyesets._columns.column import Column
from eyesets._columns.names import DISC, MM_SLICE, MM_X, MM_Y, Role, target
from eyesets._columns.schema import Schema
from eyesets._pictures.decode import decode_scan, decoding, picture_size
from eyesets._pictures.png import decode_mask
from eyesets._pictures.scaling import bounds, evenly_spaced
from eyesets._report.encoding import Budget, scaled
from eyesets._report.layers import draw_layers
from eyesets._report.photographs import Square, draw_photograph
from eyesets._types import XY, MaskPixels, Row, Size

_DISCS_ACROSS = 2
# In a photograph of 45 to 50 degrees, the disc is about a sixth of the shorter side.
_USUAL_DISC = 1 / 6
# Each grade has the smallest budget in bytes for one B-scan, its longer side, and its quality.
_SCAN_GRADES = ((60_000, 1024, 60), (12_000, 768, 40), (0, 384, 40))
_SCANS_SHOWN = 32
_SCANS_PROJECTED = 64
_EN_FACE_SIDE = 160


class Drawn(NamedTuple):
    pictures: Row
    """The encoded pictures and outlines that go into the page."""
    photograph: Image.Image
    """The decoded photograph, which may be smaller than its real size."""
    masks: MaskPixels


def draw_case(columns: Schema, row: Row, predicted: MaskPixels, budget: Budget) -> Drawn:
    with decoding(row[columns.id]):
        masks = {name: decode_mask(row[name]) for name in columns.masks if row[name] is not None}
        layers = draw_layers(columns, row, masks, predicted, budget)
        found: Row = {"id": row[columns.id], "layers": layers}
        size, disc = (row["width"], row["height"]), None
        if columns.is_oct:
            extent = _extent(row, size)
            across, depth = extent or _unscaled(size)
            found |= {"scale": _in_words(extent, size), "height": size[0] * depth / across}
        else:
            disc = _around_the_disc(columns, row, masks, predicted)
        volume = next((column for column in columns if column.role is Role.VOLUME), None)
        if volume and row.get(volume.name):
            found |= _volume(volume, row, budget.bytes * 3 // 4)
        left = budget.less(len(json.dumps(found)))
        photograph, decoded = draw_photograph(row[columns.photograph], size, disc, left)
    return Drawn(found | photograph, decoded, masks)


def _around_the_disc(
    columns: Schema, row: Row, masks: MaskPixels, predicted: MaskPixels
) -> Square | None:
    """Return the square for a close-up, from the disc's mask, its centre or its predicted mask."""
    size, centre = (row["width"], row["height"]), columns.shown_points(row).get(target(DISC))
    mask = masks.get(DISC, None if centre else predicted.get(DISC))
    if mask is not None and (box := bounds(mask)):
        left, top, right, bottom = box
        centre, across = ((left + right) / 2, (top + bottom) / 2), max(right - left, bottom - top)
    elif centre:
        across = max(round(min(size) * _USUAL_DISC), 1)
    else:
        return None
    side = min(_DISCS_ACROSS * across, max(size))
    return round(centre[0] - side / 2), round(centre[1] - side / 2), side


def _extent(row: Row, size: Size) -> XY | None:
    """Return a B-scan's width and depth in millimetres, if the row states its scale."""
    x, y = row.get(MM_X), row.get(MM_Y)
    return (x * size[0], y * size[1]) if x and y else None


def _unscaled(size: Size) -> XY:
    """Return the shape to draw. Some devices have five times more rows than columns."""
    return size[0], min(size)


def _in_words(extent: XY | None, size: Size) -> str:
    if extent:
        return f"{extent[0]:.2f} mm wide and {extent[1]:.2f} mm deep."
    how = "the pixels are drawn square" if _unscaled(size) == size else "it is widened to a square"
    return f"The B-scan's scale is not known, so {how}."


def _volume(column: Column, row: Row, most_bytes: int) -> Row:
    scans = row[column.name]
    size = picture_size(scans[0])
    extent = _extent(row, size)
    (across, depth), scale = extent or _unscaled(size), _in_words(extent, size)
    length = len(scans) * row[MM_SLICE] if extent and row.get(MM_SLICE) else across
    if column.millimetres and not extent:
        (length, depth, across), scale = column.millimetres, "The scale in depth is assumed."
    numbers = evenly_spaced(len(scans), _SCANS_SHOWN)
    each = Budget(most_bytes // (len(numbers) + 1))
    side, quality = next(grade for least, *grade in _SCAN_GRADES if each.bytes >= least)
    width, height = scaled((across, depth), side)
    shown = {n: Image.fromarray(decode_scan(scans[n], (height, width))) for n in numbers}
    return {
        "scans": [
            {"number": number, "picture": each.fitted(scan, side, quality).address}
            for number, scan in shown.items()
        ],
        "scale": scale,
        "scanCount": len(scans),
        "scanSize": {"width": width, "height": height},
        "enFace": each.fitted(_en_face(scans, (across, length)), _EN_FACE_SIDE, 50).address,
    }


def _en_face(scans: list[bytes], extent: XY) -> Image.Image:
    """Return the view from the front, in which each line is a B-scan averaged over its depth."""
    numbers = evenly_spaced(len(scans), _SCANS_PROJECTED)
    front = np.array([decode_scan(scans[n], (32, 128)).mean(axis=0) for n in numbers], np.float32)
    front = (front - front.min()) * 255 / max(np.ptp(front), 1)
    picture = Image.fromarray(front.astype(np.uint8))
    picture = picture.resize(scaled(extent, _EN_FACE_SIDE), Image.Resampling.BICUBIC)
    return ImageOps.autocontrast(picture, cutoff=1)
