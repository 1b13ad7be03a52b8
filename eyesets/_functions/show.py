"""`eyesets.show`."""

from collections.abc import Mapping
from typing import Any

from PIL import Image

from eyesets._errors import UsageError
from eyesets._folder.format1 import first_datasets
from eyesets._functions.roles import declared_columns
from eyesets._pictures.overlay import overlay
from eyesets._schema.columns import Role


def show(row: Mapping[str, Any], size: int | None = None) -> Image.Image:
    """Return the row's photograph with its masks outlined and a cross on the fovea.

    The disc is blue, atrophy or the cup yellow, a detachment green. `size` is the length of the
    longer side; by default the photograph keeps its own.
    """
    if row.get("image") is None or (size is not None and size < 1):
        raise UsageError("show() takes one row that has its photograph, and a size above 0.")
    masks = tuple(name for name, c in declared_columns(row).items() if c.role is Role.MASK)
    # A mask keeps its colour when the row has lost the other masks' columns.
    whole_sets = (about.columns_of().masks for about in first_datasets().values())
    return overlay(row, next((s for s in whole_sets if set(masks) <= set(s)), masks), size)
