"""The draft tells B-scans from pictures of the fundus, and a build's texts name them."""

import io
import tomllib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import eyesets
from eyesets.synthetic import Eye, b_scans
from helpers import PUBLIC, cli, encode, loaded, needs_public, write, write_tree

SIZE = 240, 200


def b_scan(name, mode="L", size=SIZE):
    picture = Image.open(io.BytesIO(next(b_scans(name, (1, *size[::-1])))))
    return encode(picture.convert(mode), "PNG" if name.endswith(".png") else "JPEG")


def fundus(name, mode="RGB"):
    picture = Image.open(io.BytesIO(Eye.typical(name, size=SIZE).fundus()))
    return encode(picture.convert(mode), "JPEG")


def drawn(draw, pattern, numbers=range(4), **options):
    return {pattern.format(n): draw(pattern.format(n), **options) for n in numbers}


def drafted(source):
    Path("draft.toml").unlink(missing_ok=True)
    return tomllib.loads(eyesets.describe(source, out="draft.toml").read_text("utf-8"))


def build(files, toml="", status=0):
    files |= {"dataset.toml": toml.encode()} if toml else {}
    return cli("build", "custom", write_tree("source", files), status=status)


def is_of_b_scans():
    return eyesets.load("custom", split="test").features["image"].mode is None


def codes(said):
    return [problem.code for problem in said.problems]


@pytest.mark.parametrize("toml", ["", 'photographs = "images/{id}.jpg"'])
@pytest.mark.parametrize(
    ("draw", "mode", "is_oct"),
    [(b_scan, "L", True), (b_scan, "RGB", True), (fundus, "L", False), (fundus, "RGB", False)],
)
def test_one_kind_of_picture_builds_at_once(draw, mode, is_oct, toml):
    said = build(drawn(draw, "images/e{}.jpg", mode=mode), toml)
    assert (said.err, is_of_b_scans(), "B-scans" in said.out) == ("", is_oct, is_oct)


@pytest.mark.parametrize(("draw", "modality"), [(b_scan, "fundus"), (fundus, "oct")])
def test_a_written_modality_is_believed(draw, modality):
    build(drawn(draw, "images/e{}.jpg"), f'modality = "{modality}"')
    assert is_of_b_scans() == (modality == "oct")


def test_b_scans_without_a_dark_ground_are_a_doubt():
    def cropped(name):
        rows = np.resize(np.repeat([200, 40, 60, 30], 6), 96)[:, None]
        noise = np.random.default_rng(len(name)).integers(0, 30, (96, 300))
        return encode((rows + noise).astype(np.uint8), "JPEG")

    said = build(drawn(cropped, "images/e{}.jpg"), status=1)
    assert (codes(said), 'modality = "oct"' in said.err) == (["unclear-modality"], True)


@pytest.mark.parametrize("toml", ["", 'photographs = "images/{id}.jpg"'])
@pytest.mark.parametrize(("many", "few"), [(fundus, b_scan), (b_scan, fundus)])
def test_one_file_of_the_other_kind_stops_the_build_until_it_is_ignored(many, few, toml):
    files = drawn(many, "images/e{}.jpg", range(30), mode="RGB")
    said = build(files | drawn(few, "images/e{}.jpg", [17], mode="RGB"), toml, status=1)
    assert codes(said) == ["two-modalities"]
    lines = [line.strip() for line in said.err.splitlines() if " = " in line]
    build({}, "\n".join([toml, *lines]))
    assert loaded("custom").keys() == {f"e{n}" for n in range(30)} - {"e17"}
    assert is_of_b_scans() == (many is b_scan)


def test_a_written_modality_chooses_among_two_folders():
    files = drawn(fundus, "a/e{}.jpg") | drawn(b_scan, "b/s{}.jpg", range(2))
    said = build(files, 'modality = "oct"', status=1)
    assert (codes(said), 'photographs = "b/{id}.jpg"' in said.err) == (["two-modalities"], True)


def test_a_logo_beside_the_b_scans_is_no_photograph():
    build(drawn(b_scan, "images/e{}.jpg") | {"logo.jpg": fundus("logo")})
    assert (len(loaded("custom")), is_of_b_scans()) == (4, True)


@pytest.mark.parametrize(("ground", "layers"), [(240, [0, 30, 60]), (0, [30, 60, 240])])
def test_each_grey_of_a_label_map_gets_a_table_but_for_the_background(ground, layers):
    greys = np.full(SIZE[::-1], ground, np.uint8)
    greys[80:110] = np.repeat(layers, 10)[:, None]
    files = drawn(b_scan, "img/e{}.png") | drawn(lambda _: encode(greys, "PNG"), "maps/e{}.png")
    draft = drafted(write_tree("source", files))
    assert (draft["modality"], draft["photographs"]) == ("oct", "img/{id}.png")
    assert draft["masks"] == {
        f"maps_{n}": {"files": "maps/{id}.png", "values": [n]} for n in layers
    }


def test_tall_b_scans_are_widened_in_the_montage():
    build(drawn(b_scan, "images/e{}.jpg", size=(50, 256)))
    (montage,) = Path("custom").rglob("montage.jpg")
    assert Image.open(montage).width > 4 * 200


def test_the_summary_and_the_cards_of_b_scans_name_no_photograph():
    said = build(drawn(b_scan, "images/e{}.jpg") | {"images/x.jpg": b_scan("images/e0.jpg")})
    assert "1 group of identical B-scans" in said.out
    eyesets.resize("custom", size=32, out="small")
    native, small = (Path(name, "README.md").read_text("utf-8") for name in ("custom", "small"))
    assert ("### Identical B-scans" in native, "keeps one B-scan of" in native) == (True, True)
    assert "B-scans were not cropped. They were stretched to 32x32" in small


@pytest.mark.real
@needs_public
@pytest.mark.parametrize(
    "name", ["kermany", "tvhl/OCT", "oct/hc-ms", "oct/cirrus-layers", "oct/spectralis-disc"]
)
def test_real_b_scans_are_noticed(name):
    draft = drafted(PUBLIC / name)
    greys = [table["values"] for table in draft.get("masks", {}).values()]
    assert greys == [[grey] for grey in range(0, 240, 30) if "cirrus" in name]
    assert draft["modality"] == "oct"
    assert ("does not. One" in Path("draft.toml").read_text("utf-8")) == ("disc" in name)


@pytest.mark.real
@needs_public
@pytest.mark.parametrize("name", ["tvhl/EYE FUNDUS", "chase", "drive", "stare", "predictions"])
def test_real_photographs_and_masks_are_no_b_scans(name):
    assert "modality" not in drafted(PUBLIC / name)


TVHL = """
photographs = "KIND/*/{patient}_{eye}_*.jpg"
patient = "patient"
keep = ["patient"]
drop = ["Size", "Format"]
sheet = { files = "KIND.csv" }
splits = { shares = { train = 0.6, validation = 0.2, test = 0.2 } }
labels.dme = { column = "DME" }
labels.dr = { column = "DR", classes = ["0", "NPDR", "PDR"], ordered = true, unknown = ["-"] }
"""


@pytest.mark.real
@needs_public
@pytest.mark.parametrize(
    ("kind", "modality", "patients", "dme", "dr"),
    [
        ("OCT", "oct", 831, [946, 167], [341, 119, 53, 600]),
        ("EYE FUNDUS", "fundus", 491, [495, 337], [398, 95, 52, 287]),
    ],
)
def test_each_kind_of_tvhl_builds_from_a_description(kind, modality, patients, dme, dr):
    toml = write("tvhl.toml", f'modality = "{modality}"{TVHL.replace("KIND", kind)}'.encode())
    eyesets.build("custom", PUBLIC / "tvhl", description=toml, partial=modality == "fundus")
    rows, files = loaded("custom"), {file.stem: file for file in PUBLIC.glob(f"tvhl/{kind}/*/*")}
    assert rows.keys() == files.keys()
    for id, row in rows.items():
        patient, side, *_ = id.upper().split("_")
        assert (int(row["patient_id"]), row["eye"]) == (int(patient), {"OI": "L", "OD": "R"}[side])
    splits = {(id[:4], row["split"]) for id, row in rows.items()}
    assert (len(splits), len({split for _, split in splits})) == (patients, 3)
    for label, classes, counts in (("dme", [0, 1], dme), ("dr", [0, 1, 2, None], dr)):
        values = [row[f"{label}_label"] for row in rows.values()]
        assert list(map(values.count, classes)) == counts
    assert is_of_b_scans() == (modality == "oct")
