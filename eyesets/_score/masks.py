"""The task of predicting a mask, and the ratio of two masks' heights that follows from it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from eyesets._arguments import as_scalar
from eyesets._columns.column import Column
from eyesets._columns.names import flag_of, target
from eyesets._columns.schema import Schema
from eyesets._errors import Problem, option, refusal
from eyesets._pictures.decode import mask_array
from eyesets._pictures.greys import levels_of
from eyesets._pictures.png import decode_mask
from eyesets._pictures.scaling import as_mask, corners, shared_area
from eyesets._schema.challenge import Challenge
from eyesets._score import metrics
from eyesets._score.bootstrap import Sample
from eyesets._score.cohort import Cohort
from eyesets._score.maps import POOLED, Histogram, Predicted, ProbabilityMap, as_cut, pooled, summed
from eyesets._score.metrics import Tally
from eyesets._score.predictions import Predictions
from eyesets._score.task import UPSIDE_DOWN, CaseResult, Metric, Metrics, Task, having, units_of
from eyesets._score.thresholds import OperatingPoint
from eyesets._text import counted, listing
from eyesets._types import XY, Pixels, Row

_MOST_CLASSES = 3
_ROUNDING = 1e-4


class Seen(NamedTuple):
    """What is kept of one case's predicted mask."""

    is_map: bool
    is_two_valued: bool
    has_floats: bool
    is_empty: bool
    looks_inverted: bool
    has_region: bool
    tallies: Mapping[str, Tally]
    """The pixel counts by column: the model's under the mask's name, and each other observer's."""


class Details(NamedTuple):
    """What is kept of a scored case, which is one picture or the B-scans of a volume."""

    histogram: Histogram
    seen: Mapping[str, Seen]


class MaskTask(Task):
    def __init__(
        self,
        name: str,
        schema: Schema,
        challenge: Challenge,
        rows: Mapping[str, Row],
        *,
        with_hd95: bool,
    ) -> None:
        self.name, self.subject, self.truth = name, target(name), flag_of(name)
        self.needs = self.keys = (name,)
        self.pair = f"{self.subject}_true", f"{self.subject}_pred"
        self._region, self._rows, self._printed = schema.region, rows, challenge.mask_metrics
        self._distances = [f"{self.subject}_{kind}" for kind in ("hd95", "hd95_mm") if with_hd95]
        self._is_a_layer = any(column.label_map for column in schema if column.name == name)
        self.observers = [column.name for column in schema if column.observer_of == name]

    def from_dict(self, values: Mapping[str, Any], where: str) -> Any:
        return partial(read_array, values[self.name], self.name, where)

    def compare(self, case: CaseResult, row: Row, given: Predictions) -> None:
        if (guess := case.masks.get(self.name)) is None:
            return
        truth, pixels = _decoded(row[self.name]), as_cut(guess)
        region = _decoded(row[self._region]) if self._region else None
        values, tally = self._compared(truth, pixels, region, case.pixel)
        case.values |= values
        tallies = {self.name: tally}
        for other in (name for name in self.observers if row[flag_of(name)] is not None):
            drawn = decode_mask(row[other]) if row[other] else np.zeros_like(pixels)
            case.observers[other], tallies[other] = self._compared(truth, drawn, region, case.pixel)
        counts = np.array([[tally.rest, tally.false], [tally.missed, tally.found]])
        left_out, marked = counts.sum(axis=0)
        # A model may predict anything outside the region, so the corners alone prove nothing.
        # With a region, most pixels inside it must be foreground too.
        is_framed = all(corners(case.frame.inside_the_crop(pixels)))
        map = guess if isinstance(guess, ProbabilityMap) else None
        histogram = Histogram.of_map(map, truth, region) if map else Histogram.of_mask(counts)
        seen = Seen(
            is_map=map is not None,
            is_two_valued=histogram.is_two_valued,
            has_floats=map is not None and map.values.dtype.kind == "f",
            is_empty=not marked,
            looks_inverted=is_framed and (region is None or marked > left_out),
            has_region=region is not None,
            tallies=tallies,
        )
        case.details[self.name] = Details(histogram, {case.id: seen})

    def join(self, whole: CaseResult, cases: Sequence[CaseResult], noun: str) -> None:
        """Pool the pixels of a volume's labelled B-scans, unless one of those is not predicted."""
        if noun != "volume":
            super().join(whole, cases, noun)
        labelled = [case for case in cases if self._rows[case.id][self.truth] is not None]
        if not labelled or len(seen := self.seen(labelled)) < len(labelled):
            return
        whole.labelled.add(self.name)
        total = summed(case.details[self.name].histogram for case in labelled)
        whole.details[self.name] = Details(Histogram.of_all_bins(total), seen)
        whole.values |= self._joined(self.name, seen, [case.values for case in labelled])
        for name in self.observers:
            if all(name in case.observers for case in labelled):
                rows = [case.observers[name] for case in labelled]
                whole.observers[name] = self._joined(name, seen, rows)

    def _joined(self, column: str, seen: Mapping[str, Seen], rows: Sequence[Row]) -> Row:
        tallies = [each.tallies[column] for each in seen.values()]
        values = self._values(Tally(*np.sum(tallies, axis=0).tolist()))
        for key in (key for key in self._distances if key in rows[0]):
            distances = [row[key] for row in rows if row.get(key) is not None]
            values[key] = fmean(distances) if distances else None
        return values

    def definitions(self, cases: Sequence[CaseResult], cohort: Cohort) -> Iterator[str]:
        if cohort.per and (lacking := sum(self.name not in case.details for case in cases)):
            yield (
                f"`{self.name}` leaves out {lacking:,} of all {counted(len(cases), 'volume')}, "
                "which have no labelled B-scan, or one that is not predicted."
            )

    def metrics(self, cases: Sequence[CaseResult], point: OperatingPoint) -> Iterator[Metric]:
        why_not = f"has no scored case with a `{self.name}`"
        printed = self._printed or (["dice"] if self._is_a_layer else metrics.OF_PIXELS)
        for kind in metrics.OF_PIXELS:
            name, is_printed = f"{self.subject}_{kind}", kind in printed
            yield Metric(name, metrics.mean, (name,), why_not * (kind == "dice"), is_printed)
        yield from (Metric(name, metrics.mean, (name,)) for name in self._distances)
        if self.is_given_as_maps(cases):
            for kind, statistic in POOLED.items():
                yield _Pooled(f"{self.subject}_{kind}", statistic, (self.name,))
        # If every case has the structure and it is always found, its detection says nothing.
        is_trivial = having(cases, self.pair)[1].all()
        is_printed = "f1" in self._printed if self._printed else not is_trivial
        yield Metric(f"{self.subject}_f1", metrics.f1, self.pair, why_not * is_printed, is_printed)

    def seen(self, cases: Sequence[CaseResult]) -> dict[str, Seen]:
        details = (case.details[self.name] for case in cases if self.name in case.details)
        return {id: seen for each in details for id, seen in each.seen.items()}

    def is_given_as_maps(self, cases: Sequence[CaseResult]) -> bool:
        """Return whether most predictions are probability maps. Empty masks do not vote."""
        seen = self.seen(cases).values()
        return sum(1 if s.is_map else 0 if s.is_empty else -1 for s in seen) > 0

    def problems(self, cases: Sequence[CaseResult]) -> Iterator[Problem]:
        # A few grey files among plain masks are accepted, since interpolation explains their greys.
        ids = [id for id, seen in self.seen(cases).items() if seen.has_floats]
        if ids and not self.is_given_as_maps(cases):
            cause = f"holds probabilities for {listing(ids, 4)}, but plain masks for most cases."
            remedy = "Give probabilities for all cases, or threshold these."
            yield Problem("maps-among-masks", f"`{self.name}`", cause, remedy)

    def warnings(
        self, cases: Sequence[CaseResult], found: Metrics, given: Predictions
    ) -> Iterator[str]:
        seen, are_maps, colour = self.seen(cases), self.is_given_as_maps(cases), given.foreground
        if ids := [id for id in seen if seen[id].looks_inverted]:
            flag = option("foreground", other := "white" if colour == "black" else "black")
            remedy = f"If picture files show the structure in {other}, pass {flag}."
            if colour is None:
                remedy = "Check that those files have the same background as the others."
            yield (
                f"`{self.name}` looks inverted for {listing(ids, 4)}: all four corners are "
                f"foreground. {remedy}"
            )
        if are_maps and (ids := [id for id in seen if seen[id].is_two_valued]):
            yield (
                f"Most predictions of `{self.name}` are probability maps, but those of "
                f"{listing(ids, 4)} hold only two values. In such a file, the grey 1 counts as "
                "a probability of 1/255. If they are masks, replace them with maps."
            )
        are_empty = seen and all(each.is_empty for each in seen.values())
        if are_empty and are_maps:
            yield f"No probability of `{self.name}` reaches 0.5, so its Dice is 0."
        elif are_empty:
            yield (
                f"`{self.name}` reads as empty in all {counted(len(seen), 'prediction')}. In a "
                "mask file, a pixel counts as the structure only if it is nearer to "
                f"{colour or 'the colour of the structure'} than to the other grey levels."
            )
        if self._region and (ids := [id for id in seen if not seen[id].has_region]):
            yield f"These cases have no region mask, so the whole frame counts: {listing(ids)}."
        if are_maps and (auc := found.get(f"{self.subject}_auc")) and auc.value < UPSIDE_DOWN:
            yield (
                f"The AUC of `{self.name}` is far below chance, so its maps may be inverted. In an "
                "array, the structure must have the higher values. For picture files, give the "
                f"structure's colour with {option('foreground', ...)}."
            )

    def _compared(
        self, truth: Pixels | None, guess: Pixels, region: Pixels | None, pixel: XY | None
    ) -> tuple[Row, Tally]:
        """Return a case's values, and the counts of the pixels inside the region."""
        if region is not None:
            guess, truth = guess & region, None if truth is None else truth & region
        area = guess.size if region is None else np.count_nonzero(region)
        drawn = 0 if truth is None else np.count_nonzero(truth)
        found = 0 if truth is None else shared_area(truth, guess)
        false, missed = np.count_nonzero(guess) - found, drawn - found
        tally = Tally(*map(int, (found, missed, false, area - drawn - false)))
        values = self._values(tally)
        for key, size in zip(self._distances, filter(None, [(1, 1), pixel]), strict=False):
            values[key] = metrics.hd95(truth, guess, size) if truth is not None and drawn else None
        return values, tally

    def _values(self, tally: Tally) -> Row:
        found, missed, false, _ = tally
        values: Row = {"true": bool(found + missed), "pred": bool(found + false)}
        for kind, share in metrics.OF_PIXELS.items():
            part, whole = share(tally)
            values[kind] = part / whole if whole else None
        return {f"{self.subject}_{kind}": value for kind, value in values.items()}


class RatioTask(Task):
    """A ratio of two masks' heights, such as the vertical cup-to-disc ratio."""

    def __init__(self, column: Column) -> None:
        self.column, self.name, self.truth = column, column.name, column.name
        self.needs, self._error = column.height_ratio or (), f"{column.name}_error"

    def compare(self, case: CaseResult, row: Row, given: Predictions) -> None:
        if (truth := row[self.name]) is not None and case.masks.keys() >= set(self.needs):
            ratio = self.column.measure({m: as_cut(case.masks[m]) for m in self.needs}) or 0.0
            case.values |= {f"{self.name}_true": truth, f"{self.name}_pred": ratio}
            case.values[self._error] = abs(ratio - truth)

    def join(self, whole: CaseResult, cases: Sequence[CaseResult], noun: str) -> None:
        """A volume has no such ratio, and the masks refuse any other whole."""

    def metrics(self, cases: Sequence[CaseResult], point: OperatingPoint) -> Iterator[Metric]:
        yield Metric(self._error, metrics.mean, (self._error,))


class _Pooled(Metric):
    """A metric of all cases' pixels together, and not a mean over the cases."""

    def sample(self, group: Sequence[CaseResult], everyone: Sequence[CaseResult]) -> Sample:
        (mask,) = self.keys
        cases = [case for case in group if mask in case.details]
        statistic = pooled(self.statistic, [case.details[mask].histogram for case in cases])
        return Sample(statistic, np.empty((len(cases), 0)), units_of(cases))


def read_array(value: Any, name: str, where: str) -> Mapping[str, Predicted | None]:
    if as_scalar(value) is None:
        return {name: None}
    array = mask_array(value, f"{where}: `{name}`")
    foreground = array != 0
    if array.dtype == bool or any(np.array_equal(foreground, array == one) for one in (1, 255)):
        return {name: as_mask(foreground)}
    low, high = array.min(), array.max()
    # A uint8 array with few distinct values, or only small ones, may hold class numbers.
    is_grey = array.dtype == np.uint8 and high >= 128 and len(levels_of(array)) > _MOST_CLASSES
    if is_grey or (low >= -_ROUNDING and high <= 1 + _ROUNDING):
        return {name: ProbabilityMap(array)}
    found = "NaN" if np.isnan(low) else f"values from {low:g} to {high:g}"
    remedy = (
        f"Give `{name}` as probabilities from 0 to 1, or as a mask of 0 and 1 (or 255). For "
        "logits, apply a sigmoid. For greys, divide by 255. If resizing took the probabilities "
        "out of range, clip them."
    )
    raise refusal("bad-value", where, f": `{name}` holds {found}.", remedy)


def _decoded(stored: bytes | None) -> Pixels | None:
    return decode_mask(stored) if stored else None
