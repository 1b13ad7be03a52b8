"""`eyesets.show`, which draws masks and points on photographs."""

import math
from collections.abc import Iterable, Mapping, Sized
from typing import Any

from PIL import Image

from eyesets._arguments import sides
from eyesets._columns.kind import Kind
from eyesets._columns.kinds import scene_of
from eyesets._columns.names import Role, named_as
from eyesets._errors import UsageError
from eyesets._pictures.decode import open_picture, picture_size
from eyesets._pictures.overlay import contact_sheet, overlay
from eyesets._training.rows import as_rows, is_batch, kinds_in

_TILE = 256
_MOST_ROWS = 100
_TOO_MANY = f"show() takes up to {_MOST_ROWS} rows. Pass a few, such as data[:8] or data.take(8)."


def show(
    row: Mapping[str, Any] | Iterable[Mapping[str, Any]], size: int | tuple[int, int] | None = None
) -> Image.Image:
    """Draw a row's masks and points on its photograph, or draw a grid of several rows.

    Thin masks, such as vessels and small lesions, are tinted, and so are the layers of a B-scan.
    Other masks are outlined. The first five masks are blue, yellow, green, pink and dark blue, in
    the order of their columns. Each point is marked with a cross.

    Args:
        row: One row, or up to 100 rows such as `train[:8]`. In a grid, each picture has its id.
        size: The length of each picture's longer side in pixels, or the (height, width) that it
            must fit in. By default one photograph keeps its size, and those in a grid get 256.

    Returns:
        A Pillow image, which a notebook displays.

    Examples:
        >>> train = eyesets.load("./drive", split="train")
        >>> eyesets.show(train[0]).size
        (565, 584)
        >>> eyesets.show(train[:4], size=128).save("grid.png")
    """
    is_one = isinstance(row, Mapping) and not is_batch(row)
    if not isinstance(row, Mapping) and isinstance(row, Iterable):
        if isinstance(row, Sized) and len(row) > _MOST_ROWS:
            raise UsageError(_TOO_MANY)
        row = [item for item, _ in zip(row, range(_MOST_ROWS + 1), strict=False)]
    rows = as_rows(row, "show")
    if len(rows) > _MOST_ROWS:
        raise UsageError(_TOO_MANY)
    if any(item.get("image") is None for item in rows):
        raise UsageError("show() needs a photograph in each row. Keep the `image` column.")
    box = None if size is None else sides("size", size)
    kinds = kinds_in(*rows)
    if is_one:
        return _drawn(rows[0], kinds, box)
    tiles = [(_drawn(item, kinds, box or (_TILE, _TILE)), _id(item)) for item in rows]
    return contact_sheet(tiles, across=max(4, math.isqrt(len(tiles))))


def _drawn(
    row: Mapping[str, Any], kinds: Iterable[Kind], box: tuple[int, int] | None
) -> Image.Image:
    width, height = picture_size(row["image"])
    longer = box and round(max(width, height) * min(box[0] / height, box[1] / width))
    scene = scene_of(row, kinds, (width, height))
    picture = open_picture(scene.photograph, "RGB", bits=scene.bits)
    return overlay(picture, scene.masks, scene.points_in_frame(), longer or None)


def _id(row: Mapping[str, Any]) -> str:
    return str(row.get(named_as(Role.ID, row) or "", ""))
