"""Predictions in files: sheets, folders of masks, and nnU-Net's class numbers."""

import json
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from eyesets._console import log
from eyesets._discover.finds import is_noise
from eyesets._limits import MB
from eyesets._pictures.greys import levels_of
from eyesets._pictures.masks import LEGEND, MaskSet, read_classes
from eyesets._schema.columns import Schema, Size
from eyesets._score.arrays import read_npy
from eyesets._score.maps import Predicted, ProbabilityMap
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._score.sheets import add_sheet
from eyesets._sources.kinds import (
    ARRAY_SUFFIX,
    DOCUMENT,
    PICTURE_SUFFIX,
    RARE_SUFFIX,
    SHEET_SUFFIX,
    outranked_formats,
)
from eyesets._sources.member import FolderParts, Member
from eyesets._sources.walk import Interest
from eyesets._text import listing, quoted

_READABLE = re.compile(rf"{PICTURE_SUFFIX}|{ARRAY_SUFFIX}|{SHEET_SUFFIX}|/dataset\.json$")
INTEREST = Interest(
    reads=lambda key: bool(_READABLE.search(key)),
    knows=lambda key: bool(_READABLE.search(key) or DOCUMENT.search(key)),
)
Regions = Mapping[str, Sequence[int]]
"""By mask, its class numbers."""

_LEVELS_UP = 2  # From fold_0/validation to the folder of the model.


def add_files(
    predictions: Predictions, rules: Rules, members: Sequence[Member], foreground: str | None
) -> None:
    legends = read_legends(members, rules.columns)
    sets: dict[tuple[FolderParts, tuple[str, ...]], MaskSet] = {}
    pictures = [member for member in members if re.search(PICTURE_SUFFIX, member.key)]
    ids = {member: rules.ids.id_in(member.location.name) for member in pictures}
    unknown = outranked_formats(pictures, lambda m: m.key, lambda m: (m.location.folder, ids[m]))
    pictured = {(member.location.folder, id) for member, id in ids.items()}
    done = {*unknown, *(m for m in members if _add_array(predictions, rules, m, pictured))}
    for member in (member for member in members if member not in done):
        location, id, regions = member.location, ids.get(member), regions_for(member, legends)
        matches = (
            (match, columns, greys)
            for regex, columns, greys in rules.mask_places
            if (match := regex.search(member.key))
        )
        if id and regions:
            source = f"{location.folder[-1]}/ (class numbers, by {LEGEND})"
            for name in regions:
                predictions.add(
                    name, id, partial(read_classes, member, regions), str(member), source
                )
        elif (place := next(matches, None)) and (id or not re.search(RARE_SUFFIX, member.key)):
            match, columns, greys = place
            id = id or (rules.layout and rules.ids.id_in(match["id"])) or quoted(location.name)
            source = "/".join(location.parts[member.key.count("/", 0, match.start()) : -1])
            masks = MaskSet(columns, greys, is_white=rules.usual_foreground == "white")
            masks = sets.setdefault((location.folder, columns), masks)
            masks.members.append(member)
            read = partial(_read_picture, masks, member, foreground)
            for name in columns:
                predictions.add(name, id, read, str(member), f"{source}/")
        elif rules.layout and is_noise(location, rules.layout.overlays):
            continue
        elif not (add_sheet(predictions, rules, member) or regions or location.name == LEGEND):
            unknown.append(member)
    if unknown:
        log.warning("Not part of a submission, so passed over: %s.", listing(map(str, unknown), 3))


def _add_array(
    predictions: Predictions, rules: Rules, member: Member, pictured: Container[object]
) -> bool:
    """A .npy file is taken where a picture of one mask would be, unless that picture is there."""
    location = member.location
    id = re.search(ARRAY_SUFFIX, member.key) and rules.ids.id_in(location.name[:-4])
    if not id or (location.folder, id) in pictured:
        return False
    for regex, (mask, *others), _ in rules.mask_places:
        if not others and regex.search(f"{member.key[:-4]}.png"):
            read = partial(read_npy, member, mask)
            predictions.add(mask, id, read, str(member), f"{location.folder[-1]}/")
            return True
    return False


def _read_picture(
    masks: MaskSet, member: Member, foreground: str | None, size: Size
) -> Mapping[str, Predicted]:
    """A grey file of one mask is a probability map, unless a challenge says what its greys are."""
    if masks.greys or len(masks.columns) > 1:
        return masks.read_prediction(member, foreground, size)
    greys = np.invert(masks.read_darkness(member, foreground, size))
    return {masks.columns[0]: greys if {*levels_of(greys)} <= {0, 255} else ProbabilityMap(greys)}


def legends_above(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        for parent in path.absolute().parents[:_LEVELS_UP]:
            if path.is_dir() and not (path / LEGEND).exists() and (parent / LEGEND).is_file():
                yield parent / LEGEND


def read_legends(members: Iterable[Member], columns: Schema) -> dict[FolderParts, Regions]:
    legends = (member for member in members if member.location.name == LEGEND)
    return {m.location.folder: regions for m in legends if (regions := _regions(m, columns))}


def regions_for(member: Member, legends: Mapping[FolderParts, Regions]) -> Regions | None:
    folder = member.location.folder
    nearest_first = (folder[: len(folder) - up] for up in range(_LEVELS_UP + 1))
    return next((legends[place] for place in nearest_first if place in legends), None)


def _regions(member: Member, columns: Schema) -> Regions:
    try:
        labels = json.loads(member.peek(16 * MB))["labels"]
        regions = {f"{name}_mask": np.ravel(v).astype(int).tolist() for name, v in labels.items()}
    except (ValueError, TypeError, KeyError, AttributeError):
        return {}  # Other tools have a file of that name too.
    regions = {mask: found for mask, found in regions.items() if mask in columns.targets and found}
    for whole, part in columns.nested:
        if part in regions and whole in regions:
            regions[whole] += regions[part]
    return regions
