"""The error classes, and helpers for wording messages that name a file, a cause and a remedy."""

import errno
import json
import os
import re
import shlex
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from eyesets._text import listing, printable

_for_a_shell = False


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong with the data. `str(problem)` is the message for the user."""

    code: str
    """The kind of problem, such as `no-row`."""
    place: str
    """The file, folder or row that has the problem. It starts the message."""
    cause: str
    """The rest of the first sentence, as in "is an empty file."."""
    remedy: str
    """What to do. It names no case, so that cases with the same problem share one message."""
    ids: tuple[str, ...] = ()
    """The cases that have this problem, if it was found in cases."""

    def __str__(self) -> str:
        space = "" if self.cause.startswith((":", ",")) else " "
        text = f"{self.place}{space}{self.cause} {self.remedy}".lstrip(": ").rstrip()
        if len(self.ids) < 2:
            return text
        count = f"{len(self.ids):,} in all"
        return f"{text} Several cases have this problem, {count}: {listing(self.ids, 5)}."


class EyesetsError(Exception):
    """A problem with the data, the disk or the network.

    The message names the file, the cause and a remedy. Catching this class also catches
    `UsageError`. The command line prints the message and exits with the status 1.

    Attributes:
        problems: The problems that the message lists. Each has a `code`, a `place`, a `cause` and
            a `remedy`.
    """

    def __init__(self, message: str, problems: Sequence[Problem] = ()) -> None:
        super().__init__(message)
        self.problems = tuple(problems) or (Problem("other", "", message, ""),)


class UsageError(EyesetsError, ValueError):
    """A mistake in the call itself, such as an argument with a value that is not allowed.

    It is both an `EyesetsError` and a `ValueError`. The command line prints the message and exits
    with the status 2.
    """


def refusal(code: str, place: object, cause: str, remedy: str) -> EyesetsError:
    """Return the error that reports one `Problem`."""
    problem = Problem(code, str(place), cause, remedy)
    return EyesetsError(str(problem), [problem])


def raise_all(problems: Sequence[Problem], closing: str = "") -> None:
    """Raise one error that lists all the problems. Do nothing if there are none."""
    distinct = list(dict.fromkeys(problems))
    if not distinct:
        return
    lines = [str(distinct[0])]
    if len(distinct) > 1:
        lines = [f"{len(distinct)} problems:", *(f"- {problem}" for problem in distinct)]
    raise EyesetsError("\n".join([*lines, closing]).strip(), distinct)


@contextmanager
def advising(advice: str) -> Iterator[None]:
    """Put the advice before the message of an error inside this block."""
    try:
        yield
    except EyesetsError as error:
        error.args = (f"{advice}{error}",)
        raise


def one_per_cause(problems: Iterable[tuple[str, Problem]]) -> list[Problem]:
    """Group (id, problem) pairs, and return the first problem of each group with all its ids.

    A group has one code, one remedy and one type of file, so masks and photographs stay apart.
    """
    groups: dict[tuple[str, ...], tuple[Problem, dict[str, None]]] = {}
    for id, problem in problems:
        suffix = re.findall(r"\.\w+$", problem.place)
        key = problem.code, problem.remedy or problem.cause, *suffix
        groups.setdefault(key, (problem, {}))[1][id] = None
    return [replace(first, ids=tuple(ids)) for first, ids in groups.values()]


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def unwritable(
    place: str, error: OSError, or_else: str = "name another place", note: str = ""
) -> EyesetsError:
    """Return the error for a failed write. `or_else` is a second remedy, and `note` follows it."""
    remedy = "Check that you may write there and that no program has its files open"
    remedy = "Free some space" if is_disk_full(error) else remedy
    cause = os.strerror(error.errno) if error.errno and is_disk_full(error) else error.strerror
    remedy = f"{remedy}, or {or_else}.{note}"
    return refusal("unwritable", place, f"cannot be written ({cause or error}).", remedy)


@contextmanager
def using_temporary_files() -> Iterator[None]:
    """Name the temporary folder in a disk-full error, as the output may be on another disk."""
    try:
        yield
    except OSError as error:
        if not is_disk_full(error):
            raise
        place = f"A temporary file in {printable(tempfile.gettempdir())}"
        raise unwritable(place, error, "set TMPDIR to another folder") from error


def option(name: str, value: object = True) -> str:
    """Spell an option for a message: as a flag on the command line, else as a keyword argument.

    A `value` of `...` gives the name without a value. A list repeats the flag for each item.
    """
    if not _for_a_shell:
        return f"{name}=" if value is ... else f"{name}={_literal(value)}"
    if isinstance(value, list):
        return " ".join(option(name, item) for item in value)
    flag = f"--{name.replace('_', '-')}"
    return flag if value is True or value is ... else f"{flag} {shlex.quote(str(value))}"


def _literal(value: object) -> str:
    return repr(value) if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)


def is_for_a_shell() -> bool:
    return _for_a_shell


def spell_for_a_shell(is_on: bool) -> None:
    """Choose whether `option` spells options as command-line flags."""
    global _for_a_shell
    _for_a_shell = is_on
