"""Settles what a missing mask file means: nothing to draw, not known, or lost."""

from collections.abc import Sequence

from eyesets._plan.cases import PlannedCase
from eyesets._plan.layout import Layout, Release
from eyesets._schema.about import About
from eyesets._schema.columns import flag_of
from eyesets._schema.splits import SPLITS
from eyesets._wording import option


def settle_missing_masks(
    cases: Sequence[PlannedCase], releases: Sequence[Release], layout: Layout, about: About
) -> tuple[list[str], list[str]]:
    """Return what a partial build alone accepts, and what only draws a warning."""
    gaps, warnings = [], []
    published = {count.column: count for count in about.published_counts}
    columns = about.columns_of()
    for split in SPLITS:
        in_split = [case for case in cases if case.split == split]
        shipped = {column for case in in_split for column in case.mask_files}
        if not layout.masks_can_be_absent:
            _check_groups(in_split, shipped, layout)
            continue
        vouched = set(columns.masks) if all(release.complete for release in releases) else set()
        for group in layout.masks_shipped_together:
            vouched |= set(group) if shipped.intersection(group) else set()
        rows = published.get(columns.id)
        is_whole = rows and sum(bool(c.photographs) for c in in_split) >= (
            rows.expected(split) or 0
        )
        for mask in sorted(vouched - shipped):
            count = published.get(flag_of(mask))
            # Among a few cases there may be none to draw, but not among all of them.
            if is_whole and count and count.expected(split):
                vouched.remove(mask)
                text = (
                    f"{split} has no file at all for `{mask}`, though {count.expected(split)} are "
                    "published"
                )
                if any((split, mask) in release.may_lack for release in releases):
                    warnings.append(f"{text}. Some copies come so; it is null, for unknown.")
                else:
                    gaps.append(
                        f"{text}. Restore them, or pass {option('partial')} to have it null, for "
                        "unknown."
                    )
        for case in in_split:
            case.absent_masks = frozenset((shipped | vouched) - case.mask_files)
    return gaps, warnings


def _check_groups(cases: Sequence[PlannedCase], shipped: set[str], layout: Layout) -> None:
    for group in layout.masks_shipped_together:
        for case in cases:
            if case.mask_files.intersection(group):
                case.problems += [
                    f"{case.masks[0][1]} is there, but {case.id} has no file for `{name}`. "
                    "Restore it."
                    for name in group
                    if name in shipped - case.mask_files
                ]
