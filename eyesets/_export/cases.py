"""What all exports share: naming and writing a case's files."""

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
    """Fails where two ids have come to one name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(content)
