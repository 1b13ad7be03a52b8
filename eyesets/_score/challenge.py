"""How a dataset's challenge took predictions, and how its label is scored."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eyesets._columns.column import Column, MaskFormat
from eyesets._columns.schema import Schema
from eyesets._errors import UsageError
from eyesets._schema.about import Challenge, Submission
from eyesets._score.labels import usual_way
from eyesets._score.metrics import accuracy, auc, kappa, sensitivity_at_specificity_85
from eyesets._sheets.cells import Cell
from eyesets._sheets.format import Annotation
from eyesets._sources.kinds import PICTURE_SUFFIX

Metric = Callable[[NDArray[np.float64], NDArray[np.float64]], float]
"""A function of the true labels and the predictions. It returns NaN where it is undefined."""

_METRICS: dict[str, Metric] = {
    f.__name__: f for f in (auc, accuracy, kappa, sensitivity_at_specificity_85)
}


@dataclass(frozen=True)
class Masks:
    """Where a submission to a challenge keeps one kind of mask file.

    Examples:
        >>> from eyesets.builder import MaskFormat, Masks
        >>> disc_and_cup = MaskFormat(("disc_mask", "cup_mask"), greys=(255, 128, 0))
        >>> masks = Masks("segmentations?/{id}", disc_and_cup)
    """

    pattern: str
    """A regular expression with `{id}`, for the end of a path without the file's suffix."""
    format: MaskFormat
    """The mask columns that each file predicts, and the grey value of each."""

    def __post_init__(self) -> None:
        try:
            self.compiled().groupindex["id"]
        except (re.error, KeyError):
            raise UsageError(
                f"{self.pattern!r} is no regular expression with one {{id}}."
            ) from None

    def compiled(self) -> re.Pattern[str]:
        """Return the regular expression that matches the paths of these masks."""
        text = self.pattern.replace("{id}", "(?P<id>[^/]+)", 1).replace("{id}", "(?P=id)")
        return re.compile(f"/(?:{text}){PICTURE_SUFFIX}", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """The rules of a dataset's challenge: how predictions are read and scored.

    A builder declares it as `SCORING`. Only a dataset whose challenge has its own headers, folders
    or metrics needs one. If it holds a parser or a metric function of your own, `eyesets score`
    needs your package to be installed.

    Examples:
        >>> from eyesets.builder import Annotation, Cell, MaskFormat, Masks, Scoring, auc
        >>> risk = Annotation("glaucoma_label", (("Glaucoma Risk",),), Cell.number, is_risk=True)
        >>> SCORING = Scoring(
        ...     label=(risk,),
        ...     label_metrics={"auc": auc},
        ...     masks=(Masks("segmentation/{id}", MaskFormat(("disc_mask",))),),
        ... )
    """

    label: tuple[Annotation, ...]
    """The ways in which a sheet may predict a label, each with its headers and its parser.

    A label that is not named here is read under the usual headers, as for your own data.
    """
    label_metrics: Mapping[str, Metric]
    """The metrics of the labels in `label`, by the name under which each is reported.

    A metric takes an array of true class numbers and an array of predictions. It returns a float,
    which is NaN where the metric is undefined. If `label` is empty, these metrics apply to every
    label.
    """
    masks: tuple[Masks, ...] = ()
    """Where a submission keeps its mask files, and what their grey values mean.

    A mask that is not listed here is read from a folder that is named after it, such as `disc/`.
    """
    masks_can_be_absent: bool = False
    """Whether an eye can lack a structure. If so, each mask also gets the F1 of its detection."""
    normalised_fovea: bool = False
    """Whether the fovea's distance is measured as a share of the frame instead of in pixels.

    If so, x is divided by the photograph's width and y by its height.
    """
    submission: Submission | None = None
    """The file names and headers that `eyesets.submission` writes.

    By default it writes `labels.csv`, `foveas.csv` and a folder for each mask.
    """


def recorded(scoring: Scoring, columns: Schema) -> Challenge:
    """Return the rules in the form that a manifest stores, which cannot hold functions."""
    labels, names = {c.name: c for c in columns.labels}, {f: n for n, f in _METRICS.items()}
    is_usual = all(_is_read_as_usual(way, labels[way.name]) for way in scoring.label)
    return Challenge(
        needs_package=not (is_usual and all(f in names for f in scoring.label_metrics.values())),
        label=[(way.name, way.headers, way.is_risk) for way in scoring.label],
        label_metrics={title: names.get(f, "") for title, f in scoring.label_metrics.items()},
        masks=[(place.pattern, place.format) for place in scoring.masks],
        normalised_fovea=scoring.normalised_fovea,
        masks_can_be_absent=scoring.masks_can_be_absent,
        submission=scoring.submission,
    )


def restored(challenge: Challenge, columns: Schema) -> Scoring | None:
    """Return the rules that a manifest stores, or None if they need the dataset's package."""
    labels = {label.name: label for label in columns.labels}
    if challenge.needs_package or not set(challenge.label_metrics.values()) <= _METRICS.keys():
        return None
    ways = (way for way in challenge.label if way[0] in labels)
    return Scoring(
        label=tuple(usual_way(labels[name], headers, risk=risk) for name, headers, risk in ways),
        label_metrics={title: _METRICS[name] for title, name in challenge.label_metrics.items()},
        masks=tuple(Masks(*place) for place in challenge.masks),
        masks_can_be_absent=challenge.masks_can_be_absent,
        normalised_fovea=challenge.normalised_fovea,
        submission=challenge.submission,
    )


def usual_metrics(label: Column) -> dict[str, Metric]:
    if len(label.classes) == 2:
        return {"auc": auc}
    is_ranked = label.is_ordered and len(label.classes) > 2
    return {"accuracy": accuracy, "kappa": kappa} if is_ranked else {"accuracy": accuracy}


def _is_read_as_usual(way: Annotation, label: Column) -> bool:
    """Return whether a dataset's parser agrees with the default one on a few typical cells."""
    count, usual = len(way.headers), usual_way(label, way.headers, risk=way.is_risk)
    rows = np.eye(count) * 0.75 if count > 1 else np.arange(len(label.classes))[:, None]
    for row in (*rows, *([[0.25]] if way.is_risk and count == 1 else ())):
        cells = [Cell("", f"{value:g}", frozenset()) for value in row]
        try:
            if way.parse(*cells) != usual.parse(*cells):
                return False
        except Exception:  # A parser that expects other cells may raise anything.
            return False
    return True
