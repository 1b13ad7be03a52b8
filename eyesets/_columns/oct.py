"""The columns that say where a B-scan lies, how many bits it has, and how large its pixels are.

They are about the row's volume if it has one, and otherwise about its picture.
"""

from collections.abc import Mapping
from typing import Any

from eyesets._arguments import as_scalar
from eyesets._columns.column import Column
from eyesets._columns.names import MM_SLICE, MM_X, MM_Y, SLICE, VOLUME_ID
from eyesets._errors import UsageError
from eyesets._pictures.depth import BIT_DEPTH

_UNSTATED = "; null where the file does not state it"
OCT_COLUMNS = {
    column.name: column
    for column in (
        Column(VOLUME_ID, "string", "The B-scan's volume, which no fold parts", nullable=True),
        Column(SLICE, "int32", "The B-scan's place in its volume, from 0", nullable=True),
        Column(BIT_DEPTH, "int32", "The number of bits of a B-scan's greys", nullable=True),
        Column(
            MM_X, "float64", f"A pixel's width in a B-scan{_UNSTATED}", nullable=True, unit="mm"
        ),
        Column(
            MM_Y, "float64", f"A pixel's depth in a B-scan{_UNSTATED}", nullable=True, unit="mm"
        ),
        Column(
            MM_SLICE,
            "float64",
            f"The distance from one B-scan to the next{_UNSTATED}",
            nullable=True,
            unit="mm",
        ),
    )
}


def oct_columns(*names: str) -> list[Column]:
    """Declare columns that the build fills from the files of the B-scans.

    Args:
        *names: Any of `volume_id`, `slice`, `bit_depth`, `mm_per_pixel_x`, `mm_per_pixel_y` and
            `mm_per_slice`.

    Returns:
        The columns. Put a `*` before the list in a `Schema`.

    Examples:
        >>> from eyesets.builder import Schema, oct_columns
        >>> schema = Schema(*oct_columns("volume_id", "slice"), modality="oct")
        >>> [column.name for column in schema]
        ['image_id', 'image', 'volume_id', 'slice', 'width', 'height']
    """
    if strange := [name for name in names if name not in OCT_COLUMNS]:
        raise UsageError(
            f"oct_columns() has no `{strange[0]}`. Its columns are {', '.join(OCT_COLUMNS)}."
        )
    return [OCT_COLUMNS[name] for name in names]


def bits_in(row: Mapping[str, Any]) -> int | None:
    """Return the depth that a row states. An array needs it, since only a PNG states its own."""
    bits = as_scalar(row.get(BIT_DEPTH))
    return int(bits) if bits in range(8, 17) else None
