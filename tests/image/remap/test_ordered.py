"""Ordered dithering."""

import numpy as np
from remap_helpers import BLACK, WHITE, filled, remap, supplied


def test_mid_gray_becomes_a_checkerboard():
    indices = remap(filled((128, 128, 128, 255)), supplied(BLACK, WHITE), dither="ordered").indices
    rows, columns = np.indices(indices.shape)
    assert (indices == (rows + columns) % 2).all()


def test_the_pattern_repeats_every_eight_pixels_across_strips():
    gray = filled((70, 70, 70, 255), 72, 512)  # its second strip begins at row 36
    indices = remap(gray, supplied(BLACK, WHITE), dither="ordered").indices
    assert (indices == np.tile(indices[:8, :8], (9, 64))).all()


def test_a_pixel_does_not_depend_on_its_neighbors(photo, photo_palette):
    changed = photo.copy()
    changed[::2] = WHITE
    before = remap(photo, photo_palette, dither="ordered").indices
    after = remap(changed, photo_palette, dither="ordered").indices
    assert (before[1::2] == after[1::2]).all()
