"""Checks a stored row against the declaration, decoding every picture as a user's code would."""

import io
import math
from collections.abc import Iterator

import numpy as np
from PIL import Image

from eyesets._errors import EyesetsError
from eyesets._pictures.jpeg import check_pixel_count, check_upright
from eyesets._schema.columns import (
    PHOTOGRAPH_FORMATS,
    PHOTOGRAPH_MODES,
    Columns,
    Pixels,
    Row,
    flag_of,
)


def row_faults(row: Row, columns: Columns) -> list[str]:
    try:
        return [*_scalar_faults(row, columns), *_picture_faults(row, columns)]
    except EyesetsError as error:
        return [str(error)]


def _scalar_faults(row: Row, columns: Columns) -> Iterator[str]:
    yield from (f"`{c.name}` is null" for c in columns if not c.nullable and row[c.name] is None)
    if (label := row[columns.label.name]) not in (None, *range(len(columns.label.classes))):
        yield f"`{columns.label.name}` is {label}, which is no class"
    point, visible = (row["fovea_x"], row["fovea_y"]), row["fovea_visible"]
    if point == (None, None):
        fits = visible is None
    else:
        fits = None not in point and all(map(math.isfinite, point)) and visible == (point != (0, 0))
    if not fits:
        yield f"`fovea_visible` is {visible}, but the fovea is {point}"
    for name in columns.masks:
        if bool(flag := row[flag_of(name)]) != (row[name] is not None):
            yield f"`{flag_of(name)}` is {flag}, but `{name}` is {'null' if flag else 'there'}"


def _picture_faults(row: Row, columns: Columns) -> Iterator[str]:
    size = row["width"], row["height"]
    masks: dict[str, Pixels] = {}
    for name in (columns.photograph, *columns.masks):
        if row[name] is None:
            continue
        is_mask = name in columns.masks
        picture = _decode(row[name], ["PNG"] if is_mask else PHOTOGRAPH_FORMATS, f"`{name}`")
        modes = ("L",) if is_mask else PHOTOGRAPH_MODES
        if picture.mode not in modes or picture.size != size:
            yield f"`{name}` is {picture.mode} {picture.size}, not {modes[0]} {size}"
        elif is_mask:
            pixels = masks[name] = np.asarray(picture)
            if np.count_nonzero(pixels) != np.count_nonzero(pixels == 255):
                yield f"`{name}` holds values other than 0 and 255"
            elif not pixels.any():
                yield f"`{name}` is empty, where it should be null"
    for name, value in columns.measured(masks, row, size).items():
        stored = row[name]
        if (stored is None) != (value is None) or not math.isclose(
            stored or 0, value or 0, rel_tol=1e-6
        ):
            yield f"`{name}` is {stored}, but the masks give {value}"
    scans = enumerate(row[columns.volume] or ()) if columns.volume else ()
    if len({_decode(scan, ["JPEG", "PNG"], f"B-scan {number}").size for number, scan in scans}) > 1:
        yield "its B-scans differ in size"


def _decode(data: bytes | None, formats: list[str], name: str) -> Image.Image:
    try:
        picture = Image.open(io.BytesIO(data or b""), formats=formats)
        check_pixel_count(picture.size, name)
        picture.load()
        check_upright(picture, name)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise EyesetsError(f"{name} does not decode as a {formats[0]}") from error
    return picture
