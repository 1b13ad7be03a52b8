"""What the annotations show: how twins differ, which traits predict the label, where masks meet."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from eyesets._audit.findings import Duplicate, Overlap, Shortcut
from eyesets._pictures.masks import dice, shared_area
from eyesets._pictures.png import decode_mask
from eyesets._pictures.scaling import bounds
from eyesets._schema.columns import PATIENT, Columns, Role, Row, flag_of

Shares = Mapping[tuple[str, str], float]

_MOST_COMPARED = 20


def twin_differences(columns: Columns, twins: Sequence[Row], splits: list[str]) -> Duplicate:
    # Equal annotations are compared once, and so many at most, since a group can have thousands.
    def pairs(values: list[Any]) -> list[tuple[Any, Any]]:
        distinct = list(dict.fromkeys(values))[:_MOST_COMPARED]
        return list(combinations(distinct, 2)) or [(value, value) for value in values[1:2]]

    points = pairs([(row["fovea_x"], row["fovea_y"]) for row in twins if row["fovea_visible"]])
    dices: dict[str, float] = {}
    for mask in columns.masks:
        known = pairs([row[mask] for row in twins if row[flag_of(mask)] is not None])
        found = [dice(a and decode_mask(a), b and decode_mask(b)) for a, b in known if a or b]
        dices |= {mask: min(found)} if found else {}
    return Duplicate(
        ids=[row[columns.id] for row in twins],
        splits=splits,
        labels=[columns.label.class_name(row[columns.label.name]) for row in twins],
        fovea_distance=max((math.dist(a, b) for a, b in points), default=None),
        dice=dices,
    )


def shared_patients(rows: Iterable[tuple[str, Row]]) -> dict[str, list[str]]:
    splits: dict[str, dict[str, None]] = defaultdict(dict)
    for split, row in rows:
        if row.get(PATIENT) is not None:
            splits[row[PATIENT]][split] = None
    return {patient: list(found) for patient, found in splits.items() if len(found) > 1}


def shortcuts(columns: Columns, split: str, rows: Sequence[Row]) -> Iterator[Shortcut]:
    label = columns.label
    labelled = [row for row in rows if row[label.name] is not None]
    classes = [label.class_name(row[label.name]) for row in labelled]
    traits = {name: [row[name] for row in labelled] for name in columns.names(Role.TRAIT)}
    # The size still shows after resizing, in the padding and the sharpness.
    traits["image_size"] = [
        f"{row.get('native_width', row['width'])}x{row.get('native_height', row['height'])}"
        for row in labelled
    ]
    for trait, values in traits.items():
        if all(value is None for value in values):
            continue
        groups: dict[str, Counter[str]] = defaultdict(Counter)
        for value, name in zip(values, classes, strict=True):
            groups["unknown" if value is None else str(value)][name] += 1
        yield Shortcut(
            split,
            trait,
            accuracy=sum(max(group.values()) for group in groups.values()) / len(labelled),
            majority=max(Counter(classes).values()) / len(labelled),
            labels={value: dict(group) for value, group in sorted(groups.items())},
        )


def covered_shares(columns: Columns, row: Row) -> Shares:
    """For each pair of masks that the row has, how much of the second the first one covers."""
    present = [name for name in columns.masks if row[name] is not None]
    masks = {name: decode_mask(row[name]) for name in present} if len(present) > 1 else {}
    shares = {}
    for first, second in combinations(masks, 2):
        if box := bounds(masks[second]):
            window = np.s_[box[1] : box[3], box[0] : box[2]]
            part = masks[second][window]
            shares[first, second] = shared_area(masks[first][window], part) / int(
                np.count_nonzero(part)
            )
    return shares


def overlaps(columns: Columns, split: str, rows: Sequence[Shares]) -> Iterator[Overlap]:
    for pair in combinations(columns.masks, 2):
        if shares := [row[pair] for row in rows if pair in row]:
            yield Overlap(split, list(pair), len(shares), sum(map(bool, shares)), max(shares))
