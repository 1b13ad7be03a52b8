"""Tells photographs from masks by their pixels, and drafts the patterns of both."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import median
from typing import TypeVar

import numpy as np

from eyesets._console import progress
from eyesets._description.draft.paths import (
    cases_of,
    core_pattern,
    distinct,
    mask_patterns,
    suffix_of,
    tail_pattern,
)
from eyesets._description.draft.text import Block, Draft
from eyesets._description.names import DRAWN, ENUMERATION, column_name, inner_folders
from eyesets._description.photographs import is_in_a_drawn_folder, may_be_dicom
from eyesets._description.table import OwnCase
from eyesets._errors import EyesetsError
from eyesets._parallel import ordered_map
from eyesets._pictures.files import PICTURE_FORMATS, drawn_colours, opened
from eyesets._pictures.greys import read_drawing
from eyesets._pictures.scaling import corners, evenly_spaced
from eyesets._plan.patterns import PLACEHOLDER
from eyesets._schema.columns import Pixels
from eyesets._sources.kinds import JPEG_SUFFIX
from eyesets._sources.member import Member
from eyesets._text import counted, listing

T = TypeVar("T")

_LOOKED_AT, _MASKS_READ, _MOST_LEVELS = 3, 50, 12


def draft_pictures(draft: Draft, pictures: Sequence[Member]) -> list[OwnCase]:
    """Draft `photographs` and the masks, and return the photographs."""
    photographs, masks = _sorted_by_pixels(pictures)
    tail = tail_pattern(photographs)
    by_pattern = cases_of(photographs, [*filter(None, [tail]), "{id}", "*"])
    targets = mask_patterns(masks, _flat(by_pattern.values()))
    if (linked := len(_flat(targets.values()))) < len(masks) / 2:
        by_core = cases_of(photographs, [core_pattern(photographs), "{id}", "*"])
        found = mask_patterns(masks, _flat(by_core.values()))
        if len(_flat(found.values())) > linked:
            by_pattern, targets = by_core, found
    cases = _flat(by_pattern.values())
    draft.top.confirm(
        f"this matches {counted(len(cases), 'photograph')}, such as "
        f"{cases[0].photograph.location.path}. A {{field}} in a pattern stands for a part of the "
        "path that varies."
    )
    draft.top.patterns("photographs", distinct(by_pattern))
    used = {*(case.photograph for case in cases), *_flat(targets.values())}
    if unused := [member.location.path for member in pictures if member not in used]:
        draft.top.confirm(
            f"no pattern was found for {counted(len(unused), 'picture')}, which the build will "
            f"pass over: {listing(unused, 3)}."
        )
    _draft_masks(draft, targets, len(cases))
    return cases


def _flat(lists: Iterable[list[T]]) -> list[T]:
    return [item for items in lists for item in items]


def _sample(members: Sequence[Member], count: int) -> list[Member]:
    return [members[place] for place in evenly_spaced(len(members), min(count, len(members)))]


def _sorted_by_pixels(pictures: Sequence[Member]) -> tuple[list[Member], list[Member]]:
    """Return the photographs and the masks.

    Paths that differ only in their numbers form a group, and only a few files of each are read.
    """
    groups = defaultdict(list)
    for member in pictures:
        groups[re.sub(r"[0-9]+(?![0-9]*[a-z]{2})", "#", member.key)].append(member)
    verdicts = ordered_map(
        lambda group: 2 * sum(map(_is_drawn, sample := _sample(group, _LOOKED_AT))) > len(sample),
        groups.values(),
    )
    photographs, masks = list[Member](), list[Member]()
    for group, is_drawn in zip(groups.values(), verdicts, strict=True):
        (masks if is_drawn else photographs).extend(group)
    if not photographs:
        return masks, []
    photographs = [m for m in photographs if not is_in_a_drawn_folder(m)] or photographs
    # A picture at a folder depth that few others have is probably a logo or a montage.
    depths = Counter(len(inner_folders(member)) for member in photographs)
    most = max(depths.values())
    return [m for m in photographs if 10 * depths[len(inner_folders(m))] > most], masks


def _is_drawn(member: Member) -> bool:
    if may_be_dicom(member):
        return False
    with suppress(EyesetsError), opened(member.peek(), member, PICTURE_FORMATS, "") as picture:
        if not re.search(JPEG_SUFFIX, member.key):
            if (colours := drawn_colours(picture)) != 1:
                return colours > 1
        elif picture.mode != "L" and not DRAWN.search(member.location.path):
            return False  # Decoding every colour JPEG would take long.
        counts = picture.convert("L").histogram()
        return sum(counts[:32]) + sum(counts[224:]) > 0.95 * sum(counts)
    return False


@dataclass(frozen=True)
class _MaskSummary:
    """A summary of the pixels of one mask file."""

    values: list[int]
    is_dark: bool
    """Whether the background, judged by the corners, is dark."""
    drawn: Pixels
    """True where the mask is not background, for every fourth row and column."""

    @classmethod
    def at(cls, member: Member) -> "_MaskSummary | None":
        with suppress(EyesetsError):
            drawing = read_drawing(member, lossy=True)
            values = np.flatnonzero(np.bincount(drawing.numbers.ravel())).tolist()
            greys, middle = drawing.greys[::4, ::4], drawing.greys.max() // 2
            is_dark = bool(median(corners(drawing.greys)) <= middle)
            return cls(values, is_dark, (greys > middle) == is_dark)
        return None

    def is_a_second_drawing_of(self, other: "_MaskSummary") -> bool:
        """Return whether the masks overlap well, but neither is inside the other, as a cup is."""
        if self.drawn.shape != other.drawn.shape:
            return False
        shared, areas = (self.drawn & other.drawn).sum(), (self.drawn.sum(), other.drawn.sum())
        return bool(2 * shared > 0.55 * sum(areas) and shared < min(areas))


def _draft_masks(draft: Draft, targets: dict[str, list[Member]], photographs: int) -> None:
    names, firsts = _mask_names(list(targets)), dict[str, _MaskSummary]()
    for pattern in sorted(targets):
        members, name = targets[pattern], names[pattern]
        sample = _sample(members, _MASKS_READ)
        read = progress(ordered_map(_MaskSummary.at, sample), f"Reading {name}", len(sample))
        looks = [look for look in read if look]
        is_region = bool(looks) and all(k.is_dark and k.drawn.mean() > 0.5 for k in looks)
        if is_region := is_region and "fov" not in {*names.values()} - {name}:
            name = names[pattern] = "fov"
        table = draft.table("masks", name)
        table.confirm(
            f"found {counted(len(members), 'mask file')}, to be stored as {name}_mask. If that is "
            "not the structure's name, change it in the brackets above."
        )
        table.patterns("files", distinct(pattern + suffix_of(member) for member in members))
        first = _MaskSummary.at(members[0])
        twins = (n for n, other in firsts.items() if first and first.is_a_second_drawing_of(other))
        if is_region:
            table.confirm(
                "these masks cover most of the picture, so they look like the field of view. With "
                "`region`, the other masks are scored only inside it."
            )
            table.key("region", True)
        elif original := next(twins, None):
            table.confirm(
                f"these masks look like a second observer's drawing of {original}. With "
                "`observer_of`, they are stored but are not a target to predict."
            )
            table.key("observer_of", original)
        elif first:
            firsts[name] = first
        _draft_values(table, looks, name, is_lossy=bool(re.search(JPEG_SUFFIX, members[0].key)))
        if len(members) < photographs and not is_region:
            table.confirm(
                f"there is no file for {counted(photographs - len(members), 'photograph')}, so the "
                "mask is unknown there. If a missing file means that the eye does not have this "
                "structure, remove the # below."
            )
            table.key("missing", "negative", on=False)


def _draft_values(
    table: Block, looks: Sequence[_MaskSummary], name: str, *, is_lossy: bool
) -> None:
    values = sorted({value for look in looks for value in look.values})
    if all(len(look.values) <= 2 for look in looks):  # 1 and 255 are two ways to save one mask.
        values = [value for value in values if value != 255]
    if is_lossy or len(values) > _MOST_LEVELS:
        table.confirm(
            "some files hold greys between black and white. With `threshold`, every pixel of that "
            "grey or brighter counts as inside the mask."
        )
        table.key("threshold", 128, on=all(look.is_dark for look in looks))
    elif len(values) > 2 and name != "disc_cup":
        table.confirm(
            f"the files hold the values {listing(map(str, values), _MOST_LEVELS)}. If each value "
            "is a different structure, repeat this table for each structure and set its `values`. "
            "If the values count observers' votes, set `threshold` to the lowest value that is "
            "inside the mask. If they are an optic disc and its cup, call this table "
            "[masks.disc_cup], and set neither."
        )
        table.key("values", values[-1:], on=False)
        table.key("threshold", values[len(values) // 2], on=False)


def _mask_names(patterns: Sequence[str]) -> dict[str, str]:
    """Return a distinct mask name for each pattern.

    The last folder's name is tried first, then what the file names add to the id, and then more of
    the path.
    """

    def choices(pattern: str) -> list[str]:
        *folders, name = (ENUMERATION.sub("", p) for p in PLACEHOLDER.sub(" ", pattern).split("/"))
        folders = [folder for folder in folders if folder.strip()]
        texts = (*folders[-1:], name, " ".join(folders[-2:]), " ".join([*folders, name]))
        words = (re.sub(r"(?i)(?<![a-z])(?:masks?|images?|has)(?![a-z])", "", t) for t in texts)
        return [column_name(text) for text in words if re.search(r"[^\W_]", text)]

    counts = Counter(name for pattern in patterns for name in set(choices(pattern)))
    return {
        pattern: next((name for name in choices(pattern) if counts[name] == 1), f"structure_{n}")
        for n, pattern in enumerate(patterns, 1)
    }
