"""`--positive` scores any label as two classes, and `--per` a patient or an eye as one case."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import eyesets
from cases.retinopathy import DESCRIPTION, PROBABILITIES, predicted, sheet, source
from cases.screening import arrays, risks, split
from helpers import cli, places, scored

TEST = predicted("test")
GRADED = TEST.dropna(subset="dr")
REFERABLE = (GRADED.dr >= 2).astype(int)
POSITIVE = ("--split", "test", "--positive", "2,3,4")


def values(found):
    return {name: metric["value"] for name, metric in found["metrics"].items()}


def small(labels="[labels.dr]\nclasses = [0, 1, 2, 3, 4]", **columns):
    """Build a case for each item of the columns, with the ids `a`, `b` and so on."""
    rows = pd.DataFrame(columns, dtype=object)
    rows.insert(0, "image_id", list("abcdefghijklmnop"[: len(rows)]))
    description = DESCRIPTION.partition(b"[labels")[0] + labels.encode()
    eyesets.build("custom", source("in", rows, description), out="out")
    return rows


def test_the_risk_is_the_sum_and_thresholds_and_calibration_follow(study):
    found = scored(study, sheet("p.csv", TEST), *POSITIVE, "--threshold", 0.4)
    assert {name: values(found)[name] for name in ("auc", "brier", "sensitivity", "ppv")} == (
        pytest.approx(
            {
                "auc": sk.roc_auc_score(REFERABLE, GRADED.risk),
                "brier": sk.brier_score_loss(REFERABLE, GRADED.risk),
                "sensitivity": sk.recall_score(REFERABLE, GRADED.risk >= 0.4),
                "ppv": sk.precision_score(REFERABLE, GRADED.risk >= 0.4),
            }
        )
    )
    assert found["definitions"] == ["A case is positive if dr_label is 2, 3 or 4."]
    assert ("kappa" in found["metrics"], found["warnings"]) == (False, [])


def test_every_form_of_the_same_risks_gets_the_same_scores(study):
    rows = TEST.assign(pred=TEST[PROBABILITIES].to_numpy().argmax(axis=1), referable=TEST.risk)
    expected = scored(study, sheet("p.csv", rows), *POSITIVE)["metrics"]
    for columns in (["pred", *PROBABILITIES], ["pred", "risk"], ["dr", "risk"]):
        assert scored(study, sheet("p.csv", rows, columns), *POSITIVE)["metrics"] == expected
    said = cli("score", study, sheet("p.csv", rows, ["referable"]), *POSITIVE, status=1)
    assert "--column risk=HEADER for the risk of '2', '3' or '4'" in said.err
    assert scored(study, "p.csv", *POSITIVE, "--column", "risk=referable")["metrics"] == expected
    by_id = rows.set_index("image_id")
    for guesses in (
        {id: {"dr_label": row.to_numpy()} for id, row in by_id[PROBABILITIES].iterrows()},
        by_id[["risk"]].to_dict("index"),
    ):
        for positive in (range(2, 5), {"dr": np.array([2, 3, 4])}, ["dr_label=2", "dr_label=3,4"]):
            found = eyesets.score(study, guesses, split="test", positive=positive)
            assert found.metrics["auc"].value == expected["auc"]["value"]
    hard = scored(study, sheet("p.csv", rows, ["pred"]), *POSITIVE)
    called = rows.pred[GRADED.index] >= 2
    assert values(hard) == pytest.approx({"auc": sk.roc_auc_score(REFERABLE, called)})


def test_a_sum_is_that_of_the_written_numbers_and_tied_classes_do_no_harm():
    small(dr=[2, 0, 0])
    each = [[0.2, 0, 0.7, 0.1, 0], [0.4, 0.4, 0.2, 0, 0], [0, 0, 0.51, 0.5, 0]]
    guesses = {id: {"dr_label": row} for id, row in zip("abc", each, strict=True)}
    found = eyesets.score("out", guesses, positive=[2, 3, 4], threshold=0.8)
    assert found.metrics["sensitivity"].value == 1
    assert found.per_sample[["dr_label_true", "dr_label_pred", "dr_label"]].values.tolist() == [
        [1, 0.8, 2],
        [0, 0.2, 0],
        [0, 1, 0],
    ]


@pytest.mark.parametrize(
    ("columns", "code", "remedy"),
    [
        ({name: np.log(TEST[name] + 1e-9) for name in PROBABILITIES}, "bad-value", "softmax"),
        ({"dr_pred": (TEST.risk > 0.5).astype(int)}, "yes-or-no", "--column risk=dr_pred"),
        ({"dr_pred": TEST.severity}, "bad-value", "--column risk=dr_pred"),
        ({"dr_pred": TEST.risk}, "bad-value", "--column risk=dr_pred"),
    ],
)
def test_numbers_that_may_mean_something_else_are_refused(study, columns, code, remedy):
    said = cli("score", study, sheet("p.csv", TEST.assign(**columns), columns), *POSITIVE, status=1)
    assert (list(places(said)), remedy in said.err) == ([code], True)
    if remedy.startswith("--"):
        auc = sk.roc_auc_score(REFERABLE, columns["dr_pred"][GRADED.index])
        found = scored(study, "p.csv", *POSITIVE, *remedy.split())
        assert values(found)["auc"] == pytest.approx(auc)


@pytest.mark.parametrize("value", [0.8, 1])
def test_a_dict_gives_a_risk_under_its_own_key(study, value):
    guesses = {id: {"dr_label": value} for id in TEST.image_id}
    with pytest.raises(eyesets.EyesetsError, match="`risk`"):
        eyesets.score(study, guesses, split="test", positive=[2, 3, 4])


def test_class_0_of_two_can_be_the_positive_one(screening):
    cases, arguments = split("test"), ("--split", "test", "--positive", 0, "--threshold", 0.7)
    truth, risk = arrays(cases, "label", "vit")
    found = values(scored(screening, risks("p.csv", cases, "vit", "prob_1"), *arguments))
    assert found["auc"] == pytest.approx(sk.roc_auc_score(truth, risk))
    assert found["sensitivity"] == pytest.approx(sk.recall_score(truth == 0, risk <= 0.3))
    own = values(scored(screening, risks("p.csv", cases, "vit", "prob_0"), *arguments))
    assert own["sensitivity"] == pytest.approx(sk.recall_score(truth == 0, risk >= 0.7))
    for header in ("risk", "resnet50"):
        path = risks("p.csv", cases, "vit", header)
        said = cli("score", screening, path, *arguments, status=1)
        assert (list(places(said)), "higher for '1'" in said.err) == (["unclear-column"], True)
        assert values(scored(screening, path, *arguments, "--column", f"label={header}")) == found


def test_classes_are_named_as_the_build_names_them():
    labels = '[labels.dr]\nclasses = ["none", "mild, early", ">=3"]\n[labels.dme]'
    rows = small(labels, dr=["none", "mild, early", ">=3", "none"], dme=[0, 1, 0, 1])
    rows = rows.assign(dr_pred=["none", "none", ">=3", ">=3"], dme_risk=[0.1, 0.9, 0.2, 0.3])
    for positive, auc in {">=3": 5 / 6, "Mild, early": 0.5, "1,2": 0.5, "dr=none": 0.5}.items():
        found = scored("out", sheet("p.csv", rows, ["dr_pred"]), "--positive", positive)
        assert values(found) == pytest.approx({"dr_auc": auc})
    for positive, words in {
        "severe": "'severe', but `dr_label` has 'none', 'mild, early', '>=3'",
        "0,1,2": "leave at least one as negative",
        "grade=2": "labels are: dr_label, dme_label",
        "dr>=1": "'dr>' is no label",
        "dr!=0": "'dr!' is no label",
        "dme=1": "--positive is for `dme_label`, but the predictions are of `dr_label`",
    }.items():
        assert words in cli("score", "out", "p.csv", "--positive", positive, status=2).err
    both = sheet("p.csv", rows, ["dr_pred", "dme_risk"])
    assert "--positive dr_label=2" in cli("score", "out", both, "--positive", 2, status=2).err
    found = values(scored("out", both, "--positive", "dr=2", "--threshold", "dr=1"))
    assert (found["dr_sensitivity"], "dme_sensitivity" in found) == (1, False)
    assert found["mean_auc"] == pytest.approx((5 / 6 + 1) / 2)


def test_a_patient_is_scored_as_in_a_build_with_a_row_for_each_patient(study):
    patients = TEST.groupby("patient_id").agg(
        top=("dr", "max"), known=("dr", "count"), risk=("risk", "max"), site=("site", "first")
    )
    kept = patients[(patients.top >= 2).fillna(False) | (patients.known == 2)].reset_index()
    kept = kept.assign(image_id=kept.patient_id, dr=(kept.top >= 2).astype(int))
    two_classes = DESCRIPTION.replace(b", 2, 3, 4", b"")
    cli(
        "build", "custom", source("in", kept[["image_id", "dr", "site"]], two_classes), "--out", "o"
    )
    options = ("--at-sensitivity", 0.9, "--by", "site")
    expected = scored("o", sheet("q.csv", kept, ["risk"]), *options)
    found = scored(study, sheet("p.csv", TEST), *POSITIVE, "--per", "patient", *options)
    assert values(found)["auc"] == pytest.approx(sk.roc_auc_score(kept.dr, kept.risk))
    for key in ("metrics", "groups", "threshold"):
        assert found[key] == expected[key]
    assert 0 < (lost := 100 - len(kept)) < (patients.known < 2).sum()
    assert found["definitions"][1:3] == [
        "For dr_label, one photograph of class 2, 3 or 4 makes the patient positive.",
        f"dr_label leaves out {lost} of all 100 patients: {lost} with an unlabelled photograph and "
        "none of class 2, 3 or 4.",
    ]


@pytest.fixture
def visits():
    """`i` has no patient, and `h` no eye. The second grader calls all positive."""
    return small(
        '[labels.dr]\nclasses = [0, 1, 2, 3, 4]\n[labels.other]\nobserver_of = "dr"',
        patient_id=["x", "x", "x", "y", "y", "z", "z", "w", None],
        eye=["OS", "left", "OD", "OS", "OS", "OD", "OD", None, "OD"],
        dr=[1, 3, 0, 4, None, 2, None, 0, 4],
        other=[2, 2, 0, 4, None, 2, None, 1, 4],
        camera=["old", "new", *["new"] * 7],
    ).assign(dr_pred=[2, 1, 0, 1, 3, 2, 0, 0, 0])


def table(scores, *columns):
    found = scores.per_sample.dropna(subset=["dr_label_true", "dr_label_pred"])
    return found[[*columns, "dr_label_true", "dr_label_pred"]].values.tolist()


def test_the_highest_grade_decides_and_an_unknown_one_counts_only_beside_the_highest(visits):
    guesses = sheet("p.csv", visits, ["dr_pred"])
    patients, eyes = (eyesets.score("out", guesses, per=per) for per in ("patient", "eye"))
    assert table(patients, "patient_id") == [["x", 3, 2], ["y", 4, 3], ["w", 0, 0]]
    assert table(eyes, "patient_id") == [["x", 3, 2], ["x", 0, 0], ["y", 4, 3]]
    kappa = sk.cohen_kappa_score([3, 4, 0], [2, 3, 0], labels=range(5), weights="quadratic")
    assert (patients.metrics["kappa"].value, patients.metrics["kappa"].n) == (
        pytest.approx(kappa),
        3,
    )
    assert patients.observers["other_label"]["accuracy"].value == pytest.approx(1 / 3)
    assert {"image_id", "camera"}.isdisjoint(patients.per_sample)
    assert "That leaves out 1 photograph of no known patient." in patients.definitions
    assert "That leaves out 2 photographs of no known eye." in eyes.definitions
    assert "decides each eye, in the order 0, 1, 2, 3, 4." in str(eyes)
    by_camera = eyesets.score("out", guesses, per="patient", by="camera")
    assert list(by_camera.groups["camera"]) == ["new", "several values"]


def test_a_subset_never_scores_a_patient_on_some_of_the_labelled_photographs(visits):
    guesses = sheet("p.csv", visits.drop([1, 6]), ["dr_pred"])
    found = eyesets.score("out", guesses, per="patient", subset=True)
    assert table(found, "patient_id") == [["y", 4, 3], ["w", 0, 0]]
    assert (
        "dr_label leaves out 2 of all 4 patients: 1 with an unlabelled photograph and none of "
        "class 4, and 1 with a labelled photograph that is not predicted."
    ) in found.definitions


def test_classes_without_an_order_need_positive_ones():
    rows = small("[labels.dr]", dr=["amd", "dr", "none", "none"], patient_id=list("xxyz"))
    guesses = sheet("p.csv", rows.assign(pred=["none", "dr", "amd", "none"]), ["pred"])
    said = cli("score", "out", guesses, "--per", "patient", status=2)
    assert "--per patient" in said.err
    assert "--positive" in said.err
    found = scored("out", guesses, "--per", "patient", "--positive", "amd,dr")
    assert (values(found), found["metrics"]["auc"]["n"]) == ({"auc": 0.75}, 3)
    assert places(cli("score", "out", guesses, "--per", "eye", status=1)) == {"no-column": "out"}


def test_masks_are_not_scored_for_each_patient(built_sample):
    chase = built_sample("chase")
    guesses = {id: {"vessel_mask": None} for id in eyesets.table(chase).image_id}
    with pytest.raises(eyesets.UsageError, match="only to labels, but `vessel_mask`"):
        eyesets.score(chase, guesses, split="all", per="patient")


def test_models_are_compared_on_the_same_photographs_of_each_patient(study):
    models = f"a={sheet('a.csv', TEST)}", f"b={sheet('b.csv', GRADED)}"
    cli("compare", study, "--model", *models, *POSITIVE)
    said = cli("compare", study, "--model", *models, *POSITIVE, "--per", "patient", status=1)
    assert TEST.image_id[TEST.dr.isna()].iloc[0] in said.err
    left = sheet("p.csv", GRADED[GRADED.duplicated("patient_id")])
    said = cli("score", study, left, *POSITIVE, "--per", "patient", "--subset", status=1)
    assert "has no patient whose photographs are labelled and all predicted" in said.err


def test_a_patient_with_one_photograph_in_another_split_is_left_out_with_both():
    rows = pd.DataFrame({"image_id": list("abcdefg"), "patient_id": list("wwxxyyz")})
    folder = source("in", rows.assign(dr=[0, 0, 3, 3, 0, 0, 0], split=["test"] * 6 + ["train"]))
    (folder / "images/g.jpg").write_bytes((folder / "images/b.jpg").read_bytes())
    eyesets.build("custom", folder, out="out")
    guesses = sheet("p.csv", rows[:6].assign(risk=[0.1, 0.9, 0.5, 0.4, 0.2, 0.3]), ["risk"])
    found = eyesets.score("out", guesses, split="test", positive="2,3,4", per="patient")
    assert [(m["auc"].value, m["auc"].n) for m in (found.metrics, found.without_shared)] == [
        (0.5, 3),
        (1, 2),
    ]


def test_numbers_in_a_dict_that_may_be_the_grades_names_are_refused():
    small("[labels.dr]\nclasses = [1, 2, 3, 4, 5]", dr=[1, 2, 3, 5])
    grades = dict(zip("abcd", [1, 2, 3, 4], strict=True))
    with pytest.raises(eyesets.EyesetsError, match="name as text"):
        eyesets.score("out", {id: {"dr_label": n} for id, n in grades.items()}, positive=[3, 4, 5])
    as_text = {id: {"dr_label": str(n)} for id, n in grades.items()}
    assert eyesets.score("out", as_text, positive=[3, 4, 5]).metrics["auc"].value == 1


def test_an_odir_patient_is_normal_only_if_both_eyes_are(built_sample):
    eyes = eyesets.table(odir := built_sample("odir")).dropna(subset="normal_label")
    eyes = eyes.assign(normal_risk=np.random.RandomState(0).rand(len(eyes)).round(3))
    patients = eyes.groupby("patient_id").agg(
        n=("eye", "size"), normal=("normal_label", "min"), risk=("normal_risk", "min")
    )
    whole = eyesets.table(odir).groupby("patient_id").size()[patients.index]
    patients = patients[(patients.n == whole) | (patients.normal == 0)]
    found = scored(
        odir, sheet("p.csv", eyes, ["normal_risk"]), "--split", "all", "--per", "patient"
    )
    auc = sk.roc_auc_score(patients.normal.astype(int), patients.risk)
    assert values(found)["normal_auc"] == pytest.approx(auc)
    assert "one photograph of class no makes the patient positive" in found["definitions"][1]
