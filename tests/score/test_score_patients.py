"""`eyesets score` resamples patients for its intervals, and gives scores by group."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import bootstrap, norm
from sklearn.metrics import brier_score_loss, roc_auc_score

import eyesets
from cases.pictures import photograph
from cases.screening import Eye, arrays, eyes, risks, source, split
from helpers import built, cli, csv, places, scored, write

TEST = split("test")


def logits(cases):
    """Return logits, which are quicker to score than risks because they get no calibration."""
    return {eye.id: {"label": eye.resnet * 10 - 5} for eye in cases}


def test_the_interval_is_that_of_scipys_bootstrap_of_patients(screening):
    found = scored(screening, risks("p.csv", TEST, "resnet"), "--split", "test")
    truth, risk = (values.reshape(-1, 2) for values in arrays(TEST, "label", "resnet"))
    errors = ((truth - risk) ** 2).mean(axis=1)
    expected = bootstrap([errors], np.mean, method="percentile", rng=0).confidence_interval
    brier = found["metrics"]["brier"]
    assert (brier["low"], brier["high"]) == pytest.approx(expected, abs=0.003)
    digest = json.loads((screening / "manifest.json").read_bytes())["digest"]
    assert (found["resampled"], found["digest"], found["warnings"]) == ("patients", digest, [])
    said = cli("score", screening, "p.csv", "--split", "test").out
    assert said.startswith(f"clinic, test (build {digest})")
    assert "resample patients: 120 cases of 60 patients" in said


def test_copies_of_a_photograph_do_not_narrow_an_interval():
    def interval(copies):
        names = {f"{n:02d}{'abc'[copy]}": n for n in range(20) for copy in range(copies)}
        files = {f"images/{id}.jpg": photograph(str(n), (16, 16)) for id, n in names.items()}
        rows = [("file_name", "label"), *((id, n % 2) for id, n in names.items())]
        built("custom", files | {"labels.csv": csv(rows)})
        guesses = {id: {"label": n % 2 + n % 3} for id, n in names.items()}
        scores = eyesets.score("out", guesses, split="test")
        return scores.resampled, scores.metrics["auc"].low, scores.metrics["auc"].high

    assert interval(1) == pytest.approx(interval(3))


def test_a_patient_in_two_splits_is_named_and_cases_without_one_count_singly():
    cases = eyes(12)
    cases[0] = replace(cases[0], patient=cases[-1].patient)
    cases[8:10] = [replace(eye, patient="") for eye in cases[8:10]]
    eyesets.build("custom", source(cases), label="Glaucoma", out="out")
    scores = eyesets.score("out", logits(cases[8:]), split="test")
    assert scores.shared_patients == ["MRN-111"]
    assert "also has 1 patient of test: MRN-111" in scores.warnings[0]
    assert "14 cases of 7 patients, and 2 of no known patient" in str(scores)
    assert ")*" in str(scores)
    assert "too narrow" in str(scores)
    assert eyesets.score("out", logits(cases), split="validation+test").warnings == []


def test_each_group_has_the_scores_of_its_cases_alone(screening):
    sheet = risks("p.csv", TEST, "resnet")
    found = scored(screening, sheet, "--split", "test", "--by", "site", "--by", "age:60,75")
    members = {
        ("site", "north"): [eye for eye in TEST if eye.site == "north"],
        ("site", "south"): [eye for eye in TEST if eye.site == "south"],
        ("age", "under 60"): [eye for eye in TEST if eye.age < "60"],
        ("age", "60 to under 75"): [eye for eye in TEST if "60" <= eye.age < "75"],
        ("age", "75 or more"): [eye for eye in TEST if eye.age >= "75"],
    }
    assert "90+" in {eye.age for eye in TEST}
    assert [(c, value) for c in found["groups"] for value in found["groups"][c]] == list(members)
    for (column, value), cases in members.items():
        group, pair = found["groups"][column][value], arrays(cases, "label", "resnet")
        assert (group["auc"]["value"], group["brier"]["value"], group["auc"]["n"]) == pytest.approx(
            (roc_auc_score(*pair), brier_score_loss(*pair), len(cases))
        )
    alone = risks("north.csv", members["site", "north"], "resnet")
    alone = scored(screening, alone, "--split", "test", "--subset")
    assert found["groups"]["site"]["north"] == alone["metrics"]


def test_unknown_values_form_a_group_and_a_small_one_says_so():
    sites = ["a", "a", "", "", "lone", "well", "well"]
    ages = [50, 61.5, "?", "n/a", "90+", "<18", 60]
    cases = [
        Eye(f"e{n}{side}", "test", f"p{n}", int(n in (1, 3)), site, age, n, n / 10, 0)
        for n, (site, age) in enumerate(zip(sites, ages, strict=True))
        for side in "LR"
    ]
    eyesets.build("custom", source(cases), label="Glaucoma", out="out")
    scores = eyesets.score("out", logits(cases), split="test", by=["site", "age:60", "label"])
    sizes = {
        column: {value: found["auc"].n if found else None for value, found in groups.items()}
        for column, groups in scores.groups.items()
    }
    assert sizes == {
        "site": {"a": 4, "lone": None, "well": None, "unknown": 4},
        "age": {"under 60": None, "60 or more": 6, "unknown": 4},
        "label": {"0": None, "1": None},
    }
    assert "site 'lone' has 2 cases of 1 patient. It is too small to score" in str(scores)
    with pytest.raises(eyesets.EyesetsError, match=r"'90\+'") as error:
        eyesets.score("out", logits(cases), split="test", by="age:60,95")
    assert places(error.value) == {"bad-value": "The column 'age'"}
    lone = eyesets.score("out", risks("p.csv", cases, "resnet"), split="test", by="site").groups
    assert (lone["site"]["lone"], list(lone["site"]["well"])) == ({}, ["brier"])


@pytest.mark.parametrize(
    ("by", "status", "cause"),
    [
        ("Sitte", 2, "The nearest is 'site'"),
        ("age:75,60", 2, "rising numbers"),
        ("age:old", 2, "rising numbers"),
        ("site:3", 1, "'north', 'south'"),
    ],
)
def test_a_wrong_grouping_is_refused(screening, by, status, cause):
    sheet = risks("p.csv", TEST, "resnet")
    result = cli("score", screening, sheet, "--split", "test", "--by", by, status=status)
    assert cause in result.err
    assert status == 2 or places(result) == {"bad-value": "The column 'site'"}


def test_the_table_of_cases_has_their_other_columns_as_text():
    rows = "file_name,label,label_pred,room\na,0,x,=A1\nb,1,y,007"
    files = {f"images/{id}.jpg": photograph(id, (16, 16)) for id in "ab"}
    built("custom", files | {"labels.csv": rows.encode()})
    sheet = write("p.csv", b"file_name,risk\nb,0.75\na,0.25")
    cli("score", "out", sheet, "--split", "test", "--per-sample", "cases.csv")
    frame = pd.read_csv("cases.csv", dtype=str)
    assert frame[["label_pred", "label_pred_in_build", "room"]].to_numpy().tolist() == [
        ["0.25", "x", "'=A1"],
        ["0.75", "y", "007"],
    ]


@pytest.mark.large
def test_intervals_cover_the_truth_as_often_as_they_say():
    """Each of 80 patients has six photographs, whose risks share 90% of their noise."""
    runs, gap, random = 400, 1.2, np.random.RandomState(0)
    labels = np.repeat(np.arange(80) < 32, 6).astype(int)
    cases = [
        Eye(f"e{n:03d}", "test", f"p{n // 6}", y, "", "", 0, 0, 0) for n, y in enumerate(labels)
    ]
    eyesets.build("custom", source(cases), label="Glaucoma", out="out")
    eyesets.build("custom", source([replace(e, patient="") for e in cases]), label="Glaucoma")

    def model():
        noise = 0.9**0.5 * random.randn(80).repeat(6) + 0.1**0.5 * random.randn(480)
        return {eye.id: {"label": r} for eye, r in zip(cases, gap * labels + noise, strict=True)}

    def shares(folder, runs):
        found = [
            eyesets.score(folder, model(), baseline=model(), split="test") for _ in range(runs)
        ]
        aucs, gains = (
            [getattr(s, part)["auc"] for s in found] for part in ("metrics", "differences")
        )
        covered = np.mean([auc.low <= norm.cdf(gap / 2**0.5) <= auc.high for auc in aucs])
        return covered, np.mean([not gain.low <= 0 <= gain.high for gain in gains])

    by_patient, by_case = shares("out", runs), shares("custom", runs // 4)
    print(f"Covered and falsely different: {by_patient} by patient, {by_case} by case")
    assert by_patient == pytest.approx((0.95, 0.05), abs=0.03)
    assert by_case[0] < 0.75
