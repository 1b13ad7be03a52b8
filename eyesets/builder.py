"""The base class of a dataset's builder, and the classes with which a builder declares its data.

docs/add-a-dataset.md shows how to add a dataset, step by step.
"""

from eyesets._build.base import FundusBuilder
from eyesets._build.read_case import Case
from eyesets._columns.column import Column, MaskFormat, mask_columns, point_columns
from eyesets._columns.names import Role
from eyesets._columns.schema import Schema
from eyesets._errors import EyesetsError
from eyesets._plan.case_files import CaseFiles, File
from eyesets._plan.files import Files
from eyesets._plan.releases import Ids, Release, Sibling
from eyesets._schema.about import Licence, Submission
from eyesets._schema.published import Count, Fingerprints
from eyesets._score.challenge import Masks, Scoring
from eyesets._score.metrics import auc, kappa, sensitivity_at_specificity_85
from eyesets._sheets.cells import Cell, CellError
from eyesets._sheets.format import Annotation
from eyesets._sources.download import Download

__all__ = [
    "Annotation",
    "Case",
    "CaseFiles",
    "Cell",
    "CellError",
    "Column",
    "Count",
    "Download",
    "EyesetsError",
    "File",
    "Files",
    "Fingerprints",
    "FundusBuilder",
    "Ids",
    "Licence",
    "MaskFormat",
    "Masks",
    "Release",
    "Role",
    "Schema",
    "Scoring",
    "Sibling",
    "Submission",
    "auc",
    "kappa",
    "mask_columns",
    "point_columns",
    "sensitivity_at_specificity_85",
]
