"""`eyesets build custom` reads a user's sheets in the many forms that people save them in."""

import datetime
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt

from cases.clinic import build, numbered, values
from cases.hospital import workbook
from helpers import loaded, places

TABLE = [["file_name", "label"], [1, 0], [2, 1]]


def test_a_merged_cell_fills_all_its_rows_and_its_columns_that_have_a_header():
    rows = [["A title"], ["patient_id", "file_name", "dr", "dme", None, "note"]]
    rows += [["P1", 1, "none seen"], [None, 2, "a", "b"], ["P2", 3, "c", "d"]]
    merged = ["A1:F1", "A3:A4", "C3:D3", "D5:E5", "A5:A1048"]
    assert build(numbered(3) | {"labels.xlsx": workbook(merged, a=rows)}).err == ""
    assert (values("patient_id"), values("dme")) == (["P1", "P1", "P2"], ["none seen", "b", "d"])
    assert "column 5" not in loaded("custom")["0003"]


def test_a_formula_without_its_result_stops_the_build_if_its_column_is_stored():
    rows = [["file_name", "label", "Date", "twice"], [1, 0, "=NOW()", 0], [2, 1, "=NOW()", "=2*B3"]]
    said = build(numbered(2) | {"labels.xlsx": workbook(a=rows)}, status=1)
    assert places(said) == {"uncalculated": "clinic: labels.xlsx, row 3"}
    assert (build({}, toml='drop = "twice"').err, values("label")) == ("", [0, 1])
    said = build(
        {"labels.xlsx": workbook(a=[*TABLE[:2], ["=A2+1", 1]])}, "--partial", toml="", status=1
    )
    assert places(said) == {"uncalculated": "clinic: labels.xlsx, row 3"}


def test_an_xls_keeps_its_dates_and_merged_cells():
    book, buffer = xlwt.Workbook(), io.BytesIO()
    sheet, style = book.add_sheet("a"), xlwt.easyxf(num_format_str="D-MMM-YY")
    for y, row in enumerate([("file_name", "seen"), (1,), (2,)]):
        for x, value in enumerate(row):
            sheet.write(y, x, value)
    sheet.write_merge(1, 2, 1, 1, datetime.date(2020, 2, 15), style)
    book.save(buffer)
    build(numbered(2) | {"labels.xls": buffer.getvalue()}, toml='keep = "seen"')
    assert values("seen") == ["2020-02-15 00:00:00"] * 2


def test_headers_that_differ_in_case_between_worksheets_are_one_column():
    first, second = (
        [["file_name", "Age", "label"], [1, 50, 0]],
        [["File name", "LABEL", "age"], [2, 1, 60]],
    )
    build(numbered(2) | {"labels.xlsx": workbook(a=first, b=second)})
    assert (values("Age"), values("label")) == ([50, 60], [0, 1])


@pytest.mark.parametrize(
    ("other", "warns"),
    [
        ([["Column", "Meaning"], ["file_name", "the photograph"], ["label", "1 is ill"]], False),
        ([["Name", "Meaning"], ["label", "1 is ill"], ["file_name", "the photograph"]], False),
        ([["Code", "Meaning"], [1, "ill"], [2, "worse"]], True),
        ([["ID", "surname"], [2, "a"], [1, "b"]], True),
    ],
)
@pytest.mark.parametrize("toml", ["", 'sheet.photograph = "file_name"'])
def test_another_worksheet_gives_no_rows(other, warns, toml):
    said = build(numbered(2) | {"labels.xlsx": workbook(Other=other, Data=TABLE)}, toml=toml)
    assert (values("label"), "worksheet 'Other'" in said.err) == ([0, 1], warns)
    assert list(loaded("custom")["0001"])[-2] == "height"


@pytest.mark.parametrize(
    "text",
    [
        "ID,label\n0001,control\n0002,case",
        "Name:,the clinic\nfile_name,label\n1,0\n2,1",
        "Bild,label,source\n0001,0,file\n0002,1,image",
        "Export of May\n\nBild;label\n0001.jpg;0\n0002.jpg;1",
    ],
)
def test_a_cell_that_only_looks_like_a_header_is_not_taken_for_one(text):
    assert (build(numbered(2) | {"labels.csv": text}).err, values("label")) == ("", [0, 1])


def test_a_note_beside_the_table_is_kept_but_a_shifted_row_is_refused():
    sheet = "file_name,iop,\n1,12,\n2,13,check\n,,by May"
    said = build(numbered(2) | {"labels.csv": sheet}, toml='keep = "column 3"')
    assert (values("column 3"), "not stored: 4." in said.err) == ([None, "check"], True)
    for text in ("file_name,iop,\n1,12,5\n2,13,", "file_name,a,iop\n1,x, y,12\n2,z,13"):
        assert places(build({"labels.csv": text}, status=1)) == {
            "long-row": "clinic: labels.csv, row 2"
        }


def test_each_column_decides_whether_its_commas_mark_decimals_or_thousands():
    rows = "1;23,456;365.11;1,200;1,200;1.200", "2;24,1;366.5;2,500;3.5;2.500"
    build(numbered(2) | {"labels.csv": "\n".join(["file_name;length;code;open;cells;dots", *rows])})
    found = [values(name)[0] for name in ("length", "code", "open", "cells", "dots")]
    assert found == ["23,456", 365.11, "1,200", 1200, "1.200"]
    build({"labels.csv": "file_name;length\n1;23,456\n2;24,1"})
    assert values("length") == [23.456, 24.1]


def test_a_class_name_column_is_kept_when_the_labels_are_not_numbers():
    build(numbered(2) | {"labels.csv": "file_name,label,class_name\n1,1-mild,a\n2,2-bad,b"})
    assert values("class_name_in_sheet") == ["a", "b"]


def test_a_guessed_encoding_is_named_and_a_stated_one_is_used():
    text = "file_name,site\n1,{}\n2,x"
    said = build(numbered(2) | {"labels.csv": text.format("舅沉痢哭")})
    assert (values("site")[0], said.err) == ("舅沉痢哭", "")
    said = build({"labels.csv": text.format("Muñoz").encode("cp1252")})
    assert "labels.csv is not in Unicode, and was read as " in said.err
    said = build(
        {"labels.csv": text.format("Łódź").encode("cp852")}, toml='sheet.encoding = "cp852"'
    )
    assert (values("site")[0], "Warning" in said.err) == ("Łódź", False)
    said = build({}, toml='sheet.encoding = "utf-8"', status=1)
    assert places(said) == {"wrong-encoding": "clinic: labels.csv"}


def parquet(**columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer, store_schema=False)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "limit"),
    [
        ("parquet", lambda: parquet(file_name=pa.repeat("1", 2 * 10**6 + 1)), "2,000,000 rows"),
        (
            "parquet",
            lambda: parquet(file_name=pa.DictionaryArray.from_arrays([0] * 9999, ["x" * 10**5])),
            "128 MB",
        ),
        ("jsonl", lambda: "{}\n" * (2 * 10**6 + 1), "2,000,000 rows"),
        ("jsonl", lambda: "\n".join(json.dumps({n: 1}) for n in range(5000)), "20,000,000 cells"),
        (
            "csv",
            lambda: "file_name" + "".join(f",c{n}" for n in range(500)) + "\n1" * 40_000,
            "cells",
        ),
    ],
)
def test_a_small_file_that_would_expand_past_a_limit_is_refused(name, content, limit):
    said = build(numbered(1) | {f"labels.{name}": content()}, status=1)
    assert limit in said.err
    assert name == "csv" or places(said) == {"too-large": f"clinic: labels.{name}"}
