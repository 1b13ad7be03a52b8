"""The draft of a folder with volumes builds them, alone or paired, and leaves none out."""

import io
import tomllib

import numpy as np
import pytest
from PIL import Image

import eyesets
from cases.pictures import photograph
from cases.volumes import dicom, in_each_format, nifti, png, slices, tiff
from eyesets.synthetic import b_scans
from helpers import PUBLIC, cli, loaded, needs_public, pixels, write_tree

FORMATS = ["slices", "dicom", "dicom series", "tiff", "nifti", "heidelberg"]
PHOTOGRAPHS = {f"fundus/{id}.jpg": photograph(id, (64, 64)) for id in ("ann", "bob")}


def volume(name):
    return np.stack([Image.open(io.BytesIO(scan)) for scan in b_scans(name, (4, 96, 64))])


def volumes(format):
    found = [in_each_format(id, volume(id))[format][1] for id in ("ann", "bob")]
    return found[0] | found[1]


def doubts(files):
    said = cli("build", "custom", write_tree("source", files), status=1)
    return [problem.code for problem in said.problems]


def confirmed():
    """Save the draft as it is, build it, and return its keys."""
    draft = tomllib.loads(eyesets.describe("source").read_text("utf-8"))
    eyesets.build("custom", "source")
    return draft


def test_folders_for_each_eye_are_no_ids_and_slices_are_no_label():
    folders = [
        f"{patient}/{eye}" for patient in (4471902, 4471955, 4471988) for eye in ("OD", "OS")
    ]
    write_tree("source", {n: c for f in folders for n, c in slices(volume(f), f, 0).items()})
    draft = confirmed()
    assert (draft["photographs"], draft.get("labels")) == ("{patient}/{eye}/{slice}.png", None)
    assert len({row["volume_id"] for row in loaded("custom").values()}) == 6


@pytest.mark.parametrize("format", FORMATS)
def test_volumes_alone_give_a_row_for_each_b_scan(format):
    if format in ("slices", "dicom series"):
        assert doubts(volumes(format)) == ["numbered-scans"]
        assert confirmed()["photographs"].startswith("oct/{id}/{slice}")
    else:
        assert cli("build", "custom", write_tree("source", volumes(format))).err == ""
    rows = {(row["volume_id"], row["slice"]): row["image"] for row in loaded("custom").values()}
    assert rows.keys() == {(id, n) for id in ("ann", "bob") for n in range(4)}
    assert np.abs(pixels(rows["bob", 2]).astype(int) - volume("bob")[2]).max() <= 1


@pytest.mark.parametrize("format", FORMATS)
def test_volumes_with_the_names_of_photographs_are_paired(format):
    assert doubts(volumes(format) | PHOTOGRAPHS) == ["paired-volumes"]
    assert "modality" not in confirmed()
    rows = loaded("custom")
    assert {id: len(row["oct"]) for id, row in rows.items()} == {"ann": 4, "bob": 4}
    assert np.abs(pixels(rows["bob"]["oct"][2]).astype(int) - volume("bob")[2]).max() <= 1


@pytest.mark.parametrize("folder", ["images", "old"])
@pytest.mark.parametrize(("name", "save"), [("x.dcm", dicom), ("x.nii.gz", nifti), ("x.tif", tiff)])
@pytest.mark.parametrize("is_oct", [False, True])
def test_a_volume_among_other_pictures_is_never_left_out_silently(folder, name, save, is_oct):
    files = {
        f"images/{id}.jpg": next(b_scans(id, (1, 96, 64))) if is_oct else photograph(id, (64, 64))
        for id in ("ann", "bob", "eve")
    }
    files[f"{folder}/{name}"] = save(volume("x"))
    if not is_oct:
        assert doubts(files) == ["two-modalities"]
    else:
        write_tree("source", files)
        confirmed()
        assert len(loaded("custom")) == 3 + 4


def test_numbered_b_scans_in_the_folders_of_classes_are_no_volumes():
    files = slices(volume("ann"), "normal", 0) | slices(volume("bob"), "oedema", 4)
    cli("build", "custom", write_tree("source", files))
    assert [row["label"] for row in loaded("custom").values()] == [0] * 4 + [1] * 4
    files = slices(volume("ann"), "normal") | slices(volume("bob"), "oedema")
    assert "{slice}" not in eyesets.describe(write_tree("again", files)).read_text("utf-8")


@pytest.mark.parametrize(
    ("format", "folder"), [("slices", "maps"), ("slices", "layer_masks"), ("nifti", "maps")]
)
def test_the_label_maps_of_volumes_are_proposed_as_layers(format, folder):
    maps = np.zeros((4, 96, 64), np.uint8)
    for n in range(4):
        maps[n, 40 : 45 + n], maps[n, 50:60] = 1, 2
    files = volumes(format)
    for id in ("ann", "bob"):
        if format == "nifti":
            files[f"{folder}/{id}.nii.gz"] = nifti(maps)
        else:
            files |= {f"{folder}/{id}/{n + 1}.png": png(maps[n]) for n in range(4)}
    write_tree("source", files)
    first, _ = confirmed()["masks"]
    rows = [row for row in loaded("custom").values() if row["volume_id"] == "bob"]
    areas = [np.count_nonzero(pixels(row[f"{first}_mask"])) for row in rows]
    assert areas == [64 * height for height in (5, 6, 7, 8)]


@pytest.mark.real
@needs_public
def test_the_real_volumes_build_from_their_draft():
    draft = eyesets.describe(PUBLIC / "oct/hc-ms", out="draft.toml")
    assert tomllib.loads(draft.read_text("utf-8"))["photographs"] == "{id}/{slice}.png"
    eyesets.build("custom", PUBLIC / "oct/hc-ms", description=draft)
    assert [row["slice"] for row in loaded("custom").values()] == [*range(49)] * 2
