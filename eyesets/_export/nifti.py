"""Exports a build's OCT volumes as NIfTI files."""

import io
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from isal import isal_zlib

from eyesets._columns.column import Column
from eyesets._columns.names import MM_SLICE, MM_X, MM_Y, SLICE, VOLUME_ID, Role
from eyesets._console import log, progress
from eyesets._errors import refusal
from eyesets._export.cases import stored_greys
from eyesets._output import write_csv
from eyesets._parallel import ordered_map
from eyesets._pictures.decode import decoding
from eyesets._store.folder import AGAIN, Folder
from eyesets._text import file_name, listing
from eyesets._training.table import table
from eyesets._types import Row

# B-scans are mostly speckle, with few repeats. So gzip's smallest window is faster, and also gives
# smaller files.
_GZIP_WITH_SMALLEST_WINDOW = 16 + 9
_STATED, _ASSUMED, _UNKNOWN = "spacing as stated", "depth spacing is assumed", "spacing unknown"
_NOTES = """\
`SPLIT/ID.nii.gz` is a volume with its stored greys, in 8 or 16 bits. `cases.csv` has the build's
other values. The three axes run along a B-scan, down into its depth, and from one B-scan to the
next. Their anatomical directions are not known, so `qform_code` and `sform_code` are 0. If a viewer
shows direction letters such as R and L, ignore them."""
_SPACING_NOTES = {
    _STATED: "If a volume's source states its voxel spacing, the header has it in millimetres.",
    _ASSUMED: """\
The volume covers {2:g} mm along a B-scan and {0:g} mm across the B-scans. The voxel spacing is each
length divided by the number of voxels along it. **The depth of {1:g} mm is assumed**, as each
file's header also says. Do not use it to measure thickness.""",
    _UNKNOWN: """\
If the spacing of any axis is not known, the header has the spacing 1, 1, 1 without a unit, and says
`spacing unknown`. Do not measure lengths in such a file.""",
}


@dataclass(frozen=True)
class _Volume:
    split: str
    id: str
    scans: Sequence[bytes]
    spacing: tuple[float | None, ...]
    """The stated millimetres along a B-scan, in depth, and between the B-scans."""


def write_nifti(built: Folder, out: Path) -> str:
    column = next((c for c in built.columns(built.full_config) if c.role is Role.VOLUME), None)
    volumes, count = _paired(built, column) if column else _of_rows(built)
    extent = column.millimetres if column else None
    written = ordered_map(
        partial(_write, out, extent), volumes, weight=lambda v: sum(map(len, v.scans))
    )
    spacings = dict(progress(written, "Exporting", count))
    if lacking := [id for id in spacings if not spacings[id]]:
        log.warning("These cases have no volume: %s.", listing(lacking))
    write_csv(table(built.root), out / "cases.csv")
    notes = (note for kind, note in _SPACING_NOTES.items() if kind in spacings.values())
    return "\n\n".join([_NOTES, *notes]).format(*extent or ())


def _spacing_in(row: Row) -> tuple[float | None, ...]:
    return row.get(MM_X), row.get(MM_Y), row.get(MM_SLICE)


def _paired(built: Folder, column: Column) -> tuple[Iterator[_Volume], int]:
    config = built.full_config
    id = built.columns(config).id
    volumes = (
        _Volume(split, row[id], row[column.name] or (), _spacing_in(row))
        for split in built.splits(config)
        for row in built.rows(config, split)
    )
    return volumes, built.manifest.row_count()


def _of_rows(built: Folder) -> tuple[Iterator[_Volume], int]:
    """Return the volumes of a build of B-scans, each as soon as all its rows are read."""
    config = built.full_config
    columns = built.columns(config)
    sizes = Counter((split, row.get(VOLUME_ID)) for split, row in built.scalar_rows())
    if not (columns.is_oct and any(id for _, id in sizes)):
        remedy = f"Name a build that has a column of volumes, or B-scans with a `{VOLUME_ID}`."
        raise refusal("no-volume", built, "has no volumes.", remedy)

    def volumes() -> Iterator[_Volume]:
        for split in built.splits(config):
            begun = defaultdict(list)
            for row in built.rows(config, split):
                if not (id := row[VOLUME_ID]):
                    yield _Volume(split, row[columns.id], (), ())
                    continue
                begun[id].append(row)
                if len(begun[id]) == sizes[split, id]:
                    yield _stacked(split, id, begun.pop(id), columns.photograph)

    return volumes(), sum(1 if id else size for (_, id), size in sizes.items())


def _stacked(split: str, id: str, rows: Sequence[Row], picture: str) -> _Volume:
    scans = {row[SLICE]: row[picture] for row in rows if row.get(SLICE) is not None}
    if len(scans) < len(rows):
        cause = f"have no order, because a `{SLICE}` is missing or repeated."
        remedy = f"Build again with a `{SLICE}` of its own for each B-scan."
        raise refusal("slice-order", f"The B-scans of {id}", cause, remedy)
    spacing, *others = set(map(_spacing_in, rows))
    if has_gaps := max(scans) - min(scans) >= len(scans):
        log.warning("%s lacks B-scans between its first and last, so its file has no spacing.", id)
    return _Volume(
        split, id, [scans[n] for n in sorted(scans)], () if others or has_gaps else spacing
    )


def _write(out: Path, extent: Sequence[float] | None, volume: _Volume) -> tuple[str, str]:
    """Return the volume's id, and what its header says of the spacing if it has any B-scan."""
    if not volume.scans:
        return volume.id, ""
    (out / volume.split).mkdir(exist_ok=True)
    with decoding(volume.id):
        first = stored_greys(volume.scans[0])
    shape = (*first.shape[::-1], len(volume.scans))
    if volume.spacing and all(volume.spacing):
        kind, zooms = _STATED, np.array(volume.spacing)
    elif extent:
        kind, zooms = _ASSUMED, np.divide(extent[::-1], shape)
    else:  # NIfTI has one unit for all axes, so one unknown spacing would look stated.
        kind, zooms = _UNKNOWN, np.ones(3)
    packer = isal_zlib.compressobj(1, wbits=_GZIP_WITH_SMALLEST_WINDOW)
    with (out / volume.split / f"{file_name(volume.id)}.nii.gz").open("xb") as file:
        file.write(packer.compress(_header(shape, first.dtype, zooms, kind)))
        for scan in volume.scans:
            with decoding(volume.id):
                pixels = stored_greys(scan)
            if (pixels.shape, pixels.dtype) != (first.shape, first.dtype):
                cause = "differ in size or in their number of bits."
                raise refusal("scan-size", f"The B-scans of {volume.id}", cause, AGAIN)
            file.write(packer.compress(pixels.tobytes()))
        file.write(packer.flush())
    return volume.id, kind


def _header(shape: tuple[int, ...], dtype: Any, zooms: Any, kind: str) -> bytes:
    """Return a header without an affine, because the anatomical directions are not known."""
    from nibabel.nifti1 import Nifti1Header

    header: Any = Nifti1Header()  # type: ignore[no-untyped-call]
    header.set_data_dtype(dtype)
    header.set_data_shape(shape)
    header.set_zooms(zooms)
    header.set_xyzt_units("unknown" if kind == _UNKNOWN else "mm")
    header["descrip"] = kind
    header.write_to(written := io.BytesIO())
    return written.getvalue()
