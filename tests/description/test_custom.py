"""`eyesets build custom` builds a user's own folder, or names what is wrong with it."""

import json
import re
import unicodedata
from pathlib import Path

import datasets
import numpy as np
import pytest
from huggingface_hub import DatasetCard
from PIL import Image

import eyesets
from cases.clinic import (
    CUP,
    DISC,
    FORMULA,
    LESION,
    SIZE,
    UMLAUT,
    build,
    clinic,
    column,
    numbered,
    photographs,
    png,
    shots,
    three_levels,
)
from cases.commands import run_commands, run_training
from cases.pictures import photograph, rectangle
from helpers import (
    cli,
    csv,
    encode,
    loaded,
    pixels,
    places,
    under,
    without,
    write,
    write_tree,
    xlsx,
    zipped,
)


def test_every_value_of_a_clinics_folder_reaches_the_rows():
    said = build(clinic(), toml="strip_metadata = false")
    rows = loaded("custom")
    assert list(rows) == ["0007", UMLAUT, "v1.0", FORMULA]
    expected = {
        "image": list(photographs().values()),
        "split": ["train", "train", "train", "test"],
        "label": [1, 0, 0, None],
        "has_cup_mask": [True, True, None, True],
        "has_lesion_mask": [True, None, False, None],
        "vcdr": [pytest.approx(0.4), pytest.approx(0.4), None, pytest.approx(0.4)],
        "fovea_x": [30.5, 0, None, 12],
        "fovea_visible": [True, False, None, True],
        "patient_id": ["001", "001", "2", "2"],
        "age": [61, None, 45.5, None],
        "room": ["007", "=A1", None, "12"],
        "width": [61] * 4,
        "width_in_sheet": [3, 4, 5, 6],
    }
    assert {name: [row[name] for row in rows.values()] for name in expected} == expected
    for name, box in (("disc_mask", DISC), ("cup_mask", CUP), ("lesion_mask", LESION)):
        assert np.array_equal(pixels(rows["0007"][name]), rectangle(SIZE, box))
    assert rows[UMLAUT]["cup_mask"] == rows["0007"]["cup_mask"]
    train = datasets.load_dataset("./custom", split="train")
    assert train.features["label"].names == ["normal", "glaucoma"]
    assert {row["image"].mode for row in train} == {"RGB"}
    assert "label 1: glaucoma" in said.out
    (warning,) = said.err.splitlines()
    assert (
        "1 patient in more than one split, which makes scores too good: 2 (train, test)" in warning
    )


def test_a_custom_build_works_in_every_command():
    build(clinic() | {f"images/{FORMULA}.jpeg": photograph("a", SIZE)})
    cli("verify", "custom")
    assert "[x](y)" not in DatasetCard.load("custom/README.md").text.split("```")[0]
    assert eyesets.audit("custom").shared_patients == {"2": ["train", "test"]}
    assert "1 patient in more than one split" in cli("audit", "custom").out
    small = eyesets.resize("custom", size=32, crop="disc", centres={"v1.0": (20, 20)}, out="small")
    assert eyesets.verify(small).ok
    assert eyesets.report(small).exists()
    train = eyesets.load(small, split="train")
    held_out = sorted(list(part["image_id"]) for _, part in eyesets.folds(train, 2))
    assert held_out == [["0007", UMLAUT], ["v1.0"]]
    both = eyesets.pool(here=train, there=eyesets.load("custom", split="test"))
    assert eyesets.collate(both)["label_valid"].tolist() == [True, True, True, False]
    assert eyesets.table("custom")["class_name"][0] == "glaucoma"


def test_predictions_are_scored_under_the_clinics_names():
    build(clinic())
    files = {
        "risks.csv": csv(
            [("file_name", "prob_glaucoma"), (7, 0.6), (f'"{UMLAUT}.png"', 0.7), ("v1.0", 0.1)]
        ),
        "lesion/0007.png": png((20, 5, 35, 20), 1),
        "lesion/v1.0.png": png(None),
        "disc_cup_masks/0007.png": three_levels(0, 255, 128),
        f"disc_cup_masks/{UMLAUT}.png": three_levels(0, 1, 2),
    }
    found = eyesets.score("custom", write_tree("entry", files), split="train")
    values = {name: metric.value for name, metric in found.metrics.items()}
    del values["calibration_slope"], values["calibration_intercept"]
    assert values.pop("brier") == pytest.approx((0.4**2 + 0.7**2 + 0.1**2) / 3)
    assert values.pop("lesion_sensitivity") == 0.5
    values = {
        n: v
        for n, v in values.items()
        if not n.endswith(("sensitivity", "specificity", "accuracy"))
    }
    assert values == pytest.approx(
        dict.fromkeys(values, 1) | {"auc": 0.5, "lesion_dice": 2 / 3, "vcdr_error": 0}, abs=1e-6
    )
    assert len(values) == 8


@pytest.mark.parametrize(
    ("more", "columns"),
    [
        ({}, []),
        ({"metadata.csv": "file_name,grade\n1,0\n2,1\n3,1"}, ["grade"]),
        ({"metadata.csv": "file_name,label\n1,0\n2,1\n3,1"}, ["label"]),
        ({"metadata.csv": "file_name,disc_x,disc_y\n1,9,9\n2,9,9\n3,,"}, ["disc_x", "disc_y"]),
        # Plain folders of formats 2 and 3 have these columns, null throughout.
        (
            {"metadata.csv": "file_name,label,fovea_x,fovea_y\n1,,,\n2,,,\n3,,,"},
            ["label", "fovea_x", "fovea_y", "fovea_visible"],
        ),
        ({"a_masks/0001.png": png(DISC)}, ["a_mask", "has_a_mask", "a_fraction"]),
    ],
)
def test_a_build_has_only_the_columns_of_its_data_and_works_everywhere(more, columns, hub):
    build(numbered(3) | more, toml='ids = "file names"')
    rows = loaded("custom")
    assert set(rows["0001"]) == {"image_id", "image", "width", "height", "split", *columns}
    run_training("custom", run_commands("custom"))
    cli("publish", "custom", "me/data")
    tasks = [n for n in ("label", "disc_x", "disc_y", "a_mask") if rows["0001"].get(n) is not None]
    right = {id: {name: rows["0001"][name] for name in tasks} for id in rows}
    if tasks:
        assert eyesets.score("custom", right, split="test").metrics
    else:
        guesses = write("guesses.csv", b"file_name,risk\n1,0.1\n2,0.9\n3,0.8")
        cli("score", "custom", guesses, "--split", "test", status=1)


def test_photographs_alone_are_enough_even_zipped():
    cli("build", "custom", write("c.zip", zipped(under("wrapper", numbered(3)))))
    assert column("split") == dict.fromkeys(("0001", "0002", "0003"), "test")
    assert list(loaded("custom")["0001"]) == ["image_id", "image", "width", "height", "split"]


def test_class_folders_give_the_labels_as_on_the_hub():
    paths = ("train/amd/a", "train/non-AMD/b", "val/amd/c")
    build({f"{path}.jpg": photograph(path, SIZE) for path in paths})
    assert column("label") == {"a": 1, "b": 0, "c": 1}
    assert list(column("split").values()) == ["train", "train", "validation"]


@pytest.mark.parametrize(
    ("cells", "names", "labels"),
    [
        ((1, 3, "2.0"), None, [1, 3, 2]),
        (("mild", "None", "NA"), ["None", "mild"], [1, 0, None]),
        (("TRUE", "false", "true"), ["false", "true"], [1, 0, 1]),
        (("+", "-", ""), ["-", "+"], [1, 0, None]),
    ],
)
def test_numeric_labels_are_kept_and_the_healthy_word_becomes_class_0(cells, names, labels):
    rows = [
        ("A title",),
        ("grade", "file_name", "label"),
        *((c, n, "x") for n, c in enumerate(cells, 1)),
    ]
    build(numbered(3) | {"Labels.xlsx": xlsx(rows)}, "--label", "Grade")
    assert list(column("label").values()) == labels
    assert getattr(eyesets.load("custom")["test"].features["label"], "names", None) == names
    assert set(column("label_in_sheet").values()) == {"x"}


def test_a_flag_or_a_column_can_name_masks_that_hold_any_two_values():
    coloured = Image.fromarray(rectangle(SIZE, DISC, 1))
    coloured.putpalette([0, 0, 0, 128, 0, 0])
    write_tree("elsewhere", {"0001.png": png(DISC, 0, 255), "0002.png": png((0, 0, 9, 9), 0, 255)})
    lines = (
        {"file_name": f"images/000{n}.jpg", "scar_file_name": p}
        for n, p in ((1, "gt/s.png"), (2, None))
    )
    files = {
        "gt/s.png": encode(coloured, "PNG"),
        "metadata.jsonl": "\n".join(map(json.dumps, lines)).encode(),
    }
    build(numbered(2) | files, "--mask", "Optic disc=elsewhere")
    first, second = loaded("custom").values()
    assert first["optic_disc_mask"] == first["scar_mask"]
    assert np.array_equal(pixels(first["scar_mask"]), rectangle(SIZE, DISC))
    assert np.array_equal(pixels(second["optic_disc_mask"]), rectangle(SIZE, (0, 0, 9, 9)))
    assert second["has_scar_mask"] is None


@pytest.mark.parametrize("levels", [(0, 128, 255), (0, 255, 128), (0, 2, 1)], ids=str)
def test_the_cup_is_the_grey_level_that_lies_inside_the_disc(levels):
    build(numbered(1) | {"disc_cup_masks/0001.png": three_levels(*levels)})
    assert np.array_equal(pixels(column("cup_mask")["0001"]), rectangle(SIZE, CUP))


def test_a_decomposed_unicode_file_name_from_macos_matches_its_row():
    name = unicodedata.normalize("NFD", "Jörg")
    build(
        {
            f"images/{name}.jpg": photograph("a", SIZE),
            "labels.csv": "file_name,label\nJörg.jpg,1".encode(),
        }
    )
    assert column("label") == {"Jörg": 1}


def sheet(*rows):
    return {"metadata.csv": csv(rows)}


SMOOTH = encode(np.tile(np.arange(61, dtype=np.uint8), (48, 1)), "PNG")
SHEET, LABEL = "clinic: metadata.csv", "clinic: metadata.csv (label)"
ROW, A, DISC_MASK = f"{SHEET}, row 2", "clinic: a_masks/0001.png", "clinic: disc_masks/0001.png"
PAGES = {"save_all": True, "append_images": [Image.new("L", SIZE, 9)]}
# Each key has the code, the place and any text that the message has to quote.
FAULTS = {
    ("same-id", "clinic: images/0001.jpg, clinic: images/b/0001.png"): shots("images/b/0001.png"),
    ("no-photograph", "clinic", "'9.jpg'"): sheet(["file_name"], [1], [2], ["9.jpg"]),
    ("no-row", "clinic", f"{SHEET}: 0002"): sheet(["file_name"], [1]),
    ("no-photograph", "clinic", "0001_mask.png"): {
        "disc_masks/0001_mask.png": png(DISC),
        "disc_masks/0002.png": png(DISC),
    },
    ("rows-differ", ROW, "0001"): sheet(["file_name", "label"], [1, 0], [1, 1], [2, 0]),
    ("bad-classes", LABEL, "'-1'"): sheet(["file_name", "label"], [1, -1], [2, 0]),
    ("bad-classes", LABEL, "'maybe'"): sheet(["file_name", "label"], [1, "maybe"], [2, 0]),
    ("bad-classes", LABEL, "'none'"): sheet(["file_name", "label"], [1, "none"], [2, 1]),
    ("no-photograph", "clinic", "'images/right/3.jpg'"): {"images/left/3.jpg": png(DISC)}
    | sheet(["file_name"], [1], [2], ["images/right/3.jpg"]),
    ("no-photograph", "clinic", " 01.png"): {"a_masks/01.png": png(DISC)},
    ("several-pages", "clinic: a_masks/0001.tif"): {
        "a_masks/0001.tif": encode(Image.new("L", SIZE), "TIFF", **PAGES)
    },
    ("bad-value", ROW, "'split'", "'holdout'"): sheet(
        ["file_name", "split"], [1, "holdout"], [2, "train"]
    ),
    ("no-split", "clinic: images/0001.jpg"): sheet(["file_name", "split"], [1, ""], [2, "train"]),
    ("no-column", SHEET, "fovea_x"): sheet(["file_name", "fovea_x"], [1, 5], [2, 5]),
    ("bad-value", ROW, "'fovea_y'"): sheet(
        ["file_name", "fovea_x", "fovea_y"], [1, 5, ""], [2, 5, 5]
    ),
    ("not-found", ROW): sheet(["file_name", "disc_file_name"], [1, "x.png"], [2, ""]),
    ("two-sheets", f"clinic: labels.csv and {SHEET}"): sheet(["file_name"], [1], [2])
    | {"labels.csv": b"file_name\n1\n2"},
    ("mask-values", DISC_MASK): {"disc_masks/0001.png": SMOOTH},
    ("mask-values", DISC_MASK, "disc_cup_masks"): {"disc_masks/0001.png": three_levels()},
    ("mask-levels", "clinic: disc_cup_masks/0001.png"): {"disc_cup_masks/0001.png": png(DISC)},
    ("mask-background", A): {"a_masks/0001.png": png((0, 0, 9, 9))},
    ("mask-size", A, "9x9"): {"a_masks/0001.png": encode(rectangle((9, 9), (2, 2, 4, 4)), "PNG")},
    ("bit-depth", "clinic: images/deep.png"): {
        "images/deep.png": encode(np.full((9, 9), 4000, np.uint16), "PNG")
    },
    ("cut-off", "clinic: images/cut.png"): {"images/cut.png": SMOOTH[:-30]},
}


@pytest.mark.parametrize("fault", FAULTS, ids=" ".join)
def test_a_fault_is_named_and_nothing_is_built(fault):
    (code, place, *quoted), said = fault, build(numbered(2) | FAULTS[fault], status=1)
    assert places(said)[code] == place
    assert all(text in said.err for text in quoted)
    assert not Path("custom").exists()


@pytest.mark.parametrize(
    ("code", "files"),
    [
        ("unclear-column", sheet(["a", "b"], [1, 2])),
        ("mixed-polarity", {"a_masks/0001.png": png(DISC), "a_masks/0002.png": png(DISC, 0, 255)}),
    ],
)
def test_a_sheet_without_file_names_or_a_mix_of_backgrounds_is_refused(code, files):
    assert list(places(build(numbered(2) | files, status=1))) == [code]
    assert not Path("custom").exists()


def test_cases_share_a_message_only_if_they_have_the_same_fault():
    header = ["file_name", "split", "fovea_x", "fovea_y", "disc_x", "disc_y"]
    rows = [1, "a", 5, "", 5, 5], [2, "b", 5, 5, 5, ""]
    problems = build(numbered(2) | sheet(header, *rows), status=1).problems
    assert [problem.ids for problem in problems] == [("0001", "0002"), ("0001",), ("0002",)]


def test_a_partial_build_names_its_unmatched_rows_and_unused_files():
    files = numbered(3) | sheet(["file_name", "label"], [1, 1], [2, 0], [9, 0])
    files |= {"images/0002.png": png(DISC), "masks/9.png": png(DISC), "images/x.dcm": b""}
    assert "The build would stop" in build(files, "--dry-run", status=1).out
    said = build(files, "--partial", "--skip-invalid")
    assert column("label") == {"0001": 1, "0003": None}
    assert all(
        text in said.out + said.err
        for text in ("'9'", "0003", "Left out 0002", "masks/9.png", "x.dcm")
    )


def test_codes_that_look_like_numbers_stay_text():
    header = ["file_name", "phone", "code", "visit", "large", "width", "width_in_sheet"]
    build(
        numbered(2)
        | sheet(header, [1, "+4917", "1E5", "1.1", "1e+19", 1, 2], [2, 5, 5, "1.10", 5, 1, 2]),
        toml='keep = ["phone", "large"]',
    )
    assert list(loaded("custom")["0001"].values())[-7:-1] == ["+4917", "1E5", "1.1", 1e19, 1, 2]


def test_a_prediction_that_covers_its_corners_is_read_like_the_others():
    ring = png(DISC, 0, 255)
    masks = {"a_masks/0001.png": ring, "a_masks/0002.png": png(DISC), "a_masks/0003.png": png(CUP)}
    rows = ([n, 255, n % 2] for n in (1, 2, 3))
    build(numbered(3) | masks | sheet(["file_name", "mask_foreground", "label"], *rows))
    assert np.array_equal(pixels(column("a_mask")["0001"]), pixels(ring))
    risks = write("r.csv", b"file_name,prob_0,prob_1\n1,.9,.1\n2,.2,.8\n3,.9,.1")
    found = eyesets.score("custom", "clinic/a_masks", risks, split="test")
    assert (found.metrics["a_dice"].value, found.metrics["auc"].value) == (1, 0)
    assert any("far below chance" in warning for warning in found.warnings)
    again = eyesets.build(
        "custom", eyesets.export("custom", to="imagefolder", out="e"), out="again"
    )
    assert loaded(again) == loaded("custom")


def test_a_public_upload_needs_permission(hub):
    build(numbered(2), toml='ids = "file names"')
    assert DatasetCard.load("custom/README.md").data.license == "unknown"
    assert "--have-permission" in cli("publish", "custom", "me/c", "--public", status=1).err
    cli("publish", "custom", "me/c")


def test_another_folders_build_is_not_replaced():
    build(numbered(1))
    cli("build", "custom", write_tree("other", without(numbered(2), "0001")))
    assert (list(loaded("custom")), list(loaded("custom-custom"))) == (["0002"], ["0001"])


def test_the_summary_has_no_row_for_an_annotation_that_no_case_has():
    said = cli("build", "custom", write("in/a.jpg", photograph("a", SIZE)).parent).out
    assert re.findall(r"^  (photographs|label \d|fovea points) ", said, re.M) == ["photographs"]
