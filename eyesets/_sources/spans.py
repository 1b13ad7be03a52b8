"""Runs of bytes that any thread, or a forked process, can read at any offset."""

import io
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, ClassVar

from eyesets._errors import EyesetsError, unwritable
from eyesets._limits import MB
from eyesets._text import byte_size, printable


@dataclass(frozen=True, slots=True)
class Span:
    size: int
    read_at: Callable[[int, int], bytes]
    start: int = 0
    crc32: ClassVar[None] = None

    def read(self, offset: int = 0, count: int | None = None) -> bytes:
        """Read up to `count` bytes, and never past either end."""
        left = self.size - offset
        count = left if count is None else min(count, left)
        return self.read_at(self.start + offset, count) if count > 0 and offset >= 0 else b""

    def part(self, start: int, size: int) -> "Span":
        """It ends where this span does, at the latest."""
        return Span(max(min(size, self.size - start), 0), self.read_at, self.start + start)

    def span(self) -> "Span":
        return self


def file_span(path: str, size: int) -> Span:
    return Span(size, partial(_read_file, path))


def _read_file(path: str, offset: int, count: int) -> bytes:
    with Path(path).open("rb") as file:
        file.seek(offset)
        return file.read(count)


def joined(parts: Sequence[Span]) -> Span:
    def read_at(offset: int, count: int) -> bytes:
        data = b""
        for part in parts:
            data += part.read(max(offset, 0), count - len(data))
            offset -= part.size
        return data

    return Span(sum(part.size for part in parts), read_at)


class SpanFile(io.RawIOBase):
    """A span as a seekable file, for the standard library's archive readers."""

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
    """Gives random access to what can only be read front to back, such as a compressed tar.

    The file has no name, so not even `kill -9` leaves it behind.
    """

    def __init__(self, near: Path | None) -> None:
        place = (near or Path(tempfile.gettempdir())).absolute()
        self._folder = next(path for path in (place, *place.parents) if path.is_dir())
        self._file: IO[bytes] | None = None
        self._size = 0
        self._lock = threading.Lock()

    def add(self, stream: IO[bytes], size: int) -> Span:
        if size > shutil.disk_usage(self._folder).free:
            raise self._no_room(f"{byte_size(size)} more are needed")
        if self._file is None:
            try:
                self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115 - see close()
            except OSError as error:
                raise EyesetsError(unwritable(printable(str(self._folder)), error)) from error
        start = self._size
        while chunk := stream.read(MB):
            try:
                with (
                    self._lock
                ):  # The stream may be a part of this very file, and move its position.
                    self._file.seek(self._size)
                    self._size += self._file.write(chunk)
                    self._file.flush()
            except OSError as error:
                raise self._no_room(str(error.strerror)) from error
        return Span(self._size - start, self._read_at, start)

    def close(self) -> None:
        if self._file is not None:
            with suppress(OSError):  # After a full disk, it would try once more to write the rest.
                self._file.close()

    def _read_at(self, offset: int, count: int) -> bytes:
        assert self._file is not None
        if hasattr(os, "pread"):  # Forked DataLoader workers share the file's position.
            return os.pread(self._file.fileno(), count, offset)
        with self._lock:
            self._file.seek(offset)
            return self._file.read(count)

    def _no_room(self, cause: str) -> EyesetsError:
        return EyesetsError(
            f"{self._folder} has no room for the contents of a compressed archive ({cause}). "
            "Free some space there, or unpack the archive elsewhere and name that folder."
        )
