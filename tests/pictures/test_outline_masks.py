"""Masks from outlines: LabelMe, CVAT for images, COCO, and text files of x y pairs."""

import json
import pickle
import tomllib
from pathlib import Path

import numpy as np
import pytest
from pycocotools import mask as coco_masks

import eyesets
import eyesets.builder as eb
from cases.clinic import DISC, SIZE, areas, build, column, numbered, png, shots, values
from cases.pictures import rectangle
from helpers import cli, loaded, pixels, places, snapshot, write_tree

WIDTH, HEIGHT = SIZE
Y, X = np.mgrid[:HEIGHT, :WIDTH] + 0.5
"""The pixels' centres, as the tools measure them."""
SQUARE = [[10, 10], [30, 10], [30, 30], [10, 30]]
IN_SQUARE = rectangle(SIZE, DISC) > 0
TRIANGLE = [[5, 5], [45.2, 5], [5, 45.2]]
IN_TRIANGLE = (X > 5) & (Y > 5) & (X + Y < 50.2)
NOISE = np.random.default_rng(0).random((HEIGHT, WIDTH)) < np.linspace(0, 1, WIDTH) ** 4
ALONG, ACROSS = (X - 30 + Y - 24) / 2**0.5, (Y - 24 - (X - 30)) / 2**0.5
"""The distances from (30, 24) on axes that are turned clockwise by 45 degrees."""


def labelme(*shapes, picture="..\\images\\0001.jpg", size=SIZE):
    listed = [dict(zip(("label", "points", "shape_type"), s, strict=False)) for s in shapes]
    fields = {"shapes": listed, "imagePath": picture, "imageData": "U21pdGggSm9obg=="}
    return json.dumps(fields | {"imageWidth": size[0], "imageHeight": size[1]})


def cvat(pictures, size=SIZE):
    start = '<image id="0" name="{}" width="{}" height="{}">'
    images = (f"{start.format(name, *size)}{shapes}</image>" for name, shapes in pictures.items())
    return f"<annotations><version>1.1</version><meta/>{''.join(images)}</annotations>"


def box(label, more=""):
    return f'<box label="{label}" xtl="10" ytl="10" xbr="30" ybr="30" {more}/>'


def coco(*segmentations, size=SIZE, **image):
    image |= {"id": 7, "file_name": "0001.jpg", "width": size[0], "height": size[1]}
    annotations = [{"image_id": 7, "category_id": 3, "segmentation": s} for s in segmentations]
    categories = [{"id": 3, "name": "a"}]
    return json.dumps({"images": [image], "annotations": annotations, "categories": categories})


def run_lengths(flat):
    return np.diff(
        np.flatnonzero(np.diff(np.r_[False, flat])), prepend=0, append=len(flat)
    ).tolist()


def compressed(mask):
    runs = coco_masks.encode(np.asfortranarray(mask, np.uint8))
    return runs | {"counts": runs["counts"].decode()}


def one_cvat(shape):
    return "xml", cvat({"0001.jpg": f'<{shape} label="a"/><tag label="sharp"/>'})


SHAPES = {
    "pairs": ("txt", "  4.5e+00  4.5e+00\n44.7 4.5\r\n4.5\t44.7\n", IN_TRIANGLE),
    "border_pixels": ("csv", "x,y\n10,10\n29,10\n29,29\n10,29", IN_SQUARE),
    "two_lists": (
        "txt",
        "10 10\n29 10\n29 29\n10 29\n\n4.5 4.5\n44.7 4.5\n4.5 44.7",
        IN_SQUARE | IN_TRIANGLE,
    ),
    "polygons": ("json", labelme(("a", SQUARE), ("A ", TRIANGLE)), IN_SQUARE | IN_TRIANGLE),
    "rectangle": ("json", labelme(("a", [[30, 10], [10, 30]], "rectangle")), IN_SQUARE),
    "circle": (
        "json",
        labelme(("a", [[3, 20], [9, 28]], "circle")),
        (X - 3) ** 2 + (Y - 20) ** 2 < 100,
    ),
    "cvat_polygon": (*one_cvat('polygon points="5,5;45.2,5;5.00,45.2"'), IN_TRIANGLE),
    "cvat_box": ("xml", cvat({"0001.jpg": box("a")}), IN_SQUARE),
    "turned_box": (
        *one_cvat('box xtl="15" ytl="20" xbr="45" ybr="28" rotation="45.00"'),
        (abs(ALONG) < 15) & (abs(ACROSS) < 4),
    ),
    "turned_ellipse": (
        *one_cvat('ellipse cx="30" cy="24" rx="15.2" ry="4" rotation="45"'),
        (ALONG / 15.2) ** 2 + (ACROSS / 4) ** 2 < 1,
    ),
    "cvat_runs": (
        *one_cvat('mask rle="0, 4, 2" left="7" top="9" width="3" height="2"'),
        (rectangle(SIZE, (7, 9, 10, 10)) | rectangle(SIZE, (7, 10, 8, 11))) > 0,
    ),
    "coco_polygons": (
        "json",
        coco([np.ravel(SQUARE).tolist(), np.ravel(TRIANGLE).tolist()]),
        IN_SQUARE | IN_TRIANGLE,
    ),
    "coco_runs": (
        "json",
        coco({"size": [HEIGHT, WIDTH], "counts": run_lengths(NOISE.T.ravel())}),
        NOISE,
    ),
    "coco_compressed": ("json", coco(compressed(NOISE), compressed(IN_SQUARE)), NOISE | IN_SQUARE),
}


def test_a_pixel_is_in_a_shape_if_its_centre_is():
    files = {f"{name}/0001.{suffix}": text for name, (suffix, text, _) in SHAPES.items()}
    toml = "".join(f'masks.{path.partition("/")[0]}.files = "{path}"\n' for path in files)
    assert build(numbered(1) | files, toml=toml).err == ""
    row = loaded("custom")["0001"]
    wrong = {n: np.sum((pixels(row[f"{n}_mask"]) > 0) != m) for n, (*_, m) in SHAPES.items()}
    assert wrong == dict.fromkeys(SHAPES, 0)
    stored = b"".join(snapshot("custom").values())
    assert b"U21pdGggSm9obg" not in stored


BOMB = '<!DOCTYPE annotations [<!ENTITY a "a">]>' + cvat({"0001.jpg": box("&a;")})
FAULTS = {
    "two points": ("bad-outline", "txt", "1 1\n9 9\n1 1"),
    "three numbers": ("bad-outline", "txt", "0 0.5 0.5"),
    "shares of the size": ("bad-outline", "txt", ".1 .1\n.9 .1\n.5 .9"),
    "not a number": ("bad-outline", "txt", "1 1\n9 nan\n1 9"),
    "outside": ("mask-size", "txt", "1 1\n9 1\n9 55"),
    "labelme two points": ("bad-outline", "json", labelme(("a", SQUARE[:2]))),
    "labelme outside": ("mask-size", "json", labelme(("a", [[9, 9], [90, 9], [9, 40]]))),
    "labelme shares": ("bad-outline", "json", labelme(("a", [[0.1, 0.1], [0.9, 0.1], [0.5, 0.9]]))),
    "labelme size": ("mask-size", "json", labelme(("a", SQUARE), size=SIZE[::-1])),
    "labelme picture": ("other-picture", "json", labelme(("a", SQUARE), picture="0002.jpg")),
    "labelme line": ("unread-shape", "json", labelme(("a", SQUARE, "linestrip"))),
    "cut off": ("cut-off", "json", labelme(("a", SQUARE))[:-9]),
    "other json": ("wrong-format", "json", "[1]"),
    "cvat size": ("mask-size", "xml", cvat({"0001.jpg": box("a")}, (122, 96))),
    "cvat line": ("unread-shape", *one_cvat('polyline points="1,1;9,1;9,9"')),
    "cvat runs": (
        "bad-outline",
        *one_cvat('mask rle="1, 9" left="7" top="9" width="3" height="2"'),
    ),
    "cvat video": ("wrong-format", "xml", "<annotations><track/></annotations>"),
    "entities": ("wrong-format", "xml", BOMB),
    "coco box": ("unread-shape", "json", coco([])),
    "coco size": ("mask-size", "json", coco(compressed(NOISE.T))),
    "coco runs": ("bad-outline", "json", coco({"size": [HEIGHT, WIDTH], "counts": [1, 10**12]})),
}


@pytest.mark.parametrize(("code", "suffix", "text"), FAULTS.values(), ids=FAULTS)
def test_an_outline_that_cannot_be_trusted_makes_its_case_faulty(code, suffix, text):
    toml = f'masks.a.files = "drawn/{{id}}.{suffix}"'
    said = build(numbered(1) | {f"drawn/0001.{suffix}": text}, toml=toml, status=1)
    assert places(said) == {code: f"clinic: drawn/0001.{suffix}"}


def with_labels(*labels):
    files = {
        f"drawn/000{n}.json": labelme((label, SQUARE), picture=f"000{n}.png")
        for n, label in enumerate(labels, 1)
    }
    return numbered(len(labels)) | files


@pytest.mark.parametrize(
    ("keys", "code"),
    [("", "several-labels"), ('values = "od"', "no-label"), ("threshold = 9", "bad-setting")],
)
def test_labels_are_never_merged_or_missed_silently(keys, code):
    toml = f'[masks.a]\nfiles = "drawn/{{id}}.json"\n{keys}'
    said = build(with_labels("disc", "cup"), toml=toml, status=1)
    assert places(said) == {code: "clinic: drawn/0001.json"}


def test_unused_labels_are_listed_and_their_shapes_need_not_be_readable():
    files = with_labels("disc", "scar")
    files["drawn/0001.json"] = labelme(("Disc", SQUARE), ("fovea", [[3, 3]], "point"))
    said = build(files, toml='masks.a = { files = "drawn/{id}.json", values = ["disc", "od"] }')
    assert "No mask names the label of 2 shapes: 'fovea' (1), 'scar' (1)." in said.out
    assert "In 2 files: clinic: drawn/0001.json (1), " in said.out
    assert "has the label 'od'" in said.err


@pytest.mark.parametrize(
    ("value", "label", "is_a_slip"),
    [
        ("disc", "dsic", True),
        ("cup", "cupp", True),
        ("optic disc", "Optic disk", True),
        ("optic disc", "optic_disc", True),
        ("hard exudate", "soft exudate", False),
        ("NVD", "NVE", False),
        ("disc 1", "disc 2", False),
        ("disc A", "disc B", False),
        ("硬性渗出", "软性渗出", False),
    ],
)
def test_a_mistyped_label_is_not_taken_for_an_absent_structure(value, label, is_a_slip):
    toml = f'masks.a = {{ files = "drawn/{{id}}.json", values = "{value}" }}'
    said = build(with_labels(value, label), toml=toml, status=int(is_a_slip))
    if is_a_slip:
        assert places(said) == {"near-value": "clinic: drawn/0002.json"}
    else:
        assert values("has_a_mask") == [True, False]


def test_a_shape_may_overshoot_the_edge_a_little():
    shapes = ("a", [[-4, -4], [65, -4], [9, 52]]), ("a", [[-9, 20], [9, 20]], "circle")
    build(numbered(1) | {"0001.json": labelme(*shapes)}, toml='masks.a.files = "{id}.json"')


def test_an_outline_of_two_points_has_its_own_message():
    files = {"0001.txt": "1 1\n9 nan\n1 9", "0002.txt": "1 1\n9 9"}
    said = build(numbered(2) | files, toml='masks.a.files = "{id}.txt"', status=1)
    assert "needs three" in said.problems[1].cause


TASK = {"0001.jpg": box("disc"), "0002.jpg": box("scar"), "0003.jpg": "", "0009.jpg": ""}
DISC_TABLE = 'masks.disc = { files = "annotations.xml", values = "disc"%s }'


def test_only_a_picture_with_other_shapes_is_known_to_lack_a_structure():
    files = numbered(4) | {"annotations.xml": cvat(TASK)}
    assert build(files, toml=DISC_TABLE % "").err == ""
    assert values("has_disc_mask") == [True, False, None, None]
    build({}, toml=DISC_TABLE % ', missing = "negative"')
    assert values("has_disc_mask") == [True, False, False, False]


def test_a_mask_that_a_coco_file_calls_incomplete_is_unknown():
    files = {"a.json": coco([np.ravel(SQUARE).tolist()], not_exhaustive_category_ids=[3])}
    build(numbered(1) | files, toml='masks.a.files = "a.json"')
    assert values("has_a_mask") == [None]


def test_an_outlined_picture_without_a_photograph_is_a_gap():
    files = numbered(1) | {"annotations.xml": cvat(TASK)}
    said = build(files, toml=DISC_TABLE % "", status=1)
    assert places(said) == {"no-photograph": "clinic"}
    assert "0002.jpg" in said.problems[0].cause
    build({}, "--partial")
    assert b"0002.jpg" not in b"".join(snapshot("custom").values())


def test_a_path_tells_photographs_of_one_name_apart():
    files = shots("train/1.jpg", "test/1.jpg") | {"annotations.xml": cvat({"1.jpg": box("disc")})}
    said = build(files, toml=DISC_TABLE % "", status=1)
    assert places(said) == {"ambiguous-mask": "clinic: annotations.xml"}
    build({"annotations.xml": cvat({"test/1.jpg": box("disc")})})
    assert areas("disc_mask") == {"train_1": None, "test_1": 400}


def test_two_files_that_outline_one_photograph_must_agree():
    files = {"a.xml": cvat({"0001.jpg": box("a")}), "b.xml": cvat({"0001.jpg": box("a")})}
    build(numbered(1) | files, toml='masks.a.files = "*.xml"')
    said = build({"b.xml": cvat({"0001.jpg": box("a", 'rotation="9"')})}, status=1)
    assert places(said) == {"copies-differ": "clinic: a.xml"}


def test_a_misnamed_outline_does_not_count_as_negative():
    files = numbered(2) | {"drawn/0001_a.txt": SHAPES["pairs"][1], "drawn/0002-a.txt": "1 1"}
    toml = 'masks.a = { files = "drawn/{id}_a.txt", missing = "negative" }'
    assert list(places(build(files, toml=toml, status=1))) == ["misnamed-mask"]


def test_a_column_or_a_flag_can_name_outlines():
    files = {"labels.csv": "file_name,disc_file_name\n0001,x/one.txt", "x/one.txt": "1 1\n1 2\n2 1"}
    assert (
        build(numbered(1) | files | {"y/0001_cup.txt": "1 1\n1 2\n2 1"}, "--mask", "a=y").err == ""
    )
    assert (areas("disc_mask"), areas("a_mask")) == ({"0001": 3}, {"0001": 3})


CUP = ("Optic cup", [[15, 15], [25, 23]], "rectangle")
DRAFTS = {
    "beside": (
        {"images/0001.json": labelme(("optic disc", SQUARE), CUP, ("fovea", [[1, 1]], "point"))},
        {"disc": 400, "cup": 80},
    ),
    "two spellings": (
        {"0001.json": labelme(("Optic Disc", SQUARE), ("optic_disc", SQUARE))},
        {"disc": 400},
    ),
    "a patient's detail": (
        {"0001.json": labelme(("scar", SQUARE), ("Smith 8812345", TRIANGLE))},
        {"scar": 400},
    ),
    "lists": (
        {f"Contours/0001_{n}.txt": "1 1\n1 2\n2 1" for n in ("disc_exp1", "disc_exp2")},
        {"disc_exp1": 3, "disc_exp2": 3},
    ),
    "two tasks": (
        {f"task{n}.xml": cvat({f"000{n}.jpg": box("has scar")}) for n in (1, 2)},
        {"scar": 400},
    ),
    "two observers": (
        {"ann.json": coco([np.ravel(SQUARE).tolist()]), "bob.xml": cvat({"0001.jpg": box("a")})},
        {"a_ann": 400, "a_bob": 400},
    ),
}


@pytest.mark.parametrize(("files", "expected"), DRAFTS.values(), ids=DRAFTS)
def test_a_plain_folder_with_outlines_stops_until_its_draft_is_saved(files, expected):
    said = build(numbered(2) | files, status=1)
    assert places(said) == {"unnamed-outlines": f"clinic: {min(files)}"}
    cli("describe", "clinic")
    text = Path("clinic/dataset.toml").read_text(encoding="utf-8")
    assert ("sheet" in text, list(tomllib.loads(text)["masks"])) == (False, list(expected))
    build({})
    assert {name: areas(f"{name}_mask")["0001"] for name in expected} == expected


def test_the_draft_gives_each_split_its_own_file_where_names_repeat():
    tasks = {"in_train.xml": cvat({"1.jpg": box("a")}), "in_test.xml": cvat({"1.jpg": box("b")})}
    build(shots("train/1.jpg", "test/1.jpg") | tasks, status=1)
    cli("describe", "clinic")
    build({})
    assert column("has_a_mask") == {"train_1": True, "test_1": False}


def test_other_files_are_not_taken_for_outlines():
    files = {
        "images/0001.json": '{"camera": "A"}',
        "images/0001.txt": "0 0.5 0.5 0.1 0.1",
        "sizes.txt": "1 1\n2 9\n3 4",
        "old.xml": cvat({"other.jpg": box("a")}),
        "disc_masks/0001.png": png(DISC),
    }
    build(numbered(1) | files)
    assert list(column("disc_mask")) == ["0001"]


class Outlined(eb.FundusBuilder):
    NAME = "outlined"
    LICENCE = eb.Licence(hub_id="cc0-1.0", name="CC0 1.0")
    COLUMNS = eb.Schema(*eb.mask_columns(disc_mask="", spot_mask=""))

    def cases(self, files):
        for photograph in files.find("images/{id}.jpg"):
            disc = eb.MaskFormat(("disc_mask",), values=("disc",))
            masks = {
                disc: files.partner(photograph, "annotations.xml"),
                "spot_mask": files.partner(photograph, "spots/{id}.txt"),
            }
            yield eb.CaseFiles(id=photograph.stem, split="test", photograph=photograph, masks=masks)


def test_a_builder_reads_outlines_from_a_plan_that_was_pickled():
    files = {"annotations.xml": cvat(TASK | {"0009.jpg": box("disc")}).encode()}
    files["spots/0002.txt"] = SHAPES["pairs"][1].encode()
    builder = Outlined(write_tree("source", numbered(4) | files), partial=True)
    reader = pickle.loads(pickle.dumps(builder.intake.reader.reader))
    Path("source/annotations.xml").unlink()
    rows = [reader.read([case])[0].row for case in reader.plan.cases]
    assert [row["has_disc_mask"] for row in rows] == [True, False, None, None]
    assert np.array_equal(pixels(rows[1]["spot_mask"]) > 0, IN_TRIANGLE)


def test_a_builder_stops_at_outlines_without_a_photograph():
    files = {"annotations.xml": cvat(TASK | {"0009.jpg": box("disc")}).encode()}
    with pytest.raises(eyesets.EyesetsError, match="0009") as stop:
        eyesets.build(Outlined, write_tree("source", numbered(4) | files))
    assert places(stop.value) == {"no-photograph": "source: annotations.xml"}


def test_outlines_among_picture_masks_do_not_count_as_negative():
    square = {"label": "x", "shape_type": "rectangle", "points": [[5, 5], [20, 20]]}
    drawn, empty = json.dumps({"shapes": [square]}), json.dumps({"shapes": []})
    files = {"m/0001.png": png(DISC), "m/0001.json": drawn, "m/0002.json": empty}
    toml = 'photographs = "images/{id}.jpg"\n[masks.x]\nfiles = "m/{id}.*"\nmissing = "negative"'
    build(numbered(2) | files, toml=toml)
    assert areas("x_mask") == {"0001": 400, "0002": None}
    assert places(build({"m/0002.json": drawn}, status=1)) == {"misnamed-mask": "clinic"}
