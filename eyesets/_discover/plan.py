"""Collects the files that look like the dataset's but are not used, each with the reason."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from eyesets._schema.plan_table import PassedOver
from eyesets._sources.member import Location


@dataclass(frozen=True)
class Objection:
    reason: str
    """It ends with how to have the files included."""
    depth: int | None = None
    """How many parts the folder has that this is true of; None for the file's own folder."""


class PassedOverFiles:
    def __init__(self) -> None:
        self._groups: dict[tuple[str, str], list[Location]] = defaultdict(list)

    def add(self, location: Location, objection: Objection) -> None:
        where = location.shown_to(objection.depth or len(location.folder))
        self._groups[where, objection.reason].append(location)

    def records(self, used: Iterable[Location] = ()) -> list[PassedOver]:
        """A file that one source passes over may be `used` through another."""
        taken = {location.parts for location in used} if self._groups else set()
        records = []
        for (where, reason), all_files in sorted(self._groups.items(), key=lambda item: item[0]):
            if files := [file for file in all_files if file.parts not in taken]:
                name = where if len(files) > 1 else str(files[0])
                records.append(PassedOver(where=name, files=len(files), reason=reason))
        return records
