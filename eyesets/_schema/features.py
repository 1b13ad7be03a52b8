"""The declared columns as `datasets` features."""

from typing import Any

import datasets

from eyesets._schema.columns import Column, Columns, Role


def features_of(columns: Columns) -> datasets.Features:
    return datasets.Features({column.name: _feature(column) for column in columns})


def _feature(column: Column) -> Any:
    match column.dtype:
        case "image":
            return datasets.Image(mode="L" if column.role is Role.MASK else "RGB")
        case "images":
            return datasets.List(datasets.Image())
        case "class":
            return datasets.ClassLabel(names=list(column.classes))
    return datasets.Value(column.dtype)
