"""The `datasets` builder that every dataset folder subclasses."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from glob import glob
from typing import Any, ClassVar

import datasets

from eyesets._arguments import StrPath, flattened
from eyesets._build.declaration import check_declaration
from eyesets._build.intake import Intake, Origin, cache_key, is_url
from eyesets._build.read_case import Case, CaseReader
from eyesets._build.rows import RowReader
from eyesets._cards.card import plain_prose, prose_beside
from eyesets._console import log
from eyesets._discover.files import Files
from eyesets._discover.layout import Layout
from eyesets._discover.listed import OWN_RELEASE, CaseFiles
from eyesets._errors import EyesetsError, UsageError, one_per_cause
from eyesets._schema.about import DEFAULT_CONFIG, About, Licence, configs_of
from eyesets._schema.columns import Row, Schema
from eyesets._schema.features import features_of
from eyesets._schema.published import Count, Fingerprints, plain_counts
from eyesets._score.challenge import Scoring, recorded


class FundusBuilder(datasets.GeneratorBasedBuilder):  # type: ignore[misc]
    """Reads the sources that are given as arguments, `data_dir` or `data_files`.

    A dataset declares the attributes below, and lists its cases in `cases`. One that comes in
    many releases can declare a `LAYOUT` instead. Nothing is read until rows are asked for.
    """

    NAME: ClassVar[str]
    """On the command line."""
    COLUMNS: ClassVar[Schema]
    DESCRIPTION: ClassVar[str] = ""
    HOMEPAGE: ClassVar[str] = ""
    CITATION: ClassVar[str] = ""
    LICENCE: ClassVar[Licence]
    """With a `LAYOUT`, each release has its own."""
    LAYOUT: ClassVar[Layout | None] = None
    COUNTS: ClassVar[tuple[Count, ...]] = ()
    FINGERPRINTS: ClassVar[Fingerprints] = Fingerprints()
    ORIGIN: ClassVar[Origin] = "This dataset cannot be downloaded for you. Name your copy."
    """Where its archives can be downloaded, or else how people get it."""
    SCORING: ClassVar[Scoring | None] = None
    MASKS_ARE_WHITE: ClassVar[bool] = False
    """Whether predicted masks are white on black. Otherwise their corners show the background."""
    HUB_METADATA: ClassVar[Mapping[str, Any]] = {}

    DEFAULT_CONFIG_NAME = DEFAULT_CONFIG

    def __init_subclass__(cls) -> None:
        check_declaration(cls)
        cls.BUILDER_CONFIGS = [datasets.BuilderConfig(n, "1.0.0") for n in configs_of(cls.COLUMNS)]
        # The default of 100 rows a batch overflows Arrow's 2 GiB on volumes.
        cls.DEFAULT_WRITER_BATCH_SIZE = 2 if cls.COLUMNS.volume else 16

    def __init__(
        self,
        *sources: StrPath,
        data_dir: StrPath | None = None,
        data_files: Any = None,
        partial: bool = False,
        skip_invalid: bool = False,
        **options: Any,
    ) -> None:
        self._partial, self._skip_invalid = partial, skip_invalid
        # Left alone, every dataset's cache would be named after the module, `builder`.
        self._options = {"dataset_name": self.NAME, **options}
        super().__init__(**self._options)
        named = [*flattened(sources), *([data_dir] if data_dir else []), *_files(data_files)]
        self._intake = Intake(self._about(), self, named)
        self._warns_by_split = True

    @property
    def features(self) -> datasets.Features:
        """Of the chosen config."""
        return features_of(self._columns)

    @property
    def found_splits(self) -> list[str]:
        """Those that the sources have photographs for."""
        return self._intake.plan.splits

    def checked_rows(self, split: str) -> Iterator[Row]:
        """A split's rows, with pictures as bytes. Raises EyesetsError with every problem."""
        reader = self._reader
        for row in reader.rows(split):
            yield {column.name: row[column.name] for column in self._columns}
        if self._warns_by_split:
            self._warn(split)

    def cases(self, files: Files) -> Iterable[CaseFiles]:
        """Yield what each row is made of. It is not called for a dataset with a `LAYOUT`."""
        raise UsageError(f"{type(self).__name__} needs a method cases(files), or a LAYOUT.")

    def complete_case(self, case: Case) -> None:
        """Add or check what only this dataset knows. It is called on several threads.

        Raise EyesetsError to refuse the case; its text follows the photograph's name.
        """

    @classmethod
    def draw_sample(cls) -> Iterable[tuple[str, bytes]]:
        """The names and bytes of a small synthetic archive."""
        raise UsageError(f"{cls.NAME} has no sample. Name your own copy instead.")

    def download_and_prepare(
        self, output_dir: StrPath | None = None, *args: Any, **options: Any
    ) -> None:
        if output_dir and os.path.isdir(output_dir) and os.listdir(output_dir):  # noqa: PTH112, PTH208
            raise UsageError(
                f"{output_dir} is not empty, and `datasets` would delete what it holds or take it "
                "for this build. Name a new folder, or use eyesets.build()."
            )
        self._key_the_cache()
        try:
            super().download_and_prepare(output_dir and os.fspath(output_dir), *args, **options)
        except datasets.exceptions.DatasetGenerationError as error:
            if isinstance(error.__cause__, EyesetsError):
                raise error.__cause__ from None
            raise

    def as_dataset(self, *args: Any, **options: Any) -> Any:
        self._key_the_cache()
        return super().as_dataset(*args, **options)

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(
            description=self.DESCRIPTION,
            features=self.features,
            homepage=self.HOMEPAGE,
            license=next(iter(self._licences().values())).name,
            citation=self.CITATION,
        )

    def _split_generators(self, dl_manager: object) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator(split, {"split": split}) for split in self.found_splits]

    def _generate_examples(self, split: str) -> Iterator[tuple[str, Row]]:
        return ((row[self.COLUMNS.id], row) for row in self.checked_rows(split))

    def _licences(self) -> dict[str, Licence]:
        """By release."""
        if layout := self.LAYOUT:
            return {release.name: release.licence for release in (*layout.releases, layout.loose)}
        return {OWN_RELEASE: self.LICENCE}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_reader"}

    @cached_property
    def _columns(self) -> Schema:
        return configs_of(self.COLUMNS)[self.config.name]

    @cached_property
    def _reader(self) -> RowReader:
        plan, with_volume = self._intake.plan, bool(self._columns.volume)
        reader = CaseReader(self.COLUMNS, plan, self.complete_case, with_volume)
        return RowReader(reader, self.COUNTS, self._partial, self._skip_invalid)

    def _about(self) -> About:
        info = self._info()
        if info.features != self.features:
            raise UsageError(
                f"{type(self).__name__}._info has other features than COLUMNS. Change those."
            )
        return About(
            name=self.NAME,
            description=info.description,
            homepage=info.homepage,
            citation=info.citation,
            columns=tuple(self.COLUMNS),
            published_counts=self.COUNTS
            if self.LAYOUT
            else self.COUNTS or plain_counts(self.COLUMNS),
            fingerprints=self.FINGERPRINTS,
            id_ranges=self.LAYOUT.id_ranges if self.LAYOUT else {},
            hub_metadata={"pretty_name": self.NAME.upper(), "tags": [], **self.HUB_METADATA},
            card=self._card_prose() or plain_prose(self.NAME, info.description, info.citation),
            challenge=recorded(self.SCORING, self.COLUMNS, self.LAYOUT) if self.SCORING else None,
            masks_are_white=self.MASKS_ARE_WHITE,
        )

    @classmethod
    def _card_prose(cls) -> str | None:
        return prose_beside(next(c for c in cls.__mro__ if "NAME" in vars(c)).__module__)

    def _key_the_cache(self) -> None:
        """`datasets` takes its key at construction, but ours follows from the sources."""
        if "hash" not in self._options:
            settings = (
                type(self).__module__,
                type(self).__qualname__,
                self._partial,
                self._skip_invalid,
            )
            self._options["hash"] = cache_key(self._intake.paths, *settings)
            super().__init__(**self._options)

    def _warn(self, split: str) -> None:
        reader, plan = self._reader, self._intake.plan
        warnings = [*reader.warnings(split), *reader.soft_differences()]
        if split == plan.splits[0]:
            warnings += [
                *plan.warnings,
                *plan.notes,
                *(f"Passed over {s}" for s in plan.table.passed_over_lines()),
            ]
        warnings += [
            f"{origin.column} of {split} comes from {origin.in_words}."
            for origin in plan.table.origins
            if origin.loose and origin.split == split
        ]
        invalid = reader.invalid_cases(split).items()
        warnings += one_per_cause(
            (id, f"{id} is left out: {text}") for id, texts in invalid for text in texts
        )
        for warning in warnings:
            log.warning("%s", warning)


def _files(data_files: Any) -> Iterator[StrPath]:
    """A mapping's keys are not heeded, since the ids or the release's folders decide the splits."""
    if isinstance(data_files, str | os.PathLike):
        is_literal = is_url(data_files) or os.path.exists(data_files)  # noqa: PTH110
        matches = [] if is_literal else sorted(glob(os.fspath(data_files), recursive=True))  # noqa: PTH207
        yield from matches or [os.fspath(data_files)]
    elif data_files is not None:
        for item in data_files.values() if isinstance(data_files, Mapping) else data_files:
            yield from _files(item)
