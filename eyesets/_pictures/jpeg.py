"""Checks a JPEG by its header and its end, which costs a hundredth of decoding it."""

import io
from dataclasses import dataclass

from PIL import ExifTags, Image

from eyesets._errors import EyesetsError
from eyesets._limits import PICTURE_PIXELS
from eyesets._sources.sniff import mismatch

_START, _END = b"\xff\xd8\xff", b"\xff\xd9"


@dataclass(frozen=True)
class JpegHeader:
    size: tuple[int, int]
    channels: int


def check_jpeg(data: bytes, name: object) -> JpegHeader:
    if not data.startswith(_START):
        raise EyesetsError(f"{name} {mismatch(data, 'a JPEG')}")
    file = io.BytesIO(data)
    try:
        picture = Image.open(file, formats=["JPEG"])
        # Pillow has read up to the pixels. Among those, this pair of bytes can only be the end.
        data.rindex(_END, file.tell())
        check_pixel_count(picture.size, name)
        check_upright(picture, name)
    except EyesetsError:
        raise
    except Image.DecompressionBombError as error:
        raise too_many_pixels(name) from error
    except Exception as error:  # Pillow raises all kinds on a damaged file.
        raise EyesetsError(
            f"{name} is a cut-off or damaged JPEG. Download or copy it again."
        ) from error
    return JpegHeader(picture.size, len(picture.getbands()))


def check_pixel_count(size: tuple[int, int], name: object) -> None:
    if size[0] * size[1] > PICTURE_PIXELS:
        raise too_many_pixels(name)


def too_many_pixels(name: object) -> EyesetsError:
    return EyesetsError(
        f"{name} has more than {PICTURE_PIXELS // 10**6} megapixels, which is the limit. Replace "
        "it with the original."
    )


def check_upright(picture: Image.Image, name: object) -> None:
    """`datasets` obeys the EXIF or XMP orientation when it decodes, with no way to turn it off."""
    orientation = picture.getexif().get(ExifTags.Base.Orientation)
    if orientation in range(2, 9):
        raise EyesetsError(
            f"{name} has the EXIF orientation {orientation}, so it would load rotated or mirrored "
            "against its annotations. Replace it with the original, or remove the tag."
        )
