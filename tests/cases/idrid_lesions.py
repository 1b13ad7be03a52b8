"""Synthetic cases with the file names of IDRiD's part A (segmentation)."""

import struct

import numpy as np

from cases.contract import Contract, columns, masks
from cases.pictures import photograph, rectangle

SIZE = (61, 40)
BOXES = {
    "microaneurysm": ("MA", (20, 20, 21, 22)),
    "haemorrhage": ("HE", (18, 18, 24, 23)),
    "hard_exudate": ("EX", (30, 5, 33, 9)),
    "soft_exudate": ("SE", (55, 25, 61, 31)),
    "disc": ("OD", (3, 12, 13, 24)),
}


def red_on_black(box, gap=0, colours=((0, 0, 0), (255, 0, 0))):
    """Return a 1-bit palette TIFF in two strips, `gap` bytes apart. Pillow cannot write one."""
    rows = np.packbits(rectangle(SIZE, box), axis=1)
    first, second = rows[:25].tobytes(), rows[25:].tobytes()
    body = first + b"\xff" * gap + second
    palette = [257 * colour[channel] for channel in range(3) for colour in colours]
    body += struct.pack("<6H", *palette)
    tags = [
        *((256, SIZE[0]), (257, SIZE[1]), (258, 1), (259, 1), (262, 3)),
        *((273, 8, 8 + len(first) + gap), (278, 25), (279, len(first), len(second))),
    ]
    entries = [struct.pack("<HHI2H", tag, 3, len(v), *(*v, 0)[:2]) for tag, *v in tags]
    entries.append(struct.pack("<HHII", 320, 3, 6, len(body) - 4))
    directory = struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4)
    return b"II*\0" + struct.pack("<I", 8 + len(body)) + body + directory


def part_a(numbers=(1, 2, 3, 55, 56)):
    """Eyes with an even number have no soft exudates."""
    files = {}
    for number in numbers:
        id, split = f"IDRiD_{number:02d}", "a. Training Set" if number < 55 else "b. Testing Set"
        files[f"A. Segmentation/1. Original Images/{split}/{id}.jpg"] = photograph(id, SIZE)
        for name, (code, box) in BOXES.items():
            if code != "SE" or number % 2:
                folder = f"A. Segmentation/2. All Segmentation Groundtruths/{split}/{name}"
                files[f"{folder}/{id}_{code}.tif"] = red_on_black(box)
    return files


CONTRACT = Contract(files=part_a, licence="cc-by-4.0", columns=columns(**masks(*BOXES)))
