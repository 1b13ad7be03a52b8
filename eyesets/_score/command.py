"""`eyesets score`."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from eyesets._arguments import StrPath
from eyesets._console import Result, log, progress
from eyesets._errors import EyesetsError, UsageError, one_per_cause, option, raise_all
from eyesets._output import output_file, write_csv, writing
from eyesets._parallel import ordered_map
from eyesets._schema.names import Role, target
from eyesets._score.cases import CaseResult, score_case
from eyesets._score.cautions import cautions, masks_given_as_maps, stray_maps
from eyesets._score.entry import Foreground, Given, opened_entry, paths_in
from eyesets._score.maps import Pooled
from eyesets._score.metrics import Estimate, Statistic, Values, difference, estimate, mean
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Metrics, Rules, pixel_rates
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
    maps: list[str] = field(default_factory=list)
    """The masks that were read as probability maps."""
    observers: dict[str, dict[str, Estimate]] = field(default_factory=dict)
    """By a second observer's mask, its metrics on the same cases."""
    not_as_published: list[str] = field(default_factory=list)
    """What differs in this split from the published fingerprints, such as `masks`."""

    def __post_init__(self, cases: pd.DataFrame | None) -> None:
        self.per_sample = cases  # No field, so that the fields stay those of the JSON.

    def metric_table(self) -> list[list[str]]:
        own = {"value (95% interval, cases)": self.metrics}
        others = {
            "second observer" if len(self.observers) == 1 else mask: metrics
            for mask, metrics in self.observers.items()
        }
        return _table(own | {"without shared photographs": self.without_shared} | others)

    def __str__(self) -> str:
        title = f"{self.dataset.upper()}, {self.split}"
        if self.scored < self.total:
            title += f": {self.scored:,} of {self.total:,} cases"
        read = "".join(f"\nRead {task} from {listing(names)}" for task, names in self.read.items())
        read += f"\nMasks are scored inside {self.region}" if self.region else ""
        if self.maps:
            read += f"\nRead as probability maps, and cut at 0.5 for Dice: {listing(self.maps)}"
        if kinds := " and ".join(self.not_as_published):
            read += f"\nThis build's {kinds} are not all the published ones: see its card"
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
    rows = [[name, *(str(c.get(name, "-")) for c in filled.values())] for name in names]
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
) -> tuple[Scores, list[CaseResult]]:
    total = len(built.ids(split))
    chosen = given.ids() if subset else None
    remedy = f"To score only the ids that are predicted, pass {option('subset')}."
    compared = _compared(built, rules, given, split, chosen, "" if subset else remedy)
    maps = masks_given_as_maps(compared)
    wanted = rules.metrics(given.tasks, maps)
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
    warnings += [
        f"The AUC of `{mask}` is far below chance, so its maps may be inverted. In an array, the "
        f"structure must have the higher values. For picture files, give its colour with "
        f"{option('foreground', ...)}."
        for mask in maps
        if (found := metrics.get(f"{target(mask)}_auc")) and found.value < _UPSIDE_DOWN
    ]
    if built.manifest.resize:
        warnings.append(f"{built} is resized, so masks and points were compared in its own pixels.")
    for warning in warnings:
        log.warning("%s", warning)
    shared = _shared_ids(built, split) & {item.id for item in compared}
    rest = [item for item in compared if item.id not in shared]
    cases = pd.DataFrame([{rules.columns.id: item.id} | item.values for item in compared])
    has_region = any(item.histograms and not item.lacks_region for item in compared)
    verdicts = (built.manifest.fingerprints.get(name, {}) for name in built.split_names(split))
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
        region=rules.columns.region if has_region else None,
        cases=cases,
        maps=maps,
        not_as_published=sorted({k for v in verdicts for k in v if v[k] == "differ"}),
        observers=_observers(compared),
    ), compared


def _compared(
    built: Folder,
    rules: Rules,
    given: Predictions,
    split: str,
    chosen: Collection[str] | None,
    remedy: str,
) -> list[CaseResult]:
    """`remedy` closes the error, if any id is missing."""
    rows = (
        row for name in built.split_names(split) for row in built.rows(built.light_config, name)
    )
    rows = (row for row in rows if chosen is None or row[rules.columns.id] in chosen)
    ids = set(built.ids(split))
    results = ordered_map(partial(score_case, rules, given), rows)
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
    problems += stray_maps(compared)
    for task, doubt in given.doubts.items():
        exact = [item.is_exact[task] for item in compared if task in item.is_exact]
        if exact and all(exact):
            problems.append(doubt)
    raise_all(problems, remedy if missing else "")
    return compared


def _add_baseline(
    scores: Scores,
    compared: Sequence[CaseResult],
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
    wanted = rules.metrics(other.tasks, masks_given_as_maps(theirs))
    common = {name: metric for name, metric in wanted.items() if name in scores.metrics}
    if not common:
        raise EyesetsError(
            f"The baseline predicts {', '.join(other.tasks)}, and so shares no metric with the "
            "predictions. Name one of the same task."
        )
    scores.baseline = _estimates(common, theirs)
    for name in common:
        if found := difference(_sample(common, name, compared), _sample(common, name, theirs)):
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


def _sample(wanted: Metrics, name: str, compared: Sequence[CaseResult]) -> tuple[Statistic, Values]:
    """Return a metric's statistic, and its terms for each case that counts in it."""
    task, statistic = wanted[name]
    if isinstance(statistic, Pooled):
        return statistic.over([c.histograms[task] for c in compared if task in c.histograms])
    return statistic, np.array([c.terms[name] for c in compared if name in c.terms], float)


def _observers(compared: Sequence[CaseResult]) -> dict[str, dict[str, Estimate]]:
    terms: dict[str, dict[str, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    for mask, rates in (pair for item in compared for pair in item.observers.items()):
        for name, rate in rates.items():
            terms[mask][name].append([rate])
    return {
        mask: {name: e for name, cases in by_name.items() if (e := estimate(mean, np.array(cases)))}
        for mask, by_name in terms.items()
    }


def _estimates(wanted: Metrics, compared: Sequence[CaseResult]) -> dict[str, Estimate]:
    found = {name: estimate(*_sample(wanted, name, compared)) for name in wanted}
    return {name: value for name, value in found.items() if value}


def _unscored(
    rules: Rules,
    wanted: Metrics,
    metrics: Mapping[str, Estimate],
    compared: Sequence[CaseResult],
    split: str,
) -> Iterator[str]:
    for name, (task, _) in wanted.items():
        is_beside_dice = task in rules.columns.targets and name.endswith(pixel_rates(task))
        if name in metrics or (is_beside_dice and f"{target(task)}_dice" not in metrics):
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
