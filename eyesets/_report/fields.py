"""Each case's values for the page, and the titles under which the page shows them."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from eyesets._audit.findings import Audit
from eyesets._columns.column import Column
from eyesets._columns.label import NO_AND_YES
from eyesets._columns.names import PATIENT, VOLUME_ID, Role, flag_of, fraction_of, target
from eyesets._columns.oct import OCT_COLUMNS
from eyesets._columns.schema import Schema
from eyesets._sheets.cells import number_span
from eyesets._store.folder import Folder
from eyesets._types import Row

_CODE = re.compile("0[0-9]")
_FAR = 1e300  # JSON has no infinity.
_LARGEST_EXACT = 2**53  # JavaScript rounds a larger whole number.


@dataclass(frozen=True)
class Field:
    """A column of the page. A leading colon in its key marks the page's own columns."""

    key: str
    title: str
    kind: Literal["text", "number", "measure", "share", "risk"] = "text"
    """A `number` is shown with all its digits. The last three are computed, and may be rounded."""
    unit: str = ""
    plotted: bool = False
    classes: Sequence[str] = ()
    """If there are classes, each value is a class's number."""
    spans: Mapping[str, Sequence[float]] | None = None
    """For numbers stored as text, such as `90+`: the lowest and highest value of each text."""
    label: str | None = None
    """The label that this field holds or predicts."""


def title_of(name: str) -> str:
    return "vCDR" if name == "vcdr" else name.replace("_", " ")


def page_labels(columns: Schema) -> Iterator[Row]:
    """Yield each label to predict. A finding is one of several labels, and is present or absent."""
    for label in columns.labels:
        is_yes_or_no = tuple(map(str.lower, label.classes)) in (NO_AND_YES, ("0", "1"))
        yield {
            "key": label.name,
            "prefix": title_of(columns.prefix(label)),
            "isFinding": is_yes_or_no and len(columns.labels) > 1,
        }


def _key(column: Column) -> str:
    return f" {column.name}" if column.name.startswith((":", " ")) else column.name


def case_fields(columns: Schema, cases: Mapping[str, Row]) -> Iterator[Field]:
    for label in (*columns.labels, *columns.second_labels):
        title = title_of(label.name) if columns.prefix(label) else "label"
        yield Field(label.name, title, classes=label.classes, label=label.observer_of or label.name)
    for mask in columns.masks:
        yield Field(fraction_of(mask), f"{title_of(target(mask))} area", "share", plotted=True)
    for column in _plain_columns(columns):
        yield _plain_field(columns, column, [case[_key(column)] for case in cases.values()])
    yield Field(":size", "native size")
    yield from (Field(f":{point.name}", point.name) for point in columns.points if point.can_hide)
    yield Field(":copies", "copies")


def _plain_field(columns: Schema, column: Column, values: Sequence[object]) -> Field:
    key, title, is_of_oct = _key(column), title_of(column.name), column.name in OCT_COLUMNS
    if columns.volume and is_of_oct:  # It is not about the photograph.
        title = f"OCT {title}"
    texts = [value for value in values if isinstance(value, str)]
    if column.dtype.startswith(("int", "uint", "float", "double")) and not texts:
        if column.role is Role.POINT or column.name in ("width", "height"):
            return Field(key, title, "number", "px")
        if column.height_ratio:
            return Field(key, title, "measure", plotted=True)
        return Field(key, title, "number", column.unit, plotted=not is_of_oct)
    could_count = column.dtype == "string" and column.name not in (PATIENT, VOLUME_ID)
    if could_count and (spans := _spans(texts)):
        return Field(key, title, "number", plotted=True, spans=spans)
    return Field(key, title, classes=column.classes if column.dtype == "class" else ())


def _spans(texts: Sequence[str]) -> dict[str, list[float]]:
    """Return the range of numbers that each text stands for, if the column is numeric.

    A column is not numeric if at most half its texts are numbers, or if any number has a leading
    zero, as codes do.
    """
    spans = {text: span for text in set(texts) if (span := number_span(text))}
    if 2 * sum(text in spans for text in texts) <= len(texts) or any(map(_CODE.match, spans)):
        return {}
    return {t: [max(low, -_FAR), min(high, _FAR)] for t, (low, high) in sorted(spans.items())}


def case_values(built: Folder, findings: Audit) -> dict[str, Row]:
    """Return each case's values for the page, by id. None stands for a missing value."""
    columns, cases = built.about.columns_of(), {}
    stored = [*_plain_columns(columns), *columns.labels, *columns.second_labels]
    copies = {
        id: "across splits" if group.leak else "within a split"
        for group in findings.groups
        for id in group.ids
    }
    for split, row in built.scalar_rows(with_volume=True):
        id = row[columns.id]
        values = {_key(column): _shown(row[column.name], column.dtype) for column in stored}
        for mask in columns.masks:
            area = fraction_of(mask)
            values[area] = 0 if row[flag_of(mask)] is False else _shown(row[area], "float32")
        for point in (point for point in columns.points if point.can_hide):
            values |= {} if point.shown_in(row) else {point.x: None, point.y: None}
            values[f":{point.name}"] = {True: "visible", False: "hidden"}.get(row[point.visible])
        width, height = (row.get(f"native_{side}", row[side]) for side in ("width", "height"))
        cases[id] = values | {
            ":id": id,
            ":split": split,
            ":size": f"{width}x{height}",
            ":copies": copies.get(id, "none"),
        }
    return cases


def _plain_columns(columns: Schema) -> list[Column]:
    derived = {name(mask) for mask in columns.masks for name in (flag_of, fraction_of)}
    derived |= {point.visible for point in columns.points if point.can_hide}
    apart = {*derived, *columns.names(Role.ID, Role.LABEL)}
    return [column for column in columns if not (column.is_picture or column.name in apart)]


def _shown(value: object, dtype: str) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        # As a Python float, a float32 of 30.99 would read 30.989999771118164.
        number = float(str(np.float32(value))) if dtype == "float32" else value
        return number if math.isfinite(number) else None
    if value is None or (isinstance(value, int) and abs(value) <= _LARGEST_EXACT):
        return value
    return str(value) or None
