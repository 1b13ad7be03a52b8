"""Masks that come from one label map are one task: to build, to export and to score."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import eyesets
import eyesets.builder as eb
from helpers import PUBLIC, cli, encode, faults, needs_public, places, scored, write_tree

GREYS = {"rnfl": [0], "inl": [30], "rpe": [60]}
HEIGHT, WIDTH = 32, 16


def label_map(rnfl=4, inl=6, rpe=2, values=(0, 30, 60, 240)):
    """Return layers of these thicknesses, from row 8 down. The last value is the background."""
    rows = np.repeat([3, 0, 1, 2, 3], [8, rnfl, inl, rpe, HEIGHT - 8 - rnfl - inl - rpe])
    return np.array(values, np.uint8)[np.tile(rows[:, None], WIDTH)]


def png(array):
    return encode(Image.fromarray(array), "PNG")


def description(values):
    tables = (f'[masks.{n}]\nfiles = "maps/{{id}}.png"\nvalues = {v}\n' for n, v in values.items())
    return f'modality = "oct"\nphotographs = "scans/{{id}}.png"\n{"".join(tables)}'.encode()


def source(maps, values=GREYS):
    random, files = np.random.default_rng(0), {"dataset.toml": description(values)}
    for id, each in maps.items():
        files[f"scans/{id}.png"] = png(random.integers(0, 256, (HEIGHT, WIDTH), np.uint8))
        files[f"maps/{id}.png"] = png(each)
    return files


def build(maps, values=GREYS):
    return eyesets.build("custom", write_tree("source", source(maps, values)), out="out")


def folder(name, maps):
    return write_tree(name, {f"{id}.png": png(each) for id, each in maps.items()})


def datasets(built):
    out = eyesets.export(built, to="nnunet", out="raw")
    return {path: json.loads((path / "dataset.json").read_text()) for path in out.glob("Dataset*")}


def areas(built, names):
    return {
        row["image_id"]: [np.count_nonzero(row[f"{n}_mask"] or 0) for n in names]
        for split in eyesets.load(built).values()
        for row in split
    }


TRUTH = {"a": label_map(), "b": label_map(rnfl=0)}
# In `a`, the RNFL takes 2 of the INL's 6 rows. In `b`, it takes 3 although it is absent there.
GUESS = {"a": (6, 4, 2), "b": (3, 3, 2)}
DICE = {"rnfl_dice": 8 / 10, "inl_dice": (8 / 10 + 6 / 9) / 2, "rpe_dice": 1}
DICE["mean_dice"] = sum(DICE.values()) / 3


def guesses(values=(0, 30, 60, 240)):
    return {id: label_map(*sizes, values) for id, sizes in GUESS.items()}


def dice(built, *predictions):
    metrics = eyesets.score(built, *predictions).metrics
    return pytest.approx({name: m.value for name, m in metrics.items() if name.endswith("dice")})


def test_grey_0_is_a_layer_that_may_be_absent(caplog):
    built = build(TRUTH | {"c": label_map(0, 0, 0)})

    assert areas(built, GREYS) == {"a": [64, 96, 32], "b": [0, 96, 32], "c": [0, 0, 0]}
    assert eyesets.table(built)["has_rnfl_mask"].tolist() == [True, False, False]
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_a_transparent_background_is_not_the_layer_0():
    greys = label_map()
    built = build({"a": np.dstack([greys, np.where(greys == 240, 0, 255).astype(np.uint8)])})

    assert areas(built, GREYS) == {"a": [64, 96, 32]}


def test_a_black_file_is_not_a_map_that_the_layer_0_fills():
    files = source(TRUTH | {"c": np.zeros((HEIGHT, WIDTH), np.uint8)})

    assert faults("custom", files)["mask-background"].endswith("c.png")


def test_layers_are_the_classes_of_one_nnunet_dataset():
    ((path, legend),) = datasets(build(TRUTH, dict(reversed(GREYS.items())))).items()

    assert path.name.endswith("_layers")
    assert legend["labels"] == {"background": 0, "rnfl": 1, "inl": 2, "rpe": 3}
    assert legend["channel_names"] == {"0": "OCT"}
    assert "regions_class_order" not in legend
    assert np.array_equal(Image.open(path / "labelsTs/b.png"), label_map(0, values=(1, 2, 3, 0)))
    scan = Image.open("source/scans/b.png")
    assert np.array_equal(Image.open(path / "imagesTs/b_0000.png"), scan)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (GREYS | {"retina": [0, 30, 60]}, [["retina"], ["rnfl", "inl", "rpe"]]),
        ({"upper": [0, 30], "lower": [30, 60]}, [["lower"], ["upper"]]),
        ({"rpe": [60], "background": [240]}, [["rpe", "background_mask"]]),
    ],
)
def test_only_masks_that_cannot_overlap_share_a_dataset(values, expected):
    legends = datasets(build(TRUTH, values)).values()

    assert sorted(list(legend["labels"])[1:] for legend in legends) == expected


def test_every_form_of_prediction_has_the_same_dice():
    built = build(TRUTH)
    ((path, _),) = datasets(built).items()
    shutil.copy(path / "dataset.json", folder("nnunet", guesses((1, 2, 3, 0))))
    for name, (grey,) in GREYS.items():
        folder(f"each/{name}", {id: each == grey for id, each in guesses().items()})
    folder("each/overlays", {"a": np.zeros((4, 4, 3), np.uint8)})
    Path("arrays").mkdir()
    for id, each in guesses().items():
        np.save(f"arrays/{id}.npy", each.astype(int))
    in_memory = {id: {"layers": each} for id, each in guesses().items()}

    for form in ("nnunet", folder("own", guesses()), "each", "arrays", in_memory):
        assert dice(built, form) == DICE
    assert "mean_dice" not in dice(built, "each/rnfl", "each/inl").expected


def test_the_table_has_a_row_for_each_layer_and_their_mean():
    text = cli("score", build(TRUTH), folder("own", guesses())).out

    rows = [line.split()[0] for line in text.splitlines() if line.startswith("  ")]
    assert rows == ["metric", "rnfl_dice", "rnfl_f1", "inl_dice", "rpe_dice", "mean_dice"]
    # A resample of only `b` has no RNFL, and one of only `a` has the Dice 0.8, 0.8 and 1.
    mean = scored("out", "own")["metrics"]["mean_dice"]
    assert (mean["low"], mean["high"], mean["n"]) == pytest.approx((5 / 6, 2.6 / 3, 2))


@pytest.mark.parametrize(
    ("values", "code"),
    [
        ((1, 2, 3, 0), "unclear-numbering"),
        ((0, 1, 2, 3), "unclear-numbering"),
        ((255, 0, 0, 0), "unclear-numbering"),
        ((0, 30, 77, 240), "mask-values"),
    ],
)
def test_label_maps_stop_unless_they_have_one_reading(values, code):
    stopped = cli("score", build(TRUTH), folder("own", guesses(values)), status=1)

    assert list(places(stopped)) == [code]


def test_the_legend_that_the_error_offers_settles_a_numbering_from_0():
    own = (0, 1, 2, 3)
    truth = {"a": label_map(values=own), "b": label_map(rnfl=0, values=own)}
    built = build(truth, {"rnfl": [0], "inl": [1], "rpe": [2]})

    message = cli("score", built, folder("own", guesses(own)), status=1).err
    Path("own/dataset.json").write_text(message[message.index("{") : message.rindex("}") + 1])

    assert dice(built, "own") == DICE
    folder("own", {"a": label_map(values=(0, 1, 2, 9))})
    assert places(cli("score", built, "own", status=1))["mask-values"].endswith("a.png")


def test_a_source_that_counts_from_1_needs_no_legend():
    own = (1, 2, 3, 0)
    truth = {"a": label_map(values=own), "b": label_map(rnfl=0, values=own)}
    built = build(truth, {"rpe": [3], "rnfl": [1], "inl": [2]})

    assert dice(built, folder("own", guesses(own))) == DICE


def test_layers_may_be_colours():
    own = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (0, 0, 0)]
    truth = {"a": label_map(values=own), "b": label_map(rnfl=0, values=own)}
    built = build(truth, {"rnfl": ["#FF0000"], "inl": ["#00ff00"], "rpe": ["#0000ff"]})

    assert dice(built, folder("own", guesses(own))) == DICE


def test_label_maps_of_a_resized_copy_are_scored_at_the_native_size():
    large = eyesets.resize(build(TRUTH), size=64, out="large")
    stretched = {id: each.repeat(2, 0).repeat(4, 1) for id, each in guesses().items()}

    assert dice(large, folder("seen", stretched)) == DICE
    assert dice(large, folder("native", guesses())) == DICE
    ((path, _),) = datasets(large).items()
    expected = label_map(values=(1, 2, 3, 0)).repeat(2, 0).repeat(4, 1)
    assert np.array_equal(Image.open(path / "labelsTs/a.png"), expected)


def test_each_of_two_label_maps_has_its_own_folder_and_mean():
    files = source(TRUTH) | {f"fluid/{id}.png": png(label_map(values=(7, 9, 0, 0))) for id in "ab"}
    for name, value in (("irf", 7), ("srf", 9)):
        table = f'[masks.{name}]\nfiles = "fluid/{{id}}.png"\nvalues = [{value}]\n'
        files["dataset.toml"] += table.encode()
    built = eyesets.build("custom", write_tree("source", files), out="out")
    folder("own/rnfl_layers", guesses())
    shutil.copytree("source/fluid", "own/irf_layers")

    found = dice(built, "own").expected

    assert found["rnfl_layers_mean_dice"] == pytest.approx(DICE["mean_dice"])
    assert found["irf_layers_mean_dice"] == 1
    assert len(datasets(built)) == 2


LAYERS = [eb.MaskFormat((f"{name}_mask",), values=tuple(GREYS[name])) for name in GREYS]
MEANINGS = {f"{name}_mask": name for name in GREYS}


class Layered(eb.FundusBuilder):
    NAME = "layered"
    LICENCE = eb.Licence(hub_id="cc0-1.0", name="CC0 1.0")
    COLUMNS = eb.Schema(*eb.mask_columns(label_maps={"layers": LAYERS}, **MEANINGS), modality="oct")

    def cases(self, files):
        for scan in files.find("scans/{id}.png"):
            masks = dict.fromkeys(LAYERS, files.partner(scan, "maps/{id}.png"))
            yield eb.CaseFiles(id=scan.stem, split="test", photograph=scan, masks=masks)


def test_a_builder_declares_layers_too():
    built = eyesets.build(Layered, write_tree("source", source(TRUTH)), out="out")

    assert dice(built, folder("own", guesses())) == DICE
    overlapping = [*LAYERS[:2], eb.MaskFormat(("rpe_mask",), values=(30, 60))]
    with pytest.raises(eyesets.UsageError, match="its own `values`"):
        eb.Schema(*eb.mask_columns(label_maps={"layers": overlapping}, **MEANINGS))


@pytest.mark.real
@needs_public
def test_the_real_cirrus_maps():
    names = ["rnfl", "gcl_ipl", "inl", "opl", "onl", "is", "os", "rpe"]
    counts = {
        "im00001": [6935, 3966, 2402, 2356, 6690, 1454, 2083, 2846],
        "im1111": [9614, 4592, 2605, 2099, 6787, 1436, 2216, 2561],
        "im0100": [11123, 5601, 2861, 2358, 6518, 1554, 2015, 2669],
    }
    text = description({name: [30 * n] for n, name in enumerate(names)}).decode()
    text = text.replace("scans/", "{split}/img/").replace("maps/", "{split}/mask/")
    Path("d.toml").write_text(f'ignore = ["predict/*"]\n{text}[splits.names]\neval = "validation"')
    real = PUBLIC / "oct/cirrus-layers"

    built = eyesets.build("custom", real, description="d.toml", out="out")

    assert areas(built, names) == counts
    ((path, legend),) = datasets(built).items()
    assert list(legend["labels"]) == ["background", *names]
    for file in (maps := list(path.glob("labels*/*.png"))):
        assert np.bincount(np.ravel(Image.open(file)))[1:].tolist() == counts[file.stem]
    assert len(maps) == 3
    for predictions in (path / "labelsTs", real / "test/mask"):
        assert eyesets.score(built, predictions, split="test").metrics["mean_dice"].value == 1
