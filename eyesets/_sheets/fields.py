"""Finds the header that a text such as `{eye} DR grade` stands for, given a photograph's fields."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from itertools import product

from eyesets._errors import refusal
from eyesets._sheets.cells import SIDE_WORDS, side_of, word
from eyesets._sheets.headers import is_called
from eyesets._text import quoted

EYE = "eye"
SAYS_EYE = (EYE, "side", "laterality")
FIELD = re.compile(r"\{(\w+)\}")
_WORD = re.compile(r"(?:[A-Z]+(?![a-z])|[A-Z]?[a-z]+)(?:[ _-]?(?:eye|Eye|EYE)(?![a-z]))?")
_GLUED_SIDE = re.compile("^O[DS]|O[DS]$", re.IGNORECASE)
# The L of `mmol/L` and the Re of `Re-examined` are sides only if the other side has a header too.
_PLAINLY_A_SIDE = re.compile("(?i:left|right|od|os)|LE|RE|OI|Lt|Rt")


def header_with(
    template: str, fields: Mapping[str, str], headers: Collection[str], sheet: str = "The sheet"
) -> str | None:
    """Return the header that has these values in place of the fields, or None."""
    first, *parts = FIELD.split(template)
    choices = [[first]]
    for name, text in zip(map(str.lower, parts[::2]), parts[1::2], strict=True):
        value = fields.get(name, "")
        words = SIDE_WORDS.get(side_of(value) or "", ())
        choices += [[*words, *(f"{side} eye" for side in words)] or [value] * bool(value), [text]]
    found = _called(tuple(map("".join, product(*choices))), tuple(headers))
    if found[1:]:
        cause = f"has the columns {quoted(found[0])} and {quoted(found[1])}, and either could be "
        raise refusal("ambiguous-column", sheet, f"{cause}`{template}`.", "Rename or remove one.")
    return found[0] if found else None


@lru_cache(maxsize=4096)  # A builder asks again for every photograph.
def _called(names: tuple[str, ...], headers: tuple[str, ...]) -> list[str]:
    """Return the headers with one of the names. One with a legend counts only if no other does."""
    found = [header for header in headers if any(is_called(header, name) for name in names)]
    return [header for header in found if word(header) in map(word, names)] or found


def headers_of_eyes(template: str, headers: Collection[str]) -> dict[str, str]:
    """Return the header of each side that has one."""
    found = {side: header_with(template, {EYE: side}, headers) for side in SIDE_WORDS}
    return {side: header for side, header in found.items() if header}


def eye_in(header: str, headers: Collection[str]) -> tuple[str, str] | None:
    """Return the side that a header is about, and the header with `{eye}` in place of that side."""
    found = list(_sides_in(header))
    glued = _sides_in(header, _GLUED_SIDE)
    paired = (i for i in (*found, *glued) if len({*headers_of_eyes(i[1], headers).values()}) > 1)
    best = next(paired, None) or next((i for i in found if _PLAINLY_A_SIDE.match(i[0])), None)
    return best and (str(side_of(best[0])), best[1])


@lru_cache(maxsize=256)
def side_named(name: str) -> str:
    """Return the side in the name of a file or a worksheet, or "" if it has none or both."""
    sides = {side_of(text) for text, _ in _sides_in(name) if _PLAINLY_A_SIDE.match(text)}
    return side_of(name) or (str(sides.pop()) if len(sides) == 1 else "")


def _sides_in(header: str, words: re.Pattern[str] = _WORD) -> Iterator[tuple[str, str]]:
    for match in words.finditer(header):
        if side_of(match[0]):
            yield match[0], f"{header[: match.start()]}{{{EYE}}}{header[match.end() :]}"


def without_fields(template: str) -> str:
    """Return `IOP` for `{eye} IOP` or for `IOP ({eye})`."""
    return re.sub(r"[(\[]?\{\w+\}[)\]]?[ _.:-]*", "", template).strip(" _.-:")
