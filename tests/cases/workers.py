"""Sources of every kind, and a check that other workers make the same of them as threads do."""

import re
import shutil
from pathlib import Path

from cases.clinic import DISC, clinic, numbered, png
from cases.contract import contract
from cases.patients import RECORDS
from cases.patients import clinic as with_patients
from cases.volumes import alone, in_each_format, speckle
from helpers import cli, snapshot, tarred, write_tree, zipped

_VALUES = b'photographs = "images/*"\n[masks.a]\nfiles = "a/{id}.png"\nvalues = [2, 3]'


def _volumes():
    (pattern, a), (_, b) = (in_each_format(name, speckle(name))["dicom"] for name in "ab")
    return alone(pattern, a | b)


SOURCES = {
    "masks and points": lambda: ("custom", clinic()),
    "a zip": lambda: ("palm", {"a.zip": zipped(contract("palm").files())}, "--partial"),
    "a compressed tar": lambda: (
        "gamma",
        {"a.tgz": tarred(contract("gamma").files(), "gz")},
        "--partial",
    ),
    "volumes": lambda: ("custom", _volumes()),
    "stand-ins and drawn splits": lambda: (
        "custom",
        with_patients(patient_id=RECORDS)
        | {"dataset.toml": b"splits.shares = { train = 0.5, test = 0.5 }"},
    ),
    "a background that another mask shows": lambda: (
        "custom",
        numbered(9) | {"a_masks/0001.png": png(DISC), "a_masks/0009.png": png((0, 0, 9, 9))},
    ),
    "a value that no mask holds": lambda: (
        "custom",
        numbered(9) | {"a/0001.png": png(DISC, 2), "dataset.toml": _VALUES},
    ),
    "a faulty file": lambda: ("custom", numbered(9) | {"images/0005.jpg": b"?"}, "--skip-invalid"),
}


def agree(kind, elsewhere):
    """`elsewhere` works like `cli`."""
    name, files, *flags = SOURCES[kind]()
    source = write_tree("source", files)
    lines = [
        ("build", name, source, *flags, "--dry-run"),
        *[("build", name, source, *flags, "--out", "work/full")] * 2,
        ("build", name, source, *flags, "--size", 16, "--out", "work/direct"),
        ("resize", "work/full", "--size", 16, "--out", "work/small"),
        ("verify", "work/small"),
        ("audit", "work/full", "--against", source, "--json"),
        ("audit", "work/full", "--against", "work/small", "--json"),
    ]
    lines = [line for line in lines if kind != "volumes" or line[2:4] != ("--against", source)]
    results = []
    for run in (cli, elsewhere):
        Path("work").mkdir()
        said = [run(*line) for line in lines]
        if "--skip-invalid" in flags:
            said.append(run("build", name, source, "--out", "work/stopped", status=1))
        results.append(([(each.out, each.err) for each in said], snapshot("work")))
        shutil.rmtree("work")
    assert re.search("^Reused", results[0][0][2][0], re.MULTILINE)
    assert results[1] == results[0]
