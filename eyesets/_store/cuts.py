"""Cuts a build's cases into shards before their rows are made, so that each shard is one task."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Generic, NamedTuple, Self, TypeVar

import xxhash

from eyesets._limits import MB
from eyesets._store.manifest import Resize

T = TypeVar("T")

# Shards are small if they can be, because streaming reads a whole file before it yields a row.
# A large build has larger ones, because a process can map only about 65,000 files.
_SHARD_BYTES = tuple(22 * MB * 2**doublings for doublings in range(6))
_MOST_FULL_SHARDS = 5000
_MOST_ROWS = 5000
# Even a small or resized build needs enough shards for each DataLoader worker and node to get one.
_SHARDS_PER_SPLIT = 15


class Sized(NamedTuple, Generic[T]):
    """A case with the expected size of its row."""

    case: T
    split: str
    id: str
    bytes: int
    volume: str | None = None
    """The id of a B-scan's volume. Its file is decoded whole, so one task makes all its rows."""


def resized_bytes(size: int) -> int:
    return size**2 // 2


def expected_bytes(photograph: int, volume: int, how: Resize | None) -> int:
    """Return the rough size of a row, given that of its photograph and of its stored volume."""
    return (resized_bytes(how.size) if how else photograph) + volume


@dataclass(frozen=True)
class Cuts:
    most_bytes: int
    split_sizes: Counter[str]

    @classmethod
    def of(cls, cases: Iterable[Sized[T]]) -> Self:
        total, split_sizes = 0, Counter[str]()
        for case in cases:
            total += case.bytes
            split_sizes[case.split] += 1
        enough = (most for most in _SHARD_BYTES if total <= most * _MOST_FULL_SHARDS)
        return cls(next(enough, _SHARD_BYTES[-1]), split_sizes)

    def parts(self, cases: Iterable[Sized[T]]) -> Iterator[list[Sized[T]]]:
        """Yield the cases of each task. They usually make one shard of each config."""
        for split, of_split in groupby(cases, lambda case: case.split):
            cutter = _Cutter[T](self.most_bytes, self._most_rows(split))
            for _, whole in groupby(of_split, lambda case: case.volume or (case.id,)):
                yield from cutter.add(list(whole))
            yield from cutter.rest()

    def shards(self, split: str, rows: Sequence[T], size: int) -> Iterator[Sequence[T]]:
        """Yield a task's rows whole, unless they are a large volume or far larger than expected."""
        needed = max(-(-len(rows) // self._most_rows(split)), size // self.most_bytes)
        count = max(min(needed, len(rows) // 2), 1)
        ends = (len(rows) * number // count for number in range(count + 1))
        return (rows[start:end] for start, end in pairwise(ends) if rows)

    def _most_rows(self, split: str) -> int:
        return min(max(self.split_sizes[split] // _SHARDS_PER_SPLIT, 3), _MOST_ROWS)


def task_bytes(cuts: Cuts, largest: int) -> int:
    """Return the memory for a shard's rows and its table, given the size of the largest case."""
    return 2 * max(cuts.most_bytes, 2 * largest)


@dataclass
class _Cutter(Generic[T]):
    """Cuts the cases of one split, so that a new or withdrawn case changes few shards.

    Of the cases at which a shard may end, it ends at the one whose id has the lowest hash. Another
    case rarely changes that choice, whereas it would move every later cut of equal shards.
    """

    most_bytes: int
    most_rows: int
    _waiting: list[tuple[int, list[Sized[T]]]] = field(default_factory=list)
    """Each volume or single case that is in no shard yet, with the hash of its id."""
    _bytes: int = 0
    _rows: int = 0
    _last_rows: int = 0

    def add(self, whole: list[Sized[T]]) -> Iterator[list[Sized[T]]]:
        self._waiting.append(
            (xxhash.xxh3_64_intdigest(whole[0].id.encode(errors="replace")), whole)
        )
        self._bytes += (size := sum(case.bytes for case in whole))
        self._rows += len(whole)
        while self._rows >= self.most_rows or (
            self._rows > 1 and self._bytes + size > self.most_bytes
        ):
            count = len(self._waiting)
            # A row stands alone only if two fill a shard, and never twice in succession, because
            # `load_dataset` merges successive one-row batches, which overflows on volumes.
            may_be_alone = self._waiting[0][1][1:] or (count == 2 and self._last_rows != 1)
            ends = range(max(count // 4, 1 if may_be_alone else 2), count + 1)
            yield self._take(min(ends, key=lambda end: self._waiting[end - 1][0]))

    def rest(self) -> Iterator[list[Sized[T]]]:
        if self._waiting:
            yield self._take(len(self._waiting))

    def _take(self, count: int) -> list[Sized[T]]:
        taken = [case for _, whole in self._waiting[:count] for case in whole]
        del self._waiting[:count]
        self._bytes -= sum(case.bytes for case in taken)
        self._rows -= len(taken)
        self._last_rows = len(taken)
        return taken
