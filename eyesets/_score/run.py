"""Compares one model's predictions with a split, and computes metrics on any of its cases."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from eyesets._columns.names import MM_X, MM_Y
from eyesets._console import progress
from eyesets._errors import EyesetsError, one_per_cause, option, raise_all, refusal
from eyesets._parallel import ordered_map
from eyesets._score import metrics
from eyesets._score.bootstrap import bootstrap
from eyesets._score.cohort import Cohort
from eyesets._score.frames import Frame
from eyesets._score.labels import LabelTask
from eyesets._score.masks import MaskTask
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._score.task import CaseResult, Metric, Metrics
from eyesets._score.thresholds import OperatingPoint
from eyesets._types import Row

Grouped = dict[str, dict[str, Metrics]]
"""The metrics of each group, as `grouped[column][value]`."""
MANY_LABELS = 5


class Run:
    """One model's results on the scored cases, and the metrics and notes that follow from them."""

    def __init__(
        self,
        cohort: Cohort,
        rules: Rules,
        given: Predictions,
        point: OperatingPoint,
        chosen: Collection[str] | None,
    ) -> None:
        """Score the `chosen` cases, or else all cases. All problems are raised as one error."""
        self.cohort, self.rules, self.given, self.point = cohort, rules, given, point
        self.tasks = [task for task in rules.tasks if given.tasks.keys() >= set(task.needs)]
        if given.patient_of:  # A patient's risk says nothing about one of the patient's eyes.
            self.tasks = [task for task in self.tasks if task is rules.patients]
        elif cohort.per:  # A challenge joins the eyes by its own rule.
            self.tasks = [task for task in self.tasks if task is not rules.patients]
        self.labels = [task for task in self.tasks if isinstance(task, LabelTask)]
        self.has_many_labels = len(self.labels) >= MANY_LABELS
        self.masks = [task for task in self.tasks if isinstance(task, MaskTask)]
        labels = {label.name for label in rules.columns.labels}
        self.has_pixels = not labels.issuperset(given.tasks)
        built = cohort.built
        if built.manifest.resize and not rules.resize and {t for t, _ in given.native} - labels:
            cause = "is resized, and lacks the native masks and points."
            remedy = "A submission is in native pixels, so score it against the original build."
            raise refusal("old-build", built, cause, remedy)
        rows = (row for name in built.split_names(cohort.split) for row in built.true_rows(name))
        rows = (row for row in rows if chosen is None or row[rules.columns.id] in chosen)
        total = len(cohort.table if chosen is None else chosen)
        cases = ordered_map(self._compare, rows) if self.masks else map(self._compare, rows)
        self.cases = list(progress(cases, "Scoring", total))
        self._check(offers_a_subset=chosen is None)
        self.ids = [case.id for case in self.cases]
        units = cohort.units(self.ids)
        for case in self.cases:
            case.unit = units[case.id]
        if cohort.per:
            self.cases = list(self._wholes(cohort.per))
            self.ids = [id for case in self.cases for id in (case.id, *case.others)]
        wanted = [(task, m) for task in self.tasks for m in task.metrics(self.cases, point)]
        # A label that is called `mean` keeps its own `mean_auc`.
        first = {metric.name: metric for _, metric in reversed(wanted)}
        self.wanted = [(task, metric) for task, metric in wanted if first[metric.name] is metric]
        self.thresholds = {t.name: m.threshold for t, m in self.wanted if m.threshold is not None}

    @cached_property
    def metrics(self) -> Metrics:
        return self.on(self.ids)

    @property
    def main(self) -> list[str]:
        return [m.name for _, m in self.wanted if m.why_not and m.name in self.metrics]

    @cached_property
    def printed(self) -> list[str]:
        """Of many labels, only the chief metrics are printed."""
        chief = {name for row in self.rows().values() for name in row.values()}
        brief = self.labels if self.has_many_labels else []
        wanted = (m for task, m in self.wanted if m.name in chief or task not in brief)
        return [m.name for m in wanted if m.is_printed and m.name in self.metrics]

    def rows(self) -> dict[str, dict[str, str]]:
        """If there are many labels, return the names of each one's chief metrics by their kind."""
        found = {}
        for label in self.labels if self.has_many_labels else ():
            kinds = (*(f.__name__ for f in label.statistics), *metrics.IN_A_ROW)
            names = {kind: label.prefix + kind for kind in kinds}
            found[label.name] = {kind: n for kind, n in names.items() if n in self.metrics}
        return found

    def on(self, ids: Collection[str]) -> Metrics:
        """Return each metric that is defined on these cases."""
        chosen, wanted = set(ids), (metric for _, metric in self.wanted)
        return self._metrics(wanted, [c for c in self.cases if chosen >= {c.id, *c.others}])

    def grouped(self, groups: Mapping[str, Mapping[str, set[str]]]) -> Grouped:
        """Return the metrics of each group that has scored cases.

        A metric is left out if only one patient or case counts in it, since it has no interval.
        """
        found: Grouped = {column: {} for column in groups}
        parts = [(c, v, ids) for c in groups for v, ids in groups[c].items() if ids & set(self.ids)]
        for column, value, ids in progress(parts, "Scoring", len(parts), "group") if parts else ():
            each = self.on(ids).items()
            found[column][value] = {n: m for n, m in each if m.units > 1 and n in self.metrics}
        return found

    def observers(self) -> dict[str, Metrics]:
        """Return, for each second observer's column, its metrics against the first observer's."""
        found = {}
        for name, task in {name: t for t in self.tasks for name in t.observers}.items():
            cases = [replace(c, values=c.observers.get(name, {}), details={}) for c in self.cases]
            found[name] = self._metrics(task.observer_metrics(cases), cases)
        return {name: each for name, each in found.items() if each}

    def _wholes(self, per: str) -> Iterator[CaseResult]:
        """Yield each patient, eye or volume that has a scored case, under the first such id."""
        scored = {case.id: case for case in self.cases}
        for ids in self.cohort.wholes:
            if found := [scored[id] for id in ids if id in scored]:
                first, *others = found
                whole = CaseResult(first.id, first.frame, set(), unit=first.unit)
                whole.others = tuple(case.id for case in others)
                cases = [scored.get(id) or CaseResult(id, first.frame, set()) for id in ids]
                for task in self.tasks:
                    task.join(whole, cases, per)
                yield whole

    def _metrics(self, wanted: Iterable[Metric], cases: list[CaseResult]) -> Metrics:
        return bootstrap({metric.name: metric.sample(cases, self.cases) for metric in wanted})

    def _compare(self, row: Row) -> CaseResult:
        labelled = {task.name for task in self.rules.tasks if row[task.truth] is not None}
        case = CaseResult(row[self.rules.columns.id], Frame.of(row, self.rules.resize), labelled)
        # Beside a photograph, the scale is that of its volume.
        if self.rules.columns.is_oct and row.get(MM_X) and row.get(MM_Y):
            case.pixel = row[MM_X], row[MM_Y]
        masks = [mask.name for mask in self.masks if mask.name in labelled]
        try:
            case.masks = self.given.masks(case.id, masks, case.frame.native_mask)
        except EyesetsError as error:
            case.problems = error.problems
        for task in self.tasks:
            task.compare(case, row, self.given)
        case.masks = {}
        return case

    def _check(self, *, offers_a_subset: bool) -> None:
        given, split = self.given, self.cohort.split
        faults = given.problems + [(c.id, problem) for c in self.cases for problem in c.problems]
        needed = {task: [c.id for c in self.cases if task in c.labelled] for task in given.tasks}
        missing = list(given.missing_ids(needed, split))
        unknown = given.unknown_ids(set(self.cohort.table.index), split)
        together = (problem for task in self.tasks for problem in task.problems(self.cases))
        remedy = f"To score only the ids that are predicted, pass {option('subset')}."
        problems = [*one_per_cause(faults), *unknown, *missing, *together]
        raise_all(problems, remedy if missing and offers_a_subset else "")
