"""The photograph or B-scan, with the columns that give its size and, after resizing, its crop."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from PIL import Image

from eyesets._arguments import as_scalar
from eyesets._columns.batch import Batch
from eyesets._columns.column import Column
from eyesets._columns.kind import Case, Columns, Kind, Scene, VolumeSizes, fault
from eyesets._columns.names import MM_X, MM_Y, Role
from eyesets._columns.oct import bits_in
from eyesets._errors import EyesetsError, Problem, UsageError, refusal
from eyesets._pictures.decode import encode_jpeg, picture_array, picture_size
from eyesets._pictures.depth import BIT_DEPTH, depth_of, is_deep
from eyesets._pictures.files import PHOTOGRAPH_MODES, STORED_FORMATS, check_upright, opened
from eyesets._pictures.jpeg import decode_smaller, open_whole
from eyesets._types import XY, Row, Size

JPEG_QUALITY = 95
NOUNS = {"fundus": "photograph", "oct": "B-scan"}
TRANSFORM_COLUMNS = (
    Column("crop_x", "int32", "Left edge of the square that was kept, in native pixels"),
    Column("crop_y", "int32", "Top edge of that square; negative where it was padded"),
    Column("crop_size", "int32", "Side of that square, in native pixels"),
    Column("native_width", "int32", "Width of the photograph before resizing"),
    Column("native_height", "int32", "Height of the photograph before resizing"),
    Column("native_sha256", "string", "SHA-256 of the photograph before resizing"),
)
# The hash is left out, because it still identifies the original photograph after any move.
_CROP = tuple(column.name for column in TRANSFORM_COLUMNS if column.dtype == "int32")


def transform_columns(*, is_oct: bool) -> tuple[Column, ...]:
    """Return the columns that `resize` adds."""
    if not is_oct:
        return TRANSFORM_COLUMNS
    x, y, side, *native = TRANSFORM_COLUMNS
    return (
        *(replace(column, meaning="0, since a B-scan is kept whole") for column in (x, y)),
        replace(side, meaning="Null, since a B-scan is stretched and not cropped", nullable=True),
        *(replace(c, meaning=c.meaning.replace("photograph", "B-scan")) for c in native),
    )


def first_columns(noun: str) -> tuple[Column, Column]:
    meaning = f"The {noun}. Unless resized, it is the original file or a PNG of its pixels"
    return (
        Column("image_id", "string", "The file name without its extension", Role.ID),
        Column("image", "image", meaning, Role.PHOTOGRAPH),
    )


def size_columns(noun: str) -> tuple[Column, Column]:
    return (
        Column("width", "int32", f"Width of the {noun} and of its masks"),
        Column("height", "int32", f"Height of the {noun} and of its masks"),
    )


@dataclass(frozen=True)
class Picture(Kind):
    is_oct: bool = False
    """Whether the row's depth and scale, if it has any, are this picture's."""

    ROLE, DTYPES = Role.PHOTOGRAPH, ("image",)
    TAKES_A_VALUE = False

    @classmethod
    def among(cls, columns: Columns) -> Iterator[Self]:
        # Rows without the photograph may still have its size.
        yield cls("image", any(column.modality == "oct" for column in columns.values()))

    @classmethod
    def feature(cls, column: Column) -> Any:
        import datasets

        # Converting a B-scan of more than 8 bits to RGB would clip it.
        return datasets.Image(mode=None if column.modality == "oct" else "RGB")

    @classmethod
    def type_on_card(cls, column: Column) -> str:
        return "Image" if column.modality == "oct" else "Image (RGB)"

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, "width", "height", *_CROP

    def stored(self, row: Row, case: Case) -> Row:
        return {"width": case.size[0], "height": case.size[1]}

    def faults(self, row: Row, scene: Scene) -> Iterator[Problem]:
        if row[self.name] is not None:
            picture, size = decode_stored(row[self.name], STORED_FORMATS, f"`{self.name}`")
            can_be_shown = picture.mode in PHOTOGRAPH_MODES or (self.is_oct and is_deep(picture))
            if not can_be_shown or size != scene.size:
                cause = f"is {picture.mode} {size}, not RGB {scene.size}"
                yield fault("photograph-size", self.name, cause)
            elif self.is_oct and (mistake := depth_fault(picture, row)):
                yield mistake

    def add_to_scene(self, row: Mapping[str, Any], scene: Scene) -> None:
        scene.photograph, scene.bits = row[self.name], self._bits(row)

    def moved(self, row: Mapping[str, Any], scene: Scene) -> Row:
        """The crop and the scale become null, because they no longer fit the picture."""
        width, height = scene.size
        values = {self.name: scene.photograph, "width": width, "height": height}
        return values | dict.fromkeys(_CROP) | (rescaled(row, None) if self.is_oct else {})

    def resized(self, row: Row, scene: Scene, sizes: VolumeSizes) -> Row:
        picture, values = scene.photograph, {"width": scene.size[0], "height": scene.size[1]}
        if self.is_oct:
            values |= rescaled(row, (row["width"] / picture.width, row["height"] / picture.height))
            picture = picture.convert("L") if is_grey(row[self.name]) else picture
        return values | {self.name: encode_jpeg(picture, JPEG_QUALITY, subsampling=0)}

    def add_to_batch(self, batch: Batch) -> None:
        for name in filter(batch.has, self.names[1:]):
            batch.stack(name, "int64")
        if not batch.has(self.name):
            return
        if not all(batch.known(self.name)):
            raise UsageError("A row has no photograph. Give each row its `image`, or none of them.")
        arrays = [picture_array(r[self.name], self._bits(r)).transpose(2, 0, 1) for r in batch.rows]
        if len({array.dtype.kind for array in arrays}) > 1:
            raise UsageError(
                "Some photographs are floats and some are not. Transform them all alike."
            )
        batch.pad(self.name, arrays)

    def _bits(self, row: Mapping[str, Any]) -> int | None:
        return bits_in(row) if self.is_oct else None


def rescaled(row: Mapping[str, Any], factors: XY | None) -> Row:
    """Return the depth and scale of B-scans that now have 8 bits, and pixels `factors` as large.

    The scale is null if the factors are not known.
    """
    values: Row = {} if bits_in(row) is None else {BIT_DEPTH: 8}
    for axis, name in enumerate((MM_X, MM_Y)):
        if as_scalar(row.get(name)) is not None:
            values[name] = factors and row[name] * factors[axis]
    return values


def is_grey(stored: bytes) -> bool:
    return Image.getmodebase(Image.open(io.BytesIO(stored)).mode) == "L"


def depth_fault(scan: Image.Image, row: Row) -> Problem | None:
    """Return the fault if a stored B-scan's depth is not known, or is not the row's."""
    bits, stated = depth_of(scan), bits_in(row)
    if bits is None or (is_deep(scan) and int(np.asarray(scan).max()) >> bits):
        return Problem("bit-depth", "a B-scan", "does not state a depth that holds its greys", "")
    if stated not in (None, bits):
        return fault("bit-depth", BIT_DEPTH, f"is {stated}, but a B-scan has {bits} bits")
    return None


def frame_of(row: Mapping[str, Any]) -> Size | None:
    """Return the photograph's size. `width` and `height` may be outdated, so they come second."""
    if row.get("image") is not None:
        return picture_size(row["image"])
    width, height = as_scalar(row.get("width")), as_scalar(row.get("height"))
    return (int(width), int(height)) if width and height else None


def decode_stored(
    data: bytes | None, formats: Sequence[str], name: str, number: str = ""
) -> tuple[Image.Image, Size]:
    """Return a shard's picture and its real size. A JPEG is decoded at an eighth of that size.

    A B-scan's `number` is no part of `name`, so that rows with any damaged B-scan share a message.
    """
    try:
        with opened(data or b"", name, formats, "") as picture:
            whole = open_whole(data or b"")
            decode_smaller(whole, whole.mode, (1, 1))
            whole.load()
    except EyesetsError as error:
        remedy = "Replace its source file if that is damaged too"
        raise refusal("cut-off", name, f"{number}does not decode.", remedy) from error
    check_upright(picture, name)
    return whole, picture.size
