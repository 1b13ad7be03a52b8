"""`eyesets resize` crops and scales a build, and its masks and points map back."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import eyesets
from cases.gamma import gamma_c
from cases.palm import Palm, figshare
from cases.pictures import photograph, rectangle
from helpers import built, cli, encode, loaded, pixels, write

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
    assert "resized already" in cli("resize", small, "--size", 8, "--out", "tiny", status=1).err
    assert "never written" in cli("resize", "out", "--size", 8, "--out", "out", status=1).err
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


def lesions(mask, *flags, others=0):
    """Resize `mask` to a quarter of its side, beside `others` cases with 100 large lesions."""
    large = np.kron(np.indices((20, 20)).prod(axis=0) % 2 * 255, np.ones((12, 12)))
    masks = [mask, *[np.pad(large, 8).astype(np.uint8)] * others]
    for number, drawn in enumerate(masks):
        write(f"in/images/{number}.jpg", photograph(str(number), (256, 256)))
        write(f"in/lesion_masks/{number}.png", encode(drawn, "PNG"))
    cli("build", "custom", "in")
    said = cli("resize", "custom", "--size", 64, "--crop", "none", "--out", "small", *flags)
    cli("verify", "small")
    return pixels(loaded("small")["0"]["lesion_mask"]), said.err


def specks():
    """Return a mask with one large lesion and 20 lesions of one pixel."""
    mask = rectangle((256, 256), (100, 100, 140, 140))
    mask[21, 21:250:12] = 255
    return mask


@pytest.mark.parametrize(("others", "pieces"), [(0, 21), (5, 521), (21, 2121)])
def test_lost_lesions_are_counted_in_a_warning_and_on_the_card(others, pieces):
    mask, said = lesions(specks(), others=others)
    assert np.array_equal(mask, rectangle((64, 64), (25, 25, 35, 35)))
    assert f"loses 20 of the {pieces:,} separate pieces of `lesion_mask`" in said
    assert "--keep-pieces" in said
    assert f"loses 20 of the {pieces:,}" in Path("small/README.md").read_text("utf-8")


def test_every_piece_can_be_kept_in_its_place():
    mask, said = lesions(specks(), "--keep-pieces")
    expected = rectangle((64, 64), (25, 25, 35, 35))
    expected[5, 5:63:3] = 255
    assert np.array_equal(mask, expected)
    assert ("loses" in said, "area of `lesion_mask` by +19%" in said) == (False, True)


def test_thin_vessels_that_vanish_change_the_area():
    mask = rectangle((256, 256), (100, 28, 108, 228))
    mask[41:200:20, 108:208] = 255
    assert "area of `lesion_mask` by -33% overall, and most in 0 (-33%)" in lesions(mask)[1]


def test_large_lesions_draw_no_warning():
    assert lesions(rectangle((256, 256), (101, 98, 142, 140)), others=1)[1] == ""


def test_keeping_pieces_keeps_one_that_lies_off_the_retina():
    mask = rectangle(SIZE, SQUARE) | rectangle(SIZE, (20, 20, 23, 23))
    eye({"disc": SQUARE})
    write("in/images/V0001.jpg", loaded("out")["V0001"]["image"])
    write("in/lesion_masks/V0001.png", encode(mask, "PNG"))
    cli("build", "custom", "in")
    assert "loses 1 of the 2" in cli("resize", "custom", "--size", 120, "--out", "small").err
    row = loaded(eyesets.resize("custom", size=120, keep_pieces=True, out="small"))["V0001"]
    assert pixels(row["lesion_mask"])[22, 2] == 255
