"""Encodes a case's pictures, outlines and tints for the page, within a budget of bytes."""

import base64
import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageOps

from eyesets._columns.column import Column
from eyesets._columns.names import DISC, Role, flag_of, target
from eyesets._columns.schema import Schema
from eyesets._pictures.decode import decode_scan, decoding, open_shrunk
from eyesets._pictures.files import encode_picture
from eyesets._pictures.overlay import cover, is_thin, mask_colours
from eyesets._pictures.png import decode_mask
from eyesets._pictures.scaling import bounds, evenly_spaced
from eyesets._report.outlines import outline_path
from eyesets._types import MaskPixels, Pixels, Row, Size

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
        found = _layers(columns, row, masks, predicted, budget)
        volume = next((column for column in columns if column.role is Role.VOLUME), None)
        if volume and row.get(volume.name):
            found |= _volume(volume, row[volume.name], budget * 3 // 4)
        longest, left = max(row["width"], row["height"]), _left(found, budget)
        most_shrink = longest / _grade(left)[0]
        if square := _around(masks.get(DISC, predicted.get(DISC)), longest):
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


def _layers(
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


def _volume(column: Column, scans: Sequence[bytes], budget: int) -> Row:
    height, width = decode_scan(scans[0], None).shape
    _, depth, across = column.millimetres or (1, height, width)
    numbers = evenly_spaced(len(scans), _SCANS_SHOWN)
    each = budget // (len(numbers) + 1)
    side = next(side for least, side in _SCAN_WIDTHS if each >= least)
    shape = max(round(side * depth / across), 1), side
    shown = {n: Image.fromarray(decode_scan(scans[n], shape)) for n in numbers}
    # Each B-scan, averaged over its depth, is one line of the en face view.
    lines = [
        decode_scan(scans[n], (32, 128)).mean(axis=0)
        for n in evenly_spaced(len(scans), _SCANS_PROJECTED)
    ]
    front = np.array(lines, np.float32)
    front = (front - front.min()) * 255 / max(np.ptp(front), 1)
    en_face = Image.fromarray(front.astype(np.uint8)).resize((160, 160), Image.Resampling.BICUBIC)
    return {
        "scans": [
            {"number": n, "picture": _fitted(p, max(shape), 40, each)} for n, p in shown.items()
        ],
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
    scale = min(side / max(size), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def _data_address(picture: Image.Image, format: str, **options: object) -> str:
    content = encode_picture(picture, format, **options)
    return f"data:image/{format};base64,{base64.b64encode(content).decode()}"
