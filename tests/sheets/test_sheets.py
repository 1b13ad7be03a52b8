"""A public dataset's sheets are read in the many forms that people save them in."""

import io
import tempfile

import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st

from cases.gamma import training_data
from cases.palm import PALM, figshare
from cases.pictures import photograph
from helpers import built, cli, csv, faults, loaded, read, without, write, write_tree, xlsx

HEADER = ("imgName", "Label", "Fovea_X", "Fovea_Y")
BODY = [("V0001.jpg", 0, 1157.75, 19.5), ("V0002.jpg", 1, 0, 0), ("V0010.jpg", 1, 7, 8.25)]
ROWS = [HEADER, *BODY]
PHOTOGRAPHS = {f"PALM-Validation400/{name}": photograph(name, (8, 8)) for name, *_ in BODY}
SHEET = "PALM-Validation-GT/PM_Label_and_Fovea_Location"


def xls(rows):
    book, buffer = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("data")
    for y, row in enumerate(rows):
        for x, value in enumerate(row):
            sheet.write(y, x, value)
    book.save(buffer)
    return buffer.getvalue()


def commas(rows):
    return [(name, *(str(value).replace(".", ",") for value in rest)) for name, *rest in rows]


def changed(**cells):
    return [HEADER, tuple((dict(zip(HEADER, BODY[0], strict=True)) | cells).values()), *BODY[1:]]


SAME = {
    "xlsx": {"a.xlsx": xlsx(ROWS)},
    "xls": {"a.XLS": xls(ROWS)},
    "tsv": {"a.tsv": csv(ROWS, "\t")},
    "CSV named xlsx": {"a.xlsx": csv(ROWS)},
    "BOM, CRLF, row of commas": {"a.csv": csv([*ROWS, [""] * 4], end="\r\n", encoding="utf-8-sig")},
    "Unicode text": {"a.txt": csv(ROWS, "\t", encoding="utf-16")},
    "UTF-16 without BOM": {"a.csv": csv(ROWS, encoding="utf-16-be")},
    "GBK title": {"a.csv": csv([["病理性近视标签"], *ROWS], encoding="gbk")},
    "decimal commas": {"a.csv": csv([["sep=;"], *commas(ROWS)], ";")},
    "thousands": {"a.csv": csv(changed(Fovea_X='"1,157.75"'))},
    "title like a header": {"a.xlsx": xlsx([("Labels of PALM", "name: me"), (), *ROWS])},
    "blank rows and columns": {
        "a.xlsx": xlsx([r for a, *b in ROWS for r in ((None, a, None, *b), ())])
    },
    "headers reordered": {
        "a.csv": csv(
            r[::-1] for r in [(" IMG name", "label (1=PM)", "fovea x", "FOVEA-Y [px]"), *BODY]
        )
    },
    "numbers as text": {
        "a.xlsx": xlsx([HEADER, *((n, *(f"{v:.2f}" for v in rest)) for n, *rest in BODY)])
    },
    "ids": {
        "a.csv": csv(
            [
                HEADER,
                *(
                    (id, *row[1:])
                    for id, row in zip(("v1", "V0002.JPG", "img/V010"), BODY, strict=True)
                ),
            ]
        )
    },
    "other columns": {
        "a.csv": csv(
            [
                (
                    "patient",
                    "ID",
                    "Label 1=PM",
                    *HEADER[2:],
                    "X (disc)",
                    "Y (disc)",
                    "risk factors",
                    "glaucoma suspect",
                ),
                *((f"P{n}", *row, 5, 6, "none", 0) for n, row in enumerate(BODY, 1)),
            ]
        )
    },
    "later worksheet": {"a.xlsx": xlsx([("Read me",), ("first", "then")], ROWS)},
    "rounded export": {"a.csv": csv(changed(Fovea_X=1157.754)), "a.xlsx": xlsx(ROWS)},
    "repeated rows": {"a.csv": csv(ROWS + ROWS)},
    "total": {"a.csv": csv([*ROWS, ("Total", 2, "", "")])},
}


def values(rows):
    return [
        (f"{id}.jpg", row["pm_label"], row["fovea_x"], row["fovea_y"]) for id, row in rows.items()
    ]


@pytest.mark.parametrize("saving", SAME)
def test_every_way_of_saving_a_sheet_gives_the_same_rows(saving):
    sheets = {name.replace("a.", f"{SHEET}."): content for name, content in SAME[saving].items()}
    assert values(read("palm", write_tree("s", PHOTOGRAPHS | sheets))) == BODY


REFUSED = {
    "empty label": (csv(changed(Label="")), "bad-value"),
    "empty x": (xlsx(changed(Fovea_X=None)), "bad-value"),
    "empty point": (csv(changed(Fovea_X="", Fovea_Y="")), "bad-value"),
    "NaN": (csv(changed(Fovea_Y="NaN")), "bad-value"),
    "infinite": (csv(changed(Fovea_Y="1e999")), "bad-value"),
    "third label": (csv(changed(Label=2)), "bad-value"),
    "negative label": (csv(changed(Label=-1)), "bad-value"),
    "half a label": (csv(changed(Label=0.1)), "bad-value"),
    "rows disagree": (csv([*ROWS, ("V1", 1, 1157.75, 19.5)]), "rows-differ"),
    "commas twice over": (csv(commas(ROWS)), "long-row"),
    "ambiguous": (csv([HEADER, ("V1", 0, "1,157", 2), ("V2", 0, 1, 2)], ";"), "bad-value"),
    "half a point": (csv(row[:3] for row in ROWS), "no-column"),
    "two label columns": (csv([(*HEADER, "Label"), *((*r, 1) for r in BODY)]), "ambiguous-column"),
    "pasted together": (
        csv([*ROWS[:2], (*HEADER[:2], "Fovea_Y", "Fovea_X"), *BODY[1:]]),
        "two-headers",
    ),
    "no ids": (csv(row[1:] for row in ROWS), "no-id-column"),
    "damaged": (xlsx(ROWS)[:-40], "damaged-sheet"),
    "HTML": (b"<!DOCTYPE html><html>Sign in", "web-page"),
    "too many rows": (csv([HEADER, *[BODY[0]] * 100_001]), "too-large"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_what_is_wrong_or_ambiguous_is_named(fault):
    content, code = REFUSED[fault]
    found = faults("palm", PHOTOGRAPHS | {f"{SHEET}.csv": content})
    assert found[code].startswith(f"source: {SHEET}.csv")


UNREAD = {
    "empty column": csv([HEADER, *((n, 0, "", "None") for n, *_ in BODY)]),
    "header only": csv([HEADER]),
    "no ids": csv([HEADER, ("x", 0, 1, 2)]),
    "rows before columns": csv([("id", "row", "col"), *((n, y, x) for n, _, x, y in BODY)]),
    "worksheet without header": xlsx([row[:2] for row in ROWS], BODY),
}


@pytest.mark.parametrize("case", UNREAD)
def test_what_a_sheet_does_not_give_is_null_with_a_warning(case):
    source = write_tree("source", PHOTOGRAPHS | {f"{SHEET}.csv": UNREAD[case]})
    assert f"{SHEET}.csv" in cli("build", "palm", source, "--partial").err
    assert {row["fovea_x"] for row in loaded("palm").values()} == {None}


@pytest.mark.parametrize("above", [[], [("图片", "横", "纵")], [("Foveas",), ("名称", "横", "纵")]])
def test_a_sheet_without_a_header_in_latin_letters_is_read_by_position(above):
    foveas = csv([*above, *((name, x, y) for name, _, x, y in BODY)])
    rows = read(
        "palm", write_tree("s", PHOTOGRAPHS | {"PALM-Validation-GT/Fovea_Location.csv": foveas})
    )
    assert values(rows) == [(name, None, x, y) for name, _, x, y in BODY]


hundredths = st.integers(0, 300_000).map(lambda n: n / 100)


@given(
    body=st.lists(st.tuples(st.integers(0, 1), hundredths, hundredths), min_size=3, max_size=3),
    columns=st.permutations(range(4)),
    rows=st.permutations(range(3)),
    style=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", ".")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "gbk"]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    case=st.sampled_from([str.lower, str.upper, str]),
    title=st.sampled_from([[], [["标签, 2019"]], [[""], ["PALM"], [""]]]),
)
def test_any_mix_of_habits_gives_the_same_rows(
    body, columns, rows, style, encoding, end, case, title
):
    delimiter, mark = style
    expected = [(name, *cells) for name, cells in zip((row[0] for row in BODY), body, strict=True)]
    texts = [(name, *(str(v).replace(".", mark) for v in cells)) for name, *cells in expected]
    table = [[case(row[c]) for c in columns] for row in (HEADER, *(texts[r] for r in rows))]
    with tempfile.TemporaryDirectory() as folder:
        files = PHOTOGRAPHS | {f"{SHEET}.csv": csv(title + table, delimiter, end, encoding)}
        found = values(read("palm", write_tree(folder, files)))
    assert found == [pytest.approx(row) for row in expected]


UNGRADED = without(training_data(), "glaucoma_grading")
GRADE_SHEETS = {
    "row numbers beside file names": "ID,image,grade\n1,0010.jpg,2\n2,0001.jpg,0\n3,0002.jpg,1",
    "row numbers beside plain ids": "id,sample,grade\n1,10,2\n2,1,0\n3,2,1",
    "row numbers beside image ids": "ID,image_id,grade\n1,10,2\n2,1,0\n3,2,1",
    "a patient's number": "patient,data,grade\n0007,1,0\n0008,2,1\n0009,10,2",
    "a header that starts alike": "data,grader,grade (0-2)\n1,2,0\n2,2,1\n10,1,2",
}


@pytest.mark.parametrize("sheet", GRADE_SHEETS)
def test_the_right_id_and_grade_columns_are_chosen_among_similar_ones(sheet):
    rows = read("gamma", write_tree("s", UNGRADED), write("mine.csv", GRADE_SHEETS[sheet].encode()))
    assert {id: row["grade"] for id, row in rows.items()} == {"0001": 0, "0002": 1, "0010": 2}


def test_a_sheet_that_gives_two_different_grades_is_refused():
    sheet = write(
        "mine.csv", b"data,label,non,early,mid_advanced\n1,0,1,0,0\n2,1,0,1,0\n10,1,0,0,1"
    )
    assert faults("gamma", UNGRADED, sheet) == {"rows-differ": "mine.csv, row 4"}


def test_a_releases_own_sheet_may_have_longer_headers_than_are_on_record():
    sheet = xlsx([("imgName", "Device 1 Zeiss 2 Canon", "Shooting Center Code"), ("H0001", 2, 3)])
    files = figshare(PALM[:1]) | {"PALM/Training/Supplementary Information.xlsx": sheet}
    assert built("palm", files)["H0001"]["shooting_center"] == "midpoint"
