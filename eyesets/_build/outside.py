"""Takes the rows of a builder that overrides the methods through which `datasets` gets them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import datasets

from eyesets._build.base import FundusBuilder
from eyesets._build.make import made_from
from eyesets._columns.features import value_faults
from eyesets._columns.names import VOLUME_ID
from eyesets._columns.schema import Schema
from eyesets._errors import UsageError
from eyesets._parallel import ordered_map
from eyesets._schema.about import About
from eyesets._schema.splits import SPLITS
from eyesets._store.cuts import Cuts, Sized
from eyesets._store.manifest import Resize
from eyesets._store.shelf import Made, Shelf
from eyesets._types import Row
from eyesets._write import Part

_ROW_METHODS = "_split_generators", "_generate_examples", "checked_rows", "found_splits"


def yields_its_own_rows(kind: type[FundusBuilder]) -> bool:
    return any(getattr(kind, name) is not getattr(FundusBuilder, name) for name in _ROW_METHODS)


def outside_parts(
    builder: Any, about: About, how: Resize | None, cuts: Cuts, workers: int
) -> Iterator[Part]:
    weight, rows = about.columns_of().volume_bytes, _yielded_rows(builder)
    made = ordered_map(lambda i: made_from(*i, about, how), rows, workers, lambda i: weight(i[1]))
    for sized in cuts.parts(Sized(m, m.split, m.id, m.bytes, m.row.get(VOLUME_ID)) for m in made):
        cases = [each.case for each in sized]
        places, held = [(m.split, m.id) for m in cases], sum(each.bytes for each in sized)
        yield Part(places, partial(_as_they_are, cases), held=held)


def _as_they_are(cases: list[Made], _: Shelf) -> tuple[list[Made], None]:
    return cases, None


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
