"""Lists the files of all sources in one flat list, including those in nested archives."""

import atexit
import os
import re
import stat
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from os.path import abspath
from pathlib import Path
from typing import Self
from uuid import UUID, uuid4

from eyesets._arguments import user_path
from eyesets._errors import EyesetsError, Problem, raise_all
from eyesets._limits import ARCHIVE_DEPTH, MB, MEMBERS, PICTURE_BYTES
from eyesets._sources.archives import TOO_MANY, ends_a_split_zip, is_tar, tar_entries, zip_entries
from eyesets._sources.inflate import Checkpoints
from eyesets._sources.kinds import PHOTOGRAPH_ENDING, PICTURE_SUFFIX, SHEET_SUFFIX, mismatch
from eyesets._sources.member import (
    Content,
    Entry,
    Location,
    Member,
    UnreadableError,
    inaccessible,
    is_archive,
    is_junk,
)
from eyesets._sources.parts import Parts, gathered, whole_name
from eyesets._sources.spans import HEAD_BYTES, Span, Spool, file_span
from eyesets._text import listing, printable

# A tar has no index, so listing it means reading all of it. A tar that may be unrelated is given
# up after this many files or bytes without a needed file.
_GLIMPSE_FILES, _GLIMPSE_BYTES = 2000, 256 * MB
_FIRST_FILES = 5
OnError = Callable[[str, OSError], None]
"""Is called for each folder that cannot be listed, with its relative path and the error."""


@dataclass(frozen=True)
class Interest:
    """Tells `Sources` which files the caller cares about."""

    reads: Callable[[str], bool]
    """Whether the caller may read the file with this key.

    Only such files are kept from a compressed tar.
    """
    knows: Callable[[str], bool]
    """Whether the caller recognises this key. Any other source file is opened as an archive."""
    needs: Callable[[Location], bool] = lambda _: True
    """Whether the caller needs this file or folder, so that failing to open it is an error."""


EVERYTHING = Interest(
    reads=lambda _: True,
    knows=lambda key: bool(re.search(f"{PICTURE_SUFFIX}|{SHEET_SUFFIX}", key.removesuffix(".gz"))),
    needs=lambda _: False,
)


class Sources:
    """Lists the members of some folders, archives and single files, and never writes to them."""

    def __init__(
        self, paths: Sequence[Path], interest: Interest, spool_near: Path | None = None
    ) -> None:
        self.members: list[Member] = []
        self.unopened: dict[Location, Problem] = {}
        """The problem of each archive or folder that was not needed and could not be listed."""
        self.unopened_parts: list[Problem] = []
        """Those problems of `unopened` whose archive is in numbered parts."""
        self.guessed: dict[Location, str] = {}
        """For each zip whose file names have no stated encoding, the encoding that was guessed."""
        self._interest = interest
        self._spool = Spool(spool_near)
        self._checkpoints = Checkpoints()
        self._problems: list[Problem] = []
        self._part_depths: dict[Member, int] = {}
        self._needed: set[Location] = set()
        try:
            named = source_files(paths)
            self.names = printable(listing(path.name for path in named))
            for path, files in named.items():
                self._add_source(path, files)
            self._join_parts()
            raise_all(self._problems)
        except BaseException:
            self._spool.close()
            raise
        self.members.sort(key=lambda member: (member.location.source, member.location.path))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._spool.close()

    def _add_source(self, path: Path, files: list[Path]) -> None:
        source = Location.of_source(path)

        def cannot_list(folder: str, error: OSError) -> None:
            self._fail(source.below(folder) if folder else source, inaccessible(error))

        try:
            if files == [path] and path.is_dir():
                self._add_entries(source, folder_entries(path, cannot_list), depth=0)
                return
            entries = [Entry(f.name, file_span(str(f), f.stat())) for f in files]
        except OSError as error:
            cannot_list("", error)
            return
        except UnreadableError as error:
            self._fail(source, error)
            return
        if files != [path]:
            for name, content in entries:
                self._add_member(source.beside(name), content, depth=0)
        elif is_junk(path.name):
            return
        elif is_archive(path.name) or not self._interest.knows(source.key):
            self._add_archive(source, entries[0].content.span, 1)
        else:
            self.members.append(Member(source, entries[0].content))

    def _add_entries(self, place: Location, entries: Iterable[Entry], depth: int) -> None:
        archives: list[Entry] = []
        for count, entry in enumerate(entries, len(self.members) + 1):
            if count > MEMBERS:
                raise UnreadableError(*TOO_MANY)
            if is_junk(entry.name):
                continue
            if is_archive(entry.name) and not whole_name(entry.name):
                archives.append(entry)
            else:
                self._add_member(place.below(entry.name), entry.content, depth)
        for entry in archives:
            self._add_archive(place.below(entry.name), entry.content.span, depth + 1)

    def _add_member(self, place: Location, content: Content, depth: int) -> None:
        self.members.append(member := Member(place, content))
        if whole_name(place.name):
            self._part_depths[member] = depth

    def _join_parts(self) -> None:
        """Replace numbered parts by their archive's files. Any source may hold some of them."""
        while found := [member for member in self.members if member in self._part_depths]:
            self.members = [member for member in self.members if member not in self._part_depths]
            for parts in gathered(found):
                first = parts.first.location
                place = first.beside(str(whole_name(first.name)))
                if any(part.location.is_named for part in parts.members.values()):
                    self._needed.add(place)
                self._add_archive(place, parts.span, self._part_depths[parts.first] + 1, parts)
                self.unopened_parts += [self.unopened[place]] if place in self.unopened else []

    def _add_archive(
        self, place: Location, get: Callable[[], Span], depth: int, parts: Parts | None = None
    ) -> None:
        before = len(self.members)
        try:
            if depth > ARCHIVE_DEPTH:
                cause = f"is nested more than {ARCHIVE_DEPTH} archives deep, which is the limit."
                remedy = "Unpack the outer archives, and name the unpacked folder instead."
                raise UnreadableError("nested-too-deep", cause, remedy)
            self._add_entries(place, self._list(place, get()), depth)
        except OSError as error:
            fault = inaccessible(error)
        except UnreadableError as error:
            fault = parts.explained(error) if parts else error
        except EyesetsError as error:
            (problem,) = error.problems
            cause = f"cannot be unpacked: {replace(problem, remedy='')}"
            fault = UnreadableError(problem.code, cause, problem.remedy)
        else:
            if depth == 1 or parts:
                find = partial(_find_again, uuid4(), place, get, self._spool.folder)
                seen = Counter[str]()
                for member in (m for m in self.members[before:] if not m.content.is_on_disk):
                    seen[path := member.location.path] += 1
                    member.find_again, member.occurrence = find, seen[path]
            return
        del self.members[before:]
        self._fail(place, fault)

    def _fail(self, place: Location, fault: UnreadableError) -> None:
        if self._must_open(place):
            self._problems += fault.at(place).problems
        else:
            (self.unopened[place],) = fault.at(place).problems

    def _must_open(self, place: Location) -> bool:
        return place.is_named or place in self._needed or self._interest.needs(place)

    def _list(self, place: Location, span: Span) -> Iterable[Entry]:
        def wanted(name: str, size: int) -> bool:
            return not is_junk(name) and (
                is_archive(name)
                or (size <= PICTURE_BYTES and self._interest.reads(place.below(name).key))
            )

        head = span.read(0, HEAD_BYTES)
        if is_tar(head):
            entries = tar_entries(span, self._spool, wanted)
            return entries if self._must_open(place) else self._while_promising(place, entries)
        if re.search(r"\.z[0-9]{2}$", place.key) or ends_a_split_zip(span):
            raise UnreadableError(
                "split-zip",
                "is one part of a split zip (.z01, .z02, ..., .zip).",
                "Put the parts in one folder, unpack the .zip with 7-Zip or join them with "
                "`zip -s 0 NAME.zip --out whole.zip`, and name the result.",
            )
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08", b"PK00")):
            on_guess = partial(self.guessed.__setitem__, place)
            return zip_entries(span, self._spool, self._checkpoints, wanted, on_guess)
        raise mismatch(head, "a zip or tar archive")

    def _while_promising(self, place: Location, entries: Iterator[Entry]) -> Iterator[Entry]:
        """Yield a tar's entries, but give up if no needed file is near its start."""
        size = 0
        for count, entry in enumerate(entries):
            if self._interest.needs(place.below(entry.name)):
                yield entry
                yield from entries
                return
            size += entry.content.size
            if count > _GLIMPSE_FILES or size > _GLIMPSE_BYTES:
                raise UnreadableError(
                    "large-tar",
                    "is a large tar that may hold only other files, so it was not read to its end.",
                    "To have all of it searched, name it as a source.",
                )
            yield entry


_REOPENING = threading.RLock()  # Joining an archive's parts reopens the archives that hold them.
_reopened: dict[UUID, dict[tuple[str, int], Member]] = {}


def _find_again(
    archive: UUID, place: Location, get: Callable[[], Span], spool_near: Path, path: str, nth: int
) -> Content | None:
    """Return an unpickled member's content. Each process opens the outermost archive once."""
    with _REOPENING:
        if archive not in _reopened:
            sources = Sources([], replace(EVERYTHING, needs=lambda _: True), spool_near)
            atexit.register(sources.close)
            sources._add_archive(place, get, 1)
            if not sources.members:  # Otherwise only a nested archive failed, which may not matter.
                raise_all(sources._problems)
            packed = (member for member in sources.members if member.find_again)
            _reopened[archive] = {(m.location.path, m.occurrence): m for m in packed}
    member = _reopened[archive].get((path, nth))
    return member.content if member else None


def source_files(paths: Sequence[Path]) -> dict[Path, list[Path]]:
    """Map each source to its files: the source itself, or the numbered parts of an archive."""
    sources: dict[Path, list[Path]] = {}
    for given in paths:
        path = Path(abspath(user_path(given)))  # noqa: PTH100 - resolve() would follow links
        whole = whole_name(path.name)
        if whole is None or not path.is_file():
            sources[path] = [path]
            continue
        parts = (part for part in path.parent.iterdir() if whole_name(part.name) == whole)
        sources[path.with_name(whole)] = sorted(parts)
    return sources


def first_files(paths: Sequence[Path]) -> Iterator[Path]:
    """Yield a few files of each source. Whoever sees those has the same disk."""
    for file in chain.from_iterable(source_files(paths).values()):
        found = (Path(item) for _, item in walk_files(file, lambda *_: None))
        yield from islice(found, _FIRST_FILES) if file.is_dir() else [file]


def walk_files(folder: Path, on_error: OnError) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield the relative path and the entry of every file that is not junk, in a fixed order."""

    def walk(
        path: str, prefix: str, above: frozenset[str]
    ) -> Iterator[tuple[str, os.DirEntry[str]]]:
        real = os.path.realpath(path)
        if real in above:
            return
        try:
            with os.scandir(path) as listing:
                items = sorted(listing, key=lambda item: item.name)
        except OSError as error:
            on_error(prefix.rstrip("/"), error)
            return
        for item in items:
            if os.path.isdir(item) if item.is_symlink() else item.is_dir():  # noqa: PTH112
                if not is_junk(f"{item.name}/"):
                    yield from walk(item.path, f"{prefix}{item.name}/", above | {real})
            elif not is_junk(item.name):
                yield prefix + item.name, item

    return walk(str(folder), "", frozenset())


def folder_entries(folder: Path, on_error: OnError) -> Iterator[Entry]:
    top = str(folder)
    for name, item in walk_files(folder, on_error):
        try:
            status = item.stat()
        except OSError as error:
            if is_archive(name) or PHOTOGRAPH_ENDING.search(name) or EVERYTHING.knows(name.lower()):
                yield Entry(name, file_span(name, None, top))
            else:
                on_error(name, error)  # It may be a link to a folder on a disk that is gone.
        else:
            if stat.S_ISREG(status.st_mode):
                yield Entry(name, file_span(name, status, top))
