"""What all exports share: going through the cases, and writing their files."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from PIL import Image

from eyesets._console import progress
from eyesets._parallel import ordered_map
from eyesets._pictures.decode import decoding
from eyesets._schema.columns import Row
from eyesets._store.folder import Folder
from eyesets._text import file_name

T = TypeVar("T")

_SUFFIXES = {"PNG": ".png", "TIFF": ".tif"}


def each_case(
    built: Folder, function: Callable[[str, Row], T], *, with_volume: bool = False
) -> Iterator[T]:
    """Calls it with the split and the row, on several threads."""
    config = built.full_config if with_volume else built.light_config
    columns = built.columns(config)

    results = ordered_map(
        lambda item: function(*item),
        built.rows_with_splits(config),
        weight=lambda item: columns.volume_bytes(item[1]),
    )
    return progress(results, "Exporting", built.manifest.row_count(), "case")


def photograph_name(id: str, photograph: bytes) -> str:
    with decoding(id):
        kind = Image.open(io.BytesIO(photograph)).format
    return file_name(id) + _SUFFIXES.get(str(kind), ".jpg")


def write_new(path: Path, content: bytes) -> None:
    """Fails where two ids have come to one name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(content)
