"""`eyesets resize --crop disc` cuts a window around the optic disc."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import eyesets
from cases.palm import Palm, figshare
from cases.pictures import rectangle
from helpers import built, cli, encode, loaded, pixels, places, write

SIZE = (600, 400)
SMALL, LARGE = (190, 190, 210, 210), (170, 170, 230, 230)
CASES = (
    Palm("V0001", 0, (230, 210), {"disc": SMALL, "atrophy": (400, 190, 420, 210)}, size=SIZE),
    Palm("V0002", 1, (400, 200), {"disc": LARGE, "atrophy": (150, 150, 240, 240)}, size=SIZE),
    Palm("V0003", 1, (0, 0), size=SIZE),
)


@pytest.fixture(autouse=True)
def native(isolated):
    """Build ./out from photographs whose retina is 400 pixels across, in a wider frame."""
    picture = Image.new("RGB", SIZE)
    ImageDraw.Draw(picture).ellipse((100, 0, 499, 399), (150, 70, 30))
    ImageDraw.Draw(picture).rectangle((190, 190, 209, 209), "white")
    jpegs = {f"PALM/Validation/Images/{case.id}.jpg": encode(picture, "JPEG") for case in CASES}
    built("palm", figshare(CASES) | jpegs)


def crop(*flags, status=0):
    arguments = ("resize", "out", "--size", 200, "--crop", "disc", "--out", "discs", *flags)
    return cli(*arguments, status=status)


def test_the_window_size_follows_the_retina_and_not_the_disc():
    said = crop("--window", 0.25)
    cli("verify", "discs")
    small, large = loaded("discs").values()
    assert small["crop_size"] == large["crop_size"] == pytest.approx(100, abs=1)
    assert large["disc_fraction"] / small["disc_fraction"] == pytest.approx(9, rel=0.06)
    for found in (pixels(small["disc_mask"]), pixels(small["image"])[..., 2] > 140):
        assert np.argwhere(found).mean(axis=0) == pytest.approx((99.5, 99.5), abs=1.1)
    back = eyesets.native_mask(large, large["disc_mask"])
    assert np.count_nonzero(back != (rectangle(SIZE, LARGE) > 0)) < 130
    assert "V0003" in said.err
    assert "Left out V0003" in said.out
    assert "true masks chose the crop of 2 cases" in Path("discs/README.md").read_text("utf-8")


def test_outside_the_crop_a_lesion_is_absent_and_a_fovea_unknown():
    crop()
    near, far = loaded("discs").values()
    assert (near["atrophy_mask"], near["has_atrophy_mask"]) == (None, False)
    assert (far["fovea_x"], far["fovea_visible"], far["has_atrophy_mask"]) == (None, None, True)
    assert eyesets.native_point(near, near["fovea_x"], near["fovea_y"]) == pytest.approx((230, 210))


def test_given_centres_win_and_one_that_misses_the_disc_is_named():
    sheet = write(
        "centres.csv", b"disc_y;disc_x;file\n100,5;300,5;v0003.jpg\n200;260;V0002\n;;V0001"
    )
    said = crop("--centres", sheet)
    rows = loaded("discs")
    middles = {id: eyesets.native_point(row, 99.5, 99.5) for id, row in rows.items()}
    assert middles["V0003"] == pytest.approx((300.5, 100.5), abs=0.6)
    assert middles["V0002"] == pytest.approx((260, 200), abs=0.6)
    assert "V0001" not in rows  # Its row is empty, and its true disc must not stand in.
    assert "Left out 1 case without a disc centre: V0001" in said.err
    (skipped,) = json.loads(Path("discs/manifest.json").read_bytes())["skipped"]
    assert (skipped["id"], skipped["codes"]) == ("V0001", ["no-centre"])
    assert rows["V0003"]["fovea_visible"] is False
    assert (
        "cuts or misses the true disc, so its area and ratios are not the eye's: V0002" in said.err
    )
    centres = {"V0003": np.array([300.5, 100.5]), "V0002": (260, 200), "V0001": None}
    assert loaded(eyesets.resize("out", size=200, crop="disc", centres=centres, out="same")) == rows


def test_a_true_disc_never_fills_in_among_predicted_centres():
    rows = b"image_id,x,y\nV0002,201,199\nV0003,300,200"
    (problem,) = crop("--centres", write("c.csv", rows), status=1).problems
    assert (problem.code, problem.place) == ("no-row", "The centres")
    assert "V0001" in problem.cause
    assert not Path("discs").exists()
    crop("--centres", write("c.csv", rows + b"\nV0001,,"))
    assert list(loaded("discs")) == ["V0002", "V0003"]
    crop("--centres", write("c.csv", b"image_id,x,y\nV0003,300,200"))  # It replaces no true disc.
    assert list(loaded("discs")) == ["V0001", "V0002", "V0003"]


def test_scores_count_what_lies_outside_the_crop_and_name_the_cases_left_out():
    crop()
    guesses = {
        id: {"atrophy_mask": row["atrophy_mask"], "fovea": (99.5, 99.5)}
        for id, row in loaded("discs").items()
    }
    scores = eyesets.score("discs", guesses, split="validation")
    cases = scores.per_sample.set_index("image_id")
    assert cases["atrophy_dice"].tolist() == pytest.approx([0, 1], abs=0.02)
    assert cases["fovea_distance"]["V0002"] == pytest.approx(200.5, abs=0.6)
    assert "left out 1 case of validation" in scores.warnings[-1]


@pytest.mark.parametrize(
    ("rows", "code", "place", "datum"),
    [
        ("image_id,x,y\nV0003,0.5,0.25", "point-outside", "c.csv, row 2", "V0003"),
        ("image_id,x,y\nV0003,700,200", "point-outside", "c.csv, row 2", "V0003"),
        ("image_id,x,y\nV0003,200,200\nV0009,200,200", "no-id", "", "'V0009'"),
        ("image_id,x,y\nV0003,200,200\nV0003,300,200", "same-id", "c.csv, row 3", "V0003"),
        ("image_id,Fovea_X,Fovea_Y\nV0003,200,200", "no-column", "c.csv", "disc_x"),
    ],
)
def test_faulty_centres_are_refused(rows, code, place, datum):
    result = crop("--centres", write("c.csv", rows.encode()), status=1)
    assert (places(result), datum in result.err) == ({code: place}, True)
    assert not Path("discs").exists()


def test_centres_with_the_same_fault_share_a_message():
    rows = b"image_id,x,y\nV0001,a,1\nV0002,0.5,0.5\nV0003,700,200"
    problems = crop("--centres", write("c.csv", rows), status=1).problems
    assert {problem.code: problem.ids for problem in problems} == {
        "bad-value": ("V0001",),
        "point-outside": ("V0002", "V0003"),
    }


def test_centres_in_the_pixels_of_a_small_copy_are_pointed_out():
    assert "off the retina" in crop("--centres", write("c.csv", b"image_id,x,y\nV0003,40,60")).err
    crop("--window", 35, status=2)
    cli("resize", "out", "--size", 8, "--window", 0.3, "--out", "other", status=2)
