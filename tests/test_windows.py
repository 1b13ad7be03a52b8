"""The branches that only Windows takes, on any system."""

import os
import zipfile
from pathlib import Path, PureWindowsPath

import pytest

import eyesets
from cases.palm import PALM, figshare
from cases.pictures import photograph, rectangle
from helpers import (
    cli,
    csv,
    encode,
    loaded,
    pixels,
    snapshot,
    stored,
    tarred,
    write,
    write_tree,
    zipped,
)


def test_a_compressed_archive_in_a_zip_without_pread(monkeypatch):
    monkeypatch.delattr(os, "pread", raising=False)
    heavy = PALM[0].jpeg + os.urandom(3_000_000).replace(b"\xff", b"\0")
    inner = tarred(figshare() | {"PALM/Training/Images/H0001.jpg": heavy}, "gz")
    cli("build", "palm", write("drive.zip", zipped({"PALM.tar.gz": inner})), "--partial")
    assert [row["image"] for row in loaded("palm").values()] == [heavy, *(c.jpeg for c in PALM[1:])]


@pytest.mark.parametrize("cases", [PALM, PALM[:5]], ids=["the same", "another"])
def test_a_rebuild_while_the_shards_are_loaded(cases, monkeypatch):
    folder = eyesets.build("palm", write_tree("first", figshare()), partial=True)
    data, source = eyesets.load(folder), write_tree("second", figshare(cases))
    in_use, unlink, replace = set(folder.rglob("*.arrow")), Path.unlink, Path.replace

    def refuse(path):
        if path in in_use:
            raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(Path, "unlink", lambda path, **how: refuse(path) or unlink(path, **how))
    monkeypatch.setattr(Path, "replace", lambda path, to: refuse(to) or replace(path, to))
    cli("build", "palm", source, "--partial")
    assert list(loaded(folder)) == [case.id for case in cases]
    assert len(stored(data)) == len(PALM)
    assert eyesets.verify(folder).ok

    del data
    in_use.clear()
    for out in (folder, "fresh"):
        eyesets.build("palm", source, partial=True, out=out)
    assert snapshot(folder) == snapshot("fresh")


AWKWARD = ["CON", "nul", "com1.left", "Aux ", "console", "=SUM(1)", "-5", "a;@b"]


@pytest.fixture
def awkward():
    """A build with ids that Windows or a spreadsheet would act on. A zip can hold such names."""
    files = {f"train/{id}.jpg": photograph(id, (40, 30)) for id in AWKWARD}
    mask = encode(rectangle((40, 30), (5, 5, 20, 20)), "PNG")
    files |= {f"train/con_masks/{id}.png": mask for id in AWKWARD}
    files["labels.csv"] = csv(
        [("file_name", "label"), *((f'"{id}.jpg"', n % 2) for n, id in enumerate(AWKWARD))]
    )
    return eyesets.build("custom", write("in.zip", zipped(files)))


def devices(paths):
    parts = {part for path in paths for part in PureWindowsPath(path).parts}
    return [
        part
        for part in parts
        if part.split(".")[0].strip().lower() in ("con", "nul", "com1", "aux")
    ]


@pytest.mark.parametrize("to", ["imagefolder", "nnunet", "coco"])
def test_no_exported_file_is_named_like_a_device(awkward, to):
    written = snapshot(eyesets.export(awkward, to=to, out="export"))
    assert devices(written) == []
    assert any("/console" in path for path in written)


def test_a_submission_has_no_device_and_no_formula_and_scores_as_it_is(awkward):
    truth = {
        id: {"label": row["label"], "con_mask": pixels(row["con_mask"])}
        for id, row in loaded(awkward).items()
    }
    with zipfile.ZipFile(eyesets.submission(awkward, truth, split="train", out="e.zip")) as entry:
        assert devices(entry.namelist()) == []
        lines = entry.read("labels.csv").decode().splitlines()
    assert {'"\'=SUM(1).jpg",1.0', '"\'-5.jpg",0.0', '"a;@b.jpg",1.0', "CON.jpg,0.0"} <= set(lines)
    scores = eyesets.score(awkward, "e.zip", split="train").metrics
    assert (scores["auc"].value, scores["con_dice"].value) == (1, 1)
