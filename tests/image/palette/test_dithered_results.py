"""How the results of `palettize` look, with and without dithering and loss."""

import numpy as np
import pytest
from helpers import PHOTO, encoded, mse, oklab, opened, palette, rgba, small_photo, squared_distances
from PIL import Image, ImageFilter

from quantize import palettize

pytestmark = pytest.mark.xdist_group("dithered_results")  # so that its fixtures are made only once

BLACK_AND_WHITE = "#000000,#ffffff"
SEVEN_INKS = "#000000,#ffffff,#00a000,#0000ff,#ff0000,#ffff00,#ff8000"
LUMA = [0.299, 0.587, 0.114]


def srgb(colors):
    return colors[..., :3]


def mean_color(pixels):
    return pixels[..., :3].mean(axis=(0, 1))


@pytest.mark.parametrize(("space", "convert"), [("oklab", oklab), ("srgb", srgb)])
def test_no_dither_is_the_exact_nearest_entry(space, convert):
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (80, 90, 3), dtype=np.uint8))
    result = palettize(image, 200, dither="none", space=space)
    distances = squared_distances(convert(rgba(image).reshape(-1, 4)), convert(palette(result)))
    chosen = distances[np.arange(len(distances)), np.asarray(result).ravel()]
    np.testing.assert_allclose(chosen, distances.min(axis=1), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("dither", ["diffusion", "ordered"])
def test_dithering_looks_closer_from_afar(dither):
    ramp = Image.linear_gradient("L").convert("RGB")
    blur = ImageFilter.GaussianBlur(3)

    def error_from_afar(result):
        return mse(ramp.filter(blur), result.convert("RGB").filter(blur))

    dithered = palettize(ramp, 12, dither=dither)
    plain = palettize(ramp, 12, dither="none")
    assert error_from_afar(dithered) < 0.5 * error_from_afar(plain)


def dithered_gray(threads):
    """Return the indices of a gray picture that is large enough to be dithered in strips."""
    return np.asarray(palettize(Image.new("L", (600, 512), 90), map=BLACK_AND_WHITE, threads=threads))


@pytest.fixture(scope="module")
def gray_on_one_thread():
    return dithered_gray(threads=1)


def test_strips_leave_no_seam(gray_on_one_thread):
    bands_of_four_rows = gray_on_one_thread[8:].reshape(-1, 4 * 600)
    white_shares = bands_of_four_rows.mean(axis=1)
    assert np.abs(white_shares - 90 / 255).max() < 0.02


def test_threads_change_no_index(gray_on_one_thread):
    np.testing.assert_array_equal(dithered_gray(threads=4), gray_on_one_thread)


def test_bytes_fall_steadily_with_lossy():
    sizes = {lossy: len(encoded(palettize(opened(PHOTO), lossy=lossy), "PNG")) for lossy in range(0, 101, 10)}
    assert np.diff(list(sizes.values())).max() < 0
    assert sizes[50] < 0.75 * sizes[0]


def test_the_default_leaves_no_streaks_in_a_smooth_gradient():
    y, x = np.mgrid[:384, :512]
    levels = np.dstack([40 + x / 3, 90 + y / 4, 230 - np.hypot(x - 200, y - 150) / 3]).round()
    result = palettize(Image.fromarray(levels.astype(np.uint8)))
    errors = rgba(result)[..., :3] - levels
    # A streak is an error that persists in one direction.
    along_rows = (errors[:, 1:] * errors[:, :-1]).mean()
    along_columns = (errors[1:] * errors[:-1]).mean()
    assert max(along_rows, along_columns) < 0.1 * np.square(errors).mean()


def test_few_colors_change_only_if_lossy_is_given():
    few_colors = palettize(small_photo(), lossy=0)
    assert mse(few_colors, palettize(few_colors)) == 0
    assert mse(few_colors, palettize(few_colors, lossy=60)) > 0


@pytest.mark.parametrize(("dither", "tolerance"), [("diffusion", 3), ("ordered", 10)])
@pytest.mark.parametrize("inks", [BLACK_AND_WHITE, SEVEN_INKS])
@pytest.mark.parametrize("level", [10, 64, 128, 230])
def test_a_few_inks_keep_the_tones(dither, tolerance, inks, level):
    result = palettize(Image.new("L", (96, 96), level), map=inks, dither=dither)
    assert np.abs(mean_color(rgba(result)) - level).max() < tolerance


@pytest.fixture(scope="module", params=[BLACK_AND_WHITE, SEVEN_INKS])
def magenta_over_gray(request):
    """The result for a picture whose upper half is a magenta that the inks cannot mix."""
    image = Image.new("RGB", (96, 96), (128, 128, 128))
    image.paste((255, 0, 255), (0, 0, 96, 48))
    return rgba(palettize(image, map=request.param))


def test_a_color_out_of_reach_does_not_bleed(magenta_over_gray):
    just_below = magenta_over_gray[52:60]
    assert np.abs(mean_color(just_below) - 128).max() < 8


def test_a_color_out_of_reach_keeps_its_lightness(magenta_over_gray):
    magenta_luma = 105
    assert abs(mean_color(magenta_over_gray[:48]) @ LUMA - magenta_luma) < 20
