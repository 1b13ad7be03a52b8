"""The one declaration that a dataset folder hands to the shared code."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from eyesets._plan.layout import Download, Release, Rule
from eyesets._schema.columns import TRANSFORM_COLUMNS, Columns, Pixels, Row
from eyesets._sheets.headers import SheetFormat

SPLITS = ("train", "validation", "test")
DEFAULT_CONFIG = "default"
FUNDUS_CONFIG = "fundus"
"""The config without the volume, which only datasets that have a volume offer."""


@dataclass(frozen=True)
class Count:
    """A published number of rows in each split."""

    title: str
    column: str
    value: object
    """Rows count if the column has this value or, for None, any value."""
    published: tuple[int, int, int]
    firm: tuple[str, ...] = SPLITS
    """The splits in which a difference is an error; in the others it is a warning."""

    def expected(self, split: str) -> int:
        return self.published[SPLITS.index(split)]

    def holds(self, value: object) -> bool:
        return value is not None and self.value in (None, value)


@dataclass
class Draft:
    """A sample whose files have been read, for the dataset's own last word on it."""

    id: str
    size: tuple[int, int] | None
    """None if the photograph could not be read; the rest is checked all the same."""
    values: dict[str, Any]
    """What the sheets say, by annotation name. Names of columns go into the row."""
    masks: dict[str, Pixels]
    warnings: list[str] = field(default_factory=list)
    """Equal texts are shown once, followed by the ids that they apply to."""


@dataclass(frozen=True)
class Scoring:
    sheets: SheetFormat
    mask_rules: tuple[Rule, ...]
    label_metric: Literal["auc", "kappa"]
    normalised_fovea: bool


@dataclass(frozen=True)
class DatasetSpec:
    name: str
    """The name on the command line, which is also the package that holds the card."""
    columns: Columns
    counts: tuple[Count, ...]
    """The first one counts the rows."""
    split_of: Callable[[str], str | None]
    rules: tuple[Rule, ...]
    sheets: SheetFormat
    releases: tuple[Release, ...]
    """The last one matches every key."""
    masks_can_be_absent: bool
    """Whether a missing file means a negative, which makes detection a task of its own."""
    finish: Callable[[Draft], None]
    """Adds what only this dataset knows. An error's text follows the photograph's name."""
    scoring: Scoring
    draw_sample: Callable[[], Iterable[tuple[str, bytes]]]
    """The names and bytes of a small synthetic archive."""
    expected_files: str
    """Completes "expected ...", for someone who named the wrong source."""
    origin: Download | str
    """Where the archive can be downloaded, or else how people get it."""
    hub_metadata: Mapping[str, Any]
    masks_shipped_together: tuple[tuple[str, ...], ...] = ()
    """If a split has one mask of such a group, the group's other masks are absent, not unknown."""
    photograph_copies_may_differ: bool = False
    volume_shape: tuple[int, int, int] | None = None
    """The usual number, height and width of B-scans."""

    @property
    def title(self) -> str:
        return self.name.upper()

    @property
    def configs(self) -> dict[str, Columns]:
        if self.columns.volume is None:
            return {DEFAULT_CONFIG: self.columns}
        return {DEFAULT_CONFIG: self.columns, FUNDUS_CONFIG: self.columns.without_volume()}

    def columns_of(self, config: str, *, resized: bool) -> Columns:
        return Columns(*self.configs[config], *(TRANSFORM_COLUMNS if resized else ()))

    def split_of_row(self, row: Row) -> str:
        return str(self.split_of(row[self.columns.id]))
