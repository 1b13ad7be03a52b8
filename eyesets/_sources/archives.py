"""Lists and reads zip and tar archives.

Zips and uncompressed tars are read in place. A compressed tar is read once, from start to end.
"""

import bz2
import lzma
import math
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, NamedTuple, cast

import deflate
from zlib_ng import gzip_ng, zlib_ng

from eyesets._console import progress
from eyesets._limits import MB, MEMBERS
from eyesets._sources.inflate import Checkpoints, Inflated
from eyesets._sources.member import Entry, UnreadableError, cut_off
from eyesets._sources.parts import damage_in
from eyesets._sources.spans import Span, SpanFile, Spool
from eyesets._text import decode

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_UNICODE_PATH = 0x7075
_LOCAL_HEADER = struct.Struct("<4s22xHH")
_DIRECTORY_BYTES = 1000 * MB
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_UNSUPPORTED = (
    "unsupported-zip",
    "uses a zip feature that Python cannot read, such as the Deflate64 of Windows Explorer.",
    "Unpack it with Explorer or 7-Zip, and name the unpacked folder instead.",
)
TOO_MANY = (
    "too-many-files",
    f"holds more than {MEMBERS:,} files, which is the limit.",
    "Name a folder or archive that holds only the dataset.",
)
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip_ng.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_LARGEST_HEADER = 4 * MB


def zip_entries(
    span: Span,
    spool: Spool,
    checkpoints: Checkpoints,
    wanted: Callable[[str, int], bool],
    on_guess: Callable[[str], None],
) -> Iterator[Entry]:
    """Yield the files of a zip.

    If the encoding of the files' names has to be guessed, `on_guess` is called with that encoding.
    """
    stated = _check_directory(span)
    with _explained():
        archive = zipfile.ZipFile(SpanFile(span))
    infos = archive.infolist()
    # `zipfile` silently stops listing at a damaged entry, so too few entries mean damage.
    # Too many are fine, because old tools let the stated count wrap around.
    # If bytes are missing in the middle, `zipfile` moves the first entries to before the start.
    first = min((info.header_offset for info in infos), default=0)
    if len(infos) < stated or first < 0:
        raise cut_off()
    # If the offsets have wrapped around, `zipfile` takes the first 4 GiB for a preamble.
    if first >= 2**32:
        cause = "gives wrong positions for its files, as zips over 4 GB from macOS before 2019 do."
        remedy = "Unpack it with 7-Zip, and name the unpacked folder instead."
        raise UnreadableError("wrapped-zip", cause, remedy)
    whole = _Zip(span, spool, checkpoints)
    for info, name in zip(infos, _names(infos, on_guess), strict=True):
        if info.flag_bits & _ENCRYPTED:
            remedy = "Unpack it with its password, and name the unpacked folder instead."
            raise UnreadableError("encrypted", "is an encrypted zip.", remedy)
        if name.endswith("/"):
            continue
        if info.compress_type not in _METHODS and wanted(name, info.file_size):
            raise UnreadableError(*_UNSUPPORTED)
        is_usual = info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        content = _Zipped(
            whole,
            name=name,
            size=info.file_size,
            crc32=info.CRC,
            comment=info.comment,
            offset=info.header_offset,
            packed_size=info.compress_size,
            is_deflated=info.compress_type == zipfile.ZIP_DEFLATED,
            open=None if is_usual else partial(archive.open, info),
        )
        yield Entry(name, content)


@contextmanager
def _explained(damage: Callable[[], UnreadableError | None] = lambda: None) -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise UnreadableError(*_UNSUPPORTED) from error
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
        raise damage() or cut_off("Download or copy the zip again.") from error


def ends_a_split_zip(span: Span) -> bool:
    """Return whether this is the last of a zip's several parts, as its end record states."""
    tail, end = _end_record(span)
    if end >= 20 and tail[end - 20 : end - 16] == b"PK\x06\x07":
        return int.from_bytes(tail[end - 4 : end], "little") > 1
    return end >= 0 and any(tail[end + 4 : end + 6])


def _end_record(span: Span) -> tuple[bytes, int]:
    """Return the last bytes of a zip, and the offset of the end record in them, or -1."""
    tail = span.read(max(span.size - 2**17, 0))
    return tail, tail.rfind(b"PK\x05\x06")


def _check_directory(span: Span) -> int:
    """Refuse a zip with too many entries, and return the number of entries that the zip states.

    This check comes first because `zipfile` loads every entry into memory when it opens a zip.
    """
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
        raise UnreadableError(*TOO_MANY)
    return count


def _names(infos: Sequence[zipfile.ZipInfo], on_guess: Callable[[str], None]) -> list[str]:
    """Return the entries' names, decoded.

    A name that the zip does not give in UTF-8 is in the encoding of the machine that made the zip,
    and that encoding has to be guessed.
    """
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
    """Return the entry's name if it is ASCII or given in UTF-8, and otherwise None."""
    name, extra = info.orig_filename, info.extra
    if info.flag_bits & _UTF8_NAME:
        return name
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        field, extra = extra[4 : 4 + size], extra[4 + size :]
        # The checksum differs if a tool renamed the file and left the old name in this field.
        if kind == _UNICODE_PATH and field[1:5] == struct.pack(
            "<I", zlib.crc32(name.encode("cp437"))
        ):
            with _explained():
                return field[5:].decode() or name
    return name if name.isascii() else None


class _Zip(NamedTuple):
    span: Span
    spool: Spool
    checkpoints: Checkpoints

    def __reduce__(self) -> tuple[Any, ...]:
        return _without_checkpoints, (self.span, self.spool)


def _without_checkpoints(span: Span, spool: Spool) -> _Zip:
    return _Zip(span, spool, Checkpoints())


@dataclass(frozen=True, slots=True)
class _Zipped:
    """A file in a zip. It keeps no `ZipInfo`, which would take half a kilobyte."""

    whole: _Zip
    name: str
    size: int
    crc32: int
    comment: bytes
    offset: int
    packed_size: int
    is_deflated: bool
    open: Callable[[], IO[bytes]] | None
    """Opens the file with `zipfile`, if it is neither stored nor deflated."""

    @property
    def is_on_disk(self) -> bool:
        return not self.open and self.whole.span.is_on_disk

    def read(self) -> bytes:
        if self.size == 0:
            return b""
        with _explained(self._damage):
            if self.open:
                with self.open() as stream:
                    data = stream.read(self.size)
            elif self.is_deflated:
                packed = self._packed().read(0, 2 * self.size + 1024)
                # The result is a bytearray, which works like bytes. Converting it would copy it.
                data = cast("bytes", deflate.deflate_decompress(packed, self.size))
            else:
                data = self._packed().read(0, self.size)
            # zlib-ng's CRC lets other threads run meanwhile, and libdeflate's does not.
            if len(data) != self.size or zlib_ng.crc32(data) != self.crc32:
                raise zipfile.BadZipFile
        return data

    def span(self) -> Span:
        with _explained(self._damage):
            if self.open:
                with self.open() as stream:
                    return self.whole.spool.add(stream, self.size)
            packed = self._packed()
        if not self.is_deflated:
            return packed
        inflated = Inflated(self.name, packed, self.size, self.crc32, self.whole.checkpoints)
        return Span(self.size, inflated.read_at)

    def _damage(self) -> UnreadableError | None:
        length = _LOCAL_HEADER.size + len(self.name) + self.packed_size
        return damage_in(self.whole.span, self.offset, length)

    def _packed(self) -> Span:
        header = self.whole.span.read(self.offset, _LOCAL_HEADER.size)
        signature, name_length, extra_length = _LOCAL_HEADER.unpack(header)
        if signature != b"PK\x03\x04":
            raise zipfile.BadZipFile
        start = self.offset + len(header) + name_length + extra_length
        return self.whole.span.part(start, self.packed_size)


def is_tar(head: bytes) -> bool:
    with suppress(tarfile.HeaderError):  # The oldest tars have no signature, only a checksum.
        tarfile.TarInfo.frombuf(bytes(head[: tarfile.BLOCKSIZE]), "utf-8", "surrogateescape")
        return True
    return head[257:262] == b"ustar" or head.startswith(tuple(_DECOMPRESSORS))


def tar_entries(span: Span, spool: Spool, wanted: Callable[[str, int], bool]) -> Iterator[Entry]:
    """Yield the files of a tar. In a compressed tar, only `wanted` files can be read later."""
    head = span.read(0, 8)
    decompress = next((f for magic, f in _DECOMPRESSORS.items() if head.startswith(magic)), None)
    stream = _Watched(decompress(SpanFile(span)) if decompress else SpanFile(span))
    seen: dict[str, Span] = {}
    try:
        with tarfile.open(fileobj=cast("IO[bytes]", stream), mode="r:") as archive:
            for info in progress(stream.headers(archive), "Reading the tar", None, "file"):
                cast("Any", archive).members.clear()  # Otherwise tarfile keeps every header.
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
            raise cut_off()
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
        raise cut_off() from error


def _not_kept(offset: int, count: int) -> bytes:
    cause = "is a link to another file in the tar, which was passed over."
    remedy = "Unpack the tar, and name the unpacked folder instead."
    raise UnreadableError("tar-link", cause, remedy)


class _Watched:
    """Wraps a tar's stream, and remembers the last read so that a cut-off tar can be detected.

    It refuses backward seeks and huge headers, which only a damaged or forged tar would have.
    """

    def __init__(self, file: Any) -> None:
        self._file = file
        self.tell = file.tell
        self.last_read = b""
        self._allowed: float = _LARGEST_HEADER  # Opening a tar reads its first header.

    def headers(self, archive: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
        """Yield each header. Reading is limited while a header is read, and only then."""
        while info := archive.next():
            self._allowed = math.inf
            yield info
            self._allowed = _LARGEST_HEADER
        self._allowed = math.inf

    def seekable(self) -> bool:
        return True

    def seek(self, position: int) -> None:
        if position < self.tell() - 1:
            raise tarfile.ReadError
        self._file.seek(position)

    def read(self, size: int) -> bytes:
        if not 0 <= size <= self._allowed:
            raise tarfile.ReadError
        self._allowed -= size  # Newer Pythons read a long header in small pieces.
        data: bytes = self._file.read(size)
        self.last_read = data
        return data
