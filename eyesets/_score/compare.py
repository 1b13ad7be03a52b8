"""Compares one case's predictions with its row."""

import math
from dataclasses import dataclass, field

from eyesets._errors import EyesetsError
from eyesets._pictures.masks import corners, dice
from eyesets._pictures.png import decode_mask
from eyesets._schema.columns import Pixels, Row, flag_of, target
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules


@dataclass
class Comparison:
    id: str
    terms: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """What this case adds to each metric that it counts in."""
    values: Row = field(default_factory=dict)
    """Its row in the table of cases."""
    labelled: set[str] = field(default_factory=set)
    looks_inverted: dict[str, bool] = field(default_factory=dict)
    is_empty: dict[str, bool] = field(default_factory=dict)
    is_exact: dict[str, bool] = field(default_factory=dict)
    fovea_scale: tuple[float, float] | None = None
    """The predicted point over the true one."""
    problem: str | None = None


def compare(rules: Rules, predictions: Predictions, row: Row) -> Comparison:
    columns = rules.columns
    result, label = Comparison(row[columns.id]), columns.label.name
    truths = {label: label, "fovea": "fovea_visible"} | {m: flag_of(m) for m in columns.masks}
    result.labelled = {task for task, column in truths.items() if row[column] is not None}
    if (guess := predictions.tasks.get(label, {}).get(result.id)) is not None:
        _compare_label(rules, row[label], guess, result)
    if (point := predictions.tasks.get("fovea", {}).get(result.id)) is not None:
        _compare_fovea(rules, row, point, result)
    masks = [mask for mask in columns.masks if mask in result.labelled]
    try:
        predicted = predictions.masks(result.id, masks, (row["width"], row["height"]))
    except EyesetsError as error:
        result.problem = str(error)
    else:
        _compare_masks(rules, row, predicted, result)
    return result


def _compare_label(rules: Rules, truth: int | None, guess: float, result: Comparison) -> None:
    name = rules.columns.label.name
    guess = guess if rules.label_is_a_risk else int(guess)
    result.values |= {f"{name}_true": truth, f"{name}_pred": guess}
    if truth is not None:
        result.terms |= dict.fromkeys(rules.scoring.label_metrics, (truth, guess))
        result.is_exact[name] = truth == guess


def _compare_fovea(rules: Rules, row: Row, point: list[float], result: Comparison) -> None:
    (x, y), true_x, true_y = point, row["fovea_x"], row["fovea_y"]
    distance = None
    if row["fovea_visible"]:
        width, height = (row["width"], row["height"]) if rules.scoring.normalised_fovea else (1, 1)
        distance = math.hypot((x - true_x) / width, (y - true_y) / height)
        result.terms["fovea_distance"] = (distance,)
        result.is_exact["fovea"] = math.dist((x, y), (true_x, true_y)) < 0.01
        if (x, y) != (0, 0) and true_x > 0 and true_y > 0:
            result.fovea_scale = x / true_x, y / true_y
    result.values |= {"fovea_x_true": true_x, "fovea_y_true": true_y}
    result.values |= {"fovea_x_pred": x, "fovea_y_pred": y, "fovea_distance": distance}


def _compare_masks(
    rules: Rules, row: Row, predicted: dict[str, Pixels], result: Comparison
) -> None:
    for mask, pixels in predicted.items():
        name, is_there, is_found = target(mask), row[mask] is not None, bool(pixels.any())
        result.looks_inverted[mask] = all(corners(pixels))
        result.is_empty[mask] = not is_found
        result.terms[f"{name}_f1"] = is_there, is_found
        overlap = dice(decode_mask(row[mask]), pixels) if is_there else None
        if overlap is not None:
            result.terms[f"{name}_dice"] = (overlap,)
        result.values |= {f"{name}_true": is_there, f"{name}_pred": is_found}
        result.values[f"{name}_dice"] = overlap
    for column in rules.columns.ratios:
        name = column.name
        if row[name] is not None and set(column.height_ratio or ()) <= predicted.keys():
            guess = column.measure(predicted) or 0.0
            error = abs(guess - row[name])
            result.terms[f"{name}_error"] = (error,)
            result.values |= {f"{name}_true": row[name], f"{name}_pred": guess}
            result.values[f"{name}_error"] = error
