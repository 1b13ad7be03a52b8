"""A build names the real fault of a damaged archive, and reads unusual archives correctly."""

import os
import struct
import tempfile
import zipfile
import zlib
from pathlib import Path

import pytest

from cases.clinic import column, numbered, shots
from cases.palm import figshare, palm_card
from helpers import cli, faults, places, read, refused, tarred, write, write_tree, zipped


@pytest.mark.parametrize("name", ["valid_gt.zip", "PALM (1).zip", "PALM-Validation-GT.zip"])
def test_a_damaged_archive_with_one_of_the_datasets_names_is_an_error(name):
    assert faults("palm", palm_card() | {name: b"PK\3\4"}) == {"cut-off": f"source: {name}"}


def test_a_damaged_file_that_was_named_is_an_error():
    assert faults("palm", palm_card(), write("other.zip", b"PK\3\4")) == {"cut-off": "other.zip"}


def test_a_large_tar_is_read_only_if_it_is_named_or_starts_with_a_release():
    other = {f"{n}.bin": b"" for n in range(2100)}
    early = write_tree("early", {"backup.tgz": tarred(other | figshare(), "gz")})
    late = tarred(figshare() | other, "gz")
    assert "name it as a source" in refused("palm", {"backup.tgz": late})
    assert read("palm", early) == read("palm", "source/backup.tgz")
    assert read("palm", "source/backup.tgz") == read("palm", write_tree("plain", figshare()))


def patched(archive, signature, offset, value):
    content, start = bytearray(archive), 0
    while (start := content.find(signature, start) + 1) > 0:
        content[start - 1 + offset : start - 1 + offset + len(value)] = value
    return content


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("PALM.zip", patched(zipped(figshare()), b"PK\1\2", 10, b"\x09"), "unsupported-zip"),
        ("PALM.zip", patched(b"rest" + zipped(palm_card()), b"PK\5\6", 4, b"\2"), "split-zip"),
        ("PALM.z01", b"PK\7\x08" + zipped(palm_card())[:900], "split-zip"),
    ],
    ids=["Deflate64", "last part", "first part"],
)
def test_an_unsupported_zip_is_not_called_damaged(name, content, code):
    (problem,) = cli("build", "palm", write(name, content), "--partial", status=1).problems
    assert (problem.code, problem.place) == (code, name)


@pytest.mark.skipif(os.name != "posix", reason="needs a sparse file of 4 GiB")
def test_an_old_macos_zip_whose_offsets_wrap_at_4_gib_is_refused_as_a_whole():
    archive = zipped(figshare())
    with zipfile.ZipFile(write("plain.zip", archive)) as opened:
        cut = opened.infolist()[9].header_offset
    with Path("PALM.zip").open("wb") as file:  # Later members lie 4 GiB past their stated offsets.
        file.write(archive[:cut])
        file.seek(2**32, os.SEEK_CUR)
        file.write(archive[cut:])
    result = cli("build", "palm", "PALM.zip", "--partial", "--skip-invalid", status=1)
    assert places(result) == {"wrapped-zip": "PALM.zip"}


@pytest.mark.parametrize("source", ["PALM.zip", "PALM.tgz"])
def test_an_output_that_cannot_be_written_is_not_blamed_on_the_source(source, monkeypatch):
    def deny(*_, **__):
        raise PermissionError(13, "Permission denied")

    mkdir = Path.mkdir
    write(source, zipped(figshare()) if "zip" in source else tarred(figshare(), "gz"))
    monkeypatch.setattr(tempfile, "TemporaryFile", deny)
    monkeypatch.setattr(
        Path, "mkdir", lambda p, *a, **k: (deny if p.name == "palm" else mkdir)(p, *a, **k)
    )
    assert list(places(cli("build", "palm", source, "--partial", status=1))) == ["unwritable"]


def zip_in_cp850(name, stated=None):
    entry, raw = zipfile.ZipInfo("_" * len(name)), name.encode("cp850")
    if stated:
        field = b"\1" + struct.pack("<I", zlib.crc32(stated.encode("cp850"))) + stated.encode()
        entry.extra = struct.pack("<HH", 0x7075, len(field)) + field
    return write("a.zip", zipped({entry: shots("a.jpg")["a.jpg"]}).replace(b"_" * len(name), raw))


def test_a_zips_unicode_name_is_used_unless_the_file_was_renamed_later():
    assert cli("build", "custom", zip_in_cp850("Søren.jpg", "Søren.jpg")).err == ""
    assert list(column("split")) == ["Søren"]
    cli("build", "custom", zip_in_cp850("new.jpg", "Søren.jpg"))
    assert list(column("split")) == ["new"]
    assert "which is a guess" in cli("build", "custom", zip_in_cp850("Søren.jpg")).err


def test_a_zip_whose_directory_is_cut_short_is_refused():
    data = bytearray(zipped(numbered(4)))
    data[data.index(b"PK\1\2") + 32] = 255  # The length of the first entry's comment.
    assert places(cli("build", "custom", write("a.zip", data), status=1)) == {"cut-off": "a.zip"}


def test_a_zipped_file_that_is_longer_than_its_entry_states_is_refused():
    jpeg = shots("a.jpg")["a.jpg"]
    data = patched(zipped({"a.jpg": jpeg + b"more"}), b"PK\1\2", 24, struct.pack("<I", len(jpeg)))
    data = patched(data, b"PK\1\2", 16, struct.pack("<I", zlib.crc32(jpeg)))
    result = cli("build", "custom", write("a.zip", data), status=1)
    assert places(result) == {"cut-off": "a.zip: a.jpg"}
