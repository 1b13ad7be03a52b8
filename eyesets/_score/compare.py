"""Compares one sample's predictions with its row."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field

from eyesets._errors import EyesetsError
from eyesets._pictures.masks import corners, dice
from eyesets._pictures.png import decode_mask
from eyesets._schema.columns import Pixels, Row, flag_of, target
from eyesets._schema.dataset import DatasetSpec
from eyesets._score import metrics
from eyesets._score.predictions import Submission


@dataclass
class Comparison:
    id: str
    terms: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """What this sample adds to each metric that it counts in."""
    labelled: set[str] = field(default_factory=set)
    looks_inverted: dict[str, bool] = field(default_factory=dict)
    problem: str | None = None


def metrics_of(
    spec: DatasetSpec, tasks: Collection[str]
) -> dict[str, tuple[str, metrics.Statistic]]:
    """The metrics that these tasks allow, each with its task and its statistic."""
    scoring, masks = spec.scoring, spec.columns.masks
    statistic = {"auc": metrics.auc, "kappa": metrics.kappa}[scoring.label_metric]
    found: dict[str, tuple[str, metrics.Statistic]] = {
        scoring.label_metric: (spec.columns.label.name, statistic),
        "fovea_distance": ("fovea", metrics.mean),
    }
    for mask in masks:
        found[f"{target(mask)}_dice"] = mask, metrics.mean
        if spec.masks_can_be_absent:
            found[f"{target(mask)}_f1"] = mask, metrics.f1
    if set(masks) <= set(tasks):
        found |= {f"{c.name}_error": (masks[0], metrics.mean) for c in spec.columns if c.measure}
    return {name: entry for name, entry in found.items() if entry[0] in tasks}


def compare(spec: DatasetSpec, submission: Submission, row: Row) -> Comparison:
    result, label = Comparison(row[spec.columns.id]), spec.columns.label.name
    truths = {label: label, "fovea": "fovea_visible"} | {m: flag_of(m) for m in spec.columns.masks}
    result.labelled = {task for task, column in truths.items() if row[column] is not None}
    given = {
        task: values[result.id]
        for task, values in submission.tasks.items()
        if task in result.labelled and values.get(result.id) is not None
    }
    if label in given:
        result.terms[spec.scoring.label_metric] = row[label], given[label]
    if "fovea" in given and row["fovea_visible"]:
        width, height = (row["width"], row["height"]) if spec.scoring.normalised_fovea else (1, 1)
        x, y = given["fovea"]
        distance = math.hypot((x - row["fovea_x"]) / width, (y - row["fovea_y"]) / height)
        result.terms["fovea_distance"] = (distance,)
    predicted: dict[str, Pixels] = {}
    try:
        for mask in spec.columns.masks:
            if mask in given and mask not in predicted:
                predicted |= given[mask]((row["width"], row["height"]))
    except EyesetsError as error:
        result.problem = str(error)
    _compare_masks(spec, row, predicted, result)
    return result


def _compare_masks(
    spec: DatasetSpec, row: Row, predicted: dict[str, Pixels], result: Comparison
) -> None:
    for mask, pixels in predicted.items():
        result.looks_inverted[mask] = all(corners(pixels))
        result.terms[f"{target(mask)}_f1"] = row[mask] is not None, bool(pixels.any())
        if row[mask] is not None:
            result.terms[f"{target(mask)}_dice"] = (dice(decode_mask(row[mask]), pixels),)
    if len(predicted) == len(spec.columns.masks):
        for column in spec.columns:
            if column.measure and row[column.name] is not None:
                error = abs((column.measure(predicted) or 0.0) - row[column.name])
                result.terms[f"{column.name}_error"] = (error,)
