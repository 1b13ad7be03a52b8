"""Gives each photograph its outlines, whether their file is for one picture or for many."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from eyesets._errors import EyesetsError, Problem, refusal
from eyesets._limits import OWN_SHEET_BYTES
from eyesets._pictures.outline_files import OutlineFile, parse_outlines
from eyesets._pictures.shapes import Outlines
from eyesets._plan.case_files import File
from eyesets._plan.lookup import Lookup
from eyesets._sheets.format import KnownIds
from eyesets._sources.kinds import OUTLINE_ENDING
from eyesets._sources.member import Member
from eyesets._text import quoted


@dataclass(frozen=True, eq=False)
class Outlined(File):
    """A file of outlines, with the part of each copy that is about one photograph."""

    _outlines: dict[Member, list[Outlines]] = field(default_factory=dict, repr=False)


class OutlineFiles:
    """Parses each file once. `problems` gets the faults of each photograph's files."""

    def __init__(self, problems: dict[File, list[Problem]]) -> None:
        self._problems = problems
        self._parsed: dict[Member, OutlineFile | EyesetsError] = {}
        self._listed: dict[tuple[Member, str], dict[File, list[tuple[Outlines, list[File]]]]] = {}
        self._matched: set[Outlines] = set()

    def of(self, photograph: File, file: File, lookup: Callable[[Member], Lookup]) -> File:
        """Return the file with the photograph's outlines. A picture is returned as it is.

        `lookup` returns the photographs that a file for many pictures can name.
        """
        found: dict[Member, list[Outlines]] = {}
        for member in (m for m in file._copies if OUTLINE_ENDING.search(m.location.plain_name)):
            try:
                found[member] = list(self._about(photograph, member, lookup))
            except EyesetsError as error:
                found[member], known = [], self._problems[photograph]
                known += (problem for problem in error.problems if problem not in known)
        return (
            Outlined(file.stem, file.fields, file._copies, file._pattern, found) if found else file
        )

    def strays(self, members: Iterable[Member] | None = None) -> Iterator[tuple[Member, str]]:
        """Yield each picture that has shapes in a file for many, but that is no photograph."""
        for member in self._parsed if members is None else members:
            if isinstance(parsed := self._parsed.get(member), OutlineFile) and parsed.is_list:
                lone = (p for p in parsed.pictures if p.shapes and p not in self._matched)
                yield from ((member, picture.picture) for picture in lone)

    def _about(
        self, photograph: File, member: Member, lookup: Callable[[Member], Lookup]
    ) -> Iterator[Outlines]:
        parsed = self._parse(member)
        if not parsed.is_list:
            _check_name(parsed.pictures[0].picture, photograph, member)
            yield from parsed.pictures
            return
        if (key := (member, photograph._pattern)) not in self._listed:
            self._listed[key], photographs = defaultdict(list), lookup(member)
            for picture in parsed.pictures:
                for meant in (all_meant := photographs.in_row(member, picture.picture, {})):
                    self._listed[key][meant].append((picture, all_meant))
                    self._matched.add(picture)
        for picture, (first, *others) in self._listed[key].get(photograph, ()):
            if others:
                cause = f": {quoted(picture.picture)} could be {first} or {others[0]}."
                remedy = "Give each picture's path in that file, or rename the photographs."
                raise refusal("ambiguous-mask", member, cause, remedy)
            yield picture

    def _parse(self, member: Member) -> OutlineFile:
        if member not in self._parsed:
            try:
                self._parsed[member] = parse_outlines(member.read(OWN_SHEET_BYTES), member)
            except EyesetsError as error:
                self._parsed[member] = EyesetsError(str(error), error.problems)
        if isinstance(parsed := self._parsed[member], EyesetsError):
            raise EyesetsError(str(parsed), parsed.problems)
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
