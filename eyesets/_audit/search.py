"""Compares every signature with every other, a block at a time, so that memory stays flat."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from eyesets._audit.findings import MOST_PAIRS, NearDuplicate
from eyesets._audit.signature import (
    NEAR_COPY,
    Patterns,
    Signature,
    is_second_photograph,
    signature,
    similarities,
)
from eyesets._console import log, progress
from eyesets._errors import EyesetsError, refusal
from eyesets._parallel import ordered_map
from eyesets._pictures.decode import decoding
from eyesets._pictures.files import PICTURE_FORMATS, opened
from eyesets._pictures.orientation import Turn
from eyesets._sources.kinds import PICTURE_ENDING
from eyesets._sources.member import Member
from eyesets._sources.walk import Interest, Sources
from eyesets._store.folder import Folder
from eyesets._store.manifest import MANIFEST
from eyesets._text import counted, listing, printable
from eyesets._types import Modality, Row, Size

_BLOCK = 1024


@dataclass
class Search:
    """The search for copies. A case's place is its index in `ids`."""

    file: IO[bytes]
    """A temporary file that holds the patterns, so that memory does not grow with them."""
    modality: Modality
    ids: list[str] = field(default_factory=list)
    pairs: list[NearDuplicate] = field(default_factory=list)
    pair_count: int = 0
    mirrored: set[int] = field(default_factory=set)
    retaken: set[int] = field(default_factory=set)
    """The places of cases that probably have a second photograph in this build."""
    in_other: set[int] = field(default_factory=set)
    """The places of cases that have a copy in the other collection."""
    other_count: int = 0
    _sizes: list[Size] = field(default_factory=list)
    _photographs: list[int] = field(default_factory=list)
    _volumes: list[int] = field(default_factory=list)
    _first_with_key: dict[str, int] = field(default_factory=dict)
    _first_in_volume: dict[str, int] = field(default_factory=dict)
    _length: int = 0

    def add(self, id: str, key: str, volume: str | None, signature: Signature) -> None:
        place, self._length = len(self.ids), len(signature.pattern)
        self._photographs.append(self._first_with_key.setdefault(key, place))
        self._volumes.append(self._first_in_volume.setdefault(volume, place) if volume else place)
        self.ids.append(id)
        self._sizes.append(signature.size)
        self.file.seek(0, io.SEEK_END)
        self.file.write(signature.pattern.astype(np.float16).tobytes())

    def links(self) -> Iterator[list[int]]:
        """Yield lists of the places of cases that match, and record each pair of near-copies."""
        yield from (
            [first, place] for place, first in enumerate(self._photographs) if first != place
        )
        # Identical files are linked already, and the B-scans of one volume are only neighbours.
        kin, starts = np.array([self._photographs, self._volumes]), range(0, len(self.ids), _BLOCK)
        for start in progress(starts, "Comparing", len(starts), "block"):
            ours = self._block(start)
            for other in range(start, len(self.ids), _BLOCK):
                scores, mirrored = similarities(ours, self._block(other))
                is_kin = (
                    kin[:, start : start + _BLOCK, None] == kin[:, None, other : other + _BLOCK]
                )
                is_match = scores >= NEAR_COPY[self.modality]
                found = np.triu(is_match & ~is_kin.any(axis=0), 1 + start - other)
                for row in np.flatnonzero(found.any(axis=1)).tolist():
                    columns = np.flatnonzero(found[row]).tolist()
                    matches = [(self.ids[other + n], self._sizes[other + n]) for n in columns]
                    self._note(start + row, matches, scores[row, columns], mirrored[row, columns])
                    yield [start + row, *(other + column for column in columns)]

    def compare_with(self, others: Iterable[tuple[str, Signature]]) -> None:
        pictures = iter(others)
        while batch := list(islice(pictures, _BLOCK)):
            self.other_count += len(batch)
            theirs = np.stack([signature.pattern for _, signature in batch])
            for start in range(0, len(self.ids), _BLOCK):
                scores, mirrored = similarities(self._block(start), theirs)
                is_match = scores >= NEAR_COPY[self.modality]
                for row in np.flatnonzero(is_match.any(axis=1)).tolist():
                    columns = np.flatnonzero(is_match[row]).tolist()
                    matches = [(batch[n][0], batch[n][1].size) for n in columns]
                    found = scores[row, columns], mirrored[row, columns]
                    self._note(start + row, matches, *found, against=True)

    def _note(
        self,
        place: int,
        matches: Sequence[tuple[str, Size]],
        scores: Iterable[float],
        mirrored: Iterable[object],
        *,
        against: bool = False,
    ) -> None:
        self.pair_count += len(matches)
        for (name, size), score, flipped in zip(matches, scores, mirrored, strict=True):
            could_be = self.modality == "fundus" and not flipped
            is_second = could_be and is_second_photograph(float(score), self._sizes[place], size)
            if against:
                self.in_other.add(place)
            elif flipped or is_second:
                (self.mirrored if flipped else self.retaken).add(place)
            if len(self.pairs) < MOST_PAIRS:
                ids, similarity = [self.ids[place], name], round(float(score), 3)
                self.pairs.append(NearDuplicate(ids, similarity, against, bool(flipped), is_second))

    def _block(self, start: int) -> Patterns:
        size = self._length * np.dtype(np.float16).itemsize
        self.file.seek(start * size)
        stored = np.frombuffer(self.file.read(_BLOCK * size), np.float16)
        return stored.reshape(-1, self._length).astype(np.float32)


def other_signatures(path: Path, modality: Modality) -> Iterator[tuple[str, Signature]]:
    """Yield the name and signature of each picture in a build, a folder or an archive."""
    if _is_built(path):
        built = Folder(path)
        columns = built.about.columns_of()

        def of_row(_: str, row: Row) -> tuple[str, Signature]:
            with decoding(row[columns.id]):
                return row[columns.id], signature(row[columns.photograph], modality)

        yield from built.map_rows(of_row, "Comparing")
        return
    with Sources([path], Interest(reads=_is_picture, knows=_is_picture)) as sources:
        pictures = [member for member in sources.members if _is_picture(member.key)]
        unreadable = []
        results = progress(
            ordered_map(partial(_signature_of, modality), pictures),
            "Comparing",
            len(pictures),
            "picture",
        )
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
