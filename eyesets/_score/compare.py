"""Compares each case's predictions with its row, and looks for signs that they were misread."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from eyesets._errors import EyesetsError, option
from eyesets._pictures.masks import corners, dice
from eyesets._pictures.png import decode_mask
from eyesets._schema.columns import Pixels, Row, flag_of, target
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._text import counted, listing

# A model's misses scatter around 1, while another size moves every point the same way.
_USUAL_SCALE = 0.8, 1.25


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


def cautions(compared: Sequence[Comparison], foreground: str | None) -> Iterator[str]:
    """Without a `foreground`, the masks' corners have decided it."""
    other = "white" if foreground == "black" else "black"
    remedy = f"If the files show the structure in {other}, pass {option('foreground', other)}."
    if foreground is None:
        remedy = "Check that those files have the same background as the others."
    for mask in dict.fromkeys(name for item in compared for name in item.is_empty):
        if ids := [item.id for item in compared if item.looks_inverted.get(mask)]:
            yield (
                f"`{mask}` looks inverted for {listing(ids, 4)}: all four corners are foreground. "
                f"{remedy}"
            )
        empty = [item.is_empty[mask] for item in compared if mask in item.is_empty]
        if all(empty):
            yield (
                f"`{mask}` reads as empty in all {counted(len(empty), 'prediction')}. In a file, "
                f"the structure must be nearer to {foreground or 'its colour'} than to the other "
                "levels."
            )
    if scales := [item.fovea_scale for item in compared if item.fovea_scale]:
        x, y = np.median(scales, axis=0)
        if max(x, y) < _USUAL_SCALE[0] or min(x, y) > _USUAL_SCALE[1]:
            yield (
                f"The predicted foveas lie at about {x:.2g} times the true x and {y:.2g} times the "
                "true y, as if they were in the pixels of another size. Map them back with "
                "eyesets.native_point, or score against the folder that the model saw."
            )
