"""`eyesets build`: turns a dataset's sources into a checked folder for `load_dataset`."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal, overload

import datasets

from eyesets._arguments import StrPath, flattened, user_path
from eyesets._build.base import FundusBuilder
from eyesets._build.intake import Job, NotDownloadedError
from eyesets._build.read_case import CaseReader
from eyesets._build.rows import RowReader
from eyesets._cards.sections import summarise
from eyesets._columns.features import value_faults
from eyesets._columns.schema import Schema
from eyesets._console import Result, log, show_summary
from eyesets._description.builder import DescriptionBuilder
from eyesets._description.folder import MaskFolders, OwnFolder, own_sources
from eyesets._description.plan import plan_own_folder
from eyesets._errors import EyesetsError, UsageError, option, using_temporary_files
from eyesets._parallel import worker_count
from eyesets._patients.protect import Protected, protect
from eyesets._registry import find_builder
from eyesets._schema.plan_table import PlanTable
from eyesets._schema.splits import SPLITS
from eyesets._sources.walk import EVERYTHING, Sources
from eyesets._store.manifest import Format, Provenance, Skipped, Source, check_format
from eyesets._store.ownership import output_problems, refuse_inside
from eyesets._text import printable, quoted, with_and
from eyesets._types import Row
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
    format: Format = ...,
    partial: bool = ...,
    skip_invalid: bool = ...,
    workers: int | None = ...,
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
    format: Format = "arrow",
    partial: bool = False,
    skip_invalid: bool = False,
    workers: int | None = None,
    dry_run: bool = False,
    mask: MaskFolders | None = None,
    label: str | Sequence[str] | None = None,
    patient: str | None = None,
    description: StrPath | None = None,
) -> Path | DryRun:
    """Check a dataset's folders, archives or URLs, and write a folder that `load_dataset` opens.

    Args:
        name: A name from `eyesets.available()`, `"custom"` for your own photographs, or a subclass
            of `FundusBuilder`.
        *sources: The folders, archives or URLs that hold the dataset. With no source, a public
            dataset is downloaded if its owners allow that. `"custom"` takes exactly one folder or
            archive.
        sample: Build a small synthetic sample of a public dataset. This takes no source.
        out: The folder to write. The default is `./NAME`, or `sample/NAME` for a sample.
        format: The format of the shards, `"arrow"` or `"parquet"`.
        partial: Build what is there, even if the counts differ from the published ones. For
            `"custom"`, accept files and sheet rows that have no counterpart.
        skip_invalid: Leave out the cases that fail a check, instead of raising an error.
        workers: The number of threads. The default is one for each core, up to 8.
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
    workers = worker_count(workers)
    check_format(format)
    if sample and sources:
        raise UsageError(
            f"The sample is synthetic, so it takes no source. Leave out {option('sample')} or the "
            "source."
        )
    name = name.lower() if isinstance(name, str) else name
    short_name = name if isinstance(name, str) else name.NAME
    folder = user_path(out or Path("sample" if sample else "", short_name))
    protected: Protected | None = None
    with ExitStack() as stack:
        if name == DescriptionBuilder.NAME:
            paths, mask_folders = own_sources(sources, mask or {})
            opened = stack.enter_context(Sources(paths, EVERYTHING))
            labels = [str(column) for column in flattened([label]) if column not in (None, "")]
            own = OwnFolder(opened, paths[0], mask_folders)
            about, plan = plan_own_folder(own, labels, patient, description)
            if not dry_run:
                refuse_inside(folder, paths)
            protected = protect(about, plan, workers)
            about, plan = protected.about, protected.plan
            reader = RowReader(
                CaseReader(about.columns_of(), plan), (), partial, skip_invalid, workers
            )
            rows: Iterable[tuple[str, Row]] = ((s, r) for s in plan.splits for r in reader.rows(s))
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
                job=Job(None if dry_run else folder, workers, path),
                cache_dir=scratch,  # The rows go straight into shards, so no cache is kept.
            )
            intake = stack.enter_context(closing(builder.intake))
            if not dry_run:
                refuse_inside(folder, intake.paths)
            try:
                about, opened, reader = intake.about, intake.sources, intake.reader
            except NotDownloadedError as error:
                return DryRun([], PlanTable(), [], download=str(error))
            plan, rows, paths = intake.plan, yielded_rows(builder), intake.paths
        for warning in plan.warnings:
            log.warning("%s", warning)
        if dry_run:
            return _dry_run(reader, protected, folder, paths)
        has_volume = any(case.scans for case in plan.cases)
        configs = [
            name for name, columns in about.configs.items() if has_volume or not columns.volume
        ]
        sizes = Counter(case.split for case in plan.cases)
        files, stand_ins = plan.file_names(), protected.give_stand_ins(folder) if protected else ()
        shape = Shape(
            about, format, configs, sizes, workers=workers, files=files, stand_ins=stand_ins
        )
        printed = cache(lambda: _provenance(reader, opened, synthetic=sample))
        write_folder(
            folder, shape, rows, lambda: protected.stored(printed()) if protected else printed()
        )
    notes = [*reader.notes(), *(protected.summary(folder) if protected else ())]
    show_summary(summarise(folder, printed(), notes))
    return folder


def _dry_run(
    reader: RowReader, protected: Protected | None, out: Path, sources: Sequence[Path]
) -> DryRun:
    plan, problems = reader.plan, list(output_problems(out, sources))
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


def _provenance(reader: RowReader, sources: Sources, *, synthetic: bool) -> Provenance:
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
        excluded={f"{printable(c)} is {quoted(value)}": n for (c, value), n in excluded.items()},
        warnings=warnings,
        skipped=[
            Skipped(id=id, reasons=list(map(str, found)), codes=[problem.code for problem in found])
            for id, found in reader.invalid_cases().items()
        ],
    )


def yielded_rows(builder: Any) -> Iterator[tuple[str, Row]]:
    """Yield each split's name with each of its rows, through the methods that `datasets` calls.

    The rows are checked again, because a subclass may have overridden those methods.
    """
    name, columns, ids = type(builder).__name__, builder.COLUMNS, set()
    generators = {str(g.name): g for g in builder._split_generators(datasets.DownloadManager())}
    if strange := generators.keys() - set(SPLITS):
        raise UsageError(
            f"{name} has the split {min(strange)}, which is none of {', '.join(SPLITS)}."
        )
    for split in sorted(generators, key=SPLITS.index):
        for _, row in builder._generate_examples(**generators[split].gen_kwargs):
            faults = list(value_faults(row, columns))
            if row.get(columns.id) in ids:
                faults.append("its id is used twice")
            if faults:
                raise UsageError(
                    f"{name}'s row for {row.get(columns.id)} is wrong: {'; '.join(faults)}."
                )
            ids.add(row[columns.id])
            yield split, _with_bytes(row, columns)
    if not ids:
        raise UsageError(f"{name} yields no row.")


def _with_bytes(row: Row, columns: Schema) -> Row:
    pictures: Row = {name: _file(row[name]) for name in (columns.photograph, *columns.masks)}
    if columns.volume and row[columns.volume]:
        pictures[columns.volume] = [_file(scan) for scan in row[columns.volume]]
    return row | pictures


def _file(picture: Any) -> Any:
    """Return the file's bytes for any value that the `Image` feature accepts."""
    if picture is None or isinstance(picture, bytes | bytearray):
        return picture
    stored = datasets.Image().encode_example(picture)
    if stored["bytes"] is not None:
        return stored["bytes"]
    with open(stored["path"], "rb") as file:  # noqa: PTH123
        return file.read()
