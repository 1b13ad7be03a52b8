"""Looks across the compared cases for signs that the predictions were misread."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from eyesets._errors import Problem, option
from eyesets._score.cases import CaseResult
from eyesets._text import counted, listing

# The median ratio of predicted to true coordinates normally lies in this range. A model's errors
# scatter in all directions, but coordinates from another image size are all scaled alike.
_USUAL_SCALE = 0.8, 1.25


def masks_given_as_maps(compared: Sequence[CaseResult]) -> list[str]:
    """Return the masks that are mostly predicted as probability maps. Empty masks do not vote."""
    votes = Counter[str]()
    for item in compared:
        for mask, is_empty in item.is_empty.items():
            votes[mask] += 1 if mask in item.maps else 0 if is_empty else -1
    return [mask for mask, lead in votes.items() if lead > 0]


def _is_two_valued(item: CaseResult, mask: str) -> bool:
    return mask in item.histograms and item.histograms[mask].counts.any(axis=0).sum() == 2


def stray_maps(compared: Sequence[CaseResult]) -> Iterator[Problem]:
    """Yield a problem for each mask that has a few arrays of floats among plain masks.

    A few grey files among plain masks are accepted, since interpolation explains their greys.
    """
    mapped = masks_given_as_maps(compared)
    for mask in dict.fromkeys(m for item in compared for m in item.maps if m not in mapped):
        if ids := [item.id for item in compared if item.maps.get(mask)]:
            cause = f"holds probabilities for {listing(ids, 4)}, but plain masks for most cases."
            remedy = "Give probabilities for all cases, or threshold these."
            yield Problem("maps-among-masks", f"`{mask}`", cause, remedy)


def cautions(compared: Sequence[CaseResult], foreground: str | None) -> Iterator[str]:
    """Yield warnings about masks and points that were probably misread.

    `foreground` is None if the background was taken from the corners of the masks.
    """
    other = "white" if foreground == "black" else "black"
    remedy = f"If picture files show the structure in {other}, pass {option('foreground', other)}."
    if foreground is None:
        remedy = "Check that those files have the same background as the others."
    maps = masks_given_as_maps(compared)
    for mask in dict.fromkeys(name for item in compared for name in item.is_empty):
        if ids := [item.id for item in compared if item.looks_inverted.get(mask)]:
            yield (
                f"`{mask}` looks inverted for {listing(ids, 4)}: all four corners are foreground. "
                f"{remedy}"
            )
        empty = [item.is_empty[mask] for item in compared if mask in item.is_empty]
        if mask in maps and (ids := [item.id for item in compared if _is_two_valued(item, mask)]):
            yield (
                f"Most predictions of `{mask}` are probability maps, but those of "
                f"{listing(ids, 4)} hold only two values. In such a file, the grey 1 counts as "
                "a probability of 1/255. If they are masks, replace them with maps."
            )
        if all(empty) and mask in maps:
            yield f"No probability of `{mask}` reaches 0.5, so its Dice is 0."
        elif all(empty):
            yield (
                f"`{mask}` reads as empty in all {counted(len(empty), 'prediction')}. In a mask "
                "file, a pixel counts as the structure only if it is nearer to "
                f"{foreground or 'the colour of the structure'} than to the other grey levels."
            )
    if ids := [item.id for item in compared if item.lacks_region]:
        yield f"These cases have no region mask, so the whole frame counts: {listing(ids)}."
    for point in dict.fromkeys(name for item in compared for name in item.scales):
        x, y = np.median([item.scales[point] for item in compared if point in item.scales], axis=0)
        if max(x, y) < _USUAL_SCALE[0] or min(x, y) > _USUAL_SCALE[1]:
            yield (
                f"The predicted {point}s lie at about {x:.2g} times the true x and {y:.2g} times "
                "the true y, as if they were predicted on photographs of another size. Give them "
                "in the pixels of this build's photographs, or score against the folder that the "
                "model saw. For a submission, name its zip and not an unpacked copy."
            )
