"""Puts together the schema of a described folder, and fills in the points."""

from collections.abc import Iterator
from dataclasses import replace

from eyesets._columns.column import (
    HIDEABLE_FOVEA,
    PATIENT_COLUMN,
    TRANSFORM_COLUMNS,
    Column,
    point_columns,
)
from eyesets._columns.names import PATIENT, POOL_COLUMN, NamedPoint, points_in
from eyesets._columns.schema import Schema
from eyesets._description.dicom_tags import side_column
from eyesets._description.kept import kept_column, number_in
from eyesets._description.labels import label_columns
from eyesets._description.masks import read_mask_columns, read_mask_foregrounds
from eyesets._description.names import column_name
from eyesets._description.patients import read_patients
from eyesets._description.table import SIDE, Table
from eyesets._errors import Problem
from eyesets._pictures.dicom import BURNED_IN_TAG, is_keyword
from eyesets._sheets.cells import CellError, point
from eyesets._sheets.records import header_for, is_called
from eyesets._text import toml_key

# `table` and `pool` add some of these, and `datasets` cannot describe a column called `_type`.
_RESERVED = ("split", "label", "class_name", "duplicate_group", PATIENT, POOL_COLUMN, "_type")


def read_columns(table: Table) -> Schema:
    """Return the schema, and set each entry's values."""
    description = table.description
    _check_keep_and_drop(table)
    columns = [*label_columns(table), *read_mask_columns(table)]
    read_mask_foregrounds(table)
    table.patient = read_patients(table)
    columns += [PATIENT_COLUMN] if table.patient else []
    columns += _points(table)
    if description.usual_columns:
        names = {column.name for column in columns}
        columns += (column for column in HIDEABLE_FOVEA if column.name not in names)
    known = Schema(*columns)
    schema = Schema(*known, *_others(table, known))
    table.warnings += [
        f"`{pair.x}` and `{pair.y}` are kept as plain numbers, so `resize` does not move them, but "
        "`augment` treats them as a point because of their names. If they are a point, write "
        f"[points.{toml_key(pair.name)}] in dataset.toml. Otherwise rename them."
        for pair in points_in(c.name for c in schema if c.dtype in ("int64", "float64"))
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
    description = table.description
    for name, keys in description.points.items():
        x, y = (table.require(c, f"points.{name}.columns") for c in keys.columns_of(name))
        _set_point(table, column_name(name), x, y)
        yield from point_columns(column_name(name))
    if "fovea" not in map(column_name, description.points):
        fovea = _usual_point(table, "fovea")
        yield from () if description.usual_columns else fovea


def _usual_point(table: Table, name: str) -> list[Column]:
    """Read a point from the columns `NAME_x` and `NAME_y`, if they exist, and return its columns.

    If any row has the point at (0, 0), the columns allow for a point that is not visible.
    """
    names = NamedPoint(name).names
    x, y = map(table.take, names)
    if x and y:
        return point_columns(name, can_hide=(0, 0) in _set_point(table, name, x, y))
    if found := x or y:
        cause = f"has only one of {' and '.join(names)}."
        remedy = "Add the other."
        table.problems.append(Problem("no-column", table.source_of(found), cause, remedy))
    return []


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
                entry.values.update(zip(NamedPoint(name).names, place, strict=True))
        except CellError as error:
            wrong = y if number_in(pair[0]) is not None else x
            entry.refuse(wrong, f"{error}.", f"Correct the {name} in that row.")
    return places


def _others(table: Table, known: Schema) -> Iterator[Column]:
    names, drops = {column.name for column in known}, table.description.drops
    taken = {*names, *(column.name for column in (*TRANSFORM_COLUMNS, *HIDEABLE_FOVEA)), *_RESERVED}
    # The class folders of a plain folder give its label, whatever that is called, and no more.
    stored = names | {"label"} if table.description.usual_columns else names
    fields = [h for h in table.fields if not (h in table.used and table.title(h) in stored)]
    kept = (f"({name})" for name in table.description.keep if name != BURNED_IN_TAG)
    tags = [tag for tag in dict.fromkeys(kept) if tag in set(table.own) - {*table.used, SIDE}]
    order = [*fields, *table.unread, *tags]
    free = [header for header in order if not drops(header)]
    disc = [header_for(name, free) for name in NamedPoint("disc").names]
    has_disc = all(disc) and "disc_x" not in taken
    disc_columns = _usual_point(table, "disc") if has_disc else []
    taken.update(column.name for column in disc_columns)
    for header in order:
        cells = table.cells(header)
        if has_disc and header in disc:  # The disc's columns keep their place in the sheet.
            yield from disc_columns if header == disc[0] else ()
        elif header != known.id or any(cell.text != id for id, cell in cells.items()):
            yield (column := kept_column(table, header, cells, taken))
            taken.add(column.name)
    if SIDE in table.own:
        yield side_column(table, taken)
