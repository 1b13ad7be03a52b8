"""Matches each file's path to a place of a `Layout`, and groups the matches into trees."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from eyesets._discover.layout import Layout, Masks, Photographs, Place, RawVolume, Release, Sheet
from eyesets._schema.schema import Schema
from eyesets._schema.splits import split_of
from eyesets._sources.kinds import DOCUMENT, PICTURE_SUFFIX
from eyesets._sources.member import FolderParts, Location, Member, is_archive
from eyesets._sources.walk import Interest

_DRIVE_PART = re.compile(r".*-[0-9]{3}")
_PART_OF_A_FOLDER = re.compile(r"/([^/]+)-[0-9]{8}t[0-9]{6}z-[0-9]{3}/\1/")


@dataclass(eq=False, slots=True)
class Find:
    """A file whose path matches a place of the layout."""

    member: Member
    place: Place
    release: Release
    regex: re.Pattern[str]
    root_depth: int
    """How many parts of the path come before the part that the place's pattern matched."""
    id: str = ""
    split: str = ""
    number: int = 0
    is_loose: bool = True

    @property
    def location(self) -> Location:
        return self.member.location

    @property
    def root(self) -> FolderParts:
        return self.location.parts[: self.root_depth]

    def is_declared(self, depth: int, word: re.Pattern[str]) -> bool:
        """Return whether the place's pattern requires `word` in the path's part at `depth`.

        A word such as `results` is no reason to distrust a file if the release itself uses it.
        """
        names = self.member.key.split("/")
        names[depth] = word.sub(lambda found: "x" * len(found[0]), names[depth])
        return not self.regex.search("/".join(names))

    def columns(self, columns: Schema) -> tuple[str, ...]:
        if isinstance(self.place, Masks):
            return self.place.format.columns
        return (columns.photograph if isinstance(self.place, Photographs) else str(columns.volume),)


def find(member: Member, layout: Layout) -> Find | None:
    """Return the file's match with the first place that fits, or None if it is no case's file."""
    key = member.key
    for release, place, regex in layout.places:
        if match := regex.search(key):
            found = Find(member, place, release, regex, key.count("/", 0, match.start()))
            if isinstance(place, Sheet):
                return found
            found.id = layout.sheets.parse_id(match["id"]) or ""
            found.split = place.split or split_of(found.id, layout.id_ranges) or ""
            found.number = int(match["number"]) if "number" in regex.groupindex else 0
            # Without `id_ranges`, an annotation later gets the split of its photograph.
            return found if found.id and (found.split or not layout.id_ranges) else None
    return None


def is_noise(location: Location, overlays: str | None, found: Find | None = None) -> bool:
    """Return whether the file is a document or an overlay, which is skipped without a message."""
    if DOCUMENT.search(location.name):
        return not (found and found.is_declared(len(location.parts), DOCUMENT))
    return bool(overlays and re.search(f"/(?:{overlays})/[^/]*$", location.own_key))


def looks_like_ours(location: Location, layout: Layout) -> bool:
    """Return whether the file is a picture whose name starts with an id, like `V0001_crop.tif`."""
    name = re.search(rf"/({layout.id_pattern})(?:[ _.-][^/]*)?{PICTURE_SUFFIX}", location.key)
    id = name and layout.sheets.parse_id(name[1])
    return bool(id and (not layout.id_ranges or split_of(id, layout.id_ranges)))


def has_own_name(location: Location, layout: Layout) -> bool:
    name = re.sub(r"\.\w+$", "", location.key.rpartition("/")[2])
    return bool(layout.own_names and re.fullmatch(layout.own_names, name))


def interest_in(layout: Layout, *, dry_run: bool) -> Interest:
    def lies_at(key: str, kinds: tuple[type[Place], ...]) -> bool:
        return any(isinstance(p, kinds) and regex.search(key) for _, p, regex in layout.places)

    def needs(location: Location) -> bool:
        key = location.key
        return has_own_name(location, layout) or (
            lies_at(key, (Place,)) and not lies_at(key, (Sheet,))
        )

    def reads(key: str) -> bool:
        kinds = (Photographs, Sheet) if dry_run else (Place,)
        return lies_at(key, kinds) and not lies_at(key, (RawVolume,))

    def knows(key: str) -> bool:
        return lies_at(key, (Place,)) or bool(
            DOCUMENT.search(key.rpartition("/")[2]) or re.search(PICTURE_SUFFIX, key)
        )

    return Interest(reads, knows, needs)


def recognise_trees(finds: Sequence[Find], layout: Layout) -> None:
    """Set `is_loose` on each find, and give the loose finds the release `layout.loose`.

    A folder of photographs alone is not a tree, since any project may have an `images/train`. A
    tree has photographs and another kind of file, or has the dataset's name in the matched part of
    a path.
    """
    has_own_word = cache(
        lambda text: bool(layout.marks.word and re.search(layout.marks.word, text))
    )
    groups: dict[tuple[Release, FolderParts], list[Find]] = defaultdict(list)
    roots: dict[FolderParts, FolderParts] = {}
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


def is_split_off_by_drive(found: Find) -> bool:
    """Return whether a loose file is in a folder that Google Drive split off from a tree.

    Drive may split a large download at any level. Such files add to the tree instead of competing
    with it.
    """
    if not found.is_loose or not found.root_depth:
        return False
    return bool(_PART_OF_A_FOLDER.match("/" + found.member.key.split("/", found.root_depth)[-1]))


def _shared_root(found: Find, layout: Layout) -> FolderParts:
    """Return the root without the names of archives and wrapper folders.

    A tree that came in several archives then has one root.
    """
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
