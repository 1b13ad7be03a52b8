"""Tells the published data from a namesake or a wrong join, which counts cannot."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

Verdict = Literal["match", "differ", "not checked"]
Verdicts = dict[str, dict[str, Verdict]]
"""By split, then for `photographs` and `labels`."""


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
