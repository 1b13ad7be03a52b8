"""A mask file as grey levels, however it was saved: 1-bit, grey, palette or RGB."""

import io
from contextlib import suppress
from functools import lru_cache

import numpy as np
from PIL import Image, UnidentifiedImageError

from eyesets._errors import EyesetsError
from eyesets._limits import PICTURE_PIXELS
from eyesets._pictures.files import check_pixel_count, check_upright, too_many_pixels
from eyesets._schema.columns import Pixels, Size
from eyesets._sources.kinds import mismatch
from eyesets._sources.member import Member

_FORMATS = ["BMP", "PNG", "TIFF"]
_LONGEST_BMP_HEADER = 2048
_SAVE_AGAIN = "Replace it with the original, or save it as 8-bit grey."


def read_greys(member: Member, *, lossy: bool = False, by_index: bool = False) -> Pixels:
    """With `by_index`, a coloured palette stands for its indexes, as labelling tools save them."""
    data = member.read()
    try:
        if (greys := _plain_bmp(data)) is not None:
            return greys
        picture = Image.open(io.BytesIO(data), formats=[*_FORMATS, "JPEG"] if lossy else _FORMATS)
        check_pixel_count(picture.size, member)
        check_upright(picture, member)
        if picture.format in ("PNG", "TIFF") and getattr(picture, "n_frames", 1) > 1:
            raise EyesetsError(f"{member} has several pages, but a mask is one. Save each alone.")
        if picture.format == "BMP" and picture.mode in ("1", "L"):
            return _grey_bmp(picture, data, member)
        if by_index and picture.mode == "P" and _has_colours(picture):
            return np.asarray(picture)
        return _by_colour(picture, member)
    except EyesetsError:
        raise
    except Image.DecompressionBombError as error:
        raise too_many_pixels(member) from error
    except UnidentifiedImageError as error:
        raise EyesetsError(f"{member} {mismatch(data, 'a BMP, PNG or TIFF mask')}") from error
    except Exception as error:  # Pillow raises all kinds on a damaged file.
        raise EyesetsError(f"{member} is cut off or damaged. Download or copy it again.") from error


def check_size(greys: Pixels, size: Size, member: Member) -> None:
    height, width = greys.shape
    if (width, height) != size:
        raise EyesetsError(
            f"{member} is {width}x{height}, but its photograph is {size[0]}x{size[1]}. Replace it "
            "with a mask of the photograph's size."
        )


def _plain_bmp(data: bytes) -> Pixels | None:
    """A view of an uncompressed grey BMP's own bytes. Decoding adds half to PALM's build."""
    start = int.from_bytes(data[10:14], "little")
    if not data.startswith(b"BM") or start > _LONGEST_BMP_HEADER:
        return None
    if (layout := _bmp_layout(bytes(data[:start]))) is None:
        return None
    width, height, stride, direction = layout
    rows = np.frombuffer(data, np.uint8, height * stride, start)
    return rows.reshape(height, stride)[::direction, :width]


@lru_cache(maxsize=16)
def _bmp_layout(header: bytes) -> tuple[int, int, int, int] | None:
    """Cached, since a camera's masks share their header and Pillow is slow to read its palette."""
    with suppress(OSError):
        picture = Image.open(io.BytesIO(header), formats=["BMP"])
        (codec, _, start, arguments), (width, height) = picture.tile[0], picture.size
        is_plain = (picture.mode, codec, start, _bits(header)) == ("L", "raw", len(header), 8)
        if is_plain and isinstance(arguments, tuple) and width * height <= PICTURE_PIXELS:
            return width, height, arguments[1], arguments[2]
    return None


def _bits(bmp: bytes) -> int:
    return bmp[24 if int.from_bytes(bmp[14:18], "little") == 12 else 28]


def _has_colours(picture: Image.Image) -> bool:
    palette = picture.getpalette() or []
    return not palette[0::3] == palette[1::3] == palette[2::3]


def _grey_bmp(picture: Image.Image, data: bytes, member: Member) -> Pixels:
    header_size = int.from_bytes(data[14:18], "little")
    if _bits(data) != {"1": 1, "L": 8}[picture.mode]:
        # Pillow takes a short grey palette for the bit depth, and then misreads every pixel.
        # With black tinted for a moment, it keeps the palette.
        tinted = bytearray(data)
        tinted[14 + header_size] = 1
        picture = Image.open(io.BytesIO(tinted))
        picture.putpalette([0, 0, 0, *(picture.getpalette() or [])[3:]])
    return _by_colour(picture, member)


def _by_colour(picture: Image.Image, member: Member) -> Pixels:
    if picture.mode not in ("1", "L", "LA", "P", "RGB", "RGBA"):
        raise EyesetsError(f"{member} has pixels of the type {picture.mode}. {_SAVE_AGAIN}")
    if picture.mode in ("LA", "RGBA") and picture.getchannel("A").getextrema() != (255, 255):
        raise EyesetsError(f"{member} has transparent pixels, which mean nothing. {_SAVE_AGAIN}")
    if picture.mode in ("P", "RGB", "RGBA"):
        picture.info.pop("transparency", None)
        red, green, blue = (np.asarray(band) for band in picture.convert("RGB").split())
        if not (np.array_equal(red, green) and np.array_equal(red, blue)):
            raise EyesetsError(f"{member} has coloured pixels, as an overlay would. {_SAVE_AGAIN}")
        return red
    return np.asarray(picture if picture.mode == "L" else picture.convert("L"))
