"""A model's results for each case, as fields of the page."""

import math
from collections.abc import Mapping, Sequence
from statistics import mean

from eyesets._report.fields import Field, field, rounded, title_of
from eyesets._schema.columns import Row, target
from eyesets._score.compare import Comparison
from eyesets._score.rules import Rules

MISTAKE = ":mistake"
# A fovea this share of the width away counts as half a mistake.
_HALF_A_MISS = 0.1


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
