"""Volumes as NIfTI files."""

from functools import partial
from pathlib import Path

import numpy as np

from eyesets._console import log
from eyesets._errors import EyesetsError
from eyesets._output import write_csv
from eyesets._pictures.decode import decode_scan, decoding
from eyesets._schema.columns import Column, Row
from eyesets._schema.names import Role
from eyesets._store.folder import Folder
from eyesets._text import file_name, listing
from eyesets._training.table import table

_NOTES = """\
`SPLIT/ID.nii.gz` is a case's volume in 8-bit grey, and `cases.csv` has its other values. The
axes run along a B-scan, down into its depth, and from one B-scan to the next. Their anatomical
directions are not known, so `qform_code` and `sform_code` are 0. Ignore the letters, such as R and
L, that a viewer may show all the same."""
_SPACING = """

The spacing divides {2:g} mm along a B-scan and {0:g} mm across the B-scans by their numbers.
**The depth of {1:g} mm is assumed**, as each header's description says: do not measure
thickness with it."""


def write_nifti(built: Folder, out: Path) -> str:
    columns = built.columns(built.full_config)
    volume = next((column for column in columns if column.role is Role.VOLUME), None)
    if volume is None:
        raise EyesetsError(f"{built} has no volumes. Name a build that has B-scans.")
    written = built.map_rows(
        partial(_write_case, columns.id, volume, out), "Exporting", with_volume=True
    )
    if lacking := [id for id, is_written in written if not is_written]:
        log.warning("These cases have no volume: %s.", listing(lacking))
    write_csv(table(built.root), out / "cases.csv")
    return _NOTES + (_SPACING.format(*volume.millimetres) if volume.millimetres else "")


def _write_case(id_name: str, volume: Column, out: Path, split: str, row: Row) -> tuple[str, bool]:
    from nibabel.nifti1 import Nifti1Image

    id, scans = row[id_name], row[volume.name]
    if not scans:
        return id, False
    with decoding(id):
        voxels = np.empty((len(scans), *decode_scan(scans[0], None).shape), np.uint8)
        for slot, scan in zip(voxels, scans, strict=True):
            slot[:] = decode_scan(scan, None)
    spacing = np.divide(volume.millimetres or voxels.shape, voxels.shape)[::-1]
    # Any affine would state the anatomical directions, which are not known.
    image = Nifti1Image(voxels.T, None)  # type: ignore[no-untyped-call]
    image.header.set_zooms(spacing)  # type: ignore[no-untyped-call]
    image.header["descrip"] = (
        "depth spacing is assumed" if volume.millimetres else "spacing unknown"
    )
    image.header.set_xyzt_units("mm" if volume.millimetres else "unknown")  # type: ignore[no-untyped-call]
    (out / split).mkdir(exist_ok=True)
    image.to_filename(out / split / f"{file_name(id)}.nii.gz")
    return id, True
