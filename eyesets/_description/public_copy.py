"""Reads a copy of a public dataset that is arranged in some other way, as a description says.

The description finds the photographs, their masks and their rows. The builder's own loop still
makes the cases, so they get the dataset's ids, splits and columns.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from eyesets._columns.column import Column
from eyesets._columns.names import subject_of, target
from eyesets._description.builder import gather
from eyesets._description.eyes import require_for_each_eye
from eyesets._description.files import FolderFiles
from eyesets._description.findings import class_of_list
from eyesets._description.folder import OwnFolder
from eyesets._description.keys import LabelTable, read_description
from eyesets._description.masks import negative_masks
from eyesets._description.names import column_name, label_name
from eyesets._description.table import Entry
from eyesets._errors import EyesetsError, Problem, refusal
from eyesets._plan.case_files import CaseFiles
from eyesets._plan.copies import own_copies
from eyesets._plan.releases import PHOTOGRAPHS, Dataset
from eyesets._plan.roots import OUTSIDE, Placed
from eyesets._plan.sheet_rows import Parse, SheetCell, SheetValue
from eyesets._schema.about import About
from eyesets._sheets.cells import word
from eyesets._sources.member import Member
from eyesets._sources.walk import Sources
from eyesets._text import listing, quoted

_KEYS = {"photographs", "sheet", "labels", "masks", "points", "exclude", "ignore"}
_KEYS |= {"volumes", "axes", "bit_depth"}


class DescribedCopy:
    def __init__(
        self, sources: Sources, root: Path, path: Path, dataset: Dataset, about: About
    ) -> None:
        assert dataset.IDS
        file = Member.of_file(path)
        written, self._about, self._file = read_description(file), about, file
        if not written.photographs:
            raise self._mistake("has no `photographs`.", 'Add it, as in "images/{id}.jpg".')
        if written.volumes and not about.columns_of().volume:
            raise self._mistake(f"has [volumes], but {about.title} has none.", "Remove that table.")
        table = self._table = gather(
            FolderFiles(OwnFolder(sources, root, {}), written, str(file)), {}
        )
        self._absent = negative_masks(table)
        self._values = dict(self._columns())
        self._check_masks()
        self._cases: dict[str, Entry] = {}
        placed, strays = [], {}
        for case in table.entries:
            if id := dataset.IDS.find(case.id):
                self._cases.setdefault(id, case)
                placed.append(Placed(case.photograph, PHOTOGRAPHS, {"id": id}, OUTSIDE))
            else:
                strays[case.photograph] = (
                    f"not named by an id of {about.title}, such as {min(dataset.IDS.splits)}. In "
                    "`photographs`, {id} must match just the id."
                )
        self.copies = own_copies(placed, dataset, about)
        self.copies.passed |= strays
        self.copies.rows = {id: case.rows for id, case in self._cases.items()}
        own = (m for m in sources.members if m.location.parts == file.location.parts)
        masks = (file for case in self._cases.values() for file in case.masks.values())
        scans = (file for case in self._cases.values() for file in case.scans)
        files = (member.whole for file in (*masks, *scans) for member in file._copies)
        self.copies.described = [*table.sheets, *own, *dict.fromkeys(files)]
        ignored = (member for member in sources.members if member not in table.files.paths)
        self.copies.passed |= dict.fromkeys(ignored, "named under `ignore`, or part of a build.")
        self.problems, self.warnings = table.problems, table.warnings
        if unused := sorted(written.model_fields_set - _KEYS):
            self.warnings.append(f"{file}: {about.title} has no use for {listing(unused)}.")
        # A whole split may have no rows. The planner refuses a single case that has none.
        self.gaps = [gap.problem("") for gap in table.gaps if gap.code not in ("no-row", "no-mask")]

    def completed(self, listed: CaseFiles) -> tuple[CaseFiles, list[Problem]]:
        """Return the builder's case with the description's masks and values, and its problems."""
        case = self._cases[listed.photograph.fields["id"]]
        masks: Mapping[Any, Any] = case.masks
        values = dict(listed.values)
        for name, (headers, parse) in self._values.items():
            cells = [self._cell(case, header) for header in headers]
            is_there = case.row_with(headers[0]) or headers[0] in case.own_cells
            values[name] = SheetValue(((cells, parse),) if is_there else ())
        listed = replace(listed, masks=masks, absent=self._absent, values=values, scans=case.scans)
        return listed, case.problems

    def _cell(self, case: Entry, header: str) -> SheetCell:
        cell, row = case.cell(header), case.row_with(header)
        where = (row.where, row.grid, row.id_header) if row else (str(case.photograph), "the path")
        return SheetCell(cell.header, cell.text, cell.marks, *where)

    def _columns(self) -> Iterator[tuple[str, tuple[list[str], Parse]]]:
        """Yield the headers and the parser of each label and point that the description names."""
        schema, written = self._about.columns_of(), self._table.description
        labels = {subject_of(label.name): label for label in schema.labels}
        for name, table in written.labels.items():
            is_the_label = label_name(name) == "label" and len(labels) == 1
            label = schema.labels[0] if is_the_label else labels.get(label_name(name))
            if label is None:
                raise self._unknown("labels", name, labels)
            header = require_for_each_eye(
                self._table, table.column or name, f"labels.{name}.column"
            )
            yield label.name, ([header], self._codes(name, table, label))
        points = {point.name: point for point in schema.points}
        for name, place in written.points.items():
            if column_name(name) not in points:
                raise self._unknown("points", name, points)
            key = f"points.{name}.columns"
            headers = [
                require_for_each_eye(self._table, column, key) for column in place.columns_of(name)
            ]
            yield column_name(name), (headers, None)

    def _codes(self, name: str, table: LabelTable, label: Column) -> Parse:
        """Return the class of each value. By default, cells hold the classes' names or numbers."""
        usual = {key: n for n, text in enumerate(label.classes) for key in (str(n), word(text))}
        codes = {text: n for n, texts in enumerate(table.classes) for text in texts}
        moved = [t for t, n in codes.items() if not t.isdecimal() and usual.get(word(t), n) != n]
        if moved or (2 if table.contains else len(table.classes)) not in (0, len(label.classes)):
            raise self._mistake(
                f": `labels.{name}.classes` does not fit the classes of {self._about.title}.",
                f"List one value for each of {listing(label.classes)}, in that order.",
            )
        if table.contains:
            return partial(class_of_list, table)
        return {**(codes or usual), **dict.fromkeys(table.unknown)}

    def _check_masks(self) -> None:
        known = {target(mask): mask for mask in self._about.columns_of().masks}
        for name, masks in self._table.masks.items():
            if not set(masks.columns) <= set(known.values()):
                raise self._unknown("masks", name, known)

    def _unknown(self, kind: str, name: str, known: Mapping[str, object]) -> EyesetsError:
        cause = f"has {quoted(name)} among its {kind}, which {self._about.title} does not have."
        tables = listing(f"[{kind}.{name}]" for name in known)
        return self._mistake(cause, f"Remove that table, or rename it to one of {tables}.")

    def _mistake(self, cause: str, remedy: str) -> EyesetsError:
        return refusal("bad-description", self._file, cause, remedy)
