"""PNG's filters, against a decoder that follows the specification byte by byte."""

import numpy as np
import pytest
from in_place_helpers import unfiltered_rows

from quantize.image.codecs import png_filters


@pytest.fixture(params=[1, 2, 3, 4, 6, 8])
def samples(request, monkeypatch):
    """Return random samples of so many bytes in a pixel, which are filtered in several bands."""
    monkeypatch.setattr(png_filters, "BAND_BYTES", 100)
    return np.random.default_rng(request.param).choice(np.uint8([0, 1, 2, 127, 128, 255]), (25, 9, request.param))


EACH_FILTER_IN_TURN = np.arange(25, dtype=np.uint8)[::-1] % 5


def test_filtered_rows_decode_to_their_samples(samples):
    scanlines = png_filters.filtered(samples, EACH_FILTER_IN_TURN)
    assert unfiltered_rows(scanlines.tobytes(), len(samples), pixel_bytes=samples.shape[2]) == samples.tobytes()


def test_unfiltering_undoes_filtering(samples):
    scanlines = png_filters.filtered(samples, EACH_FILTER_IN_TURN)
    np.testing.assert_array_equal(png_filters.unfiltered(scanlines, samples.shape[2]), samples)


def test_rows_that_wander_are_predicted_from_the_left():
    steps = np.random.default_rng(0).integers(0, 2, (50, 300, 1))
    starts = np.random.default_rng(1).integers(0, 256, (50, 1, 1))
    wandering = (starts + steps.cumsum(axis=1)).astype(np.uint8)
    assert (png_filters.best_filters(wandering) == png_filters.SUB).all()
