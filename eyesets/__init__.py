"""Eye-imaging archives as checked Hugging Face datasets. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING

from eyesets._errors import EyesetsError
from eyesets._version import __version__

__all__ = [
    "EyesetsError",
    "__version__",
    "audit",
    "augment",
    "build",
    "collate",
    "export",
    "folds",
    "load",
    "native_mask",
    "native_point",
    "pool",
    "publish",
    "report",
    "resize",
    "score",
    "show",
    "submission",
    "table",
    "verify",
    "volume",
]

if TYPE_CHECKING:
    from eyesets._audit.command import audit
    from eyesets._build.command import build
    from eyesets._export.command import export
    from eyesets._functions.augment import augment
    from eyesets._functions.collate import collate
    from eyesets._functions.folds import folds
    from eyesets._functions.load import load
    from eyesets._functions.native import native_mask, native_point
    from eyesets._functions.pool import pool
    from eyesets._functions.show import show
    from eyesets._functions.table import table
    from eyesets._functions.volume import volume
    from eyesets._publish.command import publish
    from eyesets._report.command import report
    from eyesets._resize.command import resize
    from eyesets._score.command import score
    from eyesets._score.submission import submission
    from eyesets._verify.command import verify
else:
    # Importing `datasets` takes a second, which `eyesets --help` should not.
    _MODULES = {
        "audit": "_audit.command",
        "augment": "_functions.augment",
        "build": "_build.command",
        "collate": "_functions.collate",
        "export": "_export.command",
        "folds": "_functions.folds",
        "load": "_functions.load",
        "native_mask": "_functions.native",
        "native_point": "_functions.native",
        "pool": "_functions.pool",
        "publish": "_publish.command",
        "report": "_report.command",
        "resize": "_resize.command",
        "score": "_score.command",
        "show": "_functions.show",
        "submission": "_score.submission",
        "table": "_functions.table",
        "verify": "_verify.command",
        "volume": "_functions.volume",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'eyesets' has no attribute {name!r}")
        return getattr(import_module(f"eyesets.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
