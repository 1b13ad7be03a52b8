"""The manual's code runs, and its links lead somewhere."""

import re
import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from helpers import CHECKOUT, cli, python

PAGES = [
    CHECKOUT / "README.md",
    *sorted(CHECKOUT.glob("*/README.md")),
    *sorted(CHECKOUT.glob("eyesets/catalogue/*/README.md")),
    *sorted(CHECKOUT.glob("docs/*.md")),
]
PAGES = [page for page in PAGES if not page.parent.name.startswith(".")]


def snippets(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def name_of(page):
    return str(page.relative_to(CHECKOUT))


@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page)], ids=name_of)
def test_snippets_run(page, samples, hub):
    code = "\n".join(snippets(page))
    for optional in ("torch", "transformers", "albumentations", "monai"):
        if f"import {optional}" in code or f"from {optional}" in code:
            pytest.importorskip(optional)
    shutil.copytree(samples, ".", dirs_exist_ok=True)
    shutil.copytree(samples, "sample")
    if '"you/palm"' in code:
        cli("publish", "palm", "you/palm")
    python("-c", f"import datasets; datasets.config.USE_PARQUET_EXPORT = False\n{code}")


@pytest.mark.parametrize(("name", "rows"), [("palm", 15), ("gamma", 11)])
def test_a_built_cards_snippets_drop_the_twins(samples, name, rows):
    shutil.copytree(samples / name, name)
    code = "\n".join(snippets(Path(name, "README.md")))
    assert python("-c", f"{code}\nprint(sum(data.num_rows.values()))").out.split()[-1] == str(rows)


@pytest.mark.parametrize("published", [pytest.param(False, marks=pytest.mark.large), True])
def test_the_notebook_runs(published, samples, hub):
    notebook = nbformat.read(CHECKOUT / "docs/streaming.ipynb", 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    if published:
        for name in ("palm", "gamma"):
            cli("publish", samples / name, f"you/{name}")
        notebook.cells[0].source = (
            "import datasets; datasets.config.USE_PARQUET_EXPORT = False\n"
            "PALM, GAMMA = 'you/palm', 'you/gamma'"
        )
    NotebookClient(notebook, timeout=300).execute()
    outputs = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())
    ]
    assert sum("image/png" in data for data in outputs) == 4
    assert "['P0001', 'P0002', 'P0003', 'P0004']" in [data.get("text/plain") for data in outputs]


def test_the_example_learns_the_sample(built_sample):
    pytest.importorskip("torch")
    said = python(CHECKOUT / "docs/train.py", shutil.copytree(built_sample("palm"), "palm")).out
    scores = dict(re.findall(r"^  (\w+) +([\d.]+) ", said, re.MULTILINE))
    assert re.search(r"^disc_dice: mean [\d.]+, deviation [\d.]+$", said, re.MULTILINE)
    assert float(scores["disc_dice"]) > 0.5
    # Only a model that confuses some cases has a calibration slope.
    always = {name for name in scores if not name.startswith("calibration")}
    assert always == {"auc", "brier", "fovea_distance", "disc_dice", "disc_f1"}


def test_every_link_leads_somewhere_and_the_readme_to_every_page():
    targets = {
        page: {
            (page.parent / link).resolve()
            for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
        }
        for page in PAGES
    }
    assert all(target.exists() for found in targets.values() for target in found)
    assert targets[PAGES[0]] >= {page.resolve() for page in PAGES[1:]}


def test_the_tracked_cards_follow_the_declarations():
    assert "up to date" in python(CHECKOUT / "scripts/refresh_cards.py", "--check").out


def test_the_cards_have_their_parts_in_one_order():
    order = ["What is here", "Columns", "Before you train", "Splits", "Leaks", "Scores"]
    order += ["Ground truth", "Limits", "Not to be confused with", "Licence", "Citation"]
    for page in (page for page in PAGES[1:] if page.name == "README.md"):
        parts = re.findall(r"^## (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
        assert parts == [part for part in order if part in parts], page
        assert "catalogue" not in page.parts or {"Before you train", "Splits", "Scores"} < set(
            parts
        )
