"""Writes and reads shards. Where a shard ends depends on the rows alone, never on the workers."""

import hashlib
import io
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from eyesets._limits import MB
from eyesets._parallel import ordered_map, worker_count
from eyesets._schema.about import NATIVE
from eyesets._store.manifest import Format
from eyesets._types import Row

# Shards are small because streaming reads a whole file before it yields a row.
_TARGET_BYTES = 22 * MB
# `load_dataset` merges 100 one-row batches into one, which overflows on volumes.
_FEWEST_ROWS = 2
# Even a small or resized build needs enough shards for each DataLoader worker and node to get one.
_SHARDS_PER_SPLIT = 16
# This allows two shards of volumes and a small one at once, or six shards without volumes.
_BYTES_IN_FLIGHT = 350 * MB
_LEAST_WEIGHT = _BYTES_IN_FLIGHT // 6
# The writers are few because each thread keeps the memory of its last shard.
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
        is_shared_out = self.config != NATIVE
        return len(self.rows) >= _FEWEST_ROWS and (
            self.bytes + self.largest > _TARGET_BYTES
            or (is_shared_out and len(self.rows) >= math.ceil(split_size / _SHARDS_PER_SPLIT))
        )


def write_shards(
    folder: Path,
    schemas: Mapping[str, pa.Schema],
    format: Format,
    rows: Iterable[tuple[str, Mapping[str, Row]]],
    split_sizes: Mapping[str, int],
    workers: int | None,
) -> list[Written]:
    """Write the rows as shards, in a subfolder for each config. Each thread writes whole shards.

    `rows` yields each case's split, and its row for each config.
    """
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
    schemas: Mapping[str, pa.Schema],
    rows: Iterable[tuple[str, Mapping[str, Row]]],
    sizes: Mapping[str, int],
) -> Iterator[_Batch]:
    names = {config: schema.names for config, schema in schemas.items()}
    filling: dict[str, _Batch] = {}
    begun = Counter[tuple[str, str]]()
    for split, case in rows:
        for config in schemas:
            if config in filling and filling[config].split != split:
                yield filling.pop(config)
            if config not in filling:
                filling[config] = _Batch(config, split, begun[config, split])
                begun[config, split] += 1
            filling[config].add({name: case[config][name] for name in names[config]})
            if filling[config].is_full(sizes.get(split, 0)):
                yield filling.pop(config)
    yield from filling.values()


def _write(
    folder: Path, schemas: Mapping[str, pa.Schema], format: Format, batch: _Batch
) -> Written:
    name = f"{batch.split}-{batch.number:05d}.{format}"
    table = to_table(batch.rows, schemas[batch.config])
    batch.rows.clear()  # Otherwise the pictures would be in memory twice.
    with (folder / batch.config / name).open("wb") as file:
        sink = _HashingFile(file)
        write_table(table, sink, format)
        digest = sink.hash.hexdigest()
        return Written(batch.config, batch.split, name, len(table), file.tell(), digest)


def _size(value: object) -> int:
    if isinstance(value, list):
        return sum(map(len, value))
    return len(value) if isinstance(value, bytes | bytearray) else 0


class _HashingFile(io.RawIOBase):
    """Hashes the bytes as it writes them, so that the shard need not be read again."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.hash = file, hashlib.sha256()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.hash.update(data)
        return self._file.write(data)


def to_table(rows: Sequence[Row], schema: pa.Schema) -> pa.Table:
    arrays = [_array([row[field.name] for row in rows], field.type) for field in schema]
    return pa.Table.from_arrays(arrays, schema=schema)


def _array(values: list[Any], kind: pa.DataType) -> pa.Array:
    absent = pa.array([value is None for value in values], pa.bool_())
    if pa.types.is_list(kind):
        offsets = np.cumsum([0, *(len(value or ()) for value in values)], dtype=np.int32)
        items = _array([item for value in values for item in value or ()], kind.value_type)
        return pa.ListArray.from_arrays(offsets, items, type=kind, mask=absent)
    if pa.types.is_struct(kind):
        pictures = [value or b"" for value in values]
        starts = pa.array(np.cumsum([0, *map(len, pictures)]), pa.int32()).buffers()[1]
        # `pa.array` doubles its buffer as it goes, so volumes would not build in 2 GB.
        joined = np.concatenate([np.frombuffer(data, np.uint8) for data in (b"", *pictures)])
        buffers = [None, starts, pa.py_buffer(joined)]
        stored = pa.Array.from_buffers(pa.binary(), len(values), buffers)
        # The path is null, or `datasets` could replace the bytes with a local file of that name.
        parts = [stored, pa.nulls(len(values), pa.string())]
        return pa.StructArray.from_arrays(parts, fields=list(kind), mask=absent)
    return pa.array(values, kind)


def write_table(table: pa.Table, sink: Any, format: Format) -> None:
    """Write one batch or row group. With several, a script that stops streaming early can crash."""
    if format == "arrow":
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table.combine_chunks())
        return
    scalars = [field.name for field in table.schema if not pa.types.is_nested(field.type)]
    pq.write_table(
        table,
        sink,
        row_group_size=len(table),
        compression="none",  # JPEG and PNG bytes gain nothing from it.
        use_dictionary=False,
        write_statistics=scalars,  # Statistics let `filters=` skip whole files.
        write_page_index=True,
    )


def read_table(content: pa.Buffer, format: Format) -> pa.Table:
    if format == "arrow":
        table = pa.ipc.open_stream(content).read_all()
    else:
        table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
    table.validate(full=True)
    return table


def read_columns(path: Path, format: Format, names: list[str]) -> pa.Table:
    """Read only the named columns of a shard. The result does not keep the file open or mapped."""
    if format == "parquet":
        with pq.ParquetFile(path) as file:
            # Parquet takes a name such as `image.bytes` for a part of the column `image` too.
            return file.read(names, use_threads=False).select(names).replace_schema_metadata()
    with pa.memory_map(str(path)) as mapped:
        table = pa.ipc.open_stream(mapped).read_all().select(names).replace_schema_metadata()
        table.validate(full=True)
        return table.take(np.arange(len(table)))


def to_rows(table: pa.Table) -> Iterator[Row]:
    for index in range(len(table)):
        (row,) = table.slice(index, 1).to_pylist()
        yield {name: _unwrapped(value) for name, value in row.items()}


def _unwrapped(value: Any) -> Any:
    if isinstance(value, list):
        return [_unwrapped(item) for item in value]
    return (value["bytes"] or b"") if isinstance(value, dict) else value
