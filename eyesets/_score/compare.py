"""Compares each case's predictions with its row, and looks for signs that they were misread."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from eyesets._errors import EyesetsError, option
from eyesets._pictures.png import decode_mask
from eyesets._pictures.scaling import corners, dice
from eyesets._schema.columns import XY, Column, Pixels, Row
from eyesets._schema.names import NamedPoint, flag_of, target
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
    scales: dict[str, XY] = field(default_factory=dict)
    """Each predicted point over the true one."""
    lacks_region: bool = False
    problem: str | None = None


def compare(rules: Rules, predictions: Predictions, row: Row) -> Comparison:
    columns = rules.columns
    result = Comparison(row[columns.id])
    truths = {label.name: label.name for label in columns.labels}
    truths |= {p.name: p.x for p in columns.points} | {m: flag_of(m) for m in columns.targets}
    result.labelled = {task for task, column in truths.items() if row[column] is not None}
    for label in columns.labels:
        if (guess := predictions.tasks.get(label.name, {}).get(result.id)) is not None:
            _compare_label(rules, label, row[label.name], guess, result)
    for point in columns.points:
        if (guess := predictions.tasks.get(point.name, {}).get(result.id)) is not None:
            _compare_point(rules, point, row, guess, result)
    masks = [mask for mask in columns.targets if mask in result.labelled]
    try:
        predicted = predictions.masks(result.id, masks, (row["width"], row["height"]))
    except EyesetsError as error:
        result.problem = str(error)
    else:
        _compare_masks(rules, row, predicted, result)
    return result


def _compare_label(
    rules: Rules, label: Column, truth: int | None, guess: float, result: Comparison
) -> None:
    guess = guess if rules.is_a_risk(label) else int(guess)
    result.values |= {f"{label.name}_true": truth, f"{label.name}_pred": guess}
    if truth is not None:
        result.terms |= dict.fromkeys(rules.label_metrics(label), (truth, guess))
        result.is_exact[label.name] = truth == guess


def _compare_point(
    rules: Rules, point: NamedPoint, row: Row, guess: XY, result: Comparison
) -> None:
    (x, y), true_x, true_y, distance = guess, row[point.x], row[point.y], None
    if point.shown_in(row):
        width, height = (row["width"], row["height"]) if rules.is_normalised(point) else (1, 1)
        distance = math.hypot((x - true_x) / width, (y - true_y) / height)
        result.terms[f"{point.name}_distance"] = (distance,)
        result.is_exact[point.name] = math.dist((x, y), (true_x, true_y)) < 0.01
        if (x, y) != (0, 0) and true_x > 0 and true_y > 0:
            result.scales[point.name] = x / true_x, y / true_y
    result.values |= {f"{point.x}_true": true_x, f"{point.y}_true": true_y}
    result.values |= {f"{point.x}_pred": x, f"{point.y}_pred": y}
    result.values[f"{point.name}_distance"] = distance


def _compare_masks(
    rules: Rules, row: Row, predicted: dict[str, Pixels], result: Comparison
) -> None:
    stored = row[rules.columns.region] if rules.columns.region and predicted else None
    region = stored and decode_mask(stored)
    result.lacks_region = bool(rules.columns.region and predicted and not stored)
    for mask, pixels in predicted.items():
        result.looks_inverted[mask] = all(corners(pixels))
        name, truth = target(mask), row[mask] and decode_mask(row[mask])
        if region is not None:
            pixels, truth = pixels & region, None if truth is None else truth & region
        is_there, is_found = truth is not None and bool(truth.any()), bool(pixels.any())
        result.is_empty[mask] = not is_found
        result.terms[f"{name}_f1"] = is_there, is_found
        overlap = dice(truth, pixels) if is_there else None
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
    if ids := [item.id for item in compared if item.lacks_region]:
        yield f"These have no region to score within, so the whole frame counts: {listing(ids)}."
    for point in dict.fromkeys(name for item in compared for name in item.scales):
        x, y = np.median([item.scales[point] for item in compared if point in item.scales], axis=0)
        if max(x, y) < _USUAL_SCALE[0] or min(x, y) > _USUAL_SCALE[1]:
            yield (
                f"The predicted {point}s lie at about {x:.2g} times the true x and {y:.2g} times "
                "the true y, as if they were in the pixels of another size. Map them back with "
                "eyesets.native_point, or score against the folder that the model saw."
            )
