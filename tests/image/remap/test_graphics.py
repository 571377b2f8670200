"""What the lossy remap of graphics promises: fewer bytes, with flat areas, gradients and alpha unharmed."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from helpers import distinct, palette, rgba, screenshot
from quality_helpers import score

from quantize import reduce_image

pytestmark = pytest.mark.xdist_group(__name__)  # one worker makes the pictures that tests share

LOSSY_STEPS = [0, 20, 40, 60, 80, 100]
FLAT_COLORS = [(250, 250, 245, 255), (221, 223, 226, 255), (46, 160, 67, 255)]  # the screenshot's panels


@pytest.fixture(scope="module", params=["png", "gif", "webp"])
def by_lossy(request):
    """Return the screenshot in one format, at each of `LOSSY_STEPS`."""
    return {lossy: reduce_image(rgba(screenshot()), format=request.param, lossy=lossy) for lossy in LOSSY_STEPS}


def test_bytes_fall_as_lossy_rises(by_lossy):
    sizes = [len(picture.data) for picture in by_lossy.values()]
    assert (np.diff(sizes) < 0).all()


def test_flat_areas_stay_exact_at_any_loss(by_lossy):
    source = rgba(screenshot())
    for color in FLAT_COLORS:
        is_flat = (source == color).all(axis=2)
        for picture in by_lossy.values():
            assert (rgba(picture.data)[is_flat] == color).all()


def test_high_loss_drops_entries_that_do_not_earn_their_bytes(by_lossy):
    assert len(by_lossy[100].palette) < len(by_lossy[20].palette) / 3


def test_a_graphic_is_smaller_than_with_nearest_colors_at_the_same_score():
    nearest = reduce_image(screenshot(), 64, dither="none").data
    lossy = reduce_image(screenshot(), quality=score(screenshot(), nearest)).data
    assert len(lossy) < 0.9 * len(nearest)


def test_a_gradient_keeps_its_tones():
    result = rgba(reduce_image(screenshot(), quality=80).data)
    error = result.astype(float) - rgba(screenshot())
    in_title_bar = error[22:38, 20:300, :3]
    mean_of_8_by_8_blocks = in_title_bar.reshape(2, 8, 35, 8, 3).mean(axis=(1, 3))
    assert np.abs(mean_of_8_by_8_blocks).max() < 3


# Random graphics

GLYPH_SIDE = 4
PIXELS_PER_GLYPH = 150
LOCKED_COLORS = ["#fff", "#fff", "#00f8"]

every_seed = pytest.mark.parametrize("seed", range(40))


class Trial(NamedTuple):
    """A random graphic, the options for it, and its result on two threads."""

    pixels: np.ndarray  # (height, width, 4)
    options: dict
    data: bytes

    def fitted_entries(self):
        """Return the result's palette, without the locked entries at its start."""
        n_locked = len(LOCKED_COLORS) if "lock" in self.options else 0
        return palette(self.data)[n_locked:]


def random_graphic(generator, seed):
    """Return a flat ground strewn with three glyphs. The seed also picks extreme shapes, and what is transparent."""
    if seed % 2 == 1:
        height, width = generator.choice([1, 2, 3, 9, 40, 130, 700], 2)
    else:
        height, width = generator.integers(20, 90, 2)
    ground_alpha = 0 if seed % 3 == 0 else 255
    pixels = np.tile(np.uint8([200, 210, 220, ground_alpha]), (height, width, 1))

    glyphs = generator.integers(0, 256, (3, GLYPH_SIDE, GLYPH_SIDE, 4), np.uint8)
    if seed % 4 != 0:
        glyphs[..., 3] = 255
    n_places = 1 + height * width // PIXELS_PER_GLYPH
    for top, left in generator.integers(0, (height, width), (n_places, 2)):
        patch = pixels[top : top + GLYPH_SIDE, left : left + GLYPH_SIDE]
        patch_height, patch_width, _ = patch.shape  # it is cut off at the edges
        patch[:] = glyphs[generator.integers(3), :patch_height, :patch_width]
    return pixels


@cache
def random_trial(seed):
    generator = np.random.default_rng(seed)
    pixels = random_graphic(generator, seed)
    options = {"lossy": generator.uniform(1, 100), "effort": ["fast", "default", "best"][seed % 3]}
    if seed % 5 == 0:
        options["lock"] = ",".join(LOCKED_COLORS)
    return Trial(pixels, options, reduce_image(pixels, threads=2, **options).data)


@every_seed
def test_the_threads_change_no_byte(seed):
    trial = random_trial(seed)
    assert reduce_image(trial.pixels, threads=1, **trial.options).data == trial.data


@every_seed
def test_extreme_alpha_stays_exact(seed):
    trial = random_trial(seed)
    alpha_before = trial.pixels[..., 3]
    alpha_after = rgba(trial.data)[..., 3]
    assert (alpha_after[alpha_before == 255] == 255).all()
    assert (alpha_after[alpha_before == 0] == 0).all()


@every_seed
def test_no_fitted_entry_is_wasted(seed):
    trial = random_trial(seed)
    entries = [tuple(entry) for entry in trial.fitted_entries()]
    assert len(set(entries)) == len(entries)
    assert set(entries) <= {tuple(color) for color in distinct(rgba(trial.data))}


@every_seed
def test_a_transparent_entry_is_the_first_fitted_one(seed):
    trial = random_trial(seed)
    if (trial.pixels[..., 3] == 0).any():
        assert trial.fitted_entries()[0, 3] == 0
