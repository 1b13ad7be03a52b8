"""Zips in numbered parts and zips inside zips are read in place, and a faulty part is named."""

import io
import random
import tempfile
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import eyesets
from cases.palm import figshare
from eyesets._sources import inflate
from eyesets._sources.walk import EVERYTHING, Sources
from eyesets.builder import Count
from eyesets.catalogue.chase.builder import Chase
from helpers import cli, read, tarred, under, write, write_tree, zipped

FILES = dict(Chase.draw_sample())


def cut(data, count=4, name="a.zip"):
    size = -(-len(data) // count)
    return {f"{name}.{n + 1:03d}": data[n * size : (n + 1) * size] for n in range(count)}


def spread(parts):
    """Pack the parts as Google Drive packs a folder."""
    items = list(under("Shared", parts).items())
    return {f"Shared-20240101T000000Z-00{n + 1}.zip": zipped(dict(items[n::2])) for n in (1, 0)}


PARTS = cut(zipped(FILES, zipfile.ZIP_STORED))
PACKINGS = {
    "loose": lambda parts: parts,
    "stored": lambda parts: {"all.zip": zipped(parts, zipfile.ZIP_STORED)},
    "deflated": lambda parts: {"all.zip": zipped(parts)},
    "a zip each": lambda parts: {f"{n}.zip": zipped({n: part}) for n, part in parts.items()},
    "spread": spread,
}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return read("chase", write_tree(tmp_path_factory.mktemp("plain"), FILES))


@pytest.mark.parametrize("packing", PACKINGS)
def test_parts_are_read_without_a_temporary_file(packing, expected, monkeypatch):
    folder = write_tree("source", PACKINGS[packing](PARTS))
    monkeypatch.delattr(tempfile, "TemporaryFile")
    assert read("chase", folder) == expected
    assert read("chase", *folder.iterdir()) == expected


def test_one_named_part_brings_the_others_and_parts_may_be_in_several_folders(expected):
    assert read("chase", write_tree("source", PARTS) / "a.zip.003") == expected
    Path("source/a.zip.002").replace(write("other/a.zip.002", b""))
    assert read("chase", "source/a.zip.001", "other/a.zip.002") == expected


def test_zips_of_parts_may_lie_beside_their_unpacked_parts(expected):
    assert read("chase", write_tree("source", spread(PARTS) | PARTS)) == expected


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


def problems_of(files):
    return cli("build", "chase", write_tree("source", files), "--partial", status=1).problems


@pytest.mark.parametrize("packing", ["loose", "deflated", "spread"])
@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("a.zip.001", None, "missing-part"),
        ("a.zip.002", None, "missing-part"),
        ("a.zip.004", None, "cut-off"),
        ("a.zip.001", b"<html>Quota exceeded", "damaged-part"),
        ("a.zip.003", PARTS["a.zip.003"][:-100], "damaged-part"),
        ("a.zip.002", flipped(PARTS["a.zip.002"], len(PARTS["a.zip.002"]) // 2), "damaged-part"),
    ],
    ids=["no first", "no middle", "no last", "web page", "short", "flipped bit"],
)
def test_a_faulty_part_stops_the_build_and_is_named(packing, name, content, code):
    parts = {n: part for n, part in (PARTS | {name: content}).items() if part is not None}
    (problem,) = problems_of(PACKINGS[packing](parts))
    assert problem.code == code
    assert [part for part in PARTS if part in str(problem)] == [name]


def test_damage_to_the_outer_zip_is_traced_to_its_part():
    outer = zipped(PARTS)
    entry = zipfile.ZipFile(io.BytesIO(outer)).getinfo("a.zip.002")
    damaged = flipped(outer, entry.header_offset + entry.compress_size // 2)
    found = {(problem.code, problem.remedy) for problem in problems_of({"all.zip": damaged})}
    assert found == {("damaged-part", "Download a.zip.002 again.")}


def test_a_tar_has_no_checksums_so_that_of_the_zip_around_it_counts():
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=0) as outer:
        outer.writestr("b.tar", tarred(FILES | {"notes": b"grade 0"}))
    write("a.zip", Path("a.zip").read_bytes().replace(b"grade 0", b"grade 4"))
    with Sources([Path("a.zip")], EVERYTHING) as sources:
        assert [problem.code for problem in sources.unopened.values()] == ["cut-off"]


def test_unrelated_parts_do_not_stop_a_dataset_that_knows_its_archives():
    source = write_tree("source", figshare() | {"film.zip.002": b"x"})
    assert "film.zip.001" in cli("build", "palm", source, "--partial", "--dry-run").err


def test_threads_read_a_nested_zip_in_any_order_and_in_little_memory(monkeypatch):
    monkeypatch.setattr(inflate, "_MOST_CHECKPOINTS", 8)
    monkeypatch.setattr(inflate, "_MOST_RECENT", 2)
    draw = random.Random(0)
    files = {f"{n}.jpg": draw.randbytes(150_000) + bytes(50_000 * (n % 9)) for n in range(100)}
    outer = write("all.zip", zipped(cut(zipped(files, zipfile.ZIP_STORED), 2)))
    tracemalloc.start()
    try:
        with Sources([outer], EVERYTHING) as sources, ThreadPoolExecutor(4) as pool:
            members = draw.sample(sources.members, len(files))
            assert all(pool.map(lambda m: m.read() == files[m.location.name], members))
            assert tracemalloc.get_traced_memory()[0] < 2_000_000
    finally:
        tracemalloc.stop()


def test_a_zip_in_parts_may_hold_more_than_65_535_files():
    inner = zipped({f"{n}.jpg": b"%d" % n for n in range(66_000)}, zipfile.ZIP_STORED)
    with Sources([write("all.zip", zipped(cut(inner)))], EVERYTHING) as sources:
        assert len(sources.members) == 66_000
        assert sources.members[-1].read() == b"9999"


@pytest.mark.large
def test_parts_and_offsets_may_exceed_4_gib(expected):
    with zipfile.ZipFile("a.zip", "w") as inner:
        with inner.open(".padding", "w", force_zip64=True) as padding:
            padding.writelines(bytes(2**24) for _ in range(260))
        for name, content in FILES.items():
            inner.writestr(name, content)
    outer = zipfile.ZipFile("all.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with outer, Path("a.zip").open("rb") as whole:
        for name in ("a.zip.001", "a.zip.002"):
            with outer.open(name, "w", force_zip64=True) as part:
                part.writelines(whole.read(2**24) for _ in range(258))
    Path("a.zip").unlink()
    assert read("chase", "all.zip") == expected


def test_unrelated_parts_stop_a_build_only_if_it_lacks_photographs(caplog):
    class Whole(Chase):
        COUNTS = (Count("photographs", "image_id", None, (10, 0, 4)),)

    source = write_tree("source", FILES | {"film.zip.002": b"The rest is still downloading."})
    assert eyesets.load(eyesets.build(Whole, source)).num_rows == {"train": 10, "test": 4}
    assert "film.zip.001" in caplog.text
    assert [problem.code for problem in problems_of({})] == ["missing-part"]
