"""RITE, LES-AV, Drishti-GS and PAPILA give the masks and values that their files hold."""

from pathlib import Path

import numpy as np
import pytest

import eyesets
from cases.contract import contract
from cases.pictures import photograph, rectangle
from helpers import built, cli, encode, loaded, pixels, read, without, write_tree, xlsx

SIZE = (60, 40)
RED, BLUE, GREEN, WHITE = (255, 0, 0), (0, 0, 255), (0, 255, 0), (255, 255, 255)


def picture(seed, format="PNG"):
    return encode(pixels(photograph(seed, SIZE)), format)


def stripes(*values):
    """Return a PNG with a stripe of each value. They start at x = 10, and are one pixel wide."""
    drawn = np.zeros((*SIZE[::-1], *np.shape(values)[1:]), np.uint8)
    drawn[5:35, 10 : 10 + len(values)] = values
    return encode(drawn, "PNG")


def stripes_in(mask):
    return (np.flatnonzero(pixels(mask).any(axis=0)) - 10).tolist()


@pytest.mark.parametrize(("av", "vessel"), [("av", "vessel"), ("1st_manual", "2nd_manual")])
def test_a_crossing_of_rite_is_in_both_masks_and_an_uncertain_vessel_in_neither(av, vessel):
    files = {
        "test/images/01_test.tif": picture("a", "TIFF"),
        f"test/{av}/01_test.png": stripes(RED, RED, GREEN, BLUE, BLUE, WHITE, (255, 0, 255)),
        f"test/{vessel}/01_test.png": stripes(*[255] * 8),
    }
    row = built("rite", files)["01_test"]
    found = [stripes_in(row[f"{name}_mask"]) for name in ("artery", "vein", "vessel")]
    assert (row["split"], found) == ("test", [[0, 1, 2], [2, 3, 4], list(range(8))])


def test_rite_and_drive_build_from_one_folder():
    rite, drive = contract("rite").files(), without(contract("drive").files(), "images/")
    assert read("rite", write_tree("a", rite | drive)) == read("rite", write_tree("b", rite))


def test_les_av_takes_each_mask_from_its_folder_and_the_diagnosis_from_its_own_workbook():
    files = {
        "LES-AV/images/111.png": picture("a"),
        "LES-AV/arteries/111.png": stripes(255, 255),
        "LES-AV/veins/111.png": stripes(0, 255, 255),
        "LES-AV/vessel-segmentations/111.png": stripes(255, 255, 255, 255),
        "LES-AV/arteries-and-veins/111.png": stripes(BLUE, BLUE, BLUE, RED),
        "LES-AV/masks/111_mask.gif": encode(rectangle(SIZE, (8, 2, 15, 38)), "GIF"),
        "LES-AV/Data.xlsx": xlsx([("Diagnosis5", "Identifier", "eye"), ("NTG", 111, "OS")]),
        "ODIR/data.xlsx": xlsx([("ID", "Patient Age"), (111, 60)]),
    }
    (row,) = built("les-av", files).values()
    found = [stripes_in(row[f"{name}_mask"]) for name in ("artery", "vein", "vessel", "fov")]
    assert found == [[0, 1], [1, 2], [0, 1, 2, 3], list(range(-2, 5))]
    assert (row["diagnosis_label"], row["eye"], row["split"]) == (1, "L", "train")


def test_les_av_builds_without_its_workbook():
    source = write_tree("s", without(contract("les-av").files(), "Data.xlsx"))
    said = cli("build", "les-av", source, "--partial")
    assert ("Data.xlsx" in said.err, "no diagnoses" in said.out) == (False, True)
    assert {(r["diagnosis_label"], r["eye"]) for r in loaded("les-av").values()} == {(None, None)}


def test_drishti_takes_three_votes_and_its_split_from_the_number():
    files = {"Notching.xlsx": contract("drishti").files().popitem()[1]}
    for id in ("drishtiGS_002", "drishtiGS_007"):
        files[f"Images/GLAUCOMA/{id}.png"] = picture(id)
        files[f"{id}_ODsegSoftmap.png"] = stripes(64, 128, 191, 255, 255, 191, 128)
        files[f"{id}_cupsegSoftmap.png"] = stripes(0, 64, 128, 191, 255, 128)
        files[f"{id}_cdrValues.txt"] = b"0.76 0.77 0.79 0.75"
    rows = built("drishti", files).values()
    assert [(row["split"], row["glaucoma_label"]) for row in rows] == [("train", 1), ("test", 0)]
    for row in rows:
        assert (stripes_in(row["disc_mask"]), stripes_in(row["cup_mask"])) == ([2, 3, 4, 5], [3, 4])


def test_papila_gives_each_eye_the_row_of_its_own_workbook(built_sample):
    rows = loaded(built_sample("papila"))
    names = "glaucoma_label", "patient_id", "eye", "age", "iop_pneumatic", "mean_deviation"
    assert [[rows[id][name] for name in names] for id in ("RET005OD", "RET005OS", "RET002OS")] == [
        [0, "005", "R", 55, 21, None],
        [1, "005", "L", 55, 23, -7.5],
        [2, "002", "L", 52, 20, -1.25],
    ]


def test_papila_reads_each_experts_outline_and_no_stray_file():
    files = without(contract("papila").files(), "RET002OD")
    files["FundusImages/RET002OD.jpg"] = photograph("clean", SIZE)
    rights = {"disc_exp1": 30, "disc_exp2": 31, "cup_exp1": 20, "cup_exp2": 21, "cup_exp2 2": 25}
    for name, x in rights.items():
        corners = f"9.6 4.6\n{x - 0.4} 4.6\n{x - 0.4} 34.6\n9.6 34.6"
        files[f"Contours/RET002OD_{name}.txt"] = corners.encode()
    for name in ("Opht_cont_RET002OD.jpg", "RET002OD.jpg"):
        files[f"ImagesWithContours/{name}"] = photograph("drawn on", SIZE)
    files |= {"HelpCode/utils.py": b"", "HelpCode/kfold/Test 1/Train/fold.xlsx": xlsx([["patID"]])}
    assert cli("build", "papila", write_tree("s", files), "--partial").err == ""
    row = loaded("papila")["RET002OD"]
    assert row["image"] == photograph("clean", SIZE)
    for mask, x in {"disc": 30, "second_disc": 31, "cup": 20, "second_cup": 21}.items():
        assert np.array_equal(pixels(row[f"{mask}_mask"]), rectangle(SIZE, (10, 5, x, 35)))
    assert not eyesets.verify("papila").is_published_data


def test_papila_without_the_workbook_of_one_eye_says_so():
    source = write_tree("s", without(contract("papila").files(), "data_os"))
    assert "patient_data_" in cli("build", "papila", source, "--partial").err
    known = {(r["eye"], r["glaucoma_label"] is not None) for r in loaded("papila").values()}
    assert known == {("R", True), ("L", False)}


@pytest.mark.parametrize(
    ("name", "mask", "words"),
    [
        ("rite", "artery_mask", ("Crossings count as both", "uncertain kind count as background")),
        ("les-av", "vein_mask", ("Crossings count as both", "uncertain kind count as background")),
        ("drishti", "cup_mask", ("at least three of the four experts",)),
    ],
)
def test_a_score_says_how_the_ground_truth_was_counted(built_sample, name, mask, words):
    rows = loaded(built_sample(name))
    truth = {f"{id}.png": row[mask] for id, row in rows.items() if row["split"] == "train"}
    folder = write_tree(Path(mask.removesuffix("_mask")), truth)
    said = " ".join(cli("score", built_sample(name), folder, "--split", "train").out.split())
    assert [text for text in (*words, "dice 1.0000") if text not in said] == []
