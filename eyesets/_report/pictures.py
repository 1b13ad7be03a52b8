"""Encodes a case's pictures, outlines and tints for the page, within a budget of bytes."""

import base64
import json
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageOps

from eyesets._columns.column import Column
from eyesets._columns.names import DISC, MM_SLICE, MM_X, MM_Y, Role, flag_of, target
from eyesets._columns.schema import Schema
from eyesets._pictures.decode import decode_scan, decoding, open_shrunk, picture_size
from eyesets._pictures.files import encode_picture
from eyesets._pictures.overlay import cover, is_thin, mask_colours
from eyesets._pictures.png import decode_mask
from eyesets._pictures.scaling import bounds, evenly_spaced
from eyesets._report.outlines import outline_path
from eyesets._types import XY, MaskPixels, Pixels, Row, Size

# Each grade has the smallest budget in bytes, the photograph's longer side, and its quality.
_GRADES = ((120_000, 1600, 80), (60_000, 1280, 75), (0, 1024, 72))
# A decoded photograph is not scaled down if it is at most this many times the wanted size.
_NEAR_ENOUGH = 1.1
# JPEG's quantization steps for an 8x8 block: 14 for its mean, then growing evenly with frequency.
# Unlike the standard tables, they keep thin vessels and their colour as well as WebP does.
_JPEG_STEPS = [14, *(21 + 7 * (n // 8 + n % 8) // 2 for n in range(1, 64))]
# JPEG takes a sixth of WebP's time, and about 45% more bytes. The comment is emptied because
# Pillow would copy the photograph's own, which may name a patient.
_QUICK = {"format": "jpeg", "qtables": [_JPEG_STEPS] * 2, "optimize": True, "comment": b""}
_TIGHT = {"format": "webp", "method": 2}
_CLOSE_UP_SIDE, _LEAST_CLOSE_UP_SIDE = 400, 200
_DISCS_ACROSS = 2
# Each pair has the smallest budget in bytes for one B-scan, and the width that the B-scan gets.
_SCAN_WIDTHS = ((12_000, 768), (0, 384))
_SCANS_SHOWN = 32
_SCANS_PROJECTED = 64
_SMALLEST_SIDE = 32
_TINT_SIDE = 1800
# A pixel is tinted if the mask covers 80/255 of it. Less than half keeps thin vessels unbroken.
_LEAST_COVER = 80
_RIGHT, _FALSE, _UNCHECKED = "#ffffff", "#ff2bd6", "#00ffff"
Square = tuple[int, int, int]
"""A square's left edge, top edge and side length, in pixels."""


class Drawn(NamedTuple):
    pictures: Row
    """The encoded pictures and outlines that go into the page."""
    photograph: Image.Image
    """The decoded photograph, which may be smaller than its real size."""
    masks: MaskPixels


def draw_case(
    columns: Schema, row: Row, predicted: MaskPixels, budget: int, *, quickly: bool
) -> Drawn:
    """Encode a case's pictures and masks in about `budget` bytes.

    With `quickly`, the photograph is a JPEG instead of a WebP, and may add a second `budget`.
    """
    encoding, spare = (_QUICK, budget) if quickly else (_TIGHT, 0)
    with decoding(row[columns.id]):
        masks = {name: decode_mask(row[name]) for name in columns.masks if row[name] is not None}
        if columns.is_oct:
            found = _on_b_scan(columns, masks, predicted, budget)
            found["scale"] = _in_words(_extent(row, (row["width"], row["height"])))
        else:
            found = _on_photograph(columns, row, masks, predicted, budget)
        volume = next((column for column in columns if column.role is Role.VOLUME), None)
        if volume and row.get(volume.name):
            found |= _volume(volume, row, budget * 3 // 4)
        longest, left = max(row["width"], row["height"]), _left(found, budget)
        most_shrink = longest / _grade(left)[0]
        disc = None if columns.is_oct else masks.get(DISC, predicted.get(DISC))
        if square := _around(disc, longest):
            most_shrink = min(most_shrink, square[2] / _LEAST_CLOSE_UP_SIDE)
        picture, shrink = open_shrunk(row[columns.photograph], most_shrink)
        if square:
            found["closeUp"] = _close_up(
                picture, int(shrink), square, (left + spare) // 4, encoding
            )
        side, quality = _grade(left := _left(found, budget))
        side = max(picture.size) if max(picture.size) <= side * _NEAR_ENOUGH else side
        found["photograph"] = _fitted(picture, side, quality, left + spare, encoding)
    return Drawn(found, picture, masks)


def _on_b_scan(columns: Schema, masks: MaskPixels, predicted: MaskPixels, budget: int) -> Row:
    """Return each mask as a tint of its own colour, and true outlines to lay over predictions."""
    each = budget // 2 // max(len(masks) * (1 + bool(predicted)) + len(predicted), 1)
    colours = mask_colours(columns.masks)
    tints, predicted_tints = (
        {target(name): _tint({colours[name][1]: mask}, each) for name, mask in some.items()}
        for some in (masks, predicted)
    )
    outlines = {target(name): outline_path(mask, each) for name, mask in masks.items() if predicted}
    return {
        "outlines": outlines,
        "predicted": {},
        "tints": tints,
        "predictedTints": predicted_tints,
    }


def _on_photograph(
    columns: Schema, row: Row, masks: MaskPixels, predicted: MaskPixels, budget: int
) -> Row:
    """Return the true and the predicted masks: thin ones as tints, and the others as outlines."""
    each = budget // 3 // max(len(masks) + len(predicted), 1)
    thin = {name for name, mask in {**predicted, **masks}.items() if is_thin(mask)}
    found: Row = {"outlines": {}, "predicted": {}, "tints": {}, "predictedTints": {}}
    for name, (_, colour) in mask_colours(columns.masks).items():
        truth, guess = masks.get(name), predicted.get(name)
        if truth is not None and name in thin:
            found["tints"][target(name)] = _tint({colour: truth}, each)
        elif truth is not None:
            found["outlines"][target(name)] = outline_path(truth, each)
        if guess is not None and name in thin:
            guess = guess & masks.get(columns.region or "", guess)
            right = np.zeros_like(guess) if truth is None else guess & truth
            is_known = row[flag_of(name)] is not None
            layers = {_FALSE: guess, _RIGHT: right} if is_known else {_UNCHECKED: guess}
            found["predictedTints"][target(name)] = _tint(layers, each)
        elif guess is not None:
            found["predicted"][target(name)] = outline_path(guess, each)
    return found


def _grade(budget: int) -> tuple[int, int]:
    """Return the longer side and the quality for a photograph with this budget."""
    return next((side, quality) for least, side, quality in _GRADES if budget >= least)


def _around(disc: Pixels | None, longest: int) -> Square | None:
    """Return the square for the close-up of the disc, or None if there is no disc."""
    if disc is None or (box := bounds(disc)) is None:
        return None
    side = min(_DISCS_ACROSS * max(box[2] - box[0], box[3] - box[1]), longest)
    return (box[0] + box[2] - side) // 2, (box[1] + box[3] - side) // 2, side


def _close_up(picture: Image.Image, shrink: int, square: Square, budget: int, encoding: Row) -> Row:
    x, y, side = (value // shrink for value in square)
    # A higher quality makes up for the pixels that were lost by decoding at a reduced size.
    quality = 85 if shrink > 1 and side < _CLOSE_UP_SIDE else 70
    part = picture.crop((x, y, x + side, y + side))
    address = _fitted(part, _CLOSE_UP_SIDE, quality, budget, encoding)
    return {"box": [value * shrink for value in (x, y, side, side)], "picture": address}


def _left(found: Row, budget: int) -> int:
    """Return how many bytes of the budget remain."""
    return max(budget - len(json.dumps(found)), 0)


def _extent(row: Row, size: Size) -> XY | None:
    """Return a B-scan's width and depth in millimetres, if the row states its scale."""
    x, y = row.get(MM_X), row.get(MM_Y)
    return (x * size[0], y * size[1]) if x and y else None


def _in_words(extent: XY | None) -> str:
    if extent is None:
        return "The scale is not known, so the pixels are drawn square."
    return f"{extent[0]:.2f} mm wide and {extent[1]:.2f} mm deep."


def _volume(column: Column, row: Row, budget: int) -> Row:
    scans = row[column.name]
    size = picture_size(scans[0])
    extent = _extent(row, size)
    (across, depth), scale = extent or size, _in_words(extent)
    length = len(scans) * row[MM_SLICE] if extent and row.get(MM_SLICE) else across
    if column.millimetres and not extent:
        (length, depth, across), scale = column.millimetres, "The scale in depth is assumed."
    numbers = evenly_spaced(len(scans), _SCANS_SHOWN)
    each = budget // (len(numbers) + 1)
    side = next(side for least, side in _SCAN_WIDTHS if each >= least)
    shape = _scaled((across, depth), side)[::-1]
    shown = {n: Image.fromarray(decode_scan(scans[n], shape)) for n in numbers}
    # Each B-scan, averaged over its depth, is one line of the en face view.
    lines = [
        decode_scan(scans[n], (32, 128)).mean(axis=0)
        for n in evenly_spaced(len(scans), _SCANS_PROJECTED)
    ]
    front = np.array(lines, np.float32)
    front = (front - front.min()) * 255 / max(np.ptp(front), 1)
    en_face = Image.fromarray(front.astype(np.uint8))
    en_face = en_face.resize(_scaled((across, length), 160), Image.Resampling.BICUBIC)
    return {
        "scans": [
            {"number": n, "picture": _fitted(p, max(shape), 40, each)} for n, p in shown.items()
        ],
        "scale": scale,
        "scanCount": len(scans),
        "scanSize": {"width": shape[1], "height": shape[0]},
        "enFace": _fitted(ImageOps.autocontrast(en_face, cutoff=1), 160, 50, each),
    }


def _fitted(
    picture: Image.Image, side: int, quality: int, budget: int, encoding: Row = _TIGHT
) -> str:
    """Return the picture as a data URL, made smaller until it fits the budget."""
    while True:
        if (size := _within(picture.size, side)) != picture.size:
            picture = picture.resize(size, Image.Resampling.BILINEAR, reducing_gap=1)
        address = _data_address(picture, quality=quality, **encoding)
        if len(address) <= budget or max(size) <= _SMALLEST_SIDE:
            return address
        side = max(int(max(size) * min((budget / len(address)) ** 0.5, 0.9)), _SMALLEST_SIDE)


def _tint(layers: Mapping[str, Pixels], budget: int) -> str:
    """Draw each mask in its colour on a transparent PNG, made smaller until it fits."""
    height, width = next(iter(layers.values())).shape
    side = min(max(width, height), _TINT_SIDE)
    while True:
        picture = Image.new("P", _within((width, height), side))
        picture.putpalette([0, 0, 0, *(n for colour in layers for n in ImageColor.getrgb(colour))])
        for index, mask in enumerate(layers.values(), 1):
            covered = np.asarray(cover(mask, picture.size)) >= _LEAST_COVER
            picture.paste(index, mask=Image.fromarray(covered))
        address = _data_address(picture, "png", transparency=0)
        if len(address) <= budget or side <= _SMALLEST_SIDE:
            return address
        side = side * 2 // 3


def _within(size: Size, side: int) -> Size:
    return _scaled(size, min(side, max(size)))


def _scaled(size: XY, side: int) -> Size:
    """Return the size with these proportions whose longer side is `side`."""
    scale = side / max(size)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def _data_address(picture: Image.Image, format: str, **options: object) -> str:
    content = encode_picture(picture, format, **options)
    return f"data:image/{format};base64,{base64.b64encode(content).decode()}"
