"""Removes the metadata from a JPEG or PNG, without decoding the picture.

Only the parts that are known to affect how the picture looks are kept. So a camera maker's private
fields and previews are removed too.
"""

import re
import zlib
from collections.abc import Iterator

_MARKER = re.compile(rb"\xff[^\x00\xff\xd0-\xd7]")
_END, _SCAN = 0xD9, 0xDA
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
# The frame, the coding tables, the scans, the number of lines and the restart interval.
_JPEG_PICTURE = {*_FRAMES, 0xC4, 0xCC, _SCAN, 0xDB, 0xDC, 0xDD}
_PNG_SIGNATURE = 8
_PNG_PICTURE = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_PNG_COLOURS = (b"gAMA", b"cHRM", b"sRGB", b"cICP", b"sBIT")


def strip_jpeg(data: bytes) -> bytes:
    return b"".join(jpeg_parts(bytes(data)))


def jpeg_parts(data: bytes) -> Iterator[bytes]:
    """Yield the segments and the scans' data that make up the picture, up to the end marker."""
    yield data[:2]
    start, is_scan = 2, False
    while marker := _MARKER.search(data, start):
        at, kind = marker.start(), marker[0][1]
        if is_scan:
            yield data[start:at]
        if kind == _END:
            yield marker[0]
            return
        start = at + 2 + int.from_bytes(data[at + 2 : at + 4], "big")
        segment, is_scan = data[at:start], kind == _SCAN
        if kind == 0xE0 and segment[4:9] == b"JFIF\0":
            yield b"\xff\xe0\0\x10" + segment[4:16] + b"\0\0"  # Without its thumbnail.
        elif (kind, segment[4:9]) == (0xEE, b"Adobe"):  # It says how the colours are coded.
            yield b"\xff\xee\0\x0e" + segment[4:16]
        elif (kind, segment[4:16]) == (0xE2, b"ICC_PROFILE\0") or kind in _JPEG_PICTURE:
            yield segment
    raise ValueError("the JPEG has no end")


def jpeg_header(data: bytes) -> bytes:
    """Return the bytes before the pixel data. They may hold a thumbnail with its own markers."""
    end = 2
    while marker := _MARKER.search(data, end):
        end = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2], "big")
        if marker[0][1] == _SCAN:
            return data[:end]
    raise ValueError("the JPEG has no scan")


def jpeg_channels(data: bytes) -> list[tuple[int, int]]:
    """Return the id of each channel, with the byte that holds its sampling factors."""
    frame = next(part for part in jpeg_parts(data) if part[1] in _FRAMES)
    return list(zip(frame[10::3], frame[11::3], strict=True))


def strip_png(data: bytes) -> bytes:
    parts = [data[:_PNG_SIGNATURE]]
    for kind, chunk in _png_chunks(data):
        if kind in _PNG_PICTURE + _PNG_COLOURS:
            parts.append(chunk)
        elif kind == b"iCCP":  # The colour profile follows a name, which can be any text.
            body = b"ICC Profile\0" + bytes(chunk[8:-4]).partition(b"\0")[2]
            checksum = zlib.crc32(kind + body).to_bytes(4, "big")
            parts += len(body).to_bytes(4, "big"), kind, body, checksum
    return b"".join(parts)


def png_colours(data: bytes) -> list[tuple[bytes, bytes]]:
    """Return the kind and body of each chunk that describes the colours, except the profile."""
    return [(kind, bytes(chunk[8:-4])) for kind, chunk in _png_chunks(data) if kind in _PNG_COLOURS]


def _png_chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    start, kind = _PNG_SIGNATURE, b""
    while kind != b"IEND" and start < len(data):
        end = start + 12 + int.from_bytes(data[start : start + 4], "big")
        yield (kind := bytes(data[start + 4 : start + 8])), data[start:end]
        start = end
