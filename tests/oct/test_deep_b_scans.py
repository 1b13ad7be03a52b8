"""B-scans of 12 bits, alone and paired, in everything that follows a build."""

import numpy as np
import pytest

import eyesets
from cases.pictures import photograph
from cases.volumes import MM_SLICE, MM_X, MM_Y, dicom
from helpers import write_tree

# Each B-scan is a ramp from left to right, so scaling it has a known result.
RAMP = np.broadcast_to(np.arange(40, dtype=np.uint16) * 105, (9, 10, 40)).copy()
RAMP[:, -1, 0] = np.arange(9) * 16  # A volume must not repeat a B-scan.
IN_8_BITS = np.rint(RAMP / 4095 * 255)
SCALE = ("bit_depth", "mm_per_pixel_x", "mm_per_pixel_y", "mm_per_slice")


def alone(volume=RAMP, bits=12, out="alone"):
    description = b'modality = "oct"\nphotographs = "{id}.dcm"\nids = "file names"\n'
    files = {"a.dcm": dicom(volume, bits=bits), "dataset.toml": description}
    return eyesets.build("custom", write_tree(f"{out}-source", files), out=out)


def paired():
    description = b'photographs = "{id}.jpg"\n[volumes.oct]\nfiles = "oct/{id}.dcm"\n'
    files = {"oct/a.dcm": dicom(RAMP, bits=12), "a.jpg": photograph("a", (64, 48))}
    source = write_tree("paired-source", files | {"dataset.toml": description})
    return eyesets.build("custom", source, out="paired")


def rows_of(folder, format=None):
    return eyesets.load(folder, split="test").with_format(format)


def first(folder, format):
    if format != "channels first":
        return rows_of(folder, format)[0]
    row = rows_of(folder, "numpy")[0]  # As in the torch format, which may widen the numbers.
    name = "oct" if "oct" in row else "image"
    return row | {name: np.expand_dims(row[name], -3).astype(np.int32)}


def scale_of(row):
    return [row[name] for name in SCALE]


def mirror(image, masks, keypoints):
    return {"image": image[:, ::-1], "masks": masks, "keypoints": keypoints}


@pytest.mark.parametrize("format", [None, "numpy", "channels first"])
def test_b_scans_are_scaled_by_their_depth(format):
    row = first(alone(), format)

    assert np.array_equal(eyesets.collate([row])["image"][0, 0], IN_8_BITS[0])
    assert np.array_equal(np.asarray(eyesets.show(row))[..., 0], IN_8_BITS[0])
    mirrored = eyesets.augment(mirror)(row)
    assert scale_of(mirrored) == [8, None, None, pytest.approx(MM_SLICE)]
    assert np.array_equal(eyesets.collate([mirrored])["image"][0, 0], IN_8_BITS[0, :, ::-1])


@pytest.mark.parametrize("format", [None, "numpy", "channels first"])
def test_a_paired_volume_keeps_its_depth_and_scale_when_the_photograph_moves(format):
    row = first(paired(), format)

    mirrored = eyesets.augment(mirror)(row)

    assert scale_of(mirrored) == pytest.approx([12, MM_X, MM_Y, MM_SLICE])
    assert np.array_equal(mirrored["image"], np.asarray(row["image"])[:, ::-1])
    assert np.array_equal(eyesets.collate([mirrored])["oct"][0], IN_8_BITS)


def test_a_number_named_like_a_volume_does_not_take_the_depth_from_the_b_scan():
    row = rows_of(alone(), "numpy")[0] | {"macular_volume": 8.6}
    assert np.array_equal(eyesets.collate([row])["image"][0, 0], IN_8_BITS[0])


def test_resizing_scales_the_greys_and_says_so():
    small = eyesets.resize(alone(), size=40, out="small")

    row = rows_of(small)[0]
    assert row["image"].mode == "L"
    assert np.abs(np.asarray(row["image"]) - IN_8_BITS[0, 0]).max() <= 2
    assert scale_of(row) == pytest.approx([8, MM_X, MM_Y / 4, MM_SLICE])
    assert eyesets.verify("alone").ok
    assert eyesets.verify(small).ok


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [12, MM_X, MM_Y, MM_SLICE]),
        ({"oct_size": 20}, [8, MM_X * 2, MM_Y / 2, MM_SLICE]),
        ({"oct_slices": 3}, [12, MM_X, MM_Y, MM_SLICE * 3]),  # The B-scans 1, 4 and 7.
        ({"oct_slices": 5}, [12, MM_X, MM_Y, MM_SLICE * 2]),  # The B-scans 0, 2, 4, 6 and 8.
        ({"oct_slices": 6}, [12, MM_X, MM_Y, None]),
        ({"oct_slices": 1}, [12, MM_X, MM_Y, None]),
    ],
)
def test_only_the_options_for_a_paired_volume_change_its_scale(options, expected):
    small = eyesets.resize(paired(), size=16, out="small", **options)

    assert scale_of(rows_of(small)[0]) == pytest.approx(expected)
    assert eyesets.table(small)["mm_per_pixel_x"].tolist() == pytest.approx([expected[1]])
    assert eyesets.volume(rows_of(small), 0).mean() == pytest.approx(127.5, abs=1)
    assert eyesets.verify(small).ok


@pytest.mark.parametrize("build", [alone, paired])
def test_verify_finds_a_depth_that_contradicts_the_picture(build, monkeypatch):
    # A faulty writer stands in for the damage, since the shards' hashes have to be right.
    monkeypatch.setattr("eyesets._columns.picture.rescaled", lambda *_: {})
    monkeypatch.setattr("eyesets._columns.volume.rescaled", lambda *_: {})
    options = {"oct_size": 8} if build is paired else {}

    (problem,) = eyesets.verify(eyesets.resize(build(), size=8, out="small", **options)).problems

    assert "`bit_depth` is 12, but a B-scan has 8 bits" in problem


@pytest.mark.parametrize("format", [None, "numpy"])
def test_pooled_b_scans_keep_their_own_depths_scales_and_volumes(format):
    shallow = eyesets.resize(alone(IN_8_BITS.astype(np.uint8), 8, "south"), size=40, out="small")

    both = eyesets.pool(north=rows_of(alone()), south=rows_of(shallow)).with_format(format)

    north, south = both[0], both[9]
    assert (north["volume_id"], south["volume_id"]) == ("north/a", "south/a")
    assert (north["mm_per_pixel_y"], south["mm_per_pixel_y"]) == pytest.approx((MM_Y, MM_Y / 4))
    top_rows = np.asarray(eyesets.collate([north, south])["image"])[:, 0, 0]
    assert np.abs(top_rows - IN_8_BITS[0, 0]).max() <= 2


def test_b_scans_are_not_pooled_with_photographs():
    with pytest.raises(eyesets.EyesetsError, match="B-scans in scans, but photographs in eyes"):
        eyesets.pool(eyes=rows_of(paired()), scans=rows_of(alone()))


def test_the_report_draws_a_paired_volume_by_its_own_scale(open_report):
    page = open_report(paired())
    page.locator("#samples a").first.click()

    scan = page.locator("#scan").evaluate(
        "async i => (await i.decode(), i.naturalWidth / i.naturalHeight)"
    )
    assert scan == pytest.approx(40 * MM_X / (10 * MM_Y), rel=0.01)
    assert "(0 to 8). 0.23 mm wide and 0.04 mm deep." in page.locator("#volume small").inner_text()
    photograph = page.locator("#stage image").first.bounding_box()
    assert photograph["width"] / photograph["height"] == pytest.approx(64 / 48, rel=0.01)
