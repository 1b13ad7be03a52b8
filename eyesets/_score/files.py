"""Predictions in files: sheets, folders of masks, and nnU-Net's class numbers."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eyesets._columns.names import target
from eyesets._errors import refusal
from eyesets._pictures.greys import levels_of
from eyesets._pictures.jpeg import lighter_of_two_tones
from eyesets._pictures.label_maps import read_label_map
from eyesets._pictures.masks import LEGEND, MaskSet
from eyesets._pictures.scaling import as_mask
from eyesets._score.frames import SUBMITTED
from eyesets._score.layers import LabelMap, add_label_maps, has_colours, label_array
from eyesets._score.legends import Legends
from eyesets._score.maps import Predicted, ProbabilityMap
from eyesets._score.masks import read_array
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._score.sheets import add_sheets
from eyesets._sources.kinds import (
    ARRAY_SUFFIX,
    DOCUMENT,
    PICTURE_SUFFIX,
    RARE_SUFFIX,
    SHEET_SUFFIX,
    outranked_formats,
)
from eyesets._sources.member import Member
from eyesets._sources.walk import Interest
from eyesets._text import listing, quoted

_READABLE = re.compile(rf"{PICTURE_SUFFIX}|{ARRAY_SUFFIX}|{SHEET_SUFFIX}|/dataset\.json$")
INTEREST = Interest(
    reads=lambda key: bool(_READABLE.search(key)),
    knows=lambda key: bool(_READABLE.search(key) or DOCUMENT.search(key)),
)
_FOLDER_ENDING = "s?(?:[ _-]?(?:masks?|seg[^/]*|pred[^/]*))?"


class _Place(NamedTuple):
    """Where mask files lie, and what they hold."""

    regex: re.Pattern[str]
    masks: tuple[str, ...]
    greys: tuple[int, ...] | None
    """The grey values, if a challenge defines them."""


def _loose(text: str) -> str:
    return "[ _-]".join(map(re.escape, re.split("[ _-]", text.lower())))


def _places(rules: Rules) -> list[_Place]:
    """Return the challenge's places, followed by the folders that are named after the masks."""

    def place(folder: str, stem: str, masks: tuple[str, ...]) -> _Place:
        name = "(?P<id>[^/]+)".join(map(_loose, stem.split("{id}", 1)))
        regex = re.compile(f"{folder}/{name}(?:{PICTURE_SUFFIX}|{ARRAY_SUFFIX})")
        return _Place(regex, masks, greys.get(masks))

    places, greys = [], {format.columns: format.greys for format in rules.challenge.masks.values()}
    for path, format in rules.challenge.masks.items():
        folder, _, stem = path.rpartition(".")[0].rpartition("/")
        folder = folder and f"/{_loose(folder)}s?(?:[ _-][^/]*)?"
        places.append(place(folder, stem, format.columns))
    for masks in (*zip(rules.columns.targets), *rules.columns.nested):
        if masks in greys or not any(set(masks) & set(declared) for declared in greys):
            folder = _loose("_".join(map(target, masks)))
            places.append(place(f"/{folder}{_FOLDER_ENDING}", "{id}", masks))
    return places


def add_files(
    given: Predictions, rules: Rules, members: Sequence[Member], foreground: str | None
) -> None:
    sheets = [member for member in members if re.search(SHEET_SUFFIX, member.key)]
    used = {*sheets, *_add_masks(given, rules, members, foreground)}
    unknown = [*(m for m in members if m not in used), *add_sheets(given, rules, sheets)]
    names = {str(member): member.location.name for member in unknown}
    if passed := listing(
        (m for m, n in names.items() if n != LEGEND and not DOCUMENT.search(n)), 3
    ):
        given.warnings.append(
            f"These files are not recognised as predictions, and are passed over: {passed}."
        )


def _add_masks(
    given: Predictions, rules: Rules, members: Sequence[Member], foreground: str | None
) -> Iterator[Member]:
    """Add the pictures and arrays that predict masks. Yield each file that needs no warning."""
    pictures = [member for member in members if re.search(PICTURE_SUFFIX, member.key)]
    arrays = {member for member in members if re.search(ARRAY_SUFFIX, member.key)}
    ids = {member: rules.id_in(member.location.name) for member in pictures}
    ids |= {member: rules.id_in(member.location.name[:-4]) for member in arrays}
    # A picture in a usual format is preferred to a rare format or an array for the same case.
    slots = {member: (member.location.folder, id) for member, id in ids.items()}
    pictured = {slots[member] for member in pictures}
    outranked = {member for member in arrays if slots[member] in pictured}
    outranked |= set(outranked_formats(pictures, lambda member: member.key, slots.get))
    places = _places(rules)
    place_of = {m: next((p for p in places if p.regex.search(m.key)), None) for m in ids}
    named = {m: place.masks if (place := place_of[m]) else () for m in pictures if ids[m]}
    legends, sets = Legends(rules.columns, members, named), dict[object, MaskSet]()
    unplaced = {}
    for member in (member for member in members if member not in outranked):
        location, id, place = member.location, ids.get(member), place_of.get(member)
        if legend := legends.of(location.folder):
            source = f"{location.folder[-1]}/ (class numbers, by {LEGEND})"
            if id and member not in arrays:
                for name in legend.regions:
                    given.add(name, id, partial(legend.read, member), str(member), source)
            yield member
        elif place and (match := place.regex.search(member.key)):
            id = id or (rules.id_in(match["id"]) if place.greys else None)
            if member in arrays and id and not place.masks[1:]:
                read = partial(_read_npy, member, place.masks[0])
            elif member not in arrays and (id or not re.search(RARE_SUFFIX, member.key)):
                alike = sets.setdefault((location.folder, place), _mask_set(rules, place))
                alike.members.append(member)
                read = partial(_read_picture, alike, member, foreground)
            else:
                continue
            source = "/".join(location.parts[member.key.count("/", 0, match.start()) : -1]) + "/"
            id, is_native = id or quoted(location.name), member.content.comment == SUBMITTED
            for name in place.masks:
                given.add(name, id, read, str(member), source, is_native=is_native)
            yield member
        elif id:
            unplaced[member] = id
    yield from _add_label_maps(given, rules, unplaced)


def _add_label_maps(given: Predictions, rules: Rules, ids: Mapping[Member, str]) -> list[Member]:
    """Add the label maps that have no legend, and return their files.

    Their folder needs the map's name only if other files could predict the map's layers too.
    """
    used = []
    for name, layers in rules.columns.label_maps.items():
        files = [m for m in ids if re.search(f"/{_loose(name)}{_FOLDER_ENDING}/[^/]*$", m.key)]
        is_predicted = any(layer.name in given.tasks for layer in layers)
        if not (files or is_predicted) and len(rules.columns.label_maps) == 1:
            files = list(ids)
        maps = [
            LabelMap(
                ids[file],
                partial(_read_label_map, file, as_colours=has_colours(layers)),
                str(file),
                f"{''.join(file.location.folder[-1:])}/ (label maps, in the source's values)",
            )
            for file in files
        ]
        add_label_maps(given, layers, maps)
        used += files
    return used


def _read_label_map(member: Member, *, as_colours: bool) -> NDArray[Any]:
    if re.search(ARRAY_SUFFIX, member.key):
        return label_array(_array_in(member), str(member))
    return read_label_map(member, as_colours=as_colours)


def _mask_set(rules: Rules, place: _Place) -> MaskSet:
    _, masks, greys = place
    if greys and greys[0] < greys[-1]:  # `MaskSet` takes the greys of black on white.
        return MaskSet(masks, tuple(255 - grey for grey in greys), is_white=True)
    return MaskSet(masks, greys, is_white=rules.masks_are_white and not greys)


def _read_npy(member: Member, name: str) -> Mapping[str, Predicted | None]:
    return read_array(_array_in(member), name, str(member))


def _array_in(member: Member) -> NDArray[Any]:
    file = io.BytesIO(member.read())
    try:
        return np.lib.format.read_array(file, allow_pickle=False)
    except Exception as error:  # NumPy raises many types of error for a damaged header.
        cause = "is damaged, or holds no plain array."
        raise refusal("cut-off", member, cause, "Write it again with numpy.save.") from error


def _read_picture(
    masks: MaskSet, member: Member, foreground: str | None
) -> Mapping[str, Predicted | None]:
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
