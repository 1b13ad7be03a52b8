"""Reads zips in place. `zipfile` parses the directory and libdeflate inflates the members."""

import lzma
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import cast

import deflate

from eyesets._limits import MB, MEMBERS
from eyesets._sources.member import Entry, UnreadableError
from eyesets._sources.spans import Span, SpanFile, Spool

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_LOCAL_HEADER = struct.Struct("<4s22xHH")
_DIRECTORY_BYTES = 256 * MB
TOO_MANY = f"holds more than {MEMBERS:,} files, which is the limit. Name the dataset's own part."


def zip_entries(span: Span, spool: Spool) -> Iterator[Entry]:
    _refuse_huge_directory(span)
    with _explained():
        archive = zipfile.ZipFile(SpanFile(span))
    for info in archive.infolist():
        if info.flag_bits & _ENCRYPTED:
            raise UnreadableError(
                "is an encrypted zip, not a plain one. Unpack it with its password and name the "
                "folder."
            )
        name = _name(info)
        if not name.endswith("/"):
            yield Entry(name, _Zipped(span, archive, info, spool))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise UnreadableError(
            "uses a zip feature that Python cannot read, such as Deflate64. Unpack the zip and "
            "name the folder."
        ) from error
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


def _refuse_huge_directory(span: Span) -> None:
    """`zipfile` loads the whole directory before anything can be counted."""
    tail = span.read(max(span.size - 2**17, 0))
    end = tail.rfind(b"PK\x05\x06")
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


def _name(info: zipfile.ZipInfo) -> str:
    name = info.orig_filename
    if not info.flag_bits & _UTF8_NAME and not name.isascii():
        for encoding in ("utf-8", "gbk"):
            with suppress(UnicodeError):
                name = name.encode("cp437").decode(encoding)
                break
    return name.replace("\\", "/")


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
                with self.archive.open(self.info) as stream:
                    data = stream.read(self.size)
            if len(data) != self.size or deflate.crc32(data) != self.crc32:
                raise zipfile.BadZipFile
        return data

    def span(self) -> Span:
        with _explained():
            if self.info.compress_type == zipfile.ZIP_STORED:
                return self._stored()
            with self.archive.open(self.info) as stream:
                return self.spool.add(stream, self.size)

    def _stored(self) -> Span:
        header = self.whole.read(self.info.header_offset, _LOCAL_HEADER.size)
        signature, name_length, extra_length = _LOCAL_HEADER.unpack(header)
        if signature != b"PK\x03\x04":
            raise zipfile.BadZipFile
        start = self.info.header_offset + len(header) + name_length + extra_length
        return self.whole.part(start, self.info.compress_size)
