"""A clinic's own folder."""

import numpy as np
from PIL import Image

from cases.pictures import photograph, rectangle
from helpers import csv, encode, pixels

SIZE = (61, 48)
DISC, CUP, LESION = (10, 10, 30, 30), (15, 15, 25, 23), (20, 5, 50, 20)
UMLAUT, FORMULA = "Müller, J. 12.03", "=1+1 [x](y)"
SHEET = [
    ("File Name", "Split", "Label", "fovea_x", "Fovea Y", "Patient ID", "age", "room", "width"),
    ("0007.jpg", "train", "glaucoma", 30.5, 20, "001", 61, "007", 3),
    (f'"{UMLAUT}"', "Training", "Normal", 0, 0, "001", "", "=A1", 4),
    ("images/v1.0.tif", "train", "normal", "", "", "1", 45.5, "", 5),
    (FORMULA, "test", "", 12, 13, "1", "n/a", "12", 6),
]


def png(box, inside=255, outside=0):
    return encode(rectangle(SIZE, box, inside, outside), "PNG")


def three_levels(background=255, rim=128, cup=0):
    greys = rectangle(SIZE, DISC, rim, background)
    return encode(np.where(rectangle(SIZE, CUP), np.uint8(cup), greys), "PNG")


def photographs():
    return {
        "images/0007.jpg": photograph("a", SIZE),
        f"images/{UMLAUT}.PNG": encode(pixels(photograph("b", SIZE)), "PNG"),
        "images/v1.0.tif": encode(
            Image.fromarray(pixels(photograph("c", SIZE))).convert("L"), "TIFF"
        ),
        f"images/{FORMULA}.jpeg": photograph("d", SIZE),
    }


def clinic():
    return photographs() | {
        "disc_cup_masks/0007.png": three_levels(),
        f"disc_cup_masks/{UMLAUT}.png": three_levels(0, 1, 2),
        f"disc_cup_masks/{FORMULA}.png": three_levels(),
        "Lesion Masks/0007.png": png(LESION),
        "Lesion Masks/v1.0.png": png(None),
        "metadata.csv": csv(SHEET),
    }
