"""Detects a column that holds the confidence in the predicted class instead of a risk.

A sheet may call either of them `probability` or `score`, but only a risk gives a correct AUC.
"""

from collections import defaultdict
from collections.abc import Collection
from itertools import chain
from statistics import mean

from eyesets._columns.column import Column
from eyesets._errors import refusal
from eyesets._score.labels import class_named
from eyesets._score.rules import Rules
from eyesets._score.stated import CONFIDENCE, RISK, stating
from eyesets._sheets.cells import value_key, word
from eyesets._sheets.class_words import is_healthy
from eyesets._sheets.format import header_key
from eyesets._sheets.headers import says_prediction
from eyesets._sheets.readings import Table
from eyesets._sheets.section import Reading
from eyesets._text import quoted

_ABOUT_HALF = 0.49
_NEARLY_ALL = 0.8


def check_it_is_no_confidence(
    rules: Rules, file: object, label: Column, header: str, readings: list[Reading], table: Table
) -> None:
    """Raise if the numbers under `header` could be the confidence in another column's class."""
    prefix = rules.columns.prefix(label)
    stated = map(header_key, rules.stated.headers(prefix + RISK))
    if RISK in word(header) or header_key(header) in stated:
        return
    names_class_1 = word(label.classes[1]) in word(header)
    for title, cells in table.columns.items():
        by_class = defaultdict(list)
        for reading in readings:
            if reading.fault is None and reading.id in cells:
                by_class[value_key(cells[reading.id])].append(reading.value)
        if title == header or not _are_classes(label, title, by_class):
            continue
        if _may_be_confidences(by_class.values(), names_class_1=names_class_1):
            as_confidence = f"pass {stating({label.name: title, prefix + CONFIDENCE: header})}"
            if any(key not in ("0", "1") and class_named(label, key) is None for key in by_class):
                names = " and ".join(map(quoted, label.classes))
                as_confidence = f"write its classes as {names}, and {as_confidence}"
            raise refusal(
                "confidence-or-risk",
                file,
                f": few or no values under {quoted(header)} are below a half, so they may be the "
                f"confidence in the class under {quoted(title)}.",
                f"If so, {as_confidence}. If they are the risk of {quoted(label.classes[1])}, pass "
                f"{stating({prefix + RISK: header})}.",
            )


def _are_classes(label: Column, title: str, keys: Collection[str]) -> bool:
    """Return whether a column with these distinct values could hold the predicted classes.

    A column with only one value counts only if that value is the negative class. For the positive
    class, the confidence and the risk are the same number.
    """
    negatives = ("0", value_key(label.classes[0]))
    has_negatives = any(key in negatives or is_healthy(key) for key in keys)
    return len(keys) <= 2 and (has_negatives or (len(keys) == 2 and says_prediction(title)))


def _may_be_confidences(by_class: Collection[list[float]], *, names_class_1: bool) -> bool:
    """Return whether the numbers, grouped by their predicted class, look like confidences.

    The risks of the two predicted classes do not overlap, because a threshold separated them.
    Confidences do overlap: with a threshold of t, they start at t for one class and at 1 - t for
    the other.
    """
    values, (lower, *higher) = list(chain(*by_class)), sorted(by_class, key=min)
    whole = 1 if max(values) <= 1 else 100
    high = mean(_ABOUT_HALF <= value / whole <= 1 for value in values)
    if not higher or max(lower) <= min(higher[0]):
        return high == 1 and not names_class_1
    return high >= _NEARLY_ALL and mean(map(min, by_class)) / whole >= _ABOUT_HALF
