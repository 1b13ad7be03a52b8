"""What an audit finds, as data and in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass

from eyesets._columns.column import UNLABELLED
from eyesets._columns.names import target
from eyesets._columns.picture import NOUNS
from eyesets._console import Result
from eyesets._schema.published import Tally, counts_table
from eyesets._text import counted, listing, text_table
from eyesets._types import Modality

MOST_PAIRS = 100_000
"""The most near-copy pairs that are listed. 1,000 copies of a photograph make half a million."""
_FEWEST_TO_MENTION = 3
_SECOND = "probably a second photograph of the same eye"


@dataclass(frozen=True)
class Verdict:
    """The main counts of an `Audit`. Both identical photographs and near-copies count."""

    test_cases: int
    """The number of cases in the test split."""
    test_in_train: int
    """The number of test cases that have a copy in train."""
    validation_in_train: int
    """The number of validation cases that have a copy in train."""
    groups: int
    """The number of groups of copies."""
    labels_differ: int
    """The number of groups of copies whose labels disagree."""
    in_other_collection: int
    """The number of cases that have a copy in the collection that `against` names."""


@dataclass(frozen=True)
class CopyGroup:
    """A group of cases whose photographs match, as identical files or as near-copies."""

    ids: list[str]
    """The ids of the cases."""
    splits: list[str]
    """The split of each case, in the order of `ids`."""
    labels: list[str]
    """The labels of each case in words, such as `PM`, in the order of `ids`."""
    leak: bool
    """Whether the cases lie in more than one split."""
    labels_differ: bool
    """Whether the labelled cases disagree on any label."""
    identical: bool
    """Whether all the photographs are byte-identical."""
    mirrored: bool
    """Whether one of the photographs is a mirror image of another."""
    second_photograph: bool = False
    """Whether one of the photographs is probably a second photograph of the same eye."""

    @property
    def title(self) -> str:
        """The ids with their splits, joined by `=` if they are identical and by `~` if not."""
        names = [f"{id} ({split})" for id, split in zip(self.ids, self.splits, strict=True)]
        return listing(names, 12, " = " if self.identical else " ~ ")


@dataclass(frozen=True)
class Duplicate:
    """A set of byte-identical photographs, and how much their annotations disagree.

    With more than two cases, each measure is that of the pair that differs most. Only the first 20
    distinct annotations are compared.
    """

    ids: list[str]
    """The ids of the cases."""
    splits: list[str]
    """The split of each case, in the order of `ids`."""
    labels: list[str]
    """The labels of each case in words, such as `PM`, in the order of `ids`."""
    dice: dict[str, float]
    """For each mask's column, the Dice score between the cases' masks."""


@dataclass(frozen=True)
class NearDuplicate:
    """A pair of matching photographs, such as an original and its resized copy."""

    ids: list[str]
    """The two ids. If `against` is true, the second is a picture of the other collection."""
    similarity: float
    """The correlation between the two patterns of vessels. A match has 0.5 to 1.

    B-scans are compared by their speckle, and a match has 0.7 to 1.
    """
    against: bool
    """Whether the match is with the other collection. Such a match may be byte-identical."""
    mirrored: bool
    """Whether one photograph is a mirror image of the other."""
    second_photograph: bool = False
    """Whether the match is probably a second photograph of the same eye, and not a copy.

    This is true if the similarity is below 0.9, neither photograph is mirrored, and both have the
    same size, of at least 900 pixels a side.
    """


@dataclass(frozen=True)
class Shortcut:
    """How well a label can be guessed from one trait alone, such as the camera."""

    split: str
    """The split in which this was measured."""
    trait: str
    """The trait: a column such as `device` or `id_prefix`, or `image_size`."""
    accuracy: float
    """The accuracy of guessing, for each value of the trait, its most common class.

    It is measured on the cases that the guesses were fitted to, so it is too high in a small split.
    """
    majority: float
    """The accuracy of always guessing the split's most common class, for comparison."""
    labels: dict[str, dict[str, int]]
    """The number of cases of each class, as `labels[value of the trait][class]`."""
    label: str
    """The column of the label that is guessed."""

    @property
    def giveaways(self) -> str:
        """A text that names each value of the trait whose 3 or more cases all have one class."""
        return "; ".join(
            f"all {count} cases with {value} are {label}"
            for value, counts in self.labels.items()
            for label, count in counts.items()
            if len(counts) == 1 and count >= _FEWEST_TO_MENTION and self.majority < 1
        )


@dataclass(frozen=True)
class Overlap:
    """How often two target masks overlap in one split."""

    split: str
    """The split in which this was measured."""
    masks: list[str]
    """The columns of the two masks."""
    both: int
    """The number of cases that have both masks."""
    overlapping: int
    """The number of those cases in which the two masks share at least one pixel."""
    largest_share: float
    """The largest share of the second mask that the first mask covers in any case, 0 to 1."""


@dataclass(frozen=True)
class Agreement:
    """How well two observers agree on a label, over all splits."""

    labels: list[str]
    """The columns of the first observer's label and of the second observer's."""
    both: int
    """The number of cases that both observers graded."""
    agreeing: float
    """The share of those cases in which both chose the same class, 0 to 1."""
    kappa: float | None
    """Cohen's kappa. It is `None` if both observers gave every case one and the same class."""
    quadratic: bool
    """Whether the kappa has quadratic weights, as it does if the classes are ordered."""


@dataclass(frozen=True, repr=False)
class Audit(Result):
    """The result of `audit`: the copies, leaks, shortcuts and overlapping masks in a build.

    Print it to see a summary. The fields are the keys that `eyesets audit --json` prints.
    """

    verdict: Verdict
    """The main counts, such as the number of test cases that have a copy in train."""
    dataset: str
    """The name of the dataset, such as `palm`. It is `custom` for a build of your own data."""
    groups: list[CopyGroup]
    """Each group of cases whose photographs match. Groups that span splits come first."""
    duplicates: list[Duplicate]
    """Each set of byte-identical photographs, and how much their annotations disagree."""
    near_duplicates: list[NearDuplicate]
    """The pairs of near-copies in the build, and all matches with the other collection.

    A near-copy is the same photograph after it was resized, recompressed, mirrored or cropped to
    its field of view. At most 100,000 pairs are listed.
    """
    near_duplicate_count: int
    """The number of such pairs, including those that `near_duplicates` does not list."""
    shortcuts: list[Shortcut]
    """For each split, label and trait, how well that trait alone predicts the label."""
    overlaps: list[Overlap]
    """For each split and pair of target masks, how often the two masks overlap."""
    counts: Tally
    """The number of cases with each class, mask and so on, as `counts[split][title]`.

    A count is `None` where the split lacks that annotation.
    """
    compared_against: int
    """The number of pictures in the collection that `against` names, or 0 without one."""
    published: Tally
    """The published counts, with the same titles as `counts`. An unpublished count is `None`."""
    shared_patients: dict[str, list[str]]
    """The splits of each patient who is in more than one split, by `patient_id`."""
    point_distances: list[dict[str, float]]
    """For each item of `duplicates`, the distance between the annotations of each point.

    The keys are the points' names, and the distances are in pixels.
    """
    agreements: list[Agreement]
    """For each second observer's label, how well it agrees with the first observer's."""
    modality: Modality = "fundus"
    """`fundus` if the pictures are photographs, and `oct` if they are B-scans."""

    def is_clean(self) -> bool:
        """Return whether no copies leak or disagree on a label, and no patient spans splits.

        Copies in the other collection do not count.
        """
        is_flawed = (group.leak or group.labels_differ for group in self.groups)
        return not (any(is_flawed) or self.shared_patients)

    def verdict_in_words(self) -> str:
        """Return the main counts as sentences. They are the first line of the printed audit."""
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
                f"Groups of copies: {verdict.groups}. Groups that span splits: {leaks}. "
                f"Groups whose labels disagree: {verdict.labels_differ}."
            )
        elif self.compared_against:
            parts.append("No two cases of this build are copies of each other.")
        else:
            parts.append(f"No {NOUNS[self.modality]} has a copy in this build.")
        if self.shared_patients:
            parts.append(f"{counted(len(self.shared_patients), 'patient')} in more than one split.")
        if self.compared_against:
            others = counted(self.compared_against, "other picture")
            parts.append(f"Cases with a copy among {others}: {verdict.in_other_collection}.")
        if seconds := sum(pair.second_photograph for pair in self.near_duplicates):
            parts.append(f"Matches that are {_SECOND}, not a copy: {seconds}.")
        return " ".join(parts)

    def copies_in_words(self) -> str:
        """Return a text that says how many groups of copies were found."""
        if not self.groups:
            cropped = ", cropped" * (self.modality == "fundus")
            return f"No identical, resized, recompressed{cropped} or mirrored copy was found."
        identical = f"{counted(len(self.duplicates), 'set')} of" if self.duplicates else "no"
        return (
            f"{counted(len(self.groups), 'group')} of copies, with {identical} byte-identical "
            f"{NOUNS[self.modality]}s. A group that spans splits is a leak, and is listed first."
        )

    def groups_in_words(self) -> Iterator[tuple[CopyGroup, str]]:
        """Yield each group of copies, with a text on how its photographs and labels differ."""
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
            elif len(set(group.labels)) == 1 and UNLABELLED not in group.labels:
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
        """Return a line such as `P12: train, test` for each patient in more than one split."""
        return [f"{id}: {', '.join(splits)}" for id, splits in self.shared_patients.items()]

    def shortcut_table(self) -> list[list[str]]:
        """Return `shortcuts` as rows of text, with the header first."""
        rows = [
            [s.split, s.trait, f"{s.accuracy:.1%}", f"{s.majority:.1%}", s.giveaways]
            for s in self.shortcuts
        ]
        table = [["split", "guessed from", "accuracy", "majority class", "note"], *rows]
        labels = ["label", *(shortcut.label for shortcut in self.shortcuts)]
        is_one = len(set(labels[1:])) == 1
        return table if is_one else [[name, *row] for name, row in zip(labels, table, strict=True)]

    def overlap_table(self) -> list[list[str]]:
        """Return `overlaps` as rows of text, with the header first."""
        rows = [
            [
                item.split,
                " and ".join(map(target, item.masks)),
                f"{item.overlapping} of {item.both}",
                f"{item.largest_share:.0%} of the {target(item.masks[1])}",
            ]
            for item in self.overlaps
        ]
        return [["split", "masks", "cases with overlap", "largest overlap"], *rows]

    def agreement_table(self) -> list[list[str]]:
        """Return `agreements` as rows of text, with the header first."""
        rows = [
            [
                " and ".join(item.labels),
                f"{item.both:,}",
                f"{item.agreeing:.1%}",
                "-"
                if item.kappa is None
                else f"{item.kappa:z.3f}" + " (quadratic)" * item.quadratic,
            ]
            for item in self.agreements
        ]
        return [["labels", "graded by both", "same class", "Cohen's kappa"], *rows]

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
        if self.agreements:
            yield f"\nAgreement between observers\n{text_table(self.agreement_table())}"
        counts = counts_table(self.counts, self.published)
        yield f"\nClasses and masks\n{text_table(counts)}"
