"""A built folder, opened for reading. Every later command starts here."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from eyesets._errors import EyesetsError, UsageError
from eyesets._folder.arrow import read_table, to_rows
from eyesets._folder.manifest import MANIFEST, File, Shard
from eyesets._folder.swap import current_manifest, current_path
from eyesets._paths import StrPath, user_path
from eyesets._schema.columns import Columns, Row
from eyesets._schema.features import features_of
from eyesets._schema.splits import SPLITS
from eyesets._text import printable, quoted

AGAIN = "Build or download the folder again."


class Folder:
    def __init__(self, path: StrPath) -> None:
        self.root = user_path(path)
        manifest = current_manifest(self.root) if self.root.is_dir() else None
        if manifest is None:
            raise EyesetsError(
                f"{self} is not a built folder: it has no {MANIFEST}. Name the folder that "
                "`eyesets build` wrote."
            )
        self.manifest, self.about = manifest, manifest.about
        if not self._is_coherent():
            raise EyesetsError(f"{self}/{MANIFEST} is damaged: its parts do not fit. {AGAIN}")
        self.full_config, *_ = manifest.configs
        *_, self.light_config = manifest.configs

    def __str__(self) -> str:
        return printable(str(self.root))

    def columns(self, config: str) -> Columns:
        return self.about.columns_of(config, resized=bool(self.manifest.resize))

    def splits(self, config: str, only: str | None = None) -> dict[str, list[Shard]]:
        if config not in self.manifest.configs:
            raise UsageError(self._lacks("config", config, self.manifest.configs))
        splits = self.manifest.configs[config]
        if only is not None and only not in splits:
            raise EyesetsError(self._lacks("split", only, splits))
        return splits if only is None else {only: splits[only]}

    def path(self, file: File) -> Path:
        """Where a listed file is, after the checks that cost nothing."""
        path = current_path(self.root, file.path)
        if not path.is_file():
            raise EyesetsError(f"{self}/{file.path} is missing. {AGAIN}")
        if (size := path.stat().st_size) != file.bytes:
            raise EyesetsError(
                f"{self}/{file.path} has {size:,} bytes, but the manifest says {file.bytes:,}. "
                f"{AGAIN}"
            )
        return path

    def read(self, file: File) -> pa.Buffer:
        # Not mapped, because mapped pages would count as memory in use until the end.
        with pa.OSFile(str(self.path(file))) as opened:
            content = opened.read_buffer()
        if not file.describes(memoryview(content)):
            raise EyesetsError(f"{self}/{file.path} does not have the manifest's SHA-256. {AGAIN}")
        return content

    def table(self, shard: Shard) -> pa.Table:
        try:
            return read_table(self.read(shard), self.manifest.format)
        except (pa.ArrowException, OSError) as error:
            raise EyesetsError(
                f"{self}/{shard.path} cannot be read ({quoted(str(error))}). {AGAIN}"
            ) from error

    def rows(self, config: str, split: str | None = None) -> Iterator[Row]:
        for shards in self.splits(config, split).values():
            for shard in shards:
                yield from to_rows(self.table(shard))

    def rows_with_splits(self, config: str) -> Iterator[tuple[str, Row]]:
        return ((split, row) for split in self.splits(config) for row in self.rows(config, split))

    def _lacks(self, kind: str, name: str, there: Iterable[str]) -> str:
        return f"{self} has no {kind} {quoted(name)}. Choose from: {', '.join(there)}."

    def _is_coherent(self) -> bool:
        manifest = self.manifest
        try:
            configs = self.about.configs
            features_of(self.about.columns)
        except ValueError:
            return False
        return (
            bool(manifest.cards)
            and manifest.dataset == self.about.name
            and set(manifest.configs) <= set(configs)
            and all(id in manifest.duplicate_splits for ids in manifest.duplicates for id in ids)
            and all(splits and set(splits) <= set(SPLITS) for splits in manifest.configs.values())
            and all(shards for splits in manifest.configs.values() for shards in splits.values())
        )
