"""Masks that `values` chooses from a picture's colours, or from a label map of 16 bits."""

import csv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import eyesets
import eyesets.builder as eb
from cases.clinic import CUP, DISC, SIZE, areas, build, numbered
from cases.pictures import rectangle
from helpers import PUBLIC, cli, encode, needs_public, pixels, places, write_tree

RED, GREEN, BLUE, WHITE, BLACK = "#ff0000", "#00ff00", "#0000ff", "#ffffff", "#000000"
ARTERY, VEIN, CROSSING, SPECK = (0, 9, 55, 11), (20, 2, 22, 42), (20, 9, 22, 11), (50, 40, 53, 41)
VESSELS = [(ARTERY, RED), (VEIN, BLUE), (CROSSING, GREEN), (SPECK, "#dd0022")]
TOML = f"""
    masks.artery = {{ files = "av/{{id}}.*", values = ["#FF0000", "{GREEN}"] }}
    masks.vein = {{ files = "av/{{id}}.*", values = ["{BLUE}", "{GREEN}"] }}
"""


def painted(background, shapes=VESSELS):
    picture = Image.new("RGBA", SIZE, background)
    for box, colour in shapes:
        picture.paste(colour, box)
    return picture if len(background) > 7 else picture.convert("RGB")


def folder(picture, format="PNG"):
    return numbered(1) | {f"av/0001.{format.lower()}": encode(picture, format)}


@pytest.mark.parametrize(
    "picture",
    [
        painted(BLACK),
        painted("#440154"),
        painted(f"{RED}00"),
        painted(WHITE).quantize(8),
        painted(BLACK, [((0, 0, 1, 1), "#dd0022"), *VESSELS[:3], ((9, 40, 11, 41), "#dd0022")]),
    ],
    ids=["on black", "on purple", "on transparent red", "with a palette", "speck in a corner"],
)
def test_a_colour_may_be_in_two_masks_and_blended_pixels_are_only_counted(picture):
    said = build(folder(picture), toml=TOML)
    assert (areas("artery_mask"), areas("vein_mask")) == ({"0001": 55 * 2}, {"0001": 2 * 40})
    assert "No mask names the colour of 3 pixels in 1 case: #dd0022 (3)." in said.out
    assert said.err == ""


def test_a_file_is_faulty_if_no_mask_names_most_of_its_drawn_pixels():
    files = folder(painted(BLACK, [*VESSELS, ((30, 20, 50, 40), WHITE)]))
    said = build(files, toml=TOML, status=1)
    assert places(said) == {"mask-colours": "clinic: av/0001.png"}
    assert "#ffffff (400)" in said.problems[0].cause
    build({}, toml=f'{TOML}masks.other = {{ files = "av/{{id}}.png", values = "{WHITE}" }}')
    assert areas("other_mask") == {"0001": 400}


@pytest.mark.parametrize(
    ("format", "values", "code"),
    [
        ("JPEG", f'"{RED}"', "wrong-format"),
        ("PNG", '"red"', "mask-values"),
        ("PNG", f'["{RED}", 1]', "mask-values"),
        ("PNG", "1", "mask-colours"),
    ],
)
def test_colours_that_cannot_be_matched_exactly_are_refused(format, values, code):
    toml = f'masks.a = {{ files = "av/{{id}}.*", values = {values} }}'
    said = build(folder(painted(BLACK), format), toml=toml, status=1)
    assert places(said) == {code: f"clinic: av/0001.{format.lower()}"}


def test_a_colour_that_no_file_has_is_pointed_out():
    said = build(folder(painted(BLACK)), toml=TOML.replace(BLUE, "#0000fe"))
    assert "No file of the vein mask has the colour #0000fe." in said.err


@pytest.mark.parametrize(("format", "dtype"), [("PNG", "<u2"), ("TIFF", ">u2")])
def test_a_label_map_may_have_16_bits(format, dtype):
    # Both values have the same low byte.
    numbers = rectangle(SIZE, DISC, 1).astype(int) + 256 * rectangle(SIZE, CUP, 1).astype(int)
    toml = 'masks.cup = { files = "av/{id}.*", values = 257 }\nmasks.rim.files = "av/{id}.*"\n'
    said = build(folder(numbers.astype(dtype), format), toml=toml, status=1)
    assert list(places(said)) == ["bit-depth"]
    build({}, toml=f"{toml}masks.rim.values = 1")
    assert (areas("cup_mask"), areas("rim_mask")) == ({"0001": 80}, {"0001": 320})


def test_a_mask_of_0_and_1_in_16_bits_needs_no_values():
    mask = encode(rectangle(SIZE, DISC, 1).astype("<u2"), "PNG")
    build(numbered(1) | {"disc_masks/0001.png": mask})
    assert areas("disc_mask") == {"0001": 400}


def drafted(files):
    said = build(files, status=1)
    cli("describe", "clinic")
    assert "CONFIRM" in Path("clinic/dataset.toml").read_text(encoding="utf-8")
    build({})
    return places(said)


def test_the_draft_proposes_a_mask_for_each_colour():
    assert drafted(folder(painted(BLACK, VESSELS[:3]))) == {"unnamed-mask": "clinic: av/0001.png"}
    found = [areas(f"av_{colour}_mask")["0001"] for colour in ("red", "blue", "green")]
    assert found == [106, 76, 4]


def test_the_draft_proposes_the_value_of_a_16_bit_mask():
    assert list(drafted(folder(rectangle(SIZE, DISC).astype("<u2") * 257))) == ["unnamed-mask"]
    assert areas("av_mask") == {"0001": 400}


class Vessels(eb.FundusBuilder):
    NAME = "vessels"
    LICENCE = eb.Licence(hub_id="cc0-1.0", name="CC0 1.0")
    COLUMNS = eb.Schema(*eb.mask_columns(artery_mask="", vein_mask="", agreed_mask=""))

    def cases(self, files):
        for photograph in files.find("images/{id}.*"):
            colours = files.partner(photograph, "{av,arteries-and-veins}/{id}.png")
            votes = files.partner(photograph, "votes/{id}.png")
            masks = {
                eb.MaskFormat(("artery_mask",), values=(RED, GREEN)): colours,
                eb.MaskFormat(("vein_mask",), values=(BLUE, GREEN)): colours,
                eb.MaskFormat(("agreed_mask",), threshold=191): votes,
            }
            yield eb.CaseFiles(id=photograph.stem, split="test", photograph=photograph, masks=masks)


def areas_of(source, *names):
    rows = Vessels(source, partial=True).checked_rows("test")
    return {r["image_id"]: [np.count_nonzero(pixels(r[f"{n}_mask"])) for n in names] for r in rows}


def test_a_builder_chooses_by_colour_and_by_threshold():
    votes = np.maximum(rectangle(SIZE, DISC, 190), rectangle(SIZE, CUP, 191))
    source = write_tree("source", folder(painted(BLACK)) | {"votes/0001.png": encode(votes, "PNG")})
    assert areas_of(source, "artery", "vein", "agreed") == {"0001": [110, 80, 80]}


@pytest.mark.parametrize(
    "options",
    [
        {"values": (1,), "threshold": 1},
        {"values": (1,), "greys": (0, 255)},
        {"values": RED},
        {"threshold": 0},
    ],
)
def test_a_mask_format_has_one_way_to_choose(options):
    with pytest.raises(eyesets.UsageError, match="`threshold`"):
        eb.MaskFormat(("a_mask",), **options)


@pytest.mark.real
@needs_public
@pytest.mark.parametrize("name", ["rite", "les-av"])
def test_genuine_arteries_and_veins_have_their_counted_areas(name):
    with (PUBLIC / f"{name}.csv").open(encoding="utf-8") as file:
        expected = {
            Path(r["file"]).stem: [int(r[f"{c}_px"]) + int(r["green_px"]) for c in ("red", "blue")]
            for r in csv.DictReader(file)
        }
    assert areas_of(PUBLIC / name, "artery", "vein") == expected
