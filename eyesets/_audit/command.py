"""`eyesets audit`, which looks for copies, leaks and shortcuts in a build."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, product
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from eyesets._arguments import StrPath, user_path
from eyesets._audit.findings import (
    Agreement,
    Audit,
    CopyGroup,
    Duplicate,
    Overlap,
    Shortcut,
    Verdict,
)
from eyesets._audit.others import other_signatures
from eyesets._audit.search import Search, Spilled
from eyesets._audit.signature import SIGNATURE_BYTES, Signature, signature
from eyesets._columns.column import Column
from eyesets._columns.names import PATIENT, VOLUME_ID, Role, flag_of
from eyesets._columns.schema import Schema
from eyesets._errors import using_temporary_files
from eyesets._groups import joined_groups
from eyesets._pictures.decode import decoding
from eyesets._pictures.png import decode_mask
from eyesets._pictures.scaling import bounds, dice, shared_area
from eyesets._schema.published import by_title, published_by_title
from eyesets._sources.walk import first_files
from eyesets._store.census import photograph_key
from eyesets._store.folder import Folder
from eyesets._types import MaskPixels, Row
from eyesets._workers import Workers

Shares = Mapping[tuple[str, str], float]
"""For each pair of masks, the share of the second mask that the first one covers."""

_MOST_COMPARED = 20


class _Seen(NamedTuple):
    id: str
    split: str
    row: Row
    """The row without its pictures. Cases with an identical photograph keep their masks."""
    key: str
    shares: Shares


Look = tuple[_Seen, Signature]
"""All that the audit needs of one case."""


def audit(
    folder: StrPath,
    *,
    against: StrPath | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Audit:
    """Look for copied pictures, leaks between splits, and shortcuts to the label.

    Copies are found even if they were resized, recompressed, mirrored or cropped to the field of
    view. Rotated copies are not found. The audit also measures how much the masks overlap and how
    well two observers agree on a label, and counts the classes and masks of each split.

    B-scans are compared whole, and two B-scans of one volume are copies only if they are identical.

    Args:
        folder: The built folder to audit.
        against: Another built folder, or a folder or archive of pictures. It is also searched for
            copies of the photographs in `folder`.
        workers: The most threads or processes to use. The default is one for each core.
        scheduler: The address of a Dask scheduler, whose workers then read the pictures. They must
            see `folder` and `against` at the same paths. The comparing is done on this machine.

    Returns:
        The findings. Print them to see a summary. A finding never raises an error.

    Examples:
        >>> findings = eyesets.audit("./palm")
        >>> findings.verdict.test_in_train
        1
        >>> [(group.ids, group.splits) for group in findings.groups]
        [(['P0003', 'T0001'], ['train', 'test'])]
    """
    built = Folder(folder)
    with Workers(workers, scheduler) as team:
        team.share(first_files([user_path(against)]) if against else ())
        return audit_of(
            built, built.map_shards(look_at, "Auditing", team, SIGNATURE_BYTES), team, against
        )


def audit_of(
    built: Folder, looks: Iterable[Look], workers: Workers, against: StrPath | None = None
) -> Audit:
    """Return the audit of a build, given the result of `look_at` for each of its cases."""
    about, columns, twins = built.about, built.about.columns_of(), built.manifest.duplicates
    seen, modality = [], columns.modality
    with (
        using_temporary_files(),
        TemporaryFile() as patterns,
        TemporaryFile() as sketches,
        threadpool_limits(1, "blas"),  # The search has threads of its own.
    ):
        search = Search(Spilled(patterns), Spilled(sketches), modality, workers.count)
        for item, found in looks:
            seen.append(item)
            search.add(item.id, item.key, item.row.get(VOLUME_ID), found)
        places = sorted(map(sorted, joined_groups(search.links())))
        if against:
            search.compare_with(other_signatures(user_path(against), modality, workers))
    groups = [_group(columns, seen, group, search) for group in places]
    groups.sort(
        key=lambda g: (not {"train", "test"} <= set(g.splits), not g.leak, not g.labels_differ)
    )
    by_id = {item.id: item for item in seen if item.id in built.manifest.duplicate_splits}
    by_split = {s: [item for item in seen if item.split == s] for s in built.manifest.split_sizes()}
    differences = [
        twin_differences(columns, [by_id[i].row for i in ids], [by_id[i].split for i in ids])
        for ids in twins
    ]
    return Audit(
        verdict=Verdict(
            test_cases=len(by_split.get("test", ())),
            test_in_train=_copied_from_train(groups, "test"),
            validation_in_train=_copied_from_train(groups, "validation"),
            groups=len(groups),
            labels_differ=sum(group.labels_differ for group in groups),
            in_other_collection=len(search.in_other),
        ),
        dataset=about.name,
        groups=groups,
        duplicates=[duplicate for duplicate, _ in differences],
        point_distances=[distances for _, distances in differences],
        near_duplicates=search.pairs,
        near_duplicate_count=search.pair_count,
        shortcuts=[
            found
            for s, items in by_split.items()
            for label in columns.labels
            for found in shortcuts(columns, label, s, [i.row for i in items])
        ],
        overlaps=[
            found
            for s, items in by_split.items()
            for found in overlaps(columns, s, [i.shares for i in items])
        ],
        counts=by_title(about.published_counts, built.manifest.counts),
        compared_against=search.other_count,
        published=published_by_title(about.published_counts),
        shared_patients=shared_patients((item.split, item.row) for item in seen),
        agreements=list(agreements(columns, [item.row for item in seen])),
        modality=modality,
    )


def look_at(
    built: Folder,
    split: str,
    row: Row,
    picture: Image.Image | None = None,
    masks: MaskPixels | None = None,
) -> Look:
    """Return what the audit needs to know about one case.

    A caller that has already decoded the photograph and the masks passes them, to save time.
    """
    columns = built.about.columns_of()
    id, kept = row[columns.id], columns.scalars(row)
    if id in built.manifest.duplicate_splits:
        kept |= {name: row[name] for name in columns.masks}
    with decoding(id):
        item = _Seen(id, split, kept, photograph_key(row), covered_shares(columns, row, masks))
        return item, signature(row[columns.photograph], columns.modality, picture)


def _group(columns: Schema, seen: Sequence[_Seen], places: list[int], search: Search) -> CopyGroup:
    cases = [seen[place] for place in places]
    splits = [case.split for case in cases]
    values = ({case.row[label.name] for case in cases} - {None} for label in columns.labels)
    return CopyGroup(
        ids=[case.id for case in cases],
        splits=splits,
        labels=[columns.labels_in_words(case.row) for case in cases],
        leak=len(set(splits)) > 1,
        labels_differ=any(len(classes) > 1 for classes in values),
        identical=len({case.key for case in cases}) == 1,
        mirrored=not search.mirrored.isdisjoint(places),
        second_photograph=not search.retaken.isdisjoint(places),
    )


def _copied_from_train(groups: Sequence[CopyGroup], split: str) -> int:
    return sum(group.splits.count(split) for group in groups if "train" in group.splits)


def twin_differences(
    columns: Schema, twins: Sequence[Row], splits: list[str]
) -> tuple[Duplicate, dict[str, float]]:
    """Measure how much the annotations of byte-identical photographs disagree.

    Return the finding, and for each point the largest distance between its annotations.
    """

    # A group can have thousands of cases, so only its first few distinct annotations are compared.
    def pairs(values: list[Any]) -> list[tuple[Any, Any]]:
        distinct = list(dict.fromkeys(values))[:_MOST_COMPARED]
        return list(combinations(distinct, 2)) or [(value, value) for value in values[1:2]]

    distances = {
        point.name: max(math.dist(a, b) for a, b in places)
        for point in columns.points
        if (places := pairs(list(filter(None, map(point.shown_in, twins)))))
    }
    dices: dict[str, float] = {}
    for mask in columns.masks:
        known = pairs([row[mask] for row in twins if row[flag_of(mask)] is not None])
        found = [dice(a and decode_mask(a), b and decode_mask(b)) for a, b in known if a or b]
        dices |= {mask: min(found)} if found else {}
    return Duplicate(
        ids=[row[columns.id] for row in twins],
        splits=splits,
        labels=[columns.labels_in_words(row) for row in twins],
        dice=dices,
    ), distances


def shared_patients(rows: Iterable[tuple[str, Row]]) -> dict[str, list[str]]:
    splits: dict[str, dict[str, None]] = defaultdict(dict)
    for split, row in rows:
        if row.get(PATIENT) is not None:
            splits[row[PATIENT]][split] = None
    return {patient: list(found) for patient, found in splits.items() if len(found) > 1}


def shortcuts(
    columns: Schema, label: Column, split: str, rows: Sequence[Row]
) -> Iterator[Shortcut]:
    """Yield how well each trait, such as the camera or the image size, predicts the label."""
    labelled = [row for row in rows if row[label.name] is not None]
    classes = [label.class_name(row[label.name]) for row in labelled]
    traits = {name: [row[name] for row in labelled] for name in columns.names(Role.TRAIT)}
    # A model can still tell the native size after resizing, from the padding and the sharpness.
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
            label=label.name,
        )


def agreements(columns: Schema, rows: Sequence[Row]) -> Iterator[Agreement]:
    for first, second in product(columns.labels, columns.second_labels):
        pairs = [(row[first.name], row[second.name]) for row in rows]
        if second.observer_of != first.name or not (both := [p for p in pairs if None not in p]):
            continue
        count, (ours, theirs) = len(first.classes), np.transpose(both)
        shares = np.histogram2d(ours, theirs, np.arange(count + 1))[0] / len(both)
        steps = np.subtract.outer(range(count), range(count))
        is_quadratic = first.is_ordered and count > 2
        costs = steps**2 if is_quadratic else steps != 0
        by_chance = shares.sum(axis=1) @ costs @ shares.sum(axis=0)
        kappa = float(1 - (costs * shares).sum() / by_chance) if by_chance else None
        agreeing = sum(a == b for a, b in both) / len(both)
        yield Agreement([first.name, second.name], len(both), agreeing, kappa, is_quadratic)


def covered_shares(columns: Schema, row: Row, masks: MaskPixels | None = None) -> Shares:
    """Return how much each pair of masks overlaps. The layers of one label map never do."""
    maps = {c.name: c.label_map or c.name for c in columns if c.is_target and row[c.name]}
    if not (pairs := [(a, b) for a, b in combinations(maps, 2) if maps[a] != maps[b]]):
        return {}
    masks, shares = masks or {name: decode_mask(row[name]) for name in maps}, {}
    for first, second in pairs:
        if box := bounds(masks[second]):
            window = np.s_[box[1] : box[3], box[0] : box[2]]
            part = masks[second][window]
            shares[first, second] = shared_area(masks[first][window], part) / int(
                np.count_nonzero(part)
            )
    return shares


def overlaps(columns: Schema, split: str, rows: Sequence[Shares]) -> Iterator[Overlap]:
    for pair in combinations(columns.targets, 2):
        if shares := [row[pair] for row in rows if pair in row]:
            yield Overlap(split, list(pair), len(shares), sum(map(bool, shares)), max(shares))
