"""Hashes what a row is made from, so that a later build can tell whether it would make the same."""

import hashlib
import json
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache
from importlib import metadata
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import PIL
import xxhash
from PIL import features

from eyesets._sources.member import Member
from eyesets._version import __version__
from eyesets._volumes.frames import Frame

_LIBRARIES = (
    *("numpy", "scipy", "shapely", "zlib-ng", "deflate", "pyarrow", "datasets"),
    *("pydicom", "nibabel", "eyepy", "python-gdcm", "pyjpegls", "pylibjpeg"),
    *("pylibjpeg-libjpeg", "pylibjpeg-openjpeg", "pylibjpeg-rle"),
)
"""The libraries that decode, draw, scale or store pictures."""
_CODECS = ("jpg", "libjpeg_turbo", "jpg_2000", "zlib", "zlib_ng", "libtiff", "webp", "avif")


def hash_of(*facts: object) -> str:
    """Return a hash of plain data, arrays and dataclasses. A file counts by its `digest`.

    A dataclass's field with `compare=False` does not count.
    """
    return hashlib.sha256(json.dumps(facts, default=_as_json).encode()).hexdigest()[:32]


def _as_json(value: Any) -> object:
    match value:
        case bytes() | bytearray():
            return xxhash.xxh3_128_hexdigest(value)
        case Frame(file=file):
            header = file.header
            return file.member, value.index, header.size, header.bits, header.axes
        case Member():
            return value.digest
        case np.ndarray():
            return value.dtype.str, value.shape, value.tobytes()
        case set() | frozenset():
            return sorted(value)
        case _ if is_dataclass(value):
            return type(value).__name__, [
                getattr(value, f.name) for f in fields(value) if f.compare
            ]
    return repr(value)


def software() -> str:
    """Return a hash of eyesets and of the picture libraries, whose versions may change a row."""
    # Pillow may be linked to the system's codecs, which are upgraded without it.
    return hash_of(_installed(), PIL.__version__, list(map(features.version, _CODECS)))


@cache
def _installed() -> str:
    versions = {"eyesets": __version__}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return hash_of(versions, code_of("eyesets"))


@cache
def code_of(package: str) -> str:
    """Return a hash of a package's source. In a clone, that changes more often than the version."""
    return hash_of([path.read_bytes() for path in sorted(Path(str(files(package))).rglob("*.py"))])
