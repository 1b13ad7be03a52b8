"""`eyesets score` reads challenge submissions, and agrees with scikit-learn and worked examples."""

import math
import re
import shlex

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.metrics import cohen_kappa_score, f1_score, roc_auc_score

import eyesets
from cases.gamma import Gamma, gamma_c
from cases.palm import PALM, Palm, baidu_2021, figshare
from cases.pictures import rectangle
from helpers import (
    built,
    cli,
    csv,
    encode,
    places,
    scored,
    without,
    write,
    write_tree,
    zipped,
)

SIZE, AREA = (61, 48), 61 * 48


def score(*arguments, split="train"):
    return scored("out", *arguments, "--split", split)


def values(metrics):
    return {name: pytest.approx((found["value"], found["n"])) for name, found in metrics.items()}


def submission(inside=0, outside=255):
    discs = {
        "H0001": (10, 20, 20, 28),
        "N0001": (10, 20, 20, 24),
        "P0001": (5, 5, 9, 9),
        "P0002": None,
    }
    risks = [("P0002.jpg", 0.4), ("H0001.jpg", 0.4), ("P0001.jpg", 0.9), ("N0001.jpg", 0.1)]
    points = [("H0001", 33.25, 24.5), ("N0001", 31.75, 21), ("P0001", 9, 9), ("P0002", 12.5, 30)]
    return {
        "Classification_Results.csv": csv([("FileName", "PM Risk"), *risks]),
        "Fovea_Localization_Results.csv": csv([("FileName", "Fovea_X", "Fovea_Y"), *points]),
        **{
            f"Disc_Segmentation/{id}.png": encode(rectangle(SIZE, box, inside, outside), "PNG")
            for id, box in discs.items()
        },
    }


def test_a_palm_submission_loose_in_a_folder_or_zipped():
    built("palm", figshare())
    folder = write_tree("entry", submission())
    found, logits = score(folder), logit([0.4, 0.4, 0.9, 0.1])
    assert values(found["metrics"]) == {
        "auc": (3.5 / 4, 4),
        "brier": ((0.6**2 + 0.4**2 + 0.1**2 + 0.1**2) / 4, 4),
        "calibration_intercept": (brentq(lambda a: expit(a + logits).sum() - 2, -9, 9), 4),
        "fovea_distance": ((5 + 0 + 10) / 3, 3),
        "disc_dice": ((1 + 2 / 3 + 0) / 3, 3),
        "disc_sensitivity": ((1 + 1 / 2 + 0) / 3, 3),
        "disc_specificity": (1 - 16 / AREA / 4, 4),
        "disc_accuracy": (1 - (40 + 16 + 80) / AREA / 4, 4),
        "disc_f1": (f1_score([1, 1, 0, 1], [1, 1, 1, 0]), 4),
    }
    assert found["shared_ids"] == ["P0002"]
    assert values(found["without_shared"])["fovea_distance"] == (2.5, 2)
    assert found["warnings"] == []
    assert score(write("entry.zip", zipped(submission()))) == found
    assert score(*(folder / name for name in submission())) == found
    assert score(write_tree("greys", submission(127, 128))) == found
    said = cli("score", "out", folder, "--split", "train").out
    assert "without shared" in said
    assert re.findall(r"disc_(?!mask)[a-z0-9]+", said) == ["disc_dice", "disc_f1"]


def test_polarity_is_explicit_and_an_inversion_is_pointed_out():
    built("palm", figshare())
    white = write_tree("white", submission(255, 0))
    assert "looks inverted" in score(white)["warnings"][0]
    assert score(white, "--foreground", "white") == score(write_tree("black", submission()))


def replaced(old, new):
    return {
        "Classification_Results.csv": submission()["Classification_Results.csv"].replace(old, new)
    }


SHEET = "entry: Classification_Results.csv"
FAULTS = {
    "missing": (replaced(b"N0001.jpg,0.1\n", b""), {"no-prediction": "`pm_label`"}, "N0001"),
    "unknown": (replaced(b"0.1\n", b"0.1\nV0001,1\n"), {"unknown-id": f"{SHEET}, row 6"}, "V0001"),
    "no id": (replaced(b"0.1\n", b"0.1\ncat.jpg,1\n"), {"no-id": ""}, "'cat.jpg'"),
    "repeated": (replaced(b"0.1\n", b"0.1\nn1,0.1\n"), {"same-id": "N0001"}, "row 6"),
    "NaN": (replaced(b"0.1", b"nan"), {"no-value": f"{SHEET}, row 5"}, "'PM Risk'"),
    "empty": (replaced(b"0.1", b""), {"no-value": f"{SHEET}, row 5"}, "'PM Risk'"),
    "mask size": (
        submission() | {"Disc_Segmentation/P0001.png": encode(rectangle((9, 9), None), "PNG")},
        {"mask-size": "entry: Disc_Segmentation/P0001.png"},
        "9x9",
    ),
    "no mask": (without(submission(), "P0002.png"), {"no-prediction": "`disc_mask`"}, "P0002"),
    "nothing": ({"a.bin": b""}, {"nothing-found": "entry"}, "(FileName, PM Risk)"),
}


def refusal(files):
    built("palm", figshare())
    return cli("score", "out", write_tree("entry", files), "--split", "train", status=1)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_submission_is_not_scored(fault):
    files, expected, datum = FAULTS[fault]
    result = refusal(files)
    assert places(result) == expected
    assert datum in result.err


def test_masks_of_0_and_1_are_not_scored():
    assert "class numbers" in refusal(submission(1, 0)).err


def test_cases_share_a_message_only_if_they_have_the_same_fault_in_the_same_column():
    files = submission() | replaced(b"0.4", b"high")
    points = "Fovea_Localization_Results.csv"
    files[points] = files[points].replace(b"9,9", b"x,9")
    for id, side in (("H0001", 8), ("P0001", 9)):
        files[f"Disc_Segmentation/{id}.png"] = encode(rectangle((side, side), None), "PNG")
    assert [(problem.code, problem.ids) for problem in refusal(files).problems] == [
        ("bad-value", ("P0002", "H0001")),
        ("bad-value", ("P0001",)),
        ("mask-size", ("H0001", "P0001")),
    ]


def test_a_split_without_labels_or_with_one_class_is_refused():
    built("palm", baidu_2021(PALM[2:]))
    for split, ids, cause in (
        ("test", "T0001 T0002", "unlabelled"),
        ("train", "P0001 P0002", "single class"),
    ):
        with pytest.raises(eyesets.EyesetsError) as error:
            eyesets.score("out", {id: {"pm_label": 0.5} for id in ids.split()}, split=split)
        (problem,) = error.value.problems
        assert (problem.code, cause in problem.cause) == ("no-metric", True)


def test_auc_with_ties_and_its_interval():
    random = np.random.default_rng(1)
    truth = random.integers(0, 2, 120)
    risks = np.round(random.normal(truth, 1))
    cases = [Palm(f"V{n + 1:04d}", int(label), (1, 1)) for n, label in enumerate(truth)]
    built("palm", figshare(cases))
    predictions = {case.id: {"pm_label": risk} for case, risk in zip(cases, risks, strict=True)}
    auc = eyesets.score("out", predictions, split="validation").metrics["auc"]
    assert auc.value == pytest.approx(roc_auc_score(truth, risks))
    draws = [roc_auc_score(truth[i], risks[i]) for i in random.integers(0, 120, (600, 120))]
    assert (auc.low, auc.high) == pytest.approx(np.percentile(draws, [2.5, 97.5]), abs=0.015)
    assert (
        eyesets.score("out", dict(reversed(predictions.items())), split="validation").metrics["auc"]
        == auc
    )


@pytest.mark.parametrize("grades", [(0, 1, 2), (0, 2)])
def test_kappa_equals_scikit_learns(grades):
    random = np.random.default_rng(2)
    truth = random.choice(grades, 30)
    guesses = np.where(random.random(30) < 0.6, truth, random.choice(grades, 30))
    built(
        "gamma",
        gamma_c([Gamma(f"{n + 1:04d}", int(grade), slices=1) for n, grade in enumerate(truth)]),
    )
    rows = [
        (n + 1, *(int(guess == grade) for grade in range(3))) for n, guess in enumerate(guesses)
    ]
    entry = write(
        "Classification_Results.csv", csv([("data", "non", "early", "mid_advanced"), *rows])
    )
    expected = cohen_kappa_score(truth, guesses, labels=[0, 1, 2], weights="quadratic")
    assert score(entry)["metrics"]["kappa"]["value"] == pytest.approx(expected)


def test_gamma_masks_with_interpolated_greys_and_foveas():
    built("gamma", gamma_c())
    disc = rectangle((60, 40), (10, 10, 30, 30), 191, 192)
    levels = np.minimum(disc, rectangle((60, 40), (15, 15, 25, 23), 63, 255))
    files = {f"Disc_Cup_Segmentations/{id}.bmp": encode(levels, "BMP") for id in ("0101", "0102")}
    files["Localization_Results.csv"] = csv(
        [("data", "Fovea_X", "Fovea_Y"), (101, 36.5, 24.25), (102, 30.5, 20.25)]
    )
    found = values(score(write_tree("entry", files), split="validation")["metrics"])
    expected = {
        "fovea_distance": (math.hypot(0.1, 0.1) / 2, 2),
        "disc_dice": (1, 2),
        "cup_dice": ((1 + 2 * 40 / 120) / 2, 2),
        "vcdr_error": (0.1, 2),
    }
    assert {name: found[name] for name in expected} == expected
    for command in (["score", "out", "entry"], ["compare", "out", "--model", "a=entry"]):
        said = cli(*command, "--split", "validation").out
        assert re.findall(r"^  ([a-z]+_\w+)", said, re.MULTILINE) == list(expected)


def test_predictions_in_memory():
    built("palm", figshare())
    right = {
        row["image_id"]: {
            "fovea": (row["fovea_x"], row["fovea_y"]),
            "atrophy_mask": row["atrophy_mask"],
        }
        for row in eyesets.load("out", split="train")
    }
    metrics = eyesets.score("out", right, split="train").metrics
    kinds = ("dice", "sensitivity", "specificity", "accuracy", "f1")
    expected = {"fovea_distance": 0} | {f"atrophy_{kind}": 1 for kind in kinds}
    assert {name: found.value for name, found in metrics.items()} == expected
    wrong = (
        ({"fovea": (1, math.nan)}, {"bad-value": "predictions['H0001']"}),
        ({"atrophy_mask": np.full((48, 61), 0.3)}, {"maps-among-masks": "`atrophy_mask`"}),
        ({"atrophy_mask": np.ones((2, 2))}, {"mask-size": "predictions['H0001']['atrophy_mask']"}),
        ({"x": 1}, {"unknown-key": "predictions['H0001']"}),
    )
    for change, expected in wrong:
        with pytest.raises(eyesets.EyesetsError, match="H0001") as error:
            eyesets.score("out", right | {"H0001": right["H0001"] | change}, split="train")
        assert expected.items() <= places(error.value).items()


WRONG_GRADES = {"0001": (0, 1), "0002": (1, 2), "0010": (2, 0)}


def grade_sheet(header):
    return write(
        "s.csv", csv([header.split(","), *((id, *pair) for id, pair in WRONG_GRADES.items())])
    )


@pytest.mark.parametrize(
    "header", ["data,label,pred", "sample_id,grade,grade_pred", "data,gt,grade"]
)
def test_a_column_marked_as_a_prediction_wins_over_the_truth(header):
    built("gamma", gamma_c())
    found, (id, _, guess) = score(grade_sheet(header)), header.split(",")
    assert found["metrics"]["kappa"]["value"] == pytest.approx(-0.5)
    assert found["read"] == {"grade": [f"s.csv ({id}, {guess})"]}
    assert (
        f"Read grade from s.csv ({id}, {guess})"
        in cli("score", "out", "s.csv", "--split", "train").out
    )


@pytest.mark.parametrize(
    ("header", "code"),
    [
        ("data,y_true,y_pred", "unclear-column"),
        ("data,label,resnet", "unclear-column"),
        ("data,grade,grade (predicted)", "truth-as-prediction"),
        ("data,grade,unet_pred", "truth-as-prediction"),
        ("data,pred,prediction", "truth-as-prediction"),
    ],
)
def test_beside_the_truth_an_unknown_header_needs_the_printed_option(header, code):
    built("gamma", gamma_c())
    result = cli("score", "out", grade_sheet(header), "--split", "train", status=1)
    assert places(result) == {code: "s.csv"}
    assert all(f"'{title}'" in result.problems[0].cause for title in header.split(","))
    found = score("s.csv", *shlex.split(result.problems[0].remedy.rstrip("."))[3:5])
    assert found["metrics"]["kappa"]["value"] == pytest.approx(-0.5)


@pytest.mark.parametrize(
    "header",
    [
        "probability_normal,prob_pm",
        "prob_0,prob_1",
        "prob (non-PM),prob (PM)",
        "label,score",
        "pred,PM Risk",
    ],
)
def test_the_risk_is_read_from_the_right_one_of_two_columns(header):
    built("palm", figshare())
    sheet = write("s.csv", f"FileName,{header}\nV0001,1,0.1\nV0002,0,0.9".encode())
    assert score(sheet, split="validation")["metrics"]["auc"]["value"] == 1


def test_predicted_points_are_read_and_a_wrong_scale_is_pointed_out():
    built("palm", figshare())
    rows = "V0001,33,22.25,16.5,11\nV0002,34.5,23,17,11.5"
    found = score(
        write("s.csv", f"image,Fovea_X,Fovea_Y,x_pred,y_pred\n{rows}".encode()), split="validation"
    )
    assert found["read"] == {"fovea": ["s.csv (image, x_pred, y_pred)"]}
    assert "0.5 times the true x" in found["warnings"][0]


@pytest.mark.parametrize("name", ["Disc_Segmentation.zip", "disc_segmentations-val (1).zip"])
def test_masks_at_the_root_of_an_archive_are_known_by_its_name(name):
    built("palm", figshare())
    masks = {f"{case.id}.png": case.mask("disc", "PNG") for case in PALM[4:6]}
    assert (
        score(write(name, zipped(masks)), split="validation")["metrics"]["disc_dice"]["value"] == 1
    )


def test_masks_that_all_read_as_empty_are_pointed_out():
    built("palm", figshare())
    assert "reads as empty in all 4" in score(write_tree("s", submission(128)))["warnings"][0]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("data,grade,p0,p1,p2", "1,0,.1,.8,.1\n2,1,.1,.1,.8\n10,2,.8,.1,.1"),
        ("data,non,early,mid_advanced,resnet", "1,1,0,0,1\n2,0,1,0,2\n10,0,0,1,0"),
        ("data,grade,regression", "1,0,0.2\n2,1,1.7\n10,2,1.1"),
        ("data,Fovea_X,Fovea_Y,x_est,y_est", "1,30.5,20.25,1,1\n2,0,0,1,1\n10,41,12.5,1,1"),
    ],
    ids=["label", "one-hot", "other numbers", "fovea"],
)
def test_a_copy_of_the_truth_is_refused_if_other_columns_hold_numbers(header, rows):
    built("gamma", gamma_c())
    sheet = write("s.csv", f"{header}\n{rows}".encode())
    (problem,) = cli("score", "out", sheet, "--split", "train", status=1).problems
    assert (problem.code, problem.place) == ("truth-as-prediction", "s.csv")
    assert header.split(",")[-1] in problem.cause.partition("Its headers")[0]
