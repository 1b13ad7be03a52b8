"""Gives each entry of a described folder its split and its final id."""

from collections import defaultdict

from eyesets._description.table import Entry, Table
from eyesets._errors import Problem
from eyesets._plan.names import split_by_folder
from eyesets._plan.patterns import fields_of
from eyesets._plan.plan import prefix_repeated_ids
from eyesets._schema.splits import SPLITS
from eyesets._sheets.records import header_for
from eyesets._text import listing


def read_splits(table: Table) -> None:
    """Set the splits from `{split}` and from a column. Without either, every entry is in test."""
    splits = table.description.splits
    header = header_for("split", table.headers)
    header = table.require(splits.column, "splits.column") if splits.column else header
    given = dict.fromkeys(h for h in ("{split}" * ("{split}" in table.own), header) if h)
    sources = [] if splits.shares else list(given)
    table.used.update(sources)
    for entry in table.entries:
        for source in sources:
            _set_split(entry, source, table)
        if sources and not (entry.split or entry.problems):
            cause = "has no split, though others have."
            remedy = "Give it one, by its row or folder."
            entry.problems.append(Problem("no-split", str(entry.photograph), cause, remedy))
        entry.split = entry.split or "test"  # Even a case that is refused needs a split.
    if sources:
        table.note("split", table.source_of(sources[0]), sources[:1])
    elif not splits.shares:
        table.note("split", f"not given, so every {table.description.noun} is in test")
        found = {split_by_folder(entry.photograph): entry.photograph for entry in table.entries}
        if len(found) > 1:
            table.warnings.append(
                f"{next(path for split, path in found.items() if split)} is in a folder that is "
                "named like a split, but every photograph is put in the test split. In "
                "dataset.toml, replace that folder's name in `photographs` with {split}."
            )


def _set_split(entry: Entry, header: str, table: Table) -> None:
    cell = entry.cell(header)
    split = table.description.splits.translate(cell.text)
    if split is None and not cell.is_empty:
        remedy = 'Translate it under [splits] in dataset.toml, as in names = { holdout = "test" }.'
        entry.refuse(header, f"{cell}, which is none of {', '.join(SPLITS)}.", remedy)
    elif split and entry.split not in ("", split):
        cause = f"{cell}, but the photograph's path says {entry.split}."
        entry.refuse(header, cause, "Correct the cell or move the file.")
    elif split:
        entry.split = split


def settle_ids(table: Table) -> None:
    """Give each entry its final id, and record a problem where two cases would share one.

    Ids that differ only in letter case count as equal, as their files would on Windows and macOS.
    """
    patterns = table.description.photographs
    has_field = any("id" in fields_of(pattern) for pattern in patterns)
    source = "the field {id}" if has_field else f"the {table.description.noun}s' stems"
    folders = table.description.folder_fields
    if folders and not has_field and len(_by_id(table)) < len(table.entries):
        source += f", after {', '.join(f'{{{name}}}' for name in folders)}"
        for entry in table.entries:
            start = "".join(f"{entry.file.fields[n]}_" for n in folders if n in entry.file.fields)
            entry.id, entry.volume = start + entry.id, entry.volume and start + entry.volume
    groups = _by_id(table).values()
    table.entries = [first for first, *_ in groups]
    for group in (group for group in groups if len(group) > 1):
        names = listing((str(entry.photograph) for entry in group), 4)
        cause, remedy = "have one stem, so they would get the same id.", "Rename all but one."
        if has_field:
            cause = "have the same {id}."
            remedy = "Change the pattern so that {id} covers more of the name."
        remedy += (
            " If their folders tell them apart, give dataset.toml a pattern with a field for the "
            'folder and no {id}, such as photographs = "{site}/*.jpg". `eyesets describe` drafts '
            "one."
        )
        group[0].problems[:] = [Problem("same-id", names, cause, remedy)]
    if prefix_repeated_ids(table.entries):
        source += ", with the split in front"
    table.entries.sort(key=lambda entry: entry.id)
    for entry in table.entries:
        entry.add_cells({"{id}": entry.volume or entry.id})
    if table.sheets:
        source += f", as named in {listing(map(str, table.sheets), 3)}"
    table.note("image_id", source, table.id_headers)


def _by_id(table: Table) -> dict[tuple[str, str], list[Entry]]:
    groups = defaultdict(list)
    for entry in table.entries:
        groups[entry.split, entry.id.lower()].append(entry)
    return groups
