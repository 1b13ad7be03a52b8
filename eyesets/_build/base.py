"""The `datasets` builder that every dataset folder subclasses."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar
from weakref import finalize

import datasets

from eyesets._build.cache_key import cache_key
from eyesets._build.cases import Index
from eyesets._build.classify import open_sources
from eyesets._build.index import index_members
from eyesets._build.locate import locate, source_names
from eyesets._build.rows import RowReader
from eyesets._console import log
from eyesets._errors import EyesetsError, UsageError
from eyesets._paths import StrPath
from eyesets._schema.columns import Row
from eyesets._schema.dataset import DEFAULT_CONFIG, DatasetSpec
from eyesets._schema.features import features_of


class EyeBuilder(datasets.GeneratorBasedBuilder):  # type: ignore[misc]
    """Reads the sources given as arguments or `data_dir`, with the checks of `eyesets build`."""

    spec: ClassVar[DatasetSpec]
    DEFAULT_CONFIG_NAME = DEFAULT_CONFIG

    def __init_subclass__(cls) -> None:
        cls.BUILDER_CONFIGS = [datasets.BuilderConfig(name, "1.0.0") for name in cls.spec.configs]
        # The default of 100 rows a batch overflows Arrow's 2 GiB on volumes.
        cls.DEFAULT_WRITER_BATCH_SIZE = 2 if cls.spec.columns.volume else 16

    def __init__(
        self,
        *sources: StrPath,
        data_dir: StrPath | None = None,
        partial: bool = False,
        skip_invalid: bool = False,
        **options: Any,
    ) -> None:
        self._paths = locate(self.spec, (*sources, *([data_dir] if data_dir else [])))
        self._partial, self._skip_invalid = partial, skip_invalid
        # Left alone, every dataset's cache would be named after the module, `builder`.
        options.setdefault("dataset_name", self.spec.name)
        options.setdefault("hash", cache_key(self._paths, partial, skip_invalid))
        super().__init__(**options)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_index"}

    def download_and_prepare(
        self, output_dir: StrPath | None = None, *args: Any, **options: Any
    ) -> None:
        if output_dir and os.path.isdir(output_dir) and os.listdir(output_dir):  # noqa: PTH112, PTH208
            raise UsageError(
                f"{output_dir} is not empty, and `datasets` would delete what it holds or take it "
                "for this build. Name a new folder, or use eyesets.build()."
            )
        try:
            super().download_and_prepare(output_dir and os.fspath(output_dir), *args, **options)
        except datasets.exceptions.DatasetGenerationError as error:
            if isinstance(error.__cause__, EyesetsError):
                raise error.__cause__ from None
            raise

    @cached_property
    def _index(self) -> Index:
        opened = open_sources(self._paths, self.spec.rules)
        finalize(self, opened.close)
        return index_members(self.spec, opened.members, source_names(self._paths))

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(features=features_of(self.spec.configs[self.config.name]))

    def _split_generators(self, dl_manager: object) -> list[datasets.SplitGenerator]:
        splits = dict.fromkeys(case.split for case in self._index.cases if case.photographs)
        return [datasets.SplitGenerator(split, {"split": split}) for split in splits]

    def _generate_examples(self, split: str) -> Iterator[tuple[str, Row]]:
        columns = self.spec.configs[self.config.name]
        reader = RowReader(
            self.spec,
            self._index,
            self._partial,
            self._skip_invalid,
            with_volume=bool(columns.volume),
        )
        for row in reader.rows([split]):
            yield row[columns.id], {column.name: row[column.name] for column in columns}
        for sample, reasons in reader.skipped.items():
            log.warning("%s is left out: %s", sample, " ".join(reasons))
