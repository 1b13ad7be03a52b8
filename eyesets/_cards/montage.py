"""Draws the card's montage of a few cases."""

import textwrap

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


class MontagePicker:
    """Picks the cases for the card's montage, preferring new combinations of labels and masks."""

    def __init__(self, columns: Schema) -> None:
        self._columns = columns.without_volume()
        self._novel: dict[tuple[object, ...], Row] = {}
        self._others: list[Row] = []

    def offer(self, row: Row) -> None:
        light = {column.name: row[column.name] for column in self._columns}
        labels = (row[label.name] for label in self._columns.labels)
        kind = (*labels, *(row[name] is None for name in self._columns.masks))
        if kind not in self._novel and len(self._novel) < _TILES:
            self._novel[kind] = light
        elif len(self._others) < _TILES:
            self._others.append(light)

    def draw(self) -> bytes:
        rows = [*self._novel.values(), *self._others][:_TILES]
        rows.sort(key=lambda row: row[self._columns.id])
        return encode_jpeg(
            contact_sheet(list(ordered_map(self._tile, rows)), _ACROSS), 88, subsampling=0
        )

    def _tile(self, row: Row) -> tuple[Image.Image, str]:
        labels = self._columns.labels_in_words(row) if self._columns.labels else ""
        labels = textwrap.shorten(labels, _LABELS_SHOWN, placeholder="...")
        caption = printable(f"{row[self._columns.id]}  {labels}".strip())
        scene = scene_of(row, self._columns.kinds, (row["width"], row["height"]))
        try:
            if self._columns.is_oct and row["height"] > row["width"]:  # It has wide pixels.
                whole = overlay(scene.photograph, scene.masks, scene.points, None)
                return whole.resize((_TILE, _TILE)), caption
            return overlay(scene.photograph, scene.masks, scene.points, _TILE), caption
        except OSError:  # Photographs are not decoded while building; `verify` names a bad one.
            return Image.new("RGB", (_TILE, _TILE), "grey"), caption
