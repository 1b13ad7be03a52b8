"""The columns of a user's build, and each case's values in them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from statistics import mode
from typing import Any

from eyesets._discover.own.cases import Gathered
from eyesets._discover.own.classes import read_classes
from eyesets._discover.own.description import LabelTable
from eyesets._discover.own.headers import Headers
from eyesets._discover.own.kept import read_kept
from eyesets._discover.own.names import (
    SIDES,
    column_name,
    inner_folders,
    is_under_images,
    label_name,
    split_named,
    target_name,
)
from eyesets._discover.own.photographs import SIDE
from eyesets._discover.plan import shown
from eyesets._errors import EyesetsError, option
from eyesets._schema.columns import (
    MASK_FOREGROUND,
    SPLIT_WORDS,
    TRANSFORM_COLUMNS,
    Column,
    Columns,
    Schema,
    mask_columns,
    point_columns,
)
from eyesets._schema.names import CUP, DISC, POOL_COLUMN, NamedPoint, Role, points_in
from eyesets._sheets.cells import Cell, CellError, point, word
from eyesets._sheets.records import header_for
from eyesets._text import listing, nearest, printable, quoted, toml_key, toml_line

# `table` and `pool` add these, and `datasets` cannot describe a column called `_type`.
_RESERVED = ("split", "label", "class_name", "duplicate_group", POOL_COLUMN, "_type")


class ColumnReader:
    """Each method returns its columns, and fills in the cases' values."""

    def __init__(self, gathered: Gathered, headers: Headers, key: Callable[[str], str]) -> None:
        self._gathered, self._headers, self._key = gathered, headers, key
        self._description = gathered.description
        self._label_fields: set[str] = set()

    def labels(self) -> Iterator[Column]:
        for name, table in self._description.labels.items():
            header = self._headers.find(table.column or name)
            if header is None and (table.column or not self._class_folders()):
                self._headers.require(table.column or name, self._key(f"labels.{name}.column"))
            yield self._label(name, header, table)
        if not self._description.labels:
            header = self._headers.take("label")
            if header or not self._description.photographs:
                yield self._label("label", header, LabelTable())

    def _label(self, name: str, header: str | None, table: LabelTable) -> Column:
        gathered, headers, names = self._gathered, self._headers, {}
        title = headers.title(header) if header else None
        is_the_label = label_name(name) == "label" and len(self._description.labels) < 2
        column = "label" if is_the_label else f"{label_name(name)}_label"
        if header:
            headers.unread.pop(header, None)
            self._label_fields.add(header)
            cells, origin = headers.cells(header), f"{gathered.source_of(header)} ({header})"
            gathered.note(column, gathered.source_of(header), [header])
            are_numbers = all(c.is_empty or c.text[:1].isdigit() for c in cells.values())
            if (
                column == "label"
                and are_numbers
                and (named := header_for("class_name", headers.unread))
            ):
                dropped = self._description.drops(named)
                names = (
                    {} if dropped else {id: str(c.text) for id, c in headers.cells(named).items()}
                )
        elif cells := self._class_folders():
            gathered.note(column, origin := "the names of the photographs' folders")
            origin = "The list of folders"
        else:
            gathered.note(
                column, origin := f"nowhere; {option('label', ...)} names a column of the sheet"
            )
        lines = [f"[labels.{toml_key(name)}]", *([toml_line("column", title)] if title else [])]
        try:
            classes = read_classes(cells, table, names)
        except EyesetsError as error:
            gathered.problems.append(f"{origin} {error} under {lines[0]} in dataset.toml.")
            classes = read_classes({}, LabelTable())
        if names and classes.are_numbers and classes.are_named and not table.classes:
            headers.take("class_name")
        if classes.doubts:
            gathered.warnings.append(
                f"{origin} {' It '.join(classes.doubts)} To settle it, write this in dataset.toml, "
                "and sort the classes from healthy to worst:\n  "
                + "\n  ".join([*lines, *classes.settling_lines()])
            )
        if table.column and not (classes.values or classes.strays or gathered.problems):
            gathered.warnings.append(f"{origin} gives no photograph a class.")
        for case in gathered.cases:
            case.values[column] = classes.values.get(case.id)
            if stray := classes.strays.get(case.id):
                case.refuse(
                    header or "", f"{stray} Add it to `classes` or `unknown` under {lines[0]}."
                )
        ordered = classes.are_numbers if table.ordered is None else table.ordered
        dtype, meaning = (
            "class" if classes.are_named else "int32",
            "The class; null where that is not known",
        )
        return Column(
            column,
            dtype,
            meaning,
            Role.LABEL,
            nullable=True,
            classes=tuple(classes.names),
            ordered=ordered and (dtype != "class" or bool(table.model_fields_set - {"column"})),
            header=title,
        )

    def _class_folders(self) -> dict[str, Cell]:
        """As on the Hub: with no sheet, and all photographs equally deep in several folders."""
        gathered = self._gathered
        members = {case.id: case.photograph for case in gathered.cases}
        folders = {id: inner_folders(member) for id, member in members.items()}
        names = {id: "".join(parts[-1:]) for id, parts in folders.items()}
        classes = {name for name in names.values() if name and word(name) not in SPLIT_WORDS}
        if gathered.sheets or self._description.photographs or len(classes) < 2:
            return {}
        if any(map(is_under_images, members.values())) or all(map(split_named, classes)):
            return {}
        if classes & self._description.splits.names.keys():
            return {}
        depth = mode(map(len, folders.values()))
        if strays := [
            id for id in members if len(folders[id]) != depth or names[id] not in classes
        ]:
            gathered.warnings.append(
                "The folders are not taken for classes, since these lie at another depth: "
                f"{listing(strays)}."
            )
            return {}
        return {id: Cell("folder", name, frozenset()) for id, name in names.items()}

    def masks(self) -> Iterator[Column]:
        gathered, meanings, observers, region = self._gathered, {}, dict[str, str](), None
        described = list(map(target_name, self._description.masks))
        first = [name for name in (*described, "disc", "disc_cup", "cup") if name in gathered.masks]
        for target in dict.fromkeys((*first, *sorted(gathered.masks))):
            masks, table = gathered.masks[target], gathered.mask_table(target)
            for name in masks.columns:
                meanings[name] = "255 inside, 0 outside; null if it is blank or not known"
                gathered.note(name, shown(masks.members), files=len(masks.members))
                region = name if table.region else region
                observers |= (
                    {name: f"{target_name(table.observer_of)}_mask"} if table.observer_of else {}
                )
            for case in gathered.cases if table.missing == "negative" else ():
                case.absent_masks |= set(masks.columns) - case.mask_files
        targets = [name[:-5] for name in meanings if name not in (*observers, region)]
        for name, other in observers.items():
            if other[:-5] not in targets:
                raise EyesetsError(
                    f"{gathered.file}: `masks.{name[:-5]}.observer_of` is {quoted(other[:-5])}, "
                    f"which is no target mask.{nearest(other[:-5], targets)} The targets are: "
                    f"{listing(targets) or 'none'}."
                )
        has_both = {"disc", "cup"} <= set(targets)
        named: dict[str, Any] = {"within": {CUP: DISC} if has_both else {}} | meanings
        yield from mask_columns(observer_of=observers, region=region, **named)
        if has_both:
            meaning = (
                "Vertical cup-to-disc ratio: the cup's tallest column of pixels over the disc's"
            )
            yield Column("vcdr", "float32", meaning, nullable=True, height_ratio=(CUP, DISC))
        self._mask_foregrounds()

    def _mask_foregrounds(self) -> None:
        greys = {str(grey): grey for grey in range(256)}
        if header := self._headers.take(MASK_FOREGROUND):
            for case in self._gathered.cases:
                cell = case.cell(header)
                try:
                    case.mask_foreground = None if cell.is_empty else cell.choice(greys)
                except CellError:
                    case.refuse(header, f"{cell}, not 0 to 255. Correct that row.")

    def points(self) -> Iterator[Column]:
        named = self._description.named_columns()
        for name in self._description.points:
            keys = [f"points.{name}.columns[{axis}]" for axis in (0, 1)]
            x, y = (self._headers.require(named[key], self._key(key[:-3])) for key in keys)
            if column_name(name) == "crop":
                raise EyesetsError(f"{self._gathered.file}: [points.crop] is taken. Rename it.")
            self._point(column_name(name), x, y)
            yield from point_columns(column_name(name))
        if "fovea" not in map(column_name, self._description.points):
            fovea = self._usual_point("fovea")
            yield from fovea if self._description.photographs else ()

    def _usual_point(self, name: str) -> list[Column]:
        """Its columns, if the sheet has it. It can be hidden if any row has it at (0, 0)."""
        names = NamedPoint(name).names
        x, y = map(self._headers.take, names)
        if x and y:
            return point_columns(name, can_hide=(0, 0) in self._point(name, x, y))
        if found := x or y:
            self._gathered.problems.append(
                f"{self._gathered.source_of(found)} has only one of {' and '.join(names)}. Add the "
                "other."
            )
        return []

    def _point(self, name: str, x: str, y: str) -> set[tuple[float, float]]:
        self._gathered.note(name, self._gathered.source_of(x), [x, y])
        self._headers.unread = {h: None for h in self._headers.unread if h not in (x, y)}
        places = set()
        for case in self._gathered.cases:
            cells = case.cell(x), case.cell(y)
            marks = min((cell.marks for cell in cells), key=lambda found: len(found) != 1)
            try:
                if not all(cell.is_empty for cell in cells):
                    pair = (c if len(c.marks) == 1 else replace(c, marks=marks) for c in cells)
                    places.add(place := point(*pair))
                    case.values.update(zip(NamedPoint(name).names, place, strict=True))
            except CellError as error:
                case.refuse(x, f"{error}. Correct that row.")
        return places

    def schema(self, *columns: Column) -> Schema:
        """Those columns, and then all others. Without patterns there is always a fovea."""
        known = (Schema if self._description.photographs else Columns)(*columns)
        schema = Schema(*known, *self._kept(known))
        plain = points_in(c.name for c in schema if c.dtype in ("int64", "float64"))
        self._gathered.warnings += [
            f"`{point.x}` and `{point.y}` are kept as plain numbers, which `resize` does not move. "
            "`augment` goes by names and takes them for a point, so rename them if they are none, "
            f"or write [points.{toml_key(point.name)}] in dataset.toml."
            for point in plain
        ]
        return schema

    def _kept(self, columns: Schema) -> Iterator[Column]:
        headers = self._headers
        taken = {*(column.name for column in (*columns, *TRANSFORM_COLUMNS)), *_RESERVED}
        taken |= {"fovea_x", "fovea_y", "fovea_visible", "patient_id"}
        fields = [h for h in headers.own if h[0] == "{" and h not in ("{id}", "{split}")]
        order = [h for h in (*fields, *headers.unread) if not self._description.drops(h)]
        disc = [header_for(name, order) for name in NamedPoint("disc").names]
        disc_columns = self._usual_point("disc") if all(disc) and "disc_x" not in taken else []
        taken.update(column.name for column in disc_columns)
        for header in order:
            if header not in (*fields, *headers.unread):  # The disc keeps its place in the sheet.
                yield from disc_columns if header == disc[0] else ()
                continue
            title, cells = headers.title(header), headers.cells(header)
            if (
                header in fields
                and title in ("label", "patient_id")
                and title in columns.names(*Role)
            ):
                continue
            if title == columns.id and all(cell.text == id for id, cell in cells.items()):
                continue
            column, values = read_kept(title, cells, taken)
            if header in fields:
                role = Role.OTHER if header in self._label_fields else column.role
                column = replace(column, meaning="As in the file's path", role=role)
            yield self._keep(column, header, values)
            taken.add(column.name)
        if SIDE in headers.own and not self._description.drops("eye"):
            yield from self._dicom_side(taken)

    def _keep(self, column: Column, header: str, values: dict[str, Any]) -> Column:
        titles = [] if header == SIDE else [header]
        self._gathered.note(column.name, self._gathered.source_of(header), titles)
        for case in self._gathered.cases:
            case.values[column.name] = values.get(case.id)
        return column

    def _dicom_side(self, taken: set[str]) -> Iterator[Column]:
        gathered, name = self._gathered, "eye"
        sides = {id: cell.text for id, cell in self._headers.cells(SIDE).items() if cell.text}
        for header in gathered.headers:
            cells = self._headers.cells(header)
            said = {id: SIDES.get(word(c.text)) for id, c in cells.items() if not c.is_empty}
            differing = [id for id, side in said.items() if sides.get(id, side) != side]
            if differing and None not in said.values():
                gathered.warnings.append(
                    f"The column {quoted(header)} gives another side than the DICOM file of "
                    f"{printable(listing(differing))}. Check that these rows name the right files."
                )
        while name in map(str.lower, taken):
            name += "_in_dicom"
        meaning = "`L` or `R`, as the DICOM file states; null where there is none"
        yield self._keep(Column(name, "string", meaning, Role.TRAIT, nullable=True), SIDE, sides)
