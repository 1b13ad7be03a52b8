"""Reads NIfTI files. Their text fields may name a patient, and are never read."""

import gzip
import io
from collections.abc import Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from eyesets._errors import refusal
from eyesets._sources.kinds import mismatch
from eyesets._text import toml_line
from eyesets._volumes.header import AXES, Header, Place, Scale, Stated, in_millimetres

_CLEARLY_LARGER = 1.2


def header(stream: IO[bytes], name: object, stated: Stated) -> Header:
    from nibabel.orientations import aff2axcodes

    is_packed = stream.read(2) == b"\x1f\x8b"
    stream.seek(0)
    fields = _fields((gzip.GzipFile(fileobj=stream) if is_packed else stream).read(1024), name)
    shape = (*fields.get_data_shape(), 1, 1)
    if np.prod(shape[3:]) > 1:
        cause = f"has more than three axes: its shape is {shape[:-2]}."
        raise refusal("unclear-axes", name, cause, "Save each volume as a file of its own.")
    spacings = np.abs(fields["pixdim"][1:4]).tolist()
    evident = _evident_axes(shape[:3], spacings)
    if not (axes := [*stated.axes] or evident):
        raise refusal(
            "unclear-axes",
            name,
            f"has the shape {shape[:3]}, and its spacings do not tell which axis is which.",
            "Name the file's axes in their order, at the top of dataset.toml, as in "
            f"{toml_line('axes', AXES)}.",
        )
    (width, x), (height, y), (count, between) = (
        (shape[axis], spacings[axis]) for axis in map(axes.index, AXES)
    )
    unit, _ = fields.get_xyzt_units()
    scale = Scale.of(*(in_millimetres(length, unit) for length in (x, y, between)))
    is_placed = fields["qform_code"] or fields["sform_code"]
    anatomy = aff2axcodes(fields.get_best_affine()) if is_placed else ()  # type: ignore[no-untyped-call]
    bits = 8 if fields.get_data_dtype().itemsize == 1 else 16
    return Header(
        (width, height),
        bits,
        [Place(scale)] * count,
        axes=axes,
        is_overruled=evident not in ([], axes),
        anatomy="".join(map(str, anatomy)),
    )


def pixels(data: bytes, name: object, header: Header) -> NDArray[Any]:
    values = np.asarray(_fields(data, name).data_from_fileobj(io.BytesIO(data)))
    values = values.reshape((*values.shape, 1, 1)[:3])
    return values.transpose([header.axes.index(axis) for axis in reversed(AXES)])


def _fields(data: bytes, name: object) -> Any:
    from nibabel import nifti1, nifti2

    kind: Any
    for kind, magic in (nifti1.Nifti1Header, data[344:347]), (nifti2.Nifti2Header, data[4:7]):
        if magic == kind.single_magic:
            return kind(data[: kind.sizeof_hdr], check=False)
    raise mismatch(data, "a NIfTI file").at(name)


def _evident_axes(shape: Sequence[int], spacings: Sequence[float]) -> list[str]:
    """OCT is finest in depth, and coarsest from one B-scan to the next. Nothing else tells."""
    depth, width, slice = np.argsort(spacings).tolist()
    steps = (spacings[depth], spacings[width]), (spacings[width], spacings[slice])
    are_distinct = all(0 < _CLEARLY_LARGER * finer < coarser for finer, coarser in steps)
    if are_distinct and shape[slice] == min(shape):
        return [AXES[(width, depth, slice).index(axis)] for axis in range(3)]
    return []
