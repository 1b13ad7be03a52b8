"""`eyesets score`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import InitVar, dataclass
from functools import partial

import numpy as np
import pandas as pd

from eyesets._arguments import StrPath
from eyesets._console import Result, log, progress
from eyesets._errors import EyesetsError, UsageError, one_per_cause, option, raise_all
from eyesets._output import output_file, write_csv, writing
from eyesets._parallel import ordered_map
from eyesets._schema.names import Role
from eyesets._score.compare import Comparison, cautions, compare
from eyesets._score.entry import Foreground, Given, opened_entry, paths_in
from eyesets._score.metrics import Estimate, Values, difference, estimate
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Metrics, Rules
from eyesets._store.folder import Folder
from eyesets._text import listing, printable, quoted, text_table

_UPSIDE_DOWN = 0.3


@dataclass(repr=False)
class Scores(Result):
    dataset: str
    split: str
    metrics: dict[str, Estimate]
    shared_ids: list[str]
    """The cases whose photograph is also in another split."""
    without_shared: dict[str, Estimate]
    warnings: list[str]
    read: dict[str, list[str]]
    """For each thing that was predicted, the files and columns or the folders that gave it."""
    scored: int
    total: int
    """The number of cases in the split."""
    baseline: dict[str, Estimate]
    differences: dict[str, Estimate]
    """Each metric less the baseline's."""
    region: str | None = None
    """The mask inside which the others were scored."""
    cases: InitVar[pd.DataFrame | None] = None

    def __post_init__(self, cases: pd.DataFrame | None) -> None:
        self.per_sample = cases  # No field, so that the fields stay those of the JSON.

    def metric_table(self) -> list[list[str]]:
        own = {"value (95% interval, cases)": self.metrics}
        return _table(own | {"without shared photographs": self.without_shared})

    def __str__(self) -> str:
        title = f"{self.dataset.upper()}, {self.split}"
        if self.scored < self.total:
            title += f": {self.scored:,} of {self.total:,} cases"
        read = "".join(f"\nRead {task} from {listing(names)}" for task, names in self.read.items())
        read += f"\nMasks are scored inside {self.region}" if self.region else ""
        parts = [title + read, text_table(self.metric_table())]
        if self.differences:
            against = {"baseline": self.baseline, "difference (paired)": self.differences}
            parts.append(text_table(_table(against)))
        if self.shared_ids:
            parts.append(f"Also in another split: {listing(self.shared_ids, 12)}")
        return "\n\n".join(parts)


def _table(columns: dict[str, dict[str, Estimate]]) -> list[list[str]]:
    filled = {title: column for title, column in columns.items() if column}
    names, *_ = filled.values()
    rows = [[name, *(str(c.get(name, "undefined")) for c in filled.values())] for name in names]
    return [["metric", *filled], *rows]


def score(
    folder: StrPath,
    *predictions: Given,
    split: str,
    foreground: Foreground = None,
    subset: bool = False,
    baseline: Given | None = None,
    per_sample: StrPath | None = None,
) -> Scores:
    """Score submission files, or a dict such as `{"V0001": {"pm_label": 0.9, "fovea": (x, y)}}`.

    `foreground` is the structure's colour in mask files. In arrays it is always what is not zero.
    With `subset`, only the predicted ids are scored. `baseline` is another entry to compare with.
    """
    built = Folder(folder)
    rules, split = Rules.of(built, str(split)), str(split)
    sheet = None if per_sample is None else output_file(per_sample, ".csv")
    named = paths_in([predictions, baseline or ()])
    if sheet and sheet.exists() and any(p.exists() and p.samefile(sheet) for p in named):
        raise UsageError(f"{printable(str(sheet))} holds predictions. Name a new file to write.")
    with opened_entry(rules, predictions, foreground) as given:
        scores, compared = scored(built, rules, given, split, foreground, subset=subset)
    if baseline is not None and baseline != []:
        with opened_entry(rules, baseline, foreground) as other:
            _add_baseline(scores, compared, built, rules, other, foreground)
    if sheet:
        with writing(sheet) as path:
            write_csv(scores.per_sample, path)
    return scores


def scored(
    built: Folder,
    rules: Rules,
    given: Predictions,
    split: str,
    foreground: Foreground,
    *,
    subset: bool,
) -> tuple[Scores, list[Comparison]]:
    total = len(built.ids(split))
    chosen = given.ids() if subset else None
    remedy = f"To score only the ids that are predicted, pass {option('subset')}."
    compared = _compared(built, rules, given, split, chosen, "" if subset else remedy)
    wanted = rules.metrics(given.tasks)
    metrics = _estimates(wanted, compared)
    warnings = [
        *_unscored(rules, wanted, metrics, compared, split),
        *cautions(compared, foreground or rules.usual_foreground),
    ]
    if not metrics:
        raise EyesetsError("\n".join(warnings) or f"{built} has no classes to score a label on.")
    warnings += [
        f"The AUC of `{label.name}` is far below chance. What was read counts as the risk of "
        f"{quoted(label.classes[1])}: check that it is not another's, or a confidence."
        for label in rules.columns.labels
        if (found := metrics.get(f"{rules.columns.prefix(label)}auc"))
        and found.value < _UPSIDE_DOWN
    ]
    if built.manifest.resize:
        warnings.append(f"{built} is resized, so masks and points were compared in its own pixels.")
    for warning in warnings:
        log.warning("%s", warning)
    shared = _shared_ids(built, split) & {item.id for item in compared}
    rest = [item for item in compared if item.id not in shared]
    cases = pd.DataFrame([{rules.columns.id: item.id} | item.values for item in compared])
    return Scores(
        dataset=built.about.name,
        split=split,
        metrics=metrics,
        shared_ids=sorted(shared),
        without_shared=_estimates(wanted, rest) if shared else {},
        warnings=warnings,
        read={task: list(given.read[task]) for task in sorted(given.read)},
        scored=len(compared),
        total=total,
        baseline={},
        differences={},
        region=rules.columns.region if given.tasks.keys() & rules.columns.targets else None,
        cases=cases,
    ), compared


def _compared(
    built: Folder,
    rules: Rules,
    given: Predictions,
    split: str,
    chosen: Collection[str] | None,
    remedy: str,
) -> list[Comparison]:
    """`remedy` closes the error, if any id is missing."""
    rows = (
        row for name in built.split_names(split) for row in built.rows(built.light_config, name)
    )
    rows = (row for row in rows if chosen is None or row[rules.columns.id] in chosen)
    ids = set(built.ids(split))
    results = ordered_map(partial(compare, rules, given), rows)
    compared = list(progress(results, "Scoring", len(chosen or ids)))
    faults = given.problems + [(item.id, item.problem) for item in compared if item.problem]
    missing = [
        problem
        for task in given.tasks
        if (
            problem := given.missing_ids(
                task, [c.id for c in compared if task in c.labelled], split
            )
        )
    ]
    problems = [*one_per_cause(faults), *given.unknown_ids(ids, split), *missing]
    for task, doubt in given.doubts.items():
        exact = [item.is_exact[task] for item in compared if task in item.is_exact]
        if exact and all(exact):
            problems.append(doubt)
    raise_all(problems, remedy if missing else "")
    return compared


def _add_baseline(
    scores: Scores,
    compared: Sequence[Comparison],
    built: Folder,
    rules: Rules,
    other: Predictions,
    foreground: Foreground,
) -> None:
    remedy = "A baseline has to cover every case that is scored."
    try:
        theirs = _compared(built, rules, other, scores.split, {c.id for c in compared}, remedy)
    except EyesetsError as error:
        raise EyesetsError(f"In the baseline, whose files count as one entry: {error}") from None
    common = {n: m for n, m in rules.metrics(other.tasks).items() if n in scores.metrics}
    if not common:
        raise EyesetsError(
            f"The baseline predicts {', '.join(other.tasks)}, and so shares no metric with the "
            "predictions. Name one of the same task."
        )
    scores.baseline = _estimates(common, theirs)
    for name, (_, statistic) in common.items():
        if found := difference(statistic, _terms(compared, name), _terms(theirs, name)):
            scores.differences[name] = found
    scores.read |= {f"the baseline's {task}": list(other.read[task]) for task in sorted(other.read)}
    notes = [
        f"In the baseline, {caution}"
        for caution in cautions(theirs, foreground or rules.usual_foreground)
    ]
    if lacking := [name for name in scores.metrics if name not in scores.differences]:
        notes.append(f"The baseline has no {', '.join(lacking)} to compare with.")
    for note in notes:
        log.warning("%s", note)
    scores.warnings += notes


def _terms(compared: Sequence[Comparison], metric: str) -> Values:
    return np.array([item.terms[metric] for item in compared if metric in item.terms], float)


def _estimates(wanted: Metrics, compared: Sequence[Comparison]) -> dict[str, Estimate]:
    found = {name: estimate(f, _terms(compared, name)) for name, (_, f) in wanted.items()}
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
        elif task in rules.columns.names(Role.LABEL):
            cause = "has a single class among the scored cases"
        else:
            cause = f"has no scored case with a `{task}`"
        yield f"{name} is not scored: the {split} split {cause}."


def _shared_ids(built: Folder, split: str) -> set[str]:
    splits, names = built.manifest.duplicate_splits, built.split_names(split)
    across = (ids for ids in built.manifest.duplicates if any(splits[i] not in names for i in ids))
    return {id for ids in across for id in ids if splits[id] in names}
