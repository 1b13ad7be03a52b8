"""Exports the table of cases as a CSV, Parquet or Excel file."""

import errno
import io
import re
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile

import pandas as pd

from eyesets._console import progress
from eyesets._errors import refusal, using_temporary_files
from eyesets._output import rows_of, write_csv
from eyesets._store.folder import Folder
from eyesets._text import printable, quoted
from eyesets._training.table import table

_MOST_IN_A_CELL = 32_767
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_NOTES = """\
The table has one row for each case. A mask's fraction is null if the mask is absent or unknown. Its
`has_` flag is false for an absent mask, and null for an unknown one. A hidden point is at (0, 0).
Identical {noun}s share a `duplicate_group`."""
_CSV_NOTES = """

Text is in quotes, and has an apostrophe in front if a spreadsheet would take it for a formula.
Programs that guess types still turn an id such as `0007` into 7. To avoid that, export to a
.parquet or .xlsx file."""


def write_table(built: Folder, path: Path) -> str:
    frame, kind = table(built.root), path.suffix.lower()
    notes = _NOTES.format(noun=built.about.columns_of().noun)
    if kind == ".csv":
        write_csv(frame, path)
        return notes + _CSV_NOTES
    if kind == ".parquet":
        frame.attrs = {
            "licence": built.manifest.source.licence.name,
            "citation": built.about.citation,
        }
        frame.to_parquet(path, index=False)
    else:
        path.write_bytes(_workbook(frame, built))
    return notes


def _workbook(frame: pd.DataFrame, built: Folder) -> bytes:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    book, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("cases")

    def as_cell(value: object, column: str) -> object:
        if not isinstance(value, str):
            return value
        text = _NOT_IN_XML.sub(lambda match: printable(match[0]), value)
        if len(text) > _MOST_IN_A_CELL:
            cause = (
                f"has a text of {len(text):,} characters in {quoted(column)}, and Excel would cut "
                f"it at {_MOST_IN_A_CELL:,}."
            )
            raise refusal("long-text", built, cause, "Export to a .parquet or .csv file.")
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # Otherwise a leading = would make the text a formula.
        return cell

    with using_temporary_files():  # openpyxl writes the rows to a temporary file.
        try:
            for row in progress(rows_of(frame), "Exporting", len(frame) + 1):
                sheet.append(list(map(as_cell, row, frame.columns)))
            sheet.close()
        except Exception as error:
            with suppress(Exception):  # An open sheet would fail again at exit, with a traceback.
                sheet.close()
            if str(error) not in ("IO_ENOSPC", "IO_EFBIG"):  # lxml's words for a full disk.
                raise
            raise OSError(errno.ENOSPC, str(error)) from error
        book.save(content)
        # lxml raises no error if the disk fills up during the last rows.
        if not ZipFile(content).read(sheet.path[1:]).endswith(b"</worksheet>"):
            raise OSError(errno.ENOSPC, "The worksheet was cut short")
    return content.getvalue()
