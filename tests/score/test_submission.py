"""`eyesets.submission` writes predictions in the format of the dataset's challenge."""

import sys
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import eyesets
from cases.gamma import gamma_c
from cases.palm import DISC, baidu_2021
from cases.pictures import rectangle
from helpers import CHECKOUT, built, pixels, places


def files(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_palm_has_the_challenges_names_headers_and_polarity_even_unlabelled():
    built("palm", baidu_2021())
    disc = rectangle((61, 48), DISC)
    guesses = {
        id: {"pm_label": risk, "fovea": (3.5, 4), "disc_mask": disc, "atrophy_mask": None}
        for id, risk in (("T0002", 0.25), ("T0001", 0.5))
    }
    found = files(eyesets.submission("out", guesses, split="test", out="entry.zip"))
    assert (
        found.pop("Classification_Results.csv")
        == b"FileName,PM Risk\nT0001.jpg,0.5\nT0002.jpg,0.25\n"
    )
    assert found.pop("Fovea_Localization_Results.csv").startswith(
        b"FileName,Fovea_X,Fovea_Y\nT0001.jpg,3.5,4.0\n"
    )
    assert np.array_equal(pixels(found["Disc_Segmentation/T0002.png"]), 255 - disc)
    assert pixels(found["Lesion_Segmentation/Atrophy/T0001.png"]).min() == 255
    assert len(found) == 4


def test_gamma_is_one_hot_with_three_greys():
    built("gamma", gamma_c())
    disc, cup = (10, 10, 30, 30), (15, 15, 25, 23)
    masks = {"disc_mask": rectangle((60, 40), disc), "cup_mask": rectangle((60, 40), cup)}
    guesses = {"0101": {"grade": [0.1, 0.2, 0.7], **masks}, "0102": {"grade": 0, **masks}}
    found = files(eyesets.submission("out", guesses, split="validation", out="entry.zip"))
    assert (
        found["Classification_Results.csv"]
        == b"data,non,early,mid_advanced\n0101,0,0,1\n0102,1,0,0\n"
    )
    expected = np.minimum(rectangle((60, 40), disc, 128, 255), rectangle((60, 40), cup, 0, 255))
    assert np.array_equal(pixels(found["Disc_Cup_Segmentations/0101.bmp"]), expected)


@pytest.mark.parametrize(
    ("guesses", "expected"),
    [
        ({"0101": {"grade": 0}}, {"no-prediction": "`grade`"}),
        (
            {id: {"disc_mask": None} for id in ("0101", "0102")},
            {"no-prediction": "Disc_Cup_Segmentations/{id}.bmp"},
        ),
        (
            {id: {"disc_mask": np.ones((9, 9)), "cup_mask": None} for id in ("0101", "0102")},
            {"mask-size": "predictions['0101']['disc_mask']"},
        ),
    ],
)
def test_a_faulty_entry_leaves_no_file(guesses, expected):
    built("gamma", gamma_c())
    with pytest.raises(eyesets.EyesetsError) as error:
        eyesets.submission("out", guesses, split="validation", out="entry.zip")
    assert places(error.value) == expected
    assert not list(Path().glob("*.zip"))


@pytest.mark.parametrize("name", ["gamma", "palm", "refuge"])
def test_perfect_predictions_at_256_pixels_stay_near_perfect_at_full_size(name, built_sample):
    native = built_sample(name)
    small = eyesets.resize(native, size=256, out="small")
    rows = eyesets.load(small, split="train")
    tasks = [
        column
        for column in rows.column_names
        if column.endswith(("_mask", "label", "grade", "fovea_x", "fovea_y"))
        and not column.startswith("has_")
    ]
    guesses = {row[rows.column_names[0]]: {task: row[task] for task in tasks} for row in rows}
    entry = eyesets.submission(small, guesses, split="train", out="entry.zip")
    scores = eyesets.score(native, entry, split="train")
    values = {metric: found.value for metric, found in scores.metrics.items()}
    assert values.pop("fovea_distance") < 0.001
    assert values.pop("vcdr_error", 0) < 0.03
    assert min(values.values()) > 0.95
    assert (scores.warnings, "disc_dice" in values) == ([], True)
    with mock.patch.dict(sys.modules, {name: None, f"{name}.builder": None}):
        assert str(eyesets.score(native, entry, split="train")) == str(scores)
        again = eyesets.submission(small, guesses, split="train", out="again.zip")
        assert files(again) == files(entry)
        with pytest.raises(eyesets.EyesetsError, match="Install that dataset's package"):
            eyesets.score(CHECKOUT / "tests/released/format-2" / name, entry, split="train")
