"""`eyesets verify`: rereads a built folder in full."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa
import yaml
from datasets import Features
from datasets.info import DatasetInfosDict
from huggingface_hub import DatasetCard, DatasetCardData

from eyesets._arguments import StrPath
from eyesets._cards.card import data_patterns
from eyesets._columns.features import features_of
from eyesets._columns.kind import Scene, fault
from eyesets._columns.picture import TRANSFORM_COLUMNS
from eyesets._columns.schema import Schema
from eyesets._console import Result, log, progress
from eyesets._errors import EyesetsError, Problem, one_per_cause
from eyesets._schema.published import (
    Tally,
    Verdicts,
    by_title,
    counts_table,
    firm_differences,
    mismatches,
    published_by_title,
    verdict_lines,
)
from eyesets._store.census import Census, RowSummary
from eyesets._store.comparison import compare_pictures
from eyesets._store.folder import AGAIN, Folder
from eyesets._store.hashes import hash_of
from eyesets._store.manifest import MANIFEST, README, SIDE_YAML, Shard
from eyesets._store.shards import read_table, to_rows
from eyesets._store.swap import current_path, has_staged_data, unlisted_data
from eyesets._text import counted, listing, printable, text_table
from eyesets._types import Row
from eyesets._workers import Workers


@dataclass(frozen=True, repr=False)
class Verification(Result):
    """What `verify` found in a built folder. Print it for a summary."""

    ok: bool
    """Whether the folder has no problem."""
    problems: list[str]
    """A message for each problem, with its file and a remedy."""
    dataset: str
    """The dataset's name, such as `palm` or `custom`."""
    rows: int
    """The number of rows that were checked."""
    counts: Tally
    """The counts in the folder, by split and then by title, as in `counts["train"]["photographs"]`.

    A count is None if the split lacks that annotation.
    """
    published: Tally
    """The published counts, in the same form as `counts`. A count is None if none is published."""
    fingerprints: Verdicts
    """How the data compares with the fingerprints of the published dataset.

    The keys are the split, and then `photographs`, `masks`, `labels` or `points`. Each value is
    `match`, `differ` or `not checked`. A difference gives a warning, and does not change `ok`.
    The dict is empty for a synthetic sample, and for a dataset without fingerprints.
    """
    is_published_data: bool = False
    """Whether nothing is missing, and every picture and value matches its fingerprint."""
    derived: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By split, the labels that were compared with a list that others derived from the owner's."""

    def __str__(self) -> str:
        table = text_table(counts_table(self.counts, self.published))
        verdict = f"OK: {counted(self.rows, 'row')} checked, and every picture decoded."
        if not self.ok:
            found = "".join(f"\n- {problem}" for problem in self.problems)
            verdict = f"{counted(len(self.problems), 'problem')}:{found}"
        lines = verdict_lines(
            self.fingerprints, self.derived, is_published_data=self.is_published_data
        )
        return "\n".join([table, "", *lines, verdict])


@dataclass
class _Findings:
    problems: list[Problem] = field(default_factory=list)
    row_problems: list[tuple[object, str, Problem]] = field(default_factory=list)
    """For each faulty row: the codes and places of its faults, its id, and its problem."""
    entries: list[RowSummary] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)
    """If the build has two configs, a hash of what each row has in both."""


def verify(
    folder: StrPath, *, workers: int | None = None, scheduler: str | None = None
) -> Verification:
    """Read a built folder again in full, and check its hashes, columns, pictures and counts.

    Args:
        folder: A folder that `build` or `resize` wrote.
        workers: The most threads or processes to use. The default is one for each core.
        scheduler: The address of a Dask scheduler, whose workers then read the shards. They must
            see the folder at the same path.

    Returns:
        The findings. A damaged shard or card is listed in `problems`, and raises no error.

    Raises:
        EyesetsError: If the folder has no manifest, or its manifest cannot be read.

    Examples:
        >>> result = eyesets.verify("./chase")
        >>> result.ok, result.rows, result.problems
        (True, 14, [])
        >>> result.counts["train"]["photographs"]
        10
    """
    built = Folder(folder)
    full, shared = Census(built.about), defaultdict[str, list[str]](list)
    jobs, problems, row_problems = built.manifest.placed_shards(), [], defaultdict(list)
    with Workers(workers, scheduler) as team:
        built.share_with(team)
        check = partial(_shard, built.for_a_worker())
        results = team.map(check, jobs, built.load_of(built.full_config))
        for result, (config, _, _) in zip(
            progress(results, "Verifying", len(jobs), "shard"), jobs, strict=True
        ):
            problems += result.problems
            for kinds, id, problem in result.row_problems:
                row_problems[kinds].append((id, problem))
            shared[config] += result.shared
            full.entries += result.entries if config == built.full_config else ()
    problems += [problem for alike in row_problems.values() for problem in one_per_cause(alike)]
    if not problems:
        are_alike = shared[built.full_config] == shared[built.light_config]
        problems += _whole_problems(built, full, are_alike=are_alike)
    problems += [*_card_problems(built), *_other_file_problems(built)]
    fingerprints = _verdicts(built, full)
    for mismatch in mismatches(fingerprints, built.manifest.differing):
        log.warning("%s", mismatch)
    published = built.about.published_counts
    return Verification(
        ok=not problems,
        problems=list(map(str, problems)),
        dataset=built.about.name,
        rows=len(full.entries),
        counts=by_title(published, full.counts()),
        published=published_by_title(published),
        fingerprints=fingerprints,
        is_published_data=built.manifest.is_published_data and not problems,
        derived=built.about.fingerprints.derived,
    )


def _verdicts(built: Folder, census: Census) -> Verdicts:
    """Compare the rows with the published fingerprints.

    A resized copy lacks the original pictures, so the verdicts in its manifest are returned.
    """
    manifest = built.manifest
    if manifest.synthetic or (manifest.resize and manifest.fingerprints):
        return manifest.fingerprints
    return census.comparison().verdicts()


def _shard(built: Folder, job: tuple[str, str, Shard]) -> _Findings:
    config, split, shard = job
    found, columns, name = _Findings(), built.columns(config), f"{built}/{shard.path}"
    try:
        table = built.table(shard)
    except EyesetsError as error:
        found.problems += error.problems
        try:  # A shard that still opens can show which row was changed.
            content = current_path(built.root, shard.path).read_bytes()
            table = read_table(pa.py_buffer(content), built.manifest.format)
        except (EyesetsError, pa.ArrowException, OSError):
            return found
    if not table.schema.equals(features_of(columns).arrow_schema):
        cause = "does not have the card's columns and types."
        found.problems.append(_again("other-columns", name, cause))
        return found
    if len(table) != shard.rows:
        cause = f"has {len(table)} rows, not {shard.rows}."
        found.problems.append(_again("row-count", name, cause))
    for row in to_rows(table):
        id, faults = printable(str(row[columns.id])), _row_faults(row, columns)
        if None not in (row[columns.id], row[columns.photograph]):
            same = {} if faults else compare_pictures(row, built.about)
            found.entries.append(RowSummary.of(split, row, built.about, same))
            if built.full_config != built.light_config:
                found.shared.append(
                    hash_of([row[c.name] for c in built.columns(built.light_config)])
                )
        if faults:
            problem = _again("bad-row", f"{name}, row {id}", f": {'; '.join(map(str, faults))}.")
            found.row_problems.append((tuple((f.code, f.place) for f in faults), id, problem))
    return found


def _again(code: str, place: object, cause: str) -> Problem:
    return Problem(code, str(place), cause, AGAIN)


def _whole_problems(built: Folder, full: Census, *, are_alike: bool) -> Iterator[Problem]:
    manifest, name = built.manifest, f"{built}/{MANIFEST}"
    if full.counts() != manifest.counts:
        yield _again("other-counts", name, "records other counts than were found in the shards.")
    if (full.duplicates(), full.duplicate_splits()) != (
        manifest.duplicates,
        manifest.duplicate_splits,
    ):
        cause = "has a list of identical photographs that does not match the shards."
        yield _again("other-duplicates", name, cause)
    verdicts = _verdicts(built, full)
    for split, recorded in manifest.fingerprints.items():
        # Earlier formats did not compare the labels or points of a split that has a null.
        skipped = (kind for kind in ("labels", "points") if recorded.get(kind) == "not checked")
        verdicts[split] = verdicts.get(split, {}) | dict.fromkeys(skipped, "not checked")
    if manifest.fingerprints not in ({}, verdicts):
        cause = "records fingerprint results that do not match the shards."
        yield _again("other-fingerprints", name, cause)
    if len({entry.id for entry in full.entries}) != len(full.entries):
        yield _again("same-id", built, "has two rows with the same id.")
    if not are_alike:
        yield _again("other-rows", built, ": the configs hold different rows.")
    if manifest.native:
        names = [built.about.columns_of().id, *(column.name for column in TRANSFORM_COLUMNS)]
        if any(
            built.scalars(s).select(names) != built.scalars(s, native=True).select(names)
            for s in manifest.native
        ):
            yield _again("other-rows", built, ": the native masks and points belong to other rows.")
    if manifest.claims_the_published_counts:
        for count, split, number in firm_differences(built.about.published_counts, full.counts()):
            cause = (
                f"has {number} for '{count.title}' in {split}, not the published "
                f"{count.expected(split)}, though it is not marked partial."
            )
            yield _again("other-counts", built, cause)


def _card_problems(built: Folder) -> Iterator[Problem]:
    """Check the features and data files in each card's YAML. An edit to the prose only warns."""
    patterns = data_patterns(built.manifest)
    obeyed = SIDE_YAML if (built.root / SIDE_YAML).exists() else README
    for path in dict.fromkeys([obeyed, *(card.path for card in built.manifest.cards)]):
        name = f"{built}/{path}"
        try:
            text = current_path(built.root, path).read_text(encoding="utf-8")
            data = (
                DatasetCardData(**yaml.safe_load(text))
                if path == SIDE_YAML
                else DatasetCard(text).data
            )
            infos = DatasetInfosDict.from_dataset_card_data(data)
            features = {config: info.features for config, info in infos.items()}
            listed = {
                config["config_name"]: {
                    file["split"]: file["path"] for file in config["data_files"]
                }
                for config in data["configs"]
            }
        except Exception:  # The file may hold any YAML, and the parsers raise many error types.
            yield _again("unreadable", name, "is missing, or its YAML cannot be read.")
            continue
        expected: dict[str, Features] = {c: features_of(built.columns(c)) for c in patterns}
        if features != expected:
            yield _again("other-columns", name, "lists other features than the shards have.")
        elif listed != patterns:
            yield _again("other-files", name, "lists other data files than the manifest.")
        elif not any(card.describes(text.encode()) for card in built.manifest.cards):
            log.warning("%s was edited, but still describes these shards.", name)


def _other_file_problems(built: Folder) -> Iterator[Problem]:
    try:
        built.read(built.manifest.montage)
    except EyesetsError as error:
        yield from error.problems
    if has_staged_data(built.root):
        cause = "does not load yet, because its build was interrupted at the very end."
        yield Problem("interrupted", str(built), cause, "Run the same build command again.")
    patterns = (p for splits in data_patterns(built.manifest).values() for p in splits.values())
    loaded = {path for pattern in patterns for path in built.root.glob(pattern)}
    for path in sorted(loaded - {built.root / shard.path for shard in built.manifest.shards()}):
        cause = "would be loaded, but is not in the manifest."
        yield Problem("extra-file", printable(str(path)), cause, "Remove it.")
    unlisted = unlisted_data(built.root, built.manifest)
    if left_over := [path for path in unlisted if built.root / path not in loaded]:
        log.warning(
            "%s holds files that its manifest does not list: %s. They may hold a withdrawn case, "
            "so move them out before you share the folder.",
            built,
            printable(listing(left_over, 3)),
        )


def _row_faults(row: Row, columns: Schema) -> list[Problem]:
    required = (column.name for column in columns if not column.nullable)
    faults = [fault("no-value", name, "is null") for name in required if row[name] is None]
    scene = Scene((row["width"], row["height"]))
    try:
        return faults + [found for kind in columns.kinds for found in kind.faults(row, scene)]
    except EyesetsError as error:
        return list(error.problems)
