"""Exports a build's OCT volumes as NIfTI files."""

import io
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from isal import isal_zlib

from eyesets._columns.column import Column
from eyesets._columns.names import Role
from eyesets._console import log
from eyesets._errors import refusal
from eyesets._output import write_csv
from eyesets._pictures.decode import decode_scan, decoding, picture_size
from eyesets._store.folder import AGAIN, Folder
from eyesets._text import file_name, listing
from eyesets._training.table import table
from eyesets._types import Row

# B-scans are mostly speckle, with few repeats. So gzip's smallest window is faster, and also gives
# smaller files.
_GZIP_WITH_SMALLEST_WINDOW = 16 + 9
_NOTES = """\
`SPLIT/ID.nii.gz` is a case's volume in 8-bit grey, and `cases.csv` has the case's other values. The
three axes run along a B-scan, down into its depth, and from one B-scan to the next. Their
anatomical directions are not known, so `qform_code` and `sform_code` are 0. If a viewer shows
direction letters such as R and L, ignore them."""
_SPACING = """

The volume covers {2:g} mm along a B-scan and {0:g} mm across the B-scans. The voxel spacing is each
length divided by the number of voxels along it. **The depth of {1:g} mm is assumed**, as each
file's header also says. Do not use it to measure thickness."""


def write_nifti(built: Folder, out: Path) -> str:
    columns = built.columns(built.full_config)
    volume = next((column for column in columns if column.role is Role.VOLUME), None)
    if volume is None:
        raise refusal("no-volume", built, "has no volumes.", "Name a build that has B-scans.")
    written = built.map_rows(
        partial(_write_case, columns.id, volume, out), "Exporting", with_volume=True
    )
    if lacking := [id for id, is_written in written if not is_written]:
        log.warning("These cases have no volume: %s.", listing(lacking))
    write_csv(table(built.root), out / "cases.csv")
    return _NOTES + (_SPACING.format(*volume.millimetres) if volume.millimetres else "")


def _write_case(id_name: str, volume: Column, out: Path, split: str, row: Row) -> tuple[str, bool]:
    id, scans = row[id_name], row[volume.name]
    if not scans:
        return id, False
    (out / split).mkdir(exist_ok=True)
    with decoding(id):
        shape = picture_size(scans[0])[::-1]
    packer = isal_zlib.compressobj(1, wbits=_GZIP_WITH_SMALLEST_WINDOW)
    with (out / split / f"{file_name(id)}.nii.gz").open("wb") as file:
        file.write(packer.compress(_header(volume, (len(scans), *shape))))
        for scan in scans:
            with decoding(id):
                pixels = decode_scan(scan, None)
            if pixels.shape != shape:
                raise refusal("scan-size", f"The B-scans of {id}", "differ in size.", AGAIN)
            file.write(packer.compress(pixels.data))
        file.write(packer.flush())
    return id, True


def _header(volume: Column, shape: tuple[int, ...]) -> bytes:
    """Return a header without an affine, because the anatomical directions are not known."""
    from nibabel.nifti1 import Nifti1Header

    header: Any = Nifti1Header()  # type: ignore[no-untyped-call]
    header.set_data_dtype(np.uint8)
    header.set_data_shape(shape[::-1])
    header.set_zooms(np.divide(volume.millimetres or shape, shape)[::-1])
    header.set_xyzt_units("mm" if volume.millimetres else "unknown")
    header["descrip"] = "depth spacing is assumed" if volume.millimetres else "spacing unknown"
    header.write_to(written := io.BytesIO())
    return written.getvalue()
