"""Gives a grid exactly one row of headers, where its file has none or has two."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from eyesets._errors import refusal
from eyesets._sheets.cells import side_of
from eyesets._sheets.grids import Grid, cell_at
from eyesets._text import counted


def split_at_spaces(grid: Grid, count: int) -> Grid:
    """Split a text file of one column into `count` columns. The first may hold spaces itself."""
    if grid.widths is None or any(cells[1:] for _, cells in grid.lines):
        return grid
    lines = [(number, text.rsplit(maxsplit=count - 1)) for number, (text,) in grid.lines]
    for number, cells in lines:
        if 1 < len(cells) < count:
            cause = f"has {len(cells)} values for {count} headers, and any could be missing."
            remedy = "Write NA for a value that is not known."
            raise refusal("short-row", f"{grid.where}, row {number}", cause, remedy)
    return replace(grid, lines=lines, widths=None)


def with_headers(grid: Grid, headers: Sequence[str]) -> Grid:
    """Put the headers above a grid that has none."""
    grid = split_at_spaces(grid, len(headers))
    width = max((grid.widths or {}).values(), default=0)
    filled = max((len(cells) for _, cells in grid.lines), default=0)
    if not filled <= len(headers) <= max(width, filled):
        cause = f"has {counted(filled, 'column')}, but `headers` lists {len(headers)}."
        raise refusal("wrong-headers", grid.where, cause, "List one header for each column.")
    return _headed(grid, headers, 0)


def with_headers_if_missing(grid: Grid, headers: Sequence[str]) -> Grid:
    """Give a grid of that many columns these headers, unless it has its own in Latin letters.

    Such headers could name the columns in another order.
    """
    if not headers:
        return grid
    parted = split_at_spaces(grid, len(headers))
    is_a_row = (re.search("[0-9]", cell_at(cells, 0)) for _, cells in parted.lines)
    first = next((index for index, found in enumerate(is_a_row) if found), None)
    if first is None or len(parted.lines[first][1]) != len(headers):
        return grid
    above = parted.lines[first - 1][1] if first else []
    has_its_own = any(re.search("[A-Za-z]", cell) for cell in above[1:])
    return parted if has_its_own else _headed(parted, headers, first)


def _headed(grid: Grid, headers: Sequence[str], first: int) -> Grid:
    widths = grid.widths and {0: len(headers), **grid.widths}
    return replace(grid, lines=[(0, list(headers)), *grid.lines[first:]], widths=widths)


def with_one_header(grid: Grid, line: int, index: int) -> tuple[Grid, int]:
    """Join two rows of headers. The id's header is at `line` and `index`. Return the new line too.

    pandas writes the id's header on a row of its own, below the others. People write `Left` and
    `Right` above two groups of the same headers.
    """
    rows = [cells for _, cells in grid.lines[: line + 2]]
    own, below = rows[line], rows[line + 1] if rows[line + 1 :] else []
    lower, last = line, line
    above = rows[line - 1] if line else []
    if sum(map(bool, own)) == 1 and any(above) and not cell_at(above, index):
        lower = line - 1
    elif not cell_at(below, index) and any(map(side_of, own)) and _repeated(below):
        lower = last = line + 1
    upper = rows[lower - 1] if lower else []
    titles, group, repeated = [], "", _repeated(rows[lower])
    for place, (title, other) in enumerate(zip_longest(rows[lower], own, fillvalue="")):
        group = cell_at(upper, place) or group
        is_in_a_group = title in repeated and side_of(group)
        titles.append(f"{group} {title}" if is_in_a_group else title or other)
    if titles == own:
        return grid, line
    lines = [*grid.lines[:last], (grid.lines[last][0], titles), *grid.lines[last + 1 :]]
    return replace(grid, lines=lines), last


def _repeated(cells: Sequence[str]) -> set[str]:
    return {cell for cell, count in Counter(cells).items() if count > 1 and cell[:1].isalpha()}
