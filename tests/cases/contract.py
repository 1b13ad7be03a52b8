"""What `test_contract.py` needs to know of a dataset. Each has a CONTRACT in `cases/NAME.py`."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import entry_points

from datasets import Image, Value

NAMES = sorted(entry_points(group="eyesets.datasets").names)

TEXT, FLAG, INT, FLOAT = (Value(dtype) for dtype in ("string", "bool", "int32", "float32"))
PHOTOGRAPH, MASK = Image(mode="RGB"), Image(mode="L")


@dataclass(frozen=True)
class Contract:
    files: Callable[[], dict]
    """Returns a small valid source as {path: bytes}. The first JPEG, TIFF or PPM in it must be a
    photograph."""
    licence: str
    columns: dict


def contract(name):
    return import_module(f"cases.{name.replace('-', '_')}").CONTRACT
