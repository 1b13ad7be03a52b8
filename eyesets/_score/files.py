"""Predictions in files: sheets, folders of masks, and nnU-Net's class numbers."""

import re
from collections.abc import Container, Mapping, Sequence
from functools import partial

import numpy as np

from eyesets._pictures.greys import levels_of
from eyesets._pictures.jpeg import lighter_of_two_tones
from eyesets._pictures.label_maps import read_classes
from eyesets._pictures.masks import LEGEND, MaskSet
from eyesets._pictures.scaling import as_mask
from eyesets._score.arrays import read_npy
from eyesets._score.frames import SUBMITTED
from eyesets._score.legends import Legends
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


def add_files(
    predictions: Predictions, rules: Rules, members: Sequence[Member], foreground: str | None
) -> None:
    sets: dict[tuple[FolderParts, tuple[str, ...]], MaskSet] = {}
    pictures = [member for member in members if re.search(PICTURE_SUFFIX, member.key)]
    ids = {member: rules.ids.id_in(member.location.name) for member in pictures}
    legends = Legends(rules, members, [member for member in pictures if ids[member]])
    unknown = outranked_formats(pictures, lambda m: m.key, lambda m: (m.location.folder, ids[m]))
    pictured = {(member.location.folder, id) for member, id in ids.items()}
    done = {*unknown, *(m for m in members if _add_array(predictions, rules, m, pictured))}
    for member in (member for member in members if member not in done):
        location, id = member.location, ids.get(member)
        is_native = member.content.comment == SUBMITTED
        regions, place = legends.regions(location.folder), rules.place_of(member.key)
        if place and rules.has_published_ids:
            id = id or rules.ids.id_in(place[0]["id"])  # This leaves out a mark such as "(1)".
        if id and regions:
            source = f"{location.folder[-1]}/ (class numbers, by {LEGEND})"
            for name in regions:
                predictions.add(
                    name, id, partial(read_classes, member, regions), str(member), source
                )
        elif place and (id or not (rules.has_published_ids or re.search(RARE_SUFFIX, member.key))):
            match, columns, greys = place
            id = id or quoted(location.name)
            source = "/".join(location.parts[member.key.count("/", 0, match.start()) : -1])
            masks = MaskSet(columns, greys, is_white=rules.usual_foreground == "white")
            masks = sets.setdefault((location.folder, columns), masks)
            masks.members.append(member)
            read = partial(_read_picture, masks, member, foreground)
            for name in columns:
                predictions.add(name, id, read, str(member), f"{source}/", is_native=is_native)
        elif location.name == LEGEND or (
            rules.has_published_ids and DOCUMENT.search(location.name)
        ):
            continue
        elif not (add_sheet(predictions, rules, member, is_native=is_native) or regions):
            unknown.append(member)
    if unknown:
        passed = listing(map(str, unknown), 3)
        predictions.warnings.append(
            f"These files are not recognised as predictions, and are passed over: {passed}."
        )


def _add_array(
    predictions: Predictions, rules: Rules, member: Member, pictured: Container[object]
) -> bool:
    """Add a .npy file from the folder of a single mask, and return whether it was added.

    If the folder also has a picture for the same id, the picture is read instead.
    """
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
    masks: MaskSet, member: Member, foreground: str | None
) -> Mapping[str, Predicted]:
    """Read a predicted mask file.

    A file with greys between black and white is a probability map, unless it holds several masks, a
    challenge defines its greys, or they come only from JPEG's compression.
    """
    if masks.greys or len(masks.columns) > 1:
        return masks.read_prediction(member, foreground)
    greys = np.invert(masks.read_darkness(member, foreground))
    if {*levels_of(greys)} <= {0, 255}:
        return {masks.columns[0]: greys}
    plain = lighter_of_two_tones(greys, member.peek())
    return {masks.columns[0]: ProbabilityMap(greys) if plain is None else as_mask(plain)}
