"""An OCT volume, which is a list of B-scans. It does not move with the photograph."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eyesets._arguments import as_array, as_scalar
from eyesets._columns.batch import Batch
from eyesets._columns.column import Column
from eyesets._columns.kind import Kind, Scene, VolumeSizes
from eyesets._columns.names import MM_SLICE, Role
from eyesets._columns.oct import bits_in
from eyesets._columns.picture import JPEG_QUALITY, decode_stored, depth_fault, rescaled
from eyesets._errors import Problem
from eyesets._pictures.decode import decode_scan, encode_jpeg, picture_size
from eyesets._pictures.depth import in_8_bits
from eyesets._pictures.jpeg import decode_smaller, open_whole
from eyesets._pictures.scaling import evenly_spaced
from eyesets._types import Row


@dataclass(frozen=True)
class Volume(Kind):
    ROLE, DTYPES = Role.VOLUME, ("images",)
    TAKES_A_VALUE = False

    @classmethod
    def is_in(cls, name: str, rows: Sequence[Mapping[str, Any]]) -> bool:
        """A user's own `volume` may be a number, or an array that is ready for a model."""
        return name == "oct" or all(isinstance(as_scalar(r.get(name)), list | None) for r in rows)

    @classmethod
    def feature(cls, column: Column) -> Any:
        import datasets

        return datasets.List(datasets.Image())

    @classmethod
    def type_on_card(cls, column: Column) -> str:
        return "List(Image)"

    def faults(self, row: Row, scene: Scene) -> Iterator[Problem]:
        sizes, mistake = set(), None
        for number, data in enumerate(row[self.name] or ()):
            scan, size = decode_stored(data, ["JPEG", "PNG"], "B-scan", f"{number} ")
            sizes.add(size)
            mistake = mistake or depth_fault(scan, row)
        if len(sizes) > 1:
            yield Problem("scan-size", "its B-scans", "differ in size", "")
        if mistake:
            yield mistake

    def resized(self, row: Row, scene: Scene, sizes: VolumeSizes) -> Row:
        if not (scans := row[self.name]):
            return {}
        kept = evenly_spaced(len(scans), sizes.oct_slices or len(scans))
        values: Row = {self.name: [scans[number] for number in kept]}
        if row.get(MM_SLICE) is not None and len(kept) < len(scans):
            steps = set(np.diff(kept).tolist())
            values[MM_SLICE] = row[MM_SLICE] * steps.pop() if len(steps) == 1 else None
        if side := sizes.oct_size:
            width, height = picture_size(scans[0])
            values |= rescaled(row, (width / side, height / side))
            values[self.name] = [_square(scan, side) for scan in values[self.name]]
        return values

    def add_to_batch(self, batch: Batch) -> None:
        volumes = zip(batch.column(self.name), map(bits_in, batch.rows), strict=True)
        batch.pad(self.name, [_as_array(scans, bits) for scans, bits in volumes])
        batch.valid[self.name] = batch.known(self.name)


def _square(scan: bytes, side: int) -> bytes:
    picture = open_whole(scan)
    decode_smaller(picture, "L", (side, side))
    return encode_jpeg(Image.fromarray(decode_scan(picture, (side, side))), JPEG_QUALITY)


def _as_array(scans: Any, bits: int | None) -> NDArray[Any]:
    if scans is None:
        return np.zeros((0, 0, 0), np.uint8)
    if len(getattr(scans, "shape", ())) == 3:
        array = as_array(scans)
        return array if array.dtype.kind == "f" else in_8_bits(array, bits)
    return np.stack([decode_scan(scan, None, bits) for scan in scans])
