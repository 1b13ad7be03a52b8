"""Operating points, calibration and HD95 agree with scikit-learn, SciPy and MONAI."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss, precision_score, recall_score, roc_curve

import eyesets
from cases import drive
from cases.gamma import gamma_c
from cases.palm import figshare
from cases.pictures import photograph, rectangle
from cases.screening import arrays, risks, split
from helpers import built, cli, csv, encode, scored, write

TEST = split("test")
RATES = ("sensitivity", "specificity", "ppv", "npv")


def rates(truth, positive):
    return [
        f(truth, positive, pos_label=c) for f in (recall_score, precision_score) for c in (1, 0)
    ]


def values_of(scores):
    return {name: metric["value"] for name, metric in scores["metrics"].items()}


def test_a_risk_at_the_threshold_is_positive_and_calibration_is_a_logistic_fit(screening):
    truth, risk = arrays(TEST, "label", "vit")
    threshold = np.sort(risk)[50]
    found = scored(
        screening, risks("p.csv", TEST, "vit"), "--split", "test", "--threshold", threshold
    )
    values = values_of(found)
    assert [values[name] for name in RATES] == pytest.approx(rates(truth, risk >= threshold))
    assert found["threshold"] == threshold
    fit = LogisticRegression(C=np.inf, tol=1e-10).fit(logit(risk)[:, None], truth)
    assert values["brier"] == pytest.approx(brier_score_loss(truth, risk))
    assert values["calibration_slope"] == pytest.approx(fit.coef_[0, 0], abs=1e-5)
    in_the_large = minimize_scalar(lambda shift: log_loss(truth, expit(shift + logit(risk)))).x
    assert values["calibration_intercept"] == pytest.approx(in_the_large, abs=1e-5)


@pytest.mark.parametrize("wanted", [0.85, 1])
def test_the_threshold_for_a_specificity_is_on_the_roc_curve_and_can_be_passed_on(
    screening, wanted
):
    cases = [replace(eye, vit=round(eye.vit * 20 - 10) / 3) for eye in TEST]
    arguments = (screening, risks("p.csv", cases, "vit"), "--split", "test")
    false_rates, _, thresholds = roc_curve(*arrays(cases, "label", "vit"), drop_intermediate=False)
    found = scored(*arguments, "--at-specificity", wanted)
    assert found["threshold"] == thresholds[false_rates <= 1 - wanted + 1e-9][-1]
    printed = re.search(r"--threshold (\S+)", "\n".join(found["notes"]))[1]
    assert values_of(scored(*arguments, "--threshold", printed)) == values_of(found)


def test_each_resample_finds_its_own_threshold_on_all_cases_even_for_a_group(screening):
    truth, risk, site = arrays(TEST, "label", "vit", "site")
    random, draws = np.random.RandomState(1), []
    for _ in range(3000):
        eyes = (2 * random.randint(60, size=(60, 1)) + [0, 1]).ravel()
        negatives = np.sort(risk[eyes][truth[eyes] == 0])
        positives = eyes[truth[eyes] == 1]
        found = risk[positives] > negatives[math.ceil(len(negatives) * 95 / 100) - 1]
        draws.append((found.mean(), found[site[positives] == "north"].mean()))
    sheet = risks("p.csv", TEST, "vit")
    scores = eyesets.score(screening, sheet, split="test", at_specificity=0.95, by="site")
    whole, north = scores.metrics["sensitivity"], scores.groups["site"]["north"]["sensitivity"]
    expected = np.percentile(draws, [2.5, 97.5], axis=0).T.ravel()
    assert [whole.low, whole.high, north.low, north.high] == pytest.approx(expected, abs=0.04)
    is_north = (site == "north") & (truth == 1)
    assert (north.value, north.n) == ((risk[is_north] >= scores.threshold).mean(), 60)


def test_no_risk_reaches_the_specificity_if_the_highest_is_of_a_negative():
    built("palm", figshare())
    guesses = {"V0001": {"pm_label": 0.9}, "V0002": {"pm_label": 0.2}}
    scores = eyesets.score("out", guesses, split="validation", at_specificity=0.5)
    assert [scores.metrics[name].value for name in RATES[:2]] == [0, 1]
    assert scores.warnings[0].startswith("ppv is not scored")


@pytest.mark.parametrize(
    ("change", "metrics", "note"),
    [
        (lambda eye: logit(eye.vit), ["auc"], "not all from 0 to 1"),
        (lambda eye: round(eye.vit), ["auc"], "classes, not risks"),
        (lambda e: (e.label + e.vit) / 2, ["auc", "brier", "calibration_intercept"], "not overlap"),
    ],
    ids=["logits", "classes", "separated"],
)
def test_calibration_is_left_out_with_a_reason(screening, change, metrics, note):
    scores = eyesets.score(screening, {e.id: {"label": change(e)} for e in TEST}, split="test")
    assert (list(scores.metrics), scores.warnings) == (metrics, [])
    assert note in str(scores)


def test_each_of_several_labels_gets_its_own_threshold():
    files = {f"images/{id}.jpg": photograph(id, (16, 16)) for id in "abc"}
    sheet = b"file_name,amd,dme\na,0,1\nb,1,0\nc,1,1"
    built("custom", files | {"labels.csv": sheet}, "--label", "amd", "--label", "dme")
    write("p.csv", csv([("image", "prob_amd", "dme_risk"), ("a", 1, 7), ("b", 2, 5), ("c", 3, 4)]))
    found = scored("out", "p.csv", "--split", "test", "--at-specificity", 1)
    assert (found["threshold"], found["thresholds"]) == (None, {"amd_label": 2, "dme_label": 7})
    assert [found["metrics"][f"{n}_sensitivity"]["value"] for n in ("amd", "dme")] == [1, 0.5]
    flags = found["notes"][-1].partition(" pass ")[2].split()
    assert values_of(scored("out", "p.csv", "--split", "test", *flags)) == values_of(found)


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        ("--threshold 0.5 --at-specificity 0.9", 2, "not both"),
        ("--at-specificity 90", 2, "up to 1"),
        ("--threshold nan", 2, "takes a number"),
        ("--threshold 0.4 --threshold 0.5", 2, "NAME=T for each label"),
        ("--threshold grade=0.4 --threshold grade=0.5", 2, "names a label twice"),
        ("--threshold grade=0.5", 2, "no scored label of two classes"),
        ("--threshold 0.5", 1, "label with two classes"),
        ("--hd95", 1, "is for masks"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(flags, status, cause):
    built("gamma", gamma_c())
    sheet = write("g.csv", b"data,pred\n1,0\n2,1\n10,0")
    assert (
        cause in cli("score", "out", sheet, "--split", "train", *flags.split(), status=status).err
    )


def blobs():
    """Return a true and a predicted mask by id. Some touch the frame or have several pieces."""
    random = np.random.RandomState(1)
    coarse = random.rand(4, 2, 6, 8) > np.array([0.6, 0.9])[:, None, None]
    return dict(zip("abcd", coarse.repeat(5, axis=2).repeat(5, axis=3), strict=True))


def distances(masks):
    files = {f"images/{id}.jpg": photograph(id, (40, 30)) for id in masks}
    files |= {
        f"spot_masks/{id}.png": encode(true * np.uint8(255), "PNG")
        for id, (true, _) in masks.items()
    }
    description = """photographs = "images/{id}.jpg"
        masks.spot = { files = "spot_masks/{id}.png", values = [255] }"""
    built("custom", files | {"dataset.toml": description.encode()})
    guesses = {id: {"spot_mask": guess} for id, (_, guess) in masks.items()}
    scores = eyesets.score("out", guesses, split="test", hd95=True)
    return scores.per_sample["spot_hd95"].tolist(), scores.metrics["spot_hd95"]


def test_hd95_is_that_of_all_pairs_of_edge_pixels_and_a_miss_counts_as_the_diagonal():
    def edge(mask):
        around = np.pad(mask, 1)
        inner = around[:-2, 1:-1] & around[2:, 1:-1] & around[1:-1, :-2] & around[1:-1, 2:]
        return np.argwhere(mask & ~inner)

    pairs = [cdist(edge(true), edge(guess)) for true, guess in blobs().values()]
    expected = [max(np.percentile(d.min(axis), 95) for axis in (0, 1)) for d in pairs]
    full, empty = blobs()["a"][0], np.zeros((30, 40), bool)
    each, mean = distances(blobs() | {"e": (full, empty), "f": (empty, full)})
    assert each == pytest.approx([*expected, 50, math.nan], nan_ok=True)
    assert (mean.value, mean.n) == pytest.approx((np.mean([*expected, 50]), 5))


def test_hd95_equals_monais():
    metrics, torch = pytest.importorskip("monai.metrics"), pytest.importorskip("torch")
    true, guess = torch.tensor(np.array([*blobs().values()]))[:, :, None].unbind(1)
    expected = metrics.compute_hausdorff_distance(guess, true, True, percentile=95)
    assert distances(blobs())[0] == pytest.approx(expected.ravel().tolist(), rel=1e-5)


def test_hd95_counts_only_what_lies_in_the_region():
    files, line = drive.older_edition((21, 1)), rectangle(drive.SIZE, (10, 8, 12, 30))
    built("drive", files | {"test/1st_manual/01_manual1.gif": encode(line, "GIF")})
    guess = np.roll(line, 3, axis=1) | rectangle(drive.SIZE, (0, 0, 40, 2))
    scores = eyesets.score("out", {"01_test": {"vessel_mask": guess}}, split="test", hd95=True)
    assert scores.metrics["vessel_hd95"].value == 3


def test_a_column_of_only_0_and_1_for_grades_must_name_its_label():
    files = {f"images/{n}.jpg": photograph(str(n), (16, 16)) for n in range(5)}
    sheet = csv([("file_name", "dr"), *((n, n) for n in range(5))])
    built("custom", files | {"labels.csv": sheet}, "--label", "dr")
    for header, flags in (("pred_dr", ()), ("pred", ("--column", "label=pred"))):
        sheet = write("p.csv", f"file_name,{header}\n0,0\n1,0\n2,1.0\n3,1\n4,1".encode())
        assert values_of(scored("out", sheet, "--split", "test", *flags))["accuracy"] == 0.2
    (problem,) = cli("score", "out", sheet, "--split", "test", status=1).problems
    assert (problem.code, problem.place) == ("yes-or-no", "p.csv")
    assert "--column label=pred" in problem.remedy
