"""What diffusion, ordered dithering and the search of LZW's strings have in common."""

import numpy as np
import pytest
from helpers import oklab
from remap_helpers import BLACK, CLEAR, WHITE, block_means, colors_of, filled, remap, shown, supplied

from quantize import parallel
from quantize.image.frames import pack
from quantize.image.remap.remapper import Backdrop

LOSSLESS = [{"dither": "diffusion"}, {"dither": "ordered"}]
LOSSY = [{"lossy": 60, "form": "png"}, {"lossy": 60, "form": "png", "effort": "best"}, {"lossy": 60, "form": "gif"}]
EVERYWHERE = np.s_[:, :]


def with_color(palette, color):
    return palette._replace(colors=np.concatenate([palette.colors, colors_of(color)]))


@pytest.mark.parametrize("how", LOSSLESS, ids=str)
@pytest.mark.parametrize("level", [30, 128, 200])
def test_two_inks_keep_the_mean_level_of_a_gray(how, level):
    dithered = shown(remap(filled((level, level, level, 255), 64, 64), supplied(BLACK, WHITE), **how))
    assert dithered[..., :3].mean() == pytest.approx(level, abs=4)  # one pixel in 64 is 4 levels


@pytest.mark.parametrize("how", [*LOSSLESS, {"lossy": 1, "form": "gif"}], ids=str)
def test_dithering_keeps_local_means_better_than_the_nearest_entry(photo, photo_palette, how):
    def error_of_means(**fields):
        result = shown(remap(photo, photo_palette, **fields))
        return ((block_means(oklab(result)) - block_means(oklab(photo))) ** 2).mean()

    assert error_of_means(**how) < 0.8 * error_of_means(dither="none")


@pytest.mark.parametrize("how", LOSSLESS + LOSSY, ids=str)
def test_a_flat_area_of_a_solid_color_stays_exact(photo, photo_palette, how):
    flat_color = (180, 150, 130, 255)
    pixels = photo.copy()
    pixels[30:61, 41:90] = flat_color
    palette = with_color(photo_palette, flat_color)._replace(undithered_colors=pack(colors_of(flat_color)))
    assert (shown(remap(pixels, palette, **how))[30:61, 41:90] == flat_color).all()


@pytest.mark.parametrize("how", LOSSLESS + LOSSY, ids=str)
def test_exactly_the_transparent_pixels_stay_transparent(photo, photo_palette, how):
    pixels = photo.copy()
    pixels[np.random.default_rng(0).random(pixels.shape[:2]) < 0.3] = CLEAR
    result = shown(remap(pixels, with_color(photo_palette, CLEAR), **how))
    assert (result[..., 3] == pixels[..., 3]).all()


@pytest.mark.parametrize("how", LOSSLESS + LOSSY, ids=str)
def test_the_number_of_threads_changes_no_index(photo, photo_palette, how):
    two_strips = np.tile(photo, (2, 2, 1))
    with parallel.thread_limit(1):
        alone = remap(two_strips, photo_palette, **how)
    with parallel.thread_limit(3):
        together = remap(two_strips, photo_palette, **how)
    assert (alone.indices == together.indices).all()


@pytest.mark.parametrize("how", LOSSLESS + LOSSY, ids=str)
def test_a_held_pixel_of_an_animation_gets_its_very_color(photo, photo_palette, how):
    chance = np.random.default_rng(0)
    held = chance.random(photo.shape[:2]) < 0.2
    pixels = photo.copy()
    pixels[held] = chance.choice(photo_palette.colors, np.count_nonzero(held))
    backdrop = Backdrop(shown=pack(filled(BLACK, *held.shape)), held=held, area=EVERYWHERE, keeps=False, rate=1)
    result = shown(remap(pixels, photo_palette, backdrop=backdrop, **how))
    assert (result[held] == pixels[held]).all()


@pytest.mark.parametrize("how", LOSSY, ids=str)
def test_a_frame_that_is_shown_already_is_kept(photo, photo_palette, how):
    nothing_held = np.zeros(photo.shape[:2], bool)
    backdrop = Backdrop(shown=pack(photo), held=nothing_held, area=EVERYWHERE, keeps=True, rate=0.1)
    result = shown(remap(photo, with_color(photo_palette, CLEAR), backdrop=backdrop, **how))
    assert (result == CLEAR).all()


@pytest.mark.parametrize("how", [{"dither": "none"}, *LOSSLESS, *LOSSY], ids=str)
def test_only_the_area_of_a_backdrop_is_returned(photo, photo_palette, how):
    nothing_held = np.zeros(photo.shape[:2], bool)
    backdrop = Backdrop(shown=pack(photo), held=nothing_held, area=np.s_[1:, 3:], keeps=False, rate=0.1)
    assert remap(photo, photo_palette, backdrop=backdrop, **how).indices.shape == photo[1:, 3:].shape[:2]
