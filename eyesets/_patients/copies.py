"""Hashes pictures so that identical ones are found, whatever their files' format and metadata."""

from collections.abc import Sequence
from contextlib import suppress

import xxhash
from PIL import Image

from eyesets._errors import EyesetsError
from eyesets._patients.stand_ins import Key
from eyesets._pictures.depth import is_deep
from eyesets._pictures.dicom import picture_in
from eyesets._pictures.files import PICTURE_FORMATS, is_blank, opened
from eyesets._pictures.strip import strip_jpeg
from eyesets._plan.plan import PlannedCase
from eyesets._sources.kinds import is_dicom
from eyesets._sources.member import Member
from eyesets._store.hashes import hash_of, software
from eyesets._store.reuse import Copies
from eyesets._volumes.frames import Frame, decoded, hash_files


class CopyFinder:
    """Hashes the pictures of each case, unless an earlier build has recorded them for its files."""

    def __init__(self, earlier: Copies) -> None:
        self._earlier, self._software, self._found = earlier, software(), dict[str, list[str]]()
        # Whether the earlier build had stand-ins, and so a secret, is not known here.
        self._secrets: list[str | None] = [None]
        with suppress(EyesetsError):
            self._secrets += [key.for_records] if earlier and (key := Key.saved()) else []

    def keys_of(self, cases: Sequence[PlannedCase]) -> list[str]:
        files = [copies[0] for case in cases for copies in (case.photographs, *case.scans)]
        keys = self._recorded(files) or _picture_keys(files)
        if keys:
            self._found[hash_of(self._software, files)] = keys
        return keys

    def to_record(self, secret: str | None) -> Copies:
        return dict(sorted((hash_of(secret, name), keys) for name, keys in self._found.items()))

    def _recorded(self, files: Sequence[Member]) -> list[str] | None:
        if not self._earlier:
            return None
        hash_files(files)
        names = (hash_of(secret, hash_of(self._software, files)) for secret in self._secrets)
        return next(filter(None, map(self._earlier.get, names)), None)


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
