"""Finds a patient's details inside other text, such as a record number in a file's name."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import permutations

from eyesets._patients.details import DATE, Detail
from eyesets._sheets.cells import plain, value_key, without_accents

_SHORTEST = 4
_MOST_PARTS = 5
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "æ": "ae"})
_PART = re.compile(r"[0-9]+|[^\W\d_]+")


@lru_cache(maxsize=4096)
def _parts(text: str) -> tuple[str, ...]:
    """Return the numbers and words of a text, in lower case and without accents."""
    return tuple(_PART.findall(without_accents(text).casefold()))


def traces_of(value: object, detail: Detail = Detail.NAME) -> set[str]:
    """Return the forms in which a value may appear in a file's name, without any punctuation."""
    text = str(value)
    parts = _parts(text.removesuffix(" 00:00:00"))
    # A note such as "left" or "glaucoma" says nothing about a file with that word in its name.
    is_a_plain_word = detail is not Detail.NAME and len(parts) == 1 and parts[0].isalpha()
    forms = set() if is_a_plain_word else {"".join(parts), "".join(_parts(value_key(text)))}
    forms.update(part.lstrip("0") for part in parts if part.isdecimal() and len(part) > 4)
    for date in DATE.finditer(text):
        numbers = re.findall("(?:19|20)[0-9]{2}|[0-9]{1,2}", date[0])
        if len(numbers) == 3:
            forms.update(map("".join, permutations(number.zfill(2) for number in numbers)))
    return _long_enough(forms)


def words_in(name: str) -> set[str]:
    """Return the words of a name, since a file's name may have only the surname."""
    parts = (*_parts(name), *_parts(plain(name).translate(_SPELLED_OUT)))
    return _long_enough(part for part in parts if part.isalpha())


def _long_enough(forms: Iterable[str]) -> set[str]:
    """The length is in bytes, because a Chinese name has only two or three characters."""
    return {form for form in forms if len(form.encode()) >= _SHORTEST}


def contains(text: str, traces: Iterable[str]) -> bool:
    """Return whether any of a few traces is anywhere in the text."""
    squeezed = "".join(_parts(text))
    return any(trace in squeezed for trace in traces)


def runs_in(text: str) -> Iterator[str]:
    """Yield each run of whole numbers and words in the text, to look up among many traces."""
    parts = _parts(text)
    for start in range(len(parts)):
        yield parts[start].lstrip("0")
        for end in range(start + 1, min(start + _MOST_PARTS, len(parts)) + 1):
            yield "".join(parts[start:end])
