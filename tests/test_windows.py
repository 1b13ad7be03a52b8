"""The branches that only Windows takes, on any system."""

import os
from pathlib import Path

import pytest

import eyesets
from cases.palm import PALM, figshare
from helpers import cli, loaded, snapshot, stored, tarred, write, write_tree, zipped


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
