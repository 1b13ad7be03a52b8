"""The signatures of another collection, one picture at a time."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from eyesets._audit.signature import Signature, signature
from eyesets._console import log, progress
from eyesets._errors import EyesetsError
from eyesets._folder.folder import Folder
from eyesets._folder.manifest import MANIFEST
from eyesets._parallel import ordered_map
from eyesets._pictures.decode import decoding
from eyesets._pictures.jpeg import check_pixel_count
from eyesets._schema.columns import Row
from eyesets._sources.member import Member
from eyesets._sources.walk import Interest, Sources
from eyesets._text import counted, listing, printable

_PICTURE = re.compile(r"\.(?:jpe?g|png|bmp|tiff?|webp|gif|ppm)$")


def other_signatures(path: Path) -> Iterator[tuple[str, Signature]]:
    if _is_built(path):
        built = Folder(path)
        columns = built.about.columns_of()

        def of_row(row: Row) -> tuple[str, Signature]:
            with decoding(row[columns.id]):
                return row[columns.id], signature(row[columns.photograph])

        found = ordered_map(of_row, built.rows(built.light_config))
        yield from progress(found, "Comparing", built.manifest.row_count())
        return
    with Sources([path], Interest(reads=_is_picture, knows=_is_picture)) as opened:
        pictures = [member for member in opened.members if _is_picture(member.key)]
        unreadable = []
        results = progress(
            ordered_map(_signature_of, pictures), "Comparing", len(pictures), "picture"
        )
        for result, member in zip(results, pictures, strict=True):
            if result is None:
                unreadable.append(str(member))
            else:
                yield printable(member.location.path or member.location.source), result
    if len(unreadable) == len(pictures):
        raise EyesetsError(
            f"{printable(str(path))} holds no picture that can be read. Name a built folder, or a "
            "folder or archive of JPEG, PNG, BMP or TIFF files."
        )
    if unreadable:
        log.warning(
            "%s could not be read: %s.", counted(len(unreadable), "picture"), listing(unreadable)
        )


def _is_picture(key: str) -> bool:
    return _PICTURE.search(key) is not None


def _is_built(path: Path) -> bool:
    """Collections of pictures have manifests of their own."""
    if not (path / MANIFEST).is_file():
        return False
    with (path / MANIFEST).open("rb") as file:
        return b'"eyesets"' in file.read(200)


def _signature_of(member: Member) -> Signature | None:
    try:
        data = member.read()
        check_pixel_count(Image.open(io.BytesIO(data)).size, member)
        return signature(data)
    except Exception:  # Pillow raises all kinds, and one bad picture must not end the search.
        return None
