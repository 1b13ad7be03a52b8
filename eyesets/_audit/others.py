"""Reads the collection that `audit --against` names."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from eyesets._audit.signature import SIGNATURE_BYTES, Signature, signature
from eyesets._console import log, progress
from eyesets._errors import EyesetsError, refusal
from eyesets._pictures.decode import decoding
from eyesets._pictures.files import PICTURE_FORMATS, opened
from eyesets._pictures.orientation import Turn
from eyesets._sources.kinds import PICTURE_ENDING
from eyesets._sources.member import Member
from eyesets._sources.walk import Interest, Sources
from eyesets._store.folder import Folder
from eyesets._store.manifest import MANIFEST
from eyesets._text import counted, listing, printable
from eyesets._types import Modality, Row
from eyesets._workers import Load, Workers


def other_signatures(
    path: Path, modality: Modality, workers: Workers
) -> Iterator[tuple[str, Signature]]:
    """Yield the name and signature of each picture in a build, a folder or an archive."""
    if _is_built(path):
        of_row = partial(_signature_of_row, modality)
        yield from Folder(path).map_shards(of_row, "Comparing", workers, SIGNATURE_BYTES)
        return
    with Sources([path], Interest(reads=_is_picture, knows=_is_picture)) as sources:
        pictures = [member for member in sources.members if _is_picture(member.key)]
        load = Load(len(pictures), needs_threads=any(member.find_again for member in pictures))
        found = workers.map_each(partial(_signature_of, modality), pictures, lambda m: m.size, load)
        results, unreadable = progress(found, "Comparing", len(pictures), "picture"), []
        for result, member in zip(results, pictures, strict=True):
            if result is None:
                unreadable.append(str(member))
            else:
                yield printable(member.location.path or member.location.source), result
    if len(unreadable) == len(pictures):
        cause = "holds no picture that can be read."
        remedy = "Name a built folder, or a folder or archive of JPEG, PNG, BMP or TIFF files."
        raise refusal("nothing-found", printable(str(path)), cause, remedy)
    if unreadable:
        log.warning(
            "%s could not be read: %s.", counted(len(unreadable), "picture"), listing(unreadable)
        )


def _signature_of_row(modality: Modality, built: Folder, _: str, row: Row) -> tuple[str, Signature]:
    columns = built.about.columns_of()
    with decoding(row[columns.id]):
        return row[columns.id], signature(row[columns.photograph], modality)


def _is_picture(key: str) -> bool:
    return PICTURE_ENDING.search(key) is not None


def _is_built(path: Path) -> bool:
    """Look inside the manifest, since other collections may have a file of the same name."""
    if not (path / MANIFEST).is_file():
        return False
    with (path / MANIFEST).open("rb") as file:
        return b'"eyesets"' in file.read(200)


def _signature_of(modality: Modality, member: Member) -> Signature | None:
    try:
        data = member.read()
        with opened(data, member, PICTURE_FORMATS, "a picture") as picture:
            return signature(data, modality, turn=Turn.of(picture))
    except EyesetsError:  # One bad picture must not end the search.
        return None
