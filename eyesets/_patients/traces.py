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


@lru_cache(maxsize=4096)
def _parts(text: str) -> tuple[str, ...]:
    """Return the numbers and words of a text, in lower case and without accents."""
    return tuple(_PART.findall(without_accents(text).casefold()))


@lru_cache(maxsize=4096)
def _dates(text: str) -> list[list[str]]:
    """Return the three numbers of each date in a text, so `4 June 1954` gives 04, 06 and 1954."""
    months = {month: str(number) for number, month in enumerate(MONTHS, 1)}
    pattern = f"(?:19|20)[0-9]{{2}}|[0-9]{{1,2}}|{'|'.join(months)}"
    found = (re.findall(pattern, date[0].lower()) for date in DATE.finditer(text))
    return [[months.get(p, p).zfill(2) for p in parts] for parts in found if len(parts) == 3]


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


@lru_cache(maxsize=4096)
def faint_traces_of(text: str, detail: Detail) -> set[str]:
    """Return shorter forms, which could appear by chance in the path of another patient's file.

    They are each word of a name, two short words in either order, and a date without its century.
    """
    if detail is not Detail.NAME:
        return {"".join(n[-2:] for n in o) for date in _dates(text) for o in permutations(date)}
    parts = (*_parts(text), *_parts(plain(text).translate(_SPELLED_OUT)))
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
