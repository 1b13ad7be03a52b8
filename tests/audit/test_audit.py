"""`eyesets audit`, and loading without duplicates."""

import io
import json
import re
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest
from PIL import Image, ImageOps

import eyesets
from cases.gamma import gamma_c
from cases.palm import PALM, Palm, figshare
from cases.pictures import photograph
from helpers import (
    CHECKOUT,
    built,
    cli,
    encode,
    loaded,
    places,
    stored,
    without,
    write,
    write_tree,
    zipped,
)


def audit(*arguments):
    return json.loads(cli("audit", *arguments, "--json").out)


def pairs(found):
    return sorted(item["ids"] for item in found["near_duplicates"])


def shrunk(jpeg, box=None):
    return encode(Image.open(io.BytesIO(jpeg)).crop(box).resize((400, 400)), "JPEG", quality=70)


def test_twins_shortcuts_and_overlaps():
    built("palm", figshare())
    found = audit("out")
    assert found["duplicates"] == [
        {
            "ids": ["P0002", "T0001"],
            "splits": ["train", "test"],
            "labels": ["PM", "PM"],
            "dice": {"disc_mask": pytest.approx(2 * 40 / (80 + 40)), "atrophy_mask": 0},
        }
    ]
    assert (found["point_distances"], found["near_duplicates"]) == ([{"fovea": 5.0}], [])
    train = {
        s["trait"]: (s["accuracy"], s["majority"])
        for s in found["shortcuts"]
        if s["split"] == "train"
    }
    assert train == {
        "device": (0.75, 0.5),
        "shooting_center": (0.75, 0.5),
        "id_prefix": (1, 0.5),
        "image_size": (0.5, 0.5),
    }
    assert found["overlaps"][0] == {
        "split": "train",
        "masks": ["disc_mask", "atrophy_mask"],
        "both": 2,
        "overlapping": 2,
        "largest_share": pytest.approx(5 * 8 / (25 * 20)),
    }
    assert found["counts"]["train"]["atrophy masks"] == 3
    assert "P0002 (train) = T0001 (test): same label, foveas 5 px apart" in cli("audit", "out").out


def test_a_size_that_gives_the_grade_away():
    built("gamma", gamma_c())
    shortcut = audit("out")["shortcuts"][0]
    assert (shortcut["trait"], shortcut["labels"]["50x48"]) == ("image_size", {"progressive": 1})


def test_near_copies_inside_a_build(samples):
    drawn = loaded(samples / "palm")
    photographs = {"V0001.jpg": drawn["V0001"]["image"], "V0002.jpg": drawn["V0002"]["image"]}
    photographs |= {"T0001.jpg": shrunk(drawn["V0002"]["image"])}
    built("palm", {f"PALM-Testing400/{name}": jpeg for name, jpeg in photographs.items()})
    assert pairs(audit("out")) == [["V0002", "T0001"]]


def test_the_verdict_counts_leaks_and_mirrored_copies_join_their_group(samples):
    drawn = {id: row["image"] for id, row in loaded(samples / "palm").items()}
    mirrored = encode(ImageOps.mirror(Image.open(io.BytesIO(shrunk(drawn["V0001"])))), "JPEG")
    copies = {
        "H0001": drawn["V0002"],
        "N0001": drawn["V0002"],
        "P0001": drawn["V0001"],
        "P0002": drawn["N0001"],
        "V0001": shrunk(drawn["V0001"]),
        "V0002": drawn["H0001"],
        "T0001": mirrored,
        "T0002": drawn["P0001"],
    }
    files = without(figshare(), "Masks")
    built(
        "palm", {name: copies[name[-9:-4]] if "Images" in name else files[name] for name in files}
    )
    found = audit("out")
    assert next(iter(found.items())) == (
        "verdict",
        {
            "test_cases": 2,
            "test_in_train": 1,
            "validation_in_train": 1,
            "groups": 2,
            "labels_differ": 1,
            "in_other_collection": 0,
        },
    )
    flags = ("leak", "labels_differ", "identical", "mirrored")
    assert [(group["ids"], [f for f in flags if group[f]]) for group in found["groups"]] == [
        (["P0001", "V0001", "T0001"], ["leak", "labels_differ", "mirrored"]),
        (["H0001", "N0001"], ["identical"]),
    ]
    assert [pair["mirrored"] for pair in found["near_duplicates"]] == [False, True, True]
    assert cli("audit", "out").out.startswith("Test cases with a copy in train: 1 of 2.")
    page = (CHECKOUT / "docs/commands.md").read_text(encoding="utf-8")
    assert {*found, *found["verdict"], *flags} <= set(re.findall(r"`(\w+)`", page))
    data = re.search('id="data">(.*)</script>', eyesets.report("out").read_text("utf-8"))[1]
    assert [group["ids"] for group in json.loads(data)["groups"]] == [
        ["P0001", "V0001", "T0001"],
        ["H0001", "N0001"],
    ]
    with mock.patch("eyesets._audit.search._BLOCK", 3):
        in_blocks = audit("out")
    assert (in_blocks["groups"], pairs(in_blocks)) == (found["groups"], pairs(found))


def test_against_pictures_and_against_a_build(samples):
    drawn = loaded(samples / "gamma", "fundus")
    others = {
        "cropped.jpg": shrunk(drawn["0003"]["image"], (530, 36, 2460, 1964)),
        "deep/stretched.jpg": shrunk(drawn["0101"]["image"]),
        "stranger.jpg": shrunk(loaded(samples / "palm")["N0001"]["image"]),
        "black.png": encode(Image.new("L", (50, 50)), "PNG"),
        "broken.png": b"x",
        "manifest.json": b"{}",
    }
    for other in (write_tree("other", others), write("other.zip", zipped(others))):
        result = cli("audit", samples / "gamma", "--against", other, "--json")
        assert pairs(json.loads(result.out)) == [
            ["0003", "cropped.jpg"],
            ["0101", "deep/stretched.jpg"],
        ]
        assert "broken.png" in result.err
    small = eyesets.resize(samples / "gamma", size=256, out="small")
    expected = sorted([[id, id] for id in drawn] + [["0002", "0005"], ["0005", "0002"]])
    assert pairs(audit(samples / "gamma", "--against", small)) == expected
    assert places(cli("audit", small, "--against", write_tree("none", {}), status=1)) == {
        "nothing-found": "none"
    }


def test_deduplicating_keeps_test_then_validation():
    twins = [Palm("V0003", 1, (1, 1), twin_of="P0002"), Palm("V0004", 0, (1, 1), twin_of="H0001")]
    cases = [replace(case, twin_of="N0001") if case.id == "P0001" else case for case in PALM]
    everything = built("palm", figshare(cases + twins))
    kept = stored(eyesets.load("out", deduplicate=True))
    assert set(everything) - set(kept) == {"P0002", "V0003", "H0001", "P0001"}


def test_a_second_photograph_of_an_eye_is_told_from_a_copy(samples):
    first = Image.open(io.BytesIO(loaded(samples / "palm")["V0001"]["image"]))
    second = first.rotate(1.6)  # As when the eye has turned a little between two flashes.
    files = {
        "train/a.jpg": encode(first, "JPEG", quality=95),
        "test/b.jpg": encode(second, "JPEG", quality=95),
    }
    folder = eyesets.build("custom", write_tree("in", files))
    others = {
        "saved again.jpg": encode(first, "JPEG", quality=60),
        "small.jpg": encode(first.resize((128, 128)), "JPEG", quality=40),
    }
    found = audit(folder, "--against", write_tree("others", others))
    matches = {pair["ids"][1]: pair for pair in found["near_duplicates"] if pair["ids"][0] == "a"}
    assert {name: pair["second_photograph"] for name, pair in matches.items()} == {
        "b": True,
        "saved again.jpg": False,
        "small.jpg": False,
    }
    assert matches["small.jpg"]["similarity"] < 0.9
    said = cli("audit", folder).out
    assert "Leak: a (train) ~ b (test): " in said
    assert said.count("probably a second photograph of the same eye") == 2


@pytest.mark.parametrize("format", ["arrow", "parquet"])
def test_copies_with_different_labels_in_one_split_have_an_unknown_label(format):
    cases = {"a1": "train,no", "a2": "train,yes", "b1": "train,", "b2": "train,yes"}
    cases |= {"c1": "train,no", "c2": "test,yes"}
    sheet = "file_name,split,label\n" + "".join(f"{id},{rest}\n" for id, rest in cases.items())
    files = {f"images/{id}.jpg": photograph(id[0], (16, 16)) for id in cases}
    built("custom", files | {"labels.csv": sheet.encode()}, "--format", format)
    data, plain = eyesets.load("out", deduplicate=True), eyesets.load("out")
    assert {id: row["label"] for id, row in stored(data).items()} == {"a1": None, "b1": 1, "c2": 1}
    assert list(data["train"].features.items()) == list(plain["train"].features.items())
    assert data["train"].info.license == plain["train"].info.license
    card = Path("out/README.md").read_text("utf-8")
    assert "twins = set(['a1', 'a2', 'b2', 'c1'])" in card


def test_copies_have_no_same_label_if_one_lacks_a_label_of_the_other():
    files = {f"images/{id}.jpg": photograph("eye", (64, 64)) for id in "ab"}
    files["labels.csv"] = b"file_name,dr,amd\na,1,0\nb,,0"
    text = b'labels.dr = { column = "dr", classes = [0, 1] }\n'
    built("custom", files | {"dataset.toml": text + text.replace(b"dr", b"amd")})
    assert "a (test) = b (test): byte-identical" in cli("audit", "out").out
