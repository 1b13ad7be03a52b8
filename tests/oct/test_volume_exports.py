"""Exports of B-scans and volumes keep every bit, or scale it, and state only a known spacing."""

import json
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import eyesets
from helpers import cli, csv, places, write

SPACING = 0.006, 0.004, 0.12
VOLUME = np.random.default_rng(0).integers(0, 2**12, (11, 16, 24), np.uint16)
"""Its axes are the B-scans, their rows and their columns."""
ALONE = 'modality = "oct"\nphotographs = "oct/{id}.nii"\n'
PAIRED = 'photographs = "fundus/{id}.png"\n'


def build(text, spacing=SPACING, ids=("a",)):
    Path("source/oct").mkdir(parents=True, exist_ok=True)
    for number, id in enumerate(ids):
        file = nibabel.Nifti1Image(np.roll(VOLUME, number).T, None)
        file.header.set_zooms(spacing)
        file.header.set_xyzt_units("mm")
        file.to_filename(f"source/oct/{id}.nii")
    keys = 'bit_depth = 12\naxes = ["width", "depth", "slice"]\n'
    Path("source/dataset.toml").write_text(keys + text)
    return eyesets.build("custom", "source", out="out")


def paired(text=""):
    Path("source/fundus").mkdir(parents=True)
    colours = np.random.default_rng(1).integers(0, 256, (32, 32, 3), np.uint8)
    Image.fromarray(colours).save("source/fundus/a.png")
    return build(f'{PAIRED}[volumes.oct]\nfiles = "oct/{{id}}.nii"\n{text}')


def nifti(built, id="a"):
    out = eyesets.export(built, to="nifti", out="nifti")
    return nibabel.load(out / f"test/{id}.nii.gz"), (out / "README.md").read_text()


@pytest.mark.parametrize("is_paired", [False, True])
def test_nifti_has_every_bit_and_the_stated_spacing(is_paired):
    file, notes = nifti(paired() if is_paired else build(ALONE, ids="ab"))

    assert file.get_data_dtype() == np.uint16
    assert np.array_equal(np.asarray(file.dataobj).T, VOLUME)
    assert file.header.get_zooms() == pytest.approx(SPACING)
    assert file.header.get_xyzt_units()[0] == "mm"
    assert "assumed" not in notes + str(file.header["descrip"])
    assert len(list(Path("nifti/test").iterdir())) == (1 if is_paired else 2)


def test_nifti_states_no_spacing_that_the_source_lacks():
    file, notes = nifti(build(ALONE, spacing=(1, 1, 1)))

    assert (file.header.get_zooms(), file.header.get_xyzt_units()[0]) == ((1, 1, 1), "unknown")
    assert "spacing unknown" in notes


def test_nifti_of_a_resized_copy_covers_the_same_millimetres():
    file, _ = nifti(eyesets.resize(build(ALONE), size=48, out="large"))

    assert file.shape == (48, 48, 11)
    assert file.header.get_zooms() == pytest.approx((0.003, 0.004 / 3, 0.12))


def test_a_volume_with_a_gap_has_no_spacing(caplog):
    file, _ = nifti(build(ALONE + 'exclude = { slice = ["4"] }\n'))

    assert np.array_equal(np.asarray(file.dataobj).T, np.delete(VOLUME, 4, axis=0))
    assert file.header.get_xyzt_units()[0] == "unknown"
    assert "a lacks B-scans" in caplog.text


@pytest.mark.parametrize("kind", ["imagefolder", "coco"])
def test_layouts_of_8_bits_get_scaled_greys(kind):
    out = eyesets.export(build(ALONE), to=kind, out=kind)

    (path,) = out.rglob("a_010.png")
    assert np.array_equal(Image.open(path).convert("L"), np.rint(VOLUME[10] / 4095 * 255))
    if kind == "imagefolder":
        assert set(pd.read_parquet(out / "test/metadata.parquet")["bit_depth"]) == {8}


def test_nnunet_gets_every_bit_and_folds_of_whole_volumes():
    ids, drawn = "abcdef", np.zeros(VOLUME.shape, np.uint8)
    drawn[:, 4:8] = 1
    Path("source/maps").mkdir(parents=True)
    for id in ids:
        nibabel.Nifti1Image(drawn.T, None).to_filename(f"source/maps/{id}.nii")
    tables = '[masks.rnfl]\nfiles = "maps/{id}.nii"\n[splits]\nshares = { train = 1 }\n'

    (path,) = eyesets.export(build(ALONE + tables, ids=ids), to="nnunet", out="raw").glob("Data*")

    assert np.array_equal(Image.open(path / "imagesTr/a_003_0000.png"), VOLUME[3])
    folds = json.loads((path / "splits_final.json").read_text())
    assert len(folds) == 5
    for fold in folds:
        assert {name[0] for name in fold["train"]}.isdisjoint(name[0] for name in fold["val"])


def test_a_photograph_never_gets_the_scale_of_its_volume():
    write("source/points.csv", csv([("id", "fovea_x", "fovea_y"), ("a", 10, 10)]))
    built = paired('[sheet]\nfiles = "points.csv"\n[points.fovea]\n')

    scores = eyesets.score(built, {"a": {"fovea": (13, 14)}})

    assert {name: m.value for name, m in scores.metrics.items()} == {"fovea_distance": 5}


def test_a_volume_is_found_by_the_name_behind_its_stand_in():
    write("source/labels.csv", csv([("id", "sick"), ("ann", 0), ("bob", 1)]))
    tables = (
        '[sheet]\nfiles = "labels.csv"\nmatch = { id = "id" }\n[labels.sick]\ncolumn = "sick"\n'
    )
    built = build(f'ids = "stand-ins"\n{ALONE}{tables}', ids=("ann", "bob"))
    sheet = write("risks.csv", csv([("volume_id", "risk"), ("ann", 0.2), ("bob", 0.7)]))

    auc = eyesets.score(built, sheet, per="volume").metrics["auc"]

    assert "ann" not in set(eyesets.table(built)["volume_id"])
    assert (auc.value, auc.n) == (1, 2)


def test_b_scans_of_no_volume_have_no_nifti():
    Path("source").mkdir()
    Image.fromarray(VOLUME[0].astype(np.uint8)).save("source/a.png")
    Path("source/dataset.toml").write_text('modality = "oct"\nphotographs = "{id}.png"\n')
    built = eyesets.build("custom", "source", out="out")

    stopped = cli("export", built, "--to", "nifti", "--out", "nifti", status=1)

    assert list(places(stopped)) == ["no-volume"]
