"""Another process can read a pickled member, after the first process has closed its sources."""

import pickle
import random
import zipfile
from pathlib import Path

import pytest

import eyesets
from eyesets._sources.walk import EVERYTHING, Sources
from helpers import places, python, tarred, write, write_tree, zipped

FILES = {f"images/{n}.jpg": random.Random(n).randbytes(20_000) for n in range(4)}
ZIP, TGZ = zipped(FILES), tarred(FILES, "gz")
PARTS = {"a.zip.001": ZIP[:30_000], "a.zip.002": ZIP[30_000:]}
SOURCES = {
    "plain files": FILES,
    "stored": {"a.zip": zipped(FILES, zipfile.ZIP_STORED)},
    "deflated": {"a.zip": ZIP},
    "bzip2": {"a.zip": zipped(FILES, zipfile.ZIP_BZIP2)},
    "nested": {"a.zip": zipped({"b.zip": zipped({"c.tgz": TGZ}), "damaged.zip": b"PK\3\4"})},
    "tar": {"a.tar": tarred(FILES)},
    "compressed tar": {"a.tgz": TGZ},
    "parts": PARTS,
    "nested parts": {"a.tar": tarred(PARTS)},
    "spread parts": {f"{name}.zip": zipped({name: part}) for name, part in PARTS.items()},
}
READER = """
import pickle, pathlib
from concurrent.futures import ThreadPoolExecutor
members = pickle.loads(pathlib.Path("members").read_bytes())
members = pickle.loads(pickle.dumps(members))
with ThreadPoolExecutor(4) as pool:
    found = list(pool.map(lambda m: (str(m), m.read(), m.crc32), members))
pathlib.Path("found").write_bytes(pickle.dumps(found))
"""


def pickled(source):
    with Sources([Path(source)], EVERYTHING) as sources:
        return pickle.dumps(sources.members)


@pytest.mark.parametrize(
    ("kind", "source"),
    [*((kind, "") for kind in SOURCES), ("compressed tar", "a.tgz"), ("parts", "a.zip.001")],
)
def test_another_process_reads_the_same_bytes(kind, source):
    with Sources([write_tree("source", SOURCES[kind]) / source], EVERYTHING) as sources:
        data = pickle.dumps(sources.members)
        expected = [(str(member), member.read(), member.crc32) for member in sources.members]
    assert [content for _, content, _ in expected] == list(FILES.values())
    assert len(data) < 5000
    write("members", data)
    python("-W", "error::ResourceWarning", "-c", READER)
    assert pickle.loads(Path("found").read_bytes()) == expected


def test_a_path_that_a_tar_holds_twice_keeps_both_contents():
    first, second = tarred({"a.jpg": b"old"})[:1024], tarred({"a.jpg": b"new"})
    members = pickle.loads(pickled(write("a.tar", first + second)))
    assert [member.read() for member in members] == [b"old", b"new"]


def test_an_archive_is_opened_once_for_each_listing():
    for content in (b"old", b"new"):
        data = pickled(write("a.tgz", tarred({"a.jpg": content}, "gz")))
        (first,), (second,) = pickle.loads(data), pickle.loads(data)
        assert first.read() == content
        Path("a.tgz").unlink()
        assert second.read() == content


@pytest.mark.parametrize(
    ("later", "fault"),
    [
        ({"a.jpg": b"dol"}, {"changed": "a.zip: a.jpg"}),
        ({"b.jpg": b"old"}, {"changed": "a.zip: a.jpg"}),
        (None, {"unreadable": "a.zip"}),
    ],
)
def test_an_archive_that_has_changed_or_gone_is_refused(later, fault):
    (member,) = pickle.loads(pickled(write("a.zip", zipped({"a.jpg": b"old"}, zipfile.ZIP_BZIP2))))
    Path("a.zip").unlink()
    if later:
        write("a.zip", zipped(later, zipfile.ZIP_BZIP2))
    with pytest.raises(eyesets.EyesetsError) as caught:
        member.read()
    assert places(caught.value) == fault


def test_a_plain_zip_is_not_listed_again_and_its_files_are_still_checked():
    archive = zipped({"a.jpg": b"old"}, zipfile.ZIP_STORED)
    (member,) = pickle.loads(pickled(write("a.zip", archive)))
    write("a.zip", archive[: archive.index(b"PK\1\2")])
    assert member.read() == b"old"
    write("a.zip", archive.replace(b"old", b"new"))
    with pytest.raises(eyesets.EyesetsError) as caught:
        member.read()
    assert places(caught.value) == {"cut-off": "a.zip: a.jpg"}
