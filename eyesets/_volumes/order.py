"""Puts frames in their order in space, and finds those that are missing or repeated."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice
from statistics import median_low

import numpy as np
from numpy.typing import NDArray

from eyesets._errors import EyesetsError, refusal
from eyesets._text import listing
from eyesets._volumes.header import Place

AGAIN = "Export or copy the volume again."
_MOST_LISTED = 100
_PARALLEL = 0.01
# As shares of the usual step between B-scans. Eye tracking moves each of them a little.
_REPEATED, _EVEN, _SKIPPED = 0.25, 0.1, 1.5


def in_space(places: Sequence[Place], name: object) -> tuple[list[int], float | None]:
    """Return the frames' indexes in order, and their distance if they are evenly spaced.

    Parallel frames go by their positions, and their numbers only tell which end comes first. Other
    frames go by their numbers, or else stay as they are.
    """
    order = list(range(len(places)))
    if is_numbered := _has_numbers(places):
        order.sort(key=lambda n: (len(places[n].stack), places[n].stack, places[n].number))
        _check_numbers(places, name)
    if (along := _along_the_stack(places)) is None:
        is_one_stack = len({(place.stack, *place.direction) for place in places}) == 1
        return order, places[0].scale.slice if is_one_stack else None
    if not (is_numbered and (np.diff(along[order]) < 0).all()):
        order.sort(key=along.__getitem__)
    steps = np.abs(np.diff(along[order]))
    usual = median_low(steps[steps > 0].tolist())
    if steps.min() < _REPEATED * usual:
        cause = f"has two B-scans in one place, at the slice {steps.argmin()}."
        raise refusal("scan-repeated", name, cause, AGAIN)
    if steps.max() > _SKIPPED * usual:
        cause = (
            f"lacks a B-scan after the slice {steps.argmax()}: the next is {steps.max():.3g} mm "
            f"away, and not {usual:.3g} mm."
        )
        raise refusal("scan-missing", name, cause, AGAIN)
    is_even = np.abs(steps / usual - 1).max() < _EVEN
    return order, float(f"{steps.mean():.6g}") if is_even else None


def are_placed(places: Sequence[Place]) -> bool:
    """Return whether the headers tell the frames' order."""
    return _has_numbers(places) or len({tuple(place.position) for place in places}) > 1


def _has_numbers(places: Sequence[Place]) -> bool:
    """Return whether the frames are numbered. Files of one frame each may all call it 1."""
    numbers = {(place.stack, place.number) for place in places}
    return len(numbers) > 1 and all(place.number is not None for place in places)


def gaps_in(numbers: Collection[int], first: int) -> list[int]:
    gaps = (number for number in range(first, max(numbers)) if number not in numbers)
    return list(islice(gaps, _MOST_LISTED))


def missing(name: object, gaps: Sequence[int], remedy: str = AGAIN, id: str = "") -> EyesetsError:
    shown = listing(map(str, gaps)) if len(gaps) < _MOST_LISTED else f"{gaps[0]} and many more"
    return refusal("scan-missing", name, f"lacks B-scan {shown}{id and f' of {id}'}.", remedy)


def _check_numbers(places: Sequence[Place], name: object) -> None:
    stacks = {place.stack for place in places}
    for stack in sorted(stacks):
        counts = Counter(place.number or 0 for place in places if place.stack == stack)
        ((number, count),) = counts.most_common(1)
        if count > 1:
            raise refusal("scan-repeated", name, f"has B-scan {number} {count} times.", AGAIN)
        if gaps := gaps_in(counts, 1 if len(stacks) == 1 else min(counts)):
            raise missing(name, gaps)


def _along_the_stack(places: Sequence[Place]) -> NDArray[np.float64] | None:
    """Return each frame's distance from the first, or None unless they are a parallel stack."""
    shapes = {(len(place.position), len(place.direction)) for place in places}
    if len(shapes) > 1 or len({tuple(place.position) for place in places}) < 2:
        return None
    positions = np.array([place.position for place in places]) - places[0].position
    turns = np.array([place.direction for place in places]) - places[0].direction
    if not np.isfinite(positions).all() or np.abs(turns).max(initial=0) > _PARALLEL:
        return None
    axis = np.linalg.svd(positions - positions.mean(axis=0), full_matrices=False)[2][0]
    return np.asarray(positions @ axis * np.sign(axis[np.abs(axis).argmax()]))
