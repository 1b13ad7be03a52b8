"""The three splits, the usual words for them, and the ranges of ids that can decide a split."""

from collections.abc import Mapping, Sequence

SPLITS = ("train", "validation", "test")

SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}

IdRanges = Mapping[str, Sequence[tuple[str, str]]]
"""By split, the first and last id of each range of ids. It is empty if ids do not decide splits."""


def split_of(id: str, ranges: IdRanges) -> str | None:
    for split, runs in ranges.items():
        if any(first <= id <= last and len(id) == len(first) for first, last in runs):
            return split
    return None
