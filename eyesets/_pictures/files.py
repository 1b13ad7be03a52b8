"""Opens picture files, and checks photographs."""

import io
from dataclasses import dataclass

from PIL import ExifTags, Image, UnidentifiedImageError

from eyesets._errors import EyesetsError
from eyesets._limits import PICTURE_PIXELS
from eyesets._schema.columns import PHOTOGRAPH_FORMATS, PHOTOGRAPH_MODES, Size
from eyesets._sources.kinds import mismatch
from eyesets._sources.member import Member

_START, _END = b"\xff\xd8\xff", b"\xff\xd9"
_FREE_TEXT = {"comment": "a comment", "xmp": "XMP", "photoshop": "IPTC"}
_ONLY_NUMBERS = {ExifTags.Base.InterColorProfile, ExifTags.Base.JPEGTables}
_DIRECTORIES = {ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo}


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


def check_photograph(data: bytes, member: Member) -> tuple[Size, list[str]]:
    """Its size, and the kinds of text that it carries. Their contents are never repeated."""
    try:
        picture = Image.open(io.BytesIO(data), formats=PHOTOGRAPH_FORMATS)
        check_pixel_count(picture.size, member)
        check_upright(picture, member)
        if picture.format in ("PNG", "TIFF"):
            picture.load()
        else:
            check_jpeg(data, member)
        fields = _fields(picture)
    except EyesetsError:
        raise
    except Image.DecompressionBombError as error:
        raise too_many_pixels(member) from error
    except UnidentifiedImageError as error:
        raise EyesetsError(f"{member} {mismatch(data, 'a JPEG, PNG or TIFF')}") from error
    except Exception as error:  # Pillow raises all kinds on a damaged file.
        raise EyesetsError(f"{member} is cut off or damaged. Copy it again.") from error
    if picture.mode not in PHOTOGRAPH_MODES:
        raise EyesetsError(
            f"{member} has pixels of the type {picture.mode}, which would not load as the same "
            "picture in 8-bit RGB. Save it with 8 bits a channel."
        )
    return picture.size, fields


def _fields(picture: Image.Image) -> list[str]:
    found = [name for key, name in _FREE_TEXT.items() if picture.info.get(key)]
    if getattr(picture, "text", None):
        found.append("PNG text")
    if any(
        tag in _DIRECTORIES or (isinstance(value, str | bytes) and tag not in _ONLY_NUMBERS)
        for tag, value in picture.getexif().items()
        if tag != ExifTags.Base.SampleFormat
    ):
        found.append("EXIF")
    return found
