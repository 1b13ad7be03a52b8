"""Reads the cells below one header row. A worksheet may have several such sections."""

from dataclasses import dataclass
from typing import Any

from eyesets._errors import Problem
from eyesets._sheets.cells import Cell, CellError, decimal_marks
from eyesets._sheets.format import SheetFormat
from eyesets._sheets.grids import Grid, cell_at
from eyesets._sheets.headers import Candidate, Header, IdColumn, bare, says_truth

_BOOKKEEPING = frozenset({"fold", "split", "epoch", "index", "seed", "no", "id", "unnamed", ""})


@dataclass(frozen=True)
class Reading:
    """The value of one annotation in one case's row, or the reason why there is none."""

    id: str
    name: str
    """The annotation's name."""
    where: str
    """The sheet and the row, for messages."""
    value: Any = None
    """The value, or None if the cells are empty or cannot be read."""
    fault: str | None = None
    """Why there is no value."""
    empty: bool = False
    code: str = "bad-value"
    """The kind of the fault."""

    @property
    def problem(self) -> Problem:
        remedy = f"Correct `{self.name}` in that row."
        return Problem(self.code, self.where, f"({self.id}): {self.fault}.", remedy)


class Section:
    """One header, and the rows below it."""

    def __init__(self, grid: Grid, header: Header, sheet: SheetFormat) -> None:
        self.grid, self.header, self.sheet = grid, header, sheet
        self.body = grid.body(header.line)
        self.titles = header.titles
        self.used = {index for candidate in header.candidates for index in candidate.indexes}

    def other_columns(self, ids: IdColumn) -> list[tuple[int, str]]:
        """Return the index and header of each column that could hold a prediction.

        That leaves out the ids, columns marked as truth, and bookkeeping such as `fold` or `epoch`.
        """
        return [
            (index, title)
            for index, title in enumerate(self.titles)
            if index != ids.index and not (bare(title) in _BOOKKEEPING or says_truth(title))
        ]

    def readings(self, candidate: Candidate, ids: IdColumn) -> list[Reading]:
        marks = decimal_marks(
            cell_at(cells, index) for _, cells in self.body for index in self.used
        )
        name, readings = candidate.annotation.name, []
        for (number, cells), id in zip(self.body, ids.ids, strict=True):
            if id is None:
                continue
            where = f"{self.grid.where}, row {number}"
            found = [Cell(self.title(i), cell_at(cells, i), marks) for i in candidate.indexes]
            overflow = self.grid.overflow(self.header.line, (number, cells))
            try:
                if overflow:
                    raise CellError(f"it {overflow}")
                readings.append(Reading(id, name, where, candidate.annotation.parse(*found)))
            except CellError as error:
                is_empty = all(cell.is_empty for cell in found)
                code = "long-row" if overflow else "no-value" if is_empty else "bad-value"
                readings.append(Reading(id, name, where, None, str(error), is_empty, code))
        return readings

    def title(self, index: int) -> str:
        return cell_at(self.titles, index) or f"column {index + 1}"
