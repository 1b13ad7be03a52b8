"""A doubt stops the build of a folder, and the remedy that is shown gives the right rows."""

import re
import shutil
from pathlib import Path

import pytest

from cases.clinic import CUP, DISC, SIZE, areas, build, column, numbered, png, shots, values
from cases.pictures import photograph, rectangle
from helpers import encode, loaded, makes_links, pixels, places, snapshot, write_tree, zipped

IMAGES = 'photographs = "images/{id}.jpg"\n'


def shown_lines(said):
    return "\n".join(re.findall(r"^  (.+)$", said.err, re.MULTILINE))


def with_marks(path):
    marked = pixels(photograph(path, SIZE)).copy()
    marked[rectangle(SIZE, CUP) > 0] = (0, 255, 0)
    return encode(marked, "PNG")


DOUBTS = {
    ("not-a-photograph", "images/0001_1stHO.png"): png(DISC),
    ("not-a-photograph", "images/vessels.png"): png(DISC),
    ("not-a-photograph", "images/0002 overlay.jpg"): photograph("other", SIZE),
    ("not-a-photograph", "images/seen_0002.png"): with_marks("images/0002.jpg"),
    ("not-a-photograph", "images/small/0002.jpg"): photograph("images/0002.jpg", SIZE),
    ("unnamed-mask", "masks/0001.png"): png(DISC),
    ("unnamed-sheet", "grades.csv"): b"photo,DR\n0001,0\n0002,1\n0003,0",
}


@pytest.mark.parametrize(("code", "path"), DOUBTS)
def test_the_lines_that_a_doubt_shows_build_the_photographs_alone(code, path):
    said = build(numbered(3) | {path: DOUBTS[code, path]}, "--partial", "--skip-invalid", status=1)
    assert places(said) == {code: f"clinic: {path}"}
    assert not Path("custom").exists()
    build({}, toml=shown_lines(said))
    assert list(loaded("custom")) == ["0001", "0002", "0003"]


def test_a_second_shot_or_a_plain_copy_is_no_overlay():
    files = numbered(2) | shots("images/0001_b.jpg")
    assert build(files | {"images/0002 copy.jpg": files["images/0002.jpg"]}).err == ""
    assert list(loaded("custom")) == ["0001", "0001_b", "0002", "0002 copy"]


@pytest.mark.parametrize(
    ("paths", "code"),
    [
        (("ill/a.jpg", "normal/b.jpg", "chart.jpg"), "no-class"),
        (("Training Set/a.jpg", "External/b.jpg"), "no-split"),
        (("old train/a.jpg", "new test/b.jpg"), "no-split"),
        (("train/images/a.jpg", "test/imgs/b.jpg"), "outside-images"),
        (("images/banner.jpg", "north/a.jpg", "south/b.jpg"), "outside-images"),
        (("normal eyes/a.jpg", "amd eyes/b.jpg"), "unclear-classes"),
        (("normal/a.jpg", "ill/b.ppm", "ill/c.ppm"), "other-format"),
    ],
)
def test_folders_whose_meaning_is_unclear_stop_the_build(paths, code):
    assert list(places(build(shots(*paths), status=1))) == [code]


@pytest.mark.parametrize(
    ("paths", "last"),
    [
        (("train/ill/a.jpg", "train/normal/b.jpg", "test/c.jpg"), {"c": None}),
        (("train/ill/a.jpg", "train/normal/b.jpg", "test/all/c.jpg"), {"c": None}),
        (("ill/train/a.jpg", "normal/train/b.jpg", "normal/test/c.jpg"), {"c": 0}),
        (("images/ill/a.jpg", "images/normal/b.jpg"), {}),
        (("ill/a.jpg", "normal/b.jpg", "chart.jpg"), {}),
    ],
)
def test_the_lines_for_doubtful_class_folders_give_the_right_classes(paths, last):
    build({}, toml=shown_lines(build(shots(*paths), status=1)))
    assert column("label") == {"a": 1, "b": 0} | last


def test_class_folders_that_repeat_a_name_get_lines_that_tell_the_ids_apart():
    build({}, toml=shown_lines(build(shots("ill/1.jpg", "normal/1.jpg"), status=1)))
    assert column("label") == {"ill_1": 1, "normal_1": 0}


def test_the_lines_that_name_the_patient_keep_the_classes_and_the_splits():
    paths = (f"{place}_{side}.jpg" for place in ("train/normal/1", "test/ill/2") for side in "LR")
    build({}, toml=shown_lines(build(shots(*paths), status=1)))
    found = [values(name) for name in ("patient_id", "label", "split")]
    assert found == [list("1122"), [0, 0, 1, 1], ["train", "train", "test", "test"]]


def test_masks_with_other_words_in_their_names_get_patterns_that_work():
    files = numbered(2) | {f"disc_masks/seg_000{n}.png": png(DISC) for n in (1, 2)}
    build({}, toml=shown_lines(build(files, status=1)))
    assert areas("disc_mask") == {"0001": 400, "0002": 400}


def test_a_mask_that_both_a_column_and_a_folder_give_must_be_the_same():
    files = {"metadata.csv": "file_name,a_file_name\n1,gt/x.png", "gt/x.png": png(CUP)}
    said = build(numbered(1) | files | {"a_masks/0001.png": png(DISC)}, status=1)
    assert places(said) == {"copies-differ": "clinic: gt/x.png"}


def test_only_a_column_that_the_description_names_gives_masks():
    files = {"s.csv": "file_name,Drawing,raw_file_name\n1,gt/x.png,r", "gt/x.png": png(DISC)}
    toml = IMAGES + 'sheet.files = "s.csv"\nmasks.a.column = '
    build(numbered(1) | files, toml=toml + '"Drawing"')
    assert (areas("a_mask"), "raw_mask" in loaded("custom")["0001"]) == ({"0001": 400}, False)
    assert list(places(build({}, toml=toml + '"Drawings of a"', status=1))) == ["no-column"]
    assert list(places(build({}, toml=toml + '"file_name"', status=1))) == ["bad-setting"]


def test_a_described_fovea_at_the_origin_is_hidden():
    files = numbered(2) | {"labels.csv": "file_name,across,down\n1,0,0\n2,9,9"}
    build(files, toml='points.fovea.columns = ["across", "down"]')
    assert values("fovea_visible") == [False, True]


def test_class_folders_that_are_named_after_patients_stop_a_description_too():
    toml = 'photographs = "{label}/{id}.jpg"\npatient = "id"'
    files = shots("Ann Oak/a.jpg", "Bob Elm/b.jpg", "Cy Ash/c.jpg")
    assert list(places(build(files, toml=toml, status=1))) == ["patient-folders"]
    build({}, toml=toml + '\nlabels.label.classes = ["Ann Oak", "Bob Elm", "Cy Ash"]')


def test_a_flag_may_name_masks_that_the_description_reads_too():
    toml = IMAGES + 'masks.a.files = "a/{id}.png"'
    build(numbered(1) | {"a/0001.png": png(DISC)}, "--mask", "disc=a", toml=toml)
    assert areas("disc_mask") == areas("a_mask") == {"0001": 400}


def test_class_folders_with_everyday_clutter_build_at_once():
    files = shots("normal/1.jpg", "glaucoma/2.jpg", "cataract/3.png")
    files |= {"README.md": "a", "normal/notes.txt": "b", "log.csv": "epoch,loss\n1,.5\n2,.4\n3,.3"}
    files |= {"dataset.json": "{}", "dataset.txt": "About us", "docs.zip": zipped({"a.pdf": b""})}
    files |= {"logo.gif": encode(rectangle(SIZE, CUP), "GIF"), "normal/1.heic": b"the original"}
    assert (build(files).err, column("label")) == ("", {"1": 0, "2": 2, "3": 1})


@pytest.mark.parametrize(
    "name", ["dataset.toml.txt", "Dataset (1).toml", "datset.toml", "dataset.txt", "a/dataset.toml"]
)
def test_a_description_under_a_slightly_wrong_name_stops_the_build(name):
    said = build(numbered(2) | {name: 'exclude = { id = "0002" }'}, status=1)
    assert places(said) == {"unread-description": f"clinic: {name}"}
    Path("clinic", name).rename("clinic/dataset.toml")
    build({"dataset.toml.bak": ""})
    assert list(loaded("custom")) == ["0001"]


UNREADABLE = {
    "a.heic": b"\0\0\0\x18ftypheic",
    "a.CR2": b"II*\0",
    "IMG0007": photograph("a", SIZE),
    "a.rar": b"Rar!",
    "a.7z.001": b"7z",
    "cut.zip": zipped(numbered(1))[:-30],
}


@pytest.mark.parametrize("name", UNREADABLE)
@pytest.mark.parametrize("toml", ["", IMAGES])
def test_what_cannot_be_read_among_the_photographs_stops_until_it_is_ignored(name, toml):
    said = build(
        numbered(2) | {f"images/{name}": UNREADABLE[name]}, "--partial", toml=toml, status=1
    )
    assert list(places(said).values()) == [f"clinic: images/{name}"]
    assert build({}, toml=f'{toml}ignore = "images/{name}"').err == ""
    assert list(loaded("custom")) == ["0001", "0002"]


def test_an_archive_elsewhere_stops_only_a_folder_without_patterns():
    files = numbered(1) | {"backup.7z": b"7z", "old/a.heic": b"a"}
    assert places(build(files, status=1)) == {"wrong-format": "clinic: backup.7z"}
    assert build({}, toml=IMAGES).err == ""
    said = build({}, toml='photographs = "{site}/{id}.jpg"', status=1)
    assert [problem.place for problem in said.problems] == [
        "clinic: backup.7z",
        "clinic: old/a.heic",
    ]


@makes_links
def test_a_link_to_a_lost_folder_stops_the_build():
    write_tree("clinic", shots("north/1.jpg"))
    Path("clinic/St.Anne").symlink_to("/nowhere/south")
    said = build({}, toml='photographs = "{site}/{id}.jpg"', status=1)
    assert places(said) == {"unreadable": "clinic: St.Anne"}


def test_ignore_hides_whole_folders_from_every_key_and_is_not_stored():
    files = numbered(2) | shots("images/Notreal/deep/0001.jpg") | {"Notreal/labels.csv": "a"}
    said = build(files, toml='ignore = ["images/Notreal/*", "notreal", "gone.7z"]')
    assert (list(loaded("custom")), "`ignore` names it" in said.out) == (["0001", "0002"], True)
    (warning,) = said.err.splitlines()
    assert "gone.7z" in warning
    assert not any(b"otreal" in data for data in snapshot("custom").values())


@pytest.mark.parametrize("toml", ["", 'photographs = ["*/{id}.jpg", "*/*/*/{id}.jpg"]'])
def test_a_build_inside_the_source_is_never_read(toml):
    build(shots("ill/a.jpg", "normal/b.jpg"))
    shutil.copytree("custom", "clinic/earlier")
    assert list(Path("clinic/earlier").glob("*/*/*.jpg"))
    build(shots("x/y/z/c.jpg") if toml else {}, toml=toml)
    assert list(loaded("custom")) == ["a", "b", "c"][: 3 if toml else 2]


@pytest.mark.parametrize(
    ("entry", "stops"),
    [
        ('id = "O001"', True),
        ('MRN = "99"', True),
        ('Quality = "porr"', True),
        ("Quality = 7", False),
    ],
)
def test_a_value_under_exclude_that_may_be_mistyped_stops_the_build(entry, stops):
    files = numbered(2) | {"labels.csv": "file_name,MRN,Quality\n1,11,poor\n2,12,good"}
    said = build(files, toml=f"exclude.{entry}", status=int(stops))
    assert list(places(said)) == ["not-excluded"] * stops
    assert stops or ("0 where Quality is '7'" in said.out, said.err) == (True, "")
    build({}, "--partial")
    assert list(loaded("custom")) == ["0001", "0002"]


@pytest.mark.parametrize(
    "name", ["0002_EX.bmp", "0002-EX.png", "new/0002_EX.png", "../0002_EX.png"]
)
def test_a_misnamed_mask_never_counts_as_negative(name):
    toml = IMAGES + 'masks.ex = { files = "ex/{id}_EX.png", missing = "negative" }'
    files = numbered(3) | {"ex/0001_EX.png": png(DISC), f"ex/{name}": png(CUP)}
    said = build(files, "--partial", toml=toml, status=1)
    assert (places(said), name.removeprefix("../") in said.err) == (
        {"misnamed-mask": "clinic"},
        True,
    )
    Path("clinic/ex", name).rename("clinic/ex/0002_EX.png")
    build({})
    assert (values("has_ex_mask"), areas("ex_mask")["0002"]) == ([True, True, False], 80)


def test_a_split_whose_masks_are_lacking_or_elsewhere_is_not_healthy():
    toml = 'photographs = "{split}/{id}.jpg"\n[masks.ex]\nfiles = "{split}/ex/{id}.png"\n'
    files = shots("train/a.jpg", "test/b.jpg") | {"train/ex/a.png": png(DISC)}
    said = build(files, toml=f'{toml}missing = "negative"', status=1)
    assert places(said) == {"no-masks": "clinic"}
    build({}, "--partial")
    assert column("has_ex_mask") == {"a": True, "b": None}
    said = build({"test/exudates/b.png": png(DISC)}, status=1)
    assert places(said) == {"misnamed-mask": "clinic", "no-masks": "clinic"}


@pytest.mark.parametrize("pattern", ["images/withdrwan/*", "withdrawn", "*_old.jpg"])
def test_a_pattern_under_ignore_that_nearly_names_photographs_stops_the_build(pattern):
    files = numbered(1) | shots("images/withdrawn/7_old.jpg")
    said = build(files, toml=f'ignore = "{pattern}"', status=1)
    assert (places(said), "images/withdrawn" in said.err) == ({"not-ignored": "clinic"}, True)
    build({}, toml='ignore = "images/withdrawn"')
    assert list(loaded("custom")) == ["0001"]


def test_another_programs_manifest_hides_nothing():
    files = shots("ill/a.jpg", "normal/b.jpg") | {"ill/manifest.json": '{"format_version": 1}'}
    build(files)
    assert column("label") == {"a": 1, "b": 0}


def test_a_field_called_label_is_stored_beside_a_label_of_another_name():
    toml = 'photographs = "{label}/{id}.jpg"\nkeep = "label"\nlabels.dr.column = "label"'
    build(shots("ill/a.jpg", "normal/b.jpg"), toml=toml)
    assert (values("dr_label"), values("label_in_sheet")) == ([1, 0], ["ill", "normal"])


def test_a_fault_in_one_of_a_points_sheets_names_that_sheet():
    files = {"x.csv": "file_name,fovea_x\n1,20", "y.csv": "file_name,fovea_y\n1,1l"}
    said = build(numbered(1) | files, toml='sheet.files = ["x.csv", "y.csv"]', status=1)
    assert places(said) == {"bad-value": "clinic: y.csv, row 2"}


def test_a_wrapper_that_is_named_after_masks_declares_none():
    files = shots("Eyes with masks/images/1.jpg") | {"Eyes with masks/a_masks/1.png": png(DISC)}
    build(files)
    assert areas("a_mask") == {"1": 400}
