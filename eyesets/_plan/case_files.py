"""`CaseFiles`, which a builder's `cases` method yields."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from eyesets._columns.column import MaskFormat
from eyesets._errors import Problem, UsageError, refusal
from eyesets._sheets.cells import NO_SIDE, Cell, side_of
from eyesets._sheets.fields import EYE
from eyesets._sources.member import Member
from eyesets._text import quoted
from eyesets._types import Orientation
from eyesets._volumes.header import Scale


@dataclass(frozen=True, eq=False, slots=True)
class File:
    """A file that `Files.find` or `Files.partner` has found. Pass it on to `CaseFiles`.

    Files that have the same name and the same fields are copies, and are returned as one `File`.
    The build checks that the copies agree. `str(file)` gives the file's location, for messages.
    """

    stem: str
    """The file's name without its suffix, such as `21_training` for `21_training.tif`."""
    fields: Mapping[str, str]
    """The text that each `{field}` of the pattern matched, such as `{"number": "21"}`."""
    _copies: list[Member] = field(repr=False)
    _pattern: str = field(default="", repr=False)

    def __str__(self) -> str:
        return str(self._copies[0])

    @property
    def _names(self) -> tuple[str, ...]:
        """The names by which a sheet's row may mean this file."""
        return self.stem, self.fields.get("id", self.stem)

    @property
    def eye(self) -> str:
        """`L` or `R`, for the word in the field `{eye}`. An unknown word stops the build."""
        if EYE not in self.fields:
            raise UsageError(f"The pattern of {self} has no field {{eye}}, so it has no `eye`.")
        if side := side_of(self.fields[EYE]):
            return side
        raise refusal(*unknown_eye(self, self.fields[EYE]))


@dataclass(frozen=True, eq=False, kw_only=True, repr=False, slots=True)
class BScan(File):
    """A B-scan that `Files.b_scans` or `Files.scans` has found. It may be one frame of a file.

    In a volume, `fields["id"]` names the volume and `fields["slice"]` numbers the B-scan.
    """

    id: str
    """An id for the B-scan's row, such as `eye1_007`."""
    _volume: "Volume | None" = None
    _slice: int | None = None
    _stored_at: int = 0
    _scale: Scale = field(default_factory=Scale)
    _bit_depth: int | None = None

    @property
    def _names(self) -> tuple[str, ...]:
        # A stem such as `7` is in every volume, and may be a volume's name too.
        return (self.id,) if self._volume and self.stem.isdecimal() else (self.id, self.stem)


@dataclass(frozen=True, eq=False, repr=False)
class Volume(File):
    """A volume's file, or the folder of its numbered files."""

    _scans: list[BScan] = field(default_factory=list)
    _problems: list[Problem] = field(default_factory=list)

    @property
    def _is_reordered(self) -> bool:
        """Whether its order in space differs from that of its frames, or of its files' numbers."""
        stored = [scan._stored_at for scan in self._scans]
        return stored != sorted(stored)


def unknown_eye(place: object, text: str) -> tuple[str, str, str, str]:
    remedy = "Correct it. If that field is not about the eye, give it another name in the pattern."
    return "unknown-eye", str(place), f"has {quoted(text)} as its {{eye}}, {NO_SIDE}.", remedy


@dataclass(frozen=True, kw_only=True)
class CaseFiles:
    """The files and values that make up one row. `FundusBuilder.cases` yields one for each case.

    It only names the files. The build reads and checks them later.

    Examples:
        >>> from eyesets.builder import CaseFiles
        >>> def cases(self, files):  # A method of your builder
        ...     for photograph in files.find("{split}/{diagnosis}/{id}.jpg"):
        ...         yield CaseFiles(
        ...             id=photograph.fields["id"],
        ...             split=photograph.fields["split"],
        ...             photograph=photograph,
        ...             masks={"scar_mask": files.partner(photograph, "{split}/scars/{id}.png")},
        ...             absent=["scar_mask"],  # An eye without a scar has no file.
        ...             values={"disease_label": photograph.fields["diagnosis"]},
        ...         )
    """

    id: str
    """The case's id. If any id is in two splits, all ids get a prefix, as in `train_001`."""
    split: str | Cell
    """The case's split: `train`, `validation` or `test`, or a usual variant such as `Training`."""
    photograph: File
    """The photograph from `Files.find`, or the B-scan from `Files.b_scans`."""
    masks: Mapping[str | tuple[str, str] | MaskFormat, File | None] = field(default_factory=dict)
    """The file of each mask, or None if the case has no such file.

    A key is a mask column. If one file holds a mask and another mask inside it, the key is the
    pair, as in `("disc_mask", "cup_mask")`. A `MaskFormat` as the key also states the file's greys.
    """
    absent: Collection[str | tuple[str, ...]] = ()
    """The mask columns for which a missing file means that there is nothing to draw.

    Any other mask without a file is unknown. A mask is also unknown if its whole split has no file
    for it. A tuple names masks that are published together, so a file for one counts for all.
    """
    values: Mapping[str, Any] = field(default_factory=dict)
    """The values of the labels and other columns, by column name.

    Give a point under its name, as in `{"fovea": (x, y)}`. A `Cell` or a string is converted to the
    column's type. The result of `row.read(...)` is a whole value, also for a point.
    """
    orientation: Orientation | None = None
    """The frame of the masks and points if EXIF rotates the photograph: `shown` or `stored`."""
    scans: Sequence[File] = ()
    """The B-scans of the case's OCT volume, in order. `Files.scans` finds them."""
    derived: Mapping[str, str] = field(default_factory=dict)
    """Where `complete_case` takes a column from, in the words that the card shows."""


@dataclass(frozen=True, kw_only=True)
class TypedCase(CaseFiles):
    """A case of a description. Its values have set their columns' types, so they fit already."""

    volume: str | None
    tags: dict[str, str]
    mask_foreground: int | None
    may_be_a_mask: bool
    pattern: str
