"""A picture shows as itself in a notebook."""

import base64

import numpy as np
import pytest
from helpers import CASES, rgba, small_photo

from quantize import reduce_image


@pytest.mark.parametrize("form", ["png", "gif", "bmp"])
def test_a_still_shows_its_own_pixels(form):
    picture = reduce_image(small_photo(), 8, format=form)
    assert picture._repr_html_() is None
    assert picture._repr_png_().startswith(b"\x89PNG")
    np.testing.assert_array_equal(rgba(picture._repr_png_()), rgba(picture.data))


def test_an_animation_shows_its_whole_file():
    picture = reduce_image(CASES / "anim_blink.gif")
    assert f"data:image/gif;base64,{base64.b64encode(picture.data).decode()}" in picture._repr_html_()
