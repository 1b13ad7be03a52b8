"""Reads and checks the B-scans of one volume, or a single B-scan. No bit of them is lost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import mode
from typing import NamedTuple

import xxhash

from eyesets._errors import EyesetsError, Problem, refusal
from eyesets._pictures.decode import open_picture
from eyesets._pictures.depth import deep_greys, encode_greys
from eyesets._pictures.files import (
    ScanSizes,
    copies_differ,
    drawn_among_pictures,
    is_blank,
    is_flat,
    read_photograph,
)
from eyesets._pictures.jpeg import JPEG_START
from eyesets._pictures.png import PNG_START
from eyesets._pictures.strip import strip_jpeg
from eyesets._sources.member import Member
from eyesets._types import Size
from eyesets._volumes.frames import Frame
from eyesets._volumes.order import AGAIN

_USUAL_DEPTH = 12


class Scan(NamedTuple):
    data: bytes
    """The JPEG or PNG to store."""
    size: Size
    bits: int = 8
    highest: int = 0
    """The highest value, if the B-scan has more than 8 bits."""


@dataclass
class ScanReader:
    bit_depth: int | None
    """The depth that the user states for files with room for more than 8 bits."""
    strips_metadata: bool
    are_published: bool
    """Whether they are a release's JPEGs, which are right as they are."""
    may_be_a_mask: bool = False
    problems: list[Problem] = field(default_factory=list)
    _sizes: ScanSizes = field(default_factory=ScanSizes)

    def read(self, files: Sequence[Sequence[Member]]) -> list[Scan]:
        """Return a B-scan for each list of copies, unless something is added to `problems`."""
        scans: dict[Member, Scan] = {}
        for kept, *copies in files:
            try:
                scans[kept] = self._scan(kept)
                for copy in copies:
                    if self._scan(copy) != scans[kept]:
                        raise copies_differ(kept, copy)
            except EyesetsError as error:
                self.problems += error.problems
        if scans:
            self.problems += _odd_ones(scans)
            self.problems += () if self.are_published else _repeated(scans)
            self._check_depth(scans)
        return list(scans.values())

    def _scan(self, member: Member) -> Scan:
        if isinstance(member, Frame):
            greys, bits = member.greys(), member.file.header.bits
        else:
            is_jpeg = (data := member.read()).startswith(JPEG_START) or self.are_published
            if is_jpeg or (deep := deep_greys(data, member)) is None:
                return self._picture(data, member)
            greys, bits = deep, 16
        bits = min(bits, self.bit_depth or bits)
        highest = int(greys.max()) if greys.itemsize > 1 else 0
        if highest >= 2**bits:
            cause = f"holds the value {highest}, which needs more than {bits} bits."
            raise refusal("bit-depth", member, cause, "Correct `bit_depth`, or remove it.")
        return Scan(encode_greys(greys, bits), greys.shape[::-1], bits, highest)

    def _picture(self, data: bytes, member: Member) -> Scan:
        if self.are_published or (data.startswith(JPEG_START) and not self.may_be_a_mask):
            size = self._sizes.of(data, member)
            return Scan(strip_jpeg(data) if self.strips_metadata else data, size)
        strip = self.strips_metadata or not data.startswith((JPEG_START, PNG_START))
        picture = read_photograph(data, member, strip=strip, may_be_a_mask=self.may_be_a_mask)
        # A B-scan whose contrast was changed may have as few greys as a label map.
        if picture.looks_drawn and (picture.jpeg_header or is_flat(open_picture(data, "L"))):
            raise drawn_among_pictures(member, "B-scan")
        return Scan(picture.data, picture.size)

    def _check_depth(self, scans: dict[Member, Scan]) -> None:
        """Few files say how many of their 16 bits are in use, and unused ones make a batch dark."""
        member = max(scans, key=lambda member: scans[member].highest)
        bits, used = scans[member].bits, scans[member].highest.bit_length()
        if self.bit_depth or bits <= _USUAL_DEPTH or not 0 < used <= _USUAL_DEPTH:
            return
        likely = _USUAL_DEPTH if used > 8 else 8
        cause = f"has no value above {2**likely - 1}, so as {bits} bits it would be nearly black."
        remedy = (
            f"Write bit_depth = {likely} at the top of dataset.toml. If the scans really are that "
            f"dark, write bit_depth = {bits}."
        )
        self.problems.append(Problem("bit-depth", str(member), cause, remedy))


def _odd_ones(scans: dict[Member, Scan]) -> Iterator[Problem]:
    def in_words(scan: Scan) -> str:
        return f"{scan.size[0]}x{scan.size[1]}" + f" with {scan.bits} bits" * (scan.bits > 8)

    usual = mode(map(in_words, scans.values()))
    for member, scan in scans.items():
        if in_words(scan) != usual:
            cause = f"is {in_words(scan)}, but the other B-scans are {usual}."
            remedy = "Replace it with the original, or leave it out if it is no B-scan."
            yield Problem("scan-size", str(member), cause, remedy)


def _repeated(scans: dict[Member, Scan]) -> Iterator[Problem]:
    """Speckle makes any two real B-scans differ, unless they are blank."""
    first: dict[int, int] = {}
    for slice, (member, scan) in enumerate(scans.items()):
        earlier = first.setdefault(xxhash.xxh3_128_intdigest(scan.data), slice)
        if earlier != slice and not is_blank(open_picture(scan.data, "L")):
            cause = f"repeats a B-scan: the slices {earlier} and {slice} are identical."
            yield Problem("scan-repeated", str(member), cause, AGAIN)
            return
