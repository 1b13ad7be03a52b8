"""The splits, and which ids belong in them."""

from collections.abc import Mapping, Sequence

SPLITS = ("train", "validation", "test")

IdRanges = Mapping[str, Sequence[tuple[str, str]]]
"""By split, the first and last id of each run. Empty where an id does not decide its split."""


def split_of(id: str, ranges: IdRanges) -> str | None:
    for split, runs in ranges.items():
        if any(first <= id <= last and len(id) == len(first) for first, last in runs):
            return split
    return None
