"""Thresholds for a sensitivity, thresholds from another split, and the choice of splits."""

import json
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics as sk

import eyesets
from cases.retinopathy import photographs, predicted, sheet, source
from helpers import CHECKOUT, cli, places, scored

TUNED = ("--positive", "2,3,4", "--at-sensitivity", 0.9, "--threshold-from", "validation")


def truth_and_risk(rows, per="image_id"):
    cases = rows.groupby(per).agg(top=("dr", "max"), risk=("risk", "max"), n=("dr", "count"))
    cases = cases[(cases.top >= 2).fillna(False) | (cases.n == rows.groupby(per).size())]
    return (cases.top >= 2).to_numpy(int), cases.risk.to_numpy()


def threshold_for(sensitivity, truth, risk):
    _, true_rates, thresholds = sk.roc_curve(truth, risk, drop_intermediate=False)
    return thresholds[true_rates >= sensitivity][0]


@pytest.mark.parametrize("wanted", [0.5, 0.9, 1])
def test_the_threshold_for_a_sensitivity_is_on_the_roc_curve(study, wanted):
    rows = predicted("test").round({"risk": 1})
    truth, risk = truth_and_risk(rows)
    options = {"split": "test", "positive": "2,3,4", "at_sensitivity": wanted}
    found = eyesets.score(study, sheet("p.csv", rows, ["risk"]), **options)
    assert found.threshold == threshold_for(wanted, truth, risk)
    specificity = sk.recall_score(truth, risk >= found.threshold, pos_label=0)
    assert found.metrics["specificity"].value == pytest.approx(specificity)


def test_each_resample_finds_its_own_threshold_for_a_sensitivity(study):
    truth, risk = truth_and_risk(rows := predicted("test", "resnet"), "patient_id")
    random, draws = np.random.RandomState(1), []
    for drawn in random.randint(len(truth), size=(1500, len(truth))):
        positives = np.sort(risk[drawn][truth[drawn] == 1])
        draws.append(np.mean(risk[drawn][truth[drawn] == 0] < positives[len(positives) // 5]))
    options = {"split": "test", "positive": "2,3,4", "at_sensitivity": 0.8, "per": "patient"}
    found = eyesets.score(study, sheet("p.csv", rows), **options).metrics["specificity"]
    assert (found.low, found.high) == pytest.approx(np.percentile(draws, [2.5, 97.5]), abs=0.03)


def test_each_seed_takes_its_threshold_from_its_own_validation_predictions(study):
    models, thresholds, sensitivities = [], {}, {"resnet": [], "vit": []}
    for model, seed in product(sensitivities, range(3)):
        tuning, test = (predicted(split, model, seed) for split in ("validation", "test"))
        sheet(f"{model}{seed}-val.csv", tuning)
        sheet(f"{model}{seed}-test.csv", test)
        models.append(f"{model}={model}{seed}-{{split}}.csv")
        threshold = threshold_for(0.9, *truth_and_risk(tuning, "patient_id"))
        thresholds[f"{model} (seed {seed + 1})"] = {"dr_label": threshold}
        truth, risk = truth_and_risk(test, "patient_id")
        sensitivities[model].append(sk.recall_score(truth, risk >= threshold))
    arguments = ("--split", "test", "--per", "patient", *TUNED, "--out", "t.tex", "--json")
    said = cli("compare", study, "--model", *models, *arguments)
    found = json.loads(said.out)
    assert (found["thresholds"], found["at_sensitivity"], said.err) == (thresholds, 0.9, "")
    lines = {line["model"]: line for line in found["lines"] if line["metric"] == "sensitivity"}
    assert {model: line["seeds"] for model, line in lines.items()} == sensitivities
    manual = (CHECKOUT / "docs/compare.md").read_text(encoding="utf-8")
    assert f"ViT     94  {np.mean(sensitivities['vit']):.4f} (" in manual
    kept = {title: each["dr_label"] for title, each in thresholds.items()}
    again = eyesets.compare(
        study, model=models, split="test", per="patient", positive="2,3,4", threshold=kept
    )
    assert [n.seeds for n in again.lines if n.metric == "sensitivity"] == [*sensitivities.values()]
    caption = Path("t.tex").read_text(encoding="utf-8").splitlines()[2]
    for words in (
        "class 2, 3 or 4 makes the patient positive",
        "leaves out",
        "chosen on validation",
    ):
        assert words in caption
    assert "is among the predictions" in (
        cli("compare", study, "--model", *models, *arguments, "--out", "vit1-val.csv", status=2).err
    )


def test_one_sheet_may_hold_both_splits_and_the_intervals_keep_the_threshold(study):
    found = scored(study, sheet("p.csv", predicted("all")), "--split", "test", *TUNED)
    assert found["threshold"] == threshold_for(0.9, *truth_and_risk(predicted("validation")))
    assert "The threshold is from validation: 100 cases of 50 patients." in found["notes"]
    test = (study, sheet("q.csv", predicted("test")), "--split", "test")
    assert (
        found["metrics"]
        == (scored(*test, *TUNED[:2], "--threshold", found["threshold"])["metrics"])
    )
    said = cli("score", *test, *TUNED, status=1)
    assert (places(said), "{split}" in said.err) == (
        {"no-prediction": "--threshold-from validation"},
        True,
    )
    lacking = sheet("p.csv", predicted("all").dropna(subset="dr")[1:])
    assert "1 id of validation" in cli("score", study, lacking, *test[2:], *TUNED, status=1).err


def test_numbers_that_both_splits_have_are_never_read_for_both(built_sample):
    rfmid = built_sample("rfmid")
    rows = eyesets.table(rfmid).assign(disease_risk=lambda rows: rows.disease_label * 0.6 + 0.1)
    rows["image_id"] = rows.image_id.str.partition("_")[2]
    for split in ("validation", "test"):
        sheet(f"{split}.csv", rows[rows.split == split], ["disease_risk"])
    options = ("--split", "test", *TUNED[2:])
    assert "no-id-column" in places(cli("score", rfmid, "test.csv", *options, status=1))
    rows["image_id"] = rows.split + "_" + rows.image_id
    assert scored(rfmid, sheet("all.csv", rows, ["disease_risk"]), *options)["threshold"]
    assert scored(rfmid, "{split}.csv", *options)["threshold"] == pytest.approx(0.7)
    shutil.copy("validation.csv", "val.csv")
    assert (
        "validation.csv and val.csv" in cli("score", rfmid, "{split}.csv", *options, status=1).err
    )


@pytest.mark.parametrize(
    "options",
    [
        "--at-sensitivity 0.9 --at-specificity 0.9",
        "--threshold 0.5 --at-sensitivity 0.9",
        "--threshold 0.5 --threshold-from validation",
        "--threshold-from test --split test --at-sensitivity 0.9",
        "--threshold-from validation --split all --at-sensitivity 0.9",
        "--by eye --per patient",
    ],
)
def test_options_that_make_no_sense_together_are_both_named(study, options):
    guesses, options = sheet("p.csv", predicted("all")), options.split()
    for command in (("score", study, guesses), ("compare", study, "--model", f"a={guesses}")):
        said = cli(*command, "--split", "test", "--positive", "2,3,4", *options, status=2)
        assert options[0] in said.err
        assert options[2] in said.err


def test_a_threshold_says_what_else_it_needs(study):
    test = ("score", study, sheet("p.csv", predicted("test")), "--split", "test")
    assert "--at-sensitivity" in cli(*test, "--threshold-from", "validation", status=2).err
    assert "--at-sensitivity 0.9" in cli(*test, "--at-sensitivity", 90, status=2).err
    assert "--positive" in cli(*test, "--at-sensitivity", 0.9, status=1).err
    sheet("p.csv", predicted("test"), ["risk"])
    assert "--positive" in cli(*test, status=1).err


def test_all_splits_are_scored_together_and_an_only_split_needs_no_name(study):
    rows = predicted("all")
    auc = pytest.approx(sk.roc_auc_score(*truth_and_risk(rows)))
    for split in ("validation", "test"):
        sheet(f"{split}.csv", predicted(split))
    found = scored(study, "{split}.csv", "--split", "all", *TUNED[:2])
    assert (found["split"], found["metrics"]["auc"]["value"]) == ("validation+test", auc)
    assert "--split all" in cli("score", study, sheet("p.csv", rows), status=2).err
    cli("build", "custom", source("in", photographs().drop(columns="split")), "--out", "external")
    assert scored("external", "p.csv", *TUNED[:2])["metrics"]["auc"]["value"] == auc


def test_a_threshold_is_not_carried_from_probabilities_to_logits(study):
    sheet("validation.csv", predicted("validation"), ["risk"])
    sheet("test.csv", predicted("test").assign(risk=lambda rows: rows.severity), ["risk"])
    said = cli("score", study, "{split}.csv", "--split", "test", *TUNED, status=1)
    assert "as probabilities for validation, but as numbers beyond 0 to 1" in said.err
