"""Turns path patterns such as `{split}/images/{id}_*.tif` into regular expressions."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from eyesets._columns.names import SLICE
from eyesets._errors import UsageError
from eyesets._schema.splits import SPLIT_WORDS
from eyesets._sheets.cells import side_of
from eyesets._sheets.fields import EYE
from eyesets._sources.member import Member

PLACEHOLDER = re.compile(r"\{([^\W\d]\w*)(?::([1-9][0-9]{0,2}))?\}|\*")
Patterns = str | Sequence[str]
_RETRIES = 4
_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")


def regex_of(pattern: str, literal: Callable[[str], str] = re.escape) -> str:
    """Return the pattern's regex. `*` and each field match as little as possible, and never `/`.

    `literal` returns the regex for the fixed text between them.

    A wildcard can stop at the first place where the text after it fits, because the next wildcard
    takes up the rest. So it is atomic, and never backtracks. Only a field that is repeated, and
    the wildcard before it, have to try every place.
    """
    if fault := fault_of(pattern):
        raise UsageError(f"The pattern {pattern!r} {fault}.")
    start, *runs = _runs(pattern, literal)
    return start.regex + "".join(run.regex if run.retries else f"(?>{run.regex})" for run in runs)


def fault_of(pattern: str) -> str | None:
    """Return why a text cannot be a pattern, as a clause, or None if it can."""
    if re.search("[{}]", PLACEHOLDER.sub("", pattern)):
        return "has a brace outside a field such as {id} or {child:2}"
    if odd := [name for name in fields_of(pattern) if not name.isidentifier()]:
        return f"has the field {{{min(odd)}}}. Use only ordinary letters, digits and _ in a field"
    if sum(run.retries and "/" not in run.text for run in _runs(pattern, str)[1:-1]) > _RETRIES:
        return "repeats too many fields of one name. Write * for some of the repeats"
    return None


@dataclass
class _Run:
    """A wildcard of any length, with all that follows it up to the next such wildcard."""

    regex: str
    text: str
    retries: bool


def _runs(pattern: str, literal: Callable[[str], str]) -> list[_Run]:
    start, *parts = PLACEHOLDER.split(pattern)
    runs, seen, names = [_Run(literal(start), start, True)], set[str](), parts[::3]
    for name, width, text in zip(names, parts[1::3], parts[2::3], strict=True):
        if name in seen:
            runs[-1].regex += f"(?P={name})"
        elif width:
            runs[-1].regex += f"(?P<{name}>[^/]{{{width}}})"
        else:
            runs.append(_Run(f"(?P<{name}>[^/]+?)" if name else "[^/]*?", "", False))
        if name and name not in seen and names.count(name) > 1:
            for run in runs[-1 if width else -2 :]:
                run.retries = True
        seen.update([name] if name else [])
        runs[-1].regex += literal(text)
        runs[-1].text += text
    runs[-1].retries = True
    return runs


def matches(pattern: str, paths: Mapping[Member, str], start: str) -> dict[Member, re.Match[str]]:
    """Return the files whose path ends in the pattern. `start` is the regex for the text before."""
    regex = re.compile(rf"{start}{regex_of(pattern)}\Z", re.IGNORECASE)
    return {member: match for member, path in paths.items() if (match := regex.search(path))}


def fields_of(pattern: str) -> set[str]:
    return {name for name, _ in PLACEHOLDER.findall(pattern) if name}


def shared_values(fields: Mapping[str, str], names: Iterable[str]) -> tuple[str, ...]:
    """Return the key by which files with these fields belong together."""
    values = (_spelled(name, fields[name]) for name in names)
    return tuple(SPLIT_WORDS.get(value, value) for value in values)


def _spelled(name: str, text: str) -> str:
    if name == SLICE and text.isdecimal():
        return str(int(text))
    return (name == EYE and side_of(text)) or text.lower()


def expanded(patterns: Patterns) -> Iterator[str]:
    """Yield one pattern for each choice in braces, as a shell does for `{train,test}/*.jpg`."""
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        if choice := _CHOICE.search(pattern):
            before, after = pattern[: choice.start()], pattern[choice.end() :]
            yield from expanded([before + text + after for text in choice[1].split(",")])
        else:
            yield pattern
