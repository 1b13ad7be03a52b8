"""The square crop and scaling of a resized row, forwards and back.

Coordinates number pixels, so (0, 0) is the middle of the top-left pixel and not its corner.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from eyesets._arguments import as_array, as_scalar
from eyesets._errors import UsageError
from eyesets._pictures.decode import foreground
from eyesets._pictures.scaling import Box, as_mask, scale_mask
from eyesets._schema.columns import XY


@dataclass(frozen=True)
class Crop:
    x: int
    y: int
    side: int

    @classmethod
    def around(cls, box: Box) -> Self:
        left, top, right, bottom = map(round, box)
        side = max(right - left, bottom - top)
        return cls((left + right - side) // 2, (top + bottom - side) // 2, side)

    @property
    def box(self) -> Box:
        return self.x, self.y, self.x + self.side, self.y + self.side

    def holds(self, point: XY) -> bool:
        return self.x <= point[0] < self.x + self.side and self.y <= point[1] < self.y + self.side

    def point(self, x: float, y: float, size: int) -> tuple[float, float]:
        scale = size / self.side
        return (x + 0.5 - self.x) * scale - 0.5, (y + 0.5 - self.y) * scale - 0.5


def native_point(row: Mapping[str, Any], x: float, y: float) -> tuple[float, float]:
    """Map a point of a resized row back to the native photograph. A hidden (0, 0) stays."""
    crop = _crop_of(row)
    try:
        x, y = (float(as_array(value).item()) for value in (x, y))
    except (TypeError, ValueError):
        raise UsageError(f"x and y must be one number each, not {x!r} and {y!r}.") from None
    if (x, y) == (0, 0):
        return 0.0, 0.0
    scale = crop.side / int(row["width"])
    return (x + 0.5) * scale - 0.5 + crop.x, (y + 0.5) * scale - 0.5 + crop.y


def native_mask(row: Mapping[str, Any], mask: Any) -> NDArray[np.bool_]:
    """Map a square mask of a resized row back to the native photograph, as an array of bool.

    It may hold flags, probabilities, logits or greys from 0 to 255. None is an empty mask.
    """
    crop, size = _crop_of(row), (int(row["native_width"]), int(row["native_height"]))
    array = np.zeros((1, 1), bool) if mask is None else foreground(mask, "The mask")
    if len(array) != array.shape[1]:
        raise UsageError(f"The mask must be square; its shape is {array.shape}.")
    scale = len(array) / crop.side
    box = -crop.x * scale, -crop.y * scale, (size[0] - crop.x) * scale, (size[1] - crop.y) * scale
    return scale_mask(as_mask(array), box, size) > 0


def _crop_of(row: Mapping[str, Any]) -> Crop:
    needed = ("crop_x", "crop_y", "crop_size", "native_width", "native_height", "width")
    values = {name: as_scalar(row.get(name)) for name in needed} if isinstance(row, Mapping) else {}
    if missing := [name for name in needed if not isinstance(values.get(name), int | float)]:
        raise UsageError(
            f"The row lacks a number for {', '.join(missing)}. Take one row of a resized build, "
            "and one that was not augmented."
        )
    return Crop(int(values["crop_x"]), int(values["crop_y"]), int(values["crop_size"]))
