"""Reads numbers, codes and words from cells. An ambiguous cell is an error, and is not guessed."""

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
SIDE_WORDS = {"L": ("l", "left", "le", "lt", "os", "oi"), "R": ("r", "right", "re", "rt", "od")}
_SIDES = {word: side for side, words in SIDE_WORDS.items() for word in words}
NO_SIDE = "which is no usual word for an eye: L, left, LE, Lt, OS or OI, and R, right, RE, Rt or OD"
# `plain` has already turned the full-width and small forms into the first two.
_BETWEEN_ITEMS = re.compile("[,;\u3001\u060c\u061b\u055d\u07f8\u1363\u1364\u1802\u1808\u2e41]")
_MAYBE_BETWEEN_ITEMS = re.compile(r"[\r\n\t|/+&]")
_PLAIN = re.compile(r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[-+]?[0-9]+)?")
_GROUPED = re.compile(
    r"[-+]?[1-9][0-9]{0,2}(?P<group>[.,' ])[0-9]{3}(?:(?P=group)[0-9]{3})*"
    r"(?P<decimals>(?!(?P=group))[.,][0-9]+)?"
)
_EITHER_WAY = re.compile(r"[-+]?[1-9][0-9]{0,2}(?P<mark>[.,])[0-9]{3}")
_IDLE_IN_A_CODE = re.compile(r"#|(?<![0-9])[-_.,^/]|[-_.,^/](?![0-9])|(?<![0-9.,])0+(?=[0-9])")
_BOUND = re.compile(r"(?P<before>[<>]=?|) ?(?P<number>-?[0-9]+(?:[.,][0-9]+)?) ?(?P<after>\+?)")


class CellError(ValueError):
    """A cell cannot be read as the value that is wanted.

    `Cell.number` and `Cell.choice` raise it, and so may a `parse` function given to `row.read`.
    Write the message as a clause without a full stop, because it becomes part of a longer one.

    Examples:
        >>> from eyesets.builder import Cell, CellError
        >>> cell = Cell("Age", "-3", frozenset())
        >>> print(CellError(f"{cell.in_words}, which is below 0"))
        'Age' is '-3', which is below 0
    """

    place = ""


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    """Return the text in lower case, with ordinary digits and spaces.

    The guards that keep leading zeros in Excel, as in `'007` and `="007"`, are removed.
    """
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2019", "'")
    return text.strip().lstrip("='").strip("\"' ").lower()


def without_accents(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


@lru_cache(maxsize=4096)
def word(text: str) -> str:
    """Return only the letters and digits of the text, in lower case."""
    return re.sub(r"[\W_]", "", plain(text))


def side_of(text: str) -> str | None:
    """Return `L` or `R` for a word such as `OS` or `right eye`, and None for any other text."""
    return _SIDES.get(word(text).removesuffix("eye"))


def item_key(text: str) -> str:
    """Return a key for an item of a list, without the brackets, quotes or full stop around it."""
    return value_key(plain(text).strip("[]{}'\" .\u3002"))


def says_nothing(text: str) -> bool:
    return plain(text) in _NO_VALUE


def value_key(text: str) -> str:
    """Return a key that spellings of one value share: `No DR` and `no  dr`, or `1` and `1.0`."""
    text = " ".join(plain(text).split())
    if whole := re.fullmatch(r"0*(-?[0-9]+)(?:[.,]0{1,2})?", text):
        return whole[1]
    return text.removesuffix(" 00:00:00")  # A workbook's dates have a time of day.


def patient_key(text: str) -> str:
    """Return a key that the spellings of one patient share: `1000` and `01000.0`, `p7` and `P-07`.

    A mark between two digits stays unless it marks thousands: `1-23` and `12-3` are two patients.
    """
    text = "".join(without_accents(plain(text)).split())
    text = value_key(
        text.replace(match["group"], "") if (match := _GROUPED.fullmatch(text)) else text
    )
    return _IDLE_IN_A_CODE.sub("", text) or text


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
    """Return the decimal marks that the cells clearly use. A cell such as `1,234` shows none."""
    marks = set()
    for text in {text for text in texts if not isinstance(text, Number)}:
        if _EITHER_WAY.fullmatch(text := plain(text)):
            continue
        if grouped := _GROUPED.fullmatch(text):
            marks |= set((grouped["decimals"] or "")[:1])
        elif _PLAIN.fullmatch(text):
            marks |= set(text) & {".", ","}
    return frozenset(marks)


@dataclass(frozen=True)
class Cell:
    """One cell of a sheet, with methods that read it as a number or as a code.

    A builder gets cells from `Files.row`, and as the arguments of a `parse` function.

    Examples:
        >>> from eyesets.builder import Cell
        >>> Cell("IOP", "17,5", frozenset()).number()
        17.5
        >>> Cell("Camera", "Zeiss", frozenset()).choice({"zeiss": 0, "canon": 1})
        0
        >>> Cell("Findings", "Cataract; suspected glaucoma", frozenset()).contains("glaucoma")
        0
        >>> Cell("IOP", "N/A", frozenset()).is_empty
        True
    """

    header: str
    """The header of the cell's column."""
    text: str
    """The cell's content as text."""
    marks: frozenset[str]
    """The decimal marks, `.` or `,`, that nearby cells use. They decide how `1,234` is read."""

    def __str__(self) -> str:
        return self.in_words

    @property
    def in_words(self) -> str:
        """The cell's header and text for a message, as in `'Age' is '61'`."""
        return f"{quoted(self.header)} is {quoted(self.text) if self.text else 'empty'}"

    @property
    def is_empty(self) -> bool:
        """Whether the cell is blank, or holds `-`, `NA`, `N/A`, `#N/A`, `NaN`, `None` or `null`."""
        return says_nothing(self.text)

    def number(self) -> float:
        """Return the cell as a number. Decimal commas and thousands separators are understood.

        Raises:
            CellError: The cell is not a finite number, or is ambiguous, as `1,234` can be.
        """
        text = plain(self.text)
        if not isinstance(self.text, Number) and (grouped := _GROUPED.fullmatch(text)):
            either_way = _EITHER_WAY.fullmatch(text)
            if not either_way or self._groups_thousands(either_way["mark"]):
                text = text.replace(grouped["group"], "")
        value = float(text.replace(",", ".")) if _PLAIN.fullmatch(text) else math.nan
        if not math.isfinite(value) or abs(value) > 1e30:
            raise self._error("which is not a number")
        return value

    def choice(self, meanings: Mapping[str, T]) -> T:
        """Return the value that the cell's code or word stands for.

        Args:
            meanings: The value for each code or word. Write a word in lower case with only
                its letters and digits: `"nodr"` matches the cell `No DR`. Write a number in its
                shortest form: `"1"` matches the cells `1`, `01` and `1.0`.

        Raises:
            CellError: The cell matches no key of `meanings`.
        """
        text = plain(self.text)
        if _PLAIN.fullmatch(text):
            text = repr(float(text.replace(",", ".")) + 0.0).removesuffix(".0")
        else:
            text = word(text) if re.search(r"[^\W\d_]", text) else ""
        if text not in meanings:
            raise self._error(f"but it must be one of {', '.join(meanings)}")
        return meanings[text]

    def eye(self) -> str | None:
        """Return `L` or `R` for a word such as `left` or `OD`, or None if the cell is empty.

        Raises:
            CellError: The cell holds any other word.
        """
        if not (side_of(self.text) or self.is_empty):
            raise self._error(NO_SIDE)
        return side_of(self.text)

    @property
    def items(self) -> list[str]:
        """The items of a list, in lower case. Commas or semicolons of any script separate them."""
        return list(filter(None, map(item_key, _BETWEEN_ITEMS.split(plain(self.text)))))

    def contains(self, *items: str) -> int | None:
        """Return 1 if the cell's list has one of the items, 0 if not, and None if it is empty.

        Args:
            *items: Whole items. So `glaucoma` does not match `suspected glaucoma`.

        Raises:
            CellError: An item is there, but between marks such as `/` that may not separate items.
        """
        wanted = set(map(item_key, items))
        if wanted.intersection(self.items):
            return 1
        parts = _MAYBE_BETWEEN_ITEMS.split(_BETWEEN_ITEMS.sub("|", plain(self.text)))
        if wanted.intersection(map(item_key, parts)):
            raise self._error("whose items are not separated by commas or semicolons")
        return None if self.is_empty and plain(self.text) != "none" else 0

    def _groups_thousands(self, mark: str) -> bool:
        if self.marks == {mark} or (mark == "." and "," not in self.marks):
            return False
        if mark == "," and self.marks == {"."}:
            return True
        raise self._error(f"where '{mark}' could mark decimals or thousands")

    def _error(self, fault: str) -> CellError:
        return CellError(f"{self.in_words}, {fault}")


def point(x: Cell, y: Cell) -> tuple[float, float]:
    return x.number(), y.number()
