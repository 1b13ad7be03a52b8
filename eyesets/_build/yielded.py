"""Takes the rows that a builder yields, which a subclass may have changed in any way."""

from collections.abc import Iterator
from typing import Any

import datasets

from eyesets._errors import UsageError
from eyesets._schema.columns import Columns, Row
from eyesets._schema.features import value_faults
from eyesets._schema.splits import SPLITS


def yielded_rows(builder: Any) -> Iterator[tuple[str, Row]]:
    name, columns, ids = type(builder).__name__, builder.COLUMNS, set()
    generators = {str(g.name): g for g in builder._split_generators(datasets.DownloadManager())}
    if strange := generators.keys() - set(SPLITS):
        raise UsageError(
            f"{name} has the split {min(strange)}, which is none of {', '.join(SPLITS)}."
        )
    for split in sorted(generators, key=SPLITS.index):
        for _, row in builder._generate_examples(**generators[split].gen_kwargs):
            faults = list(value_faults(row, columns))
            if row.get(columns.id) in ids:
                faults.append("its id is used twice")
            if faults:
                raise UsageError(
                    f"{name}'s row for {row.get(columns.id)} is wrong: {'; '.join(faults)}."
                )
            ids.add(row[columns.id])
            yield split, _with_bytes(row, columns)
    if not ids:
        raise UsageError(f"{name} yields no row.")


def _with_bytes(row: Row, columns: Columns) -> Row:
    pictures: Row = {name: _file(row[name]) for name in (columns.photograph, *columns.masks)}
    if columns.volume and row[columns.volume]:
        pictures[columns.volume] = [_file(scan) for scan in row[columns.volume]]
    return row | pictures


def _file(picture: Any) -> Any:
    """The bytes of any value that the `Image` feature takes."""
    if picture is None or isinstance(picture, bytes | bytearray):
        return picture
    stored = datasets.Image().encode_example(picture)
    if stored["bytes"] is not None:
        return stored["bytes"]
    with open(stored["path"], "rb") as file:  # noqa: PTH123
        return file.read()
