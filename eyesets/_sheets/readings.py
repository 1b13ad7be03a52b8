"""Reads a sheet with a row for each case of a build, such as risks or the centres of discs."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from eyesets._errors import Problem
from eyesets._sheets.cells import Cell, CellError, decimal_marks, plain, value_key, word
from eyesets._sheets.grids import Grid, Line, cell_at, read_grids
from eyesets._sheets.headers import LINES_SEARCHED, header_key
from eyesets._sources.member import Member
from eyesets._text import listing, quoted

Columns = tuple[int, ...]
"""The indexes of the columns that together hold one value, such as x and y."""

_HEADER_START = re.compile(r"[^\W\d]")
_PLAIN_NUMBER = re.compile(r"(?:0|[1-9][0-9]*)(?:[.,]0+)?")


class Reading(NamedTuple):
    """The value in one case's row, or the problem that it has."""

    id: str
    where: str
    value: Any = None
    problem: Problem | None = None


@dataclass(frozen=True)
class IdRule:
    """How the column of ids is found: by a named header, a shown header, or else by its cells."""

    find: Callable[[str], str | None]
    """Returns the id of the case that a cell names, or None."""
    shown: Sequence[str] = ("image_id", "file_name")
    named: Sequence[str] = ()

    def tables(self, member: Member) -> list["Table"]:
        """Return a table for each worksheet. A file is read whole only if its start has ids."""
        start = list(map(self._table, read_grids(member, _HEADER_START, 2 * LINES_SEARCHED)))
        if not any(table.id_columns for table in start):
            return start
        return list(map(self._table, read_grids(member, _HEADER_START)))

    def _table(self, grid: Grid) -> "Table":
        top = [cells for _, cells in grid.lines[:LINES_SEARCHED]]
        for key, headers in ((header_key, self.named), (word, self.shown)):
            for line, cells in enumerate(top):
                found = [n for n, cell in enumerate(cells) if key(cell) in map(key, headers)]
                if found and cells[1:]:
                    return self._with_ids(grid, line, found, share=0)
        # Under any other header, plain numbers prove nothing: they may just count the rows.
        first = next((n for n, cells in enumerate(top) if any(map(self._is_a_name, cells))), 0)
        if first:
            return self._with_ids(grid, first - 1, range(len(top[first])), share=0.5)
        return Table(grid, next((n for n, cells in enumerate(top) if cells[1:]), 0), {})

    def _is_a_name(self, cell: str) -> bool:
        return bool(self.find(cell)) and not _PLAIN_NUMBER.fullmatch(plain(cell))

    def _with_ids(self, grid: Grid, line: int, indexes: Iterable[int], share: float) -> "Table":
        """Keep each column that names different cases in more than this share of the rows."""
        body, found = Table(grid, line, {}).body, dict[int, list[str | None]]()
        for index in indexes:
            ids = [self.find(cell_at(cells, index)) for _, cells in body]
            if len(set(ids) - {None}) > share * len(ids) and ids not in found.values():
                found[index] = ids
        return Table(grid, line, found)


@dataclass(frozen=True)
class Table:
    """One worksheet's header, and the rows below it."""

    grid: Grid
    line: int
    """The header's index among the grid's lines."""
    id_columns: dict[int, list[str | None]]
    """The ids in each column that could hold them. The rows can be read if there is exactly one."""

    @property
    def headers(self) -> list[str]:
        return self.grid.lines[self.line][1] if self.grid.lines else []

    @property
    def headers_in_words(self) -> str:
        return f"Its headers are {listing(map(quoted, self.headers), 30) or 'missing'}."

    @cached_property
    def body(self) -> list[Line]:
        """The rows, without the repeats of the header that sheets have if they were joined."""
        return [line for line in self.grid.body(self.line) if line[1] != self.headers]

    @property
    def value_columns(self) -> list[int]:
        return [n for n, header in enumerate(self.headers) if header and n not in self.id_columns]

    def titles(self, columns: Iterable[int]) -> list[str]:
        return [cell_at(self.headers, index) or f"column {index + 1}" for index in columns]

    def columns_titled(self, headers: Iterable[str], key: Callable[[str], str] = word) -> list[int]:
        keys = set(map(key, headers))
        return [index for index in self.value_columns if key(self.headers[index]) in keys]

    def keys(self, index: int) -> list[str]:
        """Return each case's cell of a column, in a form that the spellings of a value share."""
        return [item.value or "" for item in self.read("", (index,), lambda c: value_key(c.text))]

    def read(self, name: str, columns: Columns, parse: Callable[..., Any]) -> list[Reading]:
        """Return each case's value of `name`. `parse` takes a `Cell` for each of the columns."""
        marks = decimal_marks(cell_at(cells, n) for _, cells in self.body for n in columns)
        (ids,), titles, readings = self.id_columns.values(), self.titles(columns), []
        for id, (number, texts) in zip(ids, self.body, strict=True):
            if id is None:
                continue
            where = f"{self.grid.where}, row {number}"
            cells = [
                Cell(t, cell_at(texts, n), marks) for t, n in zip(titles, columns, strict=True)
            ]
            overflow = self.grid.overflow(self.line, (number, texts))
            try:
                if overflow:
                    raise CellError(f"it {overflow}")
                readings.append(Reading(id, where, parse(*cells)))
            except CellError as error:
                is_empty = all(cell.is_empty for cell in cells)
                code = "long-row" if overflow else "no-value" if is_empty else "bad-value"
                problem = Problem(
                    code, where, f"({id}): {error}.", f"Correct `{name}` in that row."
                )
                readings.append(Reading(id, where, None, problem))
        return readings

    def stray_rows(self, columns: Sequence[int]) -> list[Problem]:
        """Return one problem for all rows that have values but name no case, such as a total."""
        ((index, ids),) = self.id_columns.items()
        strays = [
            f"{self.grid.where}, row {number} names no case ({quoted(cell_at(cells, index))})"
            for id, (number, cells) in zip(ids, self.body, strict=True)
            if id is None and any(cell_at(cells, n) for n in columns)
        ]
        problem = Problem("no-id", "", f"{listing(strays, 3)}.", "Correct or remove such rows.")
        return [problem] if strays else []
