"""A build follows each key of `dataset.toml`, and names the mistakes in that file."""

import hashlib
import json
import tomllib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import eyesets
from cases.clinic import CUP, DISC, LESION, SIZE, areas, build, column, numbered, png, shots, values
from cases.hospital import workbook
from cases.pictures import rectangle
from helpers import cli, encode, loaded, places, under, write, zipped

DISC_AREA, CUP_AREA = 400, 80


def manifest():
    return json.loads(Path("custom/manifest.json").read_text(encoding="utf-8"))


def test_a_mask_is_matched_to_the_photograph_with_the_same_pattern_fields():
    files = shots(
        "Training/images/1_a.TIF", "external/images/1_b.tif", "old/Training/images/2_a.tif"
    )
    files |= {"gt/train/1_manual.png": png(DISC), "gt/test/1_manual.png": png(CUP)}
    files |= {"gt/test/1_second.png": png(LESION), "fov.png": png((2, 2, 59, 46))}
    files |= {"labels.csv": "file_name,label\n1_a,1", "disc_masks/1_a.png": png(DISC)}
    toml = """
        photographs = "{split}/images/{id}_*.tif"
        splits.names = { external = "test" }
        masks.vessel.files = "gt/{split}/{id}_manual.png"
        masks.second = { files = "gt/{split}/{id}_second.png", observer_of = "vessel" }
        masks.fov = { files = "fov.png", region = true }
    """
    said = build(files, toml=toml)
    assert areas("vessel_mask") == {"train_1": DISC_AREA, "test_1": CUP_AREA}
    assert (values("has_second_mask"), said.err) == ([None, True], "")
    assert not {"label", "disc_mask", "fovea_x"} & loaded("custom")["test_1"].keys()
    assert all(name in said.out for name in ("2_a.tif", "labels.csv", "disc_masks"))
    assert manifest()["description"]["masks"] == tomllib.loads(toml)["masks"] | {
        name: table | {"files": [table["files"]]}
        for name, table in tomllib.loads(toml)["masks"].items()
    }
    write("entry/vessel/1.png", png(CUP))
    metrics = eyesets.score("custom", "entry", split="test").metrics
    assert metrics["vessel_dice"].value == 1
    assert not [name for name in metrics if name.startswith(("fov", "second"))]


def test_fields_become_columns_and_may_be_the_patient_or_a_label():
    files = shots("Image_01L_h.png", "Image_01R_dr.png", "Image_12L_h.png")
    toml = """
        photographs = "Image_{child:2}{Eye}_{kind}.png"
        patient = "child"
        masks.vessel.files = "{id}_1st.png"
        labels.diagnosis = { column = "kind", classes = ["h", "dr"], names = ["healthy", "DR"] }
    """
    said = build(files | {"Image_12L_h_1st.png": png(DISC)}, toml=toml)
    assert column("patient_id") == {"Image_01L_h": "01", "Image_01R_dr": "01", "Image_12L_h": "12"}
    assert (values("eye"), values("diagnosis_label"), said.err) == (list("LRL"), [0, 1, 0], "")
    assert values("has_vessel_mask") == [None, None, True]
    assert eyesets.load("custom")["test"].features["diagnosis_label"].names == ["healthy", "DR"]


def test_a_repeated_field_has_one_value_and_folders_tell_equal_stems_apart():
    files = shots(
        "P1/P1_scan/OD.jpg", "P1/P1_scan/OS.jpg", "P2/P2_scan/OD.jpg", "P2/P3_scan/OS.jpg"
    )
    files |= {"P1/g.csv": "eye,grade\nOS,1\nOD,2", "P2/g.csv": "Eye,Grade\nOD,0"}
    toml = 'photographs = "{p}/{p}_scan/*.jpg"\nsheet.files = "{p}/g.csv"\n[labels.grade]'
    build(files, "--patient", "p", toml=toml)
    assert column("grade_label") == {"P1_OD": 2, "P1_OS": 1, "P2_OD": 0}


def test_sheets_by_split_and_by_subject_with_several_labels_and_a_point():
    files = shots("a. Training Set/001.jpg", "a. Training Set/002.jpg", "b. Testing Set/001.jpg")
    files |= {
        "grades Training.csv": "Image name,DR grade ,GON\n001,Severe,GON+\n002,9,GON-",
        "grades Testing.csv": "Image name,dr grade,GON\n001,no  dr,?",
        "discs Training.csv": "Image name;OD X;OD Y\n002;1,500;20,25\n001;;",
    }
    toml = """
        photographs = "{split}/{id}.jpg"
        sheet = { files = "* {split}.csv", photograph = "image name" }
        points.disc.columns = ["OD X", "OD Y"]
        labels.gon = { classes = ["GON-", "GON+"], unknown = "?" }
        [labels.dr]
        column = "DR grade"
        classes = ["No DR", "Severe", "Proliferative"]
        ordered = true
        unknown = [9]
    """
    assert build(files, toml=toml).err == ""
    assert column("dr_label") == {"train_001": 1, "train_002": None, "test_001": 0}
    assert (values("gon_label"), values("disc_x")) == ([1, 0, None], [None, 1.5, None])
    ordered = {c["name"]: c["ordered"] for c in manifest()["about"]["columns"] if c["classes"]}
    assert ordered == {"gon_label": None, "dr_label": True}
    assert eyesets.verify("custom").ok


def test_a_split_without_a_sheet_has_unknown_values():
    files = shots("train/1.jpg", "test/2.jpg") | {"train.csv": "file_name,label\n1,1"}
    said = build(files, toml='photographs = "{split}/{id}.jpg"\nsheet.files = "{split}.csv"')
    assert (values("label"), "values are unknown: 2." in said.err) == ([1, None], True)


def test_a_sheets_name_or_a_column_gives_the_split():
    files = numbered(2) | {"train.csv": "photo\n0002.jpg", "holdout.csv": "photo\n0001.jpg"}
    build(files, toml='sheet.files = "{split}.csv"\nsplits.names.holdout = "val"')
    assert column("split") == {"0002": "train", "0001": "validation"}
    sheet = workbook(
        Old=[["photo", "Set"], [1, "A"], [2, "A"]], New=[["photo", "Set"], [1, "A"], [2, "B"]]
    )
    toml = """
        sheet = { files = "x.xlsx", worksheet = "new" }
        splits = { column = "Set", names = { A = "train", B = "test" } }
    """
    build({"x.xlsx": sheet}, toml=toml)
    assert column("split") == {"0001": "train", "0002": "test"}


def test_the_keys_values_threshold_and_missing_decide_how_masks_are_read():
    classes = Image.fromarray(rectangle(SIZE, DISC, 1) + rectangle(SIZE, CUP, 1))
    classes.putpalette([0, 0, 0, 200, 200, 200, 90, 90, 90])
    votes = np.maximum(rectangle(SIZE, DISC, 190), rectangle(SIZE, CUP, 191))
    files = {"maps/0001.png": encode(classes, "PNG"), "votes/0001.png": encode(votes, "PNG")}
    toml = """
        masks.disc = { files = "maps/{id}.png", values = [1, 2] }
        masks.cup = { files = "maps/{id}.png", values = [2] }
        masks.agreed = { files = "votes/{id}.png", threshold = 191, missing = "negative" }
    """
    assert build(numbered(2) | files, toml=toml).err == ""
    found = [areas(f"{name}_mask")["0001"] for name in ("disc", "cup", "agreed")]
    assert found == [DISC_AREA, CUP_AREA, CUP_AREA]
    assert (values("has_agreed_mask"), values("has_cup_mask")) == ([True, False], [True, None])
    said = build({}, toml=toml.replace("[2]", "[90]"), status=1)
    assert places(said) == {"no-value": "clinic: maps/0001.png"}
    assert "They hold 0, 1, 2." in said.problems[0].cause


def test_excluded_cases_are_counted_and_need_no_files():
    sheet = "file_name,Quality\n1,good\n2,<b>\n3,\n4,good\n9,<B>\n0008.jpg,good"
    files = numbered(4) | {"labels.csv": sheet, "images/0002.jpg": b"damaged"}
    said = build(files, toml='exclude = { quality = ["<b>", ""], id = ["0004", "0008"] }')
    assert (list(loaded("custom")), said.err) == (["0001"], "")
    assert manifest()["excluded"] == {"quality has a listed value": 2, "id has a listed value": 1}
    assert "1 where quality is '<b>'; 1 where quality is ''; 1 where id is '0004'." in said.out
    card = Path("custom/README.md").read_text(encoding="utf-8")
    assert ("leaves out 3 cases" in card, "<b>" in card) == (True, False)


def clinic_of(patients):
    rows = "".join(f"{n}_{eye},P{n},{n % 2}\n" for n in patients for eye in "LR")
    files = shots(*(f"{n}_{eye}.jpg" for n in patients for eye in "LR"))
    return files | {"labels.csv": f"file_name,MRN,label\n{rows}"}


def test_a_patients_split_follows_from_their_id_and_the_seed_alone():
    toml = 'patient = "MRN"\n[splits]\nshares = { test = 0.25, train = 0.75 }\nseed = 3'
    build(clinic_of(range(0, 100, 5)), toml=toml)
    before = column("split")
    said = build(clinic_of(range(100)))
    after = column("split")
    assert before.items() <= after.items()
    first_bytes = {n: hashlib.sha256(f"3:P{n}".encode()).digest()[0] for n in range(100)}
    assert after == {
        f"{n}_{eye}": "train" if first_bytes[n] < 192 else "test"
        for n in range(100)
        for eye in "LR"
    }
    counts = Counter(split for id, split in after.items() if int(id[:-2]) % 2)
    assert f"label 1 {counts['train']} - {counts['test']}" in " ".join(said.out.split())
    assert "Warning" not in said.err


def test_photographs_of_unknown_patients_are_pointed_out():
    sheet = "file_name,Patient\n1,0040\n2,40\n3,unknown\n4,unknown"
    said = build(numbered(4) | {"labels.csv": sheet}, "--patient", "Patient")
    assert values("patient_id") == ["0040", "0040", None, None]
    assert "no patient for 0003, 0004" in said.err


def test_a_column_named_like_a_pattern_field_tells_equal_file_names_apart():
    files = shots("P1/OD.jpg", "P1/OS.jpg", "P2/OD.jpg")
    files["a.csv"] = "Site,Eye,label\nP2,OD,0\nP1,OS,1\nP1,OD,2\nP2,OS,0"
    toml = 'photographs = "{site}/*.jpg"\nsheet.files = "a.csv"\npatient = "id"\ndrop = "site"'
    said = build(files, "--partial", toml=toml)
    assert column("label") == {"P1_OD": 2, "P1_OS": 1, "P2_OD": 0}
    assert values("patient_id") == ["P1_OD", "P1_OS", "P2_OD"]
    assert "1 row without" in said.err


@pytest.mark.parametrize("grey", [1, 100])
def test_a_threshold_does_not_blank_a_mask_in_a_darker_grey(grey):
    files = numbered(2) | {"a_masks/0001.png": png(DISC), "a_masks/0002.png": png(DISC, grey)}
    said = build(files, toml="masks.a.threshold = 128", status=1)
    assert places(said) == {"below-threshold": "clinic: a_masks/0002.png"}
    votes = encode(np.maximum(rectangle(SIZE, DISC, 100), rectangle(SIZE, CUP, 200)), "PNG")
    build({"a_masks/0001.png": votes}, status=int(grey == 1))


def test_a_threshold_does_not_blank_a_coloured_mask():
    red = np.dstack([rectangle(SIZE, DISC), *[rectangle(SIZE, DISC, 0)] * 2])
    files = numbered(2) | {"a_masks/0001.png": png(DISC), "a_masks/0002.png": encode(red, "PNG")}
    said = build(files, toml="masks.a.threshold = 128", status=1)
    assert places(said) == {"below-threshold": "clinic: a_masks/0002.png"}
    assert "76" in said.problems[0].cause
    build({}, toml="masks.a.threshold = 76")
    assert areas("a_mask") == {"0001": DISC_AREA, "0002": DISC_AREA}


def test_a_random_split_without_patient_ids_gives_a_warning():
    shares = "splits.shares = { train = 0.5, test = 0.5 }"
    assert "No patient is named" in build(numbered(8), toml=shares).err
    assert "Warning" not in build({}, toml=f'patient = "id"\n{shares}').err


def test_a_description_may_lie_elsewhere_or_in_an_archive():
    toml = b'\xef\xbb\xbfphotographs = "{site}/{id}.jpg"'
    write("a.zip", zipped(under("wrapper", shots("x/1.jpg") | {"dataset.toml": toml})))
    cli("build", "custom", "a.zip")
    assert column("site") == {"1": "x"}
    other = write("other.toml", b'photographs = "wrapper/{place}/{id}.jpg"')
    eyesets.build("custom", "a.zip", description=other)
    assert column("place") == {"1": "x"}


SHEET = {"labels.csv": "file_name,Grade,Name\n1,Mild,x\n2,Sever,y"}
# Each value has the code, and the keys, values or paths that the message has to quote.
MISTAKES = {
    'photograph = "a"': ("unknown-key", "`photograph`", "'photographs'"),
    "[labels.dr]\nclases = []": ("unknown-key", "`labels.dr.clases`", "'classes'"),
    '[sheet]\npatient = "a"': ("unknown-key", "`patient`", "top of the file"),
    "[mask.a]": ("unknown-key", "'masks'"),
    '[labels]\ncolumn = "a"': ("bad-setting", "[labels.NAME]"),
    'strip_metadata = "yes"': ("bad-setting", "`strip_metadata`", "'yes'", "boolean"),
    'masks.a.missing = "negativ"': ("bad-setting", "'unknown' or 'negative'"),
    "masks.a.values = [65536]": ("bad-setting", "`masks.a.values`", "'65536'"),
    "masks.a = { values = 1, threshold = 1 }": ("contradiction", "`values`", "`threshold`"),
    'masks.a = { files = "m/{id}.png", observer_of = "b" }': ("bad-setting", "observer_of", "'b'"),
    'masks.a.files = "m/{id}.tif"': ("no-match", ": m/0001.png"),
    'photographs = "{id}.jpg"': ("no-match", ": images/0001.jpg"),
    'photographs = "**/{id}.jpg"': ("bad-setting", "has **"),
    'photographs = "images/{id.jpg"': ("bad-setting", "brace"),
    'photographs = "images/{id:3}*.jpg"': ("same-id", "same {id}"),
    'photographs = "{split}/{id}.jpg"': ("bad-value", "'images'", "train, validation, test"),
    'photographs = "images/{id}.jpg"\npatient = "Name"': ("no-column", "`sheet.files`"),
    'photographs = "{mm²}/{id}.jpg"': ("bad-setting", "{mm²}"),
    'ignore = "{a}{b}{c}{d}{e}{f}/{a}{b}{c}{d}{e}{f}"': ("bad-setting", "too many fields"),
    "photographs = images": ("bad-toml",),
    'drop = ["Nmae"]': ("no-column", "nearest is 'Name'"),
    'drop = "Grade"\n[labels.grade]': ("contradiction", "`drop`"),
    'labels.a.column = "Grad"': ("no-column", "`labels.a.column`", "'Grad'"),
    'labels.grade.classes = ["Mild", "Severe"]': ("bad-value", "(0002)", "'Grade'", "'Sever'"),
    'labels.grade = { classes = [1], unknown = "1.0" }': ("contradiction", "'1'"),
    'labels.grade = { classes = [1, 2], names = "a" }': ("contradiction", "`labels.grade.names`"),
    'points.a.columns = ["x"]': ("bad-setting", "`points.a.columns`"),
    'sheet.encoding = "klingon"': ("bad-setting", "'klingon'"),
    "splits.shares = { train = 0.6, test = 0.2 }": ("contradiction", "0.8"),
    "splits.shares = { train = 0.8, tset = 0.2 }": ("bad-setting", "'test'"),
    'splits = { column = "a", shares = { test = 1 } }': ("contradiction", "`column`"),
    'exclude.Name = ["x", "y"]': ("all-excluded",),
}
OUTSIDE_THE_DESCRIPTION = {
    'photographs = "images/{id:3}*.jpg"': "clinic: images/0001.jpg, clinic: images/0002.jpg",
    'photographs = "{split}/{id}.jpg"': "clinic: images/0001.jpg",
    'labels.grade.classes = ["Mild", "Severe"]': "clinic: labels.csv, row 3",
}


@pytest.mark.parametrize("toml", MISTAKES)
def test_a_mistake_is_named(toml):
    masks = {"m/0001.png": png(DISC)} if "m/" in toml else {}
    (code, *quoted), said = MISTAKES[toml], build(numbered(2) | SHEET | masks, toml=toml, status=1)
    assert places(said)[code] == OUTSIDE_THE_DESCRIPTION.get(toml, "clinic: dataset.toml")
    assert all(text in said.err for text in quoted)
    assert not Path("custom").exists()


def test_a_mistyped_column_of_file_names_gets_a_suggestion():
    said = build(numbered(2) | SHEET, toml='sheet.photograph = "filenam"', status=1)
    assert "The nearest is 'file_name'." in said.err
    assert not Path("custom").exists()


@pytest.mark.parametrize(
    ("toml", "code", "place"),
    [
        ('masks.a.files = "{id}.png"', "ambiguous-mask", "clinic: 1.png"),
        ('sheet.files = "a.csv"', "ambiguous-row", "clinic: a.csv, row 2"),
    ],
)
def test_one_mask_or_row_is_not_given_to_the_same_id_in_two_splits(toml, code, place):
    files = shots("train/1.jpg", "test/1.jpg") | {"1.png": png(DISC), "a.csv": "file_name,a\n1,0"}
    said = build(files, toml=f'photographs = "{{split}}/{{id}}.jpg"\n{toml}', status=1)
    assert places(said) == {code: place}


def test_a_label_map_on_another_scale_than_the_others_stops_the_build():
    maps = {"m/0001.png": png(DISC, inside=1), "m/0002.png": png(DISC, inside=255)}
    toml = 'photographs = "images/{id}.jpg"\n[masks.disc]\nfiles = "m/{id}.png"\nvalues = '
    said = build(numbered(2) | maps, toml=toml + "[1]", status=1)
    assert places(said) == {"other-scale": "clinic: m/0002.png"}
    build({}, toml=toml + "[1, 255]")
    assert areas("disc_mask") == {"0001": 400, "0002": 400}
