"""`eyesets.collate` stacks rows into a batch, and marks which values are known."""

import datasets
import numpy as np
import pytest

import eyesets
from cases.gamma import gamma_a
from cases.palm import baidu_2021
from cases.pictures import rectangle
from helpers import built, python


@pytest.mark.parametrize("format", [None, "numpy"])
def test_an_absent_mask_is_a_valid_negative_and_an_unknown_one_is_invalid(format):
    built("palm", baidu_2021())
    data = datasets.load_dataset("./out").with_format(format)
    batch = eyesets.collate([data["train"][0], data["train"][2], data["test"][0]])
    assert batch["image_id"] == ["H0001", "P0001", "T0001"]
    assert batch["image"].shape == (3, 3, 48, 61)
    assert np.array_equal(batch["disc_mask"][0], rectangle((61, 48), (10, 20, 20, 28), 1))
    assert not batch["disc_mask"][1:].any()
    assert (
        batch["disc_mask_valid"].tolist()
        == batch["disc_fraction_valid"].tolist()
        == [True, True, False]
    )
    assert batch["fovea_valid"].tolist() == [True, False, False]
    assert batch["pm_label"].tolist() == [0, 1, -100]
    assert np.asarray(batch["pm_label"]).dtype == np.int64
    assert batch["pm_label_valid"].tolist() == [True, True, False]
    with pytest.raises(eyesets.EyesetsError, match="Keep `has_disc_mask`"):
        eyesets.collate(list(data["train"].select_columns(["image", "disc_mask"])))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("streaming", [False, True])
def test_collate_works_in_a_data_loader_with_workers(streaming):
    torch = pytest.importorskip("torch")
    built("gamma", gamma_a())
    train = datasets.load_dataset("./out", split="train", streaming=streaming)
    batches = list(torch.utils.data.DataLoader(train, 2, num_workers=2, collate_fn=eyesets.collate))
    assert torch.cat([batch["grade"] for batch in batches]).tolist() == [0, 1, 2]
    assert batches[0]["oct"][1, :, 0, 0].tolist() == list(range(1, 112, 10))
    assert batches[0]["mean_deviation_valid"].tolist() == [False, False]


def test_different_sizes_are_padded_and_torch_is_optional():
    built("gamma", gamma_a())
    script = (
        "import sys; sys.modules['torch'] = None; import eyesets\n"
        "batch = eyesets.collate([row | {'own': 1.5} for row in eyesets.load('out')['train']])\n"
        "print(type(batch['own']).__name__, batch['cup_mask'].shape)\n"
        "print(batch['image'][0, :, 40:].max())"
    )
    assert python("-c", script).out.strip() == "ndarray (3, 48, 60)\n0"


def test_a_users_own_label_and_volume_stay_as_they_are():
    own = {"label": 0.25, "volume": np.full((2, 3, 3), 0.5)}
    batch = eyesets.collate([own, own])
    assert batch.keys() == own.keys()
    assert (batch["label"].tolist(), batch["volume"].mean()) == ([0.25, 0.25], 0.5)


def test_an_unknown_field_of_view_is_the_whole_picture(built_sample):
    chase, drive = (eyesets.load(built_sample(name), split="test") for name in ("chase", "drive"))
    pooled = eyesets.pool(chase=chase, drive=drive)
    for rows in ([pooled[0], pooled[-1]], [chase[0], drive[-1]]):
        batch = eyesets.collate(rows)
        unknown, known = np.asarray(batch["fov_mask"]).sum(axis=(1, 2))
        assert (unknown, known) == (999 * 960, np.count_nonzero(drive[-1]["fov_mask"]))
        assert batch["fov_mask_valid"].tolist() == [False, True]


def test_a_batch_does_not_depend_on_earlier_batches():
    def unknown_ages():
        batch = eyesets.collate([{"image_id": "a", "age": None}])
        return batch["age"], batch["age_valid"].tolist()

    assert unknown_ages() == ([None], [False])
    assert eyesets.collate([{"image_id": "b", "age": 60}])["age"].tolist() == [60]
    assert unknown_ages() == ([None], [False])


def test_a_number_that_is_named_like_an_id_has_its_flag_in_every_batch():
    batches = (eyesets.collate([{"image_id": "a", "visit_id": visit}]) for visit in (3, None))
    assert [batch["visit_id_valid"].tolist() for batch in batches] == [[True], [False]]
