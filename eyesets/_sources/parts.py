"""Reads an archive that was cut into numbered parts, such as `a.zip.001` and `a.zip.002`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from eyesets._sources.member import ARCHIVE_SUFFIX, Member, UnreadableError
from eyesets._sources.spans import Span
from eyesets._text import printable, with_and

_PART = re.compile(rf"(?P<whole>.*{ARCHIVE_SUFFIX})\.(?P<number>[0-9]{{2,3}})", re.IGNORECASE)
_NO_ARCHIVE = ("wrong-format", "web-page", "empty-file", "lfs-pointer")


def whole_name(name: str) -> str | None:
    """Return `a.zip` for a numbered part such as `a.zip.001`, and None for any other name."""
    match = _PART.fullmatch(name)
    return match["whole"] if match else None


@dataclass(frozen=True)
class Parts:
    """The parts of one archive, by their numbers."""

    members: dict[int, Member]

    @property
    def first(self) -> Member:
        return self.members[min(self.members)]

    def span(self) -> Span:
        numbers = range(min(*self.members, 1), max(self.members) + 1)
        if lacking := [self._name(number) for number in numbers if number not in self.members]:
            cause = f"is missing its {'parts' if lacking[1:] else 'part'} {with_and(lacking)}."
            remedy = "Put what is missing beside the other parts, or also name the zip that has it."
            raise UnreadableError("missing-part", cause, remedy)
        parts = [(self._name(number), self.members[number].content.span()) for number in numbers]
        return Span(sum(span.size for _, span in parts), _Joined(parts))

    def explained(self, error: UnreadableError) -> UnreadableError:
        """Return an error that names the part because of which the archive cannot be listed."""
        if error.code not in ("cut-off", *_NO_ARCHIVE):
            return error
        sizes = {number: member.size for number, member in sorted(self.members.items())}
        first, last, usual = min(sizes), max(sizes), max(sizes.values())
        if short := [self._name(n) for n, size in sizes.items() if size < usual and n != last]:
            cause = f"is cut off in {with_and(short)}: a whole part has {usual:,} bytes."
            return UnreadableError("damaged-part", cause, _download(short))
        if error.code == "cut-off":
            cause, beside, again = "ends early or is damaged.", last + 1, "the parts"
        elif first == 1:
            cause, beside, again = "does not start like an archive.", 0, self._name(first)
        else:
            return _damaged([self._name(first)])
        remedy = (
            f"If there is a part {self._name(beside)}, it is missing: put it beside the others. "
            f"Otherwise download {again} again."
        )
        return UnreadableError("cut-off", cause, remedy)

    def _name(self, number: int) -> str:
        whole, _, digits = self.first.location.name.rpartition(".")
        return printable(f"{whole}.{number:0{len(digits)}d}")


def gathered(members: Iterable[Member]) -> Iterator[Parts]:
    """Group parts into archives.

    A download may spread the parts over several zips. So parts of one name in different folders
    belong together, unless those folders repeat a number.
    """
    folders: dict[tuple[object, str], dict[int, Member]] = defaultdict(dict)
    for member in members:
        whole, _, number = member.location.name.rpartition(".")
        folders[member.location.folder, whole][int(number)] = member
    archives: dict[str, list[dict[int, Member]]] = defaultdict(list)
    for (_, whole), found in folders.items():
        if known := next((k for k in archives[whole] if k.keys().isdisjoint(found)), None):
            known.update(found)
        else:
            archives[whole].append(found)
    return (Parts(found) for same_name in archives.values() for found in same_name)


def damage_in(span: Span, offset: int, count: int) -> UnreadableError | None:
    """Return the error that names the parts with these bytes, or None if there are no parts."""
    if not isinstance(span.read_at, _Joined):
        return None
    names = [name for name, _ in span.read_at.pieces(span.start + offset, count)]
    return _damaged(names) if names else None


@dataclass(frozen=True)
class _Joined:
    parts: Sequence[tuple[str, Span]]

    def __call__(self, offset: int, count: int) -> bytes:
        found = []
        for name, piece in self.pieces(offset, count):
            try:
                found.append(piece.read())
            except UnreadableError as error:
                raise _damaged([name]) from error
        return b"".join(found)

    @property
    def is_on_disk(self) -> bool:
        return all(part.is_on_disk for _, part in self.parts)

    def pieces(self, offset: int, count: int) -> Iterator[tuple[str, Span]]:
        for name, part in self.parts:
            if offset < part.size and offset + count > 0:
                yield name, part.part(max(offset, 0), count + min(offset, 0))
            offset -= part.size


def _damaged(names: Sequence[str]) -> UnreadableError:
    cause = f"cannot be read, because the part {' or '.join(names)} is damaged."
    return UnreadableError("damaged-part", cause, _download(names))


def _download(names: Sequence[str]) -> str:
    return f"Download {with_and(names)} again."
