"""`eyesets.pool` joins splits of several datasets into one table."""

import datasets
import pytest

import eyesets
from helpers import snapshot, stored


@pytest.fixture
def parts(samples):
    return {
        "palm": eyesets.load(samples / "palm", split="train").shuffle(1, keep_in_memory=True),
        "refuge": eyesets.load(samples / "refuge", split="train"),
        "gamma": eyesets.load(samples / "gamma", split="train", deduplicate=True),
    }


def test_a_pool_keeps_every_value_and_marks_the_rest_unknown(parts, samples):
    before = snapshot(samples)
    rows = stored({"": eyesets.pool(**parts)})
    own = {
        f"{name}/{id}": row
        for name, part in parts.items()
        for id, row in stored({"": part}).items()
    }
    assert list(rows) == list(own)
    for id, row in rows.items():
        expected = {name: value for name, value in own[id].items() if not name.endswith("_id")}
        assert row == dict.fromkeys(row) | expected | {"image_id": id, "dataset": id.split("/")[0]}
    assert snapshot(samples) == before


def test_folds_collate_and_show_take_a_pool(parts):
    joined = eyesets.pool(**parts)
    for _, held_out in eyesets.folds(joined, 2):
        for name, part in parts.items():
            assert list(held_out["dataset"]).count(name) == pytest.approx(len(part) / 2, abs=1)
    rows = [joined[0], joined[len(parts["palm"])], joined[-1]]
    batch = eyesets.collate(rows)
    assert batch["atrophy_mask_valid"].tolist() == [True, False, False]
    assert batch["cup_mask_valid"].tolist() == [False, True, True]
    assert batch["glaucoma_label_valid"].tolist() == [False, True, False]
    assert batch["glaucoma_label"].tolist()[::2] == [-100, -100]
    assert eyesets.show(rows, size=40).size[0] == 3 * 48


def test_a_column_that_means_two_things_is_refused(parts):
    numbered = parts["refuge"].rename_column("glaucoma_label", "grade")
    with pytest.raises(eyesets.EyesetsError, match=r"`grade` is .* Rename"):
        eyesets.pool(gamma=parts["gamma"], refuge=numbered)
    with pytest.raises(eyesets.EyesetsError, match="one split"):
        eyesets.pool(palm=datasets.DatasetDict(train=parts["palm"]))
