"""Finds the column that names the cases. Where ids are numbers, a row count looks just like it."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from eyesets._sheets.cells import plain, word
from eyesets._sheets.format import SheetFormat
from eyesets._sheets.titles import bare

_VAGUE_HEADER = "id"
_PLAIN_NUMBER = re.compile(r"(?:0|[1-9][0-9]*)(?:[.,]0+)?")
_FILE_NAME = re.compile(r".+\.(?:jpe?g|png|bmp|tiff?)")


@dataclass(frozen=True)
class IdColumn:
    index: int
    title: str
    cells: list[str]
    ids: list[str | None]
    has_clear_title: bool

    @property
    def holds_file_names(self) -> bool:
        return any(_FILE_NAME.fullmatch(cell) for cell in self.cells)

    @property
    def holds_plain_numbers(self) -> bool:
        named = (cell for cell, id in zip(self.cells, self.ids, strict=True) if id)
        return all(_PLAIN_NUMBER.fullmatch(cell) for cell in named)

    @property
    def could_name_the_rows(self) -> bool:
        """Even if its header or its names are not understood."""
        are_distinct_ids = None not in self.ids and len(set(self.ids)) == len(self.ids) > 1
        return (
            are_distinct_ids or self.holds_file_names or (self.has_clear_title and any(self.cells))
        )

    @property
    def counts_rows(self) -> bool:
        numbers = [int(re.split("[.,]", c)[0]) for c in self.cells if _PLAIN_NUMBER.fullmatch(c)]
        return self.holds_plain_numbers and all(
            number == numbers[0] + step for step, number in enumerate(numbers)
        )


def is_id_header(title: str, sheet: SheetFormat) -> bool:
    return bare(title) in map(word, sheet.id_headers)


def id_columns(
    titles: Sequence[str], body: Sequence[Sequence[str]], sheet: SheetFormat, taken: Collection[int]
) -> list[IdColumn]:
    """The column of ids; or none; or several, which differ and between which nothing decides."""
    columns = [
        _column(index, titles, body, sheet)
        for index in range(max(map(len, (titles, *body))))
        if index not in taken
    ]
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
    title = "".join(titles[index : index + 1])
    texts = ["".join(row[index : index + 1]) for row in body]
    is_clear = is_id_header(title, sheet) and bare(title) != _VAGUE_HEADER
    return IdColumn(index, title, list(map(plain, texts)), list(map(sheet.id_in, texts)), is_clear)
