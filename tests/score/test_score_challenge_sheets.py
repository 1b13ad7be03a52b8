"""Challenges that take plain sheets: grades, marks that are named by numbers, and many findings."""

import zipfile
from pathlib import Path

import pytest
from sklearn.metrics import accuracy_score, cohen_kappa_score, roc_auc_score

import eyesets
import eyesets.builder as eb
from cases.pictures import photograph
from helpers import cli, csv, places, scored, write, write_tree

MARKS = ("1", "4", "6", "8", "10")
IDS = ("0709652336e2", "232549883508", "20170413102628830", "000c1434d8d7", "7_l1", "7_r1")
GRADES, GUESSES = (0, 1, 1, 4, 4, 0), (0, 1, 4, 4, 1, 1)
GOOD, CLARITY = (1, 0, 1, 1, 0, 0), ("1", "4", "4", "10", "8", "1")
FINDINGS = {
    "MH": (1, 0, 1, 0, 0, 0),
    "MHL": (0, 1, 0, 0, 0, 1),
    "VS": (0,) * 6,
    "CL": (0,) * 6,
}


def grade(name, classes):
    return eb.Column(name, "class", "", eb.Role.LABEL, classes=tuple(classes))


class Graded(eb.FundusBuilder):
    NAME = "graded"
    LICENCE = eb.Licence(hub_id="cc0-1.0", name="CC0 1.0")
    COLUMNS = eb.Schema(
        grade("dr_grade", "01234"), eb.yes_or_no("quality_label", ""), grade("clarity_grade", MARKS)
    )
    SCORING = eb.Challenge(
        sheets={
            "one.csv": {"id_code": "image_id", "level": "dr_grade"},
            "two.csv": {"Good": "quality_label", "Clarity": "clarity_grade", "id": "image_id"},
        },
        id_suffix="",
        label_metrics={"quality_label": ("accuracy",), "clarity_grade": ("accuracy",)},
    )

    def cases(self, files):
        for photo in files.find("{id}.jpg"):
            n = IDS.index(photo.stem)
            values = {"dr_grade": GRADES[n], "quality_label": GOOD[n]}
            values["clarity_grade"] = MARKS.index(CLARITY[n])
            yield eb.CaseFiles(id=photo.stem, split="test", photograph=photo, values=values)


class Findings(eb.FundusBuilder):
    NAME = "findings"
    LICENCE = Graded.LICENCE
    COLUMNS = eb.Schema(*(eb.yes_or_no(f"{code.lower()}_label", "") for code in FINDINGS))
    SCORING = eb.Challenge(
        sheets={"all.csv": {"ID": "image_id"} | {c: f"{c.lower()}_label" for c in FINDINGS}},
        id_suffix="",
    )

    def cases(self, files):
        for photo in files.find("{id}.jpg"):
            n = IDS.index(photo.stem)
            values = {f"{code.lower()}_label": each[n] for code, each in FINDINGS.items()}
            yield eb.CaseFiles(id=f"test_{n + 1}", split="test", photograph=photo, values=values)


def build(builder, root):
    source = write_tree(root / "source", {f"{id}.jpg": photograph(id, (64, 64)) for id in IDS})
    return eyesets.build(builder, source, out=root / "out")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    return build(Graded, tmp_path_factory.mktemp("graded"))


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    return build(Findings, tmp_path_factory.mktemp("findings"))


def by_id(**columns):
    return {id: {name: each[n] for name, each in columns.items()} for n, id in enumerate(IDS)}


def sheet(**columns):
    return write("p.csv", csv([list(columns), *zip(*columns.values(), strict=True)]))


def values(scores):
    return {name: metric.value for name, metric in scores.metrics.items()}


def test_one_sheet_is_written_as_a_plain_file_and_read_back(graded):
    chances = [[0.6 if n == guess else 0.1 for n in range(5)] for guess in GUESSES]
    path = eyesets.submission(graded, by_id(dr_grade=chances), split="test", out="entry.csv")
    header, *lines = path.read_text().splitlines()
    assert header == "id_code,level"
    assert set(lines) == {f"{id},{guess}" for id, guess in zip(IDS, GUESSES, strict=True)}
    scores = eyesets.score(graded, path, split="test")
    # The grades 2 and 3 are absent, but still lie between 1 and 4.
    kappa = cohen_kappa_score(GRADES, GUESSES, labels=range(5), weights="quadratic")
    assert [values(scores)[n] for n in ("dr_accuracy", "dr_kappa")] == pytest.approx([0.5, kappa])
    assert scores.warnings == []


def test_marks_are_submitted_by_name_and_a_yes_or_no_as_its_class(graded):
    risks, marks = (0.9, 0.5, 0.2, 0.7, 0.1, 0.4), ("1", "4", "1", "4", "4", "1")
    guess = by_id(dr_grade=GUESSES, quality_label=risks, clarity_grade=marks)
    with pytest.raises(eyesets.UsageError, match=r"one\.csv and two\.csv.*\.zip"):
        eyesets.submission(graded, guess, split="test", out="entry.csv")
    assert not Path("entry.csv").exists()
    path = eyesets.submission(graded, guess, split="test", out="entry.zip")
    with zipfile.ZipFile(path) as archive:
        lines = archive.read("two.csv").decode().splitlines()
    assert {"Good,Clarity,id", "1,4,232549883508", "0,1,7_r1"} < set(lines)
    for given in (guess, path):
        scores = eyesets.score(graded, given, split="test")
        found = values(scores)
        assert found.pop("quality_accuracy") == accuracy_score(GOOD, (1, 1, 0, 1, 0, 0))
        assert found.pop("clarity_accuracy") == accuracy_score(CLARITY, marks)
        assert not {"joint_accuracy", "clarity_kappa", "quality_auc"} & found.keys()
        assert scores.warnings == []


@pytest.mark.parametrize(
    ("guess", "code"),
    [
        (by_id(clarity_grade=(1, 4, 1, 4, 4, 1)), "names-or-numbers"),
        (by_id(clarity_grade=(1, 4, 6, 8, 10, 1)), "names-or-numbers"),
        (by_id(quality_label=(2.2, -1, 0.3, 0.6, 0, 1), clarity_grade=CLARITY), "logits"),
    ],
)
def test_a_value_that_could_be_misread_is_refused(graded, guess, code):
    guess = {id: {"quality_label": 1} | each for id, each in guess.items()}
    with pytest.raises(eyesets.EyesetsError) as scoring:
        eyesets.score(graded, guess, split="test")
    with pytest.raises(eyesets.EyesetsError) as writing:
        eyesets.submission(graded, guess, split="test", out="entry.csv")
    assert set(places(scoring.value)) == set(places(writing.value)) == {code}


def test_class_numbers_under_the_challenges_header_need_to_be_named(graded):
    path = sheet(id=IDS, Clarity=[MARKS.index(mark) for mark in CLARITY])
    assert "bad-value" in places(cli("score", graded, path, "--split", "test", status=1))
    found = scored(graded, path, "--split", "test", "--column", "clarity_class_number=Clarity")
    assert found["metrics"]["clarity_accuracy"]["value"] == 1


def test_the_truth_beside_a_prediction_is_not_offered_as_another_label(graded):
    chances = {f"dr{n}": [0.6 if n == guess else 0.1 for guess in GUESSES] for n in range(5)}
    scores = eyesets.score(graded, sheet(image_id=IDS, **chances, gt=GRADES), split="test")
    assert (values(scores)["dr_accuracy"], scores.warnings) == (0.5, [])


@pytest.mark.parametrize(
    ("place", "ruined"), [(0, "70965233600"), (1, "2.3255E+11"), (2, "20170413102628800")]
)
def test_an_id_that_a_spreadsheet_ruined_is_refused(graded, place, ruined):
    path = sheet(id_code=[*IDS[:place], ruined, *IDS[place + 1 :]], level=GUESSES)
    (problem,) = cli("score", graded, path, "--split", "test", "--subset", status=1).problems
    assert (problem.code, ruined in problem.cause) == ("no-id", True)
    assert "spreadsheet" in problem.remedy


def test_findings_are_scored_one_by_one_under_the_owners_headers(findings):
    risks = {"MHL": (0.1, 0.9, 0.3, 0.2, 0.5, 0.4), "MH": (0.2, 0.3, 0.8, 0.1, 0.6, 0.4)}
    risks |= dict.fromkeys(("VS", "CL"), (0.1, 0.2) * 3)
    guess = {n + 1: {f"{c.lower()}_label": risks[c][n] for c in risks} for n in range(6)}
    path = eyesets.submission(findings, guess, split="test", out="entry.csv")
    assert path.read_text().splitlines()[:2] == ["ID,MH,MHL,VS,CL", "1,0.2,0.1,0.1,0.1"]
    scores = eyesets.score(findings, sheet(ID=range(1, 7), **risks), split="test")
    for code in ("MH", "MHL"):
        assert values(scores)[f"{code.lower()}_auc"] == roc_auc_score(FINDINGS[code], risks[code])
    (warning,) = scores.warnings
    assert "vs_auc and cl_auc" in warning


def test_what_many_labels_share_is_said_once(findings):
    path = sheet(ID=range(1, 6), MH=(1, 0, 0, 0, 0), MHL=(0, 1, 1, 0, 0), OTHER=(0.3,) * 5)
    said = cli("score", findings, path, "--split", "test", status=1)
    assert [problem.place for problem in said.problems] == ["`mh_label`, `mhl_label`"]
    assert said.err.count("Warning") == 1
