"""Checks a JPEG by its markers, which costs a thousandth of decoding it."""

import io
import struct
from dataclasses import dataclass

from PIL import ExifTags, Image

from eyesets._errors import EyesetsError
from eyesets._limits import PICTURE_PIXELS
from eyesets._sources.sniff import mismatch

_FRAME = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_START_OF_SCAN, _APP1, _FILL = 0xDA, 0xE1, 0xFF
_FRAME_HEADER = struct.Struct(">BHHB")


@dataclass(frozen=True)
class JpegHeader:
    size: tuple[int, int]
    channels: int


def check_jpeg(data: bytes, name: object) -> JpegHeader:
    if not data.startswith(b"\xff\xd8\xff"):
        raise EyesetsError(f"{name} {mismatch(data, 'a JPEG')}")
    header, has_metadata, position = None, False, 2
    while 0 <= (position := data.find(b"\xff", position)) <= len(data) - 10:
        marker = data[position + 1]
        if marker == _FILL:
            position += 1
            continue
        if marker == _START_OF_SCAN:
            # Inside a scan this byte pair is always escaped, so it can only be the end marker.
            if header is None or data.rfind(b"\xff\xd9", position) < 0:
                break
            if has_metadata:
                _check_metadata(data, name)
            return header
        if marker in _FRAME:
            bits, height, width, channels = _FRAME_HEADER.unpack_from(data, position + 4)
            if header or bits != 8 or not width or not height or channels not in (1, 3, 4):
                break
            check_pixel_count((width, height), name)
            header = JpegHeader((width, height), channels)
        has_metadata |= marker == _APP1
        position += 2 + int.from_bytes(data[position + 2 : position + 4])
    raise EyesetsError(f"{name} is a cut-off or damaged JPEG. Download or copy it again.")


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


def _check_metadata(data: bytes, name: object) -> None:
    try:
        check_upright(Image.open(io.BytesIO(data), formats=["JPEG"]), name)
    except EyesetsError:
        raise
    except Exception as error:  # Pillow raises all kinds on damaged metadata.
        raise EyesetsError(f"{name} is a damaged JPEG. Download or copy it again.") from error
