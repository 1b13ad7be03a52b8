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
from contextlib import contextmanager, suppress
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
_UNICODE_PATH = 0x7075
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


def zip_entries(
    span: Span, spool: Spool, wanted: Callable[[str, int], bool], on_guess: Callable[[str], None]
) -> Iterator[Entry]:
    """List the files. `on_guess` is told the encoding of their names, if that is a guess."""
    stated = _check_directory(span)
    with _explained():
        archive = zipfile.ZipFile(SpanFile(span))
    infos = archive.infolist()
    # `zipfile` stops without an error at a damaged length. Old tools let the count wrap around.
    if len(infos) < stated:
        raise UnreadableError(CUT_OFF)
    for info, name in zip(infos, _names(infos, on_guess), strict=True):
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


def _check_directory(span: Span) -> int:
    """Return the stated number of entries. `zipfile` loads them all before it can count."""
    tail, end = _end_record(span)
    if end < 0:
        return 0
    count = int.from_bytes(tail[end + 10 : end + 12], "little")
    size = int.from_bytes(tail[end + 12 : end + 16], "little")
    if tail[end - 20 : end - 16] == b"PK\x06\x07":
        zip64_end = tail.rfind(b"PK\x06\x06", 0, end)
        count = int.from_bytes(tail[zip64_end + 32 : zip64_end + 40], "little")
        size = int.from_bytes(tail[zip64_end + 40 : zip64_end + 48], "little")
    if size > span.size:
        return count
    # The chunks overlap, so that no entry's signature is cut in two.
    starts = range(max(span.size - len(tail) - size, 0), span.size, 8 * MB)
    chunks = (span.read(start, 8 * MB + 3) for start in starts)
    if size > _DIRECTORY_BYTES or sum(chunk.count(b"PK\x01\x02") for chunk in chunks) > MEMBERS:
        raise UnreadableError(TOO_MANY)
    return count


def _names(infos: Sequence[zipfile.ZipInfo], on_guess: Callable[[str], None]) -> list[str]:
    """Unless stated in UTF-8, names are in the encoding of the machine that made the zip."""
    stated = list(map(_stated_name, infos))
    unmarked = [info.orig_filename for info, name in zip(infos, stated, strict=True) if not name]
    text, guess = decode("\n".join(unmarked).encode("cp437"))
    if guess or text is None:
        on_guess(guess or "cp437")
    decoded = dict(zip(unmarked, text.split("\n"), strict=False)) if text else {}
    return [
        (name or decoded.get(info.orig_filename, info.orig_filename)).replace("\\", "/")
        for info, name in zip(infos, stated, strict=True)
    ]


def _stated_name(info: zipfile.ZipInfo) -> str | None:
    name, extra = info.orig_filename, info.extra
    if info.flag_bits & _UTF8_NAME:
        return name
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        field, extra = extra[4 : 4 + size], extra[4 + size :]
        # The checksum shows whether the file was renamed by a tool that left this field as it was.
        if kind == _UNICODE_PATH and field[1:5] == struct.pack(
            "<I", zlib.crc32(name.encode("cp437"))
        ):
            with _explained():
                return field[5:].decode() or name
    return name if name.isascii() else None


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
    with suppress(tarfile.HeaderError):  # The oldest tars have no signature, only a checksum.
        tarfile.TarInfo.frombuf(bytes(head[: tarfile.BLOCKSIZE]), "utf-8", "surrogateescape")
        return True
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
