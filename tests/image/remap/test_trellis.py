"""Error diffusion with loss in several strips at once."""

import numpy as np
import pytest
from helpers import PHOTO, oklab, rgba
from remap_helpers import colors_of, deflated_size, filled, remap, shown

import quantize
from quantize import parallel
from quantize.image.color import OKLAB
from quantize.image.frames import pack
from quantize.image.measure.ssimulacra2 import Reference
from quantize.image.palette.palette import Palette
from quantize.image.remap import trellis

GRAYS = colors_of(*[(level, level, level, 255) for level in range(0, 256, 8)])


@pytest.fixture(autouse=True)
def _takes_the_trellis(monkeypatch):
    """Fail a test whose pictures never reach the code that it is about."""
    calls = []
    diffuse = trellis.diffuse
    monkeypatch.setattr(trellis, "diffuse", lambda *arguments: calls.append(1) or diffuse(*arguments))
    yield
    assert calls


@pytest.fixture(scope="module")
def portrait():
    pixels = rgba(PHOTO).copy()
    undithered = quantize.reduce_image(pixels, dither="none")
    errors = OKLAB.points(pack(pixels).ravel()) - OKLAB.points(pack(shown(undithered.frame)).ravel())
    return pixels, Palette(undithered.frame.palette, error=float((errors**2).sum(axis=1).mean()))


@pytest.mark.parametrize("seed", range(12))
def test_with_hardly_any_loss_a_picture_in_the_palettes_colors_stays_as_it_is(seed):
    rng = np.random.default_rng(seed)
    height = int(rng.integers(trellis.MIN_HEIGHT, 1100))
    width = int(2 ** rng.uniform(0, 6.5))
    colors = np.insert(rng.choice(np.arange(0, 256, 51), (40, 3)), 3, 255, axis=1).astype(np.uint8)
    pixels = colors[rng.integers(0, len(colors), (height, width))]
    palette = Palette(colors, error=1e-3)
    assert (shown(remap(pixels, palette, lossy=1)) == pixels).all()


def test_no_row_is_darker_or_lighter_than_the_others():
    pixels = filled((100, 100, 100, 255), 512, 512)
    pixels[::2, ::2, :3] += 1  # so that it is not flat, as a graphic would be
    lightness = oklab(shown(remap(pixels, Palette(GRAYS, error=1), lossy=5)).reshape(-1, 4))[:, 0]
    by_pair_of_rows = lightness.reshape(256, -1).mean(axis=1)
    lower, upper = oklab(GRAYS[12:14])[:, 0]
    assert np.ptp(by_pair_of_rows) < 0.25 * (upper - lower)


def test_a_flat_area_keeps_its_color(portrait):
    pixels, palette = portrait
    pixels = pixels.copy()
    color = palette.colors[50]
    pixels[100:200:3, 100:300] = color
    palette = palette._replace(undithered_colors=pack(color[None]))
    assert (shown(remap(pixels, palette, lossy=50))[100:200:3, 100:300] == color).all()


def test_it_takes_fewer_bytes_than_the_greedy_search_at_about_its_score(portrait, monkeypatch):
    pixels, palette = portrait
    searched = remap(pixels, palette, lossy=20)
    monkeypatch.setattr(trellis, "MAX_LOSSY", 0)
    greedy = remap(pixels, palette, lossy=20)
    assert deflated_size(searched.indices) < deflated_size(greedy.indices)
    reference = Reference(pack(pixels))
    assert reference.score(pack(shown(searched))) > reference.score(pack(shown(greedy))) - 0.5


def test_the_entries_do_not_depend_on_the_threads(portrait):
    pixels, palette = portrait
    with parallel.thread_limit(1):
        alone = remap(pixels, palette, lossy=20)
    with parallel.thread_limit(3):
        assert (remap(pixels, palette, lossy=20).indices == alone.indices).all()
