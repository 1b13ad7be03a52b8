"""Drafts the tables of masks: those that a folder's name declares, and those found by pixels."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import median

import numpy as np

from eyesets._console import progress
from eyesets._description.draft.looks import shown_by
from eyesets._description.draft.paths import (
    distinct,
    edges_of,
    field_values,
    folder_pattern,
    linked_masks,
    literal,
    suffix_of,
)
from eyesets._description.draft.pictures import DRAWN, sample_of
from eyesets._description.draft.text import Block, Draft
from eyesets._description.files import FolderFiles
from eyesets._description.names import column_name, target_name
from eyesets._errors import EyesetsError
from eyesets._parallel import ordered_map
from eyesets._pictures.colours import drawn_colours, flat_colours, read_colours
from eyesets._pictures.greys import read_drawing, read_values
from eyesets._pictures.scaling import corners
from eyesets._plan.case_files import File
from eyesets._plan.names import ENUMERATION, inner_folders, split_named, stem
from eyesets._plan.patterns import PLACEHOLDER
from eyesets._schema.splits import SPLITS
from eyesets._sheets.cells import word
from eyesets._sources.kinds import JPEG_SUFFIX, RARE_SUFFIX
from eyesets._sources.member import Member
from eyesets._text import counted, listing
from eyesets._types import Pixels

_MASKS_READ, _COLOURS_READ, _MOST_LEVELS, _MOST_LAYERS = 50, 12, 12, 20
_LEAST_SHARE = 0.001
"""A colour with less than this share of the drawn pixels is taken for a blend of others."""
_COLOUR_NAMES = {"#ff0000": "red", "#00ff00": "green", "#0000ff": "blue", "#ffffff": "white"}
Declared = Mapping[tuple[str, str], Sequence[Member]]
"""Masks by their target, and by the folder that declares it."""


def doubt_folders(
    draft: Draft,
    files: FolderFiles,
    masks: Declared,
    photographs: Sequence[Member],
    *,
    has_splits: bool,
) -> None:
    """Doubt a mask in a folder such as `paris` or `test` whose photograph is in no such folder."""

    def telling(member: Member) -> set[str]:
        return {split_named(name) or word(name) for name in inner_folders(member)}

    by_stem = defaultdict(list)
    for photograph in photographs if masks else ():
        by_stem[stem(photograph).lower()].append(photograph)
    for (_, folder), members in masks.items():
        if folder in files.folder.mask_folders:
            continue
        ending, neutral = _ending(members, by_stem), {"images", *map(word, folder.split("/"))}
        neutral.update(() if has_splits else SPLITS)
        for mask in members:
            own = {name for name in telling(mask) - neutral if not DRAWN.search(name)}
            theirs = by_stem.get(stem(mask).lower().removesuffix(ending), ())
            if own and theirs and not any(own <= telling(other) for other in theirs):
                cause = f"has the name of {theirs[0]}, but their folders are named differently."
                draft.doubt("other-folder", mask, cause)
                return


def _ending(masks: Sequence[Member], stems: Collection[str]) -> str:
    """Return the one ending, such as `_mask`, that every mask adds to its photograph's stem."""
    names = [stem(mask).lower() for mask in masks]
    endings = {name[edge:] for name in names for edge in edges_of(name) if name[:edge] in stems}
    ending = endings.pop() if len(endings) == 1 else ""
    return ending if all(n.endswith(ending) for n in names) and not ending[:1].isdigit() else ""


def oddly_named(
    masks: dict[tuple[str, str], list[Member]], files: FolderFiles, photographs: Collection[Member]
) -> list[Member]:
    """Remove from `masks`, and return, those with names such as `seg_7.png` for `7.jpg`."""
    stems, found = {stem(member).lower() for member in photographs if masks}, []
    for key in [key for key in masks if key[1] not in files.folder.mask_folders]:
        ending = _ending(masks[key], stems)
        if not any(stem(mask).lower().removesuffix(ending) in stems for mask in masks[key]):
            plain = [File(name, {"id": name}, []) for name in stems]
            if sum(map(len, linked_masks(masks[key], plain).values())) == len(masks[key]):
                found += masks.pop(key)
    return found


def declare_masks(
    draft: Draft,
    files: FolderFiles,
    masks: Declared,
    photographs: Sequence[File],
    columns: Mapping[str, list[str]],
) -> tuple[set[Member], list[str]]:
    """Add a table for each target of a folder or a column. Return the files and the patterns."""
    ids, values = {file.fields["id"].lower() for file in photographs}, field_values(photographs)
    tables = {target_name(name): name for name in files.description.masks}
    patterns, used = defaultdict[str, list[str]](list), set[Member]()
    for target, folder in sorted(masks):
        members, outside = masks[target, folder], folder if folder.startswith("<") else ""
        usual = dict.fromkeys(m for m in members if not re.search(RARE_SUFFIX, m.key))
        ending = _ending(list(usual or members), ids)
        if usual:  # Beside those, a GIF without a photograph is more likely a preview.
            members = [
                m for m in members if m in usual or stem(m).lower().removesuffix(ending) in ids
            ]
        used.update(members)
        name = f"{{id}}{literal(ending)}"
        # No dataset.toml can name a folder outside the source, so it is not among the lines shown.
        if not (outside and draft.doubts):
            found = (outside + folder_pattern(m, values) + name + suffix_of(m) for m in members)
            patterns[target] += distinct(found)
    first = (*tables, "disc", "disc_cup", "cup")
    for target in sorted({*patterns, *columns}, key=lambda t: ((*first, t).index(t), t)):
        table = draft.table("masks", tables.get(target, target))
        for key, values_by_target in (("files", patterns), ("column", columns)):
            if target in values_by_target:
                table.patterns(key, values_by_target[target])
    return used, [pattern for listed in patterns.values() for pattern in listed]


@dataclass(frozen=True)
class _MaskSummary:
    """A summary of the pixels of one mask file."""

    values: list[int]
    is_dark: bool
    """Whether the background, judged by the corners, is dark."""
    drawn: Pixels
    """True where the mask is not background, for every fourth row and column."""
    ground: set[int]
    """The commonest value of the top row, and that of the bottom row."""

    @classmethod
    def at(cls, member: Member) -> "_MaskSummary | None":
        with suppress(EyesetsError):
            member = shown_by(member)
            try:
                drawing = read_drawing(member, lossy=True)
            except EyesetsError:  # It may have 16 bits, or a smoothed colour.
                drawing = read_values(member, as_greys=False)
            values = np.flatnonzero(np.bincount(drawing.numbers.ravel())).tolist()
            greys, middle = drawing.greys[::4, ::4], drawing.greys.max() // 2
            is_dark = bool(median(corners(drawing.greys)) <= middle)
            ground = {int(np.bincount(drawing.numbers[row]).argmax()) for row in (0, -1)}
            return cls(values, is_dark, (greys > middle) == is_dark, ground)
        return None

    def is_a_second_drawing_of(self, other: "_MaskSummary") -> bool:
        """Return whether the masks overlap well, but neither is inside the other, as a cup is."""
        if self.drawn.shape != other.drawn.shape:
            return False
        shared, areas = (self.drawn & other.drawn).sum(), (self.drawn.sum(), other.drawn.sum())
        return bool(2 * shared > 0.55 * sum(areas) and shared < min(areas))


def propose_masks(
    draft: Draft, targets: dict[str, list[Member]], photographs: int, taken: Collection[str]
) -> list[str]:
    """Add tables for the files that only their pixels show to be masks. Return the masks' names."""
    names, firsts = mask_names(list(targets), taken), dict[str, _MaskSummary]()
    for pattern in sorted(targets):
        members, name = targets[pattern], names[pattern]
        sample = sample_of(members, _MASKS_READ)
        patterns = distinct(pattern + suffix_of(member) for member in members)
        if name != "disc_cup" and (colours := _main_colours(sample_of(sample, _COLOURS_READ))):
            _propose_colours(draft, name, colours, patterns, photographs - len(members))
            continue
        read = progress(ordered_map(_MaskSummary.at, sample), f"Reading {name}", len(sample))
        looks = [look for look in read if look]
        values = max((look.values for look in looks), key=len, default=[])
        if draft.modality == "oct" and 2 < len(values) <= _MOST_LAYERS:
            _propose_layers(draft, name, looks, patterns)
            continue
        is_region = bool(looks) and all(k.is_dark and k.drawn.mean() > 0.5 for k in looks)
        if is_region := is_region and "fov" not in {*names.values(), *taken} - {name}:
            name = names[pattern] = "fov"
        table = draft.table("masks", name)
        table.confirm(
            f"Found {counted(len(members), 'mask file')}, to be stored as {name}_mask. If that is "
            "not the structure's name, change it in the brackets above."
        )
        table.patterns("files", patterns)
        first = _MaskSummary.at(members[0])
        twins = (n for n, other in firsts.items() if first and first.is_a_second_drawing_of(other))
        if is_region:
            table.confirm(
                "These masks cover most of the picture, so they look like the field of view. With "
                "`region`, the other masks are scored only inside it."
            )
            table.key("region", True)
        elif original := next(twins, None):
            table.confirm(
                f"These masks look like a second observer's drawing of {original}. With "
                "`observer_of`, they are stored but are not a target to predict."
            )
            table.key("observer_of", original)
        elif first:
            firsts[name] = first
        _draft_values(table, looks, name, is_lossy=bool(re.search(JPEG_SUFFIX, members[0].key)))
        if not is_region:
            draft_missing(table, photographs - len(members), "file")
    return list(names.values())


def draft_missing(table: Block, count: int, thing: str) -> None:
    if count > 0:
        table.confirm(
            f"There is no {thing} for {counted(count, 'photograph')}, so the mask is unknown "
            f"there. If a missing {thing} means that the eye does not have this structure, remove "
            "the # below."
        )
        table.key("missing", "negative", on=False)


def _main_colours(sample: Sequence[Member]) -> list[str]:
    """Return the colours that the files use for their structures, if there are several.

    Files with a palette are left out, since their indices tell the classes apart.
    """
    counts = Counter[str]()
    for member in sample:
        with suppress(EyesetsError):
            if read_values(member, as_greys=False).is_coloured:
                colours = read_colours(member, None)
                drawn = drawn_colours(colours, np.zeros(colours.shape, bool))
                kept = flat_colours(colours) if len(drawn) > _MOST_LEVELS else drawn
                counts.update({colour: drawn[colour] for colour in drawn if colour in kept})
    least = counts.total() * _LEAST_SHARE
    main = [colour for colour, count in counts.most_common() if count >= least]
    is_flat = sum(map(counts.__getitem__, main)) >= (1 - 10 * _LEAST_SHARE) * counts.total()
    return main if is_flat and 1 < len(main) <= _MOST_LEVELS else []


def _propose_colours(
    draft: Draft, name: str, colours: Sequence[str], patterns: Sequence[str], lacking: int
) -> None:
    for colour in colours:
        table = draft.table("masks", f"{name}_{_COLOUR_NAMES.get(colour, colour[1:])}")
        table.confirm(
            "This mask is one of several colours in its files. Write the structure's name in the "
            "brackets above. A colour may be among the `values` of several masks, such as the "
            "colour of the places where an artery and a vein cross."
        )
        table.patterns("files", patterns)
        table.key("values", [colour])
        draft_missing(table, lacking, "file")


def _propose_layers(
    draft: Draft, name: str, looks: Sequence[_MaskSummary], patterns: Sequence[str]
) -> None:
    """Add a table for each value of a label map, but for what lies above and below the retina."""
    counts = Counter(value for look in looks for value in look.ground)
    ground = sorted(value for value, count in counts.items() if 2 * count > len(looks))
    layers = sorted({value for look in looks for value in look.values}.difference(ground))
    for value in layers:
        table = draft.table("masks", f"{name.replace('structure_1', 'layer')}_{value}")
        if value == layers[0]:
            table.confirm(
                "These files look like label maps, so each value has a table. Write each layer's "
                "name in its brackets. What fills the top or the bottom row is taken as "
                f"background: {listing(map(str, ground)) or 'nothing'}."
            )
        table.patterns("files", patterns)
        table.key("values", [value])


def _draft_values(
    table: Block, looks: Sequence[_MaskSummary], name: str, *, is_lossy: bool
) -> None:
    values = sorted({value for look in looks for value in look.values})
    if all(len(look.values) <= 2 for look in looks):  # 1 and 255 are two ways to save one mask.
        values = [value for value in values if value != 255]
    is_deep = max(values, default=0) > 255
    if is_lossy or (len(values) > _MOST_LEVELS and not is_deep):
        table.confirm(
            "Some files hold greys between black and white. With `threshold`, every pixel of that "
            "grey or brighter counts as inside the mask."
        )
        table.key("threshold", 128, on=all(look.is_dark for look in looks))
    elif is_deep:
        table.confirm(
            f"The files have 16 bits, and hold the values {listing(map(str, values), 12)}. Repeat "
            "this table for each structure, and set its `values`."
        )
        table.key("values", values[-1:], on=len(values) == 2)
    elif len(values) > 2 and name != "disc_cup":
        table.confirm(
            f"The files hold the values {listing(map(str, values), _MOST_LEVELS)}. If each value "
            "is a different structure, repeat this table for each structure and set its `values`. "
            "If the values count observers' votes, set `threshold` to the lowest value that is "
            "inside the mask. If they are an optic disc and its cup, call this table "
            "[masks.disc_cup], and set neither."
        )
        table.key("values", values[-1:], on=False)
        table.key("threshold", values[len(values) // 2], on=False)


def mask_names(patterns: Sequence[str], taken: Collection[str]) -> dict[str, str]:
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
    counts.update(taken)
    return {
        pattern: next((name for name in choices(pattern) if counts[name] == 1), f"structure_{n}")
        for n, pattern in enumerate(patterns, 1)
    }
