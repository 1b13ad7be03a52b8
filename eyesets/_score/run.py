"""Compares one model's predictions with a split, and computes metrics on any of its cases."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from eyesets._columns.column import Column
from eyesets._columns.names import Role, target
from eyesets._console import progress
from eyesets._errors import (
    one_per_cause,
    option,
    raise_all,
    refusal,
)
from eyesets._parallel import ordered_map
from eyesets._score.bootstrap import Resampled
from eyesets._score.cases import CaseResult, score_case
from eyesets._score.cautions import cautions, masks_given_as_maps, stray_maps
from eyesets._score.cohort import Cohort
from eyesets._score.entry import Foreground
from eyesets._score.maps import Pooled
from eyesets._score.metrics import (
    AT_A_THRESHOLD,
    CALIBRATION,
    AtSpecificity,
    Statistic,
    Values,
    kappa,
    mean,
)
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules, Wanted
from eyesets._score.thresholds import OperatingPoint, threshold_for
from eyesets._text import listing, quoted

Metrics = dict[str, Resampled]
_UPSIDE_DOWN = 0.3


def case_results(
    cohort: Cohort, rules: Rules, given: Predictions, chosen: Collection[str] | None, remedy: str
) -> list[CaseResult]:
    """Compare the `chosen` cases with their predictions, or all cases if `chosen` is None.

    All problems are raised as one error. If any id has no prediction, `remedy` ends that error.
    """
    built, split, ids = cohort.built, cohort.split, set(cohort.table.index)
    lacks_native = built.manifest.resize and not built.manifest.native
    if lacks_native and rules.has_masks_or_points(task for task, _ in given.native):
        cause = "was resized before eyesets 0.4, so it lacks the native masks and points."
        remedy = "A submission is in native pixels, so score it against the original build."
        raise refusal("old-build", built, cause, remedy)
    rows = (row for name in built.split_names(split) for row in built.true_rows(name))
    rows = (row for row in rows if chosen is None or row[rules.columns.id] in chosen)
    each = ordered_map(partial(score_case, rules, given), rows)
    results = list(progress(each, "Scoring", len(chosen or ids)))
    faults = given.problems + [(item.id, problem) for item in results for problem in item.problems]
    needed = {task: [c.id for c in results if task in c.labelled] for task in given.tasks}
    missing = [gap for task in needed if (gap := given.missing_ids(task, needed[task], split))]
    problems = [*one_per_cause(faults), *given.unknown_ids(ids, split), *missing]
    problems += stray_maps(results)
    for task, doubt in given.doubts.items():
        exact = [item.is_exact[task] for item in results if task in item.is_exact]
        if exact and all(exact):
            problems.append(doubt)
    raise_all(problems, remedy if missing else "")
    return results


class Run:
    """One model's results on the scored cases, and the metrics and notes that follow from them."""

    def __init__(
        self,
        cohort: Cohort,
        rules: Rules,
        given: Predictions,
        results: list[CaseResult],
        point: OperatingPoint,
    ) -> None:
        self.cohort, self.rules, self.given, self.results = cohort, rules, given, results
        self.ids = [item.id for item in results]
        self.units = cohort.units(self.ids)
        self.maps = masks_given_as_maps(results)
        self.thresholds: dict[str, float] = {}
        self.notes = list(given.notes)
        if rules.resize and rules.has_masks_or_points(given.tasks):
            self.notes.append("Masks and points are scored at the native size, before resizing.")
        self.wanted: dict[str, Wanted] = {}
        usual = rules.metrics(given.tasks, self.maps)
        for label in (label for label in rules.columns.labels if label.name in given.tasks):
            self.wanted |= {name: m for name, m in usual.items() if m.terms == label.name}
            self._add_label(label, point)
        self.wanted |= usual
        self.metrics = self.on(self.ids)
        self._explain_missing_slopes()

    def on(self, ids: Collection[str]) -> Metrics:
        """Return each metric that is defined on these cases."""
        chosen = set(ids)
        results = [item for item in self.results if item.id in chosen]
        found = {name: self._resampled(metric, results) for name, metric in self.wanted.items()}
        return {name: metric for name, metric in found.items() if metric}

    def main_metrics(self) -> list[str]:
        """Return the names of the scored metrics, except the calibration metrics."""
        return [name for name in self.metrics if self.wanted[name].statistic not in CALIBRATION]

    def observers(self) -> dict[str, Metrics]:
        """Return, for each second observer's mask, its metrics against the first observer's."""
        rates: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
        for item in self.results:
            for mask, metrics in item.observers.items():
                for name, rate in metrics.items():
                    rates[mask, name][item.id] = rate
        found: dict[str, Metrics] = defaultdict(dict)
        for (mask, name), by_id in rates.items():
            terms, units = np.c_[list(by_id.values())], np.array([self.units[i] for i in by_id])
            if resampled := Resampled.of(mean, terms, units):
                found[mask][name] = resampled
        return found

    def warnings(self, foreground: Foreground) -> list[str]:
        usual = foreground or self.rules.usual_foreground
        found = (
            self._unscored(),
            cautions(self.results, usual),
            self._upside_down(),
            self._shifted(),
        )
        return list(chain(*found))

    def _resampled(self, metric: Wanted, results: list[CaseResult]) -> Resampled | None:
        if isinstance(metric.statistic, AtSpecificity):
            return self._at_specificity(metric.statistic, metric.terms, results)
        if isinstance(metric.statistic, Pooled):
            counted = [item for item in results if metric.task in item.histograms]
            statistic, terms = metric.statistic.over([c.histograms[metric.task] for c in counted])
        else:
            counted = [item for item in results if metric.terms in item.terms]
            statistic, terms = metric.statistic, _terms(counted, metric.terms)
        return Resampled.of(statistic, terms, np.array([self.units[c.id] for c in counted]))

    def _at_specificity(
        self, statistic: AtSpecificity, label: str, group: list[CaseResult]
    ) -> Resampled | None:
        """Resample all cases even for a group, because all of them choose the threshold."""
        inside = {item.id for item in group if label in item.terms}
        counted = [item for item in self.results if label in item.terms]
        terms = np.c_[_terms(counted, label), [item.id in inside for item in counted]]
        found = Resampled.of(statistic, terms, np.array([self.units[c.id] for c in counted]))
        units = len({self.units[id] for id in inside})
        return found and replace(found, cases=len(inside), units=units)

    def _add_label(self, label: Column, point: OperatingPoint) -> None:
        """Add a label's threshold and calibration metrics, and notes on how it was read."""
        terms, prefix = _terms(self.results, label.name), self.rules.columns.prefix(label)
        if len(terms) and np.array_equal(*terms.T):
            self.notes.append(
                f"Every prediction of `{label.name}` is correct. Check that the true labels were "
                "not given as the predictions."
            )
        if len(label.classes) > 2:
            self.notes += _notes_on_order(label, self.rules.label_metrics(label).values())
        if len(label.classes) != 2 or not len(terms):
            return
        truth, risk = terms.T
        rates: dict[str, Statistic] = {}
        if (threshold := threshold_for(label, point, truth, risk)) is not None:
            self.thresholds[label.name] = threshold
            for rate in AT_A_THRESHOLD:
                rates[rate.__name__] = partial(rate, threshold=threshold)
                if point.at_specificity is not None:
                    rates[rate.__name__] = AtSpecificity(rate, float(point.at_specificity))
        positive = f"`{label.name}` being {quoted(label.classes[1])}"
        if np.isin(risk, (0, 1)).all():
            self.notes.append(
                f"The predictions of `{label.name}` are classes, not risks. So the ROC curve has "
                "one point, and calibration is not scored."
            )
        elif risk.min() < 0 or risk.max() > 1:
            self.notes.append(
                f"The risks of {positive} are not all from 0 to 1, so calibration is not scored."
            )
        else:
            self.notes.append(f"The risks are read as probabilities of {positive}.")
            for statistic in CALIBRATION:
                name = prefix + statistic.__name__
                self.wanted.setdefault(name, Wanted(label.name, statistic, label.name))
        for name, at_threshold in rates.items():
            self.wanted[prefix + name] = Wanted(label.name, at_threshold, label.name)

    def _explain_missing_slopes(self) -> None:
        self.notes += [
            f"`{metric.task}` has no calibration slope, since the risks of its two "
            "classes do not overlap, or are all equal."
            for name, metric in self.wanted.items()
            if metric.statistic is CALIBRATION[1] and name not in self.metrics
        ]

    def _unscored(self) -> Iterator[str]:
        """Yield a warning for each wanted metric that is undefined, with the cause."""
        columns, split = self.rules.columns, self.cohort.split
        for name, (task, statistic, _) in self.wanted.items():
            dice = f"{target(task)}_dice"
            follows_dice = statistic is mean and name != dice and dice in self.wanted
            if name in self.metrics or statistic in CALIBRATION:
                continue
            if follows_dice and dice not in self.metrics:
                continue
            if not any(task in item.labelled for item in self.results):
                cause = (
                    f"is unlabelled for `{task}`. Build from a source that has those annotations"
                )
            elif task not in columns.names(Role.LABEL):
                cause = f"has no scored case with a `{task}`"
            elif name.endswith(("ppv", "npv")) and task in self.thresholds:
                cause = f"has all its risks on one side of the threshold {self.thresholds[task]}"
            else:
                cause = "has a single class among the scored cases"
            yield f"{name} is not scored: the {split} split {cause}."

    def _upside_down(self) -> Iterator[str]:
        """Warn of an AUC so far below chance that the predictions are probably inverted."""

        def is_far_below_chance(name: str) -> bool:
            return name in self.metrics and self.metrics[name].value < _UPSIDE_DOWN

        for label in self.rules.columns.labels:
            if is_far_below_chance(f"{self.rules.columns.prefix(label)}auc"):
                yield (
                    f"The AUC of `{label.name}` is far below chance. The predictions were read as "
                    f"the risk of {quoted(label.classes[1])}. Check that they are not the risk of "
                    f"{quoted(label.classes[0])}, or the confidence in a predicted class."
                )
        for mask in (mask for mask in self.maps if is_far_below_chance(f"{target(mask)}_auc")):
            yield (
                f"The AUC of `{mask}` is far below chance, so its maps may be inverted. In an "
                "array, the structure must have the higher values. For picture files, give the "
                f"structure's colour with {option('foreground', ...)}."
            )

    def _shifted(self) -> Iterator[str]:
        """Warn if the model seems to count the grades from 0, while the truth counts from 1.

        A build of grades that start at 1 has a class 0 without any cases.
        """
        counts = self.cohort.built.manifest.counts.values()
        for label in (label for label in self.rules.columns.labels if len(label.classes) > 2):
            predicted = set(self.given.tasks.get(label.name, {}).values())
            is_empty = not any(split.get(f"{label.name}=0") for split in counts)
            if is_empty and 0 in predicted and len(label.classes) - 1 not in predicted:
                first, last = quoted(label.classes[0]), quoted(label.classes[-1])
                yield (
                    f"The predictions of `{label.name}` include {first}, which no case of the "
                    f"build has, and never include {last}. If the model counts the grades from 0, "
                    "add 1 to each prediction."
                )


def _terms(results: list[CaseResult], key: str) -> Values:
    return np.array([item.terms[key] for item in results if key in item.terms], float)


def _notes_on_order(label: Column, statistics: Collection[object]) -> Iterator[str]:
    if kappa in statistics and not all(map(str.isdecimal, label.classes)):
        order = listing(map(quoted, label.classes), 12)
        yield f"Kappa takes the classes of `{label.name}` in this order: {order}."
    elif kappa not in statistics and not label.is_ordered:
        yield (
            f"`{label.name}` has no kappa, since the build does not say that it is ordered. If its "
            "classes are grades, set `ordered = true` for this label in dataset.toml, or "
            "`ordered=True` in its builder, and build again."
        )


def grouped(
    run: Run, groups: Mapping[str, Mapping[str, set[str]]]
) -> dict[str, dict[str, Metrics]]:
    """Return the metrics of each group that has scored cases.

    A metric is left out if only one patient or case counts in it, since it then has no interval.
    """
    found: dict[str, dict[str, Metrics]] = {column: {} for column in groups}
    parts = [(c, value, ids & set(run.ids)) for c in groups for value, ids in groups[c].items()]
    for column, value, ids in progress(parts, "Scoring", len(parts), "group") if parts else ():
        if ids:
            metrics = run.on(ids).items()
            found[column][value] = {n: m for n, m in metrics if m.units > 1 and n in run.metrics}
    return found
