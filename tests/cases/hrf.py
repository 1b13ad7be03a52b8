"""Synthetic cases with the file names of HRF."""

from datasets import ClassLabel
from PIL import Image

from cases.contract import Contract, columns, masks
from cases.pictures import photograph, rectangle
from helpers import encode

SIZE, VESSEL, FOV = (60, 40), (10, 5, 14, 35), (4, 0, 56, 40)
WHOLE = range(1, 16)


def all_zip(numbers=(1, 6)):
    files = {}
    for id in (f"{number:02d}_{kind}" for number in numbers for kind in ("h", "g", "dr")):
        files[f"images/{id}.{'JPG' if 'dr' in id else 'jpg'}"] = photograph(id, SIZE)
        files[f"manual1/{id}.tif"] = encode(rectangle(SIZE, VESSEL), "TIFF")
        fov = Image.fromarray(rectangle(SIZE, FOV)).convert("RGB")
        files[f"mask/{id}_mask.tif"] = encode(fov, "TIFF")
    return files


CONTRACT = Contract(
    files=all_zip,
    licence="cc-by-4.0",
    columns=columns(
        diagnosis_label=ClassLabel(names=["healthy", "glaucoma", "diabetic_retinopathy"]),
        **masks("vessel", "fov"),
    ),
)
