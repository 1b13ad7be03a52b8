"""The manual's examples run and print what the pages show, and its links lead somewhere."""

import os
import re
import shutil
from itertools import product
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import eyesets
from cases.clinic import DISC, numbered, png
from cases.contract import NAMES, contract
from cases.hospital import hospital
from cases.recipes import recipes
from cases.retinopathy import predicted, sheet
from cases.screening import eyes, risks, source, split
from cases.volumes import manual_examples
from helpers import CHECKOUT, PUBLIC, cli, csv, needs_public, python, write, write_tree, zipped
from manual import blocks, follow, missing_libraries, saved_files

PAGES = [
    CHECKOUT / "README.md",
    CHECKOUT / "CHANGELOG.md",
    *sorted(CHECKOUT.glob("*/README.md")),
    *sorted(CHECKOUT.glob("eyesets/catalogue/*/README.md")),
    *sorted(CHECKOUT.glob("docs/*.md")),
]
PAGES = [page for page in PAGES if not page.parent.name.startswith(".")]


def name_of(page):
    return page.relative_to(CHECKOUT).as_posix()


def lay_out_inputs(page, screening, study):
    """Write the files that a page takes the reader to have."""
    match name_of(page).removeprefix("docs/"):
        case "README.md":
            source(eyes(), "clinic")
            risks("predictions.csv", split("test"), "vit")
        case "own-data.md":
            write_tree("hospital", hospital(160))
            write_tree("study", numbered(2) | {"drawings/0001.png": png(DISC)})
        case "privacy.md":
            toml = saved_files(CHECKOUT / "docs/own-data.md")["hospital/dataset.toml"].encode()
            for name, files in (("hospital", hospital(record_numbers=True)), ("plain", hospital())):
                write_tree(name, files | {"dataset.toml": toml})
            eyesets.build("custom", "plain", out="unsure")
        case "dataset-toml.md":
            files = contract("drive").files().items()
            write_tree("study", {name.removeprefix("DRIVE/"): data for name, data in files})
        case "recipes.md":
            write_tree(".", recipes())
        case "oct.md":
            write_tree(".", manual_examples())
        case "metrics.md":
            shutil.copytree(screening, "clinic")
            risks("vit-test.csv", split("test"), "vit")
        case "compare.md" | "score.md":
            shutil.copytree(study, "retinopathy")
            for model, seed, name in product(("resnet", "vit"), range(3), ("validation", "test")):
                sheet(f"{model}{seed}-{name}.csv", predicted(name, model, seed))
        case "check.md":
            write("REFUGE.zip", zipped(contract("refuge").files()))
        case "report.md":
            ids = eyesets.load("palm", split="test")["image_id"]
            guesses = {id: {"pm_label": 0.5} for id in ids}
            eyesets.submission("palm", guesses, split="test", out="submission.zip")
        case "resize.md":
            rows = [(id, 700, 700) for id in eyesets.table("refuge").image_id]
            write("centres.csv", csv([("image_id", "disc_x", "disc_y"), *rows]))
        case "file-formats.md":
            write("PALM.rar", b"Rar!\x1a\x07\x01\x00" + bytes(100))
        case "add-a-dataset.md":
            sample = {}
            exec(saved_files(page)["eyesets/catalogue/lesions/_sample.py"], sample)
            write("lesions.zip", zipped(dict(sample["draw_sample"]())))
        case "load.md":
            cli("publish", "palm", "you/palm")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_examples_run_and_print_what_the_page_shows(
    page, built_sample, screening, study, hub, monkeypatch
):
    for name in (name for name in NAMES if name in page.read_text(encoding="utf-8")):
        shutil.copytree(built_sample(name), name)
    lay_out_inputs(page, screening, study)
    if page.name in ("load.md", "train.md"):
        # These need a new process: to take the imitation for the Hub, and to start workers.
        monkeypatch.setenv("PYTHONPATH", str(CHECKOUT / "tests"), prepend=os.pathsep)
        setup = "import datasets, manual; datasets.config.USE_PARQUET_EXPORT = False"
        python("-c", f"{setup}; manual.follow({str(page)!r})")
    else:
        monkeypatch.syspath_prepend(".")
        follow(page)
    if missing := missing_libraries(page.read_text(encoding="utf-8")):
        pytest.skip(f"The examples ran up to the first that needs {missing[0]}")


@pytest.mark.real
@needs_public
def test_the_examples_on_real_data_print_what_the_pages_show():
    shutil.copytree(PUBLIC / "drive/DRIVE", "Downloads/DRIVE")
    shutil.copytree(PUBLIC / "predictions/DRIVE/DRIU", "driu/vessel")
    for name in ("idrid", "idrid-lesions"):
        cli("build", name, PUBLIC / "idrid")
    pages = [page for page in PAGES if blocks(page, real=True)]
    assert len(pages) == 3
    for page in pages:
        follow(page, real=True)


@pytest.mark.parametrize(("name", "rows"), [("palm", 15), ("gamma", 11)])
def test_a_built_cards_snippets_drop_the_twins(samples, name, rows):
    shutil.copytree(samples / name, name)
    code = "".join(text for kind, text in blocks(Path(name, "README.md")) if kind == "python")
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


def test_the_readme_says_what_each_dataset_was_checked_on():
    rows = re.findall(r"^\| \[`(.+?)`\].* \| (.+) \|$", PAGES[0].read_text(encoding="utf-8"), re.M)
    truth = {
        "whole files": "drive stare chase hrf idrid idrid-lesions rite les-av drishti",
        "sheets": "palm gamma refuge aptos eyepacs messidor2 deepdrid odir rfmid",
        "neither": "ddr papila kermany",
    }
    assert dict(rows) == {name: had for had, names in truth.items() for name in names.split()}


def test_the_manual_has_each_datasets_command_and_card_in_the_order_of_the_list():
    page, site = (
        (CHECKOUT / "docs" / name).read_text(encoding="utf-8")
        for name in ("public-datasets.md", "mkdocs.yml")
    )
    names = list(eyesets.available())
    assert re.findall(r"\| `eyesets build ([\w-]+)", page) == names
    assert re.findall(r"(\w+)/README.md", site) == [name.replace("-", "_") for name in names]


def test_the_cards_have_their_parts_in_one_order():
    order = ["What is here", "Columns", "Before you train", "Splits", "Copies", "Leaks", "Scores"]
    order += ["Ground truth", "Releases", "Limits", "Not to be confused with"]
    order += ["Licence", "Citation"]
    for page in (page for page in PAGES[1:] if page.name == "README.md"):
        parts = re.findall(r"^## (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
        assert parts == [part for part in order if part in parts], page
        assert "catalogue" not in page.parts or {"Before you train", "Splits", "Scores"} < set(
            parts
        )
