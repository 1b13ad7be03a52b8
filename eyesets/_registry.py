"""Finds the installed datasets through their entry points."""

from functools import cache
from importlib.metadata import entry_points

from eyesets._errors import EyesetsError, UsageError
from eyesets._schema.columns import Column
from eyesets._schema.dataset import DatasetSpec
from eyesets._text import quoted

_GROUP = "eyesets.datasets"


def dataset_names() -> list[str]:
    return sorted(entry_points(group=_GROUP).names)


@cache
def find_spec(name: str) -> DatasetSpec:
    found = entry_points(group=_GROUP, name=name.lower())
    if not found:
        raise UsageError(
            f"There is no dataset {quoted(name)}. Choose from: {', '.join(dataset_names())}."
        )
    try:
        spec: DatasetSpec = found[name.lower()].load().spec
    except ImportError as error:
        raise EyesetsError(
            f"The {name} package cannot be imported ({error}). If a file of yours is named "
            f"{name}.py, rename it; otherwise install eyesets again."
        ) from error
    return spec


def all_specs() -> list[DatasetSpec]:
    return [find_spec(name) for name in dataset_names()]


@cache
def known_columns() -> dict[str, Column]:
    """Every dataset's columns by name, for rows that arrive without their manifest."""
    return {column.name: column for spec in all_specs() for column in spec.columns}
