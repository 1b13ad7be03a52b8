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
from eyesets._description.public_copy import DescribedCopy
from eyesets._errors import EyesetsError, Problem, option, raise_all
from eyesets._plan.copies import find_copies
from eyesets._plan.listed import plan_listed
from eyesets._plan.plan import Plan
from eyesets._plan.releases import PHOTOGRAPHS
from eyesets._plan.roots import interest_in
from eyesets._registry import dataset_names, find_builder
from eyesets._schema.about import About
from eyesets._schema.published import mismatches
from eyesets._sources.download import Download, fetch_known, fetch_url
from eyesets._sources.walk import EVERYTHING, Sources, source_files, walk_files
from eyesets._store.census import Census, RowSummary
from eyesets._store.comparison import compare_pictures
from eyesets._text import byte_size, printable
from eyesets._version import __version__

Origin = Download | tuple[Download, ...] | str


@dataclass(frozen=True)
class Job:
    """What `eyesets.build` asks of a builder, beyond what `datasets` does."""

    out: Path | None = None
    """The folder to write, or None for a dry run."""
    workers: int | None = None
    description: Path | None = None


@dataclass
class Intake:
    """The sources of one builder: as local `paths`, opened `sources`, a `plan` and a `reader`."""

    about: About
    builder: Any
    named: Sequence[StrPath]
    """The paths and URLs that the user gave."""
    partial: bool
    skip_invalid: bool
    job: Job | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the open files, which cannot be pickled. Another process opens them again."""
        return {k: v for k, v in vars(self).items() if k not in ("sources", "plan", "reader")}

    @property
    def dry_run(self) -> bool:
        return self.job is not None and self.job.out is None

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
        raise_all([Problem("not-found", p, "does not exist.", "Check the path.") for p in missing])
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
        is_described = self.job and self.job.description
        interest = EVERYTHING if is_described else interest_in(self.builder, dry_run=self.dry_run)
        opened = Sources(self.paths, interest, self.job.out if self.job else None)
        finalize(self, opened.close)
        return opened

    @cached_property
    def plan(self) -> Plan:
        builder, sources, described = self.builder, self.sources, None
        if self.job and (path := self.job.description):
            described = DescribedCopy(sources, self.paths[0], path, builder, self.about)
        try:
            return plan_listed(sources, builder.cases, builder, self.about, described)
        except EyesetsError as error:
            others = (name for name in dataset_names() if name != self.about.name)
            if error.problems[0].code != "nothing-found" or not (
                name := next(filter(self._holds, others), None)
            ):
                raise
            remedy = f"It looks like {name.upper()}: try `eyesets build {name}`."
            problem = replace(error.problems[0], remedy=remedy)
            raise EyesetsError(str(problem), [problem]) from None

    @cached_property
    def reader(self) -> RowReader:
        builder, job = self.builder, self.job
        has_volume = bool(self.about.columns_of(builder.config.name).volume)
        cases = CaseReader(builder.COLUMNS, self.plan, builder.complete_case, has_volume)
        workers, counted = (job.workers, set(self.plan.splits)) if job else (None, set())
        return RowReader(cases, builder.COUNTS, self.partial, self.skip_invalid, workers, counted)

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
        with closing(replace(self, named=paths, partial=False, skip_invalid=False)) as intake:
            plan = intake.plan
            for split in plan.splits:
                for row in intake.reader.rows(split):
                    same = compare_pictures(row, about)
                    census.entries.append(RowSummary.of(split, row, about, same))
        comparison = census.comparison()
        differing = comparison.differing(plan.file_names())
        found = [*plan.notes, *mismatches(comparison.verdicts(), differing)]
        raise_all([Problem("not-published", "", text, "") for text in found])

    def _holds(self, name: str) -> bool:
        """Return whether the sources hold a release of the dataset called `name`."""
        with suppress(EyesetsError):
            other = find_builder(name)
            copies = find_copies(self.sources.members, other, other._about())
            return any(item.key == PHOTOGRAPHS for item in copies.placed)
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
