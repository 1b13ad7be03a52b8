"""Scoring B-scans: a volume as one case, intervals over volumes, and distances in millimetres."""

import math

import numpy as np
import pytest
from PIL import Image

import eyesets
import eyesets.builder as eb
from helpers import cli, csv, encode, places, scored, write, write_tree

VOLUMES = {"v1": 0, "v2": 1, "v3": 2, "v4": 0}
"""The class of each volume's B-scans."""
SLICES, SHAPE, MM = range(3), (32, 64), (0.02, 0.004)
SCALE = ("mm_per_pixel_x", "mm_per_pixel_y")
IDS = [f"{volume}_{n}" for volume in VOLUMES for n in SLICES]


def box(left, top, right, bottom):
    mask = np.zeros(SHAPE, bool)
    mask[top:bottom, left:right] = True
    return mask


FLUID = [box(8, 8, 18, 18), box(8, 8, 10, 13), box(0, 0, 0, 0)]
"""The 100, 10 and 0 pixels of each volume's three B-scans."""


class Scans(eb.FundusBuilder):
    NAME = "scans"
    LICENCE = eb.Licence(hub_id="cc0-1.0", name="CC0 1.0")
    COLUMNS = eb.Schema(
        eb.Column("kind_label", "class", "", eb.Role.LABEL, classes=("cnv", "dme", "none")),
        *eb.mask_columns(fluid_mask="", second_mask="", observer_of={"second_mask": "fluid_mask"}),
        *eb.point_columns("pit"),
        *eb.oct_columns("volume_id", "slice", *SCALE),
        modality="oct",
    )

    def cases(self, files):
        for scan in files.find("scans/{volume}_{slice}.png"):
            volume, place = scan.fields["volume"], int(scan.fields["slice"])
            values = {"volume_id": volume, "slice": place, "kind_label": VOLUMES[volume]}
            values |= {"pit": (20, 10)} | dict(
                zip(SCALE, MM, strict=True) if volume != "v4" else ()
            )
            masks = {
                f"{name}_mask": files.partner(scan, name + "/{volume}_{slice}.png")
                for name in ("fluid", "second")
            }
            yield eb.CaseFiles(
                id=scan.stem, split="test", photograph=scan, masks=masks, values=values
            )


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The second observer saw only the first B-scan's fluid. `v4` states no scale."""
    random, files, root = np.random.default_rng(0), {}, tmp_path_factory.mktemp("scans")
    for id in IDS:
        fluid = FLUID[int(id[-1])]
        pictures = random.integers(0, 256, SHAPE, np.uint8), fluid, fluid & (id[-1] == "0")
        for name, picture in zip(("scans", "fluid", "second"), pictures, strict=True):
            files[f"{name}/{id}.png"] = encode(Image.fromarray(picture), "PNG")
    return eyesets.build(Scans, write_tree(root / "source", files), out=root / "out")


def masks(*each):
    return {id: {"fluid_mask": each[int(id[-1])]} for id in IDS}


GUESS = masks(FLUID[0], None, box(30, 8, 34, 13))
"""It finds 100 pixels, misses 10, and adds 20 in a B-scan that has none."""


def test_a_volume_has_one_dice_over_all_its_pixels(built):
    scores = eyesets.score(built, GUESS, per="volume")

    assert (scores.metrics["fluid_dice"].value, scores.metrics["fluid_dice"].n) == (
        pytest.approx(200 / 230),
        4,
    )
    assert scores.observers["second_mask"]["fluid_dice"].value == pytest.approx(200 / 210)
    assert scores.per_sample.columns[0] == "volume_id"
    assert scores.per_sample["volume_id"].tolist() == list(VOLUMES)
    assert "photograph" not in str(scores)
    assert eyesets.score(built, GUESS).metrics["fluid_dice"].value == 0.5


def test_a_volume_s_masks_may_be_one_array(built):
    """It finds 100 and 4 pixels, misses 6, and adds 20."""
    stack = np.array([FLUID[0], box(8, 8, 10, 10), box(30, 8, 34, 13)])

    scores = eyesets.score(built, {id: {"fluid_mask": stack} for id in VOLUMES}, per="volume")

    assert scores.metrics["fluid_dice"].value == pytest.approx(208 / 234)
    with pytest.raises(eyesets.EyesetsError) as stopped:
        eyesets.score(built, {id: {"fluid_mask": stack.T} for id in VOLUMES}, per="volume")
    assert list(places(stopped.value)) == ["mask-size"]


def test_a_volume_that_lacks_a_prediction_is_left_out(built):
    some = {id: GUESS[id] for id in IDS[1:]}

    scores = eyesets.score(built, some, per="volume", subset=True)

    assert scores.metrics["fluid_dice"].n == 3
    assert "leaves out 1 of all 4 volumes" in str(scores)


def test_maps_are_pooled_alike_for_volumes_and_b_scans(built):
    random = np.random.default_rng(1)
    maps = {id: {"fluid_mask": (FLUID[int(id[-1])] + 3 * random.random(SHAPE)) / 4} for id in IDS}

    whole, each = (eyesets.score(built, maps, per=per).metrics for per in ("volume", None))

    for end in ("value", "low", "high"):
        assert getattr(whole["fluid_auc"], end) == pytest.approx(getattr(each["fluid_auc"], end))
    assert whole["fluid_auc"].value == pytest.approx(7 / 9, abs=0.02)


def test_intervals_draw_whole_volumes(built):
    """Every volume has the Dice 1 and 0, so only drawing single B-scans could vary the mean."""
    scores = eyesets.score(built, GUESS)

    assert (scores.metrics["fluid_dice"].low, scores.metrics["fluid_dice"].high) == (0.5, 0.5)
    assert scores.resampled == "volumes"
    assert "Intervals resample volumes: 12 cases of 4 volumes." in scores.notes


def test_a_volume_has_its_highest_risk(built):
    """`v2` is positive. Its highest risk is above those of two other volumes."""
    risks = dict.fromkeys(IDS, 0.1) | {"v1_0": 0.3, "v2_2": 0.6, "v3_1": 0.7}
    rows = [("volume_id", "image_id", "risk"), *((id[:2], id, risks[id]) for id in IDS)]
    sheet = write("each.csv", csv(rows))

    auc = scored(built, sheet, "--per", "volume", "--positive", "dme")["metrics"]["auc"]

    assert (auc["value"], auc["n"]) == (pytest.approx(2 / 3), 4)


def test_a_model_may_predict_each_volume_once(built):
    rows = [
        ("v1", 0.8, 0.1, 0.1),
        ("v2", 0.1, 0.7, 0.2),
        ("v3", 0.1, 0.5, 0.4),
        ("v4", 0.6, 0.2, 0.2),
    ]
    sheet = write("once.csv", csv([("volume_id", "prob_cnv", "prob_dme", "prob_none"), *rows]))
    constant = {volume: {"kind_label": "cnv"} for volume in VOLUMES}

    metrics = scored(built, sheet, "--per", "volume")["metrics"]
    both = eyesets.compare(built, model={"constant": constant, "ours": sheet}, per="volume")

    assert (metrics["accuracy"]["value"], metrics["accuracy"]["n"]) == (0.75, 4)
    assert metrics["macro_auc"]["value"] == 1
    assert [line.estimate.value for line in both.lines if line.metric == "accuracy"] == [0.5, 0.75]
    assert list(places(cli("score", built, sheet, status=1))) == ["whole-volume"]


def test_classes_without_an_order_cannot_be_joined(built):
    guesses = {id: {"kind_label": int(id[-1])} for id in IDS}

    with pytest.raises(eyesets.UsageError, match="one class for each `volume_id`"):
        eyesets.score(built, guesses, per="volume")


@pytest.mark.parametrize("size", [None, 128])
def test_distances_are_also_in_millimetres(built, size):
    """The point is off by 3 columns and 4 rows. Each mask is one pixel too far to the right."""
    point = (23, 14)
    if size:
        built = eyesets.resize(built, size=size, out="large")
        x, y = (eyesets.table(built)[f"pit_{axis}"][0] for axis in "xy")
        point = x + 3 * 2, y + 4 * 4
    shifted = masks(*(np.roll(mask, 1, axis=1) for mask in FLUID))

    scores = eyesets.score(built, {id: shifted[id] | {"pit": point} for id in IDS}, hd95=True)

    found = {name: (metric.value, metric.n) for name, metric in scores.metrics.items()}
    assert found["pit_distance"] == pytest.approx((5, 12))
    assert found["pit_distance_mm"] == pytest.approx((math.hypot(0.06, 0.016), 9))
    assert found["fluid_hd95"] == pytest.approx((1, 8))
    assert found["fluid_hd95_mm"] == pytest.approx((0.02, 6))


def test_a_missed_mask_is_the_diagonal_away_in_a_volume_s_mean(built):
    metrics = eyesets.score(built, GUESS, per="volume", hd95=True).metrics

    assert metrics["fluid_hd95_mm"].value == pytest.approx(math.hypot(64 * 0.02, 32 * 0.004) / 2)
    assert (metrics["fluid_hd95_mm"].n, metrics["fluid_hd95"].n) == (3, 4)
