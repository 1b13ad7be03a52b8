"""Finds the files that a description's patterns name, and joins them by their fields."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from eyesets._discover.own.cases import Gathered, OwnCase
from eyesets._discover.own.description import Description
from eyesets._discover.own.names import split_named, target_name
from eyesets._discover.own.photographs import is_picture
from eyesets._discover.patterns import PLACEHOLDER, regex_of
from eyesets._discover.plan import shown
from eyesets._errors import EyesetsError, raise_all
from eyesets._sheets.cells import value_key
from eyesets._sources.kinds import ANY_SHEET_SUFFIX
from eyesets._sources.member import Member
from eyesets._text import counted, listing, printable, quoted

_PATHS_COMPARED = 300


class Match(NamedTuple):
    fields: dict[str, str]
    literal: int
    """How many characters its pattern spells out. Of two patterns, that with more is meant."""


Matches = dict[Member, Match]


class Patterns:
    """The files that each pattern of a description matches."""

    def __init__(self, members: Sequence[Member], gathered: Gathered, wrapper: str) -> None:
        self._paths = {m: unicodedata.normalize("NFC", m.location.path) for m in members}
        self._start = f"(?:{re.escape(wrapper)})?" if wrapper else ""
        self._gathered, self._mistakes, description = gathered, list[str](), gathered.description
        photographs = self._find("photographs", description.photographs)
        self.sheets = self._find("sheet.files", description.sheet.files)
        self.masks = {
            target_name(name): self._find(f"masks.{name}.files", table.files)
            for name, table in description.masks.items()
            if table.files
        }
        raise_all(self._mistakes)
        both = [(masks, m) for masks in self.masks.values() for m in masks if m in photographs]
        cases = [OwnCase.of(m, match.fields) for m, match in photographs.items()] if both else []
        partners, are_masks = Partners(cases, description), set()
        for masks, member in both:
            has_a_partner = any(
                c.photograph is not member for c in partners.of(masks[member].fields)
            )
            if has_a_partner or masks[member].literal >= photographs[member].literal:
                are_masks.add(member)
            else:
                del masks[member]
        photographs = {m: match for m, match in photographs.items() if m not in are_masks}
        self.photographs = photographs
        if description.photographs and not photographs:
            raise EyesetsError(
                f"{gathered.file}: each file that `photographs` matches is a mask too. Give the "
                "masks a pattern of their own."
            )

    @property
    def matched(self) -> set[Member]:
        return {*self.photographs, *self.sheets}.union(*self.masks.values())

    def _find(self, key: str, patterns: Sequence[str]) -> Matches:
        found: Matches = {}
        for pattern in patterns:
            matches = dict(self._matching(pattern, of_sheets=key == "sheet.files"))
            if not matches:
                there = listing(map(printable, self._paths_like(pattern))) or "none"
                self._mistakes.append(
                    f"{self._gathered.file}: `{key}` has the pattern {printable(pattern)}, which "
                    "matches no file. A pattern matches the whole path from the folder. These "
                    f"paths are there: {there}."
                )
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
        """One path for each folder and suffix, those most like the pattern first."""
        kinds = {re.sub(r"[^/.]*(\.\w*)?$", r"\1", p): p for p in reversed(self._paths.values())}
        paths = sorted(kinds.values())[:_PATHS_COMPARED]
        closest = get_close_matches(PLACEHOLDER.sub("", pattern), paths, 8, 0)
        return sorted(closest, key=lambda path: path[-4:].lower() != pattern[-4:].lower())[:4]

    def join_masks(self, partners: "Partners") -> dict[str, list[Member]]:
        """Give each case its masks, and return by target those that have no photograph."""
        gathered, used = self._gathered, set[Member]()
        for target, masks in self.masks.items():
            for member, match in masks.items():
                cases = partners.of(match.fields)
                used.update([member] if cases else [])
                for case in cases:
                    gathered.add_mask(case, target, member)
                if "id" in match.fields and len(cases) > 1:
                    cases[0].problems.append(
                        f"{member} would serve both {cases[0].photograph} and "
                        f"{cases[1].photograph}. Add a field that tells them apart, such as "
                        f"{{split}}, to `masks.{target}.files`."
                    )
                    for case in cases[1:]:
                        case.problems.append(cases[0].problems[-1])
        self._doubt_negatives()
        return {t: [m for m in masks if m not in used] for t, masks in self.masks.items()}

    def _doubt_negatives(self) -> None:
        """A mask that was saved in another format would count as a healthy eye."""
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
    """Finds the photographs that agree with a file in every field that both have."""

    def __init__(self, cases: Iterable[OwnCase], description: Description) -> None:
        self._description = description
        self._by_fields: dict[frozenset[str], list[OwnCase]] = defaultdict(list)
        self._indexes: dict[frozenset[str], dict[object, list[OwnCase]]] = {}
        for case in cases:
            self._by_fields[frozenset(case.fields)].append(case)

    def of(self, fields: Mapping[str, str]) -> list[OwnCase]:
        return [case for key in self.keys(fields) for case in self._indexes[key[0]].get(key, ())]

    def keys(self, fields: Mapping[str, str]) -> tuple[tuple[frozenset[str], object], ...]:
        """Files with equal keys have the same partners."""
        names = frozenset(fields)
        if names not in self._indexes:
            index = self._indexes[names] = defaultdict(list)
            for own, cases in self._by_fields.items():
                for case in cases:
                    index[names, self._values(case.fields, own & names)].append(case)
        keys = ((names, self._values(fields, own & names)) for own in self._by_fields)
        return tuple(dict.fromkeys(keys))

    def _values(self, fields: Mapping[str, str], names: Iterable[str]) -> object:
        return tuple(
            (name, (name == "split" and translated(fields[name], self._description)) or value)
            for name in sorted(names)
            for value in [fields[name].lower()]
        )


def translated(text: str, description: Description) -> str | None:
    """The split that a cell or a folder's name stands for."""
    names = {value_key(name): split for name, split in description.splits.names.items()}
    return names.get(value_key(text)) or split_named(text)
