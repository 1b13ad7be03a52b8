"""Each case's values and a model's results for the page, and what they are called."""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import mean
from typing import Literal, TypedDict

from eyesets._audit.findings import Audit
from eyesets._schema.columns import (
    Column,
    Role,
    Row,
    Schema,
    flag_of,
    fraction_of,
    target,
)
from eyesets._score.compare import Comparison
from eyesets._score.rules import Rules
from eyesets._store.folder import Folder

Kind = Literal["share", "number", "trait", "text"]
"""The page sorts by the first two, and filters by the third."""
MISTAKE = ":mistake"
# A fovea this share of the width away counts as half a mistake.
_HALF_A_MISS = 0.1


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


def case_fields(columns: Schema) -> Iterator[Field]:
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


def _plain_columns(columns: Schema) -> list[Column]:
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


def add_results(
    rules: Rules, compared: Sequence[Comparison], cases: Mapping[str, Row]
) -> list[Field]:
    """Add them to the cases' values, and return the fields that any case has."""
    label = rules.columns.label
    risks = [item.values.get(f"{label.name}_pred", 0) for item in compared]
    span = min(0, *risks), max(1, *risks)  # Logits are scaled to lie between 0 and 1.
    for item in compared:
        case = cases[item.id]
        case |= {
            f":{name}": rounded(v) if isinstance(v, float) else v for name, v in item.values.items()
        }
        guess = item.values.get(f"{label.name}_pred")
        if guess is not None:
            case |= {":risk": guess} if rules.label_is_a_risk else {":guess": label.classes[guess]}
        for name in map(target, rules.columns.masks):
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
        errors = _errors(rules, item.values, case, span)
        case[MISTAKE] = rounded(mean(errors)) if errors else None
    return [
        f for f in _fields(rules) if any(cases[c.id].get(f["key"]) is not None for c in compared)
    ]


def _errors(rules: Rules, values: Row, case: Row, span: tuple[float, float]) -> list[float]:
    """From 0 for right to 1, for each task that was scored."""
    label, errors = rules.columns.label, []
    truth, guess = values.get(f"{label.name}_true"), values.get(f"{label.name}_pred")
    if truth is not None and guess is not None:
        if rules.label_is_a_risk:
            errors.append(abs(truth - (guess - span[0]) / (span[1] - span[0])))
        elif "kappa" in rules.scoring.label_metrics:
            errors.append(abs(truth - guess) / (len(label.classes) - 1))
        else:
            errors.append(truth != guess)
    if values.get("fovea_distance") is not None:
        miss = math.dist(
            *((values[f"fovea_x_{kind}"], values[f"fovea_y_{kind}"]) for kind in ("true", "pred"))
        )
        errors.append(miss / (miss + _HALF_A_MISS * case["width"]))
    for name in map(target, rules.columns.masks):
        if f"{name}_dice" in values:
            errors.append(
                1 - values[f"{name}_dice"] if values[f"{name}_true"] else values[f"{name}_pred"]
            )
    return [float(error) for error in errors]


def _fields(rules: Rules) -> list[Field]:
    label, unit = (
        rules.columns.label,
        "of the frame" if rules.scoring.normalised_fovea else "px",
    )
    fields = [
        field(MISTAKE, "mistake", "number", "of 1"),
        field(":risk", f"risk of {label.classes[-1]}", "number"),
        field(":guess", "predicted class", "trait"),
        field(":fovea_distance", "fovea distance", "number", unit, plotted=True),
    ]
    for name in map(target, rules.columns.masks):
        fields.append(field(f":{name}_dice", f"{title_of(name)} Dice", "number", plotted=True))
        fields.append(field(f":{name}_outcome", f"{title_of(name)} detection", "trait"))
    for name in (column.name for column in rules.columns.ratios):
        fields.append(field(f":{name}_pred", f"predicted {title_of(name)}", "number"))
        fields.append(field(f":{name}_error", f"{title_of(name)} error", "number", plotted=True))
    return fields
