"""Checks a user's photograph, and looks for fields in it that may name a patient."""

import io

from PIL import ExifTags, Image, UnidentifiedImageError

from eyesets._errors import EyesetsError
from eyesets._pictures.jpeg import check_jpeg, check_pixel_count, check_upright, too_many_pixels
from eyesets._schema.columns import PHOTOGRAPH_FORMATS, PHOTOGRAPH_MODES, Size
from eyesets._sources.member import Member
from eyesets._sources.sniff import mismatch

_FREE_TEXT = {"comment": "a comment", "xmp": "XMP", "photoshop": "IPTC"}
_ONLY_NUMBERS = {ExifTags.Base.InterColorProfile, ExifTags.Base.JPEGTables}
_DIRECTORIES = {ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo}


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
