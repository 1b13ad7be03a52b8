"""Gives the joined cases their values, and the dataset its columns and its card."""

from collections.abc import Iterator, Mapping
from statistics import mode

from eyesets._cards.card import plain_prose
from eyesets._discover.own_cases import CustomCase, CustomPlan
from eyesets._discover.own_files import inner_folders, is_under_images, shown
from eyesets._discover.own_values import SPLIT_WORDS, header_for, read_kept, read_labels
from eyesets._errors import EyesetsError, option
from eyesets._pictures.own_masks import columns_of_target
from eyesets._schema.about import CUSTOM, About
from eyesets._schema.columns import (
    MASK_FOREGROUND,
    PATIENT,
    TRANSFORM_COLUMNS,
    Column,
    Role,
    Schema,
    flag_of,
    mask_columns,
    target,
)
from eyesets._schema.counts import Count
from eyesets._schema.fingerprints import Fingerprints
from eyesets._schema.plan_table import Origin
from eyesets._sheets.cells import Cell, CellError, point, word
from eyesets._sheets.records import Record
from eyesets._text import listing, printable, quoted

_DESCRIPTION = "Fundus photographs from a private collection."
_MOST_CLASSES_COUNTED = 20
_ADDED_LATER = ("split", "class_name", "duplicate_group", "dataset")


class Description:
    """Making one fills in each case's split and values."""

    def __init__(self, plan: CustomPlan, label: str | None) -> None:
        self._plan, self._unread = plan, list(plan.headers)
        self._records: Mapping[str, Record] = {
            id: case.record for id, case in plan.cases.items() if case.record
        }
        self._sheets = listing(map(str, plan.sheets))
        self.origins: list[Origin] = []
        photographs = [case.photograph for case in plan.cases.values()]
        self._note("image", shown(photographs), files=len(photographs))
        columns = [
            Column("image_id", "string", "The file's stem", Role.ID),
            Column("image", "image", "The file; byte for byte unless resized", Role.PHOTOGRAPH),
            self._label(None if label is None else str(label)),
            *self._masks(),
            *self._patients(),
        ]
        self._splits()
        self._foveas()
        self._mask_foregrounds()
        self.columns = Schema(*Schema(*columns), *self._kept(Schema(*columns)))

    def about(self) -> About:
        label, classes = self.columns.label.name, self.columns.label.classes[:_MOST_CLASSES_COUNTED]
        counted = [
            ("photographs", "image_id", None),
            *(
                (f"label {n}" + (f": {c}" if c != str(n) else ""), label, n)
                for n, c in enumerate(classes)
            ),
            *((f"{target(mask)} masks", flag_of(mask), True) for mask in self.columns.masks),
            ("fovea points", "fovea_visible", True),
        ]
        return About(
            name=CUSTOM,
            description=_DESCRIPTION,
            homepage="",
            citation="",
            columns=tuple(self.columns),
            published_counts=tuple(Count(*count, published=None, firm=()) for count in counted),
            fingerprints=Fingerprints(),
            id_ranges={},
            hub_metadata={"pretty_name": "Fundus photographs", "tags": ["medical", "fundus"]},
            card=plain_prose(CUSTOM, _DESCRIPTION, ""),
        )

    def _take(self, name: str) -> str | None:
        if header := header_for(name, self._unread):
            self._unread.remove(header)
        return header

    def _cells(self, header: str | None) -> dict[str, Cell]:
        return {id: record.cell(header) for id, record in self._records.items()} if header else {}

    def _note(self, column: str, source: str, *headers: str, files: int = 0) -> None:
        titles = list(map(printable, headers))
        self.origins.append(
            Origin(split="all", column=column, source=source, headers=titles, files=files)
        )

    def _label(self, wanted: str | None) -> Column:
        header = self._take(wanted or "label")
        if wanted and not header:
            there = listing(map(quoted, self._unread), 20) or "none"
            raise EyesetsError(
                f"No sheet called metadata or labels has the column {quoted(wanted)}. Their other "
                f"columns: {there}."
            )
        cells, names = self._cells(header), {}
        if header:
            self._note("label", self._sheets, header)
            if any(cell.text[:1].isdigit() for cell in cells.values()):
                names = {id: str(c.text) for id, c in self._cells(self._take("class_name")).items()}
        elif cells := self._class_folders():
            self._note("label", "the names of the photographs' folders")
        else:
            self._note("label", f"nowhere; {option('label', ...)} names a column of the sheet")
        column, labels = read_labels(
            cells, names, f"{self._sheets} ({header})" if header else "The folders"
        )
        if labels and min(labels.values()) > 0 and len(column.classes) > 2:
            self._plan.warnings.append(
                "No label is 0. Numbers stay as they are, so class 0 is empty but counts as one: "
                "for an AUC, use 0 and 1."
            )
        for id, number in labels.items():
            self._plan.cases[id].values[column.name] = number
        return column

    def _class_folders(self) -> dict[str, Cell]:
        """As on the Hub: with no sheet, and all photographs equally deep in several folders."""
        members = {id: case.photograph for id, case in self._plan.cases.items()}
        folders = {id: inner_folders(member) for id, member in members.items()}
        names = {id: "".join(parts[-1:]) for id, parts in folders.items()}
        classes = {name for name in names.values() if name and word(name) not in SPLIT_WORDS}
        if self._plan.sheets or any(map(is_under_images, members.values())) or len(classes) < 2:
            return {}
        depth = mode(map(len, folders.values()))
        if strays := [
            id for id in members if len(folders[id]) != depth or names[id] not in classes
        ]:
            self._plan.warnings.append(
                "The folders are not taken for classes, since these lie at another depth: "
                f"{listing(strays)}."
            )
            return {}
        return {id: Cell("", name, frozenset()) for id, name in names.items()}

    def _masks(self) -> Iterator[Column]:
        meanings = {}
        for name in self._plan.targets():
            files = [case.masks[name] for case in self._plan.cases.values() if name in case.masks]
            for column in columns_of_target(name):
                meanings[column] = "255 inside, 0 outside; null if it is blank or not known"
                self._note(column, shown(files), files=len(files))
        yield from mask_columns(**meanings)
        if {"disc_mask", "cup_mask"} <= meanings.keys():
            meaning = (
                "Vertical cup-to-disc ratio: the cup's tallest column of pixels over the disc's"
            )
            ratio = ("cup_mask", "disc_mask")
            yield Column("vcdr", "float32", meaning, nullable=True, height_ratio=ratio)

    def _patients(self) -> Iterator[Column]:
        if header := self._take(PATIENT):
            self._note(PATIENT, self._sheets, header)
            for id, cell in self._cells(header).items():
                self._plan.cases[id].values[PATIENT] = None if cell.is_empty else str(cell.text)
            yield Column(PATIENT, "string", "Folds keep each patient together", nullable=True)

    def _splits(self) -> None:
        header, cases = self._take("split"), self._plan.cases
        by_folder = any(case.split for case in cases.values())
        for id, cell in self._cells(header).items():
            _set_split(cases[id], cell)
        if header:
            self._note("split", self._sheets, header)
        else:
            self._note(
                "split", "the photographs' folders" if by_folder else "nowhere, so all is test"
            )
        for case in cases.values():
            if case.split is None and not case.problems and (header or by_folder):
                case.problems.append(
                    f"{case.photograph} has no split, though others have. Give it one in the "
                    "sheet, or by its folder."
                )
            case.split = case.split or "test"

    def _foveas(self) -> None:
        x, y = self._take("fovea_x"), self._take("fovea_y")
        if not (x and y):
            if x or y:
                raise EyesetsError(
                    f"{self._sheets} has only one of fovea_x and fovea_y. Add the other."
                )
            return
        self._note("fovea", self._sheets, x, y)
        for id, record in self._records.items():
            cells = record.cell(x), record.cell(y)
            try:
                if not all(cell.is_empty for cell in cells):
                    self._plan.cases[id].values["fovea"] = point(*cells)
            except CellError as error:
                self._plan.cases[id].problems.append(
                    f"{record.where} ({id}): {error}. Correct that row."
                )

    def _mask_foregrounds(self) -> None:
        greys = {str(grey): grey for grey in range(256)}
        for id, cell in self._cells(self._take(MASK_FOREGROUND)).items():
            try:
                self._plan.cases[id].mask_foreground = None if cell.is_empty else cell.choice(greys)
            except CellError:
                problem = (
                    f"{self._records[id].where} ({id}): {cell}, not 0 to 255. Correct that row."
                )
                self._plan.cases[id].problems.append(problem)

    def _kept(self, columns: Schema) -> Iterator[Column]:
        taken = {*(column.name for column in (*columns, *TRANSFORM_COLUMNS)), *_ADDED_LATER}
        for header in self._unread:
            if header == columns.id and all(
                r.cells.get(header) == id for id, r in self._records.items()
            ):
                continue
            column, values = read_kept(header, self._records, taken)
            taken.add(column.name)
            self._note(printable(column.name), self._sheets, header)
            for id, value in values.items():
                self._plan.cases[id].values[column.name] = value
            yield column


def _set_split(case: CustomCase, cell: Cell) -> None:
    assert case.record
    try:
        split = case.split if cell.is_empty else cell.choice(SPLIT_WORDS)
        if case.split not in (None, split):
            raise CellError(f"{cell}, but the photograph lies in a folder of {case.split}")
        case.split = split
    except CellError as error:
        case.problems.append(f"{case.record.where} ({case.id}): {error}. Correct that row.")
