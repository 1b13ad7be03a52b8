"""Maps predictions between a resized build's pixels and the native ones, where they are scored."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from eyesets._errors import refusal
from eyesets._pictures.scaling import scale_mask
from eyesets._score.maps import Predicted, ProbabilityMap, as_cut
from eyesets._store.manifest import Resize
from eyesets._training.native import Crop
from eyesets._types import XY, Pixels, Row, Size

SUBMITTED = b"eyesets: native pixels"
"""The comment on each file in a submission's zip. An extra file would break a challenge's form."""


@dataclass(frozen=True)
class Frame:
    """The sizes that one case's predicted masks may have."""

    native: Size
    """The size at which the case is scored."""
    seen: Size
    """The size of the build's photograph, which the model saw."""
    crop: Crop | None = None
    """The part of the native picture that the build's picture shows, if it is resized."""

    @classmethod
    def of(cls, row: Row, resize: Resize | None) -> Self:
        """Return the frame of a row. With `resize`, the row must have the columns of its crop."""
        if resize is None:
            return cls((row["width"], row["height"]), (row["width"], row["height"]))
        native = row["native_width"], row["native_height"]
        return cls(native, (resize.size, resize.size), Crop.of(row))

    def native_point(self, point: XY) -> XY:
        return self.crop.native_point(*point, self.seen[0]) if self.crop else point

    def seen_point(self, point: XY) -> XY:
        return self.crop.point(*point, self.seen[0]) if self.crop and any(point) else point

    def native_mask(self, guess: Predicted | None, where: str, *, is_native: bool) -> Predicted:
        """Return a predicted mask or map at the native size. None stands for an empty mask."""
        if guess is None:
            return np.zeros(self.native[::-1], np.uint8)
        if self._is_as_seen(guess, where, is_native) and self.crop:
            if isinstance(guess, ProbabilityMap):
                return ProbabilityMap(self.crop.native_map(guess.values, self.native))
            return self.crop.native_mask(guess, self.native)
        return guess

    def seen_mask(self, guess: Predicted | None, where: str, *, is_native: bool) -> Pixels:
        """Return a predicted mask, or a thresholded map, at the size of the build's photograph."""
        if guess is None:
            return np.zeros(self.seen[::-1], np.uint8)
        if not self._is_as_seen(guess, where, is_native) and self.crop:
            return scale_mask(as_cut(guess), self.crop.box, self.seen)
        return as_cut(guess)

    def inside_the_crop(self, native: Pixels) -> Pixels:
        """Return the part of a native mask that the model saw, without the outermost pixels.

        Enlarging a mask rounds off its corners, so a margin of one seen pixel is left out.
        """
        if self.crop is None:
            return native
        left, top, right, bottom = map(int, self.crop.box)
        x, y = (side // max(self.seen[0], 3) for side in (self.crop.width, self.crop.height))
        part = native[max(top + y, 0) : bottom - y, max(left + x, 0) : right - x]
        return part if part.size else native

    def _is_as_seen(self, guess: Predicted, where: str, is_native: bool) -> bool:
        """Return whether a mask covers the build's photograph. Raise if its size fits nothing."""
        size = (guess.values if isinstance(guess, ProbabilityMap) else guess).shape[::-1]
        if size == self.seen and not is_native:
            return True
        if size == self.native:
            return False
        found, seen, native = (f"{w}x{h}" for w, h in (size, self.seen, self.native))
        cause, remedy = f"is {found}, but its picture is {seen}", "Give a mask of either shape."
        if self.seen == self.native:
            remedy = (
                "Give a mask of that shape. If it was predicted on a resized build, score it "
                "against that build."
            )
        before = "" if self.seen == self.native else f", and was {native} before resizing"
        raise refusal("mask-size", where, f"{cause}{before}.", remedy)
