"""Brings masks and points onto a photograph that was turned upright.

They were made in one of two frames: on the photograph as it is `shown`, or as it is `stored`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from PIL import Image

from eyesets._columns.kind import Case
from eyesets._columns.point import Point
from eyesets._errors import EyesetsError, refusal
from eyesets._pictures.masks import MaskFile
from eyesets._pictures.orientation import Turn
from eyesets._pictures.png import Band
from eyesets._sources.member import Member
from eyesets._types import Orientation, Size


@dataclass(frozen=True)
class Upright:
    photograph: Member
    turn: Turn
    size: Size
    """The size of the photograph as it is shown."""
    stated: Orientation | None
    where: str
    """The place in which `orientation` is stated, for messages."""

    def masks(
        self, member: Member, read: Callable[[Size], list[MaskFile]], *, has_a_size: bool
    ) -> list[MaskFile]:
        """Return the masks of one file, upright. `read` reads them for a photograph of some size.

        Unless the frame is stated, all frames that the file fits have to give the same masks.
        """
        read, found, misfits = cache(read), {}, []
        for frame, size in (("shown", self.size), ("stored", self.turn.size(self.size))):
            try:
                found[frame] = [f if frame == "shown" else self._turned(f) for f in read(size)]
            except EyesetsError as error:
                if error.problems[0].code != "mask-size":
                    raise
                misfits.append(error)
        if not found:
            raise misfits[0]
        if self.stated in found:
            return found[str(self.stated)]
        (frame, files), *others = found.items()
        if self.stated:
            cause = (
                f"fits {self.photograph} only as it is {frame}, but `orientation` is "
                f'"{self.stated}".'
            )
            remedy = f"Correct or remove `orientation` {self.where}, or rotate this mask."
            raise refusal("other-orientation", member, cause, remedy)
        if files != others[0][1] if others else not has_a_size:
            raise self._question(str(member))
        return files

    def move_points(self, case: Case, points: Iterable[Point]) -> None:
        for point in points:
            given = {name: case.values.get(name) for name in point.inputs}
            if (pair := case.values.get(point.name)) is not None:
                given = point.parts(pair, case.id)
            # The point is checked where it was given, since a fraction is no longer one once moved.
            size = self.turn.size(self.size) if self.stated == "stored" else self.size
            place = point.shown_in(point.stored(given, replace(case, size=size)))
            if place and not self.stated:
                raise self._question(f"the {point.name}")
            if place and self.stated == "stored":
                case.values.pop(point.name, None)
                case.values |= point.parts(self.turn.point(place, self.size), case.id)

    def _turned(self, file: MaskFile) -> MaskFile:
        def turned(band: Band) -> Band:
            return Band.of(np.asarray(self.turn.picture(Image.fromarray(band.whole()))))

        return replace(file, masks=[band and turned(band) for band in file.masks])

    def _question(self, annotation: str) -> EyesetsError:
        return refusal(
            "no-orientation",
            self.photograph,
            f"is rotated or mirrored by its EXIF orientation {self.turn.tag}, and nothing tells "
            f"whether {annotation} was marked before or after that.",
            f'Write `orientation = "shown"` {self.where} if the annotators saw the photographs as '
            'a photo viewer shows them. Write `orientation = "stored"` if their tool ignores EXIF. '
            "Then check some cases with `eyesets report`.",
        )
