"""The error classes, and helpers for wording messages that name a file, a cause and a remedy."""

import errno
import json
import os
import re
import shlex
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from eyesets._text import listing, printable

_for_a_shell = False


class EyesetsError(Exception):
    """A problem with the data, the disk or the network.

    The message names the file, the cause and a remedy. Catching this class also catches
    `UsageError`. The command line prints the message and exits with the status 1.
    """


class UsageError(EyesetsError, ValueError):
    """A mistake in the call itself, such as an argument with a value that is not allowed.

    It is both an `EyesetsError` and a `ValueError`. The command line prints the message and exits
    with the status 2.
    """


def raise_all(problems: Sequence[str], closing: str = "") -> None:
    """Raise one error that lists all the problems. Do nothing if there are none."""
    distinct = list(dict.fromkeys(problems))
    if not distinct:
        return
    lines = distinct
    if len(distinct) > 1:
        lines = [f"{len(distinct)} problems:", *(f"- {problem}" for problem in distinct)]
    raise EyesetsError("\n".join([*lines, closing]).strip())


@contextmanager
def advising(advice: str) -> Iterator[None]:
    """Put the advice before the message of an error inside this block."""
    try:
        yield
    except EyesetsError as error:
        error.args = (f"{advice}{error}",)
        raise


def by_cause(problems: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Group (id, message) pairs by cause. Return the ids of each, under its first message."""
    first: dict[str, str] = {}
    ids: dict[str, dict[str, None]] = {}
    for id, message in problems:
        # Messages with the same cause differ only in folders, ids, numbers and quoted values.
        cause = re.sub(r"'[^']*'|\S*\d\S*|\W", "", message.rpartition("/")[2].replace(id, ""))
        ids.setdefault(first.setdefault(cause, message), {})[id] = None
    return {message: list(found) for message, found in ids.items()}


def one_per_cause(problems: Iterable[tuple[str, str]]) -> list[str]:
    """Return one message for each cause among (id, message) pairs, with the ids it affects."""
    return [
        f"{message} Several cases have this problem, {len(ids):,} in all: {listing(ids, 5)}."
        if len(ids) > 1
        else message
        for message, ids in by_cause(problems).items()
    ]


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def unwritable(place: str, error: OSError, or_else: str = "name another place") -> str:
    """Return the message for a failed write. `or_else` is offered as a second remedy."""
    remedy = "Check that you may write there and that no program has its files open"
    remedy = "Free some space" if is_disk_full(error) else remedy
    cause = os.strerror(error.errno) if error.errno and is_disk_full(error) else error.strerror
    return f"{place} cannot be written ({cause or error}). {remedy}, or {or_else}."


@contextmanager
def using_temporary_files() -> Iterator[None]:
    """Name the temporary folder in a disk-full error, as the output may be on another disk."""
    try:
        yield
    except OSError as error:
        if not is_disk_full(error):
            raise
        place = f"A temporary file in {printable(tempfile.gettempdir())}"
        raise EyesetsError(unwritable(place, error, "set TMPDIR to another folder")) from error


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


@contextmanager
def for_a_shell() -> Iterator[None]:
    """Make `option` spell options as command-line flags inside this block."""
    global _for_a_shell
    _for_a_shell = True
    try:
        yield
    finally:
        _for_a_shell = False
