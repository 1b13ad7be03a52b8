"""Writes rows as a whole folder: shards, montage, card and manifest."""

import glob
import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from eyesets._cards.card import MontagePicker, with_cards
from eyesets._columns.features import features_of
from eyesets._console import log
from eyesets._errors import unwritable
from eyesets._schema.about import NATIVE, About
from eyesets._schema.published import firm_differences
from eyesets._sources.member import Member
from eyesets._store.census import Census, RowSummary
from eyesets._store.comparison import FileNames
from eyesets._store.manifest import (
    MANIFEST,
    Format,
    Manifest,
    Montage,
    Provenance,
    Shard,
    SourceFile,
)
from eyesets._store.ownership import card_goes_beside_readme, set_aside
from eyesets._store.shards import Written, write_shards
from eyesets._store.stand_in_table import StandIn, replacing_table
from eyesets._store.swap import staging, swap_in
from eyesets._text import printable
from eyesets._types import Row
from eyesets._version import __version__

Rows = Iterable[tuple[str, Row] | tuple[str, Row, Row]]
"""Each case's split and row, one split after another. A resized case also has its native row."""


@dataclass(frozen=True)
class Shape:
    """What must be known about a folder before its first row is written."""

    about: About
    format: Format
    configs: Sequence[str]
    split_sizes: Mapping[str, int]
    resized: bool = False
    workers: int | None = None
    files: FileNames = field(default_factory=dict)
    stand_ins: Sequence[StandIn] = ()


def write_folder(
    root: Path, shape: Shape, rows: Rows, provenance: Callable[[], Provenance]
) -> None:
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
            manifest = _stage(stage, shape, rows, provenance)
            changes = set_aside(root, stage, manifest)
            beside = card_goes_beside_readme(root)
            with replacing_table(root, shape.stand_ins):
                swap_in(root, *with_cards(manifest, beside_readme=beside))
    except OSError as error:
        kept = " The earlier build there is still whole." if (root / MANIFEST).exists() else ""
        raise unwritable(printable(str(root)), error, note=kept) from error
    if changes:
        log.info("Compared with the build that %s held: %s.", printable(str(root)), changes)
    for mismatch in manifest.mismatches():
        log.warning("%s", mismatch)


def _stage(stage: Path, shape: Shape, rows: Rows, provenance: Callable[[], Provenance]) -> Manifest:
    about, columns = shape.about, shape.about.columns_of()
    picker, census = MontagePicker(columns), Census(about)
    has_native = shape.resized and bool(columns.targets or columns.points)

    def noted() -> Iterator[tuple[str, dict[str, Row]]]:
        for split, row, *native in rows:
            picker.offer(row)
            census.entries.append(RowSummary.of(split, row, about))
            yield split, dict.fromkeys(shape.configs, row) | ({NATIVE: native[0]} if native else {})
        # The montage is drawn here so that other threads can write the last shards meanwhile.
        (stage / "montage.jpg").write_bytes(picker.draw())

    schemas = {
        config: features_of(about.columns_of(config, resized=shape.resized)).arrow_schema
        for config in (*shape.configs, *[NATIVE] * has_native)
    }
    written = write_shards(stage, schemas, shape.format, noted(), shape.split_sizes, shape.workers)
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


def _listed(folder: str, written: Iterable[Written]) -> dict[str, dict[str, list[Shard]]]:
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
