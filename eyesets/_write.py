"""Writes rows as a whole folder: shards, montage, card and manifest."""

import glob
import hashlib
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import pyarrow as pa

from eyesets._cards.card import with_cards
from eyesets._cards.montage import draw_montage, montage_rows
from eyesets._columns.features import features_of
from eyesets._console import log, progress_bar
from eyesets._errors import unwritable
from eyesets._schema.about import NATIVE, About
from eyesets._schema.published import firm_differences
from eyesets._sources.member import Member
from eyesets._store.census import Census, RowSummary
from eyesets._store.changes import Changes
from eyesets._store.comparison import FileNames
from eyesets._store.cuts import Cuts
from eyesets._store.manifest import (
    MANIFEST,
    Format,
    Manifest,
    Montage,
    Provenance,
    Resize,
    Shard,
    SourceFile,
)
from eyesets._store.ownership import card_goes_beside_readme, set_aside
from eyesets._store.reuse import Copies, Stock
from eyesets._store.shards import read_table, to_rows
from eyesets._store.shelf import Made, Place, Shelf, Stored
from eyesets._store.stand_in_table import StandIn, replacing_table
from eyesets._store.swap import staging, swap_in
from eyesets._text import counted, printable
from eyesets._types import Row
from eyesets._version import __version__
from eyesets._workers import Load, Map, Workers


class Part(NamedTuple):
    """The cases of one task."""

    places: Sequence[Place]
    make: Callable[[Shelf], tuple[list[Made], Any]]
    """A worker calls this. It returns the rows, and whatever the command has to know of them."""
    note: Callable[[Any], None] = lambda _: None
    """The command's own process calls this with the second of those results."""
    held: int = 0
    """The bytes that `make` holds while it waits for a worker."""


@dataclass(frozen=True)
class Shape:
    """What must be known about a folder before its first row is written."""

    about: About
    format: Format
    configs: Sequence[str]
    """The config with all columns comes first."""
    places: Iterable[Place]
    cuts: Cuts
    load: Load
    resize: Resize | None
    settings: object = None
    """Whatever else affects every row. If it changes, no row is reused."""
    files: FileNames = field(default_factory=dict)
    stand_ins: Sequence[StandIn] = ()
    copies: Copies = field(default_factory=dict)

    @cached_property
    def schemas(self) -> dict[str, pa.Schema]:
        columns, resized = self.about.columns_of(), bool(self.resize)
        has_native = resized and bool(columns.targets or columns.points)
        return {
            config: features_of(self.about.columns_of(config, resized=resized)).arrow_schema
            for config in (*self.configs, *[NATIVE] * has_native)
        }


class _Done(NamedTuple):
    """What a task returns."""

    shards: list[Stored]
    summaries: list[RowSummary]
    reused: int
    for_the_command: Any


class _Written(NamedTuple):
    config: str
    split: str
    name: str
    rows: int
    bytes: int
    sha256: str


class Rewrite(NamedTuple):
    notes: list[str]
    """For the summary, a line on the rows that were reused, if there were any."""
    changes: Changes | None
    """How the folder differs from the build that it replaces, if the two can be compared."""


def write_folder(
    root: Path,
    shape: Shape,
    parts: Iterable[Part],
    provenance: Callable[[], Provenance],
    workers: Workers,
) -> Rewrite:
    """Write the parts as a built folder at `root`, in place of any earlier build.

    `provenance` is called after the last row, because its warnings are only known then. It may
    still stop the build.
    """
    if glob.escape(path := str(root.resolve())) != path:
        log.warning(
            "%s contains [, * or ?, so `load_dataset` will read the path as a pattern. Rename the "
            "folder that has this character.",
            printable(path),
        )
    try:
        with staging(root) as stage:
            card_goes_beside_readme(root)  # If a file is in the way, fail before the work.
            about = shape.about
            settings = about.columns, about.fingerprints, shape.resize, shape.settings
            token = stage.with_name(uuid4().hex)
            stock = Stock(root, shape.format, shape.schemas, settings, shape.places, token)
            with stock.building(shape.copies):
                staged = _Staged(stage, shape, stock, Census(about))
                with _running(workers, shape.load, token) as map_in_order:
                    staged.add(parts, map_in_order)
                manifest = staged.manifest(provenance())
                changes = set_aside(root, stage, manifest)
                beside = card_goes_beside_readme(root)
                with replacing_table(root, shape.stand_ins):
                    swap_in(root, *with_cards(manifest, beside_readme=beside))
    except OSError as error:
        kept = " The earlier build there is still whole." if (root / MANIFEST).exists() else ""
        raise unwritable(printable(str(root)), error, note=kept) from error
    for mismatch in manifest.mismatches():
        log.warning("%s", mismatch)
    reused, total = staged.reused, manifest.row_count()
    note = f"Reused {reused:,} of {counted(total, 'row')}, whose cases have not changed."
    return Rewrite([note] * bool(reused), changes)


@contextmanager
def _running(workers: Workers, load: Load, token: Path) -> Iterator[Map]:
    """Start the workers. A task that is still running at the end sees the token gone, and stops."""
    token.touch()
    workers.share([token])
    with workers.started(load) as map_in_order:
        try:
            yield map_in_order
        finally:
            token.unlink()


def _store(about: About, cuts: Cuts, task: tuple[Callable[..., Any], Shelf, int]) -> _Done:
    """Make the rows of one part, and write its shard of each config."""
    make, shelf, _ = task
    cases, for_the_command = make(shelf)
    size = sum(made.bytes for made in cases)
    pieces = cuts.shards(cases[0].split, cases, size) if cases else ()
    shards = [shelf.store(config, piece) for piece in pieces for config in shelf.schemas]
    summaries = [
        RowSummary.of(made.split, made.row, about, made.notes["published"], made.native)
        for made in cases
    ]
    return _Done(shards, summaries, sum(made.is_reused for made in cases), for_the_command)


@dataclass
class _Staged:
    """The staging folder, as it fills with shards."""

    stage: Path
    shape: Shape
    stock: Stock
    census: Census
    written: list[_Written] = field(default_factory=list)
    reused: int = 0
    _begun: Counter[tuple[str, str]] = field(default_factory=Counter)

    def add(self, parts: Iterable[Part], map_in_order: Map) -> None:
        shape, sent = self.shape, deque[Part]()
        for config in shape.schemas:
            (self.stage / config).mkdir()

        def tasks() -> Iterator[tuple[Callable[..., Any], Shelf, int]]:
            for part in parts:
                sent.append(part)
                yield part.make, self.stock.shelf_for(part.places), part.held

        store = partial(_store, shape.about, shape.cuts)
        with progress_bar("Writing", shape.cuts.split_sizes.total(), "case") as advance:
            for done in map_in_order(store, tasks(), lambda task: task[2]):
                part = sent.popleft()
                part.note(done.for_the_command)
                self.census.entries += done.summaries
                self.reused += done.reused
                for shard in done.shards:
                    self._place(shard, done.summaries[0].split)
                advance(len(part.places))

    def _place(self, shard: Stored, split: str) -> None:
        config = shard.config
        name = f"{split}-{self._begun[config, split]:05d}.{self.shape.format}"
        self._begun[config, split] += 1
        self.stock.place(shard, self.stage / config / name)
        self.written.append(_Written(config, split, name, shard.rows, shard.bytes, shard.sha256))

    def manifest(self, origin: Provenance) -> Manifest:
        shape, census, about = self.shape, self.census, self.shape.about
        written = sorted(self.written, key=lambda shard: list(shape.schemas).index(shard.config))
        montage = draw_montage(about.columns_of(), self._rows_to_show())
        (self.stage / "montage.jpg").write_bytes(montage)
        hashes = "".join(shard.sha256 for shard in written)
        digest = hashlib.sha256(hashes.encode() + montage).hexdigest()[:16]
        counts = census.counts()
        # A builder's subclass may have left rows out after they were counted.
        is_short = origin.claims_the_published_counts and firm_differences(
            about.published_counts, counts
        )
        found: Row = {"partial": True} if is_short else {}
        # A resized copy keeps the fingerprint verdicts of the build that it was made from.
        if not (origin.synthetic or origin.fingerprints):
            comparison = census.comparison()
            found["fingerprints"] = comparison.verdicts()
            found["differing"] = comparison.differing(shape.files)
        configs = _listed(f"data/{digest}", written)
        native = configs.pop(NATIVE, {})
        return Manifest(
            **dict(origin) | found,
            eyesets_version=__version__,
            dataset=about.name,
            about=about,
            format=shape.format,
            digest=digest,
            counts=counts,
            duplicates=census.duplicates(),
            duplicate_splits=census.duplicate_splits(),
            disputed=census.disputed(),
            configs=configs,
            native=native,
            montage=Montage.of(f"data/{digest}/montage.jpg", montage),
            cards=[],
        )

    def _rows_to_show(self) -> Iterator[Row]:
        scalars = (entry.scalars for entry in self.census.entries)
        shown, start = montage_rows(self.shape.about.columns_of(), scalars), 0
        for shard in (shard for shard in self.written if shard.config == self.shape.configs[-1]):
            if numbers := [n - start for n in shown if 0 <= n - start < shard.rows]:
                with pa.memory_map(str(self.stage / shard.config / shard.name)) as file:
                    yield from to_rows(read_table(file.read_buffer(), self.shape.format), numbers)
            start += shard.rows


def _listed(folder: str, written: Iterable[_Written]) -> dict[str, dict[str, list[Shard]]]:
    configs: dict[str, dict[str, list[Shard]]] = {}
    for item in written:
        path = f"{folder}/{item.config}/{item.name}"
        shard = Shard(path=path, bytes=item.bytes, sha256=item.sha256, rows=item.rows)
        configs.setdefault(item.config, {}).setdefault(item.split, []).append(shard)
    return configs


def files_read(members: Iterable[Member]) -> list[SourceFile]:
    read = [member for member in members if member.crc32 is not None]
    by_source = groupby(read, lambda member: member.location.source)
    return [_identity(name, list(found)) for name, found in by_source]


def _identity(name: str, members: list[Member]) -> SourceFile:
    lines = sorted(f"{m.location.path!a} {m.size} {m.crc32}\n" for m in members)
    return SourceFile(
        name=printable(name),
        members=len(members),
        bytes=sum(member.size for member in members),
        fingerprint=hashlib.sha256("".join(lines).encode()).hexdigest(),
    )
