"""A case whose files have been read, and the row that stores it."""

from collections.abc import MutableMapping
from dataclasses import dataclass, field
from typing import Any

from eyesets._errors import UsageError
from eyesets._pictures.band import Band, BandsByName
from eyesets._pictures.png import encode_band
from eyesets._schema.columns import Columns, Pixels, Row, Size, flag_of
from eyesets._schema.features import value_faults


@dataclass
class Case:
    """One eye whose files have been read, for the dataset's own last word on it."""

    id: str
    split: str
    path: str
    """Of the photograph, from the source's name on."""
    size: Size
    values: dict[str, Any]
    """By column, and `fovea` as (x, y). At first, what the sheets and folders say."""
    masks: MutableMapping[str, Pixels | None]
    """By column. None says that there is nothing to draw; a mask that is left out is unknown."""
    warnings: list[str] = field(default_factory=list)
    """Equal texts are shown once, followed by the ids that they apply to."""


def row_of(case: Case, columns: Columns, photograph: bytes, scans: list[bytes] | None) -> Row:
    masks = case.masks.data if isinstance(case.masks, BandsByName) else case.masks
    bands = {n: m if isinstance(m, Band) else Band.of(m) for n, m in masks.items() if m is not None}
    drawn = {name: band.pixels for name, band in bands.items() if band.pixels.size}
    flags = {flag_of(name): name in drawn for name in case.masks}
    row: Row = dict.fromkeys(column.name for column in columns)
    row |= {name: value for name, value in case.values.items() if name != "fovea"}
    row |= {columns.id: case.id, columns.photograph: photograph}
    row |= {"width": case.size[0], "height": case.size[1]} | _fovea(case)
    row |= {name: encode_band(bands[name]) for name in drawn}
    row |= flags | columns.measured(drawn, flags, case.size)
    if columns.volume:
        row[columns.volume] = scans
    if faults := list(value_faults(row, columns)):
        raise UsageError(f"The builder's row for {case.id} is wrong: {'; '.join(faults)}.")
    return row


def _fovea(case: Case) -> Row:
    if case.values.get("fovea") is None:
        return {}
    x, y = case.values["fovea"]
    if not (0 <= x < case.size[0] and 0 <= y < case.size[1]):
        case.warnings.append("The fovea lies outside the photograph")
    elif 0 < max(x, y) <= 1:
        case.warnings.append("The fovea lies within the first pixel, as if it were not in pixels")
    return {"fovea_x": x, "fovea_y": y, "fovea_visible": (x, y) != (0, 0)}
