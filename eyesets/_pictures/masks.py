"""From upstream's grey levels to masks in which 255 is the foreground."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eyesets._errors import EyesetsError
from eyesets._schema.columns import Pixels

_RIM = 128


@dataclass(frozen=True)
class MaskFile:
    masks: list[Pixels | None]
    """None where there is no foreground."""
    inverted: bool = False
    """The background was black already, unlike upstream's."""


def corners(pixels: NDArray[np.generic]) -> list[int]:
    return [int(pixels[y, x]) for y in (0, -1) for x in (0, -1)]


def as_mask(foreground: NDArray[np.bool_]) -> Pixels:
    return np.negative(foreground.view(np.uint8))


def split_levels(greys: Pixels, count: int, name: object) -> MaskFile:
    """One mask from black and white, or two nested ones from 0 (inner), 128 and 255."""
    return _binary(greys, name) if count == 1 else _nested(greys, name)


def _binary(greys: Pixels, name: object) -> MaskFile:
    # A lesion can fill most of the frame, so the corners tell the background and no vote does.
    inverted = greys[0, 0] == 0
    pixels = np.ascontiguousarray(greys) if inverted else np.invert(greys, order="C")
    # Read as signed, 255 is -1: two quick passes prove that nothing else is there.
    lowest, highest = pixels.view(np.int8).min(), pixels.view(np.int8).max()
    if lowest < -1 or highest > 0:
        raise _stray_values(greys, (0, 255), name)
    if any(corners(pixels)):
        raise EyesetsError(
            f"{name} has both black and white corners, so its background cannot be told. Replace "
            "it with the original."
        )
    return MaskFile([pixels if lowest else None], bool(inverted))


def _nested(greys: Pixels, name: object) -> MaskFile:
    inner, outer = greys == 0, greys != 255
    inner_area, outer_area = np.count_nonzero(inner), np.count_nonzero(outer)
    if outer_area - inner_area != np.count_nonzero(greys == _RIM):
        raise _stray_values(greys, (0, _RIM, 255), name)
    if any(corners(outer)) or 0 < inner_area == outer_area:
        found = "corners that are not white" if any(corners(outer)) else f"no pixel of {_RIM}"
        raise EyesetsError(
            f"{name} has {found}; such a mask is 0 in the cup, {_RIM} on the rim and 255 "
            "elsewhere. It may be inverted or thresholded: replace it with the original."
        )
    return MaskFile(
        [as_mask(outer) if outer_area else None, as_mask(inner) if inner_area else None]
    )


def _stray_values(greys: Pixels, allowed: tuple[int, ...], name: object) -> EyesetsError:
    strays = sorted(set(np.unique(greys).tolist()) - set(allowed))
    guess = {
        (_RIM,): "This looks like a REFUGE or GAMMA mask.",
        (1,): "It looks as if it was saved as class numbers.",
    }.get(tuple(strays), "It may have been resized or compressed.")
    others = f" and {len(strays) - 1} more" if len(strays) > 1 else ""
    return EyesetsError(
        f"{name} holds the value {strays[0]}{others}; such a mask holds only "
        f"{', '.join(map(str, allowed[:-1]))} and 255. {guess} Replace it with the original."
    )


def shared_area(first: Pixels, second: Pixels) -> int:
    return int(np.count_nonzero(first & second))


def dice(first: Pixels | None, second: Pixels | None) -> float:
    """None is an empty mask. At least one of the two has foreground."""
    if first is None or second is None:
        return 0.0
    return 2 * shared_area(first, second) / int(np.count_nonzero(first) + np.count_nonzero(second))
