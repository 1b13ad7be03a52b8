"""What `eyesets score` returns, as data and as text."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from itertools import product

import pandas as pd

from eyesets._console import Result
from eyesets._score.bootstrap import Estimate, RoughEstimate
from eyesets._text import listing, printable, text_table

Estimates = dict[str, Estimate]
VALUE = "value (95% interval, cases)"
_MOST_SOURCES = 7


@dataclass(repr=False)
class Scores(Result):
    """The result of `score`: one model's metrics on a split, and how they were obtained.

    Print it to see the metrics as a table. The fields are the keys that `eyesets score --json`
    prints.

    Attributes:
        per_sample: A pandas DataFrame with a row for each scored case. It is not part of the JSON.
            `NAME_true` and `NAME_pred` hold each label, each coordinate, the vCDR, and whether each
            mask is present. A class is given by its number, from 0. The case's own metrics, such as
            `disc_dice`, are missing where the case does not count in them. The case's other columns
            in the build come last.
    """

    dataset: str
    """The name of the dataset, such as `palm`. It is `custom` for a build of your own data."""
    split: str
    """The split that was scored, such as `test` or `train+validation`."""
    metrics: Estimates
    """Each metric by name, such as `auc` or `disc_dice`, over all scored cases."""
    shared_ids: list[str]
    """The scored cases that have a byte-identical photograph in another split."""
    without_shared: Estimates
    """The metrics without the cases in `shared_ids`. It is empty if there are no such cases."""
    warnings: list[str]
    """The warnings that were also logged to standard error."""
    read: dict[str, list[str]]
    """For each task, the files and columns or the folders that its predictions came from."""
    scored: int
    """The number of cases that were scored."""
    total: int
    """The number of cases in the split."""
    baseline: Estimates
    """The baseline's metrics on the same cases. It is empty if no baseline was given."""
    differences: Estimates
    """Your score minus the baseline's, for each metric that both have.

    The intervals are paired: both models are scored on the same resamples. For a distance or an
    error, a difference below 0 means that your model is better.
    """
    region: str | None = None
    """The mask inside which the other masks were scored, such as `fov_mask`, or `None`."""
    cases: InitVar[pd.DataFrame | None] = None
    """The constructor's argument for `per_sample`. Read the table from `per_sample`."""
    maps: list[str] = field(default_factory=list)
    """The masks whose predictions were read as probability maps."""
    observers: dict[str, Estimates] = field(default_factory=dict)
    """For each mask or label of a second observer, its metrics against the first observer's."""
    not_as_published: list[str] = field(default_factory=list)
    """The kinds of data in this split that differ from the published dataset's fingerprints.

    The kinds are `photographs`, `masks`, `labels` and `points`.
    """
    title: str = ""
    """The dataset's title, such as `PALM`. For your own data it is the built folder's name."""
    digest: str = ""
    """A hash that identifies the content of the build."""
    resampled: str = "cases"
    """What the intervals resample: `patients` if any is known, or else `volumes` or `cases`."""
    shared_patients: list[str] = field(default_factory=list)
    """The scored patients who also have cases in another split."""
    threshold: float | None = None
    """The threshold that was used. It is `None` if there is none, or if it differs by label."""
    thresholds: dict[str, float] = field(default_factory=dict)
    """The threshold of each label. A risk at or above it counts as positive."""
    groups: dict[str, dict[str, Estimates]] = field(default_factory=dict)
    """The metrics of each group that `by` asked for, as `groups[column][value][metric]`.

    A group of only one patient or one case is too small to score, and has no metrics.
    """
    notes: list[str] = field(default_factory=list)
    """The lines under the tables: how predictions were read, and why a score is missing."""
    definitions: list[str] = field(default_factory=list)
    """The sentences that say what was scored.

    They name the positive classes, what decides a patient or an eye, what was left out, and how the
    thresholds were chosen.
    """
    rows: InitVar[Mapping[str, Mapping[str, str]] | None] = None
    """The constructor's argument for the labels that are printed as one row each."""
    unprinted: InitVar[Collection[str]] = ()
    """The constructor's argument for the metrics that the printed tables leave out."""
    noun: InitVar[str] = "photograph"
    """The constructor's argument for what the printed tables call a picture."""

    def __post_init__(
        self,
        cases: pd.DataFrame | None,
        rows: Mapping[str, Mapping[str, str]] | None,
        unprinted: Collection[str],
        noun: str,
    ) -> None:
        # These are not fields, because every field is written to the JSON.
        self.per_sample, self._rows, self._unprinted = cases, rows or {}, unprinted
        self._noun = noun

    def metric_table(self) -> list[list[str]]:
        """Return the main table as rows of text: the header, and then a row for each metric."""
        return side_by_side(self.metric_columns())

    def metric_columns(self) -> dict[str, Estimates]:
        """Return the columns of the main table by title, each with its metrics by name."""
        columns = {VALUE: self.metrics, f"without shared {self._noun}s": self.without_shared}
        for name, metrics in self.observers.items():
            columns["second observer" if len(self.observers) == 1 else name] = metrics
        return {title: self._printed(metrics) for title, metrics in columns.items()}

    def _printed(self, metrics: Estimates) -> Estimates:
        return {name: metric for name, metric in metrics.items() if name not in self._unprinted}

    def __str__(self) -> str:
        in_rows = {name for row in self._rows.values() for name in row.values()}
        others = [row for row in self.metric_table() if row[0] not in in_rows]
        tables = [table for table in (self._label_table(), others) if table[1:]]
        if self.differences:
            against = {
                "baseline": self._printed(self.baseline),
                "difference (paired)": self._printed(self.differences),
            }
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
        yield from (f"Read {each}" for each in sources(self.read))
        yield from self.definitions
        if self.region:
            yield f"Masks are scored inside {self.region}"
        if self.maps:
            yield (
                f"The predictions for {listing(self.maps)} are probability maps. They are cut at "
                "0.5, except for auc and aupr"
            )
        if kinds := " and ".join(self.not_as_published):
            yield f"This build's {kinds} are not all the published ones: see its card"
        for label, threshold in () if self._rows else self.thresholds.items():
            yield f"Threshold for {label}: {threshold} (a risk of this or more is positive)"

    def _label_table(self) -> list[list[str]]:
        """Return a row for each of many labels, with a column for each metric and set of cases."""
        found: dict[str, Estimates] = {label: {} for label in self._rows}
        for (title, metrics), label in product(self.metric_columns().items(), self._rows):
            end = "" if title == VALUE else f" ({title})"
            found[label] |= {
                k + end: metrics[n] for k, n in self._rows[label].items() if n in metrics
            }
        headers = dict.fromkeys(header for row in found.values() for header in row)
        rows = [["label", "n", *headers, *["threshold"] * bool(self.thresholds)]]
        for label, row in ((label, row) for label, row in found.items() if row):
            cells = [interval(row[header], 4) if header in row else "-" for header in headers]
            cells += [str(self.thresholds.get(label, "-"))] * bool(self.thresholds)
            rows.append([label, str(next(iter(row.values())).n), *cells])
        return rows

    def _group_table(self, column: str) -> list[list[str]]:
        rows = [["metric", printable(column), VALUE]]
        for name in self._printed(self.metrics):
            for place, (value, metrics) in enumerate(self.groups[column].items()):
                cell = metrics.get(name, "not scored" if metrics else "too small to score")
                rows.append(["" if place else printable(name), printable(value), str(cell)])
        return rows


def side_by_side(columns: Mapping[str, Estimates]) -> list[list[str]]:
    """Return a table with a row for each metric. Columns without metrics are left out."""
    filled = {title: column for title, column in columns.items() if column}
    names = dict.fromkeys(name for column in filled.values() for name in column)
    rows = [[printable(name), *(str(c.get(name, "-")) for c in filled.values())] for name in names]
    return [["metric", *filled], *rows]


def interval(found: Estimate, digits: int) -> str:
    value, low, high = (f"{n:z.{digits}f}" for n in (found.value, found.low, found.high))
    return f"{value} ({low} to {high}){'*' * isinstance(found, RoughEstimate)}"


def sources(read: Mapping[str, Sequence[str]]) -> list[str]:
    """Say where each task was read from. Of very many tasks, only the first few are named."""
    each = [f"{task} from {listing(names)}" for task, names in read.items()]
    if len(each) > _MOST_SOURCES and len(places := set(map(listing, read.values()))) == 1:
        return [f"{listing(read, 3)} from {places.pop()}"]
    rest = f"{len(each) - 3} more, which the JSON lists under `read`"
    return each if len(each) <= _MOST_SOURCES else [*each[:3], rest]


def footnote(rows: Iterable[Sequence[str]]) -> list[str]:
    """Return the line that explains the star after an interval, if any cell has a star."""
    line = "* This interval is likely to be too narrow: the cases are too few, or too alike."
    return [line] if any(cell.endswith(")*") for row in rows for cell in row) else []
