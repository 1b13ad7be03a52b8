"""What the manifest says about the rows as a whole, gathered as they go by."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import xxhash

from eyesets._schema.about import About
from eyesets._schema.columns import SPLITS, Row, Schema
from eyesets._schema.published import Tally, Verdicts, tally
from eyesets._store.manifest import Manifest


@dataclass(frozen=True)
class RowSummary:
    """A row without its pictures."""

    id: str
    split: str
    scalars: Row
    key: str
    """Equal for identical photographs."""
    fingerprint: str | None
    """Of the native photograph, if one is published for this id."""

    @classmethod
    def of(cls, split: str, row: Row, columns: Schema, about: About) -> Self:
        id, fingerprint = row[columns.id], None
        if id in about.fingerprints.photographs:
            native = row.get("native_sha256") or hashlib.sha256(row[columns.photograph]).hexdigest()
            fingerprint = native[:16]
        return cls(id, split, columns.scalars(row), photograph_key(row), fingerprint)


@dataclass
class Census:
    about: About
    entries: list[RowSummary] = field(default_factory=list)

    def counts(self) -> Tally:
        rows = {split: [e.scalars for e in entries] for split, entries in self._by_split().items()}
        return tally(self.about.published_counts, rows)

    def duplicates(self) -> list[list[str]]:
        return twin_groups((entry.id, entry.key) for entry in self.entries)

    def duplicate_splits(self) -> dict[str, str]:
        twins = {id for ids in self.duplicates() for id in ids}
        return {entry.id: entry.split for entry in self.entries if entry.id in twins}

    def fingerprints(self) -> Verdicts:
        about, verdicts = self.about, {}
        if not (about.fingerprints.photographs or about.fingerprints.labels):
            return {}
        columns = about.columns_of()
        rows = next((count for count in about.published_counts if count.column == columns.id), None)
        for split, entries in self._by_split().items():
            values = {e.id: [e.scalars[label.name] for label in columns.labels] for e in entries}
            labels = {id: ",".join(map(str, row)) for id, row in values.items()}
            is_whole = all(None not in row for row in values.values()) and (
                not rows or rows.expected(split) == len(labels)
            )
            photographs = {entry.id: entry.fingerprint for entry in entries if entry.fingerprint}
            verdicts[split] = about.fingerprints.check(
                split, photographs, labels if is_whole else None
            )
            if not columns.labels:
                del verdicts[split]["labels"]
        return verdicts

    def _by_split(self) -> dict[str, list[RowSummary]]:
        splits = defaultdict(list)
        for entry in self.entries:
            splits[entry.split].append(entry)
        return splits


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
