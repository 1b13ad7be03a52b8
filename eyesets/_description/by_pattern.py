"""Finds the files that a description's patterns name, and joins them by their fields."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import chain
from typing import NamedTuple

from eyesets._description.keys import SplitsTable
from eyesets._description.names import target_name
from eyesets._description.photographs import is_picture
from eyesets._description.table import Gathered, OwnCase
from eyesets._errors import Problem, raise_all, refusal
from eyesets._plan.patterns import PLACEHOLDER, regex_of
from eyesets._plan.plan import shown
from eyesets._sources.kinds import ANY_SHEET_SUFFIX
from eyesets._sources.member import Member
from eyesets._text import counted, listing, printable, quoted

_PATHS_COMPARED = 300


class Match(NamedTuple):
    fields: dict[str, str]
    literal: int
    """The number of fixed characters in the pattern. Of two matches, the higher number wins."""


Matches = dict[Member, Match]
_Values = frozenset[tuple[str, str]]


class Patterns:
    """The files that each pattern of a description matches."""

    def __init__(self, members: Sequence[Member], gathered: Gathered, wrapper: str) -> None:
        self._paths = {m: unicodedata.normalize("NFC", m.location.path) for m in members}
        self._start = f"(?:{re.escape(wrapper)})?" if wrapper else ""
        self._gathered, description = gathered, gathered.description
        self._mistakes: list[Problem] = []
        photographs = self._find("photographs", description.photographs)
        self.sheets = self._find("sheet.files", description.sheet.files)
        self.masks = {
            target_name(name): self._find(f"masks.{name}.files", table.files)
            for name, table in description.masks.items()
            if table.files
        }
        raise_all(self._mistakes)
        self.photographs = self._without_masks(photographs)
        if description.photographs and not self.photographs:
            cause = ": each file that `photographs` matches is a mask too."
            remedy = "Give the masks a pattern of their own."
            raise refusal("nothing-found", gathered.file, cause, remedy)

    def _without_masks(self, photographs: Matches) -> Matches:
        """Return the photographs, after deciding about files that a mask's pattern also matches."""
        both = [(masks, m) for masks in self.masks.values() for m in masks if m in photographs]
        if not both:
            return photographs
        cases = (OwnCase.of(member, match.fields) for member, match in photographs.items())
        partners, are_masks = Partners(cases, self._gathered.description.splits), set()
        for masks, member in both:
            others = [c for c in partners.of(masks[member].fields) if c.photograph is not member]
            if others or masks[member].literal >= photographs[member].literal:
                are_masks.add(member)
            else:
                del masks[member]
        return {member: match for member, match in photographs.items() if member not in are_masks}

    @property
    def matched(self) -> set[Member]:
        return {*self.photographs, *self.sheets}.union(*self.masks.values())

    def _find(self, key: str, patterns: Sequence[str]) -> Matches:
        found: Matches = {}
        for pattern in patterns:
            matches = dict(self._matching(pattern, of_sheets=key == "sheet.files"))
            if not matches:
                there = listing(map(printable, self._paths_like(pattern))) or "none"
                cause = f": `{key}` has the pattern {printable(pattern)}, which matches no file."
                remedy = (
                    "A pattern must match the whole path, from the top of the source folder. These "
                    f"paths are there: {there}."
                )
                self._mistakes.append(Problem("no-match", self._gathered.file, cause, remedy))
            for member, match in matches.items():
                if member not in found or match.literal > found[member].literal:
                    found[member] = match
        return found

    def _matching(self, pattern: str, *, of_sheets: bool = False) -> Iterator[tuple[Member, Match]]:
        regex = re.compile(self._start + regex_of(pattern), re.IGNORECASE)
        literal, takes_any_suffix = len(PLACEHOLDER.sub("", pattern)), pattern[-1:] in "*}"
        for member, path in self._paths.items():
            if (match := regex.fullmatch(path)) and (
                not takes_any_suffix
                or (re.search(ANY_SHEET_SUFFIX, member.key) if of_sheets else is_picture(member))
            ):
                yield member, Match(match.groupdict(), literal)

    def _paths_like(self, pattern: str) -> list[str]:
        """Return up to four paths that resemble the pattern, each from another folder or suffix."""
        kinds = {re.sub(r"[^/.]*(\.\w*)?$", r"\1", p): p for p in reversed(self._paths.values())}
        paths = sorted(kinds.values())[:_PATHS_COMPARED]
        closest = get_close_matches(PLACEHOLDER.sub("", pattern), paths, 8, 0)
        return sorted(closest, key=lambda path: path[-4:].lower() != pattern[-4:].lower())[:4]

    def join_masks(self, partners: "Partners") -> dict[str, list[Member]]:
        """Give each case its masks. Return the masks that have no photograph, by target."""
        gathered, used = self._gathered, set[Member]()
        for target, masks in self.masks.items():
            for member, match in masks.items():
                cases = partners.of(match.fields)
                for case in cases:
                    used.add(member)
                    gathered.add_mask(case, target, member)
                    if "id" in match.fields and len(cases) > 1:
                        cause = f"would serve both {cases[0].photograph} and {cases[1].photograph}."
                        remedy = (
                            "Add a field that tells them apart, such as {split}, to "
                            f"`masks.{target}.files`."
                        )
                        case.problems.append(Problem("ambiguous-mask", str(member), cause, remedy))
        self._doubt_negatives()
        return {t: [m for m in masks if m not in used] for t, masks in self.masks.items()}

    def _doubt_negatives(self) -> None:
        """Warn of masks in another format, which `missing = "negative"` would count as empty."""
        matched = self.matched
        for name, table in self._gathered.description.masks.items():
            patterns = table.files if table.missing == "negative" else []
            loose = (re.sub(r"\.\w+$", ".*", pattern) for pattern in patterns)
            if missed := [m for p in loose for m, _ in self._matching(p) if m not in matched]:
                self._gathered.warnings.append(
                    f"{counted(len(missed), 'file')} in {shown(missed)} would match "
                    f"`masks.{name}.files` but for the suffix, such as "
                    f"{quoted(missed[0].location.name)}, and a missing mask counts as negative. "
                    "End the pattern in .* to read them."
                )


class Partners:
    """Finds the photographs that have the same value as a file in every field that they share."""

    def __init__(self, cases: Iterable[OwnCase], splits: SplitsTable) -> None:
        self._splits = splits
        self._by_fields: dict[frozenset[str], list[OwnCase]] = defaultdict(list)
        self._indexes: dict[frozenset[str], dict[_Values, list[OwnCase]]] = {}
        for case in cases:
            self._by_fields[frozenset(case.fields)].append(case)

    def of(self, fields: Mapping[str, str]) -> list[OwnCase]:
        index = self._index(frozenset(fields))
        return [case for values in self.shared_values(fields) for case in index.get(values, ())]

    def shared_values(self, fields: Mapping[str, str]) -> tuple[_Values, ...]:
        """Return the field values that the file's photographs must have, for each set of fields."""
        return tuple(dict.fromkeys(self._values(fields, names) for names in self._by_fields))

    def _index(self, names: frozenset[str]) -> dict[_Values, list[OwnCase]]:
        if names not in self._indexes:
            index = self._indexes[names] = defaultdict(list)
            for case in chain.from_iterable(self._by_fields.values()):
                index[self._values(case.fields, names)].append(case)
        return self._indexes[names]

    def _values(self, fields: Mapping[str, str], names: frozenset[str]) -> _Values:
        values = {name: fields[name].lower() for name in names.intersection(fields)}
        if "split" in values:
            values["split"] = self._splits.translate(values["split"]) or values["split"]
        return frozenset(values.items())
