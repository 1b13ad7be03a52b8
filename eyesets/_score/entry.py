"""Opens an entry: one model's predictions, given as files, folders, archives or dicts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal

from eyesets._arguments import StrPath, as_scalar, flattened, user_path
from eyesets._console import log
from eyesets._errors import (
    EyesetsError,
    Problem,
    UsageError,
    advising,
    one_per_cause,
    raise_all,
    refusal,
)
from eyesets._pictures.masks import LEGEND
from eyesets._schema.splits import SPLIT_WORDS, SPLITS
from eyesets._score.files import INTEREST, add_files
from eyesets._score.layers import LabelMap, add_label_maps, label_array
from eyesets._score.legends import legends_above
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._sources.kinds import ANY_SHEET_SUFFIX
from eyesets._sources.walk import Sources, walk_files
from eyesets._store.folder import Folder
from eyesets._store.manifest import place_of
from eyesets._text import listing, printable, quoted, with_and

InMemory = Mapping[str, Mapping[str, Any]]

Given = StrPath | InMemory | Sequence["Given"]
Foreground = Literal["black", "white"] | None
SPLIT_FIELD = "{split}"


@contextmanager
def opened_entry(rules: Rules, given: Given, foreground: Foreground) -> Iterator[Predictions]:
    if foreground not in ("black", "white", None):
        raise UsageError(f"foreground must be black or white, not {foreground!r}.")
    predictions, paths = Predictions(), paths_in(given)
    predictions.foreground = foreground or rules.usual_foreground
    with (
        Sources([*paths, *legends_above(paths)], INTEREST) as opened,
        advising(rules.stored.advice),
    ):
        add_files(predictions, rules, opened.members, foreground)
        for item in flattened([given]):
            if isinstance(item, Mapping):
                add_mapping(predictions, rules, item)
        if not predictions.tasks:
            raise_all(one_per_cause(predictions.problems))
            found = [*predictions.passed_over[:3], _nothing_found(rules, paths)]
            raise EyesetsError("\n".join(map(str, found)), found)
        rules.positive.check(predictions.tasks)
        rules.volumes.spread(predictions, rules.per)
        if rules.patients:
            rules.patients.settle(predictions)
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


def has_split_field(given: Given) -> bool:
    return any(SPLIT_FIELD in str(path) for path in paths_in(given))


def of_splits(given: Given, splits: Sequence[str]) -> Iterator[Given]:
    """Yield the predictions. A path with `{split}` in it is yielded once for each split."""
    for item in flattened([given]):
        if not has_split_field(item):
            yield item
            continue
        for split in splits:
            if (found := _existing(item, split))[1:]:
                cause = f"fits {with_and(printable(str(path)) for path in found)}."
                raise refusal("same-id", printable(str(item)), cause, "Rename one of them.")
            yield found[0] if found else str(item).replace(SPLIT_FIELD, split)


def _existing(path: StrPath, split: str) -> list[Path]:
    """Return the paths that have a usual word for the split in place of `{split}`."""
    words = (word for word, meaning in SPLIT_WORDS.items() if meaning == split)
    paths = (user_path(str(path).replace(SPLIT_FIELD, word)) for word in words)
    return [path for path in paths if path.exists()]


def check_is_new(out: Path, built: Folder, given: Any) -> None:
    """Refuse to write over a build's card or source sheet, or over any file of the predictions."""
    if not out.exists():
        return
    read = [built.root / card.path for card in built.manifest.cards]
    for path in {p for each in paths_in(given) for split in SPLITS for p in _existing(each, split)}:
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
    forms = []
    if sheets := [f"({', '.join(headers)})" for headers in rules.submitted_sheets.values()]:
        forms.append(f"a sheet with columns like {' or '.join(sheets)}")
    if masks := listing(rules.submitted_masks, 3):
        forms.append(f"folders of masks like {masks}, or those of nnU-Net with their {LEGEND}")
    if folders := listing(f"{name}/{{id}}.png" for name in rules.columns.label_maps):
        forms.append(f"label maps like {folders}")
    place = listing(map(str, paths)) or "The call"
    remedy = f"Expected {', or '.join(forms) or 'a build with a label, a point or a mask'}."
    wanted = f"{rules.title} predictions".strip()
    return Problem("nothing-found", place, f"holds no {wanted}.", remedy)


def add_mapping(predictions: Predictions, rules: Rules, mapping: InMemory) -> None:
    allowed, no_targets = [key for task in rules.tasks for key in task.keys], set()
    maps: dict[str, list[LabelMap]] = {name: [] for name in rules.columns.label_maps}
    allowed += maps
    for key, values in mapping.items():
        name = str(as_scalar(key))
        id, where = rules.id_in(name) or quoted(name), f"predictions[{quoted(name)}]"
        if not isinstance(values, Mapping) or set(values) - {*allowed, *rules.columns.masks}:
            cause = f"must be a dict with keys from: {', '.join(allowed)}."
            predictions.problems.append((id, Problem("unknown-key", where, cause, "")))
            continue
        no_targets |= set(values) - set(allowed)
        for case, own in rules.volumes.sliced(id, values, where):
            _add_values(predictions, rules, case, own, where)
            for name in maps.keys() & own.keys():
                place = f"{where}[{quoted(name)}]"
                read = partial(label_array, own[name], place)
                maps[name].append(LabelMap(case, read, place, "the dict"))
    for name, layers in rules.columns.label_maps.items():
        add_label_maps(predictions, layers, maps[name])
    for task in rules.tasks:
        task.check_dicts([values for values in mapping.values() if isinstance(values, Mapping)])
    if no_targets:
        names = listing(sorted(no_targets))
        predictions.warnings.append(
            f"These masks are not targets of the build, so they are not scored: {names}."
        )


def _add_values(
    predictions: Predictions, rules: Rules, id: str, values: Mapping[str, Any], where: str
) -> None:
    for task in (task for task in rules.tasks if values.keys() & task.keys):
        try:
            guess = task.from_dict(values, where)
        except EyesetsError as error:
            guess = None
            predictions.problems += [(id, problem) for problem in error.problems]
        place = f"{where}[{quoted(task.name)}]" if callable(guess) else where
        predictions.add(task.name, id, guess, place, "the dict")
