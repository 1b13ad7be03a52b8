"""`resize` stretches B-scans, and everything on them maps back."""

import json

import numpy as np
import pytest
from PIL import Image

import eyesets
from cases.bands import FOVEA, HEIGHT, LAYERS, MM_X, MM_Y, WIDTH, b_scan, bands, label_map
from helpers import cli, csv, encode, write, write_tree


def first(folder):
    return eyesets.load(folder, split="test")[0]


def test_a_b_scan_fills_the_square_and_stays_grey():
    small = eyesets.resize(bands(), size=100, out="small")

    row = first(small)
    stretched = Image.fromarray(b_scan()).resize((100, 100), Image.Resampling.BICUBIC)
    assert row["image"].mode == "L"
    assert np.abs(np.asarray(row["image"], int) - np.asarray(stretched)).mean() < 2
    assert (row["crop_x"], row["crop_y"], row["crop_size"]) == (0, 0, None)
    assert (row["mm_per_pixel_x"], row["mm_per_pixel_y"]) == pytest.approx((0.06, 0.02))
    assert json.loads((small / "manifest.json").read_text())["resize"]["crop"] == "none"
    assert eyesets.verify(small).ok
    native = first("out")
    assert (native["mm_per_pixel_x"], native["mm_per_pixel_y"]) == (MM_X, MM_Y)


@pytest.mark.parametrize("format", [None, "numpy"])
@pytest.mark.parametrize("size", [20, 100, 400])
def test_points_and_masks_map_back(size, format):
    small = eyesets.resize(bands(), size=size, out="small")

    row = eyesets.load(small, split="test").with_format(format)[0]
    # The fovea lies a quarter of the way across, and three quarters of the way down.
    assert (row["fovea_x"], row["fovea_y"]) == (size / 4 - 0.5, size * 3 / 4 - 0.5)
    assert eyesets.native_point(row, row["fovea_x"], row["fovea_y"]) == pytest.approx(FOVEA)
    found, true = eyesets.native_mask(row, row["onl_mask"]), label_map() == 120
    assert found.shape == (HEIGHT, WIDTH)
    # Each of the two edges may be off by half a new pixel.
    assert (found != true).sum(axis=0).mean() <= HEIGHT / size


def test_a_row_without_its_crop_size_is_not_taken_for_a_stretched_one():
    row = first(eyesets.resize(bands(), size=20, out="small"))
    del row["crop_size"]
    with pytest.raises(eyesets.EyesetsError, match="crop_size"):
        eyesets.native_point(row, 1, 1)


def test_a_stretched_copy_is_scored_at_the_native_size():
    small = eyesets.resize(bands(["a_0"]), size=100, out="small")
    # 5 new pixels across are 2 native ones, and 0.75 new pixels down are 1.5.
    write("points.csv", csv([("image_id", "fovea_x", "fovea_y"), ("a_0", 29.5, 75.25)]))
    write("masks/onl/a_0.png", encode(first(small)["onl_mask"], "PNG"))

    assert eyesets.score(small, "points.csv").metrics["fovea_distance"].value == pytest.approx(2.5)
    assert eyesets.score(small, "masks").metrics["onl_dice"].value > 0.97


@pytest.mark.parametrize("option", [("--crop", "disc"), ("--oct-size", 8), ("--oct-slices", 2)])
def test_options_for_photographs_are_refused(option):
    assert "B-scan" in cli("resize", bands(), "--size", 8, "--out", "s", *option, status=2).err


def test_a_b_scan_in_colour_keeps_its_colour():
    files = {"a.png": encode(Image.new("RGB", (60, 20), (200, 90, 10)), "PNG")}
    files["dataset.toml"] = b'modality = "oct"\nphotographs = "{id}.png"\n'
    folder = eyesets.build("custom", write_tree("source", files), out="out")

    picture = np.asarray(first(eyesets.resize(folder, size=16, out="small"))["image"], int)

    assert np.abs(picture - (200, 90, 10)).max() <= 2


@pytest.mark.parametrize("size", [24, 50, 100, 333])
def test_layers_neither_overlap_nor_part_and_keep_their_areas(size):
    rows = eyesets.load(eyesets.resize(bands(), size=size, out="small"), split="test")

    for phase, row in enumerate(rows):
        layers = np.stack([np.asarray(row[name]) > 0 for name in LAYERS])
        assert layers.sum(axis=0).max() == 1
        true = label_map(phase)
        inside = Image.fromarray((true != 240).astype(np.float32))
        inside = np.asarray(inside.resize((size, size), Image.Resampling.BILINEAR)) > 0.999
        assert inside.any()
        assert layers.any(axis=0)[inside].all()
        thicknesses = [(true == grey).mean() * size for grey in range(0, 150, 30)]
        assert layers.sum(axis=1).mean(axis=1) == pytest.approx(thicknesses, abs=0.3)
