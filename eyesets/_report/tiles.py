"""A case as the small pictures and facts that the page shows."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageColor, ImageOps

from eyesets._pictures.decode import decode_scan, decoding, encode_jpeg, encode_picture
from eyesets._pictures.overlay import mask_colours, outline, thumbnail
from eyesets._pictures.png import decode_mask
from eyesets._pictures.scaling import evenly_spaced
from eyesets._schema.columns import Columns, Pixels, Row, flag_of, fraction_of, target

_SIDE = 320
_SCAN_SIDE = 160
_SCANS_SHOWN = 3
_SCANS_PROJECTED = 64


@dataclass(frozen=True)
class Tile:
    id: str
    split: str
    label: str
    size: tuple[int, int]
    photograph: str
    outlines: dict[str, str]
    areas: dict[str, float]
    """The share of the frame, for each mask that is there."""
    absent: list[str]
    fovea: tuple[float, float] | None
    """As shares of the width and the height."""
    fovea_hidden: bool
    scans: dict[str, str]
    """By caption."""


def tile_of(columns: Columns, split: str, row: Row) -> Tile:
    present = [mask for mask in columns.masks if row[mask] is not None]
    colours = mask_colours(columns.masks)
    with decoding(row[columns.id]):
        picture = thumbnail(row[columns.photograph], _SIDE)
        scans = _scans(row[columns.volume]) if columns.volume and row.get(columns.volume) else {}
    fovea = None
    if row["fovea_visible"]:
        fovea = (row["fovea_x"] + 0.5) / row["width"], (row["fovea_y"] + 0.5) / row["height"]
    return Tile(
        id=row[columns.id],
        split=split,
        label=columns.label.class_name(row[columns.label.name]),
        size=picture.size,
        photograph=_data_url("jpeg", encode_jpeg(picture, 65, optimize=True)),
        outlines={
            target(m): _layer(outline(decode_mask(row[m]), picture.size), colours[m][1])
            for m in present
        },
        areas={target(mask): row[fraction_of(mask)] for mask in present},
        absent=[target(mask) for mask in columns.masks if row[flag_of(mask)] is False],
        fovea=fovea,
        fovea_hidden=row["fovea_visible"] is False,
        scans=scans,
    )


def _scans(volume: Sequence[bytes]) -> dict[str, str]:
    square = _SCAN_SIDE, _SCAN_SIDE
    pictures = {
        f"B-scan {number}": Image.fromarray(decode_scan(volume[number], square))
        for number in evenly_spaced(len(volume), _SCANS_SHOWN)
    }
    # Each B-scan, averaged over its depth, is one line of the view from the front.
    lines = [
        decode_scan(volume[n], (32, 128)).mean(axis=0)
        for n in evenly_spaced(len(volume), _SCANS_PROJECTED)
    ]
    front = np.array(lines, np.float32)
    front = (front - front.min()) * 255 / max(np.ptp(front), 1)
    en_face = Image.fromarray(front.astype(np.uint8)).resize(square, Image.Resampling.BICUBIC)
    pictures["en face"] = ImageOps.autocontrast(en_face, cutoff=1)
    return {name: _data_url("jpeg", encode_jpeg(picture, 60)) for name, picture in pictures.items()}


def _layer(edge: Pixels, colour: str) -> str:
    layer = Image.fromarray(edge & 1)
    layer.putpalette([0, 0, 0, *ImageColor.getrgb(colour)])
    return _data_url("png", encode_picture(layer, "PNG", bits=1, transparency=0))


def _data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
