"""What one header says. It matches whole, once case, spacing, legend and unit are dropped."""

import re
from enum import IntEnum
from functools import cache, lru_cache

from eyesets._sheets.cells import plain, word

_CHANCE = r"prob(?:ability|abilities|a|s)?|risk|logits?"
_PREDICTED = rf"pred(?:icted|ictions?|ict|s)?|guess|output|score|hat|{_CHANCE}"
_TRUE = r"gt|groundtruth|true|truth|actual"
_UNIT = r"(?:px|pixels?|coord(?:inate)?s?|pos(?:ition)?|db|value|s)?"
# These name no class, so with a mark of prediction they can only mean the label.
_NEUTRAL = r"y|class|label|model|final|positive"
_CHANGES_THE_MEANING = re.compile(
    r"^\W*(?:(?:optic )?disc|od|cup|normali[sz]ed|relative|quality|mm)\W*$|%"
)
_OTHER_CLASS = re.compile(r"(?<![a-z])(?:non|not?|normal|neg|negative|healthy)(?![a-z])|class 0")


class Match(IntEnum):
    """How well a header fits. The lowest wins."""

    PUBLISHED_RISK = 0
    RISK = 1
    PREDICTED = 2
    PLAIN = 3
    BY_ITS_START = 4


@lru_cache(maxsize=4096)
def bare(header: str) -> str:
    name, *legend = re.split(r"(?<=.)(?:[(\[:]|\b[0-9] ?=)", plain(header), maxsplit=1)
    return word(header if legend and _CHANGES_THE_MEANING.search(legend[0]) else name)


@lru_cache(maxsize=4096)
def says_prediction(header: str) -> bool:
    return (
        re.search(r"pred(?![a-z])|predict|preds|prob(?![el])|risk\W*$|logit", plain(header))
        is not None
    )


def says_truth(header: str) -> bool:
    return re.search(rf"\b(?:{_TRUE}|target)\b", plain(header).replace("_", " ")) is not None


def match_truth(header: str, names: tuple[str, ...], *, by_start: bool) -> Match | None:
    if says_prediction(header) and word(header) not in map(word, names):
        return None
    if re.fullmatch(rf"(?:{_TRUE})?(?:{_any(names)}){_UNIT}(?:{_TRUE})?", bare(header)):
        return Match.PLAIN
    if by_start and len(start := word(names[0])) > 1 and bare(header).startswith(start):
        return Match.BY_ITS_START
    return None


def match_prediction(
    header: str, names: tuple[str, ...], *, alone: bool, risk: bool
) -> Match | None:
    """`alone` says that this one cell is the whole label, which a bare `pred` can then mean."""
    text, name = bare(header), f"(?:{_any(names)}){_UNIT}"
    if says_truth(header) or (risk and _OTHER_CLASS.search(plain(header))):
        return None
    if risk and text == word(names[0]):
        return Match.PUBLISHED_RISK
    if re.fullmatch(name, text) and not says_prediction(header):
        return None if risk else Match.PLAIN
    extra = f"(?:{_PREDICTED}|{_NEUTRAL})*" if alone else f"(?:{_PREDICTED}|class)*"
    is_marked = says_prediction(header) or re.search(_PREDICTED, text)
    if is_marked and re.fullmatch(f"{extra}(?:{name}){'?' if alone else ''}{extra}", text):
        return Match.RISK if risk and re.search(_CHANCE, text) else Match.PREDICTED
    return None


@cache
def _any(names: tuple[str, ...]) -> str:
    return "|".join(map(word, names))
