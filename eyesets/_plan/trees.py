"""Recognises trees: the files of one release under one root, known as a whole by their shape."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from eyesets._plan.finds import Find
from eyesets._plan.layout import Layout, Release
from eyesets._plan.places import Photographs
from eyesets._sources.location import Folder, is_archive

_DRIVE_PART = re.compile(r".*-[0-9]{3}")
_PART_OF_A_FOLDER = re.compile(r"/([^/]+)-[0-9]{8}t[0-9]{6}z-[0-9]{3}/\1/")


def recognise_trees(finds: Sequence[Find], layout: Layout) -> None:
    """Clear `is_loose` of every find that is part of a tree, and give the rest the loose release.

    One folder of photographs is no shape: any project has an `images/train`. A tree has photographs
    and something else in their places, or has the dataset's name in the place itself.
    """
    has_own_word = cache(
        lambda text: bool(layout.marks.word and re.search(layout.marks.word, text))
    )
    groups: dict[tuple[Release, Folder], list[Find]] = defaultdict(list)
    roots: dict[Folder, Folder] = {}
    for found in finds:
        if found.release is not layout.loose:
            if (root := found.root) not in roots:
                roots[root] = _shared_root(found, layout)
            groups[found.release, roots[root]].append(found)
    for group in groups.values():
        kinds = {type(found.place) for found in group}
        one_of_each = {found.place: found for found in group}.values()
        is_tree = (Photographs in kinds and len(kinds) > 1) or any(
            has_own_word(found.member.key.split("/", found.root_depth + 1)[-1])
            for found in one_of_each
        )
        for found in group:
            found.is_loose = not is_tree
            found.release = found.release if is_tree else layout.loose


def is_part_of_its_place(found: Find) -> bool:
    """Drive parts a large folder at any level, and such a part adds to the tree's own."""
    if not found.is_loose or not found.root_depth:
        return False
    return bool(_PART_OF_A_FOLDER.match("/" + found.member.key.split("/", found.root_depth)[-1]))


def _shared_root(found: Find, layout: Layout) -> Folder:
    """What the parts of one tree have in common, though they came in several archives."""
    location, depth = found.location, found.root_depth
    names = location.key.split("/")[1 : depth + 1]
    kept: list[str] = []
    for index in range(min(len(location.above), depth), depth):
        name = names[index]
        if layout.marks.word and re.fullmatch(layout.marks.word, name):
            kept = []
        elif not (
            index == len(location.above)
            or is_archive(location.parts[index])
            or _DRIVE_PART.fullmatch(name)
            or name == names[index - 1]
        ):
            kept.append(name)
    return tuple(kept)
