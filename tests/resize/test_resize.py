"""`eyesets resize` crops and scales a build, and its masks and points map back."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

import eyesets
from cases.gamma import gamma_c
from cases.palm import Palm, figshare
from cases.pictures import photograph, rectangle
from helpers import built, cli, encode, loaded, pixels, places, write

SIZE = (1200, 800)
SQUARE = (400, 300, 500, 400)


def eye(boxes, fovea=(449.5, 349.5), colour=(150, 70, 30), radius=320):
    """Build one off-centre retina into ./out, with a bright square at SQUARE."""
    picture = Image.new("RGB", SIZE)
    draw = ImageDraw.Draw(picture)
    draw.ellipse((560 - radius, 400 - radius, 559 + radius, 399 + radius), colour)
    draw.rectangle((400, 300, 499, 399), "white")
    files = figshare([Palm("V0001", 0, fovea, boxes, size=SIZE)])
    built("palm", files | {"PALM/Validation/Images/V0001.jpg": encode(picture, "JPEG", quality=95)})


def resized(*flags, size=100):
    cli("resize", "out", "--size", size, "--out", "small", *flags)
    cli("verify", "small")
    return loaded("small")["V0001"]


@pytest.mark.parametrize("colour", [(150, 70, 30), (14, 7, 3)], ids=["bright", "dark"])
def test_the_crop_fits_the_retina_and_masks_and_points_move_with_it(colour):
    eye({"disc": SQUARE}, colour=colour)
    row = resized(size=200)
    assert (row["crop_x"], row["crop_y"]) == pytest.approx((236, 76), abs=5)
    assert 640 <= row["crop_size"] <= 658
    mask, bright = pixels(row["disc_mask"]), pixels(row["image"])[..., 2] > 140
    assert mask.shape == (row["height"], row["width"]) == (200, 200)
    assert np.argwhere(mask).mean(axis=0) == pytest.approx(
        np.argwhere(bright).mean(axis=0), abs=0.6
    )
    assert np.argwhere(mask).mean(axis=0) == pytest.approx(
        (row["fovea_y"], row["fovea_x"]), abs=0.6
    )
    assert eyesets.native_point(row, row["fovea_x"], row["fovea_y"]) == pytest.approx(
        (449.5, 349.5), abs=0.001
    )
    back = eyesets.native_mask(row, mask)
    assert np.count_nonzero(back != (rectangle(SIZE, SQUARE) > 0)) < 600


def test_without_a_crop_the_frame_is_padded():
    eye({"disc": SQUARE})
    row = resized("--crop", "none", size=120)
    assert (row["crop_x"], row["crop_y"], row["crop_size"]) == (0, -200, 1200)
    assert np.array_equal(pixels(row["disc_mask"]), rectangle((120, 120), (40, 50, 50, 60)))
    assert (row["fovea_x"], row["fovea_y"]) == (44.5, 54.5)
    assert row["disc_fraction"] == pytest.approx(100 / 120**2)
    assert (row["native_width"], row["native_height"], row["atrophy_mask"]) == (*SIZE, None)


@pytest.mark.parametrize(
    "box", [(600, 400, 601, 401), (20, 20, 30, 30)], ids=["one pixel", "off the retina"]
)
def test_a_mask_never_vanishes_and_a_hidden_fovea_stays(box):
    eye({"atrophy": box}, fovea=(0, 0))
    row = resized(size=32)
    ((y, x),) = np.argwhere(pixels(row["atrophy_mask"]))
    assert eyesets.native_point(row, x, y) == pytest.approx(box[:2], abs=20)
    assert (row["fovea_x"], row["fovea_y"], row["fovea_visible"]) == (0, 0, False)
    assert eyesets.native_point(row, 0, 0) == (0, 0)


def test_licence_and_duplicates_are_inherited():
    built("palm", figshare())
    small = eyesets.resize("out", size=16, out="small")
    manifest = json.loads((small / "manifest.json").read_text("utf-8"))
    assert (manifest["source"]["licence"]["hub_id"], manifest["partial"]) == ("cc0-1.0", True)
    assert (
        manifest["duplicates"]
        == [g.ids for g in eyesets.audit(small).duplicates]
        == [["P0002", "T0001"]]
    )
    result = cli("resize", small, "--size", 8, "--out", "tiny", status=1)
    assert places(result) == {"resized": str(small)}
    result = cli("resize", "out", "--size", 8, "--out", "out", status=1)
    assert places(result) == {"out-in-source": "The output folder out"}
    cli("resize", "out", "--size", 0, "--out", "tiny", status=2)


def test_oct_is_kept_or_thinned_and_resized():
    native = built("gamma", gamma_c(), "--format", "parquet")
    assert (
        loaded(eyesets.resize("out", size=30, out="same"))["0001"]["oct"] == native["0001"]["oct"]
    )
    cli("resize", "out", "--size", 30, "--oct-slices", 3, "--oct-size", 8, "--out", "thin")
    cli("verify", "thin")
    volume = eyesets.volume(eyesets.load("thin", split="train"), 0)
    assert (volume.shape, volume[:, 0, 0].tolist()) == ((3, 8, 8), [20, 60, 100])


def lesions(mask, *flags, size=64):
    """Return a mask of 256 pixels as a resized build has it."""
    write("in/images/0.jpg", photograph("0", (256, 256)))
    write("in/lesion_masks/0.png", encode(mask, "PNG"))
    cli("build", "custom", "in")
    said = cli("resize", "custom", "--size", size, "--crop", "none", "--out", "small", *flags)
    assert said.err == ""
    cli("verify", "small")
    return pixels(loaded("small")["0"]["lesion_mask"])


def specks():
    """Return a mask with one large lesion and 20 lesions of one pixel."""
    mask = rectangle((256, 256), (100, 100, 140, 140))
    mask[21, 21:250:12] = 255
    return mask


def test_every_piece_is_kept_in_its_place_unless_the_user_declines():
    expected = rectangle((64, 64), (25, 25, 35, 35))
    assert np.array_equal(lesions(specks(), "--no-keep-pieces"), expected)
    expected[5, 5:63:3] = 255
    assert np.array_equal(lesions(specks()), expected)
    assert np.array_equal(lesions(specks(), "--keep-pieces"), expected)


@pytest.mark.parametrize("size", [50, 64, 128, 200, 300])
def test_thin_vessels_keep_their_area_in_each_half_of_the_picture(size):
    picture, random = Image.new("L", (256, 256)), np.random.RandomState(0)
    for width in (1, 1, 2, 3) * 5:
        ImageDraw.Draw(picture).line(random.randint(8, 120, 4).tolist(), 255, width)
    mask = np.maximum(picture, np.flipud(picture))
    mask[20:236, 60] = 255  # The halves touch, so they are scaled as one.
    for half in np.split(lesions(mask, size=size), 2):
        assert half.mean() == pytest.approx(mask.mean(), rel=0.03)


def test_a_large_lesion_does_not_pay_for_the_specks_or_gain_their_area():
    mask = rectangle((256, 256), (101, 98, 142, 140))
    mask[9:80:8, 9:250:8] = 255
    assert np.count_nonzero(lesions(mask)[22:]) == round(41 * 42 / 16)


def test_a_piece_that_lies_off_the_retina_is_kept():
    mask = rectangle(SIZE, SQUARE) | rectangle(SIZE, (20, 20, 23, 23))
    eye({"disc": SQUARE})
    write("in/images/V0001.jpg", loaded("out")["V0001"]["image"])
    write("in/lesion_masks/V0001.png", encode(mask, "PNG"))
    cli("build", "custom", "in")
    row = loaded(eyesets.resize("custom", size=120, out="small"))["V0001"]
    assert pixels(row["lesion_mask"])[22, 2] == 255
