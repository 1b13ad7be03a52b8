"""Finds the column of a user's sheet that names the photographs.

A column is judged by how many photographs its cells name, and by its header.
"""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from eyesets._errors import refusal
from eyesets._sheets.grids import Grid, cell_at
from eyesets._sheets.headers import LINES_SEARCHED, bare
from eyesets._sheets.records import NamingColumn
from eyesets._sources.kinds import PHOTOGRAPH_ENDING
from eyesets._text import quoted, toml_line

Finder = Callable[[str], Hashable | None]
"""Takes a cell's text, and returns the photograph that the cell names, or None."""

MASK_HEADER = re.compile(r"(.+?)[ _-]*file[ _-]*name", re.IGNORECASE)
_USUAL = (
    *("filename", "imagefilename", "imageid", "sampleid", "imgname", "imagename"),
    *("name", "image", "img", "file", "data", "case", "id"),
)
_SAYS_PICTURE = re.compile("photo|image|img|picture|file|fundus", re.IGNORECASE)
_ROWS_SAMPLED = 1000


@dataclass(frozen=True, eq=False)
class _Evidence:
    """What a sample of one column's cells shows about whether it names the photographs."""

    column: NamingColumn
    cells: dict[int, str]
    """The sampled cells that are not empty, by line."""
    named: dict[int, Hashable]
    """The photographs that those cells name, by line."""

    @cached_property
    def count(self) -> int:
        return len(set(self.named.values()))

    @cached_property
    def rank(self) -> int:
        """The header's position in `_USUAL`. Lower is better, and `file_name` is 0."""
        title = bare(self.column.title)
        return _USUAL.index(title) if title in _USUAL else len(_USUAL)

    @property
    def is_usual(self) -> bool:
        return self.rank < len(_USUAL)

    @cached_property
    def holds_names(self) -> bool:
        """Whether a photograph is named by more than a plain number, which could fit by chance."""
        return any(not _is_number(self.cells[line]) for line in self.named)

    @cached_property
    def holds_files(self) -> bool:
        files = sum(PHOTOGRAPH_ENDING.search(cell) is not None for cell in self.cells.values())
        return 2 * files > len(self.cells)

    @cached_property
    def may_be_names(self) -> bool:
        """Whether the header mentions pictures, and the cells are distinct and contain digits."""
        are_codes = len({c for c in self.cells.values() if re.search("[0-9]", c)}) == len(
            self.cells
        )
        return bool(self.cells and are_codes and _SAYS_PICTURE.search(self.column.title))

    @cached_property
    def counts_rows(self) -> bool:
        steps = {float(c) - line if _is_number(c) else None for line, c in self.cells.items()}
        return len(steps) == 1 and None not in steps

    @property
    def is_of_masks(self) -> bool:
        match = MASK_HEADER.fullmatch(self.column.title)
        return bool(match and not self.is_usual and not _SAYS_PICTURE.fullmatch(match[1]))

    def contradicts(self, other: "_Evidence") -> bool:
        return any(other.named.get(line, found) != found for line, found in self.named.items())


def naming_columns(grids: Sequence[Grid], find: Finder) -> list[NamingColumn]:
    """Return the column that names the photographs, for each worksheet that is about them.

    Raise EyesetsError if another column could name them too.
    """
    evidence = [list(_evidence(grid, find)) for grid in grids]
    leaders = [(_leader(columns), columns) for columns in evidence]
    found = [(leader, columns) for leader, columns in leaders if leader]
    if not found:
        return []
    best = max((leader for leader, _ in found), key=lambda c: (c.holds_names, c.count, -c.rank))
    chosen = []
    for leader, columns in found:
        # A table of codes or of patients has small numbers too, which fit photographs by chance.
        is_more = leader.is_usual and set(leader.named.values()).isdisjoint(best.named.values())
        if leader.holds_names or (
            not best.column.is_explained_by(leader.column.grid)
            and (
                bare(leader.column.title) == bare(best.column.title)
                or (is_more and (leader.holds_files or (leader.count and not best.holds_names)))
            )
        ):
            _check_rivals(leader, columns)
            chosen.append(leader.column)
    return chosen


def _evidence(grid: Grid, find: Finder) -> Iterator[_Evidence]:
    top = [cells for _, cells in grid.lines[:LINES_SEARCHED]]
    step = max(1, len(grid.lines) // _ROWS_SAMPLED)
    lines = sorted({*range(len(top)), *range(0, len(grid.lines), step)})
    for index in range(max(map(len, top), default=0)):
        cells = {line: cell for line in lines if (cell := cell_at(grid.lines[line][1], index))}
        named = {line: found for line, cell in cells.items() if (found := find(cell)) is not None}
        usual = [
            (line in named, _USUAL.index(title), line)
            for line in range(len(top))
            if (title := bare(cells.get(line, ""))) in _USUAL
        ]
        # The header row has more cells without digits than a title above it or a row below it.
        above = range(min([*named, len(top)]))
        wordy = [(-sum(not re.search("[0-9]|^$", cell) for cell in top[n]), n) for n in above]
        if usual or wordy:
            header = min(usual)[2] if usual else min(wordy)[1]
            yield _Evidence(
                NamingColumn(grid, header, index),
                {line: cell for line, cell in cells.items() if line > header},
                {line: found for line, found in named.items() if line > header},
            )


def _contenders(columns: Sequence[_Evidence]) -> list[_Evidence]:
    fit = [c for c in columns if c.is_usual or c.holds_names or 2 * c.count > len(c.cells)]
    fit = [c for c in fit if not c.is_of_masks] or fit
    most = max((column.count for column in fit), default=0)
    return [column for column in fit if column.count and 2 * column.count >= most]


def _leader(columns: Sequence[_Evidence]) -> _Evidence | None:
    """Return the column of one worksheet that most likely names the photographs."""
    usual = min((c for c in columns if c.is_usual), key=lambda c: c.rank, default=None)
    contenders = _contenders(columns)
    leader = max(
        contenders,
        key=lambda c: (
            c.holds_names,
            c.is_usual or not c.counts_rows,
            c.count,
            -c.rank,
            c.holds_files,
        ),
        default=usual,
    )
    if usual is None or leader is None:
        return leader
    if usual.rank == 0 and (usual in contenders or not leader.holds_names):
        return usual
    agrees = usual.named == leader.named
    return usual if agrees or (usual.holds_files and not leader.holds_names) else leader


def _check_rivals(leader: _Evidence, columns: Sequence[_Evidence]) -> None:
    """Refuse a leader that another column contradicts, or for which the evidence is weak."""
    disagreeing = [column for column in _contenders(columns) if column.contradicts(leader)]
    rivals = [
        c
        for c in disagreeing
        if not c.counts_rows
        and (c.is_usual or c.holds_names > leader.holds_names or _is_as_good(c, leader))
    ]
    if leader.rank == 0 or (leader.holds_names and _SAYS_PICTURE.search(leader.column.title)):
        # Beside a column that says what it holds, plain numbers fit the names only by chance.
        rivals = [c for c in rivals if c.holds_names or (c.is_usual and not leader.holds_names)]
    elif not leader.holds_names:
        strange = [c for c in columns if c is not leader and not (c.count or c.is_of_masks)]
        rivals += [c for c in strange if c.holds_files or (leader.counts_rows and c.may_be_names)]
    is_weak = not (leader.is_usual or leader.holds_names)
    rivals += disagreeing if is_weak else []
    where, title = leader.column.grid.where, quoted(leader.column.title)
    likely = next((c for c in (leader, *rivals) if not c.counts_rows), leader)
    settle = f"in dataset.toml:\n  [sheet]\n  {toml_line('photograph', likely.column.title)}"
    if rivals:
        cause = (
            f"has the columns {title} and {quoted(rivals[0].column.title)}, which could both name "
            "the photographs, and they disagree."
        )
        raise refusal("unclear-column", where, cause, f"Name the right one {settle}")
    if is_weak and leader.counts_rows and not _SAYS_PICTURE.search(leader.column.title):
        raise refusal(
            "unclear-column",
            where,
            f"has no `file_name` column. The numbers under {title} fit the photographs' names, "
            "but they may just be row numbers.",
            f"If they do name the photographs, say so {settle}",
        )


def _is_as_good(column: _Evidence, leader: _Evidence) -> bool:
    return column.count >= leader.count and column.holds_names == leader.holds_names


def _is_number(cell: str) -> bool:
    """A cell with leading zeros, such as 0007, counts as a name and not as a number."""
    return re.fullmatch(r"(?:0|[1-9][0-9]*)(?:\.0+)?", cell) is not None
