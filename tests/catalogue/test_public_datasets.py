"""Whole copies of nine public datasets give their recorded values and their published scores.

EYESETS_PUBLIC names their folder. `helpers.PUBLIC` shows its layout.
"""

import hashlib
import shutil
from csv import DictReader
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import eyesets
from cases.contract import assert_described_alike
from helpers import PUBLIC, cli, loaded, needs_public, pixels, write

pytestmark = [pytest.mark.real, needs_public]

LESIONS = {"microaneurysm": "MA", "haemorrhage": "HE", "hard_exudate": "EX", "soft_exudate": "SE"}
# Each mask has the prefix of its area's column in the CSV, and the pattern of its file name.
MASKS = {
    "chase": {"vessel": ("ho1", "{id}_1stHO.png"), "second_vessel": ("ho2", "{id}_2ndHO.png")},
    "drive": {
        "vessel": ("manual1", "{id:.2}_manual1.gif"),
        "second_vessel": ("manual2", "{id:.2}_manual2.gif"),
        "fov": ("fov", "{id}_mask.gif"),
    },
    "stare": {"vessel": ("ah", "{id}.ah.ppm"), "second_vessel": ("vk", "{id}.vk.ppm")},
    "hrf": {"vessel": ("vessel", "{id}.tif"), "fov": ("fov", "{id}_mask.tif")},
    "rite": {"vessel": ("vessel", "vessel/{id}.png")},
    "les-av": {
        "artery": ("artery", "arteries/{id}.png"),
        "vein": ("vein", "veins/{id}.png"),
        "vessel": ("vessel", "vessel-segmentations/{id}.png"),
        "fov": ("fov", "{id}_mask.gif"),
    },
    "drishti": {
        "disc": ("disc_ge3", "{id}_ODsegSoftmap.png"),
        "cup": ("cup_ge3", "{id}_cupsegSoftmap.png"),
    },
    "idrid": {},
    "idrid-lesions": {m: (c, f"{{id}}_{c}.tif") for m, c in (LESIONS | {"disc": "OD"}).items()},
}
VALUES = {
    "chase": {"patient_id": "child", "eye": "eye"},
    "hrf": {"diagnosis_label": "label"},
    "les-av": {"diagnosis_label": "diagnosis", "eye": "eye"},
    "drishti": {"glaucoma_label": "glaucoma"},
    "idrid": {"dr_grade": "dr_grade", "dme_grade": "dme_risk", "disc_x": "od_x", "disc_y": "od_y"}
    | {"fovea_x": "fovea_x", "fovea_y": "fovea_y"},
}
STORED_AS = {"healthy": "0", "glaucoma": "1", "diabetic_retinopathy": "2", "N": "0", "G": "1"}
STORED_AS |= {"normal": "0", "NTG": "1", "POAG": "2", "OD": "R", "OS": "L"}
PARTS = {"idrid": "grading", "idrid-lesions": "segmentation"}


def source_of(name):
    return PUBLIC / name.removesuffix("-lesions")


def records_of(name):
    with source_of(name).with_suffix(".csv").open(encoding="utf-8") as file:
        return [record for record in DictReader(file) if record.get("part") == PARTS.get(name)]


@pytest.fixture
def build(tmp_path_factory):
    """Return a function that builds a public dataset. The tests of one process share the build."""

    def build(name):
        folder = tmp_path_factory.getbasetemp() / "public" / name
        if not folder.exists():
            said = cli("build", name, source_of(name), "--out", folder)
            assert (said.err, "This is the published data" in said.out) == ("", True)
        return folder

    return build


@pytest.mark.parametrize("name", MASKS)
def test_every_hash_label_point_and_mask_equals_the_record(build, name):
    rows, records, paths = loaded(build(name)), records_of(name), source_of(name).rglob("*")
    files = {key: path for path in paths for key in (path.name, f"{path.parent.name}/{path.name}")}
    assert len(rows) == len(records)
    for record in records:
        id, split = Path(record["file"]).stem, record.get("split", "train").removesuffix("ing")
        row = rows[f"{split}_{id}" if name == "idrid" else id]
        assert split in (row["split"], "all")
        if name == "stare":
            assert np.array_equal(pixels(row["image"]), Image.open(files[f"{id}.ppm"]))
        else:
            assert hashlib.sha256(row["image"]).hexdigest() == record["sha256"]
        for column, header in VALUES.get(name, {}).items():
            assert str(row[column]).removesuffix(".0") == STORED_AS.get(
                record[header], record[header]
            )
        for mask, (header, pattern) in MASKS[name].items():
            if not record[f"{header}_px"]:
                assert row[f"has_{mask}_mask"] is (False if mask in LESIONS else None)
                continue
            red = np.asarray(Image.open(files[pattern.format(id=id)]).convert("RGB").getchannel(0))
            inside = red > (190 if name == "drishti" else 127)
            assert np.array_equal(pixels(row[f"{mask}_mask"]) == 255, inside), (id, mask)
            assert np.count_nonzero(inside) == int(record[f"{header}_px"])


def test_rites_arteries_and_veins_are_their_colour_and_the_crossings(build):
    rows = loaded(build("rite"))
    for record in records_of("rite"):
        file = PUBLIC / "rite" / record["file"].replace("images", "av").replace(".tif", ".png")
        colours = np.asarray(Image.open(file).convert("RGB"))
        for mask, colour in (("artery", (255, 0, 0)), ("vein", (0, 0, 255))):
            inside = (colours == colour).all(axis=2) | (colours == (0, 255, 0)).all(axis=2)
            assert np.array_equal(pixels(rows[file.stem][f"{mask}_mask"]) == 255, inside)
            assert np.count_nonzero(inside) == int(record[f"{mask}_px"])


def test_drishtis_ratios_are_those_of_the_tallest_columns_and_near_the_record(build):
    rows = loaded(build("drishti"))
    for record in records_of("drishti"):
        row = rows[record["id"]]
        cup, disc = (pixels(row[mask]) > 0 for mask in ("cup_mask", "disc_mask"))
        assert row["vcdr"] == pytest.approx(cup.sum(axis=0).max() / disc.sum(axis=0).max())
        # The record measures each height from the mask's top row to its bottom row.
        by_rows = cup.any(axis=1).sum() / disc.any(axis=1).sum()
        assert by_rows == pytest.approx(float(record["vcdr_ge3"]), abs=0.0001)
        assert row["vcdr"] == pytest.approx(by_rows, abs=0.0145)


@pytest.mark.parametrize("name", ["rite", "les-av", "drishti"])
def test_a_description_gives_the_same_masks_and_labels(build, name):
    assert_described_alike(name, source_of(name), build(name))


def test_les_av_needs_no_flag_without_its_workbook():
    shutil.copytree(source_of("les-av"), "copy", ignore=shutil.ignore_patterns("*.xlsx"))
    said = cli("build", "les-av", "copy")
    assert (said.err, "The masks of train match" in said.out) == ("", True)


@pytest.mark.parametrize("name", ["rite", "les-av", "drishti"])
def test_a_zip_is_the_published_data_too(name):
    said = cli("build", name, shutil.make_archive("download", "zip", source_of(name)))
    assert (said.err, "This is the published data" in said.out) == ("", True)


@pytest.mark.parametrize(
    ("name", "split", "figures"),
    [
        (
            "drive",
            "test",
            {"dice": 0.7881, "sensitivity": 0.7760, "specificity": 0.9725, "accuracy": 0.9473},
        ),
        ("stare", "test", {"dice": 0.7593}),
        ("chase", "train", {"dice": 0.7681}),
    ],
)
def test_the_second_observer_gets_the_expected_scores(build, name, split, figures):
    for id in eyesets.load(build(name), split=split)["image_id"]:
        (file,) = (PUBLIC / name).rglob(MASKS[name]["second_vessel"][1].format(id=id))
        write(f"vessel/{id}{file.suffix}", file.read_bytes())
    scores = eyesets.score(build(name), "vessel", split=split)
    assert {key: round(scores.metrics[f"vessel_{key}"].value, 4) for key in figures} == figures
    assert (scores.observers, scores.warnings) == ({"second_vessel_mask": scores.metrics}, [])


def test_the_maps_of_the_driu_model_get_the_expected_scores_on_drive(build):
    maps = shutil.copytree(PUBLIC / "predictions/DRIVE/DRIU", "vessel")
    found = eyesets.score(build("drive"), maps, split="test").metrics
    assert [round(found[f"vessel_{key}"].value, 4) for key in ("auc", "aupr")] == [0.9793, 0.9030]


@pytest.mark.parametrize(
    ("model", "areas"), [("DRIU", [0.9030, 0.8943]), ("HED", [0.8748, 0.8731])]
)
def test_33_thresholds_give_another_area_than_the_average_precision(build, model, areas):
    maps, counts = shutil.copytree(PUBLIC / "predictions/DRIVE" / model, "vessel"), 0
    for id, row in loaded(build("drive"), split={"test": "test"}).items():
        greys = np.asarray(Image.open(f"vessel/{id}.png").convert("L"))
        inside, truth = pixels(row["fov_mask"]) > 0, pixels(row["vessel_mask"]) > 0
        counts += np.histogram2d(truth[inside], greys[inside], [2, range(0, 265, 8)])[0]
    false, found = counts[:, ::-1].cumsum(axis=1)
    precision = np.divide(found, found + false, out=np.ones(33), where=found > 0)
    ours = eyesets.score(build("drive"), maps, split="test").metrics["vessel_aupr"].value
    assert np.round([ours, np.trapezoid(precision, found / found[-1])], 4).tolist() == areas


def test_the_audit_names_idrids_photograph_with_two_grades(build):
    leak = "train_IDRiD_118 (train) = test_IDRiD_064 (test): labels differ"
    assert f"{leak} (dr 0, dme 0 against dr 3, dme 0)" in cli("audit", build("idrid")).out


def test_the_audit_finds_the_60_photographs_that_idrids_parts_share(build):
    with (PUBLIC / "idrid_copies.csv").open(encoding="utf-8") as file:
        known = [(row["a"].split("/"), row["b"].split("/")) for row in DictReader(file)]
    copies = {(a[2], f"{b[1]}_{b[2]}") for a, b in known if a[0] == "seg"}
    found = eyesets.audit(build("idrid-lesions"), against=build("idrid")).near_duplicates
    assert len({a for a, _ in copies}) == 60
    assert {tuple(pair.ids) for pair in found if not pair.second_photograph} == copies
    assert [pair.ids[0] for pair in found if pair.second_photograph] == ["IDRiD_26", "IDRiD_39"]


@pytest.mark.parametrize("name", ["drive", "hrf"])
def test_the_crop_fits_the_true_field_of_view(build, name):
    small = loaded(eyesets.resize(build(name), size=512, out="small"))
    for id, row in loaded(build(name)).items():
        (ys, xs), crop = np.nonzero(pixels(row["fov_mask"])), small[id]
        x, y, side = crop["crop_x"], crop["crop_y"], crop["crop_size"]
        # The first observer of 19_test drew three pixels on the frame's edge.
        diameter = 584 if id == "19_test" else max(np.ptp(xs), np.ptp(ys)) + 1
        assert side == pytest.approx(diameter, rel=0.01)
        assert np.mean((xs >= x) & (xs < x + side) & (ys >= y) & (ys < y + side)) > 0.999


def test_idrids_crops_leave_out_the_glow_and_lose_no_lesion(build):
    assert cli("resize", build("idrid-lesions"), "--size", 224, "--out", "small").err == ""
    enlarged = ("IDRiD_04", "IDRiD_12", "IDRiD_57", "IDRiD_65")
    kept = 0
    for id, row in loaded("small").items():
        # The haemorrhage mask of IDRiD_61 has a stripe along the frame's edge.
        diameter = 4287 if id == "IDRiD_61" else 3798 if id in enlarged else 3410
        assert 0 < row["crop_size"] - diameter < 25
        (file,) = (PUBLIC / "idrid").rglob(f"{id}_MA.tif")
        pieces, _ = ndimage.label(np.array(Image.open(file)), np.ones((3, 3)))
        (ys, xs), scale = np.nonzero(pieces), 224 / row["crop_size"]
        rows, columns = (ys + 0.5 - row["crop_y"]) * scale, (xs + 0.5 - row["crop_x"]) * scale
        shown = pixels(row["microaneurysm_mask"])[rows.astype(int), columns.astype(int)] > 0
        kept += len(set(pieces[ys, xs][shown]))
    assert kept == 3497


def test_a_small_drive_keeps_the_vessels_area_and_gives_the_published_score(build):
    small, guesses = loaded(eyesets.resize(build("drive"), size=256, out="small")), {}
    for id, row in loaded(build("drive")).items():
        area = np.count_nonzero(pixels(row["vessel_mask"])) * (256 / small[id]["crop_size"]) ** 2
        assert np.count_nonzero(pixels(small[id]["vessel_mask"])) == pytest.approx(area, rel=0.003)
        if row["split"] == "test":
            guesses[id] = {"vessel_mask": row["second_vessel_mask"]}
    dice = eyesets.score("small", guesses, split="test").metrics["vessel_dice"]
    assert round(dice.value, 4) == 0.7881
