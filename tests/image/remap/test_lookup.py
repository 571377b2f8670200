"""The search for the nearest entry."""

import numpy as np
import pytest
from helpers import oklab, squared_distances
from remap_helpers import BLACK, CLEAR, RED, WHITE, colors_of, remap, supplied

from quantize.image.palette.palette import Palette
from quantize.image.remap.lookup import renumber


def random_colors(count, seed):
    colors = np.random.default_rng(seed).integers(0, 256, (count, 4), np.uint8)
    colors[:, 3] = 255
    return colors


def nearest_indices(colors, palette):
    return remap(colors[None], palette, dither="none").indices[0]


@pytest.mark.parametrize("k", [1, 2, 31, 33, 256])
def test_the_nearest_entry_is_as_near_as_brute_force_finds(k):
    colors = random_colors(2000, seed=0)
    entries = random_colors(k, seed=k)
    distances = squared_distances(oklab(colors), oklab(entries))
    indices = nearest_indices(colors, Palette(entries))
    # The search is in float32, so it may settle a near tie the other way.
    assert distances[np.arange(len(colors)), indices] == pytest.approx(distances.min(axis=1), rel=1e-3)


def test_an_opaque_pixel_takes_an_opaque_entry_however_far():
    palette = supplied((255, 0, 0, 254), BLACK)
    assert nearest_indices(colors_of(RED), palette).tolist() == [1]


def test_an_opaque_pixel_takes_a_translucent_entry_if_there_is_no_other():
    palette = supplied((0, 0, 0, 200), (255, 0, 0, 200))
    assert nearest_indices(colors_of(RED), palette).tolist() == [1]


def test_a_transparent_pixel_takes_the_transparent_entry_whatever_color_it_hides():
    palette = supplied(RED, (255, 0, 0, 1), (9, 9, 9, 0))
    assert nearest_indices(colors_of(CLEAR, (255, 0, 0, 0)), palette).tolist() == [2, 2]


def test_the_first_of_two_equal_entries_is_taken():
    palette = supplied(WHITE, BLACK, WHITE, BLACK)
    assert nearest_indices(colors_of(BLACK, WHITE), palette).tolist() == [1, 0]


def test_renumbering_is_indexing():
    chance = np.random.default_rng(0)
    table = chance.permutation(200).astype(np.uint8)
    indices = chance.integers(0, 200, (9, 14), np.uint8)[:, ::2]
    assert (renumber(indices, table) == table[indices]).all()
