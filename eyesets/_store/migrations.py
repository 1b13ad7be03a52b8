"""Converts manifests of earlier formats to the current one. Their shards need no conversion."""

import json
import re
from functools import cache
from importlib.resources import files
from typing import Any

from eyesets._schema.about import About
from eyesets._schema.splits import SPLITS

Fields = dict[str, Any]

_OWN_DATA = "custom"


def _recorded(name: str) -> Any:
    return json.loads(files("eyesets._store").joinpath(name).read_text(encoding="utf-8"))


@cache
def _first_datasets() -> dict[str, About]:
    """Return the `About` of PALM and of GAMMA, which manifests of format 1 do not contain."""
    return {about["name"]: About.model_validate(about) for about in _recorded("format1.json")}


def upgraded(fields: Fields) -> Fields:
    """Return a manifest's fields in the current format.

    A damaged manifest raises LookupError, TypeError or AttributeError.
    """
    steps = (_from_format_1, _from_format_2, _from_format_3)
    for step in steps[fields["format_version"] - 1 :]:
        step(fields)
    return fields


def _from_format_1(fields: Fields) -> None:
    about = _first_datasets()[fields["dataset"]]
    keys = {count.title: count.key for count in about.published_counts}
    twins = [id for ids in fields["duplicates"] for id in ids]
    fields |= {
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


def _from_format_2(fields: Fields) -> None:
    for column in fields["about"]["columns"]:
        if column["name"] in ("fovea_x", "fovea_y", "fovea_visible"):
            column["role"] = "point"
    if fields["resize"]:
        fields["resize"].setdefault("keep_pieces", False)
    if fields["dataset"] == _OWN_DATA:
        _declare_label_and_disc(fields)


def _declare_label_and_disc(fields: Fields) -> None:
    columns = {column["name"]: column for column in fields["about"]["columns"]}
    headers = [h for o in fields["plan"]["origins"] if o["column"] == "label" for h in o["headers"]]
    columns["label"]["ordered"] = columns["label"]["dtype"] != "class"
    columns["label"]["header"] = next(iter(headers), None)
    disc = [columns.get(name, {}) for name in ("disc_x", "disc_y")]
    # A resized copy of format 2 kept the original coordinates, which do not fit its pictures.
    if not fields["resize"] and all(column.get("dtype") in ("int64", "float64") for column in disc):
        for column in disc:
            column["role"] = "point"


def _from_format_3(fields: Fields) -> None:
    about = fields["about"]
    about["challenge"] = about.get("challenge") and _challenge_of_format_3(about)
    # These facts of PALM, GAMMA and REFUGE were read from their builders.
    about |= _recorded("challenges.json").get(fields["dataset"], {})
    for column in about["columns"]:
        column["unit"] = "dB" * ((fields["dataset"], column["name"]) == ("gamma", "mean_deviation"))
    fields |= {"native": {}, "disputed": []}
    for case in fields["skipped"]:
        case["codes"] = case["reasons"]
    if fields["dataset"] == _OWN_DATA:
        fields["source"]["place"] = fields["source"].get("place") or "unknown"
        fields["privacy"] = {
            "may_hold_details": True,
            "ids_are_settled": False,
            "key": None,
            "strips_metadata": False,  # Even `strip_metadata` kept parts that are removed today.
            "keeps_burned_in_text": True,
            "left_out": {},
        }


def _challenge_of_format_3(about: Fields) -> Fields:
    """Convert the rules of anyone's builder, except for its own parsers and metric functions."""
    old, columns = about["challenge"], about["columns"]
    id = next(column["name"] for column in columns if column["role"] == "id")
    labels = [column["name"] for column in columns if column["role"] == "label"]
    headers = {label: [names[0] for names in cells] for label, cells, _ in old["label"][::-1]}
    sheets = {
        f"{label}.csv" if labels[1:] else "labels.csv": {id: id} | dict.fromkeys(titles, label)
        for label, titles in headers.items()
    }
    masks = {_template(regex, format["columns"]): format for regex, format in old["masks"]}
    if form := old["submission"]:
        first, *titles = form["label_headers"]
        fovea = dict(zip(form["fovea_headers"], (id, "fovea_x", "fovea_y"), strict=True))
        sheets, masks = {form["fovea_sheet"]: fovea}, form["masks"]
        for label in labels[:1]:
            sheets = {form["label_sheet"]: {first: id} | dict.fromkeys(titles, label)} | sheets
    return {
        "sheets": sheets,
        "id_suffix": form["id_suffix"] if form else ".jpg",
        "masks": masks,
        "label_metrics": dict.fromkeys(headers or labels, (*old["label_metrics"].values(),)),
        "mask_metrics": ["dice", "f1"] if old["masks_can_be_absent"] else ["dice"],
        "relative_points": ["fovea"] if old["normalised_fovea"] else [],
    }


def _template(regex: str, masks: list[str]) -> str:
    """Return the path of a mask file. A true regular expression becomes the masks' usual folder."""
    if re.fullmatch(r"[\w /-]*\{id\}[\w -]*", regex):
        return f"{regex}.png"
    return "_".join(mask.removesuffix("_mask") for mask in masks) + "/{id}.png"
