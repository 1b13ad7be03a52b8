"""A picture that could be read wrongly makes its case faulty, and the remedy then works."""

import io
from base64 import b64decode

import numpy as np
import pytest
from PIL import Image, ImageFilter

from cases.clinic import CUP, DISC, LESION, SIZE, areas, build, column, numbered, png
from cases.pictures import photograph, rectangle
from helpers import cli, encode, pixels, places, write_tree

MASK = "a_masks/0001.png"
THRESHOLD = "masks.a.threshold = 128"
WHOLE, DISC_AREA = SIZE[0] * SIZE[1], 20 * 20
RED, GREEN, BLUE, YELLOW = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)


def painted(background, *shapes):
    picture = Image.new("RGBA"[: len(background)], SIZE, background)
    for box, colour in shapes:
        picture.paste(colour, box)
    return picture


def foreground(value):
    return {"labels.csv": f"file_name,mask_foreground\n0001,{value}"}


@pytest.mark.parametrize(
    ("mask", "bright"),
    [(png(DISC, 0, 255), WHOLE - 400), (png((0, 0, 9, 9), 0, 255), WHOLE - 81)],
    ids=["in the middle", "in a corner"],
)
def test_a_threshold_refuses_black_on_white_unless_the_row_says_white(mask, bright):
    for sheet in ({}, foreground(0)):
        said = build(numbered(1) | {MASK: mask} | sheet, toml=THRESHOLD, status=1)
        assert places(said) == {"mask-background": f"clinic: {MASK}"}
    build(foreground(255))
    assert areas("a_mask") == {"0001": bright}


@pytest.mark.parametrize(
    "files",
    [{MASK: png(None, outside=255)}, {MASK: png(DISC)} | foreground(0)],
    ids=["all white", "black by its row"],
)
def test_a_threshold_does_not_take_a_white_background_for_the_structure(files):
    said = build(numbered(1) | files, toml=THRESHOLD, status=1)
    assert places(said) == {"mask-background": f"clinic: {MASK}"}


def test_a_thresholded_region_may_have_white_corners_if_its_middle_is_white():
    masks = [png(None, outside=255), png((2, 2, 6, 6), 0, 255), png((5, 4, 55, 44), 0, 255)]
    files = numbered(3) | {f"a_masks/000{n}.png": mask for n, mask in enumerate(masks, 1)}
    said = build(files, toml=f"{THRESHOLD}\nmasks.a.region = true", status=1)
    assert [(p.code, p.place) for p in said.problems] == [
        ("mask-background", "clinic: a_masks/0003.png")
    ]
    build({}, "--skip-invalid")
    assert areas("a_mask") == {"0001": WHOLE, "0002": WHOLE - 16}


@pytest.mark.parametrize(
    ("shapes", "lowest", "area"),
    [
        ([((5, 9, 55, 11), RED), ((20, 2, 22, 42), BLUE), ((20, 9, 22, 11), GREEN)], 29, 176),
        ([(DISC, RED), ((11, 11, 29, 29), GREEN)], 76, DISC_AREA),
    ],
    ids=["crossing", "outline"],
)
def test_a_threshold_drops_no_drawn_colour(shapes, lowest, area):
    files = numbered(1) | {MASK: encode(painted((0, 0, 0), *shapes), "PNG")}
    said = build(files, toml=THRESHOLD, status=1)
    assert places(said) == {"below-threshold": f"clinic: {MASK}"}
    assert f"grey {lowest}," in said.problems[0].cause
    build({}, toml=f"masks.a.threshold = {lowest}")
    assert areas("a_mask") == {"0001": area}


@pytest.mark.parametrize(
    ("picture", "format"),
    [
        (painted((0, 0, 0), (DISC, YELLOW)), "JPEG"),
        (painted((0, 0, 0), (DISC, YELLOW)).filter(ImageFilter.GaussianBlur(0.7)), "PNG"),
        (painted((68, 1, 84), (DISC, YELLOW)), "PNG"),
        (painted((0, 0, 0, 0), (DISC, (255, 255, 255, 255))), "PNG"),
    ],
    ids=["compressed", "smoothed", "on purple", "on nothing"],
)
def test_an_edge_or_a_background_is_no_drawn_colour(picture, format):
    build(numbered(1) | {f"a_masks/0001.{format}": encode(picture, format)}, toml=THRESHOLD)
    assert areas("a_mask")["0001"] == pytest.approx(DISC_AREA, abs=4)


def test_a_threshold_does_not_blank_black_on_a_transparent_background():
    drawn = painted((0, 0, 0, 0), (LESION, (0, 0, 0, 255)))
    said = build(numbered(1) | {MASK: encode(drawn, "PNG")}, toml=THRESHOLD, status=1)
    assert places(said) == {"below-threshold": f"clinic: {MASK}"}
    build({}, toml="")
    assert areas("a_mask") == {"0001": np.count_nonzero(rectangle(SIZE, LESION))}


def disc_and_cup(disc, cup):
    return numbered(1) | {"disc_masks/0001.png": disc, "cup_masks/0001.png": cup}


@pytest.mark.parametrize("disc", [CUP, (8, 15, 25, 23)], ids=["whole", "nearly"])
def test_a_cup_that_contains_its_disc_is_refused(disc):
    said = build(disc_and_cup(png(disc), png(DISC)), status=1)
    assert places(said) == {"mask-nesting": "clinic: cup_masks/0001.png"}
    build(disc_and_cup(png(DISC), png(CUP)))


@pytest.mark.parametrize(
    ("hole", "cup", "area"),
    [((11, 11, 29, 29), (11, 11, 29, 29), DISC_AREA), (None, (9, 11, 29, 29), DISC_AREA + 18)],
    ids=["thin rim", "sticks out"],
)
def test_a_large_cup_is_still_added_to_its_disc(hole, cup, area):
    disc = encode(rectangle(SIZE, DISC) - rectangle(SIZE, hole), "PNG")
    build(disc_and_cup(disc, png(cup)))
    assert areas("disc_mask") == {"0001": area}


PHOTO = pixels(photograph("other", SIZE))
FORMATS = {"jfif": "JPEG", "jpe": "JPEG", "jp2": "JPEG2000", "avif": "AVIF"}
# Pillow cannot write these. OpenCV made them from one colour, with 10 and 16 bits a channel.
DEEP = {
    "avif": b64decode(
        "AAAAIGZ0eXBhdmlmAAAAAGF2aWZtaWYxbWlhZk1BMUIAAADrbWV0YQAAAAAAAAAhaGRscgAAAAAAAAAAcGljdAAA"
        "AAAAAAAAAAAAAAAAAAAOcGl0bQAAAAAAAQAAAB5pbG9jAAAAAEQAAAEAAQAAAAEAAAETAAAALgAAAChpaW5mAAAA"
        "AAABAAAAGmluZmUCAAAAAAEAAGF2MDFDb2xvcgAAAABqaXBycAAAAEtpcGNvAAAAFGlzcGUAAAAAAAAAPQAAADAA"
        "AAAQcGl4aQAAAAADCgoKAAAADGF2MUOBAEwAAAAAE2NvbHJuY2x4AAEADQAGgAAAABdpcG1hAAAAAAAAAAEAAQQB"
        "AoMEAAAANm1kYXQSAAoJGBV8vaoCGg0IMh8RAapAIIIPkAAAz8m2nCgzmwAXJhbX8rlqQZxrFZiA"
    ),
    "jp2": b64decode(
        "AAAADGpQICANCocKAAAAFGZ0eXBqcDIgAAAAAGpwMiAAAAAtanAyaAAAABZpaGRyAAAAMAAAAD0AAw8HAAAAAAAP"
        "Y29scgEAAAAAABAAAADIanAyY/9P/1EALwAAAAAAPQAAADAAAAAAAAAAAAAAAD0AAAAwAAAAAAAAAAAAAw8BAQ8B"
        "AQ8BAf9SAAwAAAABAAUEBAAB/1wAE0CAiIiQiIiQiIiQiIiQiIiQ/2QAJQABQ3JlYXRlZCBieSBPcGVuSlBFRyB2"
        "ZXJzaW9uIDIuNS40/5AACgAAAAAAQQAB/5PP/CggCIJPNIAZGw/P/CggCIJ6OIQtJb/P/CggCIKU2gG3igeAgICA"
        "gICAgICAgICAgID/2Q=="
    ),
}


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_photograph_in_a_less_common_format_keeps_its_pixels(suffix):
    file = encode(PHOTO, FORMATS[suffix])
    build(numbered(1) | {f"images/0002.{suffix}": file})
    stored = column("image")["0002"]
    assert np.array_equal(pixels(stored), pixels(file))
    assert stored.startswith(b"\xff\xd8" if FORMATS[suffix] == "JPEG" else b"\x89PNG")


@pytest.mark.parametrize(
    ("suffix", "file", "code"),
    [
        ("avif", DEEP["avif"], "bit-depth"),
        ("jp2", DEEP["jp2"], "bit-depth"),
        ("avif", encode(PHOTO, "AVIF")[:-200], "cut-off"),
        ("jp2", encode(PHOTO, "JPEG2000")[:-200], "cut-off"),
    ],
    ids=["deep avif", "deep jp2", "short avif", "short jp2"],
)
def test_a_less_common_format_is_refused_if_it_would_change(suffix, file, code):
    said = build(numbered(1) | {f"images/0002.{suffix}": file}, status=1)
    assert places(said) == {code: f"clinic: images/0002.{suffix}"}


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_less_common_format_is_no_lossless_mask(suffix):
    mask = {f"a_masks/0001.{suffix}": encode(rectangle(SIZE, DISC), FORMATS[suffix])}
    said = build(numbered(1) | mask, status=1)
    assert places(said) == {"wrong-format": f"clinic: a_masks/0001.{suffix}"}


def huge_bmp():
    bmp = encode(rectangle(SIZE, DISC), "BMP")
    return bmp[:18] + (50_000).to_bytes(4, "little") * 2 + bmp[26:]


def npy_with_the_shape(text):
    buffer = io.BytesIO()
    np.save(buffer, rectangle(SIZE, DISC))
    return buffer.getvalue().replace(b"(48, 61), }".ljust(40), (text + b", }").ljust(40))


def test_a_mask_with_a_wrong_header_is_a_faulty_case():
    said = build(numbered(2) | {"a_masks/0001.bmp": huge_bmp()}, status=1)
    assert places(said) == {"too-many-pixels": "clinic: a_masks/0001.bmp"}
    build({}, "--skip-invalid")
    assert list(column("image")) == ["0002"]


@pytest.mark.parametrize(
    ("name", "file", "code"),
    [
        ("0001.bmp", huge_bmp(), "too-many-pixels"),
        ("0001.npy", npy_with_the_shape(b"(%d, 61)" % 10**20), "cut-off"),
        ("0001.npy", npy_with_the_shape(b"((48, 61)"), "cut-off"),
    ],
    ids=["huge bmp", "huge npy", "damaged npy"],
)
def test_a_prediction_with_a_wrong_header_is_named(name, file, code):
    build(numbered(1) | {MASK: png(DISC)})
    said = cli("score", "custom", write_tree("a", {name: file}), "--split", "test", status=1)
    assert places(said) == {code: f"a: {name}"}


LARGE = (640, 480)
BLOB = rectangle(LARGE, (203, 101, 300, 190))
LINES = np.tile(rectangle((32, 480), (5, 0, 7, 480)), 20)


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("0002.png", png(DISC)),
        ("0002.jpg", encode(LINES, "JPEG")),
        ("0002.jpg", encode(np.dstack([BLOB] * 3), "JPEG")),
        ("0002.jpg", encode(255 - BLOB, "JPEG", progressive=True)),
    ],
    ids=["png", "grey jpeg", "colour jpeg", "black on white"],
)
def test_a_photograph_that_looks_drawn_is_faulty_until_it_is_named(name, file):
    toml = 'photographs = "images/*"'
    said = build(numbered(1) | {f"images/{name}": file}, toml=toml, status=1)
    assert places(said) == {"looks-like-a-mask": f"clinic: images/{name}"}
    build({}, toml=f'photographs = ["images/0001.jpg", "images/{name}"]')
    assert list(column("image")) == ["0001", "0002"]


def test_a_grey_or_plain_photograph_does_not_look_drawn():
    pictures = [PHOTO[..., 0], BLOB // 2, BLOB * 0, BLOB | 255]
    files = {f"images/{n}.jpg": encode(picture, "JPEG") for n, picture in enumerate(pictures)}
    build(files | {"images/black.png": png(None)})
    assert len(column("image")) == 5
