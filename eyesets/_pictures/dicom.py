"""Reads the photograph in a DICOM file, and the few tags that are asked for."""

import io
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import Image

from eyesets._errors import EyesetsError
from eyesets._pictures.files import check_pixel_count, encode_picture, too_deep
from eyesets._sources.kinds import is_dicom, mismatch

SIDE_TAGS = ("ImageLaterality", "Laterality")
PATIENT_TAG, BURNED_IN_TAG = "PatientID", "BurnedInAnnotation"
PERSONAL_TAGS = (PATIENT_TAG, "PatientName", "PatientBirthDate", "AccessionNumber")
_BASELINE_JPEG = "1.2.840.10008.1.2.4.50"
# Two decoders of one JPEG may round a little differently.
_ROUNDING = 3


def is_keyword(name: str) -> bool:
    from pydicom.datadict import tag_for_keyword

    return bool(name) and tag_for_keyword(name) is not None


def read_tags(data: bytes, name: object, keywords: Collection[str]) -> dict[str, str]:
    """Return the tags' values as text. Raise if the file holds no photograph that can be stored."""
    with _opened(data, name) as file:
        values = {keyword: file.get(keyword) for keyword in keywords}
        return {key: "" if value is None else str(value).strip() for key, value in values.items()}


def refuse_burned_in_text(data: bytes, name: object) -> None:
    if read_tags(data, name, [BURNED_IN_TAG])[BURNED_IN_TAG].upper() == "YES":
        raise EyesetsError(
            f"{name} has {BURNED_IN_TAG} = YES, so its pixels may show a patient's name. Export it "
            f'without the text. If the text identifies nobody, add "{BURNED_IN_TAG}" to `keep` in '
            "dataset.toml."
        )


def extract_picture(data: bytes, name: object) -> bytes:
    """Return the photograph as a file of its own: the embedded JPEG, or else a PNG."""
    picture = picture_in(data, name)
    return picture if isinstance(picture, bytes) else encode_picture(picture, "PNG")


def picture_in(data: bytes, name: object) -> bytes | Image.Image:
    """Return the embedded JPEG if it looks the same without the DICOM tags, or else the pixels."""
    from pydicom.encaps import generate_frames

    with _opened(data, name) as file:
        if file.file_meta.TransferSyntaxUID != _BASELINE_JPEG:
            return _shown(file, name)
        (jpeg,) = generate_frames(file.PixelData, number_of_frames=1)
        jpeg = jpeg.removesuffix(b"\0")  # DICOM pads to an even length.
        alone = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
        if alone.size != (file.Columns, file.Rows):
            raise ValueError("the JPEG has another size than the tags")
        is_upright = alone.getexif().get(0x0112, 1) == 1
        if is_upright and "jfif" in alone.info and "YBR" in file.PhotometricInterpretation:
            return bytes(jpeg)
        shown = _shown(file, name)
        difference = np.asarray(shown, np.int16) - np.asarray(alone.convert(shown.mode))
        if is_upright and np.abs(difference).max() <= _ROUNDING:
            return bytes(jpeg)
        return shown


@contextmanager
def _opened(data: bytes, name: object) -> Iterator[Any]:
    import pydicom

    if not is_dicom(data):
        raise EyesetsError(f"{name} {mismatch(data, 'a DICOM file')}")
    try:
        file = pydicom.dcmread(io.BytesIO(data))
        if "PixelData" not in file:
            raise EyesetsError(
                f"{name} is a DICOM file without a picture: a report, or a file that is cut off. "
                "Copy it again, or leave it out."
            )
        if (frames := int(file.get("NumberOfFrames") or 1)) > 1:
            raise EyesetsError(
                f"{name} is a multi-frame DICOM file with {frames:,} frames, such as an OCT "
                "volume. Export the photograph by itself, or leave the file out."
            )
        if (file.BitsAllocated, file.BitsStored, file.PixelRepresentation) != (8, 8, 0):
            if file.BitsAllocated > 8:
                raise too_deep(f"{name}, a {file.BitsAllocated}-bit DICOM file,")
            raise EyesetsError(
                f"{name} has signed pixel values, or fewer than 8 bits a channel. Export it as PNG."
            )
        check_pixel_count((file.Columns, file.Rows), name)
        yield file
    except (EyesetsError, MemoryError):
        raise
    except Exception as error:
        # pydicom raises many types of error. Their texts may quote patient data, so none is shown.
        raise EyesetsError(f"{name} is a cut-off or damaged DICOM file. Copy it again.") from error


def _shown(file: Any, name: object) -> Image.Image:
    """Decode the pixels to the greys or colours that a DICOM viewer would show."""
    from pydicom.pixels import apply_color_lut, get_decoder, pixel_array

    syntax, kind = file.file_meta.TransferSyntaxUID, file.PhotometricInterpretation
    try:
        can_decode = get_decoder(syntax).is_available
    except NotImplementedError:
        can_decode = False
    if not can_decode:
        raise EyesetsError(
            f"{name} is compressed as {syntax.name}, which pydicom cannot decode by itself. Run "
            "`pip install python-gdcm`, or export the file without compression."
        )
    pixels = pixel_array(file)
    if kind == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, file)[..., :3]
        is_wide = pixels.max() > 255  # Some programs put 8-bit colours into 16-bit entries.
        pixels = (pixels >> 8 if is_wide else pixels).astype(np.uint8)
    elif pixels.ndim > (3 if file.SamplesPerPixel == 3 else 2):
        raise ValueError("there are more frames than the tags state")
    return Image.fromarray(255 - pixels if kind == "MONOCHROME1" else pixels)
