"""Resizes one row: its photograph, masks, fovea and volume."""

import hashlib
import io

from PIL import Image

from eyesets._folder.manifest import Resize
from eyesets._functions.native import Crop
from eyesets._pictures.decode import decode_scan, decoding, encode_jpeg, open_picture
from eyesets._pictures.png import decode_mask, encode_mask
from eyesets._pictures.scaling import evenly_spaced, resample, scale_mask
from eyesets._resize.crops import centre_of, keeps_fovea, retina_of, window_around, window_cautions
from eyesets._schema.columns import UNKNOWN_FOVEA, Columns, Masks, Row, flag_of

_QUALITY = 95


def resize_row(
    row: Row, columns: Columns, how: Resize, centre: tuple[float, float] | None
) -> tuple[Row, list[str]]:
    """The new row, and what its user should be told of it."""
    with decoding(row[columns.id]):
        native, size = (row["width"], row["height"]), (how.size, how.size)
        whole = Crop.around((0, 0, *native))
        picture, shrink = _decode(row[columns.photograph], whole.side / how.size)
        masks = {name: decode_mask(row[name]) for name in columns.masks if row[name] is not None}
        crop, cautions = whole, list[str]()
        if how.crop == "fov":
            crop = Crop.around(retina_of(picture, shrink, native))
        elif how.window and (centre := centre or centre_of(masks)):
            retina = retina_of(picture, shrink, native)
            crop = window_around(centre, retina, how.window)
            cautions += window_cautions(crop, retina, masks)
        scaled = {name: scale_mask(pixels, crop.box, size) for name, pixels in masks.items()}
        keeps_all = all(pixels.any() for pixels in scaled.values()) and keeps_fovea(row, crop)
        if how.crop == "fov" and not keeps_all:
            crop = whole
            scaled = {name: scale_mask(pixels, crop.box, size) for name, pixels in masks.items()}
        if shrink > max(crop.side / how.size, 1) * 1.1:
            picture, shrink = _decode(row[columns.photograph], crop.side / how.size)
        left, top, right, bottom = (edge / shrink for edge in crop.box)
        picture = resample(picture, (left, top, right, bottom), size, Image.Resampling.BICUBIC)
        return _row(row, columns, how, crop, picture, scaled), cautions


def _row(
    row: Row, columns: Columns, how: Resize, crop: Crop, picture: Image.Image, masks: Masks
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
        "crop_x": crop.x,
        "crop_y": crop.y,
        "crop_size": crop.side,
        "native_width": row["width"],
        "native_height": row["height"],
        "native_sha256": hashlib.sha256(row[columns.photograph]).hexdigest(),
    }
    if how.crop == "disc" and not keeps_fovea(row, crop):
        result |= UNKNOWN_FOVEA
    elif row["fovea_visible"]:
        x, y = crop.point(row["fovea_x"], row["fovea_y"], how.size)
        result |= {"fovea_x": x, "fovea_y": y}
    if columns.volume and row[columns.volume]:
        result[columns.volume] = _volume(row[columns.volume], how)
    return result


def _decode(photograph: bytes, most_shrink: float) -> tuple[Image.Image, float]:
    """Let the decoder shrink by 2, 4 or 8, which is far cheaper than resizing afterwards."""
    picture = Image.open(io.BytesIO(photograph))
    width, height = picture.size
    drafted = picture.draft(
        "RGB", (max(int(width / most_shrink), 1), max(int(height / most_shrink), 1))
    )
    return open_picture(picture, "RGB"), width / drafted[1][2] if drafted else 1


def _volume(scans: list[bytes], how: Resize) -> list[bytes]:
    kept = [scans[number] for number in evenly_spaced(len(scans), how.oct_slices or len(scans))]
    if how.oct_size is None:
        return kept
    shape = how.oct_size, how.oct_size
    return [encode_jpeg(Image.fromarray(decode_scan(scan, shape)), _QUALITY) for scan in kept]
