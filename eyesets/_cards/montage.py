"""The picture on a built card: a few cases that differ in label and masks."""

from PIL import Image, ImageDraw, ImageFont

from eyesets._parallel import ordered_map
from eyesets._pictures.decode import encode_jpeg
from eyesets._pictures.overlay import overlay
from eyesets._schema.columns import Columns, Row

_TILE, _CAPTION, _ACROSS, _TILES = 240, 24, 4, 8


class MontagePicker:
    def __init__(self, columns: Columns) -> None:
        self._columns = columns.without_volume()
        self._novel: dict[tuple[object, ...], Row] = {}
        self._others: list[Row] = []

    def offer(self, row: Row) -> None:
        light = {column.name: row[column.name] for column in self._columns}
        kind = (row[self._columns.label.name], *(row[name] is None for name in self._columns.masks))
        if kind not in self._novel and len(self._novel) < _TILES:
            self._novel[kind] = light
        elif len(self._others) < _TILES:
            self._others.append(light)

    def draw(self) -> bytes:
        rows = [*self._novel.values(), *self._others][:_TILES]
        rows.sort(key=lambda row: row[self._columns.id])
        across = min(len(rows), _ACROSS)
        sheet = Image.new("RGB", (across * _TILE, -(-len(rows) // across) * (_TILE + _CAPTION)))
        draw, font, label = ImageDraw.Draw(sheet), ImageFont.load_default(14), self._columns.label
        for index, (row, tile) in enumerate(zip(rows, ordered_map(self._tile, rows), strict=True)):
            x, y = index % across * _TILE, index // across * (_TILE + _CAPTION)
            sheet.paste(tile, (x + (_TILE - tile.width) // 2, y + (_TILE - tile.height) // 2))
            caption = f"{row[self._columns.id]}  {label.class_name(row[label.name])}"
            draw.text((x + _TILE / 2, y + _TILE + _CAPTION / 2 - 2), caption, "white", font, "mm")
        return encode_jpeg(sheet, 88, subsampling=0)

    def _tile(self, row: Row) -> Image.Image:
        try:
            return overlay(row, self._columns.masks, _TILE - 8)
        except OSError:  # Photographs are not decoded while building; `verify` names a bad one.
            return Image.new("RGB", (_TILE - 8, _TILE - 8), "grey")
