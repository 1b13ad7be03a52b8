"""A label that a second observer gave too: it is compared with the first, and never predicted."""

import zipfile
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, cohen_kappa_score, precision_score, recall_score

import eyesets
import eyesets.builder as eb
from browsing import rows
from cases.pictures import photograph
from helpers import write_tree

GRADES = ("none", "mild", "moderate", "severe")
FIRST = [0, 0, 0, 0, 1, 1, 1, 1, 3, 3, 3, 3]
SECOND = [0, 1, 0, 3, 1, 1, 2, 0, 3, 1, None, None]
IDS = list("abcdefghijkl")


def label(name, classes=GRADES, **more):
    return eb.Column(name, "class", "", eb.Role.LABEL, nullable=True, classes=classes, **more)


def graded(folder, name, classes=GRADES, first=FIRST, second=SECOND):
    class Graded(eb.FundusBuilder):
        NAME = "graded"
        LICENCE = eb.Licence(hub_id="cc0-1.0", name="CC0 1.0")
        COLUMNS = eb.Schema(label("other_label", classes, observer_of=name), label(name, classes))

        def cases(self, files):
            for photo, *both in zip(files.find("{id}.jpg"), first, second, strict=True):
                values = dict(zip((name, "other_label"), both, strict=True))
                yield eb.CaseFiles(id=photo.stem, split="test", photograph=photo, values=values)

    source = write_tree(Path(folder, "in"), {f"{id}.jpg": photograph(id, (48, 48)) for id in IDS})
    return eyesets.build(Graded, source, out=Path(folder, "out"))


@pytest.fixture(scope="module")
def grades(tmp_path_factory):
    return graded(tmp_path_factory.mktemp("grades"), "dr_grade")


def values(estimates):
    return {name: (pytest.approx(e.value), e.n) for name, e in estimates.items()}


def test_a_second_grader_stands_beside_the_model(grades):
    guess = {id: {"dr_grade": n % 4} for n, id in enumerate(IDS)}
    scores = eyesets.score(grades, guess, split="test", by="other_label")
    pairs = FIRST[:10], SECOND[:10]
    kappa = cohen_kappa_score(*pairs, labels=range(4), weights="quadratic")
    second = values(scores.observers["other_label"])
    assert list(scores.metrics) == list(second)
    assert (second["accuracy"], second["kappa"]) == ((accuracy_score(*pairs), 10), (kappa, 10))
    assert scores.metric_table()[0][-1] == "second observer"
    assert "`other_label` is known for only 10 of the 12 cases" in str(scores)
    assert list(scores.groups["other_label"]) == [*GRADES, "unknown"]
    assert scores.warnings == []
    some = eyesets.score(grades, {id: guess[id] for id in IDS[2:]}, split="test", subset=True)
    assert values(some.observers["other_label"])["accuracy"] == (4 / 8, 8)
    with pytest.raises(eyesets.EyesetsError, match=r"keys from: dr_grade\."):
        eyesets.score(grades, {id: {"other_label": 0} for id in IDS}, split="test")
    with zipfile.ZipFile(eyesets.submission(grades, guess, split="test", out="a.zip")) as archive:
        assert archive.namelist() == ["labels.csv"]


def test_the_report_has_a_second_graders_rates_beside_the_models_risks(grades, open_report):
    guess = {id: {"dr_grade": [1 - n / 12, 0, 0, n / 12]} for n, id in enumerate(IDS)}
    options = {"split": "test", "positive": "severe"}
    eyesets.report(grades, predictions=guess, **options)
    table = rows(open_report(None), "#score-table")
    assert table == eyesets.score(grades, guess, **options).metric_table()[1:]
    assert (table[-4][0], table[-4][2][:6]) == ("sensitivity", "0.5000")


def test_a_second_grader_of_two_classes_gets_rates_whatever_the_threshold():
    first, second = [0] * 6 + [1] * 6, [0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 0]
    out = graded(".", "label", ("no", "yes"), first, second)
    logits = {id: {"label": n - 3.0} for n, id in enumerate(IDS)}
    for threshold in (2.5, None):
        scores = eyesets.score(out, logits, split="test", threshold=threshold)
        assert values(scores.observers["other_label"]) == {
            "sensitivity": (recall_score(first, second), 12),
            "specificity": (recall_score(first, second, pos_label=0), 12),
            "ppv": (precision_score(first, second), 12),
            "npv": (precision_score(first, second, pos_label=0), 12),
        }
    rows = {name: [cell[:6] for cell in cells] for name, *cells in scores.metric_table()}
    assert (rows["auc"], rows["sensitivity"]) == (["1.0000", "-"], ["-", "0.8333"])


@pytest.mark.parametrize(("name", "weights"), [("dr_grade", "quadratic"), ("dr_label", None)])
def test_the_audit_gives_the_graders_agreement(name, weights):
    findings = eyesets.audit(graded(".", name))
    (found,) = findings.agreements
    kappa = cohen_kappa_score(FIRST[:10], SECOND[:10], labels=range(4), weights=weights)
    assert (found.labels, found.both, found.agreeing) == ([name, "other_label"], 10, 0.5)
    assert (found.kappa, found.quadratic) == (pytest.approx(kappa), bool(weights))
    assert f"50.0%       {kappa:.3f}" in str(findings)
    assert {shortcut.label for shortcut in findings.shortcuts} == {name}


def test_graders_who_give_one_class_have_no_kappa():
    (found,) = eyesets.audit(graded(".", "dr_grade", GRADES, [1] * 12, [1] * 12)).agreements
    assert (found.agreeing, found.kappa) == (1, None)


def test_other_commands_take_the_first_grader_for_the_only_label(grades):
    data = eyesets.load(grades, split="test")
    for seed in range(3):
        with_it, without = (
            [list(part["image_id"]) for _, part in eyesets.folds(each, k=2, seed=seed)]
            for each in (data, data.remove_columns("other_label"))
        )
        assert with_it == without
    for some, expected in ((data[9:11], [1, -100]), (data[10:], [-100, -100])):
        assert eyesets.collate(some)["other_label"].tolist() == expected
    row = eyesets.table(grades).iloc[3]
    assert (row["class_name"], row["other_class_name"]) == ("none", "severe")
    eyesets.export(grades, to="imagefolder", out="folders")
    row = pd.read_parquet("folders/test/metadata.parquet").iloc[3]
    assert (row["file_name"], row["label"], row["other_label"]) == ("0_none/d.jpg", 0, 3)
    page = eyesets.report(grades).read_text("utf-8")
    assert "Agreement between observers" in page
    assert '"title":"other label"' in page.replace('": "', '":"')


@pytest.mark.parametrize(
    ("column", "words"),
    [
        (label("b_grade", GRADES[:3], observer_of="dr_grade"), "needs the same classes"),
        (label("b_grade", observer_of="a_grade"), "no label to predict"),
        (label("b_grade", observer_of="b_grade"), "no label to predict"),
        (label("b_grade", observer_of="image"), "no label to predict"),
        (label("label", observer_of="dr_grade"), "needs its own name"),
        (eb.Column("age", "int32", "", observer_of="dr_grade"), "only a label or a mask"),
    ],
)
def test_a_second_grader_that_is_declared_wrongly_is_refused(column, words):
    with pytest.raises(eyesets.UsageError, match=words):
        eb.Schema(label("dr_grade"), label("a_grade", observer_of="dr_grade"), column)
