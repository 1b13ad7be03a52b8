"""Scores on a resized build are those at the native size, even if the original is gone."""

import json
import re
import shutil
from pathlib import Path

import datasets
import numpy as np
import pytest
from huggingface_hub import snapshot_download
from sklearn import metrics as sk

import eyesets
from cases.pictures import photograph
from helpers import CHECKOUT, cli, encode, loaded, pixels, places, write, write_tree

# The photograph is 128x96. Padded to a square and scaled to 32, it fills the rows 4 to 27.
TRUTH = np.zeros((96, 128), bool)
TRUTH[30:47, 21:38] = TRUTH[9:90:8, 65:120:8] = True
BAND = np.zeros((32, 32), bool)
BAND[:, 5:9] = True
RAMP = np.tile(np.linspace(0.95, 0.05, 32), (32, 1))


def enlarged(small):
    return np.kron(small, np.ones((4, 4), small.dtype))[16:112]


def dice(guess):
    return sk.f1_score(TRUTH.ravel(), guess.ravel())


def resized(truth=TRUTH, size=32, **options):
    files = {
        "images/a.jpg": photograph("a", truth.shape[::-1]),
        "vessel_masks/a.png": encode(truth, "PNG"),
        "metadata.csv": b"file_name,fovea_x,fovea_y\na,70,50\n",
        "dataset.toml": b'ids = "file names"',
    }
    eyesets.build("custom", write_tree("in", files), out="whole", **options)
    small = eyesets.resize("whole", size=size, crop="none", out="small")
    shutil.rmtree("in"), shutil.rmtree("whole")
    return small


def values(predictions, folder="small"):
    given = {"a": predictions} if isinstance(predictions, dict) else predictions
    scores = eyesets.score(folder, given, split="test")
    assert scores.warnings == []
    return {name: estimate.value for name, estimate in scores.metrics.items()}


@pytest.mark.parametrize("format", ["arrow", "parquet"])
def test_small_masks_maps_and_points_are_mapped_back(format):
    resized(format=format)
    found = values({"vessel_mask": BAND, "fovea": (20, 16)})
    assert found["vessel_dice"] == pytest.approx(dice(enlarged(BAND)))
    assert found["vessel_accuracy"] == pytest.approx((enlarged(BAND) == TRUTH).mean())
    assert found["fovea_distance"] == pytest.approx(np.hypot(81.5 - 70, 49.5 - 50))
    auc = sk.roc_auc_score(TRUTH.ravel(), enlarged(RAMP).ravel())
    assert values({"vessel_mask": RAMP})["vessel_auc"] == pytest.approx(auc, abs=0.003)
    write("run/vessel/a.png", encode((RAMP * 255).astype(np.uint8), "PNG"))
    found = eyesets.score("small", "run", split="test", foreground="white").metrics
    assert found["vessel_auc"].value == pytest.approx(auc, abs=0.003)


def test_an_enlarged_copy_loses_no_speck_on_the_way_back():
    (row,) = loaded(resized(size=300)).values()
    mask = pixels(row["vessel_mask"]) > 0
    assert values({"vessel_mask": mask})["vessel_dice"] == 1
    assert values({"vessel_mask": 0.05 + 0.6 * mask})["vessel_dice"] == 1


def test_the_table_of_cases_is_native_too():
    scores = eyesets.score(resized(), {"a": {"fovea": (20, 16)}}, split="test")
    (case,) = scores.per_sample.to_dict("records")
    assert (case["width"], case["fovea_x_true"], case["fovea_x_pred"]) == (128, 70, 81.5)
    assert case["vessel_fraction"] == pytest.approx(TRUTH.mean())


def test_native_masks_are_taken_as_they_are_and_other_sizes_are_refused():
    resized()
    guess = np.roll(TRUTH, 1, axis=0)
    write("run/vessel/a.png", encode(guess, "PNG"))
    assert values("run")["vessel_dice"] == pytest.approx(dice(guess))
    write("run/vessel/a.png", encode(guess[:64, :64], "PNG"))
    (problem,) = cli("score", "small", "run", "--split", "test", status=1).problems
    assert (problem.code, problem.place) == ("mask-size", "run: vessel/a.png")
    assert re.findall(r"\d+x\d+", problem.cause) == ["64x64", "32x32", "128x96"]


def test_if_both_sizes_are_equal_only_a_submission_is_native():
    truth = np.zeros((128, 128), bool)
    truth[40:60, 40:60] = True
    files = {"images/a.jpg": photograph("a", (128, 128)), "disc_masks/a.png": encode(truth, "PNG")}
    eyesets.build("custom", write_tree("in", files), out="whole")
    (row,) = loaded(eyesets.resize("whole", size=128, crop="disc", out="small")).values()
    guess = {"disc_mask": row["disc_mask"]}
    assert values(guess)["disc_dice"] > 0.98
    entry = eyesets.submission("small", {"a": guess}, split="test", out="entry.zip")
    assert values(entry)["disc_dice"] > 0.98


def test_a_submission_scores_the_same_as_what_it_was_written_from():
    resized()
    guess = {"vessel_mask": BAND, "fovea": (20, 16)}
    Path("runs").mkdir()
    entry = eyesets.submission("small", {"a": guess}, split="test", out="runs/entry.zip")
    assert values(entry) == values("runs") == pytest.approx(values(guess))


def test_compare_and_the_report_are_native_and_the_report_draws_in_its_own_pixels(open_report):
    resized()
    write("small-run/vessel/a.png", encode(BAND, "PNG"))
    write("native-run/vessel/a.png", encode(enlarged(BAND), "PNG"))
    models = {"small": "small-run", "native": "native-run"}
    lines = eyesets.compare("small", model=models, split="test", foreground="white").lines
    right = dice(enlarged(BAND))
    assert [c.estimate.value for c in lines if c.metric == "vessel_dice"] == [right, right]
    drawn = []
    for run in models.values():
        write(f"{run}/points.csv", b"file_name,fovea_x,fovea_y\na,20,16\n")
        page = open_report("small", "--predictions", run, "--split", "test", "--foreground=white")
        assert f"{right:.4f}" in page.inner_text("body")
        page.wait_for_selector("path.predicted", state="attached")
        drawn.append([path.get_attribute("d") for path in page.locator("path.predicted").all()])
    assert drawn[0] == drawn[1]
    assert drawn[0][-1].startswith("M20.5 16.5")


def test_loading_needs_no_native_file_and_verify_misses_one():
    (native,) = resized().glob("data/*/native/*")
    cli("verify", "small")
    native.unlink()
    assert datasets.load_dataset("./small", split="test")[0]["vessel_mask"].size == (32, 32)
    assert eyesets.load("small", split="test")[0]["vessel_mask"].size == (32, 32)
    assert f"native/{native.name} is missing" in cli("verify", "small", status=1).out


def test_a_published_copy_is_scored_at_the_native_size(hub):
    eyesets.publish(resized(), "user/small")
    copy = snapshot_download("user/small", repo_type="dataset", local_dir="copy")
    assert eyesets.verify(copy).ok
    assert values({"vessel_mask": BAND}, copy)["vessel_dice"] == pytest.approx(dice(enlarged(BAND)))


def test_a_copy_from_an_earlier_release_says_that_its_scores_are_not_comparable():
    old = CHECKOUT / "tests/released/format-2/disc-crop"
    split = next(iter(json.loads((old / "manifest.json").read_bytes())["counts"]))
    guesses = {
        row["image_id"]: {"disc_mask": row["disc_mask"]} for row in eyesets.load(old, split=split)
    }
    scores = eyesets.score(old, guesses, split=split)
    assert scores.metrics["disc_dice"].value == 1
    assert any("not comparable" in warning for warning in scores.warnings)
    entry = eyesets.submission(
        old, {i: {"fovea": (3, 3)} for i in guesses}, split=split, out="e.zip"
    )
    assert places(cli("score", old, entry, "--split", split, status=1)) == {"old-build": str(old)}
