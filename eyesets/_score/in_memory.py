"""Predictions in a dict by id, which may hold arrays and tensors."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from eyesets._arguments import as_scalar, finite_numbers
from eyesets._errors import EyesetsError
from eyesets._pictures.foreground import mask_array
from eyesets._pictures.masks import as_mask
from eyesets._schema.columns import Pixels, Size
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._text import quoted

InMemory = Mapping[str, Mapping[str, Any]]


class _UnfitError(Exception):
    """Its text follows "is ...,"."""


def add_mapping(predictions: Predictions, rules: Rules, mapping: InMemory) -> None:
    label, masks = rules.columns.label.name, rules.columns.masks
    allowed = (label, "fovea", "fovea_x", "fovea_y", *masks)
    for key, values in mapping.items():
        name = str(as_scalar(key))
        id, where = rules.sheets.id_in(name) or quoted(name), f"predictions[{quoted(name)}]"
        if not isinstance(values, Mapping) or set(values) - set(allowed):
            problem = f"{where} must be a dict with keys from: {', '.join(allowed)}."
            predictions.problems.append((id, problem))
            continue
        tasks = [item for item in values.items() if item[0] not in ("fovea_x", "fovea_y")]
        if "fovea_x" in values or "fovea_y" in values:
            tasks.append(("fovea", (values.get("fovea_x"), values.get("fovea_y"))))
        for task, value in tasks:
            read: Any = None
            try:
                if task in masks:
                    read = partial(_read_array, value, task, where)
                else:
                    read = _point(value) if task == "fovea" else _label(value, rules)
            except _UnfitError as error:
                problem = f"{where}: `{task}` is {quoted(str(value))}, {error}."
                predictions.problems.append((id, problem))
            predictions.add(task, id, read, where, "the dict")


def _point(value: Any) -> list[float]:
    numbers = finite_numbers(value)
    if numbers is None or len(numbers) != 2:
        raise _UnfitError("not (x, y)")
    return numbers


def _label(value: Any, rules: Rules) -> float:
    """A risk or a class's number, from that itself, a class's name, or a value for each class."""
    classes = rules.columns.label.classes
    if isinstance(value, str) and value in classes:
        return classes.index(value)
    numbers = finite_numbers(value) or []
    if len(numbers) == 1 and (rules.label_is_a_risk or numbers[0] in range(len(classes))):
        return numbers[0]
    if len(numbers) != len(classes):
        wanted = "a number" if rules.label_is_a_risk else "a class number"
        raise _UnfitError(f"not {wanted} or {len(classes)} probabilities")
    if not rules.label_is_a_risk:
        if numbers.count(max(numbers)) > 1:
            raise _UnfitError("in which no one class is the likeliest")
        return numbers.index(max(numbers))
    # The second of two logits does not rank the cases; half-precision sums are a little off.
    if min(numbers) < 0 or abs(sum(numbers) - 1) > 0.02:
        raise _UnfitError("which are not probabilities. Apply softmax first")
    return numbers[1]


def _read_array(value: Any, name: str, where: str, size: Size) -> dict[str, Pixels]:
    if as_scalar(value) is None:
        return {name: np.zeros(size[::-1], np.uint8)}
    array = mask_array(value, f"{where}: `{name}`")
    if array.shape != size[::-1]:
        raise EyesetsError(
            f"{where}: `{name}` has the shape {array.shape}, but its photograph {size[::-1]}. Name "
            "the folder that the model saw, or map it back with eyesets.native_mask."
        )
    foreground = array != 0
    if array.dtype != bool and not any(
        np.array_equal(foreground, array == one) for one in (1, 255)
    ):
        raise EyesetsError(
            f"{where}: `{name}` holds NaN or values besides 0 and 1 (or 255). Threshold it first."
        )
    return {name: as_mask(foreground)}
