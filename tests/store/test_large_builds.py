"""A build of terabytes has few enough shards, and its manifest opens at any size."""

import json
from pathlib import Path

import pytest

import eyesets
from cases.clinic import build, numbered
from cases.volumes import alone, in_each_format, speckle
from eyesets._store import cuts
from helpers import cli, loaded


def shard_rows(folder="custom"):
    shards = json.loads(Path(folder, "manifest.json").read_bytes())["configs"]["default"]
    return [shard["rows"] for split in shards.values() for shard in split]


@pytest.mark.parametrize(
    ("count", "size", "most"),
    [(1000, 1_400_000, 22), (100_000, 14_000_000, 352), (40_000, 68_000_000, 704)],
    ids=["1.4 GB", "1.4 TB", "2.7 TB"],
)
def test_shards_grow_with_the_build(count, size, most):
    cases = [cuts.Sized(None, "train", str(number), size) for number in range(count)]
    parts = list(cuts.Cuts.of(cases).parts(cases))
    assert [case for part in parts for case in part] == cases
    assert 15 <= len(parts) < 10_000
    assert most / 2 < max(map(len, parts)) * size / 2**20 <= most


def test_rows_that_are_far_larger_than_expected_still_make_small_shards(monkeypatch):
    monkeypatch.setattr(cuts, "_SHARDS_PER_SPLIT", 1)
    monkeypatch.setattr(cuts, "resized_bytes", lambda _: 1)
    monkeypatch.setattr(cuts, "_SHARD_BYTES", (5000,))
    build(numbered(40), "--size", 32)
    assert len(loaded("custom")) == 40
    assert 2 <= min(shard_rows()) <= max(shard_rows()) < 10
    assert eyesets.verify("custom").ok


def test_one_volume_gives_enough_shards_for_several_loaders():
    build(alone(*in_each_format("a", speckle("a", shape=(45, 12, 20)))["dicom"]))
    assert shard_rows() == [3] * 15


def test_a_manifest_of_70_megabytes_opens():
    build(numbered(2))
    file = Path("custom/manifest.json")
    file.write_bytes(b"{" + b" " * 70 * 2**20 + file.read_bytes()[1:])
    cli("verify", "custom")
