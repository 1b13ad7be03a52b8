"""`eyesets resize`."""

import math
from pathlib import Path
from typing import Literal

from eyesets._console import progress
from eyesets._errors import EyesetsError, UsageError
from eyesets._folder.folder import Folder
from eyesets._folder.manifest import Provenance, Resize
from eyesets._limits import PICTURE_PIXELS
from eyesets._parallel import ordered_map
from eyesets._paths import StrPath, user_path
from eyesets._resize.row import resize_row
from eyesets._write.folder import Shape, write_folder
from eyesets._write.ownership import refuse_inside


def resize(
    folder: StrPath,
    *,
    size: int,
    out: StrPath,
    crop: Literal["fov", "none"] = "fov",
    oct_slices: int | None = None,
    oct_size: int | None = None,
) -> Path:
    """Write a square copy of a build, padded and never stretched, and return its folder."""
    largest = math.isqrt(PICTURE_PIXELS)
    for name, value in {"size": size, "oct_slices": oct_slices, "oct_size": oct_size}.items():
        if value is not None and not 1 <= value <= largest:
            raise UsageError(f"{name} must lie between 1 and {largest}, not {value}.")
    if crop not in ("fov", "none"):
        raise UsageError(f"crop must be fov or none, not {crop!r}.")
    built, out = Folder(folder), user_path(out)
    manifest, columns = built.manifest, built.columns(built.full_config)
    if manifest.resize:
        raise EyesetsError(
            f"{built} is resized already. Resize the native build, which loses less."
        )
    if (oct_slices or oct_size) and not columns.volume:
        raise UsageError(f"{built} has no OCT. Leave out --oct-slices and --oct-size.")
    refuse_inside(out, [built.root])
    how = Resize(size=size, crop=crop, oct_slices=oct_slices, oct_size=oct_size)

    rows = ordered_map(
        lambda item: (item[0], resize_row(item[1], columns, how)),
        built.rows_with_splits(built.full_config),
        weight=lambda item: columns.volume_bytes(item[1]),
    )
    configs, sizes = list(manifest.configs), manifest.split_sizes()
    write_folder(
        out,
        Shape(built.about, manifest.format, configs, sizes, resized=True),
        progress(rows, "Resizing", manifest.row_count()),
        lambda: Provenance.model_validate(dict(manifest) | {"resize": how}),
    )
    return out
