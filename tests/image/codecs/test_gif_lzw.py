"""GIF's LZW, against Pillow's decoder."""

import numpy as np
import pytest

from quantize.image.codecs.gif_lzw import LzwInput, image_data
from quantize.image.read.pillow_internals import decode_gif_frame

N_PIXELS = 30_000  # enough to fill the dictionary at any depth


def round_trip(pixels, n_entries):
    data = image_data(pixels, n_entries)
    return decode_gif_frame((len(pixels.indices), 1), data[1:], code_size=data[0], interlaced=False)[0]


@pytest.mark.parametrize("n_entries", [2, 5, 256])
def test_forced_breaks_change_no_pixel(n_entries):
    generator = np.random.default_rng(0)
    indices = generator.integers(n_entries, size=N_PIXELS, dtype=np.uint8)
    breaks = generator.choice(np.uint8([0, 1, 2]), N_PIXELS, p=[0.8, 0.1999, 0.0001])
    np.testing.assert_array_equal(round_trip(LzwInput(indices, breaks=breaks), n_entries), indices)


def test_only_pixels_that_may_be_kept_get_the_keep_index():
    generator = np.random.default_rng(0)
    keep = 15
    indices = generator.integers(keep, size=N_PIXELS, dtype=np.uint8)
    kept = generator.integers(2, size=N_PIXELS, dtype=np.uint8)
    decoded = round_trip(LzwInput(indices, kept=kept, keep=keep), n_entries=16)
    has_changed = decoded != indices
    assert has_changed.any()
    assert kept[has_changed].all()
    assert (decoded[has_changed] == keep).all()


def test_the_data_ends_rightly_at_any_code_width():
    indices = np.random.default_rng(0).integers(4, size=300, dtype=np.uint8)
    for length in range(1, len(indices)):
        np.testing.assert_array_equal(round_trip(LzwInput(indices[:length]), n_entries=4), indices[:length])
