"""Plans the build of a user's own folder, whose columns follow from what it holds."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mode
from typing import Any

from eyesets._arguments import StrPath, flattened, user_path
from eyesets._cards.card import plain_prose
from eyesets._discover.own.by_name import (
    Joined,
    inner_folders,
    is_under_images,
    join_files,
    passed_by_folder,
    target_name,
)
from eyesets._discover.own.values import read_kept, read_labels
from eyesets._discover.plan import Plan, PlannedCase, shown
from eyesets._errors import EyesetsError, UsageError, option
from eyesets._schema.about import CUSTOM, About, Licence
from eyesets._schema.columns import (
    MASK_FOREGROUND,
    SPLIT_WORDS,
    SPLITS,
    TRANSFORM_COLUMNS,
    Column,
    Columns,
    Schema,
    mask_columns,
    point_columns,
)
from eyesets._schema.names import CUP, DISC, PATIENT, POOL_COLUMN, NamedPoint, points_in
from eyesets._schema.plan_table import Origin, PlanTable
from eyesets._schema.published import Fingerprints, plain_counts
from eyesets._sheets.cells import Cell, CellError, point, word
from eyesets._sheets.records import Record, header_for
from eyesets._sources.member import Location
from eyesets._sources.walk import Sources
from eyesets._text import listing, printable, quoted

MaskFolders = Mapping[str, StrPath] | str | Sequence[str]
_RELEASE = "a folder of your own"
_LICENCE = Licence(
    hub_id="unknown",
    name="none is claimed",
    restriction="These photographs are private, and may be those of patients.",
)

_DESCRIPTION = "Fundus photographs from a private collection."
# `table` and `pool` add these, and `datasets` cannot describe a column called `_type`.
_RESERVED = ("split", "class_name", "duplicate_group", POOL_COLUMN, "_type")


def own_sources(
    sources: Sequence[StrPath], mask: MaskFolders
) -> tuple[list[Path], dict[Path, str]]:
    """The paths to open, and the target of each folder of masks that the user has named."""
    if len(sources) != 1:
        raise UsageError("A custom build takes one folder, which holds your photographs.")
    root = _absolute(sources[0])
    if not root.exists():
        raise EyesetsError(f"{printable(str(sources[0]))} does not exist. Check the path.")
    folders = _mask_folders(root, mask)
    return [root, *(path for path in folders if not path.is_relative_to(root))], folders


def plan_own_folder(
    sources: Sources, mask_folders: Mapping[Path, str], label: str | None
) -> tuple[About, Plan]:
    places = {Location.of_source(path).parts: name for path, name in mask_folders.items()}
    joined = join_files(sources.members, places, sources.names)
    found = _ColumnFinder(joined, label)
    if empty := [name for name in mask_folders.values() if name not in joined.masks]:
        joined.gaps.append(f"The folder for {listing(empty)} has no mask of any photograph.")
    about = About(
        name=CUSTOM,
        description=_DESCRIPTION,
        homepage="",
        citation="",
        columns=tuple(found.columns),
        published_counts=plain_counts(found.columns),
        fingerprints=Fingerprints(),
        id_ranges={},
        hub_metadata={"pretty_name": "Fundus photographs", "tags": ["medical", "fundus"]},
        card=plain_prose(CUSTOM, _DESCRIPTION, ""),
    )
    remedy = f"Correct the names, or pass {option('partial')} to build what is there."
    return about, Plan(
        cases=sorted(joined.cases.values(), key=lambda case: SPLITS.index(case.split)),
        licences={_RELEASE: _LICENCE},
        table=PlanTable(origins=found.origins, passed_over=passed_by_folder(joined.files.passed)),
        notes=[*sources.unopened, *joined.warnings, *joined.gaps],
        gaps=[f"{gap} {remedy}" for gap in joined.gaps],
        is_private=True,
    )


class _ColumnFinder:
    """Making one fills in each case's split and values."""

    def __init__(self, joined: Joined, label: str | None) -> None:
        self._joined, self._unread = joined, list(joined.headers)
        self._records = dict(sorted(joined.records.items()))
        self._sheets = listing(map(str, joined.files.sheets))
        self.origins: list[Origin] = []
        photographs = [case.photographs[0] for case in joined.cases.values()]
        self._note("image", shown(photographs), files=len(photographs))
        columns = [
            self._label(None if label is None else str(label)),
            *self._masks(),
            *self._patients(),
        ]
        self._splits()
        self._point("fovea")
        self._mask_foregrounds()
        self.columns = Schema(*Columns(*columns), *self._kept(Columns(*columns)))
        plain = points_in(c.name for c in self.columns if c.dtype in ("int64", "float64"))
        joined.warnings += [
            f"`{point.x}` and `{point.y}` are kept as plain numbers, which `resize` does not move. "
            "`augment` goes by names and takes them for a point, so rename them if they are none."
            for point in plain
        ]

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
            self._joined.warnings.append(
                "No label is 0. Numbers stay as they are, so class 0 is empty but counts as one: "
                "for an AUC, use 0 and 1."
            )
        for id, number in labels.items():
            self._joined.cases[id].values[column.name] = number
        return replace(column, header=header)

    def _class_folders(self) -> dict[str, Cell]:
        """As on the Hub: with no sheet, and all photographs equally deep in several folders."""
        members = {id: case.photographs[0] for id, case in self._joined.cases.items()}
        folders = {id: inner_folders(member) for id, member in members.items()}
        names = {id: "".join(parts[-1:]) for id, parts in folders.items()}
        classes = {name for name in names.values() if name and word(name) not in SPLIT_WORDS}
        if self._sheets or any(map(is_under_images, members.values())) or len(classes) < 2:
            return {}
        depth = mode(map(len, folders.values()))
        if strays := [
            id for id in members if len(folders[id]) != depth or names[id] not in classes
        ]:
            self._joined.warnings.append(
                "The folders are not taken for classes, since these lie at another depth: "
                f"{listing(strays)}."
            )
            return {}
        return {id: Cell("", name, frozenset()) for id, name in names.items()}

    def _masks(self) -> Iterator[Column]:
        sets, meanings = self._joined.masks, {}
        first = [name for name in ("disc", "disc_cup", "cup") if name in sets]
        for masks in (sets[name] for name in (*first, *sorted(sets.keys() - set(first)))):
            for name in masks.columns:
                meanings[name] = "255 inside, 0 outside; null if it is blank or not known"
                self._note(name, shown(masks.members), files=len(masks.members))
        has_both = {DISC, CUP} <= meanings.keys()
        named: dict[str, Any] = {"within": {CUP: DISC} if has_both else {}} | meanings
        yield from mask_columns(**named)
        if has_both:
            meaning = (
                "Vertical cup-to-disc ratio: the cup's tallest column of pixels over the disc's"
            )
            yield Column("vcdr", "float32", meaning, nullable=True, height_ratio=(CUP, DISC))

    def _patients(self) -> Iterator[Column]:
        if header := self._take(PATIENT):
            self._note(PATIENT, self._sheets, header)
            for id, cell in self._cells(header).items():
                self._joined.cases[id].values[PATIENT] = None if cell.is_empty else str(cell.text)
            yield Column(PATIENT, "string", "Folds keep each patient together", nullable=True)

    def _splits(self) -> None:
        header, cases = self._take("split"), self._joined.cases
        by_folder = any(case.split for case in cases.values())
        for id, cell in self._cells(header).items():
            _set_split(cases[id], cell, self._records[id])
        if header:
            self._note("split", self._sheets, header)
        else:
            self._note(
                "split", "the photographs' folders" if by_folder else "nowhere, so all is test"
            )
        for case in cases.values():
            if not case.split and not case.problems and (header or by_folder):
                case.problems.append(
                    f"{case.photographs[0]} has no split, though others have. Give it one in the "
                    "sheet, or by its folder."
                )
            case.split = case.split or "test"

    def _point(self, name: str) -> list[Column]:
        """Its columns, if the sheet has it. It can be hidden if any row has it at (0, 0)."""
        names = NamedPoint(name).names
        x, y = map(self._take, names)
        if not (x and y):
            if x or y:
                raise EyesetsError(
                    f"{self._sheets} has only one of {' and '.join(names)}. Add the other."
                )
            return []
        self._note(name, self._sheets, x, y)
        places = set()
        for id, record in self._records.items():
            cells, case = (record.cell(x), record.cell(y)), self._joined.cases[id]
            try:
                if not all(cell.is_empty for cell in cells):
                    places.add(place := point(*cells))
                    case.values.update(zip(names, place, strict=True))
            except CellError as error:
                case.problems.append(f"{record.where} ({id}): {error}. Correct that row.")
        return point_columns(name, can_hide=(0, 0) in places)

    def _mask_foregrounds(self) -> None:
        greys = {str(grey): grey for grey in range(256)}
        for id, cell in self._cells(self._take(MASK_FOREGROUND)).items():
            try:
                self._joined.cases[id].mask_foreground = (
                    None if cell.is_empty else cell.choice(greys)
                )
            except CellError:
                problem = (
                    f"{self._records[id].where} ({id}): {cell}, not 0 to 255. Correct that row."
                )
                self._joined.cases[id].problems.append(problem)

    def _kept(self, columns: Schema) -> Iterator[Column]:
        taken = {*(column.name for column in (*columns, *TRANSFORM_COLUMNS)), *_RESERVED}
        disc = [header_for(name, self._unread) for name in NamedPoint("disc").names]
        headers = list(self._unread)
        disc_columns = self._point("disc") if all(disc) else []
        taken.update(column.name for column in disc_columns)
        for header in headers:
            if header not in self._unread:  # The disc's columns keep their place in the sheet.
                yield from disc_columns if header == disc[0] else ()
                continue
            if header == columns.id and all(
                r.cells.get(header) == id for id, r in self._records.items()
            ):
                continue
            column, values = read_kept(header, self._records, taken)
            taken.add(column.name)
            self._note(printable(column.name), self._sheets, header)
            for id, value in values.items():
                self._joined.cases[id].values[column.name] = value
            yield column


def _set_split(case: PlannedCase, cell: Cell, record: Record) -> None:
    try:
        split = case.split if cell.is_empty else cell.choice(SPLIT_WORDS)
        if case.split not in ("", split):
            raise CellError(f"{cell}, but the photograph lies in a folder of {case.split}")
        case.split = split
    except CellError as error:
        case.problems.append(f"{record.where} ({case.id}): {error}. Correct that row.")


def _mask_folders(root: Path, given: MaskFolders) -> dict[Path, str]:
    """The target of each folder, which is looked for in the source first."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        texts = [str(text).partition("=") for text in flattened([given])]
        pairs = [(name, folder) for name, _, folder in texts]
    folders = {}
    for name, folder in pairs:
        if not (name and folder):
            raise UsageError(f"A folder of masks is named as TARGET=FOLDER, not {quoted(name)}.")
        places = (_absolute(root / user_path(folder)), _absolute(folder))
        found = next((place for place in places if place.is_dir()), None)
        if found is None or root.is_relative_to(found):
            raise EyesetsError(f"{printable(str(folder))} is no folder of masks. Check the path.")
        folders[found] = target_name(name)
    return folders


def _absolute(path: StrPath) -> Path:
    return Path(os.path.abspath(user_path(path)))  # noqa: PTH100 - a link keeps its own name
