"""Sorts a folder's pictures into photographs, masks and others, by their paths and their pixels."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

import numpy as np

from eyesets._description.dicom_tags import may_be_dicom, tags_of
from eyesets._description.draft.looks import Look, look_of, shown_by
from eyesets._description.draft.paths import edges_of
from eyesets._description.draft.text import Draft
from eyesets._description.files import FolderFiles
from eyesets._description.folder import is_readme
from eyesets._description.names import target_name
from eyesets._errors import EyesetsError, Problem
from eyesets._parallel import ordered_map
from eyesets._pictures.files import PICTURE_FORMATS, looks_drawn, opened
from eyesets._pictures.scaling import evenly_spaced
from eyesets._plan.names import inner_folders, split_by_folder, stem
from eyesets._sheets.cells import word
from eyesets._sources.kinds import OUTLINE_ENDING, USUAL_SUFFIX
from eyesets._sources.member import FolderParts, Member
from eyesets._text import common_start

T = TypeVar("T")

DRAWN = re.compile(
    r"(?<![a-z])(?:mask|annotation|overlay|segmentation)s?(?![a-z])|^(?:labels?|gts?)$", re.I
)
_NO_PHOTOGRAPH = ("not-a-photograph", "several-pages")
_MASK_FOLDER = re.compile(r".+?[ _-]*masks?", re.IGNORECASE)
_LOOKED_AT, _MOST_KINDS, _SIDE = 3, 30, 256
_MAIN_COLOURS, _MOST_BLENDS = 5, 2**14


class Pictures:
    """The pictures that the description does not name already."""

    def __init__(self, files: FolderFiles) -> None:
        flagged = sorted(files.folder.mask_folders.items(), reverse=True)
        self.masks: dict[tuple[str, str], list[Member]] = defaultdict(list)
        """The masks of each target, by the target and the name of the folder that declares it."""
        rest: list[Member] = []
        for member in (member for member in files.paths if member in files.folder.pictures):
            if key := next((k for k in flagged if files.paths[member].startswith(k[0])), None):
                self.masks[key[::-1]].append(member)
            elif member not in files.matched:
                rest.append(member)
        for start, target in (key for key in flagged if key[::-1] not in self.masks):
            inside = (member for member, path in files.paths.items() if path.startswith(start))
            if found := [m for m in inside if OUTLINE_ENDING.search(m.key) and not is_readme(m)]:
                self.masks[target, start] = found
        # A folder that holds every picture, such as `Fundus with masks`, says nothing about one.
        wrappers = len(common_start(map(inner_folders, rest)))
        self.others: list[Member] = []
        for member in () if files.description.photographs else rest:
            names = list(filter(_MASK_FOLDER.fullmatch, inner_folders(member)[wrappers:]))
            (self.masks[target_name(names[-1]), names[-1]] if names else self.others).append(member)
        self.likely = [
            m for m in self.others if not any(map(DRAWN.search, inner_folders(m)[wrappers:]))
        ]
        """The other pictures, but not those in a folder such as `masks`, `overlays` or `gt`."""

    def leave_out(self, members: Collection[Member]) -> None:
        unwanted = set(members)
        self.others = [member for member in self.others if member not in unwanted]
        self.likely = [member for member in self.likely if member not in unwanted]


def is_under_images(member: Member) -> bool:
    return "images" in map(word, inner_folders(member))


def choose_photographs(
    draft: Draft, pictures: Pictures, named: Collection[Member], rows: Collection[str] | None
) -> tuple[list[Member], list[Member]]:
    """Return the photographs, and the pictures that look like masks though no name says so.

    `named` are the pictures whose path a sheet gives, and `rows` the stems that have a row.
    """
    usual = [member for member in pictures.others if re.search(USUAL_SUFFIX, member.key)]
    has_folder, likely = any(map(is_under_images, usual or pictures.others)), set(pictures.likely)
    chosen = [
        member
        for member in pictures.others
        if member in named or (member in likely and (is_under_images(member) or not has_folder))
    ]
    passed = set(pictures.others).difference(chosen)
    chosen = _in_usual_formats(draft, chosen, rows)
    unlisted = [member for member in chosen if stem(member) not in (rows or ())]
    drawn = _drawn([*unlisted, *(m for m in pictures.others if m in passed)], passed)
    outside = (passed & likely).difference(drawn)
    if missed := _missed(chosen, [m for m in usual if m in outside], has_sheet=rows is not None):
        cause = "is not under images/, but it and others seem to be photographs too."
        draft.doubt("outside-images", missed[0], cause)
        chosen = missed if len(missed) > 10 * len(chosen) else [*chosen, *missed]
    drawn = drawn if set(chosen).difference(drawn) else [m for m in drawn if m in passed]
    by_name = [member for member in unlisted if DRAWN.search(stem(member))]
    suspects = {
        "looks like a mask": [member for member in drawn if member not in passed],
        "is named like a mask or an overlay": by_name if len(by_name) < len(chosen) else [],
        "looks like an overlay or a copy of another photograph": _repeats(chosen, set(unlisted)),
    }
    for cause, members in suspects.items():
        if members := list(filter(set(chosen).__contains__, members)):
            cause += ", so it is not taken for a photograph."
            cause += f" There are {len(members):,} such pictures." if members[1:] else ""
            draft.doubt("not-a-photograph", members[0], cause)
            chosen = sorted(set(chosen).difference(members), key=lambda m: m.location.path)
    return chosen, drawn


def _missed(
    chosen: Sequence[Member], outside: Sequence[Member], *, has_sheet: bool
) -> list[Member]:
    """Return the pictures outside `images/` that are not thumbnails or logos."""
    splits = {None, *map(split_by_folder, chosen)} if outside else ()
    if lost := [member for member in outside if split_by_folder(member) not in splits]:
        return lost
    stems = {stem(member).lower() for member in chosen if outside}
    others = [member for member in outside if stem(member).lower() not in stems]
    return others if len(others) > len(chosen) / 2 and others[1:] and not has_sheet else []


def _in_usual_formats(
    draft: Draft, pictures: list[Member], rows: Collection[str] | None
) -> list[Member]:
    """Beside JPEG, PNG or TIFF photographs, another file may be a logo, a copy or an OCT volume."""
    usual = dict.fromkeys(member for member in pictures if re.search(USUAL_SUFFIX, member.key))
    stems, folders = {stem(m).lower() for m in usual}, {m.location.folder for m in usual}
    sizes = Counter(member.location.folder for member in pictures)

    def is_kept(member: Member) -> bool:
        folder = member.location.folder
        if stem(member).lower() in stems or rows is not None:
            return stem(member).lower() not in stems and stem(member) in (rows or ())
        if may_be_dicom(member):
            tags = tags_of(member)  # A file with any other fault stays, and stops the build.
            return not isinstance(tags, Problem) or tags.code not in _NO_PHOTOGRAPH
        if folder in folders or is_under_images(member):
            return True
        if is_doubtful := sizes[folder] > 1 and bool(inner_folders(member)):
            cause = "is in a folder of pictures in another format. They are taken for photographs."
            draft.doubt("other-format", member, cause)
            folders.add(folder)
        return is_doubtful

    return [member for member in pictures if not usual or member in usual or is_kept(member)]


def sample_of(items: Sequence[T], count: int) -> list[T]:
    return [items[place] for place in evenly_spaced(len(items), min(count, len(items)))]


def _passing(groups: Iterable[list[T]], test: Callable[[T], bool]) -> list[T]:
    """Return the items of the groups in which most of a small sample pass the test."""
    groups = list(groups)
    shares = ordered_map(lambda g: np.mean([*map(test, sample_of(g, _LOOKED_AT))]), groups)
    return [i for group, share in zip(groups, shares, strict=True) if share > 0.5 for i in group]


def _shape(text: str) -> str:
    return re.sub(r"[0-9]+(?![0-9]*[a-z]{2})", "#", text.lower())


def alike(pictures: Sequence[Member], apart: Collection[Member] = ()) -> Iterable[list[Member]]:
    """Group the pictures whose paths look alike. Those in `apart` get groups of their own."""
    parts = {m: [*enumerate(re.split(r"/|\.(?=\w+$)", _shape(m.location.path)))] for m in pictures}
    counts = Counter(part for found in parts.values() for part in found)
    common, groups = dict(counts.most_common(_MOST_KINDS)), defaultdict(list)
    for member, found in parts.items():
        shared = (part if part in common else None for part in found)
        groups[member in apart, *shared].append(member)
    return groups.values()


def _drawn(pictures: Sequence[Member], passed: Collection[Member]) -> list[Member]:
    """Return the pictures that look like masks. Paths that look alike are judged together."""

    def is_drawn(member: Member) -> bool:
        with (
            suppress(EyesetsError),
            opened(data := shown_by(member).peek(), member, PICTURE_FORMATS, "") as p,
        ):
            if p.mode.startswith("I"):  # With 16 bits, it is a label map or nothing that is read.
                return 1 < len(np.unique(np.asarray(p))) <= _MOST_KINDS
            if p.format != "JPEG" and not p.getcolors(256):  # Smoothed edges add many colours.
                counts = sorted(count for count, _ in p.getcolors(_MOST_BLENDS) or ())
                return sum(counts[-_MAIN_COLOURS:]) > 0.9 * p.width * p.height
            if looks_drawn(p, data):  # A B-scan with few greys still has speckle.
                return p.format == "JPEG" or look_of(p) is not Look.B_SCAN
            return member in passed and bool(p.getcolors(1))
        return False

    return _passing(alike(pictures, passed), is_drawn)


def _repeats(photographs: Sequence[Member], unlisted: Collection[Member]) -> list[Member]:
    """Return the pictures that have the name of another, and that show the same scene.

    Either a whole folder has the stems of a larger one, or a stem adds a word to another.
    """
    sizes = Counter(member.location.folder for member in photographs)
    ranked = sorted(photographs, key=lambda m: (sizes[m.location.folder], -len(m.key)))
    originals: dict[str, Member] = {}
    for member in reversed(ranked):  # A thumbnail is the copy, even if its folder is the largest.
        if member.size > 2 * originals.setdefault(stem(member).lower(), member).size:
            originals[stem(member).lower()] = member
    groups: dict[FolderParts, list[tuple[Member, Member]]] = defaultdict(list)
    for member in photographs:
        name, folder = stem(member).lower(), member.location.folder
        first = originals[name]
        if (
            first.location.folder != folder
            and len({*map(split_by_folder, (member, first))} - {None}) < 2
        ):
            groups[folder].append((member, first))
        for edge in edges_of(name)[1:-1] if member in unlisted else ():
            for own, added in ((name[:edge], name[edge:]), (name[edge:], name[:edge])):
                if own in originals and re.search(r"[^\W\d_]", added):
                    groups["", _shape(added)].append((member, originals[own]))
    whole = (pairs for key, pairs in groups.items() if len(pairs) >= sizes[key])
    largest = sorted(whole, key=len, reverse=True)[:_MOST_KINDS]
    return [member for member, _ in _passing(largest, lambda pair: _is_made_from(*pair))]


def _is_made_from(picture: Member, original: Member) -> bool:
    """Return whether a picture is a copy with the original's stem, or an overlay of the original.

    An unmarked copy under another stem does not count, since `audit` reports those.
    """
    sizes, arrays = set(), []
    for member in (picture, original):
        with suppress(EyesetsError), opened(member.peek(), member, PICTURE_FORMATS, "") as file:
            sizes.add(file.size)
            file.draft("RGB", (_SIDE, _SIDE))
            arrays.append(np.asarray(file.convert("RGB").resize((_SIDE, _SIDE)), np.int16))
    if len(arrays) < 2:
        return False
    changes = np.abs(arrays[0] - arrays[1]).max(axis=2)[arrays[1].max(axis=2) > 24]
    if stem(picture).lower() == stem(original).lower():
        return bool(changes.size and np.median(changes) <= 8)  # It may have been resized.
    return bool(len(sizes) == 1 and changes.size and np.median(changes) <= 2 and changes.max() > 16)
