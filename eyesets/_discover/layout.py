"""The classes with which a builder declares where each release of its dataset keeps its files.

The docstring of `Layout` explains the patterns, and the terms "place", "tree" and "loose".
"""

import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import ClassVar

from eyesets._errors import UsageError
from eyesets._schema.about import Licence
from eyesets._schema.columns import MaskFormat, Size
from eyesets._schema.splits import SPLITS, IdRanges
from eyesets._sheets.format import SheetFormat
from eyesets._sources.kinds import JPEG_SUFFIX, PICTURE_SUFFIX, SHEET_SUFFIX


@dataclass(frozen=True, eq=False)
class Place:
    """The base class of the places in a release: a pattern of paths, and the kind of file there."""

    pattern: str
    """A regular expression for the end of a lower-case path, without the file's suffix."""
    _: KW_ONLY
    split: str | None = None
    """The split of the cases found here. Give it if the dataset has no `Layout.id_ranges`."""
    suffix: ClassVar[str]
    """A regular expression for the file suffixes that this kind of place accepts."""
    placeholders: ClassVar[tuple[str, ...]] = ("{id}",)
    """The placeholders that `pattern` must contain."""

    def compiled(self, id_pattern: str) -> re.Pattern[str]:
        """Return the regular expression that matches the paths of this place.

        Args:
            id_pattern: The regular expression that replaces `{id}`.
        """
        if missing := [name for name in self.placeholders if name not in self.pattern]:
            raise UsageError(f"The pattern {self.pattern!r} lacks {missing[0]}.")
        if re.search(r"(?<!\\)(?<!\(\?)[A-Z]", self.pattern):
            raise UsageError(
                f"The pattern {self.pattern!r} has capitals, but paths are matched in lower case. "
                "Write it in lower case."
            )
        text = self.pattern.replace("{id}", f"(?P<id>{id_pattern})", 1).replace("{id}", "(?P=id)")
        text = text.replace("{number}", "(?P<number>[0-9]{1,4})")
        try:
            return re.compile(f"/(?:{text}){self.suffix}")
        except re.error as error:
            raise UsageError(
                f"The pattern {self.pattern!r} is not a valid regular expression: {error}."
            ) from error


@dataclass(frozen=True, eq=False)
class Photographs(Place):
    """The place where a release keeps its JPEG photographs.

    If a photograph has copies in several places, the build keeps the copy that comes with the
    case's B-scans. Without B-scans, it keeps the copy from the place that is declared first.

    Args:
        pattern: A regular expression for the end of a lower-case path, without the file's suffix.
            It must contain `{id}`.
        split: The split of the cases found here. Give it if the dataset has no `Layout.id_ranges`.

    Examples:
        >>> from eyesets.builder import Photographs
        >>> ill = Photographs("train/glaucoma/{id}", split="train", values={"glaucoma_label": 1})
        >>> ill.compiled(id_pattern="g[0-9]+").search("/data/train/glaucoma/g01.jpg")["id"]
        'g01'
    """

    values: Mapping[str, object] = field(default_factory=dict, kw_only=True)
    """The values, by column, that every case found here gets.

    Use it where the folder's name gives the label, as in `{"glaucoma_label": 1}`.
    """
    suffix = JPEG_SUFFIX


@dataclass(frozen=True, eq=False)
class Masks(Place):
    """The place where a release, or a folder of predictions, keeps one kind of mask file.

    Args:
        pattern: A regular expression for the end of a lower-case path, without the file's suffix.
            It must contain `{id}`.
        split: The split of the cases found here. By default, a mask has its photograph's split.

    Examples:
        >>> from eyesets.builder import MaskFormat, Masks
        >>> disc_and_cup = MaskFormat(("disc_mask", "cup_mask"), greys=(255, 128, 0))
        >>> masks = Masks("(?:train|test)/disc_cup_masks/{id}", disc_and_cup)
    """

    format: MaskFormat
    """The mask columns that each file fills, and the grey value of each."""
    # JPEG is matched too, so that a lossy mask causes an error instead of counting as absent.
    suffix = PICTURE_SUFFIX


@dataclass(frozen=True, eq=False)
class Scans(Place):
    """The place where a release keeps the B-scans of its OCT volumes, as one JPEG each.

    Args:
        pattern: A regular expression for the end of a lower-case path, without the file's suffix.
            It must contain `{id}`, and `{number}` for the position of the B-scan in its volume.
        split: The split of the cases found here. By default, a volume has its photograph's split.

    Examples:
        >>> from eyesets.builder import Scans
        >>> scans = Scans("oct/{id}/{number}_image")
        >>> scans.compiled(id_pattern="[0-9]{4}").search("/data/oct/0001/17_image.jpg")["number"]
        '17'
    """

    first_numbers: tuple[int, ...] = (0,)
    """The numbers that a volume's first B-scan may have, such as `(0, 1)`.

    A volume that starts later counts as incomplete. A start at 1 is also accepted if there are
    several volumes and all start at 1, or if the volume has as many B-scans as
    `Layout.volume_shape` says.
    """
    suffix = JPEG_SUFFIX
    placeholders = ("{id}", "{number}")


@dataclass(frozen=True, eq=False)
class RawVolume(Place):
    """The place of OCT volumes in a format that the build cannot store, such as `.mhd`.

    These files are never read. A case that has such a file but no B-scans is refused with
    `complaint`, so that it is not silently built without its volume.

    Args:
        pattern: A regular expression for the end of a lower-case path, including the file's suffix.
            It must contain `{id}`.
        split: The split of the cases found here. By default, a volume has its photograph's split.

    Examples:
        >>> from eyesets.builder import RawVolume
        >>> raw = RawVolume("oct/{id}[.]mhd", "has only an .mhd volume. Add its JPEG B-scans.")
    """

    complaint: str
    """The end of the error message, which reads `FILE: ID COMPLAINT`."""
    suffix = "$"


@dataclass(frozen=True, eq=False)
class Sheet(Place):
    """The place where a release keeps a spreadsheet or a CSV file.

    The sheet's headers decide which annotations it gives. `Layout.sheets` declares those headers.

    Args:
        pattern: A regular expression for the end of a lower-case path, without the file's suffix.

    Examples:
        >>> from eyesets.builder import Sheet
        >>> labels = Sheet("(?:train|test)/labels")  # Matches Train/Labels.xlsx and test/labels.csv
    """

    suffix = SHEET_SUFFIX
    placeholders = ()


@dataclass(frozen=True, eq=False)
class JsonSheet(Sheet):
    """The place of a `.json` file that is read like a sheet.

    The file holds a list of flat records, or an object whose values are flat records. Each record
    is a row, and its keys are the headers.

    Args:
        pattern: A regular expression for the end of a lower-case path, without `.json`.

    Examples:
        >>> from eyesets.builder import JsonSheet
        >>> index = JsonSheet("(?:train|test)/index")  # Matches train/index.json
    """

    suffix = r"\.json$"


ANY_SHEET = Sheet("[^/]*")


@dataclass(frozen=True, eq=False)
class Release:
    """One form in which a dataset was published: its name, its licence and where its files are.

    Examples:
        >>> import eyesets.builder as eb
        >>> release = eb.Release(
        ...     "the 2024 release",
        ...     eb.Licence(hub_id="cc0-1.0", name="CC0 1.0"),
        ...     (eb.Photographs("train/images/{id}", split="train"), eb.Sheet("train/labels")),
        ...     complete=True,
        ... )
    """

    name: str
    """The name that the build's summary, card and manifest show, such as "the 2024 release"."""
    licence: Licence
    """The licence of this release. A build from several releases gets a restricted one, if any."""
    places: tuple[Place, ...]
    """Where the release keeps its files. Each pattern starts at the release's root folder."""
    complete: bool = False
    """Whether the release has every split and every annotation.

    If so, a split or a sheet that is not found is an error. Otherwise the build goes on without it.
    """
    may_lack: tuple[tuple[str, str], ...] = ()
    """Pairs of a split and a mask column for which some genuine copies have no files at all.

    The build then warns and stores null, instead of stopping. This applies only with
    `Layout.masks_can_be_absent`.
    """


@dataclass(frozen=True, eq=False)
class Marks:
    """The signs by which the files of one dataset are told from those of another.

    Some datasets use the same file names for different eyes: PALM, ADAM and REFUGE all have a
    `V0001.jpg`. A `Layout` has one `Marks` for its own dataset, and one for each such sibling.

    `word`, `folders` and `sheets` are regular expressions that are matched against lower-case text.

    Examples:
        >>> from eyesets.builder import Marks
        >>> adam = Marks("ADAM", word="adam|amd", folders=("training400-lesion",), ids="A[0-9]{4}")
    """

    dataset: str
    """The dataset's name, as messages show it."""
    word: str | None = None
    """A word that marks a folder or an archive as this dataset's, if it is in the name."""
    folders: tuple[str, ...] = ()
    """Paths that only this dataset has. A match marks the first folder of the matched path."""
    ids: str | None = None
    """A regular expression for the start of the file names that only this dataset has.

    Write it in the letter case of the real names, since case alone may tell two datasets apart.
    """
    sheets: str | None = None
    """Text that marks a loose sheet as this sibling's, if it is in the file name or a header."""
    sizes: Mapping[str, tuple[Size, ...]] = field(default_factory=dict)
    """By split, the (width, height) of photographs that show them to be this dataset's.

    The split is the one that such a photograph would get in the dataset that is being built.
    """
    fingerprints: tuple[str, ...] = ()
    """The fingerprints of some of this sibling's photographs, or of the labels of one split.

    A photograph's fingerprint is the first 16 hexadecimal digits of the file's SHA-256.
    """


@dataclass(frozen=True)
class Implied:
    """A note that says where a column's values come from when no sheet gives them.

    It only changes the table of origins that the build prints, which would otherwise say "not in
    source". The builder has to set the values itself, in `complete_case`.

    Examples:
        >>> from eyesets.builder import Implied
        >>> note = Implied("pm_label", "the first letter of the id", splits=("train",))
    """

    column: str
    """The name of the column."""
    source: str
    """The words that the table shows as the column's origin."""
    splits: tuple[str, ...] = SPLITS
    """The splits that the note applies to. The default is all of them."""


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Where the releases of a dataset keep their files, for a builder's `LAYOUT`.

    Use it instead of `FundusBuilder.cases` if people hold the dataset in several different forms.

    - A **place** is a `Photographs`, `Masks`, `Scans`, `RawVolume`, `Sheet` or `JsonSheet`. Its
      pattern is a regular expression for the end of a lower-case path, in which `{id}` stands for a
      case's id. An archive counts as a folder, and its suffix is not part of the path.
    - A **tree** is a set of files under one root that match the places of one `Release`. It needs
      photographs and another kind of file, or else `marks.word` in the matched part of a path.
    - A **loose** file matches a place, but belongs to no tree. It is used only if no tree gives
      that column for that split.

    Examples:
        >>> import eyesets.builder as eb
        >>> licence = eb.Licence(hub_id="cc0-1.0", name="CC0 1.0")
        >>> places = (eb.Photographs("images/{id}"), eb.Sheet("fovea"))
        >>> layout = eb.Layout(
        ...     id_pattern="[0-9]{3}",
        ...     id_ranges={"train": [("001", "080")], "test": [("081", "100")]},
        ...     sheets=eb.SheetFormat(
        ...         id_headers=("image",),
        ...         parse_id=lambda name: name.zfill(3) if name.isdecimal() else None,
        ...         annotations=(eb.FOVEA,),
        ...     ),
        ...     releases=(eb.Release("the 2024 release", licence, places),),
        ...     loose=eb.Release("any other layout", licence, (eb.Photographs("{id}"),)),
        ...     marks=eb.Marks("FOVEAS", word="foveas"),
        ...     expected="foveas.zip, with files such as images/001.jpg",
        ... )
    """

    id_pattern: str
    """A regular expression for an id in a lower-case path, which replaces `{id}` in each place.

    `sheets.parse_id` turns the matched text into the id that is stored.
    """
    id_ranges: IdRanges = field(default_factory=dict)
    """By split, the first and the last id of each range of ids.

    If the ids do not decide the split, leave this empty and give each `Photographs` a `split`.
    """
    sheets: SheetFormat
    """The headers of the dataset's sheets, and how their ids and cells are read."""
    releases: tuple[Release, ...]
    """The known releases, in the order in which their places are tried.

    Put the official release first, since `DatasetInfo.license` names the first one's licence.
    """
    loose: Release
    """The places to try for a file that matches no release, and the licence of all loose files."""
    marks: Marks
    """The signs of this dataset's own files."""
    siblings: tuple[Marks, ...] = ()
    """The signs of other datasets whose files could be mistaken for this one's."""
    own_names: str | None = None
    """A regular expression for the lower-case names of the dataset's archives, folders and sheets.

    The names have no suffix. If such a file cannot be opened, the build stops. An unrelated file
    that cannot be opened only causes a warning.
    """
    overlays: str | None = None
    """A regular expression for folders of pictures that have the annotations drawn on them.

    The files in these folders are skipped without a message.
    """
    extras: Mapping[str, str] = field(default_factory=dict)
    """Folders that come with some copies but are not part of the data, and so are passed over.

    Each key is the lower-case path of such a folder. Its value is the path of a data folder under
    the same root. Neither is a regular expression.
    """
    expected: str
    """What the right source looks like. It ends the error `no NAME photograph; expected ...`."""
    implied: tuple[Implied, ...] = ()
    """Notes on the columns that the builder works out itself when no sheet gives them."""
    masks_can_be_absent: bool = False
    """Whether a case without a mask file has nothing to draw, such as an eye without a lesion.

    If this is false, such a mask is unknown. It is also unknown in a split that has no file at all
    for that mask, unless `Release.complete` or `masks_shipped_together` shows that none is missing.
    """
    masks_shipped_together: tuple[tuple[str, ...], ...] = ()
    """Groups of mask columns that are always published together.

    With `masks_can_be_absent`, a split that has files for one mask of a group counts as annotated
    for the whole group. Without it, a case that has one mask of a group must also have each other
    one that its split has files for.
    """
    sizes: tuple[Size, ...] = ()
    """The (width, height) that the dataset's photographs have.

    If some folder has photographs of such a size, a subfolder of loose photographs with another
    size is taken for a processed copy and is passed over.
    """
    photograph_copies_may_differ: bool = False
    """Whether copies of a photograph that differ in bytes but not in size cause only a warning.

    Copies in the same place that both come with B-scans must still be identical.
    """
    volume_shape: tuple[int, int, int] | None = None
    """The usual number, height and width of a volume's B-scans. Another shape causes a warning."""

    @cached_property
    def places(self) -> list[tuple[Release, Place, re.Pattern[str]]]:
        """Every place with its release and its compiled pattern, in the order of matching."""
        pairs = [(r, place) for r in (*self.releases, self.loose) for place in r.places]
        pairs.append((self.loose, ANY_SHEET))
        return [(release, place, place.compiled(self.id_pattern)) for release, place in pairs]
