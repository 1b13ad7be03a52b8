"""Reads a spreadsheet file into grids of text, whatever its format, encoding or delimiter."""

import csv
import io
import json
import re
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any
from xml.etree.ElementTree import iterparse

import pyarrow as pa
import pyarrow.parquet as pq

from eyesets._errors import EyesetsError, refusal
from eyesets._limits import (
    MB,
    OWN_SHEET_BYTES,
    OWN_SHEET_ROWS,
    SHEET_BYTES,
    SHEET_CELLS,
    SHEET_ROWS,
)
from eyesets._sources.kinds import is_html, is_lfs_pointer, mismatch
from eyesets._sources.member import Member
from eyesets._text import decode, quoted

_UNPACKED_BYTES = 128 * MB
_EXCEL_ROWS = 2**20
_PREVIEW_ROWS = 1000
_MERGED_RANGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+[0-9]+:[A-Z]+[0-9]+)["']""")
_FORMULA_WITHOUT_VALUE = re.compile(rb"<(?:/(?:\w+:)?f|(?:\w+:)?f\s[^>]*/)>(?!\s*<(?:\w+:)?v>[^<])")

Line = tuple[int, list[str]]
"""A row that is not blank: its number as the user sees it, and its cells."""
Merged = tuple[int, int, int, int]
"""The left, top, right and bottom of a merged range, counted from 1."""
OpenFormulas = Mapping[int, Sequence[int]]
"""For each row number, the indices of the cells whose formula was saved without its result."""


class Number(str):
    """The text of a workbook cell that is stored as a number, and so cannot be ambiguous."""

    __slots__ = ()


class Text(str):
    """A value that its file marks as text, so it stays text even if it looks like a number."""

    __slots__ = ()


class Uncalculated(str):
    """The empty text of a cell whose formula was saved without its result."""

    __slots__ = ()


@dataclass(frozen=True)
class _Limits:
    file_bytes: int = OWN_SHEET_BYTES
    rows: int = OWN_SHEET_ROWS
    columns: int | None = 64
    """Further columns are dropped. None keeps them all."""
    characters: int | None = 200
    """A longer cell is cut to this length. None keeps it whole."""
    first: int | None = None
    """The number of lines to read for a preview. None reads them all."""


@dataclass(frozen=True)
class Grid:
    """The rows of one worksheet or text file, without the blank ones."""

    where: str
    """The name of the file for messages, with the worksheet's name if there are several."""
    lines: list[Line]
    worksheet: str = ""
    merged: Sequence[Merged] = ()
    widths: Mapping[int, int] | None = None
    """For delimited text, the number of cells by row number, counting empty cells at the end."""
    guessed_encoding: str | None = None
    open_formulas: OpenFormulas = field(default_factory=dict)

    def with_uncalculated(self, header: int) -> "Grid":
        """Return a grid with `Uncalculated` for each open formula below the line at `header`.

        `lines` does not hold them from the start, because a row or a row's end that shows nothing
        would mislead the search for the header.
        """
        if not self.open_formulas:
            return self
        rows = dict(self.lines[header + 1 :])
        for number, indices in self.open_formulas.items():
            if number > self.lines[header][0]:
                cells = rows.get(number, [])
                rows[number] = cells = cells + [""] * (max(indices) + 1 - len(cells))
                for index in indices:
                    cells[index] = Uncalculated()
        return replace(self, lines=[*self.lines[: header + 1], *sorted(rows.items())])

    def body(self, header: int) -> list[Line]:
        """Return the lines below the header, which is the line at the index `header`.

        A merged cell's value is copied to every row and every titled column that the cell spans.
        """
        titles, lines = self.lines[header][1], self.lines[header + 1 :]
        if not self.merged:
            return lines
        rows = {number: cells + [""] * (len(titles) - len(cells)) for number, cells in lines}
        numbers = list(rows)
        for left, top, right, bottom in self.merged:
            value = cell_at(rows.get(top, ()), left - 1)
            if value or isinstance(value, Uncalculated):
                columns = [n for n, title in enumerate(titles[:right]) if title and n >= left - 1]
                for number in numbers[bisect_left(numbers, top) : bisect_right(numbers, bottom)]:
                    for index in columns:
                        rows[number][index] = value
        return list(rows.items())

    def overflow(self, header: int, line: Line) -> str | None:
        """Say what is wrong with a row that a stray delimiter seems to have made too long.

        Return None if the row fits the header, or if its extra cells may be a note beside the
        table.
        """
        (header_number, titles), (number, cells) = self.lines[header], line
        if self.widths is None or len(cells) <= len(titles):
            return None
        is_split_number = cells[len(titles) - 1][-1:].isdigit() and cells[len(titles)].isdigit()
        if self.widths[number] <= self.widths[header_number] and not is_split_number:
            return None
        return (
            f"has {len(cells)} cells under {len(titles)} headers, as happens when commas mark both "
            "columns and decimals"
        )

    def doubts(self) -> Iterator[str]:
        yield from self.encoding_doubts()
        yield from self.formula_doubts()

    def encoding_doubts(self, remedy: str = "") -> Iterator[str]:
        """Warn of a guessed encoding. `remedy` is a second remedy, and starts with ", or"."""
        if self.guessed_encoding:
            yield (
                f"{self.where} is not in Unicode, and was read as {self.guessed_encoding}, which "
                f"is a guess. If its text looks wrong, save it as UTF-8{remedy}."
            )

    def formula_doubts(self) -> Iterator[str]:
        if self.open_formulas:
            yield (
                f"{self.where} has formulas that were never calculated, so those cells are empty. "
                "Open it in a spreadsheet program, and save it again."
            )


def read_grids(
    member: Member, header_words: re.Pattern[str], first: int | None = None
) -> list[Grid]:
    """Return a grid for each worksheet. With `first`, only that many lines are read.

    Far columns are dropped and long cells are cut. `header_words` matches the expected headers,
    which helps to find the delimiter of a text file.
    """
    return _read(member, header_words, _Limits(first=first))


def read_whole(
    member: Member, header_words: re.Pattern[str], encoding: str | None, *, is_small: bool = False
) -> list[Grid]:
    """Return a grid for each worksheet, with every column and with no cell cut short.

    With `is_small`, the lower limits on a file's size and rows apply.
    """
    sizes = (SHEET_BYTES, SHEET_ROWS) if is_small else (OWN_SHEET_BYTES, OWN_SHEET_ROWS)
    return _read(member, header_words, _Limits(*sizes, None, None), encoding)


def _read(
    member: Member, header_words: re.Pattern[str], limits: _Limits, encoding: str | None = None
) -> list[Grid]:
    data, size = bytes(member.peek(limits.file_bytes)), _Size(member, limits)
    if is_html(data) or is_lfs_pointer(data):
        raise mismatch(data, "a sheet").at(member)
    try:
        if data.startswith(b"PK"):
            return _worksheets(_xlsx(data, size), size)
        if data.startswith(b"\xd0\xcf\x11\xe0"):
            return _worksheets(_xls(data), size)
        if data.startswith(b"PAR1"):
            return [Grid(str(member), _lines(_parquet(data, size), size))]
        text, guess = (data.decode(encoding), None) if encoding else decode(data)
        if text is None or "\0" in text or (not data and is_workbook(member)):
            raise mismatch(data, "a sheet").at(member)
        widths: dict[int, int] | None = None
        rows: Iterable[Sequence[object]]
        if member.key.endswith(".json"):
            document = json.loads(text)
            rows = _rows(list(document.values()) if isinstance(document, dict) else document, size)
        elif member.key.endswith(".jsonl"):
            rows = _json_lines(text.removeprefix("\ufeff"), size)
        else:
            size.check(cells=text.count(delimiter := _delimiter(text, header_words)))
            rows, widths = _split(text.removeprefix("\ufeff"), delimiter), {}
        return [Grid(str(member), _lines(rows, size, widths), "", (), widths, guess)]
    except (EyesetsError, MemoryError):
        raise
    except Exception as error:  # The workbook libraries raise many types for a damaged file.
        if encoding and isinstance(error, UnicodeDecodeError):
            cause = f"is not in the encoding {quoted(encoding)}."
            raise refusal("wrong-encoding", member, cause, "Correct `sheet.encoding`.") from error
        raise refusal(
            "damaged-sheet",
            member,
            f"cannot be read as a sheet ({quoted(str(error))}); it may be damaged or have a "
            "password.",
            "Replace it with the original, or save it again as CSV.",
        ) from error


def is_workbook(member: Member) -> bool:
    return ".xls" in member.key[-5:]


def cell_at(cells: Sequence[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


@dataclass
class _Size:
    """Counts the rows and cells read from all worksheets of a file, and enforces the limits."""

    member: Member
    limits: _Limits
    lines: int = 0
    cells: int = 0

    def check(self, rows: int = 0, cells: int = 0, unpacked: int = 0) -> None:
        if rows > self.limits.rows:
            found = f"has more than {self.limits.rows:,} rows"
        elif cells > SHEET_CELLS:
            found = f"has more than {SHEET_CELLS:,} cells"
        elif unpacked > _UNPACKED_BYTES:
            found = f"unpacks to more than {_UNPACKED_BYTES // MB} MB"
        else:
            return
        remedy = "Save a copy with only the rows and columns that the dataset needs."
        raise refusal("too-large", self.member, f"{found}, which is the limit for a sheet.", remedy)


_Worksheets = Iterator[tuple[str, Iterable[Sequence[object]], list[Merged], OpenFormulas]]
"""For each worksheet: its name, rows, merged ranges and open formulas."""


def _worksheets(worksheets: _Worksheets, size: _Size) -> list[Grid]:
    with warnings.catch_warnings(action="ignore"):  # openpyxl warns about styles.
        grids = [
            Grid(
                f"{size.member}, worksheet {quoted(name)}",
                lines,
                name,
                merged,
                open_formulas=formulas,
            )
            for name, rows, merged, formulas in worksheets
            if (lines := _lines(rows, size))
        ]
    return grids if len(grids) > 1 else [replace(grid, where=str(size.member)) for grid in grids]


def _xlsx(data: bytes, size: _Size) -> _Worksheets:
    # The sheet is streamed. Loading it whole would exhaust memory if one stray cell lay far out.
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.utils import range_boundaries

    reader: Any = ExcelReader(io.BytesIO(data), read_only=True, data_only=True)
    size.check(unpacked=sum(info.file_size for info in reader.archive.infolist()))
    reader.read()
    paths = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
    for sheet in reader.wb.worksheets:
        sheet.reset_dimensions()  # Some programs record too few rows.
        xml = reader.archive.read(paths[sheet.title])  # A streamed sheet lists no merged cells.
        ranges, formulas = _MERGED_RANGE.findall(xml), _open_formulas(xml)
        size.check(cells=sum(map(max, formulas.values())))
        merged: list[Any] = [range_boundaries(text.decode()) for text in ranges]
        yield sheet.title, islice(sheet.iter_rows(values_only=True), _EXCEL_ROWS), merged, formulas


def _open_formulas(xml: bytes) -> OpenFormulas:
    from openpyxl.utils import coordinate_to_tuple

    if not _FORMULA_WITHOUT_VALUE.search(xml):
        return {}  # This spares most worksheets a second parse.
    found, number = dict[int, list[int]](), 0
    for row in (tag for _, tag in iterparse(io.BytesIO(xml)) if tag.tag.endswith("}row")):
        number, column = int(float(row.get("r", number + 1))), 0
        for cell in row:
            column = coordinate_to_tuple(name)[1] if (name := cell.get("r")) else column + 1
            value = cell.findtext("{*}v", cell.findtext("{*}is"))
            # A result of the type text may be empty, as that of =IF(A1, "yes", "") is.
            has_result = value or (value is not None and cell.get("t") in ("str", "inlineStr"))
            if not has_result and cell.find("{*}f") is not None:
                found.setdefault(number, []).append(column - 1)
        row.clear()
    return found


def _xls(data: bytes) -> _Worksheets:
    import xlrd

    def value(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE:
            moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            return moment.time() if cell.value < 1 else moment
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        return cell.value

    book = xlrd.open_workbook(
        file_contents=data, ragged_rows=True, formatting_info=True, logfile=io.StringIO()
    )
    for sheet in book.sheets():
        merged = [(left + 1, top + 1, right, end) for top, end, left, right in sheet.merged_cells]
        yield sheet.name, ([value(cell) for cell in row] for row in sheet.get_rows()), merged, {}


def _parquet(data: bytes, size: _Size) -> Iterator[Sequence[object]]:
    file = pq.ParquetFile(pa.BufferReader(data))
    groups = [file.metadata.row_group(n) for n in range(file.num_row_groups)]
    cells = sum(group.column(n).num_values for group in groups for n in range(group.num_columns))
    sizes = [group.total_byte_size for group in groups]
    size.check(file.metadata.num_rows, cells, sum(sizes))
    yield file.schema_arrow.names
    unpacked = 0
    # The batches are small, because a tiny file can repeat one long text in every row.
    rows_at_once = min(max(_UNPACKED_BYTES // max([1, *sizes]), 4), 1024)
    for batch in file.iter_batches(rows_at_once, use_threads=False):
        size.check(unpacked=(unpacked := unpacked + batch.nbytes))
        yield from map(_typed, zip(*(column.to_pylist() for column in batch.columns), strict=True))


def _json_lines(text: str, size: _Size) -> Iterator[Sequence[object]]:
    lines = list(islice(filter(str.strip, io.StringIO(text)), size.limits.rows + 1))
    size.check(rows=len(lines))
    records = list(map(json.loads, lines))
    # This raises for a lone surrogate such as \ud800, which JSON allows but UTF-8 cannot store.
    json.dumps(records, ensure_ascii=False).encode()
    rows = _rows(records, size)
    return chain([next(rows)], map(_typed, rows))


def _typed(row: Iterable[object]) -> list[object]:
    return [Text(value) if isinstance(value, str) else value for value in row]


def _rows(records: list[dict[str, object]], size: _Size) -> Iterator[Sequence[object]]:
    keys = list(dict.fromkeys(key for record in records for key in record))
    size.check(cells=len(keys) * len(records))
    yield keys
    yield from ([record.get(key) for key in keys] for record in records)


def _lines(
    rows: Iterable[Sequence[object]], size: _Size, widths: dict[int, int] | None = None
) -> list[Line]:
    lines: list[Line] = []
    shared: dict[str, str] = {}  # Most cells of a long sheet repeat, so each text is held once.
    limits = size.limits
    for number, row in enumerate(islice(rows, limits.first and _PREVIEW_ROWS), 1):
        cells = [_text(value, limits.characters) for value in row[: limits.columns]]
        while cells and not cells[-1]:
            cells.pop()
        if not cells:
            continue
        lines.append((number, [shared.setdefault(c, c) if type(c) is str else c for c in cells]))
        if widths is not None:
            widths[number] = len(row)
        if len(lines) == limits.first:
            break
        size.lines, size.cells = size.lines + 1, size.cells + len(cells)
        size.check(size.lines - 1, size.cells)  # The header is not counted.
    return lines


def _text(value: object, characters: int | None) -> str:
    if value is None or isinstance(value, Text):
        return value or ""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Number(repr(value).removesuffix(".0"))
    return str(value)[:characters].strip().strip("\ufeff\u200b\x1a")


def _split(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _delimiter(text: str, header_words: re.Pattern[str]) -> str:
    """Return the delimiter that separates the most header words in any one line.

    If that does not decide, the delimiter that splits the most rows is chosen.
    """

    def merit(delimiter: str) -> tuple[int, int]:
        rows = list(islice(_split(text[:20_000], delimiter), 50))
        words = (sum(bool(header_words.match(cell.strip())) for cell in row) for row in rows)
        most = max(words, default=0)
        return most if most > 1 else 0, sum(len(row) > 1 for row in rows)

    return max("\t;,|", key=merit)
