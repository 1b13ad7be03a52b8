"""Each case's values for the page, and the titles under which the page shows them."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NotRequired, TypedDict

from eyesets._audit.findings import Audit
from eyesets._columns.column import UNLABELLED, Column
from eyesets._columns.names import PATIENT, VOLUME_ID, Role, flag_of, fraction_of, target
from eyesets._columns.oct import OCT_COLUMNS
from eyesets._columns.schema import Schema
from eyesets._sheets.cells import number_span
from eyesets._store.folder import Folder
from eyesets._types import Row

Kind = Literal["share", "number", "trait", "text"]
"""How the page treats a field. It can sort by a `share` or a `number`."""
_CODE = re.compile("0[0-9]")
_FAR = 1e300  # JSON has no infinity.


class Field(TypedDict):
    key: str
    title: str
    kind: Kind
    unit: str
    plotted: bool
    spans: NotRequired[dict[str, list[float]]]
    """For numbers stored as text, such as `90+`: the lowest and highest value of each text."""


def field(key: str, title: str, kind: Kind, unit: str = "", *, plotted: bool = False) -> Field:
    return {"key": key, "title": title, "kind": kind, "unit": unit, "plotted": plotted}


def title_of(name: str) -> str:
    return "vCDR" if name == "vcdr" else name.replace("_", " ")


def label_keys(columns: Schema, label: Column) -> dict[str, str]:
    """Return the keys under which the page finds a label's truth, risk and predicted class.

    The first label gets the short keys, such as `:label`, by which the plots are coloured.
    """
    start = ":" if label == columns.labels[0] else f":{label.name}:"
    keys = {"truth": f"{start}label", "risk": f"{start}risk", "guess": f"{start}guess"}
    return keys | {"prefix": title_of(columns.prefix(label))}


def label_title(columns: Schema, label: Column) -> str:
    return title_of(label.name) if columns.labels[1:] else "label"


def _key(column: Column) -> str:
    """Return a column's key in the page. A leading colon is reserved for the page's own keys."""
    return f" {column.name}" if column.name.startswith((":", " ")) else column.name


def case_fields(columns: Schema, cases: Mapping[str, Row]) -> Iterator[Field]:
    for label in (*columns.labels[1:], *columns.second_labels):
        yield field(label_keys(columns, label)["truth"], title_of(label.name), "trait")
    for mask in columns.masks:
        yield field(fraction_of(mask), f"{title_of(target(mask))} area", "share", plotted=True)
    for column in _plain_columns(columns):
        is_number = column.dtype.startswith(("int", "uint", "float"))
        is_trait = column.role is Role.TRAIT or column.dtype in ("bool", "class")
        kind: Kind = "number" if is_number else "trait" if is_trait else "text"
        is_in_pixels = column.role is Role.POINT or column.name in ("width", "height")
        unit = "px" if is_in_pixels else column.unit
        key, title = _key(column), title_of(column.name)
        if columns.volume and column.name in OCT_COLUMNS:  # It is not about the photograph.
            title = f"OCT {title}"
        could_count = column.dtype == "string" and column.name not in (PATIENT, VOLUME_ID)
        if could_count and (spans := _spans([case[key] for case in cases.values()])):
            yield {**field(key, title, "number", plotted=True), "spans": spans}
        else:
            is_measured = is_number and not is_in_pixels and column.name not in OCT_COLUMNS
            yield field(key, title, kind, unit, plotted=is_measured)
    yield field(":size", "native size", "trait")
    yield from (field(f":{p.name}", p.name, "trait") for p in columns.points if p.can_hide)
    yield field(":copies", "copies", "trait")


def _spans(texts: Sequence[str | None]) -> dict[str, list[float]]:
    """Return the range of numbers that each text stands for, if the column is numeric.

    A column is not numeric if at most half its texts are numbers, or if any number has a leading
    zero, as codes do.
    """
    filled = [text for text in texts if text]
    spans = {text: span for text in filled if (span := number_span(text))}
    if 2 * sum(text in spans for text in filled) <= len(filled) or any(map(_CODE.match, spans)):
        return {}
    return {text: [max(low, -_FAR), min(high, _FAR)] for text, (low, high) in spans.items()}


def case_values(built: Folder, findings: Audit) -> dict[str, Row]:
    """Return each case's values for the page, by id."""
    columns, cases = built.about.columns_of(), {}
    plain = _plain_columns(columns)
    copies = {id: group.leak for group in findings.groups for id in group.ids}
    for split, row in built.scalar_rows(with_volume=True):
        id = row[columns.id]
        values = {_key(column): _shown(column, row[column.name]) for column in plain}
        for mask in columns.masks:
            is_absent = row[flag_of(mask)] is False
            values[fraction_of(mask)] = 0 if is_absent else rounded(row[fraction_of(mask)])
        for point in (point for point in columns.points if point.can_hide):
            values |= {} if point.shown_in(row) else {point.x: None, point.y: None}
            values[f":{point.name}"] = {True: "visible", False: "hidden"}.get(row[point.visible])
        values[":label"] = UNLABELLED
        for label in (*columns.labels, *columns.second_labels):
            values[label_keys(columns, label)["truth"]] = label.class_name(row[label.name])
        width, height = (row.get(f"native_{side}", row[side]) for side in ("width", "height"))
        cases[id] = values | {
            ":id": id,
            ":split": split,
            ":size": f"{width}x{height}",
            ":copies": {True: "across splits", False: "within a split", None: "none"}[
                copies.get(id)
            ],
        }
    return cases


def rounded(value: float | None) -> float | None:
    """Round to the 7 digits that float32 holds. Return None for NaN and infinity, as JSON needs."""
    return float(f"{value:.7g}") if value is not None and math.isfinite(value) else None


def _plain_columns(columns: Schema) -> list[Column]:
    derived = {name(mask) for mask in columns.masks for name in (flag_of, fraction_of)}
    derived |= {point.visible for point in columns.points if point.can_hide}
    apart = {*derived, *columns.names(Role.ID, Role.LABEL)}
    return [column for column in columns if not (column.is_picture or column.name in apart)]


def _shown(column: Column, value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if column.dtype == "class" and isinstance(value, int):
        return column.classes[value]
    if isinstance(value, float):
        return rounded(value) if column.dtype == "float32" or not math.isfinite(value) else value
    return value if value is None or isinstance(value, int) else str(value)
