"""Reads Heidelberg's `.vol` files with eyepy, which only the extra `heidelberg` installs."""

import io
from importlib.util import find_spec
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from eyesets._errors import refusal
from eyesets._pictures.dicom import BIRTH_TAG, PATIENT_TAG, SIDE_TAGS
from eyesets._sheets.cells import side_of
from eyesets._volumes.header import Header, Place, Scale, Stated


def header(stream: IO[bytes], name: object, stated: Stated) -> Header:
    file = _parsed(stream, name)
    tags = {
        PATIENT_TAG: file.patient_id.strip(),
        BIRTH_TAG: str(file.dob).partition("T")[0],
        SIDE_TAGS[0]: side_of(file.scan_position) or "",
    }
    scale = Scale.of(file.scale_x, file.scale_y, file.distance)
    places = [
        # The positions are negated because the device scans towards a smaller y.
        Place(scale, number, "", (-scan.start_x, -scan.start_y), _direction(scan))
        for number, scan in enumerate(file.bscans, 1)
    ]
    return Header((file.size_x, file.size_y), 8, places, tags)


def pixels(data: bytes, name: object, header: Header) -> NDArray[Any]:
    """Return eyepy's 8-bit greys. The file holds linear floats, nearly all of them dark."""
    from eyepy.core.utils import from_vol_intensity

    scans = _parsed(io.BytesIO(data), name).bscans
    return np.stack([from_vol_intensity(scan.data.copy()) for scan in scans])


def _parsed(stream: IO[bytes], name: object) -> Any:
    if not find_spec("eyepy"):
        remedy = 'Run `pip install "eyesets[heidelberg]"`, or export the volume as DICOM.'
        raise refusal("no-decoder", name, "is a Heidelberg volume, which needs eyepy.", remedy)
    # eyepy's own reader needs a path, and refuses radial scans.
    from eyepy.io.he.vol_reader import vol_format

    return vol_format.parse_stream(stream)


def _direction(scan: Any) -> tuple[float, ...]:
    line = np.array([scan.end_x - scan.start_x, scan.end_y - scan.start_y])
    return tuple((line / (np.hypot(*line) or 1)).tolist())
