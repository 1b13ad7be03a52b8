"""One task's view of a folder's stock: it copies rows from earlier shards, and writes new shards.

A hidden folder in the build has a record for each shard, which says what each row was made from. A
new shard is written into that folder too, and stays there until its build is complete. Both files
are named after the record's rows, so a shard whose rows are all unchanged is found by its name.
"""

import gzip
import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import pyarrow as pa
from pydantic import BaseModel

from eyesets._errors import EyesetsError
from eyesets._output import replacing
from eyesets._schema.about import NATIVE
from eyesets._store.hashes import hash_of
from eyesets._store.manifest import Format, StoredFile
from eyesets._store.shards import picture_bytes, read_table, to_rows, write_shard
from eyesets._types import Row

RECORD = ".rows.gz"
DAMAGE = OSError, EOFError, ValueError, zlib.error, EyesetsError

Place = tuple[str, str]
"""A case's split and its stored id."""


@dataclass(slots=True)
class Made:
    """A case that is ready to be stored."""

    split: str
    id: str
    row: Row
    native: Row | None = None
    """For a resized case, the original row without its photograph."""
    notes: dict[str, Any] = field(default_factory=dict)
    """What making the row has shown, as JSON data. It holds no name and no path."""
    key: str | None = None
    """A hash of all that the row was made from, or None if the row must never be reused."""
    is_reused: bool = False

    @property
    def bytes(self) -> int:
        rows = self.row, self.native or {}
        return max(sum(map(picture_bytes, row.values())) for row in rows)

    def row_for(self, config: str) -> Row:
        return self.native if config == NATIVE and self.native else self.row


class Line(NamedTuple):
    """A row's place and key, each hashed with the build's settings, and its notes."""

    case: str
    key: str | None
    notes: dict[str, Any]


class Record(BaseModel, frozen=True):
    config: str
    bytes: int
    sha256: str
    lines: list[Line]


class Stored(NamedTuple):
    """A shard that is ready to be put into the new build."""

    name: str
    file: Path
    config: str
    rows: int
    bytes: int
    sha256: str


@dataclass(eq=False)
class EarlierShard:
    file: Path
    record: Record
    is_sound: bool | None = None
    """Whether the file has its record's hash, or None if it was not read yet."""

    def content(self) -> pa.Buffer | None:
        stored = StoredFile(path="", bytes=self.record.bytes, sha256=self.record.sha256)
        content = None
        with suppress(OSError), pa.OSFile(str(self.file)) as opened:
            content = opened.read_buffer()
        self.is_sound = content is not None and stored.describes(memoryview(content))
        return content if self.is_sound else None

    def rows(self, format: Format, numbers: Sequence[int]) -> dict[int, Row]:
        """Return the rows with these numbers, or none if the file is damaged."""
        if not (content := self.content()):
            return {}
        return dict(zip(numbers, to_rows(read_table(content, format), numbers), strict=True))


@dataclass
class Shelf:
    folder: Path
    format: Format
    schemas: Mapping[str, pa.Schema]
    """The first is that of the config with all columns."""
    settings: str
    """A hash of whatever affects every row."""
    token: Path
    """A file that exists only as long as the build goes on."""
    earlier: Mapping[str, Path] = field(default_factory=dict)
    """By name, the earlier shards that hold any of the task's cases."""
    wanted: frozenset[str] = frozenset()
    """The hashed places of the task's cases, if there are earlier shards."""
    _rows: dict[EarlierShard, dict[int, Row]] = field(default_factory=dict, init=False)

    def hashed(self, fact: Place | str) -> str:
        return hash_of(self.settings, fact)

    def find(self, places: Sequence[Place], key: Callable[[], str]) -> list[Made] | None:
        """Return the rows of all these cases if they were made with this key, and otherwise None.

        `key` may have to read files, so it is called only if the cases were built before.
        """
        if not (self.earlier and all(known := [self._index[self.hashed(p)] for p in places])):
            return None
        expected = key()
        found = [self._made(*each, expected) for each in zip(places, known, strict=True)]
        return [made for made in found if made] if all(found) else None

    def store(self, config: str, cases: Sequence[Made]) -> Stored:
        """Return a shard with these cases: an earlier one if there is one, or else a new one."""
        self.stop_with_the_build()
        lines = [
            Line(self.hashed((made.split, made.id)), made.key and self.hashed(made.key), made.notes)
            for made in cases
        ]
        name = hash_of(config, lines) if cases[0].key else uuid4().hex
        shard = self._shards.get(name)
        if not (shard and (shard.is_sound or shard.content())):
            shard = self.write(name, config, lines, [made.row_for(config) for made in cases])
        return Stored(name, shard.file, config, len(cases), shard.record.bytes, shard.record.sha256)

    def write(self, name: str, config: str, lines: list[Line], rows: list[Row]) -> EarlierShard:
        file = self.folder / f"{name}.{self.format}"
        # A cluster may give a task to a second worker while the first is still writing.
        with replacing(file, self.folder / f"{uuid4().hex}.{self.format}.unfinished") as unfinished:
            size, sha256 = write_shard(unfinished, rows, self.schemas[config], self.format)
        record = Record.model_construct(config=config, bytes=size, sha256=sha256, lines=lines)
        if lines[0].key:
            save(self.folder / (name + RECORD), dict(record))
        return EarlierShard(file, record, is_sound=True)

    def stop_with_the_build(self) -> None:
        if not self.token.exists():
            raise CancelledError

    @cached_property
    def _shards(self) -> dict[str, EarlierShard]:
        records = ((name, read_record(self.folder, name)) for name in self.earlier)
        return {name: EarlierShard(self.earlier[name], found) for name, found in records if found}

    @cached_property
    def _index(self) -> dict[str, list[tuple[int, list[EarlierShard]]]]:
        """For each case, its row's number in each pair of a full and a native shard."""
        index, full_config = defaultdict(list), next(iter(self.schemas))
        for full in (s for s in self._shards.values() if s.record.config == full_config):
            lines, pair = full.record.lines, [full]
            if NATIVE in self.schemas:
                if not (native := self._shards.get(hash_of(NATIVE, lines))):
                    continue
                pair.append(native)
            for number, line in enumerate(lines):
                index[line.case].append((number, pair))
        return index

    def _made(
        self, place: Place, known: Sequence[tuple[int, list[EarlierShard]]], key: str
    ) -> Made | None:
        for number, pair in known:
            line = pair[0].record.lines[number]
            if line.key == self.hashed(key) and all(tables := list(map(self._rows_of, pair))):
                row, *native = (rows[number] for rows in tables)
                return Made(*place, row, next(iter(native), None), line.notes, key, is_reused=True)
        return None

    def _rows_of(self, shard: EarlierShard) -> dict[int, Row]:
        if shard not in self._rows:
            numbers = [n for n, line in enumerate(shard.record.lines) if line.case in self.wanted]
            self._rows[shard] = shard.rows(self.format, numbers)
        return self._rows[shard]


def read_record(folder: Path, name: str) -> Record | None:
    with suppress(*DAMAGE):
        return Record.model_validate_json(load(folder / (name + RECORD)))
    return None


def save(path: Path, data: object) -> None:
    """A file that is cut off or damaged fails gzip's checksum, and is then ignored."""
    path.unlink(missing_ok=True)
    path.write_bytes(gzip.compress(json.dumps(data).encode(), 1, mtime=0))


def load(path: Path) -> bytes:
    return gzip.decompress(path.read_bytes())
