"""Synthetic cases with the file names of DRIVE."""

from PIL import Image

from cases.contract import Contract, columns, masks
from cases.pictures import photograph, rectangle
from helpers import encode, pixels

SIZE, FIRST, SECOND, FOV = (40, 42), (10, 2, 14, 40), (12, 2, 16, 40), (4, 6, 36, 36)
WHOLE = range(1, 41)


def second_observer():
    """Return a GIF mask whose palette indices are all below 128, and whose greys are never 0."""
    picture = Image.fromarray(rectangle(SIZE, SECOND, 1))
    picture.putpalette([4, 2, 4, 252, 254, 252])
    return encode(picture, "GIF")


def older_edition(numbers=(21, 22, 23, 1, 2)):
    files = {}
    for number in numbers:
        split, n = "training" if number > 20 else "test", f"{number:02d}"
        picture = pixels(photograph(n, SIZE))
        files[f"{split}/images/{n}_{split}.tif"] = encode(picture, "TIFF", compression="tiff_lzw")
        files[f"{split}/1st_manual/{n}_manual1.gif"] = encode(rectangle(SIZE, FIRST), "GIF")
        files[f"{split}/mask/{n}_{split}_mask.gif"] = encode(rectangle(SIZE, FOV), "GIF")
        if split == "test":
            files[f"test/2nd_manual/{n}_manual2.gif"] = second_observer()
    return files


CONTRACT = Contract(
    files=older_edition, licence="other", columns=columns(**masks("vessel", "second_vessel", "fov"))
)
