"""`eyesets.submission` writes predictions in the format of the dataset's challenge."""

import sys
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import eyesets
import eyesets.builder as eb
from cases.gamma import gamma_c
from cases.palm import DISC, baidu_2021, figshare
from cases.pictures import rectangle
from helpers import CHECKOUT, built, pixels, places, write_tree
from palm.builder import Palm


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


@pytest.mark.parametrize(
    ("folder", "label", "sheet", "metric"),
    [
        ("format-1/gamma", "grade", b"data,non,early,mid_advanced", "kappa"),
        ("format-2/palm", "pm_label", b"FileName,PM Risk", "auc"),
        ("format-2/refuge", "glaucoma_label", b"FileName,Glaucoma Risk", "auc"),
    ],
)
def test_an_old_build_has_its_challenge_without_its_builder(folder, label, sheet, metric):
    old, name = CHECKOUT / "tests/released" / folder, folder.partition("/")[2]
    rows = eyesets.table(old).query("split == 'train'")
    right = {id: {label: value} for id, value in zip(rows.iloc[:, 0], rows[label], strict=True)}
    with mock.patch.dict(sys.modules, {name: None, f"{name}.builder": None}):
        entry = eyesets.submission(old, right, split="train", out="entry.zip")
        assert eyesets.score(old, entry, split="train").metrics[metric].value == 1
    assert [content.split(b"\n")[0] for content in files(entry).values()] == [sheet]


def own(**challenge):
    return type("Own", (Palm,), {"NAME": "own", "SCORING": eb.Challenge(**challenge)})


def test_anyones_challenge_is_written_and_read_from_the_manifest_alone():
    sheet = {"eye": "image_id", "u": "fovea_x", "v": "fovea_y", "no": "pm_label", "yes": "pm_label"}
    builder = own(
        sheets={"all.csv": sheet},
        id_suffix="",
        masks={"out/{id}_od.png": eb.MaskFormat(("disc_mask",), greys=(0, 255))},
        label_metrics={"pm_label": ("sensitivity_at_specificity_85",)},
    )
    eyesets.build(builder, write_tree("source", figshare()), partial=True)
    half = rectangle((61, 48), (10, 20, 20, 24))
    guesses = {
        id: {"pm_label": risk, "fovea": point, "disc_mask": half, "atrophy_mask": None}
        for id, risk, point in (("V0001", 0.25, (36, 26.25)), ("V0002", 0.75, (34.5, 23)))
    }
    found = files(eyesets.submission("own", guesses, split="validation", out="entry.zip"))
    assert (
        found["all.csv"]
        == b"eye,u,v,no,yes\nV0001,36.0,26.25,0.75,0.25\nV0002,34.5,23.0,0.25,0.75\n"
    )
    assert np.array_equal(pixels(found["out/V0001_od.png"]), half)
    assert "atrophy/V0001.png" in found
    metrics = eyesets.score("own", "entry.zip", split="validation").metrics
    names = ("sensitivity_at_specificity_85", "fovea_distance", "disc_dice")
    assert [metrics[name].value for name in names] == pytest.approx([1, 2.5, 2 / 3])
    assert "auc" not in metrics
    with pytest.raises(eyesets.EyesetsError) as error:
        eyesets.submission(
            "own", {id: {"pm_label": 1} for id in guesses}, split="validation", out="e.zip"
        )
    assert places(error.value) == {"no-prediction": "all.csv"}


@pytest.mark.parametrize(
    ("challenge", "words"),
    [
        ({"sheets": {"a.csv": {"Risk": "pm_label"}}}, "one header for `image_id`"),
        ({"sheets": {"a.csv": {"Id": "image_id", "Risk": "pm"}}}, "fills `pm`"),
        ({"sheets": {"a.csv": {"Id": "image_id", "X": "fovea_x"}}}, "needs both"),
        (
            {"sheets": {"a.csv": {"Id": "image_id"} | dict.fromkeys("abc", "pm_label")}},
            "each class",
        ),
        ({"masks": {"discs?/.*": eb.MaskFormat(("disc_mask",))}}, "with one {id}"),
        ({"masks": {"cup/{id}.png": eb.MaskFormat(("cup_mask",))}}, "fills `cup_mask`"),
        ({"label_metrics": {"pm_label": ("kappa",)}}, "has the metric `kappa`"),
        ({"label_metrics": {"label": ("auc",)}}, "has `label`"),
        ({"mask_metrics": ("iou",)}, "has `iou`"),
        ({"relative_points": ("disc",)}, "has `disc`"),
    ],
)
def test_a_wrong_challenge_is_refused_when_it_is_declared(challenge, words):
    with pytest.raises(eyesets.UsageError) as error:
        own(**challenge)
    assert words in str(error.value)
