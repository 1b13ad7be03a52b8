"""The one shard writer. Where a shard ends depends on the rows alone, never on the workers."""

import hashlib
import io
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from eyesets._folder.arrow import to_table, write_table
from eyesets._folder.manifest import Format
from eyesets._limits import MB
from eyesets._parallel import ordered_map, worker_count
from eyesets._schema.columns import Row

# Streaming reads a whole file before it yields a row.
_TARGET_BYTES = 22 * MB
# `load_dataset` merges 100 one-row batches into one, which overflows on volumes.
_FEWEST_ROWS = 2
# So that DataLoader workers and nodes each get some, even of a small or resized build.
_SHARDS_PER_SPLIT = 16
# Two shards of volumes, or six of any other kind.
_BYTES_IN_FLIGHT = 280 * MB
_LEAST_WEIGHT = _BYTES_IN_FLIGHT // 6
# Each thread holds on to the memory of its last shard.
_MOST_WRITERS = 4


@dataclass(frozen=True)
class Written:
    config: str
    split: str
    name: str
    rows: int
    bytes: int
    sha256: str


@dataclass
class _Batch:
    config: str
    split: str
    number: int
    rows: list[Row] = field(default_factory=list)
    bytes: int = 0
    largest: int = 0

    def add(self, row: Row) -> None:
        size = sum(map(_size, row.values()))
        self.rows.append(row)
        self.bytes, self.largest = self.bytes + size, max(self.largest, size)

    def is_full(self, split_size: int) -> bool:
        return len(self.rows) >= _FEWEST_ROWS and (
            self.bytes + self.largest > _TARGET_BYTES
            or len(self.rows) >= math.ceil(split_size / _SHARDS_PER_SPLIT)
        )


def write_shards(
    folder: Path,
    schemas: Mapping[str, pa.Schema],
    format: Format,
    rows: Iterable[tuple[str, Row]],
    split_sizes: Mapping[str, int],
    workers: int | None,
) -> list[Written]:
    """Each worker assembles, hashes and writes whole shards, in a subfolder for each config."""
    for config in schemas:
        (folder / config).mkdir()
    batches = _batches(schemas, rows, split_sizes)
    write = partial(_write, folder, schemas, format)
    writers = min(worker_count(workers), _MOST_WRITERS)
    written = ordered_map(
        write, batches, writers, lambda batch: max(batch.bytes, _LEAST_WEIGHT), _BYTES_IN_FLIGHT
    )
    return sorted(written, key=lambda shard: list(schemas).index(shard.config))


def _batches(
    schemas: Mapping[str, pa.Schema], rows: Iterable[tuple[str, Row]], sizes: Mapping[str, int]
) -> Iterator[_Batch]:
    names = {config: schema.names for config, schema in schemas.items()}
    filling: dict[str, _Batch] = {}
    begun = Counter[tuple[str, str]]()
    for split, row in rows:
        for config in schemas:
            if config in filling and filling[config].split != split:
                yield filling.pop(config)
            if config not in filling:
                filling[config] = _Batch(config, split, begun[config, split])
                begun[config, split] += 1
            filling[config].add({name: row[name] for name in names[config]})
            if filling[config].is_full(sizes.get(split, 0)):
                yield filling.pop(config)
    yield from filling.values()


def _write(
    folder: Path, schemas: Mapping[str, pa.Schema], format: Format, batch: _Batch
) -> Written:
    table = to_table(batch.rows, schemas[batch.config])
    batch.rows.clear()  # Or their pictures would be held twice.
    name = f"{batch.split}-{batch.number:05d}.{format}"
    with (folder / batch.config / name).open("wb") as file:
        sink = _HashingSink(file)
        write_table(table, sink, format)
        return Written(batch.config, batch.split, name, len(table), file.tell(), sink.sha256())


def _size(value: object) -> int:
    if isinstance(value, list):
        return sum(map(len, value))
    return len(value) if isinstance(value, bytes | bytearray) else 0


class _HashingSink(io.RawIOBase):
    """Hashes what passes through, so that nothing is read back."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._hash = file, hashlib.sha256()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._hash.update(data)
        return self._file.write(data)

    def sha256(self) -> str:
        return self._hash.hexdigest()
