"""The published counts and fingerprints of a dataset, beside those of a build.

Fingerprints tell the published data from a namesake or a wrong join, which counts cannot.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from eyesets._schema.columns import SPLITS, Row, Schema
from eyesets._schema.names import flag_of, target
from eyesets._text import listing

Tally = dict[str, dict[str, int | None]]
"""By split, then by count. None where the split lacks that annotation."""


_MOST_CLASSES_COUNTED = 20
Verdict = Literal["match", "differ", "not checked"]
Verdicts = dict[str, dict[str, Verdict]]
"""By split, then for `photographs`, `masks`, `labels` and `points`."""
FINGERPRINTS_FILE = "fingerprints.json"
_MOST_FILES_NAMED = 8
_CAUSES = {
    "photographs": "They may have been encoded again, or be another dataset's with these ids.",
    "masks": "They may have been edited or swapped.",
    "labels": "A sheet may have been sorted apart from its ids, or be another dataset's.",
    "points": "A sheet may have been sorted apart from its ids, or have its columns swapped.",
}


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
    withheld: tuple[str, ...] = ()
    """The splits in which a smaller edition of the dataset lacks this annotation altogether."""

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


def withheld_counts(
    counts: Sequence[Count], is_lacking: Callable[[Count, str], bool]
) -> list[tuple[Count, str]]:
    """Return each withheld count with its split if all are lacking, as in the smaller edition."""
    pairs = [(count, split) for count in counts for split in count.withheld]
    return pairs if all(is_lacking(*pair) for pair in pairs) else []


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
        if number is None and not expected:
            return "-"
        if expected is None:
            return str(number)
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
    """By id, of the file's bytes or, unless it is a JPEG, of its pixels. A few may be enough."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """By split, of the lines `V0001,0` and so on, sorted by id, each ending in a line feed.

    Several labels stand in one line, in the order of their columns.
    """
    masks: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By column and then by id, of the pixels. A case that is not listed has no such mask."""
    points: Mapping[str, str] = field(default_factory=dict)
    """By split, as for the labels, with each point's x and y."""

    @classmethod
    def beside(cls, builder_file: str) -> Self:
        """Read the fingerprints.json that lies beside a builder's `__file__`."""
        return cls(**json.loads(Path(builder_file).with_name(FINGERPRINTS_FILE).read_bytes()))


def fingerprint_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def fingerprint_of_labels(labels: Mapping[str, object]) -> str:
    return fingerprint_of("".join(f"{id},{labels[id]}\n" for id in sorted(labels)).encode())


def verdict_lines(verdicts: Verdicts, *, is_published_data: bool) -> Iterator[str]:
    if is_published_data:
        *first, last = (kind[:-1] for kind in _CAUSES if _splits(verdicts, kind, "match"))
        kinds = f"{', '.join(first)} and {last}" if first else last
        yield f"This is the published data: every {kinds} matches its fingerprint."
        return
    words = {"match": "match the published ones", "differ": "differ from the published ones"}
    for kind in _CAUSES:
        subject = "photographs on record" if kind == "photographs" else kind
        for verdict, text in words.items():
            if splits := _splits(verdicts, kind, verdict):
                yield f"The {subject} of {splits} {text}."
        if splits := _splits(verdicts, kind, "not checked"):
            yield f"The {kind} of {splits} could not be compared with the published ones."


def mismatches(verdicts: Verdicts, differing: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Yield a warning for each kind that differs. `differing` has the files of each kind."""
    for kind, cause in _CAUSES.items():
        if splits := _splits(verdicts, kind, "differ"):
            where = "The card's plan says where they came from."
            if files := differing.get(kind):
                names = listing(files, _MOST_FILES_NAMED, "; ")
                where = f"Files that differ ({len(files):,}): {names}."
                where += " manifest.json lists each one." * (len(files) > _MOST_FILES_NAMED)
            yield f"The {kind} of {splits} differ from the published fingerprints. {cause} {where}"


def _splits(verdicts: Verdicts, kind: str, verdict: str) -> str:
    return ", ".join(split for split, found in verdicts.items() if found.get(kind) == verdict)
