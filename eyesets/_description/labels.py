"""Reads the labels of a user's build from a sheet, a pattern's field or the names of folders."""

from collections.abc import Iterator
from statistics import mode

from eyesets._description.classes import Classes, read_classes
from eyesets._description.headers import Headers
from eyesets._description.kept import number_in
from eyesets._description.keys import LabelTable
from eyesets._description.names import inner_folders, is_under_images, label_name, split_named
from eyesets._description.table import Gathered
from eyesets._errors import EyesetsError, Problem, option
from eyesets._schema.columns import Column
from eyesets._schema.names import Role
from eyesets._schema.splits import SPLIT_WORDS
from eyesets._sheets.cells import Cell, word
from eyesets._text import listing, toml_key, toml_line


def label_columns(gathered: Gathered, headers: Headers) -> Iterator[Column]:
    """Yield each label column, and set the cases' values in it.

    Without a `photographs` pattern there is always at least one, even if it is all null.
    """
    description = gathered.description
    for name, table in description.labels.items():
        header = headers.find(table.column or name)
        if header is None and (table.column or not _class_folders(gathered)):
            headers.require(table.column or name, f"labels.{name}.column")
        yield _label(gathered, headers, name, header, table)
    if not description.labels and (
        (header := headers.take("label")) or not description.photographs
    ):
        yield _label(gathered, headers, "label", header, LabelTable())


def _label(
    gathered: Gathered, headers: Headers, name: str, header: str | None, table: LabelTable
) -> Column:
    is_the_label = label_name(name) == "label" and len(gathered.description.labels) < 2
    column = "label" if is_the_label else f"{label_name(name)}_label"
    title, heading = header and headers.title(header), f"[labels.{toml_key(name)}]"
    if header:
        headers.use(header)
        cells, origin = headers.cells(header), f"{gathered.source_of(header)} ({header})"
        gathered.note(column, gathered.source_of(header), [header])
    else:
        cells, origin = _class_folders(gathered), "The list of folders"
        missing = f"not given; name a column of the sheet with {option('label', ...)}"
        gathered.note(column, "the names of the photographs' folders" if cells else missing)
        gathered.folder_label = column if cells and not table.classes else None
    may_be_named = is_the_label and header and not (table.classes or table.names)
    try:
        classes = read_classes(cells, table, _class_names(headers, cells) if may_be_named else {})
    except EyesetsError as error:
        (problem,) = error.problems
        remedy = f"{problem.remedy} under {heading} in dataset.toml."
        gathered.problems.append(Problem(problem.code, origin, problem.cause, remedy))
        classes = read_classes({}, LabelTable(), {})
    if classes.doubts:
        lines = [
            heading,
            *([toml_line("column", title)] if title else []),
            *classes.settling_lines(),
        ]
        gathered.warnings.append(
            f"{origin} {' It '.join(classes.doubts)} To say what the values mean, write this in "
            "dataset.toml, with the classes in order from healthy to worst:\n  "
            + "\n  ".join(lines)
        )
    if table.column and not (classes.values or classes.strays or gathered.problems):
        gathered.warnings.append(f"{origin} gives no photograph a class.")
    for case in gathered.cases:
        case.values[column] = classes.values.get(case.id)
        if stray := classes.strays.get(case.id):
            case.refuse(header or "", stray, f"Add it to `classes` or `unknown` under {heading}.")
    return _column(column, classes, table, title)


def _column(name: str, classes: Classes, table: LabelTable, header: str | None) -> Column:
    """Return the label's column. Unless `ordered` is set, only numeric classes count as ordered."""
    return Column(
        name,
        "class" if classes.are_named else "int32",
        "The class; null where that is not known",
        Role.LABEL,
        nullable=True,
        classes=tuple(classes.names),
        ordered=classes.are_numbers if table.ordered is None else table.ordered,
        header=header,
    )


def _class_names(headers: Headers, cells: dict[str, Cell]) -> dict[str, str]:
    """Return each case's text in the column `class_name`, if the labels are numbers."""
    has_numbers = any(number_in(cell) is not None for cell in cells.values())
    header = headers.take("class_name") if has_numbers else None
    return {id: str(cell.text) for id, cell in headers.cells(header).items()} if header else {}


def _class_folders(gathered: Gathered) -> dict[str, Cell]:
    """Return each case's folder name as its label, as the Hub's `imagefolder` does, or else {}.

    This needs at least two folders, all photographs at the same depth, and no sheet.
    """
    description, members = gathered.description, {c.id: c.photograph for c in gathered.cases}
    if gathered.sheets or description.photographs or any(map(is_under_images, members.values())):
        return {}
    folders = {id: inner_folders(member) for id, member in members.items()}
    names = {id: "".join(parts[-1:]) for id, parts in folders.items()}
    classes = {name for name in names.values() if name and word(name) not in SPLIT_WORDS}
    if len(classes) < 2 or all(map(split_named, classes)) or classes & {*description.splits.names}:
        return {}
    depth = mode(map(len, folders.values()))
    if strays := [id for id in members if len(folders[id]) != depth or names[id] not in classes]:
        gathered.warnings.append(
            "The folder names are not used as classes, since these photographs are not in a class "
            f"folder at the same depth as the others: {listing(strays)}."
        )
        return {}
    return {id: Cell("folder", name, frozenset()) for id, name in names.items()}
