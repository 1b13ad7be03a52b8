"""Reads the photograph in a DICOM file, and the few tags that are asked for."""

import io
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eyesets._errors import EyesetsError, refusal
from eyesets._pictures.files import check_pixel_count, encode_picture, too_deep
from eyesets._pictures.jpeg import open_whole
from eyesets._pictures.strip import jpeg_channels
from eyesets._sources.kinds import AS_A_VOLUME, is_dicom, mismatch
from eyesets._text import quoted

FRAME_SIDE_TAG, SERIES_TAG = "FrameLaterality", "SeriesInstanceUID"
SIDE_TAGS = ("ImageLaterality", "Laterality", FRAME_SIDE_TAG)
PATIENT_TAG, BIRTH_TAG, BURNED_IN_TAG = "PatientID", "PatientBirthDate", "BurnedInAnnotation"
PERSONAL_TAGS = (PATIENT_TAG, "PatientName", BIRTH_TAG, "AccessionNumber")
_ORDINARY_JPEG = ("1.2.840.10008.1.2.4.50", "1.2.840.10008.1.2.4.51")
_STANDARD, _IMAGES = "1.2.840.10008.", "1.2.840.10008.5.1.4.1.1."
OCT_CLASS = f"{_IMAGES}77.1.5.4"
# Secondary captures, photographs in visible light, and ophthalmic and wide-field photographs.
_PHOTOGRAPHS = re.compile(rf"{re.escape(_IMAGES)}(?:7(?:\.[1-4])?|77\.1\.(?:[124]|5\.[1256]))")
_CAMERAS = ("OP", "XC")
# Segmentations, reports, documents, thickness maps, visual fields, and OCT with its analyses.
_NO_CAMERAS = ("SEG", "SR", "DOC", "OPM", "OPV", "OPT", "OPTBSV", "OPTENF")
_COLOURS = ("MONOCHROME1", "MONOCHROME2", "PALETTE COLOR", "RGB", "YBR_FULL", "YBR_FULL_422")
_ADOBE_RGB = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\0"


def is_keyword(name: str) -> bool:
    from pydicom.datadict import tag_for_keyword

    return bool(name) and tag_for_keyword(name) is not None


def read_tags(data: bytes, name: object, keywords: Collection[str]) -> dict[str, str]:
    """Return the tags' values as text. Raise if the file holds no photograph that can be stored."""
    with _opened(data, name) as file:
        return texts_of(file, keywords)


def texts_of(file: Any, keywords: Collection[str]) -> dict[str, str]:
    values = {keyword: file.get(keyword) for keyword in keywords}
    return {key: "" if value is None else str(value).strip() for key, value in values.items()}


def class_of(file: Any) -> Any:
    return file.get("SOPClassUID") or file.file_meta.get("MediaStorageSOPClassUID") or ""


def refuse_burned_in_text(tags: Mapping[str, str], name: object) -> None:
    if tags.get(BURNED_IN_TAG, "").upper() == "YES":
        raise refusal(
            "burned-in-text",
            name,
            f"has {BURNED_IN_TAG} = YES, so its pixels may show a patient's name.",
            f'Export it without the text. If the text identifies nobody, add "{BURNED_IN_TAG}" to '
            "`keep` in dataset.toml.",
        )


def extract_picture(data: bytes, name: object) -> bytes:
    """Return the photograph as a file of its own: the embedded JPEG, or else a PNG."""
    picture = picture_in(data, name)
    return picture if isinstance(picture, bytes) else encode_picture(picture, "PNG")


def picture_in(data: bytes, name: object) -> bytes | Image.Image:
    """Return the embedded JPEG if it looks the same without the DICOM tags, or else the pixels."""
    with _opened(data, name) as file:
        if file.file_meta.TransferSyntaxUID in _ORDINARY_JPEG:
            return _from_jpeg(file)
        return _shown(file, _pixels(file, name))


def _frame(file: Any) -> bytes:
    from pydicom.encaps import generate_frames

    (frame,) = generate_frames(file.PixelData, number_of_frames=1)
    return bytes(frame.removesuffix(b"\0"))  # DICOM pads to an even length.


def _from_jpeg(file: Any) -> bytes | Image.Image:
    """Believe the JPEG about its colours. The tags decide only if the JPEG does not say.

    pydicom is not used, because it converts the colours twice if the JPEG has an Adobe marker.
    """
    jpeg, kind = _frame(file), file.PhotometricInterpretation
    alone = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
    if alone.size != (file.Columns, file.Rows):
        raise ValueError("the JPEG has another size than the tags")
    channels = jpeg_channels(jpeg)
    is_subsampled = len({sampling for _, sampling in channels}) > 1
    is_marked = "jfif" in alone.info or "adobe" in alone.info or channels[0][0] == ord("R")
    if alone.mode == "RGB" and kind == "RGB" and not (is_marked or is_subsampled):
        return _shown(file, np.asarray(open_whole(jpeg[:2] + _ADOBE_RGB + jpeg[2:])))
    is_mapped = alone.mode == "L" and kind in ("MONOCHROME1", "PALETTE COLOR")
    if is_mapped or alone.getexif().get(0x0112, 1) != 1:
        return _shown(file, np.asarray(open_whole(jpeg)))
    return jpeg


@contextmanager
def _opened(data: bytes, name: object) -> Iterator[Any]:
    import pydicom

    if not is_dicom(data):
        raise mismatch(data, "a DICOM file").at(name)
    try:
        file = pydicom.dcmread(io.BytesIO(data))
        if "PixelData" not in file:
            cause = "is a DICOM file without a picture: a report, or a file that is cut off."
            raise refusal("no-pixels", name, cause, "Copy it again, or leave it out.")
        if (frames := int(file.get("NumberOfFrames") or 1)) > 1:
            cause = f"is a multi-frame DICOM file with {frames:,} frames, such as an OCT volume."
            remedy = f"Export the photograph by itself, or leave the file out. {AS_A_VOLUME}"
            raise refusal("several-pages", name, cause, remedy)
        _check_it_is_a_photograph(file, name)
        if (file.BitsAllocated, file.BitsStored, file.PixelRepresentation) != (8, 8, 0):
            if file.BitsAllocated > 8:
                raise too_deep(name, f", a {file.BitsAllocated}-bit DICOM file, ")
            cause = "has signed pixel values, or fewer than 8 bits a channel."
            raise refusal("bit-depth", name, cause, "Export it as PNG.")
        check_pixel_count((file.Columns, file.Rows), name)
        yield file
    except (EyesetsError, MemoryError):
        raise
    except Exception as error:
        # pydicom raises many types of error. Their texts may quote patient data, so none is shown.
        cause = "is a cut-off or damaged DICOM file."
        raise refusal("cut-off", name, cause, "Copy it again.") from error


def _check_it_is_a_photograph(file: Any, name: object) -> None:
    """Raise unless the file's class is a photograph's. For a private class, the modality tells."""
    kind = class_of(file)
    modality, is_standard = str(file.get("Modality") or "").upper(), kind.startswith(_STANDARD)
    is_fit = _PHOTOGRAPHS.fullmatch(kind) if is_standard else modality in _CAMERAS
    if not is_fit or modality in _NO_CAMERAS:
        what = f"the modality {quoted(modality)}"
        if is_standard and not is_fit:
            what = f"the class {quoted(kind.name)}"
        cause = f"is a DICOM file of {what}, and not a photograph."
        remedy = "Leave it out. If it does show a photograph, export that as PNG."
        remedy = AS_A_VOLUME if kind == OCT_CLASS else remedy
        raise refusal("not-a-photograph", name, cause, remedy)


def check_decoder(file: Any, name: object) -> None:
    from pydicom import uid
    from pydicom.pixels import get_decoder

    syntax = file.file_meta.TransferSyntaxUID
    try:
        can_decode, package = get_decoder(syntax).is_available, "python-gdcm"
        if syntax in uid.JPEG2000TransferSyntaxes:
            package = "pylibjpeg pylibjpeg-openjpeg"
        install = f"Run `pip install {package}`, or export"
    except NotImplementedError:
        can_decode, install = False, "Export"
    if not can_decode:
        cause = f"is compressed as {syntax.name}, which pydicom cannot decode by itself."
        raise refusal("no-decoder", name, cause, f"{install} the file without compression.")


def _pixels(file: Any, name: object) -> NDArray[Any]:
    """Decode the pixel data to greys, palette indices or RGB."""
    from pydicom import uid
    from pydicom.pixels import pixel_array

    check_decoder(file, name)
    syntax, kind = file.file_meta.TransferSyntaxUID, file.PhotometricInterpretation
    if syntax in uid.JPEG2000TransferSyntaxes and file.SamplesPerPixel == 3:
        kind = _decoded_colours(_frame(file), kind)
    if kind not in _COLOURS:
        cause = (
            f"codes its colours as {quoted(str(kind))}, which eyesets cannot convert with "
            "certainty."
        )
        raise refusal("pixel-type", name, cause, "Export it as RGB.")
    file.PhotometricInterpretation = kind
    if syntax.is_compressed and syntax != uid.RLELossless:
        file.PlanarConfiguration = 0  # These codecs ignore the tag, but pydicom would obey it.
    pixels: NDArray[Any] = pixel_array(file)
    if pixels.ndim > (3 if file.SamplesPerPixel == 3 else 2):
        raise ValueError("there are more frames than the tags state")
    return pixels


def _decoded_colours(jpeg_2000: bytes, tag: str) -> str:
    """Return the colours that a decoder gives. It undoes a transform that the data states."""
    start = jpeg_2000.index(b"\xff\x4f\xff\x51")
    place = start + 2
    while jpeg_2000[place + 1] != 0x52:  # This marks the segment with the coding style.
        place += 2 + int.from_bytes(jpeg_2000[place + 2 : place + 4], "big")
    is_transformed = jpeg_2000[place + 8] == 1
    # DICOM forbids a JP2 header. Some decoders obey the colour space in one, and others do not.
    is_sycc = b"colr\x01\0\0\0\0\0\x12" in jpeg_2000[:start]
    if is_sycc or (start and tag.startswith("YBR_FULL") and not is_transformed):
        return "YCbCr with a JP2 header"
    return "RGB" if is_transformed or tag in ("YBR_ICT", "YBR_RCT") else tag


def _shown(file: Any, pixels: NDArray[Any]) -> Image.Image:
    """Return the greys or colours that a DICOM viewer would show."""
    from pydicom.pixels import apply_color_lut

    kind = file.PhotometricInterpretation if pixels.ndim == 2 else "RGB"
    if kind == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, file)[..., :3]
        is_wide = pixels.max() > 255  # Some programs put 8-bit colours into 16-bit entries.
        pixels = (pixels >> 8 if is_wide else pixels).astype(np.uint8)
    return Image.fromarray(255 - pixels if kind == "MONOCHROME1" else pixels)
