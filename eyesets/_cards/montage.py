"""The picture on a built card: a few cases that differ in label and masks."""

from PIL import Image

from eyesets._parallel import ordered_map
from eyesets._pictures.decode import encode_jpeg
from eyesets._pictures.overlay import contact_sheet, overlay
from eyesets._pictures.png import decode_mask
from eyesets._schema.columns import Row, Schema
from eyesets._text import printable

_TILE, _ACROSS, _TILES = 232, 4, 8


class MontagePicker:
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
        labels = ", ".join(label.class_name(row[label.name]) for label in self._columns.labels)
        caption = printable(f"{row[self._columns.id]}  {labels}".strip())
        masks = {name: row[name] and decode_mask(row[name]) for name in self._columns.masks}
        points = self._columns.shown_points(row)
        try:
            return overlay(row[self._columns.photograph], masks, points, _TILE), caption
        except OSError:  # Photographs are not decoded while building; `verify` names a bad one.
            return Image.new("RGB", (_TILE, _TILE), "grey"), caption
