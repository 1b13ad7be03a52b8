"""Hashes what a row is made from, so that a later build can tell whether it would make the same."""

import hashlib
import json
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import xxhash

from eyesets._software import versions
from eyesets._sources.member import Member
from eyesets._volumes.frames import Frame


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
    return hash_of(versions())
