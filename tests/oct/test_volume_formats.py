"""Volumes in each format, alone and paired: their pixels, their order, their depth and scale."""

import io
import sys

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid

import eyesets
from cases import volumes as v
from cases.volumes import alone, paired
from helpers import (
    PUBLIC,
    built,
    cli,
    encode,
    faults,
    loaded,
    needs_public,
    pixels,
    refused,
    write,
    write_tree,
    zipped,
)

A, B = v.speckle("a"), v.speckle("b")
FORMATS = list(v.in_each_format("a", A))
SCALE = "mm_per_pixel_x", "mm_per_pixel_y", "mm_per_slice"


def check_both_ways(format, volumes):
    written = [v.in_each_format(name, volume)[format] for name, volume in volumes.items()]
    pattern, files = written[0][0], written[0][1] | written[1][1]
    scale = (None,) * 3 if format in ("slices", "tiff") else (v.MM_X, v.MM_Y, v.MM_SLICE)

    rows = list(built("custom", alone(pattern, files)).values())
    places = [(name, n) for name, volume in volumes.items() for n in range(len(volume))]
    assert [(row["volume_id"], row["slice"]) for row in rows] == places
    assert np.array_equal([pixels(row["image"]) for row in rows], np.vstack([*volumes.values()]))
    assert {tuple(map(row.get, SCALE)) for row in rows} == {scale}
    assert eyesets.verify("out").problems == []

    rows = built("custom", paired(pattern, files, ids=volumes))
    for name, volume in volumes.items():
        assert np.array_equal(eyesets.volume(eyesets.load("out", split="test"), name), volume)
        assert tuple(map(rows[name].get, SCALE)) == scale
    assert set(loaded("out", "fundus")[name]) == {
        "image_id",
        "image",
        "width",
        "height",
        "split",
    } | ({"eye"} & set(rows[name]))
    assert eyesets.verify("out").problems == []


@pytest.mark.parametrize("format", FORMATS)
def test_volumes_come_back_in_order_alone_and_paired(format):
    check_both_ways(format, {"a": A, "b": B})


@pytest.mark.real
@needs_public
@pytest.mark.parametrize("format", FORMATS)
def test_the_real_volumes_come_back_in_order_alone_and_paired(format):
    folders = sorted((PUBLIC / "oct/hc-ms").iterdir())
    volumes = {f.name[:4]: np.stack([*map(Image.open, sorted(f.iterdir()))]) for f in folders}
    assert [volume.shape for volume in volumes.values()] == [(49, 496, 1024)] * 2
    check_both_ways(format, volumes)


@pytest.mark.real
@needs_public
def test_a_real_radial_scan_keeps_the_order_of_its_numbers():
    folder = PUBLIC / "oct/spectralis-disc"
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    expected = [Image.open(folder / f"OCT-0_{n}.png") for n in range(27)]
    assert np.array_equal(scans_of("OCT-{id}_{slice}.png", files), expected)


def scans_of(pattern, files, more=""):
    return [pixels(row["image"]) for row in built("custom", alone(pattern, files, more)).values()]


def radial(n):
    return v.group(
        "PlaneOrientation",
        ImageOrientationPatient=[round(np.cos(n), 4), 0, round(np.sin(n), 4), 0, 1, 0],
    )


def backwards(n):
    return v.group("PlanePosition", ImagePositionPatient=[0, 0, round(-n * v.MM_SLICE, 6)])


def indexed(n):
    return v.group("FrameContent", DimensionIndexValues=[1, n + 1])


ORDER = v.shuffled(5)
ORDERED = {
    "by position": (v.dicom(A, ORDER, numbered=False), v.MM_SLICE),
    "stored backwards": (v.dicom(A, range(4, -1, -1), numbered=False), v.MM_SLICE),
    "by number": (v.dicom(A, ORDER, placed=False), None),
    "by index": (v.dicom(A, ORDER, placed=False, numbered=False, groups=indexed), None),
    "from the far end": (v.dicom(A, ORDER, placed=False, groups=backwards), v.MM_SLICE),
    "radial": (v.dicom(A, ORDER, groups=radial), None),
    "as stored": (v.dicom(A, placed=False, numbered=False), None),
}


@pytest.mark.parametrize("name", ORDERED)
def test_a_dicom_files_frames_go_by_whatever_tells_their_order(name):
    file, distance = ORDERED[name]
    rows = built("custom", alone("{id}.dcm", {"a.dcm": file}))
    assert list(rows) == [f"a_00{n}" for n in range(5)]
    assert np.array_equal([pixels(row["image"]) for row in rows.values()], A)
    assert rows["a_000"].get("mm_per_slice") == distance


def test_numbered_files_go_by_their_numbers_and_keep_them_in_their_ids():
    volume = v.speckle("long", shape=(12, 8, 8))
    files = v.slices(volume, "a") | {"a/localizer.png": v.png(A[0])}
    rows = built("custom", alone("{id}/{slice}.png", files))
    assert [(id, row["slice"]) for id, row in rows.items()][9] == ("a_010", 9)
    assert np.array_equal([pixels(row["image"]) for row in rows.values()], volume)


def test_a_volume_is_named_by_its_other_fields_and_may_lie_in_a_zip():
    files = v.slices(A, "P1/OD") | v.slices(B, "P1/OS")
    description = alone("{patient}/{eye}/{slice}.png", files, 'patient = "patient"')
    cli("build", "custom", write("scans.zip", zipped(description)), "--out", "out")
    assert {(row["volume_id"], row["eye"]) for row in loaded("out").values()} == {
        ("P1_OD", "R"),
        ("P1_OS", "L"),
    }


def test_one_frame_is_a_b_scan_without_a_volume():
    (row,) = built("custom", alone("{id}.dcm", {"a.dcm": v.dicom(A[:1])})).values()
    assert (row["image_id"], row["mm_per_pixel_y"]) == ("a", v.MM_Y)
    assert row.keys().isdisjoint(["volume_id", "slice", "mm_per_slice"])


DEEP = v.speckle("deep", 12)
DEEP_FILES = {
    "dicom": ("{id}.dcm", {"a.dcm": v.dicom(DEEP, ORDER, bits=12)}, ""),
    "tiff": ("{id}.tif", {"a.tif": v.tiff(DEEP, byteorder=">")}, "bit_depth = 12"),
    "nifti": ("{id}.nii.gz", {"a.nii.gz": v.nifti(DEEP.astype(np.int16))}, "bit_depth = 12"),
    "slices": ("{id}/{slice}.png", v.slices(DEEP, "a"), "bit_depth = 12"),
}


@pytest.mark.parametrize("format", DEEP_FILES)
def test_every_bit_is_stored_and_batches_are_scaled_by_the_depth(format):
    pattern, files, more = DEEP_FILES[format]
    scaled = np.rint(DEEP / 4095 * 255)
    built("custom", alone(pattern, files, more))
    rows = eyesets.load("out", split="test")
    assert np.array_equal([np.asarray(row["image"]) for row in rows], DEEP)
    assert set(rows["bit_depth"]) == {12}
    for each in rows, rows.with_format("numpy"), rows.select_columns("image"):
        assert np.array_equal(np.asarray(eyesets.collate(list(each))["image"])[:, 1], scaled)
    with pytest.raises(eyesets.UsageError, match="bit_depth"):
        eyesets.collate(list(rows.select_columns("image").with_format("numpy")))

    built("custom", paired(pattern, files, more, ids="a"))
    rows = eyesets.load("out", split="test")
    assert np.array_equal(rows[0]["oct"], DEEP)
    assert np.array_equal(eyesets.volume(rows, 0), scaled)
    assert np.array_equal(eyesets.volume(rows.with_format("numpy")[0]), scaled)
    assert np.array_equal(eyesets.collate([rows[0]])["oct"][0], scaled)


def test_unused_bits_stop_the_build_until_the_depth_is_stated():
    source = write_tree("s", alone("{id}.tif", {"a.tif": v.tiff(DEEP)}))
    assert "bit_depth = 12" in cli("build", "custom", source, "--out", "out", status=1).err
    dim = write_tree("d", alone("{id}.tif", {"a.tif": v.tiff(DEEP)}, "bit_depth = 16"))
    assert not cli("build", "custom", dim, "--out", "dim").err
    full = alone("{id}.tif", {"a.tif": v.tiff(DEEP * 16)})
    assert not cli("build", "custom", write_tree("t", full), "--out", "full").err
    assert np.array_equal(
        scans_of("{id}.tif", {"a.tif": v.tiff(A.astype(np.uint16))}, "bit_depth = 8"), A
    )


def test_a_niftis_axes_can_be_named_and_a_placeholder_is_no_scale():
    files = {"a.nii.gz": v.nifti(A, (0, 2, 1), (1, 1, 1))}
    rows = built("custom", alone("{id}.nii.gz", files, 'axes = ["slice", "width", "depth"]'))
    assert np.array_equal([pixels(row["image"]) for row in rows.values()], A)
    assert rows["a_000"].keys().isdisjoint(SCALE)


@pytest.mark.parametrize(
    ("unit", "expected"), [("micron", v.MM_Y), ("mm", None), ("unknown", None)]
)
def test_a_spacing_counts_only_with_a_unit_that_can_be_right(unit, expected):
    files = {"a.nii.gz": v.nifti(A, spacings=(124, 3.9, 5.8), unit=unit)}
    assert built("custom", alone("{id}.nii.gz", files))["a_000"].get("mm_per_pixel_y") == expected


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.DeflatedExplicitVRLittleEndian])
def test_a_compressed_dicom_volume_has_the_same_pixels(syntax):
    file = pydicom.dcmread(io.BytesIO(v.dicom(DEEP, ORDER, bits=12)))
    if syntax.is_compressed:
        file.compress(syntax)
    file.file_meta.TransferSyntaxUID = syntax
    file.save_as(written := io.BytesIO())
    assert np.array_equal(scans_of("{id}.dcm", {"a.dcm": written.getvalue()}), DEEP)


def test_imagej_may_give_each_axis_its_own_unit():
    metadata = {"axes": "ZYX", "unit": "um", "zunit": "mm", "spacing": 0.12}
    files = {"a.tif": v.tiff(A, imagej=True, metadata=metadata, resolution=(0.1, 0.25))}
    assert tuple(map(built("custom", alone("{id}.tif", files))["a_000"].get, SCALE)) == (
        0.01,
        0.004,
        0.12,
    )


def pages(*arrays):
    first, *rest = map(Image.fromarray, arrays)
    return encode(first, "TIFF", save_all=True, append_images=rest, compression="tiff_lzw")


def test_compressed_pages_in_three_equal_channels_are_greys():
    file = pages(*(np.dstack([scan] * 3) for scan in A))
    assert np.array_equal(scans_of("{id}.tif", {"a.tif": file}), A)


FAULTY_FILES = {
    ("scan-missing", "number"): ("a.dcm", v.dicom(A, [0, 1, 3, 4], placed=False)),
    ("scan-missing", "first"): ("a.dcm", v.dicom(A, [1, 2, 3])),
    ("scan-missing", "position"): ("a.dcm", v.dicom(A, [0, 1, 3], numbered=False)),
    ("scan-missing", "vol"): ("a.vol", v.heidelberg(A, [0, 1, 3, 4])),
    ("scan-repeated", "number"): ("a.dcm", v.dicom(A, [0, 1, 1, 2], placed=False)),
    ("scan-repeated", "position"): ("a.dcm", v.dicom(A, [0, 1, 1, 2], numbered=False)),
    ("scan-repeated", "pixels"): ("a.tif", v.tiff(A[[0, 1, 2, 1, 3]])),
    ("scan-size", "page"): ("a.tif", pages(A[0], A[1], A[2, :6])),
    ("unclear-axes", "no spacing"): ("a.nii.gz", v.nifti(A, spacings=(1, 1, 1))),
    ("unclear-axes", "cube"): ("a.nii.gz", v.nifti(A, spacings=(0.03, 0.002, 0.03))),
    ("unclear-axes", "channels"): ("a.tif", v.tiff(np.stack([A, B], 1), imagej=True)),
    ("unclear-axes", "times"): ("a.tif", v.tiff(np.stack([A, B]))),
    ("unclear-axes", "planes"): ("a.tif", v.tiff(A[:3], photometric="rgb", planarconfig=2)),
    ("unclear-axes", "en face"): (
        "a.dcm",
        v.dicom(
            A,
            groups=lambda _: v.group(
                "OphthalmicFrameLocation", OphthalmicImageOrientation="TRANSVERSE"
            ),
        ),
    ),
    ("pixel-type", "fractions"): ("a.nii.gz", v.nifti(A.astype(np.float32) / 255)),
    ("pixel-type", "negative"): ("a.nii.gz", v.nifti(A.astype(np.int16) - 9)),
    ("pixel-type", "inverted"): ("a.dcm", v.dicom(A, PhotometricInterpretation="MONOCHROME1")),
    ("bit-depth", "black"): ("a.tif", v.tiff(A.astype(np.uint16))),
    ("cut-off", "dicom"): ("a.dcm", v.dicom(A)[:-300]),
    ("cut-off", "count"): ("a.dcm", v.dicom(A, NumberOfFrames=4)),
    ("cut-off", "nifti"): ("a.nii.gz", v.nifti(A)[:-100]),
    ("cut-off", "tiff"): ("a.tif", v.imagej(A, truncate=True)[:-100]),
    ("cut-off", "vol"): ("a.vol", v.heidelberg(A)[:-100]),
    ("burned-in-text", ""): ("a.dcm", v.dicom(A, BurnedInAnnotation="YES")),
    ("wrong-format", "topcon"): ("a.fda", b"FOCT"),
}


@pytest.mark.parametrize("key", FAULTY_FILES, ids=" ".join)
def test_a_faulty_volume_is_refused_alone_and_paired(key):
    name, content = FAULTY_FILES[key]
    pattern, files = "{id}" + name[1:], {name: content}
    assert faults("custom", alone(pattern, files)) == {key[0]: f"source: {name}"}
    assert faults("custom", paired(pattern, files, ids="a")) == {key[0]: f"source: {name}"}


NUMBERED = v.slices(A, "a", 0) | v.slices(B, "b", 0)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"a/2.png": None}, {"scan-missing": "source: a"}),
        ({"b/0.png": None}, {"scan-missing": "source: b"}),
        ({"a/20240101.png": v.png(B[0])}, {"scan-missing": "source: a"}),
        ({"a/02.png": v.png(A[2])}, {"scan-repeated": "source: a/02.png"}),
        ({"a/3.png": v.png(A[2])}, {"scan-repeated": "source: a/3.png"}),
        ({"a/5.png": v.png(A[2, :6])}, {"scan-size": "source: a/5.png"}),
        ({"a/1.png": v.png(DEEP[0] * 16)}, {"scan-size": "source: a/1.png"}),
    ],
)
def test_a_fault_in_one_file_refuses_its_whole_volume(changes, expected):
    files = alone("{id}/{slice}.png", {n: c for n, c in (NUMBERED | changes).items() if c})
    assert faults("custom", files) == expected
    whole = "a" if "b/0.png" in changes else "b"
    assert list(built("custom", files, "--skip-invalid")) == [f"{whole}_00{n}" for n in range(5)]


def test_blank_b_scans_may_repeat():
    volume = np.vstack([0 * A[:2], A])
    assert np.array_equal(scans_of("{id}.tif", {"a.tif": v.tiff(volume)}), volume)


def test_a_depth_that_is_too_small_is_refused():
    files = alone("{id}.tif", {"a.tif": v.tiff(DEEP)}, "bit_depth = 10")
    assert faults("custom", files) == {"bit-depth": "source: a.tif"}


@pytest.mark.parametrize("name", ["a.e2e", "a.fda", "a.img"])
def test_a_makers_format_is_answered_with_dicom(name):
    assert "Export the volume as DICOM" in refused("custom", {name: b"data"})


def test_a_vol_file_names_the_extra_that_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "eyepy", None)
    assert "eyesets[heidelberg]" in refused("custom", alone("{id}.vol", {"a.vol": v.heidelberg(A)}))


@pytest.mark.parametrize("name", ["a.dcm", "a.tif", "a.nii.gz"])
def test_a_volume_among_photographs_names_the_line_that_reads_it(name):
    content = {"a.dcm": v.dicom, "a.tif": v.tiff, "a.nii.gz": v.nifti}[name](A)
    files = {name: content, "dataset.toml": f'photographs = "{name}"'.encode()}
    assert 'modality = "oct"' in refused("custom", files)
