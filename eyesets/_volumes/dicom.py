"""Reads DICOM files of the class Ophthalmic Tomography."""

import io
from typing import IO, Any

from numpy.typing import NDArray

from eyesets._errors import refusal
from eyesets._pictures.dicom import (
    BURNED_IN_TAG,
    FRAME_SIDE_TAG,
    OCT_CLASS,
    PERSONAL_TAGS,
    SERIES_TAG,
    SIDE_TAGS,
    check_decoder,
    class_of,
    texts_of,
)
from eyesets._sources.kinds import is_dicom, mismatch
from eyesets._text import quoted
from eyesets._volumes.header import Header, Place, Scale, Stated

OTHER_OPHTHALMIC = "not-b-scans"
"""The code for a photograph, an en face picture or an analysis, which exports put beside OCT."""


def header(stream: IO[bytes], name: object, stated: Stated) -> Header:
    import pydicom

    if not is_dicom(start := stream.read(1024)):
        raise mismatch(start, "a B-scan or a volume").at(name)
    stream.seek(0)
    file = pydicom.dcmread(stream, stop_before_pixels=True)
    if (kind := class_of(file)) != OCT_CLASS:
        is_ophthalmic = kind.startswith(OCT_CLASS[:-1])
        raise refusal(
            OTHER_OPHTHALMIC if is_ophthalmic else "wrong-format",
            name,
            f"is a DICOM file of the class {quoted(getattr(kind, 'name', kind))}, and not OCT.",
            "Leave it out. If it does show B-scans, export them as Ophthalmic Tomography or PNG.",
        )
    colours = file.PhotometricInterpretation, file.SamplesPerPixel, file.PixelRepresentation
    if colours != ("MONOCHROME2", 1, 0) or not 8 <= file.BitsStored <= 16:
        cause = "does not hold unsigned greys of 8 to 16 bits, as the standard asks of OCT."
        raise refusal("pixel-type", name, cause, "Export its B-scans as PNG.")
    check_decoder(file, name)
    count, (shared, *_) = int(file.get("NumberOfFrames") or 1), _items(file, "Shared") or [{}]
    frames = [_Groups(own, shared) for own in _items(file, "PerFrame") or [{}] * count]
    if len(frames) != count:
        raise ValueError("there are not as many frames as descriptions of frames")
    locations = (frame["OphthalmicFrameLocation"] for frame in frames)
    if any(found.get("OphthalmicImageOrientation") == "TRANSVERSE" for found in locations):
        cause = "holds transverse frames, which are not B-scans."
        raise refusal("unclear-axes", name, cause, "Export the volume as B-scans, or leave it out.")
    keywords = *SIDE_TAGS, *PERSONAL_TAGS, BURNED_IN_TAG, SERIES_TAG, *stated.keywords
    tags = texts_of(file, keywords)
    sides = {frame["FrameAnatomy"].get(FRAME_SIDE_TAG) for frame in frames} & {"L", "R"}
    if len(sides) > 1:
        raise refusal("both-sides", name, "has frames of both eyes.", "Export each eye by itself.")
    tags[FRAME_SIDE_TAG] = "".join(sides)
    return Header((file.Columns, file.Rows), file.BitsStored, list(map(_place, frames)), tags)


def pixels(data: bytes, name: object, header: Header) -> NDArray[Any]:
    import pydicom

    frames: NDArray[Any] = pydicom.pixels.pixel_array(pydicom.dcmread(io.BytesIO(data)))
    return frames[None] if frames.ndim == 2 else frames


def _items(file: Any, kind: str) -> list[Any]:
    return list(file.get(f"{kind}FunctionalGroupsSequence") or ())


class _Groups:
    """A frame's functional groups. Each is either the frame's own, or shared by all frames."""

    def __init__(self, own: Any, shared: Any) -> None:
        self._sources = own, shared

    def __getitem__(self, group: str) -> Any:
        found = (source.get(f"{group}Sequence") for source in self._sources)
        return next(filter(None, found), [{}])[0]


def _place(frame: _Groups) -> Place:
    measures, content = frame["PixelMeasures"], frame["FrameContent"]
    depth, width = _numbers(measures, "PixelSpacing") or (0, 0)
    (between,) = _numbers(measures, "SpacingBetweenSlices") or (0,)
    *stack, number = _numbers(content, "DimensionIndexValues") or (None,)
    if (in_stack := content.get("InStackPositionNumber")) is not None:
        stack, number = [content.get("StackID")], in_stack
    return Place(
        scale=Scale.of(width, depth, abs(between)),
        number=None if number is None else int(number),
        stack=str(stack),
        position=_numbers(frame["PlanePosition"], "ImagePositionPatient"),
        direction=_numbers(frame["PlaneOrientation"], "ImageOrientationPatient"),
    )


def _numbers(item: Any, keyword: str) -> tuple[float, ...]:
    value = item.get(keyword)
    return tuple(map(float, [value] if isinstance(value, int | float) else value or ()))
