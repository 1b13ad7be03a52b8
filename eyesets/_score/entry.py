"""Opens an entry: one model's predictions, given as files, folders, archives or dicts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal

from eyesets._arguments import StrPath, as_scalar, finite_numbers, flattened, user_path
from eyesets._console import log
from eyesets._errors import EyesetsError, Problem, UsageError, advising, one_per_cause, raise_all
from eyesets._pictures.masks import LEGEND
from eyesets._schema.about import CUSTOM
from eyesets._score.arrays import read_array
from eyesets._score.files import INTEREST, add_files
from eyesets._score.legends import legends_above
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._sources.kinds import ANY_SHEET_SUFFIX
from eyesets._sources.walk import Sources, walk_files
from eyesets._store.folder import Folder
from eyesets._store.manifest import place_of
from eyesets._text import listing, printable, quoted

InMemory = Mapping[str, Mapping[str, Any]]

Given = StrPath | InMemory | Sequence["Given"]
Foreground = Literal["black", "white"] | None


@contextmanager
def opened_entry(rules: Rules, given: Given, foreground: Foreground) -> Iterator[Predictions]:
    if foreground not in ("black", "white", None):
        raise UsageError(f"foreground must be black or white, not {foreground!r}.")
    predictions, paths = Predictions(), paths_in(given)
    with Sources([*paths, *legends_above(paths)], INTEREST) as opened, advising(rules.key_advice):
        add_files(predictions, rules, opened.members, foreground)
        for item in flattened([given]):
            if isinstance(item, Mapping):
                add_mapping(predictions, rules, item)
        if not predictions.tasks:
            raise_all(one_per_cause(predictions.problems))
            found = [*predictions.passed_over[:3], _nothing_found(rules, paths)]
            raise EyesetsError("\n".join(map(str, found)), found)
        predictions.warnings += map(str, predictions.passed_over)
        for warning in predictions.warnings:
            log.warning("%s", warning)
        yield predictions


def paths_in(given: Any) -> list[Path]:
    """Return the paths among the predictions. Refuse a bare array or DataFrame."""
    items = [item for item in flattened([given]) if not isinstance(item, Mapping)]
    if any(hasattr(item, "shape") or isinstance(item, float) for item in items):
        raise UsageError(
            'Predictions are joined by id, so give a dict such as {"V0001": {"pm_label": 0.9}}. '
            'To convert a DataFrame, use frame.set_index("image_id").to_dict("index").'
        )
    return [user_path(item) for item in items]


def check_is_new(out: Path, built: Folder, given: Any) -> None:
    """Refuse to write over a build's card or source sheet, or over any file of the predictions."""
    if not out.exists():
        return
    read = [built.root / card.path for card in built.manifest.cards]
    for path in paths_in(given):
        read += [path, *(Path(file.path) for _, file in walk_files(path, lambda *_: None))]
    # A manifest has no full path for a sheet. It has the sheet's path inside its source, and either
    # that source's name or a hash of its path.
    place, origins = out.resolve(), {origin.source for origin in built.manifest.plan.origins}
    is_a_sheet, source = re.search(ANY_SHEET_SUFFIX, out.name.lower()), built.manifest.source
    is_source = any(
        {inside, f"{folder.name}: {inside}"} & origins
        or (is_a_sheet and built.manifest.privacy and place_of(folder) == source.place)
        for folder in place.parents
        if (inside := place.relative_to(folder).as_posix())
    )
    if is_source or any(path.exists() and path.samefile(out) for path in read):
        raise UsageError(
            f"{printable(str(out))} is among the predictions or the build's files, and would be "
            "overwritten. Name another file to write."
        )


def _nothing_found(rules: Rules, paths: Sequence[Path]) -> Problem:
    sheets = rules.sheets
    headers = (
        ", ".join([sheets.id_headers[0], *(names[0] for names in item.headers)])
        for item in sheets.annotations
    )
    forms = []
    if sheets.annotations:
        forms.append(f"a sheet with columns like {' or '.join(f'({h})' for h in headers)}")
    if masks := listing(rules.submitted_masks, 3):
        forms.append(f"folders of masks like {masks}, or those of nnU-Net with their {LEGEND}")
    kind = "" if rules.title == CUSTOM.upper() else f"{rules.title} "
    place = listing(map(str, paths)) or "The call"
    remedy = f"Expected {', or '.join(forms) or 'a build with a label, a point or a mask'}."
    return Problem("nothing-found", place, f"holds no {kind}predictions.", remedy)


class _UnfitError(Exception):
    """A predicted value has the wrong form. The text continues "Give `task` as ..."."""


def add_mapping(predictions: Predictions, rules: Rules, mapping: InMemory) -> None:
    columns, labels = rules.columns, {label.name: label for label in rules.columns.labels}
    axes = [name for point in columns.points for name in (point.x, point.y)]
    allowed = (*labels, *(point.name for point in columns.points), *axes, *columns.targets)
    no_targets = set()
    for key, values in mapping.items():
        name = str(as_scalar(key))
        id, where = rules.sheets.id_in(name) or quoted(name), f"predictions[{quoted(name)}]"
        if not isinstance(values, Mapping) or set(values) - {*allowed, *columns.masks}:
            cause = f"must be a dict with keys from: {', '.join(allowed)}."
            predictions.problems.append((id, Problem("unknown-key", where, cause, "")))
            continue
        no_targets |= set(values) - set(allowed)
        tasks = [item for item in values.items() if item[0] in allowed and item[0] not in axes]
        tasks += [
            (point.name, (values.get(point.x), values.get(point.y)))
            for point in columns.points
            if point.x in values or point.y in values
        ]
        for task, value in tasks:
            read: Any = None
            try:
                if task in columns.targets:
                    read = partial(read_array, value, task, where)
                elif label := labels.get(task):
                    read = _label(value, label.classes, is_risk=rules.is_a_risk(label))
                else:
                    read = _point(value)
            except _UnfitError as error:
                cause, remedy = f": `{task}` is {quoted(str(value))}.", f"Give `{task}` as {error}."
                predictions.problems.append((id, Problem("bad-value", where, cause, remedy)))
            place = f"{where}[{quoted(task)}]" if task in columns.targets else where
            predictions.add(task, id, read, place, "the dict")
    if no_targets:
        names = listing(sorted(no_targets))
        predictions.warnings.append(
            f"These masks are not targets of the build, so they are not scored: {names}."
        )


def _point(value: Any) -> list[float]:
    numbers = finite_numbers(value)
    if numbers is None or len(numbers) != 2:
        raise _UnfitError("(x, y)")
    return numbers


def _label(value: Any, classes: Sequence[str], *, is_risk: bool) -> float:
    """Return the risk or the class number that a predicted value stands for.

    The value may be that number, the name of a class, or a probability for each class.
    """
    if isinstance(value, str) and value in classes:
        return classes.index(value)
    numbers = finite_numbers(value) or []
    if len(numbers) == 1 and (is_risk or numbers[0] in range(len(classes))):
        return numbers[0]
    if len(numbers) != len(classes):
        wanted = "a number" if is_risk else "a class number"
        raise _UnfitError(f"{wanted} or {len(classes)} probabilities")
    if not is_risk:
        if numbers.count(max(numbers)) > 1:
            raise _UnfitError("probabilities in which no classes tie as the likeliest")
        return numbers.index(max(numbers))
    # Logits are refused, because the second logit alone does not rank the cases.
    # The tolerance allows for probabilities in half precision.
    if min(numbers) < 0 or abs(sum(numbers) - 1) > 0.02:
        raise _UnfitError("probabilities. For logits, apply softmax first")
    return numbers[1]
