"""What `eyesets score` returns, as data and as text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import InitVar, dataclass, field

import pandas as pd

from eyesets._console import Result
from eyesets._score.bootstrap import Estimate
from eyesets._text import listing, printable, text_table

Estimates = dict[str, Estimate]
VALUE = "value (95% interval, cases)"


@dataclass(repr=False)
class Scores(Result):
    """A split's metrics. docs/scoring.md explains each field."""

    dataset: str
    split: str
    metrics: Estimates
    shared_ids: list[str]
    without_shared: Estimates
    warnings: list[str]
    read: dict[str, list[str]]
    scored: int
    total: int
    baseline: Estimates
    differences: Estimates
    region: str | None = None
    cases: InitVar[pd.DataFrame | None] = None
    maps: list[str] = field(default_factory=list)
    observers: dict[str, Estimates] = field(default_factory=dict)
    not_as_published: list[str] = field(default_factory=list)
    title: str = ""
    digest: str = ""
    resampled: str = "cases"
    shared_patients: list[str] = field(default_factory=list)
    threshold: float | None = None
    thresholds: dict[str, float] = field(default_factory=dict)
    groups: dict[str, dict[str, Estimates]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self, cases: pd.DataFrame | None) -> None:
        self.per_sample = cases  # No field, so that the fields stay those of the JSON.

    def metric_table(self) -> list[list[str]]:
        return side_by_side(self.metric_columns())

    def metric_columns(self) -> dict[str, Estimates]:
        others = {
            "second observer" if len(self.observers) == 1 else mask: metrics
            for mask, metrics in self.observers.items()
        }
        return {VALUE: self.metrics, "without shared photographs": self.without_shared} | others

    def __str__(self) -> str:
        tables = [self.metric_table()]
        if self.differences:
            against = {"baseline": self.baseline, "difference (paired)": self.differences}
            tables.append(side_by_side(against))
        tables += [self._group_table(column) for column in self.groups]
        notes = [*footnote(row for table in tables for row in table), *self.notes]
        if self.shared_ids:
            notes.append(f"Also in another split: {listing(self.shared_ids, 12)}")
        parts = ["\n".join(self._heading()), *map(text_table, tables), "\n".join(notes)]
        return "\n\n".join(filter(None, parts))

    def _heading(self) -> Iterator[str]:
        part = f": {self.scored:,} of {self.total:,} cases" if self.scored < self.total else ""
        yield f"{self.title or self.dataset.upper()}, {self.split}{part} (build {self.digest})"
        yield from (f"Read {task} from {listing(names)}" for task, names in self.read.items())
        if self.region:
            yield f"Masks are scored inside {self.region}"
        if self.maps:
            yield f"Read as probability maps, and cut at 0.5 for Dice: {listing(self.maps)}"
        if kinds := " and ".join(self.not_as_published):
            yield f"This build's {kinds} are not all the published ones: see its card"
        for label, threshold in self.thresholds.items():
            yield f"Threshold for {label}: {threshold} (a risk of this or more is positive)"

    def _group_table(self, column: str) -> list[list[str]]:
        rows = [["metric", printable(column), VALUE]]
        for name in self.metrics:
            for place, (value, metrics) in enumerate(self.groups[column].items()):
                cell = metrics.get(name, "not scored" if metrics else "too small to score")
                rows.append(["" if place else name, printable(value), str(cell)])
        return rows


def side_by_side(columns: Mapping[str, Estimates]) -> list[list[str]]:
    filled = {title: column for title, column in columns.items() if column}
    names = next(iter(filled.values()), {})
    rows = [[name, *(str(c.get(name, "-")) for c in filled.values())] for name in names]
    return [["metric", *filled], *rows]


def footnote(rows: Iterable[Sequence[str]]) -> list[str]:
    """Return the line that explains the star after an interval, if any cell has one."""
    line = "* This interval is likely to be too narrow: the sample is too small, or does not vary."
    return [line] if any(cell.endswith(")*") for row in rows for cell in row) else []
