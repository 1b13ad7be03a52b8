"""The columns of a user's sheet work in every command and function, whatever their names are."""

import json

import datasets
import numpy as np
import pytest

import eyesets
from cases import clinic
from cases.clinic import DISC, SIZE, png
from cases.pictures import photograph
from helpers import cli, loaded, places, write_tree, xlsx


def build(out="out", label=None, toml="", **columns):
    count = len(next(iter(columns.values())))
    files = {f"images/e{n}.jpg": photograph(f"{out}{n}", SIZE) for n in range(count)}
    rows = (
        {"file_name": f"e{n}.jpg"} | {name: values[n] for name, values in columns.items()}
        for n in range(count)
    )
    files["metadata.jsonl"] = "\n".join(map(json.dumps, rows)).encode()
    keep = [name for name in columns if name != label]
    files["dataset.toml"] = f"keep = {json.dumps(keep)}\n{toml}".encode()
    source = write_tree(f"{out}-source", files | {"disc_masks/e0.png": png(DISC)})
    return eyesets.load(eyesets.build("custom", source, out=out, label=label), split="test")


def shift(image, masks, keypoints):
    return {"image": image, "masks": masks, "keypoints": [(x + 1, y) for x, y in keypoints]}


NAMES = [
    *("fovea", "disc", "vcdr", "grade", "pm_label", "device", "mean_deviation", "sample_id", "id"),
    *("oct", "volume", "image", "cup_mask", "has_cup_mask", "cup_fraction", "crop_x", "disc_x"),
    *("fovea_visible", "disc_visible", "a_x", "a_y", "flags", "key", "dataset", "label_valid"),
    *(
        ":id",
        ":label",
        "__proto__",
        "_type",
        "a.b",
        "a\0b",
        "a\nb",
        "{x}",
        "<b>",
        "null",
        "=1",
        "字",
        "0",
    ),
]


@pytest.mark.parametrize("values", [["a", "b\0", None, "a"], [1, 2, None, 1]], ids=["text", "int"])
def test_no_name_of_a_column_breaks_a_command(values):
    data = build(
        "out", "Ill", 'patient = "file_name"', Ill=[0, 1, 0, 1], **dict.fromkeys(NAMES, values)
    )
    kept = list(loaded("out")["e1"].values())[-len(NAMES) - 1 : -1]
    assert kept == [values[1]] * len(NAMES)
    small = eyesets.resize("out", size=16, out="small")
    for folder in ("out", small):
        cli("verify", folder)
        cli("audit", folder)
    guesses = {f"e{n}": {"label": n % 2} for n in range(4)}
    eyesets.report(small, predictions=guesses, split="test")
    for layout in ("imagefolder", "coco", "nnunet"):
        eyesets.export("out", to=layout, out=layout)
    for suffix in ("csv", "xlsx", "parquet"):
        eyesets.export("out", to="table", out=f"table.{suffix}")
    assert eyesets.table("out")["fovea"][1] == values[1]
    moved = data.with_transform(eyesets.augment(shift))
    assert eyesets.collate(moved[:])["label"].tolist() == [0, 1, 0, 1]
    assert eyesets.show(data, size=20).width == 4 * 28
    for rows in (data, eyesets.pool(a=data)):
        assert [len(part) for _, part in eyesets.folds(rows, 2)] == [2, 2]


def test_a_class_may_have_a_very_long_name():
    assert build(Label=["x" * 40_000, "normal"]).features["label"].names[1] == "x" * 40_000


def test_a_lone_unicode_surrogate_is_refused():
    with pytest.raises(eyesets.EyesetsError) as caught:
        build(note=["\ud83d"])
    assert places(caught.value) == {"damaged-sheet": "out-source: metadata.jsonl"}


def test_the_disc_centre_is_a_point_and_other_pairs_are_pointed_out(caplog):
    axes = {"x": [30, 0, None], "y": [20, 0, None]}
    names = ("fovea", "Disc", "spacing")
    data = build(**{f"{name}_{axis}": values for name in names for axis, values in axes.items()})
    assert "`spacing_x` and `spacing_y` are kept as plain numbers" in caplog.text
    small = eyesets.load(eyesets.resize("out", size=122, crop="none", out="small"), split="test")
    assert list(small["disc_x"]) == list(small["fovea_x"]) == [60.5, 0, None]
    assert list(small["spacing_x"]) == [30, 0, None]
    batch = eyesets.collate(data.with_transform(eyesets.augment(shift))[:])
    assert (batch["disc_x"].tolist(), batch["disc_valid"].tolist()) == ([31, 0, 0], [1, 0, 0])
    guesses = {f"e{n}": {"disc": (33, 24)} for n in range(3)}
    assert eyesets.score("out", guesses, split="test").metrics["disc_distance"].value == 5


def test_a_column_keeps_its_type_and_its_flag_from_batch_to_batch():
    holes = {"age": [50, 60, 70], "iop": [1.5, 2.0, 3.0], "dilated": [True] * 3, "note": ["a"] * 3}
    data = build(**{name: [*values, None, None] for name, values in holes.items()})
    whole, holed, empty = (eyesets.collate(data[start : start + 2]) for start in (0, 2, 3))
    assert {k: getattr(v, "dtype", list) for k, v in holed.items()} == {
        k: getattr(v, "dtype", list) for k, v in whole.items()
    }
    assert (holed["age"].tolist(), holed["age_valid"].tolist()) == ([70, 0], [True, False])
    assert empty["note"] == empty["age"] == [None, None]
    assert empty["age_valid"].tolist() == [False, False]
    for rows in (data.with_format("numpy")[3:], list(data.with_format("numpy"))[3:]):
        typed = eyesets.collate(rows)
        assert (typed["age"].tolist(), typed["age_valid"].tolist()) == ([0, 0], [False, False])


def test_a_users_column_is_never_taken_for_a_validity_flag():
    data = build(Label=[0, 1, None], label_valid=[0, 0, 1])
    with pytest.raises(eyesets.UsageError, match="Rename your own"):
        eyesets.collate(data)


def test_a_renamed_mask_is_still_treated_as_a_mask_without_its_has_column():
    data = build(age=[1]).rename_column("disc_mask", "scar_mask")
    row = data.select_columns(["image", "scar_mask"])[0]
    flip = eyesets.augment(lambda **given: given | {"masks": [m[::-1] for m in given["masks"]]})
    mask = eyesets.collate([flip(row) | {"attention_mask": np.arange(3)}])
    assert np.flatnonzero(np.asarray(mask["scar_mask"][0]).any(axis=1)).tolist() == [*range(18, 38)]
    assert mask["attention_mask"].tolist() == [[0, 1, 2]]


@pytest.mark.parametrize("name", ["label", "ill_label", None])
def test_folds_keep_patients_together_whatever_the_label_is_called(name):
    data = build(Label=[0, 1] * 5 + [None, 1], patient_id=[f"p{n // 2}" for n in range(12)])
    if name != "label":
        data = data.rename_column("label", name) if name else data.remove_columns("label")
    for fit, held_out in eyesets.folds(data, 3):
        assert (len(held_out), set(fit["patient_id"]) & set(held_out["patient_id"])) == (4, set())


@pytest.mark.parametrize("plainly", [False, True])
def test_a_pool_keeps_labels_of_different_headers_apart(plainly, caplog):
    headers = {"a": "Glaucoma", "b": "Referable DR", "c": "glaucoma"}
    parts = {name: build(name, header, **{header: [0, 1]}) for name, header in headers.items()}
    if plainly:
        parts = {name: datasets.load_dataset(f"./{name}", split="test") for name in parts}
    every = eyesets.pool(**parts | {"b": parts["b"].select([1, 0])})
    assert list(every["a_c_label"]) == [0, 1, None, None, 0, 1]
    assert list(every["b_label"]) == [None, None, 1, 0, None, None]
    assert "'Referable DR' is `b_label`" in caplog.text
    assert list(eyesets.pool(a=parts["a"], c=parts["c"])["label"]) == [0, 1, 0, 1]


def test_a_pool_maps_labels_onto_one_as_it_is_told():
    toml = 'labels.label = { column = "Stage", classes = ["normal", "late", "unsure"] }'
    a, b = build("a", "G", G=[0, 1]), build("b", "Stage", toml, Stage=["normal", "late", "unsure"])
    classes = {"normal": 0, "late": 1, "unsure": None}
    both = eyesets.pool(a=a, b=b, labels={"ill_label": {"a": "label", "b": ("label", classes)}})
    assert (list(both["ill_label"]), "label" in both.features) == ([0, 1, 0, 1, None], False)
    for labels, words in (
        ({"ill_label": {"b": ("label", {0: 0, 1: 1})}}, "what 'unsure' of b's `label` becomes"),
        ({"ill": {"a": "label"}}, "ends in label or grade"),
        ({"ill_label": {"a": "G"}}, "`G`, but a has no such column"),
        ({"label": {"a": "label"}}, "b has a `label` already"),
    ):
        with pytest.raises(eyesets.UsageError, match=words):
            eyesets.pool(a=a, b=b, labels=labels)
    c = build("c", "Stage", Stage=["normal", "early"])
    with pytest.raises(eyesets.UsageError, match="The classes for `ill_label` differ"):
        eyesets.pool(b=b, c=c, labels={"ill_label": {"b": "label", "c": "label"}})
    assert eyesets.pool(labels=a)[0]["dataset"] == "labels"


def test_an_empty_selection_works_or_is_explained():
    data = build(Label=[0, 1])
    for none in (
        data.select([]),
        data.filter(lambda _: False),
        eyesets.load("out", split="test[:0]"),
    ):
        assert len(eyesets.pool(a=none, b=data)) == 2
        assert len(eyesets.pool(a=none)) == 0
        assert none.with_transform(eyesets.augment(shift))[:]["image"] == []
        for function in (eyesets.folds, eyesets.collate, eyesets.show):
            with pytest.raises(eyesets.UsageError):
                function(none)
        for function in (eyesets.collate, eyesets.show):
            with pytest.raises(eyesets.UsageError, match="one or more rows"):
                function(none[:])
    for nothing in ({}, {"e0": {}}):
        with pytest.raises(eyesets.EyesetsError, match="holds no"):
            eyesets.score("out", nothing, split="test", subset=True)


@pytest.mark.parametrize(
    ("sheet", "expected"),
    [
        ('file_name,zones,iop\n1,"3,5",14.5\n2,2,15\n3,"3,5",16', ["3,5", "2", "3,5"]),
        (xlsx([("file_name", "zones", "iop"), (1, "3,5", 14.5), (2, 2, 15), (3, "3,5", 1)]), None),
        ("file_name;zones;iop\n1;3,5;14,5\n2;2;15\n3;3,5;16", [3.5, 2, 3.5]),
    ],
    ids=["points", "workbook", "commas"],
)
def test_commas_are_no_decimal_marks_in_a_sheet_with_decimal_points(sheet, expected):
    name = "labels.csv" if isinstance(sheet, str) else "labels.xlsx"
    clinic.build(clinic.shots("1.jpg", "2.jpg", "3.jpg") | {name: sheet}, toml='keep = ["zones"]')
    assert clinic.values("zones") == (expected or ["3,5", "2", "3,5"])
    assert clinic.values("iop")[0] == 14.5
