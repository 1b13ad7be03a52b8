"""The base class of a dataset's builder, and the classes with which a builder declares its data.

docs/add-a-dataset.md shows how to add a dataset, step by step.
"""

from eyesets._build.base import FundusBuilder
from eyesets._build.read_case import Case
from eyesets._discover.files import File, Files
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
from eyesets._discover.listed import CaseFiles
from eyesets._errors import EyesetsError
from eyesets._schema.about import Licence, Submission
from eyesets._schema.columns import (
    FOVEA_COLUMNS,
    SIZE_COLUMNS,
    Column,
    MaskFormat,
    fraction_columns,
    mask_columns,
    point_columns,
)
from eyesets._schema.names import Role
from eyesets._schema.published import Count, Fingerprints
from eyesets._schema.schema import Columns, Schema
from eyesets._score.challenge import Scoring
from eyesets._score.metrics import auc, kappa, sensitivity_at_specificity_85
from eyesets._sheets.cells import Cell, CellError
from eyesets._sheets.format import FOVEA, Annotation, SheetFormat
from eyesets._sources.download import Download

__all__ = [
    "FOVEA",
    "FOVEA_COLUMNS",
    "SIZE_COLUMNS",
    "Annotation",
    "Case",
    "CaseFiles",
    "Cell",
    "CellError",
    "Column",
    "Columns",
    "Count",
    "Download",
    "EyesetsError",
    "File",
    "Files",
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
    "Schema",
    "Scoring",
    "Sheet",
    "SheetFormat",
    "Submission",
    "auc",
    "fraction_columns",
    "kappa",
    "mask_columns",
    "point_columns",
    "sensitivity_at_specificity_85",
]
