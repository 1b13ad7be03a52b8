"""Masks and points of resized real photographs map back to their original places."""

import numpy as np
import pytest

import eyesets
from helpers import loaded, pixels, write_tree
from real_files import REAL, needs_real, real_build

pytestmark = [pytest.mark.real, needs_real]


def test_a_resized_mask_and_fovea_map_back_and_a_dark_retina_is_kept_whole(tmp_path_factory):
    palm = real_build("palm", tmp_path_factory)
    native, small = loaded(palm), loaded(eyesets.resize(palm, size=512, out="small"))
    row, truth = small["H0002"], pixels(native["H0002"]["disc_mask"]) > 0
    back = eyesets.native_mask(row, pixels(row["disc_mask"]))
    assert 2 * (back & truth).sum() / (back.sum() + truth.sum()) > 0.98
    assert eyesets.native_point(row, row["fovea_x"], row["fovea_y"]) == pytest.approx(
        (1394.82, 725.54), abs=0.005
    )
    dark = small["T0007"]
    ys, xs = np.nonzero(pixels(native["T0007"]["image"]).max(axis=2) > 8)
    assert dark["crop_x"] <= xs.min() <= xs.max() < dark["crop_x"] + dark["crop_size"]
    assert dark["crop_y"] <= ys.min() <= ys.max() < dark["crop_y"] + dark["crop_size"]


def test_a_submission_from_256_pixels_is_scored_at_the_original_size(tmp_path_factory):
    palm = real_build("palm", tmp_path_factory)
    small = eyesets.resize(palm, size=256, out="small")
    tasks = ("disc_mask", "fovea_x", "fovea_y")
    rows = eyesets.load(small, split="train")
    guesses = {row["image_id"]: {task: row[task] for task in tasks} for row in rows}
    entry = eyesets.submission(small, guesses, split="train", out="entry.zip")
    metrics = eyesets.score(palm, entry, split="train").metrics
    assert metrics["disc_dice"].value > 0.97
    assert metrics["fovea_distance"].value < 0.1


def test_a_disc_crop_of_refuge_maps_back():
    files = {
        "Test400/T0001.jpg": (REAL / "refuge/photographs/T0001.jpg").read_bytes(),
        "REFUGE-Test-GT/Disc_Cup_Masks/T0001.bmp": (REAL / "refuge/masks/T0001.bmp").read_bytes(),
    }
    native = eyesets.build("refuge", write_tree("REFUGE-Test", files), partial=True)
    (row,) = eyesets.load(eyesets.resize(native, size=512, crop="disc", out="discs"), split="test")
    greys = pixels(files["REFUGE-Test-GT/Disc_Cup_Masks/T0001.bmp"])
    for name, truth in (("disc_mask", greys < 255), ("cup_mask", greys == 0)):
        back = eyesets.native_mask(row, row[name])
        assert 2 * (back & truth).sum() / (back.sum() + truth.sum()) > 0.99
