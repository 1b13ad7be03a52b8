"""A photograph that EXIF rotates or mirrors is stored upright, with its masks and points."""

import io
import json
import tomllib
from pathlib import Path

import datasets
import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

import eyesets
import eyesets.builder as eb
from cases.pictures import photograph, rectangle
from eyesets.synthetic import Eye
from helpers import cli, csv, encode, loaded, pixels, places, write_tree

WIDE, TALL, BOX, POINT = (64, 48), (48, 64), (5, 8, 25, 18), (6, 9)
STORED = pixels(photograph("turned", WIDE))
MASK = rectangle(WIDE, BOX)
SHOWN = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a, -1),
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: np.rot90,
}
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def tagged(tag, format="JPEG", picture=STORED, **options):
    exif = Image.Exif()
    exif[0x0112] = tag
    return encode(picture, format, exif=exif, **options)


def png(mask):
    return encode(np.ascontiguousarray(mask), "PNG")


def build(files, keys="", status=0):
    lines = ['photographs = "images/{id}.*"', keys]
    lines += ['sheet.files = "labels.csv"'] * ("labels.csv" in files)
    if masks := sorted({f"disc/{{id}}{Path(name).suffix}" for name in files if "disc/" in name}):
        lines.append(f"masks.disc.files = {masks}")
    write_tree("in", files | {"dataset.toml": "\n".join(lines).encode()})
    return cli("build", "custom", "in", "--out", "out", status=status)


def foveas(**points):
    rows = [(id, *point) for id, point in points.items()]
    return {"labels.csv": csv([("file_name", "fovea_x", "fovea_y"), *rows])}


def labelme(size, box):
    shape = {"label": "disc", "shape_type": "rectangle", "points": [box[:2], box[2:]]}
    return json.dumps({"shapes": [shape], "imageWidth": size[0], "imageHeight": size[1]}).encode()


@pytest.mark.parametrize("strips", ["true", "false"])
def test_every_orientation_and_format_is_stored_upright_with_the_same_pixels(strips):
    kinds = {
        "a.jpg": ("JPEG", {}),
        "b.jpg": ("JPEG", {"progressive": True}),
        "c.png": ("PNG", {}),
        "d.tif": ("TIFF", {}),
        "e.tif": ("TIFF", {"compression": "tiff_lzw"}),
        "f.webp": ("WEBP", {}),
        "g.avif": ("AVIF", {"speed": 10}),
    }
    files, expected = {}, {}
    for name, (format, options) in kinds.items():
        decoded = pixels(encode(STORED, format, **options))
        for tag in range(2, 9):
            files[f"images/{tag}{name}"] = tagged(tag, format, icc_profile=PROFILE, **options)
            expected[f"{tag}{name[0]}"] = SHOWN[tag](decoded)
    xmp = b'<rdf:Description tiff:Orientation="6"/>'
    files["images/xmp.jpg"] = encode(STORED, "JPEG", xmp=xmp, icc_profile=PROFILE)
    expected["xmp"] = expected["6a"]
    said = build(files, f"strip_metadata = {strips}")
    assert "Turned upright, as the EXIF orientation asks: 50 photographs" in said.out
    rows = loaded("out")
    for id, row in rows.items():
        picture = Image.open(io.BytesIO(row["image"]))
        assert np.array_equal(picture, expected[id]), id
        assert (picture.format, picture.info) == ("PNG", {"icc_profile": PROFILE})
        assert (row["width"], row["height"]) == picture.size
    assert rows["xmp"]["image"] == rows["6a"]["image"]
    assert eyesets.verify("out").ok


def test_a_png_keeps_its_gamma_and_an_upright_jpeg_stays_a_jpeg():
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (50_000).to_bytes(4))
    files = {"images/a.png": tagged(6, "PNG", pnginfo=chunks), "images/b.jpg": tagged(1)}
    build(files, "strip_metadata = false")
    rows = loaded("out")
    assert Image.open(io.BytesIO(rows["a"]["image"])).info == {"gamma": 0.5}
    assert rows["b"]["image"] == files["images/b.jpg"]


@pytest.mark.parametrize("frame", ["stored", "shown"])
def test_masks_and_points_stay_on_their_pixels(frame):
    dot = rectangle(WIDE, (*POINT, POINT[0] + 1, POINT[1] + 1))
    shown = {f"t{tag}": tuple(np.argwhere(turn(dot))[0][::-1]) for tag, turn in SHOWN.items()}
    given = shown if frame == "shown" else dict.fromkeys(shown, POINT)
    files = foveas(**given, hidden=(0, 0), unknown=("", ""))
    for tag, turn in SHOWN.items():
        files[f"images/t{tag}.jpg"] = tagged(tag)
        files[f"disc/t{tag}.png"] = png(turn(MASK) if frame == "shown" else MASK)
    files |= {f"images/{id}.jpg": tagged(3) for id in ("hidden", "unknown")}
    build(files, f'orientation = "{frame}"')
    rows = loaded("out")
    for tag, turn in SHOWN.items():
        assert np.array_equal(pixels(rows[f"t{tag}"]["disc_mask"]), turn(MASK))
    found = {id: (row["fovea_x"], row["fovea_y"]) for id, row in rows.items()}
    assert found == shown | {"hidden": (0, 0), "unknown": (None, None)}


def test_a_size_that_fits_one_frame_tells_it_for_that_file():
    upright = SHOWN[6](MASK)
    masks = {
        "a.png": png(MASK),
        "b.png": png(upright),
        "c.json": labelme(WIDE, (4.6, 7.6, 24.6, 17.6)),
        "d.json": labelme(TALL, (29.6, 4.6, 39.6, 24.6)),
        "e.png": png(rectangle((9, 9), None)),
    }
    files = {f"disc/{name}": mask for name, mask in masks.items()}
    build(files | {f"images/{name[0]}.jpg": tagged(6) for name in masks})
    rows = loaded("out")
    assert [np.array_equal(pixels(rows[id]["disc_mask"]), upright) for id in "abcd"] == [True] * 4
    assert rows["e"]["has_disc_mask"] is False
    guess = {id: {"disc_mask": upright} for id in rows}
    assert eyesets.score("out", guess, split="test").metrics["disc_dice"].value == 1
    with pytest.raises(eyesets.EyesetsError) as stop:
        eyesets.score("out", {id: {"disc_mask": MASK} for id in rows}, split="test")
    assert set(places(stop.value)) == {"mask-size"}
    small = eyesets.resize("out", size=64, crop="none", out="small")
    assert np.array_equal(pixels(loaded(small)["a"]["disc_mask"])[:, 8:56], upright)


@pytest.mark.parametrize(
    ("photograph", "files"),
    [
        (tagged(3), {"disc/a.png": png(MASK)}),
        (tagged(2), {"disc/a.json": labelme(WIDE, BOX)}),
        (tagged(6, picture=STORED[:, :48]), {"disc/a.png": png(MASK[:, :48])}),
        (tagged(6), {"disc/a.txt": b"5 8\n25 8\n25 18\n"}),
        (tagged(6), {"disc/a.txt": b"5 8\n60 8\n25 18\n"}),
        (tagged(6), {"disc/a.png": png(MASK), **foveas(a=POINT)}),
    ],
    ids=["upside down", "mirrored", "square", "x y", "x y in one frame", "a point beside a mask"],
)
def test_without_a_sign_of_the_frame_the_build_asks(photograph, files):
    said = build(files := files | {"images/a.jpg": photograph}, status=1)
    assert places(said) == {"no-orientation": "in: images/a.jpg"}
    assert 'orientation = "stored"' in said.err
    build(files, 'orientation = "stored"')


@pytest.mark.parametrize(
    ("files", "code", "place"),
    [
        ({"disc/a.png": png(MASK)}, "other-orientation", "disc/a.png"),
        ({"disc/a.png": png(MASK[:40])}, "mask-size", "disc/a.png"),
        ({"disc/a.png": tagged(3, "PNG", SHOWN[6](MASK))}, "exif-orientation", "disc/a.png"),
        ({"disc/a.tif": tagged(6, "TIFF", MASK)}, "exif-orientation", "disc/a.tif"),
        ({"images/a.jpg": tagged(6)[:-300] + b"\xff\xd9"}, "cut-off", "images/a.jpg"),
    ],
)
def test_a_file_that_would_end_up_wrong_is_refused(files, code, place):
    mask = {} if place.startswith("disc") else {"disc/a.png": png(SHOWN[6](MASK))}
    files = {"images/a.jpg": tagged(6)} | mask | files
    said = build(files, 'orientation = "shown"', status=1)
    assert places(said) == {code: f"in: {place}"}


def test_a_point_in_fractions_is_still_doubted_after_it_has_moved():
    files = {"images/a.jpg": tagged(3), **foveas(a=(0.5, 0.25))}
    assert "may be fractions" in build(files, 'orientation = "stored"').err


def test_a_builder_states_the_frame_of_its_points():
    class Phones(eb.FundusBuilder):
        NAME, FRAME = "phones", None
        LICENCE = eb.Licence(hub_id="cc0-1.0", name="CC0 1.0")
        COLUMNS = eb.Schema(*eb.point_columns("disc"))

        def cases(self, files):
            (photo,), values = files.find("{id}.jpg"), {"disc": (6.25, 9)}
            yield eb.CaseFiles(
                id="a", split="test", photograph=photo, values=values, orientation=self.FRAME
            )

    source = write_tree("in", {"a.jpg": tagged(8)})
    with pytest.raises(eyesets.EyesetsError, match="`CaseFiles`") as stop:
        eyesets.build(Phones, source, out="out")
    assert places(stop.value) == {"no-orientation": "in: a.jpg"}
    Phones.FRAME = "stored"
    row = eyesets.load(eyesets.build(Phones, source, out="out"), split="test")[0]
    assert (row["disc_x"], row["disc_y"]) == (9, 56.75)
    shown = datasets.Image().decode_example({"path": None, "bytes": tagged(8)})
    assert np.array_equal(row["image"], shown)


@pytest.mark.parametrize(
    ("tag", "files", "is_offered"),
    [
        (3, {"disc_masks/a.png": png(MASK)}, True),
        (6, foveas(a=POINT), True),
        (1, {"disc_masks/a.png": png(MASK)}, False),
        (6, {}, False),
    ],
)
def test_the_draft_offers_the_key_where_it_may_be_needed(tag, files, is_offered):
    text = eyesets.describe(write_tree("in", files | {"images/a.jpg": tagged(tag)})).read_text()
    assert ("CONFIRM: EXIF" in text, "orientation" in tomllib.loads(text)) == (is_offered, False)
    Path("in/dataset.toml").write_text(text.replace("# orientation =", "orientation ="))
    cli("build", "custom", "in", "--out", "out")


def test_the_audit_finds_a_turned_photograph_among_the_source_files():
    eye = pixels(Eye("turned", (320, 240), 110, (200, 120), (140, 120)).photograph([]))
    build({"images/a.jpg": tagged(6, picture=eye)})
    assert eyesets.audit("out", against="in").verdict.in_other_collection == 1
