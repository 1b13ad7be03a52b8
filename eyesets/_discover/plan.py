"""The plan of a build: every case with its files and values, before any pixel is read.

A known release, a builder's own `cases` and a user's folder all come to this one form.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from eyesets._discover.layout import Layout, Scans
from eyesets._errors import EyesetsError
from eyesets._pictures.masks import MaskSet
from eyesets._schema.about import Licence
from eyesets._schema.plan_table import PassedOver, PlanTable
from eyesets._sources.member import Location, Member
from eyesets._sources.walk import Sources
from eyesets._text import listing, printable

MASKS_AMONG_PHOTOGRAPHS = (
    "These are built as photographs, but {} like masks. If they are masks, run `eyesets describe`"
)
Volume = dict[int, list[Member]]
"""The copies of each B-scan, by its number."""


@dataclass(slots=True)
class PlannedCase:
    id: str
    split: str
    photographs: list[Member] = field(default_factory=list)
    """Every copy, the preferred one first."""
    rivals: list[Member] = field(default_factory=list)
    """Those with the best claim. Nothing could decide between them, so they must be equal."""
    masks: list[tuple[MaskSet, Member]] = field(default_factory=list)
    mask_foreground: int | None = None
    """The structure's value in its two-valued masks, if a sheet gives it."""
    volumes: dict[Scans | None, Volume] = field(default_factory=dict)
    raw_volume: str | None = None
    """What to say of a volume that came in another form."""
    values: dict[str, Any] = field(default_factory=dict)
    absent_masks: frozenset[str] = frozenset()
    """Those whose missing file means that there is nothing to draw. Any other is unknown."""
    problems: list[str] = field(default_factory=list)
    may_be_a_mask: bool = False
    """Whether nothing but its place says that its picture is a photograph."""

    def add_mask(self, masks: MaskSet, member: Member) -> None:
        self.masks.append((masks, member))
        masks.members.append(member)

    @property
    def mask_files(self) -> set[str]:
        return {column for masks, _ in self.masks for column in masks.columns}

    @property
    def stored_bytes(self) -> int:
        volumes = (sum(copies[0].size for copies in v.values()) for v in self.volumes.values())
        return sum(member.size for member in self.photographs[:1]) + max(volumes, default=0)


@dataclass(frozen=True, kw_only=True)
class Plan:
    cases: list[PlannedCase]
    """Split by split."""
    licences: Mapping[str, Licence]
    """By the name of each release that is used."""
    table: PlanTable
    unknown_files: int = 0
    warnings: Sequence[str] = ()
    """They may name unrelated files, so they stay out of the card."""
    notes: Sequence[str] = ()
    """Warnings that the card repeats."""
    problems: Sequence[str] = ()
    """Those that leaving out a case would not solve."""
    gaps: Sequence[str] = ()
    """Problems that a partial build accepts."""
    needs_every_split: bool = False
    layout: Layout | None = None
    """Of a known release, whose photographs are RGB JPEGs."""
    is_private: bool = False
    place: str | None = None
    """A hash of the path of a user's own folder."""
    strips_metadata: bool = False
    description: dict[str, Any] | None = None
    """A user's dataset.toml, as the manifest keeps it."""
    excluded: Mapping[str, int] = field(default_factory=dict)
    """How many cases the description leaves out, by reason."""

    @property
    def splits(self) -> list[str]:
        return list(dict.fromkeys(case.split for case in self.cases if case.photographs))

    def file_names(self) -> dict[tuple[str, str], str]:
        """Return the file of each photograph and mask, by id and column."""
        names = {}
        for case in (case for case in self.cases if case.photographs):
            names[case.id, "image"] = str(case.photographs[0])
            names |= {(case.id, c): str(file) for masks, file in case.masks for c in masks.columns}
        return names

    @property
    def licence(self) -> Licence:
        """The strictest of its releases'."""
        licences = list(self.licences.values())
        return next((licence for licence in licences if licence.restriction), licences[0])


class NothingFoundError(EyesetsError):
    def __init__(self, sources: Sources, expected: str, details: Sequence[str] = ()) -> None:
        contents = "no files"
        if members := sources.members:
            suffixes = Counter(PurePosixPath(member.key).suffix or "other" for member in members)
            kinds = listing(
                (f"{n:,} {printable(suffix)}" for suffix, n in suffixes.most_common()), 4
            )
            first = members[0].location
            contents = f"{kinds} files, such as {printable(first.path or first.source)}"
        self.cause = f"{sources.names} holds {contents}, but {expected}."
        self.details = [*details, *sources.unopened[:3]]
        super().__init__("\n".join([self.cause, *self.details]))


@dataclass(frozen=True)
class Objection:
    reason: str
    """It ends with how to have the files included."""
    depth: int | None = None
    """How many parts the folder has that this is true of; None for the file's own folder."""


class PassedOverFiles:
    def __init__(self) -> None:
        self._groups: dict[tuple[str, str], list[Location]] = defaultdict(list)

    def add(self, location: Location, objection: Objection) -> None:
        where = location.shown_to(objection.depth or len(location.folder))
        self._groups[where, objection.reason].append(location)

    def records(self, used: Iterable[Location] = ()) -> list[PassedOver]:
        """A file that one source passes over may be `used` through another."""
        taken = {location.parts for location in used} if self._groups else set()
        records = []
        for (where, reason), all_files in sorted(self._groups.items(), key=lambda item: item[0]):
            if files := [file for file in all_files if file.parts not in taken]:
                name = where if len(files) > 1 else str(files[0])
                records.append(PassedOver(where=name, files=len(files), reason=reason))
        return records


def prefix_repeated_ids(cases: Sequence[PlannedCase]) -> bool:
    """If any id is in two splits, put every case's split before its id."""
    if repeats := len({case.id.lower() for case in cases}) < len(cases):
        for case in cases:
            case.id = f"{case.split}_{case.id}"
    return repeats


def shown(members: Iterable[Member]) -> str:
    """The deepest folder that holds them all."""
    first, *rest = (member.location for member in members)
    depth = len(first.folder)
    for other in rest:
        while other.folder[:depth] != first.folder[:depth]:
            depth -= 1
    return first.shown_to(depth)


def unread_warnings(
    unknown: Sequence[Member], unopened: Sequence[str], start: str = "No rule knows"
) -> Iterator[str]:
    if unknown:
        yield f"{start} {listing(map(str, unknown), 3)}."
    if unopened:
        others = f" So are {len(unopened) - 3:,} more." if len(unopened) > 3 else ""
        yield f"Could not be opened, and so passed over: {' '.join(unopened[:3])}{others}"
