"""A hospital's hand-over, all synthetic: two sites, two eyes a patient, a workbook, some DICOM."""

import io

import numpy as np
import openpyxl
from PIL import Image
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

from cases.pictures import photograph
from helpers import encode, pixels

SIZE = (64, 48)
GRADES = ["No DR", "Mild", "Moderate", "Severe", "Proliferative"]


def dicom(content, kind="RGB", syntax=None, **tags):
    """From an array, or from the bytes of a JPEG."""
    file, is_jpeg = Dataset(), isinstance(content, bytes)
    array = pixels(content) if is_jpeg else content
    file.file_meta = FileMetaDataset()
    usual = uid.JPEGBaseline8Bit if is_jpeg else uid.ExplicitVRLittleEndian
    file.file_meta.TransferSyntaxUID = syntax or usual
    file.SOPClassUID, file.SOPInstanceUID = uid.OphthalmicPhotography8BitImageStorage, "1.2.3"
    file.SamplesPerPixel = 1 if kind.startswith(("MONO", "PAL")) else 3
    file.Rows, file.Columns = array.shape[-2:] if file.SamplesPerPixel == 1 else array.shape[-3:-1]
    file.PhotometricInterpretation, file.PlanarConfiguration = kind, 0
    file.BitsAllocated = file.BitsStored = 8 * array.itemsize
    file.HighBit, file.PixelRepresentation = file.BitsStored - 1, 0
    file.PixelData = encapsulate([content]) if is_jpeg else array.tobytes()
    for keyword, value in tags.items():
        setattr(file, keyword, value)
    buffer = io.BytesIO()
    file.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def workbook(merged=(), **worksheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in worksheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        book.worksheets[0].merge_cells(cells)
    book.save(buffer)
    return buffer.getvalue()


def eyes(patients=40, first_record=731000):
    """Each photograph's name, record number, side, grade and quality."""
    for n in range(2 * patients):
        grade = "?" if n % 29 == 7 else GRADES[(0, 0, 1, 0, 2, 0, 3, 1, 2, 0, 4)[n % 11]]
        quality = "Ungradable" if n % 19 == 5 else "Good"
        yield f"IMG_{n + 1:04d}", f"H{first_record + 37 * (n // 2)}", "RL"[n % 2], grade, quality


def hospital(patients=40, record_numbers=False, first_record=731000):
    files, merged = {}, []
    rows = [
        ["Screening export"],
        ["MRN", "Name", "Date of birth", "Eye", "Image name", "DR grade", "Quality"],
    ]
    for n, (name, number, side, grade, quality) in enumerate(eyes(patients, first_record)):
        jpeg, person = photograph(name, SIZE), f"SECRET-{n // 2}"
        name = f"{number}_{side}" if record_numbers else name
        if n // 2 % 4:
            exif = Image.Exif()
            exif[0x010E] = person
            files[f"north/{name}.jpg"] = encode(np.array(pixels(jpeg)), "JPEG", exif=exif)
        else:
            tags = {"PatientName": person, "PatientID": number, "ImageLaterality": side}
            files[f"south/{name}.dcm"] = dicom(jpeg, "YBR_FULL_422", **tags)
        rows.append([number, person, f"19{40 + n // 2}-01-02", side, name, grade, quality])
        merged += [f"{column}{n + 2}:{column}{n + 3}" for column in "ABC"] * (n % 2)
    legend = [["Column", "Meaning"], ["MRN", "Record number"], ["Image name", "The file"]]
    return files | {"Grading export 2026-03.xlsx": workbook(merged, Grades=rows, Legend=legend)}
