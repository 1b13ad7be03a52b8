"""What a builder declares if its dataset is published in several forms."""

import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import ClassVar, Protocol

from eyesets._plan.patterns import Patterns
from eyesets._schema.about import Licence
from eyesets._sheets.cells import plain
from eyesets._sheets.format import bare_name
from eyesets._types import Size

PHOTOGRAPHS = "image"


@dataclass(frozen=True, eq=False)
class Release:
    """One form in which a dataset was published: its name, its licence and where its files are.

    Examples:
        >>> from eyesets.builder import Licence, Release
        >>> release = Release(
        ...     "the 2024 release",
        ...     Licence(hub_id="cc0-1.0", name="CC0 1.0"),
        ...     {"image": "{train,test}/photos/{id}.jpg", "dr_grade": "grades.*"},
        ...     known_by=("dr_grade",),
        ... )
    """

    name: str
    """The name that the build's summary, card and manifest show."""
    licence: Licence
    """The licence of this release. A build from several releases gets a restricted one, if any."""
    paths: Mapping[str, Patterns]
    """The patterns of the release's files, from its root folder.

    The methods of `Files` take a key in place of a pattern, and then search all releases. The key
    of the photographs is `image`. A pattern with `{id}` is for pictures, and one without is for
    sheets. Files under a key that the builder never asks for are left out without a warning.
    """
    _: KW_ONLY
    known_by: Patterns = PHOTOGRAPHS
    """A folder is a root of this release if it has photographs, and a file for one of these keys.

    By default, photographs are enough. Prefer a sheet, since predictions may be saved beside copies
    of the photographs. With `()`, no root is needed, and each file counts wherever it lies.
    """
    archives: Patterns = ()
    """The names of the release's archives, without suffixes. A damaged one stops the build."""
    complete: bool = False
    """Whether the release has every split and annotation, so that a missing one is an error."""
    re_encoded: bool = False
    """Whether its photographs may differ in their bytes from those of an earlier release."""


@dataclass(frozen=True)
class Copy:
    """A copy of a dataset that someone has changed, such as one with resized photographs.

    Pass it to `Files.find`. A build that uses the copy says so in its summary and on its card.

    Examples:
        >>> from eyesets.builder import Copy
        >>> small = Copy("small/{id}.jpg", "the copy on Kaggle", "Its photographs are resized.")
    """

    pattern: str
    """The copy's files that take the place of the owner's."""
    name: str
    """The name that the build's summary, card and manifest show."""
    differences: str
    """A sentence or two on how the copy differs from the owner's data."""


@dataclass(frozen=True)
class Ids:
    """The published ids of a dataset whose ids decide the splits.

    Examples:
        >>> from eyesets.builder import Ids
        >>> ids = Ids({"0001": "train", "0101": "test"}, other_names=("eye_{id}",))
        >>> ids.find("1"), ids.find("photos/EYE_0101.jpg"), ids.find("0999")
        ('0001', '0101', None)
    """

    splits: Mapping[str, str]
    """The split of each id."""
    other_names: tuple[str, ...] = ()
    """Further names that files and sheets use for a case, such as `sample_{id}`."""

    def find(self, text: str) -> str | None:
        """Return the id that a text names, or None.

        Args:
            text: A cell or a path. Letter case, leading zeros and a picture's suffix do not matter.
        """
        return self._by_key.get(_key(text))

    @cached_property
    def _by_key(self) -> dict[str, str]:
        names = ("{id}", *self.other_names)
        return {_key(name.format(id=id)): id for name in names for id in self.splits}


def _key(text: str) -> str:
    return re.sub(r"[.,]0+$|(?<![0-9])0+(?=[0-9])", "", bare_name(plain(text)).strip())


@dataclass(frozen=True, eq=False)
class Sibling:
    """Another dataset that uses the same ids for other eyes. Its files stay out of a build.

    Examples:
        >>> from eyesets.builder import Sibling
        >>> refuge = Sibling("REFUGE", sizes={"test": [(1634, 1634)]}, paths="Test400/*")
    """

    name: str
    """The dataset's name, as messages show it."""
    _: KW_ONLY
    sizes: Mapping[str, list[Size]] = field(default_factory=dict)
    """The (width, height) of its photographs, in each split where yours never have that size."""
    fingerprints: tuple[str, ...] = ()
    """The first 16 hex digits of the SHA-256 of some of its photographs."""
    paths: Patterns = ()
    """Patterns of files that only this sibling has. They are not read even if they are named."""


class Dataset(Protocol):
    """The attributes of a builder that the planning reads."""

    LICENCE: ClassVar[Licence]
    RELEASES: ClassVar[tuple[Release, ...]]
    IDS: ClassVar[Ids | None]
    SIZES: ClassVar[tuple[Size, ...]]
    SIBLINGS: ClassVar[tuple[Sibling, ...]]
