"""Turns path patterns such as `{split}/images/{id}_*.tif` into regular expressions."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from eyesets._errors import UsageError
from eyesets._schema.splits import SPLIT_WORDS

PLACEHOLDER = re.compile(r"\{([^\W\d]\w*)(?::([1-9][0-9]{0,2}))?\}|\*")
Patterns = str | Sequence[str]
_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")


def regex_of(pattern: str, literal: Callable[[str], str] = re.escape) -> str:
    """Return the pattern's regex. `*` and each field match as little as possible, and never `/`.

    `literal` returns the regex for the fixed text between them.
    """
    parts, seen, end = [], set[str](), 0
    for match in PLACEHOLDER.finditer(pattern):
        name, width = match.groups()
        if name is None:
            part = "[^/]*?"
        elif name in seen:
            part = f"(?P={name})"
        else:
            part = f"(?P<{name}>[^/]{f'{{{width}}}' if width else '+?'})"
        parts += [literal(pattern[end : match.start()]), part]
        seen, end = seen | {name}, match.end()
    if re.search("[{}]", PLACEHOLDER.sub("", pattern)):
        raise UsageError(f"The pattern {pattern!r} has a brace outside a field such as {{id}}.")
    return "".join(parts) + literal(pattern[end:])


def fields_of(pattern: str) -> set[str]:
    return {name for name, _ in PLACEHOLDER.findall(pattern) if name}


def shared_values(fields: Mapping[str, str], names: Iterable[str]) -> tuple[str, ...]:
    """Return the key by which files with these fields belong together."""
    values = (fields[name].lower() for name in names)
    return tuple(SPLIT_WORDS.get(value, value) for value in values)


def expanded(patterns: Patterns) -> Iterator[str]:
    """Yield one pattern for each choice in braces, as a shell does for `{train,test}/*.jpg`."""
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        if choice := _CHOICE.search(pattern):
            before, after = pattern[: choice.start()], pattern[choice.end() :]
            yield from expanded([before + text + after for text in choice[1].split(",")])
        else:
            yield pattern
