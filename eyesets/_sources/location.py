"""Where a file lies: as it is shown to people, and as patterns match it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from eyesets._text import printable

ARCHIVE_SUFFIX = r"\.(?:zip|tar|tgz|tbz2|txz|tar\.(?:gz|bz2|xz))"
_ARCHIVE = re.compile(ARCHIVE_SUFFIX + r"(?=/|$)")
_COPY_MARK = re.compile(r"(?: ?\([0-9]{1,2}\)| - copy| copy(?: [0-9])?)+(?=(?:\.\w+)*(?:/|$))")

Folder = tuple[str, ...]
"""A folder or an archive, as the first of a location's `parts`."""


@dataclass(frozen=True, slots=True)
class Location:
    above: tuple[str, ...]
    """The folders above the source, since a user may name a part of a release."""
    source: str
    path: str
    """Inside the source; empty for the source itself."""
    key: str
    """All of `parts` in lower case, without "(1)" and the like, and without archives' suffixes."""

    @classmethod
    def of_source(cls, path: Path) -> Self:
        above = path.parts[1:-1]
        return cls(above, path.name, "", _key("/".join((*above, path.name))))

    def below(self, name: str) -> Self:
        name = name.lstrip("/")
        path = f"{self.path}/{name}" if self.path else name
        return type(self)(self.above, self.source, path, self.key + _key(name))

    def __str__(self) -> str:
        return printable(f"{self.source}: {self.path}" if self.path else self.source)

    @property
    def parts(self) -> Folder:
        return (*self.above, self.source, *(self.path.split("/") if self.path else ()))

    @property
    def folder(self) -> Folder:
        return self.parts[:-1]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2] or self.source

    @property
    def own_key(self) -> str:
        """The end of the key, from the source's name on."""
        return "/" + self.key.split("/", len(self.above) + 1)[-1]

    @property
    def is_named(self) -> bool:
        """Whether the user named this very file."""
        return not self.path

    @property
    def is_marked_as_copy(self) -> bool:
        return _COPY_MARK.search(self.name.lower()) is not None

    def shown_to(self, depth: int) -> str:
        """The folder of the first `depth` parts, but never one above the source."""
        inside = "/".join(self.parts[len(self.above) + 1 : depth])
        if not inside or depth >= len(self.parts):
            return str(self) if inside else printable(self.source)
        return printable(f"{self.source}: {inside}/")


def is_archive(name: str) -> bool:
    return re.search(ARCHIVE_SUFFIX + r"(?:\.[0-9]{2,3})?$", name, re.IGNORECASE) is not None


def _key(path: str) -> str:
    return "/" + _ARCHIVE.sub("", _COPY_MARK.sub("", path.lower()))
