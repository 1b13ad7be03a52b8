"""The base class of every dataset's builder."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from glob import glob
from importlib import import_module
from importlib.util import find_spec
from typing import Any, ClassVar

import datasets

from eyesets._arguments import StrPath, flattened
from eyesets._build.declaration import check_declaration
from eyesets._build.intake import Intake, Job, Origin, cache_key, is_url
from eyesets._cards.card import plain_prose, prose_beside
from eyesets._columns.features import features_of
from eyesets._columns.kind import Case
from eyesets._columns.schema import Schema
from eyesets._console import log
from eyesets._errors import EyesetsError, UsageError, one_per_cause
from eyesets._plan.case_files import CaseFiles
from eyesets._plan.files import Files
from eyesets._plan.listed import licences_of
from eyesets._plan.releases import Ids, Release, Sibling
from eyesets._schema.about import DEFAULT_CONFIG, About, Licence, configs_of
from eyesets._schema.challenge import Challenge
from eyesets._schema.published import Count, Fingerprints, plain_counts
from eyesets._types import Row, Size


class FundusBuilder(datasets.GeneratorBasedBuilder):  # type: ignore[misc]
    """The base class of a dataset's builder. Subclass it to add a dataset.

    A subclass must set `NAME`, `COLUMNS` and `LICENCE`, and must override `cases`. The other class
    attributes, and the methods `complete_case` and `draw_sample`, are optional. A mistake in the
    attributes raises `UsageError` as soon as the subclass is defined.

    Pass the subclass to `eyesets.build`. It is also a `datasets.GeneratorBasedBuilder`, so you can
    construct it with the arguments below, and then call `download_and_prepare` and `as_dataset`.
    The constructor reads no source file.

    A subclass may also override `_generate_examples`, to change or leave out the rows that
    `super()` yields.

    Args:
        *sources: The folders, archives or URLs that hold the dataset. With no source, the archives
            in `ORIGIN` are downloaded.
        data_dir: One more source, under the name that `datasets` uses.
        data_files: More sources: a path, a glob pattern, or a list or dict of these. The keys of a
            dict are ignored, because the builder decides the splits.
        partial: Accept sources whose counts differ from `COUNTS`.
        skip_invalid: Leave out the cases that fail a check, instead of raising an error.
        job: Only `eyesets.build` passes this.
        **options: Passed on to `datasets.DatasetBuilder`, such as `config_name` and `cache_dir`.

    Examples:
        With this builder, `eyesets.build(Tiny, "my-copy.zip")` builds a dataset of photographs:

        >>> import eyesets.builder as eb
        >>> class Tiny(eb.FundusBuilder):
        ...     NAME = "tiny"
        ...     LICENCE = eb.Licence(hub_id="cc0-1.0", name="CC0 1.0")
        ...     COLUMNS = eb.Schema()
        ...
        ...     def cases(self, files):
        ...         for file in files.find("train/{id}.jpg"):
        ...             yield eb.CaseFiles(id=file.stem, split="train", photograph=file)
    """

    NAME: ClassVar[str]
    """The dataset's name, as in `eyesets build NAME`. It is in lower case, without spaces.

    `eyesets.pool` takes the patients of datasets with different names for different people.
    """
    COLUMNS: ClassVar[Schema]
    """The columns of each row."""
    DESCRIPTION: ClassVar[str] = ""
    """A sentence or two about the dataset, for its `DatasetInfo` and for the default card."""
    TASK: ClassVar[str] = ""
    """What the dataset is used for, such as `Glaucoma`. `eyesets list` groups datasets by it."""
    HOMEPAGE: ClassVar[str] = ""
    """The URL of the dataset's own page."""
    CITATION: ClassVar[str] = ""
    """The BibTeX entry that users of the dataset should cite."""
    LICENCE: ClassVar[Licence]
    """The dataset's licence. With `RELEASES`, it is the licence of a copy that is none of them."""
    RELEASES: ClassVar[tuple[Release, ...]] = ()
    """Where each release keeps its files, if there are several. Put the official one first.

    A file that fits several releases belongs to the first.
    """
    IDS: ClassVar[Ids | None] = None
    """The published ids. With them, `{id}` in a release matches only an id, in any spelling.

    With `RELEASES` and `IDS`, the dataset can also be built from a description.
    """
    SIZES: ClassVar[tuple[Size, ...]] = ()
    """Each (width, height) of the photographs. A release with other sizes is a processed copy.

    Such a copy is passed over if the same source also holds a release with these sizes.
    """
    SIBLINGS: ClassVar[tuple[Sibling, ...]] = ()
    """The other datasets whose files could be mistaken for those of a release."""
    COUNTS: ClassVar[tuple[Count, ...]] = ()
    """The published numbers of photographs, classes and masks, which a build must match."""
    FINGERPRINTS: ClassVar[Fingerprints] = Fingerprints()
    """Hashes of the published pictures and values. A build warns if its data differs from them."""
    ORIGIN: ClassVar[Origin] = (
        "This dataset cannot be downloaded for you. Give the path of your own copy as the source."
    )
    """Where the data comes from if the user names no source.

    It is a `Download`, or a tuple of them. If the dataset cannot be downloaded, it is the text of
    an error that tells the user how to get a copy.
    """
    SCORING: ClassVar[Challenge | None] = None
    """The files, headers and metrics of the dataset's challenge, for `score` and `submission`.

    With None, they follow from the columns.
    """
    MASKS_ARE_WHITE: ClassVar[bool] = False
    """Whether `score` reads predicted masks and probability maps as white on black.

    Otherwise the colour in a predicted mask's corners is taken as its background.
    """
    HUB_METADATA: ClassVar[Mapping[str, Any]] = {}
    """More keys for the YAML of the dataset card, such as `pretty_name` and `tags`."""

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
        job: Job | None = None,
        **options: Any,
    ) -> None:
        # By default, `datasets` would name every dataset's cache after the module, `builder`.
        self._options = {"dataset_name": self.NAME, **options}
        super().__init__(**self._options)
        named = [*flattened(sources), *([data_dir] if data_dir else []), *_files(data_files)]
        self.intake = Intake(self._about(), self, named, partial, skip_invalid, job)

    @property
    def features(self) -> datasets.Features:
        """The `datasets` features of the chosen config."""
        return features_of(self._columns)

    @property
    def found_splits(self) -> list[str]:
        """The names of the splits for which the sources hold photographs."""
        return self.intake.plan.splits

    def checked_rows(self, split: str) -> Iterator[Row]:
        """Read and check the cases of one split, and yield their rows.

        Args:
            split: One of `found_splits`.

        Yields:
            A dict of values by column name. Each picture is the bytes of its file.

        Raises:
            EyesetsError: If a check fails. The message lists every problem in the sources.
        """
        for row in self.intake.reader.rows(split):
            yield {column.name: row[column.name] for column in self._columns}
        if not self.intake.job:  # `eyesets.build` gives the warnings of all splits at its end.
            self._warn(split)

    def cases(self, files: Files) -> Iterable[CaseFiles]:
        """List the dataset's cases. Every builder overrides this method.

        Args:
            files: All files in the sources, with methods that find them by pattern.

        Returns:
            One `CaseFiles` for each row. It names the row's photograph, masks and values.
        """
        raise NotImplementedError

    def complete_case(self, case: Case) -> None:
        """Change or check one case after its files are read. By default, this does nothing.

        Override it for a rule that only your dataset has. It is called on several threads at once,
        and on a cluster in other processes, so it should change nothing but the case.

        Args:
            case: The case. You may change its `values` and `masks`, and add to its `warnings`.

        Raises:
            EyesetsError: Raise it to refuse the case. The message is printed after the photograph's
                path, so start it with a verb, as in "has the wrong label."
        """

    @classmethod
    def draw_sample(cls) -> Iterable[tuple[str, bytes]]:
        """Draw the files of a small synthetic source, for `build --sample`.

        By default, this calls the function `draw_sample` of the module `_sample` in the builder's
        package. A builder without that module may override this method.

        Returns:
            The path and the bytes of each file, laid out like the real dataset's archive.
        """
        for builder in (c for c in cls.__mro__ if "NAME" in vars(c)):
            package = builder.__module__.rpartition(".")[0]
            if package and find_spec(f"{package}._sample"):
                return list(import_module(f"{package}._sample").draw_sample())
        raise UsageError(
            f"{cls.NAME} has no sample. Give the path of your own copy as the source instead."
        )

    def download_and_prepare(
        self, output_dir: StrPath | None = None, *args: Any, **options: Any
    ) -> None:
        """Check the sources and write their rows, as in `datasets`.

        Args:
            output_dir: A new or empty folder to write to. By default, the cache of `datasets`.
            *args: Passed on to `datasets.DatasetBuilder.download_and_prepare`.
            **options: Passed on to the same method.
        """
        if output_dir and os.path.isdir(output_dir) and os.listdir(output_dir):  # noqa: PTH112, PTH208
            raise UsageError(
                f"{output_dir} is not empty. `datasets` would delete its files, or mistake them "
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
        """Return the rows that `download_and_prepare` has written, as in `datasets`.

        Args:
            *args: Passed on to `datasets.DatasetBuilder.as_dataset`.
            **options: Passed on to the same method, such as `split="train"`.

        Returns:
            A `Dataset` if a split is named, and otherwise a `DatasetDict`.
        """
        self._key_the_cache()
        return super().as_dataset(*args, **options)

    def _info(self) -> datasets.DatasetInfo:
        (release, first), *rest = licences_of(self).items()
        others = ", ".join(dict.fromkeys(other.name for _, other in rest if other != first))
        return datasets.DatasetInfo(
            description=self._about().description_for_pool(is_public=True),
            features=self.features,
            homepage=self.HOMEPAGE,
            license=first.name + (f" for {release}; {others} for the others" if others else ""),
            citation=self.CITATION,
        )

    def _split_generators(self, dl_manager: object) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator(split, {"split": split}) for split in self.found_splits]

    def _generate_examples(self, split: str) -> Iterator[tuple[str, Row]]:
        return ((row[self.COLUMNS.id], row) for row in self.checked_rows(split))

    @cached_property
    def _columns(self) -> Schema:
        return configs_of(self.COLUMNS)[self.config.name]

    @classmethod
    def _about(cls) -> About:
        return About(
            name=cls.NAME,
            description=cls.DESCRIPTION,
            homepage=cls.HOMEPAGE,
            citation=cls.CITATION,
            columns=tuple(cls.COLUMNS),
            published_counts=cls.COUNTS or plain_counts(cls.COLUMNS),
            fingerprints=cls.FINGERPRINTS,
            hub_metadata={"pretty_name": cls.NAME.upper(), "tags": [], **cls.HUB_METADATA},
            card=cls._card_prose() or plain_prose(cls.NAME, cls.DESCRIPTION, cls.CITATION),
            challenge=cls.SCORING,
            masks_are_white=cls.MASKS_ARE_WHITE,
            id_names=("{id}", *cls.IDS.other_names) if cls.IDS else (),
        )

    @classmethod
    def _card_prose(cls) -> str | None:
        return prose_beside(next(c for c in cls.__mro__ if "NAME" in vars(c)).__module__)

    def _key_the_cache(self) -> None:
        """Run the base constructor again, with a cache key that depends on the source files.

        `datasets` fixes its key in the constructor, when the sources may not be downloaded yet.
        """
        if "hash" not in self._options:
            kind, intake = type(self), self.intake
            settings = kind.__module__, kind.__qualname__, intake.partial, intake.skip_invalid
            self._options["hash"] = cache_key(intake.paths, *settings)
            super().__init__(**self._options)

    def _warn(self, split: str) -> None:
        reader, plan = self.intake.reader, self.intake.plan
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
        problems = one_per_cause((id, problem) for id, found in invalid for problem in found)
        warnings += (f"{problem.ids[0]} is left out: {problem}" for problem in problems)
        for warning in warnings:
            log.warning("%s", warning)


def _files(data_files: Any) -> Iterator[StrPath]:
    """Yield the paths in `data_files`. A dict's keys are ignored: the builder decides splits."""
    if isinstance(data_files, str | os.PathLike):
        is_literal = is_url(data_files) or os.path.exists(data_files)  # noqa: PTH110
        matches = [] if is_literal else sorted(glob(os.fspath(data_files), recursive=True))  # noqa: PTH207
        yield from matches or [os.fspath(data_files)]
    elif data_files is not None:
        for item in data_files.values() if isinstance(data_files, Mapping) else data_files:
            yield from _files(item)
