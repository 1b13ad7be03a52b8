"""Which of a folder's files are photographs, masks and sheets."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from eyesets._discover.own_values import SPLIT_WORDS
from eyesets._errors import EyesetsError, UsageError, option
from eyesets._schema.plan_table import PassedOver
from eyesets._sheets.cells import word
from eyesets._sheets.format import PICTURE_ENDING
from eyesets._sheets.records import SHEET_NAME
from eyesets._sources.member import FolderParts, Member
from eyesets._text import quoted

_PHOTOGRAPH = re.compile(r"\.(?:jpe?g|png|tiff?)$")
_MASK_FOLDER = re.compile(r"(.+?)[ _-]*masks?", re.IGNORECASE)
_DRAWN = re.compile(
    r"(?<![a-z])(?:mask|annotation|overlay|segmentation)s?(?![a-z])|^(?:labels?|gts?)$",
    re.IGNORECASE,
)
_DOCUMENT = re.compile(r"/(?:readme|licen[cs]e)[^/]*$")


@dataclass
class Files:
    """Sorted by their paths alone. A sheet may still name some of them."""

    sheets: list[Member] = field(default_factory=list)
    masks: dict[str, list[Member]] = field(default_factory=lambda: defaultdict(list))
    """By target."""
    pictures: list[Member] = field(default_factory=list)
    others: list[Member] = field(default_factory=list)
    _by_path: dict[str, Member] = field(default_factory=dict)

    def at(self, folder: FolderParts, path: str) -> Member | None:
        """The picture at a path that a sheet in this folder gives."""
        return self._by_path.get(_path_key((*folder, path.replace("\\", "/"))))


def sort_files(members: Sequence[Member], mask_folders: Mapping[FolderParts, str]) -> Files:
    files = Files()
    for member in members:
        if SHEET_NAME.search(member.key) and not member.location.is_marked_as_copy:
            files.sheets.append(member)
        elif not PICTURE_ENDING.search(member.key):
            if not _DOCUMENT.search(member.key):
                files.others.append(member)
        else:
            files._by_path[_path_key(member.location.parts)] = member
            target = _target_of(member, mask_folders)
            (files.masks[target] if target else files.pictures).append(member)
    folders = [sheet.location.folder for sheet in files.sheets]
    if rivals := [str(s) for s in files.sheets if folders.count(s.location.folder) > 1]:
        raise EyesetsError(f"{' and '.join(rivals)} lie side by side. Keep one sheet.")
    return files


def choose_photographs(
    files: Files, named: Collection[Member], masks: Collection[Member]
) -> tuple[list[Member], list[PassedOver]]:
    """Those under `images/` or named in a sheet. With no such folder, all but what was drawn."""
    pictures = [member for member in files.pictures if member not in masks]
    has_folder = any(map(is_under_images, pictures))
    chosen: list[Member] = []
    passed = dict.fromkeys(files.others, "it is no JPEG, PNG or TIFF, and no sheet by its name")
    for member in pictures:
        if not _PHOTOGRAPH.search(member.key):
            passed[member] = "a photograph has to be a JPEG, PNG or TIFF"
        elif member not in named and any(map(_DRAWN.search, inner_folders(member))):
            passed[member] = (
                "for masks, the folder has to be called TARGET_masks, or be named with "
                + option("mask", ...)
            )
        elif member not in named and has_folder and not is_under_images(member):
            passed[member] = "it is neither under images/ nor in a folder of masks"
        else:
            chosen.append(member)
    return chosen, _by_folder(passed)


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


def shown(members: Iterable[Member]) -> str:
    """The deepest folder that holds them all."""
    first, *rest = (member.location for member in members)
    depth = len(first.folder)
    for other in rest:
        while other.folder[:depth] != first.folder[:depth]:
            depth -= 1
    return first.shown_to(depth)


def _target_of(member: Member, mask_folders: Mapping[FolderParts, str]) -> str | None:
    folder = member.location.folder
    for named, target in mask_folders.items():
        if folder[: len(named)] == named:
            return target
    names = [name for name in inner_folders(member) if _MASK_FOLDER.fullmatch(name)]
    return target_name(names[-1]) if names else None


def _path_key(parts: FolderParts) -> str:
    return unicodedata.normalize("NFC", posixpath.normpath("/".join(parts))).lower()


def _by_folder(reasons: Mapping[Member, str]) -> list[PassedOver]:
    groups: dict[tuple[str, str], list[Member]] = defaultdict(list)
    for member, reason in reasons.items():
        groups["".join(inner_folders(member)[:1]), reason].append(member)
    return [
        PassedOver(where=shown(members), files=len(members), reason=reason)
        if len(members) > 3
        else PassedOver(where=", ".join(map(str, members)), files=1, reason=reason)
        for (_, reason), members in groups.items()
    ]
