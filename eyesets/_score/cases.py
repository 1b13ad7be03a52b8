"""Compares each case's predictions with its ground truth."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from eyesets._columns.column import XY, Column, Pixels, Row
from eyesets._columns.names import NamedPoint, flag_of, target
from eyesets._errors import EyesetsError, Problem
from eyesets._pictures.png import decode_mask
from eyesets._pictures.scaling import corners, shared_area
from eyesets._score.frames import Frame
from eyesets._score.maps import Counts, Histogram, Predicted, ProbabilityMap, as_cut
from eyesets._score.metrics import hd95
from eyesets._score.predictions import Predictions
from eyesets._score.rules import JOINT_ACCURACY, Rules, pixel_rates


@dataclass
class CaseResult:
    """The comparison of one case's predictions with its ground truth."""

    id: str
    frame: Frame
    terms: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """This case's inputs to each metric that it counts in, by the metric's name.

    All the metrics of a label share one entry, under the label's name.
    """
    values: Row = field(default_factory=dict)
    """This case's row in `Scores.per_sample`."""
    labelled: set[str] = field(default_factory=set)
    """The tasks for which this case has a ground truth."""
    looks_inverted: dict[str, bool] = field(default_factory=dict)
    is_empty: dict[str, bool] = field(default_factory=dict)
    is_exact: dict[str, bool] = field(default_factory=dict)
    scales: dict[str, XY] = field(default_factory=dict)
    """For each point, the predicted x and y divided by the true x and y."""
    histograms: dict[str, Histogram] = field(default_factory=dict)
    maps: dict[str, bool] = field(default_factory=dict)
    """For each mask that was predicted as a probability map, whether the map held floats."""
    observers: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each second observer's mask, the metrics that it would get as a prediction."""
    lacks_region: bool = False
    problems: tuple[Problem, ...] = ()


def score_case(rules: Rules, predictions: Predictions, row: Row) -> CaseResult:
    columns, frame = rules.columns, Frame.of(row, rules.resize)
    result = CaseResult(row[columns.id], frame)
    truths = {label.name: label.name for label in columns.labels}
    truths |= {p.name: p.x for p in columns.points} | {m: flag_of(m) for m in columns.targets}
    result.labelled = {task for task, column in truths.items() if row[column] is not None}
    for label in columns.labels:
        if (guess := predictions.tasks.get(label.name, {}).get(result.id)) is not None:
            _compare_label(rules, label, row[label.name], guess, result)
    if joint := rules.joint_labels(result.is_exact):
        result.values[JOINT_ACCURACY] = all(result.is_exact[name] for name in joint)
        result.terms[JOINT_ACCURACY] = (result.values[JOINT_ACCURACY],)
    for point in columns.points:
        if (place := predictions.point(result.id, point.name, frame)) is not None:
            _compare_point(rules, point, row, place, result)
    masks = [mask for mask in columns.targets if mask in result.labelled]
    try:
        predicted = predictions.masks(result.id, masks, frame.native_mask)
    except EyesetsError as error:
        result.problems = error.problems
    else:
        _compare_masks(rules, row, predicted, result)
    return result


def _compare_label(
    rules: Rules, label: Column, truth: int | None, guess: float, result: CaseResult
) -> None:
    guess = guess if rules.is_a_risk(label) else int(guess)
    result.values |= {f"{label.name}_true": truth, f"{label.name}_pred": guess}
    if truth is not None:
        result.terms[label.name] = truth, guess
        result.is_exact[label.name] = truth == guess


def _compare_point(
    rules: Rules, point: NamedPoint, row: Row, guess: XY, result: CaseResult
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
    rules: Rules, row: Row, given: Mapping[str, Predicted], result: CaseResult
) -> None:
    stored = row[rules.columns.region] if rules.columns.region and given else None
    region, predicted = stored and decode_mask(stored), {}
    result.lacks_region = bool(rules.columns.region and given and not stored)
    for mask, guess in given.items():
        name, truth = target(mask), row[mask] and decode_mask(row[mask])
        pixels = predicted[mask] = as_cut(guess)
        counts = _confusion(truth, pixels, region)
        left_out, marked = counts.sum(axis=0)
        # A model may predict anything outside the region, so the corners alone prove nothing.
        # With a region, most pixels inside it must be foreground too.
        is_framed = all(corners(result.frame.inside_the_crop(pixels)))
        result.looks_inverted[mask] = is_framed and (region is None or marked > left_out)
        is_there, is_found = bool(counts[1].any()), bool(marked)
        result.is_empty[mask] = not is_found
        result.terms[f"{name}_f1"] = is_there, is_found
        result.values |= {f"{name}_true": is_there, f"{name}_pred": is_found}
        rates = _rates(mask, counts) | _distance(rules, mask, truth, pixels, region)
        result.values |= rates
        result.terms |= {metric: (rate,) for metric, rate in rates.items() if rate is not None}
        result.histograms[mask] = Histogram.of_mask(counts)
        if isinstance(guess, ProbabilityMap):
            result.histograms[mask] = Histogram.of_map(guess, truth, region)
            result.maps[mask] = guess.values.dtype.kind == "f"
        for other in (c.name for c in rules.columns if c.observer_of == mask and row[c.name]):
            drawn = decode_mask(row[other])
            rates = _rates(mask, _confusion(truth, drawn, region))
            rates |= _distance(rules, mask, truth, drawn, region)
            result.observers[other] = {m: rate for m, rate in rates.items() if rate is not None}
    for column in rules.columns.ratios:
        name = column.name
        if row[name] is not None and set(column.height_ratio or ()) <= predicted.keys():
            ratio = column.measure(predicted) or 0.0
            error = abs(ratio - row[name])
            result.terms[f"{name}_error"] = (error,)
            result.values |= {f"{name}_true": row[name], f"{name}_pred": ratio}
            result.values[f"{name}_error"] = error


def _confusion(truth: Pixels | None, guess: Pixels, region: Pixels | None) -> Counts:
    """Return the 2x2 confusion matrix of the pixels in the region. Its rows are the truth."""
    if region is not None:
        guess, truth = guess & region, None if truth is None else truth & region
    area = guess.size if region is None else np.count_nonzero(region)
    drawn, both = (0, 0) if truth is None else (np.count_nonzero(truth), shared_area(truth, guess))
    false = np.count_nonzero(guess) - both
    return np.array([[area - drawn - false, false], [drawn - both, both]])


def _distance(
    rules: Rules, mask: str, truth: Pixels | None, guess: Pixels, region: Pixels | None
) -> dict[str, float | None]:
    """Return the HD95 by name if the user asked for it. It is None if the true mask is empty."""
    if not rules.with_hd95:
        return {}
    if truth is not None and region is not None:
        truth, guess = truth & region, guess & region
    return {
        f"{target(mask)}_hd95": hd95(truth, guess) if truth is not None and truth.any() else None
    }


def _rates(mask: str, counts: Counts) -> dict[str, float | None]:
    """Return a case's Dice and pixel metrics by name. An undefined metric is None."""
    (rest, false), (missed, found) = counts.tolist()
    shares = {
        "dice": (2 * found, 2 * found + false + missed if found or missed else 0),
        "sensitivity": (found, found + missed),
        "specificity": (rest, rest + false),
        "accuracy": (found + rest, found + rest + false + missed),
    }
    return {
        f"{target(mask)}_{name}": part / whole if whole else None
        for name, (part, whole) in shares.items()
        if name in ("dice", *pixel_rates(mask))
    }
