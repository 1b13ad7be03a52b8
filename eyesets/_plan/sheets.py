"""Opens the sheets that a builder asks for, and tracks which of their rows are used."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from eyesets._errors import EyesetsError, Problem, option, refusal
from eyesets._plan.case_files import File
from eyesets._plan.lookup import Lookup
from eyesets._plan.releases import Ids
from eyesets._sheets.records import Record, is_called, read_records
from eyesets._sources.member import Member
from eyesets._text import counted, listing, quoted

Header = str | tuple[str, ...]
"""A header, or the headers that one column may have, with the publisher's first."""
Said = Callable[[Record], Mapping[str, str]]
"""Returns the values that a row gives for the fields of the photographs' pattern."""


def spellings(header: Header) -> tuple[str, ...]:
    return (header,) if isinstance(header, str) else header


class Sheet:
    """The rows of one sheet, by the photograph that they name."""

    def __init__(self, member: Member, records: Sequence[Record], ids: Ids | None = None) -> None:
        self.member, self.records = member, list[Record]()
        self.strays: list[Record] = []
        """The rows that name none of the dataset's published ids."""
        for record in records:
            is_a_stray = ids and not ids.find(record.file_name)
            (self.strays if is_a_stray else self.records).append(record)
        self._rows: dict[Lookup, dict[Member, list[Record]]] = {}
        self._asked_for: set[int] = set()
        self.gives = defaultdict[str, bool](bool)
        """For each header that the builder has asked a release for, whether it has any value."""

    def records_of(self, photograph: File, among: Lookup, said: Said) -> list[Record]:
        if among not in self._rows:
            self._rows[among] = defaultdict(list)
            for record in self.records:
                for file in among.in_row(self.member, record.file_name, said(record)):
                    self._rows[among][file._copies[0]].append(record)
        records = self._rows[among].get(photograph._copies[0], [])
        self._asked_for.update(map(id, records))
        return records

    def lone_records(self) -> list[Record]:
        """Return the rows that no photograph has asked for."""
        return [record for record in self.records if id(record) not in self._asked_for]

    def lack(self) -> str:
        headers = listing(quoted(h.rstrip("*")) for h, has in self.gives.items() if not has)
        return f"{self.member} gives no value for {headers or 'any case'}."

    def gaps(self) -> Iterator[Problem]:
        if lone := dict.fromkeys(quoted(record.file_name) for record in self.lone_records()):
            cause = f"has {counted(len(lone), 'row')} without a photograph: {listing(lone)}."
            remedy = f"Add the photographs, or pass {option('partial')}."
            yield Problem("no-photograph", str(self.member), cause, remedy)


class Sheets:
    """The sheets that a builder has asked for. Each is read once."""

    def __init__(self, ids: Ids | None, *, are_small: bool) -> None:
        self._ids, self._are_small = ids, are_small
        self._sheets: dict[Member, Sheet | None] = {}
        self._notes: dict[Member, list[str]] = {}
        self._unread: dict[Member, str] = {}
        """For each sheet that the user has named, what to say if it gives nothing."""
        self.problems: list[Problem] = []

    def open(self, member: Member, id_header: Header, headers: Sequence[str] = ()) -> Sheet | None:
        """Return a sheet, or None if it cannot be read."""
        if member not in self._sheets:
            self._sheets[member] = None
            try:
                records, self._notes[member] = read_records(
                    member, spellings(id_header), headers, is_small=self._are_small
                )
                if again := [r for r in records if is_called(r.file_name, r.id_header)]:
                    cause, remedy = "is a second, other header.", "Put all rows under one header."
                    raise refusal("two-headers", again[0].where, cause, remedy)
                self._sheets[member] = Sheet(member, records, self._ids)
            except EyesetsError as error:
                if member in self._unread and error.problems[0].code == "no-id-column":
                    self._unread[member] = str(error)
                else:
                    self.problems += error.problems
        return self._sheets[member]

    def open_named(self, member: Member, id_header: Header) -> Sheet | None:
        """Return a sheet from outside the releases, or None if it is about something else."""
        if member not in self._unread:
            self._unread[member] = ""
            sheet = self.open(member, id_header)
            strays = [record.file_name for record in sheet.strays] if sheet else []
            if other := next((name for name in strays if re.search("[0-9]", name)), None):
                self._sheets[member] = None
                self._unread[member] = f"{member} has ids of other data, such as {quoted(other)}."
        return self._sheets[member]

    def used(self) -> list[Sheet]:
        """Return the sheets that were read, but not a named one that has no value to give."""
        sheets = filter(None, self._sheets.values())
        return [s for s in sheets if s.member not in self._unread or any(s.gives.values())]

    def notes(self) -> Iterator[str]:
        """Yield the warnings about the sheets that are used."""
        for sheet in self.used():
            yield from self._notes[sheet.member]
            if sheet.strays:
                rows = listing((record.where for record in sheet.strays), 3)
                yield f"These rows name no photograph, and are passed over: {rows}."
            if sheet.member not in self._unread and not (
                sheet.records and all(sheet.gives.values())
            ):
                yield sheet.lack()

    def unused(self) -> Iterator[str]:
        """Yield the reason why each named sheet that is not used gives nothing."""
        for member, reason in self._unread.items():
            sheet = self._sheets[member]
            if reason or (sheet and not any(sheet.gives.values())):
                yield f"A named sheet is not used. {sheet.lack() if sheet else reason}"
