"""Names an option as its reader would type it: a flag in a shell, a keyword argument in Python."""

from collections.abc import Iterator
from contextlib import contextmanager

_for_a_shell = False


def option(name: str, value: object = True) -> str:
    """A `value` of `...` stands for one that the reader has to choose."""
    if not _for_a_shell:
        return f"{name}=" if value is ... else f"{name}={value!r}".replace("'", '"')
    flag = f"--{name.replace('_', '-')}"
    return flag if value is True or value is ... else f"{flag} {value}"


@contextmanager
def for_a_shell() -> Iterator[None]:
    global _for_a_shell
    _for_a_shell = True
    try:
        yield
    finally:
        _for_a_shell = False
