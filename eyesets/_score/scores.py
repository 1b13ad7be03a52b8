"""What `score` returns."""

from dataclasses import InitVar, dataclass

import pandas as pd

from eyesets._console import Result
from eyesets._score.metrics import Estimate
from eyesets._text import listing, text_table


@dataclass(repr=False)
class Scores(Result):
    dataset: str
    split: str
    metrics: dict[str, Estimate]
    shared_ids: list[str]
    """The cases whose photograph is also in another split."""
    without_shared: dict[str, Estimate]
    warnings: list[str]
    read: dict[str, list[str]]
    """For each thing that was predicted, the files and columns or the folders that gave it."""
    scored: int
    total: int
    """The number of cases in the split."""
    baseline: dict[str, Estimate]
    differences: dict[str, Estimate]
    """Each metric less the baseline's."""
    cases: InitVar[pd.DataFrame | None] = None

    def __post_init__(self, cases: pd.DataFrame | None) -> None:
        self.per_sample = cases  # No field, so that the fields stay those of the JSON.

    def metric_table(self) -> list[list[str]]:
        own = {"value (95% interval, cases)": self.metrics}
        return _table(own | {"without shared photographs": self.without_shared})

    def __str__(self) -> str:
        title = f"{self.dataset.upper()}, {self.split}"
        if self.scored < self.total:
            title += f": {self.scored:,} of {self.total:,} cases"
        read = "".join(f"\nRead {task} from {listing(names)}" for task, names in self.read.items())
        parts = [title + read, text_table(self.metric_table())]
        if self.differences:
            against = {"baseline": self.baseline, "difference (paired)": self.differences}
            parts.append(text_table(_table(against)))
        if self.shared_ids:
            parts.append(f"Also in another split: {listing(self.shared_ids, 12)}")
        return "\n\n".join(parts)


def _table(columns: dict[str, dict[str, Estimate]]) -> list[list[str]]:
    filled = {title: column for title, column in columns.items() if column}
    names, *_ = filled.values()
    rows = [[name, *(str(c.get(name, "undefined")) for c in filled.values())] for name in names]
    return [["metric", *filled], *rows]
