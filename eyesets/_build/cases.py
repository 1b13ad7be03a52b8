"""A sample's files and sheet values, gathered before any pixel is read."""

from dataclasses import dataclass, field
from typing import Any

from eyesets._plan.layout import Release, Rule
from eyesets._sources.member import Member


@dataclass
class Case:
    id: str
    split: str
    photographs: list[Member] = field(default_factory=list)
    """Every copy, the preferred one first."""
    masks: list[tuple[Rule, Member]] = field(default_factory=list)
    scans: dict[Rule, dict[int, list[Member]]] = field(default_factory=dict)
    """For each layout that has the volume, the copies of each B-scan by number."""
    raw_volumes: list[Member] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)
    known_masks: frozenset[str] = frozenset()
    """The masks that the source has for this split. Any other is unknown, not absent."""
    problems: list[str] = field(default_factory=list)

    def has_mask_file(self, column: str) -> bool:
        return any(column in rule.masks for rule, _ in self.masks)

    @property
    def volume_bytes(self) -> int:
        volumes = self.scans.values()
        return max((sum(copies[0].size for copies in v.values()) for v in volumes), default=0)


@dataclass
class Index:
    cases: list[Case]
    releases: list[Release]
    unknown: list[Member]
    problems: list[str] = field(default_factory=list)
    """Those that leaving out a sample would not solve."""
    rows_without_photograph: list[str] = field(default_factory=list)
    """Problems that a partial build accepts."""

    @property
    def complete(self) -> bool:
        return all(release.complete for release in self.releases)
