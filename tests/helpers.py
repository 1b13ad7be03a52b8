"""Helpers that run eyesets as a user would, write its input files and read its builds."""

import contextlib
import gc
import io
import json
import logging
import os
import pickle
import subprocess
import sys
import tarfile
import zipfile
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import datasets
import numpy as np
import openpyxl
import pytest
from PIL import Image

from eyesets._cli import main

CHECKOUT = Path(__file__).parents[1]
PUBLIC = Path(os.environ.get("EYESETS_PUBLIC", "nowhere")).absolute()
"""The folder of whole public datasets, unpacked, which EYESETS_PUBLIC names.

    chase/        28 photographs and 56 masks, with no subfolders
    drive/DRIVE/  training/ and test/, each with images/, 1st_manual/, mask/; and test/2nd_manual/
    stare/        stare-images/, labels-ah/, labels-vk/, with 20 PPM files each, not gzipped
    hrf/          images/, manual1/, mask/
    idrid/        "A. Segmentation/", "B. Disease Grading/", "C. Localization/"
    rite/AV_groundTruth/      training/ and test/, each with images/, av/, vessel/
    les-av/LES-AV/            images/, arteries/, veins/, Data.xlsx and the rest of the archive
    drishti/Drishti-GS1_files/   Training/ with Images/ and GT/; Test/ with Images/ and Test_GT/
    kermany/OCT2017/test/     1,000 B-scans, in a folder for each class
    tvhl/         "EYE FUNDUS/" and OCT/ for the patients from 0800 on, and their two sheets
    oct/          cirrus-layers/, hc-ms/ and spectralis-disc/, as PNG files
    predictions/DRIVE/DRIU/   DRIU's 20 published vessel maps, 01_test.png to 20_test.png
    predictions/DRIVE/HED/    HED's, likewise
    idrid_copies.csv          a, b: pairs of copies, like seg/train/IDRiD_01, gra/train/IDRiD_102

Eight more sheets hold the expected values, with a row for each photograph. Each has the columns id,
split, file and sha256, and those below. A column that ends in _px is a mask's area in pixels.

    chase.csv     child, eye, ho1_px, ho2_px
    drive.csv     manual1_px, manual2_px, fov_px
    stare.csv     ah_px, vk_px
    hrf.csv       label, vessel_px, fov_px
    idrid.csv     part (segmentation or grading), MA_px, HE_px, EX_px, SE_px, OD_px, dr_grade,
                  dme_risk, od_x, od_y, fovea_x, fovea_y
    rite.csv      artery_px, vein_px, vessel_px
    les-av.csv    diagnosis, eye, artery_px, vein_px, vessel_px, fov_px; it has no split
    drishti.csv   glaucoma, disc_ge3_px, cup_ge3_px, vcdr_ge3; ge3 is at least three votes
"""
needs_public = pytest.mark.skipif(
    not PUBLIC.is_dir(), reason="Name the datasets' folder in EYESETS_PUBLIC"
)
makes_links = pytest.mark.skipif(os.name == "nt", reason="Windows lets only some users make links")


def cli(*arguments, status=0):
    """Run the command line in this process, which is faster, and assert its exit status."""
    out, err, log = io.StringIO(), io.StringIO(), logging.getLogger("eyesets")
    with (
        mock.patch.object(sys, "argv", ["eyesets", *map(str, arguments)]),
        mock.patch.multiple(log, handlers=[], propagate=True),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as stop,
    ):
        main()
    assert stop.value.code == status, out.getvalue() + err.getvalue()
    problems = getattr(stop.value.__context__, "problems", ())
    return SimpleNamespace(out=out.getvalue(), err=err.getvalue(), problems=problems)


def places(result):
    """Return the place of each problem that stopped a command, or that an error lists, by code."""
    return {problem.code: problem.place for problem in result.problems}


@contextlib.contextmanager
def files_up_to(size):
    """Stop every file from growing beyond `size` bytes, as a full disk would."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        # Otherwise Python could cache a .pyc file that the limit has cut short.
        with mock.patch.object(sys, "dont_write_bytecode", True):
            yield
        gc.collect()  # This makes a writer that was left open fail while the limit holds.
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def scored(*arguments):
    return json.loads(cli("score", *arguments, "--json").out)


def python(*arguments, status=0, **options):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        stdin=subprocess.DEVNULL,
        timeout=600,
        **options,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return SimpleNamespace(out=done.stdout, err=done.stderr)


def command(*arguments, **options):
    return python("-m", "eyesets", *arguments, **options)


def stored(data):
    """Return the rows of all splits by id, with each picture as its stored bytes."""

    def plain(value):
        if isinstance(value, list):
            return [plain(item) for item in value]
        return value["bytes"] if isinstance(value, dict) else value

    return {
        next(iter(row.values())): {name: plain(value) for name, value in row.items()}
        | {"split": split}
        for split, dataset in data.items()
        for table in dataset.with_format("arrow").iter(4)
        for row in table.to_pylist()
    }


def loaded(folder, *config, **options):
    return stored(datasets.load_dataset(str(Path(folder).absolute()), *config, **options))


def built(name, files, *flags):
    """Write `files` to ./source, build them into ./out, and return the rows by id."""
    cli("build", name, write_tree("source", files), "--partial", "--out", "out", *flags)
    return loaded("out")


def read(name, source, *more):
    """Return the rows that a build would store, without spending time on writing them."""
    builder = entry_points(group="eyesets.datasets")[name].load()(source, *more, partial=True)
    rows = (row | {"split": s} for s in builder.found_splits for row in builder.checked_rows(s))
    return {next(iter(row.values())): row for row in rows}


def refused(name, files, *flags):
    """Assert that a build of `files` fails and leaves nothing behind, and return its message."""
    message = cli("build", name, write_tree("source", files), "--partial", *flags, status=1).err
    assert not Path(name).exists()
    return message


def faults(name, files, *flags):
    """Assert that a build of `files` fails and leaves nothing behind, and return its `places`."""
    result = cli("build", name, write_tree("source", files), "--partial", *flags, status=1)
    assert not Path(name).exists()
    return places(result)


def snapshot(folder):
    """Return the content of every file in `folder`, by its relative path."""
    return {
        p.relative_to(folder).as_posix(): p.read_bytes()
        for p in Path(folder).rglob("*")
        if p.is_file()
    }


def pixels(data):
    return np.asarray(Image.open(io.BytesIO(data)))


def encode(picture, format, **options):
    buffer = io.BytesIO()
    picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    picture.save(buffer, format, **options)
    return buffer.getvalue()


def xlsx(*worksheets):
    return _workbook(pickle.dumps([[list(row) for row in rows] for rows in worksheets]))


@cache
def _workbook(pickled):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for rows in pickle.loads(pickled):
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def csv(rows, delimiter=",", end="\n", encoding="utf-8"):
    return "".join(delimiter.join(map(str, row)) + end for row in rows).encode(encoding)


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files, compression=""):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in reversed(files.items()):
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content)
    return Path(path)


def write_tree(folder, files):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write(Path(folder, name), content)
    return Path(folder)


def without(files, *parts):
    return {name: content for name, content in files.items() if not any(p in name for p in parts)}


def under(prefix, files):
    return {f"{prefix}/{name}": content for name, content in files.items()}
