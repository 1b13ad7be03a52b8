"""Maps points and masks between a resized row and the original ("native") picture.

Coordinates number pixels, so (0, 0) is the middle of the top-left pixel and not its corner.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eyesets._arguments import as_array, as_scalar
from eyesets._errors import UsageError
from eyesets._pictures.decode import foreground
from eyesets._pictures.scaling import Box, as_mask, scale_mask
from eyesets._types import XY, Pixels, Size


@dataclass(frozen=True)
class Crop:
    """The part of the original picture that a resized one shows, from its top-left pixel.

    It is a square of a photograph, or the whole of a B-scan, which is then stretched.
    """

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def around(cls, box: Box) -> Self:
        """Return the smallest square that holds the box."""
        left, top, right, bottom = map(round, box)
        side = max(right - left, bottom - top)
        return cls((left + right - side) // 2, (top + bottom - side) // 2, side, side)

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Self:
        """Return the crop that a resized row records. A stretched row has a null `crop_size`."""
        side = as_scalar(row["crop_size"])
        sides = (side, side) if side else (row["native_width"], row["native_height"])
        return cls(*map(int, (row["crop_x"], row["crop_y"], *sides)))

    @property
    def box(self) -> Box:
        return self.x, self.y, self.x + self.width, self.y + self.height

    def holds(self, point: XY) -> bool:
        left, top, right, bottom = self.box
        return left <= point[0] < right and top <= point[1] < bottom

    def point(self, x: float, y: float, size: int) -> tuple[float, float]:
        """Map a point of the original picture into the crop, scaled to `size` pixels."""
        across, down = size / self.width, size / self.height
        return (x + 0.5 - self.x) * across - 0.5, (y + 0.5 - self.y) * down - 0.5

    def native_point(self, x: float, y: float, size: int) -> tuple[float, float]:
        """Undo `point`. The point (0, 0) means "hidden", and stays."""
        if (x, y) == (0, 0):
            return 0.0, 0.0
        across, down = self.width / size, self.height / size
        return (x + 0.5) * across - 0.5 + self.x, (y + 0.5) * down - 0.5 + self.y

    def native_mask(self, mask: Pixels, native: Size) -> Pixels:
        """Place a square mask of the crop in a picture of the native size."""
        across, down = len(mask) / self.width, len(mask) / self.height
        if max(across, down) > 1:
            return as_mask(self.native_map(mask, native) >= 128)
        left, top = -self.x * across, -self.y * down
        box = left, top, left + native[0] * across, top + native[1] * down
        return scale_mask(mask, box, native)

    def native_map(self, values: NDArray[Any], native: Size) -> NDArray[Any]:
        """Place a square map of greys or floats in the native picture, with 0 outside it."""
        square = Image.fromarray(values if values.dtype == np.uint8 else values.astype(np.float32))
        whole, size = Image.new(square.mode, native), (self.width, self.height)
        if min(size) < len(values):  # When it shrinks, `resize` would blur thin vessels away.
            edges = (0, 0, *square.size)
            square = square.transform(
                size, Image.Transform.EXTENT, edges, Image.Resampling.BILINEAR
            )
        whole.paste(square.resize(size, Image.Resampling.BILINEAR), (self.x, self.y))
        return np.asarray(whole)


def native_point(row: Mapping[str, Any], x: float, y: float) -> tuple[float, float]:
    """Map a point of a resized row back to the original photograph or B-scan.

    Args:
        row: One row of a resized build. It must not have been augmented.
        x: The point's x, in pixels of the resized photograph.
        y: The point's y, in pixels of the resized photograph.

    Returns:
        The point's (x, y) in pixels of the original photograph. The point (0, 0) means "hidden",
            and is returned unchanged.

    Examples:
        >>> small = eyesets.resize("./drive", size=146, crop="none", out="drive-146")
        >>> row = eyesets.load(small, split="test")[0]
        >>> eyesets.native_point(row, 73, 73)
        (283.5, 293.5)
    """
    crop = _crop_of(row)
    try:
        x, y = (float(as_array(value).item()) for value in (x, y))
    except (TypeError, ValueError):
        raise UsageError(f"x and y must be one number each, not {x!r} and {y!r}.") from None
    return crop.native_point(x, y, int(row["width"]))


def native_mask(row: Mapping[str, Any], mask: Any) -> NDArray[np.bool_]:
    """Map a mask of a resized row back to the original photograph or B-scan.

    Args:
        row: One row of a resized build. It must not have been augmented.
        mask: A square array, tensor or picture of any size that covers the resized photograph. It
            may hold booleans, probabilities (foreground above 0.5), logits (above 0) or greys up
            to 255 (from 128). None stands for an empty mask.

    Returns:
        A boolean array with the (height, width) of the original photograph.

    Examples:
        >>> small = eyesets.resize("./drive", size=128, out="drive-128")
        >>> row = eyesets.load(small, split="test")[0]
        >>> eyesets.native_mask(row, row["fov_mask"]).shape
        (584, 565)
    """
    crop, size = _crop_of(row), (int(row["native_width"]), int(row["native_height"]))
    array = np.zeros((1, 1), bool) if mask is None else foreground(mask, "The mask")
    if len(array) != array.shape[1]:
        raise UsageError(f"The mask must be square; its shape is {array.shape}.")
    return crop.native_mask(as_mask(array), size) > 0


def _crop_of(row: Mapping[str, Any]) -> Crop:
    needed = ("crop_x", "crop_y", "crop_size", "native_width", "native_height", "width")
    values = {name: as_scalar(row.get(name)) for name in needed} if isinstance(row, Mapping) else {}
    if values and "crop_size" in row and values["crop_size"] is None:
        values["crop_size"] = 0  # A B-scan is stretched, so it has no square.
    if missing := [name for name in needed if not isinstance(values.get(name), int | float)]:
        raise UsageError(
            f"The row lacks a number for {', '.join(missing)}. Pass a single row of a resized "
            "build that was not augmented."
        )
    return Crop.of(values)
