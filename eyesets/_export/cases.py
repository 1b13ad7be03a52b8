"""Names and writes a case's files, for the exports that write photographs."""

import io
from pathlib import Path

from PIL import Image

from eyesets._pictures.decode import decoding
from eyesets._text import file_name

_SUFFIXES = {"PNG": ".png", "TIFF": ".tif"}


def photograph_name(id: str, photograph: bytes) -> str:
    with decoding(id):
        kind = Image.open(io.BytesIO(photograph)).format
    return file_name(id) + _SUFFIXES.get(str(kind), ".jpg")


def write_new(path: Path, content: bytes) -> None:
    """Write a file that must not exist yet, so that two ids with one file name cause an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(content)
