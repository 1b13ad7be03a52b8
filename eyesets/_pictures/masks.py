"""Reads mask files into masks whose foreground is 255, for both building and scoring."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eyesets._errors import EyesetsError, Problem, option, refusal
from eyesets._pictures.greys import ONE_FOR_EACH, Drawing, levels_of, mapped, read_drawing, spread
from eyesets._pictures.png import Band
from eyesets._pictures.scaling import as_mask, bounds, box_area, corners, drawn_rows, evenly_spaced
from eyesets._sources.member import Member
from eyesets._text import listing, with_and
from eyesets._types import MaskPixels, Pixels, Size

LEGEND = "dataset.json"
"""The file in which nnU-Net explains its class numbers."""
MASK_FOREGROUND = "mask_foreground"
"""A column of a user's sheet that gives the structure's pixel value in a case's masks."""

_MOST_CONSULTED = 25
"""The number of predicted masks that are sampled to learn how all of them were saved."""
FEW_CLASSES = 32
"""A value below this is probably a class number, and a higher value is probably a grey."""
_ORIGINAL = "Replace it with the original."


@dataclass(frozen=True)
class MaskFile:
    """The masks that one file holds."""

    masks: list[Band | None]
    """One mask for each column of the `MaskSet`, or None for a mask without foreground."""
    is_dark: bool | None = None
    """Whether the corners show a dark background, or None if the corners did not decide."""
    is_blank: bool = False
    borrowed: bool | None = None
    """If another file had to show the background, whether that is dark."""


@dataclass(frozen=True)
class _Habits:
    """How the predicted masks of one set were saved, judged from a sample of the files."""

    is_dark: bool | None
    """Whether most backgrounds are dark, or None for a tie. One mask may cover its own corners."""
    is_coloured: bool
    is_soft: bool
    """Whether any file has greys between the levels, from interpolation or as probabilities."""
    are_maps: bool
    """Whether more files hold probabilities than hold just two values."""


@dataclass(eq=False)
class MaskSet:
    """Mask files that fill the same columns and are saved in the same way."""

    columns: tuple[str, ...]
    """The masks that each file holds, outermost first, such as the disc and then the cup."""
    greys: tuple[int, ...] | None = None
    """The declared greys, as in `MaskFormat.greys`. If None, the corners show the background."""
    advice: str = field(default="", compare=False)
    """A second remedy for errors about an unclear background. It starts with ", or"."""
    members: list[Member] = field(default_factory=list, compare=False)
    is_smoothed: bool = field(default=False, kw_only=True)
    """Whether other greys are allowed. Each then counts as the nearest declared grey."""
    is_white: bool = field(default=False, kw_only=True)
    """Whether grey predictions show the structure in white, whatever their corners are."""
    values: tuple[int | str, ...] = field(default=(), kw_only=True)
    """The numbers, colours or labels that make up the mask, as in `MaskFormat.values`."""
    held: dict[Member, list[Any]] = field(default_factory=dict, kw_only=True, compare=False)
    """If the mask is chosen by its values, the numbers or colours that were found in each file."""

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets only its own cases, so it is told what it would ask of the other files."""
        may_ask = type(self) is MaskSet and len(self.columns) == 1
        answer = {"first_background": self.first_background} if may_ask else {}
        return vars(self) | answer | {"members": [], "held": {}}

    @property
    def title(self) -> str:
        return self.columns[0].removesuffix("_mask")

    def read(self, member: Member, size: Size | None, foreground: int | None = None) -> MaskFile:
        """Read a ground-truth mask, and refuse it if the meaning of any pixel is unclear.

        `size` is the photograph's size. `foreground` is the structure's value, if a sheet gives it.
        """
        drawing = read_drawing(member)
        greys, is_binary = drawing.greys, len(self.columns) == 1
        # A blank mask may have any size, since some releases use one blank file for all cameras.
        if size and greys.shape != size[::-1] and (np.ptp(greys) or foreground is not None):
            check_size(greys, size, member)
        if foreground is not None and is_binary:
            return _by_value(drawing, foreground, member)
        if self.greys and not drawing.is_clear:
            if drawing.is_coloured and not np.ptp(greys):
                cause = "is a coloured picture with only one colour, so it is not a mask."
                raise refusal("mask-colours", member, cause, _ORIGINAL)
            if self.is_smoothed and greys.max() > 127:
                greys = _nearest(greys, self.greys)
            if self.greys == (255, 0):
                return _black_and_white(greys, member)
            if not drawing.is_coloured:
                return _as_declared(greys, self.columns, self.greys, member)
        levels = levels_of(greys)
        if drawing.is_clear:
            return MaskFile([None] * len(self.columns))
        if levels in ([0], [1], [255]) or (len(levels) == 1 and drawing.indices is not None):
            is_dark = levels[0] < 128 and levels[0] != 1  # A file of only 1s is all class 1.
            return MaskFile([None] * len(self.columns), is_dark, is_blank=True)
        return self._two_valued(greys, levels, member) if is_binary else _nested(drawing, member)

    def problems(self) -> Iterable[Problem]:
        """Return the problems that only show when the files that were read are compared."""
        return ()

    def doubts(self) -> Iterable[str]:
        """Return the warnings about all the files that were read."""
        return ()

    def read_prediction(self, member: Member, foreground: str | None) -> MaskPixels:
        """Read a predicted mask, whose greys may be interpolated.

        `foreground` is "black" or "white" if the user has stated the structure's colour.
        """
        darkness, count = self.read_darkness(member, foreground), len(self.columns)
        declared = None if self._habits.is_coloured else self.greys
        # Each threshold lies halfway between two levels, so a grey counts as the nearest level.
        steps = pairwise(declared or spread(count + 1)[::-1].tolist())
        masks = [as_mask(darkness < (lighter + darker + 1) // 2) for lighter, darker in steps]
        if count == 2 and not declared and (inner := _inner_part(*masks)) is not None:
            masks[1] = inner
        return dict(zip(self.columns, masks, strict=True))

    def read_darkness(self, member: Member, foreground: str | None) -> Pixels:
        """Return a prediction's greys, inverted if necessary so that the structure is black."""
        drawing = read_drawing(member, lossy=True)
        if drawing.is_clear:
            return np.full_like(drawing.greys, 255)
        has_colours = drawing.is_coloured or drawing.indices is not None
        if has_colours and len(self.columns) == 1 and 2 < len(drawing.levels) < FEW_CLASSES:
            cause = f"has several colours, and nothing tells which of them mark the {self.title}."
            raise refusal("mask-colours", member, cause, ONE_FOR_EACH)
        declared = None if self._habits.is_coloured else self.greys
        if declared and 0 < drawing.greys.max() <= len(self.columns):
            raise refusal(
                "mask-values",
                member,
                "holds class numbers, but greys from 0 to 255 are expected.",
                f"Save it with such greys or, if nnU-Net wrote it, put nnU-Net's {LEGEND} beside "
                "it.",
            )
        if self.is_white and not self._habits.is_coloured:
            foreground = foreground or "white"
        greys = drawing.greys if declared else self._stretched(drawing, member)
        is_dark = foreground == "white" if foreground or declared else self._habits.is_dark
        if is_dark is None and np.ptp(greys):
            cause = (
                "and the masks beside it have corners that do not show which colour is the "
                "background."
            )
            raise refusal("mask-background", member, cause, f"Pass {option('foreground', ...)}.")
        return np.invert(greys) if is_dark or (is_dark is None and not greys.any()) else greys

    def _two_valued(self, greys: Pixels, levels: list[int], member: Member) -> MaskFile:
        if len(levels) != 2:
            remedy = "If it was smoothed or compressed, replace it with the original."
            if len(levels) == 3 and self.advice:
                remedy = (
                    "For disc and cup in one file, call the folder disc_cup_masks, or call the "
                    "table [masks.disc_cup] if dataset.toml names the files."
                )
            if self.advice:
                remedy += (
                    " To choose among its values, give `values` or `threshold` under "
                    f"[masks.{self.title}] in dataset.toml."
                )
            cause = f"holds {_values(levels)}, but a mask has two values."
            raise refusal("mask-values", member, cause, remedy)
        own = _has_dark_corners(greys, levels)
        if (is_dark := self.first_background if own is None else own) is None:
            cause = (
                f"has corners of different values, and no other {self.title} mask "
                "shows which value is the background."
            )
            raise refusal("mask-background", member, cause, f"Leave the file out{self.advice}.")
        is_ready = is_dark and levels == [0, 255]
        band = Band.of(greys) if is_ready else band_of(greys == levels[is_dark])
        return MaskFile([band], own, borrowed=is_dark if own is None else None)

    def _stretched(self, drawing: Drawing, member: Member) -> Pixels:
        """Return the greys, with class numbers or a few exact levels spread from 0 to 255."""
        greys, count = drawing.greys, len(self.columns)
        levels, indices = levels_of(greys), drawing.indices
        if count == 2 and indices is not None and indices.max() <= 2 and not any(corners(indices)):
            return spread(3)[2 - indices if self._habits.is_dark is False else indices]
        if len(levels) == count + 1 and not self._habits.is_soft:
            if count == 2 and set(corners(greys)) == {levels[1]}:  # Colours come in any order.
                levels.insert(0 if self._habits.is_dark else 2, levels.pop(1))
            return mapped(greys, dict(zip(levels, spread(count + 1).tolist(), strict=True)))
        if count == 2 and drawing.is_coloured and len(levels) == 2:
            raise _no_three_levels(member, "two colours")
        # Among probability maps, a file of 0 and 1 is a faint map and holds no class numbers.
        is_faint = count == 1 and self._habits.are_maps
        return spread(count + 1)[greys] if levels[-1] <= count and not is_faint else greys

    def _drawings(self, places: Iterable[int], *, lossy: bool) -> Iterator[Drawing]:
        for place in places:
            with suppress(EyesetsError):  # It is reported when its own case is read.
                yield read_drawing(self.members[place], lossy=lossy)

    @cached_property
    def first_background(self) -> bool | None:
        """Whether the background is dark in the first two-valued mask whose corners all agree.

        This decides for the masks whose structure covers a corner.
        """
        drawings = self._drawings(range(len(self.members)), lossy=False)
        found = (_has_dark_corners(d.greys, d.levels) for d in drawings if len(d.levels) == 2)
        return next((is_dark for is_dark in found if is_dark is not None), None)

    @cached_property
    def _habits(self) -> _Habits:
        votes, is_coloured, levels = Counter[bool | None](), False, list[int]()
        for drawing in self._drawings(
            evenly_spaced(len(self.members), _MOST_CONSULTED), lossy=True
        ):
            votes[_has_dark_corners(drawing.greys, drawing.levels)] += 1
            is_coloured |= drawing.is_coloured
            levels.append(len(drawing.levels))
        is_dark = None if votes[True] == votes[False] else votes[True] > votes[False]
        is_soft = any(count > len(self.columns) + 1 for count in levels)
        are_maps = sum(count > FEW_CLASSES for count in levels) > levels.count(2)
        return _Habits(is_dark, is_coloured, is_soft, are_maps)


@dataclass(eq=False)
class ChosenMasks(MaskSet):
    """Pictures in which the mask is every pixel that has one of the `values`."""

    is_region: bool = field(default=False, kw_only=True)

    def problems(self) -> Iterator[Problem]:
        if (found := self._lacking()) and found.code == "no-value":
            yield found

    def doubts(self) -> Iterator[str]:
        if (found := self._lacking()) and found.code == "unused-value":
            yield str(found)

    def _lacking(self) -> Problem | None:
        """Return a problem about the `values` that no file holds, unless all files are blank."""
        seen = set().union(*self.held.values())
        lacking = [str(v) for v in self.values if str(v).lower() not in map(str, seen)]
        drawn = [str(member) for member, held in self.held.items() if len(held) > 1]
        if not (lacking and drawn):
            return None
        cause = (
            f"is read for the {self.title} mask, but none of that mask's files holds the value "
            f"{listing(lacking)}."
        )
        if len(lacking) < len(self.values):
            return Problem("unused-value", min(drawn), cause, "Check its `values`.")
        cause += f" They hold {listing(map(str, sorted(seen)), 12)}."
        remedy = "Correct `values`, or remove the mask if no photograph has that structure."
        return Problem("no-value", min(drawn), cause, remedy)


def check_size(greys: NDArray[np.generic], size: Size, member: Member) -> None:
    height, width = greys.shape
    if (width, height) != size:
        cause = f"is {width}x{height}, but its picture is {size[0]}x{size[1]}."
        remedy = "Replace it with a mask of the picture's size."
        raise refusal("mask-size", member, cause, remedy)


def _nearest(greys: Pixels, levels: Sequence[int]) -> Pixels:
    nearest = {grey: min(levels, key=lambda n: abs(n - grey)) for grey in levels_of(greys)}
    return mapped(greys, nearest)


def _has_dark_corners(greys: Pixels, levels: Sequence[int]) -> bool | None:
    """Return whether the corners are dark, or None if they disagree or there is only one grey."""
    low, high = levels[0], levels[-1]
    are_dark = {corner <= (low + high) // 2 for corner in corners(greys)}
    return are_dark.pop() if len(are_dark) == 1 and low < high else None


def band_of(foreground: NDArray[np.bool_]) -> Band | None:
    band = Band.of(as_mask(foreground))
    return band if band.pixels.size else None


def _by_value(drawing: Drawing, foreground: int, member: Member) -> MaskFile:
    levels = levels_of(drawing.numbers)
    if drawing.is_coloured and drawing.indices is None and foreground not in (0, 255):
        cause = f"is coloured, so it has no value {foreground}."
        remedy = f"As its {MASK_FOREGROUND}, give 255 for the lighter colour or 0 for the darker."
        raise refusal("mask-colours", member, cause, remedy)
    if len(set(levels) - {foreground}) > 1:
        cause = f"holds {_values(levels)}, but its row gives {foreground} as the {MASK_FOREGROUND}."
        raise refusal("mask-values", member, cause, "Correct the row or the mask.")
    return MaskFile([band_of(drawing.numbers == foreground)])


def _black_and_white(greys: Pixels, member: Member) -> MaskFile:
    # The corners show the background. The commonest value does not, as a lesion can fill the frame.
    is_dark = bool(greys[0, 0] == 0)
    rows = drawn_rows(greys, 0 if is_dark else 255)
    band = greys[rows] if is_dark else np.invert(greys[rows], order="C")
    if band.size and not set(levels_of(band)) <= {0, 255}:
        raise _stray_values(greys, (0, 255), member)
    if len(set(corners(greys))) > 1:
        cause = "has both black and white corners, so its background is unclear."
        raise refusal("mask-background", member, cause, _ORIGINAL)
    return MaskFile([Band(band, rows.start, len(greys)) if band.size else None], is_dark)


def _as_declared(
    greys: Pixels, columns: tuple[str, ...], declared: tuple[int, ...], member: Member
) -> MaskFile:
    background, *drawn = declared
    rows = drawn_rows(greys, background)
    levels = [greys[rows] == grey for grey in drawn]
    areas = [np.count_nonzero(level) for level in levels]
    if sum(areas) != np.count_nonzero(greys[rows] != background):
        raise _stray_values(greys, declared, member)
    skipped = [grey for n, grey in enumerate(drawn) if not areas[n] and any(areas[n:])]
    if set(corners(greys)) != {background} or skipped:
        found = f"no pixel of {skipped[0]}" if skipped else "corners that are not background"
        names = ("background", *(name.removesuffix("_mask") for name in columns))
        legend = ", ".join(f"{g} for the {n}" for g, n in zip(declared, names, strict=True))
        remedy = "It may be inverted or thresholded: replace it with the original."
        raise refusal("mask-levels", member, f"has {found}; such a mask has {legend}.", remedy)
    insides = (np.logical_or.reduce(levels[number:]) for number in range(len(levels)))
    bands = (Band.of(as_mask(inside)) for inside in insides)
    placed = (Band(band.pixels, rows.start + band.top, len(greys)) for band in bands)
    return MaskFile([band if band.pixels.size else None for band in placed])


def _nested(drawing: Drawing, member: Member) -> MaskFile:
    """Read an outer and an inner mask, such as the disc and the cup, from three levels.

    A file with only the background and the middle level has no inner mask.
    """
    greys = drawing.numbers if drawing.numbers.max() <= 2 else drawing.greys
    levels, (background, *others) = levels_of(greys), set(corners(greys))
    drawn = [level for level in levels if level != background]
    if others:
        raise _no_three_levels(member, "corners that differ")
    outer = Band.of(as_mask(greys != background))
    if (background, *drawn) in ((0, 1), (2, 1), (0, 127), (0, 128), (255, 127), (255, 128)):
        return MaskFile([outer, None])
    if len(drawn) != 2:
        raise _no_three_levels(member, _values(levels))
    if (inner := _inner_part(outer.whole(), as_mask(greys == drawn[0]))) is None:
        cause = "has two regions, and neither lies in the other as a cup lies in its disc."
        raise refusal("mask-nesting", member, cause, _ORIGINAL)
    return MaskFile([outer, Band.of(inner)])


def _inner_part(whole: Pixels, part: Pixels) -> Pixels | None:
    """Return `part` or the rest of `whole`, whichever lies inside the other, or else None.

    Tools disagree on which level is the cup, but the cup always lies inside the rim.
    """
    inner, outer = sorted((part, whole ^ part), key=box_area)
    small, large = bounds(inner), bounds(outer)
    if small is None or large is None or box_area(inner) == box_area(outer):
        return None
    is_inside = all(large[n] < (small[n] + small[n + 2]) / 2 < large[n + 2] for n in (0, 1))
    return inner if is_inside else None


def _values(levels: list[int]) -> str:
    return f"the values {listing(map(str, levels), 4)}"


def _no_three_levels(member: Member, found: str) -> EyesetsError:
    return refusal(
        "mask-levels",
        member,
        f"has {found}, but two masks in one file need three colours, such as 0, 128 and 255, with "
        "the background in all corners.",
        "If the inner mask is absent, draw the outer in the grey 128. If it was smoothed or "
        "thresholded, replace it with the original.",
    )


def _stray_values(greys: Pixels, allowed: tuple[int, ...], member: Member) -> EyesetsError:
    strays = sorted(set(np.unique(greys).tolist()) - set(allowed))
    if len(strays) > 2:
        guess = "It may have been resized or compressed."
    elif strays[-1] < 10:
        guess = "It looks as if it was saved as class numbers."
    else:
        guess = "It may be inverted, or belong to another dataset."
    others = f" and {len(strays) - 1} more" if len(strays) > 1 else ""
    cause = (
        f"holds the value {strays[0]}{others}; such a mask holds only "
        f"{with_and(map(str, sorted(allowed)))}."
    )
    return refusal("mask-values", member, cause, f"{guess} {_ORIGINAL}")
