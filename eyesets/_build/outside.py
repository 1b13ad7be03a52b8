"""Takes the rows of a builder from outside the project, which may override any method.

These rows are never reused, since the builder's code may have changed.
"""

from collections.abc import Iterator
from typing import Any

import datasets

from eyesets._build.make import made_from
from eyesets._columns.features import value_faults
from eyesets._columns.schema import Schema
from eyesets._errors import UsageError
from eyesets._parallel import ordered_map
from eyesets._schema.about import About
from eyesets._schema.splits import SPLITS
from eyesets._store.manifest import Resize
from eyesets._store.reuse import Made
from eyesets._types import Row


def outside_rows(builder: Any, about: About, how: Resize | None, workers: int) -> Iterator[Made]:
    weight, rows = about.columns_of().volume_bytes, _yielded_rows(builder)
    return ordered_map(lambda i: made_from(*i, about, how), rows, workers, lambda i: weight(i[1]))


def _yielded_rows(builder: Any) -> Iterator[tuple[str, Row]]:
    """Yield each split's name with each of its rows, through the methods that `datasets` calls.

    The rows are checked again, because a subclass may have overridden those methods.
    """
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


def _with_bytes(row: Row, columns: Schema) -> Row:
    pictures: Row = {name: _file(row[name]) for name in (columns.photograph, *columns.masks)}
    if columns.volume and row[columns.volume]:
        pictures[columns.volume] = [_file(scan) for scan in row[columns.volume]]
    return row | pictures


def _file(picture: Any) -> Any:
    """Return the file's bytes for any value that the `Image` feature accepts."""
    if picture is None or isinstance(picture, bytes | bytearray):
        return picture
    stored = datasets.Image().encode_example(picture)
    if stored["bytes"] is not None:
        return stored["bytes"]
    with open(stored["path"], "rb") as file:  # noqa: PTH123
        return file.read()
