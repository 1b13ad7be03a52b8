"""A synthetic clinic's folder, and helpers that build it and read the build."""

import numpy as np
from PIL import Image

from cases.pictures import photograph, rectangle
from helpers import cli, csv, encode, loaded, pixels, write_tree

SIZE = (61, 48)
DISC, CUP, LESION = (10, 10, 30, 30), (15, 15, 25, 23), (20, 5, 50, 20)
UMLAUT, FORMULA = "Müller, J. 12.03", "=1+1 [x](y)"
SHEET = [
    ("File Name", "Split", "Label", "fovea_x", "Fovea Y", "Patient ID", "age", "room", "width"),
    ("0007.jpg", "train", "glaucoma", 30.5, 20, "001", 61, "007", 3),
    (f'"{UMLAUT}"', "Training", "Normal", 0, 0, "001", "", "=A1", 4),
    ("images/v1.0.tif", "train", "normal", "", "", "2", 45.5, "", 5),
    (FORMULA, "test", "", 12, 13, "2", "n/a", "12", 6),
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


def shots(*paths):
    """Return a different photograph for each path, in the format that its suffix names."""
    formats = {"png": "PNG", "tif": "TIFF", "ppm": "PPM"}
    jpegs = {path: photograph(path, SIZE) for path in paths}
    return {
        path: encode(pixels(jpeg), formats[path[-3:]]) if path[-3:] in formats else jpeg
        for path, jpeg in jpegs.items()
    }


def numbered(count):
    return shots(*(f"images/{n:04d}.jpg" for n in range(1, count + 1)))


def build(files, *flags, toml=None, status=0):
    """Add `files` to ./clinic, and build that folder into ./custom. Text is saved as UTF-8."""
    files = files | ({} if toml is None else {"dataset.toml": toml})
    files = {name: c.encode() if isinstance(c, str) else c for name, c in files.items()}
    return cli("build", "custom", write_tree("clinic", files), *flags, status=status)


def column(name):
    return {id: row[name] for id, row in loaded("custom").items()}


def values(name):
    return list(column(name).values())


def areas(name):
    return {id: mask and int(np.count_nonzero(pixels(mask))) for id, mask in column(name).items()}
