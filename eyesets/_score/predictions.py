"""Predictions by id, whether they came from files or from memory."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

from eyesets._errors import Problem, option
from eyesets._score.frames import Frame
from eyesets._score.maps import Predicted
from eyesets._text import counted, listing, printable
from eyesets._types import XY

T = TypeVar("T")


@dataclass
class Predictions:
    """One model's predictions, and the problems that were found in reading them.

    A task is one thing to predict: a label's column, a mask's column or a point's name.
    """

    tasks: dict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    """The predictions, as `tasks[task][id]`.

    All the masks would not fit in memory. So a mask is stored as a function that reads it.
    """
    read: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    """For each task, the files and columns or the folders that it was read from, in order."""
    problems: list[tuple[str, Problem]] = field(default_factory=list)
    """Pairs of an id or a file's name, and the problem with it."""
    foreground: str | None = None
    """The colour of the structure in mask files, or None if their corners decide."""
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Remarks for the result on how the predictions were read. They are not problems."""
    passed_over: list[Problem] = field(default_factory=list)
    """For each sheet that gave no prediction, the reason."""
    titles: list[str] = field(default_factory=list)
    """The headers of all sheets."""
    read_titles: set[str] = field(default_factory=set)
    native: set[tuple[str, str]] = field(default_factory=set)
    """The task and id of each prediction that is known to be in native pixels."""
    patient_of: Mapping[str, str] = field(default_factory=dict)
    """If the predictions are for whole patients, the id in `tasks` of each case's patient."""
    _origins: dict[tuple[str, str], str] = field(default_factory=dict)

    def add(
        self, task: str, id: str, value: Any, where: str, source: str, *, is_native: bool = False
    ) -> None:
        if id in self.tasks[task]:
            cause = f"is repeated: {self._origins[task, id]} and {where} both predict `{task}`."
            self.problems.append((id, Problem("same-id", id, cause, f"Keep one `{task}`.")))
        self.tasks[task][id], self._origins[task, id] = value, where
        self.read[task][printable(source)] = None
        if is_native:
            self.native.add((task, id))

    def spread(self, task: str, id: str, cases: Collection[str]) -> None:
        """Move the prediction of an id that stands for several cases to each of those cases."""
        value, source = self.tasks[task].pop(id), next(iter(self.read[task]))
        for case in cases:
            self.add(task, case, value, self._origins[task, id], source)

    def ids(self) -> set[str]:
        """Return the predicted ids. A patient's prediction counts for all the patient's cases."""
        ids = {id for values in self.tasks.values() for id in values}
        return ids | {id for id, patient in self.patient_of.items() if patient in ids}

    def split_off(self, cases: Collection[str]) -> Self:
        """Remove these cases' predictions, and return them as predictions of their own."""
        ids = {self.patient_of.get(id, id) for id in cases}
        taken = {t: {id: v.pop(id) for id in list(v) if id in ids} for t, v in self.tasks.items()}
        self.tasks = {task: values for task, values in self.tasks.items() if values}
        return replace(self, tasks={task: values for task, values in taken.items() if values})

    def origin(self, id: str) -> str:
        return next(self._origins[task, id] for task in self.tasks if id in self.tasks[task])

    def sources(self) -> dict[str, list[str]]:
        return {task: list(self.read[task]) for task in sorted(self.read)}

    def point(self, id: str, name: str, frame: Frame) -> XY | None:
        """Return this case's prediction of a point in native pixels, or None if it has none."""
        point: XY | None = self.tasks.get(name, {}).get(id)
        return point if point is None or (name, id) in self.native else frame.native_point(point)

    def masks(self, id: str, names: Collection[str], fit: Callable[..., T]) -> dict[str, T]:
        """Return this case's predictions of the named masks, each fitted by a method of `Frame`.

        Masks that are not predicted are left out. A mask that cannot be read raises EyesetsError.
        """
        found: dict[str, Predicted | None] = {}
        fitted = {}
        for name in (name for name in names if id in self.tasks.get(name, ())):
            if name not in found:  # One file may hold several masks.
                found |= self.tasks[name][id]()
            is_native = (name, id) in self.native
            fitted[name] = fit(found[name], self._origins[name, id], is_native=is_native)
        return fitted

    def unknown_ids(self, cases: Collection[str], split: str) -> Iterator[Problem]:
        known = {self.patient_of.get(id, id) for id in cases}
        each = {task: sorted(values.keys() - known) for task, values in self.tasks.items()}
        for task, names, verb, unknown in _alike(each):
            yield Problem(
                "unknown-id",
                self._origins[task, unknown[0]],
                f": {names} {verb} predicted for {counted(len(unknown), 'unknown id')}, not in "
                f"{split}: {listing(unknown)}.",
                f"The ids of {split} are like {printable(min(known))}. Rename or remove the "
                f"unknown ones, or check {option('split', ...)}.",
            )

    def missing_ids(self, needed: Mapping[str, Collection[str]], split: str) -> Iterator[Problem]:
        """`needed` has, for each predicted task, the cases that must have a prediction."""
        each = {}
        for task, cases in needed.items():
            ids = dict.fromkeys(self.patient_of.get(id, id) for id in cases)
            each[task] = [id for id in ids if id not in self.tasks[task]]
        for task, names, verb, missing in _alike(each):
            values = self.tasks[task]
            others = self._origins[task, next(iter(values))]
            is_mask = any(map(callable, values.values()))
            blank = " If a case has no such structure, give an empty mask." if is_mask else ""
            cause = f"missing for {counted(len(missing), 'id')} of {split}: {listing(missing)}."
            remedy = f"Add predictions for them, like the one in {others}.{blank}"
            yield Problem("no-prediction", names, f"{verb} {cause}", remedy)


def _alike(ids: Mapping[str, list[str]]) -> Iterator[tuple[str, str, str, tuple[str, ...]]]:
    """Yield each distinct list of ids once, after its first task, all its tasks, and a verb."""
    by_ids = defaultdict(list)
    for task in filter(ids.get, ids):
        by_ids[tuple(ids[task])].append(task)
    for each, tasks in by_ids.items():
        yield tasks[0], listing(f"`{task}`" for task in tasks), "are" if tasks[1:] else "is", each
