"""`Files`, with which a builder's `cases` method finds photographs, masks and rows of sheets."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from eyesets._discover.patterns import regex_of
from eyesets._errors import EyesetsError, UsageError, option
from eyesets._schema.splits import SPLIT_WORDS
from eyesets._sheets.cells import Cell, plain, word
from eyesets._sheets.format import KnownIds, bare_name
from eyesets._sheets.records import Record, header_for, read_records
from eyesets._sources.kinds import ANY_SHEET_SUFFIX, DICOM_SUFFIX, PICTURE_SUFFIX
from eyesets._sources.member import Member
from eyesets._text import counted, listing, quoted

_READABLE = re.compile(f"{PICTURE_SUFFIX}|{DICOM_SUFFIX}|{ANY_SHEET_SUFFIX}", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class File:
    """A file that `Files.find` or `Files.partner` has found. Pass it on to `CaseFiles`.

    Files that have the same name and the same fields are copies, and are returned as one `File`.
    The build checks that the copies agree. `str(file)` gives the file's location, for messages.
    """

    stem: str
    """The file's name without its suffix, such as `21_training` for `21_training.tif`."""
    fields: Mapping[str, str]
    """The text that each `{field}` of the pattern matched, such as `{"number": "21"}`."""
    _copies: list[Member] = field(repr=False)

    def __str__(self) -> str:
        return str(self._copies[0])


@dataclass(frozen=True, eq=False)
class SheetCell(Cell):
    """A cell that records which sheet and row it is from, for messages and the table of origins."""

    where: str
    sheet: str = ""
    """The sheet's name. It is empty if the sheet or the row was not found."""
    id_header: str = ""

    def __str__(self) -> str:
        return str(self.text)

    def __eq__(self, other: object = None) -> bool:
        raise UsageError(
            f"The cell {quoted(self.header)} has no plain value to compare or test. Use its "
            ".text, .number(), .choice({...}) or .is_empty."
        )

    __bool__ = __eq__

    @property
    def in_words(self) -> str:
        return f"{self.where}: {super().in_words}"

    def choice(self, meanings: Mapping[Any, Any]) -> Any:
        """Return the meaning of the cell's text, or None if it is empty and `meanings` omits it."""
        spelled = {plain(str(key)): meaning for key, meaning in meanings.items()}
        if plain(self.text) in spelled or self.is_empty:
            return spelled.get(plain(self.text))
        return super().choice(
            spelled | {word(key): spelled[key] for key in spelled if key[:1].isalpha()}
        )


@dataclass(frozen=True)
class SheetRow:
    """One photograph's row in a sheet. `row["Header"]` returns the `Cell` in that column.

    Letter case, spacing and a legend in brackets do not matter in the header.
    """

    _record: Record | None
    _where: str
    _id_header: str

    def __getitem__(self, header: str) -> Cell:
        if self._record is None:
            return SheetCell(header, "", frozenset(), self._where)
        record = self._record
        if (found := header_for(header, record.cells)) is None:
            if header_for(header, [record.id_header]):
                return SheetCell(
                    header,
                    record.file_name,
                    frozenset(),
                    record.where,
                    record.grid,
                    self._id_header,
                )
            raise EyesetsError(
                f"{record.grid} has no column {quoted(header)}; it has "
                f"{listing(map(quoted, record.cells))}. Restore that header."
            )
        cell = record.cell(found)
        return SheetCell(found, cell.text, cell.marks, record.where, record.grid, self._id_header)


class Files:
    """The files of all sources, including those inside archives. `FundusBuilder.cases` gets one.

    Its methods take a pattern, such as `{split}/images/{id}.jpg`:

    - A pattern matches the end of a path, at any depth and in any letter case.
    - `*` and each `{field}` match as few characters as possible, and never a `/`.
    - `{child:2}` matches exactly two characters.
    - A field that appears twice must match the same text both times.
    - A pattern that ends in `*` matches only pictures, DICOM files and sheets.
    - A gzipped file is matched without its `.gz`, so `*.ppm` finds `a.ppm.gz`.

    Examples:
        >>> import eyesets.builder as eb
        >>> def cases(self, files):  # A method of your builder
        ...     files.pass_over("previews/*.jpg", "these are small previews.")
        ...     for photograph in files.find("{split}/images/{id}.jpg"):
        ...         row = files.row(photograph, "{split}/grades.csv", "Image name")
        ...         yield eb.CaseFiles(
        ...             id=photograph.stem,
        ...             split=photograph.fields["split"],
        ...             photograph=photograph,
        ...             masks={"disc_mask": files.partner(photograph, "{split}/discs/{id}.png")},
        ...             values={"dr_label": row["DR grade"]},
        ...         )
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
        """Hide the files that match from later searches, and list them in the build's summary.

        Call it before `find`, `partner` and `row`. It has no effect on a pattern that one of them
        has already searched for.

        Args:
            pattern: The files to hide, such as `previews/*.jpg`.
            reason: Why they are not used. The summary prints it after their names.
        """
        self._passed |= dict.fromkeys((member for member, _ in self._matches(pattern)), reason)

    def find(self, pattern: str) -> list[File]:
        """Return the files that match a pattern.

        Args:
            pattern: The end of the files' paths, such as `{split}/images/{id}.jpg`.

        Returns:
            The files, sorted by the part of the path that matched. The list may be empty.
        """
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
        """Return the file that belongs to a photograph, such as its mask.

        The file must match `pattern`, and have the photograph's value in every field that both
        patterns have. Letter case does not matter, and `training` counts as equal to `train`.

        Args:
            photograph: A file from `find`.
            pattern: The end of the wanted file's path, such as `{split}/discs/{id}.png`. It must
                share at least one field with the photograph's pattern.

        Returns:
            The file, or None if there is none. Several matches count as copies of one file.
        """
        if not photograph.fields.keys() & _compiled(pattern).groupindex.keys():
            raise UsageError(
                f"The pattern {pattern!r} shares no field with the photograph's pattern, so their "
                "files cannot be matched. Put a field such as {id} into both."
            )
        found = self._partners(photograph, pattern)
        copies = [member for file in found for member in file._copies]
        self._claim(photograph, copies, pattern)
        return replace(found[0], _copies=copies) if found else None

    def row(self, photograph: File, pattern: str, id_header: str) -> SheetRow:
        """Return a photograph's row in a sheet.

        If no sheet matches, the build warns and every cell of the row is empty. If the sheet has no
        row for the photograph, the case is refused.

        Args:
            photograph: A file from `find`.
            pattern: The end of the sheet's path, such as `{split}/grades.csv`. Any field that the
                photograph's pattern also has must have the same value in both.
            id_header: The header of the column that names each photograph, by its file name or by
                its `{id}` field.

        Returns:
            The row. `row["Header"]` is the `Cell` in that column. Letter case, spacing and a legend
            in brackets do not matter in the header.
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
            others = (
                (f" The sheets that do match have other field values: {text}.")
                if (text := listing(fields, 4))
                else ""
            )
            self._warnings.append(
                f"A sheet like {pattern} is missing, so the values that it gives are unknown. Add "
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
            # A final `*` must not match sidecar files such as `a.tif.aux.xml`.
            if match and (not pattern.endswith("*") or _READABLE.search(path)):
                yield member, match

    def _claim(self, photograph: File, members: Iterable[Member], pattern: str) -> None:
        """Record a problem if a mask or a sheet is matched to two photographs with the same stem.

        This happens where each split is numbered from 1 and the pattern has no `{split}`.
        """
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
