"""A plain folder is its draft, and a guess of the draft is right or is marked as doubtful."""

import tomllib

import pytest

import eyesets
from cases.clinic import shots
from cases.folders import drawn_folder
from helpers import csv, stored, write_tree


def built(out, **options):
    """Return the rows and the features of a build, or None if it stops."""
    try:
        data = eyesets.load(eyesets.build("custom", "source", out=out, **options))
    except eyesets.EyesetsError:
        return None
    return list(stored(data).items()), [split.features for split in data.values()]


@pytest.mark.parametrize("seed", range(80))
def test_a_plain_folder_and_its_unedited_draft_give_the_same_rows(seed):
    files, flags, is_ordinary = drawn_folder(seed)
    draft = eyesets.describe(write_tree("source", files), out="draft.toml")
    plain = built("plain", label=flags[1:])
    is_doubtful = "CONFIRM" in draft.read_text(encoding="utf-8")
    assert (plain is None) == is_doubtful
    assert not (is_ordinary and is_doubtful)
    if plain:
        assert built("drafted", label=flags[1:], description=draft) == plain


def drafted(files):
    text = eyesets.describe(write_tree("source", files)).read_text(encoding="utf-8")
    assert "CONFIRM" in text
    return tomllib.loads(text)


def test_a_sample_submission_gives_no_grades():
    files = shots(
        "train_images/a1.png", "train_images/b2.png", "test_images/c3.png", "test_images/d4.png"
    )
    files["train.csv"] = csv([("id_code", "diagnosis"), ("a1", 0), ("b2", 2)])
    files["sample_submission.csv"] = csv([("id_code", "diagnosis"), ("c3", 0), ("d4", 0)])
    drafted(files | {"test.csv": csv([["id_code"], ["c3"], ["d4"]])})
    rows, _ = built("out")
    assert {id: row["diagnosis_label"] for id, row in rows} == {
        "a1": 0,
        "b2": 2,
        "c3": None,
        "d4": None,
    }


def test_a_finding_called_pt_is_not_the_patient():
    sheet = csv([("ID", "PT"), *((n, int(n == 3)) for n in range(1, 9))])
    keys = drafted(shots(*(f"{n}.png" for n in range(1, 9))) | {"findings.csv": sheet})
    assert ("patient" in keys, list(keys["labels"])) == (False, ["pt"])


def test_a_value_that_both_eyes_always_share_is_not_proposed_as_the_eyes_label():
    names = [f"{n}_{side}.jpg" for n in range(200) for side in ("left", "right")]
    sheet = csv(
        [("file", "both", "one"), *((name, n // 2 % 2, n % 2) for n, name in enumerate(names))]
    )
    keys = drafted(shots(*names) | {"data.csv": sheet})
    assert (keys["patient"], list(keys["labels"])) == ("patient", ["one"])
