"""From what the user named to the plan, each step only when it is first needed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import finalize

from eyesets._build.locate import locate
from eyesets._errors import EyesetsError
from eyesets._paths import StrPath
from eyesets._plan.finds import find, interest_in
from eyesets._plan.places import Photographs
from eyesets._plan.plan import NothingFoundError, Plan, make_plan
from eyesets._plan.siblings import Owners
from eyesets._registry import dataset_names, find_builder
from eyesets._schema.about import About
from eyesets._sources.walk import Sources, source_files
from eyesets._text import listing, printable


@dataclass
class Intake:
    about: About
    dataset: Any
    """The builder's class, which unlike its layout can be pickled."""
    named: Sequence[StrPath]
    spool_near: Path | None = None
    dry_run: bool = False

    def __getstate__(self) -> dict[str, Any]:
        """Open files stay behind, so another process plans again."""
        return {
            name: value for name, value in vars(self).items() if name not in ("sources", "plan")
        }

    @cached_property
    def paths(self) -> list[Path]:
        return locate(
            self.about.name, self.dataset.ORIGIN, self.named, may_download=not self.dry_run
        )

    @cached_property
    def sources(self) -> Sources:
        opened = Sources(
            self.paths, interest_in(self.dataset.LAYOUT, dry_run=self.dry_run), self.spool_near
        )
        finalize(self, opened.close)
        return opened

    @cached_property
    def plan(self) -> Plan:
        names = printable(listing(path.name for path in source_files(self.paths)))
        try:
            return make_plan(self.sources, self.dataset.LAYOUT, self.about, names)
        except NothingFoundError as error:
            first, *rest = str(error).split("\n")
            hints = [
                f"It looks like {name.upper()}: try `eyesets build {name}`."
                for name in dataset_names()
                if name != self.about.name
                and (not rest or name.upper() in str(rest))
                and self._holds(name)
            ]
            raise EyesetsError("\n".join([" ".join([first, *hints]), *rest])) from None

    def close(self) -> None:
        if "sources" in vars(self):
            self.sources.close()

    def _holds(self, name: str) -> bool:
        with suppress(EyesetsError):
            other, members = find_builder(name), self.sources.members
            owners = Owners(members, other.LAYOUT, other.FINGERPRINTS)
            finds = (find(member, other.LAYOUT) for member in members)
            first = next((f for f in finds if f and isinstance(f.place, Photographs)), None)
            return first is not None and owners.of_photographs([first]) is None
        return False
