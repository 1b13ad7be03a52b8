"""Turns declared columns into `datasets` features, and checks that values fit them."""

from collections.abc import Iterable, Iterator
from functools import cache
from numbers import Integral

import datasets
import pyarrow as pa

from eyesets._columns.column import Column
from eyesets._columns.kinds import kind_of
from eyesets._columns.schema import Schema
from eyesets._types import Row

_PLAIN_TYPES = {"string": str, "bool": bool, "float32": float, "float64": float}
_INTEGER_LIMITS = {"int8": 2**7, "int16": 2**15, "int32": 2**31, "int64": 2**63, "class": 2**63}


def features_of(columns: Iterable[Column]) -> datasets.Features:
    return datasets.Features({c.name: kind_of(c).feature(c) for c in columns})


def value_faults(row: Row, columns: Schema) -> Iterator[str]:
    """Yield a phrase for each way in which the row does not fit its columns.

    Unchecked, `datasets` would store a missing column as null, 1.9 as 1 and "False" as True.
    """
    names = {column.name for column in columns}
    yield from (f"`{name}` is not a column of the schema" for name in row if name not in names)
    for column in columns:
        if column.name not in row:
            yield f"`{column.name}` is missing"
        elif (value := row[column.name]) is None:
            if not column.nullable:
                yield f"`{column.name}` is None, but the column is not nullable"
        elif not column.is_picture and not fits(value, column):
            why = f" (its classes are 0 to {len(column.classes) - 1})" if column.classes else ""
            yield f"`{column.name}` is {value!r}, which this {column.dtype} column cannot hold{why}"


def as_stored(row: Row, columns: Schema) -> Row:
    """Return the row as a shard would give it back, such as with floats rounded to 32 bits."""
    return row | {
        column.name: pa.scalar(value, _arrow_type(column)).as_py()
        for column in columns
        if not (column.is_picture or (value := row[column.name]) is None)
        and (column.dtype == "float32" or not _plainly_fits(value, column))
    }


def fits(value: object, column: Column) -> bool:
    if _plainly_fits(value, column):
        return True
    kind = _arrow_type(column)
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if (pa.types.is_integer(kind) and not is_whole) or (
        column.classes and value not in range(len(column.classes))
    ):
        return False
    try:
        pa.scalar(value, kind)
    except (pa.ArrowException, TypeError, OverflowError):
        return False
    return True


def _plainly_fits(value: object, column: Column) -> bool:
    """Accept the usual values quickly. False means that Arrow, which is slow, must decide."""
    if type(value) is int and column.dtype in _INTEGER_LIMITS:
        is_in_classes = not column.classes or value < len(column.classes)
        return is_in_classes and 0 <= value < _INTEGER_LIMITS[column.dtype]
    return type(value) is _PLAIN_TYPES.get(column.dtype)


@cache
def _arrow_type(column: Column) -> pa.DataType:
    return kind_of(column).feature(column).pa_type
