"""The base class of a dataset's builder, and the classes with which a builder declares its data.

docs/add-a-dataset.md shows how to add a dataset, step by step.
"""

from eyesets._build.base import FundusBuilder
from eyesets._columns.column import Column, MaskFormat
from eyesets._columns.kind import Case
from eyesets._columns.label import yes_or_no
from eyesets._columns.mask import mask_columns
from eyesets._columns.names import Role
from eyesets._columns.oct import oct_columns
from eyesets._columns.point import point_columns
from eyesets._columns.schema import Schema
from eyesets._errors import EyesetsError
from eyesets._plan.case_files import BScan, CaseFiles, File
from eyesets._plan.files import Files
from eyesets._plan.releases import Copy, Ids, Release, Sibling
from eyesets._schema.about import Licence
from eyesets._schema.challenge import Challenge
from eyesets._schema.published import Count, Fingerprints
from eyesets._sheets.cells import Cell, CellError
from eyesets._sources.download import Download

__all__ = [
    "BScan",
    "Case",
    "CaseFiles",
    "Cell",
    "CellError",
    "Challenge",
    "Column",
    "Copy",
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
    "Release",
    "Role",
    "Schema",
    "Sibling",
    "mask_columns",
    "oct_columns",
    "point_columns",
    "yes_or_no",
]
