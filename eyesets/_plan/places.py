"""Where a release keeps each kind of file.

A pattern is a regular expression for the end of a lower-case path, without the file's suffix.
`{id}` stands for a case's id, and `{number}` for the place of a B-scan in its volume.
"""

import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar

from eyesets._errors import UsageError
from eyesets._pictures.masks import MaskFormat
from eyesets._sheets.grids import SHEET_SUFFIX

_JPEG = r"\.jpe?g$"
# JPEG is matched so that a lossy mask is refused by name instead of counting as absent.
PICTURE_SUFFIX = r"\.(?:bmp|png|tiff?|jpe?g)$"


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
    suffix = _JPEG


@dataclass(frozen=True, eq=False)
class Masks(Place):
    format: MaskFormat
    suffix = PICTURE_SUFFIX


@dataclass(frozen=True, eq=False)
class Scans(Place):
    first_numbers: tuple[int, ...] = (0,)
    """What the first B-scan of a volume may be numbered."""
    suffix = _JPEG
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
