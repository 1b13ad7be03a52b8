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
    given = {
        task: values[result.id]
        for task, values in predictions.tasks.items()
        if task in result.labelled and values.get(result.id) is not None
    }
    if label in given:
        result.terms |= dict.fromkeys(rules.scoring.label_metrics, (row[label], given[label]))
        result.is_exact[label] = row[label] == given[label]
    if "fovea" in given and row["fovea_visible"]:
        width, height = (row["width"], row["height"]) if rules.scoring.normalised_fovea else (1, 1)
        (x, y), true_x, true_y = given["fovea"], row["fovea_x"], row["fovea_y"]
        result.terms["fovea_distance"] = (math.hypot((x - true_x) / width, (y - true_y) / height),)
        result.is_exact["fovea"] = math.dist((x, y), (true_x, true_y)) < 0.01
        if (x, y) != (0, 0) and true_x > 0 and true_y > 0:
            result.fovea_scale = x / true_x, y / true_y
    predicted: dict[str, Pixels] = {}
    try:
        for mask in columns.masks:
            if mask in given and mask not in predicted:
                predicted |= given[mask]((row["width"], row["height"]))
    except EyesetsError as error:
        result.problem = str(error)
    _compare_masks(rules, row, {m: p for m, p in predicted.items() if m in given}, result)
    return result


def _compare_masks(
    rules: Rules, row: Row, predicted: dict[str, Pixels], result: Comparison
) -> None:
    for mask, pixels in predicted.items():
        result.looks_inverted[mask] = all(corners(pixels))
        result.is_empty[mask] = not pixels.any()
        result.terms[f"{target(mask)}_f1"] = row[mask] is not None, not result.is_empty[mask]
        if row[mask] is not None:
            result.terms[f"{target(mask)}_dice"] = (dice(decode_mask(row[mask]), pixels),)
    for column in rules.columns.ratios:
        if row[column.name] is not None and set(column.height_ratio or ()) <= predicted.keys():
            error = abs((column.measure(predicted) or 0.0) - row[column.name])
            result.terms[f"{column.name}_error"] = (error,)
