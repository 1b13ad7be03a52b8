"""How a dataset's releases are laid out, and how they are told from what else lies around.

A place's pattern is a regular expression for the end of a lower-case path, without the suffix.
`{id}` stands for a case's id, and `{number}` for the place of a B-scan in its volume.
"""

import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import ClassVar

from eyesets._errors import UsageError
from eyesets._schema.about import Licence
from eyesets._schema.columns import SPLITS, IdRanges, MaskFormat, Size
from eyesets._sheets.format import SheetFormat
from eyesets._sources.kinds import JPEG_SUFFIX, PICTURE_SUFFIX, SHEET_SUFFIX


@dataclass(frozen=True, eq=False)
class Place:
    pattern: str
    _: KW_ONLY
    split: str | None = None
    """The split of the cases found here, for a dataset whose ids do not decide it."""
    suffix: ClassVar[str]
    placeholders: ClassVar[tuple[str, ...]] = ("{id}",)

    def compiled(self, id_pattern: str) -> re.Pattern[str]:
        if missing := [name for name in self.placeholders if name not in self.pattern]:
            raise UsageError(f"The pattern {self.pattern!r} lacks {missing[0]}.")
        if re.search(r"(?<!\\)(?<!\(\?)[A-Z]", self.pattern):
            raise UsageError(
                f"The pattern {self.pattern!r} has capitals, and paths are matched in lower case."
            )
        text = self.pattern.replace("{id}", f"(?P<id>{id_pattern})", 1).replace("{id}", "(?P=id)")
        text = text.replace("{number}", "(?P<number>[0-9]{1,4})")
        try:
            return re.compile(f"/(?:{text}){self.suffix}")
        except re.error as error:
            raise UsageError(
                f"The pattern {self.pattern!r} is no regular expression: {error}."
            ) from error


@dataclass(frozen=True, eq=False)
class Photographs(Place):
    """Where a photograph has copies in several places, that of the earliest place is kept."""

    values: Mapping[str, object] = field(default_factory=dict, kw_only=True)
    """What lying here says of a case, by column: a label that is the name of a folder, say."""
    suffix = JPEG_SUFFIX


@dataclass(frozen=True, eq=False)
class Masks(Place):
    format: MaskFormat
    # JPEG is matched so that a lossy mask is refused by name instead of counting as absent.
    suffix = PICTURE_SUFFIX


@dataclass(frozen=True, eq=False)
class Scans(Place):
    first_numbers: tuple[int, ...] = (0,)
    """What the first B-scan of a volume may be numbered."""
    suffix = JPEG_SUFFIX
    placeholders = ("{id}", "{number}")


@dataclass(frozen=True, eq=False)
class RawVolume(Place):
    """A volume in a form that cannot stand in for the B-scans. Its pattern includes the suffix."""

    complaint: str
    """Follows the id of a case that has nothing else."""
    suffix = "$"


@dataclass(frozen=True, eq=False)
class Sheet(Place):
    """Its headers say what it holds."""

    suffix = SHEET_SUFFIX
    placeholders = ()


@dataclass(frozen=True, eq=False)
class JsonSheet(Sheet):
    """A list of flat records, or an object of them. Their keys are the headers."""

    suffix = r"\.json$"


ANY_SHEET = Sheet("[^/]*")


@dataclass(frozen=True, eq=False)
class Release:
    name: str
    licence: Licence
    places: tuple[Place, ...]
    """Each from the release's root."""
    complete: bool = False
    """Has every split and annotation, so whatever is not found is missing and not unknown."""
    may_lack: tuple[tuple[str, str], ...] = ()
    """Each split and mask that some genuine copies have no files of."""


@dataclass(frozen=True, eq=False)
class Marks:
    """What gives a dataset's files away. Patterns are regular expressions in lower case."""

    dataset: str
    word: str | None = None
    """In the name of a folder."""
    folders: tuple[str, ...] = ()
    """Paths that only it has. Each marks the first folder that it names."""
    ids: str | None = None
    """The start of a file name that only it has. Here case matters."""
    sheets: str | None = None
    """In the name or the headers of a sheet."""
    sizes: Mapping[str, tuple[Size, ...]] = field(default_factory=dict)
    """Of its photographs, by the split in which they would be taken for this dataset's."""
    fingerprints: tuple[str, ...] = ()
    """Of some of its photographs, or of a split's labels."""


@dataclass(frozen=True)
class Implied:
    """Says in the plan what a column follows from where no sheet gives it."""

    column: str
    source: str
    splits: tuple[str, ...] = SPLITS


@dataclass(frozen=True, kw_only=True)
class Layout:
    id_pattern: str
    """Matches an id in a lower-case file name; `sheets.parse_id` then spells it out."""
    id_ranges: IdRanges = field(default_factory=dict)
    sheets: SheetFormat
    releases: tuple[Release, ...]
    """The first is the reference."""
    loose: Release
    """Where files count outside every tree. They only fill gaps."""
    marks: Marks
    """The dataset's own."""
    siblings: tuple[Marks, ...] = ()
    """Datasets whose files could be taken for this one's."""
    own_names: str | None = None
    """The names of its archives, folders and sheets, which are an error if they cannot be read."""
    overlays: str | None = None
    """Folders of pictures that have the answer drawn on them, and are passed over in silence."""
    extras: Mapping[str, str] = field(default_factory=dict)
    """Folders of some copies that are not data, each with the path that it lies beside."""
    expected: str
    """Completes "expected ...", for someone who named the wrong source."""
    implied: tuple[Implied, ...] = ()
    masks_can_be_absent: bool = False
    """Whether a missing file means that there is nothing to draw. Otherwise the mask is unknown."""
    masks_shipped_together: tuple[tuple[str, ...], ...] = ()
    """Masks that come as a group, so that one of them vouches for the others."""
    sizes: tuple[Size, ...] = ()
    """Of its photographs. Beside such ones, a loose folder of another size is a processed copy."""
    photograph_copies_may_differ: bool = False
    volume_shape: tuple[int, int, int] | None = None
    """The usual number, height and width of B-scans."""

    @cached_property
    def places(self) -> list[tuple[Release, Place, re.Pattern[str]]]:
        """In the order in which they are tried."""
        pairs = [(r, place) for r in (*self.releases, self.loose) for place in r.places]
        pairs.append((self.loose, ANY_SHEET))
        return [(release, place, place.compiled(self.id_pattern)) for release, place in pairs]
