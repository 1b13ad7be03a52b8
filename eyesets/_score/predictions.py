"""Predictions by id, from the challenges' submission files or from memory."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from eyesets._build.classify import classify
from eyesets._console import log
from eyesets._errors import EyesetsError
from eyesets._pictures.greys import read_greys
from eyesets._pictures.masks import as_mask
from eyesets._plan.layout import Kind
from eyesets._schema.columns import Pixels, Size
from eyesets._schema.dataset import DatasetSpec
from eyesets._sheets.readings import read_possible_table
from eyesets._sources.member import Member
from eyesets._text import listing, quoted

# Halfway between the levels, so that an interpolated grey counts as the nearest one.
_THRESHOLDS = {1: (128,), 2: (192, 64)}


@dataclass
class Submission:
    tasks: dict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    """By the label's or a mask's column, or `fovea`, and then by id. A mask is a function that
    reads it, given the photograph's size, since all of them would not fit in memory."""
    problems: list[str] = field(default_factory=list)
    _origins: dict[tuple[str, str], str] = field(default_factory=dict)

    def add(self, task: str, id: str, value: Any, where: str) -> None:
        if id in self.tasks[task]:
            self.problems.append(
                f"{id} is repeated: {self._origins[task, id]} and {where} both predict `{task}`. "
                "Keep one."
            )
        self.tasks[task][id], self._origins[task, id] = value, where

    def origin(self, task: str, id: str) -> str:
        return self._origins[task, id]


def add_files(
    submission: Submission, spec: DatasetSpec, members: Sequence[Member], *, white: bool
) -> None:
    unknown = []
    for member, rule, match in classify(members, spec.scoring.mask_rules):
        if rule.kind is Kind.MASK:
            reader = partial(_read_file, member, rule.masks, white)
            for name in rule.masks:
                submission.add(name, str(spec.sheets.id_in(match["id"])), reader, str(member))
        elif rule.kind is not Kind.IGNORED and not (
            rule.kind is Kind.SHEET and _add_sheet(submission, spec, member)
        ):
            unknown.append(str(member))
    if unknown:
        log.warning("Not part of a submission, so passed over: %s.", listing(unknown, 3))


def _add_sheet(submission: Submission, spec: DatasetSpec, member: Member) -> bool:
    try:
        table = read_possible_table(member, spec.scoring.sheets)
    except EyesetsError as error:
        submission.problems.append(str(error))
        return True
    if table is None:
        return False
    submission.problems += [f"{stray}. Correct or remove that row." for stray in table.strays]
    for reading in table.readings:
        submission.add(reading.name, reading.id, reading.value, reading.where)
        if reading.fault:
            submission.problems.append(reading.problem)
    return True


def _read_file(member: Member, names: Sequence[str], white: bool, size: Size) -> dict[str, Pixels]:
    greys = read_greys(member, size, lossy=True)
    if 0 < greys.max() <= len(names):
        raise EyesetsError(
            f"{member} holds class numbers, which are all black. Save it as 0 to 255."
        )
    darkness = np.invert(greys) if white else greys
    return {
        name: as_mask(darkness < limit)
        for name, limit in zip(names, _THRESHOLDS[len(names)], strict=True)
    }


def add_mapping(
    submission: Submission, spec: DatasetSpec, predictions: Mapping[str, Mapping[str, Any]]
) -> None:
    label = spec.columns.label
    allowed = (label.name, "fovea", *spec.columns.masks)
    for key, values in predictions.items():
        id, where = (
            spec.sheets.id_in(str(key)) or quoted(str(key)),
            f"predictions[{quoted(str(key))}]",
        )
        if not isinstance(values, Mapping) or set(values) - set(allowed):
            submission.problems.append(
                f"{where} must be a dict with keys from: {', '.join(allowed)}."
            )
            continue
        for task, value in values.items():
            if task in spec.columns.masks:
                submission.add(task, id, partial(_read_array, value, task, where), where)
                continue
            numbers = _numbers(value, 2 if task == "fovea" else 1)
            is_grade = task == label.name and spec.scoring.label_metric == "kappa"
            if numbers is None or (is_grade and numbers[0] not in range(len(label.classes))):
                wanted = (
                    "a class number" if is_grade else "a number" if task == label.name else "(x, y)"
                )
                submission.problems.append(
                    f"{where}: `{task}` is {quoted(str(value))}, not {wanted}."
                )
            submission.add(
                task, id, numbers and (numbers if task == "fovea" else numbers[0]), where
            )


def _numbers(value: Any, count: int) -> list[float] | None:
    try:
        numbers = np.asarray(value, float).reshape(count)
    except (TypeError, ValueError):
        return None
    return [float(number) for number in numbers] if np.isfinite(numbers).all() else None


def _read_array(value: Any, name: str, where: str, size: Size) -> dict[str, Pixels]:
    array = np.zeros(size[::-1], bool) if value is None else np.asarray(value)
    if array.shape != size[::-1]:
        raise EyesetsError(
            f"{where}: `{name}` has the shape {array.shape}, but its photograph {size[::-1]}. Map "
            "it back with eyesets.native_mask."
        )
    foreground = array != 0
    if array.dtype != bool and not any(
        np.array_equal(foreground, array == one) for one in (1, 255)
    ):
        raise EyesetsError(
            f"{where}: `{name}` holds NaN or values besides 0 and 1 (or 255). Threshold it first."
        )
    return {name: as_mask(foreground)}
