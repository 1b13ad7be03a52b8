"""The published counts and fingerprints of a dataset, and how a build is compared with them.

Fingerprints detect what counts cannot: another dataset with the same ids, or labels that were
joined to the wrong photographs.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from eyesets._columns.kind import Counted
from eyesets._columns.schema import Schema
from eyesets._pictures.fingerprints import fingerprint_of
from eyesets._schema.splits import SPLITS
from eyesets._text import listing, with_and
from eyesets._types import Row

Tally = dict[str, dict[str, int | None]]
"""Numbers of rows by split, and then by a count's key or title. None marks a missing annotation."""

Verdict = Literal["match", "differ", "not checked"]
Verdicts = dict[str, dict[str, Verdict]]
"""Verdicts by split, and then by kind: `photographs`, `masks`, `labels` or `points`."""
FINGERPRINTS_FILE = "fingerprints.json"
_MOST_FILES_NAMED = 8
_CAUSES = {
    "photographs": "They may have been re-encoded, or come from another dataset with these ids.",
    "masks": "They may have been edited or swapped.",
    "labels": "A sheet may have been sorted without its id column, or come from another dataset.",
    "points": "A sheet may have been sorted without its id column, or have its columns swapped.",
}


@dataclass(frozen=True)
class Count:
    """A published number of rows in each split, which a build is checked against.

    Examples:
        >>> from eyesets.builder import Count
        >>> masks = Count("exudate masks", "has_exudate_mask", True, (52, 0, 13))
        >>> masks.expected("test")
        13
    """

    title: str
    """The count's name in the card and in printed tables, such as `disc masks`."""
    column: str
    """The name of the column whose values are counted."""
    value: bool | int | str | None
    """The value to count; for a label, the class's number. None counts all values but null."""
    published: tuple[int | None, int | None, int | None] | None
    """The published numbers for train, validation and test. None stands for an unknown number."""
    firm: tuple[str, ...] = SPLITS
    """The splits in which another number stops the build, unless it is partial.

    In the other splits, a difference only gives a warning.
    """
    withheld: tuple[str, ...] = ()
    """The splits in which a smaller edition of the dataset lacks this annotation altogether."""
    earlier: Mapping[str, int] = field(default_factory=dict, hash=False)
    """The numbers of an earlier version, by split. They are accepted too, but are not shown."""

    @property
    def key(self) -> str:
        """The count's name in a manifest, such as `pm_label=1`. It does not depend on the title."""
        value = str(self.value).lower() if isinstance(self.value, bool) else self.value
        return self.column if value is None else f"{self.column}={value}"

    def expected(self, split: str) -> int | None:
        """Return the published number for a split, or None if there is none.

        Args:
            split: `train`, `validation` or `test`.
        """
        return self.published and self.published[SPLITS.index(split)]

    def admits(self, split: str, least: int, most: int) -> bool:
        """Return whether any version's number lies in a range. An unknown number does.

        Args:
            split: `train`, `validation` or `test`.
            least: The fewest rows that may count.
            most: The most rows that may count.
        """
        number = self.expected(split)
        return number is None or any(
            least <= n <= most for n in (number, self.earlier.get(split, number))
        )

    def holds(self, value: object) -> bool:
        """Return whether a row with this value is counted.

        Args:
            value: The row's value in `column`.
        """
        return value is not None and self.value in (None, value)

    def among(self, rows: Sequence[Row]) -> int | None:
        """Return how many of the rows are counted, or None if `column` is null in all of them.

        Args:
            rows: The rows, each a dict of values by column name.
        """
        values = [row[self.column] for row in rows if row.get(self.column) is not None]
        return sum(map(self.holds, values)) if values else None


def withheld_counts(
    counts: Sequence[Count], is_lacking: Callable[[Count, str], bool]
) -> list[tuple[Count, str]]:
    """Return the withheld (count, split) pairs if the source lacks them all, and otherwise none.

    A source that lacks only some of them is not the smaller edition: it has lost files.
    """
    pairs = [(count, split) for count in counts for split in count.withheld]
    return pairs if all(is_lacking(*pair) for pair in pairs) else []


def plain_counts(columns: Schema) -> tuple[Count, ...]:
    """Return the things to count in a dataset that has no published counts."""
    counted: list[Counted] = [(f"{columns.noun}s", columns.id, None)]
    counted += (count for kind in columns.kinds for count in kind.counts())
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
        and not count.admits(split, number, number)
    ]


def by_title(counts: Sequence[Count], found: Tally) -> Tally:
    return {
        split: {c.title: numbers.get(c.key) for c in counts} for split, numbers in found.items()
    }


def published_by_title(counts: Sequence[Count]) -> Tally:
    return {split: {count.title: count.expected(split) for count in counts} for split in SPLITS}


def counts_table(found: Tally, published: Tally) -> list[list[str]]:
    """Return a table of the found and published numbers. Both tallies are keyed by title."""

    def cell(title: str, split: str) -> str:
        number, expected = found.get(split, {}).get(title), published[split][title]
        if number is None and not expected:
            return "-"
        if expected is None:
            return str(number)
        return "not in source" if number is None else f"{number} ({expected})"

    is_published = any(n is not None for split in SPLITS for n in published[split].values())
    # A dataset that is published without one of the splits gets no column for it.
    splits = [s for s in SPLITS if s in found or any(published[s].values()) or not is_published]
    rows = [[title, *(cell(title, split) for split in splits)] for title in published[SPLITS[0]]]
    rows = [row for row in rows if set(row[1:]) != {"-"}]
    return [["found (published)" if is_published else "found", *splits], *rows]


@dataclass(frozen=True)
class Fingerprints:
    """Hashes of a dataset's published pictures and values, by which a build recognises them.

    Each fingerprint is the first 16 hex digits of a SHA-256. `scripts/record_fingerprints.py`
    computes them from a build of the real data, and `Fingerprints.beside` reads its output.

    Examples:
        >>> from eyesets.builder import Fingerprints
        >>> fingerprints = Fingerprints(
        ...     photographs={"H0001": "2ee25bb5acb61792"}, labels={"train": "193b1ad5083a0153"}
        ... )
    """

    photographs: Mapping[str, str] = field(default_factory=dict)
    """The fingerprint of each photograph, by id. Photographs that are not listed are not compared.

    It is the hash of the file's bytes. For any format but JPEG, it may instead be the hash of the
    pixels.
    """
    labels: Mapping[str, str] = field(default_factory=dict)
    """The fingerprint of all labels in a split, by split.

    It is the hash of one line for each case, such as `V0001,0`. The lines are sorted by id, and
    each ends in a line feed. Several labels share one line, in the order of their columns. A
    null label is empty text, and a case whose labels are all null has no line.
    """
    masks: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The fingerprint of each mask's pixels, by column and then by id.

    A case that is not listed under a column is expected to have no such mask.
    """
    points: Mapping[str, str] = field(default_factory=dict)
    """The fingerprint of all points in a split, by split.

    It is computed like that of the labels, with each point's x and y in place of a label.
    """
    derived: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The splits whose fingerprint in `labels` comes from a list that others have derived.

    Each split is given with the labels that its list has. The fingerprint covers only those.
    """

    @classmethod
    def beside(cls, builder_file: str) -> Self:
        """Return the fingerprints from the file `fingerprints.json` in a builder's folder.

        Args:
            builder_file: The `__file__` of the builder's module.
        """
        return cls(**json.loads(Path(builder_file).with_name(FINGERPRINTS_FILE).read_bytes()))


def fingerprint_of_labels(labels: Mapping[str, object]) -> str:
    return fingerprint_of("".join(f"{id},{labels[id]}\n" for id in sorted(labels)).encode())


def verdict_lines(
    verdicts: Verdicts, derived: Mapping[str, Sequence[str]], *, is_published_data: bool
) -> Iterator[str]:
    if is_published_data:
        kinds = with_and(kind[:-1] for kind in _CAUSES if _splits(verdicts, kind, "match"))
        yield f"This is the published data: every {kinds} matches its fingerprint."
        return
    words = {"match": "match", "differ": "differ from"}
    for kind in _CAUSES:
        subject = "photographs on record" if kind == "photographs" else kind
        second_hand = {s: verdicts[s] for s in verdicts if s in derived and kind == "labels"}
        genuine = {split: verdicts[split] for split in verdicts if split not in second_hand}
        for verdict, verb in words.items():
            if splits := _splits(genuine, kind, verdict):
                yield f"The {subject} of {splits} {verb} the published ones."
            if splits := _splits(second_hand, kind, verdict):
                names = {f"`{name}`": None for split in second_hand for name in derived[split]}
                yield (
                    f"The labels of {splits} {verb} a list that others derived from the published "
                    f"ones. That list has {listing(names, 3)}."
                )
        if splits := _splits(verdicts, kind, "not checked"):
            yield f"The {kind} of {splits} could not be compared with the published ones."


def mismatches(verdicts: Verdicts, differing: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Yield a warning for each kind that differs. `differing` has the files of each kind."""
    for kind, cause in _CAUSES.items():
        if splits := _splits(verdicts, kind, "differ"):
            where = "The dataset card lists the files that they were read from."
            if files := differing.get(kind):
                names = listing(files, _MOST_FILES_NAMED, "; ")
                where = f"Files that differ ({len(files):,}): {names}."
                where += " manifest.json lists each one." * (len(files) > _MOST_FILES_NAMED)
            yield f"The {kind} of {splits} differ from the published fingerprints. {cause} {where}"


def _splits(verdicts: Verdicts, kind: str, verdict: str) -> str:
    return ", ".join(split for split, found in verdicts.items() if found.get(kind) == verdict)
