"""Compares what was found with the published counts.

A lost mask file would read as "no lesion", and only these counts can show it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from eyesets._plan.cases import PlannedCase
from eyesets._schema.columns import Columns, Row, flag_of
from eyesets._schema.counts import Count
from eyesets._text import listing, text_table


@dataclass(frozen=True)
class Difference:
    split: str
    count: Count
    found: int
    lacking: Sequence[str]
    """The ids without it, if every case should have it."""

    @property
    def is_firm(self) -> bool:
        return self.split in self.count.firm


def differences(
    counts: Sequence[Count],
    columns: Columns,
    split: str,
    rows: Sequence[Row],
    without_row: Sequence[PlannedCase],
) -> Iterator[Difference]:
    """The counts that are off even if each case without a row gets the benefit of the doubt."""
    size = next((count.expected(split) for count in counts if count.column == columns.id), None)
    for count in counts:
        if (expected := count.expected(split)) is None:
            continue
        counted = count.among(rows)
        chances = [_would_count(count, case, columns) for case in without_row]
        least = counted or 0
        if count.column == columns.id:
            least += sum(bool(case.photographs) for case in without_row)
        elif counted is None and not any(chances):
            continue  # The split does not have this annotation.
        most = (counted or 0) + sum(chance is not False for chance in chances)
        if not least <= expected <= most:
            lacking = [row[columns.id] for row in rows if not count.holds(row.get(count.column))]
            yield Difference(split, count, most, lacking if expected == size else [])


def _would_count(count: Count, case: PlannedCase, columns: Columns) -> bool | None:
    """None where only its row could tell."""
    if count.column == columns.id:
        return True
    if count.column == columns.volume:
        return bool(case.volumes or case.raw_volume)
    if count.column in map(flag_of, columns.masks):
        return count.column in map(flag_of, case.mask_files)
    return count.holds(case.values[count.column]) if count.column in case.values else None


def differences_table(found: Sequence[Difference]) -> str:
    rows = [
        [
            item.split,
            item.count.title,
            str(item.found),
            str(item.count.expected(item.split)),
            f"none for {listing(item.lacking)}" if item.lacking else "",
        ]
        for item in found
    ]
    return text_table([["split", "count", "found", "published", ""], *rows])
