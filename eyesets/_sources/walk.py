"""Turns what the user named into one flat list of members, opening archives within archives."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from os.path import abspath
from pathlib import Path
from typing import Self

from eyesets._console import log
from eyesets._errors import EyesetsError, raise_all
from eyesets._limits import ARCHIVE_DEPTH, MEMBERS, PICTURE_BYTES
from eyesets._paths import user_path
from eyesets._sources.folders import folder_entries
from eyesets._sources.member import Entry, Member, UnreadableError, is_junk
from eyesets._sources.parts import ARCHIVE_SUFFIX, Parts, whole_name
from eyesets._sources.sniff import mismatch
from eyesets._sources.spans import Span, Spool, file_span
from eyesets._sources.tars import CUT_OFF, is_tar, tar_entries
from eyesets._sources.zips import TOO_MANY, zip_entries
from eyesets._text import printable

_ARCHIVE = re.compile(ARCHIVE_SUFFIX + r"(?:\.[0-9]{2,3})?$", re.IGNORECASE)


@dataclass(frozen=True)
class _Place:
    source: str
    source_key: str
    path: str = ""
    depth: int = 0

    def below(self, name: str) -> "_Place":
        return _Place(self.source, self.source_key, f"{self.path}/{name}".lstrip("/"), self.depth)

    @property
    def key(self) -> str:
        return f"{self.source_key}/{self.path}".rstrip("/").lower()

    def __str__(self) -> str:
        return printable(f"{self.source}: {self.path}" if self.path else self.source)


class Sources:
    """The members of some folders, archives and loose files. Nothing is ever written to them."""

    def __init__(
        self,
        paths: Sequence[Path],
        wanted: Callable[[str], bool],
        spool_near: Path | None = None,
        needless: Callable[[str], bool] = lambda _: False,
    ) -> None:
        """`wanted` says by its key whether a member might be read, `needless` that it will not."""
        self.members: list[Member] = []
        self._wanted, self._needless = wanted, needless
        self._spool = Spool(spool_near)
        self._problems: list[str] = []
        self._listed = 0
        try:
            for path, files in source_files(paths).items():
                self._add_source(path, files)
            raise_all(self._problems)
        except BaseException:
            self._spool.close()
            raise
        self.members.sort(key=lambda member: (member.source, member.path))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._spool.close()

    def _add_source(self, path: Path, files: list[Path]) -> None:
        place = _Place(path.name, "/" + "/".join(path.parts[1:][-3:]))
        try:
            if files == [path] and path.is_dir():
                self._add_entries(place, folder_entries(path))
                return
            entries = [Entry(f.name, file_span(str(f), f.stat().st_size)) for f in files]
            if files != [path]:
                self._add_parts(place, Parts(entries))
            elif _ARCHIVE.search(path.name) or not (
                self._wanted(place.key) or self._needless(place.key) or is_junk(path.name)
            ):
                self._add_archive(place, entries[0].content.span)
            elif not is_junk(path.name):
                self.members.append(Member(place.source, "", place.key, entries[0].content))
        except OSError as error:
            self._problems.append(
                f"{printable(str(error.filename or path))} cannot be read ({error.strerror}). "
                "Check the path, and that you may read it."
            )

    def _add_entries(self, place: _Place, entries: Iterable[Entry]) -> None:
        archives: list[Entry] = []
        parts: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            self._listed += 1
            if self._listed > MEMBERS:
                raise EyesetsError(f"{printable(place.source)} {TOO_MANY}")
            if is_junk(entry.name):
                continue
            if not _ARCHIVE.search(entry.name):
                below = place.below(entry.name)
                self.members.append(Member(below.source, below.path, below.key, entry.content))
            elif whole := whole_name(entry.name):
                parts[whole].append(entry)
            else:
                archives.append(entry)
        for entry in archives:
            self._add_archive(place.below(entry.name), entry.content.span)
        for whole, group in parts.items():
            self._add_parts(place.below(whole), Parts(group))

    def _add_parts(self, place: _Place, parts: Parts) -> None:
        self._add_archive(place, parts.span, cut_off=parts.cut_off())

    def _add_archive(self, place: _Place, get: Callable[[], Span], cut_off: str = CUT_OFF) -> None:
        if place.depth >= ARCHIVE_DEPTH:
            raise EyesetsError(
                f"{place} is nested more than {ARCHIVE_DEPTH} archives deep, which is the limit. "
                "Unpack the outer ones and name the folder."
            )
        try:
            self._add_entries(replace(place, depth=place.depth + 1), self._list(place, get()))
        except UnreadableError as error:
            problem = f"{place} {cut_off if str(error) == CUT_OFF else error}"
            if place.path and self._needless(place.key):
                log.warning("Passed over: %s", problem)
            else:
                self._problems.append(problem)

    def _list(self, place: _Place, span: Span) -> Iterable[Entry]:
        def wanted(name: str, size: int) -> bool:
            return not is_junk(name) and bool(
                _ARCHIVE.search(name)
                or (size <= PICTURE_BYTES and self._wanted(place.below(name).key))
            )

        head = span.read(0, 1024)
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08", b"PK00")):
            return zip_entries(span, self._spool)
        if is_tar(head):
            return tar_entries(span, self._spool, wanted)
        raise UnreadableError(mismatch(head, "a zip or tar archive"))


def source_files(paths: Sequence[Path]) -> dict[Path, list[Path]]:
    """Each source once, with the files that make it up: itself, or all its numbered parts."""
    sources: dict[Path, list[Path]] = {}
    for given in paths:
        path = Path(abspath(user_path(given)))  # noqa: PTH100 - a link keeps its own name
        whole = whole_name(path.name)
        if whole is None or not path.is_file():
            sources[path] = [path]
            continue
        same = (
            known for known, files in sources.items() if known.name == whole and files != [known]
        )
        files = sources.setdefault(next(same, path.with_name(whole)), [])
        files += [part for part in sorted(path.parent.iterdir()) if whole_name(part.name) == whole]
    return sources
