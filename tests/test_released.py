"""Folders that released versions built from the synthetic cases open, whole, in every command."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import eyesets
from cases.contract import contract
from cases.gamma import GAMMA
from cases.palm import PALM
from helpers import CHECKOUT, cli, loaded, snapshot, stored, write_tree

FORMAT_1 = {
    "palm": ["H0001", "P0001", "P0002", "V0001", "T0001"],
    "gamma": ["0001", "0002", "0101", "0201"],
}
CASES = {case.id: case for case in (*PALM, *(replace(case, slices=3) for case in GAMMA))}

pytestmark = pytest.mark.parametrize("name", FORMAT_1)


@pytest.fixture
def old(name):
    return shutil.copytree(CHECKOUT / "tests/released/format-1" / name, Path("old"))


def test_it_opens_in_every_command(name, old):
    before = snapshot(old)
    rows = stored(eyesets.load(old))
    assert rows == loaded(old)
    assert list(rows) == FORMAT_1[name]
    label = "pm_label" if name == "palm" else "grade"
    for id, row in rows.items():
        assert (row["fovea_x"], row["fovea_y"]) == CASES[id].fovea
        assert row[label] == getattr(CASES[id], label.removeprefix("pm_"))
    verified = json.loads(cli("verify", old, "--json").out)
    assert (
        verified["counts"]
        == json.loads(before["manifest.json"])["counts"]
        == eyesets.audit(old).counts
    )
    assert len(stored(eyesets.load(old, deduplicate=True))) == 4
    assert all(id in eyesets.report(old).read_text("utf-8") for id in rows)
    cli("verify", eyesets.resize(old, size=16, out="small"))
    right = {id: {label: row[label]} for id, row in rows.items() if row["split"] == "train"}
    assert [found.value for found in eyesets.score(old, right, split="train").metrics.values()] == [
        1
    ]
    assert eyesets.load(old, split="train").info.citation
    assert snapshot(old) == before


def test_it_is_published_with_its_whole_card(name, old, hub):
    cli("publish", old, "me/data")
    assert b"## Before you train" in hub.read("me/data", "README.md")
    assert json.loads(hub.read("me/data", "manifest.json"))["format_version"] == 2


def test_a_rebuild_over_it_tidies_up(name, old):
    source = write_tree("source", contract(name).files())
    for out in (old, "fresh"):
        eyesets.build(name, source, partial=True, out=out)
    assert snapshot(old) == snapshot("fresh")
