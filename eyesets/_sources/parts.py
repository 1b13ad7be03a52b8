"""Joins archives that come in numbered parts, such as `.tar.gz.00` and `.tar.gz.01`."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from eyesets._sources.location import ARCHIVE_SUFFIX
from eyesets._sources.member import Entry, UnreadableError
from eyesets._sources.spans import Span, joined
from eyesets._sources.tars import is_tar
from eyesets._text import printable

_PART = re.compile(rf"(?P<whole>.*{ARCHIVE_SUFFIX})\.(?P<number>[0-9]{{2,3}})", re.IGNORECASE)


def whole_name(name: str) -> str | None:
    """The name of the archive that this file is a part of."""
    match = _PART.fullmatch(name)
    return match["whole"] if match else None


class Parts:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self._entries = {int(entry.name.rpartition(".")[2]): entry for entry in entries}

    def span(self) -> Span:
        first, last = min(self._entries), max(self._entries)
        for number in range(min(first, 1), last):
            if number not in self._entries:
                raise UnreadableError(self._lacks(number))
        span = joined([self._entries[number].content.span() for number in range(first, last + 1)])
        head = span.read(0, 512)
        if first == 1 and not (is_tar(head) or head.startswith(b"PK")):
            raise UnreadableError(self._lacks(0))
        return span

    def cut_off(self) -> str:
        following = self._name(max(self._entries) + 1)
        return (
            f"ends early or is damaged. If there is a part {following}, it is missing: put it "
            "beside the others. Otherwise download the parts again."
        )

    def _lacks(self, number: int) -> str:
        return f"is missing its part {self._name(number)}. Put that file beside the others."

    def _name(self, number: int) -> str:
        whole, _, digits = PurePosixPath(next(iter(self._entries.values())).name).name.rpartition(
            "."
        )
        return printable(f"{whole}.{number:0{len(digits)}d}")
