"""Scores one or more models on the same cases. `score` and `compare` are two views of this."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from statistics import stdev
from typing import NamedTuple

from eyesets._console import log
from eyesets._errors import EyesetsError, UsageError, advising, option, refusal
from eyesets._score.bootstrap import Resampled
from eyesets._score.cohort import Cohort, Groups
from eyesets._score.comparison import Line
from eyesets._score.entry import (
    SPLIT_FIELD,
    Foreground,
    Given,
    has_split_field,
    of_splits,
    opened_entry,
)
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._score.run import Grouped, Run
from eyesets._score.stated import ColumnOption
from eyesets._score.task import Metrics
from eyesets._score.thresholds import OperatingPoint
from eyesets._text import counted, listing, printable, quoted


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
    chosen, tuning = None, _tuning_cohort(cohort, next(iter(models.values())).point)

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
                point = _tuned(tuning, rules, part, point, given, subset=subset)
            elif tuning:
                with opened(model, tuning.split) as (own, part):
                    point = _tuned(tuning, own, part, point, given, subset=subset)
                given.read |= {f"{task} of {tuning.split}": part.read[task] for task in part.read}
                given.warnings += part.warnings
            chosen = given.ids() if subset and not runs else chosen
            run = Run(cohort, rules, given, point, chosen)
            if not run.main:
                nothing = f"{cohort.built} has no classes to score a label on."
                raise refusal("no-metric", "", "\n".join(run.warnings()) or nothing, "")
            if not runs:
                _check_options_apply(run)
        runs[title] = run
    rules_of(cohort.split).stated.check_all_were_read([run.given for run in runs.values()])
    return runs


def _tuning_cohort(cohort: Cohort, point: OperatingPoint) -> Cohort | None:
    if point.threshold_from is None:
        return None
    tuning = Cohort(cohort.built, point.threshold_from, cohort.per)
    if not tuning.table.index.intersection(cohort.table.index).empty:
        raise UsageError(
            f"{option('threshold_from', point.threshold_from)} and {option('split', cohort.split)} "
            "share cases. Name different splits, or leave out the first option."
        )
    return tuning


def _tuned(
    tuning: Cohort,
    rules: Rules,
    part: Predictions,
    point: OperatingPoint,
    rest: Predictions,
    *,
    subset: bool,
) -> OperatingPoint:
    """Return the point with the thresholds that `part` gives. They are for scoring `rest`."""
    labels = {label.name for label in rules.columns.labels}
    if not part.tasks or not rest.tasks or labels & (part.tasks.keys() ^ rest.tasks.keys()):
        raise refusal(
            "no-prediction",
            option("threshold_from", tuning.split),
            f"needs predictions of the same labels for {tuning.split} and for the scored split.",
            f"Give both in one sheet or folder, or write {SPLIT_FIELD} in the path where the names "
            f"of two files differ, as in ours-{SPLIT_FIELD}.csv.",
        )
    rules = replace(rules, tasks=[task for task in rules.tasks if task.name in labels])
    run = Run(tuning, rules, part, point, part.ids() if subset else None)
    return replace(point, found=run.thresholds)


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


def _check_options_apply(run: Run) -> None:
    point, predicted = run.point, listing(f"`{task}`" for task in run.given.tasks)
    named = point.threshold if isinstance(point.threshold, Mapping) else ()
    if strays := [quoted(name) for name in named if name not in run.thresholds]:
        raise UsageError(
            f"{option('threshold', ...)} names {listing(strays)}, but no scored label of two "
            f"classes has such a name. The predictions are of {predicted}."
        )
    if point.is_asked_for and not run.thresholds:
        for cause in run.without_threshold():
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


def notes_of(runs: Mapping[str, Run], groups: Groups, grouped: Grouped) -> list[str]:
    """Return the lines under the tables. `grouped` has the first model's metrics by group."""
    first = next(iter(runs.values()))
    cohort, ids = first.cohort, set(first.ids)
    twins = (ids.intersection(group) for group in cohort.built.manifest.duplicates)
    kept = " Identical photographs are resampled together." * any(len(g) > 1 for g in twins)
    drawn = f"Intervals resample patients: {cohort.size_in_words(first.ids)}."
    if cohort.resampled(ids) == "cases":
        drawn = "Intervals resample cases, because no patient ids are known."
    notes = [drawn + kept, *_each_once(runs, Run.notes)]
    for column, values in grouped.items():
        for value, metrics in values.items():
            cases = [case for case in first.cases if case.id in groups[column][value]]
            size = cohort.size_in_words(ids & groups[column][value])
            note = f"{printable(column)} {quoted(value)} has {size}."
            if len({case.unit for case in cases}) == 1:
                note += " It is too small to score."
            elif lacking := [name for name in first.printed if name not in metrics]:
                note += f" It is too small or too uniform to score {', '.join(lacking)}."
            notes.append(note)
    return notes


def definitions_of(runs: Mapping[str, Run]) -> list[str]:
    return list(_each_once(runs, Run.definitions))


def warnings_of(runs: Mapping[str, Run], *more: str) -> list[str]:
    """Return all warnings, and log those that were not logged when the predictions were read."""
    warnings = [
        *_each_once(runs, Run.warnings),
        *_about_the_build(next(iter(runs.values()))),
        *more,
    ]
    for warning in warnings:
        log.warning("%s", warning)
    return [*(warning for run in runs.values() for warning in run.given.warnings), *warnings]


def _each_once(runs: Mapping[str, Run], remarks: Callable[[Run], Iterable[str]]) -> Iterator[str]:
    """Yield each remark once. If it is not true of all models, it names those that have a title."""
    said = {title: list(remarks(run)) for title, run in runs.items()}
    for remark in dict.fromkeys(remark for each in said.values() for remark in each):
        titles = [title for title in said if remark in said[title]]
        is_general = len(titles) == len(runs) or "" in titles
        yield remark if is_general else f"In {listing(titles)}: {remark}"


def _about_the_build(run: Run) -> Iterator[str]:
    built, split = run.cohort.built, run.cohort.split
    if patients := run.cohort.shared_patients(run.ids):
        yield (
            f"Another split also has {counted(len(patients), 'patient')} of {split}: "
            f"{listing(map(printable, patients))}. If the model was trained or tuned on that "
            "split, these scores are too good. Build again with splits by patient."
        )
    if (resize := built.manifest.resize) is None:
        return
    if not built.manifest.native and run.has_pixels:
        yield (
            f"{built} lacks the native masks and points, so they were compared in the "
            "resized pixels, and their scores are not comparable with published ones. For scores "
            "at the native size, resize the original build again."
        )
    if lost := sum(resize.without_centre.get(name, 0) for name in built.split_names(split)):
        yield (
            f"The disc crop of {built} left out {counted(lost, 'case')} of {split}, so these "
            "scores cover fewer cases than the original build has."
        )
