"""The synthetic photographs and drawings that the manual's recipes take the reader to have."""

import json

from PIL import Image

from cases.clinic import SIZE, shots
from helpers import encode

_THREE = ("IMG_1", "IMG_2", "IMG_3")
_STEMS = {
    "patients": ("P01_OD", "P01_OS", "P02_OD", "P02_OS"),
    "views": ("P01/left/disc", "P01/left/macula", "P01/right/disc"),
    **dict.fromkeys(("pairs", "linked", "listed", "graded", "findings"), _THREE),
    **dict.fromkeys(("vessels/images", "outlined", "traced"), ("eye1",)),
}


def recipes():
    vessels, exif = Image.new("RGB", SIZE), Image.Exif()
    vessels.paste("#ff0000", (4, 20, 56, 22))
    vessels.paste("#0000ff", (30, 4, 32, 44))
    vessels.paste("#00ff00", (30, 20, 32, 22))
    vessels.putpixel((9, 9), (221, 0, 34))
    exif[274] = 6
    shapes = [
        {"label": "optic disc", "shape_type": "circle", "points": [[30, 24], [40, 24]]},
        {"label": "optic cup", "shape_type": "polygon", "points": [[26, 20], [35, 21], [30, 29]]},
        {"label": "fovea", "shape_type": "point", "points": [[9, 24]]},
    ]
    labelme = {"shapes": shapes, "imagePath": "eye1.jpg", "imageWidth": 61, "imageHeight": 48}
    return shots(*(f"{folder}/{stem}.jpg" for folder in _STEMS for stem in _STEMS[folder])) | {
        "vessels/av/eye1.png": encode(vessels, "PNG"),
        "outlined/eye1.json": json.dumps(labelme).encode(),
        "traced/eye1_disc_1.txt": b"20 14\n40.5 15\n39 31\n21 33\n",
        "traced/eye1_disc_2.txt": b"21 13\n41 16\n38 32\n20 33\n",
        "phone/IMG_1.jpg": encode(Image.new("RGB", (64, 48), "brown"), "JPEG", exif=exif),
    }
