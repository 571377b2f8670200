"""Error diffusion, and its trade of error for deflate's bytes."""

from itertools import pairwise

import numpy as np
import pytest
from remap_helpers import BLACK, WHITE, block_means, deflated_size, filled, remap, shown, supplied

from quantize.image.remap.strips import dither_strips


@pytest.mark.parametrize("effort", ["default", "best"])
def test_more_loss_gives_fewer_deflated_bytes(photo, photo_palette, effort):
    results = [remap(photo, photo_palette, lossy=lossy, effort=effort) for lossy in (0, 20, 50, 80)]
    sizes = [deflated_size(result.indices) for result in results]
    assert all(later < earlier for earlier, later in pairwise(sizes))


def test_two_inks_follow_a_ramp():
    ramp = filled(WHITE, 64, 256)
    ramp[..., :3] = np.arange(256)[:, None]
    dithered = shown(remap(ramp, supplied(BLACK, WHITE)))
    assert np.abs(block_means(dithered, 16) - block_means(ramp, 16)).max() < 8


def test_no_seam_shows_between_strips():
    level = 20  # from a cold start, the first white pixel would take several rows to appear
    dithered = shown(remap(filled((level, level, level, 255), 128, 512), supplied(BLACK, WHITE)))
    _, second = dither_strips(128, 512)
    assert dithered[second][:4, :, :3].mean() == pytest.approx(level, abs=4)


@pytest.mark.parametrize(("height", "width"), [(1, 1), (31, 5000), (33, 1000), (1001, 1500), (4000, 3000)])
def test_strips_cover_each_row_once(height, width):
    rows = [row for strip in dither_strips(height, width) for row in range(strip.start, strip.stop)]
    assert rows == list(range(height))
