"""How a dataset's releases are laid out, and how they are told from what else lies around."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from eyesets._plan.places import Place, Sheet
from eyesets._schema.about import Licence
from eyesets._schema.columns import Size
from eyesets._schema.splits import SPLITS, IdRanges
from eyesets._sheets.format import SheetFormat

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
