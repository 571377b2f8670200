"""The spaces in which the remaps compare colors."""

import numpy as np
import pytest
from helpers import oklab
from remap_helpers import colors_of

from quantize.image import color
from quantize.image.frames import pack

SPACE_NAMES = ["OKLAB", "PERCEPTUAL", "XYB", "SRGB", "LUMA", "DULL_INKS"]


def random_colors(*, least_alpha):
    colors = np.random.default_rng(0).integers(0, 256, (1000, 4), np.uint8)
    colors[:, 3] = colors[:, 3].clip(least_alpha)
    return colors


def test_oklab_is_as_ottosson_defines_it():
    colors = random_colors(least_alpha=255)
    from_mid_gray = oklab(colors) - [50, 0, 0]
    assert color.OKLAB.points(pack(colors))[:, :3] == pytest.approx(from_mid_gray, abs=1e-3)


def test_distances_in_srgb_are_those_between_levels():
    colors = random_colors(least_alpha=255)
    distances = np.linalg.norm(np.diff(color.SRGB.points(pack(colors)), axis=0), axis=1)
    assert distances == pytest.approx(np.linalg.norm(np.diff(colors.astype(float), axis=0), axis=1), abs=1e-3)


@pytest.mark.parametrize("name", SPACE_NAMES)
def test_a_visible_color_comes_back_from_its_point(name):
    space = getattr(color, name)
    colors = random_colors(least_alpha=1)
    assert (space.colors(space.points(pack(colors)).astype(float)) == colors).all()


@pytest.mark.parametrize("name", SPACE_NAMES)
def test_all_transparent_colors_are_one_point(name):
    hidden = colors_of((0, 0, 0, 0), (255, 0, 0, 0), (255, 255, 255, 0))
    assert not getattr(color, name).points(pack(hidden)).any()
