"""What a volume's file says about its B-scans, in the same terms for every format."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from eyesets._errors import UsageError
from eyesets._types import Size

AXES = ("width", "depth", "slice")
_MILLIMETRES = {"mm": 1, "cm": 10, "meter": 1000, "micron": 1e-3, "um": 1e-3, "µm": 1e-3}
LARGEST_PIXEL = 0.5
"""In mm. That is thicker than the retina, so a larger one is a placeholder or has a wrong unit."""


@dataclass(frozen=True)
class Stated:
    """What a description or a builder says about its volumes, because their files may not."""

    axes: Sequence[str] = ()
    """The meaning of each axis of a NIfTI file."""
    bit_depth: int | None = None
    """How many bits are in use, in a file that has room for more than 8."""
    first_slice: int = 0
    """The `{slice}` of the first B-scan in a file, by which its masks and rows are found."""
    keywords: Collection[str] = ()
    """The DICOM tags to read, besides the eye and the patient's details."""

    def __post_init__(self) -> None:
        if self.axes and sorted(self.axes) != sorted(AXES):
            raise UsageError(f"`axes` has to hold {AXES} in some order, not {self.axes!r}.")
        if self.bit_depth not in (None, *range(8, 17)):
            raise UsageError(f"`bit_depth` is a whole number from 8 to 16, not {self.bit_depth!r}.")


class Scale(NamedTuple):
    """A pixel's width and depth, and the distance between B-scans, in millimetres."""

    x: float | None = None
    y: float | None = None
    slice: float | None = None

    @classmethod
    def of(cls, x: float, y: float, slice: float) -> Self:
        """Return what a header's numbers really state. 0 stands for a number that it lacks."""
        # Rounding removes the noise of 32-bit floats and of fractions.
        x, y, slice = (float(f"{n:.7g}") for n in (x, y, slice))
        if max(x, y) >= LARGEST_PIXEL:
            return cls()
        between = slice if slice > 0 else None
        return cls(x, y, between) if x > 0 and y > 0 else cls(slice=between)


class Place(NamedTuple):
    """Where one frame lies, as far as its file tells."""

    scale: Scale = Scale()
    number: int | None = None
    stack: str = ""
    """Each stack of frames is numbered by itself."""
    position: Sequence[float] = ()
    """The frame's first pixel, in millimetres."""
    direction: Sequence[float] = ()
    """Parallel frames have the same direction."""


@dataclass(frozen=True)
class Header:
    size: Size
    bits: int
    places: Sequence[Place]
    """One for each frame, in the order of the file."""
    tags: Mapping[str, str] = field(default_factory=dict)
    """By DICOM keyword, in any format."""
    axes: Sequence[str] = ()
    is_overruled: bool = False
    """Whether `axes` were stated, and the spacings suggest other ones."""
    anatomy: str = ""
    """The directions in the body to which the axes of a NIfTI file point, such as `RAS`."""
    is_indexed: bool = False
    """Whether the values are places in a palette, which only a mask's may be."""


def in_millimetres(length: float, unit: str) -> float:
    """Return 0 if the unit is not known."""
    return length * _MILLIMETRES.get(unit, 0)
