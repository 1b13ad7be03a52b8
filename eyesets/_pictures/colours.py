"""Reads masks from a picture that has a colour for each structure, such as red for arteries."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eyesets._errors import refusal
from eyesets._pictures.greys import read_rgba
from eyesets._pictures.masks import ChosenMasks, MaskFile, MaskSet, band_of, check_size
from eyesets._pictures.scaling import corners
from eyesets._sources.member import Member
from eyesets._text import listing, quoted
from eyesets._types import Size

_COLOUR = re.compile(r"#[0-9a-f]{6}", re.IGNORECASE)
_BLACK, _TRANSPARENT = 0, 2**24
_MOST_LISTED = 12
_NEAR = 80
"""The most by which a channel differs between two programs' versions of red, green or blue."""
Colours = NDArray[np.uint32]
"""Each pixel's colour as the number 0xRRGGBB."""


@dataclass(eq=False)
class ColourMasks(ChosenMasks):
    """Pictures in which the mask is every pixel that has exactly one of the colours in `values`."""

    def read(self, member: Member, size: Size | None, foreground: int | None = None) -> MaskFile:
        return self.pick(read_colours(member, size), member)

    def pick(self, colours: Colours, member: Member) -> MaskFile:
        if odd := [str(value) for value in self.values if not is_colour(value)]:
            raise refusal(
                "mask-values",
                member,
                f"is a picture, but the `values` of the {self.title} mask have {quoted(odd[0])}.",
                'For a picture, give either whole numbers or colours such as "#ff0000".',
            )
        found = {str(value).lower(): colours == colour_number(value) for value in self.values}
        held = {colour for colour, pixels in found.items() if pixels.any()}
        # Only a file without the mask is searched for other colours, which an error then lists.
        others = () if held else np.unique(colours[colours != colours[0, 0]])[-_MOST_LISTED:]
        self.held[member] = sorted(held | {*map(colour_name, (colours[0, 0], *others))})
        inside = np.logical_or.reduce([*found.values()])
        # Three corners are enough, since another structure may touch the fourth.
        if sum(corners(inside)) > 2 and not self.is_region:
            raise refusal(
                "mask-background",
                member,
                f"has a colour of the {self.title} mask in its corners, so that mask would be the "
                "file's background.",
                "Give the file a background that no mask names, or correct `values`. If the mask "
                "is the field of view, declare it as the `region`.",
            )
        return MaskFile([band_of(inside)])


def is_colour(value: object) -> bool:
    return _COLOUR.fullmatch(str(value)) is not None


def colour_number(colour: object) -> int:
    return int(str(colour)[1:], 16)


def colour_name(colour: int) -> str:
    return "transparent" if colour == _TRANSPARENT else f"#{colour:06x}"


def _is_near(colour: str, other: object) -> bool:
    channels = zip(colour_number(colour).to_bytes(3), colour_number(other).to_bytes(3), strict=True)
    return all(abs(a - b) <= _NEAR for a, b in channels)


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
    return Counter({colour_name(colour): int(count) for colour, count in found})


def flat_colours(colours: Colours) -> set[str]:
    """Return the colours that fill a square of 2x2 pixels somewhere, which a blend seldom does."""
    first = colours[:-1, :-1]
    is_flat = (first == colours[1:, :-1]) & (first == colours[:-1, 1:]) & (first == colours[1:, 1:])
    return set(map(colour_name, np.unique(first[is_flat])))


def unnamed_colours(
    colours: Colours, files: Mapping[MaskSet, MaskFile], member: Member
) -> Counter[str]:
    """Count the drawn pixels that are in none of the file's masks.

    Refuse the file if most are, or if a structure seems to be drawn in another shade of its colour.
    """
    is_named = np.zeros(colours.shape, bool)
    for band in (band for file in files.values() for band in file.masks if band):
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
    for masks in (masks for masks in files if unnamed and isinstance(masks, ColourMasks)):
        for value in masks.values:
            exact = np.count_nonzero(colours == colour_number(value))
            near = {c for c, count in unnamed.items() if count > exact and _is_near(c, value)}
            if near and (shades := near & flat_colours(colours)):
                shade = max(sorted(shades), key=unnamed.__getitem__)
                raise refusal(
                    "near-value",
                    member,
                    f"has {unnamed[shade]:,} pixels of {shade}, which no mask names. That colour "
                    f"is close to {value} of the {masks.title} mask.",
                    "Add it to that mask's `values`. If it marks another structure, give it a "
                    "mask of its own.",
                )
    return unnamed


def commonest(counts: Counter[str], most: int = 5) -> str:
    return listing((f"{name} ({count:,})" for name, count in counts.most_common()), most)
