"""What an audit finds, as data and in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass

from eyesets._console import Result
from eyesets._schema.columns import UNLABELLED, target
from eyesets._schema.counts import Tally, counts_table
from eyesets._text import counted, text_table

_FEWEST_TO_MENTION = 3


@dataclass(frozen=True)
class Duplicate:
    """For a group of more than two, the differences are those of the pair that differs most."""

    ids: list[str]
    splits: list[str]
    labels: list[str]
    fovea_distance: float | None
    dice: dict[str, float]

    @property
    def title(self) -> str:
        return " = ".join(
            f"{id} ({split})" for id, split in zip(self.ids, self.splits, strict=True)
        )

    @property
    def differences(self) -> str:
        known = set(self.labels) - {UNLABELLED}
        parts = [f"labels differ ({', '.join(self.labels)})"] if len(known) > 1 else []
        if len(known) == 1 and UNLABELLED not in self.labels:
            parts.append("same label")
        if self.fovea_distance is not None:
            parts.append(f"foveas {self.fovea_distance:.0f} px apart")
        parts += [f"{target(mask)} Dice {value:.2f}" for mask, value in self.dice.items()]
        return ", ".join(parts) or "no annotation to compare"


@dataclass(frozen=True)
class NearDuplicate:
    ids: list[str]
    similarity: float
    against: bool
    """Whether the second id names a picture of the other collection."""

    @property
    def title(self) -> str:
        return " ~ ".join(self.ids) + (" (in the other collection)" if self.against else "")


@dataclass(frozen=True)
class Shortcut:
    split: str
    trait: str
    accuracy: float
    """Of answering, for each value of the trait, with its commonest label."""
    majority: float
    labels: dict[str, dict[str, int]]
    """By the trait's value, how often each label occurs."""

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
    dataset: str
    duplicates: list[Duplicate]
    near_duplicates: list[NearDuplicate]
    shortcuts: list[Shortcut]
    overlaps: list[Overlap]
    counts: Tally
    compared_against: int
    """The number of pictures of the other collection."""
    published: Tally
    shared_patients: dict[str, list[str]]
    """The splits of each patient who is in more than one."""

    def duplicates_in_words(self) -> str:
        if not self.duplicates:
            return "No two photographs are byte-identical."
        across = sum(len(set(group.splits)) > 1 for group in self.duplicates)
        leak = " A model trained on one split has seen part of the other." if across else ""
        return (
            f"{counted(len(self.duplicates), 'group')} of byte-identical photographs, {across} "
            f"across splits.{leak}"
        )

    def near_duplicates_in_words(self) -> str:
        others = counted(self.compared_against, "other picture")
        where = f", here or among {others}" if self.compared_against else ""
        if not self.near_duplicates:
            return f"No resized, recompressed or cropped copy was found{where}."
        return f"{counted(len(self.near_duplicates), 'pair')} of near-copies{where}."

    def shortcut_table(self) -> list[list[str]]:
        rows = [
            [s.split, s.trait, f"{s.accuracy:.1%}", f"{s.majority:.1%}", s.giveaways]
            for s in self.shortcuts
        ]
        return [["split", "from this alone", "labels right", "majority class", "note"], *rows]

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
        yield self.duplicates_in_words()
        yield from (f"  {group.title}: {group.differences}" for group in self.duplicates)
        yield f"\n{self.near_duplicates_in_words()}"
        yield from (f"  {p.title}: similarity {p.similarity:.2f}" for p in self.near_duplicates)
        if self.shared_patients:
            yield f"\n{counted(len(self.shared_patients), 'patient')} in more than one split."
            yield from (f"  {id}: {', '.join(s)}" for id, s in self.shared_patients.items())
        if self.shortcuts:
            yield f"\nShortcuts to the label\n{text_table(self.shortcut_table())}"
        if self.overlaps:
            yield f"\nOverlap between masks\n{text_table(self.overlap_table())}"
        counts = counts_table(self.counts, self.published)
        yield f"\nClasses and masks\n{text_table(counts)}"
