"""Tells a dataset's files from those of its siblings, which use the same ids for other eyes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from eyesets._discover.finds import Find
from eyesets._discover.layout import Layout, Marks, Photographs
from eyesets._discover.plan import Objection
from eyesets._errors import EyesetsError
from eyesets._pictures.files import read_photograph
from eyesets._schema.columns import Size
from eyesets._schema.published import Fingerprints, fingerprint_of, fingerprint_of_labels
from eyesets._schema.splits import split_of
from eyesets._sheets.readings import Table
from eyesets._sources.kinds import PICTURE_SUFFIX
from eyesets._sources.member import FolderParts, Location, Member

_SPLIT_NAME = re.compile(r"train(?:ing)?|val(?:id|idation)?|test(?:ing)?", re.IGNORECASE)
_ANY_SPLIT = "/"  # No folder has this name.
_FIRST_LOOKED_AT = 5


@dataclass
class _Claims:
    """The datasets that a folder may belong to, by its name and by the ids of its pictures."""

    by_name: list[Marks] = field(default_factory=list)
    by_ids: list[Marks] = field(default_factory=list)
    is_mixed: bool = False
    """Whether the folder has both ids that only this dataset uses and ids of a sibling."""


class Owners:
    """Decides which dataset a file belongs to. The `of_` methods object if it is a sibling.

    The size and hash of the photographs decide first. Otherwise the nearest marked folder decides.
    """

    def __init__(
        self, members: Sequence[Member], layout: Layout, fingerprints: Fingerprints
    ) -> None:
        self._layout, self._own, self._fingerprints = layout, layout.marks, fingerprints
        self.knows_sizes = bool(layout.sizes)
        self._claims: dict[FolderParts, _Claims] = defaultdict(_Claims)
        if layout.siblings:
            self._mark_folders_by_name([member.location for member in members])
            self._mark_folders_by_ids([member.location for member in members])

    def of_photographs(self, finds: Sequence[Find]) -> Objection | None:
        """Judge a group of photographs that share one split and one folder."""
        if not self._layout.siblings:
            return None
        owner = self._by_content(finds)
        if owner is None:
            return self.of_file(finds[0])
        if owner is self._own:
            return None
        return self._objection(owner, "by the photographs' size or hash")

    def has_usual_size(self, found: Find) -> bool:
        with suppress(EyesetsError):
            return _size_of(found.member.peek()) in self._layout.sizes
        return False

    def of_file(self, found: Find) -> Objection | None:
        folder = found.location.folder
        for depth in range(len(folder), len(found.location.above), -1):
            place = folder[:depth]
            claims = self._claims.get(place) or self._claims.get(_in_any_split(place))
            if claims is None:
                continue
            owners = [*claims.by_ids, *claims.by_name]
            rivals = [owner for owner in owners if owner is not self._own]
            is_ours = self._own in claims.by_ids or (
                self._own in claims.by_name and not claims.is_mixed
            )
            in_doubt = claims.is_mixed and (
                found.is_loose or not isinstance(found.place, Photographs)
            )
            if not rivals or (is_ours and not in_doubt):
                return None
            if claims.by_ids:
                return self._objection(
                    rivals[0],
                    "by the ids of the files near it",
                    depth,
                    "move it away from those files",
                )
            return self._objection(
                rivals[0], "by its folder's name or structure", depth, "rename that folder"
            )
        return None

    def of_sheet(self, found: Find, table: Table, names: Sequence[str]) -> Objection | None:
        labels: dict[str | None, dict[str, object]] = defaultdict(dict)
        for reading in table.readings:
            if reading.name in names[:1]:
                labels[split_of(reading.id, self._layout.id_ranges)][reading.id] = reading.value
        fingerprints = set(map(fingerprint_of_labels, labels.values()))
        words = "\n".join([found.location.name, *table.titles]).lower()
        for sibling in self._layout.siblings:
            ids = re.compile(sibling.ids or "(?!)", re.IGNORECASE)
            if any(ids.match(name.rpartition("/")[2]) for name in table.other_names):
                return self._objection(sibling, "by the ids in it")
            if fingerprints.intersection(sibling.fingerprints):
                return self._objection(sibling, "by the fingerprint of its labels")
            if found.is_loose and sibling.sheets and re.search(sibling.sheets, words, re.MULTILINE):
                return self._objection(
                    sibling, "by its name or headers", remedy="change that name or header"
                )
        return self.of_file(found)

    def _objection(
        self, owner: Marks, evidence: str, depth: int | None = None, remedy: str = ""
    ) -> Objection:
        reason = f"{owner.dataset}'s data and not {self._own.dataset}'s, judging {evidence}."
        return Objection(f"{reason} If that is wrong, {remedy}." if remedy else reason, depth)

    def _mark_folders_by_name(self, locations: Sequence[Location]) -> None:
        everyone = (self._own, *self._layout.siblings)
        shapes = {m: re.compile(f"/(?=(?:{'|'.join(m.folders)}))") for m in everyone if m.folders}
        # The user chose a single source on purpose, so it is a sibling's only if it has exactly
        # the sibling's name. Several sources may come from a shell's `*`, and are trusted less.
        is_chosen = len({location.source for location in locations}) == 1
        seen: set[FolderParts] = set()
        shapes_seen: set[tuple[FolderParts, str]] = set()
        for location in locations:
            folder, top = location.folder, len(location.above)
            shape = folder, re.sub(r"\d", "0", location.name)
            if shape in shapes_seen:
                continue
            shapes_seen.add(shape)
            for marks, regex in shapes.items():
                for match in regex.finditer(location.own_key):
                    depth = top + 1 + location.own_key.count("/", 0, match.start())
                    self._claims[location.parts[:depth]].by_name.append(marks)
            for depth in range(top + 1, len(folder) + 1):
                if folder[:depth] not in seen:
                    seen.add(folder[:depth])
                    name = location.key.split("/")[depth]
                    for marks in everyone:
                        if _is_named(
                            name,
                            marks,
                            exactly=is_chosen and depth == top + 1 and marks is not self._own,
                        ):
                            self._claims[folder[:depth]].by_name.append(marks)

    def _mark_folders_by_ids(self, locations: Sequence[Location]) -> None:
        """Mark each folder that holds ids which only one dataset uses.

        A mark on a split's folder, such as `train`, also covers the other splits beside it.
        """
        pictures = [location for location in locations if re.search(PICTURE_SUFFIX, location.key)]
        own_ids = self._own.ids or "(?!)"
        is_case_changed = any(
            re.match(own_ids, p.name, re.IGNORECASE) and not re.match(own_ids, p.name)
            for p in pictures
        )
        sure: dict[FolderParts, set[Marks]] = defaultdict(set)
        for picture in pictures:
            could_be_ours = self._layout.sheets.id_in(re.split(r"[ _.-]", picture.name)[0])
            for marks in (self._own, *self._layout.siblings):
                is_shared = bool(could_be_ours) and marks is not self._own
                flags = re.NOFLAG if is_shared else re.IGNORECASE
                if not marks.ids or not re.match(marks.ids, picture.name, flags):
                    continue
                if is_shared and is_case_changed:
                    continue
                for folder in _with_other_splits(picture.folder, len(picture.above)):
                    if marks not in self._claims[folder].by_ids:
                        self._claims[folder].by_ids.append(marks)
                    if not is_shared:
                        sure[folder].add(marks)
        for folder, owners in sure.items():
            self._claims[folder].is_mixed = len(owners) > 1 and self._own in owners

    def _by_content(self, finds: Sequence[Find]) -> Marks | None:
        siblings, split = self._layout.siblings, finds[0].split
        on_record = [found for found in finds if found.id in self._fingerprints.photographs]
        spread = (finds[len(finds) // 2], finds[-1])
        votes: Counter[Marks | None] = Counter()
        for found in dict.fromkeys([*on_record, *finds[:_FIRST_LOOKED_AT], *spread]):
            with suppress(EyesetsError):  # A broken file is reported when its case is read.
                data = found.member.peek()
                fingerprint, size = fingerprint_of(data), _size_of(data)
                if fingerprint == self._fingerprints.photographs.get(found.id):
                    return self._own
                if hashed := [s for s in siblings if fingerprint in s.fingerprints]:
                    return hashed[0]
                sized = (m for m in (self._own, *siblings) if size in m.sizes.get(split, ()))
                votes[next(sized, None)] += 1
        return votes.most_common(1)[0][0] if votes else None


def _size_of(jpeg: bytes) -> Size:
    return read_photograph(jpeg, "", jpeg_only=True).size


def _is_named(name: str, marks: Marks, *, exactly: bool) -> bool:
    if marks.word is None:
        return False
    if exactly:
        return re.fullmatch(rf"(?:{marks.word})\d*", name) is not None
    return re.search(rf"(?<![a-z])(?:{marks.word})(?![a-z])", name) is not None


def _in_any_split(folder: FolderParts) -> FolderParts:
    return (*folder[:-1], _ANY_SPLIT) if _SPLIT_NAME.fullmatch(folder[-1]) else folder


def _with_other_splits(folder: FolderParts, top: int) -> Iterable[FolderParts]:
    yield folder
    for depth in range(len(folder), top, -1):
        if _SPLIT_NAME.fullmatch(folder[depth - 1]):
            yield _in_any_split(folder[:depth])
            return
