"""The seven graded datasets give the right value, or stop, at each trap that their cards name."""

import hashlib
import json
from pathlib import Path

import pytest

import eyesets
import eyesets.builder as eb
from cases.odir import LABELS
from cases.pictures import photograph
from cases.rfmid import CODES
from eyesets.catalogue.chase.builder import Chase
from eyesets.catalogue.ddr.builder import Ddr
from helpers import built, cli, csv, faults, loaded, places, read, under, without, write_tree, xlsx


def drawn(folder, *names):
    return {f"{folder}/{name}": photograph(folder + name, (24, 24)) for name in names}


def values(name, files, *columns):
    rows = read(name, write_tree("source", files))
    return {id: tuple(row[column] for column in columns) for id, row in rows.items()}


def stop(name, files):
    """Return the problems of a build that is not partial, by code."""
    result = cli("build", name, write_tree("whole", files), status=1)
    return {problem.code: problem for problem in result.problems}


APTOS = {
    **drawn("train_images", "0709652336e2.png", "232549883508.png"),
    **drawn("test_images", "0005cfc8afb6.png"),
    "train.csv": b"id_code,diagnosis\n232549883508,4\n0709652336e2,2\n",
    "test.csv": b"id_code\n0005cfc8afb6\n",
    "sample_submission.csv": b"id_code,diagnosis\n0005cfc8afb6,0\n",
}
APTOS_COPY = {
    **drawn("train_images/train_images", "aa.png"),
    **drawn("val_images/val_images", "bb.png"),
    **drawn("test_images/test_images", "cc.png"),
    "train_1.csv": b"id_code,diagnosis\naa,1\n",
    "valid.csv": b"id_code,diagnosis\nbb,2\n",
    "test.csv": b"id_code,diagnosis\ncc,3\n",
}


def test_aptos_keeps_ids_as_text_and_has_no_test_grades():
    assert values("aptos", APTOS, "split", "dr_grade") == {
        "0709652336e2": ("train", 2),
        "232549883508": ("train", 4),
        "0005cfc8afb6": ("test", None),
    }


def test_a_sheet_whose_grades_are_all_empty_stops_the_build():
    files = APTOS | {"train.csv": b"id_code,diagnosis\n232549883508,\n0709652336e2,\n"}
    assert stop("aptos", files)["empty-column"].place == "whole: train.csv"


def test_a_copy_with_other_splits_is_built_as_what_it_is_and_says_so():
    told = "This is the copy mariaherrerot/aptos2019 on Kaggle. Its uploader divided"
    assert told in stop("aptos", APTOS_COPY)["counts-differ"].remedy
    assert told in cli("build", "aptos", "whole", "--dry-run", "--partial").out
    said = cli("build", "aptos", "whole", "--partial", "--out", "out")
    assert (said.err, f"Another copy. {told}" in said.out) == ("", True)
    rows = {id: (row["split"], row["dr_grade"]) for id, row in loaded("out").items()}
    assert rows == {"aa": ("train", 1), "bb": ("validation", 2), "cc": ("test", 3)}
    for folder in (Path("out"), eyesets.resize("out", size=16, out="small")):
        assert "**Another copy.** This is the copy" in (folder / "README.md").read_text("utf-8")


@pytest.mark.parametrize(
    "files",
    [
        APTOS | {"test.csv": APTOS["sample_submission.csv"]},
        without(APTOS_COPY, "train", "val"),
        APTOS | under("other", APTOS_COPY),
    ],
    ids=["a submission", "a part of the copy", "both copies"],
)
def test_aptos_never_takes_grades_for_the_competitions_test_set(files):
    assert "test_images" in faults("aptos", files)["refused"]


def test_aptos_is_built_from_the_owners_files_beside_a_copy_and_other_data(caplog):
    copy = {
        "val_images/val_images/0709652336e2.png": APTOS["train_images/0709652336e2.png"],
        "test_images/test_images/232549883508.png": APTOS["train_images/232549883508.png"],
        "valid.csv": b"id_code,diagnosis\n0709652336e2,2\n",
        "test.csv": b"id_code,diagnosis\n232549883508,4\n",
    }
    files = APTOS | under("copy", copy) | {"titanic/train.csv": b"PassengerId,Survived\n1,0\n"}
    assert values("aptos", files, "split", "dr_grade") == {
        "0709652336e2": ("train", 2),
        "232549883508": ("train", 4),
        "0005cfc8afb6": ("test", None),
    }
    assert "belong to no case" not in caplog.text


@pytest.mark.parametrize("name", ["train (1).csv", "train.xlsx"])
def test_a_sheet_under_a_similar_name_is_pointed_out(name):
    files = without(APTOS, "train.csv") | {name: APTOS["train.csv"]}
    assert f"{name} is that sheet, save it as train.csv." in stop("aptos", files)["no-sheet"].remedy


def test_ids_that_a_spreadsheet_has_rounded_are_diagnosed():
    files = APTOS | {"train.csv": b"id_code,diagnosis\n2.3255E+11,4\n0709652336e2,2\n"}
    assert "A spreadsheet seems" in stop("aptos", files)["no-photograph"].remedy


EYEPACS = {
    **drawn("train", "10_left.jpeg", "10_right.jpeg"),
    **drawn("sample", "10_left.jpeg"),
    **drawn("test", "1_left.jpeg", "2_right.jpeg"),
    "trainLabels.csv": b"image,level\n10_left,0\n10_right,3\n",
    "sampleSubmission.csv": b"image,level\n1_left,0\n2_right,0\n",
    "retinopathy_solution.csv": b"image,level,Usage\n1_left,2,Private\n2_right,4,Public\n",
}


@pytest.mark.parametrize("sheet", ["retinopathy_solution.csv", "testLabels.csv"])
def test_eyepacs_grades_each_eye_and_takes_the_splits_from_the_solution(sheet):
    files = without(EYEPACS, "solution") | {sheet: EYEPACS["retinopathy_solution.csv"]}
    assert values("eyepacs", files, "split", "dr_grade", "patient_id", "eye") == {
        "10_left": ("train", 0, "10", "L"),
        "10_right": ("train", 3, "10", "R"),
        "2_right": ("validation", 4, "2", "R"),
        "1_left": ("test", 2, "1", "L"),
    }


def test_eyepacs_says_where_to_get_its_test_grades():
    files = without(EYEPACS, "solution")
    assert "/90528/2877/retinopathy_solution.csv" in stop("eyepacs", files)["no-sheet"].remedy
    rows = built("eyepacs", files)
    assert [(rows[id]["split"], rows[id]["dr_grade"]) for id in ("1_left", "2_right")] == [
        ("test", None),
        ("test", None),
    ]


@pytest.mark.parametrize(
    ("sheet", "code"),
    [
        (EYEPACS["sampleSubmission.csv"], "no-column"),
        (b"image,level,Usage\n1_left,2,Private\n2_right,4,\n", "bad-split"),
        (b"image,level,Usage\n1_left,2,Private\n2_right,4,Ignored\n", "bad-value"),
    ],
)
def test_eyepacs_stops_at_a_solution_that_does_not_give_the_splits(sheet, code):
    files = EYEPACS | {"retinopathy_solution.csv": sheet}
    assert "retinopathy_solution.csv" in faults("eyepacs", files)[code]


@pytest.mark.parametrize(
    ("folders", "layout"),
    [
        (["train", "resized_train", "resized_train_cropped"], "the published files"),
        (["resized_train", "resized_train_cropped"], "the resized copy on Kaggle"),
        (["resized_train_cropped"], "the resized and cropped copy on Kaggle"),
    ],
)
def test_the_least_processed_photographs_are_used(folders, layout):
    files = {"trainLabels_cropped.csv": b",Unnamed: 0,image,level\n0,0,10_left,3\n"}
    for folder in folders:
        files |= drawn(f"{folder}/{folder}", "10_left.jpeg")
    said = cli("build", "eyepacs", write_tree("source", files), "--partial", "--out", "out")
    assert (said.err, f"Layout: {layout}." in said.out) == ("", True)
    assert ("Another copy" in said.out) == ("train" not in folders)
    row = loaded("out")["10_left"]
    assert (row["image"], row["dr_grade"]) == (files[f"{folders[0]}/{folders[0]}/10_left.jpeg"], 3)


def test_a_large_dataset_is_not_read_if_its_plan_shows_a_problem():
    files = {f"test/{patient}_left.jpeg": b"not read" for patient in range(2001)}
    assert stop("eyepacs", files).keys() == {"no-sheet"}


MESSIDOR = {
    **drawn("IMAGES", "2005_2_PP.png", "2005_1_PP.png", "IM01.JPG", "IM02.JPG"),
    "messidor-2.csv": b"left;right \r\n2005_2_PP.png;2005_1_PP.png\r\nIM01.JPG;IM02.JPG\r\n",
    "messidor_data.csv": b"image_id,adjudicated_dr_grade,adjudicated_dme,adjudicated_gradable\n"
    b"2005_1_PP.png,0,0,1\n2005_2_PP.png,3,1,1\nIM01.jpg,,,0\nIM02.jpg,2,0,1\n",
    **drawn("another dataset/images", "Image_01L.jpg"),
    "messidor_readme.txt": b"Text.",
}
OF_MESSIDOR = "dr_grade", "dme_label", "gradable_label", "patient_id", "eye"


def test_messidor2_joins_its_sheets_in_any_letter_case():
    assert values("messidor2", MESSIDOR, "split", *OF_MESSIDOR) == {
        "2005_1_PP": ("test", 0, 0, 1, "2005_1_PP", "R"),
        "2005_2_PP": ("test", 3, 1, 1, "2005_1_PP", "L"),
        "IM01": ("test", None, None, 0, "IM01", "L"),
        "IM02": ("test", 2, 0, 1, "IM01", "R"),
    }


@pytest.mark.parametrize(
    ("sheet", "remedy"), [("messidor-2.csv", "beside"), ("messidor_data.csv", "google-brain")]
)
def test_messidor2_needs_both_sheets(sheet, remedy):
    assert remedy in stop("messidor2", without(MESSIDOR, sheet))["no-sheet"].remedy


def test_the_processed_messidor2_has_eyes_only_with_the_owners_pairs(caplog):
    files = drawn("messidor-2/messidor-2/preprocess", "IM02.JPG")
    files["messidor_data.csv"] = (
        b"id_code,diagnosis,adjudicated_dme,adjudicated_gradable\nIM02.JPG,2,0,1"
    )
    assert values("messidor2", files, *OF_MESSIDOR) == {"IM02": (2, 0, 1, None, None)}
    assert "is missing" not in caplog.text
    files["messidor-2.csv"] = MESSIDOR["messidor-2.csv"]
    assert values("messidor2", files, *OF_MESSIDOR) == {"IM02": (2, 0, 1, "IM02", "R")}


LONG, LONGER = "20170413102628830", "20170413102628831"  # They are equal as floats.
LIST = f"007-0004-400.jpg 1\n{LONGER}.jpg 5\n{LONG}.jpg 4"
DDR = {
    **drawn("DDR-dataset/DR_grading/train", "007-0004-400.jpg", f"{LONG}.jpg", f"{LONGER}.jpg"),
    **drawn("DDR-dataset/DR_grading/valid", "007-0005-000.jpg"),
    **drawn("DDR-dataset/DR_grading/train_small", "007-0004-400.jpg"),
    **drawn("DDR-dataset/lesion_segmentation/test/image", "007-0004-400.jpg"),
    "DDR-dataset/DR_grading/train.txt": LIST.encode(),
    "DDR-dataset/DR_grading/valid.txt": b"007-0005-000.jpg 2\n",
}


def test_ddr_stores_grade_5_as_ungradable_and_reads_the_first_line():
    assert values("ddr", DDR, "split", "dr_grade", "gradable_label") == {
        "007-0004-400": ("train", 1, 1),
        LONG: ("train", 4, 1),
        LONGER: ("train", None, 0),
        "007-0005-000": ("validation", 2, 1),
    }


def test_ddr_refuses_a_grade_above_5():
    files = DDR | {"DDR-dataset/DR_grading/valid.txt": b"007-0005-000.jpg 6\n"}
    assert "valid.txt" in faults("ddr", files)["bad-value"]


def test_the_copy_of_ddr_without_splits_is_all_in_train():
    files = drawn("DR_grading/DR_grading", f"{LONG}.jpg")
    files["DR_grading.csv"] = f"id_code,diagnosis\n{LONG}.jpg,3".encode()
    assert values("ddr", files, "split", "dr_grade", "gradable_label") == {LONG: ("train", 3, 1)}


TRAINING, TEST = (
    "regular_fundus_images/regular-fundus-training",
    "regular_fundus_images/Online-Challenge1&2-Evaluation",
)
HEADERS = (
    "patient_id,image_id,image_path,Overall quality,left_eye_DR_Level,right_eye_DR_Level,"
    "patient_DR_Level,Clarity,Field definition,Artifact\n"
)
ROWS = "77,77_l1,\\x\\77_l1.jpg,1,0,,3,10,1,0\n77,77_r4,\\x\\77_r4.jpg,0,3,,3,4,8,1\n"
QUALITY = "Artifact", "Overall quality", "image_id", "Field definition", "Clarity"
DEEPDRID = {
    **drawn(f"{TRAINING}/Images/77", "77_l1.jpg", "77_r4.jpg"),
    **drawn(f"{TEST}/Images/347", "347_r2.jpg"),
    **drawn("ultra-widefield_images/ultra-widefield-training/Images/77", "77_l1.jpg"),
    f"{TRAINING}/regular-fundus-training.csv": (HEADERS + ROWS).encode(),
    f"{TEST}/Challenge1_labels.xlsx": xlsx([("image_id", "DR_Levels"), ("347_r2", 4)]),
    f"{TEST}/Challenge2_labels.xlsx": xlsx([QUALITY, (10, 1, "347_r2", 6, 1)]),
    f"{TEST}/Challenge1_upload.csv": b"image_id,DR_Level\n347_r2,0\n",
}


def test_deepdrid_takes_each_photographs_own_grade_and_marks():
    marks = "quality_label", "clarity_grade", "field_definition_grade", "artifact_grade"
    assert values(
        "deepdrid", DEEPDRID, "split", "dr_grade", "patient_id", "eye", "view", *marks
    ) == {
        "77_l1": ("train", 0, "77", "L", 1, 1, 4, 0, 0),
        "77_r4": ("train", 3, "77", "R", 4, 0, 1, 3, 1),
        "347_r2": ("test", 4, "347", "R", 2, 1, 0, 2, 5),
    }


@pytest.mark.parametrize(
    ("sheet", "code"),
    [
        (HEADERS.replace("Clarity", "Field definition") + ROWS, "ambiguous-column"),
        (HEADERS + ROWS.replace("0,,3", "0,2,3"), "rows-differ"),
        (HEADERS + ROWS.replace("4,8,1", "3,8,1"), "bad-value"),
    ],
)
def test_deepdrid_stops_at_a_sheet_with_two_readings(sheet, code):
    files = DEEPDRID | {f"{TRAINING}/regular-fundus-training.csv": sheet.encode()}
    assert "regular-fundus-training.csv" in faults("deepdrid", files)[code]


def test_an_older_deepdrid_needs_partial_and_has_no_test_labels():
    files = without(DEEPDRID, "_labels")
    assert "no-sheet" in stop("deepdrid", files)
    assert values("deepdrid", files, "dr_grade", "quality_label")["347_r2"] == (None, None)


def odir_sheet(*patients):
    headers = "ID,Patient Age,Patient Sex,Left-Fundus,Right-Fundus,Left-Diagnostic Keywords"
    rows = [[*headers.split(","), "Right-Diagnostic Keywords", *"NDGCAHMO"]]
    for id, age, left, right, labels in patients:
        names = f"{id}_left.jpg", f"{id}_right.jpg"
        rows.append([id, age, "Male", *names, left, right, *(int(h in labels) for h in "NDGCAHMO")])
    return xlsx(rows)


def both_eyes(folder, *patients):
    return drawn(folder, *(f"{id}_{side}.jpg" for id in patients for side in ("left", "right")))


PATIENTS = (
    (0, 69, "cataract", "normal fundus", "C"),
    (
        1,
        1,
        "moderate non proliferative retinopathy\uff0cdrusen",
        "lens dust,myopic maculopathy",
        "DMO",
    ),
    (2, 55, "low image quality", "lens dust\uff0clens dust", "N"),
    (4580, 68, "no fundus image", "suspected glaucoma,mild hypertension", "GH"),
)
TRAIN_SHEET = odir_sheet(*PATIENTS)
OFF_SITE = odir_sheet((937, 60, "wet age-related macular degeneration", "normal fundus", "A"))
ODIR = {
    "challenge": {
        **both_eyes("ODIR-5K_Training_Dataset", 0, 1, 2, 4580),
        **both_eyes("ODIR-5K_Testing_Images", 937),
        "ODIR-5K_Training_Annotations(Updated)_V2.xlsx": TRAIN_SHEET,
        "XYZ_ODIR.csv": b"ID,N,D,G,C,A,H,M,O\n937,1,0,0,0,0,0,0,0\n",
    },
    "kaggle": {
        **both_eyes("ODIR-5K/ODIR-5K/Training Images", 0, 1, 2, 4580),
        **both_eyes("ODIR-5K/ODIR-5K/Testing Images", 937),
        **both_eyes("preprocessed_images", 0),
        "ODIR-5K/ODIR-5K/data.xlsx": TRAIN_SHEET,
        "full_df.csv": b"ID,N,filename\n0,0,0_right.jpg\n",
    },
    "later": {
        **both_eyes("Training Set/Images", 0, 1, 2, 4580),
        **both_eyes("Off-site Test Set/Images", 937),
        "Training Set/Annotation/training annotation (English).xlsx": TRAIN_SHEET,
        "Off-site Test Set/Annotation/off-site test annotation (English).xlsx": OFF_SITE,
    },
}


def findings(row):
    """Return the names of an eye's labels that are 1, or None if all eight are null."""
    if {row[label] for label in LABELS} == {None}:
        return None
    return " ".join(label.removesuffix("_label") for label in LABELS if row[label] != 0)


@pytest.mark.parametrize("copy", ODIR)
def test_odir_labels_each_eye_by_its_own_keywords(copy):
    said = cli("build", "odir", write_tree("source", ODIR[copy]), "--partial", "--out", "out")
    rows, is_labelled = loaded("out"), copy == "later"
    assert (said.err, "Another copy" in said.out) == ("", False)
    assert {id: (findings(row), row["eye"], row["age"]) for id, row in rows.items()} == {
        "0_left": ("cataract", "L", 69),
        "0_right": ("normal", "R", 69),
        "1_left": ("diabetes other", "L", None),
        "1_right": ("myopia", "R", None),
        "2_left": (None, "L", 55),
        "2_right": (None, "R", 55),
        "4580_left": (None, "R", 68),
        "4580_right": ("glaucoma hypertension", "R", 68),
        "937_left": ("amd", "L", 60) if is_labelled else (None, "L", None),
        "937_right": ("normal", "R", 60) if is_labelled else (None, "R", None),
    }
    first = rows["0_left"]
    assert (first["keywords"], first["patient_id"], first["sex"]) == ("cataract", "0", "Male")


def test_odir_keeps_its_two_test_sets_apart():
    files = ODIR["later"] | both_eyes("On-site Test Set/Images", 7)
    sheet = "On-site Test Set/Annotation/on-site test annotation (English).xlsx"
    files[sheet] = odir_sheet((7, 40, "glaucoma", "glaucoma", "G"))
    found = values("odir", files, "split", "glaucoma_label")
    assert (found["7_left"], found["937_left"]) == (("validation", 1), ("test", 0))


def test_odir_refuses_a_patient_whose_keywords_do_not_give_the_owners_labels():
    sheet = odir_sheet((0, 69, "lens opacity", "normal fundus", "C"), *PATIENTS[1:])
    files = ODIR["kaggle"] | {"ODIR-5K/ODIR-5K/data.xlsx": sheet}
    assert "Training Images/0_" in faults("odir", files)["refused"]


def test_odirs_preprocessed_photographs_get_labels_only_from_the_workbook():
    files = without(ODIR["kaggle"], "ing Images")
    assert "data.xlsx" in stop("odir", without(files, "data.xlsx"))["no-sheet"].remedy
    assert {id: findings(row) for id, row in built("odir", files).items()} == {
        "0_left": "cataract",
        "0_right": "normal",
    }
    assert "6,392 of the 7,000" in Path("out/README.md").read_text("utf-8").split("## Columns")[0]


def rfmid_sheet(found, codes=CODES):
    codes = codes.upper().split()
    row = [1, 1, *(int(code == found) for code in codes)]
    return csv([["ID", "Disease_Risk", *codes], row], encoding="utf-8-sig")


DATAPORT = {
    **drawn("1. Original Images/a. Training Set", "1.png"),
    **drawn("1. Original Images/b. Validation Set", "1.png"),
    **drawn("1. Original Images/c. Testing Set", "1.png"),
    "2. Groundtruths/a. RFMiD_Training_Labels.csv": rfmid_sheet("MH"),
    "2. Groundtruths/b. RFMiD_Validation_Labels.csv": rfmid_sheet("MHL"),
    "2. Groundtruths/c. RFMiD_Testing_Labels.csv": rfmid_sheet("CL"),
}
THREE_ZIPS = {
    **drawn("Training_Set/Training_Set/Training", "1.png"),
    **drawn("Evaluation_Set/Validation", "1.png"),
    **drawn("Test_Set/Test", "1.png"),
    "Training_Set/Training_Set/RFMiD_Training_Labels.csv": rfmid_sheet("MH"),
    "Evaluation_Set/RFMiD_Validation_Labels.csv": rfmid_sheet("MHL"),
    "Test_Set/RFMiD_Testing_Labels.csv": rfmid_sheet("CL"),
}
OF_28 = rfmid_sheet("OTHER", CODES.partition(" cws")[0] + " other")
CHALLENGE = {name: OF_28 if name.endswith("csv") else data for name, data in DATAPORT.items()}


@pytest.mark.parametrize(
    "files", [DATAPORT, THREE_ZIPS, DATAPORT | under("B. RFMiD_Challenge_Dataset", CHALLENGE)]
)
def test_rfmid_gives_each_photograph_the_labels_of_its_own_split(files):
    rows = read("rfmid", write_tree("source", files))
    assert {id: [n for n in row if row[n] == 1] for id, row in rows.items()} == {
        "train_1": ["disease_label", "mh_label"],
        "validation_1": ["disease_label", "mhl_label"],
        "test_1": ["disease_label", "cl_label"],
    }


@pytest.mark.parametrize("folder", ["B. RFMiD_Challenge_Dataset", "renamed"])
def test_the_challenges_edition_of_rfmid_is_refused(folder):
    source = write_tree("source", under(folder, CHALLENGE))
    said = cli("build", "rfmid", source, "--partial", status=1)
    assert "only 28 findings. Get the edition with all 45" in said.err


def test_labels_are_compared_although_some_are_null_and_a_derived_list_is_named():

    def hashed(text):
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    class Small(Ddr):
        COUNTS = (eb.Count("photographs", "image_id", None, (3, 1, 0)),)
        FINGERPRINTS = eb.Fingerprints(
            labels={
                "train": hashed(f"007-0004-400,1,1\n{LONG},4,1\n{LONGER},,0\n"),
                "validation": hashed("007-0005-000,2\n"),
            },
            derived={"validation": ["dr_grade"]},
        )

    said = str(eyesets.verify(eyesets.build(Small, write_tree("source", DDR), out="out")))
    assert "The labels of train match the published ones." in said
    assert "The labels of validation match a list that others derived" in said
    assert "This is the published data" not in said
    swapped = f"007-0004-400.jpg 1\n{LONGER}.jpg 4\n{LONG}.jpg 5".encode()
    source = write_tree("source", DDR | {"DDR-dataset/DR_grading/train.txt": swapped})
    assert eyesets.verify(eyesets.build(Small, source, out="out")).fingerprints["train"] == {
        "photographs": "not checked",
        "labels": "differ",
    }


def test_a_build_that_could_not_compare_its_labels_still_verifies():
    """Release 0.3.0 did not compare a split that had a null label."""
    manifest = Path(eyesets.build("ddr", write_tree("source", DDR), partial=True), "manifest.json")
    fields = json.loads(manifest.read_text("utf-8"))
    fields["about"]["published_counts"][0]["published"] = [3, 1, 0]
    manifest.write_text(json.dumps(fields), "utf-8")
    found = eyesets.verify("ddr")
    assert (found.ok, found.fingerprints["train"]["labels"]) == (True, "differ")


def test_copies_are_listed_with_only_the_findings_that_they_have():
    same = DATAPORT["1. Original Images/a. Training Set/1.png"]
    files = DATAPORT | {"1. Original Images/c. Testing Set/1.png": same}
    said = str(eyesets.audit(eyesets.build("rfmid", write_tree("source", files), partial=True)))
    assert ("disease, mh" in said, "disease, cl" in said, "armd no" in said) == (True, True, False)


def test_a_score_on_a_changed_copy_says_so():
    folder = eyesets.build("aptos", write_tree("source", APTOS_COPY), partial=True)
    scores = eyesets.score(folder, {"cc": {"dr_grade": 3}}, split="test")
    assert "Its test split is not the competition's." in str(scores)


def test_labels_are_not_scored_against_a_damaged_shard():
    folder = eyesets.build("aptos", write_tree("source", APTOS_COPY), partial=True)
    (shard,) = folder.rglob("test-*.arrow")
    three, two = (grade.to_bytes(8, "little") for grade in (3, 2))
    before, _, after = shard.read_bytes().rpartition(three)
    shard.write_bytes(before + two + after)
    assert eyesets.load(folder, split="test")[0]["dr_grade"] == 2
    with pytest.raises(eyesets.EyesetsError) as error:
        eyesets.score(folder, {"cc": {"dr_grade": 3}}, split="test")
    assert "wrong-hash" in places(error.value)


def test_a_manifest_may_not_hide_that_its_photographs_differ():
    source = write_tree("source", dict(Chase.draw_sample()))
    manifest = Path(eyesets.build("chase", source, partial=True), "manifest.json")
    fields = json.loads(manifest.read_text("utf-8"))
    fields["fingerprints"]["train"]["photographs"] = "not checked"
    manifest.write_text(json.dumps(fields), "utf-8")
    assert "records fingerprint results" in str(eyesets.verify("chase").problems)
