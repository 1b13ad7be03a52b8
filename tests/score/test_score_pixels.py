"""The scores of vessels, lesions and IDRiD's grades agree with scikit-learn."""

import io
import json
import zipfile

import numpy as np
import pytest
from PIL import Image
from sklearn import metrics as sk

import eyesets
from cases import drive, idrid, idrid_lesions, stare
from cases.pictures import rectangle
from eyesets.catalogue.drive.builder import Drive
from helpers import built, cli, csv, encode, pixels, places, without, write, write_tree

IDS = ("01_test", "02_test", "03_test")
TRUTH, SECOND, FOV = (rectangle(drive.SIZE, b) > 0 for b in (drive.FIRST, drive.SECOND, drive.FOV))


@pytest.fixture
def maps():
    """Build DRIVE, and return probability maps that are 1 everywhere outside the field of view."""
    built("drive", drive.older_edition((21, 1, 2, 3)))
    logits = np.random.default_rng(0).normal(3 * TRUTH - 2.5, 2, (3, *TRUTH.shape))
    return dict(zip(IDS, np.where(FOV, 1 / (1 + np.exp(-logits)), 1), strict=True))


def greys_of(maps):
    return {id: np.rint(255 * values).astype(np.uint8) for id, values in maps.items()}


def as_files(arrays, folder="vessel"):
    return write_tree(folder, {f"{id}.png": encode(array, "PNG") for id, array in arrays.items()})


def as_dict(arrays, mask="vessel_mask"):
    return {id: {mask: array} for id, array in arrays.items()}


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def values(metrics):
    return {name: estimate.value for name, estimate in metrics.items()}


def rates(guesses):
    def mean(metric, **options):
        return np.mean([metric(TRUTH[FOV], guess[FOV], **options) for guess in guesses])

    return {
        "vessel_dice": mean(sk.f1_score),
        "vessel_sensitivity": mean(sk.recall_score),
        "vessel_specificity": mean(sk.recall_score, pos_label=False),
        "vessel_accuracy": mean(sk.accuracy_score),
        "vessel_f1": 1,
    }


def pooled(maps):
    both = np.tile(TRUTH[FOV], len(maps)), np.concatenate([map[FOV] for map in maps])
    return {"vessel_auc": sk.roc_auc_score(*both), "vessel_aupr": sk.average_precision_score(*both)}


def test_grey_maps_are_scored_inside_the_field_of_view_as_is_the_second_observer(maps):
    greys = greys_of(maps)
    greys["01_test"][10, 10:12] = 127, 128
    scores = eyesets.score("out", as_files(greys), split="test")
    expected = rates([grey > 127 for grey in greys.values()]) | pooled(greys.values())
    assert values(scores.metrics) == pytest.approx(expected, abs=1e-12)
    assert values(scores.observers["second_vessel_mask"]) == pytest.approx(rates([SECOND]))
    assert (scores.warnings, scores.maps) == ([], ["vessel_mask"])
    assert scores.metrics == eyesets.score("out", as_dict(greys), split="test").metrics
    said = cli("score", "out", "vessel", "--split", "test").out
    assert all(text in said for text in ("inside fov_mask", "cut at 0.5", "second observer"))
    assert "0.5000 (0.5000 to 0.5000, n=3)" in said
    assert "vessel_f1" not in said  # Every eye has vessels.


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_float_arrays_in_memory_and_in_files(maps, dtype):
    maps = {id: map.astype(dtype) for id, map in maps.items()}
    maps["01_test"][10, 10] = 0.5
    scores = eyesets.score("out", as_dict(maps), split="test")
    expected = rates([map >= 0.5 for map in maps.values()]) | pooled(maps.values())
    assert values(scores.metrics) == pytest.approx(expected, abs=1e-4)
    assert scores.metrics["vessel_dice"].value == pytest.approx(expected["vessel_dice"])
    files = write_tree("vessel", {f"{id}.npy": npy(map) for id, map in maps.items()})
    assert eyesets.score("out", files, split="test").metrics == scores.metrics


def test_tiny_probabilities_keep_their_order(maps):
    tiny = {id: map * 1e-6 for id, map in maps.items()}
    found = eyesets.score("out", as_dict(tiny), split="test").metrics["vessel_auc"]
    assert found.value == pytest.approx(pooled(tiny.values())["vessel_auc"], abs=1e-3)


def test_a_pooled_interval_resamples_cases_and_a_baseline_is_paired(maps):
    maps["02_test"] = np.random.default_rng(1).random(TRUTH.shape)
    other = {id: (map + np.roll(map, 2, axis=1)) / 2 for id, map in maps.items()}
    scores = eyesets.score("out", as_dict(maps), split="test", baseline=as_dict(other))
    # One resample in 27 draws a given case three times. That is more than the 2.5% in each tail,
    # so the interval runs from the worst case's score to the best case's.
    alone = [pooled([map])["vessel_auc"] for map in maps.values()]
    found = scores.metrics["vessel_auc"]
    assert (found.low, found.high) == pytest.approx((min(alone), max(alone)), abs=1e-3)
    gain = pooled(maps.values())["vessel_aupr"] - pooled(other.values())["vessel_aupr"]
    assert scores.differences["vessel_aupr"].value == pytest.approx(gain, abs=2e-4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: 8 * m - 4, "sigmoid"),
        (lambda m: m * np.nan, "NaN"),
        (lambda m: 255 * m, "to 255"),
    ],
    ids=["logits", "NaN", "floats to 255"],
)
def test_what_is_no_probability_is_refused(maps, change, cause):
    with pytest.raises(eyesets.EyesetsError, match=cause) as error:
        eyesets.score("out", as_dict({id: change(m) for id, m in maps.items()}), split="test")
    (problem,) = error.value.problems
    assert (problem.code, problem.place) == ("bad-value", "predictions['01_test']")
    assert problem.ids == tuple(IDS)


def test_a_damaged_or_pickled_array_is_refused_and_a_picture_beside_it_wins(maps):
    contents = npy(maps["01_test"])[:-8], npy(np.array([{}])), b""
    write_tree("vessel", {f"{id}.npy": c for id, c in zip(IDS, contents, strict=True)})
    result = cli("score", "out", "vessel", "--split", "test", status=1)
    assert places(result) == {"cut-off": "vessel: 01_test.npy"}
    assert result.problems[0].ids == tuple(IDS)
    said = cli("score", "out", as_files(greys_of(maps)), "--split", "test")
    assert "passed over: vessel: 01_test.npy" in said.err


def test_masks_have_no_auc_and_inverted_files_are_pointed_out(maps):
    masks = dict.fromkeys(IDS, SECOND)
    found = eyesets.score("out", as_files(masks), split="test").metrics
    assert values(found) == pytest.approx(rates([SECOND]))
    inverted = as_files({id: 255 - grey for id, grey in greys_of(maps).items()})
    assert "far below chance" in cli("score", "out", inverted, "--split", "test").err
    black = eyesets.score("out", inverted, split="test", foreground="black").metrics
    assert black == eyesets.score("out", as_dict(greys_of(maps)), split="test").metrics
    inverted = as_files(dict.fromkeys(IDS, ~SECOND))
    assert "--foreground black" in cli("score", "out", inverted, "--split", "test").err


def test_a_folder_that_mixes_maps_with_masks_of_0_and_1(maps):
    greys, ones = greys_of(maps), SECOND.astype(np.uint8)
    scores = eyesets.score("out", as_files(greys | dict.fromkeys(IDS[1:], ones)), split="test")
    assert values(scores.metrics) == pytest.approx(rates([greys["01_test"] > 127, SECOND, SECOND]))
    for odd in (ones, SECOND):
        (warning,) = eyesets.score("out", as_files(greys | {"03_test": odd}), split="test").warnings
        assert "those of 03_test hold only two values" in warning


def test_a_score_says_what_its_build_lacks():
    built("drive", without(drive.older_edition((21, 1, 2, 3)), "_mask.gif"))
    said = cli("score", "out", as_files(dict.fromkeys(IDS, SECOND)), "--split", "test")
    assert ("inside fov_mask" in said.out, "whole frame counts" in said.err) == (False, True)
    assert "masks and photographs are not all the published ones" in said.out


def test_the_corners_give_the_background_unless_the_builder_says_masks_are_white(monkeypatch):
    monkeypatch.setattr(Drive, "MASKS_ARE_WHITE", False)
    built("drive", drive.older_edition((21, 1, 2, 3)))
    scores = eyesets.score("out", as_files(dict.fromkeys(IDS, ~SECOND)), split="test")
    assert values(scores.metrics) == pytest.approx(rates([SECOND]))


def test_a_submission_is_white_on_black(maps):
    entry = eyesets.submission("out", as_dict(maps), split="test", out="entry.zip")
    with zipfile.ZipFile(entry) as archive:
        written = pixels(archive.read("vessel/02_test.png"))
    assert np.array_equal(written, 255 * (maps["02_test"] >= 0.5))


def test_without_a_region_the_whole_frame_counts():
    built("stare", stare.unpacked())
    red = Image.fromarray(rectangle(stare.SIZE, stare.VK, 1))
    red.putpalette([255, 255, 255, 255, 0, 0])  # A coloured file's corners show its background.
    said = cli(
        "score", "out", as_files({"im0162": red, "im0324": red}), "--split", "test", "--json"
    )
    scores = json.loads(said.out)
    assert scores["metrics"] == scores["observers"]["second_vessel_mask"]
    assert scores["metrics"]["vessel_accuracy"]["value"] == pytest.approx(1 - 56 / (42 * 36))
    assert scores["region"] is None


def test_an_eye_without_the_lesion_counts_in_the_pooled_scores():
    built("idrid-lesions", idrid_lesions.part_a((1, 55, 56, 58)))
    truth = rectangle(idrid_lesions.SIZE, idrid_lesions.BOXES["soft_exudate"][1]) > 0
    noise = np.random.default_rng(0).integers(0, 150, (2, *truth.shape), np.uint8)
    faint = rectangle(idrid_lesions.SIZE, (5, 5, 25, 25), 1)
    greys = {"IDRiD_55": noise[0] + np.uint8(100) * truth, "IDRiD_56": noise[1], "IDRiD_58": faint}
    scores = eyesets.score("out", as_files(greys, "Soft Exudates"), split="test").metrics
    both = np.ravel([truth, truth & False, truth & False]), np.ravel([*greys.values()])
    assert scores["soft_exudate_aupr"].value == pytest.approx(sk.average_precision_score(*both))
    assert (scores["soft_exudate_aupr"].n, scores["soft_exudate_dice"].n) == (3, 1)
    assert "soft_exudate_f1" in cli("score", "out", "Soft Exudates", "--split", "test").out


def test_idrids_grades_and_centres():
    built("idrid", idrid.parts())
    dr, dme = zip(*idrid.GRADES["Testing"], strict=True)
    guesses = [(2, 1), (2, 0), (0, 1), (4, 2)]
    rows = [(f"IDRiD_00{n}", *g, 13 + n, 24, 30, 12 + n) for n, g in enumerate(guesses, 1)]
    header = "image_id", "dr_grade", "dme_grade", "disc_x", "disc_y", "fovea_x", "fovea_y"
    scores = eyesets.score("out", write("p.csv", csv([header, *rows])), split="test")
    our_dr, our_dme = zip(*guesses, strict=True)
    over_classes = ("balanced", "macro", "sensitivity")
    found = {n: v for n, v in values(scores.metrics).items() if n.split("_")[1] not in over_classes}
    assert found == pytest.approx(
        {
            "dr_accuracy": 0.75,
            "dr_kappa": sk.cohen_kappa_score(dr, our_dr, labels=range(5), weights="quadratic"),
            "dme_accuracy": 0.75,
            "dme_kappa": sk.cohen_kappa_score(dme, our_dme, weights="quadratic"),
            "joint_accuracy": 0.5,
            "disc_distance": 5,
            "fovea_distance": 2.5,
        }
    )
    only_dr = write("q.csv", csv(row[:2] for row in (header, *rows)))
    assert {name[:3] for name in eyesets.score("out", only_dr, split="test").metrics} == {"dr_"}


@pytest.mark.parametrize(("quality", "grey"), [(50, 255), (95, 255), (75, 128), (90, 76)])
def test_a_mask_saved_as_jpeg_is_a_mask_and_a_map_stays_a_map(maps, quality, grey):
    def scored(arrays):
        files = {f"{id}.jpg": encode(a, "JPEG", quality=quality) for id, a in arrays.items()}
        return eyesets.score("out", write_tree("vessel", files), split="test")

    scores = scored(dict.fromkeys(IDS, np.uint8(grey) * SECOND))
    assert (values(scores.metrics), scores.maps) == (pytest.approx(rates([SECOND] * 3)), [])
    assert "vessel_auc" in scored(greys_of(maps)).metrics
