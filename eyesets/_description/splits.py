"""Gives each case of a user's folder its split and its final id."""

from collections import defaultdict

from eyesets._description.headers import Headers
from eyesets._description.names import inner_folders, split_by_folder
from eyesets._description.table import Gathered, OwnCase
from eyesets._errors import Problem
from eyesets._plan.patterns import fields_of
from eyesets._plan.plan import prefix_repeated_ids
from eyesets._schema.splits import SPLITS
from eyesets._sheets.records import header_for
from eyesets._text import listing


def split_by_path(gathered: Gathered) -> None:
    """Set the splits that the paths show.

    This comes first, because the split helps to match rows and masks where file names repeat.
    """
    description = gathered.description
    for case in () if description.splits.shares else gathered.cases:
        if description.photographs:
            case.split = description.splits.translate(case.fields.get("split", "")) or ""
        else:
            listed = map(description.splits.listed, inner_folders(case.photograph))
            usual = split_by_folder(case.photograph, loosely=bool(description.splits.names))
            case.split = next(filter(None, listed), usual or "")


def split_by_sheet(gathered: Gathered, headers: Headers) -> bool:
    """Set the splits from a column or `{split}`. Return whether a column or the paths give any."""
    description, cases = gathered.description, gathered.cases
    if description.splits.shares:
        return False
    header: str | None
    if description.splits.column:
        header = headers.require(description.splits.column, "splits.column")
    else:
        header = header_for("split", gathered.headers)
    sources = [name for name in dict.fromkeys(("{split}", header)) if name]
    headers.use(*sources)
    for case in cases:
        for name in sources:
            _set_split(case, name, gathered)
    if header := "{split}" if "{split}" in headers.own else header:
        gathered.note("split", gathered.source_of(header), [header])
    elif any(case.split for case in cases) or _split_loosely(gathered):
        gathered.note("split", "the photographs' folders")
    else:
        gathered.note("split", "not given, so every photograph is in test")
        return False
    return True


def _set_split(case: OwnCase, header: str, gathered: Gathered) -> None:
    cell = case.cell(header)
    split = gathered.description.splits.translate(cell.text)
    if split is None and not cell.is_empty:
        remedy = 'Translate it under [splits] in dataset.toml, as in names = { holdout = "test" }.'
        case.refuse(header, f"{cell}, which is none of {', '.join(SPLITS)}.", remedy)
    elif split and case.split not in ("", split):
        cause = f"{cell}, but the photograph's path says {case.split}."
        case.refuse(header, cause, "Correct the cell or move the file.")
    elif split:
        case.split = split


def _split_loosely(gathered: Gathered) -> bool:
    """Set the splits from folders such as `a. Training Set`, and return whether all got one."""
    found = [split_by_folder(case.photograph, loosely=True) for case in gathered.cases]
    if gathered.description.photographs and len(set(found)) < 2:
        return False
    if all(found) and not gathered.description.photographs:
        for case, split in zip(gathered.cases, found, strict=True):
            case.split = str(split)
        return True
    if any(found):
        example = next(c.photograph for c, s in zip(gathered.cases, found, strict=True) if s)
        gathered.warnings.append(
            f"{example} is in a folder that is named like a split, but every photograph is put in "
            "the test split. In dataset.toml, which `eyesets describe` drafts, replace that "
            "folder's name in `photographs` with {split}."
        )
    return False


def check_splits(gathered: Gathered, *, are_given: bool) -> None:
    """Record a problem for each case that lacks a split although splits are given.

    Every case without a split then gets `test`, since even a case that is refused needs a split.
    """
    for case in gathered.cases:
        if are_given and not (case.split or case.problems):
            cause = "has no split, though others have."
            remedy = "Give it one in the sheet, or by its folder."
            case.problems.append(Problem("no-split", str(case.photograph), cause, remedy))
        case.split = case.split or "test"


def settle_ids(gathered: Gathered) -> None:
    """Give each case its final id, and record a problem where two cases would share one.

    Ids that differ only in letter case count as equal, as their files would on Windows and macOS.
    """
    patterns = gathered.description.photographs
    has_field = any("id" in fields_of(pattern) for pattern in patterns)
    source = "the field {id}" if has_field else "the photographs' stems"
    folders = gathered.description.folder_fields
    if folders and not has_field and len(_by_id(gathered)) < len(gathered.cases):
        source += f", after {', '.join(f'{{{name}}}' for name in folders)}"
        for case in gathered.cases:
            case.id = "_".join([*(case.fields[n] for n in folders if n in case.fields), case.id])
    groups = _by_id(gathered).values()
    gathered.cases = [first for first, *_ in groups]
    for group in (group for group in groups if len(group) > 1):
        names = listing((str(case.photograph) for case in group), 4)
        cause, remedy = "have one stem, so they would get the same id.", "Rename all but one."
        if has_field:
            cause = "have the same {id}."
            remedy = "Change the pattern so that {id} covers more of the name."
        remedy += (
            " If their folders tell them apart, give dataset.toml a pattern with a field for the "
            'folder and no {id}, such as photographs = "{site}/*.jpg". `eyesets describe` drafts '
            "one."
        )
        group[0].problems = [Problem("same-id", names, cause, remedy)]
    if prefix_repeated_ids(gathered.cases):
        source += ", with the split in front"
    gathered.cases.sort(key=lambda case: case.id)
    for case in gathered.cases:
        case.own_cells["{id}"] = case.id
    if gathered.sheets:
        source += f", as named in {listing(map(str, gathered.sheets), 3)}"
    gathered.note("image_id", source, gathered.id_headers)


def _by_id(gathered: Gathered) -> dict[tuple[str, str], list[OwnCase]]:
    groups = defaultdict(list)
    for case in gathered.cases:
        groups[case.split, case.id.lower()].append(case)
    return groups
