"""Counts of rows, beside the published ones."""

from collections.abc import Iterable, Mapping

from eyesets._schema.columns import Row
from eyesets._schema.dataset import SPLITS, Count, DatasetSpec

Tally = dict[str, dict[str, int | None]]
"""By split, then by the count's title. None where the split lacks that annotation."""


def tally(spec: DatasetSpec, rows: Iterable[Row]) -> Tally:
    by_split: dict[str, list[Row]] = {split: [] for split in SPLITS}
    for row in rows:
        by_split[spec.split_of_row(row)].append(row)
    return {
        split: {count.title: _count(count, rows) for count in spec.counts}
        for split, rows in by_split.items()
        if rows
    }


def _count(count: Count, rows: list[Row]) -> int | None:
    values = [row[count.column] for row in rows if row.get(count.column) is not None]
    return sum(map(count.holds, values)) if values else None


def counts_table(
    spec: DatasetSpec, found: Mapping[str, Mapping[str, int | None]]
) -> list[list[str]]:
    """Each cell says how many there are, and how many were published."""

    def cell(count: Count, split: str) -> str:
        number = found.get(split, {}).get(count.title)
        return "not in source" if number is None else f"{number} ({count.expected(split)})"

    rows = [[count.title, *(cell(count, split) for split in SPLITS)] for count in spec.counts]
    return [["found (published)", *SPLITS], *rows]
