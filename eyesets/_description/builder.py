"""The builder of a description: its `cases` method follows the keys of dataset.toml."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from eyesets._columns.schema import Schema
from eyesets._description.columns import read_columns
from eyesets._description.dicom_tags import add_dicom_tags, may_be_dicom
from eyesets._description.exclusions import exclude
from eyesets._description.files import PHOTOGRAPHS, FolderFiles
from eyesets._description.masks import join_masks, negative_masks
from eyesets._description.names import target_name
from eyesets._description.rows import join_rows, patients_without_a_row, uncalculated_columns
from eyesets._description.splits import read_splits, settle_ids
from eyesets._description.table import Entry, Gap, Table
from eyesets._description.volumes import join_volumes, scattered_volumes, unclear_first_slice
from eyesets._plan.case_files import CaseFiles, TypedCase
from eyesets._plan.patterns import PLACEHOLDER
from eyesets._plan.plan import shown
from eyesets._sheets.format import bare_name
from eyesets._sheets.records import Record
from eyesets._sources.member import Member
from eyesets._text import counted, listing, printable, quoted


class DescriptionBuilder:
    """Unlike other builders, it knows its columns only once `cases` has read the sheets."""

    NAME = "custom"

    table: Table
    columns: Schema

    def __init__(self, flags: Mapping[str, str]) -> None:
        self._flags = flags

    def cases(self, files: FolderFiles) -> Iterator[CaseFiles]:
        table = self.table = gather(files, self._flags)
        settle_ids(table)
        files.forget_the_sheets()
        photographs = [*dict.fromkeys(entry.photograph.whole for entry in table.entries)]
        table.note("image", shown(photographs), files=len(photographs))
        self.columns, absent = read_columns(table), negative_masks(table)
        return self._taken(table, absent, _annotated_splits(table) if absent else set())

    def _taken(
        self, table: Table, absent: Sequence[str], annotated: set[str]
    ) -> Iterator[CaseFiles]:
        """Take each entry out of the table as it is planned, so that memory never holds both."""
        table.entries.reverse()
        while table.entries:
            entry = table.entries.pop()
            masks: Mapping[Any, Any] = entry.masks
            pattern = table.files.won_by.get(entry.photograph.whole, "")
            is_vouched_for = entry.rows or not PLACEHOLDER.search(pattern)
            yield TypedCase(
                id=entry.id,
                split=entry.split,
                photograph=entry.file,
                volume=entry.volume,
                scans=entry.scans,
                masks=masks,
                absent=absent if entry.split in annotated else (),
                values=entry.values,
                orientation=table.description.orientation,
                tags={row.id_header: bare_name(row.file_name) for row in entry.rows}
                | {**entry.tags},
                pattern=pattern,
                mask_foreground=entry.mask_foreground,
                may_be_a_mask=not (is_vouched_for or may_be_dicom(entry.photograph)),
            )


def _annotated_splits(table: Table) -> set[str]:
    """Return the splits that have any mask file. The masks of another split may be withheld."""
    annotated = {entry.split for entry in table.entries if entry.masks}
    for split in sorted({entry.split for entry in table.entries} - annotated):
        start = f"The {split} split has no mask file, so its masks are unknown, and not negative."
        advice = "If none of its eyes has the structure, add one blank mask to it."
        table.gaps.append(Gap("no-masks", start, f"{start} {advice}"))
    return annotated


def gather(files: FolderFiles, flags: Mapping[str, str]) -> Table:
    """Return each photograph that is not excluded, with its rows, its split and its masks."""
    files.open_volumes()
    entries = [Entry.of(file, files._problems[file]) for file in files.find(PHOTOGRAPHS)]
    table = Table(files, flags, entries, problems=list(files.unread()))
    for entry in entries:  # Where file names repeat, the split helps to find a photograph's row.
        entry.split = files.description.splits.translate(entry.file.fields.get("split", "")) or ""
    join_volumes(table)
    add_dicom_tags(table)
    orphans, served = join_rows(table)
    strays = join_masks(table)
    table.problems += [*scattered_volumes(table), *unclear_first_slice(table)]
    orphans = exclude(table, orphans)
    read_splits(table)
    table.problems += uncalculated_columns(
        table, [*orphans, *(r for e in table.entries for r in e.rows)]
    )
    lone = [entry for entry in table.entries if table.sheets and not entry.rows]
    if unserved := [entry.id for entry in lone if entry not in served]:
        table.warnings.append(
            f"For {counted(len(unserved), 'photograph')}, no sheet's path has the same fields, so "
            f"their values are unknown: {listing(unserved)}."
        )
    table.warnings += patients_without_a_row(table)
    table.gaps += _gaps(table, orphans, [entry.id for entry in lone if entry in served], strays)
    return table


def _gaps(
    table: Table, orphans: Sequence[Record], lone: Sequence[str], strays: Mapping[str, list[Member]]
) -> Iterator[Gap]:
    noun = table.description.noun
    if orphans:
        rows = (f"{quoted(record.file_name)} ({record.where})" for record in orphans)
        start = f"{counted(len(orphans), 'row')} without a {noun}"
        hint = " If a row is a patient's, say so with `match` under [sheet] in dataset.toml."
        hint *= not (table.matched or any(entry.rows for entry in table.entries))
        yield Gap("no-photograph", f"{start}.", f"{start}: {listing(rows)}.{hint}")
    if lone:
        start, sheets = f"{counted(len(lone), noun)} without a row", map(str, table.sheets)
        yield Gap("no-row", f"{start}.", f"{start} in {listing(sheets)}: {listing(lone)}.")
    for masks in filter(None, strays.values()):
        names, count = (printable(m.location.name) for m in masks), counted(len(masks), "mask")
        cause = f"{count} in {shown(masks)} without a {noun} of the same name: {listing(names)}."
        yield Gap("no-photograph", f"{count} without a {noun}.", cause)
    named = {target_name(name) for name, keys in table.description.masks.items() if not keys.column}
    named.update(table.files.folder.mask_folders.values())
    are_refused = not table.files.masks.isdisjoint(table.files._passed)
    if (empty := sorted(named - table.masks.keys())) and not (any(strays.values()) or are_refused):
        gap = f"No {noun} has a mask for {listing(empty)}."
        yield Gap("no-mask", gap, gap)
