"""Reads predicted masks from files, whose greys may have been interpolated."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from eyesets._errors import EyesetsError, option
from eyesets._pictures.greys import check_size, read_greys
from eyesets._pictures.masks import MaskFormat, as_mask, corners
from eyesets._pictures.scaling import box_area, evenly_spaced
from eyesets._schema.columns import Pixels, Size
from eyesets._sources.member import Member

LEGEND = "dataset.json"

_MOST_CONSULTED = 25


@dataclass
class MaskFiles:
    """One folder of masks, saved as the challenge took them."""

    format: MaskFormat
    foreground: str | None
    members: list[Member] = field(default_factory=list)

    def read(self, member: Member, size: Size) -> dict[str, Pixels]:
        greys = read_greys(member, lossy=True)
        check_size(greys, size, member)
        if 0 < greys.max() <= len(self.format.columns):
            raise EyesetsError(
                f"{member} holds class numbers, which are all black. Save it as 0 to 255 or, if "
                f"nnU-Net wrote it, put that dataset's {LEGEND} beside it."
            )
        return self._levels(greys, self.foreground)

    def _levels(self, greys: Pixels, foreground: str | None) -> dict[str, Pixels]:
        darkness = np.invert(greys) if foreground == "white" else greys
        # Halfway between the levels, so that an interpolated grey counts as the nearest one.
        limits = ((lighter + darker + 1) // 2 for lighter, darker in pairwise(self.format.greys))
        masks = (as_mask(darkness < limit) for limit in limits)
        return dict(zip(self.format.columns, masks, strict=True))


class OwnMaskFiles(MaskFiles):
    """For a custom build, they may be saved in any way that its own masks may."""

    def read(self, member: Member, size: Size) -> dict[str, Pixels]:
        greys = self._greys(member)
        check_size(greys, size, member)
        foreground = self.foreground or self._by_corners
        if foreground is None and greys.min() != greys.max():
            raise EyesetsError(
                f"The corners of {member} and the masks beside it do not show which colour is the "
                f"background. Pass {option('foreground', ...)}."
            )
        masks = self._levels(greys, foreground or ("black" if greys.max() else "white"))
        if len(masks) == 2:
            (_, whole), (inner, part) = masks.items()
            if 0 < box_area(rim := whole ^ part) < box_area(part):
                masks[inner] = rim  # Whatever its level, the cup is what lies within.
        return masks

    @cached_property
    def _by_corners(self) -> str | None:
        """By the folder's majority, since one mask may well cover its own corners."""
        votes = Counter[str]()
        for index in evenly_spaced(len(self.members), _MOST_CONSULTED):
            greys = self._greys(self.members[index])
            are_dark = {corner < 128 for corner in corners(greys)}
            if len(are_dark) == 1 and greys.min() != greys.max():
                votes["white" if True in are_dark else "black"] += 1
        return None if votes["white"] == votes["black"] else votes.most_common()[0][0]

    def _greys(self, member: Member) -> Pixels:
        greys, classes = read_greys(member, lossy=True, by_index=True), len(self.format.columns)
        is_numbered = greys.max() <= classes
        return np.linspace(0, 255, classes + 1).astype(np.uint8)[greys] if is_numbered else greys
