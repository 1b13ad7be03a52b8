"""The dataset that docs/adding.md adds, taken from that page."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from helpers import CHECKOUT, command, python, write, write_tree

USE = """
import datetime, eyesets
folder = eyesets.build("lesions", sample=True, format="parquet")
small = eyesets.resize(folder, size=32, out="small")
assert eyesets.verify(small).ok and eyesets.report(small) and str(eyesets.audit(small))
train, test = eyesets.load(folder).values()
assert (train["label"][:], test["image_id"][:]) == ([1, 0, 1, 0], ["eye005", "eye006"])
assert (train[0]["age"], train[0]["visit"]) == (51, datetime.date(2020, 1, 1))
assert train["has_other_mask"][:] == [True, True, None, None]
batch = eyesets.collate(list(train))
assert batch["other_mask_valid"].tolist() == [True, True, False, False]
assert batch["label_valid"].all() and batch["age"].tolist() == [51, 52, 53, 54]
outlined = {colour for _, colour in eyesets.show(train[0]).getcolors(10**6)}
assert {(0x56, 0xB4, 0xE9), (0xB8, 0xFF, 0xD9)} <= outlined
"""


@pytest.fixture
def clone(monkeypatch):
    page = (CHECKOUT / "docs/adding.md").read_text(encoding="utf-8")
    for name in ("tests", "scripts"):
        shutil.copytree(CHECKOUT / name, name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in (".gitignore", "pyproject.toml"):
        shutil.copy(CHECKOUT / name, name)
    files = dict(re.findall(r"```py\n# (\S+)\n(.*?)```", page, re.DOTALL))
    (entry_point,) = re.findall(r'^lesions = "(.*)"$', page, re.MULTILINE)
    files |= {
        "lesions/__init__.py": "",
        "lesions-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: lesions\nVersion: 1",
        "lesions-1.dist-info/entry_points.txt": f"[eyesets.datasets]\nlesions = {entry_point}",
    }
    write_tree(".", {name: text.encode() for name, text in files.items()})
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()), prepend=os.pathsep)


@pytest.mark.large
def test_it_keeps_the_contract(clone):
    python("scripts/refresh_cards.py")
    said = python("-m", "pytest", "-q", "tests/test_contract.py", "-k", "lesions").out
    assert int(re.search(r"(\d+) passed", said)[1]) > 14


def test_it_works_in_every_command(clone, hub):
    python("-c", USE)
    risks = write("risks.csv", b"file,Risk\neye005.jpg,0.9\neye006.jpg,0.2")
    scores = json.loads(command("score", "sample/lesions", risks, "--split", "test", "--json").out)
    assert scores["metrics"]["auc"]["value"] == 1
    command("publish", "sample/lesions", "me/lesions")
    assert b"the name of synthetic-lesions.zip: train/ill/" in hub.read("me/lesions", "README.md")
