"""Finds a patient's details inside other text, such as a record number in a file's name."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import permutations

from eyesets._patients.details import DATE, MONTHS, Detail
from eyesets._sheets.cells import plain, value_key, without_accents

_SHORTEST = 4
_MOST_PARTS = 5
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "æ": "ae"})
_PART = re.compile(r"[0-9]+|[^\W\d_]+")
_DATE_PART = re.compile("|".join(["(?:19|20)[0-9]{2}", "[0-9]{1,2}", *MONTHS]))
_MONTH_NUMBERS = {month: str(number) for number, month in enumerate(MONTHS, 1)}


@lru_cache(maxsize=4096)
def _parts(text: str) -> tuple[str, ...]:
    """Return the numbers and words of a text, in lower case and without accents."""
    return tuple(_PART.findall(without_accents(text).casefold()))


@lru_cache(maxsize=4096)
def _dates(text: str) -> list[list[str]]:
    """Return the three numbers of each date in a text, so `4 June 1954` gives 04, 06 and 1954."""
    found = (_DATE_PART.findall(date[0].lower()) for date in DATE.finditer(text))
    return [[_MONTH_NUMBERS.get(p, p).zfill(2) for p in date] for date in found if len(date) == 3]


def traces_of(value: object, detail: Detail = Detail.NAME) -> set[str]:
    """Return the forms in which a value may appear in a file's name, without any punctuation."""
    text = str(value)
    parts = _parts(text.removesuffix(" 00:00:00"))
    # A note such as "left" or "glaucoma" says nothing about a file with that word in its name.
    is_a_plain_word = detail is not Detail.NAME and len(parts) == 1 and parts[0].isalpha()
    forms = set() if is_a_plain_word else {"".join(parts), "".join(_parts(value_key(text)))}
    forms.update(part.lstrip("0") for part in parts if part.isdecimal() and len(part) > 4)
    forms.update("".join(order) for date in _dates(text) for order in permutations(date))
    return _long_enough(forms)


def short_dates_in(text: str) -> set[str]:
    """Return each date without its century and in every order, such as `140654`."""
    dates = ([number[-2:] for number in date] for date in _dates(text))
    return {"".join(order) for date in dates for order in permutations(date)}


def words_in(name: str) -> set[str]:
    """Return each word of a name. Words that are too short alone come in pairs, as in `foxjoe`."""
    parts = (*_parts(name), *_parts(plain(name).translate(_SPELLED_OUT)))
    words = {part for part in parts if part.isalpha()}
    pairs = permutations(words - _long_enough(words), 2)
    return _long_enough([*words, *map("".join, pairs)])


def _long_enough(forms: Iterable[str]) -> set[str]:
    """The length is in bytes, because a Chinese name has only two or three characters."""
    return {form for form in forms if len(form.encode()) >= _SHORTEST}


def contains(text: str, traces: Iterable[str]) -> bool:
    """Return whether any of a few traces is anywhere in the text."""
    squeezed = " ".join(map("".join, (_parts(text), *_dates(text))))
    return any(trace in squeezed for trace in traces)


def runs_in(text: str) -> Iterator[str]:
    """Yield each run of whole numbers and words in the text, to look up among many traces."""
    parts = _parts(text)
    for start in range(len(parts)):
        yield parts[start].lstrip("0")
        for end in range(start + 1, min(start + _MOST_PARTS, len(parts)) + 1):
            yield "".join(parts[start:end])
