"""Writes and reads shards."""

import hashlib
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from eyesets._limits import MB
from eyesets._store.manifest import Format
from eyesets._types import Row

# Larger writes can cost the kernel three times as much, most of all in a virtual machine.
_BYTES_A_WRITE = MB


def picture_bytes(value: object) -> int:
    if isinstance(value, list):
        return sum(map(len, value))
    return len(value) if isinstance(value, bytes | bytearray) else 0


def write_shard(
    path: Path, rows: Sequence[Row], schema: pa.Schema, format: Format
) -> tuple[int, str]:
    """Write the rows to a file, and return its size and its SHA-256."""
    with path.open("wb") as file:
        write_table(to_table(rows, schema), sink := _HashingFile(file), format)
        return file.tell(), sink.hash.hexdigest()


class _HashingFile(io.RawIOBase):
    """Hashes the bytes as it writes them, so that the shard need not be read again."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.hash = file, hashlib.sha256()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        whole = memoryview(data)
        for start in range(0, len(whole), _BYTES_A_WRITE):
            self.hash.update(piece := whole[start : start + _BYTES_A_WRITE])
            self._file.write(piece)
        return len(whole)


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


def to_rows(table: pa.Table, numbers: Iterable[int] | None = None) -> Iterator[Row]:
    for index in range(len(table)) if numbers is None else numbers:
        (row,) = table.slice(index, 1).to_pylist()
        yield {name: _unwrapped(value) for name, value in row.items()}


def _unwrapped(value: Any) -> Any:
    if isinstance(value, list):
        return [_unwrapped(item) for item in value]
    return (value["bytes"] or b"") if isinstance(value, dict) else value
