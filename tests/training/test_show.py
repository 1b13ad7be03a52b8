"""`eyesets.show` draws a row's masks and points on its photograph."""

import datasets
import numpy as np
import pytest
from PIL import Image

import eyesets
from cases.palm import figshare
from cases.pictures import rectangle
from helpers import built


@pytest.mark.parametrize("streaming", [False, True])
def test_show_outlines_masks_and_marks_the_fovea(streaming):
    built("palm", figshare())
    rows = datasets.load_dataset("./out", split="train", streaming=streaming)
    row = next(iter(rows))
    untouched = np.asarray(row["image"]).copy()
    picture = eyesets.show(row)
    assert picture.getpixel((10, 24)) == (0x56, 0xB4, 0xE9)
    assert picture.getpixel((39, 12)) == (0xF0, 0xE4, 0x42)
    assert picture.getpixel((30, 20)) == (255, 255, 255)
    assert picture.getpixel((25, 14)) == row["image"].getpixel((25, 14))
    assert np.array_equal(row["image"], untouched)
    assert eyesets.show(row, size=122).size == (122, 96)


def test_show_tints_thin_masks_and_outlines_the_others():
    size, grey = (700, 700), Image.new("RGB", (700, 700), (100, 100, 100))
    row = {
        "image": grey,
        "vessel_mask": rectangle(size, (100, 50, 109, 650)),
        "second_vessel_mask": rectangle(size, (104, 50, 113, 650)),
        "patch_mask": rectangle(size, (300, 300, 400, 400)),
        "dot_mask": rectangle(size, (600, 600, 603, 603)),
    }
    shown = np.asarray(eyesets.show(row)).astype(int)
    blue, yellow, green = (np.array(c) for c in ((86, 180, 233), (240, 228, 66), (0, 158, 115)))
    for x, colour in ((100, blue), (104, blue), (111, yellow)):
        assert np.abs(shown[300, x] - (25 + 0.75 * colour)).max() < 2
    assert (shown[350, 300].tolist(), shown[350, 350].tolist()) == (green.tolist(), [100] * 3)
    assert np.asarray(eyesets.show(row, size=100))[84:88, 84:88, 0].max() > 110
