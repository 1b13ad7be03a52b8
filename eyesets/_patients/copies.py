"""Hashes pictures so that identical ones are found, whatever their files' format and metadata."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

import xxhash
from PIL import Image

from eyesets._console import progress
from eyesets._errors import EyesetsError
from eyesets._patients.stand_ins import Key
from eyesets._pictures.depth import is_deep
from eyesets._pictures.dicom import picture_in
from eyesets._pictures.files import PICTURE_FORMATS, is_blank, opened
from eyesets._pictures.strip import strip_jpeg
from eyesets._plan.plan import PlannedCase, load_of, stored_bytes
from eyesets._sources.kinds import is_dicom
from eyesets._sources.member import Member
from eyesets._store.hashes import hash_of, software
from eyesets._store.reuse import Copies
from eyesets._volumes.frames import Frame, decoded, hash_files
from eyesets._workers import Workers

T = TypeVar("T")


class CopyFinder:
    """Hashes the pictures of each case, unless an earlier build has recorded them for its files."""

    def __init__(self, earlier: Copies) -> None:
        self._earlier, self._software, self._found = earlier, software(), dict[str, list[str]]()
        # Whether the earlier build had stand-ins, and so a secret, is not known here.
        self._secrets: list[str | None] = [None]
        with suppress(EyesetsError):
            self._secrets += [key.for_records] if earlier and (key := Key.saved()) else []

    def keys_of(
        self, volumes: Sequence[Sequence[PlannedCase]], workers: Workers
    ) -> list[list[str]]:
        """Return the hashes of each volume's or single case's pictures."""

        def mapped(
            function: Callable[..., T], some: Sequence[Sequence[PlannedCase]]
        ) -> Iterator[T]:
            load = load_of([case for cases in some for case in cases])
            results = workers.map_each(partial(function, self._software), some, stored_bytes, load)
            return progress(results, "Finding copies", len(some), "case")

        names = mapped(_name_of, volumes) if self._earlier else [""] * len(volumes)
        recorded = [(name, self._recorded(name)) for name in names]
        new = [cases for cases, (_, keys) in zip(volumes, recorded, strict=True) if not keys]
        hashed = iter(list(mapped(_name_and_keys_of, new)))
        found = [(name, keys) if keys else next(hashed) for name, keys in recorded]
        self._found = {name: keys for name, keys in found if keys}
        return [keys for _, keys in found]

    def to_record(self, secret: str | None) -> Copies:
        found, self._found = self._found, {}
        return dict(sorted((hash_of(secret, name), keys) for name, keys in found.items()))

    def _recorded(self, name: str) -> list[str] | None:
        names = (hash_of(secret, name) for secret in self._secrets if name)
        return next(filter(None, map(self._earlier.get, names)), None)


def _files_of(cases: Sequence[PlannedCase]) -> list[Member]:
    return [copies[0] for case in cases for copies in (case.photographs, *case.scans)]


def _name_of(software: str, cases: Sequence[PlannedCase]) -> str:
    hash_files(files := _files_of(cases))
    return hash_of(software, files)


def _name_and_keys_of(software: str, cases: Sequence[PlannedCase]) -> tuple[str, list[str]]:
    keys = _picture_keys(_files_of(cases))
    return _name_of(software, cases), keys


def _picture_keys(files: Sequence[Member]) -> list[str]:
    """Return hashes that ignore the metadata. A faulty file has none, and is reported later."""
    with suppress(EyesetsError), decoded(files):
        pictures = map(_picture_in, files)
        # Blank B-scans are in many volumes that have nothing else in common.
        kept = (
            p for p in pictures if not (files[1:] and isinstance(p, Image.Image) and is_blank(p))
        )
        return sorted({xxhash.xxh3_128_hexdigest(_content(picture)) for picture in kept})
    return []


def _picture_in(file: Member) -> bytes | Image.Image:
    if isinstance(file, Frame):
        return Image.fromarray(file.greys())
    picture = picture_in(data, file) if is_dicom(data := file.read()) else data
    if isinstance(picture, Image.Image):
        return picture
    with opened(picture, file, PICTURE_FORMATS, "a photograph") as image:
        return strip_jpeg(picture) if image.format in ("JPEG", "MPO") else image.copy()


def _content(picture: bytes | Image.Image) -> bytes:
    if isinstance(picture, bytes):
        return picture
    return (picture if is_deep(picture) else picture.convert("RGB")).tobytes()
