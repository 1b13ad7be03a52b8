"""`drop` and `strip_metadata` remove patient details, and a warning says when they are needed."""

import base64
import re

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

import eyesets
from cases.clinic import DISC, SIZE, build, column, numbered, png, values
from cases.hospital import dicom
from cases.pictures import photograph
from helpers import cli, encode, pixels, snapshot

RGB = pixels(photograph("a", SIZE))


def traces():
    eyesets.report("custom", out="custom/report.html")
    return [name for name, data in snapshot("custom").items() if b"SECRET" in data.upper()]


def segment(kind, body):
    return bytes([255, kind]) + (len(body) + 2).to_bytes(2, "big") + body


def test_stripping_removes_every_kind_of_text_and_changes_no_pixel():
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x010E] = "SECRET"
    text.add_text("Patient", "SECRET")
    text.add(b"prVt", b"SECRET", after_idat=True)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    plain, scans = encode(RGB, "JPEG"), encode(RGB, "JPEG", progressive=True)
    second = scans.rindex(b"\xff\xda")
    # With its planes called 1, 2 and 3, only Adobe's segment says that they are not YCbCr.
    unnamed = encode(RGB, "JPEG", keep_rgb=True).replace(b"R\0G\0B\0", b"\1\0\2\0\3\0")
    unnamed = unnamed.replace(b"R\x11\0G\x11\0B", b"\1\x11\0\2\x11\0\3")
    files = {
        "a.jpg": encode(
            RGB, "JPEG", exif=exif, xmp=b"SECRET", comment="SECRET", icc_profile=profile
        ),
        "b.jpg": plain[:2] + segment(0xED, b"Photoshop 3.0\0SECRET") + plain[2:] + b"SECRET",
        "c.jpg": scans[:second] + segment(0xFE, b"SECRET \xff\xd9") + scans[second:],
        "d.jpg": encode(RGB, "JPEG", keep_rgb=True, restart_marker_blocks=1, comment="SECRET"),
        "d2.jpg": unnamed,
        "e.png": encode(RGB, "PNG", pnginfo=text, exif=exif) + b"SECRET",
        "f.tif": encode(RGB, "TIFF", description="SECRET"),
        "g.webp": encode(RGB, "WEBP", lossless=True, exif=exif),
    }
    said = build(
        files | {"h.dcm": dicom(files["a.jpg"], "YBR_FULL_422")}, toml="strip_metadata = true"
    )
    assert (traces(), said.err) == ([], "")
    for stored, original in zip(values("image"), [*files.values(), files["a.jpg"]], strict=True):
        assert np.array_equal(pixels(stored), pixels(original))
    assert (column("image")["b"], profile in column("image")["a"]) == (plain, True)


def test_stripping_replaces_the_build_that_had_the_text():
    build({"a.jpg": encode(RGB, "JPEG", comment="SECRET")})
    assert traces()
    assert "1 case changed" in build({}, toml="strip_metadata = true").err


@pytest.mark.parametrize("extra", ["", 'patient = "MRN"', 'exclude.MRN = ["SECRET-3", "SECRET-9"]'])
def test_a_dropped_column_leaves_no_trace_even_where_it_is_used(extra):
    rows = "1,SECRET-1,SECRET,SECRET,train", "2,SECRET-1,x,y,test", "3,SECRET-3,x,y,test"
    files = numbered(3) | {"labels.csv": "\n".join(["file_name,MRN,Name,NAME ,split", *rows])}
    said = build(files, toml=f'drop = ["mrn", "name"]\n{extra}')
    assert (traces(), "SECRET" in said.err + said.out) == ([], False)
    if extra.startswith("patient"):
        assert values("patient_id") == ["patient of 0001", "patient of 0001", "patient of 0003"]
    assert len(values("split")) == (2 if "exclude" in extra else 3)


@pytest.fixture
def telling():
    """Build ./custom from photographs and a sheet that identify the patients."""
    exif = Image.Exif()
    exif[0x010E] = "SECRET"
    files = numbered(6) | {"images/0004.jpg": encode(RGB, "JPEG", exif=exif, comment="SECRET")}
    files |= {f"disc_masks/000{n}.png": png(DISC) for n in range(1, 7)}
    header = "file_name,Who,Phone,Seen for,site,age,sex,Bed"
    rows = [
        f"{n},Secret {n // 2}x,555{n},,North Wing,6{n}.5,{'FM'[n % 2]},A{n}" for n in range(1, 7)
    ]
    rows[2] = rows[2].replace(",,", ",Secret's cataract,")
    build(files | {"labels.csv": "\n".join([header, *rows])}, toml='drop = ["Bed"]')


def holds_the_secret(path):
    data = b"".join(snapshot(path).values())
    inline = re.findall(rb"base64,([\w+/=]+)", data)
    return b"Secret" in data, b"SECRET" in data + b"".join(map(base64.b64decode, inline))


@pytest.mark.parametrize(
    ("arguments", "leaves"),
    [
        (("report", "custom", "--out", "out/r.html"), (True, False)),
        (("export", "custom", "--to", "table", "--out", "out/t.csv"), (True, False)),
        (("export", "custom", "--to", "imagefolder", "--out", "out"), (True, True)),
        (("export", "custom", "--to", "coco", "--out", "out"), (False, True)),
        (("export", "custom", "--to", "nnunet", "--out", "out"), (False, False)),
    ],
    ids=["report", "table", "imagefolder", "coco", "nnunet"],
)
def test_a_warning_names_exactly_the_patient_details_that_the_output_holds(
    telling, arguments, leaves
):
    said = cli(*arguments).err
    warned = 'drop = ["Bed", "Who", "Phone", "Seen for"]' in said, "strip_metadata = true" in said
    assert warned == holds_the_secret("out") == leaves
    assert "secret" not in said.lower()


def test_publishing_warns_until_its_remedy_is_followed(telling, hub):
    said = cli("publish", "custom", "you/clinic", "--dry-run").err
    assert "a comment and EXIF in 0004. It goes into you/clinic" in said
    build({}, toml="\n".join(line for line in said.splitlines() if line.startswith("  ")))
    assert cli("publish", "custom", "you/clinic").err == ""
    assert holds_the_secret("custom") == (False, False)


@pytest.mark.parametrize(
    ("header", "cell", "is_told"),
    [("Patient", "P0001", False), ("Patient", "Doe^Jane", True), ("MRN", "7700123", True)],
)
def test_a_name_or_record_number_gives_a_warning_until_dropped(header, cell, is_told):
    files = numbered(2) | {"labels.csv": f"file_name,{header}\n1,{cell}\n2,{cell}"}
    build(files, toml=f'patient = "{header}"')
    assert (f'drop = ["{header}"]' in cli("report", "custom").err) == is_told
    build({}, toml=f'patient = "{header}"\ndrop = ["{header}"]')
    assert cli("report", "custom").err == ""


def test_names_and_long_numbers_are_noticed_under_any_header():
    rows = [
        f"{n + 1},张{'伟芳娜敏'[n // 2]},770012{n // 2},{'NS'[n % 2]} clinic,{n}" for n in range(8)
    ]
    build(numbered(8) | {"labels.csv": "\n".join(["file_name,姓名,Hospital No,site,visit", *rows])})
    assert 'drop = ["姓名", "Hospital No"]' in cli("report", "custom").err


def test_a_folder_that_names_the_patient_is_one_line_to_drop():
    files = {f"Patient {name}/{name}1.jpg": photograph(name, SIZE) for name in "abc"}
    build(files, toml='photographs = "{patient}/{id}.jpg"\npatient = "patient"')
    assert 'drop = ["patient"]' in cli("export", "custom", "--to", "table", "--out", "t.csv").err
