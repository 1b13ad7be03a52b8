"""The sets of cases that the page's fixed counts stand for, so that each count can open them."""

import base64
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from typing import NamedTuple

import numpy as np

from eyesets._audit.findings import Audit
from eyesets._store.folder import Folder

Subsets = dict[str, Set[str]]
"""Ids by a title, which the page shows as the filter's name."""
WITHOUT_COPIES = "without any copies"


class CountLink(NamedTuple):
    """A table's cell that opens the cases of one subset in one split."""

    text: str
    subset: str
    split: str


def leak_filters(built: Folder, findings: Audit, ids: Set[str], scored: Collection[str]) -> Subsets:
    """Return the cases without an identical photograph elsewhere, and those without any copy.

    The `scored` splits count as one, since a copy between two of them is no leak.
    """

    def side(split: str) -> str:
        return "scored" if split in scored else split

    def without(groups: Iterable[tuple[Sequence[str], Sequence[str]]]) -> Set[str]:
        leaks = (own for own, splits in groups if len(set(map(side, splits))) > 1)
        return ids - {id for group in leaks for id in group}

    noun = built.about.columns_of().noun
    return {
        f"without shared {noun}s": without((d.ids, d.splits) for d in findings.duplicates),
        WITHOUT_COPIES: without((g.ids, g.splits) for g in findings.groups),
    }


def linked_counts(built: Folder) -> tuple[list[list[str | CountLink]], Subsets]:
    """Return the manifest's table of counts with a link in each cell, and the links' subsets."""
    id = built.about.columns_of().id
    counts = {count.title: count for count in built.about.published_counts}
    found: dict[str, dict[str, set[str]]] = {title: defaultdict(set) for title in counts}
    for split, row in built.scalar_rows(with_volume=True):
        for title, count in counts.items():
            if count.holds(row.get(count.column, True)):
                found[title][split].add(row[id])

    def cell(text: str, title: str, split: str) -> str | CountLink:
        # These rows lack the pictures, so a count of a picture column that has gaps gets no link.
        number = built.manifest.counts.get(split, {}).get(counts[title].key)
        is_whole = number and number == len(found[title][split])
        return CountLink(text, f"counted as {title}", split) if is_whole else text

    header, *rows = built.manifest.counts_table()
    table: list[list[str | CountLink]] = [[*header]]
    for title, *texts in rows:
        table.append([title, *(cell(t, title, s) for t, s in zip(texts, header[1:], strict=True))])
    return table, {f"counted as {title}": set().union(*found[title].values()) for title in found}


def packed(subsets: Mapping[str, Set[str]], ids: Collection[str]) -> dict[str, str]:
    """Return each subset in base64, with one bit for each of `ids`."""
    bits = {title: np.packbits([id in each for id in ids]) for title, each in subsets.items()}
    return {title: base64.b64encode(each.tobytes()).decode() for title, each in bits.items()}
