"""The one shard writer. Where a shard ends depends on the rows alone, never on the workers."""

import hashlib
import io
import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from eyesets._folder.arrow import to_table, write_table
from eyesets._folder.manifest import Format
from eyesets._limits import MB
from eyesets._schema.columns import Columns, Row
from eyesets._schema.features import features_of

# Streaming reads a whole file before it yields a row.
_TARGET_BYTES = 22 * MB
# `load_dataset` merges 100 one-row batches into one, which overflows on volumes.
_FEWEST_ROWS = 2
# So that DataLoader workers and nodes each get some, even of a small or resized build.
_SHARDS_PER_SPLIT = 16


@dataclass(frozen=True)
class Written:
    split: str
    name: str
    rows: int
    bytes: int
    sha256: str


class ShardWriter:
    def __init__(
        self, folder: Path, columns: Columns, format: Format, split_sizes: Mapping[str, int]
    ) -> None:
        folder.mkdir(parents=True)
        self.written: list[Written] = []
        self._folder, self._format, self._split_sizes = folder, format, split_sizes
        self._schema = features_of(columns).arrow_schema
        self._split = ""
        self._rows: list[Row] = []
        self._bytes = self._largest = 0

    def add(self, split: str, row: Row) -> None:
        if split != self._split:
            self.flush()
            self._split = split
        self._rows.append({name: row[name] for name in self._schema.names})
        size = sum(map(_size, self._rows[-1].values()))
        self._bytes, self._largest = self._bytes + size, max(self._largest, size)
        if len(self._rows) >= _FEWEST_ROWS and (
            self._bytes + self._largest > _TARGET_BYTES
            or len(self._rows) >= math.ceil(self._split_sizes.get(split, 0) / _SHARDS_PER_SPLIT)
        ):
            self.flush()

    def flush(self) -> None:
        if not self._rows:
            return
        table = to_table(self._rows, self._schema)
        self._rows, self._bytes, self._largest = [], 0, 0
        number = sum(shard.split == self._split for shard in self.written)
        name = f"{self._split}-{number:05d}.{self._format}"
        with (self._folder / name).open("wb") as file, ThreadPoolExecutor(1) as helper:
            sink = _HashingSink(file, helper)
            write_table(table, sink, self._format)
            self.written.append(Written(self._split, name, len(table), file.tell(), sink.sha256()))


def _size(value: object) -> int:
    if isinstance(value, list):
        return sum(map(_size, value))
    return len(value) if isinstance(value, bytes | bytearray) else 0


class _HashingSink(io.RawIOBase):
    """Hashes each large piece while a helper writes it, so nothing is read back."""

    def __init__(self, file: IO[bytes], helper: ThreadPoolExecutor) -> None:
        self._file, self._helper, self._hash = file, helper, hashlib.sha256()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if len(data) < MB:
            self._hash.update(data)
            return self._file.write(data)
        writing = self._helper.submit(self._file.write, data)
        self._hash.update(data)
        return writing.result()

    def sha256(self) -> str:
        return self._hash.hexdigest()
