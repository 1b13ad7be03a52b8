"""The mask encoder, the JPEG check and the scaling of masks are correct on random inputs."""

import io
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import eyesets
from eyesets._pictures.files import read_photograph
from eyesets._pictures.png import decode_mask, encode_mask
from eyesets._pictures.scaling import scale_mask
from helpers import encode, places

sides = st.integers(1, 300)


@given(sides, sides, st.floats(0, 1), st.integers(0, 99))
def test_pillow_decodes_a_mask_to_the_same_pixels(width, height, density, seed):
    mask = (np.random.default_rng(seed).random((height, width)) < density).astype(np.uint8) * 255
    mask[: seed * height // 150] = mask[height - seed % 7 * height // 14 :] = 0
    picture = Image.open(io.BytesIO(encode_mask(mask)))
    assert len(zlib.decompress(encode_mask(mask)[41:-16])) == height * (1 + width)
    assert (picture.format, picture.mode) == ("PNG", "L")
    assert np.array_equal(picture, mask)
    assert np.array_equal(decode_mask(encode_mask(mask)), mask)
    assert np.array_equal(decode_mask(encode(mask, "PNG")), mask)


def test_a_mask_with_more_data_than_its_header_says_decodes_as_in_pillow():
    short, tall = (encode_mask(np.full((height, 4), 255, np.uint8)) for height in (2, 3))
    assert decode_mask(short[:33] + tall[33:]).tolist() == [[255] * 4] * 2


@given(sides, sides, st.booleans(), st.floats(0, 1, exclude_max=True))
def test_a_jpeg_gives_its_size_unless_it_is_cut_anywhere(width, height, progressive, share):
    # The comment holds an end marker, as an embedded thumbnail would.
    jpeg = encode(
        Image.new("RGB", (width, height)), "JPEG", progressive=progressive, comment=b"\xff\xd9"
    )
    assert read_photograph(jpeg + b"trailer", "a.jpg").size == (width, height)
    with pytest.raises(eyesets.EyesetsError) as caught:
        read_photograph(jpeg[: int(share * len(jpeg))], "a.jpg")
    assert list(places(caught.value).values()) == ["a.jpg"]


@given(st.integers(0, 199), st.integers(0, 149), st.integers(1, 90))
def test_a_single_pixel_survives_scaling_in_its_place(x, y, size):
    mask = np.zeros((150, 200), np.uint8)
    mask[y, x] = 255
    ((row, column),) = np.argwhere(scale_mask(mask, (0, -25, 200, 175), (size, size)))
    assert abs(column + 0.5 - (x + 0.5) * size / 200) <= 0.5 + 1e-9
    assert abs(row + 0.5 - (y + 25.5) * size / 200) <= 0.5 + 1e-9
