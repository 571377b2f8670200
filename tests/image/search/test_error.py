"""The search for the fewest colors that stay within `max_error`."""

from functools import cache

import pytest
from helpers import oklab_rms, small_photo

from quantize import QuantizeError, reduce_image

MAX_ERROR = 3

options_that_add_error = pytest.mark.parametrize(
    "options",
    [{"lossy": 60}, {"dither": "diffusion"}, {"dither": "ordered"}],
    ids=str,
)


@cache
def k_for_nearest_colors():
    """Return the number of colors that just meets the bound when nothing adds to the palette's own error."""
    return len(reduce_image(small_photo(), max_error=MAX_ERROR).palette)


@options_that_add_error
def test_the_written_pixels_come_close_under_the_bound(options):
    picture = reduce_image(small_photo(), max_error=MAX_ERROR, **options)
    assert 2.5 < oklab_rms(picture.data, small_photo()) <= MAX_ERROR


@options_that_add_error
def test_a_bound_that_k_colors_cannot_meet_is_refused(options):
    k = k_for_nearest_colors()
    with pytest.raises(QuantizeError, match="clusters leave"):
        reduce_image(small_photo(), k, max_error=MAX_ERROR, **options)
