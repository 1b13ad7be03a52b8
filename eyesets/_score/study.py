"""Scores one or more models on the same cases. `score` and `compare` are two views of this."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from statistics import stdev
from typing import NamedTuple

from eyesets._columns.names import subject_of
from eyesets._errors import EyesetsError, UsageError, advising, option, refusal
from eyesets._score.bootstrap import Resampled
from eyesets._score.cohort import Cohort
from eyesets._score.comparison import Line
from eyesets._score.entry import Foreground, Given, has_split_field, of_splits, opened_entry
from eyesets._score.predictions import Predictions
from eyesets._score.remarks import own_warnings, without_threshold
from eyesets._score.rules import Rules
from eyesets._score.run import Run
from eyesets._score.stated import ColumnOption
from eyesets._score.task import Metrics
from eyesets._score.thresholds import OperatingPoint
from eyesets._score.tuning import tuned, tuning_cohort
from eyesets._text import listing, quoted


class Model(NamedTuple):
    predictions: Given
    point: OperatingPoint
    advice: str = ""
    """The words that start an error in this model's predictions."""
    column: ColumnOption = None
    """The headers that are named for this model only."""


def run_models(
    cohort: Cohort,
    rules_of: Callable[[str], Rules],
    models: Mapping[str, Model],
    foreground: Foreground,
    *,
    subset: bool,
) -> dict[str, Run]:
    """Return each model's run by its title. With `subset`, the first model decides the cases."""
    runs: dict[str, Run] = {}
    chosen, tuning = None, tuning_cohort(cohort, next(iter(models.values())).point)

    @contextmanager
    def opened(model: Model, split: str) -> Iterator[tuple[Rules, Predictions]]:
        rules = replace(rules_of(split), stated=rules_of(split).stated.adding(model.column))
        entry = list(of_splits(model.predictions, cohort.built.split_names(split)))
        with opened_entry(rules, entry, foreground) as given:
            if given.patient_of:
                _check_patients_need_no_option(cohort, rules, model.point)
            yield rules, given

    for title, model in models.items():
        # Ids such as `17` may be in both splits. So one entry for both needs the full ids.
        is_one_entry = tuning and not has_split_field(model.predictions)
        split = f"{tuning.split}+{cohort.split}" if tuning and is_one_entry else cohort.split
        with advising(model.advice), opened(model, split) as (rules, given):
            point = model.point
            if tuning and is_one_entry:
                part = given.split_off(tuning.table.index)
                given.split_off({*cohort.built.ids("all")} - {*cohort.table.index})
                point = tuned(tuning, rules, part, point, given, subset=subset)
            elif tuning:
                with opened(model, tuning.split) as (own, part):
                    point = tuned(tuning, own, part, point, given, subset=subset)
                given.read |= {f"{task} of {tuning.split}": part.read[task] for task in part.read}
                given.warnings += part.warnings
            chosen = given.ids() if subset and not runs else chosen
            run = Run(cohort, rules, given, point, chosen)
            if not run.main:
                nothing = f"{cohort.built} has no classes to score a label on."
                raise refusal("no-metric", "", "\n".join(own_warnings(run)) or nothing, "")
            if not runs:
                _check_options_apply(run)
            elif cohort.per:
                _check_the_same_photographs(next(iter(runs.values())), run)
        runs[title] = run
    rules_of(cohort.split).stated.check_all_were_read([run.given for run in runs.values()])
    return runs


def _check_patients_need_no_option(cohort: Cohort, rules: Rules, point: OperatingPoint) -> None:
    if point.is_asked_for:
        raise EyesetsError(
            "A threshold applies only to the risks of single cases, but the predictions are for "
            "whole patients. Leave the threshold out."
        )
    if cohort.per or rules.positive.classes:
        raise UsageError(
            f"{option('per', ...)} and {option('positive', ...)} apply only to the predictions of "
            "single cases, but these are for whole patients. Leave the option out."
        )


def _check_the_same_photographs(first: Run, other: Run) -> None:
    """An unlabelled photograph needs no prediction, but one that has it can raise a risk."""
    if not (first.labels and other.labels):
        return
    ours, theirs = (run.given.ids().intersection(run.ids) for run in (first, other))
    if ids := sorted(ours ^ theirs):
        noun = first.cohort.noun
        cause = f"Only some of the models predict these unlabelled {noun}s: {listing(ids)}."
        remedy = (
            f"With {option('per', other.cohort.per)} they count, so predict them with all models "
            "or with none."
        )
        raise refusal("no-prediction", "", cause, remedy)


def _check_options_apply(run: Run) -> None:
    point, predicted = run.point, listing(f"`{task}`" for task in run.given.tasks)
    named = point.threshold if isinstance(point.threshold, Mapping) else ()
    known = {*run.thresholds, *map(subject_of, run.thresholds)}
    if strays := [quoted(name) for name in named if name not in known]:
        raise UsageError(
            f"{option('threshold', ...)} names {listing(strays)}, but no scored label of two "
            f"classes has such a name. The predictions are of {predicted}."
        )
    if point.is_asked_for and not run.thresholds:
        for cause in without_threshold(run):
            remedy = f"Score other cases, or pass {option('threshold', ...)}."
            raise refusal("no-metric", "", cause, remedy)
        for_maps = " To cut a probability map elsewhere than at 0.5, save it as a plain mask."
        for_classes = f", or name the positive classes with {option('positive', ...)}"
        raise EyesetsError(
            "A threshold applies only to a label with two classes, but the predictions are of "
            f"{predicted}. Leave the threshold out{for_classes * bool(run.labels)}."
            f"{for_maps * bool(run.masks)}"
        )
    if run.rules.with_hd95 and not run.masks:
        raise EyesetsError(
            f"{option('hd95')} is for masks, but the predictions are of {predicted}. Leave it out."
        )


def lines_of(models: Mapping[str, Sequence[Metrics]]) -> Iterator[Line]:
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
