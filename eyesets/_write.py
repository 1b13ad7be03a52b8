"""Writes rows as a whole folder: shards, montage, card and manifest."""

import glob
import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, product
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from eyesets._cards.card import with_cards
from eyesets._cards.montage import MontagePicker
from eyesets._columns.features import features_of
from eyesets._console import log
from eyesets._errors import unwritable
from eyesets._limits import MB
from eyesets._parallel import ordered_map, worker_count
from eyesets._schema.about import NATIVE, About
from eyesets._schema.published import firm_differences
from eyesets._sources.member import Member
from eyesets._store.census import Census, RowSummary
from eyesets._store.changes import Changes
from eyesets._store.comparison import FileNames
from eyesets._store.cuts import Cutter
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
from eyesets._store.reuse import Copies, Made, Place, Stock
from eyesets._store.shards import picture_bytes
from eyesets._store.stand_in_table import StandIn, replacing_table
from eyesets._store.swap import staging, swap_in
from eyesets._text import counted, printable
from eyesets._types import Row
from eyesets._version import __version__

Rows = Callable[[Stock], Iterable[Made]]
"""Yields the cases, one split after another. It may take them from the stock."""

# This allows two shards of volumes and a small one at once, or six shards without volumes.
_BYTES_IN_FLIGHT = 350 * MB
_LEAST_WEIGHT = _BYTES_IN_FLIGHT // 6
# The writers are few because each thread keeps the memory of its last shard.
_MOST_WRITERS = 4


@dataclass(frozen=True)
class Shape:
    """What must be known about a folder before its first row is written."""

    about: About
    format: Format
    configs: Sequence[str]
    """The config with all columns comes first."""
    places: Sequence[Place]
    resize: Resize | None
    settings: object = None
    """Whatever else affects every row. If it changes, no row is reused."""
    workers: int | None = None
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


class _Batch(NamedTuple):
    """The cases of one shard."""

    config: str
    name: str
    cases: list[Made]
    bytes: int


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
    root: Path, shape: Shape, rows: Rows, provenance: Callable[[], Provenance]
) -> Rewrite:
    """Write the rows as a built folder at `root`, in place of any earlier build.

    `provenance` is called after the last row, because its warnings are only known then.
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
            stock = Stock(root, shape.format, shape.schemas, settings, shape.places)
            with stock.building(shape.copies):
                manifest = _stage(stage, shape, stock, rows(stock), provenance)
                changes = set_aside(root, stage, manifest)
                beside = card_goes_beside_readme(root)
                with replacing_table(root, shape.stand_ins):
                    swap_in(root, *with_cards(manifest, beside_readme=beside))
    except OSError as error:
        kept = " The earlier build there is still whole." if (root / MANIFEST).exists() else ""
        raise unwritable(printable(str(root)), error, note=kept) from error
    for mismatch in manifest.mismatches():
        log.warning("%s", mismatch)
    reused, total = sum(stock.reused.values()), manifest.row_count()
    note = f"Reused {reused:,} of {counted(total, 'row')}, whose cases have not changed."
    return Rewrite([note] * bool(reused), changes)


def _stage(
    stage: Path,
    shape: Shape,
    stock: Stock,
    rows: Iterable[Made],
    provenance: Callable[[], Provenance],
) -> Manifest:
    about, columns = shape.about, shape.about.columns_of()
    picker, census = MontagePicker(columns), Census(about)

    def noted() -> Iterator[Made]:
        for made in rows:
            picker.offer(made.row)
            same = made.notes["published"]
            census.entries.append(RowSummary.of(made.split, made.row, columns, same, made.native))
            yield made

    def batches() -> Iterator[_Batch]:
        yield from _batches(shape, noted())
        # The montage is drawn here so that other threads can write the last shards meanwhile.
        (stage / "montage.jpg").write_bytes(picker.draw())

    def write(batch: _Batch) -> _Written:
        split, count = batch.cases[0].split, len(batch.cases)
        size, sha256 = stock.store(batch.config, batch.cases, stage / batch.config / batch.name)
        return _Written(batch.config, split, batch.name, count, size, sha256)

    for config in shape.schemas:
        (stage / config).mkdir()
    writers = min(worker_count(shape.workers), _MOST_WRITERS)
    written = sorted(
        ordered_map(
            write, batches(), writers, lambda b: max(b.bytes, _LEAST_WEIGHT), _BYTES_IN_FLIGHT
        ),
        key=lambda shard: list(shape.schemas).index(shard.config),
    )
    montage = (stage / "montage.jpg").read_bytes()
    hashes = "".join(shard.sha256 for shard in written)
    digest = hashlib.sha256(hashes.encode() + montage).hexdigest()[:16]
    origin, counts = provenance(), census.counts()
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


def _batches(shape: Shape, rows: Iterable[Made]) -> Iterator[_Batch]:
    """A native shard has the cases of a full one, so that a killed build leaves both together."""
    split_sizes, schemas = Counter(split for split, _ in shape.places), shape.schemas
    full, *lighter = shape.configs
    cut_together = [(full, *[NATIVE] * (NATIVE in schemas)), *((config,) for config in lighter)]
    pictures = {c: [f.name for f in s if pa.types.is_nested(f.type)] for c, s in schemas.items()}
    begun = Counter[tuple[str, str]]()

    def size(made: Made, config: str) -> int:
        row = made.row_for(config)
        return sum(picture_bytes(row[name]) for name in pictures[config])

    def named(configs: Sequence[str], shards: Iterable[list[Made]]) -> Iterator[_Batch]:
        for cases, config in product(shards, configs):
            place = config, cases[0].split
            name = f"{cases[0].split}-{begun[place]:05d}.{shape.format}"
            begun[place] += 1
            yield _Batch(config, name, cases, sum(size(made, config) for made in cases))

    for split, cases in groupby(rows, lambda made: made.split):
        cutters = {configs: Cutter[Made](split_sizes[split]) for configs in cut_together}
        for made in cases:
            for configs, cutter in cutters.items():
                # A waiting row of a lighter config must not keep its volume in memory.
                own = made if full in configs else made.only(schemas[configs[0]].names)
                weight = max(size(own, config) for config in configs)
                yield from named(configs, cutter.add(own, made.id, weight))
        for configs, cutter in cutters.items():
            yield from named(configs, cutter.rest())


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
