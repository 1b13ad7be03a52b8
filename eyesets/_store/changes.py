"""Compares a staged build with the one that it is about to replace."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import xxhash

from eyesets._errors import EyesetsError
from eyesets._pictures.files import read_photograph
from eyesets._store.census import photograph_key
from eyesets._store.manifest import Manifest
from eyesets._store.shards import read_table, to_rows
from eyesets._store.swap import contained
from eyesets._text import counted, listing, printable


@dataclass(frozen=True)
class Changes:
    added: list[str]
    removed: list[str]
    changed: list[str]
    moved: list[str]
    """The cases whose photograph was in another split before."""
    has_the_same_source: bool
    """Whether the new build seems to be of the same source, and not of another at the same path."""

    def __str__(self) -> str:
        kinds = {"added": self.added, "removed": self.removed, "changed": self.changed}
        kinds |= {"moved to another split": self.moved} if self.moved else {}
        return ", ".join(
            f"{counted(len(ids), 'case')} {kind}"
            + (f" ({printable(listing(ids, 3))})" if ids else "")
            for kind, ids in kinds.items()
        )


def changes(root: Path, old: Manifest, stage: Path, new: Manifest) -> Changes | None:
    """Return the cases that the new build adds, removes or changes.

    Return None if a shard cannot be read. A shard that is identical in both builds is not read.
    """
    before, after = _shard_paths(old), _shard_paths(new)
    with suppress(EyesetsError, OSError, KeyError, pa.ArrowException):
        gone = ((key[0], contained(root, before[key])) for key in before if key not in after)
        come = ((key[0], stage / after[key].split("/", 2)[2]) for key in after if key not in before)
        strip = old.strips_metadata or new.strips_metadata
        digests = partial(_digests, strip=strip, as_native=bool(old.resize or new.resize))
        was, now = dict(digests(old, gone)), dict(digests(new, come))
        placed = {(row.photograph, row.split) for row in was.values()}
        photographs = {photograph for photograph, _ in placed}
        known = {id: row for id, row in now.items() if row.photograph in photographs}
        return Changes(
            added=[id for id in now if id not in was],
            removed=[id for id in was if id not in now],
            changed=[id for id in now if was.get(id, now[id]) != now[id]],
            moved=[id for id, row in known.items() if (row.photograph, row.split) not in placed],
            has_the_same_source=new.has_the_files_of(old) or _is_half_shared(old, was, new, now),
        )
    return None


def _shard_paths(manifest: Manifest) -> dict[tuple[str, str], str]:
    """Return the shard paths of the config that has every column, by split and SHA-256."""
    splits, *_ = manifest.configs.values()
    return {(split, shard.sha256): shard.path for split in splits for shard in splits[split]}


class _Digest(NamedTuple):
    split: str
    photograph: str
    """The hash of the photograph before any resizing."""
    stored: str
    """The hash of the photograph as the shard holds it."""
    row: str


def _is_half_shared(
    old: Manifest, was: Mapping[str, _Digest], new: Manifest, now: Mapping[str, _Digest]
) -> bool:
    """Return whether at least half of the smaller build's photographs are in both builds.

    A few prove nothing, because two clinics may share a test picture. `was` and `now` hold only
    the rows of the shards that differ.
    """
    before, after = ({row.photograph for row in rows.values()} for rows in (was, now))
    shared = before & after
    # Stripping changes an original's hash, but not the picture that was resized from it.
    if old.strips_metadata != new.strips_metadata:
        shared |= {
            now[id].photograph for id in was.keys() & now if was[id].stored == now[id].stored
        }
    in_identical_shards = old.row_count() - len(was)
    smaller = in_identical_shards + min(len(before), len(after))
    return in_identical_shards + len(shared) >= smaller / 2


def _digests(
    manifest: Manifest, shards: Iterable[tuple[str, Path]], *, strip: bool, as_native: bool
) -> Iterator[tuple[str, _Digest]]:
    """Yield each id with its hashes.

    With `strip`, the photograph's hash ignores its metadata. With `as_native`, it is the hash that
    a resized row has of its original.
    """
    id_name = manifest.about.columns_of().id
    for split, path in shards:
        for row in to_rows(read_table(pa.py_buffer(path.read_bytes()), manifest.format)):
            digest = xxhash.xxh3_128()
            for name, value in sorted(item for item in row.items() if item[1] is not None):
                for item in (name, *(value if isinstance(value, list) else [value])):
                    digest.update(item if isinstance(item, bytes) else ascii(item).encode())
            stored = photograph_key(row | {"native_sha256": None})
            if strip and not manifest.strips_metadata:
                with suppress(EyesetsError):
                    row["image"] = read_photograph(row["image"], path, strip=True).data
            if as_native and not manifest.resize:
                row["native_sha256"] = hashlib.sha256(row["image"]).hexdigest()
            yield row[id_name], _Digest(split, photograph_key(row), stored, digest.hexdigest())
