"""The options that say from which risk a case counts as positive."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from eyesets._arguments import finite_numbers, named_values
from eyesets._columns.names import subject_of
from eyesets._errors import UsageError, option
from eyesets._score.bootstrap import Statistic
from eyesets._score.metrics import threshold_for_sensitivity, threshold_for_specificity

Thresholds = float | str | Sequence[float | str] | Mapping[str, float] | None


@dataclass(frozen=True)
class OperatingPoint:
    """The threshold that the user gave, or the rate for which to find one."""

    threshold: float | Mapping[str, float] | None = None
    """One threshold for all labels, or a threshold for each label by name."""
    at_specificity: float | None = None
    at_sensitivity: float | None = None
    threshold_from: str | None = None
    """The split on which the threshold is found, if that is not the scored one."""
    found: Mapping[str, float] | None = None
    """Each label's threshold, once it has been found on that split."""

    def __post_init__(self) -> None:
        ways = [n for n in ("threshold", "at_specificity", "at_sensitivity") if self._has(n)]
        if self._has("threshold") and self._has("threshold_from"):
            ways.append("threshold_from")
        if ways[1:]:
            raise UsageError(
                f"Pass {option(ways[0], ...)} or {option(ways[1], ...)}, but not both."
            )
        if self._has("threshold_from") and not ways:
            raise UsageError(
                f"{option('threshold_from', ...)} says only where to choose the threshold. To say "
                f"how, pass {option('at_sensitivity', ...)} or {option('at_specificity', ...)} too."
            )
        for name, given in ((name, getattr(self, name)) for name in ways):
            is_by_label = name == "threshold" and isinstance(given, Mapping)
            for value in given.values() if is_by_label else [given]:
                if len(finite_numbers(value) or ()) != 1:
                    raise UsageError(f"{option(name, ...)} takes a number, not {value!r}.")
        if self.rate and not 0 < self.wanted <= 1:
            raise UsageError(
                f"A {self.rate} is a fraction above 0 and up to 1, not {self.wanted:g}. "
                f"For 90%, pass {option(f'at_{self.rate}', 0.9)}."
            )

    @property
    def rate(self) -> str:
        """The rate for which a threshold is found, or an empty text."""
        return next((r for r in ("specificity", "sensitivity") if self._has(f"at_{r}")), "")

    @property
    def wanted(self) -> float:
        return float(getattr(self, f"at_{self.rate}"))

    @property
    def is_asked_for(self) -> bool:
        return self._has("threshold") or bool(self.rate)

    @property
    def find(self) -> Statistic | None:
        """Finds the threshold from the truth and the risks, unless it is known already."""
        if not self.rate or self.found is not None:
            return None
        is_sensitivity = self.rate == "sensitivity"
        find = threshold_for_sensitivity if is_sensitivity else threshold_for_specificity
        return partial(find, wanted=self.wanted)

    def known(self, label: str) -> float | None:
        given = self.threshold if self.found is None else self.found
        if isinstance(given, Mapping):
            given = given.get(label, given.get(subject_of(label)))
        return None if given is None else float(given)

    def how_it_is_found(self) -> str:
        end = "highest" if self.rate == "sensitivity" else "lowest"
        rule = (
            f"The threshold is chosen on {self.threshold_from or 'this split'} for a {self.rate} "
            f"of {self.wanted:g}, as the {end} risk that reaches it."
        )
        if self.threshold_from:
            return f"{rule} The intervals keep it fixed."
        return f"{rule} Each resample finds its own, so the {self.rate} hardly varies."

    def _has(self, name: str) -> bool:
        return getattr(self, name) is not None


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
