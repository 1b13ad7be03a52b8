"""Scoring a part, each case, against a baseline, and from a model's own outputs."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import eyesets
from cases.gamma import gamma_c
from cases.palm import DISC, Palm, figshare
from cases.pictures import rectangle
from helpers import CHECKOUT, built, cli, csv, places, write

SIZE = (61, 48)


def risks(name, *rows):
    return write(name, csv([("FileName", "PM Risk"), *rows]))


def test_a_subset_is_scored_only_when_asked_for():
    built("palm", figshare())
    arguments = ("score", "out", risks("r.csv", ("H0001", 0.7), ("P0001", 0.2)), "--split", "train")
    assert "pass --subset" in cli(*arguments, status=1).err
    assert "train: 2 of 4 cases" in cli(*arguments, "--subset").out
    found = json.loads(cli(*arguments, "--subset", "--json").out)
    assert (found["scored"], found["total"], found["shared_ids"]) == (2, 4, [])
    assert (found["metrics"]["auc"]["value"], found["metrics"]["auc"]["n"]) == (0, 2)
    page = (CHECKOUT / "docs/commands.md").read_text(encoding="utf-8")
    assert {*found, *found["metrics"]["auc"]} <= set(re.findall(r"`(\w+)`", page))
    with pytest.raises(eyesets.EyesetsError, match="pass subset=True"):
        eyesets.score("out", "r.csv", split="train")


def test_a_subset_is_the_same_cases_for_every_task_and_may_span_splits():
    built("palm", figshare())
    guesses = {"H0001": {"pm_label": 0.1, "disc_mask": None}, "V0002": {"pm_label": 0.9}}
    with pytest.raises(eyesets.EyesetsError, match="V0002") as error:
        eyesets.score("out", guesses, split="train+validation", subset=True)
    assert places(error.value) == {"no-prediction": "`disc_mask`"}
    with pytest.raises(eyesets.EyesetsError) as error:
        eyesets.score("out", guesses, split="train", subset=True)
    assert places(error.value) == {"unknown-id": "predictions['V0002']"}
    del guesses["H0001"]["disc_mask"]
    found = eyesets.score("out", guesses, split="train+validation", subset=True)
    assert (found.metrics["auc"].value, found.scored, found.total) == (1, 2, 6)


def test_each_case_has_its_truth_prediction_dice_and_distance():
    built("palm", figshare())
    half = rectangle(SIZE, (10, 20, 20, 24))
    guesses = {
        "H0001": {"pm_label": 0.25, "fovea_x": 33.25, "fovea_y": 24.5, "disc_mask": half},
        "P0001": {"pm_label": 0.5, "fovea": (5, 5), "disc_mask": rectangle(SIZE, DISC)},
    }
    scores = eyesets.score("out", guesses, split="train", subset=True, per_sample="cases.csv")
    for frame in (scores.per_sample, pd.read_csv("cases.csv")):
        first, second = frame.to_dict("records")
        assert dict(list(first.items())[:11]) == {
            "image_id": "H0001",
            "pm_label_true": 0,
            "pm_label_pred": 0.25,
            "fovea_distance": 5,
            "fovea_x_true": 30.25,
            "fovea_y_true": 20.5,
            "fovea_x_pred": 33.25,
            "fovea_y_pred": 24.5,
            "disc_true": True,
            "disc_pred": True,
            "disc_dice": pytest.approx(2 / 3),
        }
        assert (first["split"], first["device"]) == ("train", "canon")
        assert np.isnan([second["disc_dice"], second["fovea_distance"]]).all()
        assert (second["disc_true"], second["disc_pred"]) == (False, True)


def test_the_table_of_cases_never_replaces_the_predictions():
    built("palm", figshare())
    before = risks("r.csv", ("V0001", 0.7), ("V0002", 0.2)).read_bytes()
    cli("score", "out", "r.csv", "--split", "validation", "--per-sample", "r.csv", status=2)
    assert (
        risks("same.csv", ("V0001", 0.7), ("V0002", 0.2)).with_name("r.csv").read_bytes() == before
    )


def test_a_baseline_is_compared_on_the_same_resamples():
    random = np.random.default_rng(3)
    truth = random.integers(0, 2, 80)
    ours = random.normal(truth, 1)
    theirs = ours - 0.3 * truth
    ids = [f"V{n + 1:04d}" for n in range(80)]
    built("palm", figshare([Palm(id, int(y), (1, 1)) for id, y in zip(ids, truth, strict=True)]))
    first = risks("a.csv", *zip(ids, ours, strict=True))
    second = risks("b.csv", *reversed(list(zip(ids, theirs, strict=True))))
    arguments = ("score", "out", first, "--split", "validation", "--baseline")
    found = json.loads(cli(*arguments, second, "--json").out)
    draws = [
        roc_auc_score(truth[i], ours[i]) - roc_auc_score(truth[i], theirs[i])
        for i in (slice(None), *random.integers(0, 80, (300, 80)))
    ]
    gain = found["differences"]["auc"]
    assert found["baseline"]["auc"]["value"] == pytest.approx(roc_auc_score(truth, theirs))
    assert gain["value"] == pytest.approx(draws[0])
    assert (gain["low"], gain["high"]) == pytest.approx(np.percentile(draws, [2.5, 97.5]), abs=0.01)
    assert "0.0000 (0.0000 to 0.0000" in cli(*arguments, first).out
    result = cli(*arguments, risks("c.csv", ("V0001", 1)), status=1)
    assert places(result) == {"no-prediction": "`pm_label`"}
    assert "In the baseline" in result.err


def test_probabilities_and_logits_of_grades():
    built("gamma", gamma_c())
    guesses = {1: [0.1, 0.8, 0.1], np.int64(2): np.array([-3.0, 0, 4]), "0010": "normal"}
    guesses = {id: {"grade": value} for id, value in guesses.items()}
    assert eyesets.score("out", guesses, split="train").metrics["kappa"].value == pytest.approx(
        -0.5
    )
    for wrong, remedy in (([0.4, 0.4, 0.2], "likeliest"), ([0.4, 0.6], "3 prob"), (0.9, "class")):
        with pytest.raises(eyesets.EyesetsError) as error:
            eyesets.score("out", guesses | {1: {"grade": wrong}}, split="train")
        assert places(error.value) == {"bad-value": "predictions['1']"}
        assert remedy in error.value.problems[0].remedy


def test_tensors_straight_from_a_model():
    torch = pytest.importorskip("torch")
    built("palm", figshare())

    def outputs(chances, x):
        return {
            "pm_label": torch.tensor(chances, dtype=torch.bfloat16, requires_grad=True),
            "fovea": (torch.tensor(x, requires_grad=True), torch.tensor(22.25)),
            "disc_mask": torch.tensor(rectangle(SIZE, DISC) > 0)[None, None],
        }

    guesses = {"V0001": outputs([0.9, 0.1], 33.0), "V0002": outputs([0.3, 0.7], 34.5)}
    metrics = eyesets.score("out", guesses, split="validation").metrics
    assert [metrics[n].value for n in ("auc", "fovea_distance", "disc_dice")] == [1, 0.375, 1]
    with pytest.raises(eyesets.EyesetsError, match="softmax") as error:
        eyesets.score("out", guesses | {"V0001": outputs([5.0, 3.0], 33.0)}, split="validation")
    assert places(error.value) == {"bad-value": "predictions['V0001']"}
