"""A challenge that scores a table of patients by labels, as ODIR does."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, f1_score, roc_auc_score

import eyesets
import eyesets.builder as eb
from cases.pictures import photograph
from helpers import cli, csv, places, write, write_tree, xlsx
from real_files import REAL, needs_real, table

SIDES = "Left", "Right"
LABELS = {"N": "normal_label", "D": "diabetes_label", "G": "glaucoma_label"}
# The labels of each patient's eyes, and the patient's own. An eye with "" is unlabelled.
PATIENTS = {
    "1": ("N", "N", "N"),
    "2": ("N", "D", "D"),
    "3": ("G", "D", "DG"),
    "4": ("", "N", "N"),
    "5": ("", "", "N"),
    "6": ("NG", "", "G"),
}
EYES = {f"{p}_{side}": each[n] for p, each in PATIENTS.items() for n, side in enumerate("lr")}
TRUTH = np.array([[header in each[2] for header in LABELS] for each in PATIENTS.values()], int)
RISKS = np.array(
    [[0.9, 0.5, 0.1], [0.6, 0.7, 0.2], [0.1, 0.4, 0.8], [0.5, 0.3, 0.6], [0.7, 0, 0], [0, 0.2, 1]]
)


class Patients(eb.FundusBuilder):
    NAME = "patients"
    LICENCE = eb.Licence(hub_id="cc0-1.0", name="CC0 1.0")
    COLUMNS = eb.Schema(
        *(eb.yes_or_no(name, "") for name in LABELS.values()),
        *(eb.Column(name, "string", "") for name in ("patient_id", "eye", "site")),
    )
    SCORING = eb.Challenge(
        sheets={"entry.csv": {"ID": "patient_id", **LABELS}}, healthy_label="normal_label"
    )

    def cases(self, files):
        for photo in files.find("{split}/{id}.jpg"):
            (patient, eye), found = photo.stem.split("_"), (EYES | {"7_l": "N"}).get(photo.stem)
            values = {name: int(h in found) if found else None for h, name in LABELS.items()}
            values |= {"patient_id": patient, "eye": eye, "site": "a" if patient < "4" else "b"}
            split = photo.fields["split"]
            yield eb.CaseFiles(id=photo.stem, split=split, photograph=photo, values=values)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Patient 7 has one eye, in train. Patient 8 is in validation, which has no labels."""
    root = tmp_path_factory.mktemp("patients")
    names = [*(f"test/{id}" for id in EYES), "train/7_l", "validation/8_l", "validation/8_r"]
    source = write_tree(root / "source", {f"{n}.jpg": photograph(n, (64, 64)) for n in names})
    return eyesets.build(Patients, source, out=root / "out")


def official(truth, risks):
    truth, risks = np.ravel(truth), np.ravel(risks)
    found = {
        "patient_kappa": cohen_kappa_score(truth, risks > 0.5),
        "patient_f1": f1_score(truth, risks > 0.5, average="micro"),
        "patient_auc": roc_auc_score(truth, risks),
    }
    return pytest.approx(found | {"patient_score": np.mean(list(found.values()))})


def of_patients(metrics):
    return {name: each.value for name, each in metrics.items() if name.startswith("patient_")}


def sheet(ids=PATIENTS, risks=RISKS, headers=("ID", *LABELS)):
    return write(
        "p.csv", csv([headers, *([id, *row] for id, row in zip(ids, risks, strict=False))])
    )


def by_id(ids, risks):
    rows = (dict(zip(LABELS.values(), row, strict=True)) for row in risks)
    return dict(zip(ids, rows, strict=False))


def true_eyes():
    ids = [id for id in EYES if EYES[id]]
    return by_id(ids, ([int(header in EYES[id]) for header in LABELS] for id in ids))


def test_a_row_for_each_patient_gets_only_the_challenges_metrics(folder):
    scores = eyesets.score(folder, sheet(), split="test", by=["site", "eye"])
    assert {name: each.value for name, each in scores.metrics.items()} == official(TRUTH, RISKS)
    assert (scores.metrics["patient_score"].n, scores.warnings) == (6, [])
    assert of_patients(scores.groups["site"]["b"]) == official(TRUTH[3:], RISKS[3:])
    assert scores.groups["eye"] == {"l": {}, "r": {}}
    assert "normal_label_pred" not in scores.per_sample
    for given in (by_id(range(1, 7), RISKS), sheet(headers=("patient_id", *LABELS.values()))):
        assert eyesets.score(folder, given, split="test").metrics == scores.metrics


def test_the_interval_draws_whole_patients(folder):
    random, draws = np.random.RandomState(0), []
    for _ in range(2000):
        drawn = random.randint(0, 6, 6, np.int64)
        draws.append(np.mean(TRUTH[drawn] == (RISKS[drawn] > 0.5)))
    found = eyesets.score(folder, sheet(), split="test").metrics["patient_f1"]
    assert [found.low, found.high] == pytest.approx(np.percentile(draws, [2.5, 97.5]))


def test_the_truth_of_each_eye_is_perfect_for_the_patients(folder):
    scores = eyesets.score(folder, true_eyes(), split="test")
    assert set(of_patients(scores.metrics).values()) == {1}
    assert (scores.metrics["patient_score"].n, scores.metrics["normal_auc"].n) == (6, 8)


def test_eyes_are_joined_alike_for_a_score_and_for_a_submission(folder):
    eyes = np.repeat(RISKS, 2, axis=0)
    eyes[::4, 1:] /= 2
    eyes[3::4, 1:] /= 2
    joined = np.c_[[0.5 + 1e-9, 0.3, 0.2, 0.4, 1, 0], RISKS[:, 1:]]
    path = eyesets.submission(folder, by_id(EYES, eyes), split="test", out="entry.csv")
    assert path.read_text().startswith("ID,N,D,G\n1,")
    written = np.loadtxt(path, delimiter=",", skiprows=1)
    assert written == pytest.approx(np.c_[1:7, joined])
    assert ((written[:, 1] > 0.5) == (written[:, 2:] <= 0.5).all(axis=1)).all()
    rows = [[id, id[0], *row] for id, row in zip(EYES, eyes, strict=True)]
    each_eye = write("eyes.csv", csv([["image_id", "patient_id", *LABELS], *rows]))
    both = eyesets.compare(folder, model={"file": path, "eyes": each_eye}, split="test")
    lines = {line.metric: line.estimate for line in both.lines if line.model == "eyes"}
    assert of_patients(lines) == official(TRUTH, written[:, 1:])
    assert {(n.difference.low, n.difference.high) for n in both.lines if n.difference} == {(0, 0)}
    assert both.warnings == []


def test_one_eye_never_stands_for_its_patient(folder):
    guess = {id: row for id, row in true_eyes().items() if id != "2_r"}
    scores = eyesets.score(folder, guess, split="test", subset=True)
    assert scores.metrics["patient_score"].n == 4
    path = sheet([*PATIENTS, 7, 8], [*RISKS, [0, 1, 1], [0, 1, 1]])
    scores = eyesets.score(folder, path, split="test+train+validation")
    assert of_patients(scores.metrics) == official(TRUTH, RISKS)
    assert "patient 7, patient 8" in str(scores)


def test_the_few_patients_whose_other_eye_is_unlabelled_get_no_score(folder):
    guess = {id: row for id, row in true_eyes().items() if id.endswith("_l")}
    scores = eyesets.score(folder, guess, split="test", subset=True)
    assert (of_patients(scores.metrics), "both eyes" in str(scores.warnings)) == ({}, True)


def test_a_missing_patient_needs_subset(folder):
    kept = [0, 1, 2, 3, 5]
    path = sheet([n + 1 for n in kept], RISKS[kept])
    (problem,) = cli("score", folder, path, "--split", "test", status=1).problems
    assert (problem.code, "patient 5" in problem.cause) == ("no-prediction", True)
    scores = eyesets.score(folder, path, split="test", subset=True)
    assert of_patients(scores.metrics) == official(TRUTH[kept], RISKS[kept])


def test_eyes_with_fewer_labels_or_with_logits_get_only_their_own_metrics(folder):
    few = {id: {"glaucoma_label": row["glaucoma_label"]} for id, row in true_eyes().items()}
    scores = eyesets.score(folder, few, split="test")
    assert (list(scores.metrics), scores.warnings) == (["glaucoma_auc"], [])
    assert "patient_score needs all 3 labels" in str(scores)
    logits = by_id(EYES, np.repeat(RISKS, 2, axis=0) - 0.5)
    scores = eyesets.score(folder, logits, split="test")
    assert (of_patients(scores.metrics), len(scores.warnings)) == ({}, 1)
    with pytest.raises(eyesets.EyesetsError, match="sigmoid"):
        eyesets.submission(folder, logits, split="test", out="entry.csv")


@pytest.mark.parametrize(
    ("options", "flags", "code"),
    [
        ({"ids": [*"12345", "6_l"]}, (), "patients-and-cases"),
        ({"risks": RISKS[:, :2], "headers": ("ID", "N", "D")}, (), "no-prediction"),
        ({"ids": "123457"}, ("--subset",), "unknown-id"),
        ({"ids": [*"12345", "6.jpg"]}, ("--subset",), "no-id"),
        ({"risks": RISKS * 100}, (), "no-metric"),
    ],
)
def test_a_sheet_of_patients_that_cannot_be_scored_is_refused(folder, options, flags, code):
    said = cli("score", folder, sheet(**options), "--split", "test", *flags, status=1)
    assert list(places(said)) == [code]


def test_a_threshold_does_not_apply_to_patients(folder):
    with pytest.raises(eyesets.EyesetsError, match="whole patients"):
        eyesets.score(folder, sheet(), split="test", threshold=0.4)


def test_the_report_shows_the_score_of_a_sheet_of_patients(folder, open_report):
    page = open_report(folder, "--predictions", sheet(), "--split", "test")
    auc = roc_auc_score(TRUTH.ravel(), RISKS.ravel())
    assert f"{auc:.4f}" in page.text_content("#score-table")


@pytest.mark.parametrize(
    "mistake",
    [
        {"healthy_label": "healthy_label"},
        {"sheets": {"a.csv": {"ID": "patient_id", "name": "image_id", **LABELS}}},
        {"sheets": {"a.csv": {"ID": "patient_id", "N": "normal_label"}}},
    ],
)
def test_a_mistaken_sheet_of_patients_is_refused(mistake):
    with pytest.raises(eyesets.UsageError):
        type("Mistaken", (Patients,), {"SCORING": replace(Patients.SCORING, **mistake)})


def test_odir_declares_its_sheet(built_sample):
    found = ["N", "C", "DHO", "M", "GA"]
    truth = np.array([[header in each for header in "NDGCAHMO"] for each in found], int)
    risks = 0.3 * truth + 0.6 * np.random.default_rng(0).random(truth.shape)
    path = sheet(range(900, 905), risks, ("ID", *"NDGCAHMO"))
    scores = eyesets.score(built_sample("odir"), path, split="test")
    assert (of_patients(scores.metrics), scores.warnings) == (official(truth, risks), [])


@pytest.mark.real
@needs_real
def test_a_real_odir_model_gets_the_scores_in_its_authors_log():
    words = "normal fundus,diabetic retinopathy,glaucoma,cataract,age-related macular degeneration"
    words += ",hypertensive retinopathy,pathological myopia,drusen"
    keyword = dict(zip("NDGCAHMO", words.split(","), strict=True))
    sides = [f"{side}-{end}" for end in ("Fundus", "Diagnostic Keywords") for side in SIDES]
    rows, files = [["ID", "Patient Age", "Patient Sex", *sides, *keyword]], {}
    for row in table("odir/predictions/odir_ground_truth.csv"):
        first, *others = (keyword[header] for header in keyword if row[header] == "1")
        names = [f"{row['ID']}_{side.lower()}.jpg" for side in SIDES]
        eyes = first, ",".join(others) or keyword["N"]
        rows.append([row["ID"], 60, "Male", *names, *eyes, *map(row.get, keyword)])
        files |= {f"Off-site Test Set/Images/{name}": photograph(name, (64, 64)) for name in names}
    files["Off-site Test Set/Annotation/off-site test annotation (English).xlsx"] = xlsx(rows)
    cli("build", "odir", write_tree("source", files), "--partial")
    scores = eyesets.score("odir", REAL / "odir/predictions/odir_predictions.csv", split="test")
    known = {"kappa": 0.470609, "f1": 0.885313, "auc": 0.854853, "score": 0.736925}
    assert of_patients(scores.metrics) == pytest.approx(
        {f"patient_{name}": value for name, value in known.items()}, abs=1e-6
    )
    assert (scores.metrics["patient_score"].n, scores.warnings) == (400, [])
