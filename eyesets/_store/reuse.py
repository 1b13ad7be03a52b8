"""Lets a build copy the rows that the last build, or an unfinished one, has made already.

A hidden folder in the build has a record for each shard, which says what each row was made from. A
new shard is written into that folder too, and stays there until its build is complete. Both files
are named after the record's rows, so a shard whose rows are all unchanged is found by its name.
"""

import gzip
import json
import os
import re
import shutil
import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self
from uuid import uuid4

import pyarrow as pa
from pydantic import BaseModel, TypeAdapter

from eyesets._console import log
from eyesets._errors import EyesetsError
from eyesets._output import replacing
from eyesets._schema.about import NATIVE
from eyesets._store.hashes import hash_of, software
from eyesets._store.manifest import Format, StoredFile
from eyesets._store.shards import read_table, to_rows, write_shard
from eyesets._store.swap import contained, current_manifest, linked
from eyesets._text import printable
from eyesets._types import Row

_FOLDER = ".eyesets-reuse"
_RECORD, _COPIES = ".rows.gz", ".copies.gz"
_OURS = r"[0-9a-f]{32}\.(arrow|parquet|rows\.gz|copies\.gz)(\.unfinished)?"
_DAMAGE = OSError, EOFError, ValueError, zlib.error, EyesetsError
_SECONDS_WORTH_KEEPING = 60

Place = tuple[str, str]
"""A case's split and its stored id."""
Copies = dict[str, list[str]]
"""The hashes by which a draw of splits finds identical pictures, by a hash of their files."""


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

    def row_for(self, config: str) -> Row:
        return self.native if config == NATIVE and self.native else self.row

    def only(self, names: Iterable[str]) -> Self:
        return replace(self, row={name: self.row[name] for name in names}, native=None)


class _Line(NamedTuple):
    """A row's place and key, each hashed with the build's settings, and its notes."""

    case: str
    key: str | None
    notes: dict[str, Any]


class _Record(BaseModel, frozen=True):
    config: str
    bytes: int
    sha256: str
    lines: list[_Line]


@dataclass(eq=False)
class _Shard:
    file: Path
    record: _Record
    is_sound: bool | None = None
    """Whether the file has its record's hash, or None if it was not read yet."""
    passed: int = 0
    """How many of its rows the build needs no more. After the last, they are all freed."""
    _rows: list[Row] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def content(self) -> pa.Buffer | None:
        stored = StoredFile(path="", bytes=self.record.bytes, sha256=self.record.sha256)
        content = None
        with suppress(OSError), pa.OSFile(str(self.file)) as opened:
            content = opened.read_buffer()
        self.is_sound = content is not None and stored.describes(memoryview(content))
        return content if self.is_sound else None

    def rows(self, format: Format) -> list[Row]:
        """Return the rows, or none if the file is damaged."""
        with self._lock:
            if not self._rows and self.is_sound is not False and (content := self.content()):
                self._rows = list(to_rows(read_table(content, format)))
            return self._rows

    def pass_a_row(self) -> None:
        with self._lock:
            self.passed += 1
            self._rows = self._rows if self.passed < len(self.record.lines) else []


class Stock:
    """The shards that a folder has already, and those that the running build adds.

    The first of the `schemas` is that of the config with all columns. `settings` is whatever
    affects every row, and `places` has each case of the new build.
    """

    def __init__(
        self,
        root: Path,
        format: Format,
        schemas: Mapping[str, pa.Schema],
        settings: object,
        places: Iterable[Place],
    ) -> None:
        self._folder, self._format, self._schemas = contained(root, _FOLDER), format, schemas
        self._settings = hash_of(software(), format, list(schemas), settings)
        self._full = next(iter(schemas))
        self._used: set[str] = set()
        self.reused: dict[str, int] = {}
        """The number of reused rows in each full shard of the new build."""
        self._shards = dict(self._earlier_shards(root))
        self._rows: dict[str, list[tuple[int, list[_Shard]]]] = defaultdict(list)
        """For each case, its row's number in each pair of a full and a native shard."""
        wanted = set(map(self._hashed, places)) if self._shards else set()
        self._withdraw_all_but(wanted)
        for shard in self._shards.values():
            shard.passed = sum(line.case not in wanted for line in shard.record.lines)
            if shard.record.config == self._full:
                self._index(shard)

    def find(self, places: Sequence[Place], key: Callable[[], str]) -> list[Made] | None:
        """Return the rows of all these cases if they were made with this key, and otherwise None.

        `key` may have to read files, so it is called only if the cases were built before.
        """
        known = (
            [self._rows.get(self._hashed(place), []) for place in places] if self._rows else [[]]
        )
        expected = key() if all(known) else None
        found = [self._made(*each, expected) for each in zip(places, known, strict=False)]
        for shard in (shard for rows in known for _, pair in rows for shard in pair):
            shard.pass_a_row()
        return [made for made in found if made] if all(found) else None

    def store(self, config: str, cases: Sequence[Made], destination: Path) -> tuple[int, str]:
        """Put a shard with these cases at `destination`, and return its size and its SHA-256."""
        lines = [
            _Line(
                self._hashed((made.split, made.id)), made.key and self._hashed(made.key), made.notes
            )
            for made in cases
        ]
        name = hash_of(config, lines) if cases[0].key else uuid4().hex
        shard = self._shards.get(name)
        if not (shard and (shard.is_sound or shard.content())):
            shard = self._write(name, config, lines, [made.row_for(config) for made in cases])
        self._used.add(name)
        if config == self._full:
            self.reused[name] = sum(made.is_reused for made in cases)
        is_ours = shard.file.parent == self._folder
        # Windows cannot delete any link to a loaded shard. A read-only one could not be synced.
        may_link = is_ours or (os.name != "nt" and os.access(shard.file, os.W_OK))
        if not (may_link and linked(shard.file.resolve(), destination)):
            (os.replace if is_ours else shutil.copyfile)(shard.file, destination)
        return shard.record.bytes, shard.record.sha256

    @contextmanager
    def building(self, copies: Copies) -> Iterator[None]:
        """Keep only the new build's records after the block. If it stops, keep its work as well.

        A build that fails soon leaves the folder as it was, since little would be saved.
        """
        before, start = set(_files_in(self._folder)), time.monotonic()
        drawn = hash_of(copies) + _COPIES
        self._folder.mkdir(exist_ok=True)
        try:
            if copies:
                _save(self._folder / drawn, copies)
            yield
        except BaseException as error:
            is_long = time.monotonic() - start > _SECONDS_WORTH_KEEPING
            is_kept = is_long or isinstance(error, KeyboardInterrupt)
            kept = before | ({drawn, *self._files_of(self._recorded())} if is_kept else set())
            self._delete_all_but(kept)
            if any(self._folder.glob(f"*.{self._format}")):
                log.info(
                    "The shards that were finished stay in %s, so the next build goes on from "
                    "there. To free their space instead, delete that folder.",
                    printable(str(self._folder)),
                )
            raise
        self._delete_all_but({drawn, *(name + _RECORD for name in self._used)})

    def _hashed(self, fact: Place | str) -> str:
        return hash_of(self._settings, fact)

    def _recorded(self) -> list[str]:
        return [name.removesuffix(_RECORD) for name in _files_in(self._folder, _RECORD)]

    def _files_of(self, names: Iterable[str]) -> set[str]:
        return {name + ending for name in names for ending in (_RECORD, f".{self._format}")}

    def _earlier_shards(self, root: Path) -> Iterator[tuple[str, _Shard]]:
        manifest = current_manifest(root)
        built = {shard.sha256: shard.path for shard in manifest.shards()} if manifest else {}
        for name in self._recorded():
            with suppress(*_DAMAGE, KeyError):
                record = _Record.model_validate_json(_load(self._folder / (name + _RECORD)))
                path = f"{_FOLDER}/{name}.{self._format}"
                path = path if (root / path).exists() else built[record.sha256]
                yield name, _Shard(contained(root, path), record)

    def _withdraw_all_but(self, wanted: Set[str]) -> None:
        """Take every other case out of the unfinished shards, in case this build is killed too."""
        for name, shard in list(self._shards.items()):
            config, lines = shard.record.config, shard.record.lines
            kept = [number for number, line in enumerate(lines) if line.case in wanted]
            if shard.file.parent == self._folder and len(kept) < len(lines):
                del self._shards[name]
                if kept and (rows := shard.rows(self._format)):
                    lines, rows = [lines[n] for n in kept], [rows[n] for n in kept]
                    name = hash_of(config, lines)
                    self._shards[name] = self._write(name, config, lines, rows)
        self._delete_all_but({*_files_in(self._folder, _COPIES), *self._files_of(self._shards)})

    def _index(self, full: _Shard) -> None:
        lines, pair = full.record.lines, [full]
        if NATIVE in self._schemas:
            if not (native := self._shards.get(hash_of(NATIVE, lines))):
                return
            pair.append(native)
        for number, line in enumerate(lines):
            self._rows[line.case].append((number, pair))

    def _made(
        self, place: Place, known: Sequence[tuple[int, list[_Shard]]], key: str | None
    ) -> Made | None:
        for number, pair in known:
            line = pair[0].record.lines[number]
            if (
                key
                and line.key == self._hashed(key)
                and all(tables := [shard.rows(self._format) for shard in pair])
            ):
                row, *native = (rows[number] for rows in tables)
                return Made(*place, row, next(iter(native), None), line.notes, key, is_reused=True)
        return None

    def _write(self, name: str, config: str, lines: list[_Line], rows: list[Row]) -> _Shard:
        file = self._folder / f"{name}.{self._format}"
        with replacing(file, file.with_name(f"{file.name}.unfinished")) as unfinished:
            size, sha256 = write_shard(unfinished, rows, self._schemas[config], self._format)
        record = _Record.model_construct(config=config, bytes=size, sha256=sha256, lines=lines)
        if lines[0].key:
            _save(self._folder / (name + _RECORD), dict(record))
        return _Shard(file, record, is_sound=True)

    def _delete_all_but(self, kept: Set[str]) -> None:
        for name in set(_files_in(self._folder)) - kept:
            (self._folder / name).unlink()
        with suppress(OSError):
            self._folder.rmdir()


def earlier_copies(root: Path) -> Copies:
    found: Copies = {}
    for name in _files_in(root / _FOLDER, _COPIES):
        with suppress(*_DAMAGE):
            found |= TypeAdapter(Copies).validate_json(_load(root / _FOLDER / name))
    return found


def _files_in(folder: Path, ending: str = "") -> list[str]:
    return sorted(path.name for path in folder.glob(f"*{ending}") if re.fullmatch(_OURS, path.name))


def _save(path: Path, data: object) -> None:
    """A file that is cut off or damaged fails gzip's checksum, and is then ignored."""
    path.unlink(missing_ok=True)
    path.write_bytes(gzip.compress(json.dumps(data).encode(), 1, mtime=0))


def _load(path: Path) -> bytes:
    return gzip.decompress(path.read_bytes())
