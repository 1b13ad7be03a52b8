"""Draws the card's montage of a few cases."""

import textwrap
from collections.abc import Iterable
from functools import partial

from PIL import Image

from eyesets._columns.kinds import scene_of
from eyesets._columns.schema import Schema
from eyesets._parallel import ordered_map
from eyesets._pictures.decode import encode_jpeg
from eyesets._pictures.overlay import contact_sheet, overlay
from eyesets._text import printable
from eyesets._types import Row

_TILE, _ACROSS, _TILES = 232, 4, 8
_LABELS_SHOWN = 24
"""The most characters of a caption that labels may take, so that the id stays in view."""


def montage_rows(columns: Schema, rows: Iterable[Row]) -> list[int]:
    """Return the numbers of the rows to show, preferring new combinations of labels and masks."""
    novel, others = dict[tuple[object, ...], int](), list[int]()
    for number, row in enumerate(rows):
        labels = (row[label.name] for label in columns.labels)
        kind = (*labels, *(row[mask] is None for mask in columns.masks))
        if kind not in novel and len(novel) < _TILES:
            novel[kind] = number
        elif len(others) < _TILES:
            others.append(number)
    return [*novel.values(), *others][:_TILES]


def draw_montage(columns: Schema, rows: Iterable[Row]) -> bytes:
    columns = columns.without_volume()
    tiles = ordered_map(partial(_tile, columns), sorted(rows, key=lambda row: row[columns.id]))
    return encode_jpeg(contact_sheet(list(tiles), _ACROSS), 88, subsampling=0)


def _tile(columns: Schema, row: Row) -> tuple[Image.Image, str]:
    labels = columns.labels_in_words(row) if columns.labels else ""
    labels = textwrap.shorten(labels, _LABELS_SHOWN, placeholder="...")
    caption = printable(f"{row[columns.id]}  {labels}".strip())
    scene = scene_of(row, columns.kinds, (row["width"], row["height"]))
    try:
        if columns.is_oct and row["height"] > row["width"]:  # It has wide pixels.
            whole = overlay(scene.photograph, scene.masks, scene.points, None)
            return whole.resize((_TILE, _TILE)), caption
        return overlay(scene.photograph, scene.masks, scene.points, _TILE), caption
    except OSError:  # Photographs are not decoded while building; `verify` names a bad one.
        return Image.new("RGB", (_TILE, _TILE), "grey"), caption
