"""The `describe` function, and the part of its draft that lists the sheets."""

import os
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from eyesets._arguments import StrPath
from eyesets._description.builder import gather
from eyesets._description.draft.columns import draft_columns
from eyesets._description.draft.paths import sheet_patterns
from eyesets._description.draft.pictures import draft_pictures
from eyesets._description.draft.text import Draft
from eyesets._description.keys import FILE_NAME, Description
from eyesets._description.names import is_readme
from eyesets._description.photographs import is_picture
from eyesets._description.plan import own_sources
from eyesets._description.splits import settle_ids
from eyesets._description.table import Gathered, OwnCase
from eyesets._errors import EyesetsError, option, refusal
from eyesets._output import output_file, writing
from eyesets._plan.lookup import Lookup
from eyesets._plan.plan import nothing_found
from eyesets._sheets.naming import naming_columns
from eyesets._sheets.records import read_worksheets
from eyesets._sources.kinds import ANY_SHEET_SUFFIX
from eyesets._sources.member import Member
from eyesets._sources.walk import EVERYTHING, Sources
from eyesets._store.manifest import MANIFEST
from eyesets._text import listing, printable


def describe(folder: StrPath, *, out: StrPath | None = None) -> Path:
    """Draft a `dataset.toml` for a folder or an archive of your own.

    The draft proposes which files are photographs, masks and sheets, and which columns hold labels,
    points, patients and splits. Each guess has a comment that starts with `CONFIRM`. Check those
    lines, and then build with `eyesets.build("custom", folder)`. If the file is not at the top of
    the folder, pass its path to `build` as `description`.

    Args:
        folder: The folder or archive that holds your photographs.
        out: The `.toml` file to write. The default is `dataset.toml` in `folder`, or in the working
            directory if `folder` is an archive.

    Returns:
        The path of the file that was written.

    Raises:
        EyesetsError: If that file exists already, or if `folder` has no photographs or is a built
            folder.

    Examples:
        >>> import tomllib
        >>> from pathlib import Path
        >>> from PIL import Image
        >>> Path("clinic/images").mkdir(parents=True)
        >>> for name in ("eye1", "eye2"):
        ...     Image.new("RGB", (64, 48), "brown").save(f"clinic/images/{name}.jpg")
        >>> path = eyesets.describe("clinic")
        >>> path.name
        'dataset.toml'
        >>> tomllib.loads(path.read_text(encoding="utf-8"))
        {'photographs': 'images/{id}.jpg'}
    """
    (root,), _ = own_sources([folder], {})
    path = output_file(out or Path(folder if root.is_dir() else "", FILE_NAME), ".toml")
    if os.path.lexists(path):
        cause = "exists already, and is never overwritten."
        remedy = f"Edit it, or pass {option('out', ...)} with another file's name."
        raise refusal("output-exists", printable(str(path)), cause, remedy)
    if (root / MANIFEST).is_file() and (root / "data").is_dir():
        remedy = "Name the folder of photographs instead."
        raise refusal("built-folder", printable(str(folder)), "is a built folder.", remedy)
    with Sources([root], EVERYTHING) as sources:
        text = str(_drafted(sources))
    with writing(path) as unfinished:
        unfinished.write_text(text, encoding="utf-8")
    return path


def _drafted(sources: Sources) -> Draft:
    draft, members = Draft(), sources.members
    if not (pictures := list(filter(is_picture, members))):
        raise nothing_found(sources, "no photograph", "Name the folder that holds them.")
    cases = draft_pictures(draft, pictures)
    for cause in sources.unopened[:3]:
        draft.top.comment(f"Passed over: {cause}")
    sheets = [m for m in members if re.search(ANY_SHEET_SUFFIX, m.key) and not is_readme(m)]
    _draft_sheets(draft, sheets, cases)
    description = Description.model_validate(tomllib.loads(str(draft)))
    gathered = Gathered(sources.names, description, FILE_NAME)
    try:
        headers = gather(gathered, members, "", {})
        settle_ids(gathered)
        draft_columns(draft, gathered, headers)
    except EyesetsError as error:
        draft.top.confirm(
            f"no labels or other columns are proposed, because the build would stop: {error}"
        )
    if problem := next((p for case in gathered.cases for p in case.problems), None):
        draft.top.confirm(f"with this draft, the build would stop: {problem}")
    for gap in gathered.gaps:
        draft.top.confirm(f"with this draft, the files do not all match up: {gap.in_full}")
    return draft


def _draft_sheets(draft: Draft, sheets: Sequence[Member], cases: Sequence[OwnCase]) -> None:
    lookup, doubts, unused = Lookup(cases), list[str](), []
    titles: dict[Member, set[str]] = {}
    for sheet in sheets:
        try:
            grids = read_worksheets(sheet)
        except EyesetsError:
            unused.append(sheet)
            continue
        try:
            columns = naming_columns(grids, lookup.identify, doubts)
        except EyesetsError:
            doubts.append(
                "it is not clear which column holds the photographs' file names. Give its header "
                "below, and remove the #."
            )
            titles[sheet] = set()
            continue
        names = {cell for column in columns for cell in column.cells()}
        named = set(map(lookup.identify, names)) - {None}
        if named and 2 * len(named) >= min(len(names), len(cases)):
            titles[sheet] = {column.title for column in columns}
        else:
            unused.append(sheet)
    if paths := [sheet.location.path for sheet in unused if not sheet.key.endswith(".txt")]:
        draft.top.comment(
            "These sheets are not read, because none of their columns names the photographs: "
            f"{listing(paths, 3)}."
        )
    if not titles:
        return
    table, found = draft.table("sheet"), set().union(*titles.values())
    table.confirm(
        "these sheets have a column that names the photographs. Remove any sheet that is outdated."
    )
    table.patterns("files", sheet_patterns(list(titles), cases))
    for doubt in doubts[:1]:
        table.confirm(doubt)
    if len(found) == 1 or doubts:
        table.key("photograph", min(found, default="COLUMN"), on=not doubts)
