"""A copy of PALM, GAMMA or REFUGE in folders of its own stops, and builds from a description."""

from dataclasses import replace
from pathlib import Path

import datasets
import pytest

import eyesets
from cases.gamma import GAMMA, gamma_a, grade_sheet
from cases.palm import PALM, figshare, flat, full_palm
from cases.pictures import photograph, photographs_in
from cases.refuge import REFUGE, six_zips
from helpers import built, cli, csv, encode, loaded, places, without, write, write_tree, zipped

PALM_TOML = """
photographs = "photos/{id}.jpg"
sheet.files = "truth.csv"
labels.pm = { column = "ill", classes = ["no", "yes"] }
points.fovea.columns = ["left", "top"]
masks.disc = { files = "disc/{id}.png", missing = "negative" }
masks.atrophy = { files = "atrophy/{id}.png", missing = "negative" }
masks.detachment = { files = "detachment/{id}.png", missing = "negative" }
"""


def rearranged_palm(cases=PALM):
    rows = ((c.id, ("no", "yes")[c.label], *c.fovea, c.device, c.centre) for c in cases)
    masks = {f"{name}/{c.id}.png": c.mask(name, "PNG") for c in cases for name in c.boxes}
    sheet = csv([("eye", "ill", "left", "top", "Device", "Shooting Center"), *rows])
    return photographs_in(cases, "photos") | masks | {"truth.csv": sheet}


def described(name, files, toml, *flags, status=0):
    source, file = write_tree("mine", files), write("my.toml", toml.encode())
    return cli("build", name, source, "--description", file, *flags, status=status)


def test_the_remedy_for_another_arrangement_works_with_the_draft():
    (problem,) = cli("build", "palm", write_tree("mine", flat()), status=1).problems
    assert problem.code == "nothing-found"
    assert "--description FILE.toml" in problem.remedy
    cli("describe", "mine")
    cli("build", "palm", "mine", "--description", "mine/dataset.toml", "--partial")
    rows = loaded("palm").values()
    assert [(r["split"], r["pm_label"]) for r in rows] == [(c.split, c.label) for c in PALM[:6]]
    assert [row["has_disc_mask"] for row in rows] == [True, True, None, True, True, True]
    assert {row["has_atrophy_mask"] for row in rows} == {None}


def test_palm_gets_its_own_rows_and_card_but_not_the_free_licence():
    said = described("palm", rearranged_palm(), PALM_TOML, "--partial")
    assert loaded("palm") == built("palm", figshare())
    assert "Licence: PALM challenge terms" in said.out
    assert "truth.csv (eye, left, top)" in said.out
    assert "## Before you train" in Path("palm/README.md").read_text("utf-8")
    cli("verify", "palm")


def test_the_published_counts_are_checked():
    files = rearranged_palm(full_palm())
    assert "Partial" not in described("palm", files, PALM_TOML).out
    Path("mine/atrophy/P0007.png").unlink()
    assert list(places(described("palm", {}, PALM_TOML, status=1))) == ["counts-differ"]


def test_gamma_reads_its_published_sheet_and_gives_only_the_fundus_config():
    train = GAMMA[:3]
    files = photographs_in(GAMMA[:5], "all") | {"g.xlsx": grade_sheet(train)}
    files |= {f"m/{case.id}.png": encode(case.levels, "PNG") for case in train}
    toml = 'photographs = "all/*.jpg"\nsheet.files = "g.xlsx"\nmasks.disc_cup.files = "m/{id}.png"'
    described("gamma", files, toml, "--partial")
    assert datasets.get_dataset_config_names("./gamma") == ["fundus"]
    built("gamma", gamma_a())
    unknown = dict.fromkeys(("fovea_x", "fovea_y", "fovea_visible"))
    expected = {id: row | unknown for id, row in loaded("out", "fundus").items()}
    assert loaded("gamma", "fundus") == expected


def test_refuge_from_an_archive_with_its_ids_in_another_case():
    files = {f"top/{c.id.lower()}.jpg": c.jpeg for c in REFUGE}
    files |= {f"top/{c.id}_gt.bmp": c.mask() for c in REFUGE}
    rows = ((c.id, c.label, *c.fovea) for c in REFUGE)
    files["top/a.csv"] = csv([("file", "label", "fovea_x", "fovea_y"), *rows])
    toml = b'photographs = "*.jpg"\nsheet.files = "a.csv"\nmasks.disc_cup.files = "{id}_gt.bmp"'
    source, file = write("a.zip", zipped(files)), write("a.toml", toml)
    folder = eyesets.build("refuge", source, description=file, partial=True)
    assert loaded(folder) == built("refuge", six_zips())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('photographs = "photos/{id}.jpg"', ""),
        ("labels.pm", "labels.quality"),
        ('["no", "yes"]', '["no", "yes", "maybe"]'),
        ('["no", "yes"]', '["PM", "non-PM"]'),
        ("points.fovea", "points.disc"),
        ("masks.atrophy", "masks.drusen"),
    ],
)
def test_a_description_that_does_not_fit_the_dataset_is_refused(old, new):
    said = described("palm", rearranged_palm(), PALM_TOML.replace(old, new), "--partial", status=1)
    assert places(said) == {"bad-description": "my.toml"}


def test_a_lost_row_a_wrong_value_and_a_siblings_photograph_are_refused():
    files = rearranged_palm()
    files["truth.csv"] = rearranged_palm(PALM[1:])["truth.csv"].replace(b"T0002,no", b"T0002,0")
    files = without(files, "/V0001") | {"photos/V0001.jpg": photograph("theirs", (1634, 1634))}
    assert places(described("palm", files, PALM_TOML, "--partial", status=1)) == {
        "no-row": "mine: photos/H0001.jpg",
        "other-dataset": "mine: photos/V0001.jpg",
        "bad-value": "mine: truth.csv, row 8",
    }


def test_a_described_sibling_is_refused_by_name():
    theirs = [replace(case, size=(1634, 1634)) for case in REFUGE[3:]]
    said = described("palm", photographs_in(theirs, "a"), 'photographs = "a/*.jpg"', status=1)
    assert places(said) == {"nothing-found": "mine"}
    assert "REFUGE's data, and not PALM's" in said.err


def test_a_dataset_without_releases_takes_no_description():
    described("chase", {}, PALM_TOML, status=2)


def test_the_word_none_can_be_a_class():
    files = rearranged_palm()
    files["truth.csv"] = files["truth.csv"].replace(b",no,", b",None,")
    described("palm", files, PALM_TOML.replace('"no"', '"None"'), "--partial")
    assert [row["pm_label"] for row in loaded("palm").values()] == [case.label for case in PALM]
