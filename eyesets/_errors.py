"""The errors that reach users. Each message names the file, the cause and the remedy."""

from collections.abc import Sequence


class EyesetsError(Exception):
    """A problem with the data, the disk or the network."""


class UsageError(EyesetsError, ValueError):
    """A call that is wrong whatever the data holds."""


def raise_all(problems: Sequence[str], closing: str = "") -> None:
    """Raise one error that lists every problem, if there is any."""
    distinct = list(dict.fromkeys(problems))
    if not distinct:
        return
    lines = distinct
    if len(distinct) > 1:
        lines = [f"{len(distinct)} problems:", *(f"- {problem}" for problem in distinct)]
    raise EyesetsError("\n".join([*lines, closing]).strip())
