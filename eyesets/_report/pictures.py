"""A case's pictures and outlines for the page, within a number of bytes."""

import base64
import json
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

from eyesets._pictures.decode import decode_scan, decoding, encode_picture, open_picture
from eyesets._pictures.png import decode_mask
from eyesets._pictures.scaling import bounds, evenly_spaced
from eyesets._report.outline import outline_path
from eyesets._schema.columns import Column, Columns, Masks, Role, Row, target

# By the bytes that there are for it, the photograph's longer side and its quality.
_GRADES = ((120_000, 1600, 80), (60_000, 1280, 75), (0, 1024, 72))
_CLOSE_UP_SIDE = 400
_DISCS_ACROSS = 2
_SCAN_WIDTH = 384
_SCANS_SHOWN = 32
_SCANS_PROJECTED = 64
_SMALLEST_SIDE = 32


def pictures_of(columns: Columns, row: Row, predicted: Masks, budget: int) -> Row:
    masks = {name: decode_mask(row[name]) for name in columns.masks if row[name] is not None}
    each = budget // 3 // max(len(masks) + len(predicted), 1)
    found: Row = {
        "outlines": {target(name): outline_path(mask, each) for name, mask in masks.items()},
        "predicted": {target(name): outline_path(mask, each) for name, mask in predicted.items()},
    }
    with decoding(row[columns.id]):
        picture = open_picture(row[columns.photograph], "RGB")
        volume = next((column for column in columns if column.role is Role.VOLUME), None)
        if volume and row.get(volume.name):
            found |= _volume(volume, row[volume.name], budget * 3 // 4)
        disc = masks.get("disc_mask", predicted.get("disc_mask"))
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
    shape = max(round(_SCAN_WIDTH * depth / across), 1), _SCAN_WIDTH
    numbers = evenly_spaced(len(scans), _SCANS_SHOWN)
    each = budget // (len(numbers) + 1)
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
        "enFace": _webp(ImageOps.autocontrast(en_face, cutoff=1), 160, 50, each),
    }


def _webp(picture: Image.Image, side: int, quality: int, budget: int) -> str:
    """As a data address, made smaller until it fits. JPEG would take twice the bytes."""
    while True:
        scale = min(side / max(picture.size), 1)
        size = max(round(picture.width * scale), 1), max(round(picture.height * scale), 1)
        picture = picture.resize(size, Image.Resampling.BILINEAR, reducing_gap=1)
        content = encode_picture(picture, "WEBP", quality=quality, method=2)
        address = f"data:image/webp;base64,{base64.b64encode(content).decode()}"
        if len(address) <= budget or max(size) <= _SMALLEST_SIDE:
            return address
        side = max(int(max(size) * min((budget / len(address)) ** 0.5, 0.9)), _SMALLEST_SIDE)
