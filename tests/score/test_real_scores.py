"""Real challenge submissions and CHASE_DB1's second observer get their known scores."""

import re
import zipfile

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, roc_curve

import eyesets
from cases.gamma import Gamma, gamma_c
from helpers import cli, encode, without, write_tree
from real_files import REAL, needs_real, table

pytestmark = [pytest.mark.real, needs_real]


CAMERAS = (2124, 2056), (1444, 1444)


def test_a_gamma_submission_gets_its_known_kappa():
    grades = table("gamma/sheets/validation_grades_transcribed.csv")
    files = gamma_c([Gamma(row["video_name"], int(row["label"]), slices=1) for row in grades])
    said = cli("build", "gamma", write_tree("source", without(files, "fovea"))).out
    assert "The labels of validation match" in said
    result = cli("score", "gamma", REAL / "gamma/predictions", "--split", "validation")
    assert re.search(r"kappa +0.8031", result.out)
    assert "fovea_distance is not scored" in result.err


def test_palm_submissions_get_their_known_scores():
    canon = {row["image_id"] for row in table("palm/canon_ids.csv")}
    blanks = {size: encode(np.zeros((size[1], size[0], 3), np.uint8), "JPEG") for size in CAMERAS}
    files = {
        f"PALM-Testing400/T{n:04d}.jpg": blanks[CAMERAS[f"T{n:04d}" in canon]]
        for n in range(1, 401)
    }
    labels = REAL / "palm/sheets/test_labels_transcribed.csv"
    with zipfile.ZipFile(REAL / "palm/predictions/Disc_Segmentation.zip") as entry:
        files["PALM-Testing-GT/Disc_Masks/T0001.png"] = entry.read("T0001.png")
    assert (
        "labels of test match"
        in cli("build", "palm", write_tree("s", files), labels, "--partial").out
    )
    found = eyesets.score("palm", REAL / "palm/predictions", split="test")
    assert found.metrics["auc"].value == pytest.approx(0.99877, abs=5e-6)
    assert (found.metrics["disc_dice"].value, found.metrics["disc_f1"].n) == (1, 400)
    assert found.read["disc_mask"] == ["Disc_Segmentation.zip/"]


def test_a_refuge_submission_gets_its_known_scores():
    blank = encode(np.zeros((1634, 1634, 3), np.uint8), "JPEG")
    files = {f"Test400/T{n:04d}.jpg": blank for n in range(1, 401)}
    labels = REAL / "refuge/sheets/test_labels_transcribed.csv"
    files["REFUGE-Test-GT/Disc_Cup_Masks/T0001.bmp"] = (
        REAL / "refuge/masks/T0001.bmp"
    ).read_bytes()
    assert (
        "labels of test match"
        in cli("build", "refuge", write_tree("s", files), labels, "--partial").out
    )
    found = eyesets.score(
        "refuge", REAL / "refuge/predictions/REFUGE_test_dataset.zip", split="test"
    )
    values = {name: estimate.value for name, estimate in found.metrics.items()}
    with zipfile.ZipFile(REAL / "refuge/predictions/REFUGE_test_dataset.zip") as entry:
        lines = sorted(entry.read("CUHKMED/classification_results.csv").decode().splitlines()[1:])
    truth = [int(row["label"]) for row in table("refuge/sheets/test_labels_transcribed.csv")]
    risks = [float(line.split(",")[1]) for line in lines]
    false_rate, true_rate, _ = roc_curve(truth, risks)
    assert values.pop("brier") == pytest.approx(brier_score_loss(truth, risks))
    assert values.pop("sensitivity_at_specificity_85") == np.interp(0.15, false_rate, true_rate)
    known = {"auc": 0.964375, "disc_dice": 0.958904, "cup_dice": 0.9463}
    known["vcdr_error"] = 0.527897 - 0.516949
    assert {name: values[name] for name in known} == pytest.approx(known, abs=2e-6)


def test_chase_is_the_published_data_and_its_second_observer_gets_the_known_dice():
    said = cli("build", "chase", REAL / "chase")
    assert (said.err, "This is the published data" in said.out) == ("", True)
    train = eyesets.load("chase", split="train")
    for fit, held_out in eyesets.folds(train):
        assert (len(held_out), set(fit["patient_id"]) & set(held_out["patient_id"])) == (4, set())
    second = {row["image_id"]: {"vessel_mask": row["second_vessel_mask"]} for row in train}
    dice = eyesets.score("chase", second, split="train").metrics["vessel_dice"]
    assert dice.value == pytest.approx(0.7681, abs=5e-5)


def drawn(paths):
    """Text after the end of a JPEG makes each file differ."""
    blank = encode(np.zeros((24, 24, 3), np.uint8), "JPEG")
    return {path: blank + path.encode() for path in paths}


def test_a_deepdrid_entry_gets_its_known_kappa():
    grades, top = REAL / "deepdrid/Challenge1_labels_derived.csv", "Online-Challenge1&2-Evaluation"
    ids = [row["image_id"] for row in table(grades)]
    files = drawn(f"{top}/Images/{id.split('_')[0]}/{id}.jpg" for id in ids)
    files[f"{top}/Challenge1_labels.csv"] = grades.read_bytes()
    cli("build", "deepdrid", write_tree("source", files), "--partial")
    found = eyesets.score("deepdrid", REAL / "deepdrid/predictions", split="test")
    assert found.metrics["dr_kappa"].value == pytest.approx(0.879665, abs=5e-7)
    assert found.warnings == []


def test_a_model_on_messidor2_gets_its_known_kappa_although_its_sheet_has_the_truth():
    sheets = [REAL / "messidor2" / name for name in ("messidor_data.csv", "messidor-2.csv")]
    files = drawn(f"IMAGES/{row['image_id']}" for row in table(sheets[0]))
    cli("build", "messidor2", write_tree("source", files), *sheets)
    found = eyesets.score("messidor2", REAL / "messidor2/predictions", split="test")
    assert found.metrics["dr_kappa"].value == pytest.approx(0.797612, abs=5e-7)
    assert (found.metrics["dr_kappa"].n, found.warnings) == (1744, [])
    found = eyesets.score("messidor2", REAL / "messidor2/predictions", positive=[2, 3, 4])
    assert found.metrics["dr_auc"].value == pytest.approx(0.948417, abs=5e-7)
