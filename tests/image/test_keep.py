"""The rule that decides whether the input is kept."""

import pytest
from helpers import encoded, small_photo

from quantize import reduce_image
from quantize.image.keep import takes_place_of


@pytest.mark.parametrize(
    ("size", "shortfall", "wins"),
    [
        pytest.param(99, None, True, id="smaller"),
        pytest.param(100, None, False, id="as large"),
        pytest.param(101, None, False, id="larger"),
        pytest.param(1, "it is too rough", False, id="smaller but not good enough"),
    ],
)
def test_a_result_wins_only_if_it_is_smaller_without_a_shortfall(size, shortfall, wins):
    assert takes_place_of(size, shortfall, rival_size=100) is wins


def test_a_result_of_the_same_size_leaves_the_input():
    once = reduce_image(encoded(small_photo(), "PNG"), 16).data
    twice = reduce_image(once, 16, skip_if_larger=True)
    assert (twice.data, twice.passed_because) == (once, "it would not shrink")


def test_a_quality_out_of_reach_leaves_the_input():
    photo = encoded(small_photo(), "PNG")
    picture = reduce_image(photo, 4, quality=95, skip_if_larger=True)
    assert picture.data == photo
    assert picture.passed_because.startswith("the best score that was reached is")
