"""Each case's values for the page, and what they are called."""

import math
from collections.abc import Iterator
from typing import Literal, TypedDict

from eyesets._audit.findings import Audit
from eyesets._folder.folder import Folder
from eyesets._schema.columns import (
    Column,
    Columns,
    Role,
    Row,
    flag_of,
    fraction_of,
    target,
)

Kind = Literal["share", "number", "trait", "text"]
"""The page sorts by the first two, and filters by the third."""


class Field(TypedDict):
    key: str
    title: str
    kind: Kind
    unit: str
    plotted: bool


_UNITS = dict.fromkeys(("fovea_x", "fovea_y", "width", "height"), "px") | {"mean_deviation": "dB"}


def field(key: str, title: str, kind: Kind, unit: str = "", *, plotted: bool = False) -> Field:
    return {"key": key, "title": title, "kind": kind, "unit": unit, "plotted": plotted}


def title_of(name: str) -> str:
    return "vCDR" if name == "vcdr" else name.replace("_", " ")


def case_fields(columns: Columns) -> Iterator[Field]:
    for mask in columns.masks:
        yield field(fraction_of(mask), f"{title_of(target(mask))} area", "share", plotted=True)
    for column in _plain_columns(columns):
        is_number = column.dtype.startswith(("int", "uint", "float"))
        is_trait = column.role is Role.TRAIT or column.dtype in ("bool", "class")
        kind: Kind = "number" if is_number else "trait" if is_trait else "text"
        unit = _UNITS.get(column.name, "")
        yield field(
            column.name, title_of(column.name), kind, unit, plotted=is_number and unit != "px"
        )
    yield field(":size", "native size", "trait")
    yield field(":fovea", "fovea", "trait")
    yield field(":copies", "copies", "trait")


def case_values(built: Folder, findings: Audit) -> dict[str, Row]:
    """By id. Keys of our own start with a colon, so that they do not meet a user's columns."""
    columns, cases = built.about.columns_of(), {}
    plain = _plain_columns(columns)
    copies = {id: group.leak for group in findings.groups for id in group.ids}
    for split in built.splits(built.light_config):
        for row in built.scalars(split).to_pylist():
            id = row[columns.id]
            values = {column.name: _shown(column, row[column.name]) for column in plain}
            for mask in columns.masks:
                values[fraction_of(mask)] = (
                    0 if row[flag_of(mask)] is False else rounded(row[fraction_of(mask)])
                )
            if not row["fovea_visible"]:
                values |= {"fovea_x": None, "fovea_y": None}
            width, height = (row.get(f"native_{side}", row[side]) for side in ("width", "height"))
            cases[id] = values | {
                ":id": id,
                ":split": split,
                ":label": columns.label.class_name(row[columns.label.name]),
                ":size": f"{width}x{height}",
                ":fovea": {True: "visible", False: "hidden", None: None}[row["fovea_visible"]],
                ":copies": {True: "across splits", False: "within a split", None: "none"}[
                    copies.get(id)
                ],
            }
    return cases


def rounded(value: float | None) -> float | None:
    """Without the digits that float32 makes up. JSON has no NaN."""
    return float(f"{value:.7g}") if value is not None and math.isfinite(value) else None


def _plain_columns(columns: Columns) -> list[Column]:
    derived = {name(mask) for mask in columns.masks for name in (flag_of, fraction_of)}
    return [
        column
        for column in columns
        if column.role in (Role.TRAIT, Role.OTHER)
        and column.name not in (*derived, "fovea_visible")
    ]


def _shown(column: Column, value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if column.dtype == "class" and isinstance(value, int):
        return column.classes[value]
    if isinstance(value, float):
        return rounded(value) if column.dtype == "float32" or not math.isfinite(value) else value
    return value if value is None or isinstance(value, int) else str(value)
