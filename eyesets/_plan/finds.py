"""What each file would be by its path alone, before anything around it is looked at."""

import re
from dataclasses import dataclass

from eyesets._plan.layout import Layout, Release
from eyesets._plan.places import PICTURE_SUFFIX, Masks, Photographs, Place, RawVolume, Sheet
from eyesets._schema.columns import Columns
from eyesets._schema.splits import split_of
from eyesets._sources.location import Folder, Location
from eyesets._sources.member import Member
from eyesets._sources.walk import Interest

_DOCUMENT = re.compile(r"/[^/]*(?:licen[cs]e|readme|copying|citation|terms)[^/]*$")


@dataclass(eq=False, slots=True)
class Find:
    member: Member
    place: Place
    release: Release
    root_depth: int
    """How many of the location's parts lie above the place."""
    id: str = ""
    split: str = ""
    number: int = 0
    is_loose: bool = True

    @property
    def location(self) -> Location:
        return self.member.location

    @property
    def root(self) -> Folder:
        return self.location.parts[: self.root_depth]

    def columns(self, columns: Columns) -> tuple[str, ...]:
        if isinstance(self.place, Masks):
            return self.place.format.columns
        return (columns.photograph if isinstance(self.place, Photographs) else str(columns.volume),)


def find(member: Member, layout: Layout) -> Find | None:
    key = member.key
    for release, place, regex in layout.places:
        if match := regex.search(key):
            found = Find(member, place, release, key.count("/", 0, match.start()))
            if isinstance(place, Sheet):
                return found
            found.id = layout.sheets.parse_id(match["id"]) or ""
            found.split = place.split or split_of(found.id, layout.id_ranges) or ""
            found.number = int(match["number"]) if "number" in regex.groupindex else 0
            # Where the ids do not decide it, an annotation gets the split of its photograph.
            return found if found.id and (found.split or not layout.id_ranges) else None
    return None


def is_noise(location: Location, layout: Layout) -> bool:
    """Licences and overlays, which every copy has and nobody need be told of."""
    if _DOCUMENT.search(location.key):
        return True
    return bool(layout.overlays and re.search(f"/(?:{layout.overlays})/[^/]*$", location.own_key))


def looks_like_ours(location: Location, layout: Layout) -> bool:
    """A picture whose name starts with an id, such as `V0001_preprocessed.tif`."""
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
            _DOCUMENT.search(key) or re.search(PICTURE_SUFFIX, key)
        )

    return Interest(reads, knows, needs)
