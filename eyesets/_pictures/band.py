"""A mask as the rows from its first drawn one to its last.

Most of a mask is blank, and each pass over all of it takes a twentieth of PALM's build.
"""

from collections import UserDict
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from eyesets._schema.columns import Pixels, drawn_rows


@dataclass(frozen=True, eq=False)
class Band:
    pixels: Pixels
    top: int
    height: int
    """Of the whole mask."""

    @classmethod
    def of(cls, mask: Pixels) -> Self:
        rows = drawn_rows(mask)
        return cls(mask[rows], rows.start, len(mask))

    def whole(self) -> Pixels:
        return np.pad(self.pixels, ((self.top, self.height - self.top - len(self.pixels)), (0, 0)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Band) and np.array_equal(self.whole(), other.whole())


class BandsByName(UserDict[str, Any]):
    """A dict of whole masks to whoever looks, though a band becomes one only then."""

    def __getitem__(self, name: str) -> Any:
        if isinstance(self.data[name], Band):
            self.data[name] = self.data[name].whole()
        return self.data[name]
