"""Chooses the sheets that give each annotation of each split, and joins them to the cases."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from eyesets._discover.choose import NAME_IT, TREE_WINS, Chooser
from eyesets._discover.finds import Find, has_own_name
from eyesets._discover.layout import Layout
from eyesets._discover.plan import Objection, PassedOverFiles, PlannedCase
from eyesets._discover.siblings import Owners
from eyesets._errors import EyesetsError, option
from eyesets._limits import SHEET_BYTES
from eyesets._schema.splits import SPLITS, split_of
from eyesets._sheets.cells import word
from eyesets._sheets.grids import is_workbook
from eyesets._sheets.headers import says_prediction
from eyesets._sheets.readings import Table, preview_table, read_table
from eyesets._sheets.section import Reading
from eyesets._sources.member import Member
from eyesets._text import counted, listing

# A CSV export holds numbers as they were displayed, usually to two decimals.
_ROUNDING = 0.0051


@dataclass(eq=False)
class ReadSheet:
    found: Find
    table: Table
    gives: set[tuple[str, str]]
    """Each split and annotation for which the sheet has a value, or a problem to report."""

    @property
    def member(self) -> Member:
        return self.found.member


class Sheets:
    def __init__(
        self,
        layout: Layout,
        labels: Sequence[str],
        cases: Sequence[PlannedCase],
        passed: PassedOverFiles,
    ) -> None:
        self._layout, self._labels, self._passed = layout, labels, passed
        self._cases = {case.id: case for case in cases}
        self.sources: dict[tuple[str, str], list[ReadSheet]] = defaultdict(list)
        """The sheets that are used, by split and annotation."""
        self.unknown: list[Member] = []
        self.unopened: list[str] = []
        self.problems: list[str] = []
        self.rows_without_photograph: list[str] = []
        self.warnings: list[str] = []

    def choose(self, finds: Sequence[Find], owners: Owners, chooser: Chooser) -> None:
        # Workbooks come first, so that their values win over those of a rounded export.
        ordered = sorted(finds, key=lambda found: (found.is_loose, not is_workbook(found.member)))
        for found in ordered:
            sheet = self._open(found, owners, chooser)
            if sheet is None:
                continue
            splits = [split for split in SPLITS if any(split == own for own, _ in sheet.gives)]
            objection = (
                owners.of_sheet(found, sheet.table, self._labels)
                or (chooser.objection(found, splits) if splits else None)
                or self._doubt(sheet)
            )
            wanted = {item for item in sheet.gives if not self._is_outranked(sheet, item)}
            if wanted != sheet.gives and not wanted:
                objection = objection or Objection(TREE_WINS)
            if objection:
                self._passed.add(
                    found.location, Objection(objection.reason, len(found.location.parts))
                )
            else:
                self._use(sheet, wanted)

    def join(self) -> None:
        optional = {item.name for item in self._layout.sheets.annotations if item.optional}
        for (split, name), sheets in self.sources.items():
            if problems := [s.table.problems[name] for s in sheets if name in s.table.problems]:
                self.problems += problems
                continue
            readings: dict[str, list[Reading]] = defaultdict(list)
            for reading in (r for sheet in sheets for r in sheet.table.readings if r.name == name):
                readings[reading.id].append(reading)
            for case in self._cases.values():
                if case.split == split and case.photographs:
                    required_by = None if name in optional else sheets[0]
                    case.problems += _settle(case, name, readings[case.id], required_by)

    def _open(self, found: Find, owners: Owners, chooser: Chooser) -> ReadSheet | None:
        member, format, is_in_tree = found.member, self._layout.sheets, not found.is_loose
        preview = table = None
        try:
            preview = None if is_in_tree else preview_table(member, format)
            if is_in_tree or preview:
                table = read_table(member, format, by_start=is_in_tree)
        except EyesetsError as error:
            has_our_name = has_own_name(found.location, self._layout) and member.size <= SHEET_BYTES
            seems_ours = is_in_tree or has_our_name or (preview and not preview.is_vague)
            if found.location.is_named or (
                seems_ours and not (owners.of_file(found) or chooser.objection(found, SPLITS))
            ):
                self.problems.append(str(error))
                return None
            if not member.key.endswith(".txt"):  # A .txt file may be just a log or a note.
                self.unopened.append(str(error))
                return None
        if table is None:
            self.unknown.append(member)
            return None
        given = {(r.id, r.name) for r in table.readings if not r.empty}
        given |= {(id, name) for name in table.problems for id in table.ids}
        gives = {(split, name) for id, name in given if (split := self._split_of(id))}
        return ReadSheet(found, table, gives)

    def _split_of(self, id: str) -> str | None:
        return self._cases[id].split if id in self._cases else split_of(id, self._layout.id_ranges)

    def _doubt(self, sheet: ReadSheet) -> Objection | None:
        """Return a reason to distrust a loose sheet, unless the user named it as a source."""
        table = sheet.table
        if not sheet.found.is_loose or sheet.found.location.is_named:
            return None
        if any(
            says_prediction(t) and word(t) not in self._layout.sheets.own_headers
            for t in table.titles
        ):
            return Objection(f"has a column of predictions. {NAME_IT}")
        if table.is_vague and not self._numbers_fit(sheet):
            return Objection(
                f"has plain numbers as ids, and they do not match the cases. {NAME_IT}"
            )
        filled = [reading for reading in table.readings if not reading.empty]
        if filled and all(reading.fault for reading in filled):
            return Objection("has no value that can be read. To see why, name it as a source.")
        return None

    def _numbers_fit(self, sheet: ReadSheet) -> bool:
        """Return whether a sheet's plain-number ids are all valid, and cover its splits' cases."""
        table, splits = sheet.table, {split for split, _ in sheet.gives}
        runs_on = not all(map(self._split_of, table.ids)) or any(
            map(str.isdecimal, table.other_names)
        )
        if table.problems or runs_on:
            return False
        cases = {case.id for case in self._cases.values() if case.split in splits}
        return table.ids == cases if table.counts_rows else table.ids >= cases

    def _is_outranked(self, sheet: ReadSheet, item: tuple[str, str]) -> bool:
        rivals = self.sources.get(item, [])
        return sheet.found.is_loose and any(not rival.found.is_loose for rival in rivals)

    def _use(self, sheet: ReadSheet, wanted: set[tuple[str, str]]) -> None:
        table, member = sheet.table, sheet.member
        present = {case.split for case in self._cases.values() if case.photographs}
        for item in sorted(wanted):
            if item[0] in present:
                self.sources[item].append(sheet)
        if wanted:
            member.read()  # Reading the sheet adds it to the source's fingerprint.
        self.warnings += table.notes
        if table.strays:
            self.warnings.append(f"{listing(table.strays, 3)}, so it is passed over.")
        self.warnings += [
            f"{member} has a column for `{name}`, but all of its cells are empty."
            for name in table.headers
            if all(reading.empty for reading in table.readings if reading.name == name)
        ]
        if wanted and (orphans := sorted(table.ids - self._cases.keys())):
            self.rows_without_photograph.append(
                f"{member} has {counted(len(orphans), 'row')} without a photograph: "
                f"{listing(orphans)}. Add the photographs, or pass {option('partial')}."
            )


def _settle(
    case: PlannedCase, name: str, readings: Sequence[Reading], required_by: ReadSheet | None
) -> Iterator[str]:
    """Set the case's value for one annotation, and yield any problems with its readings."""
    given = [reading for reading in readings if reading.fault is None]
    faulty = [reading for reading in readings if reading.fault and not reading.empty]
    yield from (reading.problem for reading in faulty)
    if given:
        first = (
            given[0].where if name not in case.values else f"The folder of {case.photographs[0]}"
        )
        value = case.values.setdefault(name, given[0].value)
        yield from (
            f"{first} and {other.where} disagree on `{name}` for {case.id} ({value} against "
            f"{other.value}). Correct or remove the wrong one."
            for other in given
            if not _agree(value, other.value)
        )
    elif required_by and not faulty and name not in case.values:
        if readings:
            yield readings[0].problem
        else:
            remedy = ", or move that sheet away" if required_by.found.is_loose else ""
            yield (
                f"{case.photographs[0]} has no row in {required_by.member}. Restore the row for "
                f"{case.id}{remedy}."
            )


def _agree(first: Any, second: Any) -> bool:
    if isinstance(first, tuple):
        return all(map(_agree, first, second))
    return bool(abs(first - second) <= _ROUNDING if isinstance(first, float) else first == second)
