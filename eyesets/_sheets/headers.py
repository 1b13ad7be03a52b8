"""Finds the header row of a sheet, and the columns that hold the ids and each annotation."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache, lru_cache
from itertools import islice, pairwise, product

from eyesets._sheets.cells import plain, word
from eyesets._sheets.format import Annotation, SheetFormat, StatedAnnotation, header_key
from eyesets._sheets.grids import Grid, cell_at
from eyesets._sources.kinds import PICTURE_ENDING

_CHANCE = r"prob(?:ability|abilities|a|s)?|risk|logits?"
_PREDICTED = rf"pred(?:icted|ictions?|ict|s)?|guess|output|score|hat|{_CHANCE}"
_TRUE = r"gt|groundtruth|true|truth|actual"
_UNIT = r"(?:px|pixels?|coord(?:inate)?s?|pos(?:ition)?|db|value|s)?"
# These words name no class. In a header such as `y_pred` they can only mean the label itself.
_NEUTRAL = r"y|class|label|model|final|positive"
_CHANGES_THE_MEANING = re.compile(
    r"^\W*(?:(?:optic )?disc|od|cup|normali[sz]ed|relative|quality|mm)\W*$|%"
)
_OTHER_CLASS = re.compile(r"(?<![a-z])(?:non|not?|normal|neg|negative|healthy)(?![a-z])|class 0")
LINES_SEARCHED = 30
_MOST_RIVALS = 16
_VAGUE_HEADER = "id"
_PLAIN_NUMBER = re.compile(r"(?:0|[1-9][0-9]*)(?:[.,]0+)?")


class Match(IntEnum):
    """How well a header fits an annotation. The lowest value is the best fit."""

    STATED = -1
    PUBLISHED_RISK = 0
    RISK = 1
    PREDICTED = 2
    PLAIN = 3


@lru_cache(maxsize=4096)
def bare(header: str) -> str:
    """Return a header's letters and digits, without a legend such as `(0 = no, 1 = yes)`.

    A legend that changes the meaning, such as `(mm)` or `(disc)`, is kept.
    """
    name, *legend = re.split(r"(?<=.)(?:[(\[:]|\b[0-9] ?=)", plain(header), maxsplit=1)
    return word(header if legend and _CHANGES_THE_MEANING.search(legend[0]) else name)


@lru_cache(maxsize=4096)
def says_prediction(header: str) -> bool:
    return (
        re.search(r"pred(?![a-z])|predict|preds|prob(?![el])|risk\W*$|logit", plain(header))
        is not None
    )


def says_chance(header: str) -> bool:
    return re.search(_CHANCE, bare(header)) is not None


def says_truth(header: str) -> bool:
    return re.search(rf"\b(?:{_TRUE}|target)\b", plain(header).replace("_", " ")) is not None


def match_prediction(
    header: str, names: tuple[str, ...], *, alone: bool, risk: bool
) -> Match | None:
    """Return how well a header of a sheet of predictions fits one of the `names`, or None.

    `alone` means that there is only one label and that it takes one cell. A header such as `pred`
    then fits without naming the label.
    """
    text, name = bare(header), f"(?:{_any(names)}){_UNIT}"
    if says_truth(header) or (risk and _OTHER_CLASS.search(plain(header))):
        return None
    if risk and text == word(names[0]):
        return Match.PUBLISHED_RISK
    if re.fullmatch(name, text) and not says_prediction(header):
        return None if risk else Match.PLAIN
    extra = f"(?:{_PREDICTED}|{_NEUTRAL})*" if alone else f"(?:{_PREDICTED}|class)*"
    is_marked = says_prediction(header) or re.search(_PREDICTED, text)
    if is_marked and re.fullmatch(f"{extra}(?:{name}){'?' if alone else ''}{extra}", text):
        return Match.RISK if risk and says_chance(header) else Match.PREDICTED
    return None


@cache
def _any(names: tuple[str, ...]) -> str:
    return "|".join(map(word, names))


@dataclass(frozen=True)
class Candidate:
    """One choice of columns that could hold an annotation."""

    annotation: Annotation
    indexes: tuple[int, ...]
    match: Match


@dataclass(frozen=True)
class Header:
    line: int
    """The header's index among the grid's lines."""
    titles: list[str]
    candidates: list[Candidate]
    lacking: dict[str, str]
    """For each annotation that has only some of its columns, the header of a missing column."""


@dataclass(frozen=True)
class HeaderFinder:
    sheet: SheetFormat

    def sections(self, grid: Grid) -> list[Grid]:
        """Split the grid before each header row. Sheets pasted together may differ in columns."""
        starts = [
            index
            for index, (_, cells) in enumerate(grid.lines)
            if self._merit(grid, index) and any(is_id_header(cell, self.sheet) for cell in cells)
        ]
        edges = pairwise(dict.fromkeys([0, *starts, len(grid.lines)]))
        return [replace(grid, lines=grid.lines[start:end]) for start, end in edges]

    def find(self, grid: Grid) -> Header | None:
        """Return the grid's header, or None if the grid holds none of the format's annotations."""
        merits = [self._merit(grid, line) for line in range(len(grid.lines[:LINES_SEARCHED]))]
        if not any(merits):
            return None
        line = merits.index(max(merits))
        titles = grid.lines[line][1]
        found = [c for item in self.sheet.annotations for c in self._candidates(titles, item)]
        # In `x_pred, y_pred`, the column `y_pred` is part of a point and not the predicted label.
        in_groups = {i for c in found if len(c.indexes) > 1 for i in c.indexes}
        found = [c for c in found if len(c.indexes) > 1 or c.indexes[0] not in in_groups]
        used = {index for candidate in found for index in candidate.indexes}
        lacking = {}
        for item in self.sheet.annotations:
            columns = self._columns(titles, item)
            # A lone `x` or `y` could be anything.
            hints = [i for c in columns for i in c if i not in used and len(bare(titles[i])) > 1]
            if hints and not any(c.annotation.name == item.name for c in found):
                missing = columns.index({}) if {} in columns else len(columns) - 1
                lacking[item.name] = item.headers[missing][0]
        return Header(line, titles, found, lacking)

    def _columns(self, titles: Sequence[str], item: Annotation) -> list[dict[int, Match]]:
        """For each cell of the annotation, return the columns that fit and how well they fit."""

        def match(title: str, names: tuple[str, ...]) -> Match | None:
            if isinstance(item, StatedAnnotation):
                return Match.STATED if header_key(title) in map(header_key, names) else None
            if header_key(title) in self.sheet.stated_headers:
                return None
            alone = len(item.headers) == 1 and self.sheet.has_one_label
            return match_prediction(title, names, alone=alone, risk=item.is_risk)

        return [
            {i: fit for i, title in enumerate(titles) if (fit := match(title, names)) is not None}
            for names in item.headers
        ]

    def _candidates(self, titles: Sequence[str], item: Annotation) -> Iterator[Candidate]:
        columns = self._columns(titles, item)
        for match in Match:
            alike = ([i for i, fit in cell.items() if fit is match] for cell in columns)
            for indexes in islice(product(*alike), _MOST_RIVALS):
                yield Candidate(item, indexes, match)

    def _merit(self, grid: Grid, line: int) -> int:
        """Return how many expected headers the line holds, or 0 if it is not a header row."""
        cells = grid.lines[line][1]
        if len(cells) < 2 or (
            any(map(self.sheet.id_in, cells)) and not self._is_over_ids(grid, line)
        ):
            return 0
        found = sum(
            bool(cell) for item in self.sheet.annotations for cell in self._columns(cells, item)
        )
        return found and found + any(is_id_header(cell, self.sheet) for cell in cells)

    def _is_over_ids(self, grid: Grid, line: int) -> bool:
        """Return whether this line of predictions has an id header with an id right below it.

        In the header `file_name, 0, 1, 2`, the numbers are classes, even if they also fit ids.
        """
        return any(
            is_id_header(title, self.sheet) and self.sheet.id_in(cell)
            for _, below in grid.lines[line + 1 : line + 2]
            for title, cell in zip(grid.lines[line][1], below, strict=False)
        )


@dataclass(frozen=True)
class IdColumn:
    """A column that may hold the ids, with the id that each of its cells names."""

    index: int
    title: str
    cells: list[str]
    ids: list[str | None]
    has_clear_title: bool
    """Whether its header is a known id header other than `ID`, which may just number the rows."""

    @property
    def holds_file_names(self) -> bool:
        return any(PICTURE_ENDING.search(cell) for cell in self.cells)

    @property
    def holds_plain_numbers(self) -> bool:
        named = (cell for cell, id in zip(self.cells, self.ids, strict=True) if id)
        return all(_PLAIN_NUMBER.fullmatch(cell) for cell in named)

    @property
    def could_name_the_rows(self) -> bool:
        """Whether the column could hold the ids, even if its header or cells are not recognised."""
        are_distinct_ids = None not in self.ids and len(set(self.ids)) == len(self.ids) > 1
        return (
            are_distinct_ids or self.holds_file_names or (self.has_clear_title and any(self.cells))
        )

    @property
    def counts_rows(self) -> bool:
        """Whether the ids are consecutive numbers, which may just be row numbers."""
        numbers = [int(re.split("[.,]", c)[0]) for c in self.cells if _PLAIN_NUMBER.fullmatch(c)]
        return self.holds_plain_numbers and all(
            number == numbers[0] + step for step, number in enumerate(numbers)
        )


def is_id_header(title: str, sheet: SheetFormat) -> bool:
    return bare(title) in map(word, sheet.id_headers) or _is_stated_id(title, sheet)


def _is_stated_id(title: str, sheet: SheetFormat) -> bool:
    return header_key(title) in map(header_key, sheet.stated_ids)


def id_columns(
    titles: Sequence[str], body: Sequence[Sequence[str]], sheet: SheetFormat, taken: Collection[int]
) -> list[IdColumn]:
    """Return the columns that could hold the ids, leaving out the `taken` columns.

    One column is the usual result. Several columns mean that they name different cases and that
    nothing decides between them.
    """
    columns = [
        _column(index, titles, body, sheet)
        for index in range(max(map(len, (titles, *body))))
        if index not in taken
    ]
    columns = [column for column in columns if _is_stated_id(column.title, sheet)] or columns
    # Under an unknown header, plain numbers could be anything.
    rivals = [
        column
        for column in columns
        if any(column.ids) and (is_id_header(column.title, sheet) or not column.holds_plain_numbers)
    ]
    evidence: tuple[Callable[[IdColumn], bool], ...] = (
        lambda column: 2 * sum(map(bool, column.ids)) >= len(column.cells),
        lambda column: column.holds_file_names,
        lambda column: bare(column.title) == word(sheet.id_headers[0]),
        lambda column: column.has_clear_title or not column.counts_rows,
    )
    for speaks_for in evidence:
        rivals = [column for column in rivals if speaks_for(column)] or rivals
    if not any(column.counts_rows for column in rivals):
        rivals = [column for column in rivals if is_id_header(column.title, sheet)] or rivals
        rivals = [column for column in rivals if column.has_clear_title] or rivals
    rivals.sort(key=lambda column: not column.has_clear_title)
    if rivals and rivals[0].counts_rows and not rivals[0].has_clear_title:
        rivals += [c for c in columns if c not in rivals and c.could_name_the_rows]
    return rivals[:1] + [column for column in rivals if column.ids != rivals[0].ids]


def _column(
    index: int, titles: Sequence[str], body: Sequence[Sequence[str]], sheet: SheetFormat
) -> IdColumn:
    title = cell_at(titles, index)
    texts = [cell_at(row, index) for row in body]
    is_clear = is_id_header(title, sheet) and bare(title) != _VAGUE_HEADER
    return IdColumn(index, title, list(map(plain, texts)), list(map(sheet.id_in, texts)), is_clear)
