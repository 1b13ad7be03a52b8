"""The type and the values of a column that is kept as it is."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from eyesets._schema.columns import Column
from eyesets._schema.names import NAME_OF_ROLE, Role
from eyesets._sheets.cells import Cell, CellError, plain
from eyesets._sheets.grids import Text

_MOST_TRAIT_VALUES = 12
# As numbers, `007`, `+4930123` or `1E5` would be other text, and long ones would lose digits.
_CODE = re.compile(r"0[0-9]+|\+[0-9]+|[0-9]+e[0-9]+|-?[0-9]{16,}")


def read_kept(
    header: str, cells: Mapping[str, Cell], taken: Collection[str]
) -> tuple[Column, dict[str, Any]]:
    """Any other column: as flags or numbers if all of it is, and else as the text that it holds."""
    filled = {id: cell for id, cell in cells.items() if not cell.is_empty}
    dtype = "string"
    values: dict[str, Any] = {id: str(cell.text) for id, cell in cells.items() if cell.text}
    if filled and not _is_text([cell.text for cell in filled.values()]):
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
