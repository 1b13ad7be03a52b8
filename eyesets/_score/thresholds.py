"""`--threshold` and `--at-specificity`, which say from which risk a case counts as positive."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from eyesets._arguments import finite_numbers, named_values
from eyesets._columns.column import Column
from eyesets._errors import UsageError, option, refusal
from eyesets._score.bootstrap import Values, value_of
from eyesets._score.metrics import threshold_at
from eyesets._text import quoted

Thresholds = float | str | Sequence[float | str] | Mapping[str, float] | None


@dataclass(frozen=True)
class OperatingPoint:
    """The threshold that the user gave, or the specificity from which to find one."""

    threshold: float | Mapping[str, float] | None = None
    """One threshold for all labels, or a threshold for each label by name."""
    at_specificity: float | None = None

    def __post_init__(self) -> None:
        if None not in (self.threshold, self.at_specificity):
            both = f"{option('threshold', ...)} or {option('at_specificity', ...)}"
            raise UsageError(f"Pass {both}, but not both.")
        each = self.threshold.values() if isinstance(self.threshold, Mapping) else [self.threshold]
        for name, value in [
            ("at_specificity", self.at_specificity),
            *(("threshold", t) for t in each),
        ]:
            if value is not None and len(finite_numbers(value) or ()) != 1:
                raise UsageError(f"{option(name, ...)} takes a number, not {value!r}.")
        if self.at_specificity is not None and not 0 < float(self.at_specificity) <= 1:
            raise UsageError(
                f"A specificity is a fraction above 0 and up to 1, not {self.at_specificity}. "
                f"For 90%, pass {option('at_specificity', 0.9)}."
            )

    @property
    def is_asked_for(self) -> bool:
        return (self.threshold, self.at_specificity) != (None, None)


def one_or_each(threshold: Thresholds, noun: str) -> Any:
    """Return a single threshold as it is, and thresholds given as NAME=T as a dict by name.

    `noun` tells error messages what a NAME stands for: a label or a model.
    """
    if isinstance(threshold, list | tuple) and len(threshold) < 2:
        threshold = next(iter(threshold), None)
    if not isinstance(threshold, Mapping | list | tuple) and "=" not in str(threshold):
        return threshold
    pairs = named_values("threshold", threshold, f"one number, or NAME=T for each {noun}")
    if len(dict(pairs)) < len(pairs):
        raise UsageError(f"{option('threshold', ...)} names a {noun} twice. Keep one.")
    return dict(pairs)


def threshold_for(
    label: Column, point: OperatingPoint, truth: Values, risk: Values
) -> float | None:
    """Return the label's threshold, as given or as found for the specificity, or else None."""
    if point.at_specificity is None:
        given = point.threshold
        threshold = given.get(label.name) if isinstance(given, Mapping) else given
        return None if threshold is None else float(threshold)
    if truth.all():
        cause = f"No scored case has {quoted(label.classes[0])} as its `{label.name}`"
        remedy = f"Score other cases, or pass {option('threshold', ...)}."
        raise refusal("no-metric", "", f"{cause}, so there is no specificity.", remedy)
    return value_of(partial(threshold_at, wanted=float(point.at_specificity)), np.c_[truth, risk])
