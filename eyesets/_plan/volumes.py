"""Puts numbered B-scans in order, and finds the numbers that are missing."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from eyesets._errors import Problem, UsageError
from eyesets._plan.patterns import shared_values
from eyesets._plan.roots import OUTSIDE, Root
from eyesets._sources.member import Member
from eyesets._text import listing

_Volume = dict[int, list[Member]]
"""Every copy of each B-scan, by its number."""


class Volumes:
    """The B-scans that one pattern matches. Each release may number them in its own way."""

    def __init__(
        self,
        scans: Iterable[tuple[Member, Mapping[str, str]]],
        roots: Mapping[Member, Root],
        known: Collection[str],
    ) -> None:
        self._shared: list[str] = []
        self._releases: dict[object, dict[tuple[str, ...], _Volume]] = defaultdict(dict)
        for member, fields in scans:
            self._shared = self._shared or [name for name in fields if name in known]
            if "number" not in fields or "number" in known or not self._shared:
                raise UsageError(
                    "The pattern of B-scans needs a field of the photograph's pattern, and a field "
                    "{number} that the photograph's pattern lacks."
                )
            if digits := re.findall("[0-9]{1,4}", fields["number"]):
                volumes = self._releases[roots.get(member, OUTSIDE)[0]]
                volume = volumes.setdefault(shared_values(fields, self._shared), {})
                volume.setdefault(int(digits[-1]), []).append(member)

    def of(
        self, fields: Mapping[str, str], count: int | None
    ) -> tuple[list[list[Member]], list[Problem]]:
        """Return every copy of each of a photograph's B-scans, and the problems of its volume."""
        found, problems = [], []
        for volumes in self._releases.values():
            if not (volume := volumes.get(shared_values(fields, self._shared))):
                continue
            all_start_at_1 = len(volumes) > 1 and all(min(v) == 1 for v in volumes.values())
            first = 1 if all_start_at_1 or len(volume) == count else 0
            if gaps := [str(n) for n in range(first, max(volume)) if n not in volume]:
                folder = str(volume[min(volume)][0]).rpartition("/")[0]
                remedy = "Download or copy that folder again."
                remedy += " If nothing is missing, number them from 0." * (gaps == ["0"])
                cause = f"lacks B-scan {listing(gaps)}."
                problems.append(Problem("scan-missing", folder, cause, remedy))
            found.append([volume[number] for number in sorted(volume)])
        if other := next((scans for scans in found if len(scans) != len(found[0])), None):
            cause = f"and {other[-1][0]} end two copies of one volume, which differ in length."
            remedy = "Remove the wrong copy."
            problems.append(Problem("copies-differ", str(found[0][-1][0]), cause, remedy))
        return [[m for same in scan for m in same] for scan in zip(*found, strict=False)], problems
