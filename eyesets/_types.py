"""Names for the types of value that all packages pass around."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Row = dict[str, Any]
"""Values by column name. Pictures are encoded bytes, and a volume is a list of them."""

Pixels = NDArray[np.uint8]
MaskPixels = Mapping[str, Pixels]
Size = tuple[int, int]
XY = tuple[float, float]
Modality = Literal["fundus", "oct"]
"""What the pictures in the column `image` are: photographs of the fundus, or B-scans."""
Orientation = Literal["shown", "stored"]
"""The frame of a photograph that EXIF rotates: as a viewer shows it, or as its file stores it."""
