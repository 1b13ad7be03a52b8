"""The photograph, with the columns that give its size and, after resizing, its crop."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from PIL import Image

from eyesets._arguments import as_scalar
from eyesets._columns.batch import Batch
from eyesets._columns.column import Column
from eyesets._columns.kind import Case, Columns, Kind, Scene, VolumeSizes, fault
from eyesets._columns.names import Role, fitting
from eyesets._columns.oct import bits_in
from eyesets._errors import EyesetsError, Problem, UsageError, refusal
from eyesets._pictures.decode import encode_jpeg, picture_array, picture_size
from eyesets._pictures.depth import BIT_DEPTH
from eyesets._pictures.files import PHOTOGRAPH_MODES, STORED_FORMATS, check_upright, opened
from eyesets._pictures.jpeg import decode_smaller, open_whole
from eyesets._types import Row, Size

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
    ROLE, DTYPES = Role.PHOTOGRAPH, ("image",)
    TAKES_A_VALUE = False

    @classmethod
    def among(cls, columns: Columns) -> Iterator[Self]:
        yield cls("image")  # Rows without the photograph may still have its size.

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
            can_be_shown = picture.mode in PHOTOGRAPH_MODES or BIT_DEPTH in picture.info
            if not can_be_shown or size != scene.size:
                cause = f"is {picture.mode} {size}, not RGB {scene.size}"
                yield fault("photograph-size", self.name, cause)

    def add_to_scene(self, row: Mapping[str, Any], scene: Scene) -> None:
        scene.photograph = row[self.name]

    def moved(self, row: Mapping[str, Any], scene: Scene) -> Row:
        """The crop becomes null, because it would map a prediction back to the wrong place."""
        width, height = scene.size
        values = {self.name: scene.photograph, "width": width, "height": height}
        return values | dict.fromkeys(_CROP)

    def resized(self, row: Row, scene: Scene, sizes: VolumeSizes) -> Row:
        photograph = encode_jpeg(scene.photograph, JPEG_QUALITY, subsampling=0)
        return {self.name: photograph, "width": scene.size[0], "height": scene.size[1]}

    def add_to_batch(self, batch: Batch) -> None:
        for name in filter(batch.has, self.names[1:]):
            batch.stack(name, "int64")
        if not batch.has(self.name):
            return
        if not all(batch.known(self.name)):
            raise UsageError("A row has no photograph. Give each row its `image`, or none of them.")
        arrays = [
            picture_array(r[self.name], picture_bits(r)).transpose(2, 0, 1) for r in batch.rows
        ]
        if len({array.dtype.kind for array in arrays}) > 1:
            raise UsageError(
                "Some photographs are floats and some are not. Transform them all alike."
            )
        batch.pad(self.name, arrays)


def picture_bits(row: Mapping[str, Any]) -> int | None:
    """Return the depth of the row's picture, unless the row states that of its volume."""
    return None if fitting(Role.VOLUME, row) else bits_in(row)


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
