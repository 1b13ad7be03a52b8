"""Opens picture files. Every photograph is read and checked here."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin, UnidentifiedImageError

from eyesets._errors import EyesetsError, refusal
from eyesets._limits import PICTURE_PIXELS
from eyesets._pictures.jpeg import JPEG_END, JPEG_START, decode_smaller, open_whole
from eyesets._pictures.orientation import Turn
from eyesets._pictures.strip import jpeg_header, png_colours, strip_jpeg, strip_png
from eyesets._sources.kinds import AS_A_VOLUME, mismatch
from eyesets._types import Size

STORED_FORMATS = ("JPEG", "PNG", "TIFF")
LOSSLESS_FORMATS = ("PNG", "BMP", "TIFF", "GIF", "PPM", "WEBP")
MASK_FORMATS = ("JPEG", *LOSSLESS_FORMATS)
PICTURE_FORMATS = (*MASK_FORMATS, "JPEG2000", "AVIF")
PHOTOGRAPH_MODES = ("RGB", "RGBA", "L", "LA", "P")
"""The Pillow modes that convert to 8-bit RGB without clipping any value."""

_MOST_DRAWN_COLOURS, _COLUMNS_LOOKED_AT = 12, 64
_FAST = 3  # For a photograph, this is 4 times faster than the usual level, and 10% larger.
_PLAIN_JPEG_BYTES_A_PIXEL, _JPEG_HEADER_BYTES = 0.05, 1024
_JPEG_2000_SIZES = b"\xff\x4f\xff\x51"
# The bit 0x40 in the third byte of AV1's configuration box stands for 10 or 12 bits.
_DEEP_AVIF = re.compile(rb"av1C\x81.[\x40-\x7f\xc0-\xff]", re.DOTALL)


@dataclass(frozen=True)
class Photograph:
    data: bytes
    """The bytes to store: a JPEG, PNG or TIFF as it is, and any other format converted to PNG.

    If metadata is stripped, a TIFF is converted to PNG too. So is any photograph that was turned.
    """
    size: Size
    mode: str
    looks_drawn: bool = False
    """Whether it looks like a mask. This is judged only if `may_be_a_mask` was passed."""
    jpeg_header: bytes = b""
    """The bytes before the pixel data of a JPEG. It is empty for other formats."""
    turn: Turn | None = None
    """How it was turned upright. `data` and `size` are those of the upright photograph."""


def read_photograph(
    data: bytes,
    name: object,
    *,
    jpeg_only: bool = False,
    strip: bool = False,
    may_be_a_mask: bool = False,
    may_turn: bool = False,
) -> Photograph:
    """Check a photograph, and return it ready to be stored. `strip` removes its metadata.

    Only the header and the end marker of a JPEG are checked, which is about 100 times faster than
    decoding it.
    """
    formats = ("JPEG",) if jpeg_only else PICTURE_FORMATS
    with opened(data, name, formats, "a JPEG" if jpeg_only else "a photograph") as picture:
        is_deep, header, turn = has_16_bits(picture, data), b"", Turn.of(picture)
        if is_deep or not may_turn:  # Pillow would turn only the high bytes of 16 bits.
            check_upright(picture, name)
        if is_jpeg := data.startswith(JPEG_START):
            header = jpeg_header(data)
            # This raises if the end marker is missing. Pixel data never contains those two bytes.
            data.rindex(JPEG_END, len(header))
        else:
            check_one_page(picture, name, f" {AS_A_VOLUME}" * (picture.format == "TIFF"))
            picture.load()
            if is_deep and not _shows_in_8_bits(picture):
                raise too_deep(name)
        if picture.mode not in PHOTOGRAPH_MODES:
            cause = (
                f"has pixels of the type {picture.mode}, which would not load as the same picture "
                "in 8-bit RGB."
            )
            raise refusal("pixel-type", name, cause, "Save it as RGB with 8 bits a channel.")
        is_drawn = may_be_a_mask and looks_drawn(picture, data)
        if turn:
            # `verify` finds a JPEG that ends early, but could not once it has become a PNG.
            upright = turn.picture(open_whole(data) if is_jpeg else picture)
            colours = PngImagePlugin.PngInfo()
            for kind, body in png_colours(data) if picture.format == "PNG" else ():
                colours.add(kind, body)
            data = encode_picture(upright, "PNG", pnginfo=colours, compress_level=_FAST)
            return Photograph(data, upright.size, upright.mode, is_drawn, turn=turn)
        if strip and (is_jpeg or picture.format == "PNG"):
            data = strip_jpeg(data) if is_jpeg else strip_png(data)
        elif strip and is_deep:
            raise refusal(
                "metadata-stays",
                name,
                "is a TIFF with 16 bits a channel, whose metadata cannot be removed without "
                "changing pixels.",
                "Save it as PNG. If its metadata names no patient, you can instead write "
                "`strip_metadata = false` in dataset.toml.",
            )
        elif strip or not (is_jpeg or picture.format in STORED_FORMATS):
            data = encode_picture(picture, "PNG")
        return Photograph(data, picture.size, picture.mode, is_drawn, header)


class ScanSizes:
    """Checks B-scans as `read_photograph` does, but skips a header that equals the previous one.

    The B-scans of a volume usually share their JPEG header, and Pillow is slow to parse it.
    """

    def __init__(self) -> None:
        self._header, self._size = b"", (0, 0)

    def of(self, data: bytes, name: object) -> Size:
        header = self._header
        if not (header and data.startswith(header) and data.rfind(JPEG_END, len(header)) > 0):
            photograph = read_photograph(data, name, jpeg_only=True)
            self._header, self._size = photograph.jpeg_header, photograph.size
        return self._size


def looks_drawn(picture: Image.Image, data: bytes) -> bool:
    """Return whether an opened picture looks like a mask. A picture of one colour does not.

    `data` is the picture's file. A colour JPEG is decoded only if the file is very small.
    """
    if not data.startswith(JPEG_START):
        return _has_a_masks_colours(picture)
    plain_bytes = _JPEG_HEADER_BYTES + _PLAIN_JPEG_BYTES_A_PIXEL * picture.width * picture.height
    if picture.mode != "L" and len(data) > plain_bytes:
        return False
    # Some photographs are that small too. A preview rules them out, although it blurs thin lines.
    preview = Image.open(io.BytesIO(data))
    decode_smaller(preview, "L", (64, 64))
    if sum(_black_and_white_shares(preview)) < 0.6:
        return False
    black, white = _black_and_white_shares(picture)
    return black + white > 0.95 and min(black, white) > 0


def is_blank(picture: Image.Image) -> bool:
    return not np.ptp(np.asarray(picture))


def is_flat(picture: Image.Image) -> bool:
    """Down a column, a label map changes only between layers. Speckle changes all the time."""
    columns = np.asarray(picture.convert("I"))[:, :: -(-picture.width // _COLUMNS_LOOKED_AT)]
    changes = np.median((columns[1:] != columns[:-1]).sum(axis=0))
    return bool(changes <= min(_MOST_DRAWN_COLOURS + 1, picture.height / 2))


def drawn_among_pictures(name: object, noun: str) -> EyesetsError:
    return refusal(
        "looks-like-a-mask",
        name,
        f"is among the {noun}s, but it looks like a mask.",
        "If it is a mask, move it, or name it under `ignore` or [masks.NAME] in dataset.toml. If "
        f"it is a {noun}, add its whole path to `photographs` there.",
    )


def copies_differ(first: object, second: object) -> EyesetsError:
    cause = f"and {second} should be copies of one file, but they differ."
    return refusal("copies-differ", first, cause, "Remove the one that is not the original.")


def _black_and_white_shares(picture: Image.Image) -> tuple[float, float]:
    counts = picture.convert("L").histogram()
    return sum(counts[:32]) / sum(counts), sum(counts[224:]) / sum(counts)


def _has_a_masks_colours(picture: Image.Image) -> bool:
    """A mask is nearly all in two colours, or in a few greys, or in a few colours on grey."""
    if len(picture.getcolors(256) or ()) < 2:
        return False
    found: list[Any] = sorted(picture.convert("RGB").getcolors(256) or (), reverse=True)
    shares = [count / (picture.width * picture.height) for count, _ in found]
    are_grey = [min(colour) == max(colour) for _, colour in found]
    has_a_ground = all(are_grey) or (are_grey[0] and shares[0] > 0.5) or len(found) < 4
    return sum(shares[:2]) > 0.9 or (len(found) <= _MOST_DRAWN_COLOURS and has_a_ground)


@contextmanager
def opened(data: bytes, name: object, formats: Sequence[str], kind: str) -> Iterator[Image.Image]:
    """Open a picture, and turn any failure, also inside the block, into an error with its name.

    `kind` says what the file should be, as in "a photograph".
    """
    is_jpeg = "JPEG" in formats and data.startswith(JPEG_START)
    try:
        picture = Image.open(io.BytesIO(data), formats=list(formats))
        check_pixel_count(picture.size, name)
        yield _with_its_palette(picture, data) if picture.format == "BMP" else picture
    except (EyesetsError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise _too_many_pixels(name) from error
    except Exception as error:  # Pillow raises many types of error for a damaged file.
        cause = "is a cut-off or damaged JPEG." if is_jpeg else "is cut off or damaged."
        if isinstance(error, UnidentifiedImageError) and not is_jpeg:
            raise mismatch(data, kind).at(name) from error
        raise refusal("cut-off", name, cause, "Download or copy it again.") from error


def encode_picture(picture: Image.Image, format: str, **options: Any) -> bytes:
    """Return the bytes of a file that holds the picture.

    Args:
        picture: A PIL image, such as a mask from `Eye.mask`.
        format: Pillow's name for the file format, such as `"PNG"`.
        **options: Further arguments for Pillow's `save`, such as `quality=90`.

    Examples:
        >>> from PIL import Image
        >>> from eyesets.synthetic import encode_picture
        >>> encode_picture(Image.new("L", (8, 8)), "BMP")[:2]
        b'BM'
    """
    buffer = io.BytesIO()
    picture.save(buffer, format, **options)
    return buffer.getvalue()


def check_pixel_count(size: Size, name: object) -> None:
    if size[0] * size[1] > PICTURE_PIXELS:
        raise _too_many_pixels(name)


def _too_many_pixels(name: object) -> EyesetsError:
    cause = f"has more than {PICTURE_PIXELS // 10**6} megapixels, which is the limit."
    return refusal("too-many-pixels", name, cause, "Replace it with the original.")


def check_one_page(picture: Image.Image, name: object, advice: str = "") -> None:
    """Refuse a file with several pages, since its first page may be a thumbnail or one channel.

    A JPEG is accepted, because its further pages are only previews.
    """
    if picture.format != "MPO" and getattr(picture, "n_frames", 1) > 1:
        remedy = f"Save the right page as a file of its own.{advice}"
        raise refusal("several-pages", name, "has several pages.", remedy)


def has_16_bits(picture: Image.Image, data: bytes) -> bool:
    """Return whether the file has more than 8 bits a channel.

    The mode does not show this: Pillow opens 16-bit colour as RGB and keeps only the high bytes.
    """
    if picture.format == "TIFF":
        return bool(np.max(picture.getexif().get(ExifTags.Base.BitsPerSample, 1)) > 8)
    if picture.format == "PPM":
        codec, _, _, arguments = picture.tile[0]  # type: ignore[attr-defined]
        return codec != "raw" and isinstance(arguments, tuple) and arguments[-1] > 255
    if picture.format == "JPEG2000":
        start = data.index(_JPEG_2000_SIZES) + 42  # From here, each channel has three bytes.
        channels = int.from_bytes(data[start - 2 : start])
        return any((depth & 0x7F) + 1 > 8 for depth in data[start : start + 3 * channels : 3])
    if picture.format == "AVIF":
        return bool(_DEEP_AVIF.search(data))
    return picture.format == "PNG" and data[24] > 8


def _shows_in_8_bits(picture: Image.Image) -> bool:
    """Return whether a 16-bit colour picture is still usable with only its high bytes.

    If only 12 or 14 bits are in use, the high bytes stay under 64 and the picture is nearly black.
    """
    if picture.format not in STORED_FORMATS or picture.mode not in ("RGB", "RGBA"):
        return False  # Other formats become an 8-bit PNG, which loses the low bytes for good.
    return bool((np.asarray(picture)[..., :3].max(axis=2) >= 64).mean() > 0.1)


def too_deep(name: object, aside: str = "") -> EyesetsError:
    cause = f"{aside}has more than 8 bits a channel, and would load too dark or lose values."
    remedy = "Scale its values to lie between 0 and 255, and save it with 8 bits a channel."
    return refusal("bit-depth", name, cause, remedy)


def bmp_bits(bmp: bytes) -> int:
    return bmp[24 if int.from_bytes(bmp[14:18], "little") == 12 else 28]


def _with_its_palette(picture: Image.Image, bmp: bytes) -> Image.Image:
    """Reopen a BMP whose palette Pillow has dropped.

    Pillow infers the bit depth from a short grey palette, and then misreads every pixel.
    """
    if bmp_bits(bmp) == {"1": 1, "L": 8}.get(picture.mode, bmp_bits(bmp)):
        return picture
    tinted = bytearray(bmp)  # Pillow keeps the palette if its first colour is not pure grey.
    tinted[14 + int.from_bytes(bmp[14:18], "little")] = 1
    picture = Image.open(io.BytesIO(tinted))
    picture.putpalette([0, 0, 0, *(picture.getpalette() or [])[3:]])
    return picture


def check_upright(picture: Image.Image, name: object) -> None:
    if turn := Turn.of(picture):
        raise refusal(
            "exif-orientation",
            name,
            f"has the EXIF orientation {turn.tag}, so some programs rotate or mirror it and "
            "others do not.",
            "Replace it with the original, or save it the right way up and without that tag.",
        )
