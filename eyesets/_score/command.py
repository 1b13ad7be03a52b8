"""`eyesets score`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from eyesets._console import log, progress
from eyesets._errors import EyesetsError, UsageError, one_per_cause, raise_all
from eyesets._folder.folder import Folder
from eyesets._parallel import ordered_map
from eyesets._paths import StrPath
from eyesets._score.cautions import cautions
from eyesets._score.compare import Comparison, compare
from eyesets._score.metrics import Estimate, estimate
from eyesets._score.predictions import INTEREST, Predictions, add_files, add_mapping
from eyesets._score.rules import Metrics, Rules
from eyesets._sources.walk import Sources
from eyesets._text import counted, listing, text_table


@dataclass(frozen=True)
class Scores:
    dataset: str
    split: str
    metrics: dict[str, Estimate]
    shared_ids: list[str]
    """The cases whose photograph is also in another split."""
    without_shared: dict[str, Estimate]
    warnings: list[str]
    read: dict[str, list[str]]
    """For each thing that was predicted, the files and columns or the folders that gave it."""

    def __str__(self) -> str:
        rows = [["metric", "value (95% interval, cases)"]]
        rows += [[name, str(value)] for name, value in self.metrics.items()]
        note = ""
        if self.shared_ids:
            rows[0].append("without shared photographs")
            for row in rows[1:]:
                row.append(str(self.without_shared.get(row[0], "undefined")))
            note = f"\n\nAlso in another split: {listing(self.shared_ids, 12)}"
        read = "".join(f"\nRead {task} from {listing(names)}" for task, names in self.read.items())
        return f"{self.dataset.upper()}, {self.split}{read}\n\n{text_table(rows)}{note}"


def score(
    folder: StrPath,
    *predictions: StrPath | Mapping[str, Mapping[str, Any]],
    split: str,
    foreground: Literal["black", "white"] = "black",
) -> Scores:
    """Score submission files, or a dict such as `{"V0001": {"pm_label": 0.9, "fovea": (x, y)}}`.

    `foreground` is the structure's colour in mask files. In arrays it is always what is not zero.
    """
    if foreground not in ("black", "white"):
        raise UsageError(f"foreground must be black or white, not {foreground!r}.")
    built, given = Folder(folder), Predictions()
    rules = Rules.of(built)
    built.splits(built.light_config, split)
    paths = [Path(item) for item in predictions if not isinstance(item, Mapping)]
    with Sources(paths, INTEREST) as opened:
        add_files(given, rules, opened.members, white=foreground == "white")
        for item in predictions:
            if isinstance(item, Mapping):
                add_mapping(given, rules, item)
        if not given.tasks:
            raise_all(one_per_cause(given.problems) or [_nothing_found(built, rules, paths)])
        results = ordered_map(partial(compare, rules, given), built.rows(built.light_config, split))
        compared = list(progress(results, "Scoring", built.manifest.split_sizes()[split]))
    problems = given.problems + [(item.id, item.problem) for item in compared if item.problem]
    raise_all([*one_per_cause(problems), *_join_problems(given, compared, split)])

    wanted = rules.metrics(given.tasks)
    metrics = _estimates(wanted, compared)
    warnings = [
        *_unscored(rules, wanted, metrics, compared, split),
        *cautions(compared, foreground),
    ]
    if not metrics:
        raise EyesetsError("\n".join(warnings))
    if built.manifest.resize:
        warnings.append(f"{built} is resized, so masks and points were compared in its own pixels.")
    for warning in warnings:
        log.warning("%s", warning)
    shared = _shared_ids(built, split)
    rest = (
        _estimates(wanted, [item for item in compared if item.id not in shared]) if shared else {}
    )
    read = {task: list(given.read[task]) for task in sorted(given.read)}
    return Scores(built.about.name, split, metrics, shared, rest, warnings, read)


def _nothing_found(built: Folder, rules: Rules, paths: Sequence[Path]) -> str:
    sheets = rules.sheets
    headers = (
        ", ".join([sheets.id_headers[0], *(names[0] for names in item.headers)])
        for item in sheets.annotations
    )
    return (
        f"{listing(map(str, paths)) or 'The call'} holds no {built.about.title} predictions. "
        f"Expected a sheet with columns like {' or '.join(f'({h})' for h in headers)}, or the "
        "challenge's folders of masks."
    )


def _join_problems(given: Predictions, compared: Sequence[Comparison], split: str) -> Iterator[str]:
    ids = {item.id for item in compared}
    for task, values in given.tasks.items():
        origin = given.origin(task, next(iter(values)))
        if unknown := sorted(set(values) - ids):
            yield (
                f"{given.origin(task, unknown[0])}: `{task}` is predicted for "
                f"{counted(len(unknown), 'unknown id')}, not in {split}: {listing(unknown)}. "
                "Remove those, or check --split."
            )
        exact = [item.is_exact[task] for item in compared if task in item.is_exact]
        if task in given.doubts and exact and all(exact):
            yield given.doubts[task]
        if missing := [c.id for c in compared if task in c.labelled and c.id not in values]:
            yield (
                f"`{task}` is missing for {counted(len(missing), 'id')} of {split}: "
                f"{listing(missing)}. Add those beside {origin}; a mask may be all background."
            )


def _estimates(wanted: Metrics, compared: Sequence[Comparison]) -> dict[str, Estimate]:
    found = {
        name: estimate(
            statistic, np.array([c.terms[name] for c in compared if name in c.terms], float)
        )
        for name, (_, statistic) in wanted.items()
    }
    return {name: value for name, value in found.items() if value}


def _unscored(
    rules: Rules,
    wanted: Metrics,
    metrics: Mapping[str, Estimate],
    compared: Sequence[Comparison],
    split: str,
) -> Iterator[str]:
    for name, (task, _) in wanted.items():
        if name in metrics:
            continue
        if not any(task in item.labelled for item in compared):
            cause = f"is unlabelled for `{task}`. Build from a source that has those annotations"
        elif task == rules.columns.label.name:
            cause = "has a single class"
        else:
            cause = f"has no case with a `{task}`"
        yield f"{name} is not scored: the {split} split {cause}."


def _shared_ids(built: Folder, split: str) -> list[str]:
    splits = built.manifest.duplicate_splits
    across = (ids for ids in built.manifest.duplicates if len({splits[id] for id in ids}) > 1)
    return sorted(id for ids in across for id in ids if splits[id] == split)
