"""`build --size` gives what `build` and then `resize` give, without the full-size copy."""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import eyesets
from cases.clinic import build, clinic, numbered, shots
from cases.contract import contract
from cases.palm import figshare
from cases.patients import RECORDS, leaks
from cases.patients import clinic as with_patients
from cases.pictures import photograph
from cases.volumes import alone, in_each_format, paired, speckle
from eyesets.builder import Fingerprints
from helpers import cli, encode, files_up_to, loaded, places, snapshot, write_tree
from palm.builder import Palm

VOLUME = in_each_format("a", speckle("a", bits=12))["dicom"]
OWN = {
    "masks and points": clinic,
    "stand-ins": lambda: with_patients(patient_id=RECORDS),
    "B-scans": lambda: alone(*VOLUME, "bit_depth = 12"),
    "a paired volume": lambda: paired(*VOLUME, "bit_depth = 12", ids="a"),
}


def visible(folder):
    return {name: data for name, data in snapshot(folder).items() if not name.startswith(".")}


def both_ways(name, files, **options):
    source = write_tree("source", files)
    eyesets.resize(eyesets.build(name, source, out="full", **options), size=40, out="two")
    assert visible(eyesets.build(name, source, size=40, out="one", **options)) == visible("two")
    assert {(row["width"], row["height"]) for row in loaded("one").values()} == {(40, 40)}


@pytest.mark.parametrize("name", ["palm", "gamma", "refuge", "drive", "kermany"])
def test_a_public_dataset_has_the_same_bytes_and_the_same_verdicts(name):
    both_ways(name, contract(name).files(), partial=True)


@pytest.mark.parametrize("kind", OWN)
def test_own_data_has_the_same_bytes(kind):
    both_ways("custom", OWN[kind](), format="parquet" if kind == "stand-ins" else "arrow")
    assert not leaks("one", *RECORDS)
    assert eyesets.verify("one").problems == []


def test_points_are_scaled_from_the_values_that_a_full_size_build_stores():
    rows = "".join(f"{n},{n * 1.0137 + 9.1},{n * 0.7193 + 3.3}\n" for n in range(1, 41))
    both_ways(
        "custom", numbered(40) | {"labels.csv": f"file_name,fovea_x,fovea_y\n{rows}".encode()}
    )


def test_an_outside_builders_own_rows_are_resized():
    class Green(Palm):
        def _generate_examples(self, split):
            for id, row in super()._generate_examples(split):
                yield id, row | {"image": Image.new("RGB", (61, 48), "lime")}

    both_ways(Green, figshare(), partial=True)


def test_points_are_compared_with_their_fingerprint_before_resizing():
    recorded = hashlib.sha256(b"T0001,15.5,44\nT0002,35,24\n").hexdigest()[:16]
    facts = {"FINGERPRINTS": Fingerprints(points={"test": recorded}), "COUNTS": ()}
    source = write_tree("source", figshare())
    small = eyesets.build(type("Known", (Palm,), facts), source, size=16, partial=True)
    assert eyesets.verify(small).fingerprints["test"]["points"] == "match"


def test_nothing_of_the_full_size_is_written():
    noise = np.random.default_rng(0).integers(40, 220, (400, 400, 3), np.uint8)
    files = {f"images/{n}.jpg": encode(np.roll(noise, n), "JPEG", quality=95) for n in range(4)}
    write_tree("clinic", files)
    with files_up_to(min(map(len, files.values())) - 1):
        cli("build", "custom", "clinic", "--size", 32)
        assert (
            "cannot be written" in cli("build", "custom", "clinic", "--out", "full", status=1).err
        )


def test_a_photograph_that_ends_early_is_a_faulty_case():
    whole = photograph("long", (400, 400))
    files = numbered(3) | {"images/0002.jpg": whole[: len(whole) // 2] + b"\xff\xd9"}
    assert places(build(files, "--size", 32, status=1)) == {"cut-off": "clinic: images/0002.jpg"}
    assert not Path("custom").exists()
    assert "0002.jpg does not decode" in build({}, "--size", 32, "--dry-run", status=1).out
    build({}, "--size", 32, "--skip-invalid")
    assert list(loaded("custom")) == ["0001", "0003"]


@pytest.mark.parametrize("size", [0, -3, 2.5, (32, 16), "big", 10**6])
def test_a_wrong_size_is_refused_before_any_work(size):
    with pytest.raises(eyesets.UsageError, match="size"):
        eyesets.build("palm", "missing.zip", size=size)


@pytest.mark.parametrize("later", [(), ("--size", 32), ("--size", 16)])
def test_a_small_build_is_replaced_only_by_one_that_shares_its_photographs(later):
    build(numbered(2), "--size", 32)
    assert "aside" not in build(numbered(3), *later).err
    shutil.rmtree("custom")
    build({}, "--size", 32)
    before = loaded("custom")
    shutil.rmtree("clinic")
    assert "aside" in build(shots("images/other.jpg"), *later).err
    assert loaded("custom-custom") == before


def test_a_build_of_the_same_files_is_replaced_although_every_stored_original_changes():
    commented = {
        name: data[:2] + b"\xff\xfe\0\4hi" + data[2:] for name, data in numbered(2).items()
    }
    build(commented, "--size", 32, toml="strip_metadata = false")
    assert "aside" not in build({}, "--size", 32, toml="").err
