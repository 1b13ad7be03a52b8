"""A user's mask files, whose greys no release has laid down. The corners give the background."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from eyesets._errors import EyesetsError
from eyesets._pictures.greys import check_size, read_greys
from eyesets._pictures.masks import as_mask, corners
from eyesets._pictures.scaling import box_area
from eyesets._schema.columns import MASK_FOREGROUND, Pixels, Size
from eyesets._sources.member import Member
from eyesets._text import counted, listing

_DISC_AND_CUP = "disc_cup"
_THREE_LEVELS = ((0, 1, 2), (0, 128, 255), (0, 127, 255))
_MOST_CONSULTED = 50
_REMEDY = f"give the structure's value in a column `{MASK_FOREGROUND}` of the sheet"


def columns_of_target(target: str) -> tuple[str, ...]:
    return ("disc_mask", "cup_mask") if target == _DISC_AND_CUP else (f"{target}_mask",)


@dataclass
class MaskReader:
    files: Mapping[str, Sequence[Member]]
    """By target."""
    _is_dark: dict[tuple[str, Member], bool] = field(default_factory=dict)
    """For each two-level mask, whether its corners show the darker level as the background."""
    _blank_is_dark: dict[tuple[str, Member], bool] = field(default_factory=dict)
    _usual: dict[str, bool | None] = field(default_factory=dict)

    def read(
        self, target: str, member: Member, size: Size, foreground: int | None
    ) -> dict[str, Pixels | None]:
        """`foreground` is the structure's value, if the sheet gives it."""
        greys, columns = read_greys(member, by_index=True), columns_of_target(target)
        levels = _levels(greys)
        if foreground is not None and len(columns) == 1:
            check_size(greys, size, member)
            if len(set(levels) - {foreground}) > 1:
                raise EyesetsError(
                    f"{member} holds the values {listing(map(str, levels), 4)}, but its row gives "
                    f"{foreground} as the {MASK_FOREGROUND}. Correct either."
                )
            return {columns[0]: as_mask(greys == foreground)}
        if len(levels) == 1 and levels[0] in (0, 1, 255):
            self._blank_is_dark[target, member] = levels[0] == 0
            return dict.fromkeys(columns)
        check_size(greys, size, member)
        if target == _DISC_AND_CUP:
            return dict(zip(columns, _disc_and_cup(greys, levels, member), strict=True))
        if len(levels) != 2:
            remedy = "If it was smoothed or compressed, replace it with the original."
            if len(levels) == 3:
                remedy = f"For disc and cup in one file, call the folder {_DISC_AND_CUP}_masks."
            raise EyesetsError(
                f"{member} holds the values {listing(map(str, levels), 4)}, but a mask has two. "
                + remedy
            )
        is_dark = _has_dark_corners(greys, levels)
        if is_dark is None:
            is_dark = self._usual_background(target, member)
        else:
            self._is_dark[target, member] = is_dark
        return {columns[0]: as_mask(greys == levels[is_dark])}

    def mixed_backgrounds(self) -> Iterator[str]:
        """A mask that covers all four corners would read as the inverse of itself."""
        for target in self.files:
            dark, light = (self._with(self._is_dark, target, value) for value in (True, False))
            if dark and light:
                odd, usual = sorted((dark, light), key=len)
                yield (
                    f"The corners of {listing(odd, 4)} are {'dark' if odd is dark else 'light'}, "
                    f"unlike those of {counted(len(usual), f'other {target} mask')}. Save them all "
                    f"with the same background, or {_REMEDY}."
                )

    def odd_blanks(self) -> Iterator[str]:
        for target in self.files:
            for is_dark in (True, False):
                blanks = self._with(self._blank_is_dark, target, not is_dark)
                if blanks and self._with(self._is_dark, target, is_dark):
                    yield (
                        f"These are all of the colour in which other {target} masks draw, and "
                        f"count as blank: {listing(blanks)}."
                    )

    def _with(self, seen: Mapping[tuple[str, Member], bool], target: str, value: bool) -> list[str]:
        return [str(member) for member in self.files[target] if seen.get((target, member)) is value]

    def _usual_background(self, target: str, member: Member) -> bool:
        """For a mask that reaches a corner, the first one that does not decides."""
        if target not in self._usual:
            verdicts = map(_verdict, self.files[target][:_MOST_CONSULTED])
            self._usual[target] = next((v for v in verdicts if v is not None), None)
        if (usual := self._usual[target]) is None:
            raise EyesetsError(
                f"{member} has corners of both its values, and no other {target} mask shows which "
                f"is the background. Leave it out, or {_REMEDY}."
            )
        return usual


def _levels(greys: Pixels) -> list[int]:
    low, high = int(greys.min()), int(greys.max())
    is_two = np.count_nonzero(greys == low) + np.count_nonzero(greys == high) >= greys.size
    return sorted({low, high}) if is_two else np.flatnonzero(np.bincount(greys.ravel())).tolist()


def _has_dark_corners(greys: Pixels, levels: list[int]) -> bool | None:
    found = set(corners(greys))
    return found == {levels[0]} if len(found) == 1 and len(levels) == 2 else None


def _verdict(member: Member) -> bool | None:
    with suppress(EyesetsError):
        greys = read_greys(member, by_index=True)
        return _has_dark_corners(greys, _levels(greys))
    return None


def _disc_and_cup(greys: Pixels, levels: list[int], member: Member) -> tuple[Pixels, Pixels | None]:
    scale = next((scale for scale in _THREE_LEVELS if set(levels) <= set(scale)), None)
    background, *others = set(corners(greys))
    drawn = [level for level in levels if level != background]
    if scale is None or others or (len(drawn) < 2 and drawn != [scale[1]]):
        found = (
            "corners that differ"
            if scale and others
            else f"the values {listing(map(str, levels), 4)}"
        )
        raise EyesetsError(
            f"{member} has {found}, but disc and cup need a background, a rim and a cup, as 0, 128 "
            "and 255 or as 0, 1 and 2. It may be smoothed or thresholded: replace it with the "
            "original."
        )
    disc = as_mask(greys != background)
    if len(drawn) == 1:
        return disc, None
    # Tools disagree on which level is the cup, but it always lies within the rim.
    parts = sorted((as_mask(greys == level) for level in drawn), key=box_area)
    if box_area(parts[0]) == box_area(parts[1]):
        raise EyesetsError(
            f"{member} has two levels of which neither lies in the other. Replace it."
        )
    return disc, parts[0]
