"""`eyesets compare`, which scores several models on the same cases."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import stdev

from eyesets._arguments import StrPath, named_values
from eyesets._errors import UsageError, advising, option, refusal
from eyesets._output import output_file, writing
from eyesets._score.bootstrap import Resampled
from eyesets._score.cohort import By, Cohort
from eyesets._score.command import (
    first_run,
    logged,
    note_on_resampling,
    notes_on_groups,
    require_metrics,
    sources_of,
    warnings_about_the_build,
)
from eyesets._score.comparison import WRITERS, Comparison, Line
from eyesets._score.entry import Foreground, Given, check_is_new, opened_entry, paths_in
from eyesets._score.rules import Rules
from eyesets._score.run import Metrics, Run, grouped
from eyesets._score.stated import ColumnOption, Stated
from eyesets._score.thresholds import OperatingPoint, Thresholds, one_or_each
from eyesets._store.folder import Folder
from eyesets._text import listing, printable, quoted

Models = Sequence[str] | Mapping[str, Given]


def compare(
    folder: StrPath,
    *,
    model: Models,
    split: str,
    out: StrPath | None = None,
    foreground: Foreground = None,
    subset: bool = False,
    column: ColumnOption = None,
    by: By = None,
    threshold: Thresholds = None,
    at_specificity: float | None = None,
    hd95: bool = False,
) -> Comparison:
    """Score several models on the same cases, and put the results in one table.

    Each model gets its metrics with 95% intervals, and its paired difference from the first model.
    All models must predict the same cases.

    Args:
        folder: The built folder that holds the ground truth.
        model: Each model's predictions by name, in any form that `score` takes, as in
            `{"ours": "ours.csv", "theirs": ["seed0.csv", "seed1.csv"]}`. A list holds the seeds of
            one model, whose scores are averaged. A list of texts such as `"ours=ours.csv"` works
            too.
        split: The split to score, such as `"test"`.
        out: A `.csv`, `.md` or `.tex` file to write the table to.
        foreground: The colour of the structure in mask files: `"black"` or `"white"`. The default
            is the same as for `score`.
        subset: Score only the ids that are predicted. Without it, a missing id is an error.
        column: The headers to read from the sheets, as in `{"risk": "p"}`. To name a header for one
            model only, start with the model's name, as in `{"vit:risk": "p_vit"}`.
        by: One or more columns of `eyesets.table`, as in `["site", "age:60,75"]`. Each value or
            band of such a column gets its own table.
        threshold: The lowest risk that counts as positive. This adds sensitivity, specificity, PPV
            and NPV. Pass one number for all models, or a dict with a number for each model.
        at_specificity: Choose, for each model and seed, the threshold that reaches this
            specificity. It cannot be combined with `threshold`.
        hd95: Add the 95% Hausdorff distance of each mask, in pixels.

    Returns:
        The table, with a line for each metric and model. Print it to see the table as text.

    Examples:
        >>> risks = {"V0001": 0.2, "V0002": 0.9, "V0003": 0.4, "V0004": 0.6}
        >>> ours = {id: {"pm_label": risk} for id, risk in risks.items()}
        >>> constant = {id: {"pm_label": 0.5} for id in risks}
        >>> models = {"constant": constant, "ours": ours}
        >>> comparison = eyesets.compare("./palm", model=models, split="validation")
        >>> aucs = [line for line in comparison.lines if line.metric == "auc"]
        >>> [(line.model, line.estimate.value) for line in aucs]
        [('constant', 0.5), ('ours', 0.75)]
        >>> aucs[1].difference.value
        0.25
    """
    built, split, entries = Folder(folder), str(split), _entries(model)
    points, cohort = _points(entries, threshold, at_specificity), Cohort(built, split)
    groups, (for_all, own) = cohort.groups(by), _stated_columns(entries, column)
    if path := None if out is None else output_file(out, *WRITERS):
        check_is_new(path, built, list(entries.values()))
    runs: dict[str, list[Run]] = defaultdict(list)
    titled: dict[str, Run] = {}
    for name, seeds in entries.items():
        rules = replace(Rules.of(built, split, [*for_all, *own[name]]), with_hd95=hd95)
        for number, entry in enumerate(seeds, 1):
            title = printable(name) + f" (seed {number})" * (len(seeds) > 1)
            with advising(f"In the model {title}: "):
                with opened_entry(rules, entry, foreground) as given:
                    titled[title] = first_run(cohort, rules, given, points[name], subset=subset)
                require_metrics(titled[title], points[name], foreground)
            runs[name].append(titled[title])
        Stated.of(rules.columns, own[name]).check_all_were_read([run.given for run in runs[name]])
    Stated.of(rules.columns, for_all).check_all_were_read([run.given for run in titled.values()])
    _check_they_are_comparable(runs, titled)
    first = next(iter(titled.values()))
    lines = list(_lines({name: [run.metrics for run in runs[name]] for name in runs}))
    by_group = {run: grouped(run, groups) for run in titled.values()}
    for grouping, values in by_group[first].items():
        for value in values:
            metrics = {
                name: [by_group[run][grouping][value] for run in runs[name]] for name in runs
            }
            lines += (replace(line, by=grouping, group=value) for line in _lines(metrics))
    warnings = [f"In {t}: {w}" for t, run in titled.items() for w in run.warnings(foreground)]
    result = Comparison(
        title=built.title,
        split=split,
        digest=built.manifest.digest,
        resampled=cohort.resampled(first.ids),
        scored=len(first.ids),
        total=len(cohort.table),
        shared_ids=cohort.shared_ids(first.ids),
        at_specificity=at_specificity,
        models=list(entries),
        lines=lines,
        too_small={c: [v for v in each if not each[v]] for c, each in by_group[first].items()},
        read={title: sources_of(run) for title, run in titled.items()},
        thresholds={title: run.thresholds for title, run in titled.items() if run.thresholds},
        notes=[
            note_on_resampling(first),
            *_notes_of(titled),
            *notes_on_groups(first, groups, by_group[first]),
        ],
        warnings=[
            *(warning for run in titled.values() for warning in run.given.warnings),
            *logged([*warnings, *warnings_about_the_build(first)]),
        ],
    )
    if path:
        with writing(path) as unfinished:
            WRITERS[path.suffix.lower()](result, unfinished)
    return result


def _entries(model: Models) -> dict[str, list[Given]]:
    """Return each model's predictions, as a list with an item for each seed."""
    entries: dict[str, list[Given]] = defaultdict(list)
    for name, given in named_values("model", model, "NAME=PATH"):
        entries[name] += given if isinstance(given, list | tuple) else [given]
    if not (entries and all(entries.values())):
        raise UsageError(f"Name each model's predictions, as in {option('model', ['ours=a.csv'])}.")
    for name, seeds in entries.items():
        files = [tuple(path.resolve() for path in paths_in(seed)) for seed in seeds]
        if twice := next((paths for paths in files if paths and files.count(paths) > 1), None):
            raise UsageError(
                f"{printable(twice[0].name)} is named twice for {quoted(name)}, and would count as "
                "two seeds. Name each seed's predictions once."
            )
    return entries


def _points(
    entries: Mapping[str, object], threshold: Thresholds, at_specificity: float | None
) -> dict[str, OperatingPoint]:
    """Return each model's threshold, or the specificity from which to find it."""
    given = one_or_each(threshold, "model")
    each = given if isinstance(given, dict) else dict.fromkeys(entries, given)
    if each.keys() != entries.keys():
        raise UsageError(
            f"{option('threshold', ...)} names {listing(map(quoted, each))}, but it needs a "
            f"threshold for each of the models: {listing(map(quoted, entries))}."
        )
    return {name: OperatingPoint(value, at_specificity) for name, value in each.items()}


def _stated_columns(
    models: Collection[str], column: ColumnOption
) -> tuple[list[str], dict[str, list[str]]]:
    """Split `--column` into the headers for all models and the headers for single models."""
    for_all, own = [], defaultdict(list)
    for key, header in named_values("column", column, "NAME=HEADER"):
        model, _, name = key.rpartition(":")
        if model in models:
            own[model].append(f"{name}={header}")
        else:
            for_all.append(f"{key}={header}")
    return for_all, own


def _check_they_are_comparable(runs: Mapping[str, list[Run]], titled: Mapping[str, Run]) -> None:
    (first_title, first), *others = titled.items()
    for title, run in others:
        if differing := sorted(set(run.ids) ^ set(first.ids)):
            cause = f"predict different cases: only one has {listing(differing)}."
            remedy = "Predict the same cases with each model."
            raise refusal("other-cases", f"{first_title} and {title}", cause, remedy)
    for name, seeds in runs.items():
        if len(tasks := {listing(sorted(run.given.tasks)) for run in seeds}) > 1:
            cause = f"predict different things: {'; '.join(sorted(tasks))}."
            remedy = (
                "If these files are parts of one prediction, put them in one folder and name that "
                "folder."
            )
            raise refusal("other-tasks", f"The seeds of {quoted(name)}", cause, remedy)


def _lines(models: Mapping[str, Sequence[Metrics]]) -> Iterator[Line]:
    """Yield a line for each metric and model, unless a seed of the model lacks that metric."""
    names = dict.fromkeys(name for seeds in models.values() for seed in seeds for name in seed)
    for metric in names:
        found = {
            model: [seed[metric] for seed in seeds]
            for model, seeds in models.items()
            if all(metric in seed for seed in seeds)
        }
        first = found.get(next(iter(models)))
        for model, seeds in found.items():
            mean = Resampled.mean(seeds)
            gain = mean - Resampled.mean(first) if first and seeds is not first else None
            yield Line(
                metric=metric,
                model=model,
                estimate=mean.estimate(),
                seeds=[seed.value for seed in seeds],
                sd=stdev(seed.value for seed in seeds) if seeds[1:] else None,
                difference=gain.estimate() if gain else None,
            )


def _notes_of(titled: Mapping[str, Run]) -> Iterator[str]:
    """Yield each note once. A note that applies to only some of the models names them."""
    for note in dict.fromkeys(note for run in titled.values() for note in run.notes):
        titles = [title for title, run in titled.items() if note in run.notes]
        yield note if len(titles) == len(titled) else f"In {listing(titles)}: {note}"
