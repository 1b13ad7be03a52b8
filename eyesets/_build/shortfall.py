"""Compares what was found with the published counts.

A missing mask file would read as "no lesion", and only these counts can show it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from eyesets._build.cases import Case
from eyesets._schema.columns import Row, flag_of
from eyesets._schema.counts import tally
from eyesets._schema.dataset import Count, DatasetSpec
from eyesets._text import listing, text_table


@dataclass(frozen=True)
class Difference:
    split: str
    count: Count
    found: int
    lacking: Sequence[str]
    """The ids without it, if every sample should have it."""

    @property
    def firm(self) -> bool:
        return self.split in self.count.firm


def differences(
    spec: DatasetSpec, splits: Iterable[str], rows: Sequence[Row], unread: Sequence[Case]
) -> Iterator[Difference]:
    """The counts that are off, even if each case without a row gets the benefit of the doubt."""
    counted, every = tally(spec, rows), spec.counts[0]
    for split in splits:
        pending = [case for case in unread if case.split == split]
        for count in spec.counts:
            certain = counted.get(split, {}).get(count.title)
            guesses = {case.id: _might_count(spec, count, case) for case in pending}
            if count is not every and certain is None and not any(guesses.values()):
                continue
            least = (certain or 0) + sum(bool(c.photographs) for c in pending if count is every)
            most = (certain or 0) + sum(guess is not False for guess in guesses.values())
            if not least <= count.expected(split) <= most:
                lacking = [
                    row[spec.columns.id]
                    for row in rows
                    if count.expected(split) == every.expected(split)
                    and spec.split_of_row(row) == split
                    and not count.holds(row.get(count.column))
                ]
                yield Difference(split, count, most, lacking)


def _might_count(spec: DatasetSpec, count: Count, case: Case) -> bool | None:
    """None where only the row could tell."""
    if count.column == spec.columns.id:
        return True
    if count.column == spec.columns.volume:
        return bool(case.scans or case.raw_volumes)
    for mask in spec.columns.masks:
        if count.column == flag_of(mask):
            return case.has_mask_file(mask)
    return count.holds(case.values[count.column]) if count.column in case.values else None


def differences_table(found: Iterable[Difference]) -> str:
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
