"""Converts manifests of earlier formats to the current one. Their shards need no conversion."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from eyesets._schema.about import CUSTOM, About
from eyesets._schema.splits import SPLITS

Fields = dict[str, Any]


@cache
def first_datasets() -> dict[str, About]:
    """Return the `About` of PALM and of GAMMA, which manifests of format 1 do not contain."""
    text = files("eyesets._store").joinpath("format1.json").read_text(encoding="utf-8")
    return {about["name"]: About.model_validate(about) for about in json.loads(text)}


def upgraded(fields: Fields) -> Fields:
    """Return a manifest's fields in the current format.

    A damaged manifest raises LookupError, TypeError or AttributeError.
    """
    if fields["format_version"] == 1:
        fields = _from_format_1(fields)
    if fields["format_version"] < 3 and fields["dataset"] == CUSTOM:
        _describe_custom_columns(fields)
    elif fields["format_version"] < 3:
        fields["about"]["challenge"] = {"needs_package": True}
    return fields


def _from_format_1(fields: Fields) -> Fields:
    about = first_datasets()[fields["dataset"]]
    keys = {count.title: count.key for count in about.published_counts}
    twins = [id for ids in fields["duplicates"] for id in ids]
    return fields | {
        "eyesets_version": "0.1.0",
        "about": about.model_dump(),
        "counts": {
            split: {keys[title]: number for title, number in numbers.items()}
            for split, numbers in fields["counts"].items()
        },
        "duplicate_splits": {id: _split_in_format_1(id) for id in twins},
        "fingerprints": {},
        "plan": {},
    }


def _split_in_format_1(id: str) -> str:
    """GAMMA's ids are numbers, with 100 in each split. PALM's start with a letter."""
    if id.isdecimal():
        return SPLITS[(int(id) - 1) // 100]
    return {"V": "validation", "T": "test"}.get(id[0], "train")


def _describe_custom_columns(fields: Fields) -> None:
    """Add what format 2 did not record of a user's label and of the disc's centre."""
    columns = {column["name"]: column for column in fields["about"]["columns"]}
    headers = [h for o in fields["plan"]["origins"] if o["column"] == "label" for h in o["headers"]]
    columns["label"]["ordered"] = columns["label"]["dtype"] != "class"
    columns["label"]["header"] = next(iter(headers), None)
    disc = [columns.get(name, {}) for name in ("disc_x", "disc_y")]
    # A resized copy of format 2 kept the original coordinates, which do not fit its pictures.
    if not fields["resize"] and all(column.get("dtype") in ("int64", "float64") for column in disc):
        for column in disc:
            column["role"] = "point"
