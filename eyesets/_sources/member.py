"""Defines `Member`, a file inside a source, and `Location`, the path of that file.

A source is a folder, an archive or a single file that the user has named.
"""

import gzip
import io
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import xxhash
from zlib_ng import zlib_ng

from eyesets._errors import EyesetsError, refusal
from eyesets._limits import MB, PICTURE_BYTES
from eyesets._sources.spans import Span, file_span
from eyesets._text import printable

ARCHIVE_SUFFIX = r"\.(?:zip|tar|tgz|tbz2|txz|tar\.(?:gz|bz2|xz))"
_ARCHIVE = re.compile(ARCHIVE_SUFFIX + r"(?=/|$)", re.IGNORECASE)
_AGAIN = "Download or copy it again."
_GZIP_START = b"\x1f\x8b"
_COPY_MARK = re.compile(r"(?: ?\([0-9]{1,2}\)| - copy| copy(?: [0-9])?)+(?=(?:\.\w+)*(?:/|$))")
_JUNK = re.compile(r"(?:^|/)(?:__macosx/|\.(?!\.?/)|~\$|thumbs\.db$|desktop\.ini$)", re.IGNORECASE)

FolderParts = tuple[str, ...]
"""The path of a folder or an archive, as the leading items of `Location.parts`."""


@dataclass(frozen=True, slots=True)
class Location:
    """The path of a file or folder, in one form for messages and in others for matching."""

    above: tuple[str, ...]
    """The folders above the source. They matter when the user names only a part of a release."""
    source: str
    """The name of the folder, archive or file that the user named."""
    path: str
    """The path inside the source. It is empty for the source itself."""
    key: str
    """The whole path in lower case, without archive suffixes and copy marks such as "(1)"."""

    @classmethod
    def of_source(cls, path: Path) -> Self:
        above = path.parts[1:-1]
        return cls(above, path.name, "", _key("/".join((*above, path.name))))

    def below(self, name: str) -> Self:
        name = name.lstrip("/")
        path = f"{self.path}/{name}" if self.path else name
        return type(self)(self.above, self.source, path, self.key + _key(name))

    def beside(self, name: str) -> Self:
        """Return the location of another file in the same folder."""
        key = self.key.rpartition("/")[0] + _key(name)
        if self.is_named:
            return type(self)(self.above, name, "", key)
        return type(self)(self.above, self.source, self.path.removesuffix(self.name) + name, key)

    def __str__(self) -> str:
        return printable(f"{self.source}: {self.path}" if self.path else self.source)

    @property
    def parts(self) -> FolderParts:
        return (*self.above, self.source, *(self.path.split("/") if self.path else ()))

    @property
    def folder(self) -> FolderParts:
        return self.parts[:-1]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2] or self.source

    @property
    def plain_name(self) -> str:
        """The name without `.gz`, since a gzipped file is read as the file inside it."""
        return self.name[:-3] if self.name.lower().endswith(".gz") else self.name

    @property
    def plain_path(self) -> str:
        """The whole path in its original letter case, without a final `.gz`.

        Copy marks such as "(1)" and archive suffixes are removed from the folders' names.
        """
        folder = _ARCHIVE.sub("", _COPY_MARK.sub("", "/".join(self.folder)))
        return f"/{folder}/{self.plain_name}"

    @property
    def is_named(self) -> bool:
        """Whether this is the source itself, and not something inside the source."""
        return not self.path

    @property
    def is_marked_as_copy(self) -> bool:
        return _COPY_MARK.search(self.name.lower()) is not None

    def shown_to(self, depth: int) -> str:
        """Return the path for a message, cut to `depth` parts but never above the source."""
        inside = "/".join(self.parts[len(self.above) + 1 : depth])
        if not inside or depth >= len(self.parts):
            return str(self) if inside else printable(self.source)
        return printable(f"{self.source}: {inside}/")


def is_archive(name: str) -> bool:
    return re.search(ARCHIVE_SUFFIX + r"(?:\.[0-9]{2,3})?$", name, re.IGNORECASE) is not None


def _key(path: str) -> str:
    return "/" + _ARCHIVE.sub("", _COPY_MARK.sub("", path.lower()))


class UnreadableError(Exception):
    """A file cannot be read. The caller knows the file's name, and adds it with `at`."""

    def __init__(self, code: str, cause: str, remedy: str) -> None:
        self.code, self.cause, self.remedy = code, cause, remedy

    def at(self, place: object) -> EyesetsError:
        return refusal(self.code, place, self.cause, self.remedy)


def cut_off(remedy: str = _AGAIN) -> UnreadableError:
    return UnreadableError("cut-off", "is damaged or cut off.", remedy)


def inaccessible(error: OSError) -> UnreadableError:
    cause = f"cannot be read ({error.strerror or error})."
    return UnreadableError("unreadable", cause, "Check that it exists and that you may read it.")


def is_junk(path: str) -> bool:
    """Return whether the path is hidden, or is a helper file of macOS, Windows or Excel."""
    return _JUNK.search(path) is not None


class Content(Protocol):
    """The bytes of a file, not yet read."""

    @property
    def size(self) -> int: ...

    @property
    def crc32(self) -> int | None:
        """The checksum that the archive records and `read` checks, or None if there is none."""

    @property
    def comment(self) -> bytes:
        """The comment that a zip has on this file, if any."""

    @property
    def is_on_disk(self) -> bool:
        """Whether another process can read it at once, with no archive to list or unpack first."""

    def read(self) -> bytes: ...

    def span(self) -> Span: ...


class Entry(NamedTuple):
    """A file as its folder or archive lists it.

    The name is only matched against patterns. It is never opened or written as a path.
    """

    name: str
    content: Content


@dataclass(frozen=True, slots=True)
class _Unpickled:
    """The content of a file in an archive, which this process opens at the first read."""

    find: Callable[[], Content | None]
    size: int
    crc32: int | None
    comment: bytes
    is_on_disk: ClassVar[bool] = False

    def read(self) -> bytes:
        return self._found().read()

    def span(self) -> Span:
        return self._found().span()

    def _found(self) -> Content:
        if (found := self.find()) and (found.size, found.crc32) == (self.size, self.crc32):
            return found
        raise UnreadableError("changed", "has changed since it was listed.", "Start again.")


@dataclass(eq=False, slots=True)
class Member:
    """A file inside a source, which is read only on demand.

    It can be pickled without its bytes, and read by any process that sees the source's files.
    """

    location: Location
    content: Content
    crc32: int | None = None
    """The checksum that `read` records, from which the source's fingerprint is made."""
    find_again: Callable[[str, int], Content | None] | None = None
    """Unless the content is on disk, a function that can be pickled and reopens its archive."""
    occurrence: int = 1
    """An archive can hold one path several times. This counts those files from 1."""
    digest: str | None = None
    """A hash of the bytes that `read` last returned. A CRC-32 is too short to rule out an edit."""

    def __reduce__(self) -> tuple[Any, ...]:
        content = self.content
        if self.find_again:
            find = partial(self.find_again, self.location.path, self.occurrence)
            content = _Unpickled(find, content.size, content.crc32, content.comment)
        return Member, (self.location, content, self.crc32)

    @classmethod
    def of_file(cls, path: Path) -> Self:
        if not path.is_file():
            raise refusal("not-found", printable(str(path)), "is not a file.", "Check the path.")
        path = path.absolute()
        return cls(Location.of_source(path), file_span(str(path), path.stat()))

    def __str__(self) -> str:
        return str(self.location)

    @property
    def key(self) -> str:
        return self.location.key

    @property
    def size(self) -> int:
        return self.content.size

    @property
    def whole(self) -> "Member":
        """The file itself, also for a frame of it."""
        return self

    def read(self, limit: int = PICTURE_BYTES) -> bytes:
        """Return the file's bytes, and count the file as part of the source's fingerprint."""
        data = self.peek(limit)
        self.crc32 = self.content.crc32 or zlib_ng.crc32(data)
        self.digest = xxhash.xxh3_128_hexdigest(data)
        return data

    def peek(self, limit: int = PICTURE_BYTES) -> bytes:
        """Return the file's bytes, without counting the file as part of the fingerprint."""
        if self.size > limit:
            cause = (
                f"is {self.size / MB:,.0f} MB, over the limit of {limit // MB} MB for such a file."
            )
            raise refusal("too-large", self, cause, "Replace it with the original.")
        try:
            data = self.content.read()
            is_gzipped = data[:2] == _GZIP_START and self.location.name.lower().endswith(".gz")
            return _gunzip(data, limit) if is_gzipped else data
        except UnreadableError as error:
            raise error.at(self) from error
        except OSError as error:
            raise inaccessible(error).at(self) from error


def _gunzip(data: bytes, limit: int) -> bytes:
    try:
        inside = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise UnreadableError("cut-off", "is cut off or damaged.", _AGAIN) from error
    if len(inside) > limit:
        cause = f"unpacks to more than {limit // MB} MB, the limit for such a file."
        raise UnreadableError("too-large", cause, "Replace it with the original.")
    return inside
