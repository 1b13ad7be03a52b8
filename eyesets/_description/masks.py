"""Gives each photograph the masks that a description names, and declares their columns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from eyesets._columns.column import Column, MaskFormat
from eyesets._columns.mask import are_layers, mask_columns
from eyesets._columns.names import CUP, DISC, target
from eyesets._description.files import key_of_mask
from eyesets._description.keys import MaskTable
from eyesets._description.names import target_name
from eyesets._description.table import Entry, Gap, Table
from eyesets._errors import Problem, refusal
from eyesets._pictures.label_maps import chosen_masks
from eyesets._pictures.masks import MASK_FOREGROUND, MaskSet
from eyesets._plan.case_files import File
from eyesets._plan.lookup import path_key
from eyesets._plan.outlined import Outlined
from eyesets._plan.plan import shown
from eyesets._sheets.cells import CellError
from eyesets._sources.kinds import outranked_formats
from eyesets._sources.member import Member
from eyesets._text import listing, nearest, quoted

_ADVICE = f", or give the structure's value in a column `{MASK_FOREGROUND}` of the sheet"
_NESTED = target(DISC), target(CUP)


def join_masks(table: Table) -> dict[str, list[Member]]:
    """Give each entry its masks. Return the masks that have no photograph, by their key."""
    strays, named = dict[str, list[Member]](), _join_named_masks(table)
    table.entries = [entry for entry in table.entries if entry.photograph not in named]
    for name in table.description.masks:
        # A file that several masks read is listed only for the first.
        key, used = key_of_mask(name), named.union(*strays.values())
        for entry in table.entries if table.files.find(key) else ():
            if file := table.files.partner(entry.file, key):
                used.update(copy.whole for copy in file._copies)
                _give(table, entry, target_name(name), file)
        members = (member for file in table.files.find(key) for member in file._copies)
        used.update(table.files._passed)
        strays[key] = [m for m in members if not (m in used or table.files._outlines.is_list(m))]
    for found in table.files._outlines.strays():
        in_numbers = "A file has outlines for pictures without a photograph."
        table.gaps.append(Gap(found.code, in_numbers, f"{found.place} {found.cause}"))
    return strays


def _give(table: Table, entry: Entry, name: str, file: File) -> None:
    if isinstance(file, Outlined) and file.is_empty:
        return
    masks = _mask_set(table, name)
    # If a column names this mask too, the build checks that both files agree.
    if (known := entry.masks.get(masks)) and known._copies != file._copies:
        file = table.files._outlines.joined(entry.file, [known, file]) or file
    copies = [*dict.fromkeys(file._copies)]
    rare = outranked_formats(copies, lambda m: m.key, bool) if copies[1:] else []
    entry.masks = {
        **entry.masks,
        masks: replace(file, _copies=[m for m in copies if m not in rare]),
    }


def _join_named_masks(table: Table) -> set[Member]:
    """Give each entry the masks whose paths stand in a column, and return those files."""
    targets = {
        table.require(column, f"masks.{name}.column"): target_name(name)
        for name, keys in table.description.masks.items()
        for column in keys.column
    }
    at = {path_key(m.location.parts): m for m in table.files.paths if targets}
    named = set()
    for header, name in targets.items():
        if header not in table.headers:
            cause = f": `masks.{name}.column` is {quoted(header)}, which cannot name masks."
            raise refusal("bad-setting", table.files.file, cause, "Name another column of a sheet.")
        sheets = {str(sheet): sheet.location.folder for sheet in table.headers.pop(header)}
        for entry in table.entries:
            if not (row := entry.row_with(header)) or (cell := entry.cell(header)).is_empty:
                continue
            folder = next(folder for sheet, folder in sheets.items() if row.grid.startswith(sheet))
            if member := at.get(path_key(folder, cell.text)):
                named.add(member)
                if file := table.files._outlines.joined(entry.file, [File("", {}, [member])]):
                    _give(table, entry, name, file)
            else:
                cause = f": {cell}, but no picture has that path."
                remedy = (
                    "Give the mask's path relative to the sheet's folder, or leave the cell empty. "
                    f"If {quoted(header)} does not name masks, rename it."
                )
                entry.problems.append(Problem("not-found", row.where, cause, remedy))
    return named


def _keys_of(table: Table, name: str) -> MaskTable:
    return next(keys for key, keys in table.description.masks.items() if target_name(key) == name)


def _mask_set(table: Table, name: str) -> MaskSet:
    if name not in table.masks:
        keys, columns = _keys_of(table, name), (f"{name}_mask",)
        table.masks[name] = MaskSet((DISC, CUP) if name == "disc_cup" else columns, advice=_ADVICE)
        if keys.values or keys.threshold:
            table.masks[name] = chosen_masks(
                columns[0], keys.values, keys.threshold, is_region=keys.region
            )
    return table.masks[name]


def negative_masks(table: Table) -> list[str]:
    """Return the mask columns for which a missing file means that there is nothing to draw."""
    sets = (m for name, m in table.masks.items() if _keys_of(table, name).missing == "negative")
    return [column for masks in sets for column in masks.columns]


def read_mask_columns(table: Table) -> Iterator[Column]:
    meanings, observed, region = {}, {}, None
    for name in filter(table.masks.__contains__, map(target_name, table.description.masks)):
        masks, keys = table.masks[name], _keys_of(table, name)
        files = [m for e in table.entries if masks in e.masks for m in e.masks[masks]._copies]
        for column in masks.columns:
            meanings[column] = "255 inside, 0 outside; null if it is blank or not known"
            table.note(column, shown(files) if files else "excluded cases", files=len(files))
            region = column if keys.region else region
            if keys.observer_of:
                observed[column] = f"{target_name(keys.observer_of)}_mask"
    targets = [target(column) for column in meanings if column not in (*observed, region)]
    for column, other in observed.items():
        if target(other) not in targets:
            raise refusal(
                "bad-setting",
                table.files.file,
                f": `masks.{target(column)}.observer_of` is {quoted(target(other))}, which is not "
                f"one of the target masks.{nearest(target(other), targets)}",
                f"The targets are: {listing(targets) or 'none'}.",
            )
    # In a B-scan, heights are depths, so a disc and a cup have no vertical ratio.
    has_both = {"disc", "cup"} <= set(targets) and table.description.modality == "fundus"
    maps = _label_maps(table, (name for name in targets if not has_both or name not in _NESTED))
    named: dict[str, Any] = {"within": {CUP: DISC} if has_both else {}} | meanings
    yield from mask_columns(observer_of=observed, region=region, label_maps=maps, **named)


def _label_maps(table: Table, targets: Iterable[str]) -> dict[str, list[MaskFormat]]:
    """Return the masks that have the same `files`, and `values` that do not overlap."""
    by_files = defaultdict(list)
    for name in filter(table.masks.__contains__, targets):
        masks, keys = table.masks[name], _keys_of(table, name)
        has_shapes = any(isinstance(entry.masks.get(masks), Outlined) for entry in table.entries)
        if keys.values and not (keys.column or has_shapes):
            by_files[frozenset(keys.files)].append(MaskFormat(masks.columns, values=masks.values))
    # A mask that joins several layers, such as the whole retina, stays a mask of its own.
    parts = (
        [format for format in formats if not any({*f.values} < {*format.values} for f in formats)]
        for formats in by_files.values()
    )
    maps = [formats for formats in parts if are_layers([format.values for format in formats])]
    return {f"{target(each[0].columns[0])}_" * (len(maps) > 1) + "layers": each for each in maps}


def read_mask_foregrounds(table: Table) -> None:
    greys = {str(grey): grey for grey in range(256)}
    if header := table.take(MASK_FOREGROUND):
        for entry in table.entries:
            cell = entry.cell(header)
            try:
                entry.mask_foreground = None if cell.is_empty else cell.choice(greys)
            except CellError:
                entry.refuse(header, f"{cell}, not 0 to 255.", "Correct that row.")
