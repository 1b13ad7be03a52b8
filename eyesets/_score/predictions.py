"""Predictions by id, from the challenges' submission files or from memory."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from eyesets._console import log
from eyesets._errors import EyesetsError
from eyesets._pictures.greys import check_size, read_greys
from eyesets._pictures.masks import MaskFormat, as_mask
from eyesets._plan.finds import is_noise
from eyesets._plan.places import PICTURE_SUFFIX
from eyesets._schema.columns import Pixels, Size
from eyesets._score.rules import Rules
from eyesets._sheets.grids import SHEET_SUFFIX
from eyesets._sheets.readings import preview_table, read_table
from eyesets._sources.member import Member
from eyesets._sources.walk import Interest
from eyesets._text import listing, printable, quoted

_READABLE = re.compile(f"{PICTURE_SUFFIX}|{SHEET_SUFFIX}")
INTEREST = Interest(
    reads=lambda key: bool(_READABLE.search(key)),
    knows=lambda key: bool(_READABLE.search(key) or re.search("licen[cs]e|readme", key)),
)


@dataclass
class Predictions:
    tasks: dict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    """By the label's or a mask's column, or `fovea`, and then by id. A mask is a function that
    reads it, given the photograph's size, since all of them would not fit in memory."""
    read: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    """By task, each file and its columns, or each folder, that gave it."""
    problems: list[tuple[str, str]] = field(default_factory=list)
    """Each after the id or the file that it is about."""
    doubts: dict[str, str] = field(default_factory=dict)
    """By task, the problem to raise if what was read turns out to be the truth itself."""
    _origins: dict[tuple[str, str], str] = field(default_factory=dict)

    def add(self, task: str, id: str, value: Any, where: str, source: str) -> None:
        if id in self.tasks[task]:
            problem = (
                f"{id} is repeated: {self._origins[task, id]} and {where} both predict `{task}`. "
                "Keep one."
            )
            self.problems.append((id, problem))
        self.tasks[task][id], self._origins[task, id] = value, where
        self.read[task][printable(source)] = None

    def origin(self, task: str, id: str) -> str:
        return self._origins[task, id]


def add_files(
    predictions: Predictions, rules: Rules, members: Sequence[Member], *, white: bool
) -> None:
    layout, unknown = rules.layout, []
    places = [(place.format, place.compiled(layout.id_pattern)) for place in rules.scoring.masks]
    for member in members:
        for format, regex in places:
            if match := regex.search(member.key):
                id, reader = (
                    layout.sheets.id_in(match["id"]),
                    partial(_read_file, member, format, white),
                )
                folder = member.location.parts[member.key.count("/", 0, match.start()) : -1]
                for name in format.columns:
                    predictions.add(name, str(id), reader, str(member), f"{'/'.join(folder)}/")
                break
        else:
            if not (is_noise(member.location, layout) or _add_sheet(predictions, rules, member)):
                unknown.append(str(member))
    if unknown:
        log.warning("Not part of a submission, so passed over: %s.", listing(unknown, 3))


def _add_sheet(predictions: Predictions, rules: Rules, member: Member) -> bool:
    name = member.location.name
    try:
        is_ours = re.search(SHEET_SUFFIX, member.key) and preview_table(member, rules.sheets)
        table = read_table(member, rules.sheets) if is_ours else None
    except EyesetsError as error:
        if member.key.endswith(".txt"):  # Logs and notes end so too.
            return False
        predictions.problems.append((name, str(error)))
        return True
    if table is None:
        return False
    for note in table.notes:
        log.warning("%s", note)
    predictions.problems += [(name, problem) for problem in table.problems.values()]
    for task, titles in table.unread.items():
        if titles and task in table.headers:
            predictions.doubts[task] = (
                f"{member} has the truth itself in {quoted(', '.join(table.headers[task][1:]))}, "
                f"so the prediction may be in {listing(map(quoted, titles))}. Remove the truth's "
                "columns, or put `pred` in the names of the prediction's."
            )
    if table.strays:
        predictions.problems.append(
            (name, f"{listing(table.strays, 3)}. Correct or remove such rows.")
        )
    for reading in table.readings:
        source = f"{name} ({', '.join(table.headers[reading.name])})"
        predictions.add(reading.name, reading.id, reading.value, reading.where, source)
        if reading.fault:
            predictions.problems.append((reading.id, reading.problem))
    return True


def _read_file(member: Member, format: MaskFormat, white: bool, size: Size) -> dict[str, Pixels]:
    greys = read_greys(member, lossy=True)
    check_size(greys, size, member)
    if 0 < greys.max() <= len(format.columns):
        raise EyesetsError(
            f"{member} holds class numbers, which are all black. Save it as 0 to 255."
        )
    darkness = np.invert(greys) if white else greys
    # Halfway between the levels, so that an interpolated grey counts as the nearest one.
    limits = ((lighter + darker + 1) // 2 for lighter, darker in pairwise(format.greys))
    return {
        name: as_mask(darkness < limit) for name, limit in zip(format.columns, limits, strict=True)
    }


def add_mapping(
    predictions: Predictions, rules: Rules, mapping: Mapping[str, Mapping[str, Any]]
) -> None:
    label, masks = rules.columns.label, rules.columns.masks
    allowed = (label.name, "fovea", *masks)
    for key, values in mapping.items():
        id = rules.layout.sheets.id_in(str(key)) or quoted(str(key))
        where = f"predictions[{quoted(str(key))}]"
        if not isinstance(values, Mapping) or set(values) - set(allowed):
            problem = f"{where} must be a dict with keys from: {', '.join(allowed)}."
            predictions.problems.append((id, problem))
            continue
        for task, value in values.items():
            if task in masks:
                predictions.add(
                    task, id, partial(_read_array, value, task, where), where, "the dict"
                )
                continue
            numbers = _numbers(value, 2 if task == "fovea" else 1)
            is_class = task == label.name and not rules.label_is_a_risk
            if numbers is None or (is_class and numbers[0] not in range(len(label.classes))):
                wanted = (
                    "(x, y)" if task == "fovea" else "a class number" if is_class else "a number"
                )
                problem = f"{where}: `{task}` is {quoted(str(value))}, not {wanted}."
                predictions.problems.append((id, problem))
            read = numbers if numbers is None or task == "fovea" else numbers[0]
            predictions.add(task, id, read, where, "the dict")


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
