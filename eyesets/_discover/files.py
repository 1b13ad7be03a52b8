"""What a builder's `cases` method finds its files and its sheets' rows with."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from eyesets._discover.patterns import regex_of
from eyesets._errors import EyesetsError, UsageError, option
from eyesets._schema.columns import SPLIT_WORDS
from eyesets._sheets.cells import Cell, plain, word
from eyesets._sheets.format import KnownIds, bare_name
from eyesets._sheets.records import Record, header_for, read_records
from eyesets._sources.kinds import ANY_SHEET_SUFFIX, DICOM_SUFFIX, PICTURE_SUFFIX
from eyesets._sources.member import Member
from eyesets._text import counted, listing, quoted

_READABLE = re.compile(f"{PICTURE_SUFFIX}|{DICOM_SUFFIX}|{ANY_SHEET_SUFFIX}", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class File:
    """A file of the source. Copies under the same name and fields count as one, and must agree."""

    stem: str
    """Its name without the suffix."""
    fields: Mapping[str, str]
    """What each `{field}` of the pattern has matched."""
    _copies: list[Member] = field(repr=False)

    def __str__(self) -> str:
        return str(self._copies[0])


@dataclass(frozen=True, eq=False)
class SheetCell(Cell):
    """A cell that knows its place, for messages and for the record of origins."""

    where: str
    sheet: str = ""
    """Empty where there is no such sheet or row."""
    id_header: str = ""

    def __str__(self) -> str:
        return str(self.text)

    def __eq__(self, other: object = None) -> bool:
        raise UsageError(
            f"The cell {quoted(self.header)} is no plain value. Use its .text, .number(), "
            ".choice({...}) or .is_empty."
        )

    __bool__ = __eq__

    @property
    def in_words(self) -> str:
        return f"{self.where}: {super().in_words}"

    def choice(self, meanings: Mapping[Any, Any]) -> Any:
        """None for an empty cell that has no meaning of its own."""
        spelled = {plain(str(key)): meaning for key, meaning in meanings.items()}
        if plain(self.text) in spelled or self.is_empty:
            return spelled.get(plain(self.text))
        return super().choice(
            spelled | {word(key): spelled[key] for key in spelled if key[:1].isalpha()}
        )


@dataclass(frozen=True)
class SheetRow:
    """`row["Header"]` is a `Cell`. Case, spacing and a bracketed legend do not matter."""

    _record: Record | None
    _where: str
    _id_header: str

    def __getitem__(self, header: str) -> Cell:
        if self._record is None:
            return SheetCell(header, "", frozenset(), self._where)
        record = self._record
        if (found := header_for(header, record.cells)) is None:
            raise EyesetsError(
                f"{record.grid} has no column {quoted(header)}; it has "
                f"{listing(map(quoted, record.cells))}. Restore that header."
            )
        cell = record.cell(found)
        return SheetCell(found, cell.text, cell.marks, record.where, record.grid, self._id_header)


class Files:
    """The files of all sources, with every archive opened.

    A pattern matches the end of a path, at any depth and in any letter case. `*` and each `{field}`
    match within one part of the path, and as little as they can. `{child:2}` matches two
    characters. A field that is repeated must have one value. `a.ppm.gz` is found as `a.ppm`.
    """

    def __init__(self, members: Sequence[Member]) -> None:
        self._paths = {member: member.location.plain_path for member in members}
        self._found: dict[str, list[File]] = {}
        self._indexes: dict[tuple[str, ...], dict[tuple[str, ...], list[File]]] = {}
        self._sheets: dict[Member, tuple[dict[str, list[Record]], KnownIds]] = {}
        self._problems: dict[File, list[str]] = defaultdict(list)
        self._warnings: list[str] = []
        self._asked_for: set[tuple[Member, str]] = set()
        self._owners: dict[tuple[Member, str], File] = {}
        self._passed: dict[Member, str] = {}

    def pass_over(self, pattern: str, reason: str) -> None:
        """Hide the files that match from later calls. The build lists them with the reason."""
        self._passed |= dict.fromkeys((member for member, _ in self._matches(pattern)), reason)

    def find(self, pattern: str) -> list[File]:
        """Return the files that match, in the order of their paths."""
        if pattern not in self._found:
            files: dict[tuple[str, ...], File] = {}
            for member, match in sorted(self._matches(pattern), key=lambda m: m[1][0].lower()):
                name = member.location.plain_name
                file = File(name.rpartition(".")[0] or name, match.groupdict(), [])
                key = tuple(map(str.lower, (name, *match.groups())))
                files.setdefault(key, file)._copies.append(member)
            self._found[pattern] = list(files.values())
        return list(self._found[pattern])

    def partner(self, photograph: File, pattern: str) -> File | None:
        """Return the file that matches, and agrees with the photograph in the fields of both."""
        if not photograph.fields.keys() & _compiled(pattern).groupindex.keys():
            raise UsageError(
                f"The pattern {pattern!r} has no field of the photograph's pattern, so nothing "
                "joins them. Give both one such as {id}."
            )
        found = self._partners(photograph, pattern)
        copies = [member for file in found for member in file._copies]
        self._claim(photograph, copies, pattern)
        return replace(found[0], _copies=copies) if found else None

    def row(self, photograph: File, pattern: str, id_header: str) -> SheetRow:
        """Return the photograph's row in the sheet that matches, found as `partner` finds a file.

        The column `id_header` names each photograph, by its file or its `{id}`. Without such a
        sheet the cells are empty. A sheet that lacks the row is a problem of that case.
        """
        sheets = [member for file in self._partners(photograph, pattern) for member in file._copies]
        names = photograph.stem, photograph.fields.get("id", "")
        records = []
        for sheet in sheets:
            rows, ids = self._read(sheet, id_header)
            if id := next(filter(None, map(ids.find, names)), None):
                records += rows[id]
                self._asked_for.add((sheet, id))
                self._claim(photograph, [sheet], pattern)
        where = f"{photograph} has no row in a sheet like {pattern}"
        if not sheets:
            fields = (
                f"{{{k}}} is {quoted(v)}" for f in self.find(pattern) for k, v in f.fields.items()
            )
            others = f" In those that match, {text}." if (text := listing(fields, 4)) else ""
            self._warnings.append(
                f"A sheet like {pattern} is missing, so values are unknown. To have them, add "
                f"that sheet to the sources.{others}"
            )
        elif not records:
            problem = f"{photograph} has no row in {sheets[0]}. Restore that row."
            self._problems[photograph].append(problem)
        self._problems[photograph] += [
            f"{records[0].where} and {other.where} both describe {photograph.stem}, and differ. "
            "Keep one."
            for other in records
            if list(other.cells.values()) != list(records[0].cells.values())
        ]
        return SheetRow(next(iter(records), None), where, id_header)

    def _matches(self, pattern: str) -> Iterator[tuple[Member, re.Match[str]]]:
        regex = _compiled(pattern)
        for member, path in self._paths.items():
            match = regex.search(path) if member not in self._passed else None
            # A last `*` is not meant to take in what lies beside a file, like `a.tif.aux.xml`.
            if match and (not pattern.endswith("*") or _READABLE.search(path)):
                yield member, match

    def _claim(self, photograph: File, members: Iterable[Member], pattern: str) -> None:
        """Where each split is numbered from 1, one mask or row cannot be of both photographs."""
        for member in members:
            first = self._owners.setdefault((member, photograph.stem.lower()), photograph)
            if first._copies[0] is not photograph._copies[0]:
                self._problems[photograph].append(
                    f"{member} would serve both {first} and {photograph}. Add a field that tells "
                    f"them apart, such as {{split}}, to the pattern {pattern!r}."
                )

    def _gaps(self) -> Iterator[str]:
        for sheet, (rows, _) in self._sheets.items():
            if ids := [id for id in rows if id and (sheet, id) not in self._asked_for]:
                yield (
                    f"{sheet} has {counted(len(ids), 'row')} without a photograph: "
                    f"{listing(quoted(rows[id][0].file_name) for id in ids)}. Add the "
                    f"photographs, or pass {option('partial')}."
                )

    def _partners(self, photograph: File, pattern: str) -> list[File]:
        shared = [name for name in _compiled(pattern).groupindex if name in photograph.fields]

        def key(file: File) -> tuple[str, ...]:
            values = (file.fields[name].lower() for name in shared)
            return tuple(SPLIT_WORDS.get(value, value) for value in values)

        if (pattern, *shared) not in self._indexes:
            index = self._indexes[pattern, *shared] = defaultdict(list)
            for file in self.find(pattern):
                index[key(file)].append(file)
        return self._indexes[pattern, *shared].get(key(photograph), [])

    def _read(self, sheet: Member, id_header: str) -> tuple[dict[str, list[Record]], KnownIds]:
        if sheet not in self._sheets:
            records, notes = read_records(sheet, id_header)
            rows = defaultdict(list)
            for record in records:
                rows[bare_name(record.file_name).lower()].append(record)
            self._sheets[sheet] = dict(rows), KnownIds(rows)
            self._warnings += notes
        return self._sheets[sheet]


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(f"/{regex_of(pattern)}$", re.IGNORECASE)
