"""Names and writes a case's files, for the exports that write pictures."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eyesets._columns.oct import bits_in
from eyesets._columns.schema import Schema
from eyesets._pictures.decode import decode_scan, decoding
from eyesets._pictures.depth import encode_greys, is_deep
from eyesets._text import file_name
from eyesets._types import Row

_SUFFIXES = {"PNG": ".png", "TIFF": ".tif"}
_IN_8_BITS = """
The exception is a B-scan of more than 8 bits, which most programs would clip without a warning. It
is scaled to 8 bits, so that its highest possible value becomes 255."""


def picture_file(columns: Schema, row: Row) -> tuple[str, bytes]:
    """Return the name and the content of a row's picture, for programs that read only 8 bits."""
    id, content = row[columns.id], row[columns.photograph]
    with decoding(id):
        picture = Image.open(io.BytesIO(content))
        if is_deep(picture):
            return f"{file_name(id)}.png", encode_greys(decode_scan(picture, None, bits_in(row)), 8)
    return file_name(id) + _SUFFIXES.get(str(picture.format), ".jpg"), content


def note_on_files(columns: Schema, place: str) -> str:
    """Return what a README says of the files of `picture_file`."""
    return f"The {columns.noun}s are at `{place}`, byte for byte.{_IN_8_BITS * columns.is_oct}\n\n"


def stored_greys(scan: bytes) -> NDArray[Any]:
    """Return a B-scan's greys with all their bits."""
    picture = Image.open(io.BytesIO(scan))
    return np.asarray(picture).astype(np.uint16) if is_deep(picture) else decode_scan(picture, None)


def write_new(path: Path, content: bytes) -> None:
    """Write a file that must not exist yet, so that two ids with one file name cause an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(content)
