"""What every task has. A task is one thing to predict and score: a label, a point or a mask."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eyesets._errors import EyesetsError, Problem, UsageError, option, refusal
from eyesets._score.bootstrap import Resampled, Sample, Statistic, Values, value_of
from eyesets._score.cohort import Cohort
from eyesets._score.frames import Frame
from eyesets._score.maps import Predicted
from eyesets._score.predictions import Predictions
from eyesets._score.shares import Share
from eyesets._score.stated import Stated, stating
from eyesets._score.thresholds import OperatingPoint
from eyesets._sheets.cells import word
from eyesets._sheets.readings import Columns, Reading, Table
from eyesets._text import quoted
from eyesets._types import XY, Row

Metrics = dict[str, Resampled]
UPSIDE_DOWN = 0.3
"""An AUC under this is so far below chance that the predictions are probably inverted."""


@dataclass
class CaseResult:
    """The comparison of one case's predictions with its ground truth."""

    id: str
    frame: Frame
    labelled: set[str]
    """The tasks for which this case has a ground truth."""
    masks: dict[str, Predicted] = field(default_factory=dict)
    """The predicted masks at the native size. They are kept only while the case is compared."""
    values: Row = field(default_factory=dict)
    """This case's row in `Scores.per_sample`, from which the metrics are computed."""
    details: dict[str, Any] = field(default_factory=dict)
    """What else each task keeps of this case, by the task's name."""
    observers: dict[str, Row] = field(default_factory=dict)
    """For each second observer's column, the `values` that it would get as a prediction."""
    unit: int = 0
    """The bootstrap draws the cases of one unit together."""
    problems: tuple[Problem, ...] = ()
    others: tuple[str, ...] = ()
    """If a patient, an eye or a volume is one case, the ids of its scored pictures besides `id`."""
    pixel: XY | None = None
    """The width and the depth of a B-scan's pixel in millimetres, if the row states both."""


def having(cases: Sequence[CaseResult], keys: Sequence[str]) -> tuple[list[CaseResult], Values]:
    """Return the cases that have all these values, and a row of the values for each such case."""
    counted = [case for case in cases if all(case.values.get(key) is not None for key in keys)]
    return counted, np.array([[case.values[key] for key in keys] for case in counted], float)


def units_of(cases: Sequence[CaseResult]) -> NDArray[np.intp]:
    return np.array([case.unit for case in cases], np.intp)


@dataclass(frozen=True)
class Metric:
    """A statistic of some of each case's `values`. A case that lacks one of them does not count."""

    name: str
    statistic: Statistic
    keys: tuple[str, ...]
    why_not: str = ""
    """Completes "the test split ..." if the metric is undefined. A minor metric has no warning."""
    is_printed: bool = True
    threshold: float | None = None

    def sample(self, group: Sequence[CaseResult], everyone: Sequence[CaseResult]) -> Sample:
        """Return what to bootstrap for a group of the scored cases."""
        counted, terms = having(group, self.keys)
        return Sample(self.statistic, terms, units_of(counted))


@dataclass(frozen=True, kw_only=True)
class ShareMetric(Metric):
    """A label's metric that runs from 0 to 1. `Share` says what its interval makes of that."""

    among: Callable[..., NDArray[np.bool_]] | None = None
    """For a rate, finds from the terms the cases that it is a share of."""
    cautious: Statistic | None = None

    def sample(self, group: Sequence[CaseResult], everyone: Sequence[CaseResult]) -> Sample:
        sample = self.plain_sample(group, everyone)
        terms, units, share = sample.terms[sample.counted], sample.units[sample.counted], Share()
        if self.among and len(terms):
            share = Share(units=len({*units[self.among(*terms.T[:2])]}))
        if self.cautious:
            share = Share(cautious=value_of(self.cautious, terms))
        return sample._replace(share=share)

    def plain_sample(self, group: Sequence[CaseResult], everyone: Sequence[CaseResult]) -> Sample:
        return super().sample(group, everyone)


class Task:
    """Reads one kind of prediction, compares it with a case, and names its metrics."""

    name: str
    truth: str
    """The column that is null if a case has no ground truth for this task."""
    needs: tuple[str, ...]
    """The predictions that are scored. Most tasks need only the one with their own name."""
    keys: tuple[str, ...] = ()
    """The keys under which a dict may hold the prediction."""
    observers: Sequence[str] = ()
    """The columns in which other observers give what this task predicts."""

    def from_dict(self, values: Mapping[str, Any], where: str) -> Any:
        """Return the prediction in one case's dict, which has one of `keys`. Raise if unfit."""
        raise NotImplementedError

    def check_dicts(self, cases: Sequence[Mapping[str, Any]]) -> None:
        """Raise if all cases' dicts together may mean something else than `from_dict` reads."""

    def compare(self, case: CaseResult, row: Row, given: Predictions) -> None:
        """Add this task's values to the case."""
        raise NotImplementedError

    def join(self, whole: CaseResult, cases: Sequence[CaseResult], noun: str) -> None:
        """Add this task's values to a patient, eye or volume. An unscored case has no values."""
        kinds = "labels and masks" if noun == "volume" else "labels"
        raise UsageError(
            f"{option('per', noun)} applies only to {kinds}, but `{self.needs[0]}` is predicted. "
            f"Score the {kinds} in a command of their own."
        )

    def metrics(self, cases: Sequence[CaseResult], point: OperatingPoint) -> Iterator[Metric]:
        raise NotImplementedError

    def observer_metrics(self, cases: Sequence[CaseResult]) -> Iterator[Metric]:
        """Yield the metrics by which a second observer is compared with the first."""
        return self.metrics(cases, OperatingPoint())

    def problems(self, cases: Sequence[CaseResult]) -> Iterator[Problem]:
        """Yield the problems that only all cases together show."""
        yield from ()

    def definitions(self, cases: Sequence[CaseResult], cohort: Cohort) -> Iterator[str]:
        """Yield the sentences without which a table of the metrics would be misread."""
        yield from ()

    def notes(self, cases: Sequence[CaseResult], found: Metrics) -> Iterator[str]:
        """Yield the lines that say how the predictions were understood."""
        yield from ()

    def warnings(
        self, cases: Sequence[CaseResult], found: Metrics, given: Predictions
    ) -> Iterator[str]:
        """Yield the signs that the predictions were misread."""
        yield from ()

    def unfit(self, value: object, where: str, wanted: str) -> EyesetsError:
        cause = f": `{self.name}` is {quoted(str(value))}."
        return refusal("bad-value", where, cause, f"Give `{self.name}` as {wanted}.")


class Form(NamedTuple):
    """One way in which a sheet may hold a task's predictions."""

    headers: tuple[Sequence[str], ...]
    """For each cell of a prediction, the headers that its column may have."""
    parse: Callable[..., Any] | None
    """Takes a `Cell` for each item of `headers`. With None, the whole column decides."""
    is_vague: bool = False
    """Whether these headers may be those of the truth, or of a prediction that says less.

    Such columns are read only if no other column could hold the prediction.
    """


def marked(mark: str, names: Iterable[str]) -> list[str]:
    """Return the headers that have a mark such as `pred` before or after one of the names."""
    return [header for name in names for header in (f"{mark}_{name}", f"{name}_{mark}")]


def differences(texts: Sequence[str]) -> list[str]:
    """Return each text's letters and digits, without the start and the end that all share."""
    words = list(map(word, texts))
    for _ in ("start", "end"):
        shared = next((n for n, same in enumerate(zip_longest(*words)) if len({*same}) > 1), 0)
        words = [each[shared:][::-1] for each in words]
    return words


class Choice(NamedTuple):
    """Columns of a table that could hold a task's predictions, and what they say."""

    columns: Columns
    readings: list[Reading]

    @property
    def values(self) -> list[Any]:
        return [reading.value for reading in self.readings]

    @property
    def is_readable(self) -> bool:
        """Whether most rows have a value. A few faulty cells do not rule a column out."""
        return 2 * self.values.count(None) < len(self.readings)


class SheetTask(Task):
    """A task whose predictions are cells of a sheet."""

    columns: tuple[str, ...]
    """The build's columns that are predicted, as a challenge's sheets name them."""

    @property
    def hint(self) -> str:
        """What a user has to know before choosing a column."""
        raise NotImplementedError

    @property
    def options(self) -> dict[str, str]:
        """Each NAME that `--column` takes for this task, by every spelling of it."""
        return {column: column for column in self.columns}

    @property
    def how_to_name(self) -> str:
        """Completes "pass ..." for a sheet in which no column seems to hold the prediction."""
        return stating(dict.fromkeys(self.columns, "HEADER"))

    @property
    def usual_sheet(self) -> tuple[str, dict[str, str]]:
        """The file name and the headers in a submission, unless a challenge has others."""
        return f"{self.name}s.csv", {column: column for column in self.columns}

    def named_forms(self, stated: Stated) -> Iterator[Form]:
        """Yield the forms whose headers `--column` names."""
        raise NotImplementedError

    def shown_forms(self) -> Iterator[Form]:
        """Yield the forms whose headers the manual or the challenge shows. The first one wins."""
        raise NotImplementedError

    def open_forms(self) -> Iterator[Form]:
        """Yield the forms in which columns with any headers could hold the predictions."""
        raise NotImplementedError

    def naming(self, titles: Sequence[str]) -> dict[str, str]:
        """Return the NAME=HEADER pairs with which `--column` chooses these columns."""
        raise NotImplementedError

    def equals_truth(self, id: str, value: Any) -> bool | None:
        """Return whether a predicted value equals the truth, or None if that is unknown."""
        raise NotImplementedError

    def written(self, given: Predictions, frames: Mapping[str, Frame]) -> Row:
        """Return the values of each header of a submission's sheet, with an item for each id."""
        raise NotImplementedError

    def read(self, table: Table, form: Form, columns: Columns) -> Choice:
        assert form.parse
        return Choice(columns, table.read(self.name, columns, form.parse))

    def is_truth(self, choice: Choice) -> bool:
        """Return whether the columns hold the truth itself, in every row where that is known."""
        same = {self.equals_truth(r.id, r.value) for r in choice.readings if r.value is not None}
        return same - {None} == {True}

    def needs_no_header(self, table: Table, choice: Choice) -> bool:
        """Return whether the only columns that could hold the predictions are safe to read."""
        return False

    def check(self, table: Table, choice: Choice, stated: Stated, rest: Columns) -> Iterator[str]:
        """Raise if the chosen columns may mean something else. Yield warnings about them.

        `rest` has the other columns that may belong to this task.
        """
        yield from ()
