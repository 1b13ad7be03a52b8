"""PALM builds to the same rows from each of its releases, and faulty files are refused."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import DatasetCard
from PIL import Image, ImageOps

import eyesets
from cases.palm import PALM, Palm, baidu_2021, challenge_2019, figshare, full_palm, palm_card
from cases.pictures import photograph, rectangle
from helpers import (
    built,
    cli,
    csv,
    encode,
    faults,
    loaded,
    pixels,
    snapshot,
    under,
    without,
    write,
    write_tree,
    zipped,
)

TRAIN = "PALM/Training"
MASKS = ("disc", "atrophy", "detachment")


def test_rows_hold_the_known_values():
    rows = built("palm", figshare())
    assert list(rows) == [case.id for case in PALM]
    for case in PALM:
        row = rows[case.id]
        assert (row["image"], row["split"], row["pm_label"]) == (case.jpeg, case.split, case.label)
        assert (row["fovea_x"], row["fovea_y"]) == case.fovea
        assert row["fovea_visible"] == (case.id != "P0001")
        assert row["device"] == ["zeiss", "canon"][case.device - 1]
        assert row["shooting_center"] == ["optic_disc", "fovea", "midpoint"][case.centre - 1]
        assert (row["width"], row["height"], row["id_prefix"]) == (61, 48, case.id[0])
        for name in MASKS:
            assert row[f"has_{name}_mask"] is (name in case.boxes)
            if name in case.boxes:
                assert np.array_equal(
                    pixels(row[f"{name}_mask"]), rectangle(case.size, case.boxes[name])
                )
            else:
                assert row[f"{name}_mask"] is row[f"{name}_fraction"] is None
    assert rows["P0001"]["atrophy_fraction"] == pytest.approx(59 * 46 / (61 * 48))


@pytest.mark.parametrize(
    ("pack", "release", "splits", "unlabelled"),
    [
        (challenge_2019, "2019", {"train", "validation"}, None),
        (baidu_2021, "2021", {"train", "validation", "test"}, "test"),
        (palm_card, "ctmedtech", {"train", "validation", "test"}, None),
    ],
)
def test_every_release_gives_the_same_values(pack, release, splits, unlabelled):
    sizes = {1: (2124, 2056), 2: (1444, 1444)}
    cases = [replace(case, size=sizes[case.device]) for case in PALM]
    reference = built("palm", figshare(cases))
    write_tree("older", pack(cases))
    sources = ["older"] if pack is palm_card else sorted(Path("older").iterdir())
    cli("build", "palm", *sources, "--partial")
    rows = loaded("palm")
    assert set(rows) == {case.id for case in cases if case.split in splits}
    always = {"image_id", "image", "device", "width", "height", "id_prefix", "split"}
    for id, row in rows.items():
        known = always if row["split"] == unlabelled else set(row) - {"shooting_center"}
        assert row == {
            name: value if name in known else None for name, value in reference[id].items()
        }
    card = DatasetCard.load("palm/README.md")
    assert card.data.license == "other"
    assert "authors' permission" in card.text
    (found,) = json.loads(Path("palm/manifest.json").read_text("utf-8"))["source"]["releases"]
    assert release in found
    cli("verify", "palm")


def test_published_counts_need_no_flag_and_a_lost_mask_is_refused():
    source = write_tree("source", figshare(full_palm()))
    assert "Partial" not in cli("build", "palm", source).out
    assert "1,200 rows" in cli("verify", "palm").out
    good = snapshot("palm")

    write(source / TRAIN / "Disc Masks/P0009.bmp", b"broken")
    assert "Left out P0009" in cli("build", "palm", source, "--skip-invalid", "--out", "skip").out
    (source / TRAIN / "Lesion Masks/Atrophy/P0007.bmp").unlink()
    message = cli("build", "palm", source, "--skip-invalid", status=1).err
    assert ["train", "atrophy", "masks", "310", "311"] in [
        line.split() for line in message.splitlines()
    ]
    assert "--partial" in message
    assert snapshot("palm") == good


def test_a_split_may_be_missing_from_an_older_release_but_not_from_figshare():
    train = [case for case in full_palm() if case.split == "train"]
    cli("build", "palm", write("training.zip", challenge_2019(train)["training.zip"]))
    assert sum(row["pm_label"] for row in loaded("palm").values()) == 213
    assert (
        "validation  photographs"
        in cli("build", "palm", write_tree("s", figshare(train)), status=1).err
    )


def test_sheet_rows_without_a_photograph_need_partial():
    files = without(figshare(), "N0001")
    found = cli("build", "palm", write_tree("s", files), status=1).problems
    lone = [problem for problem in found if problem.code == "no-photograph"]
    assert [("N0001" in p.cause, p.place.startswith(f"s: {TRAIN}/")) for p in lone] == [
        (True, True)
    ] * 3
    assert "N0001" not in built("palm", files)


def tagged(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encode(Image.new("RGB", (61, 48)), "JPEG", exif=exif)


def grey_mask(*args, size=(61, 48), format="BMP"):
    return encode(rectangle(size, *args), format)


XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description tiff:Orientation="3"/></x:xmpmeta>'
FAULTS = {
    "no sheet row": ("Images/N0009.jpg", photograph("new", (61, 48)), "no-row"),
    "no photograph": ("Disc Masks/N0008.bmp", PALM[0].mask("disc"), "no-photograph"),
    "stray value": ("Disc Masks/H0001.bmp", grey_mask((5, 5, 9, 9), 128, 255), "mask-values"),
    "class numbers": ("Disc Masks/H0001.bmp", grey_mask((5, 5, 9, 9), 1, 0), "mask-values"),
    "mask size": (
        "Disc Masks/N0001.bmp",
        grey_mask((5, 5, 9, 9), 0, 255, size=(48, 61)),
        "mask-size",
    ),
    "mixed corners": ("Disc Masks/N0001.bmp", grey_mask((0, 0, 9, 9), 0, 255), "mask-background"),
    "cut-off mask": ("Disc Masks/N0001.bmp", PALM[0].mask("disc")[:-9], "cut-off"),
    "lossy mask": ("Disc Masks/P0001.jpg", grey_mask(None, format="JPEG"), "wrong-format"),
    "coloured mask": (
        "Disc Masks/P0001.png",
        encode(Image.new("RGB", (61, 48), "red"), "PNG"),
        "mask-colours",
    ),
    "two masks": ("Disc Masks/N0001.png", PALM[0].mask("atrophy", "PNG"), "copies-differ"),
    "turned": ("Images/P0001.jpg", tagged(6), "exif-orientation"),
    "upside down": ("Images/P0001.jpg", tagged(3), "exif-orientation"),
    "turned by XMP": (
        "Images/P0001.jpg",
        encode(Image.new("RGB", (61, 48)), "JPEG", xmp=XMP),
        "exif-orientation",
    ),
    "cut-off JPEG": ("Images/P0002.jpg", PALM[3].jpeg[:-50], "cut-off"),
    "grey": ("Images/P0002.jpg", grey_mask(None, format="JPEG"), "not-rgb"),
    "PNG as JPEG": ("Images/P0002.jpg", grey_mask(None, format="PNG"), "wrong-format"),
    "empty": ("Images/P0002.jpg", b"", "empty-file"),
    "two photographs": ("Images/P0002.jpeg", photograph("other", (61, 48)), "copies-differ"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_and_can_be_skipped(fault):
    path, content, code = FAULTS[fault]
    files, id = figshare() | {f"{TRAIN}/{path}": content}, Path(path).stem
    ((found, place),) = faults("palm", files).items()
    assert (found, place.rpartition(".")[0]) == (code, f"source: {TRAIN}/{path.rpartition('.')[0]}")
    assert f"Left out {id}" in cli("build", "palm", "source", "--partial", "--skip-invalid").out
    assert set(loaded("palm")) == {case.id for case in PALM} - {id}
    assert [
        item["id"] for item in json.loads(Path("palm/manifest.json").read_text("utf-8"))["skipped"]
    ] == [id]
    assert f"- {id}: " in Path("palm/README.md").read_text("utf-8")


def test_all_problems_come_at_once():
    chosen = [
        FAULTS[n]
        for n in ("no sheet row", "no photograph", "stray value", "turned", "cut-off JPEG")
    ]
    files = figshare([replace(case, label=1) if case.id == "N0001" else case for case in PALM])
    found = faults("palm", files | {f"{TRAIN}/{path}": content for path, content, _ in chosen})
    expected = {code: f"source: {TRAIN}/{path}" for path, _, code in chosen}
    assert found == expected | {"refused": f"source: {TRAIN}/Images/N0001.jpg"}


def test_a_missing_sheet_is_one_problem():
    source = write_tree("s", without(figshare(), "Validation/Fovea"))
    (problem,) = cli("build", "palm", source, "--partial", status=1).problems
    assert (problem.code, problem.place) == ("no-sheet", "s")
    assert "`fovea` for the validation" in problem.cause


def test_an_upright_exif_tag_is_fine():
    assert built("palm", figshare() | {f"{TRAIN}/Images/P0001.jpg": tagged(1)})["P0001"][
        "image"
    ] == tagged(1)


def test_an_implausible_fovea_or_device_gives_only_a_warning():
    case = Palm("V0001", 0, (3000, 20), device=1, size=(1444, 1444))
    warnings = cli("build", "palm", write_tree("source", figshare([case])), "--partial").err
    assert "fovea lies outside" in warnings
    assert "device does not fit" in warnings
    assert loaded("palm")["V0001"]["device"] == "zeiss"


def resaved(files, save, suffix=".bmp"):
    return {
        (name.replace(".bmp", suffix)): save(Image.fromarray(pixels(content)))
        if ".bmp" in name
        else content
        for name, content in files.items()
    }


def test_an_inverted_copy_builds_right_with_a_notice():
    inverted = resaved(figshare(), lambda mask: encode(ImageOps.invert(mask), "BMP"))
    assert "inverted already" in cli("build", "palm", write_tree("s", inverted), "--partial").err
    assert loaded("palm") == built("palm", figshare())


def test_mixed_polarities_are_refused_by_name():
    files = figshare() | {f"{TRAIN}/Disc Masks/N0001.bmp": grey_mask((5, 5, 9, 9))}
    odd = f"source: {TRAIN}/Disc Masks/N0001.bmp"
    assert faults("palm", files, "--skip-invalid") == {"mixed-polarity": odd}


def with_palette(mask, black_first):
    picture = Image.fromarray(((np.asarray(mask) > 0) == black_first).astype(np.uint8))
    picture.putpalette([0, 0, 0, 255, 255, 255][:: 1 if black_first else -1])
    return picture


SAVINGS = {
    "1-bit": lambda mask: mask.convert("1"),
    "grey": lambda mask: mask,
    "RGB": lambda mask: mask.convert("RGB"),
    "RGBA": lambda mask: mask.convert("RGBA"),
    "palette": lambda mask: with_palette(mask, black_first=True),
    "reversed palette": lambda mask: with_palette(mask, black_first=False),
}


@pytest.mark.parametrize("format", ["BMP", "PNG", "TIFF"])
@pytest.mark.parametrize("saving", SAVINGS)
def test_a_mask_is_read_in_every_colour_mode_and_format(saving, format):
    files = resaved(figshare(PALM[:1]), lambda m: encode(SAVINGS[saving](m), format), f".{format}")
    mask = built("palm", files)["H0001"]["atrophy_mask"]
    assert np.array_equal(pixels(mask), rectangle((61, 48), (15, 10, 40, 30)))


def test_a_submission_in_the_source_is_not_taken_for_the_truth():
    guesses = csv([("FileName", "Fovea_X", "Fovea_Y"), ("T0001.jpg", 1, 2), ("T0002.jpg", 3, 4)])
    files = baidu_2021() | {
        "Fovea_Localization_Results (1).csv": guesses,
        "submission.csv": guesses,
        "output/Atrophy/T0002.png": PALM[0].mask("disc", "PNG"),
        "Lesion_Segmentation/Atrophy/T0001.png": PALM[0].mask("disc", "PNG"),
    }
    row = built("palm", files)["T0001"]
    assert row["fovea_x"] is row["has_atrophy_mask"] is None


def test_other_spellings_of_the_card_layout():
    spellings = {"/detachment/": "/retinal_detachment/", "_atrophy": "_patchy_atrophy_mask"}
    files = palm_card()
    for old, new in spellings.items():
        files = {name.replace(old, new): content for name, content in files.items()}
    files["labels.csv"] = files["labels.csv"].replace(b"label", b"pathologic_myopia")
    assert loaded(eyesets.build("palm", write_tree("s", files), partial=True)) == built(
        "palm", palm_card()
    )


def test_a_sibling_dataset_beside_palm_is_not_taken_for_its_test_split():
    siblings = {
        "REFUGE-Test400.zip": zipped({"Test400/T0001.jpg": PALM[0].jpeg}),
        "ADAM/Test-400-images/T0002.jpg": PALM[0].jpeg,
    }
    rows = built("palm", under("refugee study", challenge_2019()) | siblings)
    assert {row["split"] for row in rows.values()} == {"train", "validation"}


@pytest.mark.parametrize("name", ["palm", "gamma"])
def test_the_sample_has_two_cameras_twins_and_a_hidden_fovea(name, built_sample):
    rows = loaded(built_sample(name)).values()
    assert len({(row["width"], row["height"]) for row in rows}) == 2
    assert len({row["image"] for row in rows}) == len(rows) - 1
    assert [row["fovea_visible"] for row in rows].count(False) == 1
