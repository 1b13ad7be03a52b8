"""Gathers the manifest's counts, duplicates and fingerprint verdicts while the rows are read."""

import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import xxhash
from PIL import Image

from eyesets._columns.names import VOLUME_ID
from eyesets._pictures.files import is_blank
from eyesets._pictures.scaling import evenly_spaced
from eyesets._schema.about import About
from eyesets._schema.published import Tally, tally
from eyesets._schema.splits import SPLITS
from eyesets._store.comparison import FingerprintComparison
from eyesets._store.manifest import Manifest
from eyesets._types import Row

_BLANK_HEADER, _BLANK_BYTES_A_PIXEL = 1024, 0.03


class RowSummary(NamedTuple):
    """What the census needs of a row."""

    id: str
    split: str
    scalars: Row
    key: str
    """A hash that is equal for identical photographs."""
    pictures: dict[str, bool]
    """By column, whether the picture is the published one."""
    native_points: Row | None = None

    @classmethod
    def of(
        cls,
        split: str,
        row: Row,
        about: About,
        pictures: dict[str, bool],
        native: Row | None = None,
    ) -> Self:
        columns = about.columns_of()
        values, key = columns.scalars(row), photograph_key(row)
        scalars = {name: values[name] for name in about.surveyed_columns if name in values}
        points = native and {name: native[name] for point in columns.points for name in point.names}
        return cls(row[columns.id], split, scalars, key, pictures, points or None)


@dataclass
class Census:
    about: About
    entries: list[RowSummary] = field(default_factory=list)

    def counts(self) -> Tally:
        return tally(self.about.published_counts, self._rows())

    def duplicates(self) -> list[list[str]]:
        return twin_groups((entry.id, entry.key) for entry in self.entries)

    def duplicate_splits(self) -> dict[str, str]:
        twins = {id for ids in self.duplicates() for id in ids}
        return {entry.id: entry.split for entry in self.entries if entry.id in twins}

    def disputed(self) -> list[str]:
        """Return the ids of identical photographs that have different labels within one split."""
        copies = defaultdict(list)
        for entry in self.entries:
            copies[entry.key, entry.split].append(entry)
        labels = [label.name for label in self.about.columns_of().labels]
        return [
            entry.id
            for group in copies.values()
            if group[1:] and any(len({e.scalars[n] for e in group} - {None}) > 1 for n in labels)
            for entry in group
        ]

    def comparison(self) -> FingerprintComparison:
        pictures = {entry.id: entry.pictures for entry in self.entries}
        return FingerprintComparison(self.about, self._rows(native=True), pictures)

    def _rows(self, *, native: bool = False) -> dict[str, list[Row]]:
        splits = defaultdict(list)
        for entry in self.entries:
            points = entry.native_points if native else None
            splits[entry.split].append(entry.scalars | points if points else entry.scalars)
        return dict(splits)


def photograph_key(row: Row) -> str:
    """Return a hash that is equal for identical photographs. A resized row uses its original's.

    Many volumes have a blank B-scan, which does not make them copies of each other.
    """
    if row.get(VOLUME_ID) and row.get("image") and _is_blank(row["image"]):
        return f"blank in {row[VOLUME_ID]}"
    return str(row.get("native_sha256") or xxhash.xxh3_128_hexdigest(row["image"]))


def volume_key(scans: Sequence[bytes] | None) -> str | None:
    """Return a hash that is equal for identical volumes. Three B-scans tell them apart."""
    if not scans:
        return None
    return xxhash.xxh3_128_hexdigest(b"".join(scans[n] for n in evenly_spaced(len(scans), 3)))


def _is_blank(data: bytes) -> bool:
    with suppress(OSError, SyntaxError):  # Other checks report a damaged picture.
        picture = Image.open(io.BytesIO(data))
        is_small = len(data) < _BLANK_HEADER + _BLANK_BYTES_A_PIXEL * picture.width * picture.height
        return is_small and is_blank(picture)
    return False


def twin_groups(keys: Iterable[tuple[str, str]]) -> list[list[str]]:
    """Return the groups of ids that share a photograph, given (id, photograph key) pairs."""
    groups = defaultdict(list)
    for id, key in keys:
        groups[key].append(id)
    return [ids for ids in groups.values() if len(ids) > 1]


def redundant_ids(manifest: Manifest) -> set[str]:
    """Return the ids to drop so that one of each group of identical photographs remains.

    A copy in test is kept before one in validation or train, so training sees no test picture.
    """

    def preference(id: str) -> tuple[int, str]:
        return -SPLITS.index(manifest.duplicate_splits[id]), id

    return {id for ids in manifest.duplicates for id in sorted(ids, key=preference)[1:]}
