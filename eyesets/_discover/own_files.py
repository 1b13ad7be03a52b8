"""Which of a folder's files are photographs, masks and sheets."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from eyesets._discover.plan import shown
from eyesets._errors import EyesetsError, UsageError, option
from eyesets._schema.columns import SPLIT_WORDS
from eyesets._schema.plan_table import PassedOver
from eyesets._sheets.cells import word
from eyesets._sheets.format import KnownIds
from eyesets._sources.kinds import OTHER_FORMAT, PICTURE_ENDING, STORED_SUFFIX
from eyesets._sources.member import FolderParts, Member
from eyesets._text import quoted

_SHEET_NAME = re.compile(r"/(?:metadata|labels)\.(?:xlsx|xlsm|xls|csv|tsv|txt|jsonl|parquet)$")

_MASK_FOLDER = re.compile(r"(.+?)[ _-]*masks?", re.IGNORECASE)
_DRAWN = re.compile(
    r"(?<![a-z])(?:mask|annotation|overlay|segmentation)s?(?![a-z])|^(?:labels?|gts?)$",
    re.IGNORECASE,
)
_DOCUMENT = re.compile(r"/(?:readme|licen[cs]e)[^/]*$")


@dataclass
class SortedFiles:
    """Sorted by their paths alone. A sheet may still name some of them."""

    sheets: list[Member] = field(default_factory=list)
    masks: dict[str, list[Member]] = field(default_factory=lambda: defaultdict(list))
    """By target."""
    pictures: list[Member] = field(default_factory=list)
    passed: dict[Member, str] = field(default_factory=dict)
    """Why each file that is not used was passed over."""
    _by_path: dict[str, Member] = field(default_factory=dict)

    def at(self, folder: FolderParts, path: str) -> Member | None:
        """The picture at a path that a sheet in this folder gives."""
        return self._by_path.get(_path_key((*folder, path.replace("\\", "/"))))


def sort_files(members: Sequence[Member], mask_folders: Mapping[FolderParts, str]) -> SortedFiles:
    files = SortedFiles()
    for member in members:
        if _SHEET_NAME.search(member.key) and not member.location.is_marked_as_copy:
            files.sheets.append(member)
        elif not PICTURE_ENDING.search(member.key):
            if not _DOCUMENT.search(member.key):
                files.passed[member] = "it is no picture, and no sheet by its name"
        else:
            files._by_path[_path_key(member.location.parts)] = member
            target = _target_of(member, mask_folders)
            (files.masks[target] if target else files.pictures).append(member)
    folders = [sheet.location.folder for sheet in files.sheets]
    if rivals := [str(s) for s in files.sheets if folders.count(s.location.folder) > 1]:
        raise EyesetsError(f"{' and '.join(rivals)} lie side by side. Keep one sheet.")
    return files


def choose_photographs(
    files: SortedFiles, named: Collection[Member], masks: Collection[Member], rows: Iterable[str]
) -> list[Member]:
    """Those under `images/` or named in a sheet. With no such folder, all but what was drawn."""
    pictures = [member for member in files.pictures if member not in masks]
    usual = [member for member in pictures if re.search(STORED_SUFFIX, member.key)]
    has_folder = any(map(is_under_images, usual or pictures))
    chosen: list[Member] = []
    for member in pictures:
        if member not in named and any(map(_DRAWN.search, inner_folders(member))):
            files.passed[member] = (
                "for masks, the folder has to be called TARGET_masks, or be named with "
                + option("mask", ...)
            )
        elif member not in named and has_folder and not is_under_images(member):
            files.passed[member] = "it is neither under images/ nor in a folder of masks"
        else:
            chosen.append(member)
    files.passed |= _doubtful_formats(chosen, rows if files.sheets else None)
    return [member for member in chosen if member not in files.passed]


def _doubtful_formats(pictures: Sequence[Member], rows: Iterable[str] | None) -> dict[Member, str]:
    """Beside JPEG, PNG or TIFF photographs, another format may be a logo, a copy or a mask."""
    others = dict.fromkeys(m for m in pictures if not re.search(STORED_SUFFIX, m.key))
    usual = [member for member in pictures if member not in others]
    if not (others and usual):
        return {}
    stems, folders = {stem(m).lower() for m in usual}, {m.location.folder for m in usual}
    listed = set(map(KnownIds(map(stem, pictures)).find, rows or ()))
    reasons = {}
    for member in others:
        lies_among_them = is_under_images(member) or member.location.folder in folders
        if stem(member).lower() in stems:
            reasons[member] = f"it is {OTHER_FORMAT.removesuffix('.')}"
        elif not (lies_among_them if rows is None else stem(member) in listed):
            reasons[member] = "it has another format than the photographs, and no row in a sheet"
    return reasons


def inner_folders(member: Member) -> list[str]:
    return member.location.path.split("/")[:-1]


def is_under_images(member: Member) -> bool:
    return "images" in map(word, inner_folders(member))


def split_by_folder(member: Member) -> str | None:
    words = (SPLIT_WORDS.get(word(name)) for name in inner_folders(member))
    return next(filter(None, words), None)


def stem(member: Member) -> str:
    return unicodedata.normalize("NFC", PICTURE_ENDING.sub("", member.location.name))


def target_name(text: str) -> str:
    name = re.sub(r"[\W_]+", "_", unicodedata.normalize("NFC", text).lower()).strip("_")
    name = re.sub(r"(?:^|_)masks?$", "", name) or "structure"
    if name == "has" or name.startswith("has_"):
        raise UsageError(f"A mask cannot be called {quoted(text)}, like its flag. Rename it.")
    return name


def _target_of(member: Member, mask_folders: Mapping[FolderParts, str]) -> str | None:
    folder = member.location.folder
    for named, target in mask_folders.items():
        if folder[: len(named)] == named:
            return target
    names = [name for name in inner_folders(member) if _MASK_FOLDER.fullmatch(name)]
    return target_name(names[-1]) if names else None


def _path_key(parts: FolderParts) -> str:
    return unicodedata.normalize("NFC", posixpath.normpath("/".join(parts))).lower()


def passed_by_folder(reasons: Mapping[Member, str]) -> list[PassedOver]:
    groups: dict[tuple[str, str], list[Member]] = defaultdict(list)
    for member, reason in reasons.items():
        groups["".join(inner_folders(member)[:1]), reason].append(member)
    return [
        PassedOver(where=shown(members), files=len(members), reason=reason)
        if len(members) > 3
        else PassedOver(where=", ".join(map(str, members)), files=1, reason=reason)
        for (_, reason), members in groups.items()
    ]
