"""Predictions by id, whether they came from files or from memory."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from eyesets._errors import option
from eyesets._schema.columns import Pixels, Size
from eyesets._schema.names import Role, fitting
from eyesets._score.maps import Predicted, as_cut
from eyesets._text import counted, listing, printable


@dataclass
class Predictions:
    tasks: dict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    """By a label's or a mask's column or a point's name, and then by id. A mask is a function
    that reads it, given the photograph's size, since all of them would not fit in memory."""
    read: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    """By task, each file and its columns, or each folder, that gave it."""
    problems: list[tuple[str, str]] = field(default_factory=list)
    """Each after the id or the file that it is about."""
    doubts: dict[str, str] = field(default_factory=dict)
    """By task, the problem to raise if what was read turns out to be the truth itself."""
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What the result should say of the reading, though nothing is wrong."""
    passed_over: list[str] = field(default_factory=list)
    """Why each sheet that gave nothing was not read."""
    titles: list[str] = field(default_factory=list)
    """The headers of all sheets."""
    read_titles: set[str] = field(default_factory=set)
    _origins: dict[tuple[str, str], str] = field(default_factory=dict)

    def add(self, task: str, id: str, value: Any, where: str, source: str) -> None:
        if id in self.tasks[task]:
            problem = (
                f"{id} is repeated: {self._origins[task, id]} and {where} both predict `{task}`. "
                "Keep one."
            )
            self.problems.append((id, problem))
        self.tasks[task][id], self._origins[task, id] = value, where
        self.read[task][printable(source)] = None

    def ids(self) -> set[str]:
        return {id for values in self.tasks.values() for id in values}

    def masks(self, id: str, names: Collection[str], size: Size) -> dict[str, Pixels]:
        """Those of the named masks that are predicted for this case. Raises EyesetsError."""
        return {name: as_cut(found) for name, found in self.as_given(id, names, size).items()}

    def as_given(self, id: str, names: Collection[str], size: Size) -> dict[str, Predicted]:
        """As `masks`, but with a probability map as it is."""
        wanted = [name for name in names if id in self.tasks.get(name, ())]
        found: dict[str, Predicted] = {}
        for name in wanted:
            if name not in found:  # One file may hold several.
                found |= self.tasks[name][id](size)
        return {name: found[name] for name in wanted}

    def unknown_ids(self, known: Collection[str], split: str) -> Iterator[str]:
        for task, values in self.tasks.items():
            if unknown := sorted(id for id in values if id not in known):
                yield (
                    f"{self._origins[task, unknown[0]]}: `{task}` is predicted for "
                    f"{counted(len(unknown), 'unknown id')}, not in {split}: {listing(unknown)}. "
                    f"The ids of {split} are like {printable(min(known))}. Rename or remove the "
                    f"unknown ones, or check {option('split', ...)}."
                )

    def missing_ids(self, task: str, needed: Collection[str], split: str) -> str | None:
        values = self.tasks[task]
        if not (missing := [id for id in needed if id not in values]):
            return None
        others = self._origins[task, next(iter(values))]
        blank = " A mask may be all background." if fitting(Role.MASK, [task]) else ""
        return (
            f"`{task}` is missing for {counted(len(missing), 'id')} of {split}: "
            f"{listing(missing)}. Add those beside {others}.{blank}"
        )
