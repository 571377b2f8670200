"""Dithering does not flicker where an animation stands still."""

import numpy as np
import pytest
from helpers import distinct, encoded, frames, rgba, small_photo


@pytest.mark.parametrize("form", ["png", "gif"])
@pytest.mark.parametrize("dither", ["diffusion", "ordered"])
def test_still_pixels_do_not_flicker(run, form, dither):
    stills = [small_photo() for _ in range(4)]
    stills[1].paste((0, 200, 250), (0, 10, 30, 40))
    stills[2].paste((0, 200, 250), (20, 10, 50, 40))
    stills[3].paste((9, 9, 9), (150, 150, 160, 160))
    data = encoded(stills[0], "PNG", save_all=True, append_images=stills[1:], duration=40)

    shown, _ = frames(run("-k", 32, "--format", form, "--dither", dither, stdin=data).stdout)
    assert len(distinct(np.array(shown))) == 31  # the other entry means "keep"
    for index in range(4):  # the first frame follows the last, as the animation loops
        is_unchanged = (rgba(stills[index]) == rgba(stills[index - 1])).all(axis=2)
        np.testing.assert_array_equal(shown[index][is_unchanged], shown[index - 1][is_unchanged])
