"""From upstream's grey levels to masks in which 255 is the foreground."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eyesets._errors import EyesetsError, UsageError
from eyesets._pictures.png import Band
from eyesets._schema.columns import Pixels, drawn_rows, target


@dataclass(frozen=True)
class MaskFormat:
    """What the greys of a mask file mean."""

    columns: tuple[str, ...]
    """The masks that it holds, outermost first. Each includes the next."""
    greys: tuple[int, ...] = (255, 0)
    """Of the background, and then of what each mask adds. Black on white may also be inverted."""

    def __post_init__(self) -> None:
        if isinstance(self.columns, str) or len(set(self.greys)) != len(self.columns) + 1:
            raise UsageError(
                f"The mask format of {self.columns} needs a tuple of columns, and a grey for the "
                "background and for each of them."
            )


@dataclass(frozen=True)
class MaskFile:
    masks: list[Band | None]
    """None where there is no foreground."""
    inverted: bool | None = None
    """For black and white, whether the background was black already."""


def corners(pixels: NDArray[np.generic]) -> list[int]:
    return [int(pixels[y, x]) for y in (0, -1) for x in (0, -1)]


def as_mask(foreground: NDArray[np.bool_]) -> Pixels:
    return np.negative(foreground.view(np.uint8))


def split_levels(greys: Pixels, format: MaskFormat, name: object) -> MaskFile:
    return _binary(greys, name) if format.greys == (255, 0) else _nested(greys, format, name)


def _binary(greys: Pixels, name: object) -> MaskFile:
    # A lesion can fill most of the frame, so the corners tell the background and no vote does.
    inverted = bool(greys[0, 0] == 0)
    rows = drawn_rows(greys, 0 if inverted else 255)
    band = greys[rows] if inverted else np.invert(greys[rows], order="C")
    # Read as signed, 255 is -1: two quick passes prove that nothing else is there.
    if band.size and (band.view(np.int8).min() < -1 or band.view(np.int8).max() > 0):
        raise _stray_values(greys, (0, 255), name)
    if len(set(corners(greys))) > 1:
        raise EyesetsError(
            f"{name} has both black and white corners, so its background cannot be told. Replace "
            "it with the original."
        )
    return MaskFile([Band(band, rows.start, len(greys)) if band.size else None], inverted)


def _nested(greys: Pixels, format: MaskFormat, name: object) -> MaskFile:
    background, *drawn = format.greys
    rows = drawn_rows(greys, background)
    levels = [greys[rows] == grey for grey in drawn]
    areas = [np.count_nonzero(level) for level in levels]
    if sum(areas) != np.count_nonzero(greys[rows] != background):
        raise _stray_values(greys, format.greys, name)
    skipped = [grey for n, grey in enumerate(drawn) if not areas[n] and any(areas[n:])]
    if set(corners(greys)) != {background} or skipped:
        found = f"no pixel of {skipped[0]}" if skipped else "corners that are not background"
        names = ("background", *map(target, format.columns))
        legend = ", ".join(f"{g} for the {n}" for g, n in zip(format.greys, names, strict=True))
        raise EyesetsError(
            f"{name} has {found}; such a mask has {legend}. It may be inverted or thresholded: "
            "replace it with the original."
        )
    insides = (np.logical_or.reduce(levels[number:]) for number in range(len(levels)))
    bands = (Band(as_mask(inside), rows.start, len(greys)) for inside in insides)
    return MaskFile([band if area else None for band, area in zip(bands, areas, strict=True)])


def _stray_values(greys: Pixels, allowed: tuple[int, ...], name: object) -> EyesetsError:
    strays = sorted(set(np.unique(greys).tolist()) - set(allowed))
    if len(strays) > 2:
        guess = "It may have been resized or compressed."
    elif strays[-1] < 10:
        guess = "It looks as if it was saved as class numbers."
    else:
        guess = "It may be inverted, or belong to another dataset."
    others = f" and {len(strays) - 1} more" if len(strays) > 1 else ""
    *first, last = map(str, sorted(allowed))
    return EyesetsError(
        f"{name} holds the value {strays[0]}{others}; such a mask holds only {', '.join(first)} "
        f"and {last}. {guess} Replace it with the original."
    )


def shared_area(first: Pixels, second: Pixels) -> int:
    return int(np.count_nonzero(first & second))


def dice(first: Pixels | None, second: Pixels | None) -> float:
    """None is an empty mask. At least one of the two has foreground."""
    if first is None or second is None:
        return 0.0
    return 2 * shared_area(first, second) / int(np.count_nonzero(first) + np.count_nonzero(second))
