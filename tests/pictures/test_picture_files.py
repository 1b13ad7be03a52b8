"""Building and scoring read photographs and masks in every supported file format."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import eyesets
from cases.clinic import CUP, DISC, SIZE, png
from cases.palm import PALM, figshare
from cases.pictures import photograph, rectangle
from helpers import built, csv, encode, faults, loaded, pixels, write_tree

PHOTO = pixels(photograph("a", SIZE))
ONE = {"images/a.jpg": photograph("a", SIZE)}
CLEAR, BLACK, WHITE = (9, 9, 9, 0), (0, 0, 0, 255), (255, 255, 255, 255)
RED, GREEN, BLUE = (255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255)


def coloured(colours, format, mode="RGBA", boxes=(DISC, CUP)):
    depth = sum(rectangle(SIZE, box, 1) for box in boxes[: len(colours) - 1])
    if mode == "P":
        picture = Image.fromarray(depth)
        picture.putpalette([value for colour in colours for value in colour[:3]])
    else:
        picture = Image.fromarray(np.array(colours, np.uint8)[depth]).convert(mode)
    return encode(picture, format, **({"lossless": True} if format == "WEBP" else {}))


def deep_png(array):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + zlib.crc32(kind + body).to_bytes(4)

    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in array)
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", *SIZE, 16, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def deep_tiff(array):
    tags = {256: SIZE[0], 257: SIZE[1], 258: 16, 262: 2, 273: 98, 277: 3, 279: array.size * 2}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return b"II*\0\x08\0\0\0\x07\0" + entries + bytes(4) + array.astype("<u2").tobytes()


def deep_ppm(array):
    return b"P6 %d %d 65535 " % SIZE + array.astype(">u2").tobytes()


TWO_VALUED = {
    "red on black.tif": coloured([BLACK, RED], "TIFF", "RGB"),
    "blue on white.ppm": coloured([WHITE, BLUE], "PPM", "RGB"),
    "red on green.webp": coloured([GREEN, RED], "WEBP"),
    "nearly black and white.gif": coloured([(4, 2, 4), (252, 254, 252)], "GIF", "P"),
    "one colour in two indices.png": coloured([RED, RED], "PNG", "P"),
    "black on clear.png": coloured([(0, 0, 0, 0), BLACK], "PNG"),
    "white on clear.png": coloured([(255, 255, 255, 0), WHITE], "PNG", "LA"),
    "half-clear red.png": coloured([CLEAR, (255, 0, 0, 99)], "PNG"),
    "red as grey.pgm": encode(rectangle(SIZE, DISC, 76), "PPM"),
}
NESTED = {
    "rgb.png": coloured([BLACK, RED, GREEN], "PNG", "RGB"),
    "middle background.tif": coloured([RED, WHITE, BLACK], "TIFF"),
    "clear.png": coloured([CLEAR, BLUE, RED], "PNG"),
    "palette.gif": coloured([WHITE, BLUE, RED], "GIF", "P"),
    "two colours in three indices.png": coloured([BLACK, RED, RED], "PNG", "P"),
}


@pytest.mark.parametrize("name", [*TWO_VALUED, *NESTED])
def test_a_mask_is_read_by_its_colours_and_scores_against_itself(name):
    boxes = {"disc": DISC, "cup": CUP} if name in NESTED else {"disc": DISC}
    folder = "_".join([*boxes, "masks"])
    row = built("custom", ONE | {f"{folder}/a.{name.split('.')[1]}": (TWO_VALUED | NESTED)[name]})
    scores = eyesets.score("out", f"source/{folder}", split="test")
    for target, box in boxes.items():
        assert np.array_equal(pixels(row["a"][f"{target}_mask"]), rectangle(SIZE, box))
        assert scores.metrics[f"{target}_dice"].value == 1


def test_a_release_and_its_predictions_may_be_coloured_too():
    files = {name: content for name, content in figshare(PALM[4:6]).items() if "Disc" not in name}
    masks = {f"{id}.gif": coloured([WHITE, RED], "GIF", "P") for id in ("V0001", "V0002")}
    rows = built("palm", files | {f"PALM/Validation/Disc Masks/{n}": m for n, m in masks.items()})
    assert np.array_equal(pixels(rows["V0001"]["disc_mask"]), rectangle(SIZE, DISC))
    blank = encode(Image.new("RGBA", SIZE, (255, 255, 255, 0)), "PNG")
    write_tree("disc", {"V0001.png": coloured([BLACK, RED], "PNG"), "V0002.png": blank})
    cases = eyesets.score("out", "disc", split="validation").per_sample
    assert (cases["disc_dice"].tolist(), cases["disc_pred"].tolist()) == ([1, 0], [True, False])


def test_faint_noise_among_interpolated_predictions_is_background():
    two = {"images/b.jpg": photograph("b", SIZE), "a_masks/b.png": png(None)}
    built("custom", ONE | two | {"a_masks/a.png": png(DISC)})
    soft = rectangle(SIZE, DISC, 200) + rectangle(SIZE, (5, 5, 40, 40), 30)
    write_tree("a", {"a.png": encode(soft, "PNG"), "b.png": png(CUP, 3)})
    assert {m.value for m in eyesets.score("out", "a", split="test").metrics.values()} == {1}


def test_photographs_stay_as_they_are_or_become_png_without_loss():
    formats = {"a.png": "PNG", "b.tif": "TIFF", "c.ppm": "PPM", "d.bmp": "BMP", "e.gif": "GIF"}
    files = {f"images/{name}": encode(PHOTO, format) for name, format in formats.items()}
    files["images/f.png"] = deep_png(PHOTO.astype(np.uint16) * 257)
    rows = built("custom", files)
    loaded = eyesets.load("out", split="test")
    for (name, content), row, decoded in zip(files.items(), rows.values(), loaded, strict=True):
        assert (row["image"] == content) == name.endswith("png")
        assert row["image"] == content or row["image"].startswith(b"\x89PNG")
        assert np.array_equal(decoded["image"], Image.open(f"source/{name}").convert("RGB"))
    assert eyesets.verify("out").ok


PAGES = {"save_all": True, "append_images": [Image.new("RGB", SIZE)]}
MASK_16 = np.dstack([rectangle(SIZE, DISC)] * 3)
REFUSED = {
    "images/b.png": (deep_png(PHOTO.astype(np.uint16) * 16), "bit-depth"),
    "images/b.tif": (deep_tiff(PHOTO.astype(np.uint16) * 64), "bit-depth"),
    "images/b.ppm": (deep_ppm(PHOTO.astype(np.uint16) * 16), "bit-depth"),
    "images/c.tif": (encode(PHOTO, "TIFF", **PAGES), "several-pages"),
    "images/c.gif": (encode(PHOTO, "GIF", **PAGES), "several-pages"),
    "a_masks/a.png": (deep_png(MASK_16), "bit-depth"),
    "a_masks/a.tif": (deep_tiff(MASK_16), "bit-depth"),
    "a_masks/a.ppm": (deep_ppm(MASK_16), "bit-depth"),
    "a_masks/a.bmp": (encode(PHOTO, "BMP"), "mask-colours"),
    "disc_cup_masks/a.png": (
        coloured([BLACK, RED, GREEN], "PNG", boxes=(DISC, (0, 0, 0, 0))),
        "mask-levels",
    ),
    "disc_cup_masks/a.tif": (
        encode(rectangle(SIZE, DISC, 128) + rectangle(SIZE, (40, 5, 50, 15)), "TIFF"),
        "mask-nesting",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_would_be_misread_is_refused(name):
    content, code = REFUSED[name]
    assert faults("custom", ONE | {name: content})[code] == f"source: {name}"


@pytest.mark.parametrize("sheet", [{}, {"labels.csv": csv([("file_name", "label"), ("a", 1)])}])
def test_stray_bmp_and_gif_files_do_not_change_a_folders_rows(sheet):
    files = ONE | {"disc_masks/a.png": png(DISC)} | sheet
    other = encode(rectangle(SIZE, CUP), "GIF")
    extra = ["images/a.bmp", "images/a.gif", "logo.gif", "disc_masks/a.gif", "disc_masks/z.gif"]
    expected = built("custom", files)
    write_tree("source", dict.fromkeys([*extra, *(["images/preview.gif"] if sheet else [])], other))
    assert built("custom", {}) == expected
    assert not eyesets.build("custom", "source", dry_run=True).problems
    assert eyesets.score("out", "source/disc_masks", split="test").metrics["disc_dice"].value == 1


def test_a_gif_beside_a_releases_mask_is_passed_over():
    expected = built("palm", figshare())
    gif = {"PALM/Training/Disc Masks/H0001.gif": encode(rectangle(SIZE, CUP, 0, 255), "GIF")}
    assert built("palm", gif) == expected


def test_a_lossless_jpeg_is_read_by_every_command():
    """Unlike other JPEGs, a lossless one cannot be decoded at a smaller size. This one is grey."""
    side = 800
    segments = {
        0xC3: struct.pack(">BHHB3B", 8, side, side, 1, 1, 0x11, 0),
        0xC4: bytes([0, 1, *[0] * 15, 0]),
        0xDA: bytes([1, 1, 0, 1, 0, 0]),
    }
    header = b"".join(struct.pack(">BBH", 255, m, len(s) + 2) + s for m, s in segments.items())
    built("custom", {"images/a.jpg": b"\xff\xd8" + header + bytes(side**2 // 8) + b"\xff\xd9"})
    assert eyesets.verify("out").ok
    assert eyesets.audit("out").groups == []
    assert "data:image/jpeg" in eyesets.report("out").read_text("utf-8")
    (row,) = loaded(eyesets.resize("out", size=32, out="small")).values()
    assert (pixels(row["image"]) == 128).all()
