"""`eyesets build`."""

import tempfile
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, overload

from eyesets._arguments import flattened
from eyesets._build.base import FundusBuilder
from eyesets._build.intake import NotDownloadedError
from eyesets._build.yielded import yielded_rows
from eyesets._cards.summary import summarise_in_a_notebook
from eyesets._console import Result, log
from eyesets._custom.build import RELEASE, CustomBuild, MaskFolders
from eyesets._errors import UsageError
from eyesets._folder.manifest import Format, Provenance, Skipped, Source, check_format
from eyesets._parallel import worker_count
from eyesets._paths import StrPath, user_path
from eyesets._registry import find_builder
from eyesets._schema.about import CUSTOM
from eyesets._schema.plan_table import PlanTable
from eyesets._synthetic.archives import write_zip
from eyesets._wording import option
from eyesets._write.folder import Shape, write_folder
from eyesets._write.ownership import refuse_inside
from eyesets._write.provenance import source_files


@dataclass(frozen=True, repr=False)
class DryRun(Result):
    releases: list[str]
    plan: PlanTable
    problems: list[str]
    """What would stop the build, as far as that shows without reading the pictures."""
    download: str | None = None
    """Stands in for the plan where the source is not on this machine yet."""

    def __str__(self) -> str:
        if self.download:
            return f"{self.download} To see its plan, fetch it and name the file."
        problems = "".join(f"\n- {problem}" for problem in self.problems)
        return (
            f"Layout: {'; '.join(self.releases)}.\n\n{self.plan}\n\n"
            + (f"The build would stop:{problems}\n\n" if problems else "")
            + "Dry run: nothing was written, and the pictures were not checked."
        )


@overload
def build(
    name: str | type[FundusBuilder],
    *sources: StrPath,
    sample: bool = ...,
    out: StrPath | None = ...,
    format: Format = ...,
    partial: bool = ...,
    skip_invalid: bool = ...,
    workers: int | None = ...,
    dry_run: Literal[False] = ...,
    mask: MaskFolders | None = ...,
    label: str | None = ...,
) -> Path: ...


@overload
def build(
    name: str | type[FundusBuilder], *sources: StrPath, dry_run: Literal[True], **options: object
) -> DryRun: ...


def build(  # type: ignore[misc]
    name: str | type[FundusBuilder],
    *sources: StrPath,
    sample: bool = False,
    out: StrPath | None = None,
    format: Format = "arrow",
    partial: bool = False,
    skip_invalid: bool = False,
    workers: int | None = None,
    dry_run: bool = False,
    mask: MaskFolders | None = None,
    label: str | None = None,
) -> Path | DryRun:
    """Build a dataset from folders, archives or URLs, and return the folder for `load_dataset`.

    `name` is a dataset's name or a builder class. With `dry_run`, the plan is returned instead.
    For `custom`, `mask` gives folders by target, and `label` names a column of the sheet.
    Raises EyesetsError with every problem found, and then leaves an earlier build as it was.
    """
    if not (isinstance(name, str) or (isinstance(name, type) and issubclass(name, FundusBuilder))):
        raise UsageError('build() takes the dataset first, as in build("palm", "PALM.zip").')
    sources = tuple(flattened(sources))
    workers = worker_count(workers)
    check_format(format)
    if sample and sources:
        raise UsageError("The sample is drawn, so it takes no source. Leave out one or the other.")
    name = name.lower() if isinstance(name, str) else name
    short_name = name if isinstance(name, str) else name.NAME
    folder = user_path(out or Path("sample" if sample else "", short_name))
    if name == CUSTOM:
        custom = CustomBuild(sources, mask, label, partial=partial, skip_invalid=skip_invalid)
        with closing(custom):
            if dry_run:
                return DryRun([RELEASE], custom.table, custom.problems())
            custom.write(folder, format, workers)
        summarise_in_a_notebook(folder)
        return folder
    if mask or label:
        raise UsageError(
            f"{option('mask', ...)} and {option('label', ...)} are for {CUSTOM} builds."
        )
    builder_class: type[FundusBuilder] = find_builder(name) if isinstance(name, str) else name
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if sample:
            archive = Path(scratch, f"synthetic-{short_name}.zip")
            sources = (write_zip(archive, builder_class.draw_sample()),)
        # The rows go straight into shards, so the cache of `datasets` is left alone.
        builder = builder_class(
            *sources, partial=partial or sample, skip_invalid=skip_invalid, cache_dir=scratch
        )
        with closing(builder._intake) as intake:
            intake.dry_run = dry_run
            if dry_run:
                return _dry_run(builder)
            intake.spool_near = folder
            refuse_inside(folder, intake.paths)
            _write(builder, folder, format, workers, synthetic=sample)
    summarise_in_a_notebook(folder)
    return folder


def _dry_run(builder: FundusBuilder) -> DryRun:
    try:
        plan = builder._intake.plan
    except NotDownloadedError as error:
        return DryRun([], PlanTable(), [], download=str(error))
    for warning in plan.warnings:
        log.warning("%s", warning)
    builder._reader.counted_splits.update(plan.splits)
    return DryRun(
        [release.name for release in plan.releases], plan.table, builder._reader.problems()
    )


def _write(
    builder: FundusBuilder, folder: Path, format: Format, workers: int, *, synthetic: bool
) -> None:
    about, plan = builder._intake.about, builder._intake.plan
    for warning in plan.warnings:
        log.warning("%s", warning)
    builder._warns_by_split, builder._reader.workers = False, workers
    builder._reader.counted_splits.update(plan.splits)
    has_volume = any(case.volumes for case in plan.cases)
    configs = [name for name, columns in about.configs.items() if has_volume or not columns.volume]
    shape = Shape(
        about, format, configs, Counter(case.split for case in plan.cases), workers=workers
    )
    write_folder(folder, shape, yielded_rows(builder), lambda: _provenance(builder, synthetic))


def _provenance(builder: FundusBuilder, synthetic: bool) -> Provenance:
    plan, reader = builder._intake.plan, builder._reader
    # What differs from the published data means nothing for a drawn sample.
    warnings = [] if synthetic else reader.warnings()
    for warning in (*warnings, *reader.soft_differences()):
        log.warning("%s", warning)
    return Provenance(
        synthetic=synthetic,
        partial=bool(reader.gaps()) and not synthetic,
        source=Source(
            releases=[release.name for release in plan.releases],
            licence=plan.licence,
            files=source_files(builder._intake.sources.members),
            unknown_files=plan.unknown_files,
        ),
        plan=plan.table,
        warnings=warnings,
        skipped=[Skipped(id=id, reasons=reasons) for id, reasons in reader.invalid_cases().items()],
    )
