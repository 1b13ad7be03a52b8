"""A build stores the picture of a DICOM file, and leaves out the patient's details."""

import io

import numpy as np
import pydicom
import pytest
from PIL import Image

from cases.clinic import SIZE, build, column, numbered, values
from cases.hospital import dicom
from cases.pictures import photograph
from helpers import encode, pixels, places, snapshot

JPEG = photograph("a", SIZE)
RGB = pixels(JPEG)
GREY = RGB[..., 0].copy()


def test_an_embedded_jpeg_is_kept_byte_for_byte_whatever_its_length():
    jpegs = [encode(RGB, "JPEG", quality=quality) for quality in range(80, 90)]
    assert {len(jpeg) % 2 for jpeg in jpegs} == {0, 1}
    files = {f"{n}.dcm": dicom(jpeg, "YBR_FULL_422") for n, jpeg in enumerate(jpegs)}
    grey, rgb = encode(GREY, "JPEG"), encode(RGB, "JPEG", keep_rgb=True)
    files |= {"a.DCM": dicom(grey, "MONOCHROME2"), "b": dicom(rgb)}
    assert (build(files).err, values("image")) == ("", [*jpegs, grey, rgb])


def test_any_other_picture_is_stored_as_the_png_of_what_it_shows():
    # This JPEG's planes are red, green and blue, but an ordinary viewer would read them as YCbCr.
    planes = encode(
        Image.frombytes("YCbCr", SIZE, RGB.tobytes()), "JPEG", quality=100, subsampling=0
    )
    packed, buffer = pydicom.dcmread(io.BytesIO(dicom(RGB))), io.BytesIO()
    packed.compress(pydicom.uid.RLELossless)
    packed.save_as(buffer)
    table = {"Descriptor": [256, 0, 16], "Data": (np.arange(256, dtype="<u2")[::-1] << 8).tobytes()}
    palette = {
        f"{c}PaletteColorLookupTable{k}": v
        for c in ("Red", "Green", "Blue")
        for k, v in table.items()
    }
    inverted = encode(GREY, "JPEG")
    expected = {
        "plain": (dicom(RGB), RGB),
        "rle": (buffer.getvalue(), RGB),
        "planes": (dicom(planes[:2] + planes[20:]), RGB),
        "inverted": (dicom(inverted, "MONOCHROME1"), 255 - pixels(inverted)),
        "palette": (dicom(GREY, "PALETTE COLOR", **palette), np.dstack([255 - GREY] * 3)),
    }
    build({f"{name}.dcm": file for name, (file, _) in expected.items()})
    for name, stored in column("image").items():
        assert stored.startswith(b"\x89PNG")
        difference = np.abs(pixels(stored).astype(int) - expected[name][1]).max()
        assert difference <= (3 if name == "planes" else 0), name


Y, X = np.mgrid[: SIZE[1], : SIZE[0]]
ORANGE = np.dstack([170 + X % 60, 70 + Y % 60, 20 + (X + Y) // 8]).astype(np.uint8)
YCC = np.asarray(Image.fromarray(ORANGE).convert("YCbCr"))
JFIF = encode(ORANGE, "JPEG", quality=98, subsampling=1)
BARE = JFIF[:2] + JFIF[20:]
ADOBE = JFIF[:2] + b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\1" + JFIF[20:]


def jpeg_2000(array, kind, **options):
    data = encode(array, "JPEG2000", no_jp2=True, **options)
    return dicom(data, kind, pydicom.uid.JPEG2000Lossless, PlanarConfiguration=1)


def test_the_colours_are_those_of_the_pixel_data_whatever_the_tags_say():
    kinds = ("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_PARTIAL_422")
    jpegs = (JFIF, BARE, ADOBE, encode(ORANGE, "JPEG", quality=98, keep_rgb=True))
    files = [dicom(jpeg, kind, PlanarConfiguration=1) for jpeg in jpegs for kind in kinds]
    files += [dicom(ADOBE, "YBR_FULL_422", pydicom.uid.JPEGExtended12Bit), dicom(YCC, "YBR_FULL")]
    files += [jpeg_2000(ORANGE, kind, mct=1) for kind in ("RGB", "YBR_FULL", "YBR_RCT")]
    files += [jpeg_2000(ORANGE, "RGB"), jpeg_2000(YCC, "YBR_FULL")]
    build({f"{number}.dcm": file for number, file in enumerate(files)})
    errors = {
        id: np.abs(pixels(p) - ORANGE.astype(int)).mean() for id, p in column("image").items()
    }
    assert errors == pytest.approx(dict.fromkeys(map(str, range(len(files))), 0), abs=2)


def test_a_secondary_capture_or_a_private_class_may_be_a_photograph():
    capture = dicom(RGB, SOPClassUID=pydicom.uid.SecondaryCaptureImageStorage, Modality="OT")
    build({"a.dcm": capture, "b.dcm": dicom(RGB, SOPClassUID="1.2.3.4", Modality="OP")})
    assert list(column("image")) == ["a", "b"]


def test_laterality_is_kept_and_other_tags_only_if_the_description_names_them():
    tags = {"PatientName": "SECRET", "PatientID": "H77123"}
    files = {
        "images/a.dcm": dicom(RGB, ImageLaterality="L", **tags),
        "images/b.dcm": dicom(GREY, "MONOCHROME2", Laterality="R"),
    }
    assert (build(numbered(1) | files).err, values("eye")) == ("", [None, "L", "R"])
    assert not any(b"SECRET" in data or b"H77123" in data for data in snapshot("custom").values())
    sheet = "file_name,Eye\n1,OD\na.dcm,OS\nb,OD"
    build({"labels.csv": sheet}, toml='patient = "PatientID"\nkeep = "PatientID"')
    assert (values("patient_id"), values("eye_in_dicom")) == (
        [None, "H77123", None],
        [None, "L", "R"],
    )


def test_a_row_that_gives_the_other_eye_is_faulty_but_a_fellow_eye_is_not():
    files = {f"{n}.dcm": dicom(RGB, ImageLaterality=side) for n, side in enumerate("LRL", 1)}
    sheet = "file_name,Side,Fellow\n1,left,R\n2,right,L\n3,{},R"
    said = build(files | {"labels.csv": sheet.format("Right eye")}, status=1)
    assert places(said) == {"bad-value": "clinic: labels.csv, row 4"}
    assert build({"labels.csv": sheet.format("left")}).err == ""


FAULTS = {
    ("several-pages", "2 frames"): dicom(np.stack([RGB, RGB]), NumberOfFrames=2),
    ("bit-depth", "16-bit"): dicom(GREY.astype("<u2"), "MONOCHROME2"),
    ("cut-off", ""): dicom(RGB)[:-99],
    ("wrong-format", "DICOM"): b"text",
    ("both-sides", ""): dicom(RGB, Laterality="L", ImageLaterality="R"),
    ("not-a-photograph", "'Segmentation Storage'"): dicom(
        RGB, SOPClassUID=pydicom.uid.SegmentationStorage
    ),
    ("not-a-photograph", "Thickness Map"): dicom(
        RGB, SOPClassUID=pydicom.uid.OphthalmicThicknessMapStorage
    ),
    ("not-a-photograph", "'OPM'"): dicom(
        RGB, SOPClassUID=pydicom.uid.SecondaryCaptureImageStorage, Modality="OPM"
    ),
    ("not-a-photograph", "'OT'"): dicom(RGB, SOPClassUID="1.2.3.4", Modality="OT"),
    ("pixel-type", "'YBR_PARTIAL_420'"): dicom(RGB, "YBR_PARTIAL_420"),
    ("pixel-type", "JP2 header"): dicom(
        encode(RGB, "JPEG2000"), "YBR_FULL", pydicom.uid.JPEG2000Lossless
    ),
    ("no-decoder", "pylibjpeg-openjpeg"): dicom(JPEG, syntax=pydicom.uid.HTJ2KLossless),
    ("no-decoder", "python-gdcm"): dicom(JPEG, syntax=pydicom.uid.JPEGLSLossless),
}


@pytest.mark.parametrize(("code", "quoted"), FAULTS)
def test_what_cannot_be_stored_is_refused_by_name(code, quoted):
    said = build({"good.dcm": dicom(RGB), "bad.dcm": FAULTS[code, quoted]}, status=1)
    assert (places(said), quoted in said.err) == ({code: "clinic: bad.dcm"}, True)


def test_a_volume_beside_ordinary_photographs_is_passed_over_by_name():
    said = build(numbered(1) | {"images/oct.dcm": next(iter(FAULTS.values()))})
    assert (list(column("image")), "images/oct.dcm" in said.out) == (["0001"], True)
    said = build({"images/cut.dcm": FAULTS["cut-off", ""]}, status=1)
    assert places(said) == {"cut-off": "clinic: images/cut.dcm"}
