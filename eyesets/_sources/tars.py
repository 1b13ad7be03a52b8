"""Reads a plain tar in place, and a compressed one in a single pass."""

import bz2
import lzma
import tarfile
from collections.abc import Callable, Iterator
from typing import IO, Any, cast

from zlib_ng import gzip_ng, zlib_ng

from eyesets._console import progress
from eyesets._limits import MB
from eyesets._sources.member import Entry, UnreadableError
from eyesets._sources.spans import Span, SpanFile, Spool

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip_ng.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_LARGEST_READ = 4 * MB
CUT_OFF = "is damaged or cut off. Download or copy it again."


def is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar" or head.startswith(tuple(_DECOMPRESSORS))


def tar_entries(span: Span, spool: Spool, wanted: Callable[[str, int], bool]) -> Iterator[Entry]:
    """List the regular files. Of a compressed tar, only the wanted ones can be read afterwards."""
    head = span.read(0, 8)
    decompress = next((f for magic, f in _DECOMPRESSORS.items() if head.startswith(magic)), None)
    stream = _Watched(decompress(SpanFile(span)) if decompress else SpanFile(span))
    seen: dict[str, Span] = {}
    try:
        with tarfile.open(fileobj=cast("IO[bytes]", stream), mode="r:") as archive:
            for info in progress(iter(archive.next, None), "Reading the tar", None, "file"):
                cast("Any", archive).members.clear()  # Or tarfile keeps every header.
                name = info.name.replace("\\", "/")
                if info.islnk() and info.linkname in seen:
                    content = seen[info.linkname]
                elif not info.isreg():
                    continue
                elif not decompress and not info.issparse():
                    content = span.part(info.offset_data, info.size)
                elif wanted(name, info.size):
                    content = spool.add(cast("IO[bytes]", archive.extractfile(info)), info.size)
                else:
                    content = Span(info.size, _not_kept)
                seen[info.name] = content
                yield Entry(name, content)
        # tarfile takes a cut-off or garbled header for the end of the archive.
        if stream.last_read != bytes(tarfile.BLOCKSIZE):
            raise UnreadableError(CUT_OFF)
        while decompress and stream.read(MB):  # The stream's checksum is at its very end.
            pass
    except (
        tarfile.TarError,
        zlib_ng.error,  # type: ignore[misc]
        lzma.LZMAError,
        EOFError,
        OSError,
        OverflowError,
        RecursionError,
        ValueError,
    ) as error:
        raise UnreadableError(CUT_OFF) from error


def _not_kept(offset: int, count: int) -> bytes:
    raise UnreadableError("is a link to a file that was passed over. Unpack the tar first.")


class _Watched:
    """Remembers the last block, and refuses what only a forged header would ask for."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self.tell = file.tell
        self.last_read = b""

    def seekable(self) -> bool:
        return True

    def seek(self, position: int) -> None:
        if position < self.tell() - 1:
            raise tarfile.ReadError
        self._file.seek(position)

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _LARGEST_READ:
            raise tarfile.ReadError
        data: bytes = self._file.read(size)
        self.last_read = data
        return data
