"""Checks a builder's attributes when its class is defined, so that a typo cannot lose values."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any

from eyesets._discover.layout import Layout, Masks, Photographs, Scans
from eyesets._errors import UsageError
from eyesets._schema.about import Licence
from eyesets._schema.features import features_of, fits
from eyesets._schema.names import Role
from eyesets._schema.schema import Schema
from eyesets._schema.splits import SPLITS

_REQUIRED = {"NAME": str, "COLUMNS": Schema}
_OPTIONAL = ("COUNTS", "FINGERPRINTS", "ORIGIN", "SCORING", "MASKS_ARE_WHITE", "HUB_METADATA")


def check_declaration(builder: Any) -> None:
    faults = list(_attribute_faults(builder)) or [*_name_faults(builder), *_layout_faults(builder)]
    if faults:
        raise UsageError(f"{builder.__name__} is declared wrongly: {' '.join(faults)}")


def _attribute_faults(builder: Any) -> Iterator[str]:
    known, required = [*_REQUIRED, "LAYOUT", *_OPTIONAL], _REQUIRED | {"LAYOUT": Layout}
    if builder.LAYOUT is None:
        known += ["LICENCE", "DESCRIPTION", "HOMEPAGE", "CITATION"]
        required = _REQUIRED | {"LICENCE": Licence}
        if sum("cases" in vars(base) for base in builder.__mro__) < 2:
            yield "It needs a method cases(files), or a LAYOUT."
    for name in vars(builder):
        if name not in known and (close := get_close_matches(name, known, 1, 0.85)):
            yield f"{name} is not an attribute that eyesets reads; {close[0]} may be meant."
    for name, kind in required.items():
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
    columns, scoring = builder.COLUMNS, builder.SCORING
    yield from _unknown("COUNTS has", (c.column for c in builder.COUNTS), columns.names(*Role))
    for count in builder.COUNTS:
        if count.published and len(count.published) != len(SPLITS):
            yield f"The count {count.title!r} needs three numbers: train, validation and test."
    on_record = builder.FINGERPRINTS
    yield from _unknown("FINGERPRINTS has", on_record.masks, columns.masks)
    splits = [*on_record.labels, *on_record.points]
    splits += [split for count in builder.COUNTS for split in (*count.firm, *count.withheld)]
    yield from _unknown("It has the split", splits, SPLITS)
    if scoring:
        labels = (way.name for way in scoring.label)
        yield from _unknown("SCORING reads", labels, columns.names(Role.LABEL))
        for place in scoring.masks:
            yield from _unknown(f"{place.pattern!r} fills", place.format.columns, columns.masks)


def _layout_faults(builder: Any) -> Iterator[str]:
    if (layout := builder.LAYOUT) is None:
        return
    schema, places = builder.COLUMNS, [place for _, place, _ in layout.places]
    columns = {column.name: column for column in schema}
    values = [point.name for point in schema.points]
    values += schema.names(Role.LABEL, Role.POINT, Role.TRAIT, Role.OTHER)
    yield from _unknown("A sheet gives", (item.name for item in layout.sheets.annotations), values)
    yield from _unknown("LAYOUT implies", (item.column for item in layout.implied), columns)
    together = (mask for group in layout.masks_shipped_together for mask in group)
    yield from _unknown("LAYOUT ships", together, schema.masks)
    splits = [*layout.id_ranges, *(place.split for place in places if place.split)]
    yield from _unknown("It has the split", splits, SPLITS)
    for place in places:
        if isinstance(place, Masks):
            yield from _unknown(f"{place.pattern!r} fills", place.format.columns, schema.masks)
        if isinstance(place, Scans) and not schema.volume:
            yield f"{place.pattern!r} holds B-scans, but no column has the role of a volume."
        if not isinstance(place, Photographs):
            continue
        yield from _unknown(f"{place.pattern!r} gives", place.values, values)
        if not place.split and not layout.id_ranges:
            yield f"{place.pattern!r} needs a split, since LAYOUT has no id_ranges."
        for name, value in place.values.items():
            if name in columns and not fits(value, columns[name]):
                yield f"{place.pattern!r} gives {value!r}, which `{name}` cannot hold."


def _unknown(subject: str, used: Iterable[str], known: Iterable[str]) -> Iterator[str]:
    choices = list(known)
    for name in dict.fromkeys(used):
        if name not in choices:
            yield f"{subject} `{name}`, which is not one of {', '.join(choices)}."
