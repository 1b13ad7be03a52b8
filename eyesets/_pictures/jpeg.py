"""What Pillow does not tell of a JPEG: whether its data is whole, and whether it was a mask."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eyesets._pictures.strip import jpeg_parts
from eyesets._types import Pixels, Size

JPEG_START, JPEG_END, _SCAN, _PROFILE = b"\xff\xd8\xff", b"\xff\xd9", b"\xff\xda", b"\xff\xe2"
# Arithmetic coding, which is rare, may rightly leave out its last bytes.
_HUFFMAN_FRAMES = {b"\xff\xc0", b"\xff\xc1", b"\xff\xc2"}
# Eight bytes of ones, which is as far as the decoder reads ahead. No Huffman code is all ones.
_FILLER = b"\xff\x00" * 8
# Another encoder, or a few pixels that thresholding gets wrong, may add this much to the noise.
_NOISE_MARGIN = 1.5
_LEAST_CONTRAST = 32


def decode_smaller(picture: Image.Image, mode: str, at_least: Size) -> float:
    """Make a JPEG decode up to 8 times smaller, and return that factor. Call it before loading.

    That is far cheaper than resizing afterwards, and the decoder still reads every byte.
    """
    # A lossless JPEG has no quantization tables, and its decoder fails if asked to shrink.
    if not getattr(picture, "quantization", None):
        return 1
    width, drafted = picture.width, picture.draft(mode, at_least)
    return width / drafted[1][2] if drafted else 1


def open_whole(data: bytes) -> Image.Image:
    """Open a picture of any format. If it is cut off, this or loading it raises OSError.

    If libjpeg meets a JPEG's end marker too soon, it fills the rest of the picture with grey. It
    only warns of that, and Pillow drops the warning.
    """
    if not data.startswith(JPEG_START):
        return Image.open(io.BytesIO(data))
    try:
        *parts, _ = jpeg_parts(bytes(data))
    except ValueError as error:
        raise OSError(error) from None
    scans, body = [part for part in parts if part.startswith(_SCAN)], b"".join(parts)
    picture = Image.open(io.BytesIO(data))
    if _HUFFMAN_FRAMES.isdisjoint(part[:2] for part in parts):
        return picture
    channels = len(picture.getbands())
    if len(scans) == 1 and scans[0][4] == channels and not picture.info.get("progressive"):
        # Without the end marker, a decoder that still lacks rows asks for more data, and fails.
        return Image.open(io.BytesIO(body + _FILLER))
    # A scan's header lists its channels, and ends with its range of frequencies and its last bit.
    finished = {
        (channel, frequency)
        for scan in scans
        for channel in scan[5:-3:2]
        for frequency in range(scan[-3], scan[-2] + 1)
        if scan[-1] & 15 == 0
    }
    # Several scans need the end marker. If the last one is whole, added data changes no pixel.
    padded = Image.open(io.BytesIO(body + bytes(range(255)) + JPEG_END))
    if len(finished) < 64 * channels or padded.tobytes() != picture.tobytes():
        raise OSError("the JPEG ends early")
    return picture


def for_browsers(data: bytes) -> bytes | None:
    """Return a JPEG without its metadata and colour profile, if every browser can decode it."""
    if not data.startswith(JPEG_START) or Image.open(io.BytesIO(data)).mode not in ("RGB", "L"):
        return None
    try:
        parts = [part for part in jpeg_parts(bytes(data)) if not part.startswith(_PROFILE)]
    except ValueError:
        return None
    return b"".join(parts) if any(part[:2] in _HUFFMAN_FRAMES for part in parts) else None


def lighter_of_two_tones(greys: Pixels, data: bytes) -> NDArray[np.bool_] | None:
    """Return the lighter pixels if `greys` come from a JPEG of only two greys, such as a mask.

    The picture is thresholded and compressed again, to see how much noise that alone would make.
    `data` is the file. Its greys may have been inverted.
    """
    low, high = int(greys.min()), int(greys.max())
    if not data.startswith(JPEG_START) or high - low < _LEAST_CONTRAST:
        return None
    is_light = greys > (low + high) / 2
    tones = np.array([np.median(greys[~is_light]), np.median(greys[is_light])])
    # Noise beyond black and white is clipped, which pulls the medians inwards.
    tones = np.where(tones < 16, 0, np.where(tones > 239, 255, tones)).astype(np.uint8)
    is_light = greys >= tones.mean()
    plain, again = tones[is_light.view(np.uint8)], io.BytesIO()
    tables = getattr(Image.open(io.BytesIO(data)), "quantization", {})
    Image.fromarray(plain).save(again, "JPEG", qtables=[*tables.values()][:1] or None)
    found, noise = (
        np.abs(np.asarray(each, np.int16) - plain).sum() for each in (greys, Image.open(again))
    )
    return is_light if found <= _NOISE_MARGIN * noise else None
