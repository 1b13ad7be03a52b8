"""Every installed dataset builds, loads and describes itself as its contract says.

The tests of code that all datasets share run only on a few datasets that differ in their form.
"""

import ast
import hashlib
import json
import pickle
import re
import shutil
import subprocess
from pathlib import Path

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from huggingface_hub import DatasetCard

import eyesets
from cases.contract import NAMES, assert_described_alike, builder_class, contract
from cases.pictures import photograph
from helpers import (
    CHECKOUT,
    cli,
    loaded,
    pixels,
    python,
    snapshot,
    stored,
    write,
    write_tree,
    zipped,
)

every_dataset = pytest.mark.parametrize("name", NAMES)
# GAMMA has volumes and two configs, REFUGE has releases, and DRIVE has neither.
each_form = pytest.mark.parametrize("name", ["drive", "gamma", "refuge"])


@pytest.fixture
def sample(name, built_sample):
    return built_sample(name)


@pytest.fixture
def source(name):
    return write("source.zip", zipped(contract(name).files()))


def folder_of(name):
    return CHECKOUT.joinpath(*builder_class(name).__module__.split(".")[:-1])


def with_another_photograph(name):
    files = contract(name).files()
    first = next(path for path in files if path.endswith((".jpg", ".tif")))
    old, new = files[first], photograph("another", pixels(files[first]).shape[1::-1])
    return files | {first: new}, old, new


def photographs(rows):
    return [row["image"] for row in rows.values()]


@pytest.mark.parametrize(
    ("name", "format"), [*((name, "parquet") for name in NAMES), ("gamma", "arrow")]
)
def test_plain_loading_gives_the_declared_columns(name, source, format):
    said = cli("build", name, source, "--partial", "--format", format).out
    assert f'load_dataset("./{name}")' in said
    for streaming in (False, True):
        data = datasets.load_dataset(f"./{name}", streaming=streaming)
        assert list(data) == [s for s in ("train", "validation", "test") if s in data] != []
        first, *_ = data.values()
        assert list(first.features.items()) == list(contract(name).columns.items())
        assert next(iter(first))["image"].mode == (first.features["image"].mode or "L")
    assert loaded(name, streaming=True) == loaded(name) == stored(eyesets.load(name))
    assert json.loads(cli("verify", name, "--json").out)["ok"]


@pytest.mark.parametrize("name", [name for name in NAMES if contract(name).description])
def test_a_description_gives_the_same_masks_and_labels(name, source):
    assert_described_alike(name, source, eyesets.build(name, source, partial=True))


@each_form
def test_a_build_loads_without_eyesets_installed(name, sample):
    script = (
        "import sys; sys.modules.update(eyesets=None); import datasets\n"
        f"print(datasets.load_dataset({str(sample)!r})['train'][0]['image'].mode)"
    )
    assert python("-c", script).out.strip() == "RGB"


@every_dataset
def test_the_sample_is_marked_synthetic_and_is_always_the_same(name, sample):
    assert "Synthetic" in cli("build", name, "--sample", "--workers", 1).out
    folder = Path("sample", name)
    assert snapshot(folder) == snapshot(sample)
    assert json.loads((folder / "manifest.json").read_text("utf-8"))["synthetic"] is True
    assert "synthetic" in DatasetCard.load(folder / "README.md").data.tags
    assert eyesets.verify(folder).ok


@each_form
@pytest.mark.parametrize("format", ["arrow", "parquet"])
def test_workers_do_not_change_a_byte(name, source, format):
    for workers in (1, 5):
        eyesets.build(name, source, partial=True, out=f"w{workers}", workers=workers, format=format)
    assert snapshot("w1") == snapshot("w5")


@every_dataset
def test_the_manifest_and_the_card_describe_the_build(name, source):
    folder = eyesets.build(name, source, partial=True)
    manifest = json.loads((folder / "manifest.json").read_text("utf-8"))
    assert (manifest["format_version"], manifest["partial"], manifest["synthetic"]) == (
        4,
        True,
        False,
    )
    assert manifest["source"]["files"][0]["name"] == "source.zip"
    assert manifest["eyesets_version"] == eyesets.__version__
    assert [column["name"] for column in manifest["about"]["columns"]] == list(
        contract(name).columns
    )
    id = next(column["name"] for column in manifest["about"]["columns"] if column["role"] == "id")
    rows = {split: counts[id] for split, counts in manifest["counts"].items()}
    assert rows == eyesets.load(folder).num_rows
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
    assert card.data.license == contract(name).licence
    assert "Partial build" in card.text
    assert (folder / re.search(r"!\[.*\]\((.*)\)", card.text)[1]).is_file()
    table = card.text.partition("<!-- /columns -->")[0]
    assert re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE) == list(contract(name).columns)


@each_form
def test_a_rebuild_is_not_served_from_the_cache(name, source):
    eyesets.build(name, source, partial=True)
    before = loaded(name)
    files, old, new = with_another_photograph(name)
    eyesets.build(name, write(source, zipped(files)), partial=True)
    assert photographs(loaded(name)) == [new if p == old else p for p in photographs(before)]
    assert len(list(Path(name, "data").iterdir())) == 1


@every_dataset
@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_build_in_the_checkout_leaves_git_clean(name, source, monkeypatch):
    ignored = shutil.ignore_patterns(
        "data", ".*", "manifest.json", "DATASET_CARD.md", "__pycache__"
    )
    shutil.copytree(folder_of(name), Path("clone", name), ignore=ignored)
    shutil.copy(CHECKOUT / ".gitignore", "clone")
    source = source.absolute()
    monkeypatch.chdir("clone")
    with pytest.raises(FileNotFoundError, match=f"run `eyesets build {name}` first"):
        datasets.load_dataset(f"./{name}")
    subprocess.run("git init -q && git add .", shell=True, check=True)
    before = subprocess.check_output(["git", "status", "--porcelain"])
    for format in ("parquet", "arrow"):
        cli("build", name, source, "--partial", "--format", format)
    assert subprocess.check_output(["git", "status", "--porcelain"]) == before
    assert loaded(name) == stored(eyesets.load(name))
    cli("verify", name)


@each_form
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
    assert next(iter(streams["train"]))["image"].mode == "RGB"

    files, old, new = with_another_photograph(name)
    builder = builder_class(name)(data_dir=write(source, zipped(files)), partial=True)
    builder.download_and_prepare()
    assert photographs(stored(builder.as_dataset())) == [
        new if p == old else p for p in photographs(expected)
    ]


@each_form
def test_the_stock_builder_refuses_plainly_and_deletes_nothing(name, source):
    with pytest.raises(eyesets.EyesetsError, match="pass partial=True"):
        builder_class(name)(source).download_and_prepare()
    with pytest.raises(eyesets.EyesetsError, match="not empty"):
        builder_class(name)(source, partial=True).download_and_prepare(
            write_tree("mine", {"a": b"1"})
        )
    assert snapshot("mine") == {"a": b"1"}


@each_form
def test_load_memory_maps_the_shards_and_caches_nothing(name, sample):
    before = pa.total_allocated_bytes()
    data = eyesets.load(sample)
    assert pa.total_allocated_bytes() - before < 100_000
    assert all(Path(f["filename"]).is_relative_to(sample) for f in data["train"].cache_files)
    assert not datasets.config.HF_DATASETS_CACHE.exists()
    assert list(data["train"].features.items()) == list(contract(name).columns.items())


@each_form
def test_a_shard_is_one_batch_and_only_the_last_may_have_a_single_row(name, sample, source):
    for folder in sample.glob("data/*/*/"):
        for split in {file.name.split("-")[0] for file in folder.iterdir()}:
            files = sorted(folder.glob(f"{split}-*"))
            batches = [[len(batch) for batch in pa.ipc.open_stream(file)] for file in files]
            assert all(rows in ([2], [3]) for rows in batches[:-1])
            assert batches[-1] in ([1], [2], [3])
    folder = eyesets.build(name, source, partial=True, format="parquet")
    assert {pq.read_metadata(file).num_row_groups for file in folder.rglob("*.parquet")} == {1}


@every_dataset
def test_the_datasets_package_imports_nothing_private(name):
    for file in folder_of(name).glob("*.py"):
        nodes = list(ast.walk(ast.parse(file.read_text(encoding="utf-8"))))
        modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
        modules |= {alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names}
        own = builder_class(name).__module__.rpartition(".")[0]
        ours = {m for m in modules if m.split(".")[0] in {"eyesets", *NAMES} and own not in m}
        builders = {builder_class(other).__module__ for other in NAMES}
        assert ours <= {"eyesets.builder", "eyesets.synthetic", *builders}, file


@every_dataset
def test_a_builder_describes_itself_without_any_data(name, sample):
    for info in (
        builder_class(name)().info,
        builder_class(name)("nowhere.zip").info,
        *(split.info for split in eyesets.load(sample).values()),
    ):
        assert all((info.description, info.homepage, info.license, info.citation))
        assert list(info.features.items()) == list(contract(name).columns.items())


@each_form
@pytest.mark.parametrize("data_files", ["source.zip", ["*.zip"], {"train": "source.zip"}], ids=str)
def test_data_files_are_the_sources(name, source, data_files):
    builder_class(name)(data_files=data_files, partial=True).download_and_prepare()
    from_the_cache = builder_class(name)(data_files=data_files, partial=True).as_dataset()
    assert stored(from_the_cache) == loaded(eyesets.build(name, source, partial=True))


@each_form
def test_reading_a_build_imports_no_dataset(name, source):
    eyesets.build(name, source, partial=True, out="out")
    script = f"""
import sys; sys.modules.update(dict.fromkeys({[*NAMES, "eyesets.catalogue"]}))
import eyesets
assert eyesets.verify("out").ok and str(eyesets.verify("out")) and str(eyesets.audit("out"))
eyesets.report(eyesets.resize("out", size=16, out="small"))
train = eyesets.load("out", split="train")
eyesets.show(train[0]), eyesets.collate(list(train)), eyesets.folds(train, 2)
if "oct" in train.features: eyesets.volume(train, 0)
print("done")
"""
    assert python("-c", f"import sys; sys.modules['torch'] = None{script}").out.strip() == "done"
