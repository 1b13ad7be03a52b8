"""Predicted label maps in the source's own values, and the mean Dice of a map's layers."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eyesets._columns.column import Column
from eyesets._columns.mask import BACKGROUND, in_class_order, legend_name
from eyesets._errors import refusal
from eyesets._parallel import ordered_map
from eyesets._pictures.colours import colour_name, colour_number, is_colour
from eyesets._pictures.decode import mask_array
from eyesets._pictures.label_maps import split_classes
from eyesets._pictures.masks import LEGEND
from eyesets._score import metrics
from eyesets._score.bootstrap import Sample
from eyesets._score.cohort import Cohort
from eyesets._score.masks import MaskTask
from eyesets._score.predictions import Predictions
from eyesets._score.task import CaseResult, Metric, Task, having, units_of
from eyesets._score.thresholds import OperatingPoint
from eyesets._text import counted, listing, with_and
from eyesets._types import MaskPixels, Row


class LabelMap(NamedTuple):
    """One case's predicted label map."""

    id: str
    read: Callable[[], NDArray[Any]]
    where: str
    source: str


def has_colours(layers: Sequence[Column]) -> bool:
    return is_colour(layers[0].values[0])


def label_array(value: Any, where: str) -> NDArray[Any]:
    array = mask_array(value, where)
    if array.dtype.kind == "f" and not np.array_equal(array, array.round()):
        cause = "is read as a label map, but its values are not whole numbers."
        raise refusal("bad-value", where, cause, "Give each pixel the value of its layer.")
    return array


def add_label_maps(given: Predictions, layers: Sequence[Column], maps: Sequence[LabelMap]) -> None:
    """Add each layer of the maps. One map may lack layers, so all maps show their numbering."""
    number: Callable[[Any], int] = colour_number if has_colours(layers) else int
    regions = {layer.name: list(map(number, layer.values)) for layer in layers}
    places = defaultdict(list)
    for each, held in zip(maps, ordered_map(lambda m: np.unique(m.read()), maps), strict=True):
        for value in held.tolist():
            places[int(value)].append(each.where)
    if maps:
        _check_numbering(layers, regions, places)
    for each in maps:
        for name in regions:
            given.add(name, each.id, partial(_masks, each, regions), each.where, each.source)


def _masks(label_map: LabelMap, regions: Mapping[str, Sequence[int]]) -> MaskPixels:
    return split_classes(label_map.read(), regions)


def _check_numbering(
    layers: Sequence[Column], regions: Mapping[str, list[int]], places: Mapping[int, list[str]]
) -> None:
    """Raise unless the values can only be the layers' own, and one more for the background."""
    own = {value: name for name in regions for value in regions[name]}
    exported = {number: layer.name for number, layer in enumerate(in_class_order(layers), 1)}
    held, name = sorted(places), colour_name if has_colours(layers) else str
    others = [value for value in held if value not in own]
    are_classes = held[-1] <= len(layers) and any(own.get(n) != exported.get(n) for n in held)
    if held in ([0, 1], [0, 255]):
        code, reading = "unclear-numbering", "may be a mask of one layer"
    elif are_classes:
        code, reading = "unclear-numbering", "may be class numbers, and not the source's values"
    elif others[1:]:
        code = "mask-values"
        reading = f"has {listing(map(name, others), 12)} for no layer. Only one can be background"
    else:
        return
    remedy = f"If nnU-Net wrote the maps, put its {LEGEND} beside them."
    # Several unknown class numbers are surely no background, so that legend would mislead.
    if not (has_colours(layers) or (are_classes and others[1:])):
        labels = {BACKGROUND: others} | {legend_name(mask): regions[mask] for mask in regions}
        legend = json.dumps({"labels": labels})
        remedy += f" If {legend} says what each value is, save that text there as {LEGEND}."
    rarest = min(others or held, key=lambda value: len(places[value]))
    cause = f"is in a set of label maps that holds {listing(map(name, held), 12)}. That {reading}."
    remedy += " Otherwise use the source's values, or give a mask for each layer."
    raise refusal(code, places[rarest][0], cause, remedy)


class LayersTask(Task):
    """The mean of the layers' Dice, if all layers of a label map are predicted."""

    def __init__(self, prefix: str, layers: Sequence[MaskTask]) -> None:
        self.name, self.truth = f"{prefix}mean_dice", layers[0].truth
        self.needs = tuple(layer.name for layer in layers)
        self._dice = {layer.name: f"{layer.subject}_dice" for layer in layers}

    def compare(self, case: CaseResult, row: Row, given: Predictions) -> None:
        """The layers' own values are all that it needs."""

    def join(self, whole: CaseResult, cases: Sequence[CaseResult], noun: str) -> None:
        """The layers' own values are all that it needs."""

    def metrics(self, cases: Sequence[CaseResult], point: OperatingPoint) -> Iterator[Metric]:
        yield _OverLayers(self.name, metrics.mean_of_means, tuple(self._dice.values()))

    def definitions(self, cases: Sequence[CaseResult], cohort: Cohort) -> Iterator[str]:
        lacking = [mask for mask, key in self._dice.items() if not having(cases, [key])[0]]
        if 0 < len(lacking) < len(self.needs):
            yield (
                f"{self.name} is over {counted(len(self.needs) - len(lacking), 'layer')}. It "
                f"leaves out the layers that no scored case has: {with_and(lacking)}."
            )


class _OverLayers(Metric):
    def sample(self, group: Sequence[CaseResult], everyone: Sequence[CaseResult]) -> Sample:
        """A case counts for the layers that it has. The others are NaN."""
        cases = [c for c in group if any(c.values.get(key) is not None for key in self.keys)]
        terms = np.array([[case.values.get(key) for key in self.keys] for case in cases], float)
        return Sample(self.statistic, terms, units_of(cases))
