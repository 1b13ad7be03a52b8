"""What every dataset promises."""

import hashlib
import json
import pickle
import re
import shutil
import subprocess
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from datasets import ClassLabel, Image, List, Value
from huggingface_hub import DatasetCard

import eyesets
from cases import CLEAN
from cases.pictures import photograph
from helpers import CHECKOUT, cli, loaded, python, snapshot, stored, write, write_tree, zipped

pytestmark = pytest.mark.parametrize("name", sorted(entry_points(group="eyesets.datasets").names))

TEXT, FLAG, INT, FLOAT = (Value(dtype) for dtype in ("string", "bool", "int32", "float32"))
PHOTOGRAPH, MASK = Image(mode="RGB"), Image(mode="L")
COLUMNS = {
    "palm": {
        "image_id": TEXT,
        "image": PHOTOGRAPH,
        "disc_mask": MASK,
        "atrophy_mask": MASK,
        "detachment_mask": MASK,
        "has_disc_mask": FLAG,
        "has_atrophy_mask": FLAG,
        "has_detachment_mask": FLAG,
        "pm_label": INT,
        "fovea_x": FLOAT,
        "fovea_y": FLOAT,
        "fovea_visible": FLAG,
        "device": TEXT,
        "shooting_center": TEXT,
        "width": INT,
        "height": INT,
        "disc_fraction": FLOAT,
        "atrophy_fraction": FLOAT,
        "detachment_fraction": FLOAT,
        "id_prefix": TEXT,
    },
    "gamma": {
        "sample_id": TEXT,
        "image": PHOTOGRAPH,
        "oct": List(Image()),
        "grade": ClassLabel(names=["normal", "early", "progressive"]),
        "mean_deviation": FLOAT,
        "disc_mask": MASK,
        "cup_mask": MASK,
        "has_disc_mask": FLAG,
        "has_cup_mask": FLAG,
        "fovea_x": FLOAT,
        "fovea_y": FLOAT,
        "fovea_visible": FLAG,
        "width": INT,
        "height": INT,
        "disc_fraction": FLOAT,
        "cup_fraction": FLOAT,
        "vcdr": FLOAT,
    },
}


@pytest.fixture
def source(name):
    return write("source.zip", zipped(CLEAN[name]()))


def builder_class(name):
    return getattr(import_module(f"{name}.builder"), name.title())


def with_another_photograph(name):
    files = CLEAN[name]()
    first = next(path for path in files if path.endswith("0001.jpg"))
    new = photograph("another", (61, 48) if name == "palm" else (60, 40))
    return files | {first: new}, Path(first).stem, new


@pytest.mark.parametrize("format", ["arrow", "parquet"])
def test_plain_loading_gives_the_declared_columns(name, source, format):
    said = cli("build", name, source, "--partial", "--format", format).out
    assert f'load_dataset("./{name}")' in said
    for streaming in (False, True):
        data = datasets.load_dataset(f"./{name}", streaming=streaming)
        assert list(data) == ["train", "validation", "test"]
        assert list(data["train"].features.items()) == list(COLUMNS[name].items())
        assert next(iter(data["train"]))["disc_mask"].mode == "L"
    assert loaded(name, streaming=True) == loaded(name) == stored(eyesets.load(name))
    assert json.loads(cli("verify", name, "--json").out)["ok"]


def test_loading_needs_nothing_of_ours(name, samples):
    script = (
        "import sys; sys.modules.update(eyesets=None, palm=None, gamma=None); import datasets\n"
        f"print(datasets.load_dataset({str(samples / name)!r})['test'][0]['image'].mode)"
    )
    assert python("-c", script).out.strip() == "RGB"


def test_the_sample_is_marked_synthetic_and_is_always_the_same(name, samples):
    assert "Synthetic" in cli("build", name, "--sample", "--workers", 1).out
    folder = Path("sample", name)
    assert snapshot(folder) == snapshot(samples / name)
    assert json.loads((folder / "manifest.json").read_text())["synthetic"] is True
    assert "synthetic" in DatasetCard.load(folder / "README.md").data.tags
    rows = loaded(folder).values()
    assert len({(row["width"], row["height"]) for row in rows}) == 2
    assert len({row["image"] for row in rows}) == len(rows) - 1
    assert [row["fovea_visible"] for row in rows].count(False) == 1
    assert eyesets.verify(folder).ok


@pytest.mark.parametrize("format", ["arrow", "parquet"])
def test_workers_do_not_change_a_byte(name, source, format):
    for workers in (1, 5):
        eyesets.build(name, source, partial=True, out=f"w{workers}", workers=workers, format=format)
    assert snapshot("w1") == snapshot("w5")


def test_the_manifest_and_the_card_describe_the_build(name, source):
    folder = eyesets.build(name, source, partial=True)
    manifest = json.loads((folder / "manifest.json").read_text())
    assert (manifest["format_version"], manifest["partial"], manifest["synthetic"]) == (
        2,
        True,
        False,
    )
    assert manifest["source"]["files"][0]["name"] == "source.zip"
    assert next(iter(manifest["counts"]["validation"].values())) == 2
    shards = [
        s for splits in manifest["configs"].values() for split in splits.values() for s in split
    ]
    assert {folder / shard["path"] for shard in shards} == set(folder.rglob("*.arrow"))
    for shard in shards:
        content = (folder / shard["path"]).read_bytes()
        assert (shard["bytes"], shard["sha256"]) == (
            len(content),
            hashlib.sha256(content).hexdigest(),
        )
    card = DatasetCard.load(folder / "README.md")
    assert card.data.license == {"palm": "cc0-1.0", "gamma": "cc-by-nc-nd-4.0"}[name]
    assert "Partial build" in card.text
    assert (folder / re.search(r"!\[.*\]\((.*)\)", card.text)[1]).is_file()
    assert re.findall(r"^\| `(\w+)` \|", card.text, re.MULTILINE) == list(COLUMNS[name])


def test_the_tracked_card_follows_the_declaration(name):
    assert name not in python(CHECKOUT / "scripts/refresh_cards.py", "--check").out


def test_a_rebuild_is_not_served_from_the_cache(name, source):
    eyesets.build(name, source, partial=True)
    before = loaded(name)
    files, id, new = with_another_photograph(name)
    eyesets.build(name, write(source, zipped(files)), partial=True)
    assert before[id]["image"] != loaded(name)[id]["image"] == new
    assert len(list(Path(name, "data").iterdir())) == 1


def test_a_build_in_the_checkout_leaves_git_clean(name, source, monkeypatch):
    ignored = shutil.ignore_patterns(
        "data", ".*", "manifest.json", "DATASET_CARD.md", "__pycache__"
    )
    shutil.copytree(CHECKOUT / name, Path("clone", name), ignore=ignored)
    shutil.copy(CHECKOUT / ".gitignore", "clone")
    source = source.absolute()
    monkeypatch.chdir("clone")
    subprocess.run("git init -q && git add .", shell=True, check=True)
    before = subprocess.check_output(["git", "status", "--porcelain"])
    for format in ("parquet", "arrow"):
        cli("build", name, source, "--partial", "--format", format)
    assert subprocess.check_output(["git", "status", "--porcelain"]) == before
    assert len(datasets.load_dataset(f"./{name}")["validation"]) == 2
    cli("verify", name)


def test_the_stock_builder_methods_give_the_same_rows(name, source):
    expected = loaded(eyesets.build(name, source, partial=True))
    builder = builder_class(name)(source, partial=True)
    assert isinstance(builder, datasets.GeneratorBasedBuilder)
    builder.download_and_prepare()
    assert stored(builder.as_dataset()) == expected
    streams = pickle.loads(pickle.dumps(builder.as_streaming_dataset()))
    collected = {
        split: datasets.Dataset.from_list(list(stream.decode(False)), builder.info.features)
        for split, stream in streams.items()
    }
    assert stored(collected) == expected
    assert next(iter(streams["test"]))["image"].mode == "RGB"

    files, id, new = with_another_photograph(name)
    builder = builder_class(name)(data_dir=write(source, zipped(files)), partial=True)
    builder.download_and_prepare()
    assert stored(builder.as_dataset())[id]["image"] == new


def test_the_stock_builder_refuses_plainly_and_deletes_nothing(name, source):
    with pytest.raises(eyesets.EyesetsError, match="--partial"):
        builder_class(name)(source).download_and_prepare()
    with pytest.raises(eyesets.EyesetsError, match="not empty"):
        builder_class(name)(source, partial=True).download_and_prepare(
            write_tree("mine", {"a": b"1"})
        )
    assert snapshot("mine") == {"a": b"1"}


def test_load_maps_the_shards_and_caches_nothing(name, samples):
    before = pa.total_allocated_bytes()
    data = eyesets.load(samples / name)
    assert pa.total_allocated_bytes() - before < 100_000
    assert all(Path(f["filename"]).is_relative_to(samples) for f in data["train"].cache_files)
    assert not datasets.config.HF_DATASETS_CACHE.exists()
    assert list(data["train"].features.items()) == list(COLUMNS[name].items())


def test_a_shard_is_one_batch_and_only_a_last_one_has_a_single_row(name, samples, source):
    for folder in (samples / name).glob("data/*/*/"):
        for split in ("train", "validation", "test"):
            files = sorted(folder.glob(f"{split}-*"))
            batches = [[len(batch) for batch in pa.ipc.open_stream(file)] for file in files]
            assert batches[:-1] == [[2]] * (len(files) - 1)
            assert batches[-1] in ([1], [2])
    folder = eyesets.build(name, source, partial=True, format="parquet")
    assert {pq.read_metadata(file).num_row_groups for file in folder.rglob("*.parquet")} == {1}
