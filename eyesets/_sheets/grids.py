"""Any spreadsheet file as grids of text, whatever its format, encoding or delimiter."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq

from eyesets._errors import EyesetsError
from eyesets._limits import MB, OWN_SHEET_BYTES, OWN_SHEET_ROWS, SHEET_BYTES, SHEET_ROWS
from eyesets._sources.kinds import is_html, is_lfs_pointer, mismatch
from eyesets._sources.member import Member
from eyesets._text import decode, quoted

_UNPACKED_BYTES = 128 * MB
_EXCEL_ROWS = 2**20
_PREVIEW_ROWS = 1000

Line = tuple[int, list[str]]
"""A row that is not blank: its number as the user sees it, and its cells."""


class Number(str):
    """The text of a workbook cell that is stored as a number, and so cannot be ambiguous."""

    __slots__ = ()


class Text(str):
    """A value that its file has typed as text, however much it looks like a number."""

    __slots__ = ()


@dataclass(frozen=True)
class _Limits:
    file_bytes: int = SHEET_BYTES
    rows: int = SHEET_ROWS
    columns: int | None = 64
    characters: int | None = 200
    first: int | None = None
    """For a preview, the number of lines."""


@dataclass(frozen=True)
class Grid:
    where: str
    lines: list[Line]
    delimited: bool = False


def read_grids(
    member: Member, header_words: re.Pattern[str], first: int | None = None
) -> list[Grid]:
    """One grid for each worksheet, whole or of its `first` lines.

    The words help to tell which delimiter a text file uses.
    """
    return _read(member, header_words, _Limits(first=first))


def read_whole(member: Member, header_words: re.Pattern[str]) -> list[Grid]:
    """For a sheet of which every cell is kept, so none is cut."""
    return _read(member, header_words, _Limits(OWN_SHEET_BYTES, OWN_SHEET_ROWS, None, None))


def _read(member: Member, header_words: re.Pattern[str], limits: _Limits) -> list[Grid]:
    data = bytes(member.peek(limits.file_bytes))
    if is_html(data) or is_lfs_pointer(data):
        raise EyesetsError(f"{member} {mismatch(data, 'a sheet')}")
    try:
        if data.startswith(b"PK"):
            return _worksheets(member, _xlsx(member, data), limits)
        if data.startswith(b"\xd0\xcf\x11\xe0"):
            return _worksheets(member, _xls(data), limits)
        if data.startswith(b"PAR1"):
            records = pq.read_table(pa.BufferReader(data)).to_pylist()
            return [Grid(str(member), _lines(member, _typed(records), limits))]
        text = decode(data)
        if text is None or "\0" in text or (not data and is_workbook(member)):
            raise EyesetsError(f"{member} {mismatch(data, 'a sheet')}")
        if member.key.endswith(".json"):
            return [Grid(str(member), _lines(member, _json(text), limits))]
        if member.key.endswith(".jsonl"):
            records = [json.loads(line) for line in text.split("\n") if line.strip()]
            return [Grid(str(member), _lines(member, _typed(records), limits))]
        rows = _split(text, _delimiter(text, header_words))
        return [Grid(str(member), _lines(member, rows, limits), delimited=True)]
    except EyesetsError:
        raise
    except Exception as error:  # The workbook libraries raise all kinds on a damaged file.
        raise EyesetsError(
            f"{member} cannot be read as a sheet ({quoted(str(error))}); it may be damaged or have "
            "a password. Replace it with the original, or save it again as CSV."
        ) from error


def is_workbook(member: Member) -> bool:
    return ".xls" in member.key[-5:]


def cell_at(cells: Sequence[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


_Worksheets = Iterator[tuple[str, Iterable[Sequence[object]]]]


def _worksheets(member: Member, worksheets: _Worksheets, limits: _Limits) -> list[Grid]:
    found: dict[str, list[Line]] = {}
    with warnings.catch_warnings(action="ignore"):  # openpyxl warns about styles.
        for name, rows in worksheets:
            found[name] = _lines(member, rows, limits, sum(map(len, found.values())))
    filled = {name: lines for name, lines in found.items() if lines}
    return [
        Grid(f"{member}, worksheet {quoted(name)}" if len(filled) > 1 else str(member), lines)
        for name, lines in filled.items()
    ]


def _xlsx(member: Member, data: bytes) -> _Worksheets:
    # Streamed, since a reader that builds the whole grid dies on one stray cell far out.
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(info.file_size for info in archive.infolist()) > _UNPACKED_BYTES:
            raise EyesetsError(
                f"{member} unpacks to more than {_UNPACKED_BYTES // MB} MB, which is the limit "
                "for a workbook. Save only the dataset's own rows."
            )
    workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # Some programs record too few rows.
        yield sheet.title, islice(sheet.iter_rows(values_only=True), _EXCEL_ROWS)


def _xls(data: bytes) -> _Worksheets:
    import xlrd

    def value(cell: xlrd.sheet.Cell) -> object:
        return {xlrd.XL_CELL_ERROR: "#ERROR", xlrd.XL_CELL_DATE: "a date"}.get(
            cell.ctype, cell.value
        )

    book = xlrd.open_workbook(file_contents=data, ragged_rows=True, logfile=io.StringIO())
    for sheet in book.sheets():
        yield sheet.name, ([value(cell) for cell in row] for row in sheet.get_rows())


def _json(text: str) -> list[Sequence[object]]:
    document = json.loads(text)
    return _rows(list(document.values()) if isinstance(document, dict) else document)


def _typed(records: list[dict[str, object]]) -> list[Sequence[object]]:
    # JSON can spell half a character, which nothing can store.
    json.dumps(records, ensure_ascii=False, default=str).encode()
    keys, *rows = _rows(records)
    return [keys, *([Text(v) if isinstance(v, str) else v for v in row] for row in rows)]


def _rows(records: list[dict[str, object]]) -> list[Sequence[object]]:
    keys = list(dict.fromkeys(key for record in records for key in record))
    return [keys, *([record.get(key) for key in keys] for record in records)]


def _lines(
    member: Member, rows: Iterable[Sequence[object]], limits: _Limits, earlier: int = 0
) -> list[Line]:
    lines: list[Line] = []
    for number, row in enumerate(islice(rows, limits.first and _PREVIEW_ROWS), 1):
        cells = [_text(value, limits.characters) for value in row[: limits.columns]]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            lines.append((number, cells))
        if len(lines) == limits.first:
            break
        if earlier + len(lines) > limits.rows + 1:  # The header is not counted.
            raise EyesetsError(
                f"{member} has more than {limits.rows:,} rows, which is the limit for a sheet. "
                "Save only the dataset's own rows."
            )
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
    """The one that parts the most header words in one line or, failing that, the most cells."""

    def merit(delimiter: str) -> tuple[int, int]:
        rows = list(islice(_split(text[:20_000], delimiter), 50))
        words = (sum(bool(header_words.match(cell.strip())) for cell in row) for row in rows)
        most = max(words, default=0)
        return most if most > 1 else 0, sum(len(row) > 1 for row in rows)

    return max("\t;,|", key=merit)
