"""Drafts where a folder's photographs, masks and sheets are, and completes a description so."""

import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from eyesets._description.draft.masks import declared_patterns, doubt_folders, propose_masks
from eyesets._description.draft.paths import (
    SPLIT_WORD,
    Roles,
    core_pattern,
    ignoring,
    linked_masks,
    photograph_files,
    tail_pattern,
)
from eyesets._description.draft.pictures import Pictures, choose_photographs, is_under_images
from eyesets._description.draft.sheets import Sheets
from eyesets._description.draft.text import Draft
from eyesets._description.files import PHOTOGRAPHS, FolderFiles
from eyesets._description.folder import OwnFolder
from eyesets._description.keys import Description
from eyesets._errors import option, raise_all
from eyesets._plan.case_files import File
from eyesets._plan.lookup import SplitOf
from eyesets._plan.names import inner_folders, split_named, stem
from eyesets._plan.patterns import matches
from eyesets._plan.plan import nothing_found
from eyesets._schema.splits import SPLIT_WORDS
from eyesets._sheets.cells import word
from eyesets._sources.member import Member
from eyesets._text import counted, listing, quoted


def completed(folder: OwnFolder, written: Description, file: str) -> FolderFiles:
    """Return the files of a description, after a draft has filled in the keys that it lacks."""
    files = FolderFiles(folder, written, file)
    if written.photographs and not folder.mask_folders:
        return files
    draft = draft_layout(files)
    raise_all([*draft.unopened, *draft.doubts], _lines_to_confirm(draft, folder, written))
    fields = _merged(tomllib.loads(str(draft)), written.model_dump(exclude_unset=True))
    return FolderFiles(folder, Description.model_validate(fields), file)


def _lines_to_confirm(draft: Draft, folder: OwnFolder, written: Description) -> str:
    if not draft.doubts:
        return ""
    place = f"save them as dataset.toml in {folder.name}. `eyesets describe` does that for you"
    if folder.description or written.model_fields_set - {"labels", "patient"}:
        place = "add them to the description. The first keys go before any [table]"
    elif not folder.root.is_dir():
        place = f"save them in a file for {option('description', ...)}, as `eyesets describe` does"
    lines = (line for line in str(draft).split("\n") if line.strip()[:1] not in "#")
    return "\n  ".join([f"Check the following lines, and {place}:", *lines])


def _merged(drafted: Any, written: Any) -> Any:
    if isinstance(written, dict):
        return drafted | {
            k: _merged(drafted[k], v) if k in drafted else v for k, v in written.items()
        }
    if isinstance(written, list):
        return [*written, *(drafted if isinstance(drafted, list) else [drafted])]
    return written


def draft_layout(files: FolderFiles, *, is_free: bool = False) -> Draft:
    """Draft the keys that say where the files are, apart from those that `files` has already."""
    draft, pictures, written = Draft(is_free=is_free), Pictures(files), files.description
    if written.photographs:
        for name, patterns in declared_patterns(files, pictures.masks, files.find(PHOTOGRAPHS))[
            0
        ].items():
            draft.table("masks", name).patterns("files", patterns)
        return draft
    sheets = Sheets(draft, files, pictures.likely or pictures.others)
    named, in_columns = sheets.paths(pictures.all)
    pictures.others = [member for member in pictures.others if member not in in_columns]
    chosen, drawn = choose_photographs(draft, pictures, named, sheets.stems())
    unopened = _unopened(draft, files, chosen)
    roles = _roles(draft, files, sheets, chosen)
    has_splits = sheets.has_splits or any("split" in known.values() for known in roles.values())
    unflagged = {
        key: m for key, m in pictures.masks.items() if key[1] not in files.folder.mask_folders
    }
    doubt_folders(draft, unflagged, list(roles), has_splits=has_splits)
    photographs, linked = _photographs_and_masks(draft, files, roles, drawn)
    declared, masks = declared_patterns(files, pictures.masks, photographs)
    patterns = sorted({file._pattern for file in photographs})
    draft.top.comment(
        f"{counted(len(photographs), 'photograph')}, such as {files.paths[next(iter(roles))]}. A "
        "{field} stands for a part of the path that varies, and becomes a column. A * does not.",
        is_sure=not draft.is_free,
    )
    draft.top.patterns("photographs", patterns)
    masks.update(in_columns, *linked.values())
    unused = {m: files.paths[m] for m in pictures.all if m not in roles and m not in masks}
    if unused:
        text = f"{counted(len(unused), 'picture')} will not be read: {listing(unused.values(), 3)}."
        draft.top.comment(text, is_sure=not draft.is_free)
    patterns += (pattern for found in declared.values() for pattern in found)
    caught = {unused[m] for pattern in patterns for m in matches(pattern, unused, "^")}
    wanted = [files.paths[member] for member in (*roles, *masks, *sheets.members, *files.matched)]
    if caught or unopened:
        draft.top.patterns("ignore", ignoring(caught, wanted), ignoring(unopened, wanted))
    if in_columns or not draft.is_free:
        draft.top.comment("The build has a label and a fovea. They are null if nothing gives them.")
        draft.top.key("usual_columns", True)
    sheets.write(draft, photographs)
    if any("{label}" in pattern for pattern in patterns) and not draft.doubts:
        for name in [name for name, keys in written.labels.items() if not keys.column][:1]:
            draft.table("labels", name).key("column", "label")
    for name, found in declared.items():
        # No dataset.toml can name a folder outside the source, so only the flag does.
        if found := [pattern for pattern in found if not (draft.doubts and pattern[0] == "<")]:
            draft.table("masks", name).patterns("files", found)
    propose_masks(draft, linked, len(photographs), [*declared, *written.masks])
    return draft


def _unopened(draft: Draft, files: FolderFiles, photographs: Sequence[Member]) -> list[str]:
    """Note what may hold photographs but cannot be read, and return its paths."""
    has_folder = any(map(is_under_images, photographs))
    formats = files.other_pictures(lambda p: not has_folder or "images" in map(word, p.split("/")))
    closed = files.closed(bool)
    draft.unopened += [*closed.values(), *formats]
    if not photographs:
        raise_all(draft.unopened)
        remedy = "Name the folder that holds them, or give their pattern in dataset.toml."
        raise nothing_found(files.folder.sources, "no photograph", remedy)
    for problem in draft.unopened[:3]:
        draft.top.confirm(str(problem))
    return [*closed, *(path for problem in formats for path in problem.ids)]


def _roles(
    draft: Draft, files: FolderFiles, sheets: Sheets, photographs: Sequence[Member]
) -> Roles:
    """Return the photographs, each with the levels of its path that give its split and class."""
    splits = files.description.splits
    has_column = sheets.has_splits
    readers: list[SplitOf] = [splits.listed, lambda name: SPLIT_WORDS.get(word(name))]
    readers += [] if has_column else [split_named]
    levels = {}
    for folders in () if splits.shares else {tuple(inner_folders(m)) for m in photographs}:
        found = (n for read in readers for n, name in enumerate(folders) if read(name))
        levels[folders] = next(found, None)
    if None in levels.values() and (has_column or not set(levels.values()) - {None}):
        levels = {}
    roles: dict[Member, dict[int, str]] = {member: {} for member in photographs}
    usual = {len(folders): level for folders, level in levels.items() if level is not None}
    for member in photographs if levels else ():
        folders = tuple(inner_folders(member))
        if (
            level := usual.get(len(folders)) if levels[folders] is None else levels[folders]
        ) is not None:
            roles[member][level] = "split"
    if lone := [m for m in photographs if levels.get(tuple(inner_folders(m)), 0) is None]:
        draft.doubt("no-split", lone[0], "is in no folder that names a split, though others are.")
    if not (sheets.members or any(map(is_under_images, photographs))):
        _add_classes(draft, roles)
    depths = Counter(len(inner_folders(member)) for member in photographs)
    # In a doubtful folder, a picture at a depth that few others have is probably a logo or a chart.
    least = max(depths.values()) // 10 if draft.doubts else 0
    roles = {m: known for m, known in roles.items() if depths[len(inner_folders(m))] > least}
    if not has_column:
        _doubt_repeated_stems(draft, roles)
    return roles


def _add_classes(draft: Draft, roles: Mapping[Member, dict[int, str]]) -> None:
    """Take each photograph's folder for its class, as the Hub's `imagefolder` does."""
    last = {m: folders for m in roles if (folders := inner_folders(m))}
    last = {
        m: f
        for m, f in last.items()
        if len(f) - 1 not in roles[m] and word(f[-1]) not in SPLIT_WORDS
    }
    classes = {folders[-1] for folders in last.values()}
    if len(classes) < 2 or all(map(split_named, classes)):
        return
    if all(map(SPLIT_WORD.search, classes)):
        cause = (
            "is in a folder that could name a split or a class. Write {split} or {label} for it."
        )
        draft.doubt("no-split", next(iter(last)), cause)
        return
    ((depth, _),) = Counter(map(len, last.values())).most_common(1)
    for member in (member for member, folders in last.items() if len(folders) == depth):
        roles[member][depth - 1] = "label"
    if strays := [member for member, known in roles.items() if "label" not in known.values()]:
        names = listing(map(quoted, sorted(classes)), 3)
        cause = f"is not in one of the folders that seem to name the classes: {names}."
        draft.doubt("no-class", strays[0], cause)


def _doubt_repeated_stems(draft: Draft, roles: Roles) -> None:
    firsts: dict[object, Member] = {}
    for member, known in roles.items():
        splits = (inner_folders(member)[n] for n in known if known[n] == "split")
        first = firsts.setdefault(
            (*(split_named(s) or s for s in splits), stem(member).lower()), member
        )
        if first.location.folder != member.location.folder:
            cause = "have one stem, so their folders have to tell their ids apart."
            draft.doubt("same-id", f"{first}, {member}", cause)
            return


def _photographs_and_masks(
    draft: Draft, files: FolderFiles, roles: Roles, drawn: Sequence[Member]
) -> tuple[list[File], dict[str, list[Member]]]:
    """Return the photographs, and the drawn pictures that belong to them by their names."""

    def by_first_of(
        *names: str | None, is_free: bool = True
    ) -> tuple[list[File], dict[str, list[Member]]]:
        """Use the first pattern of a stem that gives each photograph of a split its own id."""
        for name in filter(None, names):
            found = photograph_files(roles, files.paths, name, is_free=is_free)
            keys = {(split_named(f.fields.get("split", "")), f.fields["id"].lower()) for f in found}
            if len(keys) == len(roles):
                break
        return found, linked_masks(drawn, found) if drawn else {}

    def count(linked: Mapping[str, list[Member]]) -> int:
        return sum(map(len, linked.values()))

    if not (drawn or draft.is_free):
        return by_first_of("{id}", is_free=False)
    best = by_first_of(tail_pattern(list(roles)), "{id}", "*")
    if count(best[1]) < len(drawn) / 2:
        best = max(
            best,
            by_first_of(core_pattern(list(roles)), "{id}", "*"),
            key=lambda pair: count(pair[1]),
        )
    if best[1] and not any(doubt.code == "not-a-photograph" for doubt in draft.doubts):
        cause = "looks like the mask of a photograph, but its folder's name does not say of what."
        draft.doubt("unnamed-mask", next(iter(best[1].values()))[0], cause)
    return best if draft.is_free else by_first_of("{id}", is_free=False)
