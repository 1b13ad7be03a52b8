"""A build reads archives and folders however they are packed, within its size limits."""

import io
import struct
import sys
import tarfile
import zipfile
from pathlib import Path

import openpyxl
import pytest
from PIL import Image

from cases.gamma import gamma_c
from cases.palm import PALM, figshare
from eyesets._sources import walk
from helpers import (
    built,
    cli,
    encode,
    faults,
    loaded,
    makes_links,
    places,
    python,
    refused,
    snapshot,
    tarred,
    under,
    without,
    write,
    write_tree,
    zipped,
)

FILES = figshare()
MAC_TWINS = {f"__MACOSX/{Path(n).parent}/._{Path(n).name}": b"\0\5\x16\7" for n in FILES}
PACKINGS = {
    "zip from macOS": ("PALM.zip", zipped(under("PALM", FILES) | MAC_TWINS)),
    "stored zip": ("PALM.ZIP", zipped(FILES, zipfile.ZIP_STORED)),
    "bzip2 zip": ("PALM.zip", zipped(FILES, zipfile.ZIP_BZIP2)),
    "backslashes": ("PALM.zip", zipped({n.replace("/", "\\"): c for n, c in FILES.items()})),
    "capitals": ("PALM.zip", zipped({n.upper(): c for n, c in FILES.items()})),
    "jpeg": ("PALM.zip", zipped({n.replace(".jpg", ".jpeg"): c for n, c in FILES.items()})),
    "no extension": ("37786152", zipped(FILES)),
    "three deep": (
        "a.zip",
        zipped({"b.zip": zipped({"c.tar": tarred(FILES)}, zipfile.ZIP_STORED)}),
    ),
    "tar.xz": ("données d'œil 眼底/PALM (1).tar.xz", tarred(under(".", FILES), "xz")),
    "names that climb": ("PALM.zip", zipped(under("../..", FILES))),
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_any_packing_gives_the_same_rows(packing):
    name, content = PACKINGS[packing]
    assert "CC0" in cli("build", "palm", write(name, content), "--partial").out
    assert set(snapshot(".")) - {f"palm/{name}" for name in snapshot("palm")} == {name}
    assert loaded("palm") == built("palm", FILES)


@makes_links
def test_wrapper_folders_links_and_loops():
    elsewhere = write_tree("disk 2", FILES).absolute()
    wrapper = Path("my data/眼底/v1")
    wrapper.mkdir(parents=True)
    (wrapper / "PALM").symlink_to(elsewhere / "PALM")
    (wrapper / "loop").symlink_to("..")
    before = snapshot(elsewhere)
    cli("build", "palm", "my data", "--partial")
    assert loaded("palm") == built("palm", FILES)
    assert snapshot(elsewhere) == before


def encrypted():
    content = bytearray(zipped({"a.jpg": b"x"}))
    content[content.index(b"PK\1\2") + 8] |= 1
    return content


def flipped(content, part):
    position = content.index(part) + len(part) // 2
    return content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]


WRONG = {
    "other dataset": (zipped(gamma_c()), "nothing-found"),
    "REFUGE": (zipped({"REFUGE-Validation400/V0001.jpg": PALM[0].jpeg}), "nothing-found"),
    "HTML": (b"\n<!DOCTYPE html><title>Just a moment", "web-page"),
    "RAR": (b"Rar!\x1a\x07\x01\x00", "wrong-format"),
    "empty": (b"", "empty-file"),
    "encrypted": (encrypted(), "encrypted"),
    "cut-off zip": (zipped(FILES)[:-300], "cut-off"),
    "cut-off tar": (tarred({"a": bytes(512), "b": bytes(512)})[:1024], "cut-off"),
    "cut-off gzip": (tarred(FILES, "gz")[:-4], "cut-off"),
    "flipped bit": (flipped(zipped(FILES, zipfile.ZIP_STORED), PALM[1].jpeg), "cut-off"),
    "four deep": (
        zipped({"PALM.zip": zipped({"PALM.zip": zipped({"PALM.zip": zipped(FILES)})})}),
        "nested-too-deep",
    ),
}


@pytest.mark.parametrize("source", WRONG)
def test_a_wrong_source_is_explained(source):
    content, code = WRONG[source]
    found = places(cli("build", "palm", write("PALM.zip", content), "--partial", status=1))
    assert found[code].startswith("PALM.zip")
    assert not Path("palm").exists()


def test_the_message_about_a_wrong_source_says_what_it_holds():
    assert "It looks like GAMMA: try `eyesets build gamma`." in refused("palm", gamma_c())
    said = cli("build", "palm", write("a.zip", zipped({"cat.png": b"x"})), status=1).err
    assert (
        "a.zip holds 1 .png files, such as cat.png, but no PALM photograph in the folders" in said
    )


def test_an_empty_or_missing_source_and_wrong_arguments_are_explained():
    assert faults("palm", {}) == {"nothing-found": "source"}
    assert places(cli("build", "palm", "nowhere", status=1)) == {"not-found": "nowhere"}
    assert "gamma, hrf" in cli("build", "messidor", status=2).err
    cli("build", "palm", "source", "--sample", status=2)
    cli("build", "palm", "--format", "csv", status=2)


def test_licences_and_lock_files_that_a_shell_pattern_names_are_passed_over():
    extras = write("LICENSE", b"CC0"), write("~$Labels.xlsx", b"\5owner")
    cli("build", "palm", write_tree("source", FILES), *extras, "--partial")
    assert len(loaded("palm")) == len(PALM)
    assert places(cli("verify", "~nobody-here/palm", status=1)) == {
        "not-built": "~nobody-here/palm"
    }


def test_a_link_in_a_tar_is_not_followed():
    outside = write("outside.jpg", PALM[1].jpeg).absolute()
    write("PALM.tar", tarred(without(FILES, "N0001")))
    with tarfile.open("PALM.tar", "a") as archive:
        link = tarfile.TarInfo("PALM/Training/Images/N0001.jpg")
        link.type, link.linkname = tarfile.SYMTYPE, str(outside)
        archive.addfile(link)
    cli("build", "palm", "PALM.tar", "--partial")
    assert "N0001" not in loaded("palm")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such file name")
def test_text_from_a_source_stays_text():
    name = "\x1b[31m<script>[a](b)|`"
    files = under(name, FILES | {"PALM/Training/Images/N0001.jpg": b""})
    result = cli(
        "build", "palm", write(f"{name}.zip", zipped(files)), "--partial", "--skip-invalid"
    )
    assert "\x1b" not in result.out + result.err
    assert "\\x1b[31m<script>" in result.out
    card = Path("palm/README.md").read_text("utf-8")
    assert not any(markup in card for markup in ("\x1b", "<script>", "[a](b)"))


def sparse(path, size):
    with write(path, b"").open("wb") as file:
        file.truncate(size)


def huge_jpeg():
    jpeg = PALM[0].jpeg
    start = jpeg.index(b"\xff\xc0") + 5
    return jpeg[:start] + struct.pack(">HH", 10_001, 10_000) + jpeg[start + 4 :]


def far_cell():
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(buffer)
    return buffer.getvalue()


def capped(*arguments):
    script = (
        "import resource; resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)\n"
        "from eyesets._cli import main; main()"
    )
    return python(
        "-c", script, "build", "palm", *arguments, "--partial", "--workers", 2, status=1
    ).err


@pytest.mark.skipif(sys.platform != "linux", reason="needs a working memory cap")
class TestLimits:
    def test_pictures_and_sheets_over_the_limit_are_refused(self):
        train = write_tree("s", FILES) / "PALM/Training"
        sparse(train / "Images/N0001.jpg", 3 * 2**30)
        sparse(train / "Classification Labels.csv", 17 * 2**20)
        write(train / "Images/H0001.jpg", huge_jpeg())
        write(train / "Disc Masks/P0002.bmp", encode(Image.new("1", (10_001, 10_000)), "PNG"))
        write(train / "far.xlsx", far_cell())
        message = capped("s")
        assert "N0001.jpg is 3,072 MB, over the limit of 256 MB" in message
        assert "Labels.csv is 17 MB, over the limit of 16 MB" in message
        assert "H0001.jpg has more than 100 megapixels" in message
        assert "P0002.bmp has more than 100 megapixels" in message

    def test_five_million_members(self):
        one = zipped({"a": b""}, zipfile.ZIP_STORED)
        start, end = one.index(b"PK\1\2"), one.index(b"PK\5\6")
        directory = one[start:end] * 5_000_001
        trailer = struct.pack("<4s4H2LH", b"PK\5\6", 0, 0, 1, 1, len(directory), start, 0)
        assert "more than 5,000,000 files" in capped(
            write("many.zip", one[:start] + directory + trailer)
        )

    def test_too_many_members_of_a_tar(self, monkeypatch):
        monkeypatch.setattr(walk, "MEMBERS", 20)
        write("many.tgz", tarred({f"a/{n}.bin": b"" for n in range(21)}, "gz"))
        assert "files, which is the limit" in cli("build", "palm", "many.tgz", status=1).err

    def test_a_tar_header_that_asks_for_gigabytes(self):
        header = tarfile.TarInfo("././@LongLink")
        header.type, header.size = tarfile.GNUTYPE_LONGNAME, 4 * 2**30
        sparse("a.tar", 5 * 2**30)
        with Path("a.tar").open("r+b") as file:
            file.write(header.tobuf(tarfile.GNU_FORMAT))
        assert "a.tar is damaged" in capped("a.tar")
