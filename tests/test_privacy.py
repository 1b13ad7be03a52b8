"""`drop` and `strip_metadata` leave no trace."""

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

import eyesets
from cases.clinic import SIZE, build, column, numbered, values
from cases.hospital import dicom
from cases.pictures import photograph
from helpers import encode, pixels, snapshot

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
