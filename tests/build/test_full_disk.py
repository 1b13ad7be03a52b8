"""On a full disk, a command gives one message, leaves nothing behind, and works on the next try."""

import re
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

import eyesets
from cases.clinic import build, numbered
from cases.screening import risks, split
from helpers import cli, command, files_up_to, python

pytest.importorskip("resource")
pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")

TEMPORARY = "A temporary file in "
COMMANDS = {
    "build chase --sample --out out/new": TEMPORARY,
    "build custom {clinic}/../in --label Glaucoma --out out/new": "out/new",
    "describe {clinic}/../in --out out/new.toml": "out/new.toml",
    "resize {gamma} --size 32 --oct-slices 1 --out out/new": "out/new",
    "audit {gamma}": TEMPORARY,
    "score {clinic} risks.csv --split test --per-sample out/new.csv": "out/new.csv",
    "compare {clinic} --model a=risks.csv --split test --out out/new.md": "out/new.md",
    "export {gamma} --to table --out out/new.csv": "out/new.csv",
    "export {gamma} --to table --out out/new.parquet": "out/new.parquet",
    "export {gamma} --to table --out out/new.xlsx": TEMPORARY,
    "export {gamma} --to coco --out out/new": "out/new",
}


def fails_and_then_works(arguments, size, place):
    Path("out").mkdir()
    with files_up_to(size):
        (said,) = cli(*arguments, status=1).err.splitlines()
    assert re.search(rf"{place}\S* cannot be written \(File too large\)\. Free some space", said)
    assert not list(Path("out").iterdir())
    cli(*arguments)


@pytest.mark.parametrize("line", COMMANDS)
def test_each_command_names_what_it_cannot_write_and_works_on_the_next_try(
    line, built_sample, screening
):
    risks("risks.csv", split("test"), "vit")
    arguments = [w.format(gamma=built_sample("gamma"), clinic=screening) for w in line.split()]
    fails_and_then_works(arguments, 200, COMMANDS[line])


@pytest.mark.parametrize(
    ("line", "size", "place"),
    [
        ("export custom --to table --out out/t.csv", 300, "out/t.csv.README.md"),
        ("export custom --to table --out out/t.xlsx", 3000, "out/t.xlsx"),
        ("report custom --out out/r.html", 20_000, "out/r.html"),
    ],
)
def test_the_disk_fills_after_the_first_file(line, size, place):
    build(numbered(1))
    fails_and_then_works(line.split(), size, place)


def test_loading_parquet_names_the_cache():
    build(numbered(1), "--format", "parquet")
    with files_up_to(200), pytest.raises(eyesets.EyesetsError, match="HF_DATASETS_CACHE"):
        eyesets.load("custom")
    assert len(eyesets.load("custom", split="test")) == 1


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_redirected_output_is_not_cut_short_in_silence():
    with Path("/dev/full").open("wb") as full:
        line = [sys.executable, "-m", "eyesets", "--version"]
        done = subprocess.run(line, stdout=full, stderr=subprocess.PIPE, text=True, timeout=60)
    (said,) = done.stderr.splitlines()
    assert (done.returncode, "output cannot be written" in said) == (1, True)


def limited(size, *arguments):
    script = (
        f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))\n"
        "from eyesets._cli import main; main()"
    )
    return python("-B", "-c", script, *arguments, status=1).err


def test_a_disk_with_no_room_at_all_is_explained():
    assert "Free some space" in limited(0, "list")


@pytest.mark.parametrize("missing", [1, 50_000])
def test_lxml_cuts_no_workbook_short(screening, missing, monkeypatch):
    pytest.importorskip("lxml")
    monkeypatch.setenv("OPENPYXL_LXML", "True")
    arguments = "export", screening, "--to", "table", "--out"
    command(*arguments, "whole.xlsx")
    size = ZipFile("whole.xlsx").getinfo("xl/worksheets/sheet1.xml").file_size
    assert TEMPORARY in limited(size - missing, *arguments, "cut.xlsx")
    assert not Path("cut.xlsx").exists()
