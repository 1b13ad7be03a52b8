"""Gives a type to each column that has no special meaning, and copies its values to the cases."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from eyesets._columns.column import Column
from eyesets._columns.names import NAME_OF_ROLE, Role
from eyesets._description.table import Table
from eyesets._sheets.cells import Cell, CellError, decimal_marks, plain
from eyesets._sheets.fields import without_fields
from eyesets._sheets.grids import Text

_MOST_TRAIT_VALUES = 12
# Codes such as `007`, `+4930123` or `1E5` would change if read as numbers, and so would long ones.
_CODE = re.compile(r"0[0-9]+|\+[0-9]+|[0-9]+e[0-9]+|-?[0-9]{16,}")


def kept_column(
    table: Table, header: str, cells: Mapping[str, Cell], taken: Collection[str]
) -> Column:
    are_lists = _are_lists_of_codes(table, header, cells)
    name = table.title(header)
    name = (without_fields(name) or "value") if header in table.templates else name
    column, values = _typed(name, cells, taken, as_text=are_lists)
    if header in table.fields:
        # As a trait, the field that gives a label would be reported by `audit` as a shortcut.
        role = Role.OTHER if header in table.used else column.role
        column = replace(column, meaning="As in the file's path", role=role)
    elif header in table.own:
        column = replace(column, meaning="As in the DICOM file")
    elif header in table.templates:
        column = replace(column, meaning="As in the sheet, for this photograph")
    elif header in table.of_patients:
        column = replace(column, meaning="As in the patient's row")
    table.note(column.name, table.source_of(header), [header])
    table.titles[column.name] = table.telling_title(header)
    for entry in table.entries:
        entry.values[column.name] = values.get(entry.id)
    return column


def _are_lists_of_codes(table: Table, header: str, cells: Mapping[str, Cell]) -> bool:
    """Return whether cells such as `3,5` stand in a sheet whose other columns have decimal points.

    A workbook's own numbers count as having points.
    """
    if "," not in decimal_marks(cell.text for cell in cells.values() if "," in cell.text):
        return False
    rows = [row for entry in table.entries for row in entry.rows if header in row.cells]
    sheets = {row.grid for row in rows if "," in row.cells[header]}
    others = (
        str(text)
        for row in rows
        if row.grid in sheets
        for title, text in row.cells.items()
        if title != header and "." in text
    )
    return "." in decimal_marks(others)


def _typed(
    header: str, cells: Mapping[str, Cell], taken: Collection[str], *, as_text: bool
) -> tuple[Column, dict[str, Any]]:
    """Return the column and its values by id. It is text, unless all are booleans or numbers."""
    filled = {id: cell for id, cell in cells.items() if not cell.is_empty}
    dtype = "string"
    values: dict[str, Any] = {id: str(cell.text) for id, cell in cells.items() if cell.text}
    if filled and not as_text and not _is_text([cell.text for cell in filled.values()]):
        numbers = {id: number for id, c in filled.items() if (number := number_in(c)) is not None}
        if {plain(cell.text) for cell in filled.values()} <= {"true", "false"}:
            dtype, values = "bool", {id: plain(c.text) == "true" for id, c in filled.items()}
        elif len(numbers) == len(filled) and all(
            n.is_integer() and abs(n) < 2**53 for n in numbers.values()
        ):
            dtype, values = "int64", {id: int(number) for id, number in numbers.items()}
        elif len(numbers) == len(filled):
            dtype, values = "float64", numbers
    kinds = len(set(values.values()))
    is_trait = dtype in ("string", "bool") and kinds <= min(_MOST_TRAIT_VALUES, len(values) / 2)
    pictures = (NAME_OF_ROLE[role] for role in (Role.VOLUME, Role.MASK))
    name = f"{header}_in_sheet" if re.fullmatch("|".join(pictures), header) else str(header)
    name = name.replace("\0", " ")  # Arrow would end the name there.
    while name in taken:
        name += "_in_sheet"
    role = Role.TRAIT if is_trait else Role.OTHER
    return Column(name, dtype, "As in the sheet", role, nullable=True), values


def _is_text(texts: Sequence[str]) -> bool:
    distinct = set(map(plain, texts))
    tells_1_1_from_1_10 = any(
        re.search(r"[.,][0-9]+0$", t) and t[:-1] in distinct for t in distinct
    )
    is_typed = any(isinstance(text, Text) for text in texts)
    return is_typed or tells_1_1_from_1_10 or any(map(_CODE.fullmatch, distinct))


def number_in(cell: Cell) -> float | None:
    with suppress(CellError):
        return cell.number()
    return None
