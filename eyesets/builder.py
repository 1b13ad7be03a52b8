"""The base class of a dataset's builder, and all that a dataset declares.

docs/development.md adds a dataset step by step.
"""

from eyesets._build.base import FundusBuilder
from eyesets._build.read_case import Case
from eyesets._discover.layout import (
    Implied,
    JsonSheet,
    Layout,
    Marks,
    Masks,
    Photographs,
    RawVolume,
    Release,
    Scans,
    Sheet,
)
from eyesets._errors import EyesetsError
from eyesets._pictures.masks import MaskFormat
from eyesets._schema.about import Licence
from eyesets._schema.columns import (
    FOVEA_COLUMNS,
    SIZE_COLUMNS,
    Column,
    Columns,
    Role,
    fraction_columns,
    mask_columns,
)
from eyesets._schema.counts import Count
from eyesets._schema.fingerprints import Fingerprints
from eyesets._score.challenge import Scoring, Submission
from eyesets._score.metrics import auc, kappa
from eyesets._sheets.cells import Cell, CellError
from eyesets._sheets.format import FOVEA, Annotation, SheetFormat
from eyesets._sources.download import Download

__all__ = [
    "FOVEA",
    "FOVEA_COLUMNS",
    "SIZE_COLUMNS",
    "Annotation",
    "Case",
    "Cell",
    "CellError",
    "Column",
    "Columns",
    "Count",
    "Download",
    "EyesetsError",
    "Fingerprints",
    "FundusBuilder",
    "Implied",
    "JsonSheet",
    "Layout",
    "Licence",
    "Marks",
    "MaskFormat",
    "Masks",
    "Photographs",
    "RawVolume",
    "Release",
    "Role",
    "Scans",
    "Scoring",
    "Sheet",
    "SheetFormat",
    "Submission",
    "auc",
    "fraction_columns",
    "kappa",
    "mask_columns",
]
