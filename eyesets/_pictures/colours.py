"""Reads masks from a picture that has a colour for each structure, such as red for arteries."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from eyesets._errors import refusal
from eyesets._pictures.greys import read_rgba
from eyesets._pictures.masks import MaskFile, MaskSet, band_of, check_size
from eyesets._pictures.scaling import corners
from eyesets._sources.member import Member
from eyesets._text import listing, quoted
from eyesets._types import Size

_COLOUR = re.compile(r"#[0-9a-f]{6}", re.IGNORECASE)
_BLACK, _TRANSPARENT = 0, 2**24
Colours = NDArray[np.uint32]
"""Each pixel's colour as the number 0xRRGGBB."""


@dataclass(eq=False)
class ColourMasks(MaskSet):
    """Pictures in which the mask is every pixel that has exactly one of the `values`."""

    _held: dict[Member, set[int]] = field(default_factory=dict, kw_only=True)

    def read(self, member: Member, size: Size | None, foreground: int | None = None) -> MaskFile:
        return self.pick(read_colours(member, size), member)

    def pick(self, colours: Colours, member: Member) -> MaskFile:
        if odd := [str(value) for value in self.values if not _COLOUR.fullmatch(str(value))]:
            raise refusal(
                "mask-values",
                member,
                f"is a picture, but the `values` of the {self.title} mask have {quoted(odd[0])}.",
                'For a picture, give either whole numbers or colours such as "#ff0000".',
            )
        found = {colour: colours == colour for colour in map(_number, self.values)}
        self._held[member] = {colour for colour, pixels in found.items() if pixels.any()}
        return MaskFile([band_of(np.logical_or.reduce([*found.values()]))])

    def doubts(self) -> Iterator[str]:
        seen = set[int]().union(*self._held.values())
        if lacking := [str(v) for v in self.values if self._held and _number(v) not in seen]:
            yield f"No file of the {self.title} mask has the colour {listing(lacking)}."


def _number(colour: object) -> int:
    return int(str(colour)[1:], 16)


def read_colours(member: Member, size: Size | None) -> Colours:
    rgba = read_rgba(member)
    if size:
        check_size(rgba[..., 0], size, member)
    colours: Colours = rgba.view(">u4")[..., 0] >> 8
    # What lies under a transparent pixel does not show, unless all pixels are transparent.
    if (is_clear := rgba[..., 3] == 0).any() and not is_clear.all():
        colours[is_clear] = _TRANSPARENT
    return colours


def drawn_colours(colours: Colours, is_named: NDArray[np.bool_]) -> Counter[str]:
    """Count the pixels of each colour, but not the background and not those that are named.

    The background is transparent, or has the commonest colour of the corners that are not named.
    """
    free = {c for c, named in zip(corners(colours), corners(is_named), strict=True) if not named}
    background = max(sorted(free), key=lambda c: np.count_nonzero(colours == c), default=_BLACK)
    rest = colours[~is_named & (colours != background) & (colours != _TRANSPARENT)]
    found = zip(*np.unique(rest, return_counts=True), strict=True)
    return Counter({f"#{colour:06x}": int(count) for colour, count in found})


def unnamed_colours(colours: Colours, files: Sequence[MaskFile], member: Member) -> Counter[str]:
    """Count the drawn pixels that are in none of the file's masks. Refuse the file if most are."""
    is_named = np.zeros(colours.shape, bool)
    for band in (band for file in files for band in file.masks if band):
        is_named[band.top : band.top + len(band.pixels)] |= band.pixels > 0
    unnamed = drawn_colours(colours, is_named)
    if (count := unnamed.total()) > (named := np.count_nonzero(is_named)):
        raise refusal(
            "mask-colours",
            member,
            f"has {count + named:,} drawn pixels, and {count:,} of them have a colour that "
            f"no mask names: {commonest(unnamed)}.",
            "Add each such colour to the `values` of a mask, or give it a mask of its own. If the "
            "file was smoothed or compressed, replace it with the original.",
        )
    return unnamed


def commonest(counts: Counter[str]) -> str:
    return listing((f"{name} ({count:,})" for name, count in counts.most_common()), 5)
