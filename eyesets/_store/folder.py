"""Opens a built folder for reading. Every command that takes a built folder uses this."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Self, TypeVar

import pyarrow as pa

from eyesets._arguments import StrPath, user_path
from eyesets._columns.schema import Schema
from eyesets._console import progress
from eyesets._errors import EyesetsError, UsageError, refusal
from eyesets._parallel import ordered_map
from eyesets._schema.splits import SPLITS
from eyesets._store.manifest import MANIFEST, Shard, StoredFile
from eyesets._store.shards import read_columns, read_table, to_rows
from eyesets._store.swap import current_manifest, current_path
from eyesets._text import printable, quoted
from eyesets._types import Row
from eyesets._workers import Load, Workers

T = TypeVar("T")

AGAIN = "Build or download the folder again."
_BYTES_OF_TEN_B_SCANS = 2_500_000
# The valid column types. `datasets` could check them, but it takes a second to import.
_DTYPE = (
    r"images?|class|bool|null|u?int(?:8|16|32|64)|float(?:16|32|64)?|double|date(?:32|64)"
    r"|(?:large_)?(?:string|binary)(?:_view)?|(?:time|duration|decimal)\w*[\[(].+"
)


class Folder:
    """A built folder with its manifest.

    `full_config` is the config with every column, and `light_config` is the one without the OCT
    volume. They are the same config in a build that has no volume.
    """

    def __init__(self, path: StrPath) -> None:
        self.root = user_path(path)
        self._name = printable(str(self.root))
        manifest = current_manifest(self.root) if self.root.is_dir() else None
        if manifest is None:
            cause = f"is not a built folder: it has no {MANIFEST}."
            remedy = (
                "Name the folder that `eyesets build` wrote. Repeat a build that was interrupted."
            )
            raise refusal("not-built", self, cause, remedy)
        self.manifest, self.about = manifest, manifest.about
        if not self._is_coherent():
            raise self._broken("bad-manifest", MANIFEST, "is damaged: its fields are inconsistent.")
        self.full_config, *_ = manifest.configs
        *_, self.light_config = manifest.configs

    def __str__(self) -> str:
        return self._name

    def for_a_worker(self, ids: Iterable[str] = ()) -> Self:
        """Return a small copy that can read any shard it is given, from any working directory.

        Its manifest lists no shards, and knows of identical photographs only among `ids`.
        """
        small, twins = copy(self), self.manifest.duplicate_splits
        changes: Row = {
            **{name: [] for name in ("duplicates", "disputed", "skipped", "warnings")},
            "duplicate_splits": {id: twins[id] for id in ids if id in twins},
            "configs": {},
            "native": {},
            "description": None,
        }
        small.root, small.manifest = self.root.absolute(), self.manifest.model_copy(update=changes)
        return small

    def share_with(self, workers: Workers) -> None:
        workers.share([current_path(self.root, MANIFEST)])

    def load_of(self, config: str) -> Load:
        """Return the work of decoding a config's pictures. A volume's are counted by their size."""
        shards = [shard for shards in self.splits(config).values() for shard in shards]
        scans = sum(shard.bytes for shard in shards) // _BYTES_OF_TEN_B_SCANS
        pictures = max(self.manifest.row_count(), scans * bool(self.columns(config).volume))
        return Load(pictures, 2 * max(shard.bytes for shard in shards))

    @property
    def title(self) -> str:
        """The dataset's title, or the folder's name if the data is known only by its place."""
        place = self.manifest.source.place
        return printable(self.root.resolve().name) if place else self.about.title

    def columns(self, config: str) -> Schema:
        return self.about.columns_of(config, resized=bool(self.manifest.resize))

    def splits(self, config: str, only: str | None = None) -> dict[str, list[Shard]]:
        if config not in self.manifest.configs:
            raise UsageError(str(self._lacks("config", config, self.manifest.configs)))
        splits = self.manifest.configs[config]
        if only is not None and only not in splits:
            raise self._lacks("split", only, splits)
        return splits if only is None else {only: splits[only]}

    def split_names(self, names: str) -> list[str]:
        """Return the splits in a text such as `test`, `train+validation` or `all`."""
        if names == "all":
            return list(self.splits(self.light_config))
        parts = dict.fromkeys(part.strip() for part in names.split("+"))
        return [name for part in parts for name in self.splits(self.light_config, part)]

    def ids(self, splits: str) -> list[str]:
        name = self.about.columns_of().id
        return [id for s in self.split_names(splits) for id in self.scalars(s)[name].to_pylist()]

    def path(self, file: StoredFile) -> Path:
        """Return the path of a file in the manifest, after checking that it has the right size."""
        path = current_path(self.root, file.path)
        if not path.is_file():
            raise self._broken("not-found", file.path, "is missing.")
        if (size := path.stat().st_size) != file.bytes:
            cause = f"has {size:,} bytes, but the manifest says {file.bytes:,}."
            raise self._broken("file-size", file.path, cause)
        return path

    def read(self, file: StoredFile) -> pa.Buffer:
        # The file is not memory-mapped, because mapped pages would keep counting as memory in use.
        with pa.OSFile(str(self.path(file))) as opened:
            content = opened.read_buffer()
        if not file.describes(memoryview(content)):
            raise self._broken("wrong-hash", file.path, "does not have the manifest's SHA-256.")
        return content

    @contextmanager
    def opening(self, shard: Shard) -> Iterator[Path]:
        try:
            yield self.path(shard)
        except (pa.ArrowException, OSError, KeyError) as error:
            cause = f"cannot be read ({quoted(str(error))})."
            raise self._broken("cut-off", shard.path, cause) from error

    def check(self, shard: Shard, table: pa.Table) -> None:
        """Check a shard that was read without hashing. This misses damage inside a picture."""
        table.validate(full=True)
        if len(table) != shard.rows:
            cause = "does not have the manifest's number of rows."
            raise self._broken("row-count", shard.path, cause)

    def table(self, shard: Shard) -> pa.Table:
        with self.opening(shard):
            return read_table(self.read(shard), self.manifest.format)

    def _with_known_classes(self, shard: Shard, table: pa.Table) -> pa.Table:
        for column in (column for column in self.about.columns if column.classes):
            if set(table[column.name].to_pylist()) - {None, *range(len(column.classes))}:
                name = printable(column.name)
                cause = f"has a `{name}` that {MANIFEST} does not list as a class."
                raise self._broken("unknown-class", shard.path, cause)
        return table

    def scalars(self, split: str, *, native: bool = False, with_volume: bool = False) -> pa.Table:
        """Return a split's columns without the pictures. For speed, the shards are not hashed.

        With `native`, a resized copy gives the values before resizing, if it carries them.
        Otherwise, `with_volume` adds the depth and scale of the volume beside each photograph.
        """
        light, full = (
            [column.name for column in self.columns(config) if not column.is_picture]
            for config in (self.light_config, self.full_config)
        )
        is_full = with_volume and not native and full != light
        names, config = (full, self.full_config) if is_full else (light, self.light_config)
        tables, shards = [], self.splits(config, split)[split]
        for shard in self.manifest.native.get(split, shards) if native else shards:
            with self.opening(shard) as path:
                tables.append(read_columns(path, self.manifest.format, names))
                self.check(shard, self._with_known_classes(shard, tables[-1]))
        return pa.concat_tables(tables)

    def scalar_rows(
        self, splits: str | None = None, *, native: bool = False, with_volume: bool = False
    ) -> Iterator[tuple[str, Row]]:
        """Yield (split, row without pictures) for each case in `splits`, or in all splits."""
        names = self.split_names(splits) if splits is not None else self.manifest.split_sizes()
        tables = ((s, self.scalars(s, native=native, with_volume=with_volume)) for s in names)
        batches = ((split, batch) for split, table in tables for batch in table.to_batches())
        return ((split, row) for split, batch in batches for row in batch.to_pylist())

    def rows(self, config: str, split: str | None = None) -> Iterator[Row]:
        for shards in self.splits(config, split).values():
            for shard in shards:
                yield from self.rows_of(shard)

    def rows_at(self, config: str, places: Sequence[int]) -> Iterator[Row]:
        """Yield the rows with these ascending numbers, counted through all splits."""
        start = 0
        for shard in chain.from_iterable(self.splits(config).values()):
            first, end = (bisect_left(places, n) for n in (start, start + shard.rows))
            if first < end:
                yield from self.rows_of(shard, [place - start for place in places[first:end]])
            start += shard.rows

    def rows_of(self, shard: Shard, numbers: Iterable[int] | None = None) -> Iterator[Row]:
        return to_rows(self._with_known_classes(shard, self.table(shard)), numbers)

    def true_rows(self, split: str) -> Iterator[Row]:
        """Yield the rows to score against, which are the native ones if the build carries them."""
        for shard in self.manifest.native.get(split) or self.splits(self.light_config)[split]:
            yield from self.rows_of(shard)

    def map_rows(
        self, function: Callable[[str, Row], T], title: str, *, with_volume: bool = False
    ) -> Iterator[T]:
        """Yield `function(split, row)` for each row, using threads and showing a progress bar."""
        config = self.full_config if with_volume else self.light_config
        rows = ((split, row) for split in self.splits(config) for row in self.rows(config, split))
        weight = self.columns(config).volume_bytes
        results = ordered_map(lambda item: function(*item), rows, weight=lambda i: weight(i[1]))
        return progress(results, title, self.manifest.row_count())

    def map_shards(
        self, function: Callable[[Self, str, Row], T], title: str, workers: Workers, row_bytes: int
    ) -> Iterator[T]:
        """Yield `function(folder, split, row)` for each row, with a whole shard as one task.

        The rows have no volumes. `row_bytes` is the size of one result.
        """
        self.share_with(workers)
        ids = iter(self.ids("all") if self.manifest.duplicates else ())
        tasks = (
            (self.for_a_worker(islice(ids, shard.rows)), split, shard)
            for split, shards in self.splits(self.light_config).items()
            for shard in shards
        )
        each, load = partial(_each_row, function), self.load_of(self.light_config)
        results = workers.map(each, tasks, load, lambda task: task[2].rows * row_bytes)
        return progress(chain.from_iterable(results), title, self.manifest.row_count())

    def _broken(self, code: str, path: str, cause: str) -> EyesetsError:
        return refusal(code, f"{self}/{path}", cause, AGAIN)

    def _lacks(self, kind: str, name: str, there: Iterable[str]) -> EyesetsError:
        remedy = f"Choose from: {', '.join(there)}."
        return refusal(f"no-{kind}", self, f"has no {kind} {quoted(name)}.", remedy)

    def _is_coherent(self) -> bool:
        manifest = self.manifest
        try:
            configs = self.about.configs
        except ValueError:
            return False
        native_sizes = {s: sum(shard.rows for shard in each) for s, each in manifest.native.items()}
        return (
            bool(manifest.cards)
            and all(re.fullmatch(_DTYPE, column.dtype) for column in self.about.columns)
            and manifest.dataset == self.about.name
            and set(manifest.configs) <= set(configs)
            and all(id in manifest.duplicate_splits for ids in manifest.duplicates for id in ids)
            and all(splits and set(splits) <= set(SPLITS) for splits in manifest.configs.values())
            and native_sizes in ({}, manifest.split_sizes() if manifest.resize else {})
            and all(shards for splits in manifest.configs.values() for shards in splits.values())
        )


def _each_row(function: Callable[..., T], task: tuple[Folder, str, Shard]) -> list[T]:
    built, split, shard = task
    return [function(built, split, row) for row in built.rows_of(shard)]
