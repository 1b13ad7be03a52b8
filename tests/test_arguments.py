"""The Python functions accept the arguments that users are likely to pass, or explain why not."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell

import eyesets
from cases.palm import figshare
from helpers import stored, under, write_tree


@pytest.fixture(scope="module")
def small(built_sample, tmp_path_factory):
    return eyesets.resize(built_sample("palm"), size=(48, 48), out=tmp_path_factory.mktemp("s"))


@pytest.fixture
def row(small):
    return eyesets.load(small, split="train")[0]


@pytest.fixture
def gamma(built_sample):
    return eyesets.load(built_sample("gamma"), split="train")


def test_collate_keeps_soft_labels_soft_masks_and_a_users_own_columns(row):
    soft = np.asarray(row["disc_mask"]) / 255 * 0.75
    batch = eyesets.collate([row | {"pm_label": 0.9, "grade": "mild", "disc_mask": soft}, row])
    assert batch["pm_label"].tolist() == pytest.approx([0.9, row["pm_label"]])
    assert batch["grade"] == ["mild", None]
    assert [float(mask.max()) for mask in batch["disc_mask"]] == [0.75, 1]
    assert eyesets.collate([row | {"pm_label": [0.25, 0.75]}])["pm_label"].tolist() == [
        [0.25, 0.75]
    ]


def test_collate_takes_a_slice_and_rows_of_two_datasets(row, gamma):
    assert eyesets.collate(gamma[:2])["sample_id"] == ["0001", "0002"]
    batch = eyesets.collate([row, gamma[0]])
    assert batch["cup_mask_valid"].tolist() == batch["grade_valid"].tolist() == [False, True]
    assert batch["pm_label"].tolist() == [row["pm_label"], -100]


@pytest.mark.parametrize(
    "change",
    [{"fovea_x": -9.0}, {"fovea_y": 48.0}, {"fovea_x": 47, "fovea_y": 0, "fovea_visible": False}],
    ids=["left", "below", "hidden and mirrored"],
)
def test_a_fovea_that_is_not_in_the_picture_is_not_valid(row, change):
    assert eyesets.collate([row, row | change])["fovea_valid"].tolist() == [True, False]


FORMS = {
    "flags": lambda mask: mask,
    "0 and 1": lambda mask: mask.astype(np.int64),
    "one class number": lambda mask: mask * 2,
    "a channel": lambda mask: mask[None],
    "probabilities": lambda mask: np.where(mask, 0.6, 0.4),
    "overshooting probabilities": lambda mask: np.where(mask, 1.1, -0.1),
    "logits": lambda mask: np.where(mask, 0.3, -4.0),
    "soft greys": lambda mask: np.where(mask, 250, 3).astype(np.uint8),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_mask_means_the_same(row, form):
    mask = FORMS[form](np.asarray(row["disc_mask"]) > 0)
    assert eyesets.show(row | {"disc_mask": mask}) == eyesets.show(row)
    assert eyesets.show(row) != eyesets.show(row | {"disc_mask": None})
    assert np.array_equal(
        eyesets.native_mask(row, mask), eyesets.native_mask(row, row["disc_mask"])
    )


def test_show_takes_several_rows_a_box_and_the_torch_format(small, row):
    train = eyesets.load(small, split="train")
    grid = eyesets.show(train[:5], size=48)
    assert grid.size == (4 * 56, 2 * 80)
    assert np.array_equal(grid.crop((4, 4, 52, 52)), eyesets.show(row))
    assert grid == eyesets.show(train.take(5), 48) == eyesets.show(list(train)[:5], 48)
    assert eyesets.show(row, (24, 96)).size == (24, 24)
    torch = pytest.importorskip("torch")
    tensors = train.with_format("torch")[0]
    for image in (tensors["image"], (tensors["image"] / 255).requires_grad_()):
        assert np.array_equal(eyesets.show(tensors | {"image": image}), eyesets.show(row))
    assert eyesets.native_point(tensors, torch.tensor([3.0]), 4) == eyesets.native_point(row, 3, 4)


def test_volume_takes_an_id_and_numpys_numbers(gamma):
    expected = np.stack([np.asarray(scan.convert("L")) for scan in gamma[1]["oct"][1:3]])
    for index in ("0002", np.int64(1), np.array(1), 1 - len(gamma)):
        assert np.array_equal(eyesets.volume(gamma, index, np.array([1, 2])), expected)
    assert eyesets.volume(gamma, 0, [0], np.array([8, 4])).shape == (1, 8, 4)


def test_load_takes_slices_and_sums_of_splits(small):
    whole = {split: list(rows["image_id"]) for split, rows in eyesets.load(small).items()}
    for split, expected in {
        "train[:3]": whole["train"][:3],
        "train[-2:] + test": whole["train"][-2:] + whole["test"],
        "train[:50%]": whole["train"][: len(whole["train"]) // 2],
        "train[:0]": [],
        "all": [id for ids in whole.values() for id in ids],
    }.items():
        assert list(eyesets.load(small, split=split)["image_id"]) == expected


def test_build_takes_a_list_of_sources():
    write_tree(".", under("all", figshare()))
    parts = sorted(Path("all/PALM").iterdir())
    listed = eyesets.build("palm", parts, partial=True, out="listed")
    assert stored(eyesets.load(listed)) == stored(
        eyesets.load(eyesets.build("palm", "all", partial=True))
    )


@pytest.mark.parametrize("format", ["arrow", "parquet"])
@pytest.mark.parametrize("function", [eyesets.load, eyesets.table])
def test_a_damaged_shard_is_named(format, function):
    folder = eyesets.build("palm", write_tree("s", figshare()), partial=True, format=format)
    shard = next(folder.rglob(f"test-*.{format}"))
    shard.write_bytes(bytes(shard.stat().st_size))
    with pytest.raises(eyesets.EyesetsError, match=shard.name):
        function(folder)


REFUSED = {
    "a size that is no square": lambda d: eyesets.resize(d.small, size=(8, 9), out="o"),
    "a size in words": lambda d: eyesets.resize(d.small, size="8", out="o"),
    "rows for a folder": lambda d: eyesets.table(d.gamma),
    "a source for a name": lambda d: eyesets.build(Path("PALM.zip")),
    "a broken slice": lambda d: eyesets.load(d.small, split="train[3]"),
    "an unknown split": lambda d: eyesets.load(d.small, split="train+val"),
    "two indexes": lambda d: eyesets.volume(d.gamma, [1, 2]),
    "two rows": lambda d: eyesets.volume(d.gamma[:2]),
    "an index too large": lambda d: eyesets.volume(d.gamma, 99),
    "an unknown id": lambda d: eyesets.volume(d.gamma, "0099"),
    "no rows": lambda d: eyesets.collate([]),
    "all splits": lambda d: eyesets.show(eyesets.load(d.small)),
    "a label map": lambda d: eyesets.native_mask(d.row, np.arange(9).reshape(3, 3) % 3),
    "NaN": lambda d: eyesets.native_mask(d.row, np.full((3, 3), np.nan)),
    "two channels": lambda d: eyesets.native_mask(d.row, np.zeros((2, 3, 3))),
    "two points": lambda d: eyesets.native_point(d.row, [1, 2], [3, 4]),
    "a share of folds": lambda d: eyesets.folds(d.gamma, 0.2),
    "a frame": lambda d: eyesets.score(d.small, pd.DataFrame({"a": [1]}), split="test"),
    "bare risks": lambda d: eyesets.score(d.small, [0.1, 0.9], split="test"),
}


@pytest.mark.parametrize("what", REFUSED)
def test_a_wrong_argument_raises_an_error_without_shell_flags(what, small, row, gamma):
    with pytest.raises(eyesets.EyesetsError) as error:
        REFUSED[what](SimpleNamespace(small=small, row=row, gamma=gamma))
    assert " --" not in str(error.value)


def test_a_notebook_shows_the_summary_and_short_results(capsys):
    source = write_tree("s", figshare())
    eyesets.build("palm", source, partial=True)
    assert capsys.readouterr().out == ""
    InteractiveShell.instance()
    try:
        folder = eyesets.build("palm", source, partial=True)
    finally:
        InteractiveShell.clear_instance()
    assert "Partial build" in capsys.readouterr().out
    assert repr(eyesets.verify(folder)).endswith("every picture decoded.")
