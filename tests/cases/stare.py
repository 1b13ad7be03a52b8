"""Synthetic cases with the file names of STARE."""

import gzip

from cases.contract import Contract, columns, masks
from cases.pictures import photograph, rectangle
from helpers import encode, pixels, tarred

SIZE, AH, VK = (42, 36), (10, 2, 14, 30), (10, 2, 16, 30)
WHOLE = (1, 2, 3, 4, 5, 44, 77, 81, 82, 139, 162, 163, 235, 236, 239, 240, 255, 291, 319, 324)


def unpacked(numbers=(1, 2, 139, 162, 324)):
    files = {}
    for id in (f"im{number:04d}" for number in numbers):
        files[f"stare-images/{id}.ppm"] = encode(pixels(photograph(id, SIZE)), "PPM")
        files[f"labels-ah/{id}.ah.ppm"] = encode(rectangle(SIZE, AH), "PPM")
        files[f"labels-vk/{id}.vk.ppm"] = encode(rectangle(SIZE, VK), "PPM")
    return files


def tars(files):
    """Pack the files as STARE's site does: a tar for each folder, with every file gzipped."""
    folders = {}
    for path, content in files.items():
        folder, name = path.split("/")
        folders.setdefault(f"{folder}.tar", {})[f"{name}.gz"] = gzip.compress(content, mtime=0)
    return {name: tarred(members) for name, members in folders.items()}


CONTRACT = Contract(
    files=unpacked, licence="other", columns=columns(**masks("vessel", "second_vessel"))
)
