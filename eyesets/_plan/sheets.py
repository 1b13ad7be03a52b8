"""Opens the sheets that a builder asks for, and tracks which of their rows are used."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from eyesets._errors import EyesetsError, Problem, option, raise_all, refusal
from eyesets._plan.case_files import File
from eyesets._plan.lookup import Lookup
from eyesets._plan.names import split_named
from eyesets._plan.releases import Ids
from eyesets._sheets.cells import NO_SIDE, Cell, patient_key, side_of, value_key, word
from eyesets._sheets.fields import EYE, SAYS_EYE, side_named
from eyesets._sheets.format import ROUNDED_IDS, bare_name
from eyesets._sheets.headers import is_called
from eyesets._sheets.records import Record, header_for, read_records
from eyesets._sources.member import Member
from eyesets._text import counted, listing, quoted, toml_line

Header = str | tuple[str, ...]
"""A header, or the headers that one column may have, with the publisher's first."""
_DAY = re.compile("([0-9]{4})[-_./]([0-9]{2})[-_./]([0-9]{2})")
_RESTORE = "Restore that header. If the sheet is about other data, leave it out of the sources."
_Key = tuple[Member, tuple[str, ...], tuple[tuple[str, str], ...]]
Said = Callable[[Record], Mapping[str, str]]
"""Returns the values that a row gives for the fields of the photographs' pattern."""


def spellings(header: Header) -> tuple[str, ...]:
    return (header,) if isinstance(header, str) else header


def field_key(name: str, text: str) -> str:
    """Return a key that all spellings of a field's value share, in a path or in a cell."""
    known = side_of(text) if name == EYE else split_named(text) if name == "split" else None
    text = value_key(bare_name(text) if name == "id" else text)
    return known or patient_key("".join(day.groups()) if (day := _DAY.fullmatch(text)) else text)


def naming_header(match: Mapping[str, str]) -> str:
    """Return the header in `match` by which messages name a row."""
    return match[min(match, key=lambda name: (name != "id", name in (EYE, "split")))]


def by_fields(match: Mapping[str, str]) -> Mapping[str, str]:
    """Return `match`, or nothing if it only says which column names the photographs."""
    return {} if list(match) == ["id"] else match


class Sheet:
    """The rows of one sheet, by the photograph that they name, or by the fields in `match`."""

    def __init__(
        self,
        member: Member,
        records: Sequence[Record],
        ids: Ids | None = None,
        match: Mapping[str, str] | None = None,
    ) -> None:
        self.member, self.records, self.match = member, list[Record](), by_fields(match or {})
        self.strays: list[Record] = []
        """The rows that name none of the dataset's published ids."""
        for record in records:
            is_a_stray = ids and not self.match and not ids.find(record.file_name)
            (self.strays if is_a_stray else self.records).append(record)
        self._rows: dict[Lookup, dict[Member, list[Record]]] = {}
        self._matching: dict[tuple[str, ...], list[Record]] = defaultdict(list)
        for record in self.records if self.match else ():
            cells = self.matched_cells(record)
            if not any(cell.is_empty for cell in cells.values()):
                key = tuple(field_key(name, cell.text) for name, cell in cells.items())
                self._matching[key].append(record)
        self._asked_for: set[int] = set()
        self.gives = defaultdict[str, bool](bool)
        """For each header that the builder has asked a release for, whether it has any value."""

    def matched_cells(self, record: Record) -> dict[str, Cell]:
        """Return the row's cell for each field in `match`."""
        cells = {}
        for name, title in self.match.items():
            there = [record.id_header, *record.cells]
            if not (header := header_for(title, there, record.grid)):
                cause = f"has no column {quoted(title)}; it has {listing(map(quoted, there))}."
                raise refusal("no-column", record.grid, cause, "Correct the header or `match`.")
            cell = cells[name] = record.cell(header)
            if name == EYE and not (cell.is_empty or side_of(cell.text)):
                remedy = "Correct that cell. For both eyes, write two rows."
                raise refusal("unknown-eye", record.where, f": {cell}, {NO_SIDE}.", remedy)
        return cells

    def records_matching(self, fields: Mapping[str, str]) -> list[Record]:
        """Return the rows that agree with a photograph in each field of `match`."""
        records = self._matching.get(tuple(field_key(n, fields[n]) for n in self.match), [])
        sides = "", side_of(fields.get(EYE, ""))
        records = [record for record in records if self.side_of(record) in sides]
        self._asked_for.update(map(id, records))
        return records

    def side_of(self, record: Record) -> str:
        """Return the one eye that a row is about by the name of its worksheet or file, or ""."""
        name = self.member.location.name
        return "" if EYE in self.match else side_named(record.worksheet) or side_named(name)

    def contradictions(
        self, record: Record, photograph: File, fields: Mapping[str, str]
    ) -> Iterator[Problem]:
        """Yield a problem for each column that is named like a field, and differs from it."""
        for header in record.cells:
            name, cell = EYE if word(header) in SAYS_EYE else word(header), record.cell(header)
            is_compared = name not in (*self.match, "id") and fields.get(name) and not cell.is_empty
            if is_compared and field_key(name, cell.text) != field_key(name, fields[name]):
                cause = f": {cell}, but the row would serve {photograph}."
                remedy = (
                    f"If a row is about one {name}, add {toml_line(name, header)} to `match`. "
                    "Otherwise rename that column or the field."
                )
                yield Problem("other-field", record.where, cause, remedy)

    def rows_by_file(self, among: Lookup, said: Said) -> Mapping[Member, list[Record]]:
        if among not in self._rows:
            self._rows[among] = defaultdict(list)
            for record in self.records:
                for file in among.in_row(self.member, record.file_name, said(record)):
                    self._rows[among][file._copies[0]].append(record)
        return self._rows[among]

    def records_of(self, photograph: File, among: Lookup, said: Said) -> list[Record]:
        records = self.rows_by_file(among, said).get(photograph._copies[0], [])
        self._asked_for.update(map(id, records))
        return records

    def lone_records(self) -> list[Record]:
        """Return the rows that no photograph has asked for."""
        rows = self.records
        are_filled = [any(record.cells.values()) for record in rows[-2:]]
        if are_filled == [True, False] and rows[-1].file_name.isdecimal():
            rows = rows[:-1]  # The numbering was dragged one row too far.
        return [record for record in rows if id(record) not in self._asked_for]

    def lack(self) -> str:
        headers = listing(quoted(h.rstrip("*")) for h, has in self.gives.items() if not has)
        return f"{self.member} gives no value for {headers or 'any case'}."

    def gaps(self) -> Iterator[Problem]:
        if lone := dict.fromkeys(quoted(record.file_name) for record in self.lone_records()):
            cause = f"has {counted(len(lone), 'row')} without a photograph: {listing(lone)}."
            remedy = f"Add the photographs, or pass {option('partial')}."
            if any(re.search(r"[0-9]E\+[0-9]", name) for name in lone):
                remedy = ROUNDED_IDS
            yield Problem("no-photograph", str(self.member), cause, remedy)


class Reading(NamedTuple):
    """How a builder wants a sheet to be read."""

    id_header: Header
    headers: tuple[str, ...] = ()
    worksheets: tuple[str, ...] = ()
    match: tuple[tuple[str, str], ...] = ()


class Sheets:
    """The sheets that a builder has asked for. Each is read once."""

    def __init__(self, ids: Ids | None, *, are_small: bool) -> None:
        self._ids, self._are_small = ids, are_small
        self._sheets: dict[_Key, Sheet | None] = {}
        self._notes: dict[Sheet, list[str]] = {}
        self._unread: dict[Member, str] = {}
        """For each sheet that the user has named, what to say if it gives nothing."""
        self.problems: list[Problem] = []

    def open(self, member: Member, reading: Reading) -> Sheet | None:
        """Return a sheet, or None if it cannot be read."""
        if (key := (member, reading.worksheets, reading.match)) not in self._sheets:
            self._sheets[key] = None
            try:
                records, notes = read_records(
                    member,
                    spellings(reading.id_header),
                    reading.headers,
                    reading.worksheets,
                    is_small=self._are_small,
                )
                if again := [r for r in records if is_called(r.file_name, r.id_header)]:
                    cause, remedy = "is a second, other header.", "Put all rows under one header."
                    raise refusal("two-headers", again[0].where, cause, remedy)
                sheet = self._sheets[key] = Sheet(member, records, self._ids, dict(reading.match))
                self._notes[sheet] = notes
            except EyesetsError as error:
                if member in self._unread and error.problems[0].code == "no-id-column":
                    self._unread[member] = str(error)
                else:
                    self.problems += error.problems
        return self._sheets[key]

    def open_any(self, members: Iterable[Member], reading: Reading) -> list[Sheet]:
        """Return the sheets that have the id column, or raise if none has it or one is faulty.

        Another dataset's sheet may have the same name, such as `train.csv`.
        """
        sheets = list(filter(None, (self.open(member, reading) for member in members)))
        if sheets:
            self.problems = [p for p in self.problems if p.code != "no-id-column"]
        raise_all(
            [replace(p, remedy=_RESTORE) if p.code == "no-id-column" else p for p in self.problems]
        )
        return sheets

    def open_named(self, member: Member, id_header: Header) -> Sheet | None:
        """Return a sheet from outside the releases, or None if it is about something else."""
        if member not in self._unread:
            self._unread[member] = ""
            sheet = self.open(member, Reading(id_header))
            strays = [record.file_name for record in sheet.strays] if sheet else []
            if other := next((name for name in strays if re.search("[0-9]", name)), None):
                self._sheets[member, (), ()] = None
                self._unread[member] = f"{member} has ids of other data, such as {quoted(other)}."
        return self._sheets[member, (), ()]

    def used(self) -> list[Sheet]:
        """Return the sheets that were read, but not a named one that has no value to give."""
        sheets = filter(None, self._sheets.values())
        return [s for s in sheets if s.member not in self._unread or any(s.gives.values())]

    def notes(self) -> Iterator[str]:
        """Yield the warnings about the sheets that are used."""
        for sheet in self.used():
            yield from self._notes[sheet]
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
            sheet = self._sheets[member, (), ()]
            if reason or (sheet and not any(sheet.gives.values())):
                yield f"A named sheet is not used. {sheet.lack() if sheet else reason}"
