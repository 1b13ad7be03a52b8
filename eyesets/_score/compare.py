"""`eyesets compare`, which scores several models on the same cases."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from eyesets._arguments import StrPath, named_values
from eyesets._errors import UsageError, option, refusal
from eyesets._output import output_file, writing
from eyesets._score.cohort import By, Cohort, Per
from eyesets._score.comparison import WRITERS, Comparison
from eyesets._score.entry import Foreground, Given, check_is_new, paths_in
from eyesets._score.positive import PositiveOption
from eyesets._score.remarks import definitions_of, notes_of, warnings_of
from eyesets._score.rules import Rules
from eyesets._score.run import Run
from eyesets._score.stated import ColumnOption, Stated
from eyesets._score.study import Model, lines_of, run_models
from eyesets._score.thresholds import OperatingPoint, Thresholds, one_or_each
from eyesets._store.folder import Folder
from eyesets._text import listing, printable, quoted

Models = Sequence[str] | Mapping[str, Given]


def compare(
    folder: StrPath,
    *,
    model: Models,
    split: str | None = None,
    out: StrPath | None = None,
    foreground: Foreground = None,
    subset: bool = False,
    column: ColumnOption = None,
    by: By = None,
    threshold: Thresholds = None,
    at_specificity: float | None = None,
    at_sensitivity: float | None = None,
    threshold_from: str | None = None,
    positive: PositiveOption = None,
    per: Per = None,
    hd95: bool = False,
) -> Comparison:
    """Score several models on the same cases, and put the results in one table.

    Each model gets its metrics with 95% intervals, and its paired difference from the first model.

    Args:
        folder: The built folder that holds the ground truth.
        model: Each model's predictions by name, in any form that `score` takes, as in
            `{"ours": "ours.csv", "theirs": ["seed0.csv", "seed1.csv"]}`. A list holds the seeds of
            one model, whose scores are averaged. A list of texts such as `"ours=ours.csv"` works
            too.
        split: The split to score, such as `"test"` or `"all"`. It may be left out if the build has
            only one.
        out: A `.csv`, `.md` or `.tex` file to write the table to.
        foreground: The colour of the structure in mask files: `"black"` or `"white"`. The default
            is the same as for `score`.
        subset: Score only the ids that the first model predicts. The other models must predict them
            too. Without it, any missing id is an error.
        column: The headers to read from the sheets, as in `{"risk": "p"}`. To name a header for one
            model only, start with the model's name, as in `{"vit:risk": "p_vit"}`.
        by: One or more columns of `eyesets.table`, as in `["site", "age:60,75"]`. Each value or
            band of such a column gets its own table.
        threshold: The lowest risk that counts as positive. This adds sensitivity, specificity, PPV
            and NPV. Pass one number for all models, or a dict with a number for each model. A
            seed may have its own, under a key such as `"ours (seed 2)"`.
        at_specificity: Choose, for each model and seed, the threshold that reaches this
            specificity. It cannot be combined with `threshold`.
        at_sensitivity: Like `at_specificity`, for a sensitivity.
        threshold_from: The split on which `at_sensitivity` or `at_specificity` chooses the
            threshold, such as `"validation"`. Give predictions for both splits: in a path,
            `{split}` stands for a split's name.
        positive: Score a label as two classes, with these classes as the positive ones, as in
            `[2, 3, 4]`. The risk is the sum of their probabilities. If several labels are
            predicted, pass a dict by the label's name.
        per: Score each `"patient"`, `"eye"` or `"volume"` as one case. Its truth is its highest
            class, and its risk is the highest of its predictions. A volume's masks are scored on
            all its pixels, and its labels may be predicted once, by its `volume_id`.
        hd95: Add the 95% Hausdorff distance of each mask, in pixels. For B-scans that state their
            scale, it is also given in millimetres.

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
    built, entries = Folder(folder), _entries(model)
    titles = {
        name: [printable(name) + f" (seed {n + 1})" * (len(seeds) > 1) for n in range(len(seeds))]
        for name, seeds in entries.items()
    }
    points = {
        title: OperatingPoint(value, at_specificity, at_sensitivity, threshold_from)
        for title, value in _thresholds(titles, threshold).items()
    }
    cohort = Cohort(built, split, per)
    groups, (for_all, own) = cohort.groups(by), _stated_columns(entries, column)
    if path := None if out is None else output_file(out, *WRITERS):
        check_is_new(path, built, list(entries.values()))
    rules_of = cache(
        partial(Rules.of, built, column=for_all, positive=positive, with_hd95=hd95, per=per)
    )
    models, paths = {}, {name: set(paths_in(seeds)) for name, seeds in entries.items()}
    for name, seeds in entries.items():
        for title, entry in zip(titles[name], seeds, strict=True):
            advice = f"In the model {title}: "
            if any(paths[name] & paths[other] for other in entries if other != name):
                own_column = option("column", f"{printable(name)}:NAME=HEADER")
                advice = f"Models that share a sheet each need their own {own_column}. {advice}"
            models[title] = Model(entry, points[title], advice, own[name])
    runs = run_models(cohort, rules_of, models, foreground, subset=subset)
    for name in entries:
        _check_seeds(
            name,
            [runs[t] for t in titles[name]],
            Stated(rules_of(cohort.split).stated.names).adding(own[name]),
        )
    by_title = {title: run.grouped(groups) for title, run in runs.items()}
    first, grouped = next(iter(runs.values())), next(iter(by_title.values()))
    lines = list(lines_of({name: [runs[t].metrics for t in titles[name]] for name in titles}))
    for grouping, value in ((c, value) for c in grouped for value in grouped[c]):
        metrics = {name: [by_title[t][grouping][value] for t in titles[name]] for name in titles}
        lines += (replace(line, by=grouping, group=value) for line in lines_of(metrics))
    result = Comparison(
        title=built.title,
        split=cohort.split,
        digest=built.manifest.digest,
        resampled=cohort.resampled(first.ids),
        scored=len(first.ids),
        total=len(cohort.table),
        shared_ids=cohort.shared_ids(first.ids),
        at_specificity=at_specificity,
        at_sensitivity=at_sensitivity,
        definitions=definitions_of(runs),
        models=list(entries),
        lines=lines,
        too_small={c: [value for value in each if not each[value]] for c, each in grouped.items()},
        read={title: run.given.sources() for title, run in runs.items()},
        thresholds={title: run.thresholds for title, run in runs.items() if run.thresholds},
        notes=notes_of(runs, groups, grouped),
        warnings=warnings_of(runs),
        noun=cohort.noun,
        unprinted={line.metric for line in lines}.difference(*(r.printed for r in runs.values())),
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


def _thresholds(titles: Mapping[str, Sequence[str]], threshold: Thresholds) -> dict[str, Any]:
    """Return each seed's threshold by its title. `titles` has those of each model's seeds."""
    given = one_or_each(threshold, "model")
    each = given if isinstance(given, dict) else dict.fromkeys(titles, given)
    keys = {title: title if title in each else name for name in titles for title in titles[name]}
    if each.keys() != set(keys.values()):
        seeds = [title for title in keys if title not in titles]
        raise UsageError(
            f"{option('threshold', ...)} names {listing(map(quoted, each))}, but it needs a "
            f"threshold for each of the models: {listing(map(quoted, titles))}."
            + f" Or name each seed of a model: {listing(map(quoted, seeds), 12)}."
            * bool(seeds)
        )
    return {title: each[key] for title, key in keys.items()}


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


def _check_seeds(name: str, seeds: Sequence[Run], stated: Stated) -> None:
    stated.check_all_were_read([run.given for run in seeds])
    if len(tasks := {listing(sorted(run.given.tasks)) for run in seeds}) > 1:
        cause = f"predict different things: {'; '.join(sorted(tasks))}."
        remedy = (
            "If these files are parts of one prediction, put them in one folder and name that "
            "folder."
        )
        raise refusal("other-tasks", f"The seeds of {quoted(name)}", cause, remedy)
