"""Real photographs, masks, sheets and predictions, which are never committed."""

import hashlib
import os
import shutil
import zipfile
from csv import DictReader
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from PIL import Image, ImageOps
from sklearn.metrics import brier_score_loss, roc_curve

import eyesets
from cases.gamma import Gamma, gamma_c, training_data
from cases.palm import Palm, figshare
from cases.pictures import photograph
from helpers import (
    CHECKOUT,
    cli,
    encode,
    loaded,
    pixels,
    snapshot,
    under,
    without,
    write,
    write_tree,
    xlsx,
    zipped,
)

REAL = Path(os.environ.get("EYESETS_REAL", CHECKOUT.parent / "shared" / "real")).absolute()
pytestmark = [
    pytest.mark.real,
    pytest.mark.skipif(
        not REAL.is_dir(), reason="No real files; name their folder in EYESETS_REAL"
    ),
]

CAMERAS = (2124, 2056), (1444, 1444)


def table(path):
    return list(DictReader((REAL / path).read_text(encoding="utf-8-sig").splitlines()))


@pytest.fixture(scope="module")
def palm(tmp_path_factory):
    facts = {fact["image_id"]: fact for fact in table("palm/facts.csv")}
    files = figshare(
        [
            Palm(
                id,
                int(f["label"]),
                (f["fovea_x"], float(f["fovea_y"])),
                {},
                int(f["device_code"]),
                int(f["centre_code"]),
            )
            for id, f in facts.items()
        ]
    )
    for name in files:
        if name.endswith(".jpg"):
            files[name] = (
                REAL / "palm/photographs" / facts[Path(name).stem]["photograph"]
            ).read_bytes()
    files |= under("PALM/Training/Disc Masks", snapshot(REAL / "palm/disc_masks"))
    root = tmp_path_factory.mktemp("real-palm")
    cli(
        "build",
        "palm",
        write(root / "PALM.zip", zipped(files)),
        "--partial",
        "--out",
        root / "palm",
    )
    return root / "palm"


@pytest.fixture(scope="module")
def gamma(tmp_path_factory):
    photographs = {path.stem: path for path in (REAL / "gamma/photographs").iterdir()}
    cases = [Gamma(id, 0, size=Image.open(path).size) for id, path in photographs.items()]
    files = training_data(cases) | {
        f"multi-modality_images/{id}/{id}.jpg": p.read_bytes() for id, p in photographs.items()
    }
    files |= {path.name: path.read_bytes() for path in (REAL / "gamma/sheets").glob("*.xlsx")}
    root = tmp_path_factory.mktemp("real-gamma")
    cli("build", "gamma", write_tree(root / "source", files), "--partial", "--out", root / "gamma")
    return root / "gamma"


def test_palm_rows(palm):
    rows = loaded(palm)
    assert len(rows) == 32
    for fact in table("palm/facts.csv"):
        row = rows[fact["image_id"]]
        assert hashlib.sha256(row["image"]).hexdigest().startswith(fact["sha256_prefix"])
        assert row["pm_label"] == int(fact["label"])
        assert (row["fovea_x"], row["fovea_y"]) == (
            np.float32(fact["fovea_x"]),
            np.float32(fact["fovea_y"]),
        )
        assert row["device"] == {"1": "zeiss", "2": "canon"}[fact["device_code"]]
        assert (
            row["shooting_center"]
            == {"1": "optic_disc", "2": "fovea", "3": "midpoint"}[fact["centre_code"]]
        )
    assert [(pixels(rows[id]["disc_mask"]) == 255).sum() for id in ("H0002", "H0003")] == [
        62_525,
        60_238,
    ]
    cli("verify", palm)


def test_gamma_rows(gamma):
    rows = loaded(gamma)
    assert len(rows) == 12
    assert (rows["0001"]["fovea_x"], rows["0001"]["fovea_y"]) == pytest.approx(
        (734.03, 1016.82), abs=0.005
    )
    assert rows["0001"]["grade"] == 0
    grades, foveas = (
        {
            f"{row[0]:04d}": row[1:]
            for row in list(openpyxl.load_workbook(REAL / "gamma/sheets" / name).active.values)[1:]
        }
        for name in ("glaucoma_grading_training_GT.xlsx", "fovea_localization_training_GT.xlsx")
    )
    for id, row in rows.items():
        assert row["image"] == (REAL / f"gamma/photographs/{id}.jpg").read_bytes()
        assert (row["grade"], row["fovea_x"], row["fovea_y"]) == pytest.approx(
            (grades[id].index(1), *foveas[id])
        )
    cli("verify", gamma)


@pytest.mark.parametrize("pattern", ["*.xlsx", "PM*.csv", "labels*.csv", "*"])
def test_the_2019_workbook_and_its_exports(pattern):
    files = {f"PALM-Validation400/V{n:04d}.jpg": photograph(str(n), (8, 8)) for n in range(1, 401)}
    files |= {path.name: path.read_bytes() for path in (REAL / "palm/sheets").glob(pattern)}
    cli("build", "palm", write_tree("source", files))
    rows = loaded("palm")
    assert (len(rows), sum(row["pm_label"] for row in rows.values())) == (400, 211)
    assert [id for id, row in rows.items() if not row["fovea_visible"]] == [
        "V0240",
        "V0248",
        "V0285",
    ]


@pytest.mark.parametrize(
    ("name", "twins"), [("palm", ["P0102", "T0001"]), ("gamma", ["0039", "0077"])]
)
def test_the_audit_finds_every_copy_and_nothing_else(request, name, twins):
    folder, copies = request.getfixturevalue(name), {}
    for path in REAL.glob("[pg]*/photographs/*.jpg"):  # REFUGE's have the same names as PALM's.
        picture = Image.open(path)
        picture.thumbnail((512, 512))
        copies[path.name] = encode(picture, "JPEG", quality=70)
    found = eyesets.audit(folder, against=write("copies.zip", zipped(copies)))
    (group,) = found.duplicates
    assert group.ids == twins
    assert name == "gamma" or round(group.fovea_distance) == 35
    expected = {(id, f"{id}.jpg") for id in loaded(folder)} | {
        (a, f"{b}.jpg") for a in twins for b in twins
    }
    assert {tuple(pair.ids) for pair in found.near_duplicates} == {
        p for p in expected if p[1] in copies
    }


def test_every_mirrored_copy_is_found_and_no_false_pair():
    files = {}
    for path in REAL.glob("*/photographs/*.jpg"):
        picture, name = ImageOps.mirror(Image.open(path)), f"{path.parts[-3]} {path.stem}"
        picture.thumbnail((512, 512))
        files[f"train/{name}.jpg"] = path.read_bytes()
        files[f"test/{name} mirrored.jpg"] = encode(picture, "JPEG", quality=70)
    found = eyesets.audit(eyesets.build("custom", write_tree("all", files)))
    assert found.verdict.test_in_train == found.verdict.test_cases == 53
    assert all(group.mirrored for group in found.groups)
    assert [g.ids[:2] for g in found.groups if len(g.ids) > 2] == [["gamma 0039", "gamma 0077"]]
    assert len(found.groups) == 52


def test_resized_and_mapped_back(palm):
    native, small = loaded(palm), loaded(eyesets.resize(palm, size=512, out="small"))
    row, truth = small["H0002"], pixels(native["H0002"]["disc_mask"]) > 0
    back = eyesets.native_mask(row, pixels(row["disc_mask"]))
    assert 2 * (back & truth).sum() / (back.sum() + truth.sum()) > 0.98
    assert eyesets.native_point(row, row["fovea_x"], row["fovea_y"]) == pytest.approx(
        (1394.82, 725.54), abs=0.005
    )
    dark = small["T0007"]
    ys, xs = np.nonzero(pixels(native["T0007"]["image"]).max(axis=2) > 8)
    assert dark["crop_x"] <= xs.min() <= xs.max() < dark["crop_x"] + dark["crop_size"]
    assert dark["crop_y"] <= ys.min() <= ys.max() < dark["crop_y"] + dark["crop_size"]


def test_a_submission_from_256_pixels_scores_natively(palm):
    small = eyesets.resize(palm, size=256, out="small")
    tasks = ("disc_mask", "fovea_x", "fovea_y")
    rows = eyesets.load(small, split="train")
    guesses = {row["image_id"]: {task: row[task] for task in tasks} for row in rows}
    entry = eyesets.submission(small, guesses, split="train", out="entry.zip")
    metrics = eyesets.score(palm, entry, split="train").metrics
    assert metrics["disc_dice"].value > 0.97
    assert metrics["fovea_distance"].value < 0.1


def test_a_disc_crop_of_refuge_maps_back():
    files = {
        "Test400/T0001.jpg": (REAL / "refuge/photographs/T0001.jpg").read_bytes(),
        "Disc_Cup_Masks/T0001.bmp": (REAL / "refuge/masks/T0001.bmp").read_bytes(),
    }
    native = eyesets.build("refuge", write_tree("REFUGE-Test", files), partial=True)
    (row,) = eyesets.load(eyesets.resize(native, size=512, crop="disc", out="discs"), split="test")
    greys = pixels(files["Disc_Cup_Masks/T0001.bmp"])
    for name, truth in (("disc_mask", greys < 255), ("cup_mask", greys == 0)):
        back = eyesets.native_mask(row, row[name])
        assert 2 * (back & truth).sum() / (back.sum() + truth.sum()) > 0.99


def test_real_files_under_a_clinics_names():
    names = {"H0002": "Müller, Jörg 12.03.2021", "H0003": "0007", "P0001": "scan v1.0"}
    files = {
        "labels.xlsx": xlsx(
            [("File Name", "Label"), *zip(names.values(), ("no", "no", "myopic"), strict=True)]
        )
    }
    for id, name in names.items():
        files[f"images/{name}.JPG"] = (REAL / f"palm/photographs/{id}.jpg").read_bytes()
        if id != "P0001":
            files[f"disc_masks/{name}.bmp"] = (REAL / f"palm/disc_masks/{id}.bmp").read_bytes()
    cli("build", "custom", write_tree("clinic", files))
    for name, row in loaded("custom").items():
        assert row["image"] == files[f"images/{name}.JPG"]
        if row["disc_mask"]:
            assert np.array_equal(
                255 - pixels(row["disc_mask"]), pixels(files[f"disc_masks/{name}.bmp"])
            )
    small = eyesets.resize("custom", size=512, out="small")
    assert eyesets.report(small).stat().st_size
    guesses = {
        r["image_id"]: {"label": r["label"], "disc_mask": r["disc_mask"]}
        for r in eyesets.load(small)["test"]
    }
    entry = eyesets.submission(small, guesses, split="test", out="entry.zip")
    metrics = eyesets.score("custom", entry, split="test").metrics
    assert (metrics["auc"].value, metrics["disc_dice"].n) == (1, 2)
    assert metrics["disc_dice"].value > 0.99


def test_a_real_submission():
    grades = table("gamma/sheets/validation_grades_transcribed.csv")
    files = gamma_c([Gamma(row["video_name"], int(row["label"]), slices=1) for row in grades])
    said = cli("build", "gamma", write_tree("source", without(files, "foveas"))).out
    assert "The labels of validation match" in said
    result = cli("score", "gamma", REAL / "gamma/predictions", "--split", "validation")
    assert "kappa   0.8031" in result.out
    assert "fovea_distance is not scored" in result.err


def test_the_2019_zips_beside_their_siblings():
    facts = {f["image_id"]: f for f in table("palm/facts.csv") if f["image_id"][0] != "T"}
    cases = [
        Palm(id, int(f["label"]), (float(f["fovea_x"]), float(f["fovea_y"])))
        for id, f in facts.items()
    ]
    real = {
        id: (REAL / "palm/photographs" / f["photograph"]).read_bytes() for id, f in facts.items()
    }
    blank = encode(np.full((2056, 2124), 255, np.uint8), "BMP")
    no_disc = {
        c["image_id"] for c in table("palm/canon_ids.csv") if c["has_disc"] == "0"
    } & real.keys()
    discs = {f"{id}.bmp": blank for id in no_disc} | snapshot(REAL / "palm/disc_masks")

    def part(prefixes, files):
        return {name: content for name, content in files.items() if name[0] in prefixes}

    photographs = {f"{id}.jpg": content for id, content in real.items()}
    points = [(n, f"{c.id}.jpg", *c.fovea) for n, c in enumerate(cases, 1) if c.split == "train"]
    inner = {
        "PALM-Training400.zip": zipped(under("PALM-Training400", part("HNP", photographs))),
        "PALM-Training400-Annotation-D&F.zip": zipped(
            under("Disc_Masks", part("HNP", discs))
            | {"Fovea_Location.xlsx": xlsx([("ID", "imgName", "Fovea_X", "Fovea_Y"), *points])}
        ),
    }
    workbook = "PM_Label_and_Fovea_Location.xlsx"
    truth = under("Disc_Masks", part("V", discs)) | {
        workbook: (REAL / "palm/sheets" / workbook).read_bytes()
    }
    files = {
        "training.zip": zipped(under("PALM-Training400", inner)),
        "validation.zip": zipped(under("PALM-Validation400", part("V", photographs))),
        "valid_gt.zip": zipped(under("PALM-Validation-GT", truth)),
    }
    siblings = under("a", snapshot(REAL / "refuge")) | under("b", snapshot(REAL / "adam"))
    said = cli("build", "palm", write_tree("Downloads", files | siblings), "--partial").out
    assert "The photographs on record of train, validation match the published ones." in said
    rows = loaded("palm")
    assert rows.keys() == facts.keys()
    assert no_disc == {"H0001", "H0004", "V0067"}
    for id, fact in facts.items():
        row = rows[id]
        assert (row["image"], row["pm_label"]) == (real[id], int(fact["label"]))
        assert (row["fovea_x"], row["fovea_y"]) == tuple(
            np.float32([fact["fovea_x"], fact["fovea_y"]])
        )
        assert row["device"] == {"1": "zeiss", "2": "canon"}[fact["device_code"]]
        if f"{id}.bmp" in discs:
            area = row["disc_mask"] and (pixels(row["disc_mask"]) == 255).sum()
            assert (area, row["has_disc_mask"]) == (
                int(fact["disc_pixels"] or 0) or None,
                id not in no_disc,
            )


def test_real_palm_submissions():
    canon = {row["image_id"] for row in table("palm/canon_ids.csv")}
    blanks = {size: encode(np.zeros((size[1], size[0], 3), np.uint8), "JPEG") for size in CAMERAS}
    files = {
        f"PALM-Testing400/T{n:04d}.jpg": blanks[CAMERAS[f"T{n:04d}" in canon]]
        for n in range(1, 401)
    }
    files["labels.csv"] = (REAL / "palm/sheets/test_labels_transcribed.csv").read_bytes()
    with zipfile.ZipFile(REAL / "palm/predictions/Disc_Segmentation.zip") as entry:
        files["PALM-Testing-GT/Disc_Masks/T0001.png"] = entry.read("T0001.png")
    assert "labels of test match" in cli("build", "palm", write_tree("s", files), "--partial").out
    found = eyesets.score("palm", REAL / "palm/predictions", split="test")
    assert found.metrics["auc"].value == pytest.approx(0.99877, abs=5e-6)
    assert (found.metrics["disc_dice"].value, found.metrics["disc_f1"].n) == (1, 400)
    assert found.read["disc_mask"] == ["Disc_Segmentation.zip/"]


def test_refuge_rows_from_a_folder_that_holds_all_the_real_files():
    shutil.copytree(
        REAL,
        "Downloads",
        copy_function=shutil.copyfile,
        ignore=shutil.ignore_patterns("*.zip", "facts.csv"),
    )
    cli("build", "refuge", "Downloads", "--partial")
    rows, facts = loaded("refuge"), [f for f in table("refuge/facts.csv") if f["edition"] == "2018"]
    assert rows.keys() == {fact["image_id"] for fact in facts}
    for fact in facts:
        row = rows[fact["image_id"]]
        assert hashlib.sha256(row["image"]).hexdigest().startswith(fact["sha256_prefix"])
        assert (row["split"], row["glaucoma_label"]) == (fact["split"], int(fact["label"]))
        for name in ("width", "height", "fovea_x", "fovea_y", "vcdr"):
            assert row[name] == (pytest.approx(float(fact[name]), rel=1e-5) if fact[name] else None)
        for name in ("disc", "cup"):
            area = row[f"{name}_mask"] and str((pixels(row[f"{name}_mask"]) == 255).sum())
            assert area == (fact[f"{name}_pixels"] or None)
    cli("build", "palm", "Downloads", "--partial")
    for id, row in loaded("palm").items():
        assert row["image"] == (REAL / f"palm/photographs/{id}.jpg").read_bytes()


def test_a_real_refuge_entry():
    blank = encode(np.zeros((1634, 1634, 3), np.uint8), "JPEG")
    files = {f"Test400/T{n:04d}.jpg": blank for n in range(1, 401)}
    files["labels.csv"] = (REAL / "refuge/sheets/test_labels_transcribed.csv").read_bytes()
    files["Disc_Cup_Masks/T0001.bmp"] = (REAL / "refuge/masks/T0001.bmp").read_bytes()
    assert "labels of test match" in cli("build", "refuge", write_tree("s", files), "--partial").out
    found = eyesets.score(
        "refuge", REAL / "refuge/predictions/REFUGE_test_dataset.zip", split="test"
    )
    values = {name: estimate.value for name, estimate in found.metrics.items()}
    with zipfile.ZipFile(REAL / "refuge/predictions/REFUGE_test_dataset.zip") as entry:
        lines = sorted(entry.read("CUHKMED/classification_results.csv").decode().splitlines()[1:])
    truth = [int(row["label"]) for row in table("refuge/sheets/test_labels_transcribed.csv")]
    risks = [float(line.split(",")[1]) for line in lines]
    false_rate, true_rate, _ = roc_curve(truth, risks)
    del values["calibration_slope"], values["calibration_intercept"]
    assert values.pop("brier") == pytest.approx(brier_score_loss(truth, risks))
    assert values.pop("sensitivity_at_specificity_85") == np.interp(0.15, false_rate, true_rate)
    assert values == pytest.approx(
        {
            "auc": 0.964375,
            "disc_dice": 0.958904,
            "cup_dice": 0.9463,
            "vcdr_error": 0.527897 - 0.516949,
        },
        abs=2e-6,
    )


def test_the_whole_of_chase():
    said = cli("build", "chase", REAL / "chase")
    assert (said.err, "This is the published data" in said.out) == ("", True)
    train = eyesets.load("chase", split="train")
    for fit, held_out in eyesets.folds(train):
        assert (len(held_out), set(fit["patient_id"]) & set(held_out["patient_id"])) == (4, set())
    second = {row["image_id"]: {"vessel_mask": row["second_vessel_mask"]} for row in train}
    dice = eyesets.score("chase", second, split="train").metrics["vessel_dice"]
    assert dice.value == pytest.approx(0.7681, abs=5e-5)
