"""Checks a builder's attributes when its class is defined, so that a typo cannot lose values."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any

from eyesets._columns.features import features_of
from eyesets._columns.names import Role, point_names
from eyesets._columns.schema import Schema
from eyesets._errors import UsageError
from eyesets._plan.patterns import expanded
from eyesets._plan.releases import PHOTOGRAPHS
from eyesets._schema.about import Licence
from eyesets._schema.splits import SPLITS
from eyesets._score.rules import challenge_faults

_REQUIRED = {"NAME": str, "COLUMNS": Schema, "LICENCE": Licence}


def check_declaration(builder: Any) -> None:
    faults = list(_attribute_faults(builder)) or [*_name_faults(builder), *_release_faults(builder)]
    if faults:
        raise UsageError(f"{builder.__name__} is declared wrongly: {' '.join(faults)}")


def _attribute_faults(builder: Any) -> Iterator[str]:
    known = [*_REQUIRED, *(n for base in builder.__bases__ for n in dir(base) if n.isupper())]
    if sum("cases" in vars(base) for base in builder.__mro__) < 2:
        yield "It needs a method cases(files)."
    if "_info" in vars(builder):
        yield "Set DESCRIPTION, HOMEPAGE and CITATION in place of the method _info."
    for name in vars(builder):
        if name not in known and (close := get_close_matches(name, known, 1, 0.85)):
            yield f"{name} is not an attribute that eyesets reads; {close[0]} may be meant."
    for name, kind in _REQUIRED.items():
        if not isinstance(getattr(builder, name, None), kind):
            yield f"It needs {name}, which must be a {kind.__name__}."
    if not isinstance(builder.COUNTS, Iterable):
        yield "COUNTS must be a tuple. After a single Count, add a comma."
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", str(getattr(builder, "NAME", "none"))):
        yield "NAME must be in lower case, without spaces."
    for column in getattr(builder, "COLUMNS", ()):
        try:
            features_of([column])
        except ValueError:
            yield (
                f"`{column.name}` has the type {column.dtype!r}, which `datasets` does not know. "
                "Use a type such as string, bool, int32, float32 or class."
            )


def _name_faults(builder: Any) -> Iterator[str]:
    columns = builder.COLUMNS
    plain = (c.name for c in columns if c.role is not Role.POINT and c.dtype != "string")
    for name in point_names(plain):
        yield (
            f"`{name}_x` and `{name}_y` are named like a point, so `augment` would move them, but "
            f'`resize` would not. Declare them with point_columns("{name}"), or rename them.'
        )
    yield from _unknown("COUNTS has", (c.column for c in builder.COUNTS), columns.names(*Role))
    for count in builder.COUNTS:
        if count.published and len(count.published) != len(SPLITS):
            yield f"The count {count.title!r} needs three numbers: train, validation and test."
    on_record = builder.FINGERPRINTS
    yield from _unknown("FINGERPRINTS has", on_record.masks, columns.masks)
    derived = (name for names in on_record.derived.values() for name in names)
    yield from _unknown("FINGERPRINTS has", derived, columns.names(Role.LABEL))
    splits = [*on_record.labels, *on_record.points, *on_record.derived]
    splits += [split for count in builder.COUNTS for split in (*count.firm, *count.withheld)]
    yield from _unknown("It has the split", splits, SPLITS)
    if builder.SCORING:
        yield from challenge_faults(builder.SCORING, columns)


def _release_faults(builder: Any) -> Iterator[str]:
    for release in builder.RELEASES:
        photographs = list(expanded(release.paths.get(PHOTOGRAPHS, ())))
        if not photographs or not all("{id}" in pattern for pattern in photographs):
            yield f"{release.name!r} needs the key `{PHOTOGRAPHS}`, with {{id}} in each pattern."
        yield from _unknown(
            f"{release.name!r} is known by", expanded(release.known_by), release.paths
        )
    splits = [split for sibling in builder.SIBLINGS for split in sibling.sizes]
    splits += builder.IDS.splits.values() if builder.IDS else ()
    yield from _unknown("It has the split", splits, SPLITS)


def _unknown(subject: str, used: Iterable[str], known: Iterable[str]) -> Iterator[str]:
    choices = list(known)
    for name in dict.fromkeys(used):
        if name not in choices:
            yield f"{subject} `{name}`, which is not one of {', '.join(choices)}."
