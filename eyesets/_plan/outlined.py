"""Gives each photograph its outlines, whether their file is for one picture or for many."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from eyesets._errors import EyesetsError, Problem, option, refusal
from eyesets._limits import OWN_SHEET_BYTES
from eyesets._pictures.outline_files import OutlineFile, parse_outlines
from eyesets._pictures.shapes import Outlines
from eyesets._plan.case_files import File
from eyesets._plan.lookup import Lookup
from eyesets._sheets.format import KnownIds
from eyesets._sources.kinds import OUTLINE_ENDING
from eyesets._sources.member import Member
from eyesets._text import counted, listing, quoted

_LookupFor = Callable[[Mapping[str, str], str], Lookup]


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Outlined(File):
    """A file of outlines, with the part of each copy that is about one photograph."""

    _outlines: Mapping[Member, Sequence[Outlines]]
    _problems: Sequence[Problem]

    @property
    def is_empty(self) -> bool:
        drawn = (picture.shapes for pictures in self._outlines.values() for picture in pictures)
        return not (self._problems or any(drawn)) and len(self._outlines) == len(self._copies)


class OutlineFiles:
    """Parses each file once. `lookup` gives the photographs of a pattern that have some fields."""

    def __init__(self, lookup: _LookupFor) -> None:
        self._lookup = lookup
        self._parsed: dict[Member, OutlineFile | Sequence[Problem]] = {}
        self._listed: dict[tuple[Member, str], dict[File, list[tuple[Outlines, list[File]]]]] = {}
        self._matched: set[Outlines] = set()

    def joined(self, photograph: File, files: Sequence[File]) -> File | None:
        """Return the files as copies of one, without those for many that lack the photograph."""
        copies, outlines, problems = [], dict[Member, list[Outlines]](), list[Problem]()
        for member, fields in ((m, file.fields) for file in files for m in file._copies):
            if OUTLINE_ENDING.search(member.location.plain_name):
                try:
                    if not (found := list(self._about(photograph, member, fields))):
                        continue
                except EyesetsError as error:
                    found, problems = [], [*problems, *error.problems]
                outlines[member] = found
            copies.append(member)
        if not copies:
            return None
        file = files[0].stem, files[0].fields, copies, files[0]._pattern
        return Outlined(*file, _outlines=outlines, _problems=problems) if outlines else File(*file)

    def is_list(self, member: Member) -> bool:
        return isinstance(parsed := self._parsed.get(member), OutlineFile) and parsed.is_list

    def strays(self) -> Iterator[Problem]:
        """Yield a problem for each file that has shapes for unknown pictures."""
        for member, parsed in self._parsed.items():
            pictures = parsed.pictures if isinstance(parsed, OutlineFile) and parsed.is_list else ()
            if names := [p.picture for p in pictures if p.shapes and p not in self._matched]:
                count, which = counted(len(names), "picture"), listing(map(quoted, names))
                cause = f"has outlines for {count} without a photograph: {which}."
                remedy = f"Add the photographs, or pass {option('partial')}."
                yield Problem("no-photograph", str(member), cause, remedy)

    def _about(
        self, photograph: File, member: Member, fields: Mapping[str, str]
    ) -> Iterator[Outlines]:
        parsed = self._parse(member)
        if not parsed.is_list:
            _check_name(parsed.pictures[0].picture, photograph, member)
            yield from parsed.pictures
            return
        if (key := (member, photograph._pattern)) not in self._listed:
            self._listed[key], lookup = defaultdict(list), self._lookup(fields, photograph._pattern)
            for picture in parsed.pictures:
                meant = lookup.in_row(member, picture.picture, {})
                for file in meant:
                    self._listed[key][file].append((picture, meant))
                    self._matched.add(picture)
        for picture, (first, *others) in self._listed[key].get(photograph, ()):
            if others:
                cause = f": {quoted(picture.picture)} could be {first} or {others[0]}."
                remedy = (
                    "Give each picture's path in that file. If each split has such a file, put "
                    "{split} into its pattern."
                )
                raise refusal("ambiguous-mask", member, cause, remedy)
            yield picture

    def _parse(self, member: Member) -> OutlineFile:
        if member not in self._parsed:
            try:
                self._parsed[member] = parse_outlines(member.read(OWN_SHEET_BYTES), member)
            except EyesetsError as error:
                self._parsed[member] = error.problems
        if not isinstance(parsed := self._parsed[member], OutlineFile):
            raise EyesetsError(str(parsed[0]), parsed)
        return parsed


def _check_name(picture: str, photograph: File, member: Member) -> None:
    if picture and not KnownIds([photograph.stem]).find(picture):
        raise refusal(
            "other-picture",
            member,
            f"was drawn on {quoted(picture)}, but it is read for {photograph}.",
            "Give it the name of the photograph that it was drawn on. If that photograph was "
            "renamed, correct `imagePath` in this file.",
        )
