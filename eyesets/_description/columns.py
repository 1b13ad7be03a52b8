"""Puts together the schema of a described folder, and fills in the points."""

from collections.abc import Iterator
from dataclasses import replace

from eyesets._columns.column import Column
from eyesets._columns.names import MM_SLICE, MM_X, MM_Y, PATIENT, POOL_COLUMN, point_names
from eyesets._columns.picture import TRANSFORM_COLUMNS
from eyesets._columns.point import Point, point_columns
from eyesets._columns.schema import Schema
from eyesets._columns.value import PATIENT_COLUMN
from eyesets._description.eyes import (
    check_sides,
    join_columns_of_eyes,
    require_for_each_eye,
    side_column,
)
from eyesets._description.kept import kept_column, number_in
from eyesets._description.labels import label_columns
from eyesets._description.masks import read_mask_columns, read_mask_foregrounds
from eyesets._description.names import column_name
from eyesets._description.patients import read_patients
from eyesets._description.table import EYE_FIELD, SIDE, Table
from eyesets._description.volumes import volume_columns
from eyesets._errors import Problem
from eyesets._pictures.dicom import BURNED_IN_TAG, is_keyword
from eyesets._sheets.cells import CellError, point
from eyesets._sheets.headers import is_called
from eyesets._sheets.records import is_among
from eyesets._text import toml_key

_FOVEA = Point("fovea", can_hide=True)
# `table` and `pool` add some of these, and `datasets` cannot describe a column called `_type`.
_RESERVED = ("split", "label", "class_name", "duplicate_group", PATIENT, POOL_COLUMN, "_type")


def read_columns(table: Table) -> Schema:
    """Return the schema, and set each entry's values."""
    description = table.description
    check_sides(table)
    _check_keep_and_drop(table)
    columns = [*label_columns(table), *read_mask_columns(table)]
    read_mask_foregrounds(table)
    table.patient = read_patients(table)
    columns += [PATIENT_COLUMN] if table.patient else []
    columns += [*_points(table), *volume_columns(table)]
    known = Schema(*columns, modality=description.modality)
    schema = Schema(*known, *_others(table, known))
    numbers = (column.name for column in schema if column.dtype in ("int64", "float64"))
    table.warnings += [
        f"`{pair.x}` and `{pair.y}` are kept as plain numbers, so `resize` does not move them, but "
        "`augment` treats them as a point because of their names. If they are a point, write "
        f"[points.{toml_key(pair.name)}] in dataset.toml. Otherwise rename them."
        for pair in map(Point, point_names(numbers))
        if not any(description.drops(table.titles.get(name, name)) for name in pair.names)
    ]
    return schema


def _check_keep_and_drop(table: Table) -> None:
    """Refuse an unknown name, since a typo in `drop` would let private data be stored."""
    known = [*table.headers, *table.id_headers, *table.own]
    for key in ("keep", "drop"):
        for name in getattr(table.description, key):
            is_tag = (SIDE in known or name == BURNED_IN_TAG) and is_keyword(name)
            if not (is_tag or any(is_called(header, name) for header in known)):
                table.require(name, key)


def _points(table: Table) -> Iterator[Column]:
    """Yield the columns of the described points, and of those that have their usual headers."""
    described = {column_name(name): name for name in table.description.points}
    for name, key in described.items():
        columns = table.description.points[key].columns_of(key)
        headers = (require_for_each_eye(table, c, f"points.{key}.columns") for c in columns)
        _set_point(table, name, *headers)
        yield from point_columns(name, can_hide=name == _FOVEA.name)
    for name in (name for name in (_FOVEA.name, "disc") if name not in described):
        x, y = map(table.free, Point(name).names)
        if x and y:
            places = _set_point(table, name, x, y)
            yield from point_columns(name, can_hide=name == _FOVEA.name or (0, 0) in places)
        elif name == _FOVEA.name and (found := x or y):
            cause = f"has only one of {_FOVEA.x} and {_FOVEA.y}."
            source = table.source_of(found)
            table.problems.append(Problem("no-column", source, cause, "Add the other."))


def _set_point(table: Table, name: str, x: str, y: str) -> set[tuple[float, float]]:
    """Set the point in each case's values, and return all positions that occur."""
    table.note(name, table.source_of(x), [x, y])
    table.used.update((x, y))
    places = set()
    for entry in table.entries:
        cells = entry.cell(x), entry.cell(y)
        # If only one of the two columns shows which decimal mark it uses, assume that for both.
        marks = min((cell.marks for cell in cells), key=lambda found: len(found) != 1)
        pair = [cell if len(cell.marks) == 1 else replace(cell, marks=marks) for cell in cells]
        try:
            if not all(cell.is_empty for cell in cells):
                places.add(place := point(*pair))
                entry.values.update(zip(Point(name).names, place, strict=True))
        except CellError as error:
            wrong = y if number_in(pair[0]) is not None else x
            entry.refuse(wrong, f"{error}.", f"Correct the {name} in that row.")
    return places


def _others(table: Table, known: Schema) -> Iterator[Column]:
    stored = {column.name for column in known}
    if not is_among("label", table.description.keep):
        stored.add("label")  # The field {label} is used up by a label of any name.
    taken = {*stored, *(column.name for column in TRANSFORM_COLUMNS), *_FOVEA.names, *_RESERVED}
    if known.volume or known.is_oct:
        taken.update((MM_X, MM_Y, MM_SLICE))  # These names would pass for the B-scans' scale.
    fields = [h for h in table.fields if not (h in table.used and table.title(h) in stored)]
    kept = (f"({name})" for name in table.description.keep if name != BURNED_IN_TAG)
    tags = [tag for tag in dict.fromkeys(kept) if tag in set(table.own) - {*table.used, SIDE}]
    join_columns_of_eyes(table)
    for header in (*fields, *table.unread, *tags, *[SIDE] * (SIDE in table.own)):
        cells = table.cells(header)
        if header in (EYE_FIELD, SIDE):
            column = side_column(table, header, taken)
        elif header != known.id or any(cell.text != id for id, cell in cells.items()):
            column = kept_column(table, header, cells, taken)
        else:
            continue
        taken.add(column.name)
        yield column
