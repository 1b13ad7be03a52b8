"""The dataset that docs/add-a-dataset.md adds, taken from that page."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from helpers import CHECKOUT, command, python, write, write_tree
from manual import saved_files

PAGE = CHECKOUT / "docs/add-a-dataset.md"
USE = """
import eyesets
folder = eyesets.build("lesions", sample=True, format="parquet")
small = eyesets.resize(folder, size=32, out="small")
assert eyesets.verify(small).ok and eyesets.report(small) and str(eyesets.audit(small))
train, test = eyesets.load(folder).values()
assert train["dr_grade"][:] == [1, 2, 0, 1]
assert test["image_id"][:] == ["test_eye_01", "test_eye_02"]
assert train["has_exudate_mask"][:] == [True, True, False, True]
assert (train[0]["disc_x"], train[0]["patient_id"]) == (70, "Training-1")
"""


@pytest.fixture
def clone(monkeypatch):
    for name in ("eyesets", "tests", "scripts"):
        shutil.copytree(CHECKOUT / name, name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in (".gitignore", "pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / name, name)
    files = saved_files(PAGE)
    (entry_point,) = re.findall(r'`lesions = "(.*)"`', PAGE.read_text(encoding="utf-8"))
    files |= {
        "eyesets/catalogue/lesions/builder.py": files["lesions_builder.py"],
        "eyesets/catalogue/lesions/__init__.py": "",
        "lesions-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: lesions\nVersion: 1",
        "lesions-1.dist-info/entry_points.txt": f"[eyesets.datasets]\nlesions = {entry_point}",
    }
    write_tree(".", {name: text.encode() for name, text in files.items()})
    Path(".gitignore").write_text(Path(".gitignore").read_text() + "/lesions/")
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()), prepend=os.pathsep)


@pytest.mark.large
def test_it_keeps_the_contract(clone, monkeypatch):
    # Otherwise the inner run would take itself for a worker, and reuse samples of earlier runs.
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    python("scripts/refresh_cards.py")
    said = python("-m", "pytest", "-q", "tests/test_contract.py", "-k", "lesions and not idrid").out
    assert int(re.search(r"(\d+) passed", said)[1]) == 6


def test_it_works_in_every_command(clone, hub):
    python("-c", USE)
    risks = write("risks.csv", b"file,pred\neye_01.jpg,mild\neye_02.jpg,2")
    scores = json.loads(command("score", "sample/lesions", risks, "--split", "test", "--json").out)
    assert scores["metrics"]["kappa"]["value"] == 1
    command("publish", "sample/lesions", "me/lesions")
    assert b"Testing/grades.csv (Image, DR grade)" in hub.read("me/lesions", "README.md")
