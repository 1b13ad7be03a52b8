"""Build checked Hugging Face datasets from eye-imaging archives, and score predictions.

Only the names in `__all__` are public.
"""

import warnings
from importlib import import_module
from typing import TYPE_CHECKING

from eyesets._errors import EyesetsError, UsageError
from eyesets._version import __version__

# `requests` before 2.33 warns of the chardet 7 that eyesets may have brought, though it works.
warnings.filterwarnings("ignore", r"urllib3 \(.+\) or chardet \(7\.", module="requests")

__all__ = [
    "Audit",
    "Comparison",
    "DryRun",
    "Estimate",
    "EyesetsError",
    "Publication",
    "Scores",
    "UsageError",
    "Verification",
    "__version__",
    "audit",
    "augment",
    "available",
    "build",
    "collate",
    "compare",
    "describe",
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
    from eyesets._audit.findings import Audit
    from eyesets._available import available
    from eyesets._build.command import DryRun, build
    from eyesets._description.draft.command import describe
    from eyesets._export.command import export
    from eyesets._publish.command import Publication, publish
    from eyesets._report.command import report
    from eyesets._resize.command import resize
    from eyesets._score.bootstrap import Estimate
    from eyesets._score.command import score
    from eyesets._score.compare import compare
    from eyesets._score.comparison import Comparison
    from eyesets._score.scores import Scores
    from eyesets._score.submission import submission
    from eyesets._training.augment import augment
    from eyesets._training.collate import collate
    from eyesets._training.folds import folds
    from eyesets._training.load import load
    from eyesets._training.native import native_mask, native_point
    from eyesets._training.pool import pool
    from eyesets._training.show import show
    from eyesets._training.table import table
    from eyesets._training.volume import volume
    from eyesets._verify import Verification, verify
else:
    # Names are imported on first use, so that `eyesets --help` does not wait a second for
    # the import of `datasets`.
    _MODULES = {
        "Audit": "_audit.findings",
        "Comparison": "_score.comparison",
        "DryRun": "_build.command",
        "Estimate": "_score.bootstrap",
        "Publication": "_publish.command",
        "Scores": "_score.scores",
        "Verification": "_verify",
        "audit": "_audit.command",
        "augment": "_training.augment",
        "available": "_available",
        "build": "_build.command",
        "collate": "_training.collate",
        "compare": "_score.compare",
        "describe": "_description.draft.command",
        "export": "_export.command",
        "folds": "_training.folds",
        "load": "_training.load",
        "native_mask": "_training.native",
        "native_point": "_training.native",
        "pool": "_training.pool",
        "publish": "_publish.command",
        "report": "_report.command",
        "resize": "_resize.command",
        "score": "_score.command",
        "show": "_training.show",
        "submission": "_score.submission",
        "table": "_training.table",
        "verify": "_verify",
        "volume": "_training.volume",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'eyesets' has no attribute {name!r}")
        return getattr(import_module(f"eyesets.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
