"""The means over classes and over labels agree with scikit-learn, and their intervals are wide."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics as sk

import eyesets
from cases.retinopathy import DESCRIPTION, PROBABILITIES, predicted, sheet, source
from helpers import cli, places

GRADED = predicted("test").dropna(subset="dr").astype({"dr": int})
CHANCES = GRADED[PROBABILITIES].to_numpy()
LIKELIEST = CHANCES.argmax(axis=1)


def values(scores):
    return {name: metric.value for name, metric in scores.metrics.items()}


def over_classes(truth, guess):
    each = sk.recall_score(truth, guess, labels=np.unique(truth), average=None)
    return {
        "accuracy": sk.accuracy_score(truth, guess),
        "kappa": sk.cohen_kappa_score(truth, guess, labels=range(5), weights="quadratic"),
        "balanced_accuracy": sk.balanced_accuracy_score(truth, guess),
        "macro_f1": sk.f1_score(truth, guess, average="macro"),
        **{f"sensitivity_{n}": found for n, found in zip(np.unique(truth), each, strict=True)},
    }


def macro_auc(rows):
    each = [sk.roc_auc_score(rows.dr == n, rows[f"prob_{n}"]) for n in rows.dr.unique()]
    return {"macro_auc": np.mean(each)}


def test_probabilities_get_a_macro_auc_even_beside_a_class_and_logits_get_none(study):
    found = eyesets.score(study, sheet("p.csv", GRADED), split="test")
    assert values(found) == pytest.approx(over_classes(GRADED.dr, LIKELIEST) | macro_auc(GRADED))
    rows = GRADED.assign(pred=(CHANCES @ range(5)).round().astype(int))
    found = eyesets.score(study, sheet("p.csv", rows, ["pred", *PROBABILITIES]), split="test")
    assert values(found) == pytest.approx(over_classes(rows.dr, rows.pred) | macro_auc(rows))
    rows[PROBABILITIES] = np.log(CHANCES + 1e-9)
    found = eyesets.score(study, sheet("p.csv", rows), split="test")
    assert values(found) == pytest.approx(over_classes(GRADED.dr, LIKELIEST))
    assert "no macro_auc" in str(found)


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_a_class_without_a_case_is_left_out_and_named(study):
    rows = GRADED[GRADED.dr != 3]
    found = eyesets.score(study, sheet("p.csv", rows), split="test", subset=True)
    guess = LIKELIEST[GRADED.dr != 3]
    assert 3 in guess
    assert values(found) == pytest.approx(over_classes(rows.dr, guess) | macro_auc(rows))
    assert "No scored case of `dr_label` is '3'." in str(found)


def test_a_model_with_more_classes_than_the_build_is_refused():
    rows = GRADED[GRADED.dr < 4][:40]
    description = DESCRIPTION.partition(b"classes")[0]
    cli(
        "build",
        "custom",
        source("in", rows[["image_id", "patient_id", "dr"]], description),
        "--out",
        "out",
    )
    said = cli("score", "out", sheet("p.csv", rows), status=1)
    assert (list(places(said)), "'prob_4'" in said.err) == (["unclear-column"], True)
    cli("score", "out", "p.csv", "--column", re.search(r"--column (\S+)\.", said.err)[1])


@pytest.fixture
def findings():
    """Build six labels. `f` has no positive case, `e` has two, and `a` is unknown for some."""
    random, shares = np.random.RandomState(0), dict(zip("abcd", (0.4, 0.3, 0.2, 0.2), strict=True))
    rows = pd.DataFrame({name: random.rand(80) < share for name, share in shares.items()})
    rows = rows.assign(e=rows.index < 2, f=False).astype("Int64")
    for name in "abcdef":
        rows[f"{name}_risk"] = (0.25 * rows[name].astype(float) + 0.7 * random.rand(80)).round(2)
    rows.loc[70:, "a"], rows["image_id"] = None, [f"eye{n}" for n in rows.index]
    labels = "".join(f"[labels.{name}]\nclasses = [0, 1]\n" for name in "abcdef")
    description = DESCRIPTION.partition(b"[labels")[0] + labels.encode()
    eyesets.build("custom", source("in", rows[["image_id", *"abcdef"]], description), out="out")
    sheet("p.csv", rows, [f"{name}_risk" for name in "abcdef"])
    return {name: rows[[name, f"{name}_risk"]].dropna().astype(float).T.values for name in "abcde"}


def test_the_means_leave_out_a_label_without_a_positive_case_and_name_it(findings):
    found = eyesets.score("out", "p.csv")
    for name, score in {
        "auc": sk.roc_auc_score,
        "average_precision": sk.average_precision_score,
    }.items():
        each = {f"{label}_{name}": score(*pair) for label, pair in findings.items()}
        each[f"mean_{name}"] = np.mean(list(each.values()))
        assert {name: values(found)[name] for name in each} == pytest.approx(each)
    assert found.definitions[0].endswith("without a negative case: f_label.")
    assert (found.metrics["mean_auc"].n, found.metrics["a_auc"].n) == (80, 70)
    # Each of the two positive cases of `e` raises its own precision, which the interval undoes.
    truth, risk = findings["e"]
    others = [truth[(risk >= risk[n]) & (np.arange(80) != n)] for n in (0, 1)]
    without_itself = np.mean([above.mean() if above.size else 0 for above in others])
    assert found.metrics["e_average_precision"].low <= without_itself


def test_many_labels_print_as_one_row_each(findings):
    said = cli("score", "out", "p.csv", "--at-sensitivity", 0.8)
    rows = [re.split(r"  +", line)[1:] for line in said.out.splitlines() if line.startswith("  ")]
    header = ["label", "n", "auc", "average_precision", "sensitivity", "specificity", "threshold"]
    assert rows[0] == header
    assert [row[0] for row in rows[1:]] == [
        *(f"{name}_label" for name in "abcde"),
        *("metric", "mean_auc", "mean_average_precision"),
    ]
    assert rows[2][2].startswith(f"{sk.roc_auc_score(*findings['b']):.4f} (")
    assert said.out.count("are read as probabilities") == 1
    assert "No scored case of test is positive for `f_label`" in said.err


def test_a_rate_with_few_mistakes_gets_wilsons_interval(study):
    rows = GRADED.drop_duplicates("patient_id")
    positives = rows.risk[rows.dr >= 2].sort_values().to_numpy()
    for missed in (0, 1):
        options = {"split": "test", "positive": "2,3,4", "threshold": positives[missed]}
        found = eyesets.score(study, sheet("p.csv", rows), subset=True, **options)
        wilson = binomtest(len(positives) - missed, len(positives)).proportion_ci(method="wilson")
        sensitivity = found.metrics["sensitivity"]
        assert (sensitivity.low, sensitivity.high) == pytest.approx((wilson.low, 1), abs=0.005)


def test_a_labels_row_has_its_scores_without_the_shared_photographs(findings):
    rows = pd.read_csv("in/metadata.csv", dtype=str).assign(split=["test"] * 79 + ["train"])
    rows.to_csv("in/metadata.csv", index=False)
    shutil.copy("in/images/eye5.jpg", "in/images/eye79.jpg")
    eyesets.build("custom", "in", out="out")
    pd.read_csv("p.csv")[:79].to_csv("p.csv", index=False)
    lines = cli("score", "out", "p.csv", "--split", "test").out.splitlines()
    header, _, b = [re.split(r"  +", line)[1:] for line in lines if line.startswith("  ")][:3]
    auc = sk.roc_auc_score(*np.delete(findings["b"], [5, 79], axis=1))
    assert b[header.index("auc (without shared photographs)")].startswith(f"{auc:.4f} (")
