"""Resizes one row: its photograph, masks, fovea and volume."""

import hashlib
import io

from PIL import Image

from eyesets._folder.manifest import Resize
from eyesets._functions.native import Crop
from eyesets._pictures.decode import decode_scan, decoding, encode_jpeg
from eyesets._pictures.fov import field_of_view
from eyesets._pictures.png import decode_mask, encode_mask
from eyesets._pictures.scaling import evenly_spaced, resample, scale_mask
from eyesets._schema.columns import Columns, Row

_QUALITY = 95


def resize_row(row: Row, columns: Columns, how: Resize) -> Row:
    with decoding(row[columns.id]):
        return _resized(row, columns, how)


def _resized(row: Row, columns: Columns, how: Resize) -> Row:
    native, size = (row["width"], row["height"]), (how.size, how.size)
    whole = Crop.around((0, 0, *native))
    picture, shrink = _decode(row[columns.photograph], whole.side / how.size)
    crop = whole
    if how.crop == "fov":
        left, top, right, bottom = (edge * shrink for edge in field_of_view(picture))
        crop = Crop.around((left, top, min(right, native[0]), min(bottom, native[1])))
    originals = {name: decode_mask(row[name]) for name in columns.masks if row[name] is not None}
    masks = {name: scale_mask(pixels, crop.box, size) for name, pixels in originals.items()}
    if crop != whole and not (all(m.any() for m in masks.values()) and _keeps_fovea(row, crop)):
        crop = whole
        masks = {name: scale_mask(pixels, crop.box, size) for name, pixels in originals.items()}
    if shrink > max(crop.side / how.size, 1) * 1.1:
        picture, shrink = _decode(row[columns.photograph], crop.side / how.size)
    left, top, right, bottom = (edge / shrink for edge in crop.box)
    picture = resample(picture, (left, top, right, bottom), size, Image.Resampling.BICUBIC)

    result = (
        row | columns.measured(masks, row) | {name: encode_mask(m) for name, m in masks.items()}
    )
    result |= {
        columns.photograph: encode_jpeg(picture, _QUALITY, subsampling=0),
        "width": how.size,
        "height": how.size,
        "crop_x": crop.x,
        "crop_y": crop.y,
        "crop_size": crop.side,
        "native_width": native[0],
        "native_height": native[1],
        "native_sha256": hashlib.sha256(row[columns.photograph]).hexdigest(),
    }
    if row["fovea_visible"]:
        x, y = crop.point(row["fovea_x"], row["fovea_y"], how.size)
        result |= {"fovea_x": x, "fovea_y": y}
    if columns.volume and row[columns.volume]:
        result[columns.volume] = _volume(row[columns.volume], how)
    return result


def _decode(jpeg: bytes, most_shrink: float) -> tuple[Image.Image, float]:
    """Let the decoder shrink by 2, 4 or 8, which is far cheaper than resizing afterwards."""
    picture = Image.open(io.BytesIO(jpeg))
    width, height = picture.size
    drafted = picture.draft(
        "RGB", (max(int(width / most_shrink), 1), max(int(height / most_shrink), 1))
    )
    return picture, width / drafted[1][2] if drafted else 1


def _keeps_fovea(row: Row, crop: Crop) -> bool:
    left, top, right, bottom = crop.box
    return not row["fovea_visible"] or (
        left <= row["fovea_x"] < right and top <= row["fovea_y"] < bottom
    )


def _volume(scans: list[bytes], how: Resize) -> list[bytes]:
    kept = [scans[number] for number in evenly_spaced(len(scans), how.oct_slices or len(scans))]
    if how.oct_size is None:
        return kept
    shape = how.oct_size, how.oct_size
    return [encode_jpeg(Image.fromarray(decode_scan(scan, shape)), _QUALITY) for scan in kept]
