"""Reads format 1, whose manifests did not describe their dataset.

format1.json holds what they left out, for the two datasets that there were.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from eyesets._schema.about import About
from eyesets._schema.columns import split_of


@cache
def first_datasets() -> dict[str, About]:
    text = files("eyesets._store").joinpath("format1.json").read_text(encoding="utf-8")
    return {about["name"]: About.model_validate(about) for about in json.loads(text)}


def upgraded(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of format 2. Raises KeyError, TypeError or AttributeError on damaged ones."""
    about = first_datasets()[fields["dataset"]]
    keys = {count.title: count.key for count in about.published_counts}
    twins = [id for ids in fields["duplicates"] for id in ids]
    return fields | {
        "format_version": 2,
        "eyesets_version": "0.1.0",
        "about": about,
        "counts": {
            split: {keys[title]: number for title, number in numbers.items()}
            for split, numbers in fields["counts"].items()
        },
        "duplicate_splits": {id: split_of(id, about.id_ranges) for id in twins},
        "fingerprints": {},
        "plan": {},
    }
