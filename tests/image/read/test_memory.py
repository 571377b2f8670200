"""Reading arrays and Pillow images."""

import numpy as np
import pytest
from helpers import decode, encoded, opened, small_photo

from quantize import QuantizeError


@pytest.mark.parametrize(
    "samples",
    [
        pytest.param(np.array([[0, 0.2, 1]]), id="floats"),
        pytest.param(np.array([[0, 13107, 65535]], ">u2"), id="16 bits"),
        pytest.param(np.array([[[0], [51], [255]]]), id="integers, in one channel"),
    ],
)
def test_an_arrays_type_says_which_value_is_white(samples):
    assert decode(samples)[0, 0, :, 0].tolist() == [0, 51, 255]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.zeros((2, 2, 5)), "an image's shape is"),
        (np.full((2, 2), 1.5), "these float64 do not"),
        ([1, 2], "an image must be"),
    ],
)
def test_an_object_that_is_no_image_is_refused(value, message):
    with pytest.raises(QuantizeError, match=message):
        decode(value)


def test_a_drafted_image_is_not_read_from_its_file_again():
    image = opened(encoded(small_photo(), "JPEG"))
    image.draft("RGB", (40, 40))
    assert decode(image).shape == (1, 40, 40, 4)
