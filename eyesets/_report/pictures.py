"""A case's pictures, outlines and tints for the page, within a number of bytes."""

import base64
import json
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageOps

from eyesets._pictures.decode import decode_scan, decoding, open_picture
from eyesets._pictures.files import encode_picture
from eyesets._pictures.overlay import cover, is_thin, mask_colours
from eyesets._pictures.png import decode_mask
from eyesets._pictures.scaling import bounds, evenly_spaced, scale_mask
from eyesets._schema.columns import Column, MaskPixels, Pixels, Row, Schema, Size
from eyesets._schema.names import DISC, Role, flag_of, target

# By the bytes that there are for it, the photograph's longer side and its quality.
_GRADES = ((120_000, 1600, 80), (60_000, 1280, 75), (0, 1024, 72))
_CLOSE_UP_SIDE = 400
_DISCS_ACROSS = 2
# By the bytes that there are for it, a B-scan's width.
_SCAN_WIDTHS = ((12_000, 768), (0, 384))
_SCANS_SHOWN = 32
_SCANS_PROJECTED = 64
_SMALLEST_SIDE = 32
_TINT_SIDE = 1800
_LEAST_COVER = 80  # Of 255. Under a half, so that a thin vessel stays unbroken.
_RIGHT, _FALSE, _UNCHECKED = "#ffffff", "#ff2bd6", "#00ffff"
Points = NDArray[np.int64]

_LONGEST_SIDE = 1100
_MOST_STEPS = 20_000
_TOLERANCE = 1.0  # Pixels; a staircase strays less from its slope.
_SMALL_LOOP = 24


def pictures_of(columns: Schema, row: Row, predicted: MaskPixels, budget: int) -> Row:
    masks = {name: decode_mask(row[name]) for name in columns.masks if row[name] is not None}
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
    with decoding(row[columns.id]):
        picture = open_picture(row[columns.photograph], "RGB")
        volume = next((column for column in columns if column.role is Role.VOLUME), None)
        if volume and row.get(volume.name):
            found |= _volume(volume, row[volume.name], budget * 3 // 4)
        disc = masks.get(DISC, predicted.get(DISC))
        if disc is not None and (box := bounds(disc)):
            side = min(_DISCS_ACROSS * max(box[2] - box[0], box[3] - box[1]), max(picture.size))
            x, y = (box[0] + box[2] - side) // 2, (box[1] + box[3] - side) // 2
            part = picture.crop((x, y, x + side, y + side))
            close_up = _webp(part, _CLOSE_UP_SIDE, 70, _left(found, budget) // 4)
            found["closeUp"] = {"box": [x, y, side, side], "picture": close_up}
        left = _left(found, budget)
        side, quality = next((side, quality) for least, side, quality in _GRADES if left >= least)
        return found | {"photograph": _webp(picture, side, quality, left)}


def _left(found: Row, budget: int) -> int:
    return max(budget - len(json.dumps(found)), 0)


def _volume(column: Column, scans: Sequence[bytes], budget: int) -> Row:
    height, width = decode_scan(scans[0], None).shape
    _, depth, across = column.millimetres or (1, height, width)
    numbers = evenly_spaced(len(scans), _SCANS_SHOWN)
    each = budget // (len(numbers) + 1)
    side = next(side for least, side in _SCAN_WIDTHS if each >= least)
    shape = max(round(side * depth / across), 1), side
    shown = {n: Image.fromarray(decode_scan(scans[n], shape)) for n in numbers}
    # Each B-scan, averaged over its depth, is one line of the view from the front.
    lines = [
        decode_scan(scans[n], (32, 128)).mean(axis=0)
        for n in evenly_spaced(len(scans), _SCANS_PROJECTED)
    ]
    front = np.array(lines, np.float32)
    front = (front - front.min()) * 255 / max(np.ptp(front), 1)
    en_face = Image.fromarray(front.astype(np.uint8)).resize((160, 160), Image.Resampling.BICUBIC)
    return {
        "scans": [
            {"number": n, "picture": _webp(p, max(shape), 40, each)} for n, p in shown.items()
        ],
        "scanCount": len(scans),
        "scanSize": {"width": shape[1], "height": shape[0]},
        "enFace": _webp(ImageOps.autocontrast(en_face, cutoff=1), 160, 50, each),
    }


def _webp(picture: Image.Image, side: int, quality: int, budget: int) -> str:
    """As a data address, made smaller until it fits. JPEG would take twice the bytes."""
    while True:
        size = _within(picture.size, side)
        picture = picture.resize(size, Image.Resampling.BILINEAR, reducing_gap=1)
        address = _data_address(picture, "webp", quality=quality, method=2)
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


def _data_address(picture: Image.Image, format: str, **options: int) -> str:
    content = encode_picture(picture, format, **options)
    return f"data:image/{format};base64,{base64.b64encode(content).decode()}"


def outline_path(mask: Pixels, most_bytes: int) -> str:
    """In the mask's pixels, from their corners. Large or ragged masks are traced more coarsely."""
    if (box := bounds(mask)) is None:
        return ""
    left, top, right, bottom = box
    part = mask[top:bottom, left:right]
    step = math.ceil(max(part.shape) / _LONGEST_SIDE)
    while True:
        size = math.ceil(part.shape[1] / step), math.ceil(part.shape[0] / step)
        coarse = (
            scale_mask(part, (0, 0, size[0] * step, size[1] * step), size) if step > 1 else part
        )
        starts, ends = _steps(coarse > 0)
        if len(starts) <= _MOST_STEPS:
            loops = (_simplified(loop) * step + (left, top) for loop in _loops(starts, ends))
            path = "".join(map(_closed_path, loops))
            if len(path) <= most_bytes or size == (1, 1):
                return path
        step *= 2


def _closed_path(points: Points) -> str:
    moves = " ".join(map(str, np.diff(points, axis=0).flat)).replace(" -", "-")
    return f"M{points[0, 0]} {points[0, 1]}l{moves}z"


def _steps(inside: NDArray[np.bool_]) -> tuple[Points, Points]:
    """Each side of a pixel that faces the outside, from and to (x, y), clockwise."""
    padded = np.pad(inside, 1)
    sides = (
        (padded[:-2, 1:-1], (0, 0), (1, 0)),
        (padded[1:-1, 2:], (1, 0), (1, 1)),
        (padded[2:, 1:-1], (1, 1), (0, 1)),
        (padded[1:-1, :-2], (0, 1), (0, 0)),
    )
    starts, ends = [], []
    for neighbours, start, end in sides:
        ys, xs = np.divmod(np.flatnonzero(inside > neighbours), inside.shape[1])
        starts.append(np.column_stack([xs, ys]) + start)
        ends.append(np.column_stack([xs, ys]) + end)
    return np.concatenate(starts), np.concatenate(ends)


def _loops(starts: Points, ends: Points) -> Iterator[Points]:
    # As many steps leave each corner as reach it, so sorting both pairs them up.
    following = dict(zip(np.lexsort(ends.T).tolist(), np.lexsort(starts.T).tolist(), strict=True))
    for first in range(len(starts)):
        loop, step = [], first
        while step in following:
            loop.append(step)
            step = following.pop(step)
        if loop:
            yield starts[loop]


def _simplified(loop: Points) -> Points:
    """By Douglas and Peucker's method."""
    if len(loop) <= _SMALL_LOOP:
        return loop
    points, far = np.vstack([loop, loop[:1]]), int(np.abs(loop - loop[0]).sum(axis=1).argmax())
    kept, spans = {0, far}, [(0, far), (far, len(loop))]
    while spans:
        first, last = spans.pop()
        (dx, dy), between = points[last] - points[first], points[first:last] - points[first]
        strays = np.abs(between @ (dy, -dx)) if dx or dy else np.abs(between).sum(axis=1)
        if strays.max() > _TOLERANCE * math.hypot(dx, dy):
            kept.add(middle := first + int(strays.argmax()))
            spans += [(first, middle), (middle, last)]
    return loop[sorted(kept)]
