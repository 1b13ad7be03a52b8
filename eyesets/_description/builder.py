"""Gathers the cases of a user's folder: each photograph with its rows, its split and its masks."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from eyesets._description.by_name import (
    SortedFiles,
    check_one_sheet_a_folder,
    join_by_stem,
    sort_files,
)
from eyesets._description.by_pattern import Partners, Patterns
from eyesets._description.exclusions import exclude
from eyesets._description.headers import Headers
from eyesets._description.names import is_readme, target_name
from eyesets._description.photographs import (
    add_dicom_tags,
    choose_photographs,
    is_in_a_drawn_folder,
)
from eyesets._description.rows import (
    Sheet,
    join_rows,
    only_sheet_with,
    read_sheet,
    with_common_headers,
)
from eyesets._description.splits import check_splits, split_by_path, split_by_sheet
from eyesets._description.table import Gap, Gathered, OwnCase
from eyesets._errors import Problem, refusal
from eyesets._plan.lookup import Lookup, path_key
from eyesets._plan.plan import shown
from eyesets._sheets.naming import MASK_HEADER
from eyesets._sheets.records import Record, is_called
from eyesets._sources.kinds import PICTURE_ENDING
from eyesets._sources.member import FolderParts, Member
from eyesets._text import counted, listing, printable, quoted


def gather(
    gathered: Gathered,
    members: Sequence[Member],
    wrapper: str,
    mask_folders: Mapping[FolderParts, str],
) -> Headers:
    """Fill in `gathered`, and return the headers of the columns that its cases have."""
    patterns = Patterns(members, gathered, wrapper)
    matched, is_described = patterns.matched, bool(gathered.description.photographs)
    others = [member for member in members if member not in matched]
    if is_described:
        files, sheets = _by_patterns(gathered, patterns, others, mask_folders)
    else:
        files, sheets = _by_names(gathered, patterns, others, mask_folders)
    partners, lookups = (
        Partners(gathered.cases, gathered.description.splits),
        dict[object, Lookup](),
    )

    def lookup_for(sheet: Sheet) -> Lookup:
        if (keys := partners.shared_values(sheet.fields)) not in lookups:
            lookups[keys] = Lookup(partners.of(sheet.fields))
        return lookups[keys]

    if is_described:
        sheets = [
            Sheet(s.member, s.fields, read_sheet(gathered, s.member, lookup_for(s))) for s in sheets
        ]
        sheets = with_common_headers(gathered, sheets)
    orphans = join_rows(gathered, sheets, lookup_for)
    named_masks = set() if is_described else _join_named_masks(gathered, sheets, members)
    description = gathered.description
    add_dicom_tags(gathered.cases, [*description.named_columns().values(), *description.keep])
    headers = Headers(gathered)
    has_splits = split_by_sheet(gathered, headers)
    free = {t: [m for m in masks if m not in named_masks] for t, masks in files.masks.items()}
    strays = [
        *patterns.join_masks(partners).items(),
        *join_by_stem(gathered, free, mask_folders).items(),
    ]
    orphans = exclude(gathered, headers, orphans)
    check_splits(gathered, are_given=has_splits)
    served = {id(case) for lookup in lookups.values() for case in lookup.cases}
    lone = [case for case in gathered.cases if gathered.sheets and not case.rows]
    if unserved := [case.id for case in lone if id(case) not in served]:
        gathered.warnings.append(
            f"For {counted(len(unserved), 'photograph')}, no sheet's path has the same fields, so "
            f"their values are unknown: {listing(unserved)}."
        )
    gathered.gaps += _gaps(gathered, orphans, [c.id for c in lone if id(c) in served], strays)
    return headers


def _by_patterns(
    gathered: Gathered,
    patterns: Patterns,
    others: Sequence[Member],
    mask_folders: Mapping[FolderParts, str],
) -> tuple[SortedFiles, list[Sheet]]:
    """Find the photographs and sheets by the patterns in dataset.toml."""

    def is_in_a_named_folder(member: Member) -> bool:
        return any(member.location.folder[: len(folder)] == folder for folder in mask_folders)

    gathered.cases = [OwnCase.of(m, match.fields) for m, match in patterns.photographs.items()]
    gathered.sheets = list(patterns.sheets)
    split_by_path(gathered)
    for member in others:
        if not (is_readme(member) or is_in_a_named_folder(member)):
            gathered.passed[member] = "no pattern in dataset.toml matches it"
    files = sort_files(gathered, filter(is_in_a_named_folder, others), mask_folders)
    return files, [Sheet(member, match.fields, []) for member, match in patterns.sheets.items()]


def _by_names(
    gathered: Gathered,
    patterns: Patterns,
    others: Sequence[Member],
    mask_folders: Mapping[FolderParts, str],
) -> tuple[SortedFiles, list[Sheet]]:
    """Find the photographs and sheets by their usual names, without a `photographs` pattern."""
    files = sort_files(gathered, others, mask_folders)
    likely = [m for m in files.pictures if not is_in_a_drawn_folder(m)] or files.pictures
    lookup = cache(lambda: Lookup([OwnCase.of(member) for member in likely]))

    def read(member: Member) -> Sheet:
        gathered.passed.pop(member, None)
        gathered.sheets.append(member)
        fields = patterns.sheets[member].fields if member in patterns.sheets else {}
        return Sheet(member, fields, read_sheet(gathered, member, lookup()))

    if patterns.sheets:
        gathered.passed |= dict.fromkeys(files.sheets, "`sheet.files` does not name it")
    else:
        check_one_sheet_a_folder(files.sheets)
    sheets = list(map(read, patterns.sheets or files.sheets))
    description = gathered.description
    wanted = [*description.named_columns().values(), *filter(None, [description.sheet.photograph])]
    for column in [] if patterns.sheets else wanted:
        titles = {
            h
            for s in sheets
            for r in s.records[:1] + s.records[-1:]
            for h in (*r.cells, r.id_header)
        }
        if column != "id" and not any(is_called(title, column) for title in titles):
            unread = (member for member in files.other_sheets if member in gathered.passed)
            sheets += map(read, filter(None, [only_sheet_with(gathered, column, unread)]))
    sheets = with_common_headers(gathered, sheets)
    at = {path_key(member.location.parts): member for member in files.pictures}
    rows = [(sheet.member.location.folder, r) for sheet in sheets for r in sheet.records]
    mask_headers = [header for header in gathered.headers if MASK_HEADER.fullmatch(header)]
    masks = {at.get(path_key(f, r.cells.get(h, ""))) for f, r in rows for h in mask_headers}
    named = {m for folder, record in rows if (m := at.get(path_key(folder, record.file_name)))}
    pictures = [member for member in files.pictures if member not in masks]
    chosen = choose_photographs(gathered, pictures, named, (r.file_name for _, r in rows))
    if not chosen:
        items = gathered.passed_over()[:3]
        passed = "".join(f" Passed over {item.where}: {item.reason}." for item in items)
        remedy = f"Put them under images/, or run `eyesets describe` to say where they are.{passed}"
        raise refusal("nothing-found", gathered.source, "holds no photographs.", remedy)
    gathered.cases = list(map(OwnCase.of, chosen))
    split_by_path(gathered)
    return files, sheets


def _join_named_masks(
    gathered: Gathered, sheets: Sequence[Sheet], members: Sequence[Member]
) -> set[Member]:
    """Give each case the masks that a column `TARGET_file_name` names, and return those files."""
    targets = {
        header: target_name(match[1])
        for header in gathered.headers
        if (match := MASK_HEADER.fullmatch(header)) and not gathered.description.drops(header)
    }
    if not targets:
        return set()
    at = {path_key(m.location.parts): m for m in members if PICTURE_ENDING.search(m.key)}
    folders = {r.grid: sheet.member.location.folder for sheet in sheets for r in sheet.records}
    for header, target in targets.items():
        del gathered.headers[header]
        for case in gathered.cases:
            row = next((row for row in case.rows if header in row.cells), None)
            if row is None or (cell := row.cell(header)).is_empty:
                continue
            if member := at.get(path_key(folders[row.grid], cell.text)):
                gathered.add_mask(case, target, member)
            else:
                cause = f": {cell}, but no picture has that path."
                remedy = (
                    "Give the mask's path relative to the sheet's folder, or leave the cell empty. "
                    f"If {quoted(header)} does not name masks, rename it."
                )
                case.problems.append(Problem("not-found", row.where, cause, remedy))
    return {member for case in gathered.cases for _, member in case.masks}


def _gaps(
    gathered: Gathered,
    orphans: Sequence[Record],
    lone: Sequence[str],
    strays: Sequence[tuple[str, list[Member]]],
) -> Iterator[Gap]:
    if orphans:
        rows = (f"{quoted(record.file_name)} ({record.where})" for record in orphans)
        start = f"{counted(len(orphans), 'row')} without a photograph"
        yield Gap("no-photograph", f"{start}.", f"{start}: {listing(rows)}.")
    if lone:
        start = f"{counted(len(lone), 'photograph')} without a row"
        sheets = listing(map(str, gathered.sheets))
        yield Gap("no-row", f"{start}.", f"{start} in {sheets}: {listing(lone)}.")
    for target, masks in strays:
        if masks:
            names = listing(printable(member.location.name) for member in masks)
            has_pattern = gathered.mask_table(target).files
            what = (
                "whose path has the same fields"
                if has_pattern
                else "that is in a matching folder and has the same stem"
            )
            count = counted(len(masks), "mask")
            yield Gap(
                "no-photograph",
                f"{count} without a photograph.",
                f"{count} in {shown(masks)} without a photograph {what}: {names}.",
            )
