"""PALM and GAMMA as checked Hugging Face datasets. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING

from eyesets._errors import EyesetsError

__all__ = [
    "EyesetsError",
    "audit",
    "build",
    "collate",
    "folds",
    "load",
    "native_mask",
    "native_point",
    "publish",
    "report",
    "resize",
    "score",
    "show",
    "verify",
    "volume",
]

if TYPE_CHECKING:
    from eyesets._audit.command import audit
    from eyesets._build.command import build
    from eyesets._hub.command import publish
    from eyesets._pictures.overlay import show
    from eyesets._pictures.volume import volume
    from eyesets._report.command import report
    from eyesets._score.command import score
    from eyesets._store.load import load
    from eyesets._store.verify import verify
    from eyesets._train.collate import collate
    from eyesets._train.folds import folds
    from eyesets._train.resize import resize
    from eyesets._train.transform import native_mask, native_point
else:
    # Importing `datasets` takes a second, which `eyesets --help` should not.
    _HOMES = {
        "audit": "_audit.command",
        "build": "_build.command",
        "collate": "_train.collate",
        "folds": "_train.folds",
        "load": "_store.load",
        "native_mask": "_train.transform",
        "native_point": "_train.transform",
        "publish": "_hub.command",
        "report": "_report.command",
        "resize": "_train.resize",
        "score": "_score.command",
        "show": "_pictures.overlay",
        "verify": "_store.verify",
        "volume": "_pictures.volume",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'eyesets' has no attribute {name!r}")
        return getattr(import_module(f"eyesets.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
