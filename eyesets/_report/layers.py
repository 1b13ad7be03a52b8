"""Draws a case's true and predicted masks as layers, which the page lays over the photograph."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image, ImageColor

from eyesets._columns.names import flag_of, target
from eyesets._columns.schema import Schema
from eyesets._pictures.overlay import cover, is_thin, mask_colours
from eyesets._report.encoding import SMALLEST_SIDE, TILE_SIDE, Budget, encoded, within
from eyesets._report.outlines import outline_path
from eyesets._types import MaskPixels, Pixels, Row

_PREDICTED, _AGREED = ":predicted", ":agreed"
_WHITE, _MAGENTA, _CYAN, _INDIGO = "#ffffff", "#ff2bd6", "#00ffff", "#2a17d6"
# A pixel is tinted if the mask covers 80/255 of it. Less than half keeps thin vessels unbroken.
_LEAST_COVER = 80


class _Layer(NamedTuple):
    switches: list[str]
    """The names of the checkboxes that must all be ticked for the layer to show."""
    style: Literal["tint", "outline", "area"]
    masks: Mapping[str, Pixels]
    """The pixels by their colour. Only a tint has several."""


def layer_switches(columns: Schema, *, has_predictions: bool) -> list[Row]:
    """Return the page's checkboxes for masks and points. A disc's mask and point share one."""
    colours = {target(mask): code for mask, (_, code) in mask_colours(columns.masks).items()}
    colours |= {point.name: _WHITE for point in columns.points if point.name not in colours}
    found = [{"name": name, "title": name, "colour": code} for name, code in colours.items()]
    if any(c.observer_of for c in columns if c.name in columns.masks):
        found.append({"name": _AGREED, "title": "both observers", "colour": _INDIGO})
    if has_predictions:
        found.append({"name": _PREDICTED, "title": "prediction", "colour": _WHITE})
    return found


def draw_layers(
    columns: Schema, row: Row, masks: MaskPixels, predicted: MaskPixels, budget: Budget
) -> list[Row]:
    """Return the layers from the lowest to the highest, within a part of the case's budget."""
    if columns.is_oct:
        tinted, guessed = set(columns.masks), _on_b_scan(columns, masks, predicted)
    else:
        tinted = _thin_masks(columns, {**predicted, **masks})
        guessed = _on_photograph(columns, row, masks, predicted, tinted)
    layers = [*_true(columns, masks, tinted), *guessed]
    each = budget.bytes // (2 if columns.is_oct else 3) // max(len(layers), 1)
    side = max(budget.side_for((row["width"], row["height"])), TILE_SIDE)
    return [_encoded(layer, side, each) for layer in layers]


def _thin_masks(columns: Schema, masks: MaskPixels) -> set[str]:
    """Return the masks to tint. A second observer's mask is drawn in the style of the first's."""
    firsts = {c.name: c.observer_of for c in columns if c.observer_of and c.observer_of in masks}
    thin = {name for name, mask in masks.items() if name not in firsts and is_thin(mask)}
    return {name for name in masks if firsts.get(name, name) in thin}


def _true(columns: Schema, masks: MaskPixels, tinted: set[str]) -> Iterator[_Layer]:
    """Yield the masks with the first one on top, and then where two observers agree."""
    for name, (_, colour) in reversed(mask_colours(columns.masks).items()):
        if name in masks:
            style: Literal["tint", "outline"] = "tint" if name in tinted else "outline"
            yield _Layer([target(name)], style, {colour: masks[name]})
    for second in columns:
        if second.name in masks and (first := second.observer_of or "") in masks:
            switches = [_AGREED, target(first), target(second.name)]
            both = {_INDIGO: masks[first] & masks[second.name]}
            yield _Layer(switches, "tint" if first in tinted else "area", both)


def _on_b_scan(columns: Schema, masks: MaskPixels, predicted: MaskPixels) -> Iterator[_Layer]:
    """Yield each prediction as a tint of its mask's colour, and the true outlines to lay on top."""
    for name, (_, colour) in reversed(mask_colours(columns.masks).items()):
        if name in predicted:
            yield _Layer([target(name), _PREDICTED], "tint", {colour: predicted[name]})
        if name in masks and predicted:
            yield _Layer([target(name)], "outline", {colour: masks[name]})


def _on_photograph(
    columns: Schema, row: Row, masks: MaskPixels, predicted: MaskPixels, tinted: set[str]
) -> Iterator[_Layer]:
    for name, (_, colour) in reversed(mask_colours(columns.masks).items()):
        if (guess := predicted.get(name)) is None:
            continue
        switches = [target(name), _PREDICTED]
        if name not in tinted:
            yield _Layer(switches, "outline", {colour: guess})
            continue
        guess = guess & masks.get(columns.region or "", guess)
        if row[flag_of(name)] is None:
            yield _Layer(switches, "tint", {_CYAN: guess})
        else:
            right = guess & masks.get(name, np.uint8(0))
            yield _Layer(switches, "tint", {_MAGENTA: guess, _WHITE: right})


def _encoded(layer: _Layer, side: int, most_bytes: int) -> Row:
    (colour, mask), *_ = layer.masks.items()
    found: Row = {"switches": layer.switches, "style": layer.style}
    if layer.style != "tint":
        return found | {"colour": colour, "path": outline_path(mask, most_bytes)}
    if min(side, max(mask.shape)) > TILE_SIDE:
        most_bytes //= 2
        found["small"] = _tint(layer.masks, TILE_SIDE // 2, most_bytes)
    return found | {"picture": _tint(layer.masks, side, most_bytes)}


def _tint(masks: Mapping[str, Pixels], side: int, most_bytes: int) -> str:
    """Draw each mask in its colour on a transparent PNG, made smaller until it fits."""
    height, width = next(iter(masks.values())).shape
    while True:
        picture = Image.new("P", within((width, height), side))
        picture.putpalette([0, 0, 0, *(n for colour in masks for n in ImageColor.getrgb(colour))])
        for index, mask in enumerate(masks.values(), 1):
            covered = np.asarray(cover(mask, picture.size)) >= _LEAST_COVER
            picture.paste(index, mask=Image.fromarray(covered))
        address = encoded(picture, "png", transparency=0)
        if len(address) <= most_bytes or max(picture.size) <= SMALLEST_SIDE:
            return address
        side = max(picture.size) * 2 // 3
