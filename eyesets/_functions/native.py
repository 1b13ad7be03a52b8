"""The square crop and scaling of a resized row, forwards and back.

Coordinates number pixels, so (0, 0) is the middle of the top-left pixel and not its corner.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from eyesets._errors import UsageError
from eyesets._pictures.masks import as_mask
from eyesets._pictures.scaling import Box, scale_mask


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

    def point(self, x: float, y: float, size: int) -> tuple[float, float]:
        scale = size / self.side
        return (x + 0.5 - self.x) * scale - 0.5, (y + 0.5 - self.y) * scale - 0.5


def native_point(row: Mapping[str, Any], x: float, y: float) -> tuple[float, float]:
    """Map a point of a resized row back to the native photograph. A hidden (0, 0) stays."""
    crop, x, y = _crop_of(row), float(x), float(y)
    if (x, y) == (0, 0):
        return 0.0, 0.0
    scale = crop.side / int(row["width"])
    return (x + 0.5) * scale - 0.5 + crop.x, (y + 0.5) * scale - 0.5 + crop.y


def native_mask(row: Mapping[str, Any], mask: Any) -> NDArray[np.bool_]:
    """Map a square mask of a resized row back to the native photograph, as an array of bool.

    Foreground is what lies above 0.5, so probabilities, 0 and 1, and 0 and 255 all work.
    """
    crop, array = _crop_of(row), np.asarray(mask)
    if array.ndim != 2 or len(array) != array.shape[1] or np.isnan(array).any():
        raise UsageError(f"The mask must be one square without NaN; its shape is {array.shape}.")
    size = int(row["native_width"]), int(row["native_height"])
    scale = len(array) / crop.side
    box = -crop.x * scale, -crop.y * scale, (size[0] - crop.x) * scale, (size[1] - crop.y) * scale
    return scale_mask(as_mask(array > 0.5), box, size) > 0


def _crop_of(row: Mapping[str, Any]) -> Crop:
    if missing := {"crop_x", "crop_y", "crop_size", "native_width", "native_height", "width"} - set(
        row
    ):
        raise UsageError(
            f"The row lacks {', '.join(sorted(missing))}. Take it from a resized build."
        )
    return Crop(int(row["crop_x"]), int(row["crop_y"]), int(row["crop_size"]))
