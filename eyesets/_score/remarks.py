"""The sentences around the tables: definitions, notes and warnings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from eyesets._console import log
from eyesets._score.cohort import Groups
from eyesets._score.risks import RiskTask
from eyesets._score.run import Grouped, Run
from eyesets._score.task import Task
from eyesets._text import counted, listing, printable, quoted, with_and, with_or


def notes_of(runs: Mapping[str, Run], groups: Groups, grouped: Grouped) -> list[str]:
    """Return the lines under the tables. `grouped` has the first model's metrics by group."""
    first = next(iter(runs.values()))
    cohort, ids = first.cohort, set(first.ids)
    twins = (ids.intersection(group) for group in cohort.built.manifest.duplicates)
    kept = f" Identical {cohort.noun}s are resampled together." * any(len(g) > 1 for g in twins)
    drawn = f"Intervals resample {cohort.resampled(ids)}: {cohort.size_in_words(first.ids)}."
    if cohort.resampled(ids) == "cases":
        drawn = "Intervals resample cases, because no patient ids are known."
    notes = [drawn + kept, *_each_once(runs, _notes)]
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
    return list(_each_once(runs, _definitions))


def warnings_of(runs: Mapping[str, Run], *more: str) -> list[str]:
    """Return all warnings, and log those that were not logged when the predictions were read."""
    warnings = [
        *_each_once(runs, own_warnings),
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


def _definitions(run: Run) -> Iterator[str]:
    """Yield the sentences that must stay with a table, since they say what was scored."""
    if per := run.cohort.per:
        noun = run.cohort.noun
        if run.labels:
            yield f"Each {per} is scored once, by the highest prediction among its {noun}s."
        if run.masks:
            hd95 = f" Its hd95 is the mean over those {noun}s." * run.rules.with_hd95
            yield f"A {per}'s masks are scored on all the pixels of its labelled {noun}s.{hd95}"
        if strays := len(run.cohort.table) - sum(map(len, run.cohort.wholes)):
            yield f"That leaves out {counted(strays, noun)} of no known {per}."
    yield from _together(run, lambda t: t.definitions(run.cases, run.cohort), "{}")
    if run.point.rate:
        yield run.point.how_it_is_found()


def _notes(run: Run) -> Iterator[str]:
    yield from (*run.cohort.built.manifest.source.changes, *run.given.notes)
    if run.rules.resize and run.has_pixels:
        yield "Masks and points are scored at the native size, before resizing."
    scored = {task.name for task, metric in run.wanted if metric.name in run.metrics}
    yield from (note for name, note in run.rules.challenge.notes.items() if name in scored)
    yield from _together(run, lambda task: task.notes(run.cases, run.metrics), "`{}`")


def own_warnings(run: Run) -> Iterator[str]:
    unscored = defaultdict(list)
    for task, metric in run.wanted:
        if metric.why_not and metric.name not in run.metrics:
            cause = metric.why_not
            if not any(task.name in case.labelled for case in run.cases):
                remedy = "Build from a source that has those annotations"
                cause = f"is unlabelled for `{task.needs[0]}`. {remedy}"
                if per := run.cohort.per:
                    cause = f"has no {per} whose {run.cohort.noun}s are labelled and all predicted"
            unscored[cause].append(metric.name)
    for cause, names in unscored.items():
        subject = f"{with_and(names)} {'are' if names[1:] else 'is'}"
        yield f"{subject} not scored: the {run.cohort.split} split {cause}."
    yield from without_threshold(run)
    for task in run.tasks:
        yield from task.warnings(run.cases, run.metrics, run.given)


def without_threshold(run: Run) -> Iterator[str]:
    """Yield a sentence that names the labels for which no threshold could be found."""
    risks = (label.name for label in run.labels if isinstance(label, RiskTask))
    if run.point.rate and (names := [f"`{n}`" for n in risks if n not in run.thresholds]):
        kind = "positive" if run.point.rate == "sensitivity" else "negative"
        yield (
            f"No scored case of {run.point.threshold_from or run.cohort.split} is {kind} for "
            f"{with_or(names)}, so there is no {run.point.rate} to find a threshold for."
        )


def _together(run: Run, remarks: Callable[[Task], Iterable[str]], form: str) -> Iterator[str]:
    """Yield the tasks' remarks. Of masks or many labels, those that differ only by name are one."""
    tasks = defaultdict(list)
    for task in run.tasks:
        for remark in remarks(task):
            key = "" if run.has_many_labels or task in run.masks else task.name
            tasks[key, *remark.split(f"`{task.name}`")].append(form.format(task.name))
    for (_, *parts), names in tasks.items():
        each_of = ("each of " if parts[0] else "Each of ") * (len(names) > 1)
        yield (each_of + listing(names, 3)).join(parts)
