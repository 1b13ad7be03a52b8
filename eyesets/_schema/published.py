"""The published counts and fingerprints of a dataset, beside those of a build.

Fingerprints tell the published data from a namesake or a wrong join, which counts cannot.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from eyesets._schema.columns import SPLITS, Row, Schema
from eyesets._schema.names import flag_of, target

Tally = dict[str, dict[str, int | None]]
"""By split, then by count. None where the split lacks that annotation."""


_MOST_CLASSES_COUNTED = 20
Verdict = Literal["match", "differ", "not checked"]
Verdicts = dict[str, dict[str, Verdict]]
"""By split, then for `photographs` and `labels`."""


@dataclass(frozen=True)
class Count:
    """A published number of rows in each split."""

    title: str
    column: str
    value: bool | int | str | None
    """Rows count if the column has this value or, for None, any value."""
    published: tuple[int, int, int] | None
    firm: tuple[str, ...] = SPLITS
    """The splits in which a difference is an error; in the others it is a warning."""

    @property
    def key(self) -> str:
        """Its name in a manifest, which stays when the title is reworded."""
        value = str(self.value).lower() if isinstance(self.value, bool) else self.value
        return self.column if value is None else f"{self.column}={value}"

    def expected(self, split: str) -> int | None:
        return self.published and self.published[SPLITS.index(split)]

    def holds(self, value: object) -> bool:
        return value is not None and self.value in (None, value)

    def among(self, rows: Sequence[Row]) -> int | None:
        values = [row[self.column] for row in rows if row.get(self.column) is not None]
        return sum(map(self.holds, values)) if values else None


def plain_counts(columns: Schema) -> tuple[Count, ...]:
    """What is counted in a dataset that has no published counts."""
    counted: list[tuple[str, str, int | None]] = [("photographs", columns.id, None)]
    counted += [
        (f"{label.name} {number}" + (f": {name}" * (name != str(number))), label.name, number)
        for label in columns.labels
        for number, name in enumerate(label.classes[:_MOST_CLASSES_COUNTED])
    ]
    counted += [(f"{target(mask)} masks", flag_of(mask), True) for mask in columns.masks]
    counted += [
        (f"{p.name} points", p.visible if p.can_hide else p.x, p.can_hide or None)
        for p in columns.points
    ]
    return tuple(Count(*count, published=None, firm=()) for count in counted)


def tally(counts: Sequence[Count], rows: Mapping[str, Sequence[Row]]) -> Tally:
    return {
        split: {count.key: count.among(rows[split]) for count in counts}
        for split in SPLITS
        if rows.get(split)
    }


def firm_differences(counts: Sequence[Count], found: Tally) -> list[tuple[Count, str, int]]:
    return [
        (count, split, number)
        for count in counts
        for split in count.firm
        if (number := found.get(split, {}).get(count.key)) is not None
        and number != count.expected(split)
    ]


def by_title(counts: Sequence[Count], found: Tally) -> Tally:
    return {
        split: {c.title: numbers.get(c.key) for c in counts} for split, numbers in found.items()
    }


def published_by_title(counts: Sequence[Count]) -> Tally:
    return {split: {count.title: count.expected(split) for count in counts} for split in SPLITS}


def counts_table(found: Tally, published: Tally) -> list[list[str]]:
    """From tallies by title. Each cell says how many there are, and how many were published."""

    def cell(title: str, split: str) -> str:
        number, expected = found.get(split, {}).get(title), published[split][title]
        if expected is None:
            return "-" if number is None else str(number)
        return "not in source" if number is None else f"{number} ({expected})"

    # A dataset that is published without one of the splits gets no column for it.
    splits = [s for s in SPLITS if s in found or set(published[s].values()) != {0}]
    rows = [[title, *(cell(title, split) for split in splits)] for title in published[SPLITS[0]]]
    is_published = any(number is not None for number in published[SPLITS[0]].values())
    return [["found (published)" if is_published else "found", *splits], *rows]


@dataclass(frozen=True)
class Fingerprints:
    """Each is the first 16 hex digits of a SHA-256."""

    photographs: Mapping[str, str] = field(default_factory=dict)
    """Of a few files, by id."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """By split, of the lines `V0001,0` and so on, sorted by id, each ending in a line feed.

    Several labels stand in one line, in the order of their columns.
    """

    def check(
        self, split: str, photographs: Mapping[str, str], labels: Mapping[str, object] | None
    ) -> dict[str, Verdict]:
        """`photographs` are fingerprints by id, and `labels` None unless the split has them all."""
        found: dict[str, list[bool]] = {"photographs": [], "labels": []}
        for id, fingerprint in photographs.items():
            found["photographs"].append(fingerprint == self.photographs[id])
        if labels is not None and split in self.labels:
            found["labels"].append(fingerprint_of_labels(labels) == self.labels[split])
        return {
            kind: ("match" if all(same) else "differ") if same else "not checked"
            for kind, same in found.items()
        }


def fingerprint_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def fingerprint_of_labels(labels: Mapping[str, object]) -> str:
    return fingerprint_of("".join(f"{id},{labels[id]}\n" for id in sorted(labels)).encode())


def verdict_lines(verdicts: Verdicts) -> Iterator[str]:
    words = {"match": "match the published ones", "differ": "differ from the published ones"}
    for kind, subject in (("photographs", "The photographs on record"), ("labels", "The labels")):
        for verdict, text in words.items():
            if splits := _splits(verdicts, kind, verdict):
                yield f"{subject} of {splits} {text}."
        if splits := _splits(verdicts, kind, "not checked"):
            yield f"The {kind} of {splits} could not be compared with the published ones."


def mismatches(verdicts: Verdicts) -> Iterator[str]:
    causes = {
        "photographs": "They may have been encoded again, or be another dataset's with these ids.",
        "labels": "A sheet may have been sorted apart from its ids, or be another dataset's.",
    }
    for kind, cause in causes.items():
        if splits := _splits(verdicts, kind, "differ"):
            yield (
                f"The {kind} of {splits} differ from the published fingerprints. {cause} The "
                "card's plan says where they came from."
            )


def _splits(verdicts: Verdicts, kind: str, verdict: str) -> str:
    return ", ".join(split for split, found in verdicts.items() if found.get(kind) == verdict)
