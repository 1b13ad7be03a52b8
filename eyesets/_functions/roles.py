"""The roles of a bare row's columns, which come without their manifest and go by their names."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from eyesets._folder.format1 import first_datasets
from eyesets._schema.columns import NAME_OF_ROLE, TRANSFORM_COLUMNS, Column, Role, flag_of


def declared_columns(row: Mapping[str, Any]) -> dict[str, Column]:
    """Those of the row's columns that are known to be a build's, and not a user's own."""
    names = list(row)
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
    roles = {column.role for column in found.values()}
    if Role.LABEL not in roles and (label := named_as(Role.LABEL, names)) and _is_class(row[label]):
        found[label] = Column(label, "int32", "", Role.LABEL, nullable=True, classes=("0", "1"))
    if (
        Role.VOLUME not in roles
        and (volume := named_as(Role.VOLUME, names))
        and isinstance(row[volume], list | None)
    ):
        found[volume] = Column(volume, "images", "", Role.VOLUME, nullable=True)
    return found


def named_as(role: Role, names: Iterable[str]) -> str | None:
    """The first name that a column of this role may have."""
    fitting = [name for name in names if re.fullmatch(NAME_OF_ROLE[role], name)]
    released = {c.name for about in first_datasets().values() for c in about.columns}
    return next(iter([name for name in fitting if name in released] or fitting), None)


def _is_class(value: Any) -> bool:
    """Or a null, which the NumPy and torch formats turn into NaN. A user's `label` may be more."""
    if value is None:
        return True
    array = np.asarray(value) if np.isscalar(value) or getattr(value, "shape", None) == () else None
    return array is not None and (
        array.dtype.kind in "iu" or (array.dtype.kind == "f" and bool(np.isnan(array)))
    )
