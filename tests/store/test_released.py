"""Folders that earlier releases built still work."""

import json
import shutil
from pathlib import Path

import pytest

import eyesets
from cases.clinic import photographs
from cases.commands import run_commands, run_training
from cases.contract import contract
from cases.gamma import GAMMA
from cases.palm import PALM
from cases.refuge import REFUGE
from helpers import (
    CHECKOUT,
    cli,
    loaded,
    pixels,
    places,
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
EVERY = sorted(path.relative_to(RELEASED).as_posix() for path in RELEASED.glob("format-*/*"))


@pytest.fixture
def old(folder):
    return shutil.copytree(RELEASED / folder, Path("old"))


@pytest.mark.parametrize("folder", EVERY)
def test_an_old_build_works_in_every_command_and_training_function(old):
    before = snapshot(old)
    run_training(old, run_commands(old))
    assert snapshot(old) == before


@pytest.mark.parametrize("folder", EVERY)
def test_an_old_build_is_scored_and_compared(old):
    rows = {id: row for id, row in loaded(old).items() if row["split"] == "train"}
    first = next(iter(rows.values()))
    tasks = [name for name in first if name in LABELS.values()][:1]
    if "native_width" not in first:  # An old resized copy cannot score masks in native pixels.
        tasks += [name for name in first if name in ("disc_mask", "cup_mask", "vessel_mask")]
    right = {id: {name: row[name] for name in tasks} for id, row in rows.items()}
    entry = eyesets.submission(old, right, split="train", out="entry.zip")
    scores = eyesets.score(old, entry, split="train").metrics
    perfect = [name for name in scores if name.endswith(("auc", "kappa", "dice"))]
    assert {scores[name].value for name in perfect} == {1}
    lines = eyesets.compare(old, model={"a": entry, "b": right}, split="train").lines
    assert {line.estimate.value for line in lines if line.metric in perfect} == {1}
    cli("report", old, "--predictions", entry, "--split", "train")


@pytest.mark.parametrize("folder", [*PUBLIC, *OWN, "format-2/disc-crop"])
def test_an_old_build_keeps_its_values_and_their_meaning(old):
    manifest = json.loads((old / "manifest.json").read_bytes())
    name, is_resized = manifest["dataset"], bool(manifest["resize"])
    rows, label = loaded(old), LABELS[name]
    assert list(rows) == IDS[name]
    for id, row in rows.items():
        assert row[label] == TRUTH[name][id][0]
        assert is_resized or (row["fovea_x"], row["fovea_y"]) == TRUTH[name][id][1]
    assert len(stored(eyesets.load(old, deduplicate=True))) == 4
    right = {id: {label: row[label]} for id, row in rows.items() if row["split"] == "train"}
    scores = eyesets.score(old, right, split="train")
    assert ("kappa" in scores.metrics) == (name in ("gamma", "custom"))
    assert scores.title == ("old" if name == "custom" else name.upper())
    assert name == "custom" or eyesets.load(old, split="train").info.citation


@pytest.mark.parametrize("folder", OWN)
def test_old_data_of_ones_own_is_not_published_even_after_resizing(folder, old, hub):
    copies = [] if "resized" in folder else [eyesets.resize(old, size=16, out="small")]
    for build in (old, *copies):
        refused = cli("publish", build, "me/data", "--have-permission", status=1)
        assert places(refused) == {"old-build": str(build)}
        assert "eyesets build custom" in refused.err
    assert hub.log == []
    assert all("Patients' details" in (copy / "README.md").read_text("utf-8") for copy in copies)


@pytest.mark.parametrize("folder", OWN)
def test_other_data_of_ones_own_moves_an_old_build_aside(old):
    before = snapshot(old)
    eyesets.build("custom", write_tree("clinic", photographs()), out=old)
    assert snapshot("old-custom") == before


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


@pytest.mark.parametrize("folder", [*PUBLIC, "format-2/disc-crop"])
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


@pytest.mark.parametrize("folder", ["format-3/chase"])
def test_an_old_build_by_another_builder_keeps_its_challenge_and_gains_no_ratio(old):
    manifest = json.loads((old / "manifest.json").read_bytes())
    (second,) = (c for c in manifest["about"]["columns"] if c["name"] == "second_vessel_mask")
    second |= {"observer_of": None, "within": "vessel_mask"}
    format = {"columns": ["vessel_mask"], "greys": [0, 255], "smoothed": False}
    manifest["about"]["challenge"] = {
        "needs_package": False,
        "label": [],
        "label_metrics": {},
        "masks": [["Trees/{id}", format]],
        "normalised_fovea": False,
        "masks_can_be_absent": False,
        "submission": None,
    }
    (old / "manifest.json").write_text(json.dumps(manifest))
    assert eyesets.verify(eyesets.resize(old, size=16, out="small")).ok
    rows = {id: row for id, row in loaded(old).items() if row["split"] == "test"}
    write_tree("entry", {f"Trees/{id}.png": row["vessel_mask"] for id, row in rows.items()})
    assert eyesets.score(old, "entry", split="test").metrics["vessel_dice"].value == 1
