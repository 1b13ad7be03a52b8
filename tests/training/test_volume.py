"""`eyesets.volume` returns the chosen B-scans of a row as one array."""

import datasets
import numpy as np
import pytest
from PIL import Image

import eyesets
from cases.gamma import training_data
from helpers import write_tree


class TestVolume:
    @pytest.fixture
    def train(self):
        return eyesets.load(eyesets.build("gamma", write_tree("s", training_data()), partial=True))[
            "train"
        ]

    @pytest.mark.parametrize(
        ("slices", "numbers"),
        [(None, range(12)), (slice(1, 12, 5), [1, 6, 11]), ([10, 2, -1], [10, 2, 11]), ([], [])],
    )
    def test_the_chosen_slices_come_in_the_order_given(self, train, slices, numbers):
        array = eyesets.volume(train, 2, slices)
        assert (array.dtype, array.shape) == (np.uint8, (len(numbers), 32, 16))
        assert array[:, 5, 5].tolist() == [10 * n + 2 for n in numbers]

    def test_scans_can_be_resized_and_rows_reordered(self, train):
        assert eyesets.volume(train, 0, [0], size=8).shape == (1, 8, 8)
        assert eyesets.volume(train.select([1, 0]), 0, [3], size=(6, 4)).tolist() == [
            [[31] * 4] * 6
        ]

    def test_streamed_rows(self, train):
        stream = datasets.load_dataset("./gamma", split="train", streaming=True)
        for rows in (stream, stream.decode(False)):
            assert eyesets.volume(next(iter(rows)), slices=[4])[0, 0, 0] == 40

    def test_only_the_slices_asked_for_are_decoded(self, train, monkeypatch):
        opened, original = [], Image.open
        monkeypatch.setattr(Image, "open", lambda *args: opened.append(args) or original(*args))
        eyesets.volume(train, 1, [2, 7])
        assert len(opened) == 2

    def test_wrong_calls_are_explained(self, train):
        with pytest.raises(eyesets.EyesetsError, match="below 12"):
            eyesets.volume(train, 0, [12])
        with pytest.raises(eyesets.EyesetsError, match="no OCT column"):
            eyesets.volume(eyesets.load("gamma", "fundus", split="train"), 0)
