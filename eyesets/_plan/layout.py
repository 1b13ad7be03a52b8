"""How a dataset's archives are laid out: which file is what, and which release it came from."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from pydantic import BaseModel

JPEG = r"\.jpe?g$"
# JPEG is matched so that a lossy mask is refused by name instead of counting as absent.
MASK = r"\.(?:bmp|png|tiff?|jpe?g)$"


class Kind(Enum):
    PHOTOGRAPH = auto()
    MASK = auto()
    SCAN = auto()
    SHEET = auto()
    RAW_VOLUME = auto()
    """A volume in a form that cannot stand in for the B-scans."""
    IGNORED = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Rule:
    """The first rule that matches a member's key decides what the member is.

    Where a photograph has several copies, that of the earliest rule is kept.
    """

    kind: Kind
    pattern: str
    """Searched in `Member.key`. The groups `id` and, for a scan, `number` are read."""
    masks: tuple[str, ...] = ()
    """The columns that a mask file fills, outermost first."""
    first_numbers: tuple[int, ...] = (0,)
    """What the first scan of a volume may be numbered."""
    beside: str = ""
    """Apply only if this folder lies beside the part of the key that matched."""

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern)


# Predictions have the headers of the ground truth, and only their names tell them apart.
SUBMISSION = Rule(Kind.UNKNOWN, r"(?:result|submi[st]|predict)[^/]*\.(?:csv|tsv|txt|xls[xm]?)$")


class Licence(BaseModel, frozen=True):
    hub_id: str
    name: str
    restriction: str | None = None
    """Why the data may not be made public; None if it may."""


@dataclass(frozen=True)
class Release:
    name: str
    pattern: str
    """Searched in the keys of photographs and masks; the first release that matches has them."""
    licence: Licence
    complete: bool = False
    """Has every split and annotation, so whatever is not found is missing and not unknown."""


@dataclass(frozen=True)
class Download:
    file_name: str
    urls: tuple[str, ...]
    """Tried in turn."""
    browser_url: str
    size: int
    md5: str
