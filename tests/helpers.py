"""Running the product as users do, and writing files for it."""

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
needs_public = pytest.mark.skipif(
    not PUBLIC.is_dir(), reason="Name the datasets' folder in EYESETS_PUBLIC"
)
makes_links = pytest.mark.skipif(os.name == "nt", reason="Windows lets only some users make links")


def cli(*arguments, status=0):
    """The command line in this process, which spares each test a second of imports."""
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
    return SimpleNamespace(out=out.getvalue(), err=err.getvalue())


@contextlib.contextmanager
def files_up_to(size):
    """Within it, no file can grow beyond this size, as on a disk that fills up."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        # Python would keep a compiled module that the limit has cut short.
        with mock.patch.object(sys, "dont_write_bytecode", True):
            yield
        gc.collect()  # A writer that was left open would fail now.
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
    """Rows by id, with their split, and with each picture as its stored bytes."""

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
    cli("build", name, write_tree("source", files), "--partial", "--out", "out", *flags)
    return loaded("out")


def read(name, source, *more):
    """The rows that a build would store, from its builder, without the cost of writing them."""
    builder = entry_points(group="eyesets.datasets")[name].load()(source, *more, partial=True)
    rows = (row | {"split": s} for s in builder.found_splits for row in builder.checked_rows(s))
    return {next(iter(row.values())): row for row in rows}


def refused(name, files, *flags):
    """The message of a build that must fail and leave nothing."""
    message = cli("build", name, write_tree("source", files), "--partial", *flags, status=1).err
    assert not Path(name).exists()
    return message


def snapshot(folder):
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
