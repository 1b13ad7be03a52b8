"""Turns path patterns such as `{split}/images/{id}_*.tif` into regular expressions."""

import re

from eyesets._errors import UsageError

PLACEHOLDER = re.compile(r"\{([^\W\d]\w*)(?::([1-9][0-9]{0,2}))?\}|\*")


def regex_of(pattern: str) -> str:
    """Return the pattern's regex. `*` and each field match as little as possible, and never `/`."""
    parts, seen, end = [], set[str](), 0
    for match in PLACEHOLDER.finditer(pattern):
        name, width = match.groups()
        if name is None:
            part = "[^/]*?"
        elif name in seen:
            part = f"(?P={name})"
        else:
            part = f"(?P<{name}>[^/]{f'{{{width}}}' if width else '+?'})"
        parts += [re.escape(pattern[end : match.start()]), part]
        seen, end = seen | {name}, match.end()
    if re.search("[{}]", PLACEHOLDER.sub("", pattern)):
        raise UsageError(f"The pattern {pattern!r} has a brace outside a field such as {{id}}.")
    return "".join(parts) + re.escape(pattern[end:])


def fields_of(pattern: str) -> set[str]:
    return {name for name, _ in PLACEHOLDER.findall(pattern) if name}
