"""Sorts a user's files by their names, and matches masks to photographs by their stems.

This applies to the files that no pattern in dataset.toml describes.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from eyesets._description.names import (
    DRAWN,
    inner_folders,
    is_readme,
    split_by_folder,
    split_named,
    stem,
    target_name,
)
from eyesets._description.photographs import is_picture
from eyesets._description.table import Gathered, OwnCase
from eyesets._errors import Problem, option, refusal
from eyesets._plan.lookup import Lookup
from eyesets._sheets.cells import word
from eyesets._sources.kinds import ANY_SHEET_SUFFIX, RARE_SUFFIX
from eyesets._sources.member import FolderParts, Member
from eyesets._text import common_end, quoted

_MASK_FOLDER = re.compile(r"(.+?)[ _-]*masks?", re.IGNORECASE)
_SHEET_NAME = re.compile(rf"/(?:metadata|labels){ANY_SHEET_SUFFIX}")

_Examples = dict[FolderParts, tuple[Member, OwnCase]]
"""For each folder of photographs, one mask that was matched to a case there, and that case."""


@dataclass
class SortedFiles:
    """A user's files, sorted by path alone. A sheet may later show that a picture is a mask."""

    sheets: list[Member] = field(default_factory=list)
    other_sheets: list[Member] = field(default_factory=list)
    """The sheets that are not called `metadata` or `labels`."""
    masks: dict[str, list[Member]] = field(default_factory=lambda: defaultdict(list))
    """The mask files of each target."""
    pictures: list[Member] = field(default_factory=list)


def sort_files(
    gathered: Gathered, members: Iterable[Member], mask_folders: Mapping[FolderParts, str]
) -> SortedFiles:
    files = SortedFiles()
    for member in members:
        if _SHEET_NAME.search(member.key) and not member.location.is_marked_as_copy:
            files.sheets.append(member)
        elif is_picture(member):
            target = _target_of(member, mask_folders)
            (files.masks[target] if target else files.pictures).append(member)
        elif is_readme(member):
            continue
        elif re.search(ANY_SHEET_SUFFIX, member.key):
            files.other_sheets.append(member)
            gathered.passed[member] = (
                "a sheet is read only if it is called metadata or labels, has the column that "
                f"{option('label', ...)} names, or is listed in dataset.toml"
            )
        else:
            gathered.passed[member] = "it is neither a picture nor a sheet"
    return files


def check_one_sheet_a_folder(sheets: Sequence[Member]) -> None:
    counts = Counter(sheet.location.folder for sheet in sheets)
    if rivals := [str(sheet) for sheet in sheets if counts[sheet.location.folder] > 1]:
        cause = "lie side by side in one folder, and either could be the sheet to read."
        remedy = "Remove one, or name the right one as `files` under [sheet] in dataset.toml."
        raise refusal("two-sheets", " and ".join(rivals[:2]), cause, remedy)


def _target_of(member: Member, mask_folders: Mapping[FolderParts, str]) -> str | None:
    folder = member.location.folder
    for named, target in mask_folders.items():
        if folder[: len(named)] == named:
            return target
    names = [name for name in inner_folders(member) if _MASK_FOLDER.fullmatch(name)]
    return target_name(names[-1]) if names else None


def join_by_stem(
    gathered: Gathered, masks: Mapping[str, Sequence[Member]], mask_folders: Collection[FolderParts]
) -> dict[str, list[Member]]:
    """Give each case its masks. Return the masks that have no photograph, by target."""
    if not masks:
        return {}
    lookup, folders = Lookup(gathered.cases), _Folders(gathered.cases, mask_folders)
    suffixes = {target: _added_suffix(members, lookup) for target, members in masks.items()}
    pairs = [(target, member) for target, members in masks.items() for member in members]
    orphans, served = defaultdict(list), defaultdict[FolderParts, _Examples](dict)
    # Rare formats such as GIF come last, so that a mask in a usual format is preferred.
    for target, member in sorted(pairs, key=lambda p: bool(re.search(RARE_SUFFIX, p[1].key))):
        own = folders.of(member)
        found = lookup.named(
            _name_without(member, suffixes[target]), own, split_by_folder(member, loosely=True)
        )
        cases = [case for case in found if not folders.contradict(member, case)]
        if len(cases) > 1:
            cause = f"could be the mask of {cases[0].photograph} or of {cases[1].photograph}."
            remedy = "Put it in a folder that is named like its photograph's."
            problem = Problem("ambiguous-mask", str(member), cause, remedy)
            for case in cases:
                case.problems.append(problem)
        elif cases:
            gathered.add_mask(cases[0], target, member)
            served[tuple(own)].setdefault(
                tuple(folders.of(cases[0].photograph)), (member, cases[0])
            )
        elif re.search(RARE_SUFFIX, member.key):
            gathered.passed[member] = "no photograph has the same file stem"
        else:
            orphans[target].append(member)
    gathered.warnings += islice(_folder_doubts(served), 1)
    for target, suffix in suffixes.items():
        if suffix:
            gathered.note(
                f"{target} masks' stems", f"the photograph's, followed by {quoted(suffix)}"
            )
    return orphans


def _folder_doubts(served: Mapping[FolderParts, _Examples]) -> Iterator[str]:
    """Warn if masks in a folder such as `paris` all go to photographs in one such as `london`."""
    for own, examples in served.items():
        (theirs, (mask, case)), *others = examples.items()
        if own and not others and len(own) == len(theirs) and set(own).isdisjoint(theirs):
            yield (
                f"{mask} is used as the mask of {case.photograph}, though their folders are named "
                "differently. If that is right, confirm it with patterns in dataset.toml, which "
                "`eyesets describe` drafts."
            )


def _name_without(member: Member, suffix: str) -> str:
    name, own = member.location.name, stem(member)
    return own[: -len(suffix)] + name[name.rindex(".") :] if suffix and "." in name else name


def _added_suffix(masks: Sequence[Member], lookup: Lookup) -> str:
    """Return the ending, such as `_mask`, that every mask adds to its photograph's stem.

    Return "" if no ending fits, or if several do.
    """
    if not masks or any(lookup.identify(mask.location.name) for mask in masks):
        return ""
    stems = [stem(mask).lower() for mask in masks]
    common = "".join(common_end(stems))
    # A suffix has to start a new word, so neither `a1` nor `ab` is `a` with a suffix.
    start = re.compile(r"[\W_]|(?<=[0-9])[^\W\d]")
    endings = [
        common[n:]
        for n in range(len(common))
        if start.match(stems[0], len(stems[0]) - len(common) + n)
    ]
    fitting = [e for e in endings if any(lookup.identify(_name_without(mask, e)) for mask in masks)]
    return stem(masks[0])[-len(fitting[0]) :] if len(fitting) == 1 else ""


class _Folders:
    """Compares the folders of a mask and a photograph, which may name a site, a side or a split."""

    def __init__(self, cases: Sequence[OwnCase], mask_folders: Collection[FolderParts]) -> None:
        self._neutral = {"images", *(word(folder[-1]) for folder in mask_folders)}
        names = [set(self.of(case.photograph)) for case in cases]
        everywhere = set.intersection(*names)
        self._telling = set.union(*names) - everywhere | {"left", "right"}

    def of(self, member: Member) -> list[str]:
        """Return the file's folder names, without those that only mean images, masks or a split."""
        return [
            word(name)
            for name in inner_folders(member)
            if word(name) not in self._neutral
            and not (_MASK_FOLDER.fullmatch(name) or DRAWN.search(name) or split_named(name))
        ]

    def contradict(self, mask: Member, case: OwnCase) -> bool:
        # A folder that holds both files, such as `Test Data`, says nothing about the mask's split.
        shared = inner_folders(case.photograph)
        splits = {split_named(name) for name in inner_folders(mask) if name not in shared} - {None}
        own = set(self.of(case.photograph))
        foreign = self._telling.intersection(self.of(mask)) - own
        split = case.split or split_by_folder(case.photograph, loosely=True)
        return bool((splits and split and split not in splits) or (foreign and own & self._telling))
