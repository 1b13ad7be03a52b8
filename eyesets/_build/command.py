"""`eyesets build`."""

import hashlib
import tempfile
from collections import Counter
from collections.abc import Sequence
from functools import partial as bind
from itertools import groupby
from pathlib import Path

from eyesets._build.cases import Index
from eyesets._build.classify import open_sources
from eyesets._build.index import index_members
from eyesets._build.locate import locate, source_names
from eyesets._build.rows import RowReader
from eyesets._console import log
from eyesets._errors import UsageError
from eyesets._folder.manifest import Format, Provenance, Skipped, Source, SourceFile, check_format
from eyesets._parallel import worker_count
from eyesets._paths import StrPath, user_path
from eyesets._registry import find_spec
from eyesets._schema.dataset import DatasetSpec
from eyesets._sources.member import Member
from eyesets._synthetic.archives import write_zip
from eyesets._text import listing, printable
from eyesets._write.folder import Plan, write_folder
from eyesets._write.ownership import refuse_inside


def build(
    name: str,
    *sources: StrPath,
    sample: bool = False,
    out: StrPath | None = None,
    format: Format = "arrow",
    partial: bool = False,
    skip_invalid: bool = False,
    workers: int | None = None,
) -> Path:
    """Build a dataset from folders, archives or URLs, and return the folder for `load_dataset`.

    Raises EyesetsError with every problem found, and then leaves an earlier build as it was.
    """
    spec = find_spec(name)
    workers = worker_count(workers)
    check_format(format)
    if sample and sources:
        raise UsageError("The sample is drawn, so it takes no source. Leave out one or the other.")
    folder = user_path(out or Path("sample" if sample else "", spec.name))

    def build_from(paths: Sequence[Path]) -> None:
        refuse_inside(folder, paths)
        with open_sources(paths, spec.rules, spool_near=folder) as opened:
            index = index_members(spec, opened.members, source_names(paths))
            if index.unknown:
                log.warning("No rule knows %s.", listing(map(str, index.unknown), 3))
            reader = RowReader(spec, index, partial or sample, skip_invalid, workers, quiet=sample)
            plan = Plan(spec, format, _configs(spec, index), Counter(c.split for c in index.cases))
            write_folder(
                folder, plan, reader.rows(), bind(_provenance, reader, opened.members, sample)
            )

    if sample:
        with tempfile.TemporaryDirectory() as scratch:
            build_from([write_zip(Path(scratch, f"synthetic-{spec.name}.zip"), spec.draw_sample())])
    else:
        build_from(locate(spec, sources))
    return folder


def _configs(spec: DatasetSpec, index: Index) -> list[str]:
    has_volume = any(case.scans for case in index.cases)
    return [name for name, columns in spec.configs.items() if has_volume or not columns.volume]


def _provenance(reader: RowReader, members: Sequence[Member], synthetic: bool) -> Provenance:
    releases = reader.index.releases
    licences = [release.licence for release in releases]
    read = [member for member in members if member.crc32 is not None]
    return Provenance(
        synthetic=synthetic,
        partial=reader.is_partial and not synthetic,
        source=Source(
            releases=[release.name for release in releases],
            licence=next((licence for licence in licences if licence.restriction), licences[0]),
            files=[
                _identity(name, list(group)) for name, group in groupby(read, lambda m: m.source)
            ],
            unknown_files=len(reader.index.unknown),
        ),
        warnings=reader.warnings,
        skipped=[Skipped(id=id, reasons=reasons) for id, reasons in reader.skipped.items()],
    )


def _identity(name: str, members: list[Member]) -> SourceFile:
    lines = sorted(f"{member.path!a} {member.size} {member.crc32}\n" for member in members)
    return SourceFile(
        name=printable(name),
        members=len(members),
        bytes=sum(member.size for member in members),
        fingerprint=hashlib.sha256("".join(lines).encode()).hexdigest(),
    )
