"""Reads a label of two classes from a column whose cells are lists of findings."""

from collections import Counter
from difflib import get_close_matches

from eyesets._description.classes import Classes
from eyesets._description.keys import LabelTable
from eyesets._description.table import Gap, Table
from eyesets._sheets.cells import Cell, CellError, item_key, plain
from eyesets._sheets.class_words import NO_ANSWER
from eyesets._text import counted, listing, quoted

_MOST_LISTED = 100


def class_of_list(keys: LabelTable, cell: Cell) -> int | None:
    found = cell.contains(*keys.contains) if not _is_unknown(keys, cell) else None
    return 0 if keys.missing == "negative" and not cell.text else found


def _is_unknown(keys: LabelTable, cell: Cell) -> bool:
    items = set(cell.items)
    is_listed = not items.isdisjoint(map(item_key, keys.unknown))
    is_open = is_listed or NO_ANSWER.fullmatch(plain(cell.text)) is not None
    return is_open and items.isdisjoint(map(item_key, keys.contains))


def read_findings(
    table: Table, header: str, keys: LabelTable, origin: str, heading: str
) -> Classes:
    classes = Classes(keys.names or ["0", "1"], {}, are_numbers=False, are_named=bool(keys.names))
    # Without a row, nobody has looked, so even `missing = "negative"` does not apply.
    cells = {entry.id: entry.cell(header) for entry in table.entries if entry.row_with(header)}
    cells = table.cells(header) if header in table.own else cells
    for id, cell in cells.items():
        try:
            if (found := class_of_list(keys, cell)) is not None:
                classes.values[id] = found
        except CellError as error:
            classes.strays[id] = f"{error}."
    if not keys.missing and (empty := sum(not cell.text for cell in cells.values())):
        table.warnings.append(
            f"{origin} is empty for {counted(empty, 'photograph')}, whose label is unknown. If an "
            f'empty cell means no finding, write missing = "negative" under {heading}.'
        )
    told = (
        cell for cell in cells.values() if not (cell.is_empty or NO_ANSWER.fullmatch(cell.text))
    )
    there = Counter(item for cell in told for item in set(cell.items))
    others = there.keys() - map(item_key, keys.contains)
    for item in (item for item in keys.contains if item_key(item) not in there):
        start = f"{origin} has no item {quoted(item)}, which `contains` lists under {heading}."
        if close := get_close_matches(item_key(item), others, 1, 0.8):
            cause = f"{start} It may be meant for {quoted(close[0])}."
            table.gaps.append(Gap("no-item", "An item under `contains` is in no cell.", cause))
        else:
            table.warnings.append(start)
    for item in (*keys.contains, *keys.unknown):
        del table.unnamed_items.setdefault(header, there)[item_key(item)]
    return classes


def unnamed_items(table: Table) -> list[str]:
    """Return a line for each column of lists, with the items that no label names."""
    named = [item_key(i) for keys in table.description.labels.values() for i in keys.contains]
    lines = []
    for header, counts in table.unnamed_items.items():
        # `suspected glaucoma` comes first if `glaucoma` is named, as it may have been forgotten.
        items = sorted(counts, key=lambda i: (not any(n in i for n in named), -counts[i], i))
        if listed := listing((f"{quoted(i)} ({counts[i]:,})" for i in items), _MOST_LISTED):
            lines.append(f"No label names these items of {quoted(table.title(header))}: {listed}.")
    return lines
