"""Opens a volume's file of any format, so that each of its frames is like a file of its own."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from eyesets._errors import EyesetsError, refusal
from eyesets._limits import MB, PICTURE_BYTES, VOLUME_BYTES
from eyesets._pictures.depth import encode_greys
from eyesets._sources.kinds import DEVICE_SUFFIX, EXPORT_DICOM, PICTURE_ENDING
from eyesets._sources.member import Member, UnreadableError
from eyesets._sources.spans import Span, SpanFile
from eyesets._volumes import dicom, heidelberg, nifti, tiff
from eyesets._volumes.header import Header, Stated
from eyesets._volumes.order import AGAIN

_FORMATS = {r"\.tiff?$": tiff, r"\.nii$": nifti, r"\.vol$": heidelberg}
_DECODED: WeakValueDictionary["VolumeFile", NDArray[Any]] = WeakValueDictionary()


@dataclass(frozen=True, eq=False)
class VolumeFile:
    member: Member
    header: Header

    def frames(self) -> list["Frame"]:
        return [Frame(self, index) for index in range(len(self.header.places))]

    def pixels(self) -> NDArray[Any]:
        """Return all frames as whole numbers. They stay decoded for as long as anyone has them."""
        if (values := _DECODED.get(self)) is None:
            member, (width, height) = self.member, self.header.size
            with _explained(member):
                values = _format_of(member).pixels(member.read(VOLUME_BYTES), member, self.header)
                if values.shape != (len(self.header.places), height, width):
                    raise ValueError("the pixels do not fit the header")
            values = _DECODED[self] = _whole_numbers(values, member)
        return values


class Frame(Member):
    """One frame of a volume's file. It reads as a PNG."""

    __slots__ = "file", "index"

    def __init__(self, file: VolumeFile, index: int) -> None:
        super().__init__(file.member.location, file.member.content)
        self.file, self.index = file, index

    def __reduce__(self) -> tuple[Any, ...]:
        return Frame, (self.file, self.index)

    @property
    def whole(self) -> Member:
        return self.file.member

    @property
    def size(self) -> int:
        (width, height), bits = self.file.header.size, self.file.header.bits
        return width * height * (1 if bits == 8 else 2)

    def greys(self) -> NDArray[Any]:
        return np.ascontiguousarray(self.file.pixels()[self.index])

    def peek(self, limit: int = 0) -> bytes:
        return encode_greys(greys := self.greys(), 8 * greys.itemsize)


def open_volume(member: Member, stated: Stated) -> VolumeFile | None:
    """Read a file's header. Return None for an ordinary picture."""
    if not may_hold_frames(member):
        return None
    if re.search(DEVICE_SUFFIX, member.key):
        raise refusal("wrong-format", member, "is in a device's own format.", EXPORT_DICOM)
    with _explained(member):
        if not (header := _format_of(member).header(_stream(member), member, stated)):
            return None
        (width, height), count = header.size, len(header.places)
        if not width * height * count:
            raise ValueError("there is no pixel")
    if max(member.size, width * height * count * header.bits / 8) > VOLUME_BYTES:
        cause = f"is over the limit of {VOLUME_BYTES // MB:,} MB for a volume's file."
        raise refusal("too-large", member, cause, "Save its B-scans as numbered PNG files.")
    return VolumeFile(member, header)


def may_hold_frames(member: Member) -> bool:
    """DICOM files need no suffix, so only an ordinary picture's suffix rules frames out."""
    name = member.location.plain_name
    return _format_of(member) is not dicom or not PICTURE_ENDING.search(name)


@contextmanager
def decoded(members: Iterable[Member]) -> Iterator[None]:
    """Decode the files of these frames once for the whole block, and not once for each frame."""
    files = dict.fromkeys(member.file for member in members if isinstance(member, Frame))
    held = [file.pixels() for file in files]
    yield
    held.clear()


def hash_files(members: Iterable[Member]) -> None:
    """Give a `digest` to each file that was not read yet. A faulty file is reported elsewhere."""
    for member in members:
        if member.whole.digest is None:
            with suppress(EyesetsError):
                member.whole.read(VOLUME_BYTES if isinstance(member, Frame) else PICTURE_BYTES)


def _format_of(member: Member) -> Any:
    name = member.location.plain_name.lower()
    return next((format for suffix, format in _FORMATS.items() if re.search(suffix, name)), dicom)


def _stream(member: Member) -> IO[bytes]:
    """Only the header of a file on disk is read. A packed file has to be unpacked whole."""
    if isinstance(member.content, Span):
        return io.BufferedReader(SpanFile(member.content), 2**16)
    return io.BytesIO(member.peek(VOLUME_BYTES))


@contextmanager
def _explained(member: Member) -> Iterator[None]:
    try:
        yield
    except (EyesetsError, MemoryError):
        raise
    except UnreadableError as error:
        raise error.at(member) from error
    except Exception as error:
        # The libraries raise many types of error, whose texts may quote a patient's details.
        raise refusal("cut-off", member, "is cut off or damaged.", AGAIN) from error


def _whole_numbers(values: NDArray[Any], name: object) -> NDArray[Any]:
    if values.dtype in (np.uint8, np.uint16):
        return values
    if values.dtype.kind in "biuf" and 0 <= values.min() <= values.max() < 2**16:
        whole = values.astype(np.uint16 if values.itemsize > 1 else np.uint8)
        if np.array_equal(whole, values):
            return whole
    cause = "holds values that are not whole numbers from 0 to 65535."
    raise refusal("pixel-type", name, cause, "Scale them, and save it as greys of 8 or 16 bits.")
