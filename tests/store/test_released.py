"""Folders that earlier releases built still work."""

import json
import shutil
from pathlib import Path

import pytest

import eyesets
from cases.clinic import photographs
from cases.contract import contract
from cases.gamma import GAMMA
from cases.palm import PALM
from cases.refuge import REFUGE
from helpers import (
    CHECKOUT,
    cli,
    loaded,
    pixels,
    snapshot,
    stored,
    write_tree,
)

RELEASED = CHECKOUT / "tests/released"
LABELS = {"palm": "pm_label", "gamma": "grade", "refuge": "glaucoma_label", "custom": "label"}
IDS = {
    "palm": ["H0001", "P0001", "P0002", "V0001", "T0001"],
    "gamma": ["0001", "0002", "0101", "0201"],
    "refuge": ["g0001", "n0001", "V0001", "T0001"],
    "custom": ["a", "b", "c", "d"],
}
TRUTH = {
    "palm": {case.id: (case.label, case.fovea) for case in PALM},
    "gamma": {case.id: (case.grade, case.fovea) for case in GAMMA},
    "refuge": {case.id: (case.label, case.fovea) for case in REFUGE},
    "custom": {"a": (0, (40, 20)), "b": (1, (0, 0)), "c": (2, (41.5, 22)), "d": (1, (None, None))},
}
PUBLIC = ["format-1/palm", "format-1/gamma", "format-2/palm", "format-2/gamma", "format-2/refuge"]
OWN = ["format-2/custom", "format-3/custom", "format-3/resized"]


@pytest.fixture
def old(folder):
    return shutil.copytree(RELEASED / folder, Path("old"))


@pytest.mark.parametrize("folder", [*PUBLIC, *OWN, "format-2/disc-crop"])
def test_an_old_build_opens_in_every_command(folder, old):
    before = snapshot(old)
    manifest = json.loads(before["manifest.json"])
    name, is_resized = manifest["dataset"], bool(manifest["resize"])
    rows, label = stored(eyesets.load(old)), LABELS[name]
    assert rows == loaded(old)
    assert list(rows) == IDS[name] == eyesets.table(old).iloc[:, 0].tolist()
    for id, row in rows.items():
        assert row[label] == TRUTH[name][id][0]
        assert is_resized or (row["fovea_x"], row["fovea_y"]) == TRUTH[name][id][1]
    verified = json.loads(cli("verify", old, "--json").out)
    assert verified["counts"] == eyesets.audit(old).counts
    assert list(verified["counts"]["train"].values()) == list(manifest["counts"]["train"].values())
    assert len(stored(eyesets.load(old, deduplicate=True))) == 4
    assert all(id in eyesets.report(old).read_text("utf-8") for id in rows)
    if not is_resized:
        cli("verify", eyesets.resize(old, size=16, out="small"))
    for layout in ("imagefolder", "nnunet", "coco"):
        assert len(snapshot(eyesets.export(old, to=layout, out=layout))) > len(rows)
    right = {id: {label: row[label]} for id, row in rows.items() if row["split"] == "train"}
    entry = eyesets.submission(old, right, split="train", out="entry.zip")
    scores = eyesets.score(old, entry, split="train").metrics
    assert {found.value for found in scores.values()} == {1}
    assert ("kappa" in scores) == (name in ("gamma", "custom"))
    assert name == "custom" or eyesets.load(old, split="train").info.citation
    assert snapshot(old) == before


@pytest.mark.parametrize("folder", ["format-3/custom", "format-3/resized"])
def test_an_old_clinic_keeps_every_column(old):
    rows = loaded(old).values()
    assert [row["Name"].split()[1] for row in rows] == ["One", "One", "Two", "Three"]
    assert [row["patient_id"] for row in rows] == [f"patient of {id}" for id in "aacd"]
    assert [row["site"] for row in rows] == ["north", "north", "south", "south"]


@pytest.mark.parametrize("folder", ["format-3/chase"])
def test_an_old_build_from_the_catalogue_has_todays_rows_and_is_published(old, hub):
    rows = loaded(old)
    today = loaded(
        eyesets.build("chase", write_tree("in", contract("chase").files()), partial=True)
    )
    assert list(rows) == [f"Image_{child}{eye}" for child in ("01", "02", "11") for eye in "LR"]
    for id, row in rows.items():
        assert list(row) == list(today[id])
        assert (row["patient_id"], row["split"]) == (today[id]["patient_id"], today[id]["split"])
        assert (pixels(row["vessel_mask"]) == pixels(today[id]["vessel_mask"])).all()
    assert eyesets.verify(eyesets.resize(old, size=16, out="small")).ok
    cli("publish", old, "me/data", "--public")


@pytest.mark.parametrize("folder", PUBLIC)
def test_an_old_build_is_published_with_its_whole_card(old, hub):
    cli("publish", old, "me/data")
    assert b"## Before you train" in hub.read("me/data", "README.md")
    assert json.loads(hub.read("me/data", "manifest.json"))["format_version"] == 4


@pytest.mark.parametrize("folder", PUBLIC)
def test_a_rebuild_over_an_old_build_leaves_no_old_file(folder, old):
    name = Path(folder).name
    source = write_tree("source", contract(name).files())
    for out in (old, "fresh"):
        eyesets.build(name, source, partial=True, out=out)
    assert snapshot(old) == snapshot("fresh")


@pytest.mark.parametrize("folder", [folder for folder in PUBLIC if "format-2" in folder])
def test_the_same_source_gives_the_same_rows_today(folder, old):
    name = Path(folder).name
    before = loaded(old)
    today = loaded(eyesets.build(name, write_tree("source", contract(name).files()), partial=True))
    for id, row in before.items():
        assert list(row) == list(today[id])
        for column, value in row.items():
            if column.endswith("_mask") and isinstance(value, bytes):
                assert (pixels(value) == pixels(today[id][column])).all()
            elif column not in ("image", "oct", "mean_deviation"):
                assert value == today[id][column]


@pytest.mark.parametrize("folder", ["format-2/custom"])
def test_the_disc_centre_and_the_header_of_an_old_custom_build_are_understood(old):
    row = loaded(eyesets.resize(old, size=122, crop="none", out="small"))["a"]
    assert (row["disc_x"], row["fovea_x"]) == (38.5, 80.5)
    write_tree("clinic", photographs() | {"labels.csv": b"file_name,DR\n0007,1"})
    new = eyesets.load(eyesets.build("custom", "clinic", label="DR", partial=True), split="test")
    both = eyesets.pool(old=eyesets.load(old, split="test"), new=new)
    assert (both[0]["old_label"], both[0]["new_label"]) == (1, None)
