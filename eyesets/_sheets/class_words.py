"""Tells what the usual words in a label's cells say: healthy, a grade, or not known."""

import re
from collections.abc import Container

from eyesets._sheets.cells import plain

# In alphabetical order `glaucoma` would be 0 and `normal` 1, which inverts every risk score.
_HEALTHY = "normal|healthy|control|negative|neg|absent|false|none|no|n|-"
_NEGATION = re.compile(r"non[\W_]*(.*)|not?[\W_]+(.*)")
NO_ANSWER = re.compile(r"\?+|#[a-z0-9/]+[!?]")
_MAY_BE_UNKNOWN = re.compile(
    r"[^\w+-]+|--+|un(?:known|sure|clear|certain|labell?ed|readable)|missing|"
    r"(?:un|not?[\W_]*|non[\W_]*)grad.*"
)
SPEAKS_OF_GRADES = re.compile(
    r"(?<![a-z])(?:mild|moderate|sever|early|advanced|grad(?:e|ing)|stage|level)", re.IGNORECASE
)


def health(key: str, others: Container[str] = ()) -> int:
    """Return 0 for a word like `normal`, 1 for one like `non-AMD` or `GON-`, and 2 otherwise."""
    if re.fullmatch(_HEALTHY, key):
        return 0
    return 1 if _NEGATION.fullmatch(key) or (key[-1] == "-" and f"{key[:-1]}+" in others) else 2


def denies_health(key: str) -> bool:
    negated = _NEGATION.fullmatch(key)
    return bool(negated and re.fullmatch(_HEALTHY, negated[1] or negated[2] or ""))


def is_healthy(text: str) -> bool:
    return health(plain(text) or " ") < 2


def mentions_health(text: str) -> bool:
    """Return whether a text has a word such as `normal`, as `Normal eyes` does."""
    words = re.findall(r"[^\W\d_]{5,}", plain(text))
    return any(health(word) == 0 for word in words) and not denies_health(plain(text))


def may_be_unknown(text: str) -> bool:
    return bool(_MAY_BE_UNKNOWN.fullmatch(plain(text)) or NO_ANSWER.fullmatch(plain(text)))
