"""`eyesets build`: turns a dataset's sources into a checked folder for `load_dataset`."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal, overload

from eyesets._arguments import StrPath, flattened, user_path
from eyesets._build.base import FundusBuilder
from eyesets._build.intake import Job, NotDownloadedError
from eyesets._build.make import settings_of
from eyesets._build.outside import outside_parts, yields_its_own_rows
from eyesets._build.read_case import CaseReader
from eyesets._build.rows import RowReader
from eyesets._build.tasks import Tasks
from eyesets._cards.sections import summarise
from eyesets._columns.schema import Schema
from eyesets._console import Result, log, show_summary
from eyesets._description.builder import DescriptionBuilder
from eyesets._description.folder import MaskFolders, OwnFolder, own_sources
from eyesets._description.plan import plan_own_folder
from eyesets._errors import EyesetsError, UsageError, option, using_temporary_files
from eyesets._patients.protect import Protected, protect
from eyesets._registry import find_builder, is_ours
from eyesets._resize.row import square_side
from eyesets._schema.about import About
from eyesets._schema.plan_table import PlanTable
from eyesets._software import code_of
from eyesets._sources.walk import EVERYTHING, Sources, first_files
from eyesets._store.manifest import Format, Provenance, Resize, Skipped, Source, check_format
from eyesets._store.ownership import output_problems, refuse_inside
from eyesets._store.reuse import earlier_copies
from eyesets._text import printable, quoted, with_and
from eyesets._workers import Workers
from eyesets._write import Shape, files_read, write_folder
from eyesets.synthetic import write_zip


@dataclass(frozen=True, repr=False)
class DryRun(Result):
    """What a build would do, as returned by `build(..., dry_run=True)`. Print it for a summary."""

    releases: list[str]
    """The names of the releases, or layouts, that were recognised in the sources."""
    plan: PlanTable
    """Which folder or sheet would give each column of each split, and which files are not used."""
    problems: list[str]
    """A message for each problem that would stop the build."""
    download: str | None = None
    """If the source has to be downloaded first, a sentence that says so. The plan is then empty."""
    pictures_checked: bool = False
    """Whether the pictures were read and checked. A dry run does that only for `custom`."""
    notes: list[str] = field(default_factory=list)
    """Remarks on a changed copy, or for `custom` on the columns left out and the stand-ins."""

    def __str__(self) -> str:
        if self.download:
            return f"{self.download} To see the plan, download the data and give its path."
        problems = "".join(f"\n- {problem}" for problem in self.problems)
        return (
            f"Layout: {'; '.join(self.releases)}.\n\n{self.plan}\n\n"
            + "".join(f"{note}\n\n" for note in self.notes)
            + (f"The build would stop:{problems}\n\n" if problems else "")
            + "Dry run: nothing was written, and the pictures were "
            + ("checked." if self.pictures_checked else "not checked.")
        )


@overload
def build(
    name: str | type[FundusBuilder],
    *sources: StrPath,
    sample: bool = ...,
    out: StrPath | None = ...,
    size: int | None = ...,
    format: Format = ...,
    partial: bool = ...,
    skip_invalid: bool = ...,
    workers: int | None = ...,
    scheduler: str | None = ...,
    dry_run: Literal[False] = ...,
    mask: MaskFolders | None = ...,
    label: str | Sequence[str] | None = ...,
    patient: str | None = ...,
    description: StrPath | None = ...,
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
    size: int | None = None,
    format: Format = "arrow",
    partial: bool = False,
    skip_invalid: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    dry_run: bool = False,
    mask: MaskFolders | None = None,
    label: str | Sequence[str] | None = None,
    patient: str | None = None,
    description: StrPath | None = None,
) -> Path | DryRun:
    """Check a dataset's folders, archives or URLs, and write a folder that `load_dataset` opens.

    If `out` holds an earlier or an unfinished build, the rows of unchanged cases are reused.

    Args:
        name: A name from `eyesets.available()`, `"custom"` for your own photographs, or a subclass
            of `FundusBuilder`.
        *sources: The folders, archives or URLs that hold the dataset. With no source, a public
            dataset is downloaded if its owners allow that. `"custom"` takes exactly one folder or
            archive.
        sample: Build a small synthetic sample of a public dataset. This takes no source.
        out: The folder to write. The default is `./NAME`, or `sample/NAME` for a sample.
        size: Store square pictures with this width and height. The rows are those that `resize`
            would make of a full-size build, which is never written.
        format: The format of the shards, `"arrow"` or `"parquet"`.
        partial: Build what is there, even if the counts differ from the published ones. For
            `"custom"`, accept files and sheet rows that have no counterpart.
        skip_invalid: Leave out the cases that fail a check, instead of raising an error.
        workers: The most threads or processes to use. The default is one for each core.
        scheduler: The address of a Dask scheduler, whose workers then make the shards. They must
            see the sources and `out` at the same paths.
        dry_run: Write nothing, and return which files would give which columns.
        mask: For `"custom"`, the folder of each kind of mask, as in `{"disc": "masks/disc"}`.
        label: For `"custom"`, the header of the sheet's column of labels, or a list of headers.
        patient: For `"custom"`, the header of the sheet's column that identifies the patient.
        description: The path of a TOML file that says where the files are. For `"custom"`, it is
            read in place of the folder's own `dataset.toml`. For PALM, GAMMA and REFUGE, it
            describes a copy that is arranged like none of the releases.

    Returns:
        The path of the built folder, or a `DryRun` if `dry_run` is true.

    Raises:
        EyesetsError: If a check fails. The message lists every problem that was found. An earlier
            build in `out` stays as it was.

    Examples:
        >>> folder = eyesets.build("chase", sample=True)
        >>> folder.name
        'chase'
        >>> eyesets.load(folder).num_rows
        {'train': 10, 'test': 4}
    """
    if not (isinstance(name, str) or (isinstance(name, type) and issubclass(name, FundusBuilder))):
        raise UsageError('build() takes the dataset first, as in build("palm", "PALM.zip").')
    sources = tuple(flattened(sources))
    check_format(format)
    size = None if size is None else square_side("size", size)
    if sample and sources:
        raise UsageError(
            f"The sample is synthetic, so it takes no source. Leave out {option('sample')} or the "
            "source."
        )
    name = name.lower() if isinstance(name, str) else name
    short_name = name if isinstance(name, str) else name.NAME
    folder = user_path(out or Path("sample" if sample else "", short_name))
    with Workers(workers, scheduler) as team, ExitStack() as stack:
        if name == DescriptionBuilder.NAME:
            paths, mask_folders = own_sources(sources, mask or {})
            team.share(first_files(paths))
            opened = stack.enter_context(Sources(paths, EVERYTHING))
            labels = [str(column) for column in flattened([label]) if column not in (None, "")]
            about, plan = plan_own_folder(
                OwnFolder(opened, paths[0], mask_folders), labels, patient, description
            )
            if not dry_run:
                refuse_inside(folder, paths)
            protected = protect(about, plan, team, earlier_copies(folder))
            cases = CaseReader(protected.about.columns_of(), protected.plan)
            reader = RowReader(cases, (), partial, skip_invalid)
            planned = _Planned(protected.about, paths, opened, reader, protected=protected)
        else:
            if mask or label or patient:
                flags = (option(flag, ...) for flag in ("patient", "mask", "label"))
                raise UsageError(f"{with_and(flags)} are for custom builds.")
            kind: type[FundusBuilder] = find_builder(name) if isinstance(name, str) else name
            if description and not (kind.RELEASES and kind.IDS and sources and not sample):
                raise UsageError(
                    f"{option('description', ...)} needs a source, and is for custom builds and "
                    "for datasets with several releases, such as PALM."
                )
            if team.cluster and (sample or yields_its_own_rows(kind)):
                why = "The sample is drawn" if sample else f"{kind.__name__} yields its own rows"
                raise UsageError(f"{why} on this machine, so leave out {option('scheduler', ...)}.")
            scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            if sample:
                archive = Path(scratch, f"synthetic-{short_name}.zip")
                with using_temporary_files():
                    sources = (write_zip(archive, kind.draw_sample()),)
            path = user_path(description) if description else None
            builder = kind(
                *sources,
                partial=partial or sample,
                skip_invalid=skip_invalid,
                job=Job(None if dry_run else folder, team.count, path),
                cache_dir=scratch,  # The rows go straight into shards, so no cache is kept.
            )
            intake = stack.enter_context(closing(builder.intake))
            if not dry_run:
                refuse_inside(folder, intake.paths)
            try:
                team.share(first_files(intake.paths))
                planned = _Planned(
                    intake.about, intake.paths, intake.sources, intake.reader, builder=builder
                )
            except NotDownloadedError as error:
                return DryRun([], PlanTable(), [], download=str(error))
        for warning in planned.reader.plan.warnings:
            log.warning("%s", warning)
        how = None if size is None else _resize_to(size, planned.about.columns_of())
        is_outside = planned.builder and not is_ours(type(planned.builder))
        tasks = Tasks(planned.reader, planned.about, how, team, is_ours=not is_outside)
        planned.reader.check = tasks.check
        if dry_run:
            return _dry_run(planned, folder)
        _write_build(planned, tasks, folder, format, synthetic=sample)
    return folder


@dataclass(frozen=True)
class _Planned:
    """A dataset whose sources are open. A user's own data has `protected`, and no `builder`."""

    about: About
    paths: Sequence[Path]
    sources: Sources
    reader: RowReader
    builder: FundusBuilder | None = None
    protected: Protected | None = None


def _write_build(
    planned: _Planned, tasks: Tasks, folder: Path, format: Format, *, synthetic: bool
) -> None:
    about, reader, protected, how = planned.about, planned.reader, planned.protected, tasks.how
    plan, kind = reader.plan, planned.builder and type(planned.builder)
    code = code_of(kind.__module__.partition(".")[0]) if kind and tasks.is_ours else None
    has_volume = any(case.scans for case in plan.cases)
    has_fingerprints = about.fingerprints.photographs or about.fingerprints.masks
    # This comes first, because it gives the cases their stored ids, and loads the key.
    stand_ins = protected.give_stand_ins(folder) if protected else ()
    shape = Shape(
        about,
        format,
        [name for name, columns in about.configs.items() if has_volume or not columns.volume],
        (case.place for case in plan.cases),
        tasks.cuts,
        tasks.load,
        how,
        settings=(code, settings_of(reader.reader), protected and protected.secret),
        files=plan.file_names() if has_fingerprints else {},
        stand_ins=stand_ins,
        copies=protected.finder.to_record(protected.secret) if protected else {},
    )
    parts = tasks.parts()
    if kind and yields_its_own_rows(kind):
        parts = outside_parts(planned.builder, about, how, tasks.cuts, tasks.workers.count)
    printed = cache(lambda: _provenance(reader, planned.sources, how, synthetic=synthetic))

    def provenance() -> Provenance:
        reader.stop_at_a_problem()
        return protected.stored(printed()) if protected else printed()

    written = write_folder(folder, shape, parts, provenance, tasks.workers)
    if written.changes:
        where = printable(str(folder))
        log.info("Compared with the build that %s held: %s.", where, written.changes)
    notes = [*written.notes, *reader.notes(), *(protected.summary(folder) if protected else ())]
    show_summary(summarise(folder, printed(), notes))


def _resize_to(size: int, columns: Schema) -> Resize:
    crop: Literal["none", "fov"] = "none" if columns.is_oct else "fov"
    return Resize(size=size, crop=crop, oct_slices=None, oct_size=None, keep_pieces=True)


def _dry_run(planned: _Planned, out: Path) -> DryRun:
    reader, protected = planned.reader, planned.protected
    plan, problems = reader.plan, list(output_problems(out, planned.paths))
    if protected:
        reader.read_the_rest("Checking")
    if protected and not problems:
        try:
            protected.check(out)
        except EyesetsError as error:
            problems += error.problems
    for note in (*plan.notes, *reader.warnings()):
        log.warning("%s", note)
    return DryRun(
        list(plan.licences),
        plan.table,
        [str(problem) for problem in (*problems, *reader.problems())],
        pictures_checked=protected is not None,
        notes=[*reader.notes(), *protected.summary(None)] if protected else list(plan.changes),
    )


def _provenance(
    reader: RowReader, sources: Sources, how: Resize | None, *, synthetic: bool
) -> Provenance:
    plan, private = reader.plan, reader.plan.private
    # A synthetic sample always differs from the published data, so these warnings would be noise.
    warnings = [] if synthetic else [*plan.notes, *reader.warnings()]
    for warning in (*warnings, *reader.soft_differences()):
        log.warning("%s", warning)
    excluded = private.excluded if private else {}
    return Provenance(
        synthetic=synthetic,
        partial=bool(reader.gaps()) and not synthetic,
        source=Source(
            releases=list(plan.licences),
            changes=list(plan.changes),
            licence=plan.licence,
            files=files_read(sources.members),
            unknown_files=plan.unknown_files,
            place=private.place if private else None,
        ),
        plan=plan.table,
        resize=how,
        excluded={f"{printable(c)} is {quoted(value)}": n for (c, value), n in excluded.items()},
        warnings=warnings,
        skipped=[
            Skipped(id=id, reasons=list(map(str, found)), codes=[problem.code for problem in found])
            for id, found in reader.invalid_cases().items()
        ],
    )
