"""The graded datasets' genuine sheets, beside synthetic photographs, give the published counts.

A build that is not partial stops at any other count.
"""

from collections import defaultdict
from csv import reader

import openpyxl
import pytest

import eyesets
from cases.odir import LABELS
from cases.pictures import photograph
from helpers import cli, write, xlsx, zipped
from real_files import REAL, needs_real, table

pytestmark = [pytest.mark.real, needs_real]


def genuine(*paths):
    return {path.rpartition("/")[2]: (REAL / path).read_bytes() for path in paths}


def rows_of(path, delimiter=","):
    return list(reader((REAL / path).read_text("utf-8-sig").splitlines(), delimiter=delimiter))


def drawn(paths):
    """Text after the end of a JPEG makes each file differ."""
    return {path: photograph("", (24, 24)) + path.encode() for path in paths}


def build(name, files):
    """Return the splits whose labels match their fingerprints, and the build's values by id."""
    said = cli("build", name, write("source.zip", zipped(files)))
    assert (said.err, "This is the published data" in said.out) == ("", False)
    verdicts = eyesets.verify(name).fingerprints
    rows = (row for split in eyesets.load(name).values() for row in split.remove_columns("image"))
    return [s for s in verdicts if verdicts[s]["labels"] == "match"], {
        r["image_id"]: r for r in rows
    }


def test_aptos():
    files = genuine("aptos/train.csv", "aptos/test.csv", "aptos/sample_submission.csv")
    for split in ("train", "test"):
        files |= drawn(f"{split}_images/{r['id_code']}.png" for r in table(f"aptos/{split}.csv"))
    matching, rows = build("aptos", files)
    assert (matching, sum(row["dr_grade"] is None for row in rows.values())) == (["train"], 1928)


@pytest.mark.large
def test_eyepacs():
    sheets = {"train": "eyepacs/trainLabels.csv", "test": "eyepacs/retinopathy_solution.csv"}
    files = drawn(f"{s}/{row['image']}.jpeg" for s in sheets for row in table(sheets[s]))
    matching, rows = build("eyepacs", files | genuine(*sheets.values()))
    grades = defaultdict(set)
    for row in rows.values():
        grades[row["patient_id"]].add(row["dr_grade"])
    assert matching == ["train", "validation", "test"]
    assert (len(grades), sum(len(found) > 1 for found in grades.values())) == (44351, 5563)


def test_messidor2():
    pairs = rows_of("messidor2/messidor-2.csv", ";")[1:]
    files = genuine("messidor2/messidor-2.csv", "messidor2/messidor_data.csv")
    matching, rows = build("messidor2", files | drawn(f"IMAGES/{n}" for p in pairs for n in p))
    found = {(row["patient_id"], row["eye"]): id for id, row in rows.items()}
    assert (matching, len(found)) == (["test"], 1748)
    assert sum(found[pair, "L"] < found[pair, "R"] for pair, eye in found if eye == "L") == 149


@pytest.mark.large
def test_ddr():
    files = {}
    for split, size in (("train", 6835), ("valid", 2733), ("test", 4105)):
        lines = rows_of(f"ddr/{split}_derived.txt", " ")
        lines += ([f"{split}{n}.jpg", "5"] for n in range(size - len(lines)))
        files[f"DR_grading/{split}.txt"] = "\n".join(map(" ".join, lines)).encode()
        files |= drawn(f"DR_grading/{split}/{name}" for name, _ in lines)
    assert build("ddr", files)[0] == ["train", "test"]


def test_deepdrid():
    grades = rows_of("deepdrid/Challenge1_labels_derived.csv")
    quality = [["image_id", "Overall quality", "Clarity", "Field definition", "Artifact"]]
    files = drawn(f"Online-Challenge1&2-Evaluation/Images/1/{id}.jpg" for id, _ in grades[1:])
    files["Challenge1_labels.xlsx"] = xlsx(grades)
    files["Challenge2_labels.xlsx"] = xlsx(quality + [[id, 1, 8, 8, 0] for id, _ in grades[1:]])
    worse = {}
    for folder in ("regular-fundus-training", "regular-fundus-validation"):
        found = {r["image_id"]: int(r["patient_DR_Level"]) for r in table(f"deepdrid/{folder}.csv")}
        files |= genuine(f"deepdrid/{folder}.csv") | drawn(
            f"{folder}/Images/1/{i}.jpg" for i in found
        )
        worse |= found
    matching, rows = build("deepdrid", files)
    assert matching == ["train", "validation", "test"]
    assert sum(rows[id]["dr_grade"] != grade for id, grade in worse.items()) == 358


def test_odirs_eyes_joined_give_the_owners_labels():
    workbook = "odir/ODIR-5K_Training_Annotations(Updated)_V2.xlsx"
    train = list(openpyxl.load_workbook(REAL / workbook).active.values)[1:]
    header, *test = rows_of("odir/off-site_test_derived.csv")
    files = genuine(workbook) | {"off-site test annotation (English).xlsx": xlsx([header, *test])}
    for folder, patients in (("Training Set", train), ("Off-site Test Set", test)):
        files |= drawn(f"{folder}/Images/{name}" for patient in patients for name in patient[3:5])
    matching, rows = build("odir", files)

    def joined(id):
        eyes = rows[f"{id}_left"], rows[f"{id}_right"]
        findings = [int(any(eye[label] for eye in eyes)) for label in LABELS[1:]]
        return [int(not any(findings)), *findings]

    assert (matching, len(train + test)) == (["train", "test"], 4000)
    assert [joined(p[0]) for p in train + test] == [list(map(int, p[7:])) for p in train + test]


def test_rfmid():
    files = {}
    for folder, word in (
        ("Training", "Training"),
        ("Validation", "Validation"),
        ("Test", "Testing"),
    ):
        sheet = f"rfmid/RFMiD_{word}_Labels.csv"
        files |= genuine(sheet) | drawn(f"{folder}/{row['ID']}.png" for row in table(sheet))
    matching, rows = build("rfmid", files)
    findings = ([v for n, v in row.items() if n.endswith("_label")][1:] for row in rows.values())
    assert matching == ["train", "validation", "test"]
    assert sum(sum(found) > 1 for found in findings) == 749
