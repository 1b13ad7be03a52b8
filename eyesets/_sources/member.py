"""A file inside a source."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, Self

from zlib_ng import zlib_ng

from eyesets._errors import EyesetsError
from eyesets._limits import MB, PICTURE_BYTES
from eyesets._sources.location import Location
from eyesets._sources.spans import Span, file_span
from eyesets._text import printable

_JUNK = re.compile(r"(?:^|/)(?:__macosx/|\.(?!\.?/)|~\$|thumbs\.db$|desktop\.ini$)", re.IGNORECASE)


class UnreadableError(Exception):
    """Its text continues a sentence that starts with the file's name."""


def is_junk(path: str) -> bool:
    """Hidden files, and what macOS, Windows and Excel leave lying around."""
    return _JUNK.search(path) is not None


class Content(Protocol):
    """The bytes of a file, not yet read."""

    @property
    def size(self) -> int: ...

    @property
    def crc32(self) -> int | None:
        """If the archive records it, and `read` checks it."""

    def read(self) -> bytes: ...

    def span(self) -> Span: ...


class Entry(NamedTuple):
    """What a folder or an archive lists. A name is only ever matched, never used as a path."""

    name: str
    content: Content


@dataclass(eq=False, slots=True)
class Member:
    location: Location
    content: Content
    crc32: int | None = None
    """Set once the member was read, for the source's fingerprint."""

    @classmethod
    def of_file(cls, path: Path) -> Self:
        if not path.is_file():
            raise EyesetsError(f"{printable(str(path))} is not a file. Check the path.")
        return cls(Location.of_source(path.absolute()), file_span(str(path), path.stat().st_size))

    def __str__(self) -> str:
        return str(self.location)

    @property
    def key(self) -> str:
        return self.location.key

    @property
    def size(self) -> int:
        return self.content.size

    def read(self, limit: int = PICTURE_BYTES) -> bytes:
        data = self.peek(limit)
        self.crc32 = self.content.crc32 or zlib_ng.crc32(data)
        return data

    def peek(self, limit: int = PICTURE_BYTES) -> bytes:
        """Read it without counting it as part of the build."""
        if self.size > limit:
            raise EyesetsError(
                f"{self} is {self.size / MB:,.0f} MB, over the limit of {limit // MB} MB for such "
                "a file. Replace it with the original."
            )
        try:
            return self.content.read()
        except UnreadableError as error:
            raise EyesetsError(f"{self} {error}") from error
        except OSError as error:
            raise EyesetsError(
                f"{self} cannot be read ({error.strerror or error}). Check that it exists and "
                "that you may read it."
            ) from error
