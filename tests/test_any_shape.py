"""A builder with several labels, several points and a region works in every command."""

import json
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from sklearn.metrics import cohen_kappa_score

import eyesets
import eyesets.builder as eb
from cases.graded import LESION, SIZE, TRUTH, Graded, graded
from cases.pictures import photograph, rectangle
from helpers import cli, csv, encode, loaded, pixels, places, without, write, write_tree, zipped

IDS = [f"{split}_{id}" for split, id in TRUTH]


def build(files=None, builder=Graded, **options):
    return eyesets.build(builder, write("a.zip", zipped(files or graded())), out="out", **options)


def stopped(*arguments, **options):
    with pytest.raises(eyesets.EyesetsError) as error:
        build(*arguments, **options)
    return places(error.value)


def points(row):
    return (row["disc_x"], row["disc_y"]), (row["fovea_x"], row["fovea_y"])


def mirror(image, masks, keypoints):
    return {
        "image": image[:, ::-1],
        "masks": [mask[:, ::-1] for mask in masks],
        "keypoints": [(image.shape[1] - 1 - x, y) for x, y in keypoints],
    }


def test_the_rows_hold_every_value_and_the_plan_names_their_files(caplog):
    caplog.set_level("WARNING", "eyesets")
    rows = loaded(build())
    assert list(rows) == IDS
    assert [(r["dr_grade"], r["dme_label"], *points(r)) for r in rows.values()] == [*TRUTH.values()]
    assert [row["has_exudate_mask"] for row in rows.values()] == [
        bool(t[0]) for t in TRUTH.values()
    ]
    assert "fovea_visible" not in rows[IDS[0]]
    assert (caplog.messages, eyesets.verify("out").ok) == ([], True)
    plan = str(build(dry_run=True))
    assert "a.zip: Testing/grades.csv (Image name, OD X, OD Y)" in plan
    assert "a.zip: Training/roi/ (4 files)" in plan
    table = eyesets.table("out")
    assert (table["dr_class_name"][1], table["dme_class_name"][1]) == ("4", "oedema")


def test_resizing_augmenting_and_batching_move_both_points():
    small = eyesets.resize(build(), size=40, crop="none", out="small")
    assert eyesets.verify(small).ok
    train = eyesets.load(small, split="train")
    # The photograph gets 20 rows of padding at the top, and is then halved.
    assert points(train[0]) == ((12.25, 19.75), (24.75, 20.75))
    batch = eyesets.collate(train.with_transform(eyesets.augment(mirror))[:2])
    assert (batch["disc_x"].tolist(), batch["fovea_x"].tolist()) == ([26.75, 11.75], [14.25, 24.25])
    assert batch["disc_valid"].tolist() == batch["dme_label_valid"].tolist() == [True, True]
    for _, held_out in eyesets.folds(train, 2):
        assert sorted(held_out["dme_label"]) == [0, 1]
    picture = np.asarray(eyesets.show(eyesets.load("out", split="train")[0]))
    assert picture[20, 25].tolist() == picture[22, 50].tolist() == [255] * 3


def test_a_disc_crop_is_centred_on_the_disc_point_if_there_is_no_disc_mask():
    rows = loaded(eyesets.resize(build(), size=20, crop="disc", window=0.25, out="discs"))
    for row in rows.values():
        assert points(row) == (pytest.approx((9.5, 9.5), abs=0.6), (None, None))


def test_a_pipeline_that_drops_a_point_cannot_mix_up_the_disc_and_the_fovea():
    row = eyesets.load(build(), split="train")[0]
    with pytest.raises(eyesets.UsageError, match="given 2 keypoints and returned 1"):
        eyesets.augment(lambda **given: given | {"keypoints": given["keypoints"][1:]})(row)
    library = pytest.importorskip("albumentations")
    right_half = library.Compose(
        [library.Crop(40, 0, 80, 40)], keypoint_params=library.KeypointParams("xy")
    )
    assert points(eyesets.augment(right_half)(row)) == ((None, None), (10, 22))


def test_each_task_is_scored_by_file_stem_and_masks_count_only_inside_the_region():
    header = ("image", "pred_dr", "prob_dme", "disc_x", "disc_y", "fovea_x", "fovea_y")
    rows = [
        ("eye_001.jpg", 3, 0.9, 27, 25, 49, 19),
        ("eye_002.jpg", 1, 0.95, 59, 21, 31, 24),
        ("eye_003.jpg", 1, 0.1, 30, 26, 52, 21),
    ]
    # Within the field of view, this covers half of the lesion and nothing else.
    guess = encode(rectangle(SIZE, (35, 10, 70, 20)), "PNG")
    files = {"p.csv": csv([header, *rows]), **{f"exudate/eye_00{n}.png": guess for n in (1, 2, 3)}}
    scores = eyesets.score(build(), write_tree("entry", files), split="test")
    kappa = cohen_kappa_score([3, 0, 1], [3, 1, 1], labels=range(5), weights="quadratic")
    values = {name: found.value for name, found in scores.metrics.items()}
    del values["dme_calibration_slope"], values["dme_calibration_intercept"]
    del values["exudate_sensitivity"], values["exudate_specificity"], values["exudate_accuracy"]
    assert values.pop("dme_brier") == pytest.approx((0.1**2 + 0.95**2 + 0.1**2) / 3)
    assert values == pytest.approx(
        {"dr_accuracy": 2 / 3, "dr_kappa": kappa, "dme_auc": 0.5, "disc_distance": 5}
        | {"dr_sensitivity_0": 0, "dr_sensitivity_1": 1, "dr_sensitivity_3": 1}
        | {"dr_balanced_accuracy": 2 / 3, "dr_macro_f1": (0 + 2 / 3 + 1) / 3}
        | {"fovea_distance": 1, "exudate_dice": 2 / 3, "exudate_f1": 0.8}
    )
    assert "scored inside fov_mask" in str(scores)
    vague = write("vague.csv", csv([("image", "pred", "x", "y"), *(row[:4] for row in rows)]))
    with pytest.raises(eyesets.EyesetsError, match="has no header that names the prediction"):
        eyesets.score("out", vague, split="test")


def test_a_submission_from_a_resized_copy_is_scored_at_the_original_size():
    small = eyesets.resize(build(), size=160, crop="none", out="small")
    tasks = ("dr_grade", "dme_label", "disc_x", "disc_y", "fovea_x", "fovea_y", "exudate_mask")
    guesses = {
        row["image_id"]: {task: row[task] for task in tasks}
        for row in eyesets.load(small, split="test")
    }
    entry = eyesets.submission(small, guesses, split="test", out="entry.zip")
    found = eyesets.score("out", entry, split="test").metrics
    assert {name: metric.value for name, metric in found.items()} == {
        name: 0 if "distance" in name else 1 for name in found
    }
    assert len(found) == 15


@pytest.mark.filterwarnings("ignore:__array__ implementation")
def test_the_audit_and_the_exports_know_every_label_and_point():
    build(graded() | {"Testing/images/eye_001.jpg": photograph("traineye_002", SIZE)})
    audit = eyesets.audit("out")
    assert audit.groups[0].labels == ["dr 4, dme oedema", "dr 3, dme oedema"]
    assert audit.groups[0].labels_differ
    assert audit.point_distances == [pytest.approx({"disc": 970**0.5, "fovea": 365**0.5})]
    assert {shortcut.label for shortcut in audit.shortcuts} == {"dr_grade", "dme_label"}
    eyesets.export("out", to="coco", out="coco")
    coco = COCO("coco/annotations/keypoints_test.json")
    assert [(coco.cats[a["category_id"]]["name"], a["keypoints"]) for a in coco.imgToAnns[1]] == [
        ("disc", [24, 21, 2]),
        ("fovea", [49, 19, 2]),
    ]
    assert (coco.imgs[1]["dr_grade"], coco.imgs[1]["dme_label"]) == (3, 1)
    raw = eyesets.export("out", to="nnunet", out="raw")
    assert [path.name for path in raw.glob("Dataset*")] == ["Dataset501_GRADED-EYES_exudate"]
    again = eyesets.build("custom", eyesets.export("out", to="imagefolder", out="e"), out="again")
    assert [(r["dr_grade"], r["dme_label"], *points(r)) for r in loaded(again).values()] == [
        *TRUTH.values()
    ]


def changed(*row):
    return graded(TRUTH | {("test", "eye_003"): row})


GRADES = "Testing/grades.csv"
FAULTS = [
    ("bad-value", f"{GRADES}, row 4", changed(5, 0, (1, 9), (9, 9))),
    ("bad-value", f"{GRADES}, row 4", changed(1, 0, ("left", 9), (9, 9))),
    ("bad-value", f"{GRADES}, row 4", changed(1, 0, ("", 9), (9, 9))),
    (
        "no-row",
        "Testing/images/eye_009.jpg",
        graded() | {"Testing/images/eye_009.jpg": photograph("9", SIZE)},
    ),
    ("no-photograph", GRADES, without(graded(), "Testing/images/eye_002")),
    ("no-column", GRADES, graded() | {GRADES: b"Image name,Retinopathy grade\neye_001,1"}),
    (
        "rows-differ",
        f"{GRADES}, row 2",
        graded() | {GRADES: graded()[GRADES] + b"eye_001,0,0,5,5,5,5\n"},
    ),
    (
        "same-id",
        "test/images/eye_001.jpg",
        graded() | {"test/images/eye_001.jpg": photograph("9", SIZE)},
    ),
]


@pytest.mark.parametrize(("code", "place", "files"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_a_fault_is_named(code, place, files):
    assert stopped(files)[code] == f"a.zip: {place}"
    assert not Path("out").exists()


def test_a_missing_sheet_is_unknown_and_a_bad_case_can_be_left_out(caplog):
    files = without(changed(5, 0, (5, 9), (9, 9)), "Training/grades")
    rows = loaded(build(files, skip_invalid=True))
    assert [row["dr_grade"] for row in rows.values()] == [None] * 4 + [3, 0]
    assert "{split}/grades.csv is missing" in caplog.text
    assert json.loads(Path("out/manifest.json").read_bytes())["skipped"][0]["id"] == "test_eye_003"


def test_a_lost_folder_of_lesions_is_not_taken_for_healthy_eyes(caplog):
    rows = loaded(build(without(graded(), "Testing/output")))
    assert [row["has_exudate_mask"] for row in rows.values()][3:] == [False, None, None, None]
    assert "test has no file at all for `exudate_mask`" in caplog.text


def listing(**changes):
    def cases(self, files):
        (photo,) = files.find("Training/images/*_001.jpg")
        mask = files.find("eye_002_EX.tif")[0]
        given = {name: value(mask) if callable(value) else value for name, value in changes.items()}
        yield eb.CaseFiles(**{"id": "a", "split": "train", "photograph": photo} | given)

    return type("One", (Graded,), {"cases": cases})


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"split": "holdout"}, "one of the splits"),
        ({"values": {"dr": 1}}, "gives `dr` in `values`"),
        ({"values": {"dr_grade": 1.5}}, "`dr_grade` is 1.5"),
        ({"values": {"disc": (1, 2, 3)}}, "`disc` for a is not"),
        ({"masks": {"vessel_mask": None}}, "gives `vessel_mask` in `masks`"),
        ({"absent": "exudate"}, "gives `exudate` in `absent`"),
        ({"id": 1}, "id is text"),
        ({"masks": {"fov_mask": "roi/a.gif"}}, "has to come from `files`"),
    ],
)
def test_a_builders_mistake_is_named(change, words):
    with pytest.raises(eyesets.UsageError, match=words):
        build(builder=listing(**change))


@pytest.mark.parametrize("greys", [None, (0, 128, 255)])
def test_two_masks_share_a_file_only_if_one_is_declared_inside_the_other(greys):
    pair = ("exudate_mask", "fov_mask")
    key = eb.MaskFormat(pair, greys) if greys else pair
    with pytest.raises(eyesets.UsageError, match="only if `fov_mask` lies inside `exudate_mask`"):
        build(builder=listing(masks=lambda file: {key: file}))


def test_a_builder_may_name_a_class_and_state_a_masks_greys():
    format = eb.MaskFormat(("exudate_mask",), greys=(0, 255))
    one = listing(values={"dme_label": "oedema"}, masks=lambda file: {format: file})
    row = loaded(build(builder=one))["a"]
    assert (row["dme_label"], row["has_fov_mask"]) == (1, None)
    assert np.array_equal(pixels(row["exudate_mask"]), rectangle(SIZE, LESION))
    cli("verify", "out")


def with_row(values, sheet="{split}/grades.csv", masks="{split}/roi/{id}.gif"):
    def cases(self, files):
        for photo in files.find("{split}/images/{id}.jpg"):
            yield eb.CaseFiles(
                id=photo.stem,
                split=photo.fields["split"],
                photograph=photo,
                masks={"fov_mask": files.partner(photo, masks)},
                values=values(files.row(photo, sheet, "Image name")),
            )

    return type("Other", (Graded,), {"cases": cases})


@pytest.mark.parametrize("pattern", [{"sheet": "grades.csv"}, {"masks": "roi/{id}.gif"}], ids=str)
def test_a_test_case_never_gets_the_row_or_mask_of_a_train_case(pattern):
    files = without(graded(), "Testing/grades", "Testing/roi")
    found = stopped(files, with_row(lambda row: {}, **pattern))
    code, place = ("no-row", "Testing/") if "sheet" in pattern else ("ambiguous-mask", "Training/")
    assert found[code].startswith(f"a.zip: {place}")


def split_by_sheet(header):
    def cases(self, files):
        for photo in files.find("{split}/images/{id}.jpg"):
            row = files.row(photo, "{split}/grades.csv", "Image name")
            yield eb.CaseFiles(id=photo.stem, split=row[header], photograph=photo)

    return type("Other", (Graded,), {"cases": cases})


def test_a_split_that_a_sheet_fails_to_give_is_traced_to_its_file():
    assert stopped(builder=split_by_sheet("OD X")) == {"bad-split": f"a.zip: {GRADES}, row 2"}
    files = {"A/images/new.jpg": photograph("new", SIZE), "A/grades.csv": b"Image name,Set\nb,test"}
    assert stopped(files, split_by_sheet("Set")) == {"no-row": "a.zip: A/images/new.jpg"}


def test_a_cell_that_the_loop_cannot_read_is_traced_to_its_row():
    builder = with_row(lambda row: {"dme_label": row["OD X"].choice({"no": 0})})
    assert stopped(builder=builder) == {"bad-value": f"a.zip: {GRADES}, row 2"}


def test_a_row_also_has_the_cell_that_names_its_photograph():
    seen = []
    build(builder=with_row(lambda row: seen.append(row["image name"].text) or {}))
    assert sorted(Path(text).stem for text in seen) == sorted(id for _, id in TRUTH)


def test_a_cell_is_never_mistaken_for_a_plain_value():
    for use in (lambda cell: cell == "1", bool):
        with pytest.raises(eyesets.UsageError, match="no plain value"):
            build(builder=with_row(lambda row, use=use: {"dme_label": int(use(row["OD X"]))}))

    def values(row):
        inverted = row["Risk of oedema"].choice({0: 1, 1: 0})
        return {
            "dr_grade": f"{row['Retinopathy grade']}",
            "dme_label": inverted,
            "disc": [np.nan] * 2,
        }

    rows = list(loaded(build(changed(1, "", (5, 5), (9, 9)), with_row(values))).values())[4:]
    assert [(r["dr_grade"], r["dme_label"], r["disc_x"]) for r in rows] == [
        (3, 0, None),
        (0, 1, None),
        (1, None, None),
    ]
