"""What an audit finds, as data and in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass

from eyesets._console import Result
from eyesets._schema.columns import UNLABELLED
from eyesets._schema.names import target
from eyesets._schema.published import Tally, counts_table
from eyesets._text import counted, listing, text_table

MOST_PAIRS = 100_000
"""Of near-copies that are listed. A thousand copies of one photograph make half a million."""
_FEWEST_TO_MENTION = 3
_SECOND = "probably a second photograph of the same eye"


@dataclass(frozen=True)
class Verdict:
    test_cases: int
    test_in_train: int
    """How many test cases have a copy in train."""
    validation_in_train: int
    groups: int
    labels_differ: int
    """How many groups of copies disagree in their labels."""
    in_other_collection: int


@dataclass(frozen=True)
class CopyGroup:
    """All the cases that show one photograph, or a second one that matches it."""

    ids: list[str]
    splits: list[str]
    labels: list[str]
    leak: bool
    labels_differ: bool
    identical: bool
    mirrored: bool
    second_photograph: bool = False

    @property
    def title(self) -> str:
        names = [f"{id} ({split})" for id, split in zip(self.ids, self.splits, strict=True)]
        return listing(names, 12, " = " if self.identical else " ~ ")


@dataclass(frozen=True)
class Duplicate:
    """For a group of more than two, the differences are those of the pair that differs most."""

    ids: list[str]
    splits: list[str]
    labels: list[str]
    fovea_distance: float | None
    dice: dict[str, float]


@dataclass(frozen=True)
class NearDuplicate:
    ids: list[str]
    similarity: float
    against: bool
    """Whether the second id names a picture of the other collection."""
    mirrored: bool
    second_photograph: bool = False
    """Whether it is probably a second photograph of the same eye, and not a copy."""


@dataclass(frozen=True)
class Shortcut:
    split: str
    trait: str
    accuracy: float
    """Of answering, for each value of the trait, with its commonest label."""
    majority: float
    labels: dict[str, dict[str, int]]
    """By the trait's value, how often each label occurs."""
    label: str
    """The column that is predicted."""

    @property
    def giveaways(self) -> str:
        return "; ".join(
            f"all {count} with {value} are {label}"
            for value, counts in self.labels.items()
            for label, count in counts.items()
            if len(counts) == 1 and count >= _FEWEST_TO_MENTION and self.majority < 1
        )


@dataclass(frozen=True)
class Overlap:
    split: str
    masks: list[str]
    both: int
    overlapping: int
    largest_share: float
    """Of the second mask that the first one covers."""


@dataclass(frozen=True, repr=False)
class Audit(Result):
    verdict: Verdict
    dataset: str
    groups: list[CopyGroup]
    duplicates: list[Duplicate]
    near_duplicates: list[NearDuplicate]
    near_duplicate_count: int
    shortcuts: list[Shortcut]
    overlaps: list[Overlap]
    counts: Tally
    compared_against: int
    """The number of pictures of the other collection."""
    published: Tally
    shared_patients: dict[str, list[str]]
    """The splits of each patient who is in more than one."""
    point_distances: list[dict[str, float]]
    """For each of `duplicates`, how many pixels apart its annotations of each point lie."""

    def is_clean(self) -> bool:
        is_flawed = (group.leak or group.labels_differ for group in self.groups)
        return not (any(is_flawed) or self.shared_patients)

    def verdict_in_words(self) -> str:
        verdict, leaks = self.verdict, sum(group.leak for group in self.groups)
        parts = []
        if verdict.test_cases and "train" in self.counts:
            parts.append(
                f"Test cases with a copy in train: {verdict.test_in_train} of {verdict.test_cases}."
            )
        if verdict.validation_in_train:
            parts.append(f"Validation cases with a copy in train: {verdict.validation_in_train}.")
        if verdict.groups:
            parts.append(
                f"Groups of copies: {verdict.groups}, of which {leaks} across splits and "
                f"{verdict.labels_differ} with labels that disagree."
            )
        elif self.compared_against:
            parts.append("No two cases of this build are copies of each other.")
        else:
            parts.append("No photograph has a copy in this build.")
        if self.shared_patients:
            parts.append(f"{counted(len(self.shared_patients), 'patient')} in more than one split.")
        if self.compared_against:
            others = counted(self.compared_against, "other picture")
            parts.append(f"Cases with a copy among {others}: {verdict.in_other_collection}.")
        if seconds := sum(pair.second_photograph for pair in self.near_duplicates):
            parts.append(f"Matches that are {_SECOND}, not a copy: {seconds}.")
        return " ".join(parts)

    def copies_in_words(self) -> str:
        if not self.groups:
            return "No identical, resized, recompressed, cropped or mirrored copy was found."
        identical = f"{counted(len(self.duplicates), 'set')} of" if self.duplicates else "no"
        return (
            f"{counted(len(self.groups), 'group')} of copies, with {identical} byte-identical "
            "photographs. Leaks come first: there, a model has seen part of another split."
        )

    def groups_in_words(self) -> Iterator[tuple[CopyGroup, str]]:
        identical = {
            twins.ids[0]: [
                *(f"{name}s {pixels:.0f} px apart" for name, pixels in distances.items()),
                *(f"{target(mask)} Dice {value:.2f}" for mask, value in twins.dice.items()),
            ]
            for twins, distances in zip(self.duplicates, self.point_distances, strict=True)
        }
        twins = {duplicate.ids[0]: duplicate.ids for duplicate in self.duplicates}
        for group in self.groups:
            parts = []
            if group.labels_differ:
                between = " against " if any(", " in label for label in group.labels) else ", "
                parts.append(f"labels differ ({listing(group.labels, between=between)})")
            elif UNLABELLED not in group.labels:
                parts.append("same label")
            if group.identical and group.ids[0] in identical:
                parts += [*identical[group.ids[0]], "byte-identical"]
            else:
                kinds = ["mirrored"] * group.mirrored + [_SECOND] * group.second_photograph
                parts += kinds or ["resized or recompressed"]
                if sets := [listing(twins[id], between=" = ") for id in group.ids if id in twins]:
                    parts.append(f"but some are byte-identical ({listing(sets, between='; ')})")
            yield group, ", ".join(parts)

    def patient_lines(self) -> list[str]:
        return [f"{id}: {', '.join(splits)}" for id, splits in self.shared_patients.items()]

    def shortcut_table(self) -> list[list[str]]:
        rows = [
            [s.split, s.trait, f"{s.accuracy:.1%}", f"{s.majority:.1%}", s.giveaways]
            for s in self.shortcuts
        ]
        table = [["split", "from this alone", "labels right", "majority class", "note"], *rows]
        labels = ["label", *(shortcut.label for shortcut in self.shortcuts)]
        is_one = len(set(labels[1:])) == 1
        return table if is_one else [[name, *row] for name, row in zip(labels, table, strict=True)]

    def overlap_table(self) -> list[list[str]]:
        rows = [
            [
                item.split,
                " and ".join(map(target, item.masks)),
                f"{item.overlapping} of {item.both}",
                f"{item.largest_share:.0%} of the {target(item.masks[1])}",
            ]
            for item in self.overlaps
        ]
        return [["split", "masks", "cases where they meet", "at most"], *rows]

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        yield self.verdict_in_words()
        if self.groups:
            yield f"\n{self.copies_in_words()}"
        for group, words in self.groups_in_words():
            yield f"  {'Leak: ' if group.leak else ''}{group.title}: {words}"
        if others := [pair for pair in self.near_duplicates if pair.against]:
            yield "\nCopies in the other collection"
        for pair in others:
            how = ", mirrored" * pair.mirrored + f", {_SECOND}" * pair.second_photograph
            yield f"  {' ~ '.join(pair.ids)}: similarity {pair.similarity:.2f}{how}"
        if self.shared_patients:
            yield "\nPatients in more than one split"
            yield from (f"  {line}" for line in self.patient_lines())
        if self.shortcuts:
            yield f"\nShortcuts to the label\n{text_table(self.shortcut_table())}"
        if self.overlaps:
            yield f"\nOverlap between masks\n{text_table(self.overlap_table())}"
        counts = counts_table(self.counts, self.published)
        yield f"\nClasses and masks\n{text_table(counts)}"
