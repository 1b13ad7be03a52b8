"""What a column does follows from its declaration, and not from a known dataset's names."""

import numpy as np
import pytest

import eyesets
import eyesets.builder as eb
from cases.pictures import photograph, rectangle
from helpers import encode, loaded, write_tree

SIZE, SCAR, CORE = (80, 80), (20, 20, 60, 60), (30, 24, 50, 34)


class Scars(eb.FundusBuilder):
    NAME = "scars"
    LICENCE = eb.Licence(hub_id="cc0-1.0", name="CC0 1.0")
    COLUMNS = eb.Schema(
        *eb.mask_columns(scar_mask="", core_mask="", within={"core_mask": "scar_mask"}),
        *eb.point_columns("apex"),
    )

    def cases(self, files):
        for photo in files.find("images/{id}.jpg"):
            masks = {f"{n}_mask": files.partner(photo, n + "/{id}.png") for n in ("scar", "core")}
            values = {"apex": (40, 30)}
            yield eb.CaseFiles(
                id=photo.stem, split="test", photograph=photo, masks=masks, values=values
            )


@pytest.fixture
def scars():
    """Both cases have a scar that is 40 pixels high. Only `a` has a known core, 10 pixels high."""
    files = {f"images/{id}.jpg": photograph(id, SIZE) for id in "ab"}
    files |= {f"scar/{id}.png": encode(rectangle(SIZE, SCAR), "PNG") for id in "ab"}
    files["core/a.png"] = encode(rectangle(SIZE, CORE), "PNG")
    return eyesets.build(Scars, write_tree("source", files), out="out")


def upper_half(image, masks, keypoints):
    return {"image": image[:40], "masks": [mask[:40] for mask in masks], "keypoints": keypoints}


def test_any_mask_within_another_has_a_ratio_in_every_command(scars):
    ratio = "core_scar_height_ratio"
    small = eyesets.resize(scars, size=40, crop="none", out="small")
    for folder in (scars, small):
        assert [row[ratio] for row in loaded(folder).values()] == [0.25, None]
        assert eyesets.verify(folder).ok
    data = eyesets.load(scars, split="test")
    batch = eyesets.collate(data.with_transform(eyesets.augment(upper_half))[:])
    assert (batch[ratio].tolist(), batch[f"{ratio}_valid"].tolist()) == ([0.5, 0], [True, False])
    guess = {"scar_mask": rectangle(SIZE, SCAR), "core_mask": rectangle(SIZE, (30, 24, 50, 54))}
    scores = eyesets.score(scars, dict.fromkeys("ab", guess), split="test")
    assert scores.metrics[f"{ratio}_error"].value == 0.5


def test_a_declared_ratio_takes_the_place_of_the_usual_one():
    own = eb.Column("depth", "float32", "", nullable=True, height_ratio=("core_mask", "scar_mask"))
    masks = eb.mask_columns(scar_mask="", core_mask="", within={"core_mask": "scar_mask"})
    assert [column.name for column in eb.Schema(*masks, own).ratios] == ["depth"]


def test_any_mask_of_zeros_and_ones_moves_with_its_photograph(scars):
    row = eyesets.load(scars, split="test").select_columns(["image"])[0]
    moved = eyesets.augment(upper_half)(row | {"scar_mask": rectangle(SIZE, SCAR, 1)})
    assert np.array_equal(moved["scar_mask"], rectangle((80, 40), (20, 20, 60, 40)))


def test_any_point_at_the_origin_is_hidden_in_a_batch(scars):
    row = eyesets.load(scars, split="test")[0] | {"apex": 7}  # A plain number of the same name
    batch = eyesets.collate([row, row | {"apex_x": 0, "apex_y": 0}])
    assert batch["apex_valid"].tolist() == [True, False]
