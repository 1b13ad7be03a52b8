"""Each layout that `eyesets export` writes opens correctly in the library that it is meant for."""

import json
import shutil
from pathlib import Path

import datasets
import duckdb
import nibabel
import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image, ImageDraw
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import eyesets
from cases.clinic import FORMULA, UMLAUT, clinic
from cases.gamma import gamma_c
from cases.palm import baidu_2021
from cases.pictures import photograph, rectangle
from helpers import (
    CHECKOUT,
    built,
    cli,
    csv,
    encode,
    loaded,
    pixels,
    places,
    snapshot,
    stored,
    write,
    write_tree,
)

SOURCES = {"palm": baidu_2021, "gamma": gamma_c, "custom": clinic}


def exported(name, to, out="export"):
    rows = built(name, SOURCES[name]())
    cli("export", "out", "--to", to, "--out", out)
    return rows


def masks_of(row):
    """Return each mask of the row that is known, as a boolean array."""
    return {
        name: pixels(row[name]) > 0 if row[name] else np.zeros((row["height"], row["width"]), bool)
        for name in row
        if row.get(f"has_{name}") is not None
    }


@pytest.mark.parametrize("name", SOURCES)
def test_an_imagefolder_loads_and_builds_back_to_the_same_values(name):
    rows = exported(name, "imagefolder")
    label = {"palm": "pm_label", "gamma": "grade"}.get(name, "label")
    data = datasets.load_dataset("imagefolder", data_dir="export")
    found = [(split, row) for split, part in data.items() for row in part]
    for (split, theirs), ours in zip(found, rows.values(), strict=True):
        assert (split, theirs["label"], theirs["fovea_x"]) == (
            ours["split"],
            ours[label],
            ours["fovea_x"],
        )
        assert Path(theirs["image"].filename).read_bytes() == ours["image"]
        masks = {k: np.asarray(v) > 0 for k, v in theirs.items() if k.endswith("_mask") and v}
        np.testing.assert_equal(masks, masks_of(ours))
        folders = sorted(path for path in Path("export", split).iterdir() if path.is_dir())
        if split == "train":
            assert Path(theirs["image"].filename).parent.samefile(folders[ours[label]])
    warnings = cli("build", "custom", "export", "--out", "again").err.splitlines()
    assert ["1 patient in more than one" in line for line in warnings] == [True] * (
        name == "custom"
    )
    again = loaded("again")
    assert again.keys() == rows.keys()
    for id, row in rows.items():
        expected = {"label" if k == label else k: v for k, v in row.items() if k != "oct"}
        assert {k: again[id][k] for k in expected} == expected


def test_nnunet_has_regions_or_a_dataset_for_each_mask():
    rows = exported("custom", "nnunet")
    nested, lesion = sorted(Path("export").glob("Dataset*"))
    assert (nested.name, lesion.name) == ("Dataset501_CUSTOM_disc_cup", "Dataset502_CUSTOM_lesion")
    described = json.loads((nested / "dataset.json").read_bytes())
    assert described["labels"] == {"background": 0, "disc": [1, 2], "cup": 2}
    assert (described["regions_class_order"], described["numTraining"]) == ([1, 2], 2)
    assert sorted(snapshot(lesion)) == [
        "dataset.json",
        *("imagesTr/0007_0000.png", "imagesTr/v1.0_0000.png", f"imagesTs/{FORMULA}_0000.png"),
        *("labelsTr/0007.png", "labelsTr/v1.0.png", "splits_final.json"),
    ]
    classes, masks = pixels((nested / "labelsTr/0007.png").read_bytes()), masks_of(rows["0007"])
    assert np.array_equal(classes, masks["disc_mask"].astype(int) + masks["cup_mask"])
    assert not pixels((lesion / "labelsTr/v1.0.png").read_bytes()).any()
    assert np.array_equal(
        pixels((lesion / "imagesTr/0007_0000.png").read_bytes()), pixels(rows["0007"]["image"])
    )


@pytest.mark.parametrize("name", ["palm", "gamma"])
def test_nnunet_gets_our_folds_and_its_predictions_are_scored_as_they_are(name, built_sample):
    small = eyesets.resize(built_sample(name), size=64, out="small")
    folders = sorted(eyesets.export(small, to="nnunet", out="raw").glob("Dataset*"))
    folds = eyesets.folds(eyesets.load(small, split="train"))
    splits = json.loads((folders[0] / "splits_final.json").read_bytes())
    assert [fold["val"] for fold in splits] == [list(stored({"": part})) for _, part in folds]
    for folder in folders:
        shutil.copytree(folder / "labelsTr", f"model/{folder.name}/fold_0/validation")
        shutil.copy(folder / "dataset.json", f"model/{folder.name}")
        write(f"model/{folder.name}/fold_0/validation/summary.json", b"{}")
    rows = eyesets.load(small, split="train")
    masks = [name for name in rows.column_names if f"has_{name}" in rows.column_names]
    truths = {row[rows.column_names[0]]: {name: row[name] for name in masks} for row in rows}
    direct = eyesets.score(small, truths, split="train").metrics
    for entry in (["model"], list(Path("model").glob("*/*/validation"))):
        said = cli("score", small, *entry, "--split", "train", "--json")
        dice = [v["value"] for k, v in json.loads(said.out)["metrics"].items() if "dice" in k]
        assert dice == [metric.value for key, metric in direct.items() if "dice" in key]
        assert len(dice) == {"palm": 3, "gamma": 2}[name]
        assert "passed over" not in said.err


@pytest.mark.parametrize("name", SOURCES)
def test_the_export_passes_nnunets_integrity_check(name):
    integrity = pytest.importorskip("nnunetv2.experiment_planning.verify_dataset_integrity")
    exported(name, "nnunet")
    folders = list(Path("export").glob("Dataset*"))
    assert folders
    for folder in folders:
        integrity.verify_dataset_integrity(str(folder), 1)


@pytest.mark.filterwarnings("ignore:__array__ implementation")
@pytest.mark.parametrize("name", SOURCES)
def test_coco_has_every_pixel_box_and_fovea(name):
    rows = exported(name, "coco")
    for id, row in rows.items():
        masks, points = (
            COCO(f"export/annotations/{k}_{row['split']}.json") for k in ("instances", "keypoints")
        )
        (image,) = (image for image in masks.imgs.values() if image["case_id"] == id)
        assert Path("export/images", row["split"], image["file_name"]).read_bytes() == row["image"]
        found = {
            f"{masks.cats[number]['name']}_mask": np.zeros((row["height"], row["width"]), bool)
            for number in image["neg_category_ids"]
        }
        for annotation in masks.imgToAnns[image["id"]]:
            mask = found[f"{masks.cats[annotation['category_id']]['name']}_mask"] = (
                masks.annToMask(annotation) > 0
            )
            ys, xs = np.nonzero(mask)
            assert annotation["bbox"] == [xs.min(), ys.min(), np.ptp(xs) + 1, np.ptp(ys) + 1]
            assert annotation["area"] == mask.sum()
        np.testing.assert_equal(found, masks_of(row))
        expected = {True: [[row["fovea_x"], row["fovea_y"], 2]], False: [[0, 0, 0]], None: []}
        assert [a["keypoints"] for a in points.imgToAnns[image["id"]]] == expected[
            row["fovea_visible"]
        ]


def test_nifti_has_the_scans_in_order_and_their_spacing():
    rows = exported("gamma", "nifti")
    volume = nibabel.load("export/train/0001.nii.gz")
    scans = np.stack([pixels(scan) for scan in rows["0001"]["oct"]])
    scans = scans if scans.ndim == 3 else scans[..., 0]
    assert np.array_equal(np.asarray(volume.dataobj), scans.T)
    assert b"assumed" in volume.header["descrip"].item()
    thin = eyesets.resize("out", size=16, oct_slices=3, oct_size=8, out="thin")
    old = CHECKOUT / "tests/released/format-1/gamma"
    others = (eyesets.export(f, to="nifti", out=f"{f.name}-nifti") for f in (thin, old))
    for found in (volume, *(nibabel.load(folder / "train/0001.nii.gz") for folder in others)):
        extent = np.multiply(found.shape, found.header.get_zooms())
        assert extent == pytest.approx((3, 992 * 0.0026, 3))
        assert found.header.get_xyzt_units()[0] == "mm"
        assert (found.header["qform_code"], found.header["sform_code"]) == (0, 0)
    readme = Path("export/README.md").read_text("utf-8")
    assert all(text in readme for text in ("CC BY-NC-ND", "wu2023gamma", "is assumed"))


def test_the_table_keeps_text_as_text():
    exported("custom", "table", "t.parquet")
    for suffix in ("csv", "xlsx"):
        cli("export", "out", "--to", "table", "--out", f"t.{suffix}")
    pd.testing.assert_frame_equal(pd.read_parquet("t.parquet"), eyesets.table("out"))
    query = "select image_id, room, label, has_lesion_mask from 't.{}'"
    expected = [
        ("0007", "007", 1, True),
        (UMLAUT, "=A1", 0, None),
        ("v1.0", None, 0, False),
        (FORMULA, "12", None, None),
    ]
    assert duckdb.sql(query.format("parquet")).fetchall() == expected
    guarded = [tuple(f"'{v}" if str(v)[0] == "=" else v for v in row) for row in expected]
    assert duckdb.sql(query.format("csv")).fetchall() == guarded
    ids = openpyxl.load_workbook("t.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in ids] == [(row[0], "s") for row in expected]
    assert "none is claimed" in Path("t.csv.README.md").read_text("utf-8")


def test_nothing_is_replaced_and_a_failed_export_leaves_nothing():
    built("palm", baidu_2021())
    mine = snapshot(write_tree("mine", {"a.csv": b"1", "b.csv.README.md": b"2"}))
    for to, out in (
        ("coco", "mine"),
        ("coco", "mine/a.csv"),
        ("table", "mine/a.csv"),
        ("table", "mine/b.csv"),
    ):
        result = cli("export", "out", "--to", to, "--out", out, status=1)
        assert Path(places(result)["output-exists"]).is_relative_to("mine")
    result = cli("export", "out", "--to", "nifti", "--out", "new", status=1)
    assert places(result) == {"no-volume": "out"}
    shard = next(Path("out").rglob("test-*.arrow"))
    shard.write_bytes(shard.read_bytes()[::-1])
    cli("export", "out", "--to", "imagefolder", "--out", "new", status=1)
    assert snapshot("mine") == mine
    assert sorted(path.name for path in Path().iterdir()) == ["mine", "out", "source"]


def dataset_ids(folder):
    return sorted(path.name[:10] for path in Path(folder).glob("Dataset*"))


@pytest.mark.parametrize("where", ["beside", "nnUNet_raw", "nnUNet_results"])
def test_a_taken_nnunet_id_is_named_with_a_free_one(where, built_sample, monkeypatch):
    small = eyesets.resize(built_sample("refuge"), size=64, out="small")
    first = Path("raw" if where == "beside" else "far/away").absolute()
    said = cli("export", small, "--to", "nnunet", "--out", first)
    assert (said.err, "--first-id" in said.out, dataset_ids(first)) == ("", True, ["Dataset501"])
    (first / "Dataset502_Other").mkdir()
    monkeypatch.setenv(where, str(first))
    said = cli("export", small, "--to", "nnunet", "--out", "second").err
    assert str(first / "Dataset501_REFUGE_disc_cup") in said
    assert "--first-id 503" in said
    assert cli("export", small, "--to", "nnunet", "--out", "third", "--first-id", 7).err == ""
    assert dataset_ids("third") == ["Dataset007"]


@pytest.mark.parametrize(
    "flags",
    [
        ("nnunet", "--first-id", 0),
        ("nnunet", "--first-id", 999),
        ("coco", "--first-id", 7),
        ("coco", "--validation-folder", "val"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(flags, built_sample):
    cli("export", built_sample("palm"), "--out", "new", "--to", *flags, status=2)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("split", "box", "warning"),
    [
        ("test", (1, 1, 9, 9), "nothing to train on"),
        ("train", (0, 0, 0, 0), "nothing to train on"),
        ("train", (1, 1, 9, 9), "only 1 fold"),
    ],
)
def test_nnunet_says_when_it_cannot_train(split, box, warning):
    write(f"in/{split}/a.jpg", photograph("a", (40, 30)))
    write(f"in/{split}/disc_masks/a.png", encode(rectangle((40, 30), box), "PNG"))
    folder = eyesets.build("custom", "in")
    assert warning in cli("export", folder, "--to", "nnunet", "--out", "raw").err


def test_the_validation_folder_can_be_called_val():
    rows = built("palm", baidu_2021())
    eyesets.export("out", to="imagefolder", out="export", validation_folder="val")
    assert sorted(path.name for path in Path("export").glob("*/")) == ["test", "train", "val"]
    ids = [id for id, row in rows.items() if row["split"] == "validation"]
    data = datasets.load_dataset("imagefolder", data_dir="export")
    assert list(data["validation"]["image_id"]) == ids


@pytest.mark.parametrize(("error", "similarity"), [(0, 1), (25, 0.5), (50, 0.0625)])
@pytest.mark.parametrize("crop", [None, "disc"])
def test_cocoeval_measures_a_keypoints_error_against_the_retina(error, similarity, crop):
    """The retina is 400 pixels across, in a frame of 900 by 500."""
    picture = Image.new("RGB", (900, 500))
    ImageDraw.Draw(picture).ellipse((100, 50, 499, 449), (150, 70, 30))
    files = {"a.png": encode(picture, "PNG"), "labels.csv": b"file_name,fovea_x,fovea_y\na,300,250"}
    folder = eyesets.build("custom", write_tree("in", files))
    if crop:  # The window is 200 pixels, half of the retina's diameter, so nothing is scaled.
        how = {"window": 0.5, "centres": {"a": (300, 250)}}
        folder = eyesets.resize(folder, size=200, crop=crop, out="crop", **how)
    truth = COCO(eyesets.export(folder, to="coco", out="coco") / "annotations/keypoints_test.json")
    x, y, _ = truth.anns[1]["keypoints"]
    guess = {"image_id": 1, "category_id": 1, "keypoints": [x + error, y, 1], "score": 1}
    run = COCOeval(truth, truth.loadRes([guess]), "keypoints")
    run.params.kpt_oks_sigmas = np.array(truth.cats[1]["sigmas"])
    run.evaluate()
    assert run.ious[1, 1].item() == pytest.approx(similarity, abs=0.01)


def test_a_text_that_excel_would_cut_is_refused():
    sheet = b"file_name,story\na," + b"x" * 40_000
    files = {"a.jpg": photograph("a", (40, 30)), "labels.csv": sheet}
    folder = eyesets.build("custom", write_tree("in", files | {"dataset.toml": b'keep = "story"'}))
    with pytest.raises(eyesets.EyesetsError, match=r"40,000 .* 'story'") as error:
        eyesets.export(folder, to="table", out="t.xlsx")
    assert places(error.value) == {"long-text": str(folder)}
    table = pd.read_parquet(eyesets.export(folder, to="table", out="t.parquet"))
    assert len(table["story"][0]) == 40_000


def test_coco_has_an_annotation_for_each_piece():
    mask = np.zeros((48, 61), bool)
    mask[:, :2] = mask[40:, 55:] = mask[[5, 6, 7], [20, 21, 22]] = mask[5, 22:24] = True
    mask[20:30, 20:30], mask[22:28, 22:28], mask[25, 25] = True, False, True
    files = {"images/a.jpg": photograph("a", (61, 48)), "spots/a.png": encode(mask, "PNG")}
    toml = b"masks.spot = { files = 'spots/{id}.png', values = [255] }"
    built("custom", files | {"dataset.toml": toml})
    coco = COCO(eyesets.export("out", to="coco", out="coco") / "annotations/instances_test.json")
    assert sorted((piece["area"], piece["bbox"]) for piece in coco.anns.values()) == [
        (1, [25, 25, 1, 1]),
        (5, [20, 5, 4, 3]),
        (48, [55, 40, 6, 8]),
        (64, [20, 20, 10, 10]),
        (96, [0, 0, 2, 48]),
    ]
    assert np.array_equal(sum(map(coco.annToMask, coco.anns.values())), mask)


def test_a_class_that_is_named_like_a_split_is_not_taken_for_one():
    names = ("invalid", "valid", "test card", "re-eval")
    rows = [(f"{s}{n}", s, n, name) for s in ("train", "test") for n, name in enumerate(names)]
    files = {f"images/{row[0]}.jpg": photograph(row[0], (61, 48)) for row in rows}
    sheet = csv([("file_name", "split", "label", "class_name"), *rows])
    built("custom", files | {"labels.csv": sheet})
    out = eyesets.export("out", to="imagefolder", out="folders")
    data = datasets.load_dataset("imagefolder", data_dir=str(out.resolve()))
    labels = {split: sorted(data[split]["label"]) for split in data}
    assert labels == {"train": [0, 1, 2, 3], "test": [0, 1, 2, 3]}


def test_a_dotted_header_of_a_parquet_build_is_not_part_of_the_picture():
    files = {f"images/{n}.jpg": photograph(str(n), (61, 48)) for n in (1, 2)}
    files["labels.csv"] = b"file_name,image.bytes\n1,3\n2,3"
    built("custom", files, "--format", "parquet")
    cases = pd.read_excel(eyesets.export("out", to="table", out="cases.xlsx"))
    assert (cases["image.bytes"].tolist(), "image" in cases) == ([3, 3], False)


def test_a_manifest_that_lacks_a_stored_class_is_refused():
    files = {f"images/{n}.jpg": photograph(str(n), (61, 48)) for n in (1, 2, 3)}
    built("custom", files | {"labels.csv": b"file_name,label\n1,0\n2,1\n3,2"})
    manifest = json.loads(Path("out/manifest.json").read_bytes())
    next(c for c in manifest["about"]["columns"] if c["name"] == "label")["classes"].pop()
    write("out/manifest.json", json.dumps(manifest).encode())
    for to, out in (("imagefolder", "folders"), ("table", "cases.csv")):
        result = cli("export", "out", "--to", to, "--out", out, status=1)
        assert Path(places(result)["unknown-class"]).match("out/data/*/default/*.arrow")
