"""Reads the labels of a described folder from the columns of sheets or the fields of patterns."""

from collections.abc import Iterator

from eyesets._columns.column import Column
from eyesets._columns.names import Role
from eyesets._description.classes import read_classes
from eyesets._description.kept import number_in
from eyesets._description.keys import LabelTable
from eyesets._description.names import label_name
from eyesets._description.table import Table
from eyesets._errors import EyesetsError, Problem, option
from eyesets._sheets.cells import Cell
from eyesets._text import printable, toml_key, toml_line

_SETTLE = (
    "To say what the values mean, write this in dataset.toml. The order of the classes is only a "
    "guess, so sort them from healthy to worst:"
)


def label_columns(table: Table) -> Iterator[Column]:
    """Yield each label column, and set the entries' values in it."""
    description = table.description
    for name, keys in description.labels.items():
        yield _label(table, name, table.require(keys.column or name, f"labels.{name}.column"), keys)
    if not description.labels and (header := table.take("label")):
        yield _label(table, "label", header, LabelTable())
    elif not description.labels and table.sheets:
        table.note("label", f"not given; name a column of the sheet with {option('label', ...)}")


def _label(table: Table, name: str, header: str, keys: LabelTable) -> Column:
    is_the_label = label_name(name) == "label" and len(table.description.labels) < 2
    column = "label" if is_the_label else f"{label_name(name)}_label"
    title, heading = table.title(header), f"[labels.{toml_key(name)}]"
    cells, origin = table.cells(header), f"{table.source_of(header)} ({printable(header)})"
    table.used.add(header)
    table.note(column, table.source_of(header), [header])
    if header == "{label}" and title in table.description.folder_fields:
        origin = f"{table.files.folder.name} (the names of its folders)"
        table.folder_label = None if keys.classes else column
    may_be_named = is_the_label and not (keys.classes or keys.names)
    try:
        classes = read_classes(cells, keys, _class_names(table, cells) if may_be_named else {})
    except EyesetsError as error:
        (problem,) = error.problems
        remedy = f"{problem.remedy} under {heading} in dataset.toml."
        table.problems.append(Problem(problem.code, origin, problem.cause, remedy))
        classes = read_classes({}, LabelTable(), {})
    if classes.doubts or classes.notes:
        lines = [heading, toml_line("column", title), *classes.settling_lines()]
        remedy = "\n  ".join([_SETTLE, *lines])
        cause = " It ".join(classes.doubts or classes.notes)
        if classes.doubts:
            table.problems.append(Problem("unclear-classes", origin, cause, remedy))
        else:
            table.warnings.append(f"{origin} {cause} {remedy}")
    if keys.column and not (classes.values or classes.strays or table.problems):
        table.warnings.append(f"{origin} gives no photograph a class.")
    for entry in table.entries:
        entry.values[column] = classes.values.get(entry.id)
        if stray := classes.strays.get(entry.id):
            entry.refuse(header, stray, f"Add it to `classes` or `unknown` under {heading}.")
    return Column(
        column,
        "class" if classes.are_named else "int32",
        "The class; null where that is not known",
        Role.LABEL,
        nullable=True,
        classes=tuple(classes.names),
        ordered=classes.are_numbers if keys.ordered is None else keys.ordered,
        header=title,
    )


def _class_names(table: Table, cells: dict[str, Cell]) -> dict[str, str]:
    """Return each case's text in the column `class_name`, if the labels are numbers."""
    has_numbers = any(number_in(cell) is not None for cell in cells.values())
    header = table.take("class_name") if has_numbers else None
    return {id: str(cell.text) for id, cell in table.cells(header).items()} if header else {}
