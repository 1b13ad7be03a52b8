"""`eyesets.augment` moves a row's photograph, masks and points together."""

import pickle

import numpy as np
import pytest

import eyesets
from cases.gamma import gamma_c
from cases.palm import baidu_2021
from cases.pictures import rectangle
from helpers import built


def mirror(image, masks, keypoints):
    return {
        "image": image[:, ::-1],
        "masks": [mask[:, ::-1] for mask in masks],
        "keypoints": [(image.shape[1] - 1 - x, y) for x, y in keypoints],
    }


def window(left, top, right, bottom):
    return lambda image, masks, keypoints: {
        "image": image[top:bottom, left:right] / 255,
        "masks": [mask[top:bottom, left:right] for mask in masks],
        "keypoints": [(x - left, y - top) for x, y in keypoints],
    }


@pytest.fixture
def rows():
    """H0001 has a disc and atrophy. P0001 has no disc and a hidden fovea. T0001 is unlabelled."""
    built("palm", baidu_2021())
    return eyesets.load("out", split="train[:1]+train[2:3]+test[:1]")


def test_masks_and_points_move_with_the_image_and_missing_ones_stay_missing(rows):
    moved = rows.with_transform(pickle.loads(pickle.dumps(eyesets.augment(mirror))))
    batch = eyesets.collate(list(moved))
    assert np.array_equal(batch["image"], np.asarray(eyesets.collate(rows)["image"])[..., ::-1])
    assert np.array_equal(batch["disc_mask"][0], rectangle((61, 48), (41, 20, 51, 28), 1))
    assert not batch["disc_mask"][1:].any()
    assert batch["disc_mask_valid"].tolist() == [True, True, False]
    assert batch["fovea_x"].tolist() == [29.75, 0, 0]
    assert batch["fovea_valid"].tolist() == [True, False, False]
    assert moved[:]["fovea_visible"] == [True, False, None]
    assert list(moved["pm_label"]) == [0, 1, None]


def test_what_leaves_the_frame_is_absent_or_invalid(rows):
    row = rows.with_transform(eyesets.augment(window(20, 0, 30, 40)))[0]
    assert (row["disc_mask"], row["has_disc_mask"], row["disc_fraction"]) == (None, False, None)
    assert (row["width"], row["height"], row["atrophy_fraction"]) == (10, 40, 0.5)
    batch = eyesets.collate([row])
    assert (batch["fovea_valid"].tolist(), batch["disc_mask_valid"].tolist()) == ([False], [True])
    assert 0.5 < float(batch["image"].max()) <= 1


def test_vcdr_is_recomputed_and_an_augmented_row_cannot_be_mapped_back():
    built("gamma", gamma_c())
    row = eyesets.load(eyesets.resize("out", size=60, crop="none", out="s"), "fundus")["train"][0]
    (ys, xs) = np.nonzero(np.asarray(row["cup_mask"]))
    inside_the_cup = eyesets.augment(window(xs.min(), ys.min(), xs.max(), ys.max()))(row)
    assert row["vcdr"] < inside_the_cup["vcdr"] == 1
    with pytest.raises(eyesets.EyesetsError, match="not augmented"):
        eyesets.native_point(inside_the_cup, 1, 1)


@pytest.mark.parametrize(
    ("pipeline", "cause"),
    [
        (lambda picture: picture, "must take image="),
        (lambda **given: given["image"], "must return a dict"),
        (lambda **given: given | {"image": given["image"][:9]}, "move both alike"),
    ],
)
def test_a_pipeline_of_another_kind_is_explained(rows, pipeline, cause):
    with pytest.raises(eyesets.EyesetsError, match=cause):
        rows.with_transform(eyesets.augment(pipeline))[0]


def test_a_real_albumentations_pipeline_works_and_a_wrong_one_is_explained(rows):
    library = pytest.importorskip("albumentations")
    steps = [library.HorizontalFlip(p=1), library.Normalize(), library.ToTensorV2()]
    pipeline = library.Compose(steps, keypoint_params=library.KeypointParams("xy"))
    batch = eyesets.collate(rows.with_transform(eyesets.augment(pipeline)))
    assert batch["image"].shape == (3, 3, 48, 61)
    assert np.array_equal(batch["disc_mask"][0], rectangle((61, 48), (41, 20, 51, 28), 1))
    assert batch["fovea_x"].tolist() == [29.75, 0, 0]
    for points in (None, library.KeypointParams("yx")):
        with pytest.raises(eyesets.EyesetsError, match="keypoint_params"):
            eyesets.augment(library.Compose(steps, keypoint_params=points))(rows[0])
    with pytest.raises(eyesets.EyesetsError, match="use a Compose"):
        eyesets.augment(steps[0])(rows[0])
    assert eyesets.augment(library.Compose(steps))(rows[2])["fovea_x"] is None


def epochs(rows, seed, **options):
    """Return the fovea positions in four batches of randomly flipped rows, over two epochs."""
    library, torch = pytest.importorskip("albumentations"), pytest.importorskip("torch")
    steps = [library.HorizontalFlip(), library.VerticalFlip()]
    pipeline = library.Compose(steps, keypoint_params=library.KeypointParams("xy"), seed=0)
    data = rows.select([0] * 24).with_transform(eyesets.augment(pipeline))
    torch.manual_seed(seed)
    loader = torch.utils.data.DataLoader(data, 12, collate_fn=eyesets.collate, **options)
    return [
        tuple(zip(batch["fovea_x"].tolist(), batch["fovea_y"].tolist(), strict=True))
        for _ in range(2)
        for batch in loader
    ]


@pytest.mark.parametrize(
    "options",
    [
        {"num_workers": 2},
        {"num_workers": 2, "persistent_workers": True},
        {"num_workers": 0},
        pytest.param(
            {"num_workers": 2, "multiprocessing_context": "spawn"}, marks=pytest.mark.large
        ),
    ],
    ids=str,
)
def test_flips_differ_by_worker_and_epoch_and_a_seed_repeats_them(rows, options):
    drawn = epochs(rows, 1, **options)
    assert len(set(drawn)) == 4
    assert len({place for batch in drawn for place in batch}) == 4, "The flips are independent."
    assert epochs(rows, 1, **options) == drawn
    if options["num_workers"]:
        assert set(epochs(rows, 2, **options)).isdisjoint(drawn)
