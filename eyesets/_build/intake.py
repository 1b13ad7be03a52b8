"""Downloads, opens and plans the sources that the user named, each step on first use."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import finalize

from eyesets._arguments import StrPath, user_path
from eyesets._build.read_case import CaseReader
from eyesets._build.rows import RowReader
from eyesets._discover.finds import find, interest_in
from eyesets._discover.layout import Photographs
from eyesets._discover.listed import plan_listed
from eyesets._discover.plan import NothingFoundError, Plan
from eyesets._discover.release import plan_release
from eyesets._discover.siblings import Owners
from eyesets._errors import EyesetsError, option, raise_all
from eyesets._registry import dataset_names, find_builder
from eyesets._schema.about import About
from eyesets._schema.published import mismatches
from eyesets._sources.download import Download, fetch_known, fetch_url
from eyesets._sources.walk import EVERYTHING, Sources, source_files, walk_files
from eyesets._store.census import Census, RowSummary
from eyesets._text import byte_size, printable
from eyesets._version import __version__

Origin = Download | tuple[Download, ...] | str


@dataclass
class Intake:
    """The sources of one builder, as local `paths`, as opened `sources` and as a `plan`."""

    about: About
    builder: Any
    named: Sequence[StrPath]
    """The paths and URLs that the user gave."""
    spool_near: Path | None = None
    dry_run: bool = False

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the open files, which cannot be pickled. Another process opens them again."""
        return {
            name: value for name, value in vars(self).items() if name not in ("sources", "plan")
        }

    @cached_property
    def paths(self) -> list[Path]:
        """The sources' local paths, after any download. With no source, `ORIGIN` is downloaded."""
        origin, command = self.builder.ORIGIN, f"eyesets build {self.about.name}"
        if not self.named:
            if isinstance(origin, str):
                raise EyesetsError(
                    f"{origin}\nTo build a small synthetic sample instead, pass {option('sample')}."
                )
            return self._fetch_known(downloads_of(origin), command)
        paths = [user_path(source) for source in self.named if not is_url(source)]
        missing = (printable(str(path)) for path in paths if not path.exists())
        raise_all([f"{path} does not exist. Check the path." for path in missing])
        for url in (str(source) for source in self.named if is_url(source)):
            if known := [d for d in downloads_of(origin) if d.md5 and d.is_at(url)]:
                paths += self._fetch_known(known, command)
            elif self.dry_run:
                raise NotDownloadedError("The build would download its source first.")
            else:
                paths.append(fetch_url(url, command))
        return paths

    @cached_property
    def sources(self) -> Sources:
        layout = self.builder.LAYOUT
        interest = interest_in(layout, dry_run=self.dry_run) if layout else EVERYTHING
        opened = Sources(self.paths, interest, self.spool_near)
        finalize(self, opened.close)
        return opened

    @cached_property
    def plan(self) -> Plan:
        builder = self.builder
        try:
            if builder.LAYOUT:
                return plan_release(self.sources, builder.LAYOUT, self.about)
            return plan_listed(self.sources, builder.cases, self.about, builder.LICENCE)
        except NothingFoundError as error:
            hints = [
                f"It looks like {name.upper()}: try `eyesets build {name}`."
                for name in dataset_names()
                if name != self.about.name
                and (not error.details or name.upper() in str(error.details))
                and self._holds(name)
            ]
            raise EyesetsError(
                "\n".join([" ".join([error.cause, *hints]), *error.details])
            ) from None

    def close(self) -> None:
        if "sources" in vars(self):
            self.sources.close()

    def _fetch_known(self, downloads: Sequence[Download], command: str) -> list[Path]:
        if not self.dry_run:
            return fetch_known(downloads, command, self._check_download)
        if lacking := [download for download in downloads if not download.cached.is_file()]:
            files = (
                d.file_name + (f" ({byte_size(d.size)})" if d.size else "") + f" from {d.urls[0]}"
                for d in lacking
            )
            raise NotDownloadedError(f"The build would download {', and '.join(files)}.")
        return [download.cached for download in downloads]

    def _check_download(self, paths: list[Path]) -> None:
        """Read every case once, and raise EyesetsError unless all match their fingerprints."""
        about, census = self.about, Census(self.about)
        with closing(replace(self, named=paths)) as intake:
            plan = intake.plan
            cases = CaseReader(about.columns_of(), plan, self.builder.complete_case)
            reader = RowReader(cases, self.builder.COUNTS, partial=False, skip_invalid=False)
            for split in plan.splits:
                census.entries += (RowSummary.of(split, row, about) for row in reader.rows(split))
        comparison = census.comparison()
        differing = comparison.differing(plan.file_names())
        raise_all([*plan.notes, *mismatches(comparison.verdicts(), differing)])

    def _holds(self, name: str) -> bool:
        """Return whether the sources seem to hold photographs of the dataset called `name`."""
        with suppress(EyesetsError):
            other, members = find_builder(name), self.sources.members
            if other.LAYOUT is None:
                return False
            owners = Owners(members, other.LAYOUT, other.FINGERPRINTS)
            finds = (find(member, other.LAYOUT) for member in members)
            first = next((f for f in finds if f and isinstance(f.place, Photographs)), None)
            return first is not None and owners.of_photographs([first]) is None
        return False


class NotDownloadedError(EyesetsError):
    """A dry run would have to download its source first."""


def downloads_of(origin: Origin) -> tuple[Download, ...]:
    return () if isinstance(origin, str) else origin if isinstance(origin, tuple) else (origin,)


def is_url(source: StrPath) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def cache_key(paths: Sequence[Path], *options: object) -> str:
    """Return a cache key that changes with any source file. The key of `datasets` does not."""
    stamps = [
        (str(file), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        for file in _files(paths)
        if file.exists() and (stat := file.stat())
    ]
    return hashlib.sha256(ascii((__version__, options, stamps)).encode()).hexdigest()[:16]


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for files in source_files(paths).values():
        for file in files:
            if file.is_dir():
                yield from (Path(item) for _, item in walk_files(file, lambda *_: None))
            else:
                yield file
