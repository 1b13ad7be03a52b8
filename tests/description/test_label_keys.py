"""Merged classes, lists of findings and second graders in dataset.toml."""

import json
from pathlib import Path

import pytest

import eyesets
from cases.clinic import build, numbered, values
from helpers import csv, places

START = 'photographs = "images/*.jpg"\n[sheet]\nfiles = "s.csv"\n'


def sheet(**columns):
    cells = list(zip(*columns.values(), strict=True))
    rows = [(f"{n:04d}", *(f'"{cell}"' for cell in row)) for n, row in enumerate(cells, 1)]
    return numbered(len(rows)) | {"s.csv": csv([("image", *columns), *rows])}


def classes(name):
    return eyesets.load("custom", split="test").features[name].names


def test_one_column_gives_merged_labels():
    toml = START + "[labels.dr]\nclasses = [0, [1, 2], [3, 4]]\nunknown = 9\n"
    toml += '[labels.refer]\ncolumn = "dr"\nclasses = [[0, 1], [2, 3, 4]]\nunknown = 9\n'
    build(sheet(dr=[0, 1, 2, 3, "4.0", 9]), toml=toml + 'names = ["no", "yes"]')
    assert values("dr_label") == [0, 1, 1, 2, 2, None]
    assert values("refer_label") == [0, 0, 1, 1, 1, None]
    assert (classes("dr_label"), classes("refer_label")) == (
        ["0", "1 or 2", "3 or 4"],
        ["no", "yes"],
    )


FINDINGS = {
    "Glaucoma": 1,
    "cataract\uff0cglaucoma": 1,
    "drusen\u3001 GLAUCOMA.": 1,
    "drusen\u061b glaucoma": 1,
    "['POAG', 'drusen']": 1,
    "suspected glaucoma; drusen": 0,
    "none": 0,
    "blurred, glaucoma": 1,
    "blurred, drusen": None,
    "?glaucoma": 0,
    "?": None,
    "n/a": None,
}
CONTAINS = START + '[labels.g]\ncolumn = "found"\ncontains = ["glaucoma", "poag"]\n'


def test_a_whole_item_counts_and_the_others_are_listed_but_not_stored():
    said = build(sheet(found=FINDINGS), toml=CONTAINS + 'unknown = "blurred"')
    assert (said.err, values("g_label")) == ("", list(FINDINGS.values()))
    assert (
        "of 'found': '?glaucoma' (1), 'suspected glaucoma' (1), 'drusen' (5), 'cataract' (1)."
        in said.out
    )
    assert not any(b"drusen" in f.read_bytes() for f in Path("custom").rglob("*") if f.is_file())


def test_an_empty_list_is_unknown_unless_the_description_says_otherwise():
    said = build(sheet(found=["glaucoma", "poag", ""]), toml=CONTAINS)
    assert values("g_label") == [1, 1, None]
    assert 'missing = "negative"' in said.err
    assert "is empty" not in build({}, toml=CONTAINS + 'missing = "negative"').err
    assert values("g_label") == [1, 1, 0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["poag", "glaucoma", "cataract/glaucoma"], {"bad-value": "clinic: s.csv, row 4"}),
        (["poag", "glaucoma", "cataract\nglaucoma"], {"bad-value": "clinic: s.csv, row 4"}),
        (["poag", "glaukoma"], {"no-item": "clinic"}),
    ],
)
def test_a_list_that_could_be_misread_stops(cells, expected):
    assert places(build(sheet(found=cells), toml=CONTAINS, status=1)) == expected


SECOND = '[labels.second]\nobserver_of = "dr"\n'


@pytest.mark.parametrize(
    ("first", "keys", "second", "own_keys", "expected"),
    [
        ([0, 1, 1], "", [0, 2, ""], "", [0, 2, None]),
        (["no", "yes", "no"], "", ["Yes", "yes", "?"], "", [1, 1, None]),
        ([0, 3, 9], "classes = [0, [1, 2], 3]\nunknown = 9", [2, 9, 3], "", [1, None, 2]),
        ([0, 1, 1], 'names = ["a", "b"]', ["G", "N", "G"], 'classes = ["N", "G"]', [1, 0, 1]),
        (["a", "b, a", "b"], 'contains = "a"', ["b", "a", "a;b"], "", [0, 1, 1]),
    ],
)
def test_a_second_grader_has_the_first_ones_classes(first, keys, second, own_keys, expected):
    build(sheet(dr=first, second=second), toml=f"{START}[labels.dr]\n{keys}\n{SECOND}{own_keys}")
    assert values("second_label") == expected
    manifest = json.loads(Path("custom/manifest.json").read_text(encoding="utf-8"))
    one, two = (c for c in manifest["about"]["columns"] if c["name"].endswith("_label"))
    assert (two["observer_of"], two["classes"]) == ("dr_label", one["classes"])


@pytest.mark.parametrize(
    "keys",
    [
        "[labels.dr]\nclasses = [0, [1, 0]]",
        '[labels.dr]\nclasses = [0, 1]\ncontains = "a"',
        '[labels.dr]\ncontains = "a, b"',
        '[labels.second]\nobserver_of = "second"',
        f"[labels.dr]\n{SECOND}classes = [0, 1, 2]",
        'photograph = "{eye} image"',
    ],
)
def test_keys_that_do_not_fit_are_named(keys):
    said = build(sheet(dr=[0, 1], second=[1, 0]), toml=START + keys, status=1)
    assert places(said) == {"contradiction": "clinic: dataset.toml"}


def test_the_draft_proposes_a_second_grader_and_a_list_of_findings():
    found = ["drusen, cataract", "normal fundus", "drusen"] * 3
    build(sheet(dr=[0, 1, 2] * 3, grader_2=[0, 1, 2] * 2 + [1] * 3, found=found), status=1)
    text = eyesets.describe("clinic").read_text(encoding="utf-8")
    assert '\ncolumn = "grader_2"\nobserver_of = "dr"' in text
    assert '\n# contains = ["drusen"]' in text
