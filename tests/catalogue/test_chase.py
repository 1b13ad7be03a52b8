"""CHASE_DB1 builds from its files, and the build works in every command."""

import json
from pathlib import Path

import numpy as np
import pytest

import eyesets
from cases.chase import FIRST, SECOND, SIZE, flat
from cases.pictures import photograph, rectangle
from helpers import (
    built,
    cli,
    faults,
    loaded,
    pixels,
    places,
    snapshot,
    tarred,
    without,
    write,
    write_tree,
)

WHOLE = range(1, 15)


def test_the_whole_dataset_needs_no_flag():
    said = cli("build", "chase", write_tree("source", flat(WHOLE) | {"readme.txt": b"Hello"}))
    photographs, masks = said.err.splitlines()
    assert all("differ from the published fingerprints" in text for text in (photographs, masks))
    rows = loaded("chase")
    assert [row["split"] for row in rows.values()] == ["train"] * 20 + ["test"] * 8
    row = rows["Image_11R"]
    assert (row["patient_id"], row["eye"], row["image"]) == (
        "11",
        "R",
        photograph("Image_11R", SIZE),
    )
    assert np.array_equal(pixels(row["vessel_mask"]), rectangle(SIZE, FIRST))
    assert np.array_equal(pixels(row["second_vessel_mask"]), rectangle(SIZE, SECOND))


@pytest.mark.parametrize("lost", ["Image_03L_2ndHO", "Image_03L", "Image_1"])
def test_a_lost_file_or_split_is_refused(lost):
    source = write_tree("source", without(flat(WHOLE), lost))
    assert list(places(cli("build", "chase", source, status=1))) == ["counts-differ"]


def test_folders_archives_letter_case_and_second_copies_do_not_matter():
    folders = {".jpg": "images", "1stHO.png": "1st_label", "2ndHO.png": "roi/results"}
    filed = {
        f"CHASE/{folder}/{name.upper()}": content
        for name, content in flat().items()
        for ending, folder in folders.items()
        if name.endswith(ending)
    }
    archive = write("copy.tar.gz", tarred(filed, "gz"))
    expected = built("chase", flat())
    for sources in ([archive], [archive, "source"]):
        assert loaded(eyesets.build("chase", sources, partial=True)) == expected


def test_copies_that_differ_are_refused_and_other_files_are_named():
    other = {"resized/Image_01L.jpg": photograph("other", SIZE)}
    assert faults("chase", flat() | other) == {"copies-differ": "source: Image_01L.jpg"}
    extra = {"Image_15L.jpg": b"", "notes.docx": b""}
    said = cli("build", "chase", write_tree("more", flat() | extra), "--partial")
    assert "Passed over more: Image_15L.jpg" in said.out
    assert "notes.docx" in said.err
    assert "looked for 'Image_" in cli("build", "chase", write_tree("no", extra), status=1).err


def test_a_build_of_chase_works_in_every_command():
    ids = list(built("chase", flat()))
    small = eyesets.resize("out", size=32, out="small")
    cli("verify", small)
    assert eyesets.audit("out").shortcuts == eyesets.audit("out").overlaps == []
    assert not [name for name in eyesets.table("out") if "label" in name or "class" in name]
    train = eyesets.load("out", split="train")
    held_out = sorted(list(part["image_id"]) for _, part in eyesets.folds(train, 2))
    assert held_out == [ids[:2], ids[2:4]]
    assert eyesets.collate(train)["second_vessel_mask"].sum() == 4 * 160
    entry = write_tree(
        "vessel", {f"{id}.png": flat()[f"{id}_2ndHO.png"] for id in ("Image_11L", "Image_11R")}
    )
    scores = json.loads(cli("score", "out", entry, "--split", "test", "--json").out)
    assert {name: found["value"] for name, found in scores["metrics"].items()} == {
        "vessel_dice": 0.5,
        "vessel_sensitivity": 0.5,
        "vessel_specificity": 2160 / 2240,
        "vessel_accuracy": 2240 / 2400,
        "vessel_f1": 1,
    }
    cli("report", "out", "--predictions", entry, "--split", "test")
    (task,) = eyesets.export("out", to="nnunet", out="raw").glob("Dataset*")
    folds = json.loads((task / "splits_final.json").read_bytes())
    assert (task.name, sorted(f["val"] for f in folds)) == ("Dataset501_CHASE_vessel", held_out)
    assert [
        name for name in snapshot(eyesets.export("out", to="coco", out="c")) if "keyp" in name
    ] == []
    again = eyesets.build("custom", eyesets.export("out", to="imagefolder", out="e"), out="again")
    assert [row["vessel_mask"] for row in loaded(again).values()] == [
        row["vessel_mask"] for row in loaded("out").values()
    ]
    assert "fovea" not in Path("out/README.md").read_text("utf-8")
