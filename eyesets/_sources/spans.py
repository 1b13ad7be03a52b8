"""Defines `Span`, a range of bytes that any thread or forked process can read at any offset."""

import io
import os
import shutil
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, ClassVar

from eyesets._errors import EyesetsError, refusal, unwritable
from eyesets._limits import MB
from eyesets._text import byte_size, printable

HEAD_BYTES = 1024
"""How much of a file's start tells its kind."""


@dataclass(frozen=True, slots=True)
class Span:
    size: int
    read_at: Callable[[int, int], bytes]
    """Takes an offset and a count, and returns those bytes of the underlying file."""
    start: int = 0
    crc32: ClassVar[None] = None
    comment: ClassVar[bytes] = b""

    def read(self, offset: int = 0, count: int | None = None) -> bytes:
        """Read up to `count` bytes from `offset`, but nothing outside the span."""
        left = self.size - offset
        count = left if count is None else min(count, left)
        return self.read_at(self.start + offset, count) if count > 0 and offset >= 0 else b""

    def part(self, start: int, size: int) -> "Span":
        """Return a part of this span, shortened if it would reach past the span's end."""
        return Span(max(min(size, self.size - start), 0), self.read_at, self.start + start)

    def span(self) -> "Span":
        return self

    @property
    def is_on_disk(self) -> bool:
        return getattr(self.read_at, "is_on_disk", False)


def file_span(path: str, status: os.stat_result | None, folder: str = "") -> Span:
    """Return a whole file. The files of a large folder share one copy of its path.

    Without a `status`, the file has one byte, so that reading it gives the system's error.
    """
    return Span(status.st_size if status else 1, _FileReader(folder, path, _stamp(status)))


def _stamp(status: os.stat_result | None) -> int | None:
    return hash((status.st_size, int(status.st_mtime))) if status else None


def _seen_alike(folder: str, path: str, stamp: int | None) -> "_FileReader":
    """A worker may have an older copy of a source, whose faults must not count as the data's."""
    status = None
    with suppress(OSError):
        status = Path(folder, path).stat()
    if _stamp(status) != stamp:
        cause = f"is {'another file' if status else 'not there'} for a worker."
        remedy = (
            "Put it on a disk that every worker has at the same path, and do not change the source "
            "while the command runs."
        )
        raise refusal("not-shared", printable(str(Path(folder, path))), cause, remedy)
    return _FileReader(folder, path, stamp)


@dataclass(slots=True)
class _FileReader:
    folder: str
    path: str
    stamp: int | None
    is_on_disk: ClassVar[bool] = True

    def __reduce__(self) -> tuple[Any, ...]:
        return _seen_alike, (self.folder, self.path, self.stamp)

    def __call__(self, offset: int, count: int) -> bytes:
        with Path(self.folder, self.path).open("rb") as file:
            file.seek(offset)
            return file.read(count)


class SpanFile(io.RawIOBase):
    """Wraps a span as a seekable file, for the libraries that read archives and volumes."""

    name = ""  # pydicom expects a buffered file to have one.

    def __init__(self, span: Span) -> None:
        self._span = span
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = (0, self._position, self._span.size)[whence] + offset
        if position < 0:
            raise OSError("an offset lies before the start of the file")
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        data = self._span.read(self._position, None if size < 0 else size)
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class Spool:
    """A temporary file that gives random access to streams, such as those of a compressed tar.

    The file has no name, so not even `kill -9` leaves it behind.
    """

    def __init__(self, near: Path | None) -> None:
        place = (near or Path(tempfile.gettempdir())).absolute()
        self.folder = next(path for path in (place, *place.parents) if path.is_dir())
        self._file: IO[bytes] | None = None
        self._size = 0
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Spool, (self.folder,)

    def add(self, stream: IO[bytes], size: int) -> Span:
        """Copy the stream to the end of the temporary file, and return the span of the copy."""
        if size > shutil.disk_usage(self.folder).free:
            raise self._no_room(f"{byte_size(size)} more are needed")
        if self._file is None:
            try:
                self._file = tempfile.TemporaryFile(dir=self.folder)  # noqa: SIM115 - see close()
            except OSError as error:
                raise unwritable(printable(str(self.folder)), error) from error
        start = self._size
        while chunk := stream.read(MB):
            try:
                # Seek each time: the stream may itself read from this file, and move its position.
                with self._lock:
                    self._file.seek(self._size)
                    self._size += self._file.write(chunk)
                    self._file.flush()
            except OSError as error:
                raise self._no_room(str(error.strerror)) from error
        return Span(self._size - start, self._read_at, start)

    def close(self) -> None:
        if self._file is not None:
            with suppress(OSError):  # On a full disk, closing fails to write the buffered bytes.
                self._file.close()

    def _read_at(self, offset: int, count: int) -> bytes:
        assert self._file is not None
        # Forked DataLoader workers share the file's position, which `pread` does not use.
        if hasattr(os, "pread"):
            return os.pread(self._file.fileno(), count, offset)
        with self._lock:
            self._file.seek(offset)
            return self._file.read(count)

    def _no_room(self, cause: str) -> EyesetsError:
        cause = f"has no room for the contents of a compressed archive ({cause})."
        remedy = "Free some space there, or unpack the archive elsewhere and name that folder."
        return refusal("no-room", self.folder, cause, remedy)
