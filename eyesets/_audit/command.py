"""`eyesets audit`."""

import tempfile
from collections.abc import Sequence, Set
from dataclasses import dataclass

from eyesets._audit.against import other_signatures
from eyesets._audit.annotations import (
    Shares,
    covered_shares,
    overlaps,
    shared_patients,
    shortcuts,
    twin_differences,
)
from eyesets._audit.findings import Audit, CopyGroup, Verdict
from eyesets._audit.search import Search
from eyesets._audit.signature import Signature, signature
from eyesets._console import progress
from eyesets._folder.census import photograph_key
from eyesets._folder.folder import Folder
from eyesets._groups import joined_groups
from eyesets._parallel import ordered_map
from eyesets._paths import StrPath, user_path
from eyesets._pictures.decode import decoding
from eyesets._schema.columns import UNLABELLED, Columns, Row
from eyesets._schema.counts import by_title, published_by_title


@dataclass(frozen=True, slots=True)
class _Seen:
    id: str
    split: str
    row: Row
    """Without its pictures, but for the masks of identical photographs."""
    key: str
    shares: Shares


def audit(folder: StrPath, *, against: StrPath | None = None) -> Audit:
    """Measure copies, shortcuts and overlaps in a build.

    `against` is another build, or a folder or archive of pictures, to search for copies as well.
    """
    built = Folder(folder)
    about, columns, twins = built.about, built.about.columns_of(), built.manifest.duplicates
    looks = ordered_map(
        lambda item: _look(columns, built.manifest.duplicate_splits.keys(), *item),
        built.rows_with_splits(built.light_config),
    )
    seen = []
    with tempfile.TemporaryFile() as file:
        search = Search(file)
        for item, found in progress(looks, "Auditing", built.manifest.row_count()):
            seen.append(item)
            search.add(item.id, item.key, found)
        places = sorted(map(sorted, joined_groups(search.links())))
        if against:
            search.compare_with(other_signatures(user_path(against)))
    groups = [
        _group(columns, [seen[p] for p in group], search.mirrored & set(group)) for group in places
    ]
    groups.sort(
        key=lambda g: (not {"train", "test"} <= set(g.splits), not g.leak, not g.labels_differ)
    )
    by_id = {item.id: item for item in seen}
    by_split = {s: [item for item in seen if item.split == s] for s in built.manifest.split_sizes()}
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
        duplicates=[
            twin_differences(columns, [by_id[i].row for i in ids], [by_id[i].split for i in ids])
            for ids in twins
        ],
        near_duplicates=search.pairs,
        near_duplicate_count=search.pair_count,
        shortcuts=[
            found
            for s, items in by_split.items()
            for found in shortcuts(columns, s, [i.row for i in items])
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
    )


def _look(columns: Columns, twins: Set[str], split: str, row: Row) -> tuple[_Seen, Signature]:
    id = row[columns.id]
    kept = row | {columns.photograph: True} if id in twins else columns.scalars(row)
    with decoding(id):
        item = _Seen(id, split, kept, photograph_key(row), covered_shares(columns, row))
        return item, signature(row[columns.photograph])


def _group(columns: Columns, cases: Sequence[_Seen], mirrored: Set[int]) -> CopyGroup:
    splits = [case.split for case in cases]
    labels = [columns.label.class_name(case.row[columns.label.name]) for case in cases]
    return CopyGroup(
        ids=[case.id for case in cases],
        splits=splits,
        labels=labels,
        leak=len(set(splits)) > 1,
        labels_differ=len(set(labels) - {UNLABELLED}) > 1,
        identical=len({case.key for case in cases}) == 1,
        mirrored=bool(mirrored),
    )


def _copied_from_train(groups: Sequence[CopyGroup], split: str) -> int:
    return sum(group.splits.count(split) for group in groups if "train" in group.splits)
