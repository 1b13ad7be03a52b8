"""Tells whether a file holds B-scans, from its format or its pixels."""

import re
from contextlib import suppress
from enum import IntEnum, auto

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from eyesets._errors import EyesetsError
from eyesets._pictures.depth import is_deep
from eyesets._pictures.files import PICTURE_FORMATS, is_flat, looks_drawn, opened
from eyesets._pictures.jpeg import JPEG_START, decode_smaller
from eyesets._sources.kinds import PICTURE_ENDING, VOLUME_SUFFIX
from eyesets._sources.member import Member
from eyesets._volumes.frames import Frame, open_volume
from eyesets._volumes.header import AXES, Stated

_SIDE, _WHITE, _TINT = 64, 230, 12
_MAY_HOLD_MASKS = re.compile(r"\.(?:tiff?|nii|nii\.gz)$")


class Look(IntEnum):
    PHOTOGRAPH = auto()
    """It has colours, or is a DICOM file of another class than OCT."""
    GREY = auto()
    """A grey picture of the fundus, a mask, or a B-scan that shows hardly anything."""
    UNCLEAR = auto()
    B_SCAN = auto()


def frames_of(member: Member) -> list[Frame]:
    """Return a volume's frames. If a NIfTI file's axes are unclear, the usual ones are tried."""
    for stated in Stated(), Stated(AXES):
        with suppress(EyesetsError):
            return file.frames() if (file := open_volume(member, stated)) else []
    return []


def is_volume(member: Member) -> bool:
    """Return whether the file is in a format for volumes, even if it has masks or is damaged."""
    is_tiff = PICTURE_ENDING.search(member.key) is not None
    return bool(re.search(VOLUME_SUFFIX, member.key) or frames_of(member)[is_tiff:])


def shown_by(member: Member) -> Member:
    """Return the middle frame of a volume, and any other picture as it is."""
    frames = frames_of(member)
    return frames[len(frames) // 2] if frames[1:] else member


def look_at(member: Member) -> Look:
    has_frames = is_volume(member)
    if not (PICTURE_ENDING.search(member.key) or _MAY_HOLD_MASKS.search(member.key)):
        return Look.B_SCAN if has_frames else Look.PHOTOGRAPH
    with (
        suppress(EyesetsError),
        opened(data := shown_by(member).peek(), member, PICTURE_FORMATS, "") as picture,
    ):
        look = look_of(picture, data)
        return max(look, Look.UNCLEAR) if has_frames and not is_flat(picture) else look
    # The build names a damaged file, whichever kind it is counted with.
    return Look.GREY if PICTURE_ENDING.search(member.key) else Look.UNCLEAR


def look_of(picture: Image.Image, data: bytes = b"") -> Look:
    """A B-scan is grey, and each of its columns has nearly all its light in one band.

    `data` is the picture's file.
    """
    is_jpeg = data.startswith(JPEG_START)
    if is_deep(picture):
        values = np.asarray(picture)
        picture = Image.fromarray((values / max(values.max(), 1) * _WHITE).astype(np.uint8))
    decode_smaller(picture, "RGB", (2 * _SIDE, 2 * _SIDE))
    small = np.asarray(picture.convert("RGB").resize((_SIDE, _SIDE), Image.Resampling.BOX), float)
    if (np.ptp(small, axis=2) > _TINT).mean() > 0.1:
        return Look.PHOTOGRAPH
    if looks_drawn(picture, data) if is_jpeg else is_flat(picture):
        return Look.GREY
    greys = _without_margins(small.mean(axis=2))
    darkest, middle, lightest = np.percentile(greys, [10, 50, 100], axis=0)
    light = np.maximum(greys - darkest, 0) ** 3
    bands = sliding_window_view(light, _SIDE // 3, axis=0).sum(axis=2).max(axis=0)
    # A quarter of the columns may be empty, or cross the optic nerve.
    share, contrast = np.percentile([bands / (light.sum(axis=0) + 1), lightest - middle], 25, 1)
    if share > 0.9 and contrast > 40:
        return Look.B_SCAN
    down, across = (np.abs(np.diff(greys, axis=axis)).mean() for axis in (0, 1))
    # A B-scan that is cropped to the retina has no dark ground, but it still has stripes.
    is_striped = down * max(picture.width / picture.height, 1) > 1.8 * across
    return Look.UNCLEAR if contrast > 40 and (share > 0.8 or is_striped) else Look.GREY


def _without_margins(greys: NDArray[np.float64]) -> NDArray[np.float64]:
    """Darken the white that some devices put above and below a B-scan, where it has no data."""
    is_white, margin = greys > _WHITE, np.zeros(greys.shape, bool)
    for step in (1, -1):
        # Two more rows go with a margin, because shrinking has blurred its edge.
        depth = is_white[::step].cumprod(axis=0).sum(axis=0)
        margin[::step] |= np.arange(_SIDE)[:, None] < depth + 2
    return np.where(margin, np.percentile(greys, 10), greys)
