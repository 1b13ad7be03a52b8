"""Reads TIFF files that have a B-scan on each page."""

import io
import re
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from eyesets._errors import refusal
from eyesets._sources.kinds import mismatch
from eyesets._volumes.header import Header, Place, Scale, Stated, in_millimetres
from eyesets._volumes.order import AGAIN

_TAG = ExifTags.Base
_AS_GREYS = "Save it with one grey B-scan on each page."
# The lengths of the axes besides a page's own, as ImageJ and OME write them.
_LENGTHS = re.compile(r'\b(channels|slices|frames|Size[CZT])="?([0-9]+)')


def header(stream: IO[bytes], name: object, stated: Stated) -> Header | None:
    """Return None for a single page in colour or with a palette, which is an ordinary picture."""
    if (start := stream.read(1024))[:2] not in (b"II", b"MM"):
        raise mismatch(start, "a TIFF").at(name)
    stream.seek(0)
    file: Any = Image.open(stream, formats=["TIFF"])
    tags = dict(file.tag_v2)
    text = str(tags.get(_TAG.ImageDescription, ""))
    imagej = dict(re.findall(r"(\w+)=(.*)", text)) if text.startswith("ImageJ=") else {}
    count = int(imagej.get("images", file.n_frames))
    _check_axes(text, count, tags, name)
    if count == 1 and not (file.mode == "L" or file.mode.startswith("I")):
        return None
    if file.mode.startswith("I") and tags.get(_TAG.PhotometricInterpretation) == 0:
        raise refusal("pixel-type", name, "has 16 bits and counts white as 0.", _AS_GREYS)
    bits = min(max(int(np.max(tags.get(_TAG.BitsPerSample, 1))), 8), 16)
    # ImageJ gives the pixels for each unit. Other programs write a printer's resolution there.
    x, y = (1 / float(tags.get(tag) or np.inf) for tag in (_TAG.XResolution, _TAG.YResolution))
    lengths = {"unit": x, "yunit": y, "zunit": float(imagej.get("spacing", 0))}
    units = (imagej.get(key, imagej.get("unit", "")).replace("\\u00B5", "µ") for key in lengths)
    scale = Scale.of(*map(in_millimetres, lengths.values(), units))
    return Header(file.size, bits, [Place(scale)] * count, is_indexed=file.mode == "P")


def pixels(data: bytes, name: object, header: Header) -> NDArray[Any]:
    file: Any = Image.open(io.BytesIO(data), formats=["TIFF"])
    shape, mode = (len(header.places), *header.size[::-1]), file.mode
    if file.n_frames == 1 < shape[0] and file.info["compression"] == "raw":
        # ImageJ lists only the first page of a large stack. The others follow its pixels.
        dtype, start = np.asarray(file).dtype, file.tag_v2[_TAG.StripOffsets][0]
        dtype = dtype.newbyteorder(">" if data.startswith(b"MM") else "<")
        return np.frombuffer(data, dtype, int(np.prod(shape)), start).reshape(shape)
    pages = []
    for number in range(file.n_frames):
        file.seek(number)
        if (file.size, file.mode) != (header.size, mode):
            cause = f"has a page {number + 1} with another size or depth than its first page."
            raise refusal("scan-size", name, cause, "Remove the pages that are not B-scans.")
        pages.append(_grey(np.asarray(file), name))
    if len(pages) != shape[0]:
        cause = f"has {len(pages)} pages, but its description says {shape[0]}."
        raise refusal("scan-missing", name, cause, AGAIN)
    return np.stack(pages)


def _check_axes(text: str, count: int, tags: dict[int, Any], name: object) -> None:
    axes = [axis for axis, length in _LENGTHS.findall(text) if int(length) > 1]
    is_colour = tags.get(_TAG.SamplesPerPixel, 1) > 1
    if shape := re.search(r'"shape": \[([0-9, ]+)\]', text):  # tifffile writes that.
        lengths = [int(length) for length in shape[1].split(",")][: -3 if is_colour else -2]
        axes = [str(length) for length in lengths if length > 1]
    if len(axes) > 1:
        cause = "has channels or time points besides its B-scans, so its pages are not one volume."
        raise refusal("unclear-axes", name, cause, _AS_GREYS)
    if count == 1 and is_colour and tags.get(_TAG.PlanarConfiguration) == 2:
        cause = "has one page with separate planes, which could be colours or B-scans."
        remedy = f'{_AS_GREYS} With tifffile, pass photometric="minisblack".'
        raise refusal("unclear-axes", name, cause, remedy)


def _grey(page: NDArray[Any], name: object) -> NDArray[Any]:
    if page.ndim == 2:
        return page
    if page.shape[2] != 3 or (page != page[..., :1]).any():
        raise refusal("pixel-type", name, "has pages in colour.", _AS_GREYS)
    return page[..., 0]
