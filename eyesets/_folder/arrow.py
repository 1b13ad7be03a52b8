"""Rows to Arrow tables to the bytes of a shard, and back."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from eyesets._folder.manifest import Format
from eyesets._schema.columns import Row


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
        # With no path, `datasets` cannot swap the bytes for a file of the working directory.
        parts = [_binary([value or b"" for value in values]), pa.nulls(len(values), pa.string())]
        return pa.StructArray.from_arrays(parts, fields=list(kind), mask=absent)
    return pa.array(values, kind)


def _binary(values: list[bytes]) -> pa.Array:
    """Unlike `pa.array`, this copies once and without the GIL: a tenth of GAMMA's build time."""
    offsets = np.cumsum([0, *map(len, values)])
    data = pa.allocate_buffer(int(offsets[-1]))
    if values:
        np.concatenate(
            [np.frombuffer(v, np.uint8) for v in values], out=np.frombuffer(data, np.uint8)
        )
    starts = pa.array(offsets, pa.int32()).buffers()[1]
    return pa.Array.from_buffers(pa.binary(), len(values), [None, starts, data])


def write_table(table: pa.Table, sink: Any, format: Format) -> None:
    """One batch or row group a file: with several, a script that stops streaming can abort."""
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
        write_statistics=scalars,  # These let `filters=` pass over whole files.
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
    """Touches no other column's bytes, and keeps no hold on the file."""
    if format == "parquet":
        with pq.ParquetFile(path) as file:
            return file.read(names, use_threads=False).replace_schema_metadata()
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
