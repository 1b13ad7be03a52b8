"""Without `dataset.toml`, a build infers what is unambiguous and stops at what is not."""

import re

import pytest

import eyesets
from cases.clinic import CUP, DISC, areas, build, column, numbered, png, shots, values
from helpers import loaded, places


def sheet(header, *rows):
    return {"metadata.csv": "\n".join([header, *rows])}


def labelled(*cells):
    return numbered(len(cells)) | sheet(
        "file_name,label", *(f"{n},{c}" for n, c in enumerate(cells, 1))
    )


def offered_lines(message):
    return "\n".join(re.findall(r"^  (.+)$", message, re.MULTILINE))


@pytest.mark.parametrize(
    "header", ["ID,photo", "image_id,Fundus", "No.,Bild", "case,image", "ID,Photo filename", ",x"]
)
@pytest.mark.parametrize("spelling", ["{:04d}.jpg", "images/{:04d}.jpg", "{:04d}"])
def test_a_column_of_file_names_is_preferred_to_row_numbers(header, spelling):
    rows = (f"{row},{spelling.format(n)},{int(n > 2)}" for row, n in enumerate((3, 4, 1, 2), 1))
    said = build(numbered(4) | sheet(f"{header},label", *rows))
    assert (values("label"), said.err) == ([0, 0, 1, 1], "")
    assert f"as named in clinic: metadata.csv ({header.split(',')[1]})" in said.out


def test_two_columns_that_name_photographs_stop_the_build():
    rows = "0001,0002.jpg,0", "0002,0001.jpg,1"
    said = build(numbered(2) | sheet("image_id,fellow eye,label", *rows), status=1)
    assert offered_lines(said.err) == '[sheet]\nphotograph = "image_id"'
    said = build(sheet("left,right,label", *rows), status=1)
    assert places(said) == {"unclear-column": "clinic: metadata.csv"}
    assert "'left'" in said.problems[0].cause
    build({}, toml=offered_lines(said.err))
    assert values("label") == [1, 0]


@pytest.mark.parametrize(
    ("header", "cell", "offered"),
    [
        ("No,Image name", "IMG_000{}", "Image name"),
        ("#,Photo", "IMG_000{}", "Photo"),
        ("No,shot", "{}", "shot"),
        ("No,age", "5{}", "No"),
    ],
)
def test_row_numbers_alone_never_choose_the_photographs(header, cell, offered):
    rows = (f"{row},{cell.format(n)}" for row, n in enumerate((3, 4, 1, 2), 1))
    said = build(numbered(4) | sheet(header, *rows), status=1)
    assert places(said) == {"unclear-column": "clinic: metadata.csv"}
    assert offered_lines(said.err) == f'[sheet]\nphotograph = "{offered}"'


def test_a_flag_finds_the_only_sheet_with_its_column():
    files = {"trainLabels.csv": "code,level\n0001,2\n0002,0", "notes.csv": "code,a\n0001,x"}
    build(numbered(2) | files, "--label", "level")
    assert values("label") == [2, 0]
    said = build({"old.csv": "code,level\n0001,1"}, "--label", "level", status=1)
    assert places(said) == {"two-sheets": "clinic: old.csv, clinic: trainLabels.csv"}


def test_several_labels_and_the_patient_by_flags():
    files = numbered(2) | sheet("file_name,Grade,DR (0-4),Case", "1,0,1,A", "2,1,0,A")
    said = build(files, "--label", "grade", "--label", "DR", "--patient", "Case")
    assert [values(n) for n in ("grade_label", "dr_label", "patient_id")] == [
        [0, 1],
        [1, 0],
        ["A"] * 2,
    ]
    assert (said.err, "label" in loaded("custom")["0001"]) == ("", False)
    guesses = {
        "0001": {"grade_label": 0.1, "dr_label": 0.1},
        "0002": {"grade_label": 0.9, "dr_label": 0.9},
    }
    metrics = eyesets.score("custom", guesses, split="test").metrics
    assert (metrics["grade_auc"].value, metrics["dr_auc"].value) == (1, 0)


@pytest.mark.parametrize(
    "cells", [("GON+", "GON-"), ("AMD", "non-AMD"), ("case", "control"), ("yes", "no")]
)
def test_two_classes_of_which_one_is_plainly_healthy_are_not_in_doubt(cells):
    assert (build(labelled(*cells)).err, values("label")) == ("", [1, 0])


@pytest.mark.parametrize(
    ("cells", "status", "settled"),
    [
        (("Mild", "Severe", "No DR"), 1, [1, 2, 0]),
        (("normal", "ungradable"), 1, [0, None]),
        ((0, 1, 9), 1, [0, 1, None]),
        (("benign", "malign"), 0, [0, 1]),
        (("not normal", "ok"), 0, [0, 1]),
        (("normal", "?", "ill", "#VALUE!"), 0, [0, None, 1, None]),
        ((1, 2, 2), 0, [0, 1, 1]),
    ],
    ids=str,
)
def test_unclear_classes_get_toml_lines_that_work(cells, status, settled):
    lines = offered_lines(build(labelled(*cells), status=status).err)
    assert "classes = " in lines
    assert "Warning" not in build({}, toml=lines).err
    assert values("label") == settled


def test_words_are_never_taken_to_be_in_order_by_the_alphabet():
    assert build(labelled("normal", "pale", "blurred")).err == ""
    said = build({}, toml="labels.label.ordered = true", status=1)
    assert places(said) == {"unclear-classes": "clinic: metadata.csv (label)"}


def test_the_order_of_class_folders_can_be_given_without_file_patterns():
    files = shots("No_DR/a.jpg", "Severe/b.jpg", "Proliferate/c.jpg")
    assert list(places(build(files, status=1))) == ["unclear-classes"]
    build({}, toml='labels.label.classes = ["No_DR", "Severe", "Proliferate"]')
    assert values("label") == [0, 1, 2]
    build({}, toml='labels.dr.classes = ["Severe", "No_DR", "Proliferate"]')
    assert (values("dr_label"), list(loaded("custom")["a"])[-2]) == ([1, 0, 2], "height")


@pytest.mark.parametrize(
    ("header", "cell", "is_doubt"),
    [
        ("Patient", "{}", True),
        ("Hospital no.", "{}", True),
        ("Akte", "AB-00{}", True),
        ("age", "5{}", False),
        ("seen", "2020-01-1{}", False),
        ("Patient sex", "F", False),
    ],
)
def test_a_column_that_may_be_the_patient_stops_the_build(header, cell, is_doubt):
    rows = (f"{n + 1},{cell.format(n // 2)}" for n in range(10))
    said = build(numbered(10) | sheet(f"file_name,{header}", *rows), status=int(is_doubt))
    lines = offered_lines(said.err)
    assert lines == f'patient = "{header}"' * is_doubt


@pytest.mark.parametrize(
    "folders", [("a. Training Set", "b. Testing Set"), ("train_images", "Test400")]
)
def test_folders_that_name_splits_are_no_classes_and_may_repeat_stems(folders):
    train, test = folders
    masks = {f"disc_masks/{train}/1.png": png(DISC), f"disc_masks/{test}/1.png": png(CUP)}
    assert build(shots(f"{train}/1.jpg", f"{test}/1.jpg") | masks).err == ""
    assert areas("disc_mask") == {"train_1": 400, "test_1": 80}
    assert "label" not in loaded("custom")["train_1"]


def test_an_outer_folder_named_like_a_split_does_not_overrule_the_sheet():
    files = shots("Test Data/1.jpg", "Test Data/2.jpg") | {"Test Data/a_masks/1.png": png(DISC)}
    build(files | sheet("file_name,split", "1,train", "2,test"))
    assert (values("split"), values("has_a_mask")) == (["train", "test"], [True, None])


@pytest.mark.parametrize(
    "rows",
    [
        {"train/labels.csv": "file_name,label\n1,0", "test/labels.csv": "file_name,Label\n1,1"},
        sheet("file_name,label", "test/1.jpg,1", "train/1.jpg,0"),
        sheet("file_name,label,split", "1,1,test", "1,0,train"),
    ],
)
def test_rows_find_their_split_where_stems_repeat(rows):
    build(shots("train/images/1.jpg", "test/images/1.jpg") | rows)
    assert column("label") == {"train_1": 0, "test_1": 1}


def test_a_mask_in_a_split_folder_matches_a_photograph_without_a_split():
    build(numbered(1) | {"a_masks/train/0001.png": png(DISC)})
    assert (values("split"), values("has_a_mask")) == (["test"], [True])


def test_names_of_splits_overrule_the_usual_ones_without_patterns():
    build(
        shots("train/a.jpg", "val/b.jpg", "far/c.jpg"),
        toml='splits.names = { val = "test", far = "test" }',
    )
    assert values("split") == ["train", "test", "test"]
    assert "label" not in loaded("custom")["a"]


def test_a_suffix_that_all_mask_names_share_is_ignored():
    files = {"drawn/0001_OD.png": png(DISC), "drawn/0002_od.bmp": png(CUP)}
    said = build(numbered(2) | files, "--mask", "disc=drawn")
    assert (areas("disc_mask"), said.err) == ({"0001": 400, "0002": 80}, "")


@pytest.mark.parametrize(
    "files",
    [
        shots("london/images/1.jpg", "paris/images/2.jpg") | {"paris/a_masks/1.png": png(DISC)},
        shots("london/images/1.jpg") | {"paris/a_masks/1.png": png(DISC)},
        shots("images/left/1.jpg") | {"a_masks/right/1.png": png(DISC)},
        shots("Training Set/1.jpg") | {"a_masks/test/1.png": png(DISC)},
        shots("1.jpg") | sheet("file_name,split", "1,train") | {"a_masks/val/1.png": png(DISC)},
        shots("1.jpg", "1_a.jpg") | {"a_masks/1_a_m.png": png(DISC)},
        shots("a.jpg") | {"a_masks/a1.png": png(DISC)},
    ],
)
def test_a_mask_is_refused_if_its_photograph_is_in_doubt(files):
    (problem,) = build(files, status=1).problems
    assert problem.code in ("no-photograph", "other-folder", "unnamed-mask")
    assert "a_masks/" in str(problem)
