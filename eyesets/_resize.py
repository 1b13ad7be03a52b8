"""`eyesets resize`: writes a square copy of a built folder."""

import hashlib
import io
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Literal

from PIL import Image

from eyesets._arguments import StrPath, sides, user_path, whole_number
from eyesets._build.write import Shape, write_folder
from eyesets._cards.sections import summarise_in_a_notebook
from eyesets._console import log
from eyesets._errors import EyesetsError, UsageError, option
from eyesets._limits import PICTURE_PIXELS
from eyesets._pictures.decode import decode_scan, decoding, encode_jpeg, open_picture
from eyesets._pictures.fov import field_of_view
from eyesets._pictures.png import decode_mask, encode_mask
from eyesets._pictures.scaling import Box, bounds, evenly_spaced, resample, scale_mask
from eyesets._schema.columns import XY, MaskPixels, Row, Schema, Size
from eyesets._schema.names import DISC, flag_of, target
from eyesets._sheets.centres import Centres, read_centres
from eyesets._store.folder import Folder
from eyesets._store.manifest import Provenance, Resize, Skipped
from eyesets._store.ownership import refuse_inside
from eyesets._text import counted, listing
from eyesets._training.native import Crop

_WINDOW = 0.35
_LARGEST = math.isqrt(PICTURE_PIXELS)
_NO_CENTRE = "It has neither a disc mask nor a given centre to crop around."
_QUALITY = 95


def resize(
    folder: StrPath,
    *,
    size: int,
    out: StrPath,
    crop: Literal["fov", "disc", "none"] = "fov",
    window: float | None = None,
    centres: Centres | None = None,
    oct_slices: int | None = None,
    oct_size: int | None = None,
) -> Path:
    """Write a square copy of a build, padded and never stretched, and return its folder.

    With `crop="disc"`, the square's side is the share `window` of the retina's diameter. Its middle
    is the true disc's, unless `centres`, a sheet or a dict by id, has one in native pixels.
    """
    if crop not in ("fov", "disc", "none"):
        raise UsageError(f"crop must be fov, disc or none, not {crop!r}.")
    if crop != "disc" and (window is not None or centres is not None):
        raise UsageError(f"A window and centres need {option('crop', 'disc')}.")
    if window is not None and not (isinstance(window, Real) and 0 < window <= 1):
        raise UsageError(f"window must be a share above 0 and up to 1, not {window!r}.")
    how = Resize(
        size=_side("size", size),
        crop=crop,
        window=(window or _WINDOW) if crop == "disc" else None,
        oct_slices=None if oct_slices is None else whole_number("oct_slices", oct_slices),
        oct_size=None if oct_size is None else _side("oct_size", oct_size),
    )
    built, out = Folder(folder), user_path(out)
    manifest = built.manifest
    if manifest.resize:
        raise EyesetsError(
            f"{built} is resized already. Resize the native build, which loses less."
        )
    if (oct_slices or oct_size) and not built.columns(built.full_config).volume:
        raise UsageError(
            f"{built} has no OCT. Leave out {option('oct_slices', ...)} and "
            f"{option('oct_size', ...)}."
        )
    refuse_inside(out, [built.root])
    copy = _Copy(built, how, {})
    if centres is not None:
        id = built.about.columns_of().id
        frames = {row[id]: (row["width"], row["height"]) for _, row in built.scalar_rows()}
        copy.centres = read_centres(centres, frames)
    configs, sizes = list(manifest.configs), manifest.split_sizes()
    shape = Shape(built.about, manifest.format, configs, sizes, resized=True)
    write_folder(out, shape, copy.rows(), copy.provenance)
    summarise_in_a_notebook(out)
    return out


def _side(name: str, value: object) -> int:
    height, width = sides(name, value, _LARGEST)
    if height != width:
        raise UsageError(f"The copy is square, so {name} is one number, not {value!r}.")
    return width


@dataclass
class _Copy:
    built: Folder
    how: Resize
    centres: Mapping[str, XY]
    left_out: list[str] = field(default_factory=list)
    cautions: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def rows(self) -> Iterator[tuple[str, Row]]:
        built, columns = self.built, self.built.columns(self.built.full_config)

        def resized(split: str, row: Row) -> tuple[str, str, Row | None, list[str]]:
            id = row[columns.id]
            centre = self.centres.get(id)
            if self.how.crop == "disc" and centre is None and row.get(DISC) is None:
                centre = columns.shown_points(row).get(target(DISC))
                if centre is None:
                    return split, id, None, []
            return split, id, *resize_row(row, columns, self.how, centre)

        for split, id, row, cautions in built.map_rows(resized, "Resizing", with_volume=True):
            for caution in cautions:
                self.cautions[caution].append(id)
            if row is None:
                self.left_out.append(id)
            else:
                yield split, row
        if len(self.left_out) == built.manifest.row_count():
            raise EyesetsError(
                f"{built} has no disc mask to crop around, for {listing(self.left_out)}. Give "
                f"predicted centres with {option('centres', ...)}."
            )

    def provenance(self) -> Provenance:
        manifest = self.built.manifest
        warnings = [f"{text}: {listing(ids)}." for text, ids in self.cautions.items()]
        for warning in warnings:
            log.warning("%s", warning)
        if self.left_out:
            log.warning(
                "Left out %s without a disc mask: %s. Give their predicted centres with %s.",
                counted(len(self.left_out), "case"),
                listing(self.left_out, 60),
                option("centres", ...),
            )
        how = self.how
        if how.crop == "disc":
            by_masks = manifest.row_count() - len(self.left_out) - len(self.centres)
            counts = {"centred_by_masks": by_masks, "centred_as_given": len(self.centres)}
            how = how.model_copy(update=counts)
        skipped = [Skipped(id=id, reasons=[_NO_CENTRE]) for id in self.left_out]
        changes = {
            "resize": how,
            "skipped": [*manifest.skipped, *skipped],
            "warnings": [*manifest.warnings, *warnings],
        }
        return Provenance.model_validate(dict(manifest) | changes)


def resize_row(row: Row, columns: Schema, how: Resize, centre: XY | None) -> tuple[Row, list[str]]:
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
        places = filter(None, columns.shown_points(row).values())
        keeps_all = all(pixels.any() for pixels in scaled.values()) and all(map(crop.holds, places))
        if how.crop == "fov" and not keeps_all:
            crop = whole
            scaled = {name: scale_mask(pixels, crop.box, size) for name, pixels in masks.items()}
        if shrink > max(crop.side / how.size, 1) * 1.1:
            picture, shrink = _decode(row[columns.photograph], crop.side / how.size)
        left, top, right, bottom = (edge / shrink for edge in crop.box)
        picture = resample(picture, (left, top, right, bottom), size, Image.Resampling.BICUBIC)
        return _row(row, columns, how, crop, picture, scaled), cautions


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
        "crop_x": crop.x,
        "crop_y": crop.y,
        "crop_size": crop.side,
        "native_width": row["width"],
        "native_height": row["height"],
        "native_sha256": hashlib.sha256(row[columns.photograph]).hexdigest(),
    }
    for point in columns.points:
        if (place := point.shown_in(row)) and how.crop == "disc" and not crop.holds(place):
            result |= dict.fromkeys(point.names)
        elif place:
            result[point.x], result[point.y] = crop.point(*place, how.size)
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


def retina_of(picture: Image.Image, shrink: float, native: Size) -> Box:
    left, top, right, bottom = (edge * shrink for edge in field_of_view(picture, margin=0.5))
    return left, top, min(right, native[0]), min(bottom, native[1])


def centre_of(masks: MaskPixels) -> XY | None:
    """The middle of the true disc's bounding box."""
    box = bounds(masks[DISC]) if DISC in masks else None
    return box and ((box[0] + box[2] - 1) / 2, (box[1] + box[3] - 1) / 2)


def window_around(centre: XY, retina: Box, share: float) -> Crop:
    side = max(round(Crop.around(retina).side * share), 1)
    x, y = (math.floor(value + 1 - side / 2) for value in centre)
    return Crop(x, y, side)


def window_cautions(crop: Crop, retina: Box, masks: MaskPixels) -> Iterator[str]:
    left, top, right, bottom = crop.box
    disc = bounds(masks[DISC]) if DISC in masks else None
    if disc and (disc[0] < left or disc[1] < top or disc[2] > right or disc[3] > bottom):
        yield "The crop cuts or misses the true disc, so its area and ratios are not the eye's"
    lit = Crop.around(retina)
    middles = [(square.x + square.side / 2, square.y + square.side / 2) for square in (crop, lit)]
    if not disc and math.dist(*middles) > lit.side / 2:
        yield "The given centre lies off the retina, as if it were in the pixels of another size"
