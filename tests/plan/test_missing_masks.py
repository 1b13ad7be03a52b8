"""A build decides whether a missing or blank mask means "absent" or "unknown"."""

from dataclasses import replace

from cases.gamma import training_data
from cases.palm import challenge_2019, figshare, full_palm
from cases.pictures import rectangle
from helpers import built, cli, encode, loaded, places, without, write, write_tree


def test_a_blank_mask_of_any_size_means_absent():
    blank = encode(rectangle((99, 99), None, 0, 255), "BMP")
    row = built("palm", figshare() | {"PALM/Training/Disc Masks/P0001.bmp": blank})["P0001"]
    assert (row["disc_mask"], row["has_disc_mask"]) == (None, False)


def test_a_mask_is_unknown_in_a_split_that_has_no_file_of_it():
    files = without(figshare(full_palm()), "Validation/Lesion Masks/Detachment")
    assert places(cli("build", "palm", write_tree("s", files), status=1)) == {
        "no-masks": "validation"
    }
    assert "Partial" in cli("build", "palm", "s", "--partial").out
    flags = {(row["split"], row["has_detachment_mask"]) for row in loaded("palm").values()}
    assert flags == {
        ("validation", None),
        *((s, f) for s in ("train", "test") for f in (True, False)),
    }


def test_2019_training_copies_without_detachments_need_no_flag():
    train = [replace(c, boxes=without(c.boxes, "detachment")) for c in full_palm()[:400]]
    said = cli("build", "palm", write("training.zip", challenge_2019(train)["training.zip"]))
    assert "train has no file at all for `detachment_mask`" in said.err
    assert {row["has_detachment_mask"] for row in loaded("palm").values()} == {None}


def test_a_lost_mask_that_every_eye_has_is_unknown():
    row = built("gamma", without(training_data(), "0002.png"))["0002"]
    assert row["has_disc_mask"] is row["has_cup_mask"] is row["vcdr"] is None


def test_a_lost_folder_of_lesions_is_unknown_even_if_a_photograph_is_lost_too():
    files = without(figshare(full_palm()[400:800]), "Detachment", "V0400")
    assert {row["has_detachment_mask"] for row in built("palm", files).values()} == {None}
