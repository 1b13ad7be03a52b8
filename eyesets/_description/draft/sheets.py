"""Chooses the sheets of a folder that are about its photographs."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from eyesets._description.draft.matches import proposals, write_proposals
from eyesets._description.draft.paths import (
    SPLIT_WORD,
    Roles,
    distinct,
    field_values,
    folder_pattern,
    literal,
    photograph_files,
    tail_pattern,
    with_split,
)
from eyesets._description.draft.text import Draft
from eyesets._description.files import FolderFiles
from eyesets._description.folder import is_readme, is_sheet
from eyesets._description.names import target_name
from eyesets._description.rows import columns_naming, worksheets
from eyesets._errors import EyesetsError
from eyesets._plan.case_files import File
from eyesets._plan.lookup import Lookup, path_key
from eyesets._plan.names import split_by_folder, split_named, stem
from eyesets._plan.patterns import matches
from eyesets._sheets.fields import eye_in
from eyesets._sheets.grids import cell_at
from eyesets._sheets.headers import LINES_SEARCHED, is_called
from eyesets._sheets.naming import MASK_HEADER
from eyesets._sheets.records import NamingColumn, is_among
from eyesets._sources.member import Member
from eyesets._text import listing, quoted

_USUAL = re.compile(r"(?:metadata|labels)\.\w+", re.IGNORECASE)


@dataclass(eq=False)
class _Sheet:
    member: Member
    lookup: Lookup
    columns: list[NamingColumn] = field(default_factory=list)
    is_unclear: bool = False
    """Whether it has the photographs' names in several columns that disagree."""

    @cached_property
    def cells(self) -> dict[str, list[str]]:
        """The cells under each header, except for those that name the photographs."""
        return {
            title: [cell_at(cells, index) for _, cells in column.grid.lines[column.line + 1 :]]
            for column in self.columns
            for index, title in enumerate(column.titles)
            if title and index != column.index
        }

    @cached_property
    def names(self) -> set[str]:
        return {cell for column in self.columns for cell in column.cells()}

    @cached_property
    def stems(self) -> set[str]:
        return {file.stem for file in map(self.lookup.identify, self.names) if file}

    @property
    def has_a_column(self) -> bool:
        """Whether one column names photographs, and is not just that of one eye."""
        return bool(self.stems) and not any(eye_in(c.title, c.titles) for c in self.columns)

    @property
    def split(self) -> str | None:
        words = SPLIT_WORD.findall(self.member.location.name)
        return split_named(words[0]) if len(words) == 1 else split_by_folder(self.member)

    def has(self, name: str) -> bool:
        return any(is_called(title, name) for column in self.columns for title in column.titles)

    def is_about(self, photographs: int) -> bool:
        """Return whether it names half of its rows or of the photographs, and adds something."""
        least = max(min(len(self.names), photographs) / 2, 1)
        return len(self.stems) >= least and bool(self.cells or self.split)

    def rivals(self, other: "_Sheet") -> bool:
        """Return whether both sheets give one column for the same photographs."""
        differ = len({self.split, other.split} - {None}) > 1
        return not differ and any(map(other.has, self.cells)) and bool(self.stems & other.stems)


class Sheets:
    """The sheets to read. Only one that the user has named, or has called `metadata`, is sure."""

    def __init__(
        self,
        draft: Draft,
        files: FolderFiles,
        pictures: Sequence[Member],
        masks: Collection[Member] = (),
    ) -> None:
        self._all = [m for m in files.paths if is_sheet(m) and not (is_readme(m) or m in masks)]
        stems = {stem(member): member for member in pictures if self._all}
        self._files, self._size = files, len(stems)
        self._lookup = Lookup([File(name, {}, [member]) for name, member in stems.items()])
        self._keys, *_ = files.description.sheets.values()
        self._off: list[_Sheet] = []
        named = [
            f._copies[0] for name in files.description.sheets for f in files.find(f"{name}.files")
        ]
        usual = (member for member in self._all if _USUAL.fullmatch(member.location.name))
        self.sure = list(map(self._read, named or usual))
        self._on = self.sure
        self._pictures, self._proposed = pictures, list[Member]()
        if not named:
            self._choose(draft)

    def _read(self, member: Member) -> _Sheet:
        sheet = _Sheet(member, self._lookup)
        try:
            sheet.columns = columns_naming(self._files, member, self._keys, self._lookup)
        except EyesetsError as error:  # If the sheet is used, the build reports the error.
            if error.problems[0].code == "unclear-column":
                tops = (
                    grid.lines[:LINES_SEARCHED]
                    for grid in worksheets(self._files, member, self._keys)
                )
                texts = (c for top in tops for _, cells in top for c in cells if not c.isdecimal())
                sheet.is_unclear = any(map(self._lookup.identify, texts))
        return sheet

    @cached_property
    def _others(self) -> list[_Sheet]:
        """The other sheets that name the photographs, with the largest first."""
        sure = {sheet.member for sheet in self.sure}
        sheets = (self._read(member) for member in self._all if member not in sure)
        telling = (sheet for sheet in sheets if sheet.is_unclear or sheet.is_about(self._size))
        return sorted(telling, key=lambda sheet: (-len(sheet.stems), -len(sheet.cells)))

    def _choose(self, draft: Draft) -> None:
        description, firsts = self._files.description, dict[object, _Sheet]()
        for sheet in self.sure:
            if (first := firsts.setdefault(sheet.member.location.folder, sheet)) is not sheet:
                cause = "lie side by side in one folder, and either could be the sheet to read."
                draft.doubt("two-sheets", f"{first.member} and {sheet.member}", cause)
                self._off.append(sheet)
        self._on = self.sure = list(firsts.values())
        wanted = [*description.named_columns().values(), self._keys.photograph]
        doubtful: list[_Sheet] = []
        for name in (name for name in wanted if name and name != "id"):
            if not any(sheet.has(name) or not sheet.columns for sheet in self.sure):
                having = [sheet for sheet in self._others if sheet.has(name)]
                (doubtful if having[1:] else self.sure).extend(having)
                if having[1:]:
                    places = listing(sorted(str(sheet.member) for sheet in having), 3)
                    draft.doubt("two-sheets", places, f"all have the column {quoted(name)}.")
        if not any(sheet.has_a_column for sheet in (*self.sure, *doubtful)):
            self._doubt_other_shapes(draft)
            doubtful = [sheet for sheet in doubtful if sheet.member not in self._proposed]
        others = [] if self.sure or doubtful else self._others
        if others := [sheet for sheet in others if sheet.member not in self._proposed]:
            doubtful = others
            cause = "names the photographs, but is not called metadata or labels."
            draft.doubt("unnamed-sheet", doubtful[0].member, cause)
        self._on = list(self.sure)
        for sheet in dict.fromkeys(doubtful):
            # A sample submission has the same value in every row.
            varies = any(len(set(cells)) > 1 for cells in sheet.cells.values())
            is_a_form = bool(sheet.cells) and not varies and len(doubtful) > 1
            is_off = (
                is_a_form
                or any(map(sheet.rivals, self._on))
                or (sheet.is_unclear and any(other.columns for other in self._on))
            )
            (self._off if is_off else self._on).append(sheet)

    @property
    def _without_a_column(self) -> list[Member]:
        naming = {sheet.member for sheet in (*self.sure, *self._others) if sheet.has_a_column}
        return [member for member in self._all if member not in naming]

    def _doubt_other_shapes(self, draft: Draft) -> None:
        """Notice the sheets that need `match` or `headers`, before the patterns are drafted."""
        if not (sheets := self._without_a_column):
            return
        name = tail_pattern(self._pictures) or "*"
        roles: Roles = {member: {} for member in self._pictures}
        photographs = photograph_files(roles, self._files.paths, name, is_free=True)
        self._proposed = [found.member for found in proposals(self._files, sheets, photographs)]
        self.sure = [sheet for sheet in self.sure if sheet.member not in self._proposed]
        for member in self._proposed[:1]:
            cause = "seems to be about the photographs, but has no one column that names them."
            draft.doubt("unmatched-sheet", member, cause)

    @property
    def has_splits(self) -> bool:
        return any(s.has(self._files.description.splits.column or "split") for s in self._on)

    @property
    def members(self) -> list[Member]:
        return [*(sheet.member for sheet in self._on), *self._proposed]

    def stems(self) -> set[str] | None:
        """Return the stems that have a row, or None if no sheet is read."""
        return set[str]().union(*(sheet.stems for sheet in self._on)) if self._on else None

    def paths(self, pictures: Iterable[Member]) -> tuple[set[Member], set[Member]]:
        """Return the pictures whose paths the sheets give as photographs, and as masks."""
        at = {path_key(member.location.parts): member for member in pictures} if self.sure else {}

        def named(sheet: _Sheet, cells: Iterable[str]) -> Iterator[Member]:
            return filter(None, (at.get(path_key(sheet.member.location.folder, c)) for c in cells))

        written = [name for keys in self._files.description.masks.values() for name in keys.column]
        columns = (
            (sheet, cells)
            for sheet in self.sure
            for header, cells in sheet.cells.items()
            if MASK_HEADER.fullmatch(header) or is_among(header, written)
        )
        masks = {member for sheet, cells in columns for member in named(sheet, cells)}
        return {member for sheet in self.sure for member in named(sheet, sheet.names)}, masks

    def mask_columns(self) -> dict[str, list[str]]:
        """Return the headers such as `disc_file_name` that the description lacks, by target."""
        written, found = self._files.description, defaultdict(list)
        known = [*written.drop, *(name for keys in written.masks.values() for name in keys.column)]
        for header in dict.fromkeys(h for s in self.sure for h, cells in s.cells.items() if cells):
            if (match := MASK_HEADER.fullmatch(header)) and not is_among(header, known):
                found[target_name(match[1])].append(header)
        return found

    def write(self, draft: Draft, photographs: Sequence[File]) -> None:
        if self._keys.files:
            return
        found = proposals(self._files, self._without_a_column, photographs) if draft.is_free else []
        proposed = {proposal.member for proposal in found}
        self._on = [sheet for sheet in self._on if sheet.member not in proposed]
        self._off = [sheet for sheet in self._off if sheet.member not in proposed]
        listed = {sheet.member for sheet in (*self._on, *self._off)}
        if unread := [m.location.path for m in self._all if not (m in listed or m in proposed)]:
            unread.sort(key=lambda path: path.endswith(".txt"))
            draft.top.comment(
                f"These sheets are not read: {listing(unread, 3)}.", is_sure=not draft.is_free
            )
        if listed:
            self._write_named(draft, photographs, repeats=bool(found))
        write_proposals(draft, found, photographs, {h for sheet in self._on for h in sheet.cells})

    def _write_named(self, draft: Draft, photographs: Sequence[File], *, repeats: bool) -> None:
        table = draft.table("sheet", on=bool(self._on), repeats=repeats)
        is_sure = len(self._on) + len(self._off) == len(self.sure)
        table.comment("The sheets whose rows name the photographs.", is_sure=is_sure)
        if self._off:
            table.confirm(
                "A sheet is not read if it repeats another, has the same values in every row, or "
                "names several photographs in a row. To read such a sheet, remove its #."
            )
        values = {} if is_sure else field_values(photographs)
        on = [folder_pattern(s.member, values) + literal(s.member.location.name) for s in self._on]
        off = [literal(self._files.paths[sheet.member]) for sheet in self._off]
        if not is_sure and len({sheet.split for sheet in self._on} - {None}) > 1:
            named = list(map(with_split, on))
            others = {m: path for m, path in self._files.paths.items() if m not in self.members}
            on = on if any(matches(pattern, others, "^") for pattern in named) else named
        table.patterns("files", distinct(on), off)
        if any(sheet.is_unclear for sheet in self._on):
            table.confirm(
                "Several columns name photographs. Give the header of the one that each row is "
                "about, and remove the #."
            )
            table.key("photograph", "COLUMN", on=False)
