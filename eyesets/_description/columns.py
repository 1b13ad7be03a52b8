"""Puts together the schema of a user's build, and fills in the columns of masks and points."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from eyesets._description.headers import Headers
from eyesets._description.kept import kept_column, side_column
from eyesets._description.labels import label_columns
from eyesets._description.names import column_name, target_name
from eyesets._description.patients import read_patients
from eyesets._description.photographs import SIDE
from eyesets._description.table import Gathered
from eyesets._errors import Problem, refusal
from eyesets._pictures.dicom import BURNED_IN_TAG
from eyesets._plan.plan import shown
from eyesets._schema.columns import (
    HIDEABLE_FOVEA,
    MASK_FOREGROUND,
    PATIENT_COLUMN,
    TRANSFORM_COLUMNS,
    Column,
    mask_columns,
    point_columns,
)
from eyesets._schema.names import CUP, DISC, PATIENT, POOL_COLUMN, NamedPoint, points_in, target
from eyesets._schema.schema import Schema
from eyesets._sheets.cells import CellError, point
from eyesets._sheets.records import header_for
from eyesets._text import listing, nearest, quoted, toml_key

# `table` and `pool` add some of these, and `datasets` cannot describe a column called `_type`.
_RESERVED = ("split", "label", "class_name", "duplicate_group", PATIENT, POOL_COLUMN, "_type")


def read_columns(gathered: Gathered, headers: Headers) -> Schema:
    """Return the schema, and set each case's values.

    Without a `photographs` pattern, the schema always has the fovea columns.
    """
    description = gathered.description
    headers.check_keep_and_drop()
    columns = [*label_columns(gathered, headers), *_masks(gathered)]
    _set_mask_foregrounds(gathered, headers)
    gathered.patient = read_patients(gathered, headers)
    columns += [PATIENT_COLUMN] if gathered.patient else []
    columns += _points(gathered, headers)
    if not description.photographs:
        names = {column.name for column in columns}
        columns += (column for column in HIDEABLE_FOVEA if column.name not in names)
    known = Schema(*columns)
    schema = Schema(*known, *_others(gathered, headers, known))
    gathered.warnings += [
        f"`{pair.x}` and `{pair.y}` are kept as plain numbers, so `resize` does not move them, but "
        "`augment` treats them as a point because of their names. If they are a point, write "
        f"[points.{toml_key(pair.name)}] in dataset.toml. Otherwise rename them."
        for pair in points_in(c.name for c in schema if c.dtype in ("int64", "float64"))
        if not any(description.drops(gathered.titles.get(name, name)) for name in pair.names)
    ]
    return schema


def _masks(gathered: Gathered) -> Iterator[Column]:
    first = (*map(target_name, gathered.description.masks), "disc", "disc_cup", "cup")
    order = dict.fromkeys(n for n in (*first, *sorted(gathered.masks)) if n in gathered.masks)
    meanings, observed, region = {}, {}, None
    for name in order:
        masks, table = gathered.masks[name], gathered.mask_table(name)
        for column in masks.columns:
            meanings[column] = "255 inside, 0 outside; null if it is blank or not known"
            gathered.note(column, shown(masks.members), files=len(masks.members))
            if table.region:
                region = column
            if table.observer_of:
                observed[column] = f"{target_name(table.observer_of)}_mask"
        if table.missing == "negative":
            for case in gathered.cases:
                case.absent_masks |= set(masks.columns) - case.mask_files
    targets = [target(column) for column in meanings if column not in (*observed, region)]
    for column, other in observed.items():
        if target(other) not in targets:
            raise refusal(
                "bad-setting",
                gathered.file,
                f": `masks.{target(column)}.observer_of` is {quoted(target(other))}, which is not "
                f"one of the target masks.{nearest(target(other), targets)}",
                f"The targets are: {listing(targets) or 'none'}.",
            )
    has_both = {"disc", "cup"} <= set(targets)
    named: dict[str, Any] = {"within": {CUP: DISC} if has_both else {}} | meanings
    yield from mask_columns(observer_of=observed, region=region, **named)
    if has_both:
        meaning = "Vertical cup-to-disc ratio: the cup's tallest column of pixels over the disc's"
        yield Column("vcdr", "float32", meaning, nullable=True, height_ratio=(CUP, DISC))


def _set_mask_foregrounds(gathered: Gathered, headers: Headers) -> None:
    greys = {str(grey): grey for grey in range(256)}
    if header := headers.take(MASK_FOREGROUND):
        for case in gathered.cases:
            cell = case.cell(header)
            try:
                case.mask_foreground = None if cell.is_empty else cell.choice(greys)
            except CellError:
                case.refuse(header, f"{cell}, not 0 to 255.", "Correct that row.")


def _points(gathered: Gathered, headers: Headers) -> Iterator[Column]:
    description = gathered.description
    for name, table in description.points.items():
        x, y = (headers.require(c, f"points.{name}.columns") for c in table.columns_of(name))
        _set_point(gathered, headers, column_name(name), x, y)
        yield from point_columns(column_name(name))
    if "fovea" not in map(column_name, description.points):
        fovea = _usual_point(gathered, headers, "fovea")
        yield from fovea if description.photographs else ()


def _usual_point(gathered: Gathered, headers: Headers, name: str) -> list[Column]:
    """Read a point from the columns `NAME_x` and `NAME_y`, if they exist, and return its columns.

    If any row has the point at (0, 0), the columns allow for a point that is not visible.
    """
    names = NamedPoint(name).names
    x, y = map(headers.take, names)
    if x and y:
        return point_columns(name, can_hide=(0, 0) in _set_point(gathered, headers, name, x, y))
    if found := x or y:
        cause = f"has only one of {' and '.join(names)}."
        remedy = "Add the other."
        gathered.problems.append(Problem("no-column", gathered.source_of(found), cause, remedy))
    return []


def _set_point(
    gathered: Gathered, headers: Headers, name: str, x: str, y: str
) -> set[tuple[float, float]]:
    """Set the point in each case's values, and return all positions that occur."""
    gathered.note(name, gathered.source_of(x), [x, y])
    headers.use(x, y)
    places = set()
    for case in gathered.cases:
        cells = case.cell(x), case.cell(y)
        # If only one of the two columns shows which decimal mark it uses, assume that for both.
        marks = min((cell.marks for cell in cells), key=lambda found: len(found) != 1)
        pair = (cell if len(cell.marks) == 1 else replace(cell, marks=marks) for cell in cells)
        try:
            if not all(cell.is_empty for cell in cells):
                places.add(place := point(*pair))
                case.values.update(zip(NamedPoint(name).names, place, strict=True))
        except CellError as error:
            case.refuse(x, f"{error}.", f"Correct the {name} in that row.")
    return places


def _others(gathered: Gathered, headers: Headers, known: Schema) -> Iterator[Column]:
    names, drops = {column.name for column in known}, gathered.description.drops
    taken = {*names, *(column.name for column in (*TRANSFORM_COLUMNS, *HIDEABLE_FOVEA)), *_RESERVED}
    fields = [h for h in headers.fields if not (h in headers.used and headers.title(h) in names)]
    kept = (f"({name})" for name in gathered.description.keep if name != BURNED_IN_TAG)
    tags = [tag for tag in dict.fromkeys(kept) if tag in set(headers.own) - {*headers.used, SIDE}]
    order = [*fields, *headers.unread, *tags]
    free = [header for header in order if not drops(header)]
    disc = [header_for(name, free) for name in NamedPoint("disc").names]
    has_disc = all(disc) and "disc_x" not in taken
    disc_columns = _usual_point(gathered, headers, "disc") if has_disc else []
    taken.update(column.name for column in disc_columns)
    for header in order:
        cells = headers.cells(header)
        if has_disc and header in disc:  # The disc's columns keep their place in the sheet.
            yield from disc_columns if header == disc[0] else ()
        elif header != known.id or any(cell.text != id for id, cell in cells.items()):
            yield (column := kept_column(gathered, headers, header, cells, taken))
            taken.add(column.name)
    if SIDE in headers.own:
        yield side_column(gathered, headers, taken)
