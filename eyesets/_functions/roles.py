"""The roles of bare rows' columns, which come without their manifest and go by their names."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from eyesets._arguments import as_scalar
from eyesets._folder.format1 import first_datasets
from eyesets._schema.columns import NAME_OF_ROLE, TRANSFORM_COLUMNS, Column, Role, flag_of

POOL_COLUMN = "dataset"


def declared_columns(*rows: Mapping[str, Any]) -> dict[str, Column]:
    """Those of the rows' columns that are known to be a build's, and not a user's own."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    # In a batch of nulls, nothing but its name could show the type of a column such as `vcdr`.
    known = {c.name: c for about in first_datasets().values() for c in about.columns}
    known |= {column.name: column for column in TRANSFORM_COLUMNS}
    for name in names:
        if name in known:
            continue
        if re.fullmatch(NAME_OF_ROLE[Role.MASK], name) and flag_of(name) in names:
            known[name] = Column(name, "image", "", Role.MASK, nullable=True)
            known[flag_of(name)] = Column(flag_of(name), "bool", "", nullable=True)
        elif name.endswith("_fraction") and flag_of(name.replace("_fraction", "_mask")) in names:
            known[name] = Column(name, "float32", "", nullable=True)
    found = {name: known[name] for name in names if name in known}
    for label in label_names(names):
        # A user's own `label` may be anything.
        if all(isinstance(as_scalar(row.get(label)), int | None) for row in rows):
            found[label] = Column(label, "int32", "", Role.LABEL, nullable=True, classes=("0", "1"))
    volume = named_as(Role.VOLUME, names)
    if volume and all(isinstance(row.get(volume), list | None) for row in rows):
        found[volume] = Column(volume, "images", "", Role.VOLUME, nullable=True)
    return found


def mask_names(*rows: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(name for name, c in declared_columns(*rows).items() if c.role is Role.MASK)


def label_names(names: Iterable[str]) -> list[str]:
    """The label's column or, in a pool, that of each dataset."""
    names = list(names)
    fitting = [name for name in names if re.fullmatch(NAME_OF_ROLE[Role.LABEL], name)]
    if POOL_COLUMN in names or not fitting:
        return fitting
    # Beside its `label`, a custom build may have kept a column such as `grade`.
    return ["label" if fitting[0] == "label" else str(named_as(Role.LABEL, names))]


def named_as(role: Role, names: Iterable[str]) -> str | None:
    """The first name that a column of this role may have."""
    fitting = [name for name in names if re.fullmatch(NAME_OF_ROLE[role], name)]
    released = {c.name for about in first_datasets().values() for c in about.columns}
    return next(iter([name for name in fitting if name in released] or fitting), None)
