"""Gives a grid exactly one row of headers, where its file has none or has two."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, zip_longest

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

    pandas writes the id's header on a row of its own, below the others. People write the eyes in
    one row, and what was measured in the other.
    """
    rows = [cells for _, cells in grid.lines[: line + 2]]
    above, own, below = rows[line - 1] if line else [], rows[line], [*rows, []][line + 1]
    lower, last = line, line
    if sum(map(bool, own)) == 1 and any(above) and not cell_at(above, index):
        lower = line - 1
    elif not (cell_at(below, index) or any(map(str.isdecimal, below))) and (
        _has_both_sides(own) or _has_both_sides(below)
    ):
        lower = last = line + 1
    titles = [title or other for title, other in zip_longest(rows[lower], own, fillvalue="")]
    for group, places in _groups(grid, lower - 1, len(rows[lower])) if lower else ():
        is_an_eye = side_of(group) and _has_both_sides(rows[lower - 1])
        for place in places:
            title = rows[lower][place]
            if title and (is_an_eye or (side_of(title) and side_of(rows[lower][places[0]]))):
                titles[place] = f"{group} {title}"
    if titles == own:
        return grid, line
    lines = [*grid.lines[:last], (grid.lines[last][0], titles), *grid.lines[last + 1 :]]
    return replace(grid, lines=lines), last


def _has_both_sides(cells: Sequence[str]) -> bool:
    return {"L", "R"} <= set(map(side_of, cells))


def _groups(grid: Grid, line: int, width: int) -> Iterator[tuple[str, range]]:
    """Yield each text of a line with its columns: those of its merged cell, or up to the next."""
    number, cells = grid.lines[line]
    ends = {left - 1: right for left, top, right, _ in grid.merged if top == number}
    starts = [place for place, cell in enumerate(cells[:width]) if cell]
    for start, end in pairwise([*starts, width]):
        yield cells[start], range(start, min(ends.get(start, end), end))
