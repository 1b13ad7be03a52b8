"""REFUGE builds and scores correctly, and the files of similar datasets stay out of it."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_curve

import eyesets
from cases.clutter import SIBLINGS
from cases.palm import baidu_2021, challenge_2019, figshare, palm_card
from cases.pictures import rectangle
from cases.refuge import REFUGE, Refuge, inside_refuge2, kaggle, mixed_editions, six_zips, unpacked
from helpers import built, cli, csv, faults, loaded, pixels, under, without, write_tree

FROM_SHEETS = {"glaucoma_label", "fovea_x", "fovea_y", "fovea_visible"}
IN_ONE_FOLDER = {
    name.partition("/")[2] if name.startswith("REFUGE") else name: content
    for name, content in unpacked().items()
}


def rows_of(files, name="refuge", folder="other"):
    return loaded(
        eyesets.build(name, write_tree(folder, files), partial=True, out=f"{folder}-{name}")
    )


def test_rows_hold_the_known_values():
    cases = [replace(c, size=(2124, 2056) if c.id[0] in "gn" else (1634, 1634)) for c in REFUGE]
    rows = built("refuge", six_zips(cases))
    assert [row["split"] for row in rows.values()] == ["train"] * 3 + ["validation"] * 2 + [
        "test"
    ] * 2
    for case in cases:
        row = rows[case.id]
        assert (row["image"], row["glaucoma_label"]) == (case.jpeg, case.label)
        assert (row["fovea_x"], row["fovea_y"]) == case.fovea
        assert row["device"] == ("zeiss" if row["split"] == "train" else "canon")
        assert np.array_equal(pixels(row["disc_mask"]), rectangle(case.size, case.disc))
        assert np.array_equal(pixels(row["cup_mask"]), rectangle(case.size, case.cup))
        assert row["vcdr"] == pytest.approx([0.3, 0.6][case.label])


@pytest.mark.parametrize(
    ("files", "unknown"),
    [
        (unpacked(), None),
        (under("REFUGE2/REFUGE2", six_zips()), None),
        (IN_ONE_FOLDER, None),
        (inside_refuge2(), None),
        (kaggle(), "test"),
        (kaggle(greys=(0, 2, 1)), "test"),
        (kaggle(greys=(0, 2, 1), originals=True), "test"),
    ],
    ids=[
        "unpacked",
        "an early REFUGE2.zip",
        "unpacked into one folder",
        "inside REFUGE2",
        "Kaggle",
        "1 is the cup",
        "with gts",
    ],
)
def test_every_distribution_gives_the_same_values(files, unknown):
    assert rows_of(files) == {
        id: row | dict.fromkeys(FROM_SHEETS if row["split"] == unknown else ())
        for id, row in built("refuge", six_zips()).items()
    }


@pytest.mark.parametrize("size", [(1940, 1940), (56, 44)])
def test_refuge2s_photographs_never_get_refuges_labels(size):
    sheet = {"Fovea_locations.xlsx": unpacked()["REFUGE-Validation400-GT/Fovea_locations.xlsx"]}
    said = cli(
        "build", "refuge", write_tree("s", mixed_editions(size=size) | sheet), "--partial"
    ).out
    assert any("REFUGE2/val/" in line and "REFUGE2's" in line for line in said.splitlines())
    rows = loaded("refuge")
    assert list(rows) == ["g0001", "n0001", "n0002", "T0001", "T0002"]
    assert [row["glaucoma_label"] for row in rows.values()] == [1, 0, 0, None, None]


@pytest.mark.parametrize("palm", [figshare, challenge_2019, baidu_2021, palm_card])
@pytest.mark.parametrize(
    "refuge", [without(six_zips(), "REFUGE-Test"), kaggle()], ids=["zips", "Kaggle"]
)
def test_palm_and_refuge_each_build_from_a_folder_that_holds_both(palm, refuge):
    both = under("myopia", palm()) | refuge | SIBLINGS["ADAM"] | SIBLINGS["ADAM's zips"]
    assert rows_of(both) == rows_of(refuge, folder="r")
    assert rows_of(both, "palm") == rows_of(palm(), "palm", folder="p")


def test_whole_splits_need_no_flag():
    cases = [
        Refuge(f"{p}{n:04d}", int(p == "g"))
        for p, count in (("g", 40), ("n", 360))
        for n in range(1, count + 1)
    ]
    said = cli(
        "build", "refuge", write_tree("s", without(six_zips(cases), "Validation", "Test"))
    ).out
    assert "The labels of train match the published ones." in said


def test_a_folder_that_contradicts_the_prefix_is_refused():
    files = {
        name.replace("Non-Glaucoma/n0002.jpg", "Glaucoma/n0002.jpg"): c
        for name, c in unpacked().items()
    }
    place = "source: REFUGE-Training400/Training400/Glaucoma/n0002.jpg"
    assert faults("refuge", files) == {"refused": place}


def test_refuge_is_not_downloaded_and_needs_permission_to_be_public():
    assert "refuge.grand-challenge.org" in cli("build", "refuge", status=1).err
    built("refuge", unpacked())
    assert "organisers' permission" in cli("publish", "out", "me/a", "--public", status=1).err


def test_a_submission_gets_the_challenges_metrics():
    random = np.random.default_rng(3)
    truth = random.integers(0, 2, 70)
    risks = np.round(random.normal(truth, 1), 1)
    cases = [Refuge(f"T{n:04d}", int(label)) for n, label in enumerate(truth, 1)]
    built("refuge", unpacked([REFUGE[0], *cases]))
    lines = [(f"{case.id}.jpg", risk) for case, risk in zip(cases, risks, strict=True)]
    entry = {f"team/segmentation/{case.id}.bmp": replace(case, label=1).mask() for case in cases}
    entry["team/classification_results.csv"] = csv([("FileName", "Glaucoma Risk"), *lines], ", ")
    metrics = eyesets.score("out", write_tree("entry", entry), split="test").metrics
    false_rate, true_rate, _ = roc_curve(truth, risks)
    assert metrics["sensitivity_at_specificity_85"].value == pytest.approx(
        np.interp(0.15, false_rate, true_rate)
    )
    assert metrics["disc_dice"].value == 1
    assert metrics["vcdr_error"].value == pytest.approx(0.3 * (1 - truth.mean()))


def test_the_test_truth_of_the_challenge_joins_the_photographs_of_a_kaggle_copy():
    files = kaggle() | {"REFUGE-Test-GT.zip": six_zips()["REFUGE-Test-GT.zip"]}
    assert rows_of(files) == built("refuge", six_zips())


def test_a_project_with_photographs_and_predicted_masks_is_no_kaggle_copy():
    files = without(six_zips(), "REFUGE-Test-GT")
    project = {
        name.replace("REFUGE/", "mine/"): c for name, c in kaggle().items() if "test/" in name
    }
    project = without(project, "index") | under("also", without(mixed_editions(), "val/"))
    project["Disc_Cup_Masks/T0001.bmp"] = REFUGE[0].mask()
    assert rows_of(files | project) == built("refuge", files)
