"""What `test_contract.py` needs to know of a dataset. Each has a CONTRACT in `cases/NAME.py`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points

from datasets import ClassLabel, Image, Value

from helpers import cli, loaded, write

NAMES = sorted(entry_points(group="eyesets.datasets").names)

TEXT, FLAG, INT, FLOAT = (Value(dtype) for dtype in ("string", "bool", "int32", "float32"))
PHOTOGRAPH, MASK = Image(mode="RGB"), Image(mode="L")
DR_GRADE = ClassLabel(names=["0", "1", "2", "3", "4"])


@dataclass(frozen=True)
class Contract:
    licence: str
    columns: dict
    files: Callable[[], dict] | None = None
    """Returns a small valid source as {path: bytes}. By default, that is the dataset's sample."""
    description: str = ""
    """A dataset.toml with which `build custom` gives the same masks as the builder."""


def masks(*names):
    """Return the columns of these masks, followed by their flags."""
    return {f"{name}_mask": MASK for name in names} | {f"has_{name}_mask": FLAG for name in names}


def columns(**own):
    """Return a dataset's own columns, between those that every dataset has."""
    fractions = {name.removesuffix("mask") + "fraction": FLOAT for name in own if own[name] == MASK}
    return {"image_id": TEXT, "image": PHOTOGRAPH, **own, "width": INT, "height": INT, **fractions}


def builder_class(name):
    return entry_points(group="eyesets.datasets")[name].load()


@cache
def _sample(name):
    return tuple(builder_class(name).draw_sample())


def contract(name):
    found = import_module(f"cases.{name.replace('-', '_')}").CONTRACT
    return replace(found, files=found.files or (lambda: dict(_sample(name))))


def assert_described_alike(name, source, build):
    """Assert that the contract's description gives the masks, labels and splits of a build."""
    toml = write("described.toml", contract(name).description.encode())
    assert cli("build", "custom", source, "--description", toml, "--out", "described").err == ""
    same = [c for c in contract(name).columns if c.endswith(("_mask", "_label", "vcdr"))]
    same += ["split"] * ("{split}" in contract(name).description)

    def values(folder):
        return [[row[column] for column in same] for _, row in sorted(loaded(folder).items())]

    assert values("described") == values(build)
