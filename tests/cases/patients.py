"""A synthetic clinic with invented patients, and a search for their details in any output."""

import base64
import gzip
import io
import json
import re
import zipfile
from pathlib import Path

import pyarrow.parquet as pq

from cases.clinic import shots
from helpers import csv

NAMES = ["Testy Fictional", "Nora Notreal", "Ivan Invented", "Mona Madeup", "Pete Pretend"]
NAMES += ["Sam Specimen"]
RECORDS = [str(5510937046 + 2011 * n) for n in range(6)]
BORN = [f"19{52 + n}-0{n + 1}-2{n}" for n in range(6)]
CODES = [f"P0{n}" for n in range(1, 7)]
BY_RECORD = [f"{record}_{eye}" for record in RECORDS for eye in ("OD", "OS")]


def clinic(names=None, **columns):
    """Each column has one value for each patient, and the patients have equally many names."""
    patients = len(next(iter(columns.values())))
    names = names or [f"IMG_{n + 1:04d}" for n in range(2 * patients)]
    rows = [
        (f"{name}.jpg", patient % 2, *(values[patient] for values in columns.values()))
        for n, name in enumerate(names)
        for patient in [n * patients // len(names)]
    ]
    files = shots(*(f"images/{name}.jpg" for name in names))
    return files | {"metadata.csv": csv([("file_name", "label", *columns), *rows])}


def unpacked(data):
    """Yield the bytes, and whatever they hold in a compressed or encoded form."""
    yield gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    if data.startswith(b"PAR1"):
        for row in pq.read_table(io.BytesIO(data)).to_pylist():
            yield repr(row).encode()
    elif data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            yield from map(archive.read, archive.namelist())
    yield from map(base64.b64decode, re.findall(rb"base64,([\w+/=]+)", data))


def leaks(place, *secrets):
    """Return the secrets that are in a file or a folder, in any letter case."""
    # Builds hold hashes that differ with each key, and a short number turns up in them by chance.
    assert not [secret for secret in secrets if re.fullmatch(r"(?i)[0-9a-f]{1,7}", secret)]
    files = [path for path in (Path(place), *Path(place).rglob("*")) if path.is_file()]
    assert files
    parts = (
        part
        for file in files
        for part in (bytes(file.relative_to(place)), *unpacked(file.read_bytes()))
    )
    everything = b"\n".join(parts).lower()
    return {
        secret
        for secret in secrets
        for form in (secret, json.dumps(secret)[1:-1])
        if form.encode().lower() in everything
    }
