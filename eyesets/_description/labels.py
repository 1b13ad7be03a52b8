"""Reads the labels of a described folder from the columns of sheets or the fields of patterns."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from eyesets._columns.column import Column
from eyesets._columns.names import Role
from eyesets._description.classes import read_classes
from eyesets._description.eyes import require_for_each_eye
from eyesets._description.findings import read_findings
from eyesets._description.kept import number_in
from eyesets._description.keys import LabelTable
from eyesets._description.names import label_name
from eyesets._description.table import Table
from eyesets._errors import EyesetsError, Problem, option, refusal
from eyesets._sheets.cells import Cell, plain, value_key
from eyesets._sheets.class_words import NO_ANSWER
from eyesets._text import listing, printable, toml_key, toml_line

_SETTLE = (
    "To say what the values mean, write this in dataset.toml. The order of the classes is only a "
    "guess, so sort them from healthy to worst:"
)


def label_columns(table: Table) -> Iterator[Column]:
    """Yield each label column, and set the entries' values in it."""
    labels = table.description.labels
    headers = {
        name: require_for_each_eye(table, keys.column or name, f"labels.{name}.column")
        for name, keys in labels.items()
    }
    observed = {n: label_name(keys.observer_of) for n, keys in labels.items() if keys.observer_of}
    firsts = [name for name in labels if name not in observed]
    for first in firsts:
        seconds = [name for name in observed if observed[name] == label_name(first)]
        alike = {
            f"{second}/{id}": cell
            for second in seconds
            for id, cell in table.cells(headers[second]).items()
            if not (labels[second].classes or labels[second].contains)
            and value_key(cell.text) not in map(value_key, labels[second].unknown)
        }
        is_the_label = label_name(first) == "label" and not firsts[1:]
        name = "label" if is_the_label else f"{label_name(first)}_label"
        yield (column := _label(table, first, name, headers[first], labels[first], alike))
        for second in seconds:
            yield _second_label(table, second, headers[second], labels[first], column)
    if not labels and (header := table.take("label")):
        yield _label(table, "label", "label", header, LabelTable(), {})
    elif not labels and table.sheets:
        table.note("label", f"not given; name a column of the sheet with {option('label', ...)}")


def _second_label(table: Table, name: str, header: str, first: LabelTable, of: Column) -> Column:
    """Return a second grader's label. Its own table may spell the first one's classes otherwise."""
    own = table.description.labels[name]
    listed = own if own.classes or own.contains else first
    classes, unknown = listed.classes, [*own.unknown, *(first.unknown if listed is first else ())]
    if not (listed.classes or listed.contains):
        are_words = of.dtype == "class" and not first.names
        classes = [[text if are_words else str(number)] for number, text in enumerate(of.classes)]
        texts = (cell.text for cell in table.cells(header).values())
        unknown += (text for text in texts if NO_ANSWER.fullmatch(plain(text)))
    if (2 if listed.contains else len(classes)) != len(of.classes):
        cause = f": [labels.{name}] does not have the {len(of.classes)} classes of `{of.name}`."
        remedy = f"List the same number of `classes` under both labels: {listing(of.classes)}."
        raise refusal("contradiction", table.files.file, cause, remedy)
    keys = LabelTable(
        classes=classes,
        contains=listed.contains,
        missing=own.missing,
        unknown=list(map(str, dict.fromkeys(unknown))),
    )
    column = _label(table, name, f"{label_name(name)}_label", header, keys, {})
    return replace(
        column, dtype=of.dtype, classes=of.classes, ordered=of.ordered, observer_of=of.name
    )


def _label(
    table: Table, name: str, column: str, header: str, keys: LabelTable, alike: Mapping[str, Cell]
) -> Column:
    """`alike` has the cells of second graders, which help to tell the classes."""
    title, heading = table.title(header), f"[labels.{toml_key(name)}]"
    cells, origin = table.cells(header), f"{table.source_of(header)} ({printable(header)})"
    table.used.add(header)
    table.note(column, table.source_of(header), [header])
    if header == "{label}" and title in table.description.folder_fields:
        origin = f"{table.files.folder.name} (the names of its folders)"
        table.folder_label = None if keys.classes else column
    may_be_named = column == "label" and not (keys.classes or keys.names or keys.contains)
    try:
        if keys.contains:
            classes = read_findings(table, header, keys, origin, heading)
        else:
            names = _class_names(table, cells) if may_be_named else {}
            classes = read_classes({**cells, **alike}, keys, names)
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
    remedy = "Add it to `classes` or `unknown`"
    if keys.contains:
        remedy = "Correct the cell, or add that whole item to `contains` or `unknown`"
    for entry in table.entries:
        entry.values[column] = classes.values.get(entry.id)
        if stray := classes.strays.get(entry.id):
            entry.refuse(header, stray, f"{remedy} under {heading}.")
    is_shared = header in table.of_patients and header not in table.templates
    meaning = "The patient's class, for both eyes" if is_shared else "The class"
    return Column(
        column,
        "class" if classes.are_named else "int32",
        f"{meaning}; null where that is not known",
        Role.LABEL,
        nullable=True,
        classes=tuple(classes.names),
        ordered=(classes.are_numbers or None) if keys.ordered is None else keys.ordered,
        header=title,
    )


def _class_names(table: Table, cells: dict[str, Cell]) -> dict[str, str]:
    """Return each case's text in the column `class_name`, if the labels are numbers."""
    has_numbers = any(number_in(cell) is not None for cell in cells.values())
    header = table.take("class_name") if has_numbers else None
    return {id: str(cell.text) for id, cell in table.cells(header).items()} if header else {}
