"""Each case's values and a model's results for the page, and what they are called."""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import mean
from typing import Literal, TypedDict

from eyesets._audit.findings import Audit
from eyesets._schema.columns import UNLABELLED, Column, Row, Schema
from eyesets._schema.names import Role, flag_of, fraction_of, target
from eyesets._score.cases import CaseResult
from eyesets._score.metrics import kappa
from eyesets._score.rules import Rules
from eyesets._store.folder import Folder

Kind = Literal["share", "number", "trait", "text"]
"""The page sorts by the first two, and filters by the third."""
MISTAKE = ":mistake"
# A point this share of the width away counts as half a mistake.
_HALF_A_MISS = 0.1


class Field(TypedDict):
    key: str
    title: str
    kind: Kind
    unit: str
    plotted: bool


_UNITS = {"width": "px", "height": "px", "mean_deviation": "dB"}


def field(key: str, title: str, kind: Kind, unit: str = "", *, plotted: bool = False) -> Field:
    return {"key": key, "title": title, "kind": kind, "unit": unit, "plotted": plotted}


def title_of(name: str) -> str:
    return "vCDR" if name == "vcdr" else name.replace("_", " ")


def label_keys(columns: Schema, label: Column) -> dict[str, str]:
    """The keys of a label's values in the page. The first label colours the plots."""
    start = ":" if label == columns.labels[0] else f":{label.name}:"
    keys = {"truth": f"{start}label", "risk": f"{start}risk", "guess": f"{start}guess"}
    return keys | {"prefix": title_of(columns.prefix(label))}


def _key(column: Column) -> str:
    """Keys of our own start with a colon, so a user's column may not."""
    return f" {column.name}" if column.name.startswith((":", " ")) else column.name


def case_fields(columns: Schema) -> Iterator[Field]:
    for label in columns.labels[1:]:
        yield field(label_keys(columns, label)["truth"], title_of(label.name), "trait")
    for mask in columns.masks:
        yield field(fraction_of(mask), f"{title_of(target(mask))} area", "share", plotted=True)
    for column in _plain_columns(columns):
        is_number = column.dtype.startswith(("int", "uint", "float"))
        is_trait = column.role is Role.TRAIT or column.dtype in ("bool", "class")
        kind: Kind = "number" if is_number else "trait" if is_trait else "text"
        unit = "px" if column.role is Role.POINT else _UNITS.get(column.name, "")
        yield field(
            _key(column), title_of(column.name), kind, unit, plotted=is_number and unit != "px"
        )
    yield field(":size", "native size", "trait")
    yield from (field(f":{p.name}", p.name, "trait") for p in columns.points if p.can_hide)
    yield field(":copies", "copies", "trait")


def case_values(built: Folder, findings: Audit) -> dict[str, Row]:
    """By id."""
    columns, cases = built.about.columns_of(), {}
    plain = _plain_columns(columns)
    copies = {id: group.leak for group in findings.groups for id in group.ids}
    for split, row in built.scalar_rows():
        id = row[columns.id]
        values = {_key(column): _shown(column, row[column.name]) for column in plain}
        for mask in columns.masks:
            is_absent = row[flag_of(mask)] is False
            values[fraction_of(mask)] = 0 if is_absent else rounded(row[fraction_of(mask)])
        for point in (point for point in columns.points if point.can_hide):
            values |= {} if point.shown_in(row) else {point.x: None, point.y: None}
            values[f":{point.name}"] = {True: "visible", False: "hidden"}.get(row[point.visible])
        values[":label"] = UNLABELLED
        for label in columns.labels:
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
    """Without the digits that float32 makes up. JSON has no NaN."""
    return float(f"{value:.7g}") if value is not None and math.isfinite(value) else None


def _plain_columns(columns: Schema) -> list[Column]:
    derived = {name(mask) for mask in columns.masks for name in (flag_of, fraction_of)}
    derived |= {point.visible for point in columns.points if point.can_hide}
    return [
        column
        for column in columns
        if column.role in (Role.POINT, Role.TRAIT, Role.OTHER) and column.name not in derived
    ]


def _shown(column: Column, value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if column.dtype == "class" and isinstance(value, int):
        return column.classes[value]
    if isinstance(value, float):
        return rounded(value) if column.dtype == "float32" or not math.isfinite(value) else value
    return value if value is None or isinstance(value, int) else str(value)


def add_results(
    rules: Rules, compared: Sequence[CaseResult], cases: Mapping[str, Row]
) -> list[Field]:
    """Add them to the cases' values, and return the fields that any case has."""
    spans = {}  # Logits are scaled to lie between 0 and 1.
    for label in rules.columns.labels:
        risks = [item.values.get(f"{label.name}_pred", 0) for item in compared]
        spans[label] = min(0, *risks), max(1, *risks)
    for item in compared:
        case = cases[item.id]
        case |= {
            f":{name}": rounded(v) if isinstance(v, float) else v for name, v in item.values.items()
        }
        for label in rules.columns.labels:
            if (guess := item.values.get(f"{label.name}_pred")) is not None:
                keys, is_risk = label_keys(rules.columns, label), rules.is_a_risk(label)
                case |= {keys["risk"]: guess} if is_risk else {keys["guess"]: label.classes[guess]}
        for name in map(target, rules.columns.targets):
            if f"{name}_f1" in item.terms:
                outcomes = {
                    (1, 1): "found",
                    (1, 0): "missed",
                    (0, 1): "false alarm",
                    (0, 0): "rightly none",
                }
                case[f":{name}_outcome"] = outcomes[
                    item.values[f"{name}_true"], item.values[f"{name}_pred"]
                ]
        errors = _errors(rules, item.values, case, spans)
        case[MISTAKE] = rounded(mean(errors)) if errors else None
    return [
        f for f in _fields(rules) if any(cases[c.id].get(f["key"]) is not None for c in compared)
    ]


def _errors(
    rules: Rules, values: Row, case: Row, spans: Mapping[Column, tuple[float, float]]
) -> list[float]:
    """From 0 for right to 1, for each task that was scored."""
    errors = []
    for label, (low, high) in spans.items():
        truth, guess = values.get(f"{label.name}_true"), values.get(f"{label.name}_pred")
        if truth is None or guess is None:
            continue
        if rules.is_a_risk(label):
            errors.append(abs(truth - (guess - low) / (high - low)))
        elif kappa in rules.label_metrics(label).values():
            errors.append(abs(truth - guess) / (len(label.classes) - 1))
        else:
            errors.append(truth != guess)
    for point in rules.columns.points:
        if values.get(f"{point.name}_distance") is not None:
            ends = ([values[f"{n}_{end}"] for n in (point.x, point.y)] for end in ("true", "pred"))
            miss = math.dist(*ends)
            errors.append(miss / (miss + _HALF_A_MISS * case["width"]))
    for name in map(target, rules.columns.targets):
        if f"{name}_dice" in values:
            errors.append(
                1 - values[f"{name}_dice"] if values[f"{name}_true"] else values[f"{name}_pred"]
            )
    return [float(error) for error in errors]


def _fields(rules: Rules) -> list[Field]:
    fields = [field(MISTAKE, "mistake", "number", "of 1")]
    for label in rules.columns.labels:
        keys = label_keys(rules.columns, label)
        fields.append(field(keys["risk"], f"risk of {keys['prefix']}{label.classes[-1]}", "number"))
        fields.append(field(keys["guess"], f"predicted {keys['prefix']}class", "trait"))
    for point in rules.columns.points:
        name, unit = point.name, "of the frame" if rules.is_normalised(point) else "px"
        fields.append(field(f":{name}_distance", f"{name} distance", "number", unit, plotted=True))
    for name in map(target, rules.columns.targets):
        fields.append(field(f":{name}_dice", f"{title_of(name)} Dice", "number", plotted=True))
        fields.append(field(f":{name}_outcome", f"{title_of(name)} detection", "trait"))
    for name in (column.name for column in rules.columns.ratios):
        fields.append(field(f":{name}_pred", f"predicted {title_of(name)}", "number"))
        fields.append(field(f":{name}_error", f"{title_of(name)} error", "number", plotted=True))
    return fields
