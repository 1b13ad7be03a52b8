"""The plan of a build: every case with its files and values, before the pictures are checked.

A plan is plain data. It can be pickled, and another process can then read its cases.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any, Literal, Protocol

from eyesets._errors import EyesetsError, Problem
from eyesets._pictures.dicom import BURNED_IN_TAG
from eyesets._pictures.masks import MaskSet
from eyesets._schema.about import Licence
from eyesets._schema.plan_table import PlanTable
from eyesets._schema.splits import SPLITS
from eyesets._sheets.cells import word
from eyesets._sheets.records import is_among
from eyesets._sources.member import Member
from eyesets._sources.walk import Sources
from eyesets._text import listing, printable
from eyesets._types import Orientation, Size
from eyesets._volumes.header import Scale
from eyesets._workers import Load

PatientSource = Literal["column", "tag", "id"]
"""What names the patient: a column, a DICOM tag, or the id if each case is another person."""


_NO_SCALE = Scale()


@dataclass(slots=True)
class PlannedCase:
    """All that one row is made from. The fields with `compare=False` do not affect the row."""

    id: str
    split: str
    photographs: list[Member] = field(default_factory=list)
    """Every copy of the photograph, with the preferred copy first."""
    re_encoded: list[Member] = field(default_factory=list)
    """The copies that may differ from the first one in their bytes, but not in their size."""
    masks: list[tuple[MaskSet, Member]] = field(default_factory=list)
    mask_foreground: int | None = None
    """The pixel value of the structure in the case's two-valued masks, if a sheet gives it."""
    orientation: Orientation | None = None
    scans: list[list[Member]] = field(default_factory=list)
    """Every copy of each B-scan of the volume that is paired with the photograph."""
    volume: str | None = None
    """If the case is one B-scan of a volume, the volume's id."""
    slice: int | None = None
    scale: Scale = _NO_SCALE
    bit_depth: int | None = None
    """The depth that is stated for the B-scans, if their files do not tell it."""
    values: dict[str, Any] = field(default_factory=dict)
    absent_masks: frozenset[str] = frozenset()
    """The masks whose missing file means that there is nothing to draw. Others are unknown."""
    problems: list[Problem] = field(default_factory=list)
    may_be_a_mask: bool = False
    """Whether only a wildcard suggests that this is a photograph, so its pixels need a check."""
    tags: dict[str, str] = field(default_factory=dict, compare=False)
    """What is known about the patient outside the columns, by header or by DICOM keyword."""
    pattern: str = field(default="", compare=False)
    """The pattern of a description that matched the photograph."""
    stand_in: str | None = None
    """The id to store in place of `id`. Messages to the user still show `id`."""

    def add_mask(self, masks: MaskSet, member: Member) -> None:
        self.masks.append((masks, member))
        masks.members.append(member)

    @property
    def place(self) -> tuple[str, str]:
        """The split and the id under which the row is stored."""
        return self.split, self.stand_in or self.id

    @property
    def masks_by_file(self) -> dict[Member, list[MaskSet]]:
        found = defaultdict(list)
        for masks, member in self.masks:
            found[member].append(masks)
        return found

    @property
    def order(self) -> tuple[int, str, int]:
        """The key by which cases are sorted. It keeps a volume's B-scans together and in order."""
        return SPLITS.index(self.split), self.volume or self.id, self.slice or 0

    @property
    def files(self) -> list[Member]:
        """Every copy of the photograph, of the B-scans and of the masks."""
        pictures = (file for copies in (self.photographs, *self.scans) for file in copies)
        return [*pictures, *(file for _, file in self.masks)]

    @property
    def mask_files(self) -> set[str]:
        """The mask columns for which the case has a file."""
        return {column for masks, _ in self.masks for column in masks.columns}


@dataclass(frozen=True, kw_only=True)
class Private:
    """What `eyesets._patients` needs to know about a user's own data, besides its cases."""

    source: str
    place: str
    """A hash of the source's path."""
    headers: Mapping[str, str]
    """The user's header for `patient_id` and for each column of plain values."""
    patient: PatientSource | None
    folder_label: str | None
    """The label whose classes are the names of folders, unless the user has listed them."""
    keep: Sequence[str]
    drop: Sequence[str]
    ids: Literal["file names", "stand-ins"] | None
    strips_metadata: bool
    shares: Mapping[str, float]
    """The share of each split, if the splits are to be drawn."""
    seed: int
    description: dict[str, Any] | None
    """The keys and values of the user's dataset.toml, without the values under `exclude`."""
    excluded: Mapping[tuple[str, str], int]
    """How many cases the description leaves out, by column and value."""
    gaps_in_numbers: Sequence[str]
    """The plan's gaps, without the names of files and rows."""
    unused_files: int
    remarks: Sequence[str]
    """Lines for the printed summary. They may quote cells, so they are not stored."""

    def keeps(self, header: str) -> bool:
        """Unlike `drops`, this needs the whole header, so `Name` does not keep `Name (mother)`."""
        return any((word(name) or name) == (word(header) or header) for name in self.keep)

    def drops(self, header: str) -> bool:
        return is_among(header, self.drop)

    @property
    def keeps_burned_in_text(self) -> bool:
        return BURNED_IN_TAG in self.keep


@dataclass(frozen=True, kw_only=True)
class Plan:
    cases: list[PlannedCase]
    """All cases, ordered by split."""
    licences: Mapping[str, Licence]
    """The licence of each release that is used, by the release's name."""
    changes: Sequence[str] = ()
    """For each changed copy that is used, what it is and how it differs from the owner's data."""
    table: PlanTable
    unknown_files: int = 0
    warnings: Sequence[str] = ()
    """Warnings that stay out of the card, because they may name unrelated files."""
    notes: Sequence[str] = ()
    """Warnings that are also written into the card."""
    problems: Sequence[Problem] = ()
    """Errors that leaving out a case would not solve."""
    gaps: Sequence[Problem] = ()
    """Errors that `--partial` accepts."""
    needs_every_split: bool = False
    has_published_jpegs: bool = False
    """Whether the photographs are a release's. One that is named like a JPEG must then be one."""
    foreign_sizes: Mapping[tuple[str, Size], str] = field(default_factory=dict)
    """By split and size, the other dataset whose photographs have that size and the same ids."""
    private: Private | None = None
    """It is set only for a user's own data."""

    @property
    def splits(self) -> list[str]:
        return list(dict.fromkeys(case.split for case in self.cases if case.photographs))

    def for_a_worker(self) -> "Plan":
        """Return only what reading a case needs, without anything that grows with the cases."""
        private = self.private and replace(self.private, description=None, excluded={}, remarks=())
        return Plan(
            cases=[],
            licences={},
            table=PlanTable(),
            has_published_jpegs=self.has_published_jpegs,
            foreign_sizes=self.foreign_sizes,
            private=private,
        )

    def file_names(self) -> dict[tuple[str, str], str]:
        """Return the file of each photograph and mask, by id and column."""
        names = {}
        for case in (case for case in self.cases if case.photographs):
            names[case.id, "image"] = str(case.photographs[0])
            names |= {(case.id, c): str(file) for masks, file in case.masks for c in masks.columns}
        return names

    @property
    def licence(self) -> Licence:
        """The first licence that restricts sharing, or else the first licence."""
        licences = list(self.licences.values())
        return next((licence for licence in licences if licence.restriction), licences[0])


def nothing_found(
    sources: Sources, lacking: str, remedy: str, details: Iterable[str] = ()
) -> EyesetsError:
    """Return the error for sources without a case. It says what they hold and what they lack."""
    contents = "no files"
    if members := sources.members:
        suffixes = Counter(PurePosixPath(member.key).suffix or "other" for member in members)
        kinds = listing((f"{n:,} {printable(suffix)}" for suffix, n in suffixes.most_common()), 4)
        first = members[0].location
        contents = f"{kinds} files, such as {printable(first.path or first.source)}"
    problem = Problem("nothing-found", sources.names, f"holds {contents}, but {lacking}.", remedy)
    return EyesetsError(
        "\n".join([str(problem), *details, *[*map(str, sources.unopened.values())][:3]]), [problem]
    )


class _InASplit(Protocol):
    id: str
    split: str
    volume: str | None


def prefix_repeated_ids(cases: Sequence[_InASplit]) -> bool:
    """If any id is in two splits, prefix every id with its split. Return whether that was done."""
    if repeats := len({case.id.lower() for case in cases}) < len(cases):
        for case in cases:
            case.id = f"{case.split}_{case.id}"
            case.volume = case.volume and f"{case.split}_{case.volume}"
    return repeats


def by_volume(cases: Iterable[PlannedCase]) -> list[list[PlannedCase]]:
    """Group the B-scans of each volume. Any other case is a group by itself."""
    groups = defaultdict(list)
    for case in cases:
        groups[case.volume or id(case)].append(case)
    return list(groups.values())


def stored_bytes(cases: Iterable[PlannedCase]) -> int:
    return sum(copies[0].size for c in cases for copies in (c.photographs, *c.scans) if copies)


def load_of(cases: Sequence[PlannedCase], task_bytes: int = 0) -> Load:
    """A file of a compressed tar or a nested archive would be unpacked again by each process."""
    is_packed = any(file.whole.find_again for case in cases for file in case.files)
    return Load(
        sum(1 + len(case.scans) // 10 for case in cases), task_bytes, needs_threads=is_packed
    )


def shown(members: Iterable[Member]) -> str:
    """Return the deepest folder that holds all these files, as messages show it."""
    first, *rest = (member.location for member in members)
    depth = len(first.folder)
    for other in rest:
        while other.folder[:depth] != first.folder[:depth]:
            depth -= 1
    return first.shown_to(depth)
