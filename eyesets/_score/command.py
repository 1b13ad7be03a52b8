"""`eyesets score`, and the steps that `report` shares with it."""

from collections.abc import Iterator, Mapping
from functools import cache, partial

import pandas as pd

from eyesets._arguments import StrPath
from eyesets._errors import option, refusal
from eyesets._output import output_file, write_csv, writing
from eyesets._score.cohort import By, Cohort, Groups, Per
from eyesets._score.entry import Foreground, Given, check_is_new
from eyesets._score.positive import PositiveOption
from eyesets._score.remarks import definitions_of, notes_of, warnings_of
from eyesets._score.risks import RiskTask
from eyesets._score.rules import Rules
from eyesets._score.run import Run
from eyesets._score.scores import Estimates, Scores
from eyesets._score.stated import ColumnOption
from eyesets._score.study import Model, lines_of, run_models
from eyesets._score.task import Metrics
from eyesets._score.thresholds import OperatingPoint, Thresholds, one_or_each
from eyesets._store.folder import Folder
from eyesets._text import listing

_BASELINE = "the baseline"


def score(
    folder: StrPath,
    *predictions: Given,
    split: str | None = None,
    foreground: Foreground = None,
    subset: bool = False,
    baseline: Given | None = None,
    per_sample: StrPath | None = None,
    column: ColumnOption = None,
    by: By = None,
    threshold: Thresholds = None,
    at_specificity: float | None = None,
    at_sensitivity: float | None = None,
    threshold_from: str | None = None,
    positive: PositiveOption = None,
    per: Per = None,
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
            The key `"layers"` takes one label map for all layers, in the source's values.
        split: The split to score, such as `"test"`. Join several with a plus sign, as in
            `"train+validation"`, or pass `"all"`. It may be left out if the build has only one.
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
    point = OperatingPoint(
        one_or_each(threshold, "label"), at_specificity, at_sensitivity, threshold_from
    )
    cohort = Cohort(built := Folder(folder), split, per)
    rules_of = cache(
        partial(Rules.of, built, column=column, positive=positive, with_hd95=hd95, per=per)
    )
    groups = cohort.groups(by)
    if sheet := None if per_sample is None else output_file(per_sample, ".csv"):
        check_is_new(sheet, built, [predictions, baseline or ()])
    models = {"": Model(predictions, point)}
    if baseline is not None and baseline != []:
        advice = "In the baseline, whose files are read as one model: "
        models[_BASELINE] = Model(baseline, point, advice)
    runs = run_models(cohort, rules_of, models, foreground, subset=subset)
    scores = scores_of(runs, groups)
    if point.find:
        scores.notes.append(_how_to_apply_the_threshold(runs[""]))
    if _BASELINE in runs:
        _add_baseline(scores, *runs.values())
    if sheet:
        with writing(sheet) as path:
            write_csv(scores.per_sample, path)
    return scores


def scores_of(runs: Mapping[str, Run], groups: Groups) -> Scores:
    """Return the first run's results as `Scores`, and log the warnings of all runs."""
    run, *baselines = runs.values()
    cohort, built, columns = run.cohort, run.cohort.built, run.rules.columns
    lacking = [name for name in run.main if any(name not in each.metrics for each in baselines)]
    more = [f"The baseline has no {', '.join(lacking)} to compare with."] if lacking else []
    shared, grouped = cohort.shared_ids(run.ids), run.grouped(groups)
    cases = pd.DataFrame([{columns.id: case.id} | case.values for case in run.cases])
    shown = {name.removesuffix("_true") for name in cases if name.endswith("_true")}
    shown -= {t.name for t in run.labels if isinstance(t, RiskTask) and t.is_chosen}
    has_region = any(s.has_region for mask in run.masks for s in mask.seen(run.cases).values())
    verdicts = (built.manifest.fingerprints.get(n, {}) for n in built.split_names(cohort.split))
    thresholds = set(run.thresholds.values())
    return Scores(
        dataset=built.about.name,
        split=cohort.split,
        metrics=estimates(run.metrics),
        shared_ids=shared,
        without_shared=estimates(run.on(set(run.ids) - set(shared))) if shared else {},
        warnings=warnings_of(runs, *more),
        read=run.given.sources(),
        scored=len(run.ids),
        total=len(cohort.table),
        baseline={},
        differences={},
        region=columns.region if has_region else None,
        cases=cohort.with_other_columns(cases, shown),
        rows=run.rows(),
        noun=cohort.noun,
        definitions=definitions_of(runs),
        unprinted=run.metrics.keys() - {name for each in runs.values() for name in each.printed},
        maps=[mask.name for mask in run.masks if mask.is_given_as_maps(run.cases)],
        observers={name: estimates(metrics) for name, metrics in run.observers().items()},
        not_as_published=sorted({k for v in verdicts for k in v if v[k] == "differ"}),
        title=built.title,
        digest=built.manifest.digest,
        resampled=cohort.resampled(run.ids),
        shared_patients=cohort.shared_patients(run.ids),
        threshold=thresholds.pop() if len(thresholds) == 1 else None,
        thresholds=run.thresholds,
        groups={c: {v: estimates(m) for v, m in grouped[c].items()} for c in grouped},
        notes=[*notes_of(runs, groups, grouped), *_notes_on_observers(run)],
    )


def estimates(metrics: Metrics) -> Estimates:
    return {name: metric.estimate() for name, metric in metrics.items()}


def _notes_on_observers(run: Run) -> Iterator[str]:
    for task in run.tasks:
        scored = [case for case in run.cases if task.name in case.labelled]
        for name in task.observers:
            if 0 < (count := sum(name in case.observers for case in scored)) < len(scored):
                yield (
                    f"`{name}` is known for only {count:,} of the {len(scored):,} cases. The "
                    "second observer is scored on those cases, and the model on all."
                )


def _how_to_apply_the_threshold(run: Run) -> str:
    each = [f"{label}={threshold}" for label, threshold in run.thresholds.items()]
    given = each if run.rules.columns.labels[1:] else next(iter(run.thresholds.values()))
    return f"To apply the threshold to another split, pass {option('threshold', given)}"


def _add_baseline(scores: Scores, ours: Run, theirs: Run) -> None:
    """Add the comparison of two models, of which the baseline is the first."""
    lines = lines_of({_BASELINE: [theirs.metrics], "": [ours.metrics]})
    scores.differences = {line.metric: line.difference for line in lines if line.difference}
    scores.baseline = estimates({name: theirs.metrics[name] for name in scores.differences})
    if not scores.differences:
        cause = f"predicts {listing(theirs.given.tasks)}, so it shares no metric with your model."
        remedy = "Name a baseline that predicts the same task."
        raise refusal("other-tasks", "The baseline", cause, remedy)
    scores.read |= {f"{_BASELINE}'s {task}": read for task, read in theirs.given.sources().items()}
    if theirs.thresholds != ours.thresholds:
        each = theirs.thresholds.items()
        scores.notes += [
            f"In {_BASELINE}: The threshold for `{label}` is {t}." for label, t in each
        ]
