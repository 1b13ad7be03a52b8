"""What a cell says, read as people write it. Where that is ambiguous, nothing is guessed."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from eyesets._sheets.grids import Number
from eyesets._text import quoted

T = TypeVar("T")

_NO_VALUE = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "none", "null"})
_PLAIN = re.compile(r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[-+]?[0-9]+)?")
_GROUPED = re.compile(
    r"[-+]?[1-9][0-9]{0,2}(?P<group>[.,' ])[0-9]{3}(?:(?P=group)[0-9]{3})*"
    r"(?P<decimals>(?!(?P=group))[.,][0-9]+)?"
)
_EITHER_WAY = re.compile(r"[-+]?[1-9][0-9]{0,2}(?P<mark>[.,])[0-9]{3}")
_BOUND = re.compile(r"(?P<before>[<>]=?|) ?(?P<number>-?[0-9]+(?:[.,][0-9]+)?) ?(?P<after>\+?)")


class CellError(ValueError):
    """Its text says what is wrong with the cells of one annotation."""


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    """Without full-width digits, odd spaces, or the guards that keep zeros in Excel."""
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2019", "'")
    return text.strip().lstrip("='").strip("\"' ").lower()


def word(text: str) -> str:
    return re.sub(r"[\W_]", "", plain(text))


def says_nothing(text: str) -> bool:
    return plain(text) in _NO_VALUE


def value_key(text: str) -> str:
    """Equal for spellings of one value, such as `No DR` and `no  dr`, or `1` and `1.0`."""
    text = " ".join(plain(text).split())
    if whole := re.fullmatch(r"0*(-?[0-9]+)(?:[.,]0{1,2})?", text):
        return whole[1]
    return text.removesuffix(" 00:00:00")  # A workbook's dates have a time of day.


def number_span(text: str) -> tuple[float, float] | None:
    """Return the least and the most that a text such as `61`, `90+` or `<1` can stand for."""
    match = _BOUND.fullmatch(plain(text).replace("≥", ">=").replace("≤", "<="))
    if not match or ("," in match["number"] and _EITHER_WAY.fullmatch(match["number"])):
        return None
    number = float(match["number"].replace(",", "."))
    return {
        "": (number, number),
        "+": (number, math.inf),
        ">=": (number, math.inf),
        ">": (math.nextafter(number, math.inf), math.inf),
        "<=": (-math.inf, number),
        "<": (-math.inf, math.nextafter(number, -math.inf)),
    }.get(match["before"] + match["after"])


def decimal_marks(texts: Iterable[str]) -> frozenset[str]:
    """The decimal marks that these cells use beyond doubt."""
    marks = set()
    for text in texts:
        if isinstance(text, Number) or _EITHER_WAY.fullmatch(text := plain(text)):
            continue
        if grouped := _GROUPED.fullmatch(text):
            marks |= set((grouped["decimals"] or "")[:1])
        elif _PLAIN.fullmatch(text):
            marks |= set(text) & {".", ","}
    return frozenset(marks)


@dataclass(frozen=True)
class Cell:
    header: str
    text: str
    marks: frozenset[str]
    """The decimal marks of the rest of its column."""

    def __str__(self) -> str:
        return self.in_words

    @property
    def in_words(self) -> str:
        return f"{quoted(self.header)} is {quoted(self.text) if self.text else 'empty'}"

    @property
    def is_empty(self) -> bool:
        return says_nothing(self.text)

    def number(self) -> float:
        text = plain(self.text)
        if not isinstance(self.text, Number) and (grouped := _GROUPED.fullmatch(text)):
            either_way = _EITHER_WAY.fullmatch(text)
            if not either_way or self._groups_thousands(either_way["mark"]):
                text = text.replace(grouped["group"], "")
        value = float(text.replace(",", ".")) if _PLAIN.fullmatch(text) else math.nan
        if not math.isfinite(value) or abs(value) > 1e30:
            raise CellError(f"{self.in_words}, which is not a number")
        return value

    def choice(self, meanings: Mapping[str, T]) -> T:
        """The meaning of a code or a word, such as `1`, `1.0` or `Zeiss`."""
        text = plain(self.text)
        if _PLAIN.fullmatch(text):
            text = repr(float(text.replace(",", ".")) + 0.0).removesuffix(".0")
        else:
            text = word(text) if re.search(r"[^\W\d_]", text) else ""
        if text not in meanings:
            raise CellError(f"{self.in_words}, which is none of {', '.join(meanings)}")
        return meanings[text]

    def _groups_thousands(self, mark: str) -> bool:
        if self.marks == {mark} or (mark == "." and "," not in self.marks):
            return False
        if mark == "," and self.marks == {"."}:
            return True
        raise CellError(f"{self.in_words}, where '{mark}' could mark decimals or thousands")


def point(x: Cell, y: Cell) -> tuple[float, float]:
    return x.number(), y.number()
