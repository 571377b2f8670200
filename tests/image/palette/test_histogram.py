"""Counting a picture's colors, its flat areas and its thin lines."""

import numpy as np
import pytest

from quantize.cluster.params import Params
from quantize.image.color import PERCEPTUAL
from quantize.image.frames import unpack
from quantize.image.palette import histogram
from quantize.image.palette.settings import PaletteSettings
from quantize.image.texture import Texture

UNWEIGHTED = PaletteSettings(Params(), PERCEPTUAL, perceptual=False, favors_details=False, dithered=True)

# Packed colors, which read as alpha, blue, green, red.
BLACK = 0xFF000000
WHITE = 0xFFFFFFFF
RED = 0xFF0000FF
BLUE = 0xFFFF0000


def count(pixels):
    parts = histogram.count([(pixels, Texture.of(pixels))], n_frames=1, settings=UNWEIGHTED)
    return histogram.add(parts, UNWEIGHTED)


def white_page():
    return np.full((64, 64), WHITE, np.uint32)


@pytest.fixture(scope="module")
def noise():
    """Opaque pixels of far more colors than there are bins. They are enough for two shards."""
    return np.random.default_rng(0).integers(BLACK, WHITE, (260, 260), dtype=np.uint32)


def test_few_colors_are_counted_exactly(noise):
    pixels = noise & np.uint32(0xFFC0C0C0)
    counted = count(pixels)
    colors, counts = np.unique(pixels, return_counts=True)
    order = counted.keys.argsort()
    np.testing.assert_array_equal(counted.colors()[order], colors)
    np.testing.assert_array_equal(counted.counts[order], counts)


def test_many_colors_share_bins_that_keep_their_mean(noise):
    counted = count(noise)
    mean = np.average(unpack(counted.colors()), axis=0, weights=counted.counts)
    assert len(counted.keys) <= histogram.DITHERED_BINS
    assert counted.counts.sum() == noise.size
    np.testing.assert_allclose(mean, unpack(noise).mean(axis=(0, 1)), atol=0.05)


def test_transparent_pixels_are_in_no_bin():
    page = white_page()
    page[:10] = 0x00123456
    counted = count(page)
    assert counted.keys.tolist() == [WHITE]
    assert counted.n_transparent == 10 * 64


def test_a_flat_area_needs_a_patch_of_eight_pixels_on_a_side():
    page = white_page()
    page[8:16, 8:16] = RED
    page[32:36, 8:56] = BLUE
    colors, sizes = count(page).flat_counts.areas()
    assert colors.tolist() == [WHITE, RED]
    assert sizes[1] == 8 * 8


def test_the_inner_bands_of_a_gradient_are_no_flat_areas():
    reds = np.arange(64, dtype=np.uint32) // 8 * 2  # eight bands, two levels apart
    colors, _ = count(np.tile(BLACK + reds, (64, 1))).flat_counts.areas()
    assert colors.tolist() == [BLACK, BLACK + 14]


def test_thin_lines_are_found_longest_first():
    page = white_page()
    page[12, :] = BLUE
    page[24:56, 30:32] = RED
    assert count(page).flat_counts.lines().tolist() == [BLUE, RED]


@pytest.mark.parametrize(
    ("area", "color"),
    [(np.s_[5, :15], RED), (np.s_[20:28, :], RED), (np.s_[5, :], 0xFFF8F8F8)],
    ids=["short", "thick", "faint"],
)
def test_a_stroke_may_be_no_line(area, color):
    page = white_page()
    page[area] = color
    assert color not in count(page).flat_counts.lines()
