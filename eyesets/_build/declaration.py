"""Checks a dataset's declaration as its class is defined, since a typo would lose values later."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any

from eyesets._discover.layout import Layout, Masks, Photographs, Scans
from eyesets._errors import UsageError
from eyesets._schema.columns import SPLITS, Role, Schema
from eyesets._schema.features import features_of, fits

_REQUIRED = {"NAME": str, "COLUMNS": Schema, "LAYOUT": Layout}
_OPTIONAL = ("COUNTS", "FINGERPRINTS", "ORIGIN", "SCORING", "HUB_METADATA")


def check_declaration(builder: Any) -> None:
    faults = list(_attribute_faults(builder)) or [*_name_faults(builder), *_place_faults(builder)]
    if faults:
        raise UsageError(f"{builder.__name__} is declared wrongly: {' '.join(faults)}")


def _attribute_faults(builder: Any) -> Iterator[str]:
    known = [*_REQUIRED, *_OPTIONAL]
    for name in vars(builder):
        if name not in known and (close := get_close_matches(name, known, 1, 0.85)):
            yield f"{name} means nothing; {close[0]} may be meant."
    for name, kind in _REQUIRED.items():
        if not isinstance(getattr(builder, name, None), kind):
            yield f"It needs {name}, a {kind.__name__}."
    if not re.fullmatch(r"[a-z][a-z0-9_]*", str(getattr(builder, "NAME", "none"))):
        yield "NAME must be one word in lower case."
    for column in getattr(builder, "COLUMNS", ()):
        try:
            features_of([column])
        except ValueError:
            yield f"`{column.name}` has the type {column.dtype!r}, which `datasets` does not know."


def _name_faults(builder: Any) -> Iterator[str]:
    columns, layout, scoring = builder.COLUMNS, builder.LAYOUT, builder.SCORING
    names = [column.name for column in columns]
    values = ["fovea", *columns.names(Role.LABEL, Role.TRAIT, Role.OTHER)]
    places = [place for _, place, _ in layout.places] + list(scoring.masks if scoring else ())
    yield from _unknown("A sheet gives", (item.name for item in layout.sheets.annotations), values)
    yield from _unknown("LAYOUT implies", (item.column for item in layout.implied), names)
    yield from _unknown("COUNTS has", (count.column for count in builder.COUNTS), names)
    together = (mask for group in layout.masks_shipped_together for mask in group)
    yield from _unknown("LAYOUT ships", together, columns.masks)
    if scoring:
        yield from _unknown("SCORING reads", (a.name for a in scoring.label), [columns.label.name])
    for place in places:
        if isinstance(place, Masks):
            yield from _unknown(f"{place.pattern!r} fills", place.format.columns, columns.masks)
        if isinstance(place, Photographs):
            yield from _unknown(f"{place.pattern!r} gives", place.values, values)
    splits = [
        *layout.id_ranges,
        *builder.FINGERPRINTS.labels,
        *(p.split for p in places if p.split),
    ]
    splits += [split for count in builder.COUNTS for split in count.firm]
    yield from _unknown("It has the split", splits, SPLITS)


def _place_faults(builder: Any) -> Iterator[str]:
    columns, layout = {column.name: column for column in builder.COLUMNS}, builder.LAYOUT
    for _, place, _ in layout.places:
        if isinstance(place, Scans) and not builder.COLUMNS.volume:
            yield f"{place.pattern!r} holds B-scans, but no column has the role of a volume."
        if not isinstance(place, Photographs):
            continue
        if not place.split and not layout.id_ranges:
            yield f"{place.pattern!r} needs a split, since LAYOUT has no id_ranges."
        for name, value in place.values.items():
            if name in columns and not fits(value, columns[name]):
                yield f"{place.pattern!r} gives {value!r}, which `{name}` cannot hold."


def _unknown(subject: str, used: Iterable[str], known: Iterable[str]) -> Iterator[str]:
    choices = list(known)
    for name in dict.fromkeys(used):
        if name not in choices:
            yield f"{subject} `{name}`, which is none of {', '.join(choices)}."
