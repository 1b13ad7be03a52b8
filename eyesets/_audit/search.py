"""Finds the pairs of signatures that match, a block at a time, so that memory stays flat."""

import io
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, combinations_with_replacement, groupby, islice, pairwise
from operator import itemgetter
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eyesets._audit.findings import MOST_PAIRS, NearDuplicate
from eyesets._audit.signature import (
    NEAR_COPY,
    Signature,
    is_second_photograph,
    similarities,
)
from eyesets._audit.sketch import Places, Sketches, candidates, sketches_of
from eyesets._console import progress
from eyesets._parallel import ordered_map
from eyesets._types import Modality, Size

_BLOCK = 1024
# Copies come in clusters, so a few rows are compared at once with all the candidates of any.
_ROWS_AT_ONCE = 16


class Spilled:
    """An array that lies in a temporary file. Several threads may read it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, threading.Lock()
        self._row: np.dtype[Any] = np.dtype(np.uint8)

    def extend(self, rows: NDArray[Any]) -> None:
        self._row = np.dtype((rows.dtype, rows.shape[1:]))
        self._file.seek(0, io.SEEK_END)
        self._file.write(rows.tobytes())

    def block(self, start: int) -> NDArray[Any]:
        return np.frombuffer(self._read(start, _BLOCK), self._row)

    def take(self, places: Places) -> NDArray[Any]:
        return np.frombuffer(b"".join(self._read(place, 1) for place in places.tolist()), self._row)

    def _read(self, start: int, count: int) -> bytes:
        with self._lock:
            self._file.seek(start * self._row.itemsize)
            return self._file.read(count * self._row.itemsize)


class _Matches(NamedTuple):
    """The matches of one case."""

    place: int
    others: Sequence[int]
    scores: Sequence[float]
    mirrored: Sequence[bool]


@dataclass
class Search:
    """The search for copies. A case's place is its index in `ids`."""

    patterns: Spilled
    sketches: Spilled
    modality: Modality
    threads: int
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

    def add(self, id: str, key: str, volume: str | None, signature: Signature) -> None:
        place = len(self.ids)
        self._photographs.append(self._first_with_key.setdefault(key, place))
        self._volumes.append(self._first_in_volume.setdefault(volume, place) if volume else place)
        self.ids.append(id)
        self._sizes.append(signature.size)
        self.patterns.extend(signature.pattern[None])

    def links(self) -> Iterator[list[int]]:
        """Yield lists of the places of cases that match, and record each pair of near-copies."""
        yield from (
            [first, place] for place, first in enumerate(self._photographs) if first != place
        )
        kin, starts = np.array([self._photographs, self._volumes]), range(0, len(self.ids), _BLOCK)
        for block in ordered_map(
            lambda n: sketches_of(self.patterns.block(n)), starts, self.threads
        ):
            self.sketches.extend(block)

        def between(blocks: tuple[int, ...]) -> list[_Matches]:
            rows, columns = self._candidates(blocks[0], self.sketches.block(blocks[1]))
            columns += blocks[1]
            # Identical files are linked already, and the B-scans of one volume are only neighbours.
            is_new = (rows < columns) & (kin[:, rows] != kin[:, columns]).all(axis=0)
            return self._matches(rows[is_new], columns[is_new], self.patterns.take)

        found = ordered_map(between, combinations_with_replacement(starts, 2), self.threads)
        for matches in progress(found, "Comparing", len(starts) * (len(starts) + 1) // 2, "block"):
            for match in matches:
                self._note(match, [(self.ids[n], self._sizes[n]) for n in match.others])
                yield [match.place, *match.others]

    def compare_with(self, others: Iterable[tuple[str, Signature]]) -> None:
        """Record the matches with another collection. `links` must have been read to its end."""
        pictures, starts = iter(others), range(0, len(self.ids), _BLOCK)
        while batch := list(islice(pictures, _BLOCK)):
            self.other_count += len(batch)
            theirs = np.stack([signature.pattern for _, signature in batch])
            within = partial(self._matches_among, theirs, sketches_of(theirs))
            for match in chain.from_iterable(ordered_map(within, starts, self.threads)):
                named = [(batch[n][0], batch[n][1].size) for n in match.others]
                self._note(match, named, against=True)

    def _matches_among(
        self, patterns: NDArray[Any], sketches: Sketches, start: int
    ) -> list[_Matches]:
        return self._matches(*self._candidates(start, sketches), patterns.__getitem__)

    def _candidates(self, start: int, others: Sketches) -> tuple[Places, Places]:
        rows, columns = candidates(self.sketches.block(start), others, NEAR_COPY[self.modality])
        return rows + start, columns

    def _matches(
        self, rows: Places, columns: Places, patterns_at: Callable[[Places], NDArray[Any]]
    ) -> list[_Matches]:
        """Compare the candidates exactly. They are in the order of `rows`."""
        found: list[tuple[int, int, float, bool]] = []
        firsts = np.flatnonzero(np.diff(rows, prepend=-1))[::_ROWS_AT_ONCE]
        for some in (slice(*ends) for ends in pairwise([*firsts, len(rows)])):
            ours, row = np.unique(rows[some], return_inverse=True)
            theirs, column = np.unique(columns[some], return_inverse=True)
            scores, signed = similarities(self.patterns.take(ours), patterns_at(theirs))
            facts = rows[some], columns[some], scores[row, column], signed[row, column] < 0
            is_match = scores[row, column] >= NEAR_COPY[self.modality]
            found += zip(*(each[is_match].tolist() for each in facts), strict=True)
        by_row = (zip(*pairs, strict=True) for _, pairs in groupby(found, itemgetter(0)))
        return [_Matches(places[0], *rest) for places, *rest in by_row]

    def _note(
        self, match: _Matches, others: Sequence[tuple[str, Size]], *, against: bool = False
    ) -> None:
        self.pair_count += len(others)
        place = match.place
        for (name, size), score, flipped in zip(others, match.scores, match.mirrored, strict=True):
            could_be = self.modality == "fundus" and not flipped
            is_second = could_be and is_second_photograph(score, self._sizes[place], size)
            if against:
                self.in_other.add(place)
            elif flipped or is_second:
                (self.mirrored if flipped else self.retaken).add(place)
            if len(self.pairs) < MOST_PAIRS:
                ids, similarity = [self.ids[place], name], round(score, 3)
                self.pairs.append(NearDuplicate(ids, similarity, against, flipped, is_second))
