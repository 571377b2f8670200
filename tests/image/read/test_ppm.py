"""Finding the end of a Netpbm picture."""

import io

import pytest

from quantize.image.read import ppm


@pytest.mark.parametrize(
    "picture",
    [
        pytest.param(b"P4 9 2\n" + bytes(4), id="bitmap, with padded rows"),
        pytest.param(b"P5 3 2 255\n" + bytes(6), id="gray"),
        pytest.param(b"P5 # 1 1 1\n3 2 1000\n" + bytes(12), id="deep gray, with a comment"),
        pytest.param(b"P6 3 2 255\n" + bytes(18), id="RGB"),
        pytest.param(b"P2 2 1 9\n0 9", id="text"),
    ],
)
def test_the_end_is_where_the_pixels_stop(picture):
    reader = ppm.Reader(io.BytesIO(picture + b"\n" + picture), max_pixels=100)
    assert reader.end == len(picture)
