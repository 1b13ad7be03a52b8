"""What the manifest says about the rows as a whole, gathered as they go by."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import xxhash

from eyesets._schema.about import About
from eyesets._schema.columns import SPLITS, Row
from eyesets._schema.published import Tally, tally
from eyesets._store.comparison import FingerprintComparison, compare_pictures
from eyesets._store.manifest import Manifest


@dataclass(frozen=True)
class RowSummary:
    """A row without its pictures."""

    id: str
    split: str
    scalars: Row
    key: str
    """Equal for identical photographs."""
    pictures: dict[str, bool]
    """By column, whether the picture is the published one."""

    @classmethod
    def of(cls, split: str, row: Row, about: About, *, compare: bool = True) -> Self:
        columns = about.columns_of()
        pictures = compare_pictures(row, about) if compare else {}
        return cls(row[columns.id], split, columns.scalars(row), photograph_key(row), pictures)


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

    def comparison(self) -> FingerprintComparison:
        return FingerprintComparison(
            self.about, self._rows(), {e.id: e.pictures for e in self.entries}
        )

    def _rows(self) -> dict[str, list[Row]]:
        splits = defaultdict(list)
        for entry in self.entries:
            splits[entry.split].append(entry.scalars)
        return dict(splits)


def photograph_key(row: Row) -> str:
    """Equal for twins, and still equal after resizing."""
    return str(row.get("native_sha256") or xxhash.xxh3_128_hexdigest(row["image"]))


def twin_groups(keys: Iterable[tuple[str, str]]) -> list[list[str]]:
    """From pairs of an id and its photograph's key."""
    groups = defaultdict(list)
    for id, key in keys:
        groups[key].append(id)
    return [ids for ids in groups.values() if len(ids) > 1]


def redundant_ids(manifest: Manifest) -> set[str]:
    """All but one of each group. Test is kept first, so training never sees a test picture."""

    def preference(id: str) -> tuple[int, str]:
        return -SPLITS.index(manifest.duplicate_splits[id]), id

    return {id for ids in manifest.duplicates for id in sorted(ids, key=preference)[1:]}
