"""A described folder as a table, with an entry for each photograph and a header for each value.

A pattern's field has a header like `{site}`, and a DICOM tag has one like `(PatientID)`. The
columns that `{eye} IOP` stands for make up one column, with a header like `Left IOP or Right IOP`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from types import MappingProxyType
from typing import Any, NamedTuple

from eyesets._description.files import FolderFiles
from eyesets._errors import Problem, option, refusal
from eyesets._patients.details import said_by
from eyesets._pictures.masks import MaskSet
from eyesets._plan.case_files import BScan, File
from eyesets._plan.plan import PatientSource
from eyesets._plan.sheets import field_key
from eyesets._schema.plan_table import Origin
from eyesets._sheets.cells import Cell
from eyesets._sheets.fields import EYE, FIELD, SAYS_EYE, header_with
from eyesets._sheets.records import Record, header_for
from eyesets._sources.member import Member
from eyesets._text import listing, nearest, printable, quoted

EYE_FIELD = "{eye}"
SIDE = "(eye)"
"""The header of the side, left or right, that a DICOM file states."""


@cache
def _nothing() -> Mapping[Any, Any]:
    """All entries share this until they have an item. A million empty dicts would take 64 MB."""
    return MappingProxyType({})


@dataclass(slots=True, eq=False)
class Entry:
    """One photograph, with all that belongs to it. Its `split` is empty until it is known."""

    file: File
    id: str
    problems: list[Problem]
    split: str = ""
    volume: str | None = None
    """If the entry is one B-scan of a volume, the volume's id."""
    scans: Sequence[BScan] = ()
    """The B-scans of the volume that is paired with the photograph."""
    rows: list[Record] = field(default_factory=list)
    added_cells: Mapping[str, str] = field(default_factory=_nothing)
    """The own cells that are not fields of the photograph's path."""
    headers: Mapping[str, str] = field(default_factory=_nothing)
    """For each header among `Table.templates`, the sheet's header that holds for this entry."""
    masks: Mapping[MaskSet, File] = field(default_factory=_nothing)
    tags: Mapping[str, str] = field(default_factory=_nothing)
    values: dict[str, Any] = field(default_factory=dict)
    mask_foreground: int | None = None

    @classmethod
    def of(cls, file: File, problems: list[Problem]) -> "Entry":
        if re.search("[\ud800-\udfff]", "".join(file.fields.values())):
            raise refusal("bad-name", file, "has a name that is not UTF-8.", "Rename it.")
        if isinstance(file, BScan):
            volume = file._volume.stem if file._volume else None
            return cls(file, file.id, problems, volume=volume)
        return cls(file, file.fields["id"], problems)

    @property
    def own_cells(self) -> Mapping[str, str]:
        """The values from the path and the DICOM tags."""
        return {f"{{{name}}}": text for name, text in self.file.fields.items()} | {
            **self.added_cells
        }

    def add_cells(self, cells: Mapping[str, str]) -> None:
        self.added_cells = {**self.added_cells, **cells}

    @property
    def photograph(self) -> Member:
        return self.file._copies[0]

    def cell(self, header: str) -> Cell:
        if row := self.row_with(header):
            return row.cell(self.headers.get(header, header))
        return Cell(header, self.own_cells.get(header, ""), frozenset())

    def refuse(self, header: str, cause: str, remedy: str) -> None:
        row = self.row_with(header)
        place = row.where if row else str(self.photograph)
        self.problems.append(Problem("bad-value", place, f"({self.id}): {cause}", remedy))

    def row_with(self, header: str) -> Record | None:
        header = self.headers.get(header, header)
        return next((r for r in self.rows if header in r.cells or header == r.id_header), None)


class Gap(NamedTuple):
    """An error that `--partial` accepts, such as a row without a photograph."""

    code: str
    in_numbers: str
    """The sentence for the card, which names no file and quotes no cell."""
    in_full: str

    def problem(self, place: str) -> Problem:
        remedy = f"Correct the names, or pass {option('partial')} to build what is there."
        return Problem(self.code, place, f": {self.in_full}", remedy)


class Template(NamedTuple):
    """A header with a field, such as `{eye} IOP`, and the sheets' headers that it stands for."""

    text: str
    headers: list[str]


@dataclass
class Table:
    files: FolderFiles
    flags: Mapping[str, str]
    """For each key of the description that a command-line flag has set, that flag."""
    entries: list[Entry]
    sheets: dict[Member, None] = field(default_factory=dict)
    headers: dict[str, dict[Member, None]] = field(default_factory=dict)
    """The sheets that have each column. The columns that name photographs are in `id_headers`."""
    id_headers: dict[str, None] = field(default_factory=dict)
    own: dict[str, None] = field(default_factory=dict)
    """The headers of the fields and the DICOM tags."""
    matched: dict[str, list[str]] = field(default_factory=dict)
    """For each header that `match` has as a key, the sheets' headers that must agree with it."""
    of_patients: dict[str, None] = field(default_factory=dict)
    """The headers of the sheets in which one row may hold for both eyes."""
    templates: dict[str, Template] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)
    """The headers that give a label, a split, a point or the like."""
    masks: dict[str, MaskSet] = field(default_factory=dict)
    """The masks of each target, such as `disc`."""
    origins: list[Origin] = field(default_factory=list)
    titles: dict[str, str] = field(default_factory=dict)
    """The user's header for `patient_id` and for each column of plain values."""
    patient: PatientSource | None = None
    folder_label: str | None = None
    excluded: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How many cases the description leaves out, by column and value."""
    unnamed_items: dict[str, Counter[str]] = field(default_factory=dict)
    """For each column of lists, how often it has each item that no label names."""
    warnings: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.description = self.files.description
        self.own |= {header: None for entry in self.entries for header in entry.own_cells}

    @property
    def fields(self) -> list[str]:
        """The fields that are values of a case, and do not only place it."""
        placing = "{id}", "{split}", *["{slice}"] * (self.description.modality == "oct")
        return [h for h in self.own if h[0] == "{" and h not in placing]

    @property
    def unread(self) -> list[str]:
        parts = {h for key, found in self.templates.items() for h in found.headers if h != key}
        return [header for header in self.headers if header not in self.used | parts]

    def find(self, name: str) -> str | None:
        """Return the header that a name refers to, or None.

        A sheet's exact header is tried first, then a field, then a sheet's header in another
        spelling, and then a DICOM tag.
        """
        if FIELD.search(name) and name not in self.headers and (joined := self._joined(name)):
            return joined
        field = next((h for h in self.own if h in (f"{{{name.lower()}}}", name)), None)
        column = header_for(name, self.headers) or header_for(name, self.id_headers)
        if field and column in self.matched.get(field, ()):
            return field
        if field in self.fields and column and name != field:
            key = partial(field_key, name.lower())
            having = (entry for entry in self.entries if entry.row_with(column))
            if any(key(e.cell(field).text) != key(e.cell(column).text) for e in having):
                raise refusal(
                    "ambiguous-column",
                    self.files.file,
                    f": {quoted(name)} could be the field {field} or the sheet's column "
                    f"{quoted(column)}, and they differ.",
                    "Give the field another name.",
                )
        tag = next((header for header in self.own if header == f"({name})"), None)
        return column if column == name else field or column or tag

    def source_of_field(self, name: str) -> str | None:
        """As `find`, but a column such as `Laterality` also gives the field `{eye}`."""
        return next(filter(None, map(self.find, SAYS_EYE if name.lower() == EYE else [name])), None)

    def _joined(self, template: str) -> str | None:
        """Return the column in which each entry has the cell that a header with fields gives it."""
        if known := [key for key, found in self.templates.items() if found.text == template]:
            return known[0]
        sources = {name.lower(): self.source_of_field(name) for name in FIELD.findall(template)}
        titles = [header for header in self.headers if header not in self.templates]
        titles += (header for header, found in self.templates.items() if header in found.headers)

        @cache
        def header_of(*values: str) -> str:
            return header_with(template, dict(zip(sources, values, strict=True)), titles) or ""

        chosen = {
            entry: header_of(*(entry.cell(h).text if h else "" for h in sources.values()))
            for entry in self.entries
        }
        if not (parts := sorted(set(chosen.values()) - {""}, key=titles.index)):
            return None
        for entry, header in chosen.items():
            row = next(filter(None, map(entry.row_with, parts)), None)
            lacking = [n for n, source in sources.items() if entry.cell(source or "").is_empty]
            if row and lacking and not entry.problems:
                cause = f"has no value for {{{lacking[0]}}}, which {quoted(template)} needs."
                remedy = "Give it one, by its path, its row or its DICOM tags."
                entry.problems.append(Problem("no-field", str(entry.photograph), cause, remedy))
            if row and not (entry.row_with(header) or entry.problems):
                there = next(filter(row.cells.__contains__, parts))
                cause = (
                    f"has the column {quoted(there)}, but {quoted(template)} fits no column for "
                    f"{entry.photograph}."
                )
                remedy = "Add that column or correct its header, and check the photograph's fields."
                raise refusal("no-column", row.grid, cause, remedy)
        key = " or ".join(parts)
        self.templates[key] = Template(template, parts)
        self.headers[key] = {sheet: None for header in parts for sheet in self.headers[header]}
        for entry, header in chosen.items():
            entry.headers = {**entry.headers, key: header}
        return key

    def free(self, name: str) -> str | None:
        """Return the unused column or field with a usual name such as `label`."""
        free = [header for header in self.unread if not self.description.drops(header)]
        return header_for(name, free) or next((h for h in self.own if h == f"{{{name}}}"), None)

    def take(self, name: str) -> str | None:
        if header := self.free(name):
            self.used.add(header)
        return header

    def require(self, name: str, key: str) -> str:
        """Return the column's header, or raise an error that names this key of the description."""
        if header := self.find(name):
            return header
        there, flag = list(map(self.title, (*self.headers, *self.fields))), self.flags.get(key)
        place, setting = (self.files.folder.name, flag) if flag else (self.files.file, f"`{key}`")
        cause = f": {setting} names {quoted(name)}, but there is no such column."
        cause += (
            "" if self.sheets else " No sheet is read. `sheet.files` in dataset.toml names one."
        )
        for lacking in (f for f in FIELD.findall(name) if not self.source_of_field(f)):
            cause += f" The pattern of `photographs` has no field {{{lacking}}}."
        remedy = f"The columns are: {listing(map(quoted, there), 20) or 'none'}."
        raise refusal("no-column", place, cause + nearest(name, there), remedy)

    def cells(self, header: str) -> dict[str, Cell]:
        return {entry.id: entry.cell(header) for entry in self.entries}

    def title(self, header: str) -> str:
        """Return the header as the user would write it, without a field's or a tag's brackets."""
        if header in self.templates:
            return self.templates[header].text
        return header[1:-1] if header in self.own else header

    def telling_title(self, header: str) -> str:
        """As `title`, but `MRN` for the field {patient} if it is matched with the column MRN."""
        return next(filter(said_by, self.matched.get(header, ())), self.title(header))

    def note(self, column: str, source: str, headers: Iterable[str] = (), files: int = 0) -> None:
        """Record where a column came from, for the table of origins."""
        column, titles = printable(column), list(map(printable, headers))
        self.origins.append(
            Origin(split="all", column=column, source=source, headers=titles, files=files)
        )

    def source_of(self, header: str) -> str:
        if header in self.headers or header in self.id_headers:
            return listing(map(str, self.headers.get(header) or self.sheets))
        return "each file's path" if header.startswith("{") else "the DICOM tags"
