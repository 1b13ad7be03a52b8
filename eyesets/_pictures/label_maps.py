"""Reads masks from files whose pixel values a description, a builder or nnU-Net explains."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from eyesets._errors import Problem, refusal
from eyesets._pictures.colours import ColourMasks, read_colours
from eyesets._pictures.greys import Drawing, levels_of, read_values
from eyesets._pictures.masks import (
    FEW_CLASSES,
    MASK_FOREGROUND,
    ChosenMasks,
    MaskFile,
    MaskSet,
    band_of,
    check_size,
)
from eyesets._pictures.scaling import as_mask, corners
from eyesets._sources.member import Member
from eyesets._text import listing
from eyesets._types import MaskPixels, Pixels, Size

_CLEAR_DIFFERENCE = 64
"""JPEG noise stays below this difference between two channels, or between two colours."""
_MOST_FLAT_COLOURS = 12


def chosen_masks(
    column: str, values: Sequence[int | str], threshold: int | None, *, is_region: bool
) -> MaskSet:
    """Return the reader of a mask that `values` or a `threshold` chooses from its files."""
    if any(isinstance(value, str) for value in values):
        return ColourMasks((column,), values=tuple(values), is_region=is_region)
    return ValueMasks((column,), values=tuple(values), threshold=threshold, is_region=is_region)


@dataclass(eq=False)
class ValueMasks(ChosenMasks):
    """Label maps or vote maps, for which numbers are given as `values`, or a `threshold`."""

    threshold: int | None = None

    def read(self, member: Member, size: Size | None, foreground: int | None = None) -> MaskFile:
        drawing = read_values(member, as_greys=self.threshold is not None)
        return self.pick(drawing, member, size, foreground)

    def pick(
        self, drawing: Drawing, member: Member, size: Size | None, foreground: int | None
    ) -> MaskFile:
        numbers = drawing.greys
        if size:
            check_size(numbers, size, member)
        if self.threshold is None and drawing.is_coloured:
            cause = "is coloured and has no palette, so it has no class numbers."
            remedy = 'Give colours as its `values`, such as "#ff0000".'
            raise refusal("mask-colours", member, cause, remedy)
        self.held[member] = levels_of(numbers)
        if self.threshold is None:
            # A transparent pixel reads as 0, which may be one of the values.
            inside, is_shown = _is_among(numbers, self.values), _shown(drawing)
            return MaskFile([band_of(inside if is_shown is None else inside & is_shown)])
        inside = numbers >= self.threshold
        self._check_background(inside, member, foreground, self.threshold)
        _check_nothing_is_dropped(drawing, member, self.threshold)
        return MaskFile([band_of(inside)])

    def _check_background(
        self, inside: NDArray[np.bool_], member: Member, foreground: int | None, threshold: int
    ) -> None:
        is_stated_bright = foreground is not None and foreground >= threshold
        fills_the_frame = self.is_region and inside[len(inside) // 2, inside.shape[1] // 2]
        if foreground == 0:
            found = f"is black on white according to its `{MASK_FOREGROUND}` of 0"
        # Three corners are enough, since a black structure may touch the fourth.
        elif sum(corners(inside)) > 2 and not (is_stated_bright or fills_the_frame):
            found = "has bright corners"
        else:
            return
        raise refusal(
            "mask-background",
            member,
            f"{found}, so the `threshold` of {threshold} would select its background.",
            "Save it as white on black. If the structure is the bright part, write 255 in a column "
            f"`{MASK_FOREGROUND}` of the sheet.",
        )

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from self._below(self.threshold) if self.threshold else self._on_another_scale()
        yield from self._blank_maps()

    def _blank_maps(self) -> Iterator[Problem]:
        """Yield a problem for each black file among label maps in which 0 is not the background."""
        if 0 in self.values and not self.is_region and any(len(h) > 2 for h in self.held.values()):
            cause = f"holds only 0, so the {self.title} mask would fill the whole picture."
            remedy = "Fill it with the background's value, or remove it if it is not annotated."
            for member in (m for m in self.members if self.held.get(m) == [0]):
                yield Problem("mask-background", str(member), cause, remedy)

    def _below(self, threshold: int) -> Iterator[Problem]:
        """Yield a problem if the threshold would blank a drawing that is not a map of votes."""
        levels = {member: self.held[member] for member in self.members if member in self.held}
        highest = max(map(max, levels.values()), default=0)
        are_votes = highest >= threshold and any(len(held) > 2 for held in levels.values())
        for member, held in levels.items():
            is_odd = not are_votes or (len(held) == 2 and max(held) < FEW_CLASSES <= highest)
            if len(held) > 1 and max(held) < threshold and is_odd:
                cause = f"holds no grey above {max(held)}, so `threshold` would make it blank."
                remedy = "Lower the threshold, or leave it out if each mask has just two colours."
                yield Problem("below-threshold", str(member), cause, remedy)
                return

    def _on_another_scale(self) -> Iterator[Problem]:
        """Yield a problem if a file has greys where others have class numbers, or the reverse."""
        wanted = set(self.values)
        usual = {0}.union(*(held for held in self.held.values() if wanted.intersection(held)))
        odd = [
            member
            for member in self.members
            if (drawn := set(self.held.get(member, ())) - {0})
            and drawn.isdisjoint(usual)
            and (max(drawn) < FEW_CLASSES) != (max(usual) < FEW_CLASSES)
        ]
        if odd and wanted and not self._lacking():
            value, others = max(self.held[odd[0]]), listing(map(str, odd[1:]), 3)
            cause = f"holds the value {value}, which the usual files of [masks.{self.title}] lack."
            cause += f" So do {others}." * bool(others)
            remedy = "If it marks the structure, add it to `values`. If not, set those pixels to 0."
            yield Problem("other-scale", str(odd[0]), cause, remedy)


def _check_nothing_is_dropped(drawing: Drawing, member: Member, threshold: int) -> None:
    """Refuse a drawing whose ink is darker than the threshold, although it is not background."""
    if drawing.rgba is None:
        return
    brightest, opacity = int(drawing.greys.max()), np.asarray(drawing.rgba.getchannel("A"))
    if 2 * brightest < threshold and opacity.any() and not opacity.all():
        cause = "is partly dark and partly transparent, so `threshold` would make it blank."
        remedy = "Save it as white on black, or leave out `threshold` if it has two colours."
        raise refusal("below-threshold", member, cause, remedy)
    if not drawing.is_coloured:
        return
    dropped = _dropped_colours(drawing.rgba, drawing.greys, threshold)
    if dropped.size or 0 < brightest < threshold:
        raise refusal(
            "below-threshold",
            member,
            f"is drawn in a colour that counts as the grey {dropped.min(initial=brightest)}, so "
            f"the `threshold` of {threshold} would leave that colour out.",
            "Save it as white on black, or lower the threshold.",
        )


def _dropped_colours(rgba: Image.Image, greys: Pixels, threshold: int) -> Pixels:
    """Return the greys of the saturated pixels that are below the threshold and not background."""
    pixels = np.asarray(rgba)
    red, green, blue, _ = np.moveaxis(pixels, 2, 0)
    chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    dropped = (chroma >= _CLEAR_DIFFERENCE) & (greys > 0) & (greys < threshold)
    if dropped.any() and not rgba.getcolors(_MOST_FLAT_COLOURS):
        # Smoothing or compression leaves a darker fringe around a colour that is kept.
        kept = Image.fromarray(as_mask(greys >= threshold))
        dropped &= np.asarray(kept.filter(ImageFilter.BoxBlur(3))) == 0
    y, x = min(product((0, -1), repeat=2), key=lambda corner: int(greys[corner]))
    background = pixels[y, x, :3].astype(np.int16) * (greys[y, x] > 0)
    differs = np.abs(pixels[dropped][:, :3] - background).max(axis=1) >= _CLEAR_DIFFERENCE
    return np.asarray(greys[dropped][differs])


def read_label_map(member: Member, *, as_colours: bool) -> NDArray[Any]:
    """Return a predicted map's values, as the build reads the source's. Transparent is -1."""
    if as_colours:
        return read_colours(member, None)
    drawing = read_values(member, as_greys=False)
    if drawing.is_coloured:
        cause = "is read as a label map, but it is coloured and has no palette."
        remedy = "Save its values as greys. If it is no prediction, move it out of the folder."
        raise refusal("mask-colours", member, cause, remedy)
    is_shown = _shown(drawing)
    return drawing.greys if is_shown is None else np.where(is_shown, drawing.greys, np.int32(-1))


def split_classes(classes: NDArray[Any], regions: Mapping[str, Sequence[int]]) -> MaskPixels:
    """Return the masks in a map. `regions` lists the numbers that belong to each mask."""
    return {mask: as_mask(_is_among(classes, numbers)) for mask, numbers in regions.items()}


def _is_among(classes: NDArray[Any], numbers: Sequence[Any]) -> NDArray[np.bool_]:
    """For a few numbers, this is several times faster than `np.isin`."""
    return reduce(np.logical_or, (classes == n for n in numbers), np.zeros(classes.shape, bool))


def _shown(drawing: Drawing) -> NDArray[np.bool_] | None:
    """Return which pixels are not transparent, or None if all are alike in that."""
    if drawing.rgba is None:
        return None
    is_shown = np.asarray(drawing.rgba.getchannel("A")) > 0
    return is_shown if is_shown.any() and not is_shown.all() else None
