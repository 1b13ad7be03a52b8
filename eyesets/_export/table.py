"""The table of scalars as a file."""

from pathlib import Path

import pandas as pd

from eyesets._console import progress
from eyesets._folder.folder import Folder
from eyesets._functions.table import table
from eyesets._output import rows_of, write_csv
from eyesets._text import printable

_NOTES = """\
One case a row. The fraction of a mask is null where that mask is absent, which its `has_` flag
tells from unknown. A hidden fovea is at (0, 0). Identical photographs share a
`duplicate_group`."""
_CSV_NOTES = """

Text is in quotes, and has an apostrophe in front if a spreadsheet would take it for a formula.
Readers that guess types still turn an id such as `0007` into 7: Parquet and .xlsx keep it."""


def write_table(built: Folder, path: Path) -> str:
    frame, kind = table(built.root), path.suffix.lower()
    if kind == ".csv":
        write_csv(frame, path)
        return _NOTES + _CSV_NOTES
    if kind == ".parquet":
        frame.attrs = {
            "licence": built.manifest.source.licence.name,
            "citation": built.about.citation,
        }
        frame.to_parquet(path, index=False)
    else:
        _write_workbook(frame, path)
    return _NOTES


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("cases")

    def as_cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(lambda m: printable(m[0]), value))
        cell.data_type = "s"  # Or a leading = would make it a formula.
        return cell

    for row in progress(rows_of(frame), "Exporting", len(frame) + 1):
        sheet.append([as_cell(value) for value in row])
    book.save(path)
