"""Signs that predictions were read otherwise than they were meant."""

from collections.abc import Iterator, Sequence

import numpy as np

from eyesets._score.compare import Comparison
from eyesets._text import counted, listing
from eyesets._wording import option

# A model's misses scatter around 1, while another size moves every point the same way.
_USUAL_SCALE = 0.8, 1.25


def cautions(compared: Sequence[Comparison], foreground: str | None) -> Iterator[str]:
    """Without a `foreground`, the masks' corners have decided it."""
    other = "white" if foreground == "black" else "black"
    remedy = f"If the files show the structure in {other}, pass {option('foreground', other)}."
    if foreground is None:
        remedy = "Check that those files have the same background as the others."
    for mask in dict.fromkeys(name for item in compared for name in item.is_empty):
        if ids := [item.id for item in compared if item.looks_inverted.get(mask)]:
            yield (
                f"`{mask}` looks inverted for {listing(ids, 4)}: all four corners are foreground. "
                f"{remedy}"
            )
        empty = [item.is_empty[mask] for item in compared if mask in item.is_empty]
        if all(empty):
            yield (
                f"`{mask}` reads as empty in all {counted(len(empty), 'prediction')}. In a file, "
                f"the structure must be nearer to {foreground or 'its colour'} than to the other "
                "levels."
            )
    if scales := [item.fovea_scale for item in compared if item.fovea_scale]:
        x, y = np.median(scales, axis=0)
        if max(x, y) < _USUAL_SCALE[0] or min(x, y) > _USUAL_SCALE[1]:
            yield (
                f"The predicted foveas lie at about {x:.2g} times the true x and {y:.2g} times the "
                "true y, as if they were in the pixels of another size. Map them back with "
                "eyesets.native_point, or score against the folder that the model saw."
            )
