"""The entries that a palette gets: fitted, supplied, locked, and those for small details."""

import numpy as np
import pytest
from helpers import CASES, MARBLE, PHOTO, mse, oklab, opened, palette, rgba, small_photo, squared_distances
from PIL import Image, ImageDraw, ImageFilter

from quantize import QuantizeError, fit_palette, palettize, reduce_image, save_palette

pytestmark = pytest.mark.xdist_group("palette_fit")  # so that its fixtures are made only once


def srgb(colors):
    return colors[..., :3].astype(float)


def from_afar(image):
    return np.asarray(image.convert("RGB").filter(ImageFilter.GaussianBlur(2)), float)


def levels_apart(pixel, color):
    """Return the largest difference in red, green or blue."""
    return np.abs(pixel[:3].astype(int) - color).max()


@pytest.fixture(scope="module")
def method_errors():
    photo = opened(PHOTO)
    return {
        method: mse(photo, palettize(photo, method=method, space="srgb", dither="none"))
        for method in ("kmeans", "wu", "octree")
    }


def test_k_means_beats_wu_which_beats_the_octree(method_errors):
    assert method_errors["kmeans"] < method_errors["wu"] < method_errors["octree"]


@pytest.mark.parametrize(
    ("method", "pillow_method"), [("octree", Image.Quantize.FASTOCTREE), ("wu", Image.Quantize.MEDIANCUT)]
)
def test_a_baseline_beats_its_like_in_pillow(method_errors, method, pillow_method):
    photo = opened(PHOTO)
    assert method_errors[method] < mse(photo, photo.quantize(256, pillow_method))


@pytest.mark.parametrize("dither", ["diffusion", "ordered"])
@pytest.mark.parametrize("k", [4, 8, 16])
def test_a_small_palette_is_better_from_afar_than_k_means_centers(k, dither):
    photo = Image.open(PHOTO).resize((256, 256))

    def error_from_afar(result):
        return np.abs(from_afar(result) - from_afar(photo)).mean()

    centers = reduce_image(photo, k, dither="none").palette
    with_centers = palettize(photo, map=centers, dither=dither)
    assert error_from_afar(palettize(photo, k, dither=dither)) < error_from_afar(with_centers)


@pytest.mark.parametrize("dither", ["diffusion", "ordered", "none"])
def test_a_flat_area_is_exact(dither):
    result = palettize(opened(CASES / "flat_white_beside_ramp.png"), 16, dither=dither)
    assert (rgba(result)[:, 64:] == 255).all()


@pytest.mark.parametrize("k", [4, 8, 16])
def test_a_flat_color_is_not_lost_to_its_ringing(k):
    large = Image.new("RGB", (800, 800), "white")
    ImageDraw.Draw(large).polygon([(100, 700), (700, 700), (400, 100)], (42, 157, 143))
    result = palettize(large.resize((200, 200), Image.Resampling.LANCZOS), k)
    assert rgba(result)[130, 100].tolist() == [42, 157, 143, 255]


@pytest.mark.parametrize("seed", range(10))
def test_a_small_accent_survives(seed):
    dither = ["diffusion", "none"][seed % 2]
    result = palettize(opened(CASES / "rare_accent.png"), 8, seed=seed, dither=dither)
    assert levels_apart(rgba(result)[2, 2], (220, 20, 20)) <= 10


def test_an_accent_survives_in_a_large_photo():
    photo = opened(PHOTO).resize((1400, 1400))
    photo.paste((0, 255, 0), (700, 700, 706, 706))
    assert levels_apart(rgba(palettize(photo, 32))[703, 703], (0, 255, 0)) <= 10


def test_the_transparent_entry_comes_first():
    assert palette(palettize(opened(MARBLE), 30))[0, 3] == 0


def test_a_supplied_palette_is_written_as_given_even_with_duplicate_or_unused_entries():
    given = [[255, 255, 255, 255], [1, 2, 3, 255], [0, 0, 0, 255], [255, 255, 255, 255], [9, 9, 9, 0]]
    pixels = np.array([[[0, 0, 0, 255], [255, 255, 255, 255], [5, 5, 5, 0]]], np.uint8)
    result = palettize(Image.fromarray(pixels), map=given)
    assert palette(result).tolist() == given
    assert np.asarray(result).tolist() == [[2, 0, 4]]


@pytest.fixture(scope="module")
def partly_locked():
    return palette(palettize(opened(MARBLE), 9, lock="#ff00ff,#000000"))


def test_locked_entries_come_first(partly_locked):
    assert partly_locked[:3].tolist() == [[255, 0, 255, 255], [0, 0, 0, 255], [0, 0, 0, 0]]


def test_fitted_entries_repeat_no_locked_one(partly_locked):
    assert len(np.unique(partly_locked, axis=0)) == 9


def test_a_wholly_transparent_image_needs_room_beside_the_locked_colors():
    clear = Image.new("RGBA", (9, 9))
    assert len(palette(palettize(clear, 2, lock="#000"))) == 2
    with pytest.raises(QuantizeError, match="needs k of at least 2"):
        palettize(clear, 1, lock="#000")


@pytest.mark.parametrize(("bits", "k"), [("565", 256), ("444", 128), ("332", 16)])
def test_bits_puts_k_distinct_entries_on_the_grid(bits, k):
    colors = palette(palettize(small_photo(), k, bits=bits))[:, :3]
    highest_codes = np.array([2 ** int(digit) - 1 for digit in bits])
    codes = np.round(colors * highest_codes / 255)
    np.testing.assert_array_equal(colors, np.round(codes * 255 / highest_codes))
    assert len(np.unique(colors, axis=0)) == k


@pytest.mark.parametrize(("space", "convert", "goal"), [("oklab", oklab, 3), ("srgb", srgb, 12)])
def test_max_error_is_just_met_by_the_written_pixels(space, convert, goal):
    photo = small_photo()

    def rms_error(result):
        offsets = convert(rgba(result)) - convert(rgba(photo))
        return np.sqrt(np.square(offsets).sum(axis=2).mean())

    result = palettize(photo, max_error=goal, space=space)
    with_two_fewer = palettize(photo, len(palette(result)) - 2, dither="none", space=space)
    assert rms_error(result) <= goal < rms_error(with_two_fewer)


def test_merge_is_in_oklab_times_100():
    points = oklab(palette(palettize(small_photo(), 64, merge=10)))
    squared_gaps = np.sort(squared_distances(points, points))[:, 1]  # the nearest is the point itself
    assert 1 < len(points) < 64
    assert squared_gaps.min() > 9.7**2


def test_merging_everything_still_leaves_the_picture_visible():
    colors = palette(palettize(opened(MARBLE), merge=500))
    assert colors[:, 3].tolist() == [0, 255]


def test_a_palette_that_is_fitted_to_several_images_can_be_applied_from_its_file(tmp_path):
    colors = fit_palette([small_photo(), opened(MARBLE)], 20)
    save_palette(colors, tmp_path / "both.gpl")
    result = palettize(opened(MARBLE), map=tmp_path / "both.gpl")
    np.testing.assert_array_equal(palette(result), colors)
