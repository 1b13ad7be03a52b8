"""Lists and reads zips and tars.

Zips and plain tars are read in place, and a compressed tar in a single pass.
"""

import bz2
import lzma
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, cast

import deflate
from zlib_ng import gzip_ng, zlib_ng

from eyesets._console import progress
from eyesets._limits import MB, MEMBERS
from eyesets._sources.member import Entry, UnreadableError
from eyesets._sources.spans import Span, SpanFile, Spool
from eyesets._text import decode

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_LOCAL_HEADER = struct.Struct("<4s22xHH")
_DIRECTORY_BYTES = 256 * MB
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_UNSUPPORTED = (
    "uses a zip feature that Python cannot read, such as the Deflate64 of Windows Explorer. Unpack "
    "it with Explorer or 7-Zip, and name the folder."
)
SPLIT_ZIP = (
    "is one part of a split zip (.z01, .z02, ..., .zip). Put the parts in one folder, unpack the "
    ".zip with 7-Zip or join them with `zip -s 0 NAME.zip --out whole.zip`, and name the result."
)
TOO_MANY = f"holds more than {MEMBERS:,} files, which is the limit. Name the dataset's own part."
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip_ng.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_LARGEST_READ = 4 * MB
CUT_OFF = "is damaged or cut off. Download or copy it again."


def zip_entries(span: Span, spool: Spool, wanted: Callable[[str, int], bool]) -> Iterator[Entry]:
    _check_directory(span)
    with _explained():
        archive = zipfile.ZipFile(SpanFile(span))
    infos = archive.infolist()
    for info, name in zip(infos, _names(infos), strict=True):
        if info.flag_bits & _ENCRYPTED:
            raise UnreadableError(
                "is an encrypted zip, not a plain one. Unpack it with its password and name the "
                "folder."
            )
        if name.endswith("/"):
            continue
        if info.compress_type not in _METHODS and wanted(name, info.file_size):
            raise UnreadableError(_UNSUPPORTED)
        yield Entry(name, _Zipped(span, archive, info, spool))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise UnreadableError(_UNSUPPORTED) from error
    except (
        zipfile.BadZipFile,
        deflate.DeflateError,
        zlib.error,
        lzma.LZMAError,
        struct.error,
        EOFError,
        OSError,
        OverflowError,
        ValueError,
    ) as error:
        raise UnreadableError("is damaged or cut off. Download or copy the zip again.") from error


def ends_a_split_zip(span: Span) -> bool:
    """The record at the end of a zip starts with the number of the part that it is in."""
    tail, end = _end_record(span)
    if end >= 20 and tail[end - 20 : end - 16] == b"PK\x06\x07":
        return int.from_bytes(tail[end - 4 : end], "little") > 1
    return end >= 0 and any(tail[end + 4 : end + 6])


def _end_record(span: Span) -> tuple[bytes, int]:
    tail = span.read(max(span.size - 2**17, 0))
    return tail, tail.rfind(b"PK\x05\x06")


def _check_directory(span: Span) -> None:
    """`zipfile` loads the whole directory before anything can be counted."""
    tail, end = _end_record(span)
    if end < 0:
        return
    size = int.from_bytes(tail[end + 12 : end + 16], "little")
    if tail[end - 20 : end - 16] == b"PK\x06\x07":
        zip64_end = tail.rfind(b"PK\x06\x06", 0, end)
        size = int.from_bytes(tail[zip64_end + 40 : zip64_end + 48], "little")
    if size > span.size:
        return
    # The chunks overlap, so that no entry's signature is cut in two.
    starts = range(max(span.size - len(tail) - size, 0), span.size, 8 * MB)
    chunks = (span.read(start, 8 * MB + 3) for start in starts)
    if size > _DIRECTORY_BYTES or sum(chunk.count(b"PK\x01\x02") for chunk in chunks) > MEMBERS:
        raise UnreadableError(TOO_MANY)


def _names(infos: Sequence[zipfile.ZipInfo]) -> list[str]:
    """Unless marked as UTF-8, names are in the encoding of the machine that made the zip."""
    names = [info.orig_filename for info in infos]
    unmarked = [
        name
        for info, name in zip(infos, names, strict=True)
        if not info.flag_bits & _UTF8_NAME and not name.isascii()
    ]
    text = decode("\n".join(unmarked).encode("cp437")) or ""
    decoded = dict(zip(unmarked, text.split("\n"), strict=False))
    return [decoded.get(name, name).replace("\\", "/") for name in names]


@dataclass(frozen=True, slots=True)
class _Zipped:
    whole: Span
    archive: zipfile.ZipFile
    info: zipfile.ZipInfo
    spool: Spool

    @property
    def size(self) -> int:
        return self.info.file_size

    @property
    def crc32(self) -> int:
        return self.info.CRC

    def read(self) -> bytes:
        if self.size == 0:
            return b""
        with _explained():
            if self.info.compress_type == zipfile.ZIP_STORED:
                data = self._stored().read(0, self.size)
            elif self.info.compress_type == zipfile.ZIP_DEFLATED:
                packed = self._stored().read(0, 2 * self.size + 1024)
                # It is a bytearray, which serves wherever bytes do; converting would copy it.
                data = cast("bytes", deflate.deflate_decompress(packed, self.size))
            else:
                with self._open() as stream:
                    data = stream.read(self.size)
            # Unlike libdeflate's CRC, this one lets other threads run.
            if len(data) != self.size or zlib_ng.crc32(data) != self.crc32:
                raise zipfile.BadZipFile
        return data

    def span(self) -> Span:
        with _explained():
            if self.info.compress_type == zipfile.ZIP_STORED:
                return self._stored()
            with self._open() as stream:
                return self.spool.add(stream, self.size)

    def _stored(self) -> Span:
        offset, header = self._header()
        _, name_length, extra_length = _LOCAL_HEADER.unpack(header)
        start = offset + _LOCAL_HEADER.size + name_length + extra_length
        return self.whole.part(start, self.info.compress_size)

    def _open(self) -> IO[bytes]:
        self.info.header_offset, _ = self._header()
        return self.archive.open(self.info)

    def _header(self) -> tuple[int, bytes]:
        """Before 2019, macOS let the offsets of a large zip wrap around at 4 GiB."""
        listed = self.info.header_offset
        for offset in (listed, *range(listed % 2**32, self.whole.size, 2**32)):
            if (header := self.whole.read(offset, _LOCAL_HEADER.size)).startswith(b"PK\x03\x04"):
                return offset, header
        raise zipfile.BadZipFile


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
