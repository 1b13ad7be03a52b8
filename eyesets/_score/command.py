"""`eyesets score`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from eyesets._build.classify import open_sources
from eyesets._console import log, progress
from eyesets._errors import EyesetsError, UsageError, raise_all
from eyesets._folder.folder import Folder
from eyesets._parallel import ordered_map
from eyesets._paths import StrPath
from eyesets._score.compare import Comparison, compare, metrics_of
from eyesets._score.metrics import Estimate, Statistic, estimate
from eyesets._score.predictions import Submission, add_files, add_mapping
from eyesets._text import counted, listing, text_table

_Metrics = Mapping[str, tuple[str, Statistic]]


@dataclass(frozen=True)
class Scores:
    dataset: str
    split: str
    metrics: dict[str, Estimate]
    shared_ids: list[str]
    """The samples whose photograph is also in another split."""
    without_shared: dict[str, Estimate]
    warnings: list[str]

    def __str__(self) -> str:
        rows = [["metric", "value (95% interval, samples)"]]
        rows += [[name, str(value)] for name, value in self.metrics.items()]
        note = ""
        if self.shared_ids:
            rows[0].append("without shared photographs")
            for row in rows[1:]:
                row.append(str(self.without_shared.get(row[0], "undefined")))
            note = f"\n\nAlso in another split: {listing(self.shared_ids, 12)}"
        return f"{self.dataset.upper()}, {self.split}\n\n{text_table(rows)}{note}"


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
    built, submission = Folder(folder), Submission()
    spec = built.spec
    built.splits(built.light_config, split)
    paths = [Path(item) for item in predictions if not isinstance(item, Mapping)]
    with open_sources(paths, spec.scoring.mask_rules) as opened:
        add_files(submission, spec, opened.members, white=foreground == "white")
        for item in predictions:
            if isinstance(item, Mapping):
                add_mapping(submission, spec, item)
        if not submission.tasks:
            raise_all(submission.problems or [_nothing_found(built, paths)])
        results = ordered_map(
            partial(compare, spec, submission), built.rows(built.light_config, split)
        )
        compared = list(progress(results, "Scoring", built.manifest.split_sizes()[split]))
    problems = [item.problem for item in compared if item.problem]
    raise_all([*submission.problems, *_join_problems(submission, compared, split), *problems])

    wanted = metrics_of(spec, submission.tasks)
    metrics = _estimates(wanted, compared)
    warnings = [*_unscored(wanted, metrics, compared, split), *_inversions(compared, foreground)]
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
    return Scores(spec.name, split, metrics, shared, rest, warnings)


def _nothing_found(built: Folder, paths: Sequence[Path]) -> str:
    headers = (
        ", ".join(names[0] for names in item.headers)
        for item in built.spec.scoring.sheets.annotations
    )
    return (
        f"{listing(map(str, paths)) or 'The call'} holds no {built.spec.title} predictions. "
        f"Expected a sheet with ids and columns like {' or '.join(f'({h})' for h in headers)}, "
        "or the challenge's folders of masks."
    )


def _join_problems(
    submission: Submission, compared: Sequence[Comparison], split: str
) -> Iterator[str]:
    ids = {item.id for item in compared}
    for task, values in submission.tasks.items():
        origin = submission.origin(task, next(iter(values)))
        if unknown := sorted(set(values) - ids):
            yield (
                f"{submission.origin(task, unknown[0])}: `{task}` is predicted for "
                f"{counted(len(unknown), 'unknown id')}, not in {split}: {listing(unknown)}. "
                "Remove those, or check --split."
            )
        if missing := [c.id for c in compared if task in c.labelled and c.id not in values]:
            yield (
                f"`{task}` is missing for {counted(len(missing), 'id')} of {split}: "
                f"{listing(missing)}. Add those beside {origin}; a mask may be all background."
            )


def _estimates(wanted: _Metrics, compared: Sequence[Comparison]) -> dict[str, Estimate]:
    found = {
        name: estimate(
            statistic, np.array([c.terms[name] for c in compared if name in c.terms], float)
        )
        for name, (_, statistic) in wanted.items()
    }
    return {name: value for name, value in found.items() if value}


def _unscored(
    wanted: _Metrics, metrics: Mapping[str, Estimate], compared: Sequence[Comparison], split: str
) -> Iterator[str]:
    for name, (task, _) in wanted.items():
        if name in metrics:
            continue
        if not any(task in item.labelled for item in compared):
            cause = f"is unlabelled for `{task}`. Build from a source that has those annotations"
        elif name in ("auc", "kappa"):
            cause = "has a single class"
        else:
            cause = f"has no sample with a `{task}`"
        yield f"{name} is not scored: the {split} split {cause}."


def _inversions(compared: Sequence[Comparison], foreground: str) -> Iterator[str]:
    other = "white" if foreground == "black" else "black"
    for mask in dict.fromkeys(name for item in compared for name in item.looks_inverted):
        if ids := [item.id for item in compared if item.looks_inverted.get(mask)]:
            yield (
                f"`{mask}` looks inverted for {listing(ids, 4)}: all four corners are foreground. "
                f"If the files show the structure in {other}, pass --foreground {other}."
            )


def _shared_ids(built: Folder, split: str) -> list[str]:
    split_of = built.spec.split_of
    across = (ids for ids in built.manifest.duplicates if len(set(map(split_of, ids))) > 1)
    return sorted(id for ids in across for id in ids if split_of(id) == split)
