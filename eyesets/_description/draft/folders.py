"""Tells which of the photographs' folders name a split, and which name a class."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from eyesets._description.draft.paths import SPLIT_WORD, Roles
from eyesets._description.draft.pictures import is_under_images
from eyesets._description.draft.sheets import Sheets
from eyesets._description.draft.text import Draft
from eyesets._description.keys import SplitsTable
from eyesets._plan.lookup import SplitOf
from eyesets._plan.names import inner_folders, split_named, stem
from eyesets._schema.splits import SPLIT_WORDS
from eyesets._sheets.cells import word
from eyesets._sheets.class_words import mentions_health
from eyesets._sources.member import FolderParts, Member
from eyesets._text import listing, quoted

_Examples = Mapping[FolderParts, Member]
"""One photograph of each folder."""
_Levels = dict[FolderParts, int]


def folder_roles(
    draft: Draft, splits: SplitsTable, sheets: Sheets, photographs: Sequence[Member]
) -> Roles:
    folders = {member: tuple(inner_folders(member)) for member in photographs}
    examples = {folder: member for member, folder in reversed(folders.items())}
    levels = {"split": {} if splits.shares else _splits(draft, examples, splits, sheets.has_splits)}
    if not sheets.members:
        has_folder = any(map(is_under_images, examples.values()))
        levels["label"] = {} if has_folder else _classes(draft, examples, levels["split"])
        levels["label"] = levels["label"] or _classes_elsewhere(draft, examples)
    if levels.get("label"):
        folders = {member: folder for member, folder in folders.items() if folder}
    # In a doubtful folder, a picture at a depth that few others have is probably a logo or a chart.
    depths = Counter(map(len, folders.values()))
    least = max(depths.values()) // 10 if draft.doubts else 0
    folders = {member: folder for member, folder in folders.items() if depths[len(folder)] > least}
    if not sheets.has_splits:
        _doubt_repeated_stems(draft, folders, levels["split"])
    return {
        member: {found[folder]: role for role, found in levels.items() if folder in found}
        for member, folder in folders.items()
    }


def _splits(draft: Draft, examples: _Examples, splits: SplitsTable, has_column: bool) -> _Levels:
    """`train` wins over a name such as `Test Data`, and so does a sheet's column of splits."""
    readers: list[SplitOf] = [splits.listed, lambda name: SPLIT_WORDS.get(word(name))]
    readers += [] if has_column else [split_named]
    levels = {}
    for folder in examples:
        if found := [n for read in readers for n, name in enumerate(folder) if read(name)]:
            levels[folder] = found[0]
    others = [folder for folder in examples if folder not in levels]
    if others and (has_column or not levels):
        return {}
    if others:
        cause = "is in no folder that names a split, though others are."
        draft.doubt("no-split", examples[others[0]], cause)
    usual = {len(folder): level for folder, level in levels.items()}
    return levels | {folder: usual[len(folder)] for folder in others if len(folder) in usual}


def _classes(draft: Draft, examples: _Examples, splits: _Levels) -> _Levels:
    """Take each photograph's folder for its class, as the Hub's `imagefolder` does."""
    inner = (f for f in examples if f and splits.get(f) != len(f) - 1)
    folders = [folder for folder in inner if word(folder[-1]) not in SPLIT_WORDS]
    classes = sorted({folder[-1] for folder in folders})
    if len(classes) < 2 or all(map(split_named, classes)):
        return {}
    if all(map(SPLIT_WORD.search, classes)):
        cause = (
            "is in a folder that could name a split or a class. Write {split} or {label} for it."
        )
        draft.doubt("no-split", examples[folders[0]], cause)
        return {}
    ((depth, _),) = Counter(map(len, folders)).most_common(1)
    levels = {folder: depth - 1 for folder in folders if len(folder) == depth}
    by_split = defaultdict(list)
    for folder in (folder for folder in levels if folder in splits):
        by_split[folder[splits[folder]]].append(folder)
    counts = Counter(folder[-1] for folder in levels)
    for first, *others in (
        by_split.values() if max(map(len, by_split.values()), default=0) > 1 else ()
    ):
        if not others and counts[first[-1]] == 1:  # As in `test/all`.
            del levels[first]
    if strays := [member for folder, member in examples.items() if folder not in levels]:
        names = listing(map(quoted, sorted({folder[-1] for folder in levels})), 3)
        cause = f"does not seem to be in the folder of a class, as others are in {names}."
        draft.doubt("no-class", strays[0], cause)
    return levels


def _classes_elsewhere(draft: Draft, examples: _Examples) -> _Levels:
    """Notice a folder such as `normal` beside others, at a level where no class is expected."""
    for level in range(min(map(len, examples))):
        names = {folder[level]: member for folder, member in examples.items()}
        if len(names) > 1 and (healthy := next(filter(mentions_health, names), None)):
            cause = f"is in the folder {quoted(healthy)}, so the folders there seem to be classes."
            draft.doubt("no-class", names[healthy], cause)
            return dict.fromkeys(examples, level)
    return {}


def _doubt_repeated_stems(
    draft: Draft, folders: Mapping[Member, FolderParts], splits: _Levels
) -> None:
    firsts: dict[object, Member] = {}
    for member, folder in folders.items():
        split = folder[splits[folder]] if folder in splits else ""
        first = firsts.setdefault((split_named(split) or split, stem(member).lower()), member)
        if folders[first] != folder:
            cause = "have the same name, so each id would start with the name of its folder."
            draft.doubt("same-id", f"{first}, {member}", cause)
            return
