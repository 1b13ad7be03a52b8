"""Reads a mask file as grey levels, whether it uses greys, a palette, colours or transparency."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eyesets._errors import refusal
from eyesets._limits import PICTURE_PIXELS
from eyesets._pictures.files import (
    LOSSLESS_FORMATS,
    MASK_FORMATS,
    bmp_bits,
    check_one_page,
    check_upright,
    has_16_bits,
    opened,
    too_deep,
)
from eyesets._sources.member import Member
from eyesets._text import listing
from eyesets._types import Pixels

_LONGEST_BMP_HEADER = 2048
_MOST_COLOURS = 3
_LOSSLESS = "a mask in a lossless format such as PNG"
_SAVE_AGAIN = "Replace it with the original, or save it as 8-bit grey."
ONE_FOR_EACH = "Save one white-on-black mask for each structure."


@dataclass(frozen=True)
class Drawing:
    """The pixels of a mask file, before it is known which level is the background."""

    greys: Pixels
    """The pixels as greys. `read_drawing` spreads colours from 0 to 255, with the darkest at 0.

    `read_values` gives 16-bit numbers for a label map that needs them.
    """
    is_coloured: bool = False
    """Whether `greys` stands for colours or transparency, and is not the file's own values."""
    indices: Pixels | None = None
    """The palette indices, if the palette is coloured. Labelling tools save class numbers so."""
    is_clear: bool = False
    """Whether every pixel is transparent."""
    rgba: Image.Image | None = None
    """The colours and transparency that `read_values` has turned into greys."""

    @property
    def numbers(self) -> Pixels:
        """The palette indices if there are any, and otherwise the greys."""
        return self.greys if self.indices is None else self.indices

    @cached_property
    def levels(self) -> list[int]:
        return levels_of(self.greys)


def read_drawing(member: Member, *, lossy: bool = False) -> Drawing:
    """Read a mask file that is grey or has few colours. With `lossy`, JPEG is accepted too."""
    data = member.read()
    if (greys := _plain_bmp(data)) is not None:
        return Drawing(greys)
    formats = MASK_FORMATS if lossy else LOSSLESS_FORMATS
    with opened(data, member, formats, _LOSSLESS) as picture:
        if not lossy and (numbers := _deep_numbers(picture, member)) is not None:
            if numbers.max() < 256:
                return Drawing(numbers.astype(np.uint8))
            cause = f"has 16 bits a pixel, and holds the value {numbers.max()}."
            remedy = "Give the mask's numbers as its `values`, or save it as 8-bit grey."
            raise refusal("bit-depth", member, cause, remedy)
        _check(picture, data, member)
        if picture.mode in ("1", "L"):
            return Drawing(np.asarray(picture.convert("L")))
        if picture.mode == "P":
            return _by_palette(*(_plain_bits(picture, data) or (np.asarray(picture), picture)))
        if drawing := _by_colour(np.asarray(picture.convert("RGBA"))):
            return drawing
    cause = f"has more than {_MOST_COLOURS} colours, like an overlay or a mask with smoothed edges."
    named = 'If each colour is a structure, list them under `values`, as in ["#ff0000"].'
    remedy = ONE_FOR_EACH if lossy else f"{_SAVE_AGAIN} {named}"
    raise refusal("mask-colours", member, cause, remedy)


def read_values(member: Member, *, as_greys: bool) -> Drawing:
    """Read a file's values without spreading them from 0 to 255.

    A file with a palette gives its indices, or with `as_greys` the brightness of its colours.
    """
    data, formats = member.read(), MASK_FORMATS if as_greys else LOSSLESS_FORMATS
    with opened(data, member, formats, _LOSSLESS) as picture:
        if (numbers := _deep_numbers(picture, member)) is not None:
            if numbers.max() < 256:
                return Drawing(numbers.astype(np.uint8))
            if not as_greys:
                return Drawing(numbers)
        _check(picture, data, member)
        if picture.mode == "L" or (picture.mode == "P" and not as_greys):
            return Drawing(np.asarray(picture))
        red, green, blue, alpha = (rgba := picture.convert("RGBA")).split()
        greys, opacity = np.asarray(rgba.convert("L")), np.asarray(alpha)
        shown = greys * (opacity > 0) if opacity.any() else greys
        return Drawing(shown, is_coloured=not red == green == blue, rgba=rgba)


def read_rgba(member: Member) -> Pixels:
    with opened(data := member.read(), member, LOSSLESS_FORMATS, _LOSSLESS) as picture:
        if (numbers := _deep_numbers(picture, member)) is not None:
            held = listing(map(str, levels_of(numbers)), 12)
            cause = f"is a label map of 16 bits, so it has no colours. It holds {held}."
            raise refusal("mask-values", member, cause, "Give numbers as the mask's `values`.")
        _check(picture, data, member)
        return np.asarray(picture.convert("RGBA"))


def _deep_numbers(picture: Image.Image, member: Member) -> NDArray[Any] | None:
    """Return the values of a grey PNG or TIFF of 16 bits, or None for any other picture."""
    if picture.format not in ("PNG", "TIFF") or not picture.mode.startswith("I"):
        return None
    check_upright(picture, member)
    check_one_page(picture, member)
    numbers = np.asarray(picture)
    return numbers.astype(np.uint16) if 0 <= numbers.min() <= numbers.max() < 2**16 else None


def _check(picture: Image.Image, data: bytes, member: Member) -> None:
    check_upright(picture, member)
    check_one_page(picture, member)
    if has_16_bits(picture, data):
        raise too_deep(member)
    if picture.mode not in ("1", "L", "P", "LA", "PA", "RGB", "RGBA"):
        raise refusal("pixel-type", member, f"has pixels of the type {picture.mode}.", _SAVE_AGAIN)


def _by_palette(indices: Pixels, picture: Image.Image) -> Drawing:
    """Convert palette indices to greys. `picture` supplies only the palette and transparency."""
    used = levels_of(indices)
    swatches = picture.crop((0, 0, len(used), 1))
    swatches.frombytes(bytes(used))
    seen = _by_colour(np.asarray(swatches.convert("RGBA")))
    palette = picture.getpalette() or []
    is_grey = palette[0::3] == palette[1::3] == palette[2::3]
    if seen is None or (len(used) > 1 and not is_grey and not np.ptp(seen.greys)):
        return Drawing(indices, indices=indices)  # Its colours do not tell its classes apart.
    greys = mapped(indices, dict(zip(used, seen.greys[0].tolist(), strict=True)))
    return replace(seen, greys=greys, indices=None if is_grey else indices)


def _by_colour(rgba: Pixels) -> Drawing | None:
    """Convert RGBA pixels to greys. Return None if there are too many colours for a mask."""
    red, green, blue, alpha = np.moveaxis(rgba, 2, 0)
    is_grey = np.array_equal(red, green) and np.array_equal(red, blue)
    is_clear = not alpha.any()
    if is_grey and alpha.min() == 255:
        return Drawing(red.copy())
    stored = rgba.view("<u4")[..., 0]
    opaque = stored | 0xFF000000
    # What lies under a transparent pixel does not show, unless all pixels are transparent.
    shown = opaque if is_clear else np.where(alpha > 0, stored, 0)
    if not (colours := _few_colours(shown)):
        return None
    if len(colours) == len(_few_colours(opaque)) == len(_few_colours(stored)):
        # The transparency only repeats what the colours say.
        shown, colours = opaque, _few_colours(opaque)
        if is_grey:
            return Drawing(red.copy(), is_clear=is_clear and len(colours) == 1)
    is_dark = all(max(colour[:3]) < 128 for colour in colours if colour[3])
    colours.sort(key=lambda c: (sum(c[:3]), c) if c[3] else (768 if is_dark else -1, c))
    greys = np.full(shown.shape, 0 if len(colours) > 1 or is_dark else 255, np.uint8)
    for colour, grey in zip(colours[1:], spread(len(colours))[1:], strict=True):
        greys[shown == int.from_bytes(colour, "little")] = grey
    return Drawing(greys, is_coloured=True, is_clear=is_clear and len(colours) == 1)


def _few_colours(packed: NDArray[Any]) -> list[tuple[int, ...]]:
    picture = Image.frombytes("RGBA", packed.shape[::-1], packed.astype("<u4").tobytes())
    return [cast("tuple[int, ...]", c) for _, c in picture.getcolors(_MOST_COLOURS) or ()]


def levels_of(pixels: Pixels) -> list[int]:
    """Return the values that occur. A mask of 0 and 1, or of 0 and 255, needs no histogram."""
    if pixels.itemsize > 1:
        return np.flatnonzero(np.bincount(pixels.ravel())).tolist()
    signed = pixels.view(np.int8)  # As a signed byte, 255 is -1, which is next to 0.
    low, high = int(signed.min()), int(signed.max())
    if high - low < 2:
        return sorted({low % 256, high % 256})
    return np.flatnonzero(Image.fromarray(pixels).histogram()).tolist()


def mapped(pixels: Pixels, values: Mapping[int, int]) -> Pixels:
    """Return the pixels with each value replaced. `values` needs a key for every value present."""
    if len(values) == 2 and sorted(values.values()) == [0, 255]:
        white: Pixels = (pixels == max(values, key=values.__getitem__)).view(np.uint8)
        np.negative(white, out=white)
        return white
    return np.asarray(Image.fromarray(pixels).point([values.get(n, 0) for n in range(256)]))


def spread(count: int) -> Pixels:
    """Return `count` evenly spaced greys from black to white, such as 0, 128 and 255."""
    return np.linspace(0, 255, count).round().astype(np.uint8)


def _plain_bits(picture: Any, data: bytes) -> tuple[Pixels, Image.Image] | None:
    """Return the indices and palette of an uncompressed 1-bit TIFF, or None for any other file.

    IDRiD's masks are such files, and Pillow takes ten times as long to unpack them.
    """
    if picture.format != "TIFF":
        return None
    (width, height), start = picture.size, picture.tile[0][2]
    stride = -(-width // 8)
    is_one_block = picture.tile[-1][1][3] == height and all(
        (codec, right - left, offset, arguments[0]) == ("raw", width, start + top * stride, "P;1")
        for codec, (left, top, right, _), offset, arguments in picture.tile
    )
    if not is_one_block:
        return None
    rows = np.frombuffer(data, np.uint8, height * stride, start).reshape(height, stride)
    palette = Image.new("P", (1, 1))
    palette.putpalette(picture.palette)
    return np.unpackbits(rows, axis=1, count=width), palette


def _plain_bmp(data: bytes) -> Pixels | None:
    """Return a view of an uncompressed grey BMP's own bytes, which saves decoding it."""
    start = int.from_bytes(data[10:14], "little")
    if not data.startswith(b"BM") or start > _LONGEST_BMP_HEADER:
        return None
    try:
        picture: Any = Image.open(io.BytesIO(data[:start]), formats=["BMP"])
    except Exception:  # The usual way of reading then reports the fault.
        return None
    (codec, _, offset, arguments), (width, height) = picture.tile[0], picture.size
    if (picture.mode, codec, offset, bmp_bits(data)) != ("L", "raw", start, 8):
        return None
    _, stride, direction = arguments
    if width * height > PICTURE_PIXELS or len(data) < start + height * stride:
        return None
    rows = np.frombuffer(data, np.uint8, height * stride, start)
    return rows.reshape(height, stride)[::direction, :width]
