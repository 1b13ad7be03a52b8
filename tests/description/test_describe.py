"""`eyesets describe`, on synthetic folders laid out like public ones, and the manual's example."""

import re
import shlex
import tomllib

import numpy as np
import pytest

import eyesets
from cases.clinic import CUP, DISC, LESION, SIZE, areas, column, png, shots, three_levels, values
from cases.hospital import GRADES, eyes, hospital
from cases.pictures import rectangle
from helpers import (
    CHECKOUT,
    cli,
    encode,
    loaded,
    places,
    snapshot,
    stored,
    under,
    write,
    write_tree,
    zipped,
)
from manual import saved_files


def drafted(files):
    """Builds from the draft as it is, and returns its text and the build's warnings."""
    files = {name: c.encode() if isinstance(c, str) else c for name, c in files.items()}
    text = eyesets.describe(write_tree("source", files)).read_text(encoding="utf-8")
    return text, cli("build", "custom", "source").err


def test_masks_whose_stems_share_only_a_number_with_their_photographs():
    files = shots("training/images/21_training.tif", "test/images/01_test.tif")
    for split, n in (("training", "21"), ("test", "01")):
        files[f"{split}/1st_manual/{n}_manual1.png"] = png(DISC if n == "01" else CUP)
        files[f"{split}/mask/{n}_{split}_mask.png"] = png((2, 2, 59, 46))
    text, warnings = drafted(files | {"test/2nd_manual/01_manual2.png": png((14, 14, 34, 34))})
    assert (areas("1st_manual_mask"), warnings) == ({"21": 80, "01": 400}, "")
    masks = tomllib.loads(text)["masks"]
    assert (masks["fov"]["region"], masks["2nd_manual"]["observer_of"]) == (True, "1st_manual")


def test_masks_beside_their_photographs_and_a_patient_in_the_names():
    files = shots("Image_01L.jpg", "Image_01R.jpg", "Image_02L.jpg")
    files |= {"Image_01R_disc.png": png(DISC), "Image_01R_cup.png": png(CUP)}
    text, warnings = drafted(files)
    assert (values("patient_id"), values("eye"), warnings) == (["01", "01", "02"], list("LRL"), "")
    assert values("vcdr") == [None, pytest.approx(0.4), None]
    assert '\n# missing = "negative"' in text


def test_a_smoothed_mask_gets_a_threshold_and_a_label_in_the_names_stays_in_doubt():
    soft = np.maximum(
        rectangle(SIZE, DISC), np.pad(np.arange(30, dtype=np.uint8)[None], ((1, 46), (1, 30)))
    )
    files = shots("images/01_h.jpg", "images/01_dr.JPG", "images/01_g.jpg")
    text, warnings = drafted(files | {"manual/01_h.tif": encode(soft, "TIFF")})
    assert areas("manual_mask")["01_h"] == 400
    assert ('# classes = ["dr", "g", "h"]' in text, "the healthy one" in warnings) == (
        True,
        True,
    )
    assert "patient" not in tomllib.loads(text)


def test_a_sheet_for_each_split_with_its_labels_counts_and_points():
    files = shots(
        *(
            f"Images/{s}/{n}.jpg"
            for s in ("a. Training Set", "b. Testing Set")
            for n in ("01", "02")
        )
    )
    files["Truth/a. Training Labels.csv"] = "Image name,DR grade,Disc X,Disc Y\n01,0,5,6\n02,2,7,8"
    files["Truth/b. Testing Labels.csv"] = "Image name,DR grade,Disc X,Disc Y\n01,1,9,9\n02,0,3,4"
    text, warnings = drafted(files | {"prices.csv": "item,price\nlens,5"})
    assert column("dr_grade_label") == {"train_01": 0, "train_02": 2, "test_01": 1, "test_02": 0}
    assert (values("disc_y"), warnings) == ([6, 8, 9, 4], "")
    assert "looks like a label. Its values and their counts are '0' (2), '1' (1)," in text


def test_a_folder_for_each_patient():
    files = shots("P01/OD.jpg", "P01/OS.jpg", "P02/OD.jpg") | {"P02/OD_scar.png": png(LESION)}
    drafted(files)
    assert areas("scar_mask") == {"P01_OD": None, "P01_OS": None, "P02_OD": 450}
    assert values("patient_id") == ["P01", "P01", "P02"]


def test_masks_in_many_numbered_folders_are_one_target():
    files = shots(*(f"images/e{n}.jpg" for n in range(31)))
    drafted(files | {f"scar/batch {n + 100}/e{n}.png": png(LESION) for n in range(31)})
    assert set(areas("batch_mask").values()) == {450}


def test_a_label_map_is_left_for_the_user_to_explain():
    source = write_tree("source", shots("a.jpg") | {"gt/a.png": three_levels(0, 1, 2)})
    assert "The files hold the values 0, 1, 2" in cli("describe", source).out
    (problem,) = cli("build", "custom", source, status=1).problems
    assert (problem.code, problem.place) == ("mask-values", "source: gt/a.png")
    assert "`values` or `threshold`" in problem.remedy


def test_odd_names_stay_text_and_personal_values_stay_out_of_the_draft():
    sheet = (
        'file_name,"a""]\n[b",Name,label\n1,no,SECRET,x\\\n2,no,SECRET,normal\n3,"=\n#a",SECRET,x\\'
    )
    text, _ = drafted(shots(*(f"{{x}} [1]/{n}.jpg" for n in (1, 2, 3))) | {"it's.csv": sheet})
    assert (values("label_label"), values("a_b_label")) == ([1, 0, 1], [0, 0, 1])
    assert ("SECRET" in text, "Name" in loaded("custom")["1"]) == (False, False)


def test_it_never_overwrites_and_says_how_to_go_on():
    archive = write("a b.zip", zipped(under("wrapper", shots("x/1.jpg"))))
    line = cli("describe", archive).out.splitlines()[-1]
    cli(*shlex.split(line)[1:])
    assert list(loaded("custom")) == ["1"]
    before = snapshot(".")
    assert places(cli("describe", archive, status=1)) == {"output-exists": "dataset.toml"}
    assert places(cli("describe", write("empty/a.txt", b"a").parent, status=1)) == {
        "nothing-found": "empty"
    }
    assert snapshot(".") == before | {"empty/a.txt": b"a"}


def test_the_manuals_description_builds_the_hospital_rightly():
    write_tree("hospital", hospital())
    for name, text in saved_files(CHECKOUT / "docs/own-data.md").items():
        write(name, text.encode())
    for flag in ("--dry-run", "--out=screening"):
        said = cli("build", "custom", "hospital", flag)
        assert (said.err, "would stop" in said.out) == ("", False)
    rows = stored(eyesets.load("screening"))
    kept = {name: rest for name, *rest in eyes() if rest[-1] != "Ungradable"}
    assert {id: row["dr_label"] for id, row in rows.items()} == {
        name: GRADES.index(grade) if grade in GRADES else None
        for name, (_, _, grade, _) in kept.items()
    }
    numbers = {number for number, *_ in kept.values()}
    assert len({(kept[id][0], row["split"], row["patient_id"]) for id, row in rows.items()}) == len(
        numbers
    )
    assert not any(
        re.search(b"SECRET|H73[0-9]{4}", data) for data in snapshot("screening").values()
    )
