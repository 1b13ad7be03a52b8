"""Keeps the stock of shards that the last build, or an unfinished one, has left in a folder.

Only the command's own process deletes from the stock. Each task gets a `Shelf` of it.
"""

import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
from pydantic import TypeAdapter

from eyesets._console import log
from eyesets._errors import EyesetsError
from eyesets._store.hashes import hash_of, software
from eyesets._store.manifest import Format
from eyesets._store.shelf import (
    DAMAGE,
    RECORD,
    EarlierShard,
    Place,
    Shelf,
    Stored,
    load,
    read_record,
    save,
)
from eyesets._store.swap import contained, current_manifest, linked
from eyesets._text import printable

_FOLDER, _COPIES = ".eyesets-reuse", ".copies.gz"
_OURS = r"[0-9a-f]{32}\.(arrow|parquet|rows\.gz|copies\.gz)(\.unfinished)?"
_SECONDS_WORTH_KEEPING = 60

Copies = dict[str, list[str]]
"""The hashes by which a draw of splits finds identical pictures, by a hash of their files."""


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
        token: Path,
    ) -> None:
        self._root, self._folder = root, contained(root, _FOLDER).absolute()
        settings = hash_of(software(), format, list(schemas), settings)
        self._shelf = Shelf(self._folder, format, schemas, settings, token.absolute())
        self._used: set[str] = set()
        self._files: dict[str, Path] = {}
        self._holders: dict[str, tuple[str, ...]] = {}
        """For each case of the new build, the names of the earlier shards that hold it."""
        if self._recorded():
            self._holders = dict.fromkeys(map(self._shelf.hashed, places), ())
        for name, shard in self._without_withdrawn_cases(self._earlier_shards()):
            self._files[name] = shard.file
            for case in (line.case for line in shard.record.lines if line.case in self._holders):
                self._holders[case] += (name,)
        self._delete_all_but({*_files_in(self._folder, _COPIES), *self._files_of(self._files)})

    def shelf_for(self, places: Iterable[Place]) -> Shelf:
        wanted = frozenset(map(self._shelf.hashed, places) if self._files else ())
        names = sorted({name for case in wanted for name in self._holders.get(case, ())})
        earlier = {name: self._files[name] for name in names}
        return replace(self._shelf, earlier=earlier, wanted=wanted)

    def place(self, shard: Stored, destination: Path) -> None:
        self._used.add(shard.name)
        is_ours = shard.file.parent == self._folder
        # Windows cannot delete any link to a loaded shard. A read-only one could not be synced.
        may_link = is_ours or (os.name != "nt" and os.access(shard.file, os.W_OK))
        if not (may_link and linked(shard.file.resolve(), destination)):
            # A running task may yet copy rows from an earlier shard, so only a new one is moved.
            is_new = is_ours and shard.name not in self._files
            (os.replace if is_new else shutil.copyfile)(shard.file, destination)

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
                save(self._folder / drawn, copies)
                copies.clear()  # For a million cases, this frees 250 MB.
            yield
        except BaseException as error:
            is_long = time.monotonic() - start > _SECONDS_WORTH_KEEPING
            is_kept = is_long or isinstance(error, KeyboardInterrupt)
            kept = before | ({drawn, *self._files_of(self._recorded())} if is_kept else set())
            self._delete_all_but(kept)
            if any(self._folder.glob(f"*.{self._shelf.format}")):
                log.info(
                    "The shards that were finished stay in %s, so the next build goes on from "
                    "there. To free their space instead, delete that folder.",
                    printable(str(self._root / _FOLDER)),
                )
            raise
        self._delete_all_but({drawn, *(name + RECORD for name in self._used)})

    def _recorded(self) -> list[str]:
        return [name.removesuffix(RECORD) for name in _files_in(self._folder, RECORD)]

    def _files_of(self, names: Iterable[str]) -> set[str]:
        return {name + ending for name in names for ending in (RECORD, f".{self._shelf.format}")}

    def _earlier_shards(self) -> Iterator[tuple[str, EarlierShard]]:
        manifest = current_manifest(self._root)
        built = {shard.sha256: shard.path for shard in manifest.shards()} if manifest else {}
        for name in self._recorded():
            with suppress(EyesetsError, KeyError):
                if record := read_record(self._folder, name):
                    path = f"{_FOLDER}/{name}.{self._shelf.format}"
                    path = path if (self._root / path).exists() else built[record.sha256]
                    yield name, EarlierShard(contained(self._root, path).absolute(), record)

    def _without_withdrawn_cases(
        self, shards: Iterable[tuple[str, EarlierShard]]
    ) -> Iterator[tuple[str, EarlierShard]]:
        """Take such cases out of the unfinished shards, in case this build is killed too."""
        for name, shard in shards:
            config, lines = shard.record.config, shard.record.lines
            kept = [number for number, line in enumerate(lines) if line.case in self._holders]
            if shard.file.parent != self._folder or len(kept) == len(lines):
                yield name, shard
            elif kept and (rows := shard.rows(self._shelf.format, kept)):
                lines = [lines[number] for number in kept]
                name = hash_of(config, lines)
                yield name, self._shelf.write(name, config, lines, [*rows.values()])

    def _delete_all_but(self, kept: Set[str]) -> None:
        for name in set(_files_in(self._folder)) - kept:
            (self._folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            self._folder.rmdir()


def earlier_copies(root: Path) -> Copies:
    found: Copies = {}
    for name in _files_in(root / _FOLDER, _COPIES):
        with suppress(*DAMAGE):
            found |= TypeAdapter(Copies).validate_json(load(root / _FOLDER / name))
    return found


def _files_in(folder: Path, ending: str = "") -> list[str]:
    return sorted(path.name for path in folder.glob(f"*{ending}") if re.fullmatch(_OURS, path.name))
