"""A small palette keeps its hues, its grays and a single black."""

import numpy as np
import pytest
from helpers import PHOTO, mse, oklab, opened, palette, rgba
from PIL import Image

from quantize import palettize


@pytest.mark.parametrize("k", [11, 16])
def test_every_seed_comes_close_to_the_best_of_many_restarts(k):
    photo = opened(PHOTO).resize((192, 192))

    def error(**options):
        return mse(photo, palettize(photo, k, dither="none", space="srgb", **options))

    assert max(error(seed=seed) for seed in range(8)) < 1.006 * error(restarts=12)


def test_blacks_that_look_alike_share_an_entry():
    pixels = rgba(opened(PHOTO).resize((128, 128)))[..., :3].astype(np.uint8).clip(40)
    pixels[:64] = np.random.default_rng(0).integers(0, 4, (64, 128, 1))
    colors = palette(palettize(Image.fromarray(pixels), 16, dither="none"))
    assert np.count_nonzero(colors[:, :3].max(axis=1) < 20) == 1


def test_a_gray_beside_vivid_colors_gets_little_confetti():
    y, x = np.mgrid[:192, :192]
    hsv = np.dstack([x * 4 / 3, np.full_like(x, 200), 60 + y]).astype(np.uint8)
    pixels = np.array(Image.fromarray(hsv, "HSV").convert("RGB"))
    pixels[:, :64] = 60 + y[:, :64, None]
    grays = rgba(palettize(Image.fromarray(pixels), 10))[:, :60].reshape(-1, 4)
    chromas = np.linalg.norm(oklab(grays)[:, 1:3], axis=1)
    assert chromas.mean() < 2
