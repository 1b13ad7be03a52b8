"""Sheets with a row for each patient or eye, with a column for each eye, or without headers."""

import tomllib

import openpyxl
import pytest

import eyesets
import eyesets.builder as eb
from cases.clinic import build, column, png, shots, values
from helpers import csv, loaded, places, write_tree, xlsx

EYES = shots("P1_OD.jpg", "P1_OS.jpg", "P2_OD.jpg", "P2_OS.jpg", "P3_OS.jpg")
ROWS = [
    ("ID", "Age", "Left DR", "Right DR", "IOP (OS)", "IOP (OD)"),
    ("p-01", 61, 1, 0, 15, 14),
    ("P2", 70, 2, 3, 21.5, 22),
    ("P03", 55, 4, "", 17, 18),
]
GRADES = {"P1_OD": 0, "P1_OS": 1, "P2_OD": 3, "P2_OS": 2, "P3_OS": 4}
START = 'photographs = "{patient}_{eye}.jpg"\npatient = "patient"\n'
SHEET = '[[sheet]]\nfiles = "s.csv"\nmatch = { patient = "ID" }\n'
LABEL = '[labels.dr]\ncolumn = "{eye} DR"\n'
TOML = START + SHEET + LABEL


def stops(files, toml=TOML):
    return places(build(EYES | files, toml=toml, status=1))


def test_each_eye_gets_its_own_cells_and_the_patients_values():
    said = build(EYES | {"s.csv": csv(ROWS)}, toml=TOML)
    assert (said.err, column("dr_label")) == ("", GRADES)
    assert values("IOP") == [14, 15, 22, 21.5, 17]
    assert values("Age") == [61, 61, 70, 70, 55]
    assert values("eye") == ["R", "L", "R", "L", "L"]
    assert not {"Left DR", "Right DR", "IOP (OS)"} & loaded("custom")["P1_OD"].keys()


@pytest.mark.parametrize(
    ("left", "right", "template"),
    [
        ("OS", "OD", "{eye}"),
        ("dr_le", "dr_re", "DR {eye}"),
        ("Left eye: DR", "Right eye: DR", "{eye} DR"),
        ("DR (OI)", "DR (OD)", "DR ({eye})"),
        ("Lt DR", "Rt DR", "{eye} DR"),
        ("L R grade", "R R grade", "{eye} R grade"),
    ],
)
def test_any_usual_word_for_a_side_fits_a_header(left, right, template):
    rows = [("ID", left, right), *((row[0], *row[2:4]) for row in ROWS[1:])]
    build(EYES | {"s.csv": csv(rows)}, toml=TOML.replace("{eye} DR", template))
    assert column("dr_label") == GRADES


@pytest.mark.parametrize(
    "top",
    [
        [("", "", "Left", "", "Right", ""), ("ID", "Age", "DR", "IOP", "DR", "IOP")],
        [("ID", "Age", "OS", "", "OD", ""), ("", "", "DR", "IOP", "DR", "IOP")],
        [("", "", "L", "", "R", ""), ("", "Age", "DR", "IOP", "DR", "IOP"), ("ID",)],
    ],
)
def test_the_sides_may_stand_in_a_row_above_the_headers(top):
    rows = [(id, age, left, os, right, od) for id, age, left, right, os, od in ROWS[1:]]
    build(EYES | {"s.csv": csv([*top, *rows])}, toml=TOML)
    assert (column("dr_label"), values("IOP")) == (GRADES, [14, 15, 22, 21.5, 17])
    assert values("Age") == [61, 61, 70, 70, 55]


def test_the_sides_may_stand_below_the_headers():
    top = [("ID", "Age", "DR", "", "IOP", ""), ("", "", "OS", "OD", "OS", "OD")]
    build(EYES | {"s.csv": csv([*top, *ROWS[1:]])}, toml=TOML.replace("{eye} DR", "DR {eye}"))
    assert (column("dr_label"), values("IOP")) == (GRADES, [14, 15, 22, 21.5, 17])


BY_EYE = [("ID", "Side", "DR"), ("P1", "right", 0), ("P1", "L", 1), ("P2", "RE", 3)]
BY_EYE += [("P2", "Left eye", 2), ("P3", "OI", 4)]


def test_a_row_for_each_eye_and_a_mask_under_another_word_for_the_side():
    toml = TOML.replace('"ID" }', '"ID", eye = "Side" }').replace("{eye} DR", "DR")
    toml += '[masks.scar]\nfiles = "m/{eye}/{patient}.png"\n'
    build(EYES | {"s.csv": csv(BY_EYE), "m/right/P2.png": png((5, 5, 9, 9))}, toml=toml)
    assert column("dr_label") == GRADES
    assert [id for id, mask in column("scar_mask").items() if mask] == ["P2_OD"]
    both = csv([*BY_EYE[:-1], ("P3", "OU", 4)])
    assert stops({"s.csv": both}, toml) == {"unknown-eye": "clinic: s.csv, row 6"}


@pytest.mark.parametrize(("header", "code"), [("Side", "other-field"), ("Study eye", "bad-value")])
def test_a_row_about_one_eye_does_not_reach_the_other(header, code):
    sheet = csv([("ID", header, "DR"), BY_EYE[1], BY_EYE[3], BY_EYE[5]])
    toml = TOML.replace("{eye} DR", "DR") + "classes = [0, 3, 4]"
    said = build(EYES | {"s.csv": sheet}, toml=toml, status=1)
    assert [(problem.code, problem.ids) for problem in said.problems] == [
        (code, ("P1_OS", "P2_OS"))
    ]
    assert f'eye = "{header}"' in said.err


def test_a_worksheet_that_is_named_after_an_eye_serves_only_that_eye():
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, place in (("Left eye", 2), ("OD", 3)):
        sheet = book.create_sheet(name)
        for row in [("ID", "", "DR", "DR"), *ROWS[1 : 6 - place]]:
            sheet.append((row[0], row[place]))
    write_tree("clinic", EYES)
    book.save("clinic/s.xlsx")
    build({}, toml=TOML.replace("s.csv", "s.xlsx").replace("{eye} DR", "DR"))
    assert column("dr_label") == GRADES


def test_a_row_of_one_visit_does_not_reach_another():
    files = shots("P1_20240105_OD.jpg", "P1_20250105_OD.jpg")
    rows = [("ID", "Visit", "OD DR"), ("P1", "2024-01-05 00:00:00", 1)]
    toml = TOML.replace("_{eye}", "_{visit}_{eye}")
    said = build(files | {"s.csv": csv(rows)}, toml='ids = "file names"\n' + toml, status=1)
    assert places(said) == {"other-field": "clinic: s.csv, row 2"}
    toml = 'ids = "file names"\n' + toml.replace('"ID" }', '"ID", visit = "Visit" }')
    build({"s.csv": csv([*rows, ("P1", "2025-01-05", 0)])}, toml=toml)
    assert values("dr_label") == [1, 0]


def test_a_sheet_for_each_eye_whose_numbering_runs_on():
    top = [("", "DR"), ("ID",)]
    files = {"od.xlsx": xlsx([*top, ("#001", 0), ("#002", 3), (3,)])}
    files |= {"os.xlsx": xlsx([*top, ("#001", 1), ("#002", 2), ("#003", 4)])}
    toml = TOML.replace("s.csv", "{eye}.xlsx").replace("{eye} DR", "DR")
    said = build(EYES | files, toml=toml.replace('"{patient}', '"P{patient}'))
    assert (said.err, column("dr_label")) == ("", GRADES)


PAIRS = [
    ("Left image", "Right image", "Left DR", "Right DR"),
    ("b.jpg", "a", 1, 0),
    ("c", "", 1, 2),
]
BY_PAIR = SHEET.replace('patient = "ID"', 'id = "{eye} image"') + LABEL


def test_a_row_that_names_both_photographs_tells_their_eyes():
    files = shots("a.jpg", "b.jpg", "c.jpg") | {"s.csv": csv(PAIRS)}
    build(files, toml='photographs = "*.jpg"\n' + BY_PAIR)
    assert (values("eye"), values("dr_label")) == (["R", "L", "L"], [0, 1, 1])


def test_a_photograph_in_the_other_eyes_column_is_faulty():
    rows = [PAIRS[0], ("P1_OS", "P1_OD", 1, 0), ("P2_OD", "P2_OS", 2, 3), ("P3_OS", "", 4, "")]
    assert stops({"s.csv": csv(rows)}, START + BY_PAIR) == {"both-sides": "clinic: s.csv, row 3"}


def test_an_export_list_links_photographs_to_a_second_sheet_without_a_leak():
    export = [
        ("File", "MRN", "Laterality"),
        ("a", 4471902, "OS"),
        ("b", 4471902, "OD"),
        ("c", 88123, "L"),
    ]
    grades = [("Hospital no", "Left DR", "Right DR"), ("04471902", 1, 0), (88123, 2, 3)]
    toml = 'photographs = "*.jpg"\npatient = "MRN"\n[[sheet]]\nfiles = "export.csv"\n'
    toml += SHEET.replace('patient = "ID"', 'MRN = "Hospital no"') + LABEL
    files = shots("a.jpg", "b.jpg", "c.jpg") | {"export.csv": csv(export), "s.csv": csv(grades)}
    build(files, toml=toml)
    assert values("dr_label") == [1, 0, 2]
    assert "4471902" not in repr(loaded("custom"))
    said = build({"s.csv": csv(grades[:2])})
    assert values("dr_label") == [1, 0, None]
    assert "no row for 1 photograph" in said.err
    no_side = {"export.csv": csv([*export[:3], ("c", 88123, "")]), "s.csv": csv(grades)}
    assert places(build(no_side, status=1)) == {"no-field": "clinic: c.jpg"}


def test_a_field_that_is_matched_with_a_record_number_is_one():
    sheet = csv([("MRN", *ROWS[0][1:]), *ROWS[1:]])
    build(EYES | {"s.csv": sheet}, toml=TOML.replace('"ID"', '"MRN"'))
    rows = loaded("custom").values()
    assert not {"P1", "P2", "P3"} & {v for row in rows for v in row.values() if isinstance(v, str)}


def test_an_excluded_patient_needs_no_photograph():
    files = {"s.csv": csv([*ROWS, ("P9", 40, 0, 0, 1, 1)])}
    assert stops(files) == {"no-photograph": "clinic"}
    build({}, toml='exclude = { patient = ["P9"], eye = ["right"] }\n' + TOML)
    assert column("dr_label") == {"P1_OS": 1, "P2_OS": 2, "P3_OS": 4}


ONE_EYE = csv([row[:3] for row in ROWS])
FAULTS = {
    "no row": ({"s.csv": csv(ROWS[:3])}, TOML, {"no-row": "clinic"}),
    "rows differ": (
        {"s.csv": csv([*ROWS, ("p2", 70, 2, 4, 21.5, 22)])},
        TOML,
        {"rows-differ": "clinic: s.csv, row 3"},
    ),
    "no column for one eye": ({"s.csv": ONE_EYE}, TOML, {"no-column": "clinic: s.csv"}),
    "one eye's column for both": (
        {"s.csv": ONE_EYE},
        TOML.replace("{eye} DR", "Left DR"),
        {"one-eye": "clinic: dataset.toml"},
    ),
    "one eye's column where no eye is known": (
        {"s.csv": csv(ROWS)},
        TOML.replace("{eye} DR", "Right DR").replace("{eye}", "*"),
        {"one-eye": "clinic: dataset.toml"},
    ),
    "a header below one eye's name": (
        {
            "s.csv": csv(
                [
                    ("", "", "Left", "Right"),
                    ("ID", "Age", "DR", "Grade"),
                    *(row[:4] for row in ROWS[1:]),
                ]
            )
        },
        TOML.replace("{eye} DR", "DR"),
        {"no-column": "clinic: dataset.toml"},
    ),
    "a side that is glued to its header": (
        {"s.csv": csv([("ID", "Age", "DROS", "DROD"), *(row[:4] for row in ROWS[1:])])},
        TOML.replace("{eye} DR", "DROS"),
        {"one-eye": "clinic: dataset.toml"},
    ),
    "one eye's column under exclude": (
        {"s.csv": csv(ROWS)},
        'exclude = { "Right DR" = [3] }\n' + TOML,
        {"one-eye": "clinic: dataset.toml"},
    ),
    "no match": (
        {"s.csv": csv(ROWS)},
        TOML.replace('match = { patient = "ID" }', ""),
        {"no-photograph": "clinic", "no-row": "clinic"},
    ),
    "no such field": (
        {"s.csv": csv(ROWS)},
        TOML.replace("{ patient", "{ person"),
        {"no-column": "clinic: dataset.toml"},
    ),
    "unknown side": (
        {"s.csv": csv(ROWS)} | shots("P3_X.jpg"),
        TOML,
        {"unknown-eye": "clinic: P3_X.jpg"},
    ),
    "too many headers": (
        {"s.csv": b"P1,0\nP2,1\nP3,1"},
        START + SHEET + 'headers = ["ID", "a", "b"]',
        {"wrong-headers": "clinic: s.csv"},
    ),
    "short line": (
        {"s.csv": b"P1 0 1\nP2 1\nP3 1 1"},
        START + SHEET + 'headers = ["ID", "a", "b"]',
        {"short-row": "clinic: s.csv, row 2"},
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named(fault):
    files, toml, expected = FAULTS[fault]
    assert stops(files, toml) == expected


@pytest.mark.parametrize(
    "text", ["my eye.jpg 2\n20170413102628830  0", "my eye,2\n20170413102628830,0"]
)
def test_a_list_without_headers_loses_no_row(text):
    toml = 'photographs = "*.jpg"\n[sheet]\nfiles = "s.txt"\nheaders = ["image", "label"]'
    build(shots("my eye.jpg", "20170413102628830.jpg") | {"s.txt": text}, toml=toml)
    assert column("label") == {"20170413102628830": 0, "my eye": 2}


class ByPatient(eb.FundusBuilder):
    NAME = "by-patient"
    LICENCE = eb.Licence(hub_id="cc0-1.0", name="CC0")
    COLUMNS = eb.Schema(
        eb.Column("dr_grade", "class", "Retinopathy", eb.Role.LABEL, classes=tuple("01234")),
        eb.Column("eye", "string", "The side"),
        eb.Column("scar", "int32", "Whether the list has a scar"),
    )

    def cases(self, files):
        for photo in files.find("{patient}_{eye}.jpg"):
            row = files.row(photo, "s.xlsx", match={"patient": "ID"}, worksheet="Sheet1")
            found = files.row(photo, "found.txt", "image", headers=("image", "items"))
            values = {"dr_grade": row["{eye} DR"], "eye": photo.eye}
            values["scar"] = found["items"].contains("scar")
            yield eb.CaseFiles(id=photo.stem, split="test", photograph=photo, values=values)


def test_a_builder_reads_the_same_shapes():
    stale = [ROWS[0], ("P1", 0, 4, 4, 0, 0)]
    found = "\n".join(f"{id} {'none' if grade else 'scar'}" for id, grade in GRADES.items())
    files = EYES | {"s.xlsx": xlsx(stale, ROWS), "found.txt": found.encode()}
    rows = loaded(eyesets.build(ByPatient, write_tree("s", files)))
    assert {id: row["dr_grade"] for id, row in rows.items()} == GRADES
    assert [(row["eye"], row["scar"]) for row in rows.values()][:2] == [("R", 1), ("L", 0)]


def test_a_builder_cannot_give_one_eyes_column_to_the_other():
    class Careless(ByPatient):
        def cases(self, files):
            for photo in files.find("{patient}_{eye}.jpg"):
                files.row(photo, "s.csv", match={"patient": "ID"})["Left DR"]
            yield from ()

    with pytest.raises(ValueError, match=r"Read '\{eye\} DR'"):
        eyesets.build(Careless, write_tree("s", EYES | {"s.csv": csv(ROWS)}))


def test_the_draft_keeps_a_patients_visits_together():
    cases = [(f"702{n}", visit, eye) for n in range(4) for visit in "12" for eye in ("OD", "OS")]
    rows = [("ID", "Visit", "Eye", "Grade"), *((*case, n % 3) for n, case in enumerate(cases))]
    build(shots(*(f"{'_'.join(case)}.jpg" for case in cases)) | {"s.csv": csv(rows)}, status=1)
    eyesets.describe("clinic")
    build({})
    assert len(set(values("patient_id"))) == 4
    assert values("grade_label") == [n % 3 for n in range(16)]


DRAFTS = {
    "{patient}_{eye}.jpg": EYES | {"s.csv": csv(ROWS)},
    "{patient}/{eye}.jpg": {k.replace("_", "/"): v for k, v in EYES.items()} | {"s.csv": csv(ROWS)},
    "{patient}_{eye}_*.jpg": {k.replace(".", "_1."): v for k, v in EYES.items()}
    | {"labels.csv": csv(BY_EYE)},
}


@pytest.mark.parametrize("pattern", DRAFTS)
def test_a_plain_folder_stops_and_its_draft_gives_each_eye_its_grade(pattern):
    files = DRAFTS[pattern]
    files = files | {
        name: files[name].replace(b"DR", b"DR grade") for name in files if ".csv" in name
    }
    assert "unmatched-sheet" in places(build(files, status=1))
    text = eyesets.describe("clinic").read_text(encoding="utf-8")
    assert "CONFIRM: A row seems to be" in text
    assert tomllib.loads(text)["photographs"] == pattern
    build({})
    assert values("dr_grade_label") == list(GRADES.values())


@pytest.mark.parametrize(
    ("sheet", "label"), [(csv(PAIRS), "dr_label"), (b"a.jpg 0\nb.jpg 1\nc.jpg 1", "column_2_label")]
)
def test_the_draft_reads_pairs_and_lists(sheet, label):
    files = shots("a.jpg", "b.jpg", "c.jpg") | {"s.txt": sheet}
    assert "unmatched-sheet" in places(build(files, status=1))
    eyesets.describe("clinic")
    build({})
    assert values(label) == [0, 1, 1]
