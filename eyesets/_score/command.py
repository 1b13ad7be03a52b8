"""`eyesets score`, and the steps that `compare` and `report` share with it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from eyesets._arguments import StrPath
from eyesets._console import log
from eyesets._errors import EyesetsError, UsageError, advising, option, refusal
from eyesets._output import output_file, write_csv, writing
from eyesets._score.cohort import By, Cohort, Groups
from eyesets._score.entry import Foreground, Given, check_is_new, opened_entry
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._score.run import Metrics, Run, case_results, grouped
from eyesets._score.scores import Estimates, Scores
from eyesets._score.stated import ColumnOption
from eyesets._score.thresholds import OperatingPoint, Thresholds, one_or_each
from eyesets._store.folder import Folder
from eyesets._text import counted, listing, printable, quoted


def score(
    folder: StrPath,
    *predictions: Given,
    split: str,
    foreground: Foreground = None,
    subset: bool = False,
    baseline: Given | None = None,
    per_sample: StrPath | None = None,
    column: ColumnOption = None,
    by: By = None,
    threshold: Thresholds = None,
    at_specificity: float | None = None,
    hd95: bool = False,
) -> Scores:
    """Score a model's predictions on a split of a built dataset.

    Predictions are matched to cases by id. Each metric comes with a 95% bootstrap interval.

    Args:
        folder: The built folder that holds the ground truth. Give points in the pixels of this
            folder. If it is a resized build, masks may have its size or the native size, and all
            scores are those at the native size.
        *predictions: One model's predictions, as sheets, folders of masks, archives or dicts. A
            dict maps each id to its predictions, as in
            `{"V0001": {"pm_label": 0.9, "fovea": (x, y)}}`. A label of two classes takes the risk
            of class 1. Any other label takes the class, or a probability for each class. A mask's
            column takes a binary array, an array of probabilities, or `None` for an empty mask.
        split: The split to score, such as `"test"`. Join several with a plus sign, as in
            `"train+validation"`.
        foreground: The colour of the structure in mask files: `"black"` or `"white"`. The default
            is the dataset's own convention. If the dataset has none, the colour in the files'
            corners is taken as the background. In an array, the structure always has the higher
            values.
        subset: Score only the ids that are predicted. Without it, a missing id is an error.
        baseline: Another model's predictions, in any form that `predictions` takes. The result then
            has the paired difference between the two models for each metric.
        per_sample: A `.csv` file to write, with a row for each case.
        column: The headers to read from a sheet, as in `{"risk": "p_resnet"}` or
            `["risk=p_resnet"]`. Use it when a header is not recognised, or when two columns could
            hold the prediction.
        by: One or more columns of `eyesets.table`, such as `"site"`. Each value of such a column
            gets its own scores. To group numbers into bands, add the cuts, as in `"age:60,75"`.
        threshold: The lowest risk that counts as positive. This adds sensitivity, specificity, PPV
            and NPV for each label of two classes. To give each label its own threshold, pass a dict
            by the label's name.
        at_specificity: Choose the threshold that reaches this specificity, such as `0.9`. It cannot
            be combined with `threshold`.
        hd95: Add the 95% Hausdorff distance of each mask, in pixels.

    Returns:
        The metrics with their intervals, and a record of what was read. Print it to see a table.

    Raises:
        EyesetsError: An id is missing, unknown or repeated, a prediction cannot be read, or no
            metric can be scored.

    Examples:
        >>> risks = {"V0001": 0.2, "V0002": 0.9, "V0003": 0.4, "V0004": 0.6}
        >>> predictions = {id: {"pm_label": risk} for id, risk in risks.items()}
        >>> scores = eyesets.score("./palm", predictions, split="validation", threshold=0.5)
        >>> scores.metrics["auc"].value
        0.75
        >>> scores.metrics["sensitivity"].value
        0.5
    """
    built, split = Folder(folder), str(split)
    point = OperatingPoint(one_or_each(threshold, "label"), at_specificity)
    cohort = Cohort(built, split)
    rules, groups = replace(Rules.of(built, split, column), with_hd95=hd95), cohort.groups(by)
    if sheet := None if per_sample is None else output_file(per_sample, ".csv"):
        check_is_new(sheet, built, [predictions, baseline or ()])
    with opened_entry(rules, predictions, foreground) as given:
        runs = [first_run(cohort, rules, given, point, subset=subset)]
    require_metrics(runs[0], point, foreground)
    if baseline is not None and baseline != []:
        with opened_entry(rules, baseline, foreground) as other:
            runs.append(_baseline_run(runs[0], other, point))
    rules.stated.check_all_were_read([run.given for run in runs])
    scores = scores_of(runs[0], foreground)
    by_group = grouped(runs[0], groups)
    scores.groups = {c: {v: estimates(m) for v, m in by_group[c].items()} for c in by_group}
    scores.notes += notes_on_groups(runs[0], groups, by_group)
    if at_specificity is not None:
        scores.notes += _notes_on_choosing(runs[0], at_specificity)
    if runs[1:]:
        _add_baseline(scores, *runs, foreground=foreground)
    if sheet:
        with writing(sheet) as path:
            write_csv(scores.per_sample, path)
    return scores


def first_run(
    cohort: Cohort, rules: Rules, given: Predictions, point: OperatingPoint, *, subset: bool
) -> Run:
    """Score the predictions that decide which cases count. A baseline has to follow them."""
    remedy = f"To score only the ids that are predicted, pass {option('subset')}."
    chosen, remedy = (given.ids(), "") if subset else (None, remedy)
    return Run(cohort, rules, given, case_results(cohort, rules, given, chosen, remedy), point)


def require_metrics(run: Run, point: OperatingPoint, foreground: Foreground) -> None:
    """Raise if nothing could be scored, or if an option is for a task that is not predicted."""
    if not run.main_metrics():
        nothing = f"{run.cohort.built} has no classes to score a label on."
        raise refusal("no-metric", "", "\n".join(run.warnings(foreground)) or nothing, "")
    predicted = listing(f"`{task}`" for task in run.given.tasks)
    named = point.threshold if isinstance(point.threshold, Mapping) else ()
    if strays := [quoted(name) for name in named if name not in run.thresholds]:
        raise UsageError(
            f"{option('threshold', ...)} names {listing(strays)}, but no scored label of two "
            f"classes has such a name. The predictions are of {predicted}."
        )
    has_masks = run.given.tasks.keys() & run.rules.columns.targets
    if point.is_asked_for and not run.thresholds:
        for_maps = " To cut a probability map elsewhere than at 0.5, save it as a plain mask."
        raise EyesetsError(
            "A threshold applies only to a label with two classes, but the predictions are of "
            f"{predicted}. Leave the threshold out.{for_maps if has_masks else ''}"
        )
    if run.rules.with_hd95 and not has_masks:
        raise EyesetsError(
            f"{option('hd95')} is for masks, but the predictions are of {predicted}. Leave it out."
        )


def scores_of(run: Run, foreground: Foreground) -> Scores:
    """Return a run's results as `Scores`, and log the run's warnings."""
    cohort, built, columns = run.cohort, run.cohort.built, run.rules.columns
    warnings = logged([*run.warnings(foreground), *warnings_about_the_build(run)])
    shared = cohort.shared_ids(run.ids)
    cases = pd.DataFrame([{columns.id: item.id} | item.values for item in run.results])
    has_region = any(item.histograms and not item.lacks_region for item in run.results)
    verdicts = (built.manifest.fingerprints.get(n, {}) for n in built.split_names(cohort.split))
    thresholds = set(run.thresholds.values())
    return Scores(
        dataset=built.about.name,
        split=cohort.split,
        metrics=estimates(run.metrics),
        shared_ids=shared,
        without_shared=estimates(run.on(set(run.ids) - set(shared))) if shared else {},
        warnings=[*run.given.warnings, *warnings],
        read=sources_of(run),
        scored=len(run.results),
        total=len(cohort.table),
        baseline={},
        differences={},
        region=columns.region if has_region else None,
        cases=cohort.with_other_columns(cases),
        maps=run.maps,
        observers={mask: estimates(metrics) for mask, metrics in run.observers().items()},
        not_as_published=sorted({k for v in verdicts for k in v if v[k] == "differ"}),
        title=built.title,
        digest=built.manifest.digest,
        resampled=cohort.resampled(run.ids),
        shared_patients=cohort.shared_patients(run.ids),
        threshold=thresholds.pop() if len(thresholds) == 1 else None,
        thresholds=run.thresholds,
        notes=[note_on_resampling(run), *run.notes],
    )


def estimates(metrics: Metrics) -> Estimates:
    return {name: metric.estimate() for name, metric in metrics.items()}


def sources_of(run: Run) -> dict[str, list[str]]:
    """Return, for each task, the files or folders that its predictions were read from."""
    return {task: list(run.given.read[task]) for task in sorted(run.given.read)}


def logged(warnings: list[str]) -> list[str]:
    for warning in warnings:
        log.warning("%s", warning)
    return warnings


def warnings_about_the_build(run: Run) -> Iterator[str]:
    built = run.cohort.built
    if patients := run.cohort.shared_patients(run.ids):
        yield (
            f"Another split also has {counted(len(patients), 'patient')} of {run.cohort.split}: "
            f"{listing(map(printable, patients))}. If the model was trained or tuned on that "
            "split, these scores are too good. Build again with splits by patient."
        )
    if (resize := built.manifest.resize) is None:
        return
    if not built.manifest.native and run.rules.has_masks_or_points(run.given.tasks):
        yield (
            f"{built} was resized before eyesets 0.4, so masks and points were compared in the "
            "resized pixels, and their scores are not comparable with published ones. For scores "
            "at the native size, resize the original build again."
        )
    if lost := sum(resize.without_centre.get(s, 0) for s in built.split_names(run.cohort.split)):
        yield (
            f"The disc crop of {built} left out {counted(lost, 'case')} of {run.cohort.split}, so "
            "these scores cover fewer cases than the original build has."
        )


def note_on_resampling(run: Run) -> str:
    cohort = run.cohort
    twins = (set(ids) & run.units.keys() for ids in cohort.built.manifest.duplicates)
    kept = " Identical photographs are resampled together." * any(len(ids) > 1 for ids in twins)
    if cohort.resampled(run.ids) == "cases":
        return f"Intervals resample cases, because no patient ids are known.{kept}"
    return f"Intervals resample patients: {cohort.size_in_words(run.ids)}.{kept}"


def notes_on_groups(
    run: Run, groups: Groups, found: Mapping[str, Mapping[str, Metrics]]
) -> Iterator[str]:
    for column, values in found.items():
        for value, metrics in values.items():
            ids = groups[column][value].intersection(run.ids)
            group = f"{printable(column)} {quoted(value)} has {run.cohort.size_in_words(ids)}"
            if len({run.units[id] for id in ids}) == 1:
                yield f"{group}. It is too small to score."
            elif lacking := [name for name in run.metrics if name not in metrics]:
                yield f"{group}. It is too small or too uniform to score {', '.join(lacking)}."
            else:
                yield f"{group}."


def _notes_on_choosing(run: Run, specificity: float) -> Iterator[str]:
    yield (
        f"The threshold is the lowest risk that gives a specificity of {specificity} or more. Each "
        "resample finds its own threshold, so the specificity hardly varies."
    )
    each = [f"{label}={threshold}" for label, threshold in run.thresholds.items()]
    given = each if run.rules.columns.labels[1:] else next(iter(run.thresholds.values()))
    yield f"To apply the threshold to another split, pass {option('threshold', given)}"


def _baseline_run(run: Run, other: Predictions, point: OperatingPoint) -> Run:
    remedy = "A baseline has to cover every case that is scored."
    with advising("In the baseline, whose files are read as one model: "):
        results = case_results(run.cohort, run.rules, other, set(run.ids), remedy)
    return Run(run.cohort, run.rules, other, results, point)


def _add_baseline(scores: Scores, ours: Run, theirs: Run, *, foreground: Foreground) -> None:
    common = {name: theirs.metrics[name] for name in ours.metrics if name in theirs.metrics}
    if not common:
        tasks = ", ".join(theirs.given.tasks)
        remedy = "Name a baseline that predicts the same task."
        cause = f"predicts {tasks}, and so shares no metric with the predictions."
        raise refusal("other-tasks", "The baseline", cause, remedy)
    scores.baseline = estimates(common)
    scores.differences = estimates({name: ours.metrics[name] - common[name] for name in common})
    scores.read |= {f"the baseline's {task}": read for task, read in sources_of(theirs).items()}
    notes = [note for note in theirs.notes if note not in ours.notes]
    if theirs.thresholds != ours.thresholds:
        notes += [f"The threshold for `{label}` is {t}." for label, t in theirs.thresholds.items()]
    scores.notes += [f"In the baseline: {note}" for note in notes]
    own = ours.warnings(foreground)
    warnings = [f"In the baseline: {w}" for w in theirs.warnings(foreground) if w not in own]
    if lacking := [name for name in ours.main_metrics() if name not in common]:
        warnings.append(f"The baseline has no {', '.join(lacking)} to compare with.")
    scores.warnings += [*theirs.given.warnings, *logged(warnings)]
