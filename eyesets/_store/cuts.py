"""Cuts rows into shards."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import xxhash

from eyesets._limits import MB

T = TypeVar("T")

# Shards are small because streaming reads a whole file before it yields a row.
_MOST_BYTES = 22 * MB
# Even a small or resized build needs enough shards for each DataLoader worker and node to get one.
_SHARDS_PER_SPLIT = 15


@dataclass
class Cutter(Generic[T]):
    """Cuts the rows of one split into shards, so that a new or withdrawn case changes few of them.

    Of the rows at which a shard may end, it ends at the one whose id has the lowest hash. Another
    case rarely changes that choice, whereas it would move every later cut of equal shards.
    """

    split_size: int
    _waiting: list[tuple[int, int, T]] = field(default_factory=list)
    """The hash of the id, the size and the item of each row that is in no shard yet."""
    _bytes: int = 0
    _last_count: int = 0

    def add(self, item: T, id: str, size: int) -> Iterator[list[T]]:
        """Take the next row, and yield the shards that it completes."""
        self._waiting.append((xxhash.xxh3_64_intdigest(id.encode(errors="replace")), size, item))
        self._bytes += size
        while self._is_full(size):
            count = len(self._waiting)
            # A row stands alone only if two fill a shard, and never twice in succession, because
            # `load_dataset` merges successive one-row batches, which overflows on volumes.
            fewest = 1 if count == 2 and self._last_count != 1 else max(count // 4, 2)
            ends = range(fewest, count + 1)
            yield self._take(min(ends, key=lambda end: self._waiting[end - 1][0]))

    def rest(self) -> Iterator[list[T]]:
        if self._waiting:
            yield self._take(len(self._waiting))

    def _is_full(self, next_size: int) -> bool:
        count, share = len(self._waiting), self.split_size // _SHARDS_PER_SPLIT
        return (count > 1 and self._bytes + next_size > _MOST_BYTES) or count >= max(share, 3)

    def _take(self, count: int) -> list[T]:
        taken, self._waiting = self._waiting[:count], self._waiting[count:]
        self._bytes -= sum(size for _, size, _ in taken)
        self._last_count = count
        return [item for _, _, item in taken]
