"""Writes a volume, an array of (B-scans, depth, width), in each format that eyesets reads."""

import gzip
import io
import struct
import zlib
from itertools import product

import nibabel
import numpy as np
import pydicom
import tifffile
from PIL import Image

from cases.pictures import photograph

MM_X, MM_Y, MM_SLICE = 0.0058, 0.0039, 0.124
OCT_CLASS = "1.2.840.10008.5.1.4.1.1.77.1.5.4"


def speckle(name, bits=8, shape=(5, 12, 20)):
    draw = np.random.default_rng(zlib.crc32(name.encode()))
    return draw.integers(0, 2**bits, shape).astype(np.uint8 if bits == 8 else np.uint16)


def shuffled(count):
    return np.random.default_rng(1).permutation(count).tolist()


def png(greys):
    Image.fromarray(greys).save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def slices(volume, folder, first=1):
    return {f"{folder}/{n}.png": png(scan) for n, scan in enumerate(volume, first)}


def _item(**tags):
    item = pydicom.Dataset()
    for keyword, value in tags.items():
        setattr(item, keyword, value)
    return item


def dicom(volume, order=None, *, bits=None, numbered=True, placed=True, groups=None, **tags):
    """Frame i of the file is the B-scan `order[i]`. `groups` gives more groups for a B-scan."""
    order, frames = range(len(volume)) if order is None else order, []
    for n in order:
        frames.append(frame := _item(**(groups(n) if groups else {})))
        if numbered:
            frame.FrameContentSequence = [_item(StackID="1", InStackPositionNumber=n + 1)]
        if placed:
            position = [0, 0, round(n * MM_SLICE, 6)]
            frame.PlanePositionSequence = [_item(ImagePositionPatient=position)]
    shared = _item(
        PixelMeasuresSequence=[_item(PixelSpacing=[MM_Y, MM_X], SliceThickness=0.01)],
        PlaneOrientationSequence=[_item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
    )
    file = _item(
        **{
            "SOPClassUID": OCT_CLASS,
            "SOPInstanceUID": "1.2.3",
            "Modality": "OPT",
            "NumberOfFrames": len(frames),
            "Rows": volume.shape[1],
            "Columns": volume.shape[2],
            "SamplesPerPixel": 1,
            "PhotometricInterpretation": "MONOCHROME2",
            "PixelRepresentation": 0,
            "BitsAllocated": 8 * volume.itemsize,
            "BitsStored": bits or 8 * volume.itemsize,
            "HighBit": (bits or 8 * volume.itemsize) - 1,
            "SharedFunctionalGroupsSequence": [shared],
            "PerFrameFunctionalGroupsSequence": frames,
            "PixelData": volume[list(order)].tobytes(),
        }
        | tags
    )
    file.file_meta = pydicom.dataset.FileMetaDataset()
    file.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    file.save_as(written := io.BytesIO(), enforce_file_format=True)
    return written.getvalue()


def group(name, **tags):
    return {f"{name}Sequence": [_item(**tags)]}


def tiff(volume, **options):
    tifffile.imwrite(file := io.BytesIO(), volume, **{"photometric": "minisblack"} | options)
    return file.getvalue()


def imagej(volume, **options):
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 1000 * MM_SLICE}
    resolution = 0.001 / MM_X, 0.001 / MM_Y
    return tiff(volume, imagej=True, metadata=metadata, resolution=resolution, **options)


def nifti(volume, axes=(2, 1, 0), spacings=(MM_SLICE, MM_Y, MM_X), unit="mm", text=""):
    """`axes` lists the volume's axes in the order of the file's."""
    affine = np.diag([*(spacings[axis] for axis in axes), 1])
    image = nibabel.Nifti1Image(volume.transpose(axes), affine)
    image.header.set_xyzt_units(unit)
    image.header["descrip"] = text
    return gzip.compress(image.to_bytes(), 1)


def heidelberg(volume, order=None, patient="", eye="OD"):
    """The greys are turned into the linear floats that eyepy turns back into them."""
    order, (_, height, width) = range(len(volume)) if order is None else order, volume.shape
    sizes = width, len(order), height, MM_X, MM_SLICE, MM_Y, 4, 4, 0.01, 0.01, 30, 0
    start = struct.pack("<12s3I3d2I2dId", b"HSF-OCT-103", *sizes)
    start += struct.pack(
        "<4sQiI16s16sI24s", eye.encode(), 132 * 10**15, 3, 256, b"1", b"", 7, patient.encode()
    )
    start += struct.pack("<dI24sd", 20000, 1, b"", 44000)
    parts = [start.ljust(2048, b"\0"), bytes(16)]
    for n in order:
        y = 7 - n * MM_SLICE
        head = struct.pack("<12sI4d2I", b"HSF-BS-103", 256, 1, y, 1 + width * MM_X, y, 0, 256)
        linear = np.exp(volume[n] / 255 * 8.285 - 8.3) - 2.44e-4
        parts += head.ljust(256, b"\0"), linear.astype("<f4").tobytes()
    return b"".join(parts)


def in_each_format(name, volume):
    """Return each format's pattern and files, with the frames shuffled where it allows that."""
    order, stem = shuffled(len(volume)), f"oct/{name}"
    series = {f"{stem}/IM{k + 7}": dicom(volume, [n]) for k, n in enumerate(order)}
    return {
        "slices": ("oct/{id}/{slice}.png", slices(volume, stem)),
        "dicom": ("oct/{id}.dcm", {f"{stem}.dcm": dicom(volume, order)}),
        "dicom series": ("oct/{id}/IM{slice}", series),
        "tiff": ("oct/{id}.tif", {f"{stem}.tif": tiff(volume)}),
        "imagej": ("oct/{id}.tif", {f"{stem}.tif": imagej(volume, truncate=True, byteorder=">")}),
        "nifti": ("oct/{id}.nii.gz", {f"{stem}.nii.gz": nifti(volume)}),
        "turned nifti": ("oct/{id}.*", {f"{stem}.nii.gz": nifti(volume, (1, 0, 2))}),
        "heidelberg": ("oct/{id}.vol", {f"{stem}.vol": heidelberg(volume, order)}),
    }


def alone(pattern, files, more=""):
    text = f'modality = "oct"\nphotographs = "{pattern}"\n{more}'
    return files | {"dataset.toml": text.encode()}


def paired(pattern, files, more="", ids="ab"):
    text = f'photographs = "fundus/{{id}}.jpg"\n{more}\n[volumes.oct]\nfiles = "{pattern}"'
    photographs = {f"fundus/{id}.jpg": photograph(id, (32, 32)) for id in ids}
    return files | photographs | {"dataset.toml": text.encode()}


def manual_examples():
    """Return the files that docs/oct.md takes the reader to have."""
    layers = np.full((12, 20), 240, np.uint8)
    layers[3:5], layers[8:10] = 0, 120
    files = {"cubes/grades.csv": b"Volume,DME\neye1,1\neye2,0"}
    for patient, eye in product(range(1, 7), ("OD", "OS")):
        name, split = f"P{patient}_{eye}.png", "test" if patient == 6 else "train"
        files |= {
            f"macula/{split}/{name}": png(speckle(name)[0]),
            f"macula/maps/{name}": png(layers),
        }
    for id in ("eye1", "eye2"):
        files[f"cubes/{id}.dcm"] = dicom(speckle(id, 12), bits=12, ImageLaterality="R")
        files[f"pairs/oct/{id}.nii.gz"] = nifti(speckle(id))
        files[f"pairs/fundus/{id}.jpg"] = photograph(id, (32, 32))
    return files
