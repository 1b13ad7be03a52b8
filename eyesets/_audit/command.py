"""`eyesets audit`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from eyesets._audit.against import other_signatures
from eyesets._audit.annotations import (
    Shares,
    covered_shares,
    overlaps,
    shared_patients,
    shortcuts,
    twin_differences,
)
from eyesets._audit.findings import Audit, NearDuplicate
from eyesets._audit.signature import NEAR_COPY, Signature, signature
from eyesets._console import progress
from eyesets._folder.census import photograph_key, twin_groups
from eyesets._folder.folder import Folder
from eyesets._parallel import ordered_map
from eyesets._paths import StrPath, user_path
from eyesets._pictures.decode import decoding
from eyesets._schema.columns import Columns, Row
from eyesets._schema.counts import by_title, published_by_title


@dataclass(frozen=True)
class _Seen:
    id: str
    split: str
    row: Row
    """Without its photograph."""
    key: str
    signature: Signature
    shares: Shares


def audit(folder: StrPath, *, against: StrPath | None = None) -> Audit:
    """Measure copies, shortcuts and overlaps in a build.

    `against` is another build, or a folder or archive of pictures, to search for copies as well.
    """
    built = Folder(folder)
    about, columns = built.about, built.about.columns_of()
    looks = ordered_map(
        lambda item: _look(columns, *item), built.rows_with_splits(built.light_config)
    )
    seen = list(progress(looks, "Auditing", built.manifest.row_count()))
    signatures = np.stack([item.signature for item in seen])
    near, compared = list(_near_copies(seen, signatures)), 0
    for name, other in other_signatures(user_path(against)) if against else ():
        compared += 1
        near += [
            NearDuplicate([seen[index].id, name], similarity, against=True)
            for index, similarity in _matches(signatures, other)
        ]
    by_id = {item.id: item for item in seen}
    groups = twin_groups((item.id, item.key) for item in seen)
    by_split = {
        split: [item for item in seen if item.split == split]
        for split in built.manifest.split_sizes()
    }
    return Audit(
        dataset=about.name,
        duplicates=[
            twin_differences(
                columns, [by_id[id].row for id in ids], [by_id[id].split for id in ids]
            )
            for ids in groups
        ],
        near_duplicates=near,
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
        compared_against=compared,
        published=published_by_title(about.published_counts),
        shared_patients=shared_patients((item.split, item.row) for item in seen),
    )


def _look(columns: Columns, split: str, row: Row) -> _Seen:
    with decoding(row[columns.id]):
        return _Seen(
            row[columns.id],
            split,
            row | {columns.photograph: None},
            photograph_key(row),
            signature(row[columns.photograph]),
            covered_shares(columns, row),
        )


def _near_copies(seen: Sequence[_Seen], signatures: Signature) -> Iterator[NearDuplicate]:
    similarities = signatures @ signatures.T
    for first, second in np.argwhere(np.triu(similarities, 1) >= NEAR_COPY):
        if seen[first].key != seen[second].key:
            similarity = round(float(similarities[first, second]), 3)
            yield NearDuplicate([seen[first].id, seen[second].id], similarity, against=False)


def _matches(signatures: Signature, other: Signature) -> Iterator[tuple[int, float]]:
    similarities = signatures @ other
    for index in np.flatnonzero(similarities >= NEAR_COPY):
        yield int(index), round(float(similarities[index]), 3)
