"""Masks that `values` chooses from a picture's colours, or from a label map of 16 bits."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import eyesets
import eyesets.builder as eb
from cases import pictures
from cases.clinic import CUP, DISC, SIZE, areas, build, numbered, png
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
    assert "No mask names the colour of 3 pixels: #dd0022 (3)." in said.out
    assert "In 1 file: clinic: av/0001.png (3)." in said.out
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
    said = build(folder(painted(BLACK)), toml=TOML.replace(f'"{BLUE}"', f'"{BLUE}", "#00ffff"'))
    assert "holds the value #00ffff." in said.err


def test_a_mask_whose_colours_no_file_has_stops_the_build():
    toml = f'{TOML}masks.scar = {{ files = "av/{{id}}.png", values = "#00ffff" }}'
    said = build(folder(painted(BLACK)), toml=toml, status=1)
    assert places(said) == {"no-value": "clinic: av/0001.png"}
    build({"images/0002.jpg": numbered(2)["images/0002.jpg"]} | second([(DISC, "#00ffff")]))
    assert areas("scar_mask") == {"0001": None, "0002": 400}


def second(shapes):
    return {"av/0002.png": encode(painted(BLACK, shapes), "PNG")}


def test_another_shade_of_a_colour_is_not_taken_for_an_absent_structure():
    files = numbered(2) | folder(painted(BLACK))
    vein = ((20, 2, 30, 42), BLUE)
    said = build(files | second([(ARTERY, "#ed1c24"), vein]), toml=TOML, status=1)
    assert places(said) == {"near-value": "clinic: av/0002.png"}
    build(second([(ARTERY, WHITE), vein, VESSELS[3]]))
    assert areas("artery_mask") == {"0001": 110, "0002": None}


def test_only_the_region_may_have_the_colour_of_the_background():
    toml = f'[masks.a]\nfiles = "av/{{id}}.png"\nvalues = "{WHITE}"\n'
    said = build(folder(painted(WHITE, [(CUP, BLACK)])), toml=toml, status=1)
    assert places(said) == {"mask-background": "clinic: av/0001.png"}
    build({}, toml=f"{toml}region = true")
    assert areas("a_mask") == {"0001": SIZE[0] * SIZE[1] - 80}


def test_a_cup_without_a_disc_is_faulty():
    files = numbered(1) | {"disc_masks/0001.png": png(None), "cup_masks/0001.png": png(CUP)}
    assert places(build(files, status=1)) == {"mask-nesting": "clinic: cup_masks/0001.png"}


def test_a_file_that_two_masks_read_is_one_stray():
    said = build(folder(painted(BLACK)) | second(VESSELS), "--partial", toml=TOML)
    assert said.err.count("0002.png") == 1


def test_colours_for_a_label_map_of_16_bits_ask_for_numbers():
    said = build(folder(rectangle(SIZE, DISC).astype("<u2") * 257), toml=TOML, status=1)
    assert places(said) == {"mask-values": "clinic: av/0001.png"}


@pytest.mark.parametrize(
    "picture",
    [painted(BLACK), painted(BLACK, VESSELS[:2]), painted(BLACK).quantize(8)],
    ids=["four colours", "two colours", "with a palette"],
)
def test_a_prediction_with_a_colour_for_each_structure_is_refused(picture):
    build(folder(painted(BLACK)), toml=TOML)
    files = {f"{name}/0001.png": encode(picture, "PNG") for name in ("artery", "vein")}
    said = cli("score", "custom", write_tree("predicted", files), "--split", "test", status=1)
    assert "white-on-black mask for each structure" in said.problems[0].remedy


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


def test_the_draft_sees_the_colours_of_a_smoothed_mask():
    rgb = np.zeros((480, 610, 3), np.uint8)
    rgb[100:110, 9:600, 0] = rgb[200:208, 9:600, 2] = 255
    rgb[110, 9:600, 0] = rgb[208, 9:600, 2] = np.arange(591) % 255
    files = {"img/a.jpg": pictures.photograph("a", (610, 480)), "av/a.png": encode(rgb, "PNG")}
    assert list(drafted(files)) == ["not-a-photograph"]
    assert (areas("av_red_mask"), areas("av_blue_mask")) == ({"a": 5910}, {"a": 4728})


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


def test_a_builder_is_told_the_two_orientations():
    class Turned(Vessels):
        def cases(self, files):
            return (replace(case, orientation="Stored") for case in super().cases(files))

    with pytest.raises(eyesets.UsageError, match='"shown" or "stored"'):
        list(Turned(write_tree("source", folder(painted(BLACK)))).checked_rows("test"))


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
